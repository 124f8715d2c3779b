"""`lutsmith bitstream`: a core behind a UART, for a board."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lutsmith.files import PathLike, check_output, write_file
from lutsmith.fpga import boards, closure, devices, routing
from lutsmith.fpga.boards_design import Design
from lutsmith.fpga.primitives import Mapped
from lutsmith.hw import protocol, uart
from lutsmith.hw.instance import CoreInstance
from lutsmith.logic.netlist import Netlist
from lutsmith.model import Model, Network, load
from lutsmith.workflows.circuit import codes_of
from lutsmith.workflows.report import Measure, Report


@dataclass(frozen=True, kw_only=True)
class Bitstream(Report):
    """Area and power are the core's, and timing is the whole design's. A build with a `fault` has no `bitstream`."""

    board: str
    bitstream: Path | None
    netlist: Netlist = field(repr=False)

    def describe(self) -> list[str]:
        outcome = f"{self.bitstream}, for {self.board} at {self.clock_mhz:g} MHz" if self.bitstream else "not written"
        return [*super().describe(), f"bitstream   {outcome}"]


class Target:
    """A board and how to build for it. Making one checks every option, so that a bad one costs no time.

    A constraint file as the `board` needs `device` and `package`; see `fpga.boards.board`.
    """

    def __init__(
        self,
        board: PathLike = boards.DEFAULT,
        *,
        clock: float | None = None,
        stages: int | None = None,
        device: str | None = None,
        package: str | None = None,
        speed: int | None = None,
        oscillator: float | None = None,
        baud: int | None = None,
        time_limit: float = routing.SECONDS,
    ) -> None:
        closure.check_options(clock, stages, time_limit)
        self.board = boards.board(board, device=device, package=package, speed=speed, oscillator=oscillator)
        self.device, self.clock = devices.device(self.board.device), self.board.clock(clock)
        self.stages, self.time_limit = stages, time_limit
        self.baud = protocol.BAUD if baud is None else baud
        uart.divisor_for(self.clock.mhz, self.baud)

    def build(self, network: Network, seed: int) -> tuple[closure.Build, bytes | None]:
        """The routed design, and its bitstream if it meets its clock."""
        board, mhz = self.board, self.clock.mhz

        def surround(core: Mapped) -> routing.Job:
            top = Design(board, CoreInstance(core.netlist), network, self.clock, self.baud).rtlil()
            files = {board.constraint_file: board.constraints}
            return routing.Job(self.device, top, core.verilog(), board.nextpnr_flags, files, mhz, seed, self.time_limit)

        build = closure.build(closure.Cores(network, self.device), surround, mhz, self.stages)
        if build.fault(mhz) or not (build.job and build.routed):
            return build, None
        return build, routing.bitstream(build.job, build.routed, board.pack_flags)


def bitstream(
    model: Model,
    output: PathLike,
    *,
    board: PathLike = boards.DEFAULT,
    data: Any = None,
    target: str | None = None,
    columns: Any = None,
    seed: int = 1,
    coefficients: Mapping[str, float] | None = None,
    **options: Any,
) -> Bitstream:
    """Build a design for a board, with the stages that its clock needs, and write it if it meets that clock.

    `options` are those of `Target`, and the others are those of `report`.
    """
    path, network = check_output(output, model, board, data), load(model)
    chosen = Target(board, **options)
    measure = Measure(network, chosen.device, codes_of(network, data, target, columns), coefficients)
    build, content = chosen.build(network, seed)
    return Bitstream(
        **measure.figures(build, chosen.clock.mhz),
        board=chosen.board.name,
        bitstream=write_file(path, content) if content else None,
        netlist=build.core.netlist,
    )
