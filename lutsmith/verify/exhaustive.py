"""The exhaustive engine: every input is labelled, bit-sliced, and compared with its neighbours.

Some axes lie across the lanes of a slot. The others are nested loops, with those that the fewest votes read
innermost, and a step runs only the cells that it can change. A *slab* holds all inputs that agree on the outermost
axes, on which x and y are equal. So all neighbours of an input are in its own slab.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from lutsmith.logic.builder import Builder
from lutsmith.logic.engine_lanes import LANES, WORDS, slots
from lutsmith.logic.engine_program import Program, program
from lutsmith.logic.fabric import PORTABLE
from lutsmith.logic.netlist import FIRST_INPUT, ONE
from lutsmith.logic.popcount import popcount
from lutsmith.verify.question import Pairs, Question
from lutsmith.verify.space import Space
from lutsmith.verify.sweep_kernel import sweep
from lutsmith.verify.worker import Clock, Undecided

_LANE_INPUTS = 4 * LANES
_SLAB_INPUTS = 1 << 21
_MOST_INPUTS = 10**15
_MOST_BYTES = 2 << 30
_EXAMPLES = 64
_SECONDS_A_CELL, _SECONDS_A_WORD = 4e-9, 2e-9


class Exhaustive:
    """Answers questions about one space. `clean` is how many slabs the last search passed without a failure."""

    def __init__(self, space: Space) -> None:
        self.space, sizes = space, space.sizes
        columns = [column for column, size in enumerate(sizes) if size > 1]
        self.inputs = math.prod(sizes)
        self.clean = 0
        if self.inputs > _MOST_INPUTS:
            return
        readers = {column: sum(mask >> column & 1 for mask in space.supports) for column in columns}
        columns.sort(key=lambda column: (column in space.reach, -readers[column] / math.log2(sizes[column])))
        self.lanes: list[int] = []
        while columns and self._size(self.lanes) < _LANE_INPUTS:
            self.lanes.append(columns.pop(0))
        self.outer = [column for column in columns if column not in space.reach]
        self.loops = [column for column in columns if column in space.reach]
        while self.outer and self._size(self.lanes + self.loops) * sizes[self.outer[-1]] <= 4 * _SLAB_INPUTS:
            self.loops.append(self.outer.pop())
        self.loops.sort(key=lambda column: -readers[column] * sizes[column] / (sizes[column] - 1))
        self.blocks = -(-self._size(self.lanes) // LANES)
        self._rank = dict.fromkeys(self.lanes, 1) | {column: rank for rank, column in enumerate(self.loops, 2)}
        self._programs: dict[Question, Program] = {}

    def seconds(self, question: Question, first_slab: int = 0) -> float:
        """An estimate of the time that the rest of a whole pass takes, and infinity if none can be made."""
        if self.inputs > _MOST_INPUTS or self._size(self.loops + self.lanes) > _MOST_BYTES:
            return math.inf
        code = self._program(question)
        cases, words = len(code.outputs["x"]), self._size(self.loops) * self.blocks * LANES // 64
        if (2 * cases + 5) * words * 8 > _MOST_BYTES:
            return math.inf
        runs = np.cumprod([1, self.blocks, *(self.space.sizes[column] for column in self.loops)])
        cells = -np.diff(np.r_[len(code.code) - self._starts(code), 0]) / 4.5
        passes = 2 + sum(3 * reach.sum() / len(reach) for reach in self.space.reach.values())
        slab = runs @ cells * _SECONDS_A_CELL + cases * passes * words * _SECONDS_A_WORD / 2
        return float((self._size(self.outer) - first_slab) * slab)

    def find(self, question: Question, clock: Clock, first_slab: int = 0) -> Pairs | None:
        """Some pairs that fail, if any does from that slab on."""
        for slab, outer, failing, others in self._slabs(question, clock, first_slab):
            if failing.any():
                self.clean = slab
                return self._examples(outer, failing, others)
        return None

    def count(self, question: Question, clock: Clock) -> int:
        """How many inputs x fail, counted by bucket. The space must have been made for counting."""
        kind = np.int64 if self.space.buckets < 2**63 else object
        sizes = [np.bincount(cell_of[cell_of >= 0]).astype(kind) for cell_of in self.space.cell_of]
        total = 0
        for _, outer, failing, _ in self._slabs(question, clock, 0):
            in_lanes, in_loops = (
                reduce(np.multiply.outer, [sizes[column] for column in columns], np.ones(1, kind)).ravel()
                for columns in (self.lanes, self.loops)
            )
            rows = failing.reshape(len(in_loops), -1)
            found, slab = np.flatnonzero(rows.any(axis=1)), 0
            for part in np.array_split(found, 1 + len(found) * len(in_lanes) // _SLAB_INPUTS):
                bits = np.unpackbits(rows[part].view(np.uint8), axis=1, count=len(in_lanes), bitorder="little")
                slab += int(bits @ in_lanes @ in_loops[part])
            total += slab * math.prod(int(sizes[column][cell]) for column, cell in zip(self.outer, outer, strict=True))
        return total * math.prod(int(size[0]) for size in sizes if len(size) == 1)

    def _size(self, columns: Sequence[int]) -> int:
        return math.prod(self.space.sizes[column] for column in columns)

    def _shape(self, columns: Sequence[int]) -> list[int]:
        return [self.space.sizes[column] for column in columns]

    def _program(self, question: Question) -> Program:
        if question not in self._programs:
            space, builder = self.space, Builder(self.space.netlist.inputs)
            votes, block = builder.copy(space.netlist, builder.inputs)["votes"], space.network.block
            # The counters add the votes of outer loops first, so that inner steps leave most adders alone.
            times = [
                100.0 * max([rank for column, rank in self._rank.items() if mask >> column & 1], default=0)
                for mask in space.supports
            ]
            spans = [slice(start, start + block) for start in range(0, len(votes), block)]
            scores = [popcount(builder, votes[span], times[span], PORTABLE, 0)[0] for span in spans]
            cases = question.cases(builder, space, scores)
            netlist = builder.finish({"x": [x for x, _ in cases], "y": [y for _, y in cases]})
            ranks = [self._rank.get(column, 0) for column, _ in space.levels]
            self._programs = {question: program(netlist, ranks)}
        return self._programs[question]

    def _starts(self, code: Program) -> np.ndarray:
        return np.r_[code.starts, [len(code.code) - 1] * (len(self.loops) + 2)][: len(self.loops) + 2]

    def _packed(self, lanes: np.ndarray) -> np.ndarray:
        """Words of 64 lanes, with 0 in the lanes that hold no input."""
        padded = np.zeros(self.blocks * LANES, bool)
        padded[: lanes.size] = lanes.ravel()
        return np.packbits(padded, bitorder="little").view(np.uint64)

    def _slabs(
        self, question: Question, clock: Clock, first: int
    ) -> Iterator[tuple[int, tuple[int, ...], np.ndarray, np.ndarray]]:
        """Each slab's number and outer cells, its failing inputs (loops..., words), and the planes of all cases."""
        if self.seconds(question) == math.inf:
            count = f"about 10^{math.log10(self.inputs):.0f}"
            raise Undecided(f"{count} inputs are too many for the exhaustive engine. Use --engine sat")
        space, code = self.space, self._program(question)
        values = slots(code.slots + 1)
        values[ONE] = 0xFFFF_FFFF
        slot = np.full(space.netlist.inputs + 1, code.slots, np.uint32)  # Levels that nothing reads share a spare slot.
        slot[code.inputs] = FIRST_INPUT + np.arange(len(code.inputs))
        own = [slot[space.offsets[column] : space.offsets[column + 1]] for column in range(len(space.sizes))]
        level_slots = np.zeros((len(self.loops), max(space.sizes)), np.uint32)
        for row, column in zip(level_slots, self.loops, strict=True):
            row[1 : space.sizes[column]] = own[column]
        cells = dict(zip(self.lanes, np.indices(self._shape(self.lanes), np.int16), strict=True))
        lane_slots = np.concatenate([slot[:0], *(own[column] for column in self.lanes)])
        patterns = [self._packed(cells[c] >= cell) for c in self.lanes for cell in range(1, space.sizes[c])]
        blocks = np.array(patterns, np.uint64).view(np.uint32).reshape(-1, self.blocks, WORDS).swapaxes(0, 1).copy()
        shifts = {column: self._shifts(column, cells[column]) for column in self.lanes if column in space.reach}
        valid = self._packed(np.ones(self._size(self.lanes), bool))
        outputs, loop_sizes = np.concatenate(list(code.outputs.values())), np.array(self._shape(self.loops), np.int64)
        shape = len(outputs), self._size(self.loops), self.blocks, WORDS
        raw = slots(math.prod(shape[:3])).reshape(shape)
        planes = raw.view(np.uint64).reshape(2, len(outputs) // 2, *loop_sizes, -1)
        slabs, starts = self._size(self.outer), self._starts(code)
        for slab in range(first, slabs):
            clock.tick(f"{slab / slabs:.0%} of {self.inputs:,} inputs")
            outer = tuple(map(int, np.unravel_index(slab, self._shape(self.outer))))
            for column, cell in zip(self.outer, outer, strict=True):
                values[own[column][:cell]], values[own[column][cell:]] = 0xFFFF_FFFF, 0
            sweep(values, code.code, starts, lane_slots, blocks, loop_sizes, level_slots, outputs, raw)
            failing = np.zeros_like(planes[0, 0])
            for x, y in planes.swapaxes(0, 1):
                if x.any():
                    clock.tick()
                    failing |= x & self._beside(y, shifts)
            yield slab, outer, failing & valid, planes

    def _shifts(self, column: int, cells: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """For an axis across the lanes: each distance from x's lane to y's, and the lanes of x that it applies to."""
        reach, stride = self.space.reach[column], self._size(self.lanes[self.lanes.index(column) + 1 :])
        x, y = np.nonzero(reach)
        return [(step * stride, self._packed(np.isin(cells, x[y - x == step]))) for step in np.unique(y - x).tolist()]

    def _beside(self, plane: np.ndarray, shifts: dict[int, list[tuple[int, np.ndarray]]]) -> np.ndarray:
        """The inputs that have a neighbour in the plane. Axes move freely of each other, so each takes one pass."""
        for column, reach in self.space.reach.items():
            source, plane = plane, np.zeros_like(plane)
            if column in shifts:
                for distance, mask in shifts[column]:
                    plane |= _shifted(source.ravel(), distance).reshape(source.shape) & mask
            else:
                into, out_of = (np.moveaxis(array, self.loops.index(column), 0) for array in (plane, source))
                for x, y in np.argwhere(reach).tolist():
                    into[x] |= out_of[y]
        return plane

    def _examples(self, outer: tuple[int, ...], failing: np.ndarray, planes: np.ndarray) -> Pairs:
        inner, sizes = self.loops + self.lanes, self.space.sizes
        words = np.flatnonzero(failing)
        words = words[:: -(-len(words) // _EXAMPLES)]
        lowest = np.bitwise_count(failing.ravel()[words] - np.uint64(1) & ~failing.ravel()[words])
        rows, lanes = np.divmod(words * 64 + lowest, self.blocks * LANES)
        flat = planes.reshape(2, planes.shape[1], self._size(self.loops), -1).view(np.uint8)

        def holds(plane: np.ndarray, index: np.ndarray) -> np.ndarray:
            row, lane = np.divmod(index, self._size(self.lanes))
            return plane[..., row, lane >> 3] >> (lane & 7) & 1

        pairs, looked_at = [], 0
        for index in rows * self._size(self.lanes) + lanes:
            near = np.zeros(1, np.int64)
            for column, cell in zip(inner, np.unravel_index(index, self._shape(inner)) if inner else (), strict=True):
                reach = self.space.reach.get(column)
                near = np.add.outer(near * sizes[column], [cell] if reach is None else np.flatnonzero(reach[cell]))
            near = near.ravel()
            cases = np.flatnonzero(holds(flat[0], index))
            other = next(found[0] for case in cases if len(found := near[holds(flat[1, case], near) > 0]))
            pair = np.zeros((2, len(sizes)), np.int16)
            pair[:, self.outer] = outer
            if inner:
                pair[:, inner] = np.transpose(np.unravel_index([index, other], self._shape(inner)))
            pairs.append(pair)
            if (looked_at := looked_at + len(near)) > _SLAB_INPUTS:
                break
        return np.stack(pairs, axis=1)


def _shifted(words: np.ndarray, distance: int) -> np.ndarray:
    """The string of bits whose bit i is bit i + distance of this one."""
    if not distance:
        return words
    whole, part = divmod(distance, 64)
    moved = np.zeros(len(words) + 1, np.uint64)
    source = words[max(0, whole) : len(moved) + whole]
    moved[max(0, -whole) :][: len(source)] = source
    return moved[:-1] >> np.uint64(part) | moved[1:] << np.uint64(64 - part) if part else moved[:-1]
