"""A table: named columns, from a grid of text, a DataFrame or Arrow."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lutsmith.data import limits, spelling
from lutsmith.data.column import Column, Meaning
from lutsmith.data.spelling import loosely
from lutsmith.errors import InputError, unknown
from lutsmith.model.limits import check
from lutsmith.progress import log

_SAMPLE_ROWS = 200


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of one length. Without a header, they are named 0, 1, ..."""

    columns: tuple[Column, ...]
    has_header: bool = True

    def __post_init__(self) -> None:
        if not self.columns or not len(self):
            raise InputError("it is empty: it has no rows of data")
        for name, count in Counter(self.names).most_common(1):
            if count > 1:
                raise InputError(f'{count} columns are named "{name}". Give each a name of its own')

    def __len__(self) -> int:
        return len(self.columns[0])

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def find(self, name: str) -> Column | None:
        """The column of this name, or else the one whose name is loosely the same."""
        alike = self._by_name.get(loosely(name), [])
        found = [column for column in alike if column.name == name] or alike
        if len(found) > 1:
            raise InputError(f'columns "{found[0].name}" and "{found[1].name}" could both be "{name}". Rename one')
        return found[0] if found else None

    def __getitem__(self, name: str) -> Column:
        column = self.find(name)
        if column is None:
            raise unknown("column", name, self.names) if self.has_header else no_header(len(self.columns))
        return column

    def without(self, column: Column) -> "Table":
        if len(self.columns) == 1:
            raise InputError(f'it has no column but the target, "{column.name}"')
        return Table(tuple(other for other in self.columns if other is not column), self.has_header)

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        groups: dict[str, list[Column]] = {}
        for column in self.columns:
            groups.setdefault(loosely(column.name), []).append(column)
        return groups


def no_header(width: int) -> InputError:
    return InputError(f"it has no header: its first row looks like data. Name its {width} columns with --columns")


def check_size(rows: int, columns: int) -> None:
    check("columns", columns, limits.COLUMNS)
    check("cells", rows * columns, limits.CELLS)


def from_grid(
    grid: list[pa.Array], names: Sequence[str] | None, expected: Collection[str], decimal: spelling.Decimal
) -> Table:
    """The table in columns of raw text, which may hold a title, empty rows and empty columns around it.

    `names` are the user's, for a grid without a header. `expected` are names that would mark a row as the header.
    """
    check_size(len(grid[0]), len(grid))
    filled = np.zeros(len(grid[0]), np.int32)
    for index, text in enumerate(grid):
        grid[index] = pc.utf8_trim(text, " \t\r\n\xa0\u202f\u200b\ufeff")
        filled += np.from_dlpack(pc.binary_length(grid[index])) > 0 if len(text) else 0
    if not filled.any():
        raise InputError("it is empty")
    if not filled.all():
        grid, filled = [spelling.select(text, filled > 0) for text in grid], filled[filled > 0]

    top = [text[:_SAMPLE_ROWS].to_pylist() for text in grid]
    wanted = {loosely(name) for name in (*expected, *(names or ()))}
    start = _title_rows(top, filled, wanted)
    first = [cells[start] for cells in top]
    has_header = _is_header(first, [text[start : start + _SAMPLE_ROWS] for text in grid], wanted, names is not None)
    if start:
        log.warning("Passing over a title of %d row(s): %r", start, next(cells[0] for cells in top if cells[0]))
    grid = [text[start + has_header :] for text in grid]
    if names is None or len(names) != len(grid):
        used = [i for i, text in enumerate(grid) if first[i] or spelling.matches(text, ".").any()]
        grid, first = [grid[i] for i in used], [first[i] for i in used]
    if names is None:
        header = [name or f"Unnamed: {i}" for i, name in enumerate(first)] if has_header else None
    else:
        header = _checked_names(names, len(grid))

    sample = pa.concat_arrays([text[:_SAMPLE_ROWS] for text in grid])
    decimal = spelling.decimal_mark(sample, decimal)
    columns = (Column(header[i] if header else str(i), text, None, decimal) for i, text in enumerate(grid))
    return Table(tuple(columns), header is not None)


def _title_rows(top: list[list[str]], filled: np.ndarray, wanted: set[str]) -> int:
    """How many rows at the top are so much emptier than the rest that they are a title."""
    full = filled[:_SAMPLE_ROWS].max()
    for row, count in enumerate(filled[: min(len(filled), 30)]):
        cells = [column[row] for column in top if column[row]]
        is_bare = all(re.fullmatch(r"[-+.,\deE]+", cell) for cell in cells)
        if count > full / 2 or is_bare or sum(loosely(cell) in wanted for cell in cells) > count / 2:
            return row
    return 0


def _is_header(first: list[str], top: list[pa.Array], wanted: set[str], names_given: bool) -> bool:
    """Whether the first row names the columns. `top` holds the first rows of each column, that one included."""
    known = sum(loosely(cell) in wanted for cell in first if not cell.isdigit())
    if known > (len(first) / 2 if names_given else 0):
        return True
    if "0" not in wanted and len(set(first)) == len(first) and wanted.issuperset(first):
        return True  # The names are numbers, such as years.
    digits = [cell for cell in first if cell.isdecimal()]
    if len(digits) > 1 and digits == list(map(str, range(len(digits)))) and not names_given:
        if digits == first:
            log.warning("Taking the first row, 0, 1, ..., as a header. If it is data, give --columns")
        return True  # As pandas names the columns of an array.
    text = pa.concat_arrays(top)
    is_gap = spelling.matches(text, spelling.MISSING_NUMBER)
    is_value = ~np.isnan(spelling.numbers(text, "either")[0]) | spelling.matches(text, spelling.DATE)
    is_gap, is_value = is_gap.reshape(len(top), -1), is_value.reshape(len(top), -1)
    is_word = ~is_gap & ~is_value
    numeric = (is_value[:, 1:].sum(axis=1) > is_word[:, 1:].sum(axis=1)) & ~is_gap[:, 0]
    if numeric.any():
        words = is_word[numeric, 0]
        return bool(words.all() and len(words) > 1) if names_given else bool(words.mean() >= 0.5)
    if names_given or is_value[:, 0].any():
        return False
    return sum(cell in cells[1:].to_pylist() for cell, cells in zip(first, top, strict=True)) <= len(first) / 2


def _checked_names(names: Sequence[str], width: int) -> list[str]:
    if len(names) != width:
        raise InputError(f"--columns gives {len(names)} names, but the table has {width} columns")
    return list(names)


def from_arrow(table: pa.Table, names: Sequence[str] | None) -> Table:
    """A table whose columns have types."""
    names = table.column_names if names is None else _checked_names(names, table.num_columns)
    return Table(tuple(_typed(name, cells) for name, cells in zip(names, table.columns, strict=True)))


def from_frame(frame: Any, names: Sequence[str] | None) -> Table:
    """A pandas DataFrame, without its index, or any other frame that Arrow takes, such as one of Polars."""
    if not hasattr(frame, "iloc"):
        return from_arrow(pa.table(frame), names)
    check_size(*frame.shape)
    series = [cells.astype("string") if cells.dtype == object else cells for _, cells in frame.items()]
    arrays = [pa.array(cells, from_pandas=True) for cells in series]
    return from_arrow(pa.table(arrays, names=[str(name).strip() for name in frame.columns]), names)


def _typed(name: str, cells: pa.ChunkedArray) -> Column:
    declared: Meaning | None = None
    if pa.types.is_dictionary(cells.type):
        declared, cells = "category", cells.cast(cells.type.value_type)
    kind = cells.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return Column(name, spelling.seconds_of(cells.to_numpy()), "date")
    if pa.types.is_duration(kind):
        return Column(name, cells.to_numpy() / np.timedelta64(1, "s"))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return Column(name, cells.cast(pa.float64(), safe=False).to_numpy(), declared)
    try:
        text = cells.cast(pa.string()).combine_chunks()
    except pa.ArrowException:
        raise InputError(f'column "{name}" holds {kind}, which is neither numbers, dates nor text') from None
    return Column(name, pc.utf8_trim_whitespace(text.fill_null("")), declared)
