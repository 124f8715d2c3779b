"""What a failed proof gives back to training.

Start states that fail are explored more. That is not enough where the closed loop has a point of rest outside the
goal: the exploring noise shakes the plant loose at once, so SAC sees no loss there, yet no proof exists. Nor does
SAC mind a loop that settles just beside the goal. In both cases the actor is shown another action to take.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lutsmith.control.claim import Claim
from lutsmith.control.loop import ClosedLoop
from lutsmith.control.plant import Plant
from lutsmith.control.prove import Outcome, prove
from lutsmith.control.refute import Verdicts
from lutsmith.model import Network, ValueHead

_FIRST_CELLS, _CELLS = 50_000, 2_000_000
_SAMPLES = 8192
_ROUNDS = 6
_STILL = 1e-3  # A stall moves by less than this share of the states' range in a step.
_MOST_STALLS = 16
_LAST_STATES = 4
_LOOKAHEAD = 30
_CHOICES = 9

Lesson = tuple[list[float], list[float]]
"""An observation, and the action to take on it."""


@dataclass(frozen=True)
class Feedback:
    """How many claims, from the first on, are proved; and what the next one shows."""

    proved: int
    hard_starts: list[list[float]] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)


def feedback(network: Network, plant: Plant, claims: Sequence[Claim]) -> Feedback:
    """Try the claims in turn. There is no time limit, so that a run does not depend on the machine's speed."""
    loop, rng = ClosedLoop(network, plant), np.random.default_rng(0)
    for count, claim in enumerate(claims):
        outcome, still = prove(loop, claim, cells=_FIRST_CELLS), np.empty(0)
        if outcome.verdict != "proved" and claim.goal:
            still = stalls(loop, claim, outcome.visited, rng)
        if outcome.verdict == "unknown" and not len(still):
            outcome = prove(loop, claim, cells=_CELLS)
        if outcome.verdict != "proved":
            return Feedback(
                count, outcome.hard_starts, _lessons(loop, claim, outcome, still, rng) if claim.goal else []
            )
    return Feedback(len(claims))


def stalls(loop: ClosedLoop, claim: Claim, box: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """States in a box (2, states), outside the goal, that hardly move: the stillest for each cell of the controller."""
    is_angle, (low, high) = np.isin(loop.plant.states, loop.plant.angles), box
    high = np.where(is_angle, np.minimum(high, low + 2 * np.pi), high)
    extent, states = np.where(high > low, high - low, 1), rng.uniform(low, high, (_SAMPLES, len(low)))
    for level in range(_ROUNDS):
        motion = abs((loop.step(states)[1] - states) / extent).max(axis=1)
        order = np.argsort(np.where(loop.excess(claim.goal, states, states) > 0, motion, np.inf))[: _SAMPLES // 2]
        best = order[np.sort(np.unique(loop.cells_of(states[order]), return_index=True)[1])][: _SAMPLES // 64]
        kept, still = states[best], motion[best] < _STILL
        jitter = rng.normal(size=states.shape) * extent * 0.02 / 2**level
        states = np.clip(kept[rng.integers(len(kept), size=_SAMPLES)] + jitter, low, high)
        states[: len(kept)] = kept
    return kept[still & (loop.excess(claim.goal, kept, kept) > 0)][:_MOST_STALLS]


def _lessons(
    loop: ClosedLoop, claim: Claim, outcome: Outcome, still: np.ndarray, rng: np.random.Generator
) -> list[Lesson]:
    """Lessons for the stalls, and for the last states of a trajectory that has missed the goal."""
    missed = outcome.witness and outcome.witness.reason != Verdicts.REASONS[1] and not len(still)
    states = np.array(outcome.witness.states[-_LAST_STATES:]) if outcome.witness and missed else still
    head, lessons = loop.network.head, []
    assert isinstance(head, ValueHead)
    words = np.linspace(head.words.min(axis=1), head.words.max(axis=1), _CHOICES).round()
    for state in states:
        actions, tried = head.values(rng.permuted(words, axis=0)), np.tile(state, (_CHOICES, 1))
        change = abs((actions - loop.step(tried)[0]) / head.scales).sum(axis=1).round()
        tried, distances = loop.apply(tried, actions), []
        for _ in range(_LOOKAHEAD if missed else max(1, claim.steps or 0)):
            distances.append(loop.excess(claim.goal, tried, tried))
            tried = loop.step(tried)[1]
        # After a miss, the action that keeps nearest to the goal. In a stall, the nearest other one that gets there.
        keys = (change, np.sum(distances, axis=0)) if missed else (change, np.min(distances, axis=0) > 0, change == 0)
        if change[best := np.lexsort(keys)[0]]:
            lessons.append((loop.observe(state[None])[0].tolist(), actions[best].tolist()))
    return lessons
