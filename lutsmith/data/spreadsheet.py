"""Writing tables in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]\d+(\.\d*)?")


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which a cell that a spreadsheet would run as a formula begins with an apostrophe."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return buffer.getvalue()


def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def to_markdown(rows: Sequence[Sequence[object]]) -> str:
    """A Markdown table whose first row is its header. None is an empty cell."""
    lines = ["| " + " | ".join(map(_markdown_cell, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]]) + "\n"


def _markdown_cell(cell: object) -> str:
    text = "" if cell is None else " ".join(str(cell).splitlines())
    return re.sub(r"[\\`*\[\]|~$]|\b_|_\b", r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;")
