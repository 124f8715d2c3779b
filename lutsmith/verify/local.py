"""Robustness around rows: branch and bound, and SAT for the rows that it finds hard."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import count, islice
from typing import Any

import numpy as np

from lutsmith.errors import LutsmithError
from lutsmith.logic.builder import Builder
from lutsmith.logic.engine import Engine
from lutsmith.logic.netlist import ZERO
from lutsmith.model import Network, reference
from lutsmith.verify import local_kernel as kernel
from lutsmith.verify import sat, sums
from lutsmith.verify.axis import axes
from lutsmith.verify.formula import Formula
from lutsmith.verify.local_kernel import PROVED, REFUTED, UNKNOWN, Buckets, Circuit
from lutsmith.verify.space import Space
from lutsmith.verify.worker import Clock, in_child

NORMS = {"linf": kernel.LINF, "l0": kernel.L0, "l1": kernel.L1, "l2": kernel.L2}

_FIRST_BRANCHES, _FIRST_CONFLICTS, _GROWTH = 100, 2, 20
_COST_STEPS = 1 << 20
_ROWS_A_BATCH = 256

Moves = list[tuple[int, float]]
"""The columns in which y differs from a row, with its values there."""


class Local:
    """Rows of values (rows, features) in the user's units, and the model's own label for each."""

    def __init__(self, network: Network, values: np.ndarray, norm: str, engine: str) -> None:
        self.network, self.values, self.norm, self.engine = network, values, NORMS[norm], engine
        self.space = Space(network, axes(network.encoder))
        self.circuit = _circuit(self.space)
        self.buckets = _buckets(self.space, self.circuit.cell_bounds)
        self.homes = self.space.cells(values)
        self.labels = reference.winners(Engine(network).scores(network.encoder.quantise(values)))

    def decide(
        self, rows: Sequence[int], radius: float, clock: Clock
    ) -> Generator[tuple[int, np.ndarray | None], None, None]:
        """Each row as it is decided: with None if it is proved, or with an input that gets another label."""
        if len(rows):  # Kernels are loaded here, so that each child need not.
            self._attempt(rows[0], radius, np.zeros(len(self.network.head.names), bool), 0, 0)
        with closing(in_child(lambda: self._rounds(rows, radius), clock)) as batches:
            for batch in batches:
                yield from ((row, None) for row, moves in batch if moves is None)
                refuted = [(row, moves) for row, moves in batch if moves is not None]
                indices = [row for row, _ in refuted]
                moved = self.values[indices].astype(float)
                for y, (_, moves) in zip(moved, refuted, strict=True):
                    for column, value in moves:
                        y[column] = value
                if refuted:
                    self._replay(indices, moved, radius)
                yield from zip(indices, moved, strict=True)

    def _replay(self, rows: list[int], moved: np.ndarray, radius: float) -> None:
        x = self.values[rows].astype(float)
        differs = (moved != x) & ~(np.isnan(moved) & np.isnan(x))
        steps = np.subtract(moved, x, where=differs, out=np.zeros_like(x))
        slack = 1e-9 * radius + 1e-14 * np.where(differs, abs(moved), 0).sum(axis=1)
        if self.norm == kernel.L0:
            near = differs.sum(axis=1) <= radius
        else:
            order = {kernel.LINF: np.inf, kernel.L1: 1, kernel.L2: 2}[self.norm]
            near = np.linalg.norm(steps, order, axis=1) <= radius + slack
        labels = reference.winners(self.network.scores(self.network.encoder.quantise(moved)))
        if not near.all() or (labels == self.labels[rows]).any():
            raise LutsmithError("a counterexample does not replay. This is a fault in lutsmith")

    def _rounds(self, rows: Sequence[int], radius: float) -> Iterator[list[tuple[int, Moves | None]]]:
        """Each round gives the rows that are left more effort, so that a hard row holds up no other."""
        classes = np.arange(len(self.network.head.names))
        rivals = {row: classes != self.labels[row] for row in rows}
        for turn in count():
            effort = _GROWTH ** min(turn, 12)
            branches = 1 if self.engine == "sat" else _FIRST_BRANCHES * effort
            waits = self.engine == "exhaustive" or (self.engine == "auto" and turn < 3)
            conflicts = 0 if waits else min(2**30, effort * (_FIRST_CONFLICTS if self.engine == "auto" else 1000))
            pending = iter(list(rivals))
            while batch := list(islice(pending, 1 if conflicts else max(1, _ROWS_A_BATCH // effort))):
                results = [(row, *self._attempt(row, radius, rivals[row], branches, conflicts)) for row in batch]
                decided = [(row, moves) for row, verdict, moves in results if verdict != UNKNOWN]
                for row, _ in decided:
                    del rivals[row]
                yield decided
            if not rivals:
                return

    def _attempt(
        self, row: int, radius: float, rivals: np.ndarray, branches: int, conflicts: int
    ) -> tuple[int, Moves | None]:
        bounds, home, label = self.circuit.cell_bounds, self.homes[row], int(self.labels[row])
        costs, nearest, budget = kernel.price(
            self.buckets, bounds, self.values[row].astype(float), home, self.norm, float(radius)
        )
        verdict, cells = kernel.search(self.circuit, costs, budget, home, label, rivals, branches)
        if verdict == UNKNOWN and conflicts:
            verdict, cells = self._by_sat(np.split(costs, bounds[1:-1]), budget, label, rivals, conflicts)
        if verdict != REFUTED:
            return verdict, None
        columns = np.flatnonzero(cells != home)
        return verdict, list(zip(columns.tolist(), nearest[bounds[columns] + cells[columns]].tolist(), strict=True))

    def _by_sat(
        self, costs: list[np.ndarray], budget: float, label: int, rivals: np.ndarray, conflicts: int
    ) -> tuple[int, Any]:
        prices = [axis.tolist() for axis in costs]
        reached = [[cell for cell, cost in enumerate(axis) if cost <= budget] for axis in prices]
        formula = Formula(self.space, [(cells[0], cells[-1]) for cells in reached])
        paid: dict[tuple[int, int], int] = {}  # A literal that must be true when an axis is in a cell that costs.
        for column, (axis, x) in enumerate(zip(prices, formula.x, strict=True)):
            for cell in range(x.least, x.most + 1):
                if axis[cell]:
                    flag = formula.fresh(1) if axis[cell] <= budget else []
                    formula.require(-x.at_least(cell), x.at_least(cell + 1), *flag)
                    paid.update(zip([(column, cell)], flag, strict=False))
        if paid:  # Costs are rounded down, which loses no counterexample. Those that it adds are excluded below.
            scale = 1 if self.norm == kernel.L0 else _COST_STEPS / budget
            builder = Builder(len(paid))
            weights = [int(prices[column][cell] * scale) for column, cell in paid]
            over = sums.at_least(builder, zip(weights, builder.inputs, strict=True), int(budget * scale + 1e-6) + 1)
            netlist = builder.finish({"over": [over]})
            formula.require(-formula.circuit(netlist, list(paid.values()))[netlist.outputs["over"][0]])
        guards = dict(zip(np.flatnonzero(rivals).tolist(), formula.fresh(int(rivals.sum())), strict=True))
        for rival, guard in guards.items():
            formula.require_sum(guard, formula.score(rival), -formula.score(label), rival > label)
        with sat.incremental(formula) as solver:
            for rival, guard in guards.items():
                solver.conf_budget(conflicts)
                while answer := solver.solve_limited([guard]):
                    cells = formula.cells(solver.get_model())[0]
                    if sum(axis[cell] for axis, cell in zip(prices, cells, strict=True)) <= budget:
                        return REFUTED, np.array(cells)
                    solver.add_clause([-paid[key] for key in enumerate(cells) if key in paid])
                    solver.conf_budget(conflicts)
                rivals[rival] = answer is not False
        return UNKNOWN if rivals.any() else PROVED, None


def _lists(items: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    bounds = np.cumsum([0] + [len(item) for item in items], dtype=np.uint64)
    return bounds, np.array([entry for item in items for entry in item], np.uint32)


def _circuit(space: Space) -> Circuit:
    netlist, block = space.netlist, space.network.block
    width = max([len(cell.pins) for cell in netlist.cells], default=1)
    pins, table = np.full((netlist.signals, width), ZERO, np.uint32), np.zeros(netlist.signals, np.uint64)
    readers: list[list[int]] = [[] for _ in range(netlist.signals)]
    for signal, cell in netlist.numbered():
        pins[signal, : len(cell.pins)] = cell.pins
        table[signal] = sum(cell.table << shift for shift in range(0, 64, 1 << len(cell.pins)))
        for pin in cell.pins:
            readers[pin].append(signal)
    words, size = -(-block // 64), len(space.sizes)
    places: list[list[int]] = [[] for _ in range(netlist.signals)]
    cones = np.zeros((len(space.network.head.names), words, size), np.uint64)
    for vote, (signal, support) in enumerate(zip(netlist.outputs["votes"], space.supports, strict=True)):
        owner, place = divmod(vote, block)
        places[signal].append(owner * words * 64 + place)
        mask = np.frombuffer(support.to_bytes(-(-size // 8), "little"), np.uint8)
        cones[owner, place // 64, np.flatnonzero(np.unpackbits(mask, bitorder="little"))] |= np.uint64(1 << place % 64)
    return Circuit(pins, table, *_lists(readers), *_lists(places), cones, np.cumsum([0, *space.sizes]))


def _buckets(space: Space, cell_bounds: np.ndarray) -> Buckets:
    column = np.repeat(np.arange(len(space.axes)), [len(axis) for axis in space.axes])
    kind = np.array([axis.feature.kind for axis in space.axes])[column]
    first, last = (np.concatenate([getattr(axis, end) for axis in space.axes]) for end in ("first", "last"))
    cell = np.concatenate(space.cell_of) + cell_bounds[column]
    return Buckets(column, cell, first, last, kind == "integer", (kind != "category") & ~np.isnan(first))
