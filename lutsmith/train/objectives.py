"""What training aims at: classes or values. Counts are shaped (outputs, columns)."""

from typing import Any

import numpy as np

from lutsmith.data import Dataset
from lutsmith.errors import InputError, unknown
from lutsmith.model import ClassHead, ValueHead, limits
from lutsmith.train.kernels import descent
from lutsmith.train.recipe import Recipe

_MARGIN = 0.1


class Classes:
    """Cross-entropy on counts over a temperature. `targets` are class indices, and `teacher` soft labels for them."""

    merit = "accuracy"

    def __init__(self, dataset: Dataset) -> None:
        labels = dataset.labels()
        classes, targets = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"{dataset.name}: every row has one class, {labels[0]}, and training needs at least two")
        if labels.ndim > 1 or len(classes) > limits.CLASSES or (len(labels) > 50 and len(classes) > len(labels) / 2):
            raise InputError(
                f"{dataset.name}: the label takes {len(classes):,} values in {len(labels):,} rows, too many "
                "for classes. To predict a number, use --task regress"
            )
        self.classes, self.outputs = ClassHead(tuple(classes)), len(classes)
        self.targets: np.ndarray = targets.astype(np.int32)
        self.teacher: np.ndarray | None = None

    def weights(self, recipe: Recipe) -> np.ndarray:
        """The weight of each row's class."""
        by_class = np.ones(self.outputs)
        if recipe.class_weight == "balanced":
            by_class /= np.bincount(self.targets)
        elif recipe.class_weight:
            for label, weight in recipe.class_weight.items():
                known: tuple[Any, ...] = self.classes.classes if label in self.classes.classes else self.classes.names
                if (label := label if label in known else str(label)) not in known:
                    raise unknown("class in class_weight", label, known)
                by_class[known.index(label)] = weight
        return by_class[self.targets]

    def errors(self, counts: np.ndarray, rows: np.ndarray, recipe: Recipe) -> np.ndarray:
        """The gradient of each column's loss, up to a factor."""
        gradient = self._cross_entropy(counts, rows, recipe)[0]
        if self.teacher is not None:
            gradient -= recipe.distil * self.teacher[rows].T
            gradient[self.targets[rows], np.arange(len(rows))] += recipe.distil
        return gradient

    def losses(self, counts: np.ndarray, rows: np.ndarray, recipe: Recipe) -> np.ndarray:
        return -np.log(self._cross_entropy(counts, rows, recipe)[1])

    def _cross_entropy(self, counts: np.ndarray, rows: np.ndarray, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
        gradient, likelihood = np.empty_like(counts), np.empty(len(rows), np.float32)
        descent.cross_entropy(
            1, counts, self.targets[rows], recipe.temperature, float(recipe.smoothing), gradient, likelihood
        )
        return gradient, likelihood

    def merits(self, counts: np.ndarray, rows: np.ndarray, recipe: Recipe) -> np.ndarray:
        return counts.argmax(axis=0) == self.targets[rows]

    def head(self, block: int) -> ClassHead:
        return self.classes


class Values:
    """Squared error. The counts from none to a whole block span the targets' range and a margin."""

    merit = "r2"

    def __init__(self, dataset: Dataset) -> None:
        labels = dataset.labels()
        if labels.dtype.kind not in "biuf" or not np.isfinite(labels).all():
            raise InputError(f"{dataset.name}: regression needs a finite number as the target of each row")
        values = labels.reshape(len(labels), -1).astype(np.float64)
        self.outputs, span = values.shape[1], np.ptp(values, axis=0)
        self.names = (dataset.target or "y",) if self.outputs == 1 else tuple(f"y{n}" for n in range(self.outputs))
        self.span = np.where(span > 0, span, 1) * (1 + 2 * _MARGIN)
        self.low = values.min(axis=0) - _MARGIN * span
        self.targets = ((values - self.low) / self.span).astype(np.float32)
        self._variances = np.where(span > 0, self.targets.var(axis=0), 1).astype(np.float32)[:, None]

    def weights(self, recipe: Recipe) -> np.ndarray:
        for name in ("class_weight", "distil", "smoothing"):
            if getattr(recipe, name):
                raise InputError(f'{name}: this option is for the task "classify"')
        return np.ones(len(self.targets))

    def errors(self, counts: np.ndarray, rows: np.ndarray, recipe: Recipe) -> np.ndarray:
        error = counts / (recipe.layers[-1] // self.outputs) - self.targets[rows].T
        return np.ascontiguousarray(error / self._variances)

    def losses(self, counts: np.ndarray, rows: np.ndarray, recipe: Recipe) -> np.ndarray:
        return (self.errors(counts, rows, recipe) ** 2 * self._variances).mean(axis=0)

    def merits(self, counts: np.ndarray, rows: np.ndarray, recipe: Recipe) -> np.ndarray:
        return 1 - self.losses(counts, rows, recipe)

    def head(self, block: int) -> ValueHead:
        return ValueHead(
            self.names, np.tile(np.arange(block + 1), (self.outputs, 1)), tuple(self.span / block), tuple(self.low)
        )


Objective = Classes | Values


def objective_for(dataset: Dataset, recipe: Recipe) -> Objective:
    if not len(dataset):
        raise InputError(f"{dataset.name} has no rows")
    return Classes(dataset) if recipe.task == "classify" else Values(dataset)


def hold_out(objective: Objective, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to keep and about `share` to hold out. Classes are split evenly, and each keeps a row."""
    order = np.random.default_rng(seed).permutation(len(objective.targets))
    strata = objective.targets[order] if isinstance(objective, Classes) else np.zeros(len(order), int)
    by_stratum = np.argsort(strata, kind="stable")
    is_first = np.diff(strata[by_stratum], prepend=-1) > 0
    held = (np.diff(np.floor(np.arange(len(order) + 1) * share + 0.5)) > 0) & ~is_first
    return np.sort(order[by_stratum[~held]]), np.sort(order[by_stratum[held]])
