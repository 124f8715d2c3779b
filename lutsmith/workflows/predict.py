"""`lutsmith predict` and `lutsmith eval`: a model's answers, and how many are right."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lutsmith.data import Data, Names, Rows, rows_for
from lutsmith.data.metrics import Accuracy, Errors, accuracy, errors
from lutsmith.data.spreadsheet import to_csv
from lutsmith.errors import InputError
from lutsmith.files import PathLike, check_output, write_file
from lutsmith.logic import aiger
from lutsmith.logic.engine import Engine
from lutsmith.model import ClassHead, Model, Network, load, reference


@dataclass(frozen=True, eq=False)
class Prediction:
    """A label, scores and a confidence for each row. For a value head, `labels` holds its numbers.

    They are shaped (rows,) if it has one output, and else (rows, outputs); `confidence` is then None.
    """

    labels: np.ndarray
    scores: np.ndarray
    confidence: np.ndarray | None
    names: tuple[str, ...]
    output: Path | None = None

    def table(self) -> list[list[object]]:
        """A header, and a row for each input."""
        if self.confidence is None:
            return [list(self.names), *self.labels.reshape(len(self.scores), -1).tolist()]
        rows = zip(self.labels.tolist(), self.confidence.round(4).tolist(), self.scores.tolist(), strict=True)
        header: list[object] = ["label", "confidence", *(f"score {name}" for name in self.names)]
        return [header, *([label, confidence, *scores] for label, confidence, scores in rows)]


def predict(
    model: Model, data: Data, output: PathLike | None = None, *, target: str | None = None, columns: Names | None = None
) -> Prediction:
    """Answer each row of a file, or of a named set's test split. `output` is a CSV file to write."""
    path = None if output is None else check_output(output, model, data)
    if path and path.suffix.lower() != ".csv":
        raise InputError(f"{path}: predictions are written as CSV. Give the file the suffix .csv")
    network = load(model)
    scores = Engine(network).scores(rows_for(network, data, target=target, columns=columns).codes)
    answers = network.answers(scores)
    if isinstance(network.head, ClassHead):
        result = Prediction(answers, scores, reference.confidences(scores), network.head.names, path)
    else:
        result = Prediction(answers[:, 0] if answers.shape[1] == 1 else answers, scores, None, network.head.names, path)
    if path:
        write_file(path, to_csv(result.table()))
    return result


def evaluate(
    model: Model,
    data: Data,
    *,
    target: str | None = None,
    columns: Names | None = None,
    encoder: Model | None = None,
) -> Accuracy | Errors:
    """Score a model on labelled data: all rows of a file, or a named set's test split.

    `model` may be an AIGER file. `encoder` is then the model, or the field map, that says what its inputs mean.
    """
    if aiger.is_aiger(model):
        from lutsmith.workflows.predict_aiger import evaluate_aiger

        return evaluate_aiger(Path(str(model)), data, target, columns, encoder)
    if encoder is not None:
        raise InputError("--encoder is for AIGER files: a model has its own")
    network = load(model)
    rows = rows_for(network, data, target=target, columns=columns, labelled=True)
    return score(network, rows)


def score(network: Network, rows: Rows) -> Accuracy | Errors:
    """How well a network answers labelled rows."""
    assert rows.labels is not None
    scores = Engine(network).scores(rows.codes)
    if isinstance(network.head, ClassHead):
        return accuracy(network.head.names, rows.labels, reference.winners(scores), reference.confidences(scores))
    return errors(rows.labels, network.answers(scores))
