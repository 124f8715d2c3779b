"""Kernels of soft tables: a node interpolates its entries, which lie from 0 to 1, multilinearly."""

from collections.abc import Sequence

import numpy as np

from lutsmith.train.kernels import LANES
from lutsmith.train.kernels.launch import kernel
from lutsmith.train.kernels.simd import across, exp, first, fold, is_high, maximum, sigmoid, totals
from lutsmith.train.kernels.trace import Array, Value, loop, of, scratch, select
from lutsmith.train.kernels.wires import pin_columns

# The table of each of the 16 gates, with A on pin 0. An ID lists the outputs for AB = 00, 01, 10, 11, high bit first.
GATES = (np.arange(16)[:, None] >> np.array([3, 1, 2, 0]) & 1).astype(np.float32)


def _coefficients(entries: Value, k: int) -> Array:
    """The polynomial of a table: cell s multiplies the product of the pins in the set s."""
    for pin in range(k):
        entries = select(is_high(2**k, pin), entries - across(entries, pin), entries)
    cells = scratch(np.float32, 2**k)
    cells[0] = entries
    return cells


def _horner(cells: Array, pins: Sequence[Value], offset: int = 0) -> list[Value]:
    """The polynomial's value, then its slope along each pin. LLVM drops what is not used."""
    if not pins:
        return [of(cells[offset], np.float32)]
    low, high = _horner(cells, pins[:-1], offset), _horner(cells, pins[:-1], offset + 2 ** (len(pins) - 1))
    return [pins[-1] * upper + lower for lower, upper in zip(low, high, strict=True)] + high[:1]


def _products(start: Value, pins: Sequence[Value]) -> list[Value]:
    """`start` times the product of each set of the pins."""
    products = [start]
    for pin in pins:
        products += [product * pin for product in products]
    return products


@kernel
def forward(node: Value, x: Array, wiring: Array, entries: Array, out: Array, *, k: int) -> None:
    cells, lanes = _coefficients(entries.load(2**k, node), k), LANES if k < 4 else 16
    for column, pins in pin_columns(node, x, wiring, k, lanes):
        out[node, column] = _horner(cells, pins)[0]


@kernel
def backward(
    node: Value,
    x: Array,
    wiring: Array,
    entries: Array,
    gradient: Array,
    share: Value,
    out: Array,
    slopes: Array,
    *,
    k: int,
    sloped: bool,
) -> None:
    """The gradient of the entries in `out`, and if `sloped` the `slopes` (nodes, k, columns) of the pins."""
    cells, row, lanes = _coefficients(entries.load(2**k, node), k), node // share, 16
    sums = scratch(np.float32, 2**k, 8)
    sums[0] = of(0, np.float32, 2**k * 8)
    for column, pins in pin_columns(node, x, wiring, k, lanes):
        lows = _products(gradient.load(lanes, row, column), pins[: k // 2])
        for high, factor in enumerate(_products(of(1, np.float32, lanes), pins[k // 2 :])):
            for term, low in enumerate(lows, high * len(lows)):
                sums[term] = low[8:] * factor[8:] + (low[:8] * factor[:8] + sums.load(8, term))
        for pin, slope in enumerate(_horner(cells, pins)[1:] if sloped else []):
            slopes[node, pin, column] = slope
    for start in range(0, 2**k, 8):
        cells[start] = totals([sums.load(8, term) for term in range(start, min(start + 8, 2**k))])
    moments = cells.load(2**k)
    for pin in range(k):
        moments = select(is_high(2**k, pin), moments, moments - across(moments, pin))
    out[node] = moments


def _softmax(logits: Value) -> tuple[Value, Value]:
    """Probabilities, and the logits less the highest."""
    shifted = logits - fold(logits, maximum)
    weights = exp(shifted)
    return weights * (1 / fold(weights)), shifted


@kernel
def mix_gates(node: Value, logits: Array, sharpness: Value, entries: Array, *, snap: bool) -> None:
    """The entries (nodes, 4) of a softmax over the gates; with `snap`, those of the likeliest gate."""
    shares, shifted = _softmax(logits.load(16, node) * sharpness)
    if snap:
        shares = of(np.arange(16), np.int32).equals(first(shifted >= 0)).to(np.float32)
    entries[node] = totals([fold(shares * of(outputs, np.float32), lanes=8) for outputs in GATES.T])


@kernel
def gate_gradient(node: Value, logits: Array, sharpness: Value, gradient: Array, entropy: Value, out: Array) -> None:
    """The logits' gradient from the entries', with a cost of `entropy` times the softmax's entropy."""
    shares, shifted = _softmax(logits.load(16, node) * sharpness)
    pull = sum(gradient[node, entry] * of(GATES[:, entry], np.float32) for entry in range(4)) - entropy * shifted
    out[node] = sharpness * shares * (pull - fold(shares * pull))


@kernel
def mix_entries(node: Value, logits: Array, sharpness: Value, entries: Array, *, k: int, snap: bool) -> None:
    """Each entry as the sigmoid of its logit; with `snap`, as its sign."""
    values = logits.load(2**k, node) * sharpness
    entries[node] = (values > 0).to(np.float32) if snap else sigmoid(values)


@kernel
def entry_gradient(
    node: Value, logits: Array, sharpness: Value, gradient: Array, entropy: Value, out: Array, *, k: int
) -> None:
    """The logits' gradient from the entries', with a cost of `entropy` times each entry's entropy."""
    values = logits.load(2**k, node) * sharpness
    entries = sigmoid(values)
    out[node] = sharpness * entries * (1 - entries) * (gradient.load(2**k, node) - entropy * values)


@kernel
def squash(row: Value, x: Array, gain: Value, gradient: Array, out: Array, *, back: bool) -> None:
    """A sigmoid about 1/2 that keeps 0 and 1 in place; with `back`, its slope times `gradient`."""
    floor = sigmoid(of(-0.5, np.float32, LANES) * gain)
    stretch = 1 / (1 - 2 * floor)
    for column in loop(0, x.shape[1], LANES):
        y = sigmoid((x.load(LANES, row, column) - 0.5) * gain)
        out[row, column] = stretch * (gradient.load(LANES, row, column) * gain * y * (1 - y) if back else y - floor)
