"""Counting ones with a compressor tree.

Bits wait in columns by weight, earliest first. A counter takes the earliest bits of its columns and puts its
outputs back, until each column has one bit. A beam search over arrival times alone chooses the counters.
"""

import heapq
import math
from bisect import insort
from collections import Counter as Tally
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from lutsmith.logic.builder import Builder
from lutsmith.logic.counters import Counter, catalogue
from lutsmith.logic.fabric import PORTABLE, Fabric
from lutsmith.logic.netlist import ONE, ZERO, Part

_Times = tuple[tuple[float, ...], ...]
_Step = tuple[Counter, int]  # A counter, and the column of its lowest bits.

_SEARCHED_BITS = 128  # Above this, counters are chosen greedily.
_BEAM, _WIDE_BEAM, _WIDE_BEAM_BITS = 3, 12, 56  # The last few counters matter most, and cost least to search.
# LUTs that a bit costs, above the usual one, in the lowest open columns: no chain that is there already can take it.
_PRICES = 0.4, 0.15, 0.05


def popcount(
    builder: Builder, bits: Sequence[int], times: Sequence[float], fabric: Fabric, luts_a_ns: float
) -> tuple[list[int], list[float]]:
    """The number of ones among `bits`, low bit first, and when each of its bits settles.

    `times` says when each of `bits` does, and a nanosecond is worth `luts_a_ns` LUTs.
    """
    builder.part = Part.HEAD
    columns = _columns(builder, bits, dict(zip(bits, times, strict=True)))

    def apply(counter: Counter, first: int) -> None:
        taken = [heapq.heappop(columns[first + column]) for column in counter.input_columns]
        outputs = builder.copy(counter.circuit, [signal for _, signal in taken])["out"]
        start = max(taken)[0]
        for column, delay, signal in zip(counter.output_columns, counter.output_ns, outputs, strict=True):
            if first + column < len(columns):  # The count fits its width, so a higher bit is never set.
                heapq.heappush(columns[first + column], (start + delay, signal))

    if fabric is PORTABLE:
        half_adder, full_adder = catalogue(fabric)
        for index, column in enumerate(columns):
            while len(column) > 1:
                apply(full_adder if len(column) > 2 else half_adder, index)
    else:
        thrifty = sorted((c for c in catalogue(fabric) if len(c.takes) == 1), key=_bits_saved_a_lut, reverse=True)
        while sum(map(len, columns)) > _SEARCHED_BITS:
            bulk = next(counter for counter in thrifty if counter.takes[0] <= max(map(len, columns)))
            tall = [index for index, column in enumerate(columns) if len(column) >= bulk.takes[0]]
            apply(bulk, min(tall, key=lambda index: columns[index][0]))
        for step in _plan(tuple(tuple(sorted(time for time, _ in column)) for column in columns), fabric, luts_a_ns):
            apply(*step)
    settled = [column[0] if column else (0.0, ZERO) for column in columns]
    return [signal for _, signal in settled], [time for time, _ in settled]


def _bits_saved_a_lut(counter: Counter) -> float:
    return (len(counter.input_columns) - len(counter.output_columns)) / counter.area


def _columns(builder: Builder, bits: Sequence[int], times: dict[int, float]) -> list[list[tuple[float, int]]]:
    """Heaps of (time, signal). A bit that is listed twice goes once into the next column."""
    repeats = Tally(bits)
    constant = repeats.pop(ONE, 0)
    repeats.pop(ZERO, None)
    columns = [
        sorted((round(times[bit], 1), bit) for bit, count in repeats.items() if count >> index & 1)
        for index in range(len(bits).bit_length())
    ]
    for index, column in enumerate(columns):
        if constant >> index & 1 and column:  # 1 + bit = not(bit) + 2 * bit, which needs no adder.
            time, bit = column.pop(0)
            insort(column, (time, builder.invert(bit)))
            for above in columns[index + 1 : index + 2]:
                insort(above, (time, bit))
        elif constant >> index & 1:
            column.append((0.0, ONE))
    return columns


class _State(NamedTuple):
    promise: float
    area: float
    times: _Times
    steps: tuple[_Step, ...]


@lru_cache(maxsize=256)
def _plan(start: _Times, fabric: Fabric, luts_a_ns: float) -> tuple[_Step, ...]:
    """The counters that leave one bit a column at the least cost that the beam finds."""
    halving_ns = 3 * (fabric.wire_ns + fabric.table_ns[3])

    # States compete with those that have as many bits left, and as many low columns done.
    beams: dict[tuple[int, int], dict[_Times, _State]] = {(0, 0): {start: _State(0, 0, start, ())}}
    finished: list[tuple[float, int, tuple[_Step, ...]]] = []
    while beams:
        rank = max(beams)
        width = _WIDE_BEAM if rank[0] <= _WIDE_BEAM_BITS else _BEAM
        for state in heapq.nsmallest(width, beams.pop(rank).values(), key=lambda state: state.promise):
            if max(map(len, state.times)) <= 1:
                finished.append((state.area + luts_a_ns * max(map(sum, state.times)), len(finished), state.steps))
                continue
            for counter, first in _moves(state.times, fabric):
                times, area = _after(state.times, counter, first), state.area + counter.area
                done = next((index for index, column in enumerate(times) if len(column) > 1), len(times))
                # A tree's depth grows with the logarithm of its bits, each weighted by how late it is.
                lateness = sum(2 ** (time / halving_ns) for column in times[done:] for time in column)
                delay = halving_ns * math.log2(lateness) if lateness else max(map(sum, times))
                surcharge = sum(price * len(column) for price, column in zip(_PRICES, times[done:], strict=False))
                promise = area + luts_a_ns * delay + surcharge
                beam = beams.setdefault((sum(map(len, times)), -done), {})
                if times not in beam or area < beam[times].area:
                    beam[times] = _State(promise, area, times, (*state.steps, (counter, first)))
    return min(finished)[2]


def _moves(times: _Times, fabric: Fabric) -> Iterator[_Step]:
    heights = [len(column) for column in times]
    unfinished = [index for index, height in enumerate(heights) if height > 1]
    for first in unfinished[:2]:
        room = heights[first:]
        for counter in catalogue(fabric):
            takes = counter.takes
            # A counter without a carry in, or with a half adder, wastes a cell: those only finish a column.
            wasteful = takes[0] in (2, 6) or takes[-1] == 1
            if wasteful and (first != unfinished[0] or takes[0] != room[0]):
                continue
            if takes[0] <= room[0] and len(takes) <= len(room) and all(map(int.__le__, takes, room)):
                yield counter, first


def _after(times: _Times, counter: Counter, first: int) -> _Times:
    columns, start = [list(column) for column in times], 0.0
    for column in counter.input_columns:
        start = max(start, columns[first + column].pop(0))
    for column, delay in zip(counter.output_columns, counter.output_ns, strict=True):
        if first + column < len(columns):
            insort(columns[first + column], start + delay)
    return tuple(map(tuple, columns))
