"""Reading a table from a file, by its suffix."""

import csv
import gzip
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from lutsmith.data import limits, spelling
from lutsmith.data.column import Meaning
from lutsmith.data.spelling import loosely
from lutsmith.data.table import Table, check_size, from_arrow, from_grid
from lutsmith.errors import InputError
from lutsmith.model.limits import check
from lutsmith.progress import log

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


def read_table(path: Path, names: Sequence[str] | None, expected: Collection[str]) -> Table:
    """The table in a file. `names` are the user's for its columns; `expected` are names likely to be in its header."""
    check("bytes", path.stat().st_size, limits.TABLE_BYTES)
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _parquet(path, names)
    if suffix in _WORKBOOKS:
        return _workbook(path, names, expected)

    from lutsmith.data import delimited

    if path.name.lower().removesuffix(".gz").endswith(".arff"):
        return _arff(delimited.decode(_content(path)), names)
    return delimited.read(_content(path), names, expected)


def _content(path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            content = file.read(limits.TABLE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"not a gzip file, or one that was cut short ({error})") from None
    check("or more bytes when unpacked", len(content), limits.TABLE_BYTES)
    return content


def _parquet(path: Path, names: Sequence[str] | None) -> Table:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_size(file.metadata.num_rows, file.metadata.num_columns)
            return from_arrow(file.read(), names)
    except pa.ArrowException as error:
        raise InputError(f"not a Parquet file, or one that was cut short ({error})") from None


def _workbook(path: Path, names: Sequence[str] | None, expected: Collection[str]) -> Table:
    """The first visible sheet of those whose top rows hold most of the expected names."""
    import python_calamine as calamine

    wanted = set(map(loosely, expected))

    def fit(rows: list[list]) -> int:
        return len(wanted & {loosely(str(cell)) for row in rows[:30] for cell in row})

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check("bytes when unpacked", sum(item.file_size for item in archive.infolist()), limits.WORKBOOK_BYTES)
        with calamine.CalamineWorkbook.from_path(path) as book:
            visible = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible
            ]
            opened = (book.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
            sheets = {sheet.name: rows for sheet in opened if (rows := sheet.to_python())}
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"not a workbook, or one that is locked or was cut short ({error})") from None
    if not sheets:
        raise InputError("it is empty")
    name = max(sheets, key=lambda name: fit(sheets[name]))
    if len(sheets) > 1:
        log.warning('%s has %d sheets. Reading "%s"', path, len(sheets), name)
    grid = [
        pa.array([spelling.of_number(cell) if isinstance(cell, float) else str(cell) for cell in cells], pa.string())
        for cells in zip(*sheets[name], strict=True)
    ]
    return from_grid(grid, names, expected, ".")


def _arff(text: str, names: Sequence[str] | None) -> Table:
    """Weka's format, dense or sparse. The header gives the names, and says which columns are categories."""
    parts = re.split(r"(?im)^[ \t]*@data\b.*$", text, maxsplit=1)
    attributes = re.findall(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)$", parts[0])
    if len(parts) != 2 or not attributes:
        raise InputError("not an ARFF file: it lacks @attribute or @data")
    blank = [_arff_cells(kind[1:].rsplit("}")[0])[0] if kind.startswith("{") else "0" for _, kind in attributes]
    rows = []
    for number, line in enumerate(map(str.strip, parts[1].split("\n")), parts[0].count("\n") + 1):
        if line.startswith("{"):
            given = dict(re.findall(rf"(\d+)\s+({_QUOTED}|[^,}}]+)", line))
            rows.append([_unquoted(given.get(str(index), zero)) for index, zero in enumerate(blank)])
        elif line and not line.startswith("%"):
            rows.append(_arff_cells(line))
            if len(rows[-1]) != len(attributes):
                raise InputError(f"line {number} has {len(rows[-1])} cells, but there are {len(attributes)} attributes")
    check_size(len(rows), len(attributes))
    grid = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)] or [pa.nulls(0)] * len(attributes)
    table = from_arrow(pa.table(grid, names=[_unquoted(name) for name, _ in attributes]), names)
    meanings: dict[str, Meaning] = {"{": "category", "n": "number", "r": "number", "i": "number", "d": "date"}
    declared = [meanings.get(kind[:1].lower()) for _, kind in attributes]
    return Table(tuple(replace(column, declared=kind) for column, kind in zip(table.columns, declared, strict=True)))


def _arff_cells(line: str) -> list[str]:
    quote = '"' if re.search(r'(^|,)\s*"', line) else "'"
    separator = "\t" if "\t" in line and "," not in line else ","
    return next(csv.reader([line], delimiter=separator, quotechar=quote, escapechar="\\", skipinitialspace=True), [""])


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word[:1] in ("'", '"') else word
