"""Printing a command's result, for a person or as JSON."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any, NoReturn

import typer


def finish(result: Any, as_json: bool, describe: Callable[[], Iterable[str]]) -> NoReturn:
    """Print a workflow's result and exit with its `status`, which is 0 if it has none.

    A result is a dataclass. Its JSON keys are its fields, less those declared with `repr=False`.
    """
    print(json.dumps(result, default=_plain) if as_json else "\n".join(describe()))
    raise typer.Exit(getattr(result, "status", 0))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, Fraction):
        return f"{value.numerator}/{value.denominator}"
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    """Lines of aligned columns. Control characters in a cell are shown as escapes."""
    cells = [[text if (text := str(cell)).isprintable() else repr(text) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
