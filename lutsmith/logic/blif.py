"""A Netlist as BLIF, with one `.names` table for each cell."""

from lutsmith.logic import tables
from lutsmith.logic.aiger_graph import port_names
from lutsmith.logic.cover import cover
from lutsmith.logic.netlist import Netlist


def blif(netlist: Netlist, name: str = "core") -> str:
    """The text of a combinational model, with registers as wires. `name` must be an identifier."""
    inputs, outputs = port_names(netlist)
    signals = ["zero", "one", *inputs, *(f"n{index}" for index in range(len(netlist.cells)))]
    lines = [f".model {name}", f".inputs {' '.join(inputs)}", f".outputs {' '.join(outputs)}"]
    lines += ".names zero", ".names one", "1"
    for signal, cell in netlist.numbered():
        count = len(cell.pins)
        kept = tables.support(cell.table, count)
        lines.append(" ".join([".names", *(signals[cell.pins[pin]] for pin in kept), signals[signal]]))
        for cube in cover(tables.select(cell.table, count, kept), len(kept)):
            values = dict(cube)
            lines.append(f"{''.join(str(values.get(pin, '-')) for pin in range(len(kept)))} 1".lstrip())
    for output, signal in zip(outputs, netlist.output_signals, strict=True):
        lines += f".names {signals[signal]} {output}", "1 1"
    return "\n".join([*lines, ".end", ""])
