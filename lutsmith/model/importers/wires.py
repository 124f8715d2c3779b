"""Building layers from arrays of signal numbers, which are indexed and reshaped just as the source's tensors are."""

import numpy as np

from lutsmith.errors import InputError
from lutsmith.model import limits
from lutsmith.model.layer import PINS, Layer

ZERO = -1
"""The signal number of a constant 0, such as padding."""

_MULTIPLEXER = np.array([0, 1, 0, 1, 0, 0, 1, 1])


class Wires:
    """The layers so far, after `signals` encoder bits."""

    def __init__(self, signals: int) -> None:
        self.layers: list[Layer] = []
        self._signals = signals

    def nodes(self, pins: np.ndarray, tables: np.ndarray) -> np.ndarray:
        """Add nodes, and return their signals (...). `pins` is (..., k), and `tables` broadcasts to (..., 2**k)."""
        *shape, count = pins.shape
        if tables.shape[-1] != 2**count:
            raise InputError(f"a node of {count} pins has a table of {tables.shape[-1]} entries")
        limits.check("nodes", sum(layer.nodes for layer in self.layers) + pins.size // count, limits.NODES)
        if count < PINS[0]:
            return self.nodes(np.concatenate([pins, pins], axis=-1), np.concatenate([tables, tables], axis=-1))
        if count > PINS[-1]:
            halves = self.nodes(pins[..., None, :-1].repeat(2, axis=-2), tables.reshape(*tables.shape[:-1], 2, -1))
            return self.nodes(np.concatenate([halves, pins[..., -1:]], axis=-1), _MULTIPLEXER)
        pins = pins.reshape(-1, count)
        tables = np.broadcast_to(tables.astype(np.uint8), (*shape, 2**count)).reshape(len(pins), -1)
        real_pins = ((pins != ZERO) @ (1 << np.arange(count))).astype(np.uint8)
        addresses = np.arange(2**count, dtype=np.uint8) & real_pins[:, None]
        self.layers.append(Layer(pins.clip(min=0), np.take_along_axis(tables, addresses, axis=1)))
        self._signals += len(pins)
        return np.arange(self._signals - len(pins), self._signals).reshape(shape)

    def any(self, pins: np.ndarray) -> np.ndarray:
        """The OR over the last axis."""
        while pins.shape[-1] > 1:
            groups = -(-pins.shape[-1] // PINS[-1])
            size = -(-pins.shape[-1] // groups)
            pins = padded(pins, [(0, groups * size - pins.shape[-1])])
            pins = self.nodes(pins.reshape(*pins.shape[:-1], groups, size), np.arange(2**size) > 0)
        return pins[..., 0]

    def finish(self, votes: np.ndarray) -> tuple[Layer, ...]:
        """The layers, of which the last holds these signals in order."""
        if not self.layers or not np.array_equal(
            votes, np.arange(self._signals - self.layers[-1].nodes, self._signals)
        ):
            self.nodes(votes[:, None], np.array([0, 1]))
        return tuple(self.layers)


def padded(signals: np.ndarray, margins: list[tuple[int, int]]) -> np.ndarray:
    """With zeros before and after each of the last axes."""
    shape = np.array(signals.shape)
    shape[-len(margins) :] += np.sum(margins, axis=1)
    limits.check("signals", int(shape.prod(dtype=float)), limits.NODES)
    return np.pad(signals, [(0, 0)] * (signals.ndim - len(margins)) + margins, constant_values=ZERO)


def picked(signals: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """The signals of a flat vector at these indices."""
    for index in indices[(indices < 0) | (indices >= signals.size)][:1]:
        raise InputError(f"a pin reads input {index}, but its layer is given {signals.size} inputs")
    return signals.ravel()[indices]
