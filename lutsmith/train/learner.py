"""A network in training with its data: one step of learning, and measuring and freezing it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lutsmith import data
from lutsmith.errors import InputError
from lutsmith.model import Network
from lutsmith.train import architecture, batches, defaults
from lutsmith.train.adam import adam_step
from lutsmith.train.kernels import descent, inputs
from lutsmith.train.levels import Levels
from lutsmith.train.objectives import Classes, hold_out, objective_for
from lutsmith.train.recipe import Recipe
from lutsmith.train.stage import Mode, Stage, Workspace, padded
from lutsmith.train.structure import Noise

_COLUMNS = 256  # Of a forward pass that does not learn.
_MOST_WARPED_PIXELS = 1 << 18


class Learner:
    """Everything that a run needs. Making one checks the recipe against the data.

    `levels` and `weights` cover all rows; `training` and `validation` are row numbers.
    """

    def __init__(self, dataset: data.Dataset, recipe: Recipe, weights: ArrayLike | None = None) -> None:
        self.objective = objective = objective_for(dataset, recipe)
        recipe = defaults.before_encoding(recipe, dataset)
        self.rng = rng = np.random.default_rng(recipe.seed)
        self.training, self.validation = hold_out(objective, recipe.validation, recipe.seed)
        self.coding = Levels(dataset.take(self.training), recipe.encoder, recipe.learn_thresholds)
        self.recipe = recipe = defaults.settle(recipe, dataset, self.coding.encoder, objective.outputs)
        self._temperature = recipe.temperature
        self.weights = _weights(objective.weights(recipe), weights, self.training)
        self.notes = data.notes(dataset, self.coding.encoder)
        self.levels = self.coding.of(dataset)
        self.coding.teach_other(self.levels, self.training, rng)
        self.epoch_steps = math.ceil(len(self.training) / recipe.batch)
        self.batch = min(recipe.batch, len(self.training))
        self.warper = self._warper()

        self._work = {mode: Workspace(mode) for mode in Mode}
        self.thresholds = self.coding.stage(self.levels[self.training[:: max(1, len(self.training) // 2000)]])
        shares = sum(
            self.thresholds.forward(x, self._work[Mode.LOOK])[:, : len(rows)].sum(axis=1, dtype=np.int32)
            for rows, x in self.chunks(self.training)
        )
        self._signals = self.coding.signals(np.asarray(shares) / len(self.training))
        self.build(recipe.layers)

    def build(self, layers: Sequence[int]) -> None:
        """Start a network with these layers."""
        temperature = self._temperature or defaults.temperature(layers, self.objective.outputs)
        self.recipe = recipe = self.recipe.changed(layers=layers, temperature=temperature)
        builder = architecture.Builder(self._signals, recipe, self.rng, padded(self.batch * recipe.focus))
        for shape in recipe.convolutions:
            builder.convolution(shape)
        self.thresholds.reset()
        noise = [Noise(recipe.noise, self.rng)] if recipe.noise else []
        self.stage = Stage(self.thresholds, *noise, *builder.layers(layers, self.objective.outputs).stages)
        self.parameters, self.nodes = self.stage.parameters(), builder.nodes
        if recipe.processor != "cpu":
            from lutsmith.train.modules import PlainStage

            self.stage = PlainStage(self.stage, "cuda" if recipe.processor == "cuda" else "cpu", recipe.entropy)
        self._mask = ((np.arange(padded(self.batch)) < self.batch) / (self.batch * temperature)).astype(np.float32)

    def _warper(self) -> batches.Warper | None:
        image, recipe = self.coding.encoder.image, self.recipe
        if not (recipe.augment and recipe.warps):
            return None
        if (
            not image
            or self.levels.dtype != np.uint8
            or min(image.shape[:2]) < 2
            or image.height * image.width > _MOST_WARPED_PIXELS
        ):
            raise InputError("warps: the data must be images of 2 by 2 to 512 by 512 pixels. Use --no-augment")
        return batches.Warper(image, recipe.warps, recipe.epochs * self.epoch_steps * 4, self.rng)

    def chunks(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some of these rows at a time, with their levels, which are padded."""
        width = min(_COLUMNS, padded(len(rows)), 2 * padded(self.batch))
        for start in range(0, len(rows), width):
            own = rows[start : start + width]
            yield own, batches.take(self.levels, np.resize(own, width), self._work[Mode.LOOK])

    def epoch(self) -> np.ndarray:
        """The rows (steps, columns) that each step of an epoch looks at: `focus` passes, each in a new order."""
        width = self.batch if self.recipe.focus == 1 else padded(self.batch * self.recipe.focus)
        passes = [self.rng.permutation(self.training) for _ in range(self.recipe.focus)]
        rows = np.resize(np.concatenate(passes), (self.epoch_steps, width))
        return np.pad(rows, ((0, 0), (0, padded(width) - width)), mode="wrap")

    def gradients(self, rows: np.ndarray) -> np.ndarray:
        """Fill the parameters' gradients from these rows. Return their counts, which the next step overwrites."""
        work, recipe = self._work[Mode.LEARN], self.recipe
        x = batches.take(self.levels, rows, work)
        x = self.warper(x, work) if self.warper else x
        weights, seen = self.weights[rows], None
        if recipe.focus > 1:
            x, rows, weights, seen = self._focus(x, rows, weights)
        counts = self.stage.forward(x, work)
        gradient = self.objective.errors(counts, rows, recipe)
        descent.weigh(1, gradient, weights, self._mask)
        self.stage.backward(gradient, work)
        return counts if seen is None else seen

    def standing(self, counts: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
        """The mean loss and the mean merit of a step's counts."""
        given = counts, rows, self.recipe
        return float(self.objective.losses(*given).mean()), float(self.objective.merits(*given).mean())

    def _focus(
        self, x: np.ndarray, rows: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Choose a batch by the size of each row's error, and weight it so that the gradient keeps its mean.

        A forward pass costs a twentieth of a step, and most rows soon have nothing left to teach.
        """
        counts = self.stage.forward(x, self._work[Mode.LOOK])
        errors = self.objective.errors(counts, rows, self.recipe)
        picks, weights = batches.pick(errors, weights, self.batch, len(self._mask), self.rng.random())
        chosen = self._work[Mode.LEARN].array("chosen", (len(x), len(picks)), x.dtype)
        inputs.take_columns(len(x), x, picks, chosen)
        return chosen, rows[picks], weights, counts

    def descend(self, step: int, steps: int) -> None:
        """Take step number `step` of `steps`, at rates that fall along a cosine."""
        recipe, decay = self.recipe, (1 + math.cos(math.pi * (step - 1) / steps)) / 2
        rates = {"tables": recipe.learning_rate, "wiring": recipe.wiring_rate, "thresholds": recipe.threshold_rate}
        adam_step(self.parameters, step, {group: rate * decay for group, rate in rates.items()}, recipe.weight_decay)
        self.stage.advance(step / steps)

    def measure(self, mode: Mode) -> tuple[float, float]:
        """The weighted merit over the validation rows, and its standard error."""
        merits = np.concatenate(
            [
                self.objective.merits(self.stage.forward(x, self._work[mode])[:, : len(rows)], rows, self.recipe)
                for rows, x in self.chunks(self.validation)
            ]
        )
        weights = self.weights[self.validation].astype(np.float64) + 1e-12
        mean = np.average(merits, weights=weights)
        return float(mean), float(np.linalg.norm((merits - mean) * weights) / weights.sum())

    def freeze(self) -> Network:
        encoder, block = self.coding.freeze(self.thresholds), self.recipe.layers[-1] // self.objective.outputs
        return Network(encoder, architecture.freeze(self.stage, encoder.bits), self.objective.head(block))

    def hire_teacher(self) -> None:
        """Train a float network, whose answers become a part of the labels."""
        from lutsmith.train.teacher import soft_labels

        assert isinstance(self.objective, Classes)
        self.objective.teacher = soft_labels(
            self.levels, self.objective.targets, self.training, self.warper, self.recipe.seed
        )


def _weights(by_class: np.ndarray, by_row: ArrayLike | None, training: np.ndarray) -> np.ndarray:
    """Each row's weight, with a mean of 1 over the training rows."""
    by_row = np.ones(len(by_class)) if by_row is None else np.asarray(by_row, np.float64)
    if by_row.shape != by_class.shape or not (np.isfinite(by_row) & (by_row >= 0)).all():
        raise InputError(f"weights: give a number of at least 0 for each of the {len(by_class):,} rows")
    weights = by_class * by_row
    if not weights[training].any():
        raise InputError("weights: every training row has a weight of zero")
    return (weights / weights[training].mean()).astype(np.float32)
