"""What a network in training is made of: stages, their parameters, and the arrays that they work in.

Stages run on NumPy arrays shaped (signals, columns) through the fused kernels, and import no torch.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from lutsmith import model
from lutsmith.train.kernels import LANES


class Mode(Enum):
    LEARN = auto()  # Keep what the backward pass needs.
    LOOK = auto()  # The same tables, with no noise and nothing kept.
    FROZEN = auto()  # Compute what the frozen network will.


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An empty array that starts on a cache line."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    space = np.empty(size + 64, np.uint8)
    start = -space.ctypes.data % 64
    return space[start : start + size].view(dtype).reshape(shape)


def padded(samples: int) -> int:
    """The columns that hold this many samples."""
    return max(1, -(-samples // LANES)) * LANES


class Workspace:
    """The arrays of one forward and backward pass. Using it again saves allocating them.

    If only the first `samples` columns hold samples, the rest are padding and must get no gradient.
    """

    def __init__(self, mode: Mode = Mode.LEARN, samples: int | None = None) -> None:
        self.mode, self.samples = mode, samples
        self.kept: dict[object, Any] = {}
        self._arrays: dict[object, np.ndarray] = {}

    def array(self, name: object, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
        key = name, shape, dtype
        if (array := self._arrays.get(key)) is None:
            array = self._arrays[key] = aligned(shape, dtype)
        return array

    def beside(self, other: np.ndarray, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
        """An array that only the next stage will read. Two of a shape take turns, which keeps them in the cache."""
        array = self.array("even", shape, dtype)
        return self.array("odd", shape, dtype) if array.base is other.base else array

    def output(self, stage: object, x: np.ndarray, rows: int, dtype: DTypeLike) -> np.ndarray:
        """An array for what a stage makes of `x`."""
        shape = rows, x.shape[1]
        return self.array(stage, shape, dtype) if self.mode is Mode.LEARN else self.beside(x, shape, dtype)


@dataclass(eq=False)
class Parameter:
    """Numbers that are learned. They stay within ±limit; `moments` are Adam's."""

    value: np.ndarray
    group: Literal["tables", "wiring", "thresholds"]
    limit: float = np.inf
    learning: bool = True
    gradient: np.ndarray = field(init=False)
    moments: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        start, self.value = self.value, aligned(self.value.shape, np.float32)
        self.value[:] = np.clip(start, -self.limit, self.limit)
        self.gradient = aligned(start.shape, np.float32)
        self.moments = np.zeros((2, *start.shape), np.float32)

    def copy_rows(self, sources: np.ndarray, targets: np.ndarray) -> None:
        self.value[targets], self.moments[:, targets] = self.value[sources], self.moments[:, sources]


class Frozen:
    """The layers of a frozen network, as they are added."""

    def __init__(self, inputs: int) -> None:
        self.signals = inputs
        self.layers: list[model.Layer] = []

    def add(self, pins: np.ndarray, tables: np.ndarray) -> np.ndarray:
        """Add each of `tables` at each position of `pins` (nodes, k, positions), and return the new signals."""
        nodes, k, positions = pins.shape
        self.layers.append(model.Layer(pins.transpose(0, 2, 1).reshape(-1, k), np.repeat(tables, positions, axis=0)))
        self.signals += nodes * positions
        return np.arange(self.signals - nodes * positions, self.signals).reshape(nodes, positions)


class Stage:
    """A step from signals to signals. This base holds other stages, its `parts`, and runs them in order."""

    def __init__(self, *parts: "Stage") -> None:
        self.parts = parts
        self._first_learner = next((index for index, part in enumerate(parts) if part.learns), len(parts))

    def forward(self, x: np.ndarray, work: Workspace) -> np.ndarray:
        for part in self.parts:
            x = part.forward(x, work)
        return x

    def backward(self, gradient: np.ndarray, work: Workspace, wanted: bool = False) -> np.ndarray:
        """Fill the parameters' gradients from the output's. Return the input's if it is `wanted`, else anything."""
        for index in reversed(range(0 if wanted else self._first_learner, len(self.parts))):
            gradient = self.parts[index].backward(gradient, work, wanted or index > self._first_learner)
        return gradient

    def advance(self, progress: float) -> None:
        """Follow the schedules after a step of the optimiser. `progress` runs from 0 to 1 over training."""
        for part in self.parts:
            part.advance(progress)

    def refresh(self) -> None:
        """Bring what follows from the parameters and the state up to date, after they were changed from outside."""
        for part in self.parts:
            part.refresh()

    def freeze(self, signals: np.ndarray, frozen: Frozen) -> np.ndarray:
        """Add this stage's nodes, given the signals (inputs, positions) that it reads, and return its outputs'."""
        for part in self.parts:
            signals = part.freeze(signals, frozen)
        return signals

    def own_parameters(self) -> dict[str, Parameter]:
        return {}

    def own_state(self) -> dict[str, np.ndarray]:
        """The arrays other than parameters that training changes, or that were drawn at random."""
        return {}

    def walk(self) -> Iterator["Stage"]:
        """This stage and all within it, in the order in which they run."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def parameters(self) -> list[Parameter]:
        return [parameter for stage in self.walk() for parameter in stage.own_parameters().values()]

    @property
    def learns(self) -> bool:
        return bool(self.own_parameters()) or any(part.learns for part in self.parts)

    def state(self) -> dict[str, np.ndarray]:
        """Every array that a resumed run needs, by name. Writing into them restores a state."""
        arrays: dict[str, np.ndarray] = {}
        for index, stage in enumerate(self.walk()):
            arrays |= {f"{index}.{name}": array for name, array in stage.own_state().items()}
            for name, parameter in stage.own_parameters().items():
                arrays |= {f"{index}.{name}": parameter.value, f"{index}.{name}.moments": parameter.moments}
        return arrays
