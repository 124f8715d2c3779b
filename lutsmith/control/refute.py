"""The search for a trajectory that breaks a claim."""

import itertools
import time
from dataclasses import dataclass

import numpy as np

from lutsmith.control import envs, rollout
from lutsmith.control.claim import Claim
from lutsmith.control.loop import ClosedLoop

_STARTS = 512
_PARENTS = 32
_MOST_STRETCH = 2
_SAFETY_STEPS = 400


@dataclass(frozen=True)
class Witness:
    """From `states[0]`, under `actions`, the claim fails at `step`, the last of `states`.

    `replayed_in` names the gymnasium environment that went through these very states.
    """

    reason: str
    step: int
    states: list[list[float]]
    actions: list[list[float]]
    replayed_in: str | None


class Hunt:
    """Runs the corners of the start set and random points of it, and then points ever nearer to the worst so far.

    `worst` holds the starts that came nearest to failing, and `visited` the corners of a box around all trajectories.
    """

    def __init__(self, loop: ClosedLoop, claim: Claim, seed: int) -> None:
        self._loop, self._claim, self._rng = loop, claim, np.random.default_rng(seed)
        self._low, self._high = np.array([claim.start[name] for name in loop.plant.states]).T
        self._starts = self._rng.uniform(self._low, self._high, (_STARTS, len(self._low)))
        corners = list(itertools.product(*zip(self._low, self._high, strict=True)))
        self._starts[: len(corners) + 1] = [*corners, (self._low + self._high) / 2]
        self._rounds, self._horizon = 0, max(_SAFETY_STEPS if claim.safe else 0, 3 * (claim.steps or 0) // 2 + 20)
        self.visited = np.array([self._low, self._high])
        self.worst, self._motion = self._starts[:0], np.zeros(len(self._low))

    def widths(self, cells: int) -> np.ndarray:
        """Powers of two that cut `visited` into about this many cells, shaped like the trajectories' mean step.

        What a grid adds to a step is then the same share of it in each state.
        """
        extent = np.ptp(self.visited, axis=0)
        extent = np.log2(np.where(extent > 0, extent, 1))
        pace = np.log2(self._motion) - extent if self._motion.all() else 0 * extent
        shape = np.clip(pace - pace.mean(), -_MOST_STRETCH, _MOST_STRETCH)
        return np.exp2(np.round(extent + shape - np.log2(cells) / len(extent)))

    def round(self, deadline: float) -> np.ndarray:
        """Run one batch, and return the start states that failed."""
        loop, claim, states = self._loop, self._claim, self._starts
        verdicts, low, high = Verdicts(loop, claim, len(states)), *self.visited
        for _ in range(self._horizon + 1):
            verdicts.see(states)
            if verdicts.reasons.any() or time.monotonic() > deadline:
                break
            low, high = np.minimum(low, states.min(axis=0)), np.maximum(high, states.max(axis=0))
            before, states = states, loop.step(states)[1]
            self._motion += abs(states - before).sum(axis=0)
        failed, self.visited = self._starts[verdicts.reasons > 0], np.array([low, high])
        ranks = [np.argsort(-badness)[: _PARENTS // 2] for badness in verdicts.badness()]
        self.worst = self._starts[np.concatenate(ranks)]

        self._rounds += 1
        parents = self.worst[self._rng.integers(len(self.worst), size=_STARTS)]
        reach = (self._high - self._low) * 0.25 ** self._rng.uniform(0, 2 * self._rounds, (_STARTS, 1)).clip(max=26)
        self._starts = np.clip(parents + reach * self._rng.normal(size=parents.shape), self._low, self._high)
        self._starts[: len(self.worst)] = self.worst
        return failed


class Verdicts:
    """Holds trajectories to a claim, a step at a time. `reasons` index `REASONS`, and are 0 while all is well."""

    REASONS = "", "leaves the safe set", "is outside the goal", "has not touched the goal"

    def __init__(self, loop: ClosedLoop, claim: Claim, rows: int) -> None:
        self._loop, self._claim, self.step = loop, claim, -1
        self.reasons, self._touched = np.zeros(rows, int), np.zeros(rows, bool)
        self._danger, self.lateness = np.full(rows, -np.inf), np.zeros(rows)

    def see(self, states: np.ndarray) -> None:
        claim, self.step = self._claim, self.step + 1
        self._danger = np.maximum(self._danger, self._loop.excess(claim.safe, states, states))
        if claim.steps is not None:
            distance = self._loop.excess(claim.goal, states, states)
            self._touched |= distance <= 0
            late = distance > 0 if claim.stay else ~self._touched
            self.lateness[late] = self.step + np.tanh(distance[late])
            self.reasons[late & (self.step >= claim.steps)] = 2 if claim.stay else 3
        self.reasons[self._danger > 0] = 1

    def badness(self) -> list[np.ndarray]:
        """For each part of the claim, numbers that rise as trajectories come nearer to breaking it."""
        return [self._danger] * bool(self._claim.safe) + [self.lateness] * bool(self._claim.goal)


def witness(loop: ClosedLoop, claim: Claim, start: np.ndarray, environment: str | None) -> Witness | None:
    """Run the reference controller from a start: in gymnasium if the plant can be placed there. None if all is well."""
    plant, act, verdicts = loop.plant, rollout.policy(loop.network), Verdicts(loop, claim, 1)
    states, actions, observations = [start], [], []
    verdicts.see(start[None])
    while not verdicts.reasons[0]:
        if verdicts.step > _SAFETY_STEPS + 2 * (claim.steps or 0):
            return None
        observations.append(np.array(plant.seen(list(states[-1]), len(loop.network.encoder.features)), float))
        actions.append(act(observations[-1][None])[0])
        states.append(np.array(plant.next(list(states[-1]), list(actions[-1])), float))
        verdicts.see(states[-1][None])
    replayed = environment and plant.place and _replays(loop, environment, start, observations, actions)
    trajectory = np.array(states).tolist(), np.array(actions).tolist()
    return Witness(Verdicts.REASONS[verdicts.reasons[0]], verdicts.step, *trajectory, environment if replayed else None)


def _replays(
    loop: ClosedLoop, environment: str, start: np.ndarray, observations: list[np.ndarray], actions: list[np.ndarray]
) -> bool:
    """Whether the controller, put in the environment at `start`, sees and does the same."""
    assert loop.plant.place
    with envs.environments(environment, 1) as (env,):
        env.reset(seed=0)
        seen, act = np.ravel(loop.plant.place(env, start)), rollout.policy(loop.network)
        for observation, action in zip(observations, actions, strict=True):
            if not np.allclose(seen, observation, 1e-5, 1e-6) or (act(seen[None])[0] != action).any():
                return False
            seen = envs.step(env.unwrapped, action)[0]
    return True
