"""Branch and bound over the inputs within a radius of one row.

Each signal has the value that it takes when all undecided axes stay at home, and a flag that says whether they could
still change it (three-valued simulation). A rival can gain only the votes that are so flagged and now count against
it, and a move only those of them that read its axis. A branch ends when no affordable moves can gain enough.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, types

from lutsmith.logic import tables
from lutsmith.logic.engine_lanes import intrinsic
from lutsmith.logic.netlist import FIRST_INPUT

PROVED, REFUTED, UNKNOWN = range(3)
LINF, L0, L1, L2 = range(4)

_OPEN = 2  # The flag beside a signal's value.
_ALL = np.uint64(2**64 - 1)
_ADDRESSES = np.array(
    [[tables.ones(6) ^ tables.variable(pin, 6), tables.variable(pin, 6), *[tables.ones(6)] * 2] for pin in range(6)],
    np.uint64,
)
_ROUNDING = 2.0**-51


class Circuit(NamedTuple):
    """Lists are flat: those of item i run from `..._bounds[i]` to `..._bounds[i + 1]`.

    A vote's place is a bit of (blocks, words). `cones` (blocks, words, axes) has the votes that read each axis.
    """

    pins: np.ndarray  # (signals, most pins), filled up with ZERO
    tables: np.ndarray
    reader_bounds: np.ndarray
    readers: np.ndarray
    place_bounds: np.ndarray
    places: np.ndarray
    cones: np.ndarray
    cell_bounds: np.ndarray  # By axis. Its levels are the inputs from cell_bounds[axis] - axis.


class Buckets(NamedTuple):
    """By bucket, for all axes in a row. `cell` counts through all axes too."""

    axis: np.ndarray
    cell: np.ndarray
    first: np.ndarray
    last: np.ndarray
    is_whole: np.ndarray
    is_number: np.ndarray


@intrinsic
def _ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@njit(cache=True)
def price(buckets: Buckets, bounds: np.ndarray, row: np.ndarray, home: np.ndarray, norm: int, radius: float) -> Any:
    """What it costs to move to each cell, the nearest value in it, and the budget. Rounding favours the move."""
    costs, nearest = np.full(bounds[-1], np.inf), np.zeros(bounds[-1])
    for bucket in range(len(buckets.axis)):
        x, first, last = row[buckets.axis[bucket]], buckets.first[bucket], buckets.last[bucket]
        exact = buckets.is_whole[bucket] and x == np.floor(x)
        if buckets.is_whole[bucket] and not exact:
            last = np.nextafter(last + 1, -np.inf)
        if buckets.is_number[bucket] and not np.isnan(x):
            value = min(max(x, first), last)
            cost = abs(value - x) - (_ROUNDING * max(abs(x), abs(value)) if x < value and not exact else 0)
            cost = max(cost, 0.0) if np.isfinite(x) else np.inf
        else:
            value, cost = (max(first, min(0.0, last)) if buckets.is_number[bucket] else first), np.inf
        if norm == L0:
            cost = 1.0
        elif cost > radius:
            continue
        cost = 0.0 if norm == LINF else cost * cost if norm == L2 else cost
        if cost < costs[buckets.cell[bucket]]:
            costs[buckets.cell[bucket]], nearest[buckets.cell[bucket]] = cost, value
    for axis in range(len(home)):
        costs[bounds[axis] + home[axis]] = 0
    return costs, nearest, (radius * radius if norm == L2 else radius) * (1 + 1e-12 * (norm != L0))


@njit(cache=True, inline="always")
def _evaluate(pins: np.ndarray, table: np.ndarray, state: np.ndarray, signal: Any) -> int:
    address, possible = np.uint64(0), _ALL
    for pin in range(pins.shape[1]):
        value = state[pins[signal, pin]]
        address |= np.uint64(value & 1) << np.uint64(pin)
        possible &= _ADDRESSES[pin, value]
    ones = table[signal] & possible
    return np.int64(table[signal] >> address & np.uint64(1)) | _OPEN * ((ones != 0) & (ones != possible))


@njit(cache=True, inline="always")
def _record(bounds: np.ndarray, places: np.ndarray, votes: np.ndarray, signal: Any, change: int) -> None:
    """Flip a signal's bits in `votes` (2, blocks * words), which holds the values and then the flags."""
    for entry in range(bounds[signal], bounds[signal + np.uint64(1)]):
        word, bit = places[entry] >> np.uint64(6), places[entry] & np.uint64(63)
        votes[0, word] ^= np.uint64(change & 1) << bit
        votes[1, word] ^= np.uint64(change >> 1) << bit


@njit(cache=True)
def search(
    circuit: Circuit, costs: np.ndarray, budget: float, home: np.ndarray, label: int, rivals: np.ndarray, limit: int
) -> tuple[int, np.ndarray]:
    """The verdict, and the cells of a counterexample. Each rival gets `limit` branches, and is struck off if beaten."""
    pins, table, reader_bounds, readers, place_bounds, places, cones, bounds = circuit
    axes, words = len(home), cones.shape[1]
    state, votes = np.zeros(len(pins), np.uint8), np.zeros((2, len(cones) * words), np.uint64)
    size = 2
    while size <= len(pins):
        size *= 2
    queue, queued, wrap = np.empty(size, np.uint32), np.zeros(len(pins), np.bool_), np.uint64(size - 1)
    cells, low, high, cheapest = home.astype(np.int64), home.astype(np.int64), home.astype(np.int64), np.zeros(axes)
    state[1] = 1
    for axis in range(axes):
        cheapest[axis] = np.inf
        for cell in range(bounds[axis + 1] - bounds[axis]):
            if cell != home[axis] and costs[bounds[axis] + cell] <= budget:
                low[axis], high[axis] = min(low[axis], cell), max(high[axis], cell)
                cheapest[axis] = min(cheapest[axis], costs[bounds[axis] + cell])
        for cell in range(1, bounds[axis + 1] - bounds[axis]):
            level = FIRST_INPUT + bounds[axis] - axis + cell - 1
            state[level] = (home[axis] >= cell) | _OPEN * (low[axis] < cell <= high[axis])
    for signal in range(len(pins)):
        if signal >= FIRST_INPUT + bounds[-1] - axes:
            state[signal] = _evaluate(pins, table, state, signal)
        _record(place_bounds, places, votes, np.uint64(signal), state[signal])

    def place(axis: int, cell: int, least: int, most: int) -> None:
        """Put an axis at a cell, open from `least` to `most`, and carry the change forward."""
        cells[axis], head, tail = cell, np.uint64(0), np.uint64(0)
        level = low[axis]
        while level < high[axis] or head != tail:
            if level < high[axis]:
                signal = np.uint64(FIRST_INPUT + bounds[axis] - axis + level)
                level += 1
                value = (cell >= level) | _OPEN * (least < level <= most)
            else:
                signal = np.uint64(queue[head & wrap])
                head, queued[signal] = head + np.uint64(1), False
                value = _evaluate(pins, table, state, signal)
            if value != state[signal]:
                _record(place_bounds, places, votes, signal, value ^ state[signal])
                state[signal] = value
                for entry in range(reader_bounds[signal], reader_bounds[signal + np.uint64(1)]):
                    queue[tail & wrap] = readers[entry]
                    tail += np.uint64(not queued[readers[entry]])
                    queued[readers[entry]] = True

    def lead(rival: Any) -> int:
        """How many votes the rival must still gain."""
        result = int(rival > label)
        for word in range(words):
            result += _ones(votes[0, label * words + word]) - _ones(votes[0, rival * words + word])
        return result

    free = np.flatnonzero(cheapest < np.inf)
    fees, worth, rates = cheapest[free], np.zeros(len(free), np.int64), np.zeros(len(free))
    each, masks = np.empty((2 * words, len(free)), np.uint64), np.empty(2 * words, np.uint64)
    chosen, tried, spare = np.zeros(len(free) + 1, np.int64), np.zeros(len(free) + 1, np.int64), np.zeros(len(free) + 1)
    home_first, is_priced = np.zeros(len(free) + 1, np.bool_), fees.sum() > 0
    leads = np.array([lead(rival) for rival in range(len(rivals))])
    for _ in range(len(rivals)):
        rival = leads.argmin()
        leads[rival] = 1 << 62
        if not rivals[rival]:
            continue
        for word in range(words):
            for index in range(len(free)):
                each[word, index] = cones[label, word, free[index]]
                each[words + word, index] = cones[rival, word, free[index]]
        depth, branches, spare[0], descending = 0, 0, budget, True
        while depth >= 0:
            if descending:
                branches += 1
                need = lead(rival)
                if need <= 0:
                    return REFUTED, cells
                gain = 0
                for word in range(words):
                    masks[word] = votes[1, label * words + word] & votes[0, label * words + word]
                    masks[words + word] = votes[1, rival * words + word] & ~votes[0, rival * words + word]
                    gain += _ones(masks[word]) + _ones(masks[words + word])
                best = _branch(each, masks, fees, spare[depth], need, is_priced, worth, rates) if gain >= need else -1
                if best < 0:
                    depth, descending = depth - 1, False
                    continue
                chosen[depth], tried[depth], home_first[depth], fees[best] = best, 0, False, np.inf
            axis = free[chosen[depth]]
            # The moves come first, and then home. But home comes first if the first move gains nothing.
            span, cell = high[axis] - low[axis] + 1, -1
            while cell < 0 and tried[depth] < span + (not home_first[depth]) and branches <= limit:
                cell = low[axis] + tried[depth] if tried[depth] < span else home[axis]
                if tried[depth] < span and (cell == home[axis] or costs[bounds[axis] + cell] > spare[depth]):
                    cell = -1
                tried[depth] += 1
            if cell < 0:
                place(axis, home[axis], low[axis], high[axis])
                fees[chosen[depth]] = cheapest[axis]
                depth, descending = depth - 1, False
                continue
            place(axis, cell, cell, cell)
            if descending and not is_priced and lead(rival) >= need:
                cell, tried[depth], home_first[depth] = home[axis], 0, True
                place(axis, cell, cell, cell)
            spare[depth + 1] = spare[depth] - costs[bounds[axis] + cell]
            depth, descending = depth + 1, True
        rivals[rival] = branches > limit
    return (UNKNOWN if rivals.any() else PROVED), cells


@njit(cache=True)
def _branch(
    cones: np.ndarray,
    masks: np.ndarray,
    fees: np.ndarray,
    spare: float,
    need: int,
    is_priced: bool,
    worth: np.ndarray,
    rates: np.ndarray,
) -> int:
    """The affordable axis that the most open votes read, or -1 if the best buy of such axes falls short of `need`."""
    worth[:] = 0
    for word in range(len(masks)):
        mask = masks[word]
        if mask:
            for index in range(len(fees)):
                worth[index] += _ones(cones[word, index] & mask)
    key = 0
    for index in range(len(fees)):
        worth[index] = worth[index] if fees[index] <= spare else 0
        key = max(key, worth[index] << 32 | index)
    if not key >> 32:
        return -1
    if is_priced and key >> 32 < need:  # A knapsack, filled by the best rate first, and its last item in part.
        for index in range(len(fees)):
            rates[index] = worth[index] / (fees[index] + 1e-300)
        gain = 1e-6
        while gain < need:
            best = rates.argmax()
            if not rates[best] or (spare <= 0 and fees[best] > 0):
                return -1
            gain += worth[best] * (1.0 if fees[best] <= spare else spare / fees[best])
            spare, rates[best] = max(0.0, spare - fees[best]), 0
    return key & 0xFFFF_FFFF
