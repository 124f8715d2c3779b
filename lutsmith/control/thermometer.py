"""A controller's thresholds: where they lie, and the fixed-point fields that make them cheap to compare."""

import numba
import numpy as np

from lutsmith.model import Feature
from lutsmith.train.thresholds import Thresholds

_TAIL = 0.002
_EVEN_SHARE = 0.4  # Of the thresholds, these lie evenly, so that rare states are told apart too.
_KNOTS = 128


class Thermometer:
    """`count` thresholds for each observation, which follow the distribution of what is observed.

    An observation's code is floor(value / scale), with a power of two as the scale, such that the thresholds span at
    most 2**resolution codes. Each threshold is rounded to the largest power of two within the gap to its
    neighbours, since a comparator need not read the bits below its threshold's lowest 1.
    """

    def __init__(self, observations: int, count: int, resolution: int) -> None:
        self.places = np.zeros((observations, count + 2))  # With both ends of the range.
        self._resolution, bits = resolution, observations * count
        features = np.repeat(np.arange(observations), count)
        self.stage = Thresholds(features, np.zeros(bits), np.full(bits, 2**15 - 1), np.ones(bits), learned=False)

    def follow(self, sample: np.ndarray, rate: float) -> None:
        """Move the thresholds part of the way to where a sample (observations, rows) wants them."""
        shares, wanted = np.linspace(0, 1, _KNOTS), np.linspace(0, 1, self.places.shape[1])
        picks = (np.linspace(_TAIL, 1 - _TAIL, _KNOTS) * sample.shape[1]).astype(int)
        for places, knots in zip(self.places, np.sort(sample)[:, picks].astype(float), strict=True):
            even = (knots - knots[0]) / (knots[-1] - knots[0] or 1)
            places += rate * (np.interp(wanted, shares + _EVEN_SHARE * (even - shares), knots) - places)
        self.refresh()

    def refresh(self) -> None:
        """Work out the fields and the integer thresholds from `places`."""
        spans = np.maximum(np.ptp(self.places, axis=1), np.maximum(abs(self.places).max(axis=1) * 2.0**-16, 2.0**-40))
        self._scales = np.exp2(np.ceil(np.log2(spans)) - self._resolution)[:, None]
        places = self.places / self._scales
        grains = np.exp2(np.floor(np.log2(np.maximum((places[:, 2:] - places[:, :-2]) / 2, 1))))
        self._codes = (np.round(places[:, 1:-1] / grains) * grains).astype(np.int64)
        self._bases = self._codes.min(axis=1, keepdims=True) - 1
        self.stage.starts[:] = (self._codes - self._bases).ravel()
        self.stage.refresh()

    def levels(self, observations: np.ndarray) -> np.ndarray:
        """What the stage takes for observations (observations, rows): their codes, less a base."""
        return _levels(observations, self._scales, self._bases)

    def freeze(self, names: list[str], wired: np.ndarray) -> tuple[list[Feature], np.ndarray]:
        """The narrowest fields for the bits that are `wired`, and each such bit's number among theirs."""
        features, numbers, first = [], np.zeros(self._codes.shape, int), 0
        for index, (name, keep) in enumerate(zip(names, wired.reshape(self._codes.shape), strict=True)):
            codes, places = np.unique(self._codes[index, keep], return_inverse=True)
            numbers[index, keep], first = first + places, first + len(codes)
            features.append(field(name, codes, self._scales[index, 0]))
        return features, numbers.ravel()


@numba.njit(cache=True)
def _levels(observations: np.ndarray, scales: np.ndarray, bases: np.ndarray) -> np.ndarray:
    levels = np.empty(observations.shape, np.int16)
    for index in range(len(levels)):
        gain, base = 1 / scales[index, 0], float(bases[index, 0])  # Exact, for a power of two.
        for row in range(observations.shape[1]):
            levels[index, row] = np.int32(min(max(observations[index, row] * gain - base, 0.0), 2.0**15 - 1))
    return levels


def field(name: str, codes: np.ndarray, scale: float) -> Feature:
    """The narrowest field in which these rising thresholds all cut."""
    if not len(codes):
        return Feature(name, 1, kind="real")
    grain = int(np.bitwise_or.reduce(codes))
    grain = grain & -grain or 1
    low, high = int(codes[0]) // grain - 1, int(codes[-1]) // grain
    width = max(high, -1 - low).bit_length() + (low < 0)
    return Feature(name, width, tuple(codes // grain), "real", signed=low < 0, scale=scale * grain)
