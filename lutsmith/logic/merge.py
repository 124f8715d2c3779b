"""Merging small tables into their readers, wherever that saves area."""

from lutsmith.logic import chains, tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.fabric import PORTABLE, Fabric
from lutsmith.logic.netlist import Cell, Netlist, Role


def merge(netlist: Netlist, fabric: Fabric) -> Netlist:
    """The same combinational circuit in fewer LUTs. No path gets longer."""
    if fabric is PORTABLE:
        return netlist
    cells = dict(netlist.numbered())
    readers: dict[int, set[int]] = {signal: set() for signal in range(netlist.signals)}
    for signal, cell in cells.items():
        for pin in cell.pins:
            readers[pin].add(signal)
    kept = set(netlist.output_signals)

    def dissolve(signal: int) -> None:
        source = cells[signal]
        merged, saving = {}, fabric.areas[len(source.pins)]
        for reader in readers[signal]:
            cell = _substituted(cells[reader], signal, source, fabric)
            if cell is None:
                return
            merged[reader] = cell
            if cell.role is Role.TABLE:
                saving += fabric.areas[len(cells[reader].pins)] - fabric.areas[len(cell.pins)]
        if saving > 0:
            for reader, cell in [*merged.items(), (signal, source._replace(pins=(), table=0))]:
                for pin in cells[reader].pins:
                    readers[pin].discard(reader)
                for pin in cell.pins:
                    readers[pin].add(reader)
                cells[reader] = cell

    # Each cell in turn takes in its smallest sources first, which is optimal on a tree (Kundu and Misra's
    # partitioning). A source with several readers must fit all of them, so those wait for the later rounds.
    for most_readers in (1, 2, len(cells), len(cells)):
        for signal in cells:
            sources = {pin for pin in cells[signal].pins if pin in cells and cells[pin].role is Role.TABLE} - kept
            for source in sorted(sources, key=lambda pin: (len(cells[pin].pins), pin)):
                if len(readers[source]) <= most_readers and signal == max(readers[source], default=None):
                    dissolve(source)

    builder = Builder(netlist.inputs)
    return builder.finish(builder.copy(Netlist(netlist.inputs, tuple(cells.values()), netlist.outputs), builder.inputs))


def _substituted(reader: Cell, signal: int, source: Cell, fabric: Fabric) -> Cell | None:
    """The reader with the source's table in place of one of its pins, if the fabric can build that."""
    carry_in = reader.pins[:1] if reader.role is not Role.TABLE else ()
    operands = sorted({*reader.pins[len(carry_in) :], *source.pins} - {signal})
    if signal in carry_in or len(operands) > (fabric.pins if carry_in else fabric.widest):
        return None
    pins = (*carry_in, *operands)
    all_ones = tables.ones(len(pins))
    values = {pin: tables.variable(index, len(pins)) for index, pin in enumerate(operands, len(carry_in))}
    values[signal] = tables.compose(source.table, [values[pin] for pin in source.pins], all_ones)
    inputs = [tables.variable(0, len(pins))] * len(carry_in) + [values[pin] for pin in reader.pins[len(carry_in) :]]
    table = tables.compose(reader.table, inputs, all_ones)
    if reader.role is Role.TABLE:
        used = tables.support(table, len(pins))
        return reader._replace(pins=tuple(pins[pin] for pin in used), table=tables.select(table, len(pins), used))
    fits = reader.role is Role.SUM or chains.setting(fabric, table, len(operands))
    return reader._replace(pins=pins, table=table) if fits else None
