"""Kernels that follow wires. A pin's gradient is its node's gradient, times its slope, times the node's scale."""

import numpy as np

from lutsmith.train.kernels import LANES
from lutsmith.train.kernels.launch import kernel
from lutsmith.train.kernels.simd import first, fold, maximum, minimum, pair_products, rounded, totals
from lutsmith.train.kernels.trace import Array, Value, Variable, call, loop, of, scratch, select, vector, when

GROUP = 8  # Candidates come in multiples of this.
_TILE = 256  # This many bytes sum within an int16.


@kernel
def list_readers(_: Value, wiring: Array, starts: Array, readers: Array) -> None:
    """Sort pins by signal: signal s is read by the (node, pin) pairs `readers[starts[s] : starts[s + 1]]`.

    `starts` has two cells more than there are signals.
    """
    for cell in loop(0, starts.shape[0]):
        starts[cell] = 0
    for pin in loop(0, wiring.shape[0] * wiring.shape[1]):
        starts[wiring[0, pin] + 2] += 1
    for cell in loop(1, starts.shape[0]):
        starts[cell] += starts[cell - 1]
    for node in loop(0, wiring.shape[0]):
        for pin in loop(0, wiring.shape[1]):
            cursor = wiring[node, pin] + 1
            place = starts[cursor]
            readers[place, 0], readers[place, 1], starts[cursor] = node, pin, place + 1


@kernel
def input_gradient(
    signal: Value,
    starts: Array,
    readers: Array,
    gradient: Array,
    share: Value,
    slopes: Array,
    scales: Array,
    out: Array,
) -> None:
    """Sum the gradients of the pins that read each signal."""
    for column in loop(0, out.shape[1], LANES):
        out[signal, column] = of(0, np.float32, LANES)
    for reader in loop(starts[signal], starts[signal + 1]):
        node, pin = readers[reader, 0], readers[reader, 1]
        row, scale = node // share.to(np.int32), scales[node]
        for column in loop(0, out.shape[1], LANES):
            term = slopes.load(LANES, node, pin, column).to(np.float32) * gradient.load(LANES, row, column)
            out[signal, column] = term * scale + out.load(LANES, signal, column)


@kernel
def row_means(row: Value, x: Array, samples: Value, out: Array) -> None:
    """Each row's mean. Its columns are one batch or several, each of `samples` and then padding."""
    width, lanes = (samples + LANES - 1) // LANES * LANES, of(np.arange(LANES), np.int8)
    total, batches = Variable(of(0, np.float32 if x.dtype.kind == "f" else np.int32, 8)), x.shape[1] // width
    for batch in loop(0, batches):
        for column in loop(0, width, LANES):
            values = select(lanes < minimum(samples - column, LANES), x.load(LANES, row, batch * width + column), 0)
            total.value += fold(values, lanes=8).to(total.value.dtype)
    out[row] = fold(total.value).to(np.float32) / (batches * samples)


@kernel
def score_gradient(
    node: Value,
    x: Array,
    means: Array,
    candidates: Array,
    gradient: Array,
    share: Value,
    slopes: Array,
    scales: Array,
    out: Array,
    *,
    hard: bool,
) -> None:
    """For each candidate (nodes, k, candidates), the sum over columns of pin gradient * (candidate - its mean).

    Under hard tables the pin gradients are rounded to signed bytes, so that one instruction takes 32 columns.
    """
    row = node // share
    for start in loop(0, x.shape[1], _TILE):
        width = minimum(x.shape[1] - start, _TILE)
        coarse, unit = _coarsen(gradient, row, start, width) if hard else (None, 1)
        for pin in loop(0, candidates.shape[1]):
            if coarse is None:
                weights, step = scratch(np.float32, _TILE), scales[node]
                for column in loop(0, width, LANES):
                    slope = slopes.load(LANES, node, pin, start + column)
                    weights[column] = slope * gradient.load(LANES, row, start + column)
            else:
                weights, step = _pin_bytes(coarse, slopes, (node, pin, start), width)
                step = step * unit * scales[node]
            for group in loop(0, candidates.shape[2], GROUP):
                sources = [candidates[node, pin, group + lane] for lane in range(GROUP)]
                sums, total = _dots(weights, x, sources, start, width)
                term = (sums - total * vector([means[source] for source in sources])) * step
                out[node, pin, group] = select(start > 0, out.load(GROUP, node, pin, group) + term, term)


def _coarsen(gradient: Array, row: Value, start: Value, width: Value) -> tuple[Array, Value]:
    """A tile of a gradient as whole numbers up to 255, and their unit."""
    top = Variable(of(1e-30, np.float32, LANES))
    for column in loop(0, width, LANES):
        top.value = maximum(abs(gradient.load(LANES, row, start + column)), top.value)
    unit, coarse = fold(top.value, maximum) / 255, scratch(np.int16, _TILE)
    for column in loop(0, width, LANES):
        coarse[column] = rounded(gradient.load(LANES, row, start + column) * (1 / unit))
    return coarse, unit


def _pin_bytes(coarse: Array, slopes: Array, place: tuple[Value, ...], width: Value) -> tuple[Array, Value]:
    """A tile of gradient * slope, shifted until the largest fits a signed byte, and the unit of these bytes."""
    products, weights, top = scratch(np.int16, _TILE), scratch(np.int8, _TILE), Variable(of(64, np.int16, 16))
    for column in loop(0, width, LANES):
        product = coarse.load(LANES, column) * slopes.load(LANES, *place[:2], place[2] + column).to(np.int16)
        products[column] = product
        top.value |= fold(abs(product), Value.__or__, 16)
    shift = 9 - call("llvm.ctlz", fold(top.value, Value.__or__), of(True, bool))
    unit = of(1, np.int16) << shift
    for column in loop(0, width, LANES):
        weights[column] = maximum(minimum(products.load(LANES, column) + (unit >> 1) >> shift, 127), -128)
    return weights, unit.to(np.float32)


def _dots(weights: Array, x: Array, sources: list[Value], start: Value, width: Value) -> tuple[Value, Value]:
    """The dot product of `weights` with a tile of each source's row, and the sum of `weights`."""
    is_real = weights.dtype.kind == "f"
    lanes, multiply = (8, Value.__mul__) if is_real else (LANES, pair_products)
    sums = [Variable(of(0, np.float32, 8) if is_real else of(0, np.int16, 16)) for _ in range(len(sources) + 1)]
    for column in loop(0, width, lanes):
        rows = [x.load(lanes, source, start + column) for source in sources] + [of(1, x.dtype, lanes)]
        for total, values in zip(sums, rows, strict=True):
            total.value += multiply(values, weights.load(lanes, column))
    return totals([total.value for total in sums[:-1]]).to(np.float32), fold(sums[-1].value).to(np.float32)


@kernel
def choose(node: Value, scores: Array, candidates: Array, wiring: Array) -> None:
    """Wire each pin to its first candidate of the highest score."""
    for pin in loop(0, scores.shape[1]):
        best, place = Variable(of(-np.inf, np.float32)), Variable(of(0, np.int64))
        for group in loop(0, scores.shape[2], GROUP):
            values = scores.load(GROUP, node, pin, group)
            top = fold(values, maximum)
            with when(top > best.value):
                best.value, place.value = top, group + first(values >= top)
        wiring[node, pin] = candidates[node, pin, place.value]


@kernel
def pool(row: Value, x: Array, windows: Array, out: Array, *, size: int) -> None:
    """The highest of the signals in each of `windows` (outputs, size)."""
    sources = [windows[row, place] for place in range(size)]
    for column in loop(0, x.shape[1], LANES):
        top = x.load(LANES, sources[0], column)
        for source in sources[1:]:
            top = maximum(x.load(LANES, source, column), top)
        out[row, column] = top


@kernel
def pool_gradient(
    signal: Value, starts: Array, readers: Array, x: Array, y: Array, gradient: Array, out: Array
) -> None:
    """Each signal that equals the highest of a window, `y`, gets that window's gradient."""
    for column in loop(0, x.shape[1], LANES):
        total, own = Variable(of(0, np.float32, LANES)), x.load(LANES, signal, column)
        for reader in loop(starts[signal], starts[signal + 1]):
            row = readers[reader, 0]
            total.value += select(own >= y.load(LANES, row, column), gradient.load(LANES, row, column), 0)
        out[signal, column] = total.value


@kernel
def count(block: Value, votes: Array, out: Array) -> None:
    """The sum of each block of consecutive rows."""
    size = votes.shape[0] // out.shape[0]
    for column in loop(0, votes.shape[1], LANES):
        total = Variable(of(0, np.float32, LANES))
        for start in loop(0, size, 255):
            part = Variable(of(0, votes.dtype, LANES))
            for node in loop(start, minimum(start + 255, size)):
                part.value += votes.load(LANES, block * size + node, column)
            total.value += part.value.to(np.float32)
        out[block, column] = total.value


@kernel
def convert(row: Value, x: Array, out: Array) -> None:
    """`out = x`, in another type."""
    for column in loop(0, x.shape[1], LANES):
        out[row, column] = x.load(LANES, row, column)
