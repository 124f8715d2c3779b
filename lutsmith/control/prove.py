"""Closed-loop safety and reachability.

The states are cut into a grid. Interval arithmetic gives, for each cell, cells that hold all that can follow it, and
the cells that the start set leads to are an inductive invariant. If none leaves the safe set, the loop is safe for
ever. If no long path of the graph ends in a cell that leaves the goal, the loop settles in time. A grid that shows
neither is made finer, in turns with a search for a counterexample.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from lutsmith.control import graph
from lutsmith.control.claim import Box, Claim
from lutsmith.control.loop import ClosedLoop, TooCoarse
from lutsmith.control.refute import Hunt, Witness, witness

MOST_CELLS = 20_000_000
_FIRST_SIDE = 16
_FEW_CELLS = 4096
_EDGES_A_CELL = 16
_SPREAD = 8
_EMPTIEST = 4
_LAST_ROUNDS = 2
_MOST_GRIDS = 6
_FARTHEST_CELL = 2**30


@dataclass(frozen=True, eq=False)
class Region:
    """Part of the invariant. Cell c spans c * widths to (c + 1) * widths, and is met at no step after `latest`."""

    cells: np.ndarray
    widths: np.ndarray
    latest: np.ndarray


def bounds(regions: Sequence[Region], since: int = 0) -> np.ndarray:
    """The range (states, 2) of each state from a step on."""
    ends = [
        np.stack([cells.min(axis=0), cells.max(axis=0) + 1]) * region.widths
        for region in regions
        if len(cells := region.cells[region.latest >= since])
    ]
    return np.stack([np.min(ends, axis=(0, 1)), np.max(ends, axis=(0, 1))], axis=1)


@dataclass(frozen=True, eq=False)
class Outcome:
    """`settles_by` is the step that is proved for the goal. `hard_starts` failed, or came nearest to it."""

    verdict: Literal["proved", "refuted", "unknown"]
    reason: str = ""
    regions: tuple[Region, ...] = ()
    settles_by: int | None = None
    witness: Witness | None = None
    hard_starts: list[list[float]] = field(default_factory=list)
    visited: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))


def prove(
    loop: ClosedLoop,
    claim: Claim,
    environment: str | None = None,
    *,
    time_limit: float = math.inf,
    cells: int = MOST_CELLS,
    seed: int = 0,
) -> Outcome:
    """Decide a claim within a time and a number of cells. A counterexample is replayed in `environment`."""
    loop.check(claim)
    deadline, hunt, axes = time.monotonic() + time_limit, Hunt(loop, claim, seed), len(loop.plant.states)
    reason = f"no grid of up to {cells:,} cells gives a proof"

    def refutation(rounds: int) -> Outcome | None:
        for _ in range(rounds):
            if len(failed := hunt.round(deadline)) and (found := witness(loop, claim, failed[0], environment)):
                return Outcome(
                    "refuted", found.reason, witness=found, hard_starts=failed.tolist(), visited=hunt.visited
                )
        return None

    # A grid cuts the box around the trajectories into `spanned` cells, of which it may reach few, or spread beyond.
    spanned = first = min(_FIRST_SIDE**axes, _FEW_CELLS)
    while time.monotonic() < deadline and spanned <= max(first, _EMPTIEST**axes * cells):
        if refuted := refutation(spanned == first or spanned > 16 * _FEW_CELLS):
            return refuted
        room = min(cells, _SPREAD * spanned)
        try:
            if proved := _on_grid(loop, claim, hunt.widths(spanned), hunt.visited, room, cells, deadline):
                return proved
        except TooCoarse:
            pass
        except graph.TooLarge:
            if spanned >= cells:
                break
        spanned *= 2**axes
    if time.monotonic() > deadline:
        reason = f"the time limit of {time_limit:g} s ran out"
    return refutation(_LAST_ROUNDS) or Outcome("unknown", reason, hard_starts=hunt.worst.tolist(), visited=hunt.visited)


def _on_grid(
    loop: ClosedLoop, claim: Claim, widths: np.ndarray, visited: np.ndarray, room: int, cells: int, deadline: float
) -> Outcome | None:
    """Try for a proof on one grid. Its widths are powers of two, so that cells' corners and numbers are exact.

    Where the graph's cycles leave the goal, the part of it that never ends is done again, on finer and finer grids.
    """

    # Enclosures that go a whole turn further than any trajectory would go on spinning.
    fence = visited + np.outer([-1, 1], np.where(np.isin(loop.plant.states, loop.plant.angles), 2 * np.pi, np.inf))

    def leaves(box: Box, cells: np.ndarray) -> np.ndarray:
        return ~(loop.excess(box, cells * widths, (cells + 1) * widths) <= 0)

    def successors(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        if leaves(claim.safe, cells).any() or time.monotonic() > deadline:
            return None
        rows, low, high = loop.enclose(cells * widths, (cells + 1) * widths)
        if (low < fence[0]).any() or (high > fence[1]).any():
            return None
        low, high = _cell(low, widths), _cell(high, widths)
        return (rows, low, high) if _is_near(low) and _is_near(high) else None

    low, high = _cell(np.array([claim.start[name] for name in loop.plant.states]).T[:, None], widths)
    steps, regions, settles_by = np.zeros(1), list[Region](), 0
    while _is_near(low) and _is_near(high) and len(regions) < _MOST_GRIDS:
        try:
            reached = graph.explore(low, high, steps, successors, room, cells * _EDGES_A_CELL)
        except graph.TooLarge:
            if regions:
                return None
            raise
        if reached is None:
            return None
        latest = reached.latest()
        if claim.steps is None:
            return Outcome("proved", regions=(Region(reached.cells, widths, latest),))
        outside = np.concatenate([leaves(claim.goal, part) for part in np.array_split(reached.cells, 64)])
        late = (latest if claim.stay else reached.latest(stop=~outside))[outside]
        settles_by = max(settles_by, int(late[late < graph.NEVER].max(initial=-1)) + 1)
        if settles_by <= claim.steps and (late < graph.NEVER).all():
            return Outcome("proved", regions=(*regions, Region(reached.cells, widths, latest)), settles_by=settles_by)
        passing, room = latest < graph.NEVER, min(cells, 2 * len(latest) + _FEW_CELLS) if not regions else room
        if settles_by > claim.steps or not claim.stay or 2 * passing.sum() < len(latest) * (not regions):
            return None
        regions.append(Region(reached.cells[passing], widths, latest[passing]))
        entries, steps = reached.entries(latest)
        low, high, widths = 2.0 * entries, 2.0 * entries + 1, widths / 2
    return None


def _is_near(cells: np.ndarray) -> bool:
    """Whether these are numbers that an int32 holds. NaN is not."""
    return bool((abs(cells) < _FARTHEST_CELL).all())


def _cell(states: np.ndarray, widths: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.floor(states / widths)
