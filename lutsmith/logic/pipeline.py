"""Pipelining."""

from lutsmith.logic import tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.netlist import Netlist, Role


def pipeline(netlist: Netlist, stages: int) -> Netlist:
    """The circuit with `stages` ranks of registers, the last on the outputs."""
    builder = Builder(netlist.inputs)
    ports = builder.copy(netlist, builder.inputs)
    for _ in range(stages):
        ports = {name: [builder.append([s], tables.WIRE, Role.REGISTER) for s in port] for name, port in ports.items()}
    return builder.finish(ports, stages)
