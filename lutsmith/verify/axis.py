"""One feature's values, cut into *buckets*: stretches in which no threshold, and no bound of a property, falls.

Buckets are held in the user's units. So each has a value that a real input can take, and there is no other code.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from lutsmith.model import Encoder, Feature, limits

Shown = int | float | str | None

EPOCH = datetime(1970, 1, 1)
_BUCKETS = 5_000
_LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True, eq=False)
class Axis:
    """Bucket b holds the values from `first[b]` to `last[b]`, and `codes[b]` is the code of the first.

    A numeric feature's buckets rise, after one of NaN if it can be missing. A category has one for each state.
    """

    feature: Feature
    first: np.ndarray
    last: np.ndarray
    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.first)

    @property
    def is_numeric(self) -> bool:
        return self.feature.kind != "category"

    def within(self, steps: int) -> np.ndarray:
        """Which buckets (x, y) are at most `steps` distinct thresholds apart. Categories and gaps stay as they are."""
        same = np.eye(len(self), dtype=bool)
        if not self.is_numeric:
            return same
        crossed = np.searchsorted(np.unique(self.feature.thresholds), self.codes, "right").astype(np.int32)
        present = ~np.isnan(self.first)
        return same | (abs(crossed[:, None] - crossed) <= min(steps, _BUCKETS**2)) & present[:, None] & present

    def differing(self) -> np.ndarray:
        """Which buckets (x, y) can hold different values."""
        return ~np.diag(~(self.first < self.last))

    def rising(self) -> np.ndarray:
        """Which buckets (x, y) have y no lower than x."""
        return np.eye(len(self), dtype=bool) | (self.first[:, None] <= self.first)

    def bucket_of(self, values: np.ndarray) -> np.ndarray:
        """The bucket of each value, as `Encoder.quantise` reads it."""
        if not self.is_numeric:
            codes = np.where(np.isnan(values), self.feature.missing_code or 0, values)
            return np.clip(codes, 0, len(self) - 1).astype(np.int64)
        gap = int(np.isnan(self.first[0]))
        return np.where(np.isnan(values), 0, gap + np.searchsorted(self.first[gap + 1 :], values, "right"))

    def value(self, bucket: int, high: bool = False) -> float:
        """A value that is short to write, near the bucket's low or high end."""
        first, last = float(self.first[bucket]), float(self.last[bucket])
        if self.feature.kind in ("integer", "category") or not first < last:
            return last if high else first
        if first == -_LARGEST or last == _LARGEST:  # Stay near the end that there is.
            edge = first if first != -_LARGEST else last if last != _LARGEST else 0.0
            span = max(abs(edge) / 8, 4 * self.feature.scale) if self.feature.kind != "date" else 86400.0
            first, last = max(first, edge - span), min(last, edge + span)
        third = last / 3 - first / 3
        first, last = (last - third, last) if high else (first, first + third)
        if first <= 0 <= last:
            return 0.0
        rounding, end = (ROUND_FLOOR, last) if high else (ROUND_CEILING, first)
        rounded = (float(Context(digits, rounding).create_decimal(repr(end))) for digits in range(1, 18))
        return next(value for value in rounded if first <= value <= last)

    def shown(self, value: float) -> Shown:
        """A value as the user writes it: a number, a date, a category's name, or None for missing."""
        if math.isnan(value):
            return None
        if not self.is_numeric:
            return self.feature.value(int(value))
        if self.feature.kind == "date" and -6e10 < value < 2.5e11 and value.is_integer():
            return (EPOCH + timedelta(seconds=value)).isoformat()
        return int(value) if self.feature.kind == "integer" and value.is_integer() else value


def cut_above(feature: Feature, value: float, inclusive: bool) -> float:
    """The least value of a feature that is at least `value`, or above it."""
    if feature.kind == "integer":
        return float(np.ceil(value) if inclusive else np.floor(value) + 1)
    return value if inclusive else math.nextafter(value, math.inf)


def axes(encoder: Encoder, cuts: Mapping[int, Sequence[float]] | None = None) -> list[Axis]:
    """The axis of each feature. `cuts` gives, by column, more values at which a bucket must begin."""
    result = []
    for column, (feature, edges) in enumerate(zip(encoder.features, _edges(encoder), strict=True)):
        if feature.kind == "category":
            codes = np.arange(feature.bits)
            result.append(Axis(feature, codes.astype(float), codes.astype(float), codes))
            continue
        is_whole = feature.kind == "integer"
        low, high = feature.code_range if is_whole else (-_LARGEST, _LARGEST)
        inner = np.unique([*edges, *(cuts or {}).get(column, ())])
        inner = inner[(inner > low) & (inner <= high)]
        limits.check(f'distinct thresholds of "{feature.name}" in a proof', len(inner), _BUCKETS)
        gap = [math.nan] * feature.can_be_missing
        first = np.array([*gap, low, *inner], float)
        last = np.array([*gap, *(inner - 1 if is_whole else np.nextafter(inner, -np.inf)), high], float)
        codes = np.nan_to_num(first, nan=feature.lowest) if is_whole else _codes(feature, first)
        result.append(Axis(feature, first, last, codes.astype(np.int64)))
    return result


def _codes(feature: Feature, values: np.ndarray) -> np.ndarray:
    if not feature.thresholds:  # Its codes decide nothing, and an encoder cannot be made of it alone.
        return np.zeros(len(values))
    return Encoder((feature,)).quantise(values[:, None])[:, 0]


def _edges(encoder: Encoder) -> list[np.ndarray]:
    """For each feature, the least value whose code reaches each threshold that some value reaches.

    The quantiser is asked, by bisection over all floats, so that its rounding is not modelled a second time.
    """
    edges = [np.array(feature.thresholds, float) for feature in encoder.features]
    columns = [i for i, feature in enumerate(encoder.features) if feature.kind != "integer" and feature.thresholds]
    if not columns:
        return edges
    part = Encoder(tuple(encoder.features[column] for column in columns))
    most = max(feature.bits for feature in part.features)
    wanted = np.stack([np.resize(np.array(feature.thresholds), most) for feature in part.features], axis=1)

    def floats(ranks: np.ndarray) -> np.ndarray:
        return np.copysign(abs(ranks).view(np.float64), ranks)

    high = np.full(wanted.shape, np.float64(np.inf).view(np.int64))
    low = -high
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        reached = part.quantise(floats(middle)) >= wanted
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    for column, found in zip(columns, floats(high).T, strict=True):
        edges[column] = found
    return edges
