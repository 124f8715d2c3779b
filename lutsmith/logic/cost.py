"""A netlist's area and delay as its fabric predicts them, for choosing between circuits."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from lutsmith.logic.chains import groups
from lutsmith.logic.fabric import Fabric
from lutsmith.logic.netlist import FIRST_INPUT, Cell, Netlist, Part, Role


def area(netlist: Netlist, fabric: Fabric) -> float:
    """LUTs. An ECP5 chain spends a cell to start and one to bring its carry out, and takes cells in pairs."""
    total, read = 0.0, netlist.read_signals()
    for group in groups(netlist):
        cells = netlist.cells_of(group)
        if cells[0].role is Role.TABLE:
            total += fabric.areas[len(cells[0].pins)]
        elif cells[0].role is Role.CARRY:
            carries = [signal for signal, cell in zip(group, cells, strict=True) if cell.role is Role.CARRY]
            ends = 1 + (carries[-1] in read)
            total += 2 * math.ceil((len(carries) + ends) / 2) if fabric.chain == "ccu2" else len(carries)
    return total


class Delays:
    """The time that the cells of a netlist take after their pins."""

    def __init__(self, netlist: Netlist, fabric: Fabric) -> None:
        self.fabric = fabric
        self.far_ns = fabric.far_ns * math.sqrt(len(netlist.cells))
        # A signal that one node reads can be placed beside it. One that several read has to travel,
        # and so has a score, from its class's corner to the argmax.
        readers = Counter(pin for cell in netlist.cells if cell.part is Part.NODES for pin in cell.pins)
        self.far = {signal for signal, count in readers.items() if count > 1}.union(netlist.outputs.get("scores", ()))

    def through(self, cells: Sequence[Cell], times: Sequence[float] | dict[int, float]) -> list[float]:
        """When the outputs of one group settle, given when its pins do."""
        fabric = self.fabric

        def reached(pins: Sequence[int]) -> float:
            return max((times[pin] + self.far_ns * (pin in self.far) for pin in pins), default=0) + fabric.wire_ns

        if cells[0].role is not Role.CARRY:
            return [reached(cells[0].pins) + fabric.table_ns[len(cells[0].pins)]]
        settled = []
        carry = before = reached(cells[0].pins[:1]) + fabric.enter_ns
        for cell in cells:
            operands = reached(cell.pins[1:])
            if cell.role is Role.CARRY:
                before, carry = carry, max(carry + fabric.link_ns, operands + fabric.enter_ns)
                settled.append(carry + fabric.leave_ns)
            else:
                settled.append(max(before + fabric.leave_ns, operands + fabric.enter_ns))
        return settled


def arrivals(netlist: Netlist, fabric: Fabric, inputs: Sequence[float] | None = None) -> list[float]:
    """When each signal of a combinational netlist settles, given when its inputs do."""
    delays = Delays(netlist, fabric)
    times = [0.0] * FIRST_INPUT + list(inputs or [0.0] * netlist.inputs)
    for group in groups(netlist):
        times += delays.through(netlist.cells_of(group), times)
    return times


def cheapest(
    choices: Iterable[Netlist], fabric: Fabric, luts_a_ns: float = 0, inputs: Sequence[float] | None = None
) -> Netlist:
    """The best of several circuits for one job, when a nanosecond is worth `luts_a_ns` LUTs."""

    def cost(netlist: Netlist) -> tuple[float, float]:
        times = arrivals(netlist, fabric, inputs)
        delay = max((times[signal] for signal in netlist.output_signals), default=0)
        return area(netlist, fabric) + luts_a_ns * delay, delay

    return min(choices, key=cost)
