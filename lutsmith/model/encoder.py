"""The features of a network together: values to codes, and codes to the bits of the port `x`."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from lutsmith.errors import InputError
from lutsmith.model import limits
from lutsmith.model.feature import Feature, float32_code

_CELLS_A_CHUNK = 1 << 20


@dataclass(frozen=True)
class Image:
    """Says that the features are the pixels of an array shaped (height, width, planes), in C order."""

    height: int
    width: int
    planes: tuple[str, ...] = ("grey",)

    def __post_init__(self) -> None:
        object.__setattr__(self, "planes", tuple(self.planes))

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, len(self.planes)


@dataclass(frozen=True)
class Encoder:
    """Features in order. Feature 0 has the low bits of `x` and the first encoder bits."""

    features: tuple[Feature, ...]
    image: Image | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "features", tuple(self.features))
        limits.check("features", len(self.features), limits.FEATURES)
        limits.check("encoder bits", self.bits, limits.ENCODER_BITS)
        if not self.bits:
            raise InputError("the encoder has no thresholds and no categories, so a network has nothing to read")
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise InputError(f'{count} features are named "{name}"')
        if self.image and np.prod(self.image.shape) != len(self.features):
            raise InputError(f"an image of shape {self.image.shape} does not have {len(self.features)} features")

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def field_offsets(self) -> tuple[int, ...]:
        """Where each feature's field starts in `x`, and last the width of `x`."""
        return tuple(accumulate((feature.width for feature in self.features), initial=0))

    @cached_property
    def bit_offsets(self) -> tuple[int, ...]:
        """Where each feature's encoder bits start, and last their number."""
        return tuple(accumulate((feature.bits for feature in self.features), initial=0))

    @property
    def width(self) -> int:
        """The width of the port `x`."""
        return self.field_offsets[-1]

    @property
    def bits(self) -> int:
        """The number of encoder bits."""
        return self.bit_offsets[-1]

    @cached_property
    def code_type(self) -> np.dtype:
        """The narrowest integer type that holds every field."""
        lowest, highest = min(f.lowest for f in self.features), max(f.highest for f in self.features)
        return np.min_scalar_type(min(lowest, -highest - 1) if lowest < 0 or highest >= 2**32 else highest)

    def quantise(self, values: ArrayLike) -> np.ndarray:
        """Codes (rows, features) of numbers in the user's units. A category comes as its code; NaN is missing."""
        values = np.asarray(values)
        if values.ndim > 2:
            values = values.reshape(len(values), np.prod(values.shape[1:]))
        if values.ndim != 2:
            raise InputError(f"inputs must be shaped (rows, {len(self.features)}), not {values.shape}")
        if values.shape[1] != len(self.features):
            raise InputError(f"the model takes {len(self.features)} features, but the data has {values.shape[1]}")
        if values.dtype.kind not in "biuf":
            raise InputError(f"inputs must be numbers, not {values.dtype}")
        if self._is_code(values):
            return values.astype(self.code_type, copy=False)
        codes = np.empty(values.shape, self.code_type)
        step = max(1, _CELLS_A_CHUNK // len(self.features))
        for start in range(0, len(values), step):
            codes[start : start + step] = self._quantise(values[start : start + step].astype(np.float64), start)
        return codes

    def pack(self, codes: np.ndarray) -> np.ndarray:
        """The bits of `x`, shaped (rows, width), for codes shaped (rows, features)."""
        widths = np.diff(self.field_offsets)
        shifts = np.arange(self.width) - np.repeat(self.field_offsets[:-1], widths)
        return (np.repeat(codes, widths, axis=1) >> shifts.astype(codes.dtype) & 1).astype(np.uint8, copy=False)

    @cached_property
    def _quantiser(self) -> tuple[np.ndarray, ...]:
        """By feature: scale, lowest code, highest code, missing code or NaN, and whether it is a float32."""
        rows = [(f.scale, *f.code_range, f.missing_code, f.kind == "float32") for f in self.features]
        return tuple(np.array(rows, np.float64).T.copy())

    def _is_code(self, values: np.ndarray) -> bool:
        scale, low, high, _, is_float32 = self._quantiser
        if values.dtype.kind == "f" or (scale != 1).any() or is_float32.any() or not len(values):
            return False
        if (
            values.dtype.kind != "b"
            and low.max() <= np.iinfo(values.dtype).min <= np.iinfo(values.dtype).max <= high.min()
        ):
            return True
        return bool((values.min(axis=0) >= low).all() and (values.max(axis=0) <= high).all())

    def _quantise(self, values: np.ndarray, first_row: int) -> np.ndarray:
        scale, low, high, missing, is_float32 = self._quantiser
        with np.errstate(over="ignore"):
            codes = np.floor(values / scale)
        codes[:, is_float32 > 0] = float32_code(values[:, is_float32 > 0])
        codes = np.where(np.isnan(values), missing, np.clip(codes, low, high))
        if np.isnan(codes).any():
            row, column = np.argwhere(np.isnan(codes))[0]
            raise InputError(
                f'feature "{self.names[column]}": row {first_row + row + 1} is missing (NaN), and the model '
                "has no missing state for it. Fill the value in, or train on data with such gaps"
            )
        return codes
