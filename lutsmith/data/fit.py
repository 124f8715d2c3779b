"""Choosing an encoder for data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lutsmith.data import images, thresholds
from lutsmith.data.column import Column, Meaning
from lutsmith.data.dataset import Dataset
from lutsmith.data.encoding import ColumnEncoding, Encoding, Method
from lutsmith.data.sources import naming
from lutsmith.data.table import Table, no_header
from lutsmith.errors import InputError
from lutsmith.model import Encoder, Feature, Image, limits
from lutsmith.progress import log

_SAMPLE_ROWS = 100_000
_SAMPLE_PICTURES = 2_000
_MOST_CLASSES = 32
_COLUMNS_SHOWN = 60


def fit_encoder(dataset: Dataset, encoding: Encoding | None = None) -> Encoder:
    """The encoder for a set of training rows. A table's useless columns are left out; an array's never are."""
    encoding = encoding or Encoding()
    with naming(dataset.name):
        if not isinstance(dataset.whole, Table) and (dataset.image or _holds_pixels(dataset.whole, encoding)):
            return _for_pixels(_sample(dataset, _SAMPLE_PICTURES), encoding)
        if encoding.planes or encoding.size:
            raise InputError("the recipe's planes and size are for pictures, and this is a table")
        return _for_columns(_sample(dataset, _SAMPLE_ROWS), encoding)


def notes(dataset: Dataset, encoder: Encoder) -> dict[str, Any]:
    """What a model should remember of its training data: `eval` finds the target by it, and `info` shows it."""
    name = Path(dataset.name).name  # A model is passed on, and its maker's folders are nobody's business.
    if not isinstance(dataset.whole, Table):
        return {"data": name}
    used = set(encoder.names)
    left_out = {c.name: _why_left_out(c) for c in dataset.whole.columns if c.name not in used}
    return {"data": name, "target": dataset.target, "left_out": left_out}


def describe(feature: Feature) -> str:
    """What was decided for a feature, in a few words."""
    gaps = ", may be missing" if feature.can_be_missing else ""
    if feature.kind == "category":
        return f"{len(feature.categories)} categories and other in {feature.width} bits{gaps}"
    step = f" in steps of {feature.scale:g}" if feature.kind in ("real", "date") else ""
    return f"{feature.kind}, {feature.width} bits{step}, {feature.bits - feature.can_be_missing} thresholds{gaps}"


def _why_left_out(column: Column) -> str:
    try:
        return column.uselessness(column.meaning) or "not needed"
    except InputError:
        return "not needed"


def _sample(dataset: Dataset, rows: int) -> Dataset:
    if len(dataset) <= rows:
        return dataset
    return dataset.take(np.sort(np.random.default_rng(0).choice(len(dataset), rows, replace=False)))


def _classes(dataset: Dataset) -> np.ndarray | None:
    """A class index for each row. A numeric target with many values is cut into eighths."""
    if dataset.y is None:
        return None
    y = dataset.y.reshape(len(dataset), -1)[:, 0]
    _, index = np.unique(y.astype(str) if y.dtype == object else y, return_inverse=True)
    if _has_numeric_target(dataset):
        return np.searchsorted(np.quantile(index, np.arange(1, 8) / 8), index)
    return index


def _for_columns(dataset: Dataset, encoding: Encoding) -> Encoder:
    table, is_table = dataset.whole, isinstance(dataset.whole, Table)
    if not isinstance(table, Table):
        limits.check("features", table.shape[1], limits.FEATURES)
        table = Table(tuple(Column(str(index), cells) for index, cells in enumerate(table.T)))
    elif not table.has_header:
        raise no_header(len(table.columns))
    overrides = {table[name].name: override for name, override in encoding.columns.items()}
    classes, count = _classes(dataset), _threshold_count(dataset, len(table.columns))

    features, lines = [], []
    for column in table.columns:
        own = overrides.get(column.name, ColumnEncoding())
        meaning = column.meaning if own.kind is None or own.kind == "ignore" else own.kind
        reason = "the recipe ignores it" if own.kind == "ignore" else None
        if is_table and column.name not in overrides and len(table.columns) > 1:
            reason = _readable(column, meaning).uselessness(meaning)
        if reason:
            lines.append((column.name, f"left out: {reason}"))
            if not is_table:
                features.append(Feature(column.name, 1, can_be_missing=bool(np.isnan(column.numbers()).any())))
            continue
        missing = encoding.missing if own.missing is None else own.missing
        if meaning == "category":
            features.append(_category(dataset, column, encoding.categories, missing))
        else:
            numbers = column.seconds() if meaning == "date" else column.numbers()
            if not is_table and not missing and own.missing is None:
                _refuse_gaps(column.name, numbers)
            wanted, method = own.thresholds or encoding.thresholds or count, own.method or encoding.method
            rule = _Rule(wanted, method or "supervised", missing, meaning == "date")
            features.append(rule.feature(column.name, numbers, dataset.own(numbers), classes))
        lines.append((column.name, describe(features[-1])))
    _show(lines if is_table else [])
    if not any(feature.bits for feature in features):
        raise InputError("there is nothing to learn from: every column is constant, empty or an identifier")
    return Encoder(tuple(features))


def _threshold_count(dataset: Dataset, columns: int) -> int:
    """A small table's classes overfit on fine steps, but a number to predict needs them."""
    return int(np.clip(400 // columns, 3, 15 if len(dataset) > 2000 or _has_numeric_target(dataset) else 7))


def _has_numeric_target(dataset: Dataset) -> bool:
    return dataset.y is not None and dataset.y.dtype.kind in "iuf" and len(np.unique(dataset.y)) > _MOST_CLASSES


def _readable(column: Column, meaning: Meaning) -> Column:
    """The column, unless it has a stray word; then the error also says how to call it a category."""
    try:
        column.seconds() if meaning == "date" else column.numbers() if meaning == "number" else None
    except InputError as error:
        hint = '. Correct it, or give the column kind = "category" in a recipe' if ", not a " in str(error) else ""
        raise InputError(f"{error}{hint}") from None
    return column


def _refuse_gaps(name: str, numbers: np.ndarray) -> None:
    """In a table a gap is ordinary. In an array, NaN is more often the trace of a fault upstream."""
    for row in np.flatnonzero(numbers != numbers)[:1]:
        raise InputError(
            f'feature "{name}": row {row + 1} is NaN. If that means missing, set missing = true under [encoder]'
        )


def _show(lines: Sequence[tuple[str, str]]) -> None:
    width = max((len(repr(name)) for name, _ in lines), default=0)
    for index, (name, decision) in enumerate(lines):
        if index < _COLUMNS_SHOWN or decision.startswith("left out"):
            log.info("  %s  %s", repr(name).ljust(min(width, 40)), decision)
    if len(lines) > _COLUMNS_SHOWN:
        log.info("  `lutsmith info` lists all %d columns", len(lines))


def _category(dataset: Dataset, column: Column, most: int, missing: bool) -> Feature:
    """The commonest categories get states of their own. Rare ones go to "other", and so train it."""
    index, words = column.words
    counts = np.bincount(dataset.own(index) + 1, minlength=len(words) + 1)[1:]
    least = 1 if len(dataset) < 100 or len(words) <= 2 else 2 if len(dataset) < 1000 else 5
    commonest = sorted(np.flatnonzero(counts >= least), key=lambda word: (-counts[word], words[word]))[:most]
    return Feature.category(column.name, tuple(sorted(words[i] for i in commonest)), missing or bool((index < 0).any()))


class _Rule:
    """How to encode a number."""

    def __init__(self, wanted: int | Sequence[float], method: Method, missing: bool, is_date: bool = False) -> None:
        self.wanted, self.method, self.missing, self.is_date = wanted, method, missing, is_date

    def feature(self, name: str, everything: np.ndarray, training: np.ndarray, classes: np.ndarray | None) -> Feature:
        """The field suits `everything`, and the thresholds come from the `training` values alone."""
        finite = everything[np.isfinite(everything)] if everything.dtype.kind == "f" else everything
        missing = self.missing or (len(finite) < len(everything) and bool(np.isnan(everything).any()))
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0, 0)
        whole = max(-low, high) < 2**50 and (finite.dtype.kind != "f" or bool((finite == np.floor(finite)).all()))
        if isinstance(self.wanted, int):
            marks = thresholds.place(training, classes, self.wanted, self.method, whole or self.is_date)
        else:
            marks = sorted(set(map(float, self.wanted)))
        if self.is_date or not whole:
            return thresholds.real_feature(name, "date" if self.is_date else "real", marks, missing)
        return thresholds.integer_feature(name, marks, int(low), int(high), missing)


def _holds_pixels(x: np.ndarray, encoding: Encoding) -> bool:
    """Whether a flat array is one of pictures: many features, each of eight bits."""
    if x.shape[1] < 256 or encoding.columns or x.dtype.kind not in "iu":
        return False
    return bool(x.min() >= 0 and 127 < x.max() < 256)


def _for_pixels(dataset: Dataset, encoding: Encoding) -> Encoder:
    """The pixels of a plane have like fields. With `uniform` and `rounding` they also share their thresholds."""
    assert isinstance(dataset.whole, np.ndarray)
    image, is_files = dataset.image, dataset.whole.ndim == 1
    if encoding.columns:
        raise InputError("the recipe's columns are for tables, and these are pictures")
    if (encoding.size and not is_files) or (encoding.planes and not image):
        raise InputError("the recipe's size is for folders of pictures, and its planes for data shaped as pictures")
    if image:
        image = Image(*(encoding.size or image.shape[:2]), encoding.planes or image.planes)
        limits.check("features", int(np.prod(image.shape)), limits.FEATURES)
    if dataset.whole.dtype.kind == "f" and not encoding.missing:
        for index in np.flatnonzero(np.isnan(dataset.whole).any(axis=0))[:1]:
            _refuse_gaps(str(index), dataset.whole[:, index])
    x = images.pixels(dataset, image) if image else dataset.own(dataset.whole)
    planes, method, classes = len(image.planes) if image else 1, encoding.method or "uniform", _classes(dataset)

    features: dict[int, Feature] = {}
    for plane in range(planes):
        own, pixels = range(plane, x.shape[1], planes), x[:, plane::planes]
        is_bytes = pixels.dtype == np.uint8 and (is_files or pixels.max() > 127)
        everything = np.array([0, 255]) if is_bytes else pixels.ravel()
        rule = _Rule(encoding.thresholds or _pixel_threshold_count(pixels), method, encoding.missing)
        if method in ("uniform", "rounding") or not isinstance(rule.wanted, int):
            shared = rule.feature("", everything, everything, None)
            features |= {index: replace(shared, name=str(index)) for index in own}
        else:
            extremes = np.unique(everything)[[0, -1]]
            for index in own:
                features[index] = rule.feature(str(index), np.append(x[:, index], extremes), x[:, index], classes)
    if not any(feature.bits for feature in features.values()):
        raise InputError("there is nothing to learn from: every pixel has the same value")
    return Encoder(tuple(features[index] for index in range(x.shape[1])), image)


def _pixel_threshold_count(pixels: np.ndarray) -> int:
    """One for pictures that are nearly black and white, as MNIST's are; more for grey ones, and for small ones."""
    low, high = float(np.nanmin(pixels)), float(np.nanmax(pixels))
    grey = ((pixels > low + (high - low) / 4) & (pixels < high - (high - low) / 4)).mean()
    return 1 if grey < 0.1 and pixels.shape[1] >= 256 else 3
