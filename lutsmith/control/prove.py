"""Closed-loop safety and reachability.

The states are cut into a grid. Interval arithmetic gives, for each cell, cells that hold all that can follow it, and
the cells that the start set leads to are an inductive invariant. If none leaves the safe set, the loop is safe for
ever. If no long path of the graph ends in a cell that leaves the goal, the loop settles in time. A grid that shows
neither is made finer, in turns with a search for a counterexample.
"""

import math
import time
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from lutsmith.control import graph
from lutsmith.control.claim import Claim
from lutsmith.control.loop import ClosedLoop, TooCoarse
from lutsmith.control.refute import Hunt, Witness, witness

MOST_CELLS = 20_000_000
_FIRST_SIDE = 16
_FEW_CELLS = 4096
_EDGES_A_CELL = 16
_SPREAD = 8
_EMPTIEST = 4
_LAST_ROUNDS = 4
_FARTHEST_CELL = 2**30


@dataclass(frozen=True, eq=False)
class Region:
    """The invariant. Cell c holds the states from c * widths to (c + 1) * widths, at no step after `latest`."""

    cells: np.ndarray
    widths: np.ndarray
    latest: np.ndarray

    def bounds(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The range (states, 2) of each state over some cells."""
        cells = self.cells[chosen]
        return np.stack([cells.min(axis=0), cells.max(axis=0) + 1], axis=1) * self.widths[:, None]


@dataclass(frozen=True, eq=False)
class Outcome:
    """`settles_by` is the step that is proved for the goal. `hard_starts` failed, or came nearest to it."""

    verdict: Literal["proved", "refuted", "unknown"]
    reason: str = ""
    region: Region | None = None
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
        if refuted := refutation(spanned == first or spanned > _FEW_CELLS):
            return refuted
        try:
            if proved := _on_grid(loop, claim, hunt.widths(spanned), min(cells, _SPREAD * spanned), cells, deadline):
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
    loop: ClosedLoop, claim: Claim, widths: np.ndarray, room: int, cells: int, deadline: float
) -> Outcome | None:
    """Try for a proof on one grid. Its widths are powers of two, so that cells' corners and numbers are exact."""

    def leaves(box: dict, cells: np.ndarray) -> np.ndarray:
        return ~(loop.excess(box, cells * widths, (cells + 1) * widths) <= 0)

    def successors(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        if leaves(claim.safe, cells).any() or time.monotonic() > deadline:
            return None
        rows, low, high = loop.enclose(cells * widths, (cells + 1) * widths)
        low, high = _cell(low, widths), _cell(high, widths)
        bounded = (abs(low) < _FARTHEST_CELL).all() and (abs(high) < _FARTHEST_CELL).all()
        return (rows, low, high) if bounded else None

    start = _cell(np.array([claim.start[name] for name in loop.plant.states]).T, widths)
    if not (abs(start) < _FARTHEST_CELL).all():
        raise graph.TooLarge
    reached = graph.explore(start[0], start[1], successors, room, cells * _EDGES_A_CELL)
    if reached is None:
        return None
    region = Region(reached.cells, widths, reached.latest())
    if claim.steps is None:
        return Outcome("proved", region=region)
    outside = np.concatenate([leaves(claim.goal, part) for part in np.array_split(reached.cells, 64)])
    latest = region.latest if claim.stay else reached.latest(stop=~outside)
    settles_by = int(latest[outside].max(initial=-1)) + 1
    if settles_by > claim.steps:
        return None
    return Outcome("proved", region=region, settles_by=settles_by)


def _cell(states: np.ndarray, widths: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.floor(states / widths)
