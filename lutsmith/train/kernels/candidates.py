"""Kernels of learned wiring. Candidates and their scores are shaped (nodes, k, candidates)."""

from functools import cache

import numpy as np

from lutsmith.train.kernels import LANES
from lutsmith.train.kernels.launch import kernel
from lutsmith.train.kernels.simd import first, fold, maximum, minimum, pair_products, rounded, totals
from lutsmith.train.kernels.trace import Array, Value, Variable, call, loop, of, scratch, select, vector

GROUP = 8  # Candidates come in multiples of this.
CELLS = 32  # Places lie on a square of this many cells a side.


@cache
def tile_for(columns: int) -> int:
    """The most columns to take at once. Up to 256 bytes sum within an int16."""
    return next(tile for tile in range(256, 0, -LANES) if columns % tile == 0)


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
    tile: int,
) -> None:
    """For each candidate, the sum over columns of pin gradient * (candidate - its mean).

    Under hard tables the pin gradients are rounded to signed bytes, so that one instruction takes 32 columns.
    """
    row, pins = node // share, candidates.shape[1]
    weights, units = scratch(np.int8 if hard else np.float32, 6, tile), scratch(np.float32, 6)
    for start in loop(0, x.shape[1], tile):
        own = gradient.load(tile, row, start)
        if hard:
            unit = maximum(_top(abs(own), 8), 1e-30) / 255
            own = rounded(own * (1 / unit)).to(np.int16)
        for pin in loop(0, pins):
            products = own * slopes.load(tile, node, pin, start).to(own.dtype)
            weights[pin], units[pin] = _as_bytes(products, unit) if hard else (products, 1)
        for pin in loop(0, pins):
            own, step = weights.load(tile, pin), units[pin] * scales[node]
            total = fold(_dot(of(1, x.dtype, tile), own)).to(np.float32)
            for group in loop(0, candidates.shape[2], GROUP):
                sources = [candidates[node, pin, group + lane] for lane in range(GROUP)]
                sums = totals([_dot(x.load(tile, source, start), own) for source in sources]).to(np.float32)
                term = (sums - total * vector([means[source] for source in sources])) * step
                out[node, pin, group] = select(start > 0, out.load(GROUP, node, pin, group) + term, term)


def _parts(values: Value, lanes: int) -> list[Value]:
    return [values[start : start + lanes] for start in range(0, values.lanes, lanes)]


def _top(values: Value, lanes: int) -> Value:
    parts = _parts(values, lanes)
    while len(parts) > 1:
        parts = [*parts[2:], maximum(*parts[:2])]
    return fold(parts[0], maximum)


def _as_bytes(products: Value, unit: Value) -> tuple[Value, Value]:
    """int16s, shifted until the largest fits a signed byte, and their new unit."""
    shift = 9 - call("llvm.ctlz", _top(abs(products), 16) | 64, of(True, bool))
    size = of(1, np.int16) << shift
    return maximum(minimum(products + (size >> 1) >> shift, 127), -128), unit * size


def _dot(values: Value, weights: Value) -> Value:
    """One register whose lanes sum to a dot product."""
    lanes, multiply = (8, Value.__mul__) if weights.dtype.kind == "f" else (LANES, pair_products)
    head, *rest = map(multiply, _parts(values, lanes), _parts(weights, lanes))
    return sum(rest, head)


def _extreme(values: Array, node: Value, pin: Value, sign: int) -> Value:
    """The first place of a pin's highest value, or with a `sign` of -1 of its lowest."""
    best, place = Variable(of(-np.inf, np.float32)), Variable(of(0, np.int64))
    for group in loop(0, values.shape[2], GROUP):
        own = values.load(GROUP, node, pin, group) * sign
        top = fold(own, maximum)
        place.value = select(top > best.value, group + first(own >= top), place.value)
        best.value = maximum(top, best.value)
    return place.value


@kernel
def choose(node: Value, scores: Array, candidates: Array, wiring: Array) -> None:
    """Wire each pin to its best candidate."""
    for pin in loop(0, scores.shape[1]):
        wiring[node, pin] = candidates[node, pin, _extreme(scores, node, pin, 1)]


@kernel
def replace_weakest(
    node: Value, scores: Array, momentum: Array, candidates: Array, probes: Array, gradient: Array, gap: Value
) -> None:
    """Replace the weaker half of the candidates by the probes of the lowest `gradient`, `gap` below the top score."""
    for pin in loop(0, scores.shape[1]):
        top = scores[node, pin, _extreme(scores, node, pin, 1)]
        for _ in loop(0, scores.shape[2] // 2):
            old, new = _extreme(scores, node, pin, -1), _extreme(gradient, node, pin, -1)
            candidates[node, pin, old], momentum[node, pin, old] = probes[node, pin, new], 0
            scores[node, pin, old] = gradient[node, pin, new] = np.inf
        for group in loop(0, scores.shape[2], GROUP):
            own = scores.load(GROUP, node, pin, group)
            scores[node, pin, group] = select(own < np.inf, own - top, 0 - gap)


@kernel
def draw_near(
    node: Value, places: Array, reach: Value, cells: Array, tickets: Array, random: Array, out: Array
) -> None:
    """Draw tickets from cells within `reach` of a node's place. `cells` hold their first ticket and their number."""
    for pin in loop(0, out.shape[1]):
        for draw in loop(0, out.shape[2]):
            bits, cell = random[node, pin, draw], of(0, np.int32)
            for axis in range(2):
                offset = ((bits >> 16 * axis & 0xFFFF).to(np.int32).to(np.float32) / 2**15 - 1) * reach
                mirrored = 1 - abs(1 - abs(places[node, axis] + offset))
                cell = cell * CELLS + minimum((mirrored * CELLS).to(np.int32), CELLS - 1)
            out[node, pin, draw] = tickets[cells[cell, 0] + ((bits >> 32) * cells[cell, 1] >> 32)]
