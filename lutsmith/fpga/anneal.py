"""The placer's inner loops: annealing moves, and timing analysis.

A *place* is 8 × tile + the site in it, and tiles count along rows. So the sites of a unit have consecutive places.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from lutsmith.fpga.packed import Arcs, Sites, Units

EMPTY, NO_LOGIC = -1, -2


class Layout(NamedTuple):
    """`site_at` goes by place, and holds a site, EMPTY or NO_LOGIC. `pins` and `crowding` go by tile."""

    width: int
    place_of: np.ndarray
    site_at: np.ndarray
    pins: np.ndarray
    crowding: np.ndarray


class Pulls(NamedTuple):
    """Site s has entries `start[s]` to `start[s + 1]`: another site, and the cost of a tile and a nanosecond to it."""

    start: np.ndarray
    other: np.ndarray
    per_tile: np.ndarray
    per_ns: np.ndarray


@njit(cache=True, fastmath=True)
def sweep(
    layout: Layout, units: Units, sites: Sites, pulls: Pulls, wire_ns: np.ndarray,
    temperature: float, reach: int, moves: int, seed: int,
) -> int:  # fmt: skip
    """Try to move units by up to `reach` tiles, each swapping with what is there. Returns how many moves were kept.

    The cost is that of the pulls, plus each tile's `crowding` times the square of its pins.
    """
    width, place_of, site_at, pins, crowding = layout
    start, other, per_tile, per_ns = pulls
    first, sizes, align = units
    unit_of, site_pins, tile_controls, slice_controls = sites
    x, y = ((place_of >> 3) % width).astype(np.int16), ((place_of >> 3) // width).astype(np.int16)
    new_x, new_y = x.copy(), y.copy()
    height, span = len(pins) // width, 2 * reach + 1
    moved, targets = np.empty(2 * sizes.max(), np.int32), np.empty(2 * sizes.max(), np.int32)
    state, kept = np.uint64(seed) * np.uint64(2) + np.uint64(1), 0
    for move in range(moves):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        random = np.int64(state >> np.uint64(16))
        unit = move % len(first)
        size, here = sizes[unit], place_of[first[unit]]
        column = x[first[unit]] + ((random >> 36) * span >> 12) - reach
        row = y[first[unit]] + ((random >> 24 & 4095) * span >> 12) - reach
        there = (row * width + column) * 8 + (random >> 21 & 7 & -align[unit])
        if row < 0 or row >= height or column < 0 or column >= width or abs(there - here) < size:
            continue

        count = 0
        for offset in range(size):
            site = site_at[there + offset]  # Each row ends in a tile without logic, which stops this loop.
            if site == NO_LOGIC:
                count = 0
                break
            moved[count], targets[count] = first[unit] + offset, there + offset
            count += 1
            if site != EMPTY:
                guest = unit_of[site]
                begin = offset - (site - first[guest])
                if begin < 0 or begin + sizes[guest] > size or (here + begin) & (align[guest] - 1):
                    count = 0
                    break
                moved[count], targets[count] = site, here + offset
                count += 1
        if not count:
            continue

        change = 0.0
        for index in range(count):
            site, tile = moved[index], targets[index] >> 3
            old, load = place_of[site] >> 3, site_pins[site]
            new_y[site] = row if unit_of[site] == unit else y[first[unit]]
            new_x[site] = tile - new_y[site] * width
            change += crowding[old] * load * (load - 2 * pins[old])
            pins[old] -= load
            change += crowding[tile] * load * (load + 2 * pins[tile])
            pins[tile] += load
        for index in range(count):
            site = moved[index]
            for entry in range(start[site], start[site + 1]):
                end = other[entry]
                was = abs(x[site] - x[end]) + abs(y[site] - y[end])
                now = abs(new_x[site] - new_x[end]) + abs(new_y[site] - new_y[end])
                change += per_tile[entry] * (now - was) + per_ns[entry] * (wire_ns[now] - wire_ns[was])

        keep = change <= 0 or (
            change < 12 * temperature and random & 0x1FFFFF < 2**21 * math.exp(-change / temperature)
        )
        if keep:
            _exchange(site_at, here, there, size)
            for index in range(count):
                if tile_controls[moved[index]] and clashes(site_at, targets[index], tile_controls, slice_controls):
                    keep = False
            if not keep:
                _exchange(site_at, here, there, size)
        kept += int(keep)
        for index in range(count):
            site = moved[index]
            if keep:
                place_of[site], x[site], y[site] = targets[index], new_x[site], new_y[site]
            else:
                new_x[site], new_y[site] = x[site], y[site]
                pins[place_of[site] >> 3] += site_pins[site]
                pins[targets[index] >> 3] -= site_pins[site]
    return kept


@njit(cache=True, inline="always")
def _exchange(site_at: np.ndarray, here: int, there: int, size: int) -> None:
    for offset in range(size):
        site_at[here + offset], site_at[there + offset] = site_at[there + offset], site_at[here + offset]


@njit(cache=True, inline="always")
def clashes(site_at: np.ndarray, place: int, tile_controls: np.ndarray, slice_controls: np.ndarray) -> bool:
    """Whether the flip-flop at a place needs other controls than one beside it."""
    site, clash = site_at[place], False
    for near in range(place & -8, (place & -8) + 8):
        mate = site_at[near]
        if mate >= 0 and tile_controls[mate] and tile_controls[site]:
            clash |= tile_controls[mate] != tile_controls[site]
            clash |= near == place ^ 1 and slice_controls[mate] != slice_controls[site]
    return clash


@njit(cache=True)
def criticality(arcs: Arcs, delays_ns: np.ndarray, softness_ns: float) -> tuple[np.ndarray, float]:
    """Each arc's share of the slow paths, and the longest path's delay.

    A path counts as exp(delay / softness), so the shares are the gradient of a smooth longest delay.
    """
    source, sink = arcs.source, arcs.sink
    cells = sink.max() + 1
    longest, forward, backward = np.zeros(cells), np.full(cells, -np.inf), np.full(cells, -np.inf)
    forward[0] = 0
    is_end = np.ones(cells, np.bool_)
    for arc in range(len(source)):
        longest[sink[arc]] = max(longest[sink[arc]], longest[source[arc]] + delays_ns[arc])
        forward[sink[arc]] = np.logaddexp(forward[sink[arc]], forward[source[arc]] + delays_ns[arc] / softness_ns)
        is_end[source[arc]] = False
    shares = np.empty(len(source))
    for arc in range(len(source) - 1, -1, -1):
        onward = (0 if is_end[sink[arc]] else backward[sink[arc]]) + delays_ns[arc] / softness_ns
        backward[source[arc]] = np.logaddexp(backward[source[arc]], onward)
        shares[arc] = forward[source[arc]] + onward
    for arc in range(len(source)):
        shares[arc] = math.exp(shares[arc] - backward[0])
    return shares, longest.max()
