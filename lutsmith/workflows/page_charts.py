"""The geometry of the page's line charts, in the units of an SVG of 460 by 260."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_ACROSS, _UP = (56, 446), (216, 12)


@dataclass(frozen=True)
class Line:
    label: str
    x: Sequence[float]
    y: Sequence[float]


@dataclass(frozen=True)
class Chart:
    """Each tick is a position and its text."""

    x_title: str
    y_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[Line]


def chart(x_title: str, y_title: str, lines: Sequence[Line]) -> Chart:
    """Lines in the data's units, placed between round ticks."""
    across, up = _ticks(np.concatenate([line.x for line in lines])), _ticks(np.concatenate([line.y for line in lines]))

    def placed(values: Sequence[float], ticks: list[float], ends: tuple[int, int]) -> list[float]:
        return np.interp(values, (ticks[0], ticks[-1]), ends).round(1).tolist()

    return Chart(
        x_title,
        y_title,
        list(zip(placed(across, across, _ACROSS), map("{:g}".format, across), strict=True)),
        list(zip(placed(up, up, _UP), map("{:g}".format, up), strict=True)),
        [Line(line.label, placed(line.x, across, _ACROSS), placed(line.y, up, _UP)) for line in lines],
    )


def _ticks(values: np.ndarray) -> list[float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    span = high - low or abs(high) or 1
    unit = 10 ** np.floor(np.log10(span / 6))
    step = next(unit * size for size in (1, 2, 5, 10, 20) if unit * size >= span / 6)
    first, last = int(np.floor(low / step + 1e-9)), int(np.ceil(high / step - 1e-9))
    return (np.arange(min(first, last - 1), last + 1) * step).tolist()
