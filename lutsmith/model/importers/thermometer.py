"""A peer's thermometer, `x > threshold` on floats, as integer thresholds that give the same bits."""

from dataclasses import dataclass

import numpy as np

from lutsmith.errors import InputError
from lutsmith.model import Encoder, Feature, Image, limits
from lutsmith.model.feature import float32_code


@dataclass(frozen=True)
class Inputs:
    """What the model is to take, and what its source was given: (value / divisor - mean) / scale.

    Values are unsigned integers of `bits` bits, or float32s if that is None.
    """

    bits: int | None = None
    divisor: float = 1
    mean: np.ndarray | float = 0
    scale: np.ndarray | float = 1

    def __post_init__(self) -> None:
        if self.bits is not None and not 1 <= self.bits <= 32:
            raise InputError(f"--input-bits must be from 1 to 32, not {self.bits}")
        if not 0 < self.divisor < np.inf:
            raise InputError(f"--divisor must be above 0, not {self.divisor}")
        if not (np.isfinite(self.mean).all() and np.isfinite(self.scale).all() and np.min(self.scale) > 0):
            raise InputError("its scaler has a mean that is not finite, or a scale that is not above 0")

    def given(self, codes: np.ndarray) -> np.ndarray:
        """What the source is given for codes (..., features)."""
        values = codes if self.bits else np.copysign(np.abs(codes).astype(np.int32).view(np.float32), codes)
        with np.errstate(over="ignore"):
            return ((values / self.divisor - self.mean) / self.scale).astype(np.float32)


def encoder(thresholds: np.ndarray, shape: tuple[int, ...], inputs: Inputs) -> Encoder:
    """Features for thresholds (features, T). Each becomes the lowest code that passes it, found by bisection."""
    limits.check("features", len(thresholds), limits.FEATURES)
    limits.check("encoder bits", thresholds.size, limits.ENCODER_BITS)
    if np.isnan(thresholds).any():
        raise InputError("a threshold is NaN")
    infinity = int(float32_code(np.array(np.inf)))
    lowest, highest = (0, 2**inputs.bits - 1) if inputs.bits else (-infinity, infinity)
    marks = thresholds.T.astype(np.float32)
    fails, passes = np.full(marks.shape, lowest - 1), np.full(marks.shape, highest + 1)
    while (is_open := passes - fails > 1).any():
        middle = ((fails + passes) // 2).clip(lowest, highest)
        above = inputs.given(middle) > marks
        fails, passes = np.where(is_open & ~above, middle, fails), np.where(is_open & above, middle, passes)
    features = (
        Feature(str(index), inputs.bits, row) if inputs.bits else Feature(str(index), 32, row, "float32", signed=True)
        for index, row in enumerate(passes.T.tolist())
    )
    return Encoder(tuple(features), Image(shape[1], shape[2]) if len(shape) == 3 and shape[0] == 1 else None)
