"""Rows of data with their labels, wherever they came from."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lutsmith.data.table import Table, no_header
from lutsmith.errors import InputError
from lutsmith.model import Image


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Some rows of a source.

    `whole` is a Table without its target, a matrix (rows, features), or a vector of pictures' paths. `index` picks
    this set's rows from it. A part keeps the whole so that a column's type, range and gaps are those of the whole
    file, while thresholds and categories come from the part alone.
    """

    name: str
    whole: Table | np.ndarray
    y: np.ndarray | None = None
    image: Image | None = None
    test: "Dataset | None" = None
    target: str | None = None
    index: np.ndarray | None = None
    planes_first: bool = False  # Whether the matrix holds pictures plane by plane, as torch does.

    def __len__(self) -> int:
        return len(self.whole if self.index is None else self.index)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self)} rows>"

    def take(self, indices: ArrayLike) -> "Dataset":
        """These rows, given as positions or as a mask."""
        positions = np.arange(len(self))[np.asarray(indices) if np.size(indices) else slice(0)]
        index = positions if self.index is None else self.index[positions]
        return replace(self, y=None if self.y is None else self.y[positions], test=None, index=index)

    def own(self, cells: np.ndarray) -> np.ndarray:
        """This set's rows of an array that has one for each row of the whole."""
        return cells if self.index is None else cells[self.index]

    def labels(self) -> np.ndarray:
        """`y`, or an error that says how to give it."""
        if self.y is not None:
            return self.y
        if isinstance(self.whole, Table) and not self.whole.has_header:
            raise InputError(f"{self.name}: {no_header(len(self.whole.columns))}, and the label's with --target")
        if isinstance(self.whole, Table):
            example = self.whole.names[-1]
            raise InputError(f'{self.name}: name the column that holds the label, as in --target "{example}"')
        if self.whole.ndim == 1:
            raise InputError(f"{self.name} has no labels: put the pictures of each class in a folder of its name")
        raise InputError(f'{self.name} has no labels: give "y" beside "x"')
