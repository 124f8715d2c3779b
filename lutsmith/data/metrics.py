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
    """Compare numbers (rows,) or (rows, outputs) with answers (rows, outputs). R² is the mean over the outputs."""
    labels = labels.reshape(len(labels), -1)
    if answers.shape != labels.shape:
        raise InputError(f"the model has {answers.shape[1]} outputs, but the data has {labels.shape[1]} a row")
    squares, spreads = ((answers - labels) ** 2).mean(axis=0), labels.var(axis=0)
    r2 = float((1 - squares / spreads).mean()) if spreads.all() else None
    return Errors(len(labels), float(np.abs(answers - labels).mean()), float(squares.mean()) ** 0.5, r2)
