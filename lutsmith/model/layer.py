"""A layer of lookup tables."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lutsmith.errors import InputError

PINS = range(2, 7)


def frozen_integers(name: str, values: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """A read-only copy of an array of whole numbers. Values that `dtype` would change are refused."""
    values = np.asarray(values)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold whole numbers, not {values.dtype}")
    with np.errstate(invalid="ignore"):
        copy = values.astype(dtype, order="C")
    if (copy != values).any():
        raise InputError(f"{name} holds {values[copy != values][0]}, which is out of range or not a whole number")
    return np.frombuffer(copy.tobytes(), dtype).reshape(copy.shape)


@dataclass(frozen=True, eq=False)
class Layer:
    """Nodes of k pins each.

    `wiring` (nodes, k) holds signal numbers. Signals count the encoder's bits first and then each layer's nodes,
    so a pin may read anything earlier. `tables` (nodes, 2**k) holds 0 or 1; pin 0 is the low bit of the address.
    """

    wiring: np.ndarray
    tables: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "wiring", frozen_integers("wiring", self.wiring, np.int32))
        object.__setattr__(self, "tables", frozen_integers("a table", self.tables, np.uint8))
        if self.wiring.ndim != 2 or not self.nodes:
            raise InputError(f"wiring must be shaped (nodes, pins) with at least one node, not {self.wiring.shape}")
        if self.pins not in PINS:
            raise InputError(f"nodes have {self.pins} pins, and must have {PINS[0]} to {PINS[-1]}")
        if self.tables.shape != (self.nodes, 2**self.pins):
            raise InputError(f"tables must be shaped {(self.nodes, 2**self.pins)}, not {self.tables.shape}")
        if self.tables.max() > 1:
            raise InputError(f"a table holds {self.tables.max()}, not 0 or 1")

    @property
    def nodes(self) -> int:
        return len(self.wiring)

    @property
    def pins(self) -> int:
        return self.wiring.shape[1]

    def packed_tables(self) -> np.ndarray:
        """Each table as a uint64, whose bit a is the entry at address a."""
        packed = np.zeros((self.nodes, 8), np.uint8)
        packed[:, : max(1, 2**self.pins // 8)] = np.packbits(self.tables, axis=1, bitorder="little")
        return packed.view("<u8")[:, 0]
