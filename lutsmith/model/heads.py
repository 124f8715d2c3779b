"""Heads. Each splits the last layer into equal, consecutive blocks, and counts the ones in each: its score."""

import math
from dataclasses import dataclass

import numpy as np

from lutsmith.errors import InputError
from lutsmith.model import limits
from lutsmith.model.layer import frozen_integers

Label = int | float | str


@dataclass(frozen=True)
class ClassHead:
    """The class with the highest score wins; in a tie, the lowest. `classes` are the user's labels."""

    classes: tuple[Label, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", tuple(c.item() if isinstance(c, np.generic) else c for c in self.classes))
        limits.check("classes", len(self.classes), limits.CLASSES)
        if len(self.classes) < 2:
            raise InputError(f"a classifier needs at least two classes, not {len(self.classes)}")
        if len(set(self.names)) != len(self.classes):
            raise InputError("two classes have the same name")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self.classes))

    @property
    def label_width(self) -> int:
        return (len(self.classes) - 1).bit_length()


@dataclass(frozen=True, eq=False)
class ValueHead:
    """A number for each block: a controller's actions, or a regression.

    Output i has the signed word `words[i, score]`, which stands for `zeros[i] + word * scales[i]`.
    `words` is shaped (outputs, block + 1).
    """

    names: tuple[str, ...]
    words: np.ndarray
    scales: tuple[float, ...]
    zeros: tuple[float, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        object.__setattr__(self, "words", frozen_integers("the head's words", self.words, np.int32))
        object.__setattr__(self, "scales", tuple(map(float, self.scales)))
        object.__setattr__(self, "zeros", tuple(map(float, self.zeros)))
        if self.words.ndim != 2 or not 0 < len(self.names) == len(self.words) == len(self.scales) == len(self.zeros):
            raise InputError("a value head needs a name, a row of words, a scale and a zero for each output")
        if not all(map(math.isfinite, self.scales + self.zeros)) or min(self.scales) <= 0:
            raise InputError("a value head's scales must be positive, and its zeros finite")

    @property
    def word_width(self) -> int:
        """The bits of each word in the port `action`, in two's complement."""
        return max(int(self.words.max()), -1 - int(self.words.min())).bit_length() + 1

    def values(self, words: np.ndarray) -> np.ndarray:
        """Words (rows, outputs) in the user's units."""
        return np.array(self.zeros) + words * np.array(self.scales)


Head = ClassHead | ValueHead
