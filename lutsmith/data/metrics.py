"""How good a set of answers is."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lutsmith.errors import InputError


@dataclass(frozen=True, eq=False)
class Accuracy:
    """`confusion[i, j]` counts the rows of class i that were called j.

    `balanced_accuracy` is the mean recall of the classes that occur. Labels that the model lacks count as one more
    class, always wrong, and have no row in `confusion`. `right` and `confidence` have an entry for each row.
    """

    accuracy: float
    balanced_accuracy: float
    samples: int
    correct: int
    classes: tuple[str, ...]
    confusion: np.ndarray
    right: np.ndarray = field(repr=False)
    confidence: np.ndarray | None = field(repr=False)


@dataclass(frozen=True)
class Errors:
    """A regression's errors, in the target's units. `r2` is None if the target is constant."""

    samples: int
    mae: float
    rmse: float
    r2: float | None
    accuracy: None = None


def accuracy(
    classes: Sequence[str], labels: np.ndarray, answers: np.ndarray, confidence: np.ndarray | None = None
) -> Accuracy:
    """Compare class indices. A label of -1 is one that the model lacks."""
    count, right = len(classes), labels == answers
    listed = (labels >= 0) & (answers < count)
    confusion = np.bincount(labels[listed] * count + answers[listed], minlength=count**2).reshape(count, count)
    rows, hits = np.bincount(labels + 1), np.bincount(labels + 1, right)
    balanced = float((hits[rows > 0] / rows[rows > 0]).mean())
    return Accuracy(
        float(right.mean()), balanced, len(labels), int(right.sum()), tuple(classes), confusion, right, confidence
    )


def errors(labels: np.ndarray, answers: np.ndarray) -> Errors:
    """Compare numbers (rows,) with answers (rows, 1)."""
    if answers.shape[1] != 1:
        raise InputError(f"the model has {answers.shape[1]} outputs. For a controller, use `lutsmith control eval`")
    misses = answers[:, 0] - labels
    square = float((misses**2).mean())
    r2 = 1 - square / float(labels.var()) if labels.var() else None
    return Errors(len(labels), float(np.abs(misses).mean()), square**0.5, r2)
