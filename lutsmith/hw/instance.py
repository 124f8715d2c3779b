"""A core that is defined elsewhere, for the components that wrap one."""

from typing import Protocol

from amaranth.hdl import ClockSignal, Instance, ResetSignal, Signal
from amaranth.lib import wiring

from lutsmith.hw.core import signature
from lutsmith.hw.ports import check_amaranth_width
from lutsmith.logic.netlist import Netlist


class AnyCore(Protocol):
    """A component with the ports of a `Core` and its `latency`."""

    x: Signal
    latency: int

    @property
    def signature(self) -> wiring.Signature: ...


def outputs(core: AnyCore) -> dict[str, Signal]:
    """A core's output ports, in order."""
    return {name: getattr(core, name) for name, port in core.signature.members.items() if port.flow == wiring.Out}


class CoreInstance(wiring.Component):
    """An instance of the module `name`, which is a netlist's core as Verilog, portable or mapped to a device."""

    def __init__(self, netlist: Netlist, name: str = "core") -> None:
        check_amaranth_width(netlist.inputs)
        self.name = name
        self.latency = netlist.latency
        super().__init__(signature(netlist))

    def elaborate(self, platform: object) -> Instance:
        clocks = {"i_clk": ClockSignal(), "i_rst": ResetSignal()} if self.latency else {}
        return Instance(self.name, i_x=self.x, **clocks, **{f"o_{name}": port for name, port in outputs(self).items()})
