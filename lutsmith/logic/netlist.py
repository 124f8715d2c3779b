"""The bit-level circuit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from lutsmith.logic import tables

ZERO, ONE, FIRST_INPUT = 0, 1, 2


class Part(StrEnum):
    """Where a cell's area is counted."""

    ENCODER = "encoder"
    NODES = "nodes"
    HEAD = "head"


class Role(StrEnum):
    """How a device builds a cell. A reader that only wants the circuit's meaning may ignore it."""

    TABLE = "table"
    REGISTER = "register"  # A wire that takes one clock.
    CARRY = "carry"  # A link of a carry chain; see logic.chains.
    SUM = "sum"  # The other output of the link that comes just before it.


class Cell(NamedTuple):
    """A truth table, as in logic.tables, over the signals on its pins."""

    pins: tuple[int, ...]
    table: int
    part: Part
    role: Role = Role.TABLE


@dataclass(frozen=True)
class Netlist:
    """Cells in an order in which each comes after those that it reads.

    Signals are numbered: ZERO, ONE, the `inputs` bits of `x` from FIRST_INPUT, and then one for each cell.
    `outputs` gives each port's signals, low bit first. Every path to an output passes `latency` registers.
    """

    inputs: int
    cells: tuple[Cell, ...]
    outputs: Mapping[str, tuple[int, ...]]
    latency: int = 0

    @property
    def first_cell(self) -> int:
        """The signal of `cells[0]`."""
        return FIRST_INPUT + self.inputs

    @property
    def signals(self) -> int:
        return self.first_cell + len(self.cells)

    @property
    def output_signals(self) -> list[int]:
        """The signals of all ports, in order."""
        return [signal for port in self.outputs.values() for signal in port]

    def numbered(self) -> Iterator[tuple[int, Cell]]:
        """Each cell, with the signal that it drives."""
        return enumerate(self.cells, self.first_cell)

    def driver(self, signal: int) -> Cell | None:
        """The cell that drives a signal, if it is no constant and no input."""
        return self.cells[signal - self.first_cell] if signal >= self.first_cell else None

    def cells_of(self, signals: range) -> tuple[Cell, ...]:
        return self.cells[signals.start - self.first_cell : signals.stop - self.first_cell]

    def read_signals(self) -> set[int]:
        """The signals that a cell or a port reads."""
        return {pin for cell in self.cells for pin in cell.pins}.union(self.output_signals)

    def used_inputs(self) -> list[int]:
        """The bits of `x` that something reads."""
        return sorted(signal - FIRST_INPUT for signal in self.read_signals() if FIRST_INPUT <= signal < self.first_cell)

    def trace(self, x: np.ndarray) -> list[int]:
        """Every signal's settled value for bits shaped (rows, inputs). Bit r of each integer belongs to row r."""
        all_ones = (1 << len(x)) - 1
        columns = np.packbits(x, axis=0, bitorder="little").T
        values = [0, all_ones, *(int.from_bytes(column.tobytes(), "little") for column in columns)]
        for cell in self.cells:
            values.append(tables.compose(cell.table, [values[pin] for pin in cell.pins], all_ones))
        return values

    def evaluate(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The settled bits (rows, width) of each port, for bits shaped (rows, inputs)."""
        values, size = self.trace(x), (len(x) + 7) // 8
        ports = {}
        for name, port in self.outputs.items():
            packed = np.frombuffer(b"".join(values[signal].to_bytes(size, "little") for signal in port), np.uint8)
            ports[name] = np.unpackbits(packed.reshape(len(port), size), axis=1, count=len(x), bitorder="little").T
        return ports


def fields(bits: np.ndarray, width: int, signed: bool = False) -> np.ndarray:
    """The numbers (rows, fields) in a port's bits (rows, fields * width)."""
    weights = 1 << np.arange(width, dtype=np.int64)
    if signed:
        weights[-1] *= -1
    return bits.reshape(len(bits), bits.shape[1] // width, width) @ weights
