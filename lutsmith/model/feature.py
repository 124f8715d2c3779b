"""One input of a network: its field in the circuit, and the encoder bits that it gives."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from lutsmith.errors import InputError, unknown
from lutsmith.model import limits

Kind = Literal["integer", "real", "date", "float32", "category"]


@dataclass(frozen=True)
class Feature:
    """A named field of `width` bits that holds an integer *code*.

    A value in the user's units becomes a code by its kind:

    - `integer`, `real`, `date` (seconds since 1970): floor(value / scale), saturated to the field.
    - `float32`: `float32_code(value)`, in a signed field of 32 bits.
    - `category`: the index in `categories`, then the missing code if there is one, then "other".

    A numeric feature gives the bit `code >= t` for each `t` of `thresholds`, in the order stored. If it
    `can_be_missing`, the field's lowest code means missing and values saturate just above it; a threshold
    at `lowest + 1` then tells the network whether there is a value.

    A category gives one bit a state, of which exactly one is set. All codes from `other_code` up are "other".
    """

    name: str
    width: int
    thresholds: tuple[int, ...] = ()
    kind: Kind = "integer"
    signed: bool = False
    scale: float = 1.0
    categories: tuple[str, ...] = ()
    can_be_missing: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "thresholds", tuple(map(int, self.thresholds)))
        object.__setattr__(self, "categories", tuple(self.categories))
        object.__setattr__(self, "width", int(self.width))
        object.__setattr__(self, "scale", float(self.scale))
        object.__setattr__(self, "signed", bool(self.signed))
        object.__setattr__(self, "can_be_missing", bool(self.can_be_missing))
        if self.kind not in get_args(Kind):
            raise unknown("kind of feature", self.kind, get_args(Kind))
        if fault := self._fault():
            raise InputError(f'feature "{self.name}": {fault}')

    def _fault(self) -> str | None:
        if not 1 <= self.width <= limits.FIELD_BITS:
            return f"its field is {self.width} bits wide, not 1 to {limits.FIELD_BITS}"
        if not (math.isfinite(self.scale) and self.scale > 0):
            return f"its scale is {self.scale}, not a positive number"
        if self.kind not in ("real", "date") and self.scale != 1:
            return f"a field of kind {self.kind} has no scale"
        if self.kind == "float32" and (self.width, self.signed) != (32, True):
            return "a float32 field is signed and 32 bits wide"
        if any(abs(threshold) >= 2**63 for threshold in self.thresholds):
            return "a threshold does not fit 64 bits"
        if self.kind != "category":
            return "a numeric feature has no categories" if self.categories else None
        limits.check(f'categories in "{self.name}"', len(self.categories), limits.CATEGORIES)
        if self.thresholds or self.signed:
            return "a category has no thresholds and no sign"
        if len(set(self.categories)) != len(self.categories):
            return "a category is listed twice"
        return f"{self.width} bits cannot hold its {self.bits} states" if self.other_code > self.highest else None

    @classmethod
    def category(cls, name: str, categories: tuple[str, ...], can_be_missing: bool = False) -> "Feature":
        """A categorical feature in the narrowest field that holds its states."""
        width = max(1, (len(categories) + can_be_missing).bit_length())
        return cls(name, width, kind="category", categories=categories, can_be_missing=can_be_missing)

    @property
    def lowest(self) -> int:
        """The lowest code that the field holds."""
        return -(1 << self.width - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        """The highest code that the field holds."""
        return self.lowest + (1 << self.width) - 1

    @property
    def missing_code(self) -> int | None:
        if not self.can_be_missing:
            return None
        return len(self.categories) if self.kind == "category" else self.lowest

    @property
    def other_code(self) -> int:
        """The code of rare and unseen categories."""
        return len(self.categories) + self.can_be_missing

    @property
    def code_range(self) -> tuple[int, int]:
        """The lowest and highest code that a value, as against a missing one, is given."""
        if self.kind == "category":
            return 0, self.other_code
        return self.lowest + self.can_be_missing, self.highest

    @property
    def bits(self) -> int:
        """How many encoder bits the feature gives."""
        return self.other_code + 1 if self.kind == "category" else len(self.thresholds)

    def value(self, code: int) -> int | float | str | None:
        """What a code stands for: the lowest number that has it, a category's name, or None for missing."""
        if code == self.missing_code:
            return None
        if self.kind == "category":
            return self.categories[code] if code < len(self.categories) else self._other_name()
        if self.kind == "float32":
            magnitude = float(np.int32(min(abs(code), _INFINITY_CODE)).view(np.float32))
            return -magnitude if code < 0 else magnitude
        return int(code) if self.kind == "integer" else code * self.scale

    def _other_name(self) -> str:
        name = "(other)"
        while name in self.categories:
            name = f"({name})"
        return name


_INFINITY_CODE = 0x7F80_0000


def float32_code(values: np.ndarray) -> np.ndarray:
    """The integers that sort as `values` do after rounding to float32. Both zeros get 0."""
    with np.errstate(over="ignore"):
        bits = np.asarray(values, np.float32).view(np.int32).astype(np.int64)
    return np.where(bits < 0, -(bits & 0x7FFF_FFFF), bits)
