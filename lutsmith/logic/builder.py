"""Making a Netlist, with constants folded, duplicates merged and dead cells removed on the way."""

from collections.abc import Callable, Mapping, Sequence

from lutsmith.logic import tables
from lutsmith.logic.netlist import FIRST_INPUT, ONE, ZERO, Cell, Netlist, Part, Role


class Builder:
    """Collects cells. Each method returns a signal, which may be an older one or a constant.

    Inverters cost nothing: a table that reads one takes the inversion into itself.
    """

    def __init__(self, inputs: int, part: Part = Part.NODES) -> None:
        self.inputs = range(FIRST_INPUT, FIRST_INPUT + inputs)
        self.cells: list[Cell] = []
        self.part = part
        self._known: dict[tuple[tuple[int, ...], int], int] = {}
        self._inverted: dict[int, int] = {}

    def append(self, pins: Sequence[int], table: int, role: Role = Role.TABLE) -> int:
        """Add a cell exactly as given."""
        self.cells.append(Cell(tuple(pins), table, self.part, role))
        return self.inputs.stop + len(self.cells) - 1

    def simplified(self, pins: Sequence[int], table: int) -> tuple[tuple[int, ...], int]:
        """The same function over sorted, distinct pins that it depends on, none a constant or an inverter."""
        sources = [self._inverted.get(pin, pin) for pin in pins]
        distinct = sorted(set(sources) - {ZERO, ONE})
        count, all_ones = len(distinct), tables.ones(len(distinct))
        if distinct != list(pins):
            inputs = [
                all_ones * pin
                if pin <= ONE
                else tables.variable(distinct.index(source), count) ^ (all_ones * (pin != source))
                for pin, source in zip(pins, sources, strict=True)
            ]
            table = tables.compose(table, inputs, all_ones)
        kept = tables.support(table, count)
        if len(kept) < count:
            return tuple(distinct[pin] for pin in kept), tables.select(table, count, kept)
        return tuple(distinct), table

    def table(self, pins: Sequence[int], table: int) -> int:
        """The signal of a truth table over these pins."""
        key = pins, table = self.simplified(pins, table)
        if not pins:
            return ONE if table else ZERO
        if key[1] == tables.WIRE and len(pins) == 1:
            return pins[0]
        if key not in self._known:
            complement = self._known.get((key[0], table ^ tables.ones(len(pins))))
            self._known[key] = self.append(pins, table) if complement is None else self.invert(complement)
            if len(pins) == 1:
                self._inverted[self._known[key]] = pins[0]
        return self._known[key]

    def function(self, pins: Sequence[int], function: Callable[..., object]) -> int:
        """The signal of a function that takes one 0 or 1 for each pin."""
        return self.table(pins, tables.tabulate(len(pins), function))

    def invert(self, signal: int) -> int:
        return self.table([signal], tables.NOT)

    def mux(self, select: int, when_zero: int, when_one: int) -> int:
        return self.table([select, when_zero, when_one], tables.MUX)

    def copy(self, netlist: Netlist, inputs: Sequence[int]) -> dict[str, list[int]]:
        """Add a netlist's cells, reading these signals as its inputs, and return its ports."""
        signals = [ZERO, ONE, *inputs]
        for cell in netlist.cells:
            self.part, pins = cell.part, [signals[pin] for pin in cell.pins]
            plain = cell.role is Role.TABLE
            signals.append(self.table(pins, cell.table) if plain else self.append(pins, cell.table, cell.role))
        return {name: [signals[signal] for signal in port] for name, port in netlist.outputs.items()}

    def finish(self, outputs: Mapping[str, Sequence[int]], latency: int = 0) -> Netlist:
        """The netlist of the cells that these outputs depend on."""
        first = self.inputs.stop
        live = [False] * (first + len(self.cells))
        for port in outputs.values():
            for signal in port:
                live[signal] = True
        for signal in reversed(range(first, len(live))):
            if live[signal]:
                cell = self.cells[signal - first]
                live[signal - 1] |= cell.role is Role.SUM
                for pin in cell.pins:
                    live[pin] = True
        renamed, cells = list(range(len(live))), list[Cell]()
        for signal, cell in enumerate(self.cells, first):
            if live[signal]:
                renamed[signal] = first + len(cells)
                cells.append(Cell(tuple([renamed[pin] for pin in cell.pins]), *cell[1:]))
        ports = {name: tuple(renamed[signal] for signal in port) for name, port in outputs.items()}
        return Netlist(len(self.inputs), tuple(cells), ports, latency)
