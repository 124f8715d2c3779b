"""The episodes that fill the replay buffer."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lutsmith.control.envs import Task, step
from lutsmith.control.replay import Replay
from lutsmith.errors import InputError

if TYPE_CHECKING:
    from gymnasium import Env

Place = Callable[["Env", np.ndarray], np.ndarray]

_FIRST_SEED = 2**32  # Far from the seeds that choose a controller, and from those that report on it.
_SHARE_OF_HARD_STARTS = 0.5


class Explorer:
    """Steps several environments abreast, so that one pass of the actor serves them all.

    Actions here lie in [-1, 1], and only the observations in `used` are kept. While `hard_starts` holds states,
    `place` begins half of the episodes in one of them.
    """

    def __init__(
        self,
        task: Task,
        envs: Sequence["Env"],
        used: np.ndarray,
        replay: Replay,
        rng: np.random.Generator,
        place: Place | None,
    ) -> None:
        self._task, self._envs, self._used, self._replay, self._rng, self._place = task, envs, used, replay, rng, place
        self.observations = np.zeros((len(envs), len(used)), np.float32)
        self.hard_starts: list[list[float]] = []
        self.episodes: list[dict[str, Any]] = [{} for _ in envs]
        self.returns: list[float] = []

    def begin(self) -> None:
        for index in range(len(self._envs)):
            self._new_episode(index)

    def step(self, actions: np.ndarray) -> None:
        """Take one step in each environment. `actions` is shaped (environments, actions)."""
        seen, rewards, terminal, cut = zip(*map(step, self._envs, self._in_range(actions)), strict=True)
        self.observations[:] = np.array(seen)[:, self._used]
        rows = self._store(self.observations, actions, rewards, terminal, [e["rows"][-1] for e in self.episodes])
        for index, episode in enumerate(self.episodes):
            episode["rows"].append(rows[index])
            episode["return"] += rewards[index]
            if terminal[index] or cut[index]:
                self.returns.append(episode["return"])
                self._new_episode(index)

    def catch_up(self) -> None:
        """Bring fresh environments to where `episodes` left off, by taking the same actions from the same seeds.

        A simulator's state cannot be saved in general. One that does not repeat itself begins a new episode.
        """
        for index, (env, episode) in enumerate(zip(self._envs, self.episodes, strict=True)):
            rows = self._replay.take(np.array(episode["rows"]))
            seen, ended = self._reset(env, episode), False
            for action in self._in_range(rows["action"][1:]):
                if not ended:
                    seen, _, terminal, cut = step(env, action)
                    ended = terminal or cut
            self.observations[index] = seen[self._used]
            if ended or (self.observations[index] != rows["observation"][-1]).any():
                self._new_episode(index)

    def _new_episode(self, index: int) -> None:
        episode: dict[str, Any] = {"seed": int(self._rng.integers(_FIRST_SEED, 2**62)), "start": None, "return": 0.0}
        if self.hard_starts and self._rng.random() < _SHARE_OF_HARD_STARTS:
            episode["start"] = self.hard_starts[self._rng.integers(len(self.hard_starts))]
        self.observations[index] = self._reset(self._envs[index], episode)[self._used]
        episode["rows"] = self._store(self.observations[index, None], 0, [0], False, [-1])
        self.episodes[index] = episode

    def _reset(self, env: "Env", episode: dict[str, Any]) -> np.ndarray:
        seen = env.reset(seed=episode["seed"])[0]
        return np.ravel(self._place(env, np.array(episode["start"])) if self._place and episode["start"] else seen)

    def _in_range(self, actions: np.ndarray) -> np.ndarray:
        return self._task.low + (actions.astype(float) + 1) / 2 * (self._task.high - self._task.low)

    def _store(self, observation: np.ndarray, action: Any, reward: Any, terminal: Any, parent: list[int]) -> list[int]:
        if not np.isfinite(observation).all():
            name = self._task.observation_names[self._used[np.argwhere(~np.isfinite(observation))[0, 1]]]
            raise InputError(f'{self._task.name} gave NaN or an infinity for the observation "{name}"')
        if not np.isfinite(reward).all():
            raise InputError(f"{self._task.name} gave NaN or an infinity as a reward")
        return self._replay.add(
            observation=observation, action=action, reward=reward, terminal=terminal, parent=np.array(parent)
        ).tolist()
