"""Small float networks with a backward pass written by hand, for the parts of SAC that are dropped after training.

At these sizes an autograd step spends more time between operations than in them. Here a step is a few matrix
products and fused kernels on buffers that are made once. Activations are shaped (copies, units, batch).
"""

from itertools import pairwise

import numba
import numpy as np

from lutsmith.train.kernels.products import multiply
from lutsmith.train.stage import Parameter, Workspace, aligned

_kernel = numba.njit(cache=True, fastmath=True, error_model="numpy")


class Dense:
    """`copies` independent networks on one input. Each hidden layer is linear, layer norm, ReLU.

    A layer's biases are the last column of its matrix, and its input ends in a row of ones.
    """

    def __init__(self, sizes: list[int], copies: int, batch: int, source: "np.random.Generator | Dense") -> None:
        """`source` draws the first weights, or is another network whose weights this one shares."""
        shapes = [(copies, outputs, inputs + 1) for inputs, outputs in pairwise(sizes)]
        if isinstance(source, Dense):
            self.weights: Parameter = source.weights
        else:
            matrices = [source.uniform(-1, 1, shape).ravel() * np.sqrt(3 / shape[2]) for shape in shapes]
            self.weights = Parameter(np.concatenate([*matrices[:-1], matrices[-1] / 100]), "tables")
        self.matrices, self._gradients = _views(self.weights.value, shapes), _views(self.weights.gradient, shapes)

        self._inputs = [aligned((1, sizes[0] + 1, batch), np.float32)]
        self._inputs += [aligned((copies, size + 1, batch), np.float32) for size in sizes[1:-1]]
        for inputs in self._inputs:
            inputs[:] = 1
        self._sums = [aligned((copies, size, batch), np.float32) for size in sizes[1:]]
        self._errors = [aligned(sums.shape, np.float32) for sums in self._sums[:-1]]
        self._gains = [np.empty((copies, batch), np.float32) for _ in self._errors]
        self.input, self._work = self._inputs[0][0, :-1], Workspace()

    def forward(self) -> np.ndarray:
        """The outputs (copies, outputs, batch) for what `input` (inputs, batch) holds. The next call reuses them."""
        for index, gains in enumerate(self._gains):
            multiply(self.matrices[index], self._inputs[index], self._sums[index], self._work)
            _normalise(self._sums[index], gains, self._inputs[index + 1])
        return multiply(self.matrices[-1], self._inputs[-1], self._sums[-1], self._work)

    def backward(self, error: np.ndarray) -> None:
        """Fill the weights' gradient, from the loss's gradient by the last outputs."""
        for index in reversed(range(len(self.matrices))):
            multiply(error, self._inputs[index].mT, self._gradients[index], self._work)
            if index:
                error = self._back(index, error)

    def input_gradient(self, error: np.ndarray, first: int) -> np.ndarray:
        """The loss's gradient by the inputs from `first` on, shaped (inputs, batch)."""
        for index in reversed(range(1, len(self.matrices))):
            error = self._back(index, error)
        return (self.matrices[0][:, :, first:-1].mT @ error).sum(axis=0)

    def follow(self, other: "Dense", share: float) -> None:
        """Move the weights this share of the way to another network's."""
        _blend(self.weights.value, other.weights.value, np.float32(share))

    def _back(self, index: int, error: np.ndarray) -> np.ndarray:
        earlier, matrix = self._errors[index - 1], self.matrices[index]
        if error.shape[1] == 1:
            _outer(matrix, error, earlier)
        else:
            multiply(matrix.mT, error, earlier, self._work)
        _normalise_back(self._sums[index - 1], self._gains[index - 1], earlier)
        return earlier


def _views(flat: np.ndarray, shapes: list[tuple[int, int, int]]) -> list[np.ndarray]:
    parts = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


@_kernel
def standardise(values: np.ndarray, mean_and_deviation: np.ndarray, limit: int, out: np.ndarray) -> None:
    """Put the standard scores of `values` (features, batch), clipped to ±limit, in the first rows of `out`."""
    for feature in range(len(values)):
        mean, gain = mean_and_deviation[0, feature, 0], np.float32(1) / mean_and_deviation[1, feature, 0]
        for row in range(values.shape[1]):
            out[feature, row] = min(max((values[feature, row] - mean) * gain, np.float32(-limit)), np.float32(limit))


@_kernel
def _blend(own: np.ndarray, other: np.ndarray, share: np.float32) -> None:
    for cell in range(len(own)):
        own[cell] += share * (other[cell] - own[cell])


@_kernel
def _outer(matrix: np.ndarray, error: np.ndarray, out: np.ndarray) -> None:
    """The product for a layer of one output, which `matmul` would not hand to BLAS."""
    for copy in range(out.shape[0]):
        for unit in range(out.shape[1]):
            weight = matrix[copy, 0, unit]
            for row in range(out.shape[2]):
                out[copy, unit, row] = weight * error[copy, 0, row]


@_kernel
def _normalise(sums: np.ndarray, gains: np.ndarray, out: np.ndarray) -> None:
    """Bring each sample's `sums` to mean 0 and variance 1 in place, and put their positive parts in `out`."""
    copies, units, batch = sums.shape
    share = np.float32(1 / units)
    mean = np.empty(batch, np.float32)
    for copy in range(copies):
        z, gain, y = sums[copy], gains[copy], out[copy]
        for row in range(batch):
            mean[row] = gain[row] = 0
        for unit in range(units):
            for row in range(batch):
                mean[row] += z[unit, row]
                gain[row] += z[unit, row] * z[unit, row]
        for row in range(batch):
            mean[row] *= share
            gain[row] = np.float32(1) / np.sqrt(abs(gain[row] * share - mean[row] * mean[row]) + np.float32(1e-5))
        for unit in range(units):
            for row in range(batch):
                value = (z[unit, row] - mean[row]) * gain[row]
                z[unit, row] = value
                y[unit, row] = max(value, np.float32(0))


@_kernel
def _normalise_back(normal: np.ndarray, gains: np.ndarray, errors: np.ndarray) -> None:
    """Take `errors` back through the ReLU and the layer norm, in place."""
    copies, units, batch = normal.shape
    share = np.float32(1 / units)
    mean, slope = np.empty(batch, np.float32), np.empty(batch, np.float32)
    for copy in range(copies):
        z, gain, error = normal[copy], gains[copy], errors[copy]
        for row in range(batch):
            mean[row] = slope[row] = 0
        for unit in range(units):
            for row in range(batch):
                value = error[unit, row] * np.float32(z[unit, row] > 0)
                mean[row] += value
                slope[row] += value * z[unit, row]
        for unit in range(units):
            for row in range(batch):
                value = error[unit, row] * np.float32(z[unit, row] > 0)
                error[unit, row] = (value - (mean[row] + slope[row] * z[unit, row]) * share) * gain[row]
