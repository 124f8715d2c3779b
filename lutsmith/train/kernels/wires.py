"""Kernels that follow wires. A pin's gradient is its node's gradient, times its slope, times the node's scale."""

from collections.abc import Iterator

import numpy as np

from lutsmith.train.kernels import AHEAD, LANES
from lutsmith.train.kernels.launch import kernel
from lutsmith.train.kernels.simd import maximum, minimum
from lutsmith.train.kernels.trace import Array, Value, Variable, loop, of, select


def pin_columns(node: Value, x: Array, wiring: Array, k: int, lanes: int) -> Iterator[tuple[Value, list[Value]]]:
    """Loop over columns, with the values on the node's pins."""
    ahead = minimum(node + AHEAD, wiring.shape[0] - 1)
    sources, coming = ([wiring[row, pin] for pin in range(k)] for row in (node, ahead))
    for column in loop(0, x.shape[1], lanes):
        for source in coming:
            x.prefetch(lanes, source, column)
        yield column, [x.load(lanes, source, column) for source in sources]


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
        ahead = minimum(reader + AHEAD, readers.shape[0] - 1)
        next_node, next_pin = readers[ahead, 0], readers[ahead, 1]
        next_row = next_node // share.to(np.int32)
        for column in loop(0, out.shape[1], LANES):
            slopes.prefetch(LANES, next_node, next_pin, column)
            gradient.prefetch(LANES, next_row, column)
            term = slopes.load(LANES, node, pin, column).to(np.float32) * gradient.load(LANES, row, column)
            out[signal, column] = term * scale + out.load(LANES, signal, column)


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
