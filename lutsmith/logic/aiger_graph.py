"""And-inverter graphs, to and from a Netlist.

As in AIGER, a literal is twice a variable, plus 1 if inverted. Variable 0 is false, and the inputs come next.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from lutsmith.logic import tables
from lutsmith.logic.netlist import ONE, ZERO, Cell, Netlist, Part


@dataclass(frozen=True)
class Aig:
    """`gates[i]` holds the two literals that variable `inputs + 1 + i` is the AND of. Both come before it.

    Names are by position, and any may be absent.
    """

    inputs: int
    gates: tuple[tuple[int, int], ...]
    outputs: tuple[int, ...]
    input_names: dict[int, str]
    output_names: dict[int, str]

    def netlist(self) -> Netlist:
        """The same circuit, with all its outputs in the one port `outputs`."""

        def signal(literal: int) -> int:
            return (literal >> 1) + 1 if literal > 1 else ZERO

        cells = [Cell((signal(a), signal(b)), 1 << 3 - (a & 1) - 2 * (b & 1), Part.NODES) for a, b in self.gates]
        outputs = []
        for literal in self.outputs:
            if literal & 1:
                cells.append(Cell((signal(literal),), tables.NOT, Part.NODES))
            outputs.append(ONE + self.inputs + len(cells) if literal & 1 else signal(literal))
        return Netlist(self.inputs, tuple(cells), {"outputs": tuple(outputs)})


class AigBuilder:
    """Collects AND gates, with constants folded and duplicates merged. Each method returns a literal."""

    def __init__(self, inputs: int) -> None:
        self.inputs = range(2, 2 * inputs + 2, 2)
        self._gates: dict[tuple[int, int], int] = {}

    def both(self, a: int, b: int) -> int:
        if a < b:
            a, b = b, a
        if b == 0 or a == b ^ 1:
            return 0
        if b in (1, a):
            return a
        return self._gates.setdefault((a, b), self.inputs.stop + 2 * len(self._gates))

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def differ(self, a: int, b: int) -> int:
        return self.either(self.both(a & ~1, b | 1), self.both(a | 1, b & ~1)) ^ (a ^ b) & 1

    def table(self, pins: Sequence[int], table: int) -> int:
        """A truth table over these literals, by splitting on one pin after another."""
        count = len(pins)
        if table in (0, tables.ones(count)):
            return table & 1
        if table & 1:
            return self.table(pins, table ^ tables.ones(count)) ^ 1
        pin, low, high = _split(table, count)
        select, rest = pins[pin], [*pins[:pin], *pins[pin + 1 :]]
        when_low, when_high = self.table(rest, low), self.table(rest, high)
        if not low & ~high:
            return self.either(when_low, self.both(select, when_high)) if low != high else when_low
        if not high & ~low:
            return self.either(when_high, self.both(select ^ 1, when_low))
        if when_low == when_high ^ 1:
            return self.differ(select, when_low)
        return self.either(self.both(select, when_high), self.both(select ^ 1, when_low))

    def copy(self, aig: Aig, inputs: Sequence[int] | None = None) -> list[int]:
        """Add a graph over the same inputs, or over these literals, and return its outputs."""
        literals = [0, *(inputs or self.inputs)]
        for a, b in aig.gates:
            literals.append(self.both(literals[a >> 1] ^ a & 1, literals[b >> 1] ^ b & 1))
        return [literals[literal >> 1] ^ literal & 1 for literal in aig.outputs]

    def finish(self, outputs: Sequence[int]) -> Aig:
        """The graph, without names, of the gates that these outputs depend on."""
        live = {literal & ~1 for literal in outputs}
        for (a, b), literal in reversed(self._gates.items()):
            if literal in live:
                live.update((a & ~1, b & ~1))
        moved: dict[int, int] = {}

        def renamed(literal: int) -> int:
            return moved.get(literal & ~1, literal & ~1) | literal & 1

        gates: list[tuple[int, int]] = []
        for (a, b), literal in self._gates.items():
            if literal in live:
                moved[literal] = self.inputs.stop + 2 * len(gates)
                gates.append((renamed(a), renamed(b)))
        return Aig(len(self.inputs), tuple(gates), tuple(map(renamed, outputs)), {}, {})


@lru_cache(maxsize=1 << 16)
def _split(table: int, count: int) -> tuple[int, int, int]:
    """The pin that is cheapest to split on, and the tables over the other pins when it is 0 and 1."""
    choices = []
    for pin in range(count):
        low, high = (tables.cofactor(table, count, pin, value) for value in (0, 1))
        constant = bool({low, high} & {0, tables.ones(count)})
        gates = 1 if constant else 2 if low & high in (low, high) else 3
        halves = 1 if constant or low ^ high in (0, tables.ones(count)) else 2
        choices.append((low != high, halves, gates, -pin, low, high))
    *_, pin, low, high = min(choices)
    rest = tuple(other for other in range(count) if other != -pin)
    return -pin, tables.select(low, count, rest), tables.select(high, count, rest)


def port_names(netlist: Netlist) -> tuple[list[str], list[str]]:
    """A name for each input and each output bit, such as `x[0]` and `label[2]`."""
    outputs = [f"{name}[{bit}]" for name, port in netlist.outputs.items() for bit in range(len(port))]
    return [f"x[{bit}]" for bit in range(netlist.inputs)], outputs


def from_netlist(netlist: Netlist) -> Aig:
    """The plain conversion: each cell by itself, with registers as wires."""
    builder = AigBuilder(netlist.inputs)
    literals = [0, 1, *builder.inputs]
    for cell in netlist.cells:
        literals.append(builder.table([literals[pin] for pin in cell.pins], cell.table))
    graph = builder.finish([literals[signal] for signal in netlist.output_signals])
    inputs, outputs = port_names(netlist)
    return Aig(graph.inputs, graph.gates, graph.outputs, dict(enumerate(inputs)), dict(enumerate(outputs)))
