"""The text of a core."""

from functools import lru_cache

from lutsmith.hw.module import module, signal_names
from lutsmith.logic import tables
from lutsmith.logic.netlist import Netlist, Role


def rtlil(netlist: Netlist, name: str = "core") -> str:
    """The Amaranth component `Core` as an RTLIL module."""
    from amaranth.back.rtlil import convert

    from lutsmith.hw.core import Core

    return convert(Core(netlist), name=name, emit_src=False)


def verilog(netlist: Netlist, name: str = "core") -> str:
    """The same core as a vendor-neutral Verilog-2001 module, a line for each cell.

    Amaranth's own Verilog takes a hundred times as long to write, and simulates several times slower.
    """
    names, outputs = signal_names(netlist), set(netlist.output_signals)
    lines, clocked = [], []
    for signal, cell in netlist.numbered():
        value = _expression(cell.table, len(cell.pins)).format(*[names[pin] for pin in cell.pins])
        if cell.role is Role.REGISTER:
            lines.append(f"reg {names[signal]} = 1'b0;")
            clocked.append(f"  {names[signal]} <= " + "rst ? 1'b0 : " * (signal in outputs) + f"{value};")
        else:
            lines.append(f"wire {names[signal]} = {value};")
    return module(netlist, name, lines + ["always @(posedge clk) begin", *clocked, "end"] * bool(clocked))


@lru_cache(maxsize=1 << 16)
def _expression(table: int, pins: int) -> str:
    """A table as operators over "{0}", "{1}", ..., by splitting on the top pin."""
    if not pins:
        return f"1'b{table}"
    all_ones, pin = tables.ones(pins - 1), f"{{{pins - 1}}}"
    low, high = table & all_ones, table >> (1 << pins - 1)
    when_low, when_high = _expression(low, pins - 1), _expression(high, pins - 1)
    if low == high:
        return when_low
    if low ^ high == all_ones:
        return {0: pin, all_ones: f"~{pin}"}.get(low, f"({pin} ^ {when_low})")
    if low in (0, all_ones):
        return f"(~{pin} | {when_high})" if low else f"({pin} & {when_high})"
    if high in (0, all_ones):
        return f"({pin} | {when_low})" if high else f"(~{pin} & {when_low})"
    return f"({pin} ? {when_high} : {when_low})"
