"""A Netlist as a program for a bit-sliced machine. The engine runs one, and so does exported C."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from lutsmith.logic import tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.lower import votes
from lutsmith.logic.netlist import FIRST_INPUT, ONE, ZERO, Netlist
from lutsmith.model import Network

Comparison = tuple[int, int]
"""A column of the input and a threshold. It is true when the column's code is at least the threshold."""

LEAF_COEFFICIENTS = np.array(
    [[t & 1, (t ^ t >> 1) & 1, (t ^ t >> 2) & 1, t.bit_count() & 1] for t in range(16)], np.int32
)
"""The two-pin table t is c0 ^ c1 & a ^ (c2 ^ c3 & a) & b, for row t of these. Wider tables select among leaves."""


@dataclass(frozen=True)
class Program:
    """Instructions over *slots*, each of which holds one signal for many rows at once.

    Slots 0 and 1 hold the constants, and slot FIRST_INPUT + i holds the netlist's input `inputs[i]`.
    `code` is a series of runs, ended by a 0. A run is a number of pins k, a number of cells, and for each cell
    its slot, its k pins' slots, and its table in 32-bit words. `starts[r]` is where the cells of rank r begin.
    """

    inputs: list[int]
    code: np.ndarray
    starts: np.ndarray
    slots: int
    outputs: dict[str, np.ndarray]


def program(netlist: Netlist, ranks: Sequence[int] | None = None) -> Program:
    """The program of a netlist. Slots are reused, so that they stay in the cache.

    Given a rank for each input, cells are ordered by the highest rank that they depend on and keep their slots.
    When only inputs of rank r and up have changed, it is then enough to run from `starts[r]`.
    """
    rank = [0, 0, *(ranks or [0] * netlist.inputs)]
    level = [0] * netlist.first_cell
    order = []
    for signal, cell in netlist.numbered():
        rank.append(max([rank[pin] for pin in cell.pins], default=0))
        level.append(1 + max([level[pin] for pin in cell.pins], default=0))
        order.append((rank[-1], level[-1], max(2, len(cell.pins)), signal, cell))
    order.sort()

    last_reader = {pin: signal for *_, signal, cell in order for pin in cell.pins} if ranks is None else {}
    for kept in (ZERO, ONE, *netlist.output_signals):
        last_reader.pop(kept, None)
    inputs = netlist.used_inputs()
    slot = {ZERO: ZERO, ONE: ONE} | {FIRST_INPUT + bit: index for index, bit in enumerate(inputs, FIRST_INPUT)}
    slots, free, code, starts = len(slot), list[int](), list[int](), list[int]()
    for (run_rank, width), run in groupby(order, lambda entry: (entry[0], entry[2])):
        cells = list(run)
        starts += [len(code)] * (run_rank + 1 - len(starts))
        code += width, len(cells)
        for *_, signal, (pins, table, *_) in cells:
            free += [slot[pin] for pin in set(pins) if last_reader.get(pin) == signal]
            slot[signal] = free.pop() if free else slots
            slots += slot[signal] == slots
            code += slot[signal], *[slot[pin] for pin in pins], *[ZERO] * (width - len(pins))
            code += [table >> shift & 0xFFFF_FFFF for shift in range(0, 1 << width, 32)]
    starts += [len(code)] * (max(rank) + 1 - len(starts))
    outputs = {name: np.array([slot[s] for s in port], np.uint32) for name, port in netlist.outputs.items()}
    return Program(inputs, np.array([*code, 0], np.uint32), np.array(starts), slots, outputs)


def voting(network: Network) -> tuple[Program, list[Comparison]]:
    """The program whose port `votes` is the last layer, and the comparison that each of its inputs is."""
    builder = Builder(network.encoder.bits)
    comparisons: dict[Comparison, int] = {}
    bits = []
    for column, feature in enumerate(network.encoder.features):
        is_category = feature.kind == "category"
        above = [
            comparisons.setdefault((column, threshold), FIRST_INPUT + len(comparisons))
            if feature.lowest < threshold <= feature.highest
            else int(threshold <= feature.lowest)
            for threshold in (range(feature.bits) if is_category else feature.thresholds)
        ]
        if is_category:
            only = tables.tabulate(2, lambda this, following: this and not following)
            above = [builder.table(pair, only) for pair in zip(above, [*above[1:], ZERO], strict=True)]
        bits += above
    result = program(builder.finish({"votes": votes(builder, network.layers, bits)}))
    listed = list(comparisons)
    return result, [listed[index] for index in result.inputs]


@dataclass(frozen=True)
class Strips:
    """Comparisons arranged so that one vector instruction makes those of several adjacent columns.

    Strip s compares the columns from `columns[s]` with the row `thresholds[s]`. Entries `bounds[s]` to
    `bounds[s + 1]` of `targets` are pairs: a place in the strip, and the index of the comparison made there.
    """

    columns: np.ndarray
    thresholds: np.ndarray
    bounds: np.ndarray
    targets: np.ndarray


def strips(comparisons: Sequence[Comparison], dtype: np.dtype, width: int) -> Strips:
    """Arrange comparisons in strips of `width` columns."""
    taken: dict[int, int] = defaultdict(int)
    members = defaultdict(list)
    for index, (column, _) in enumerate(comparisons):
        members[column - column % width, taken[column]].append((column % width, index))
        taken[column] += 1
    keys = sorted(members)
    thresholds = np.zeros((len(keys), width), dtype)
    for row, key in zip(thresholds, keys, strict=True):
        for place, index in members[key]:
            row[place] = comparisons[index][1]
    return Strips(
        np.array([column for column, _ in keys], np.int64),
        thresholds,
        np.cumsum([0] + [len(members[key]) for key in keys]),
        np.array([pair for key in keys for pair in members[key]], np.uint32).reshape(-1, 2),
    )
