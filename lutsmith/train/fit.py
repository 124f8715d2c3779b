"""The training loop."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numba
import numpy as np
from numpy.typing import ArrayLike

from lutsmith.data import Dataset
from lutsmith.model import Network
from lutsmith.progress import Update, log, progress
from lutsmith.train import checkpoint
from lutsmith.train.budget import Budget
from lutsmith.train.checkpoint import Run
from lutsmith.train.kernels import launch
from lutsmith.train.learner import Learner
from lutsmith.train.recipe import Recipe
from lutsmith.train.stage import Mode

_MOST_REPORTS = 60
_STEPS_A_REPORT = 32  # That a report's training loss and merit are the means of.
_SECONDS_BETWEEN_CHECKPOINTS = 60
_MOST_THREADS = 8
_CELLS_A_THREAD = 400 * 128  # With fewer nodes times samples, sharing a step costs more than it saves.


@dataclass(frozen=True)
class Trained:
    """A frozen network, its learning curve, and the speed of the loop without start-up and compilation."""

    network: Network
    history: list[dict[str, float]]
    samples_per_s: float


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during training. `network` is the best so far."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network


def fit(dataset: Dataset, recipe: Recipe, *, weights: ArrayLike | None = None) -> Trained:
    """Train a network and freeze it. `weights` has one for each row."""
    return train(Learner(dataset, recipe, weights))


def train(learner: Learner, saved: Path | None = None, budget: Budget | None = None) -> Trained:
    """Run a learner's recipe. The run resumes from the checkpoint `saved`, writes it now and then, and removes it."""
    recipe = learner.recipe
    if recipe.distil:
        learner.hire_teacher()
    run = _resume(learner, saved) if saved and saved.exists() else Run()
    threads = recipe.threads or _threads_for(learner.nodes * learner.batch)
    stride, last_saved = -(-recipe.epochs // _MOST_REPORTS), time.monotonic()
    try:
        with launch.threads(threads), progress(f"Training {learner.nodes:,} nodes", recipe.epochs) as update:
            while run.epoch < recipe.epochs:
                epochs, start = range(run.epoch, min(run.epoch + stride, recipe.epochs)), launch.running_seconds()
                seen = _learn(learner, epochs, update, _describe(run.history[-1]) if run.history else "")
                seconds = run.seconds + launch.running_seconds() - start
                fits = not budget or budget.enforce(epochs.start / recipe.epochs, epochs.stop / recipe.epochs)
                run = _judge(learner, replace(run, epoch=epochs.stop, seconds=seconds), seen, fits)
                update(run.epoch, _describe(run.history[-1]))
                if saved and time.monotonic() - last_saved > _SECONDS_BETWEEN_CHECKPOINTS:
                    checkpoint.write(saved, run)
                    last_saved = time.monotonic()
    except KeyboardInterrupt:
        if not run.epoch:
            raise
        if saved:
            checkpoint.write(saved, run)
            log.info("The same command resumes from epoch %d, which is saved in %s", run.epoch, saved)
        raise Interrupted(_best_network(learner, run)) from None
    if saved:
        saved.unlink(missing_ok=True)
    samples = recipe.epochs * learner.epoch_steps * learner.batch
    return Trained(_best_network(learner, run), run.history, samples / run.seconds)


def _threads_for(cells: int) -> int:
    allowed = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    wanted = min(cells // _CELLS_A_THREAD, allowed, _MOST_THREADS)
    if wanted < 2:
        return 1
    import joblib  # Unlike numba, it knows a container's quota, which spinning helpers would use up.

    return min(wanted, joblib.cpu_count())


def _learn(learner: Learner, epochs: range, update: Update, note: str) -> list[tuple[float, float]]:
    """Take the steps of these epochs, and return the loss and the merit of some."""
    seen, steps = list[tuple[float, float]](), learner.recipe.epochs * learner.epoch_steps
    stride = max(4, len(epochs) * learner.epoch_steps // _STEPS_A_REPORT)
    for epoch in epochs:
        for step, rows in enumerate(learner.epoch(), epoch * learner.epoch_steps + 1):
            counts = learner.gradients(rows)
            if step % stride == 0 or not seen:
                seen.append(learner.standing(counts, rows))
            learner.descend(step, steps)
            if step % 32 == 0 and step < steps:
                update(step / learner.epoch_steps, note)
    return seen


def _resume(learner: Learner, saved: Path) -> Run:
    run = checkpoint.read(saved)
    checkpoint.restore(learner, run.now)
    learner.rng.bit_generator.state = run.random
    log.info("Resuming from epoch %d of %s", run.epoch, saved)
    return run


def _judge(learner: Learner, run: Run, seen: list[tuple[float, float]], fits: bool) -> Run:
    """Add to the learning curve, and keep the latest state within two standard errors of the best on validation rows.

    The very best would often be an early, lucky one. A state that `fits` no budget is kept only while none has.
    """
    name, (loss, merit) = learner.objective.merit, np.mean(seen, axis=0).tolist()
    entry, score, error = {"epoch": run.epoch, "loss": round(loss, 5), f"train_{name}": round(merit, 5)}, 0.0, 0.0
    if len(learner.validation):
        score, error = learner.measure(Mode.FROZEN)
        entry[f"validation_{name}"] = round(score, 5)
        if learner.recipe.method != "hard":
            entry[f"soft_{name}"] = round(learner.measure(Mode.LOOK)[0], 5)
    now, random = checkpoint.capture(learner), dict(learner.rng.bit_generator.state)
    top = max(run.top_merit, score) if fits else run.top_merit
    run = replace(run, history=[*run.history, entry], now=now, random=random, top_merit=top)
    return (
        replace(run, best=now, best_epoch=run.epoch) if (score - top >= -2 * error if fits else top == -np.inf) else run
    )


def _describe(entry: dict[str, float]) -> str:
    words = {"train": "training", "validation": "validation", "soft": "before freezing"}
    parts = [f"epoch {entry['epoch']}", f"loss {entry['loss']:.3f}"]
    for key, value in list(entry.items())[2:]:
        kind, merit = key.split("_")
        parts.append(f"{words[kind]} {value:.2%}" if merit == "accuracy" else f"{words[kind]} R² {value:.3f}")
    return ", ".join(parts)


def _best_network(learner: Learner, run: Run) -> Network:
    checkpoint.restore(learner, run.best)
    recipe = learner.recipe.model_dump(mode="json", exclude={"threads"})
    return learner.freeze().with_notes(**learner.notes, recipe=recipe, history=run.history, epoch=run.best_epoch)
