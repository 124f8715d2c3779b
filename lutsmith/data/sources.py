"""Where data comes from: a name, a file, a folder, arrays or a DataFrame."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lutsmith.data import images, limits, named
from lutsmith.data.dataset import Dataset
from lutsmith.data.formats import read_table
from lutsmith.data.table import Table, from_frame
from lutsmith.errors import InputError
from lutsmith.model.npz import read_arrays

Data = Any
"""A name, a path, an array, a DataFrame, a pair (x, y) or a Dataset."""

Names = str | Sequence[str]
"""Column names, as a sequence or with commas between them."""


def load(source: Data, *, target: str | None = None, columns: Names | None = None) -> Dataset:
    """Read data. `target` names a table's column of labels, and `columns` all of its columns if it has no header."""
    dataset = read(source, columns, [] if target is None else [target])
    return dataset if target is None else with_target(dataset, target)


def read(source: Data, columns: Names | None, expected: Collection[str], test_only: bool = False) -> Dataset:
    """Data with a table's target still among its columns. `expected` are names that mark a table's header."""
    if isinstance(source, Dataset):
        return source
    names = [name.strip() for name in columns.split(",")] if isinstance(columns, str) else columns
    if isinstance(source, str) and source in named.NAMES and not Path(source).is_file():
        dataset = named.load(source, test_only)
    elif isinstance(source, str | os.PathLike):
        with naming(os.fspath(source)):
            dataset = _file(Path(source), names, expected)
    else:
        x, y = source if isinstance(source, tuple) and len(source) == 2 else (source, None)
        dataset = _in_memory("the data", x, y, names)
    if names is not None and not isinstance(dataset.whole, Table):
        raise InputError(f"--columns is for tables, and {dataset.name} is not one")
    return dataset


def with_target(dataset: Dataset, target: str) -> Dataset:
    """A table with one of its columns taken out as the labels."""
    if dataset.target == target:
        return dataset
    if not isinstance(dataset.whole, Table):
        raise InputError(f"--target is for tables, and {dataset.name} is not one")
    with naming(dataset.name):
        column = dataset.whole[target]
        return replace(dataset, whole=dataset.whole.without(column), y=dataset.own(column.labels()), target=column.name)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the data's name in front of errors."""
    try:
        yield
    except InputError as error:
        raise (error if str(error).startswith(name) else InputError(f"{name}: {error}")) from None


def _file(path: Path, names: Sequence[str] | None, expected: Collection[str]) -> Dataset:
    if path.is_dir():
        return images.load_folder(path)
    if not path.exists():
        raise InputError(f"no such file. Data sets known by name: {', '.join(named.NAMES)}")
    if path.suffix.lower() in images.SUFFIXES:
        return images.load_picture(path)
    if path.suffix.lower() != ".npz":
        return Dataset(str(path), read_table(path, names, expected))
    arrays = read_arrays(path, limits.ARRAY_BYTES)
    if "x_train" in arrays and "x_test" in arrays:  # As Keras saves its data sets.
        train, test = (_in_memory(str(path), arrays[f"x_{s}"], arrays.get(f"y_{s}"), None) for s in ("train", "test"))
        return replace(train, test=test)
    if "x" not in arrays and "X" not in arrays:
        raise InputError(f'it has no array "x", only: {", ".join(arrays) or "none"}')
    return _in_memory(str(path), arrays.get("x", arrays.get("X")), arrays.get("y", arrays.get("Y")), None)


def _in_memory(name: str, x: Any, y: Any, names: Sequence[str] | None) -> Dataset:
    dataset = Dataset(name, from_frame(x, names)) if hasattr(x, "columns") else _array(name, x, names)
    if y is None:
        return dataset
    y = np.asarray(y)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if y.shape[:1] != (len(dataset),) or y.ndim > 1 + (y.dtype.kind in "iuf"):
        raise InputError(f"y must hold one label for each of the {len(dataset)} rows, but is shaped {y.shape}")
    y = y.astype(str) if y.dtype.kind == "S" else y
    gaps = ~np.isfinite(y).reshape(len(y), -1).all(axis=1) if y.dtype.kind == "f" else np.zeros(len(y), bool)
    if y.dtype == object:
        gaps = np.array([label is None or str(label) in ("nan", "<NA>") for label in y])
    for row in np.flatnonzero(gaps)[:1]:
        raise InputError(
            f"y: row {row + 1} has no label (it holds {y[row]}; NaN is none). Give it one, or delete the row"
        )
    return replace(dataset, y=y)


def _array(name: str, x: Any, names: Sequence[str] | None) -> Dataset:
    try:
        array = np.asarray(x)
    except ValueError as error:
        raise InputError(f"x is not an array of rows of one length ({error})") from None
    if array.ndim < 2 or not array.size:
        raise InputError(f"x must be shaped (rows, features) and not be empty, but is shaped {array.shape}")
    if array.ndim == 2 and (array.dtype.kind in "OU" or names is not None):
        import pandas as pd

        return Dataset(name, from_frame(pd.DataFrame(array), names))
    if array.dtype.kind not in "biuf":
        raise InputError(f"x must hold numbers, not {array.dtype}")
    array = array.astype(np.uint8) if array.dtype == bool else array
    planes_first = array.ndim == 4 and array.shape[1] in (1, 3) and array.shape[3] > 4
    image = images.image_of((*array.shape[2:], array.shape[1]) if planes_first else array.shape[1:])
    return Dataset(name, array.reshape(len(array), -1), image=image, planes_first=planes_first)
