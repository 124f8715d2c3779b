"""Soft actor-critic (Haarnoja et al. 2018) with a LUT actor.

The twin critics and the network that sets the exploration noise are float, and are dropped after training.
Arrays are shaped (features, batch).
"""

import math

import numpy as np

from lutsmith.control.actor import Actor
from lutsmith.control.dense import Dense, standardise
from lutsmith.control.recipe import Recipe
from lutsmith.control.replay import Replay
from lutsmith.train.adam import adam_step
from lutsmith.train.stage import padded

_NOISE_UNITS = 64
_LOG_NOISE_MIDDLE, _LOG_NOISE_REACH = -1.5, 2.5
_HALF_LOG_TAU = 0.5 * math.log(math.tau)
_FIRST_TEMPERATURE = 0.02
_TEMPERATURE_RATE = 0.002
_NOISE_RATE = 0.001
_SAMPLE = 4096
_CLIP = 10
_FIRMEST = 0.99
_DIVERGED = 100


class Diverged(Exception):
    """The critics' errors are far above any value that the rewards can add up to, or are not numbers."""


class Sac:
    """The learners, and one update of them."""

    def __init__(self, observations: int, actions: int, recipe: Recipe, rng: np.random.Generator) -> None:
        self.recipe, self._rng, self._inputs = recipe, rng, observations
        self.actor = Actor(observations, actions, recipe, rng)
        sizes = [observations + actions, *recipe.critic, 1]
        self._critics, self._targets = (Dense(sizes, 2, recipe.batch, rng) for _ in range(2))
        self._targets.weights.value[:] = self._critics.weights.value
        self._noise = Dense([observations, _NOISE_UNITS, actions], 1, recipe.batch, rng)
        self._acting_noise = Dense([observations, _NOISE_UNITS, actions], 1, padded(recipe.envs), self._noise)
        self._acting = np.zeros((observations, padded(recipe.envs)), np.float32)
        self._mean_and_deviation = np.zeros((2, observations, 1), np.float32)
        self._lessons = np.zeros((observations + actions, recipe.batch // 2), np.float32)
        self._ascent = np.full((2, 1, recipe.batch), -0.5, np.float32)
        self.numbers = {"updates": 0, "fits": 0, "reward_scale": 0.0, "top_gain": 0.0, "lessons": 0}
        self.numbers["log_temperature"] = math.log(_FIRST_TEMPERATURE)

    def fit(self, replay: Replay, move_thresholds: bool) -> None:
        """Let the normalisation and the thresholds follow the buffer, more its new rows than its old."""
        self.numbers["fits"] += 1
        rate = 2 / (self.numbers["fits"] + 1) if self.numbers["fits"] < 40 else 0.05
        sample, _, rewards, *_ = replay.sample(np.sqrt(self._rng.random(_SAMPLE)), 1, 1.0)
        mean, deviation = sample.mean(axis=1, dtype=float), sample.std(axis=1, dtype=float)
        wanted = np.stack([mean, deviation + 1e-6 * abs(mean) + 1e-12])[:, :, None]
        self._mean_and_deviation += rate * (wanted - self._mean_and_deviation)
        if move_thresholds or self.numbers["fits"] == 1:
            self.actor.thermometer.follow(sample, rate)
        if self.numbers["fits"] == 1:
            self.numbers["reward_scale"] = 0.1 / (math.sqrt(np.square(rewards, dtype=float).mean()) or 1)

    def teach(self, observation: np.ndarray, action: np.ndarray) -> None:
        """From now on, draw the actor to this action on this observation. The oldest lesson makes room."""
        drive = np.arctanh(np.clip(action, -_FIRMEST, _FIRMEST))
        self._lessons[:, int(self.numbers["lessons"]) % self._lessons.shape[1]] = np.concatenate([observation, drive])
        self.numbers["lessons"] += 1

    def explore(self, observations: np.ndarray) -> np.ndarray:
        """Noisy actions (environments, actions) for observations (environments, observations)."""
        self._acting[:, : len(observations)] = observations.T
        self._show(self._acting, self._acting_noise)
        actions = self._draw(self.actor.drives(self._acting), self._acting_noise)[0][:, : len(observations)].T
        if np.isnan(actions).any():
            raise Diverged
        return actions

    def update(self, replay: Replay, progress: float) -> None:
        """One step of the critics and, when it is their turn, of the actor, the temperature and the targets."""
        recipe, critics, targets, split = self.recipe, self._critics, self._targets, self._inputs
        self.numbers["updates"] += 1
        temperature = math.exp(self.numbers["log_temperature"])
        rate = recipe.final_rate + (1 - recipe.final_rate) * min(1, 2 * (1 - progress))
        first, taken, gains, last, weights = replay.sample(
            self._rng.random(recipe.batch) ** (1 / recipe.recency), recipe.lookahead, recipe.discount
        )

        self._show(last, targets, self._noise)
        targets.input[split:], log_chances, *_ = self._draw(self.actor.drives(last), self._noise)
        one, other = targets.forward()[:, 0]
        values = (one + other - recipe.pessimism * abs(one - other)) / 2 - temperature * log_chances
        self._show(first, critics)
        critics.input[split:] = taken
        errors = critics.forward() - (gains * self.numbers["reward_scale"] + weights * values)
        self.numbers["top_gain"] = max(self.numbers["top_gain"], float(abs(gains).max()))
        top_value = (1 + self.numbers["top_gain"] * self.numbers["reward_scale"]) / (1 - recipe.discount)
        if not abs(errors).max() < _DIVERGED * top_value:
            raise Diverged
        critics.backward(errors)
        adam_step([critics.weights], int(self.numbers["updates"]), {"tables": rate * recipe.critic_rate})

        step, wait = divmod(int(self.numbers["updates"]), recipe.actor_every)
        if wait:
            return
        self._noise.input[:] = critics.input[:split]
        lessons = self._lessons[:, : int(self.numbers["lessons"])]
        taught = lessons.shape[1]  # These columns of the batch serve the lessons, and teach nothing else.
        first[:, :taught] = lessons[:split]
        drives = self.actor.drives(first, learn=True)
        actions, log_chances, noise, squashed = self._draw(drives, self._noise)
        critics.input[split:] = actions
        critics.forward()
        by_drive = critics.input_gradient(self._ascent, split) * (1 - actions * actions) + 2 * temperature * actions
        if not math.isfinite(np.vdot(by_drive, by_drive)):
            raise Diverged
        by_noise = (by_drive * noise - temperature) * (1 - squashed * squashed)
        if taught:
            by_drive[:, :taught] = by_drive[:, taught:].std() * np.clip(drives[:, :taught] - lessons[split:], -2, 2)
            by_noise[:, :taught] = 0
        self.actor.learn(by_drive, step, rate, progress)
        self._noise.backward(by_noise[None])
        adam_step([self._noise.weights], step, {"tables": rate * _NOISE_RATE})

        shortfall = float(log_chances[taught:].sum()) / actions[:, taught:].size + recipe.target_entropy
        self.numbers["log_temperature"] += _TEMPERATURE_RATE * min(1, max(-1, shortfall))
        targets.follow(critics, 1 - (1 - recipe.target_rate) ** recipe.actor_every)

    def _show(self, observations: np.ndarray, *networks: Dense) -> None:
        for network in networks:
            standardise(observations, self._mean_and_deviation, _CLIP, network.input)

    def _draw(self, drives: np.ndarray, network: Dense) -> tuple[np.ndarray, ...]:
        """Noisy actions, their log densities, the noise, and the noise network's outputs squashed to ±1."""
        squashed = np.tanh(network.forward()[0])
        log_deviations = _LOG_NOISE_MIDDLE + _LOG_NOISE_REACH * squashed
        normal = self._rng.standard_normal(drives.shape, np.float32)
        noise = normal * np.exp(log_deviations)
        actions = np.tanh(drives + noise)
        surprise = normal * normal / 2 + log_deviations + np.log(1.000001 - actions * actions)
        return actions, -surprise.sum(axis=0) - _HALF_LOG_TAU * len(drives), noise, squashed

    def state(self) -> dict[str, np.ndarray]:
        """Every array that a resumed run needs. Writing into them, then `actor.refresh()`, restores a state."""
        arrays = {f"actor.{name}": array for name, array in self.actor.state().items()}
        for name, network in {"critics": self._critics, "noise": self._noise}.items():
            arrays |= {name: network.weights.value, f"{name}.moments": network.weights.moments}
        return arrays | {
            "targets": self._targets.weights.value,
            "lessons": self._lessons,
            "normalisation": self._mean_and_deviation,
        }
