"""Rows of data as levels: small whole numbers that keep all that the encoder can tell apart.

Codes that fit a byte, such as pixels, are their own levels. A wider code's level is its rank among its feature's
thresholds. Either way, each encoder bit says whether one level lies in a range.
"""

from dataclasses import replace

import numpy as np

from lutsmith import data
from lutsmith.model import Encoder, Feature
from lutsmith.train.kernels.inputs import SQUARE
from lutsmith.train.places import Signals
from lutsmith.train.thresholds import Thresholds

_FINE_THRESHOLDS = 127
_FIXED = 1e-6  # The width of a threshold that must not move.


class Levels:
    """The levels of an encoder's features. `marks[f][n]` is the lowest code of level n + 1."""

    def __init__(self, dataset: data.Dataset, encoding: data.Encoding, learned: bool) -> None:
        self.encoder = finest = data.fit_encoder(dataset, encoding)
        if learned and any(
            feature.kind in ("real", "date", "float32") or feature.width > 8 for feature in finest.features
        ):
            # Learned thresholds need room to move, so they start in the fields of a much finer encoder.
            finest = data.fit_encoder(dataset, replace(encoding, thresholds=_FINE_THRESHOLDS, method="quantile"))
            pairs = zip(self.encoder.features, finest.features, strict=True)
            self.encoder = replace(finest, features=tuple(_in_field(*pair) for pair in pairs))
        self.learned, self.are_codes = learned, self.encoder.code_type == np.uint8
        self.marks = [
            np.arange(1, own.highest + 1)
            if self.are_codes or own.kind == "category"
            else np.union1d(own.thresholds, fine.thresholds).astype(np.int64)
            for own, fine in zip(self.encoder.features, finest.features, strict=True)
        ]

    def of(self, dataset: data.Dataset) -> np.ndarray:
        """Levels (rows, features), padded with features to a multiple of `SQUARE`."""
        codes = self.encoder.quantise(data.values(dataset, self.encoder))
        rows, features = codes.shape
        levels = np.zeros((rows, features + -features % SQUARE), np.min_scalar_type(max(map(len, self.marks))))
        if self.are_codes:
            levels[:, :features] = codes
        else:
            for index, marks in enumerate(self.marks):
                levels[:, index] = np.searchsorted(marks, codes[:, index], side="right")
        return levels

    def teach_other(self, levels: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> None:
        """Call a few cells of each category "other", so that unseen categories meet a state that was trained."""
        for index, feature in enumerate(self.encoder.features):
            if feature.kind == "category":
                levels[rows[rng.random(len(rows)) < 0.005], index] = feature.other_code

    def stage(self, levels: np.ndarray) -> Thresholds:
        """The stage that makes encoder bits of levels like these."""
        bits: list[tuple[int, float, int, float]] = []
        deviations = levels.std(axis=0)
        for index, (feature, marks) in enumerate(zip(self.encoder.features, self.marks, strict=True)):
            if feature.kind == "category":
                bits += [(index, state - 0.5, state, _FIXED) for state in range(feature.bits)]
                continue
            width = max(1.0, deviations[index] / np.sqrt(1 + feature.bits))
            for threshold, rank in zip(feature.thresholds, np.searchsorted(marks, feature.thresholds), strict=True):
                tells_missing = feature.can_be_missing and threshold == feature.lowest + 1
                bits.append((index, rank + 0.5, len(marks), _FIXED if tells_missing else width))
        features, starts, highs, widths = np.array(bits).T
        return Thresholds(features, starts, highs, widths, self.learned)

    def signals(self, shares: np.ndarray) -> Signals:
        """The encoder's bits, given how often each is set. Constant ones are never drawn, nor an image's rarest."""
        image, sizes = self.encoder.image, np.diff(self.encoder.bit_offsets)
        weights = np.sqrt(shares * (1 - shares)) if (shares * (1 - shares)).any() else np.ones(len(shares))
        if not image:
            return replace(
                Signals.in_a_line(len(shares)), weights=np.where(weights > 0, np.maximum(weights, weights.max() / 2), 0)
            )
        pixels, by_pixel = (
            Signals.on_grid(np.arange(len(sizes)).reshape(image.shape)),
            sizes.reshape(-1, len(image.planes)),
        )
        grid = (
            np.arange(len(shares)).reshape(image.height, image.width, -1) if (by_pixel == by_pixel[0]).all() else None
        )
        return Signals(np.repeat(pixels.places, sizes, axis=0), weights, grid)

    def freeze(self, stage: Thresholds) -> Encoder:
        """The encoder with the stage's thresholds."""
        if not self.learned:
            return self.encoder
        lows = np.split(stage.lows, self.encoder.bit_offsets[1:-1])
        features = (
            feature if feature.kind == "category" else replace(feature, thresholds=marks[own - 1])
            for feature, marks, own in zip(self.encoder.features, self.marks, lows, strict=True)
        )
        return replace(self.encoder, features=tuple(features))


def _in_field(feature: Feature, field: Feature) -> Feature:
    """A feature's thresholds in another field."""
    if feature.kind == "category" or not field.thresholds:
        return feature
    values = [[feature.value(code)] for code in feature.thresholds[feature.can_be_missing :]]
    codes = Encoder((field,)).quantise(np.array(values, float).reshape(-1, 1)).ravel().clip(field.thresholds[0])
    return replace(field, thresholds=field.thresholds[: field.can_be_missing] + tuple(codes))
