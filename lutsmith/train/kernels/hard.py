"""Kernels of hard tables, whose node gives `table[address] > 0`."""

import numpy as np

from lutsmith.train.kernels import LANES
from lutsmith.train.kernels.launch import kernel
from lutsmith.train.kernels.simd import across, fold, is_high, look_up, maximum, rounded
from lutsmith.train.kernels.trace import Array, Value, loop, of, scratch, select
from lutsmith.train.kernels.wires import pin_columns

_LEVELS = 63  # The difference of two entries then fits a signed byte.


@kernel
def forward(
    node: Value, x: Array, wiring: Array, tables: Array, out: Array, addresses: Array, *, k: int, keep: bool
) -> None:
    """Fill `out` (nodes, columns), and with `keep` the `addresses` too."""
    table = (tables.load(2**k, node) > 0).to(np.uint8)
    for column, (*lower, address) in pin_columns(node, x, wiring, k, LANES):
        for pin in reversed(lower):
            address = address + address + pin
        out[node, column] = look_up(table, address)
        if keep:
            addresses[node, column] = address


@kernel
def table_gradient(node: Value, gradient: Array, share: Value, addresses: Array, out: Array, *, k: int) -> None:
    """Add each column's gradient into the entry that it addressed. `share` nodes have one row of `gradient`."""
    copies = 8 if k < 6 else 4  # Neighbouring columns often hit one entry, and would wait for each other's sum.
    sums, row = scratch(np.float32, copies, 2**k), node // share
    for copy in range(copies):
        sums[copy] = of(0, np.float32, 2**k)
    for column in loop(0, addresses.shape[1], 16):
        for lane in range(16):
            sums[lane % copies, addresses[node, column + lane]] += gradient[row, column + lane]
    out[node] = sum(sums.load(2**k, copy) for copy in range(copies))


@kernel
def slopes(node: Value, tables: Array, addresses: Array, spread: Value, out: Array, scales: Array, *, k: int) -> None:
    """The extended finite difference of each pin at each column's address: `out` (nodes, k, columns) * `scales`.

    Weighting entries by `spread` ** distance is a blur along each pin in turn. So the table is blurred once, along all
    pins, and a pin's slope is a difference of two of its entries.
    """
    blurred, norm = tables.load(2**k, node), 2 * (1 - spread) / (1 + spread)
    for pin in range(k):
        blurred, norm = blurred + spread * across(blurred, pin), norm * (1 + spread)
    step = maximum(fold(abs(blurred), maximum), 1e-12) / _LEVELS
    scales[node] = step / norm
    levels = rounded(blurred * (1 / step)).to(np.int8)
    for pin in range(k):
        fall = across(levels, pin) - levels
        table = select(is_high(2**k, pin), 0 - fall, fall)
        for column in loop(0, addresses.shape[1], LANES):
            out[node, pin, column] = look_up(table, addresses.load(LANES, node, column))
