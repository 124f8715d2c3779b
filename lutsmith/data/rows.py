"""Data as a given model takes it: its features in its order, and labels as its classes."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lutsmith.data import images, sources, spelling
from lutsmith.data.column import Column
from lutsmith.data.dataset import Dataset
from lutsmith.data.spelling import loosely
from lutsmith.data.table import Table, no_header
from lutsmith.errors import InputError
from lutsmith.model import ClassHead, Encoder, Feature, Network
from lutsmith.progress import log


@dataclass(frozen=True, eq=False)
class Rows:
    """`values` and `codes` are shaped (rows, features).

    `labels` holds class indices, with -1 for a label that the model lacks, or numbers for a value head.
    """

    values: np.ndarray
    codes: np.ndarray
    labels: np.ndarray | None
    dataset: Dataset

    def __len__(self) -> int:
        return len(self.codes)


def rows_for(
    network: Network,
    source: sources.Data,
    *,
    target: str | None = None,
    columns: sources.Names | None = None,
    labelled: bool = False,
) -> Rows:
    """The test split of data that has one, or else all of its rows.

    Without `target`, a table's labels are in the column that the model was trained on, if that is there and usable.
    With `labelled`, data without labels is refused.
    """
    encoder, trained_on = network.encoder, network.notes.get("target")
    dataset = sources.read(source, columns, [*encoder.names, *filter(None, [target, trained_on])], test_only=True)
    dataset = dataset.test or dataset
    if target is not None and target != trained_on:
        dataset = sources.with_target(dataset, target)
    elif dataset.y is None and isinstance(dataset.whole, Table) and dataset.whole.has_header:
        spare = _spare_columns(dataset.whole, encoder)
        guess = trained_on or (spare[0] if len(spare) == 1 else None)
        if guess is not None and dataset.whole.find(guess):
            with contextlib.nullcontext() if labelled else contextlib.suppress(InputError):
                dataset = sources.with_target(dataset, guess)
    matrix = values(dataset, encoder)
    with sources.naming(dataset.name):
        codes = encoder.quantise(matrix)
    if labelled and dataset.y is None and trained_on and isinstance(dataset.whole, Table):
        raise InputError(f'{dataset.name} lacks the column of labels, "{trained_on}". Name another with --target')
    y = dataset.labels() if labelled else dataset.y
    return Rows(matrix, codes, None if y is None else _labels(network, y, dataset.name, labelled), dataset)


def _spare_columns(table: Table, encoder: Encoder) -> list[str]:
    used = set(map(loosely, encoder.names))
    return [name for name in table.names if loosely(name) not in used]


def values(dataset: Dataset, encoder: Encoder) -> np.ndarray:
    """Numbers (rows, features) in the user's units: a category as its code, a date as seconds, and NaN for a gap."""
    with sources.naming(dataset.name):
        if isinstance(dataset.whole, Table):
            return _from_columns(dataset, _match(dataset.whole, encoder), encoder)
        if encoder.image and dataset.image:
            return images.pixels(dataset, encoder.image)
        if dataset.whole.ndim == 1 and dataset.image and len(dataset.image.planes) > 1:
            raise InputError("the model does not say how colour pictures are laid out. Give it an .npz of its features")
        is_files = dataset.whole.ndim == 1
        matrix = images.pixels(dataset, dataset.image) if is_files and dataset.image else dataset.own(dataset.whole)
        if matrix.shape[1] != len(encoder.features):
            raise InputError(f"the model takes {len(encoder.features)} features, but the data has {matrix.shape[1]}")
        if _is_anonymous(encoder) and any(feature.kind == "category" for feature in encoder.features):
            columns = [Column(name, cells) for name, cells in zip(encoder.names, dataset.whole.T, strict=True)]
            return _from_columns(dataset, columns, encoder)
        return matrix


def _is_anonymous(encoder: Encoder) -> bool:
    """Whether the features are known only by their positions, as those of an array are."""
    return all(name == str(index) for index, name in enumerate(encoder.names))


def _match(table: Table, encoder: Encoder) -> Sequence[Column]:
    """The column of each feature, by name; by position when the model's features have no names."""
    found = [table.find(name) for name in encoder.names]
    lacking = [name for name, column in zip(encoder.names, found, strict=True) if column is None]
    if not lacking and table.has_header:
        return [column for column in found if column is not None]
    if _is_anonymous(encoder):
        columns = [column for column in table.columns if not column.name.startswith("Unnamed: ")]
        if len(columns) != len(found):
            hint = ". If one is the label, name it with --target" if len(columns) == len(found) + 1 else ""
            raise InputError(f"the model takes {len(found)} features, but the data has {len(columns)}{hint}")
        return columns
    if not table.has_header:
        raise no_header(len(table.columns))
    raise InputError(f"it lacks the model's column {_listed(lacking)}. It has: {_listed(table.names, 20)}")


def _from_columns(dataset: Dataset, columns: Sequence[Column], encoder: Encoder) -> np.ndarray:
    matrix = np.empty((len(dataset), len(columns)), order="F")
    for cells, column, feature in zip(matrix.T, columns, encoder.features, strict=True):
        if feature.kind == "category":
            cells[:] = _category_codes(dataset, column, feature)
        else:
            cells[:] = dataset.own(column.seconds() if feature.kind == "date" else column.numbers())
        if not feature.can_be_missing:
            for row in dataset.own(np.arange(len(column)))[np.isnan(cells)][:1] if np.isnan(cells).any() else ():
                raise InputError(
                    f'column "{column.name}": row {row + 1} is missing (empty or NaN), and the model has no missing '
                    "state for it. Fill it in, or train with missing = true in the recipe's [encoder]"
                )
    return matrix


def _category_codes(dataset: Dataset, column: Column, feature: Feature) -> np.ndarray:
    index, words = column.words
    index, codes = dataset.own(index), _positions(words, feature.categories)
    unseen = [words[word] for word in np.unique(index[index >= 0]) if codes[word] < 0]
    if unseen and dataset.index is None:  # The rare categories of a part of the training file are no news.
        log.warning('column "%s": rare or unseen in training, and read as "other": %s', column.name, _listed(unseen))
    return np.append(np.where(codes < 0, feature.other_code, codes), np.nan)[index]


def _positions(words: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Where each word is among the known ones, or -1. One that is not there exactly may be there spelled otherwise."""
    exact = {word: index for index, word in enumerate(known)}
    loose: dict[str, int] = {}
    for index, word in enumerate(known):
        loose[_respelled(word)] = -1 if _respelled(word) in loose else index
    return np.array([exact[w] if w in exact else loose.get(_respelled(w), -1) for w in words], np.int64)


def _respelled(word: str) -> str:
    """The same for "1.0", "01" and "TRUE", and for ">50K." and ">50k"."""
    word = loosely(word)
    try:
        return spelling.of_number(float({"true": "1", "false": "0"}.get(word, word)))
    except ValueError:
        return word


def _labels(network: Network, y: np.ndarray, name: str, needed: bool) -> np.ndarray | None:
    if not isinstance(network.head, ClassHead):
        if y.dtype.kind not in "biuf" and needed:
            raise InputError(f'{name}: the model gives numbers, but the labels are text, such as "{y[0]}"')
        return y.astype(np.float64) if y.dtype.kind in "biuf" else None
    if y.ndim > 1:
        raise InputError(f"{name}: y must hold one class for each row, but is shaped {y.shape}")
    distinct, index = np.unique(y.astype(str) if y.dtype == object else y, return_inverse=True)
    words = [str(label) for label in distinct.tolist()]
    classes = _positions(words, network.head.names)
    if needed and (classes < 0).all():
        raise InputError(
            f"{name}: none of the labels ({_listed(words)}) is a class of the model ({_listed(network.head.names)})"
        )
    if needed and (unknown := [word for word, found in zip(words, classes, strict=True) if found < 0]):
        log.warning("The model has no class %s. Those rows count as wrong", _listed(unknown))
    return classes[index]


def _listed(words: Sequence[str], most: int = 8) -> str:
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(f'"{word}"' for word in words[:most]) + more
