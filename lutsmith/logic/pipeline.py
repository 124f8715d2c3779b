"""Pipelining: cutting a combinational netlist into stages of even delay."""

from lutsmith.errors import InputError
from lutsmith.logic import tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.chains import groups
from lutsmith.logic.cost import Delays
from lutsmith.logic.fabric import PORTABLE, Fabric
from lutsmith.logic.netlist import ONE, Netlist, Part, Role

MOST_STAGES = 256
_PRECISION_NS = 0.02


def check_stages(stages: int) -> None:
    if not 0 <= stages <= MOST_STAGES:
        raise InputError(f"--stages is {stages}, and must be from 0 to {MOST_STAGES}")


class Schedule:
    """The ways to share a combinational netlist's cells among stages. A carry chain is never cut."""

    def __init__(self, netlist: Netlist, fabric: Fabric) -> None:
        self.netlist, self.fabric = netlist, fabric
        self._delays = Delays(netlist, fabric)
        self._groups = []
        for group in groups(netlist):
            cells = netlist.cells_of(group)
            self._groups.append((cells, [pin for cell in cells for pin in cell.pins if pin < group.start]))

    def _earliest(self, budget_ns: float) -> tuple[list[int], float]:
        """Each signal's stage when a cell moves on only as it overruns the budget, and the slowest stage's delay.

        Networks narrow towards their outputs, so the latest cuts also take the fewest registers.
        """
        stages, times = [0] * self.netlist.first_cell, [0.0] * self.netlist.first_cell
        for cells, pins in self._groups:
            stage = max(stages[pin] for pin in pins)
            settled = self._delays.through(cells, {pin: times[pin] * (stages[pin] == stage) for pin in pins})
            if max(settled) > budget_ns and any(times[pin] and stages[pin] == stage for pin in pins):
                stage, settled = stage + 1, self._delays.through(cells, dict.fromkeys(pins, 0.0))
            stages += [stage] * len(cells)
            times += settled
        return stages, max(times)

    def balanced(self, count: int) -> tuple[list[int], float]:
        """Each signal's stage, of at most `count`, and the shortest period, in nanoseconds, that takes no more.

        One cell alone may be predicted to overrun that period. The placer can often shorten its wires.
        """
        best, high = self._earliest(float("inf"))
        low = self.fabric.wire_ns
        while count > 1 and high - low > _PRECISION_NS:
            budget = (low + high) / 2
            stages, slowest = self._earliest(budget)
            if max(stages) >= count:
                low = budget
            else:
                best, high = stages, min(budget, slowest)
        return best, high + self.fabric.register_ns

    def stages_for(self, period_ns: float) -> int:
        """The fewest stages predicted to meet a period, or the most that are of any use."""
        return max(self._earliest(period_ns - self.fabric.register_ns)[0]) + 1


def pipeline(netlist: Netlist, stages: int, fabric: Fabric = PORTABLE) -> Netlist:
    """The circuit with `stages` ranks of registers, the last on the outputs. It takes one input a clock."""
    check_stages(stages)
    if not stages:
        return netlist
    stage_of, _ = Schedule(netlist, fabric).balanced(stages)
    builder = Builder(netlist.inputs)
    copies = [[signal] for signal in range(netlist.first_cell)]  # Of each signal, one for each stage from its own.

    def delayed(signal: int, stage: int) -> int:
        if signal <= ONE:
            return signal
        line, driver = copies[signal], netlist.driver(signal)
        builder.part = driver.part if driver else Part.ENCODER
        while len(line) <= stage - stage_of[signal]:
            line.append(builder.append([line[-1]], tables.WIRE, Role.REGISTER))
        return line[stage - stage_of[signal]]

    for group in groups(netlist):
        cells, stage = netlist.cells_of(group), stage_of[group.start]
        outside = {pin: delayed(pin, stage) for cell in cells for pin in cell.pins if pin < group.start}
        for cell in cells:
            builder.part = cell.part
            pins = [outside[pin] if pin in outside else copies[pin][0] for pin in cell.pins]
            copies.append([builder.append(pins, cell.table, cell.role)])
    return builder.finish({name: [delayed(s, stages) for s in port] for name, port in netlist.outputs.items()}, stages)
