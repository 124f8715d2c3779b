"""The stages between layers: pooling, convolution, residual connections, squashing and noise."""

import numpy as np

from lutsmith.train.kernels import soft, wires
from lutsmith.train.stage import Frozen, Mode, Stage, Workspace
from lutsmith.train.wiring import readers_of


class Pool(Stage):
    """The OR of each of `windows` (outputs, size), trained as a maximum. A window of one is a wire."""

    def __init__(self, windows: np.ndarray, inputs: int) -> None:
        super().__init__()
        self.windows, self.inputs = np.ascontiguousarray(windows, np.int32), inputs
        self._readers = readers_of(self.windows, inputs)

    def forward(self, x: np.ndarray, work: Workspace) -> np.ndarray:
        y = work.output(self, x, len(self.windows), x.dtype)
        wires.pool(len(y), x, self.windows, y, size=self.windows.shape[1])
        work.kept[self] = x, y
        return y

    def backward(self, gradient: np.ndarray, work: Workspace, wanted: bool = False) -> np.ndarray:
        out = work.beside(gradient, (self.inputs, gradient.shape[1]))
        wires.pool_gradient(self.inputs, *self._readers, *work.kept[self], gradient, out)
        return out

    def freeze(self, signals: np.ndarray, frozen: Frozen) -> np.ndarray:
        outputs, size = self.windows.shape
        if size == 1:
            return signals[self.windows[:, 0]]
        return frozen.add(signals[self.windows], np.tile(np.arange(2**size) > 0, (outputs, 1)))


class Shared(Stage):
    """Runs its parts at each of `positions`. Its input and output hold a row for each position of each channel.

    That is the same memory as a row for each channel with the positions side by side, so the parts see a wider batch.
    """

    def __init__(self, positions: int, *parts: Stage) -> None:
        super().__init__(*parts)
        self.positions = positions

    def forward(self, x: np.ndarray, work: Workspace) -> np.ndarray:
        return super().forward(x.reshape(-1, self.positions * x.shape[1]), work).reshape(-1, x.shape[1])

    def backward(self, gradient: np.ndarray, work: Workspace, wanted: bool = False) -> np.ndarray:
        columns = gradient.shape[1]
        return super().backward(gradient.reshape(-1, self.positions * columns), work, wanted).reshape(-1, columns)

    def freeze(self, signals: np.ndarray, frozen: Frozen) -> np.ndarray:
        return super().freeze(signals.reshape(-1, self.positions), frozen).reshape(-1, 1)


class Residual(Stage):
    """Gives the output of its parts and then their input, so that the next layer may read either."""

    def forward(self, x: np.ndarray, work: Workspace) -> np.ndarray:
        y = super().forward(x, work)
        work.kept[self] = len(y)
        return np.concatenate([y, x], out=work.array(self, (len(y) + len(x), x.shape[1]), y.dtype))

    def backward(self, gradient: np.ndarray, work: Workspace, wanted: bool = False) -> np.ndarray:
        outputs = work.kept[self]
        through = super().backward(gradient[:outputs], work, wanted)
        return np.add(through, gradient[outputs:], out=through) if wanted else gradient

    def freeze(self, signals: np.ndarray, frozen: Frozen) -> np.ndarray:
        return np.concatenate([super().freeze(signals, frozen), signals])


class Squash(Stage):
    """A sigmoid that pushes soft values towards 0 or 1, and leaves those two as they are."""

    def __init__(self, gain: float) -> None:
        super().__init__()
        self.gain = gain

    def forward(self, x: np.ndarray, work: Workspace) -> np.ndarray:
        if work.mode is Mode.FROZEN:
            return x
        work.kept[self], y = x, work.array(self, x.shape)
        soft.squash(len(x), x, self.gain, x, y, back=False)
        return y

    def backward(self, gradient: np.ndarray, work: Workspace, wanted: bool = False) -> np.ndarray:
        out = work.beside(gradient, gradient.shape)
        soft.squash(len(out), work.kept[self], self.gain, gradient, out, back=True)
        return out


class Noise(Stage):
    """Flips each bit with a small chance while learning."""

    def __init__(self, chance: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.chance, self.rng = chance, rng

    def draw(self, cells: int) -> np.ndarray:
        return self.rng.integers(cells, size=self.rng.binomial(cells, self.chance))

    def forward(self, x: np.ndarray, work: Workspace) -> np.ndarray:
        if work.mode is Mode.LEARN:
            x.ravel()[self.draw(x.size)] ^= 1
        return x
