"""A training run: explore, update, judge the frozen controller now and then, and save."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from lutsmith.control import rollout
from lutsmith.control.actor import Actor
from lutsmith.control.checkpoint import Checkpoint
from lutsmith.control.claim import named
from lutsmith.control.envs import Task
from lutsmith.control.explore import Explorer
from lutsmith.control.feedback import Feedback, feedback
from lutsmith.control.plant import find_plant
from lutsmith.control.recipe import Recipe
from lutsmith.control.replay import Replay
from lutsmith.control.sac import Diverged, Sac
from lutsmith.errors import InputError
from lutsmith.model import Network
from lutsmith.train.memory import check_memory

if TYPE_CHECKING:
    from gymnasium import Env

FIRST_CHOOSING_SEED = 1_000_000
_FIT_EVERY = 1000
_THRESHOLDS_UNTIL = 0.7
_LESSONS_FROM = 0.3
_SAVE_SECONDS = 60
_HARD_STARTS = 256
_MOST_JUDGES = 40
_MARGIN = 0.02


@dataclass
class Record:
    """How far a run has come. A row of `history` is the step, the exploring return and the frozen one."""

    step: int = 0
    cpu_seconds: float = 0.0
    history: list[tuple[int, float | None, float]] = field(default_factory=list)
    best_step: int | None = None
    best_glance: float = 0.0
    best_return: float = 0.0
    best_proved: int = 0
    diverged: bool = False
    finished: bool = False


def first_episodes(recipe: Recipe) -> int:
    """How many episodes a controller is judged on, abreast. It gets the rest only if it then looks like the best."""
    return min(-(-recipe.episodes // 3), _MOST_JUDGES)


def used_observations(task: Task, recipe: Recipe) -> np.ndarray:
    """The numbers of the observations that the actor and the critics see."""
    count, wanted = len(task.observation_names), recipe.observations
    numbers = range(count if wanted is None else wanted) if not isinstance(wanted, tuple) else sorted(set(wanted))
    if not numbers or numbers[-1] >= count:
        raise InputError(f"observations: {task.name} has {count}, numbered from 0, and the recipe asks for {wanted}")
    return np.array(numbers)


class Run:
    """All the state of a run. The best controller so far is kept as a copy of the actor's arrays."""

    def __init__(
        self,
        task: Task,
        recipe: Recipe,
        envs: Sequence["Env"],
        checkpoint: Checkpoint,
    ) -> None:
        """`envs` are the recipe's number, and `first_episodes` more."""
        self.task, self.recipe, self.record = task, recipe, Record()
        self._plant = find_plant(recipe.plant, task.name) if recipe.claims else None
        self._claims, place = [named(claim) for claim in recipe.claims], self._plant.place if self._plant else None
        self._checkpoint, self._judges = checkpoint, envs[recipe.envs :]
        self._used, self._rng = used_observations(task, recipe), np.random.default_rng(recipe.seed)
        shape = len(self._used), len(task.action_names)
        check_memory(recipe.replay * (4 * sum(shape) + 21), "replay: the buffer", "Keep fewer steps or observations")
        widths = np.array([sum(shape), *recipe.critic], float)
        check_memory(int(64 * widths[1:] @ (widths[:-1] + recipe.batch)), "critic: this size", "Use fewer units")
        self._replay, self._sac = Replay(recipe.replay, *shape), Sac(*shape, recipe, self._rng)
        self._explorer = Explorer(task, envs[: recipe.envs], self._used, self._replay, self._rng, place)
        self._best = {name: array.copy() for name, array in self._sac.actor.state().items()}
        self._clock = time.process_time()

    def go(self, until: int) -> Iterator[bool]:
        """Run to a step. Yields after each round of steps: whether the controller was judged in it."""
        recipe, record, sac, explorer = self.recipe, self.record, self._sac, self._explorer
        warm, saved = min(recipe.random_steps, recipe.steps // 2), time.monotonic()
        if not self._replay.rows:
            explorer.begin()
            self.save()

        def due(period: int) -> int:
            return record.step // period - (record.step - recipe.envs) // period

        while record.step < until and not record.diverged:
            progress, learning = min(1, record.step / recipe.steps), sac.numbers["fits"] > 0
            try:
                with np.errstate(over="ignore", invalid="ignore"):
                    shape = recipe.envs, len(self.task.action_names)
                    actions = sac.explore(explorer.observations) if learning else self._rng.uniform(-1, 1, shape)
                    explorer.step(actions.astype(np.float32))
                    record.step += recipe.envs
                    if due(_FIT_EVERY) if learning else record.step >= warm:
                        sac.fit(self._replay, progress < _THRESHOLDS_UNTIL)
                    for _ in range(due(recipe.update_every) if learning else 0):
                        sac.update(self._replay, progress)
            except Diverged:
                record.diverged = True
            is_first, is_last = not learning and sac.numbers["fits"] > 0, record.step >= until
            judged = not record.diverged and (is_first or is_last or (learning and due(recipe.evaluate_every) > 0))
            if judged:
                self._judge()
            if judged or record.diverged or time.monotonic() > saved + _SAVE_SECONDS:
                self.save()
                saved = time.monotonic()
            yield judged

    def _judge(self) -> None:
        """Keep the frozen controller if it is the best so far: by claims proved, and then by mean return."""
        record, network = self.record, self._sac.actor.freeze(self.task, self._used)
        act, seeds = rollout.policy(network), range(FIRST_CHOOSING_SEED, FIRST_CHOOSING_SEED + self.recipe.episodes)
        proved = self._learn_from(feedback(network, self._plant, self._claims)) if self._plant else 0

        returns = rollout.returns(self._judges, act, seeds[: first_episodes(self.recipe)])
        glance, explored = float(np.mean(returns)), self._explorer.returns
        record.history.append((record.step, float(np.mean(explored)) if explored else None, glance))
        explored.clear()
        bar = min(record.best_glance, record.best_return) - _MARGIN * abs(record.best_return)
        if record.best_step is not None and (proved, glance) < (record.best_proved, bar):
            return
        score = float(np.mean(returns + rollout.returns(self._judges, act, seeds[len(returns) :])))
        if record.best_step is None or (proved, score) >= (record.best_proved, record.best_return):
            record.best_step, record.best_proved = record.step, proved
            record.best_glance, record.best_return = glance, score
            self._best = {name: array.copy() for name, array in self._sac.actor.state().items()}

    def _learn_from(self, found: Feedback) -> int:
        """Feed counterexamples back. Lessons wait until the controller has taken shape."""
        starts, task = found.hard_starts, self.task
        self._explorer.hard_starts = (starts + self._explorer.hard_starts)[:_HARD_STARTS] if starts else []
        for observation, action in found.lessons if self.record.step >= _LESSONS_FROM * self.recipe.steps else ():
            self._sac.teach(np.array(observation)[self._used], 2 * (action - task.low) / (task.high - task.low) - 1)
        return found.proved

    def best(self) -> Network:
        """The best frozen controller so far."""
        actor = Actor(len(self._used), len(self.task.action_names), self.recipe, np.random.default_rng(0))
        _restore(actor.state(), self._best)
        actor.refresh()
        return actor.freeze(self.task, self._used)

    def save(self) -> None:
        before, self._clock = self._clock, time.process_time()
        self.record.cpu_seconds += self._clock - before
        facts = {
            "recipe": self.recipe.model_dump(mode="json"),
            "record": asdict(self.record),
            "numbers": self._sac.numbers,
            "random": self._rng.bit_generator.state,
            "explorer": {name: getattr(self._explorer, name) for name in ("episodes", "returns", "hard_starts")},
        }
        self._checkpoint.save(facts, self._arrays(), self._replay)

    def restore(self, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        """Take up a run from what its checkpoint holds."""
        _restore(self._arrays(), arrays)
        self._sac.actor.refresh()
        self._checkpoint.fill(facts, self._replay)
        self.record = Record(**facts["record"])
        self._sac.numbers.update(facts["numbers"])
        self._rng.bit_generator.state = facts["random"]
        vars(self._explorer).update(facts["explorer"])
        self._explorer.catch_up()

    def _arrays(self) -> dict[str, np.ndarray]:
        return self._sac.state() | {f"best.{name}": array for name, array in self._best.items()}


def _restore(live: dict[str, np.ndarray], saved: dict[str, np.ndarray]) -> None:
    if {name: array.shape for name, array in live.items()} != {name: array.shape for name, array in saved.items()}:
        raise InputError(
            "the checkpoint holds arrays of other shapes than this run needs: has the environment changed?"
        )
    for name, array in live.items():
        array[...] = saved[name]
