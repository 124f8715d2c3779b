"""Text with separators: CSV, TSV and their kin.

Three libraries do the plumbing: Beautiful Soup decodes the bytes, CleverCSV finds the separator, and Arrow splits the
cells. Arrow hands over each row of another length, so none is lost or padded unseen.
"""

import csv
import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from lutsmith.data import spelling
from lutsmith.data.table import Table, check_size, from_grid
from lutsmith.errors import InputError
from lutsmith.progress import log

_SAMPLE_CHARACTERS = 1 << 19
_SAMPLE_LINES = 60
_SEPARATORS = ",;\t|"


def decode(content: bytes) -> str:
    """Text by its byte-order mark, or else as UTF-8, or else as Windows-1252."""
    if not content:
        raise InputError("it is empty")
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    if "\0" in text[:_SAMPLE_CHARACTERS]:
        raise InputError("it is not text. Tables are read from CSV, TSV, Excel, Parquet and ARFF, by their suffix")
    return text


def read(content: bytes, names: Sequence[str] | None, expected: Collection[str]) -> Table:
    """The table in the content of a text file."""
    text = decode(content)
    del content
    separator, width = _sniff(text, expected)
    if separator == " ":
        text = re.sub(r'(?m)("[^"\n]*")|^ +| +(?=\r?$| )', r"\1", text)
    elif f'{separator} "' in text[:_SAMPLE_CHARACTERS]:
        text = re.sub(rf'({re.escape(separator)}) +(?="[^"])', r"\1", text)
    has_commas = separator != "," and re.search(r"\d,\d", text[:_SAMPLE_CHARACTERS])
    decimal: spelling.Decimal = "either" if separator == ";" or has_commas else "."
    content = text.encode()
    del text
    grid = split(content, separator, width)
    del content
    return from_grid(grid, names, expected, decimal)


def _sniff(text: str, expected: Collection[str]) -> tuple[str, int]:
    """The separator, and the number of cells in most rows."""
    lines = [line for line in re.split(r"\r\n?|\n", text[:_SAMPLE_CHARACTERS]) if line.strip(" \t,;")]
    if not lines:
        raise InputError("it is empty")
    lines = (lines[:-1] or lines if len(text) > _SAMPLE_CHARACTERS else lines)[:_SAMPLE_LINES]
    name = spelling.loosely(lines[0].strip('"'))
    if name in map(spelling.loosely, expected) and name not in spelling.loosely("".join(lines[1:5])):
        return "\t", 1  # One column, whose name or numbers may hold spaces and commas.
    rows = re.sub(r'"[^"]*"', "x", "\n".join(lines)).split("\n")
    present = [mark for mark in _SEPARATORS if any(mark in row for row in rows)]
    if len(present) == 1 and all(present[0] in row for row in rows):
        separator = present[0]  # There is no choice to make, and CleverCSV takes a tenth of a second to import.
    else:
        import clevercsv

        sample = "\n".join(re.sub(" +", " ", re.sub("['~]", "", row).strip(" ")) for row in rows)
        dialect = clevercsv.Detector().detect(sample, delimiters=[*present, " "])
        separator = dialect.delimiter if dialect and dialect.delimiter else ","
    widths = [len(row.split()) if separator == " " else row.count(separator) + 1 for row in rows]
    return separator, max(set(widths), key=lambda width: (widths.count(width), width))


def split(content: bytes, separator: str, width: int) -> list[pa.Array]:
    """Columns of text. Rows of another width are a title if they come first; later they are refused."""
    check_size(1, width)
    titles: list[str] = []
    faults: list[pyarrow.csv.InvalidRow] = []
    passed = 0

    def odd_row(row: pyarrow.csv.InvalidRow) -> str:
        nonlocal passed
        passed += 1
        if row.text.strip(f" \t\x1a{separator}"):
            if row.number != passed:
                faults.append(row)
                return "error"
            titles.append(row.text)
        return "skip"

    names = [str(index) for index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=odd_row),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not faults:
            raise InputError(f"its cells cannot be told apart. Is a quote left open? ({error})") from None
        row = faults[0]
        line = content.count(b"\n", 0, content.find(b"\n" + row.text.encode() + _line_end(content)) + 1) + 1
        raise InputError(
            f"line {line if line > 1 else row.number} has {row.actual_columns} cells, and most have {width}: "
            f'{row.text[:80]!r}. Put quotes around a cell that holds "{separator}"'
        ) from None
    grid = []
    while table.num_columns:
        grid.append(pa.concat_arrays(table.column(0).chunks) if table.num_rows else pa.nulls(0, pa.string()))
        table = table.remove_column(0)
    if b'"' in content and len(grid[0]):
        _check_quotes(grid, separator, content[-100:].rstrip().endswith(b'"'))
    return _with_odd_header(grid, titles, separator)


def _check_quotes(grid: list[pa.Array], separator: str, ends_in_quote: bool) -> None:
    """A stray quote turns the rows after it into one cell, and may still leave the right number of cells."""
    cell = f"[^{separator}\\n]*"
    whole_row = rf"\n{cell}([{separator}]{cell}){{{len(grid) - 1}}}\n"
    for text in grid:
        swallows = spelling.matches(text, whole_row) if 3 < len(grid) <= 1000 else np.zeros(len(text), bool)
        swallows[-1] |= text is grid[-1] and not ends_in_quote and "\n" in text[-1].as_py()
        for row in np.flatnonzero(swallows)[:1]:
            raise InputError(f"a quote is left open near line {row + 1}, before {text[row].as_py()[:40]!r}")


def _line_end(content: bytes) -> bytes:
    return b"\r" if b"\r\n" in content[:_SAMPLE_CHARACTERS] else b"\n"


def _with_odd_header(grid: list[pa.Array], titles: list[str], separator: str) -> list[pa.Array]:
    """Put back a header that is one cell short or long: R names no index, and some rows end in a separator."""
    cells = next(csv.reader(titles[-1:], delimiter=separator), [])
    if len(cells) > len(grid) and not any(cells[len(grid) :]):
        cells = cells[: len(grid)]
    elif len(cells) == len(grid) - 1 > 1:
        if not spelling.matches(grid[-1], r"\S").any():
            cells = [*cells, ""]
        elif len(grid[0].unique()) == len(grid[0]):
            cells = ["", *cells]
        else:
            raise InputError(f"its first row has {len(cells)} cells, and most have {len(grid)}: {titles[-1][:80]!r}")
    elif len(cells) > max(2, len(grid) / 2):
        raise InputError(f"its first row has {len(cells)} cells, and most have {len(grid)}: {titles[-1][:80]!r}")
    if len(cells) == len(grid):
        titles = titles[:-1]
        grid = [pa.concat_arrays([pa.array([cell]), text]) for cell, text in zip(cells, grid, strict=True)]
    if titles:
        log.warning("Passing over a title of %d line(s): %r", len(titles), titles[0][:80])
    return grid
