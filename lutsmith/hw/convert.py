"""The text of a core."""

from amaranth.back import rtlil as _rtlil
from amaranth.back import verilog as _verilog

from lutsmith.hw.core import Core
from lutsmith.logic.netlist import Netlist


def rtlil(netlist: Netlist, name: str = "core") -> str:
    """The core as an RTLIL module."""
    return _rtlil.convert(Core(netlist), name=name, emit_src=False)


def verilog(netlist: Netlist, name: str = "core") -> str:
    """The core as a vendor-neutral Verilog module."""
    return _verilog.convert(Core(netlist), name=name, emit_src=False)
