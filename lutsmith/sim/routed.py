"""The netlist that nextpnr writes after routing, as a Verilog module with a core's ports.

The core was routed between the registers of `fpga.harness`. These are cut away: the ports take their places.
What remains are the logic cells as they were packed, with the tables that go into a bitstream. Wires take no time.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from lutsmith.errors import ToolError
from lutsmith.logic.netlist import Netlist

_HARNESS_INPUT = re.compile(r"in_(?:x_(\d+)|rst)(?:_DFFLC)?")
_HARNESS_OUTPUT = re.compile(r"out_([a-z]+)_(\d+)_q")
_PADS = {"TRELLIS_IO": "O", "SB_IO": "D_IN_0"}
_BUFFERS = {
    "DCCA": ("CLKI", "CLKO"),
    "SB_GB": ("USER_SIGNAL_TO_GLOBAL_BUFFER", "GLOBAL_BUFFER_OUTPUT"),
}
# Settings that would change a cell's meaning, with the values that are modelled here.
_MODELLED = {
    "MODE": ("LOGIC", "CCU2"),
    "CCU2_INJECT1": ("NO",),
    "CEMUX": ("1",),
    "CLKMUX": ("CLK",),
    "LSRMUX": ("LSR",),
    "LSRMODE": ("LSR",),
    "REGSET": ("RESET",),
    "SRMODE": ("LSR_OVER_CE",),
    **dict.fromkeys(("ASYNC_SR", "SET_NORESET", "NEG_CLK", "CARRY_ENABLE"), ("0",)),
}


def verilog(routed: Mapping[str, Any], netlist: Netlist) -> str:
    """The module `core`, from the JSON of the routed design around this netlist."""
    (module,) = routed["modules"].values()
    outputs = {
        net["bits"][0]: f"{found[1]}[{found[2]}]"
        for name, net in module["netnames"].items()
        if (found := _HARNESS_OUTPUT.fullmatch(name))
    }
    nets = {bit for cell in module["cells"].values() for bits in cell["connections"].values() for bit in bits}
    lines = [f"wire n{net};" for net in sorted(nets)]
    for index, (name, cell) in enumerate(module["cells"].items()):
        if cell["type"] not in _PADS:
            lines += _Cell(name, cell, f"c{index}", outputs).statements()
        elif netlist.latency and name.startswith("clk$"):
            lines.append(f"assign n{cell['connections'][_PADS[cell['type']]][0]} = clk;")
    ports = ["input clk", "input rst"] * bool(netlist.latency) + [f"input [{netlist.inputs - 1}:0] x"]
    ports += [f"output [{len(signals) - 1}:0] {name}" for name, signals in netlist.outputs.items()]
    return "\n  ".join([f"module core ({', '.join(ports)});", *lines]) + "\nendmodule\n"


class _Cell:
    def __init__(self, name: str, cell: Mapping[str, Any], label: str, outputs: Mapping[int, str]) -> None:
        self.name, self.type, self.label, self.outputs = name, cell["type"], label, outputs
        self.settings = {key: str(value).strip() for key, value in cell["parameters"].items()}
        self.nets = {port: bits[0] for port, bits in cell["connections"].items() if bits}

    def statements(self) -> Iterator[str]:
        for key, values in _MODELLED.items():
            if self.settings.get(key, values[0]) not in values:
                raise ToolError(f"the routed cell {self.name} has {key}={self.settings[key]}, which has no model")
        if self.type in _BUFFERS:
            source, sink = _BUFFERS[self.type]
            yield from self._drive(sink, self._read(source))
        elif self.type == "TRELLIS_FF":
            yield from self._register("Q", self._read("DI" if self.settings["SD"] == "1" else "M"), "LSR")
        elif self.type == "TRELLIS_COMB":
            yield from self._trellis_comb()
        elif self.type == "ICESTORM_LC":
            yield self._table("LUT_INIT")
            value = self._entry(("I3", "I2", "I1", "I0"), unconnected=0)
            yield from self._drive("LO", value)
            has_register = self.settings["DFF_ENABLE"] == "1"
            yield from self._register("O", value, "SR") if has_register else self._drive("O", value)
        else:
            raise ToolError(f"the routed cell {self.name} is a {self.type}, which has no model")

    def _trellis_comb(self) -> Iterator[str]:
        yield self._table("INITVAL")
        yield f"wire {self.label} = {self._entry(tuple('DCBA'), unconnected=1)};"
        if self.settings.get("MODE") == "CCU2":
            yield from self._drive("F", f"{self.label} ^ {self._read('FCI')}")
            generate = f"{self.label}_table[{{2'b00, {self._read('B', 1)}, {self._read('A', 1)}}}]"
            yield from self._drive("FCO", f"{self.label} ? {self._read('FCI')} : {generate}")
            return
        yield from self._drive("F", self.label)
        high, low = (self._read("FXB"), self._read("FXA")) if "FXA" in self.nets else (self._read("F1"), self.label)
        yield from self._drive("OFX", f"{self._read('M')} ? {high} : {low}")

    def _register(self, port: str, value: str, reset: str) -> Iterator[str]:
        if found := _HARNESS_INPUT.fullmatch(self.name):
            yield from self._drive(port, f"x[{found[1]}]" if found[1] else "rst")
        elif self.nets.get(port) in self.outputs:
            yield f"assign {self.outputs[self.nets[port]]} = {value};"
        else:
            yield f"reg {self.label}_q = 0;"
            yield f"always @(posedge {self._read('CLK')}) {self.label}_q <= {self._read(reset)} ? 1'b0 : {value};"
            yield from self._drive(port, f"{self.label}_q")

    def _table(self, key: str) -> str:
        return f"localparam [15:0] {self.label}_table = 16'b{self.settings[key][-16:]};"

    def _entry(self, pins: tuple[str, ...], unconnected: int) -> str:
        return f"{self.label}_table[{{{', '.join(self._read(pin, unconnected) for pin in pins)}}}]"

    def _read(self, port: str, unconnected: int = 0) -> str:
        return f"n{self.nets[port]}" if port in self.nets else f"1'b{unconnected}"

    def _drive(self, port: str, value: str) -> Iterator[str]:
        if port in self.nets:
            yield f"assign n{self.nets[port]} = {value};"
