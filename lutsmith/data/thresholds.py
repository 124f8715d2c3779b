"""Where a number's thresholds go, and the field that holds it.

Each method gives a window for each threshold, and the threshold is the number in it with the most trailing zero bits.
A comparator reads no bit below its threshold's lowest one, so these mostly take one LUT, or none.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Literal

import numpy as np

from lutsmith.data.encoding import Method
from lutsmith.model import Feature
from lutsmith.model.feature import float32_code

Window = tuple[float, float]
"""A threshold may lie above the first number, up to and including the second."""

_BINS = 1024


def place(values: np.ndarray, classes: np.ndarray | None, count: int, method: Method, whole: bool) -> list[float]:
    """At most `count` thresholds for these values, in order. `classes` are indices, which `supervised` needs."""
    known = np.isfinite(values)
    ordered = np.sort(values[known]).astype(np.float64)
    if not len(ordered) or ordered[0] == ordered[-1]:
        return []
    if method == "supervised" and classes is not None:
        windows = _windows(ordered, _splits(ordered, values[known], classes[known], (count + 1) // 2), count)
    elif method in ("supervised", "quantile"):
        windows = _windows(ordered, [], count)
    else:
        marks = _marks(ordered, count, method)
        step = np.diff(marks).min(initial=ordered[-1] / 2 - ordered[0] / 2)
        reach = max(step / (256 if method == "rounding" else 8), 0.5 * whole)
        windows = [(mark - reach, mark + reach) for mark in marks.tolist()]
    thresholds = {_roundest(low, high, whole) for low, high in windows}
    return sorted(threshold for threshold in thresholds if ordered[0] < threshold <= ordered[-1])


def _marks(ordered: np.ndarray, count: int, method: Method) -> np.ndarray:
    shares = np.arange(1, count + 1) / (count + 1)
    if method == "gaussian":
        return ordered.mean() + ordered.std() * np.array([NormalDist().inv_cdf(share) for share in shares])
    if method == "rounding":
        shares = (np.arange(count) + 0.5) / count
    return ordered[0] * (1 - shares) + ordered[-1] * shares


def _edges(ordered: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` positions at which the value rises, about evenly spread over the rows."""
    rises = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
    if len(rises) <= count:
        return rises
    # A value that most rows share, such as 0, counts for no more than a few bins' worth of rows.
    weights = np.minimum(np.diff(rises, prepend=0), np.diff(rises, append=len(ordered)).sum() / count + 1).cumsum()
    marks = np.arange(1, count + 1) / (count + 1) * (weights[-1] + min(len(ordered) - rises[-1], weights[-1] / count))
    return rises[np.unique(np.searchsorted(weights, marks).clip(max=len(rises) - 1))]


def _windows(ordered: np.ndarray, splits: list[int], count: int) -> list[Window]:
    """Windows at these positions, and at quantiles for the rest. Each reaches over some of the rows beside it."""
    edges = _edges(ordered, count)
    for split in splits[: len(edges)]:  # Each split takes the place of the quantile nearest to it.
        edges = np.delete(edges, abs(edges - split).argmin())
    edges = np.union1d(edges, np.array(splits, int))
    sizes = np.diff(edges, prepend=0, append=len(ordered))
    reach = (np.minimum(sizes[:-1], sizes[1:]) * np.where(np.isin(edges, splits), 0.02, 0.35)).astype(int)
    return list(zip(ordered[edges - 1 - reach].tolist(), ordered[edges + reach].tolist(), strict=True))


def _splits(ordered: np.ndarray, values: np.ndarray, classes: np.ndarray, count: int) -> list[int]:
    """Positions at which the mix of classes jumps, among the splits of a tree on this one feature.

    Where the mix changes smoothly, quantiles serve a network better than a tree's splits do, and cost less.
    """
    edges = _edges(ordered, _BINS)
    bins = np.searchsorted(ordered[edges], values, side="right")
    below = np.zeros((len(edges) + 2, classes.max() + 1))
    np.add.at(below, (bins + 1, classes), 1)
    below = below.cumsum(axis=0)

    def purity(counts: np.ndarray) -> np.ndarray:
        return (counts**2).sum(axis=-1) / counts.sum(axis=-1)

    def best(first: int, end: int) -> Iterable[tuple[float, int, int, int]]:
        if end - first > 1:
            left, both = below[first + 1 : end] - below[first], below[end] - below[first]
            gains = purity(left) + purity(both - left) - purity(both)
            yield -gains.max(), first, first + 1 + int(gains.argmax()), end

    def jumps(middle: int) -> bool:
        """Whether the rows just to either side differ by much, and by more than chance."""
        rows, reach = below.sum(axis=1), max(20, len(values) // 30)
        first, end = np.searchsorted(rows, [rows[middle] - reach + 1, rows[middle] + reach])
        left, right = below[middle] - below[max(0, first - 1)], below[min(end, len(rows) - 1)] - below[middle]
        count, mixed = (left + right).sum(), purity(left + right)
        return bool(purity(left) + purity(right) - mixed > max(0.1, 12 / count) * (count - mixed) > 0)

    heap, chosen = list(best(0, len(edges) + 1)), list[int]()
    while heap and len(chosen) < count:
        _, first, middle, end = heapq.heappop(heap)
        chosen.append(middle)
        for candidate in (*best(first, middle), *best(middle, end)):
            heapq.heappush(heap, candidate)
    return [int(edges[middle - 1]) for middle in chosen if jumps(middle)]


def _roundest(low: float, high: float, whole: bool) -> float:
    """The multiple of the highest power of two in a window. A real one keeps clear of the window's ends."""
    if not whole and low < (inner := high - (high / 4 - low / 4)):
        low, high = low + (high - inner), inner
    if low < 0 <= high or low >= high:
        return min(0.0, high) if low < 0 else high
    step = 2.0 ** (math.frexp(max(abs(low), abs(high)))[1] - 1)
    while math.floor(high / step) * step <= low and (step > 1 or not whole):
        step /= 2
    return math.floor(high / step) * step


def integer_feature(name: str, thresholds: Sequence[float], low: int, high: int, missing: bool) -> Feature:
    """A field that holds whole numbers from `low` to `high` as they are."""
    return _feature(name, "integer", [math.ceil(threshold) for threshold in thresholds], low, high, 1.0, missing)


def real_feature(name: str, kind: Literal["real", "date"], thresholds: Sequence[float], missing: bool) -> Feature:
    """The narrowest fixed-point field that tells the thresholds apart, or a float32 if that would be a wide one."""
    scale = min((_lowest_bit(threshold) for threshold in thresholds if threshold), default=1.0)
    with np.errstate(over="ignore"):
        widest = 31 if np.array_equal(np.array(thresholds, np.float32), thresholds) else 48
    if kind == "real" and max(map(abs, thresholds), default=0) >= scale * 2.0**widest:
        codes = [-(2**31) + 1] * missing + np.unique(float32_code(np.array(thresholds))).tolist()
        return Feature(name, 32, tuple(codes), "float32", signed=True, can_be_missing=missing)
    codes = [round(threshold / scale) for threshold in thresholds]
    return _feature(name, kind, codes, min(codes, default=1) - 1, max(codes, default=0), scale, missing)


def _lowest_bit(number: float) -> float:
    numerator, denominator = number.as_integer_ratio()
    return (numerator & -numerator) / denominator


def _feature(
    name: str,
    kind: Literal["integer", "real", "date"],
    codes: list[int],
    low: int,
    high: int,
    scale: float,
    missing: bool,
) -> Feature:
    low, high = min([low, *(code - 1 for code in codes)]) - missing, max([high, *codes])
    width = max(high, -low - 1).bit_length() + 1 if low < 0 else max(1, high.bit_length())
    has_value = [(-(1 << width - 1) if low < 0 else 0) + 1] * missing
    return Feature(name, width, tuple(sorted({*has_value, *codes})), kind, low < 0, scale, can_be_missing=missing)
