"""A Netlist as an Amaranth component."""

from amaranth.hdl import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lutsmith.hw.ports import check_amaranth_width
from lutsmith.logic.lower import portable
from lutsmith.logic.netlist import Netlist, Role
from lutsmith.model import Model, load


def signature(netlist: Netlist) -> wiring.Signature:
    """The ports of a netlist's core."""
    check_amaranth_width(netlist.inputs)
    return wiring.Signature({"x": In(netlist.inputs), **{name: Out(len(p)) for name, p in netlist.outputs.items()}})


class Core(wiring.Component):
    """A network's circuit: encoder, nodes, counters, and argmax or action map.

    `x` holds all features, feature 0 in the low bits. A classifier has the outputs `label` and `scores`, and
    a controller has `action`; class or action 0 is in the low bits.

    The outputs answer `x` after `latency` rising edges of the `sync` domain, and a new `x` may come every clock.
    With a `latency` of 0 the core is combinational. Reset clears the output registers. Those inside have no reset,
    and an output bit that is constant has no register.
    """

    def __init__(self, netlist: Netlist) -> None:
        self.netlist = netlist
        self.latency = netlist.latency
        super().__init__(signature(netlist))

    @classmethod
    def of(cls, model: Model, stages: int = 0) -> "Core":
        """The core of a model, with `stages` ranks of registers."""
        return cls(portable(load(model), stages))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        outputs = set(self.netlist.output_signals)
        values: list[Value] = [Const(0, 1), Const(1, 1), *self.x]
        for number, cell in self.netlist.numbered():
            pins = [values[pin] for pin in cell.pins]
            signal = Signal(name=f"{cell.part}_{number}", reset_less=number not in outputs)
            if cell.role is Role.REGISTER:
                m.d.sync += signal.eq(pins[0])
            else:
                m.d.comb += signal.eq(Const(cell.table, 1 << len(pins)) >> Cat(pins))
            values.append(signal)
        for name, port in self.netlist.outputs.items():
            m.d.comb += getattr(self, name).eq(Cat(values[signal] for signal in port))
        return m
