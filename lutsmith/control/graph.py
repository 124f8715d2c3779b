"""The graph of grid cells that a closed loop can reach, and what its paths say about time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numba
import numpy as np

NEVER = np.iinfo(np.int32).max
_CELLS_A_CHUNK = 1 << 13  # The plant's temporary arrays then stay in the cache.
_MOST_AT_ONCE = 1 << 24

Successors = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray] | None]
"""For cells (cells, states), the boxes of cells that can follow: the cell that each follows, in rising order, then
their lowest and highest corners. None gives up."""


class TooLarge(Exception):
    """More cells or edges are needed than the limit allows."""


class Numbering:
    """Gives each cell of an unbounded grid a number when it is first met, up to `limit` of them."""

    def __init__(self, axes: int, limit: int) -> None:
        self._cells, self._slots, self._count = np.empty((limit, axes), np.int32), np.zeros(1 << 12, np.int32), 0

    @property
    def cells(self) -> np.ndarray:
        return self._cells[: self._count]

    def cover(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The size of each box from `low` to `high` (boxes, axes), and the numbers of all their cells in turn."""
        sizes = reduce(np.multiply, (high - low + 1.0).T)
        if sizes.sum() > _MOST_AT_ONCE:
            raise TooLarge
        numbers = np.empty(int(sizes.sum()), np.int32)
        if 2 * (most := min(self._count + len(numbers), len(self._cells))) > len(self._slots):
            self._slots = _rehash(self.cells, 1 << (3 * most).bit_length())
        low, high = np.ascontiguousarray(low, np.int32), np.ascontiguousarray(high, np.int32)
        self._count, fitted = _cover(low, high, self._cells, self._count, self._slots, numbers)
        if not fitted:
            raise TooLarge
        return sizes.astype(np.int64), numbers


@dataclass(frozen=True, eq=False)
class Graph:
    """`cells` (cells, states) are grid coordinates, and paths start in the first ones, by the steps in `entered`.

    The cells that can follow cell i are `edges[offsets[i] : offsets[i + 1]]`.
    """

    cells: np.ndarray
    entered: np.ndarray
    offsets: np.ndarray
    edges: np.ndarray

    def latest(self, stop: np.ndarray | None = None) -> np.ndarray:
        """The last step at which a path from the start can be in each cell: NEVER for no last, -1 for no step.

        Paths end in the cells that `stop` marks.
        """
        return _latest(
            self.entered, self.offsets, self.edges, np.zeros(len(self.cells), bool) if stop is None else stop
        )

    def entries(self, latest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cells through which paths come among those that have no last step, and the last step at which they do."""
        steps = np.full(len(latest), -1, np.int32)
        steps[: len(self.entered)] = self.entered
        before = np.repeat(latest, np.diff(self.offsets))
        crossing = (before < NEVER) & (latest[self.edges] == NEVER)
        np.maximum.at(steps, self.edges[crossing], before[crossing] + 1)
        chosen = (steps >= 0) & (latest == NEVER)
        return self.cells[chosen], steps[chosen]


def explore(
    low: np.ndarray, high: np.ndarray, steps: np.ndarray, successors: Successors, limit: int, most_edges: int
) -> Graph | None:
    """All that can be reached from disjoint boxes of cells, entered by `steps`. None if `successors` gives up."""
    numbering, done = Numbering(low.shape[1], limit), 0
    offsets, edges = np.zeros(limit + 1, np.int64), np.empty(most_edges, np.int32)
    entered = np.repeat(steps, numbering.cover(low, high)[0]).astype(np.int32)
    while len(chunk := numbering.cells[done : done + _CELLS_A_CHUNK]):
        if (boxes := successors(chunk)) is None:
            return None
        sizes, numbers = numbering.cover(*boxes[1:])
        ends = offsets[done] + np.bincount(boxes[0], sizes, len(chunk)).astype(np.int64).cumsum()
        if ends[-1] > len(edges):
            raise TooLarge
        offsets[done + 1 : done + 1 + len(chunk)], edges[offsets[done] : ends[-1]] = ends, numbers
        done += len(chunk)
    return Graph(numbering.cells, entered, offsets[: done + 1], edges[: offsets[done]])


@numba.njit(cache=True, inline="always")
def _slot(cell: np.ndarray, cells: np.ndarray, slots: np.ndarray) -> int:
    """The slot of an open hash table that holds a cell's number plus one, or the empty one where it belongs."""
    code = 0
    for axis in range(len(cell)):
        code = (code + cell[axis]) * 0x2545_F491_4F6C_DD1D
    slot = code >> 32 & len(slots) - 1
    while slots[slot]:
        same = True
        for axis in range(len(cell)):
            same &= cells[slots[slot] - 1, axis] == cell[axis]
        if same:
            break
        slot = slot + 1 & len(slots) - 1
    return slot


@numba.njit(cache=True)
def _rehash(cells: np.ndarray, size: int) -> np.ndarray:
    slots = np.zeros(size, np.int32)
    for number in range(len(cells)):
        slots[_slot(cells[number], cells, slots)] = number + 1
    return slots


@numba.njit(cache=True)
def _cover(
    low: np.ndarray, high: np.ndarray, cells: np.ndarray, count: int, slots: np.ndarray, numbers: np.ndarray
) -> tuple[int, bool]:
    """Fill `numbers`, adding new cells to the `count` known. Gives the new count, and whether there was room."""
    cell, end = np.empty(low.shape[1], np.int32), 0
    for box in range(len(low)):
        for axis in range(len(cell)):
            cell[axis] = low[box, axis]
        axis = 0
        while axis < len(cell):
            slot = _slot(cell, cells, slots)
            if not slots[slot]:
                if count == len(cells):
                    return count, False
                for axis in range(len(cell)):
                    cells[count, axis] = cell[axis]
                count += 1
                slots[slot] = count
            numbers[end] = slots[slot] - 1
            end += 1
            axis = 0
            while axis < len(cell) and cell[axis] == high[box, axis]:
                cell[axis] = low[box, axis]
                axis += 1
            if axis < len(cell):
                cell[axis] += 1
    return count, True


@numba.njit(cache=True)
def _latest(entered: np.ndarray, offsets: np.ndarray, edges: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Longest paths, by taking cells in topological order. What is never taken lies on or after a cycle."""
    waiting, latest = np.zeros(len(stop), np.int32), np.full(len(stop), -1, np.int32)
    starts = len(entered)
    queue, taken, queued = np.arange(len(stop)).astype(np.int32), 0, starts
    latest[:starts] = entered
    while taken < queued:
        cell = queue[taken]
        taken += 1
        for edge in range(offsets[cell], offsets[cell if stop[cell] else cell + 1]):
            waiting[edges[edge]] += 1
            if latest[edges[edge]] < 0:
                latest[edges[edge]], queue[queued] = 0, edges[edge]
                queued += 1
    taken = queued = 0
    for cell in range(starts):
        if not waiting[cell]:
            queue[queued] = cell
            queued += 1
    while taken < queued:
        cell = queue[taken]
        taken += 1
        for edge in range(offsets[cell], offsets[cell if stop[cell] else cell + 1]):
            following = edges[edge]
            latest[following] = max(latest[following], latest[cell] + 1)
            waiting[following] -= 1
            if not waiting[following]:
                queue[queued] = following
                queued += 1
    for cell in range(len(stop)):
        if waiting[cell]:
            latest[cell] = NEVER
    return latest
