"""The [encoder] table of a recipe. What it leaves unsaid follows the data."""

import math
from dataclasses import dataclass, field
from typing import Literal

from lutsmith.errors import InputError
from lutsmith.model import limits

Method = Literal["supervised", "quantile", "uniform", "gaussian", "rounding"]

_MOST_THRESHOLDS = 4096


@dataclass(frozen=True)
class ColumnEncoding:
    """What one column does differently. `thresholds` is how many, or the thresholds in the column's own units."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 - read by the recipe

    kind: Literal["number", "date", "category", "ignore"] | None = None
    thresholds: int | tuple[float, ...] | None = None
    method: Method | None = None
    missing: bool | None = None

    def __post_init__(self) -> None:
        _check_thresholds(self.thresholds)


@dataclass(frozen=True)
class Encoding:
    """How values become bits. docs/data.md describes each key."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 - read by the recipe

    thresholds: int | tuple[float, ...] | None = None
    method: Method | None = None
    missing: bool = False
    categories: int = 64
    planes: tuple[str, ...] | None = None
    size: tuple[int, int] | None = None
    columns: dict[str, ColumnEncoding] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _check_thresholds(self.thresholds)
        if not 1 <= self.categories <= limits.CATEGORIES:
            raise InputError(f"categories must be from 1 to {limits.CATEGORIES:,}, not {self.categories}")
        if self.planes is not None and not 0 < len(set(self.planes)) == len(self.planes):
            raise InputError("planes must name at least one plane, and each only once")
        if self.size is not None and min(self.size) < 1:
            raise InputError(f"size must be a height and a width of at least 1, not {list(self.size)}")


def _check_thresholds(thresholds: int | tuple[float, ...] | None) -> None:
    if thresholds is None:
        return
    count = thresholds if isinstance(thresholds, int) else len(thresholds)
    if not 1 <= count <= _MOST_THRESHOLDS:
        raise InputError(f"thresholds must give from 1 to {_MOST_THRESHOLDS:,} thresholds, not {count}")
    if not isinstance(thresholds, int) and not all(map(math.isfinite, thresholds)):
        raise InputError("thresholds must be finite numbers")
