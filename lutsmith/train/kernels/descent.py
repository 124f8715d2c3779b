"""Kernels of the loss and the optimiser."""

import numpy as np

from lutsmith.train.kernels import LANES
from lutsmith.train.kernels.launch import kernel
from lutsmith.train.kernels.simd import exp, maximum, minimum
from lutsmith.train.kernels.trace import Array, Value, Variable, call, loop, of, select

BETAS = 0.9, 0.999
EPSILON = 1e-10
BLOCK = 512


@kernel
def adam(block: Value, values: Array, gradient: Array, moments: Array, rate: Value, keep: Value, limit: Value) -> None:
    """One step of AdamW on flat arrays, `BLOCK` cells an item. `keep` is 1 less the decay."""
    start = block * BLOCK
    stop = minimum(start + BLOCK, values.shape[0])
    whole = stop - stop % 16
    for lanes, low, high in ((16, start, whole), (1, whole, stop)):
        for cell in loop(low, high, lanes):
            slope = gradient.load(lanes, cell)
            slope = select(abs(slope) > 1e-15, slope, 0)  # Subnormal numbers are slow.
            mean = BETAS[0] * moments.load(lanes, 0, cell) + (1 - BETAS[0]) * slope
            square = BETAS[1] * moments.load(lanes, 1, cell) + (1 - BETAS[1]) * (slope * slope + EPSILON**2)
            moments[0, cell], moments[1, cell] = select(abs(mean) > 1e-25, mean, 0), square
            value = values.load(lanes, cell) * keep - rate * mean / call("llvm.sqrt", square)
            values[cell] = minimum(maximum(value, 0 - limit), limit)


@kernel
def cross_entropy(
    _: Value, counts: Array, labels: Array, temperature: Value, smoothing: Value, out: Array, likelihood: Array
) -> None:
    """softmax(counts / temperature) less the smoothed labels, in `out`; and the probability of each label."""
    classes = counts.shape[0]
    for column in loop(0, counts.shape[1], LANES):
        top, total, right = (Variable(of(0, np.float32, LANES)) for _ in range(3))
        for row in loop(0, classes):
            top.value = maximum(counts.load(LANES, row, column), top.value)
        for row in loop(0, classes):
            out[row, column] = weight = exp((counts.load(LANES, row, column) - top.value) * (1 / temperature))
            total.value += weight
        for row in loop(0, classes):
            share, is_label = out.load(LANES, row, column) / total.value, labels.load(LANES, column).equals(row)
            right.value += select(is_label, share, 0)
            out[row, column] = share - select(is_label, of(1 - smoothing, np.float32, LANES), 0) - smoothing / classes
        likelihood[column] = right.value


@kernel
def weigh(_: Value, gradient: Array, weights: Array, mask: Array) -> None:
    """Multiply each column of `gradient` by its weight and its mask."""
    for column in loop(0, gradient.shape[1], LANES):
        factor = weights.load(LANES, column) * mask.load(LANES, column)
        for row in loop(0, gradient.shape[0]):
            gradient[row, column] = gradient.load(LANES, row, column) * factor
