"""A counterexample as the user sees it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from lutsmith.files import replacing
from lutsmith.model import ClassHead, Encoder, Network, reference
from lutsmith.verify.axis import Axis, Shown

_SHADES = " .:-=+*#%@"
_LEAST_PIXELS, _WIDEST_SKETCH = 64, 32


@dataclass(frozen=True)
class Witness:
    """Two inputs, in feature order and the user's units. A property of one input has y equal to x.

    `answers`, `scores` and `confidences` are the reference's, for x and then y.
    """

    x: list[Shown]
    y: list[Shown]
    differing: list[str]
    answers: list[Any]
    scores: list[list[int]]
    confidences: list[Fraction] | None
    features: tuple[str, ...] = field(repr=False)
    pixels: np.ndarray | None = field(repr=False, compare=False)  # (2, height, width, planes), from 0 to 1

    def rows(self) -> list[Sequence[object]]:
        """A table, with the features that differ marked. An image has only the answers."""
        rows: list[Sequence[object]] = [("", "x", "y", "")]
        for name, x, y in zip(self.features, self.x, self.y, strict=True) if self.pixels is None else ():
            rows.append((name, *("(missing)" if value is None else value for value in (x, y)), "<-" * (x != y)))
        answers = self.answers if self.confidences else [" ".join(f"{v:.4g}" for v in row) for row in self.answers]
        rows.append(("answer", *answers, ""))
        if self.confidences:
            rows += ("scores", *self.scores, ""), ("confidence", *self.confidences, "")
        return rows if self.differing else [row[:2] for row in rows]

    def sketch(self) -> Iterator[str]:
        """An image's x and y in characters, and the pixels that differ."""
        if self.pixels is not None:
            step = -(-self.pixels.shape[2] // _WIDEST_SKETCH)
            changed = (self.pixels[0] != self.pixels[1]).any(axis=2)
            shades = (self.pixels.mean(axis=3) * (len(_SHADES) - 1)).round().astype(int)
            height, width = changed.shape
            for row in range(0, height, step):
                x, y = ("".join(_SHADES[shade] for shade in image[row, ::step]) for image in shades)
                marks = (changed[row : row + step, at : at + step].any() for at in range(0, width, step))
                yield f"|{x}|{y}|{''.join(' o'[int(mark)] for mark in marks)}|"
            yield f"x, y, and the {len(self.differing)} values that differ"

    def draw(self, path: Path) -> None:
        """Write a picture: the two images and their difference, or else the table."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        with rc_context({"text.parse_math": False}), replacing(path) as scratch:
            if self.pixels is None:
                rows = [[str(cell) for cell in row] for row in self.rows()]
                rows = [row for row in rows if row[-1] or row[0] not in self.features] if len(rows) > 60 else rows
                figure = Figure(figsize=(8, 0.3 * len(rows[-60:])), layout="constrained")
                panel = figure.subplots()
                panel.set_axis_off()
                panel.table(rows[-60:], loc="center", cellLoc="left", edges="horizontal")
            else:
                figure = Figure(figsize=(9, 3.3), layout="constrained")
                images = self.pixels if self.pixels.shape[3] == 3 else self.pixels.mean(axis=3)
                *panels, difference = figure.subplots(1, 3, subplot_kw={"xticks": [], "yticks": []})
                for panel, image, name, answer in zip(panels, images, "xy", self.answers, strict=True):
                    panel.imshow(image, cmap="gray", vmin=0, vmax=1)
                    panel.set_title(f"{name}: {answer}")
                change = (self.pixels[1] - self.pixels[0]).mean(axis=2)
                most = abs(change).max() or 1
                difference.imshow(change, cmap="bwr", vmin=-most, vmax=most)
                difference.set_title(f"y − x: {len(self.differing)} values differ")
            figure.savefig(scratch)


def witness(network: Network, axes: Sequence[Axis], values: np.ndarray) -> Witness:
    """The witness for two inputs (2, features)."""
    encoder = network.encoder
    scores = network.scores(encoder.quantise(values))
    x, y = ([axis.shown(value) for axis, value in zip(axes, row, strict=True)] for row in values.tolist())
    differing = [name for name, a, b in zip(encoder.names, x, y, strict=True) if a != b]
    confidences = list(map(reference.confidence, scores)) if isinstance(network.head, ClassHead) else None
    answers = network.answers(scores).tolist()
    return Witness(x, y, differing, answers, scores.tolist(), confidences, encoder.names, _pixels(encoder, values))


def _pixels(encoder: Encoder, values: np.ndarray) -> np.ndarray | None:
    """A plain network does not say that it reads images. A square number of nameless, like fields is taken for one."""
    side = math.isqrt(len(encoder.names))
    is_square = side * side == len(encoder.names) >= _LEAST_PIXELS and encoder.names[-1] == str(side * side - 1)
    if not (encoder.image or (is_square and len({(f.kind, f.width) for f in encoder.features}) == 1)):
        return None
    pixels = np.nan_to_num(values).reshape(2, *(encoder.image.shape if encoder.image else (side, side, 1)))
    return (pixels - pixels.min()) / (np.ptp(pixels) or 1)
