"""Kernels that turn rows of data into a batch of encoder bits."""

import numpy as np

from lutsmith.train.kernels import LANES
from lutsmith.train.kernels.launch import kernel
from lutsmith.train.kernels.simd import fold, maximum, transposed
from lutsmith.train.kernels.trace import Array, Value, Variable, loop, of

SQUARE = 16
FRACTION_BITS = 6


@kernel
def take_rows(block: Value, rows: Array, picks: Array, out: Array) -> None:
    """`out = rows[picks].T`, an item being `SQUARE` features."""
    for column in loop(0, picks.shape[0], SQUARE):
        lines = [rows.load(SQUARE, picks[column + line], block * SQUARE) for line in range(SQUARE)]
        for line, values in enumerate(transposed(lines)):
            out[block * SQUARE + line, column] = values


@kernel
def take_columns(row: Value, x: Array, picks: Array, out: Array) -> None:
    """`out = x[:, picks]`."""
    for column in loop(0, picks.shape[0], 8):
        for lane in range(8):
            out[row, column + lane] = x[row, picks[column + lane]]


@kernel
def warp(line: Value, x: Array, maps: Array, picks: Array, planes: Value, out: Array) -> None:
    """Resample images of bytes bilinearly, `LANES` columns by each of `maps[picks]`.

    A map (height, width) holds for each pixel the upper left of four source pixels, then the fractions down and right.
    """
    width, mask = maps.shape[2], (1 << FRACTION_BITS + 1) - 1

    def between(near: Value, far: Value, fraction: Value) -> Value:
        return near + ((far - near) * fraction + (1 << FRACTION_BITS - 1) >> FRACTION_BITS)

    for place in loop(0, width):
        for group in loop(0, picks.shape[0]):
            word, column = maps[picks[group], line, place], group * LANES
            corner, down, right = word >> 2 * FRACTION_BITS + 2, word >> FRACTION_BITS + 1 & mask, word & mask
            for plane in loop(0, planes):
                a, b, c, d = (
                    x.load(LANES, (corner + step) * planes + plane, column).to(np.int16)
                    for step in (0, 1, width, width + 1)
                )
                value = between(between(a, b, right), between(c, d, right), down)
                out[(line * width + place) * planes + plane, column] = value


@kernel
def encode(bit: Value, levels: Array, features: Array, lows: Array, highs: Array, out: Array) -> None:
    """A bit is set where its feature's level lies from its low to its high."""
    feature, low, high = features[bit], lows[bit], highs[bit]
    for column in loop(0, levels.shape[1], LANES):
        level = levels.load(LANES, feature, column)
        out[bit, column] = ((level >= low) & (level <= high) & of(low <= high, bool, LANES)).to(np.uint8)


@kernel
def threshold_gradient(
    bit: Value, levels: Array, features: Array, thresholds: Array, widths: Array, gradient: Array, out: Array
) -> None:
    """The gradient of thresholds, each step taken as a ramp whose slope is a triangle over ±width."""
    total, feature, inverse = Variable(of(0, np.float32, LANES)), features[bit], 1 / widths[bit]
    for column in loop(0, levels.shape[1], LANES):
        distance = abs(levels.load(LANES, feature, column).to(np.float32) - thresholds[bit]) * inverse
        total.value += maximum(1 - distance, 0) * gradient.load(LANES, bit, column)
    out[bit] = 0 - fold(total.value)
