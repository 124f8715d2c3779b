"""Exhaustion with bounds: a depth-first search over the axes that skips every branch in which no pair can fail.

A question gives sums of scores that are not negative at a pair that fails. Each vote is a decision diagram over the
axes. The votes that wait on one axis are added for each of its states, and the best state of each axis bounds a sum.
"""

import math
from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

from lutsmith.logic.engine_lanes import slots
from lutsmith.verify.branch_kernel import STATES_A_SLOT, SUMS, Diagrams, Path, descend
from lutsmith.verify.question import Pairs, Question, Sums
from lutsmith.verify.space import Space

_MOST_VOTES, _MOST_AXES, _MOST_CASES, _MOST_EDGES = 8000, 64, 100, 400_000
_STEPS, _LEAVES = 20_000, 2048


class TooLarge(Exception):
    """The diagrams of this network are not worth making."""


class Branching:
    def __init__(self, space: Space) -> None:
        self.space = space
        self._edges = 0
        self._graphs: dict[bool, tuple[list[np.ndarray], Diagrams, np.ndarray, np.ndarray, np.ndarray]] = {}

    @cached_property
    def _order(self) -> list[int]:
        """The axes that move come first, since most votes then stay the same. Next, those that most votes read."""
        space = self.space
        columns = [column for column, size in enumerate(space.sizes) if size > 1 or column in space.reach]
        if not 0 < len(columns) <= _MOST_AXES or len(space.supports) > _MOST_VOTES:
            raise TooLarge
        readers = {column: sum(mask >> column & 1 for mask in space.supports) for column in columns}
        return sorted(columns, key=lambda c: (c not in space.reach, -readers[c] / math.log2(space.sizes[c] + 1)))

    def search(self, question: Question) -> Iterator[tuple[float, Pairs | None]]:
        """Short spells of work, each giving the share of the search that is done and any failing pairs that it met."""
        cases = question.sums(self.space)
        if cases is None or len(cases) > _MOST_CASES:
            raise TooLarge
        for index, case in enumerate(cases):
            paired = any(other.any() for _, other, _ in case)
            if paired not in self._graphs:
                self._graphs[paired] = self._graph(paired)
            pairs, diagrams, path = self._start(case, *self._graphs[paired])
            leaves = np.empty((_LEAVES, len(pairs)), np.int64)
            shares = np.cumprod(1 / np.maximum(1, diagrams.states[:-1]))
            while path.depth[0] >= 0:
                found = leaves[: descend(diagrams, path, _STEPS, leaves)]
                depth = int(path.depth[0])
                done = path.state[:depth] @ shares[:depth] if depth >= 0 else 1
                yield (index + done) / len(cases), self._failing(question, pairs, found) if len(found) else None

    def _failing(self, question: Question, pairs: list[np.ndarray], leaves: np.ndarray) -> Pairs | None:
        cells = np.zeros((2, len(leaves), len(self.space.sizes)), np.int16)
        for column, states, chosen in zip(self._order, pairs, leaves.T, strict=True):
            cells[:, :, column] = states[chosen].T
        fails = question.excess(self.space, cells[0], self.space.scores(cells[0]), self.space.scores(cells[1])) >= 0
        return cells[:, fails] if fails.any() else None

    def _spend(self, edges: int) -> None:
        self._edges += edges
        if self._edges > _MOST_EDGES:
            raise TooLarge

    @cached_property
    def _votes(self) -> tuple[list[int], list[tuple[int, tuple[int, ...]]]]:
        """Each vote's reduced diagram over cells, and all nodes as (level, children). Nodes 0 and 1 are the ends."""
        space, place = self.space, {column: level for level, column in enumerate(self._order)}
        nodes: list[tuple[int, tuple[int, ...]]] = [(len(place), ()), (len(place), ())]

        @cache
        def node(level: int, children: tuple[int, ...]) -> int:
            self._spend(len(children))
            if len(set(children)) == 1:
                return children[0]
            nodes.append((level, children))
            return len(nodes) - 1

        @cache
        def apply(table: int, pins: tuple[int, ...]) -> int:
            level = min([nodes[pin][0] for pin in pins])
            if level == len(place):
                return table >> sum(pin << index for index, pin in enumerate(pins)) & 1
            size = space.sizes[self._order[level]]
            self._spend(size)
            branches = [nodes[pin][1] if nodes[pin][0] == level else (pin,) * size for pin in pins]
            return node(level, tuple([apply(table, branch) for branch in zip(*branches, strict=True)]))

        signals = [0, 1]
        signals += [node(place[c], (0,) * cell + (1,) * (space.sizes[c] - cell)) for c, cell in space.levels]
        for cell in space.netlist.cells:
            signals.append(apply(cell.table, tuple([signals[pin] for pin in cell.pins])))
        return [signals[vote] for vote in space.netlist.outputs["votes"]], nodes

    def _graph(self, paired: bool) -> tuple[list[np.ndarray], Diagrams, np.ndarray, np.ndarray, np.ndarray]:
        """Diagrams over states, which are pairs of cells: the states, the diagrams without `best`, each vote's root,
        and for each state of each node its block and a mask of the values x + 2 y that it can lead to."""
        space, (votes, nodes) = self.space, self._votes
        pairs = [np.argwhere(space.reach.get(c, np.eye(space.sizes[c]))) for c in self._order]
        if not paired:  # Nothing is asked of y, so one neighbour of each cell will do.
            pairs = [states[np.unique(states[:, 0], return_index=True)[1]] for states in pairs]
        listed = [states.tolist() for states in pairs]
        level, child, blocks, masks = list[int](), list[int](), list[int](), list[int]()

        @cache
        def both(block: int, x: int, y: int) -> tuple[int, int]:
            (x_level, x_children), (y_level, y_children) = nodes[x], nodes[y]
            own = min(x_level, y_level)
            if own == len(pairs):
                below = [(0, 1 << x + 2 * y)]
            else:
                self._spend(len(listed[own]))
                below = [
                    both(block, x_children[a] if x_level == own else x, y_children[b] if y_level == own else y)
                    for a, b in listed[own]
                ]
            first, union = len(level), 0
            below += [(0, 0)] * (-len(below) % STATES_A_SLOT or STATES_A_SLOT * (not below))
            for target, mask in below:
                child.append(target)
                masks.append(mask)
                union |= mask
            level.extend([own] * (len(below) // STATES_A_SLOT))
            blocks.extend([block] * len(below))
            return first, union

        roots = [both(index // space.network.block, vote, vote * paired)[0] for index, vote in enumerate(votes)]
        states = np.array([*map(len, pairs), 1], np.uint64)
        bounds = np.cumsum([0, *(max(1, -(-count // STATES_A_SLOT)) for count in states.tolist())], dtype=np.uint64)
        diagrams = Diagrams(np.array(level, np.uint64), np.array(child, np.uint32), slots(0), states, bounds)
        return pairs, diagrams, np.array(roots), np.array(blocks), np.array(masks)

    def _start(
        self,
        case: Sums,
        pairs: list[np.ndarray],
        diagrams: Diagrams,
        roots: np.ndarray,
        blocks: np.ndarray,
        masks: np.ndarray,
    ) -> tuple[list[np.ndarray], Diagrams, Path]:
        own, other, constants = (np.array(part) for part in zip(*(case * SUMS)[:SUMS], strict=True))
        ends = np.stack([0 * own, own, other, own + other])  # (x + 2 y, sums, blocks)
        most = [ends[[end for end in range(4) if mask >> end & 1] or [0]].max(axis=0) for mask in range(16)]
        best = slots(len(diagrams.level)).view(np.int32)
        best.reshape(-1, SUMS)[:] = np.array(most)[masks, :, blocks]
        levels, bounds = len(diagrams.states), diagrams.bounds.tolist()
        sums = slots(levels * bounds[-1]).view(np.int32).reshape(levels, bounds[-1], -1)
        sums[0, -1, :SUMS] = constants
        waiting, nodes = np.zeros((levels, levels), np.uint64), np.zeros((levels, len(roots)), np.uint64)
        counted = np.repeat(ends.any(axis=(0, 1)), self.space.network.block)
        for level in range(levels):
            here = roots[counted & (diagrams.level[roots] == level)]
            waiting[0, level], nodes[level, : len(here)] = len(here), here
            span = np.arange(bounds[level + 1] - bounds[level])
            sums[0, bounds[level] : bounds[level + 1]] += best[here[:, None] + span].sum(axis=0, dtype=np.int32)
        path = Path(
            np.zeros(1, np.int64), np.full(levels, -1), sums, np.zeros((levels, SUMS), np.int64), waiting, nodes
        )
        return pairs, diagrams._replace(best=best), path
