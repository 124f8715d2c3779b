"""`lutsmith sim`: a model's circuit in a simulator, against the reference."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from lutsmith.errors import InputError, ToolError, unknown
from lutsmith.fpga import boards, closure, devices
from lutsmith.fpga.boards_design import TOP, Design
from lutsmith.fpga.link import Link
from lutsmith.hw import convert, uart
from lutsmith.hw.instance import CoreInstance
from lutsmith.hw.ports import Answer
from lutsmith.logic.netlist import Netlist
from lutsmith.model import Model, Network, load
from lutsmith.progress import log, progress
from lutsmith.sim import cells, routed, running, simulators
from lutsmith.sim.scoreboard import Scoreboard
from lutsmith.sim.simulators import AMARANTH, ICARUS, VERILATOR
from lutsmith.sim.vectors import corner_cases, random_vectors
from lutsmith.workflows.circuit import circuit, codes_of, mapped_verilog, routed_circuit

LEVELS = ("rtl", "mapped", "routed", "board")

_RANDOM_VECTORS = 500
_MOST_VECTORS = 10**7
_BOARD_VECTORS, _BOARD_CORNERS = 16, 6
_VECTORS_A_CHUNK = 4096
_CLOCKS_A_CALL = 64
_NODE_CLOCKS_FOR_VERILATOR = 12_000_000  # From about here, its first build takes less time than it saves.

_Batches = Iterator[tuple[str, np.ndarray]]


@dataclass(frozen=True)
class Simulation:
    """`mismatches` counts those among the `vectors` and among the `corner_cases`, which come on top of them."""

    vectors: int
    corner_cases: int
    mismatches: int
    simulator: str
    level: str
    latency_cycles: int
    latency_measured: bool
    faults: list[str]

    @property
    def status(self) -> int:
        return int(self.mismatches > 0)

    def describe(self) -> list[str]:
        how = "measured" if self.latency_measured else "by design"
        return [
            f"{self.vectors} vectors and {self.corner_cases} corner cases at level {self.level}, "
            f"under {self.simulator}: {self.mismatches} mismatches",
            f"latency: {self.latency_cycles} cycles, {how}",
            *self.faults,
        ]


def simulate(
    model: Model,
    data: Any = None,
    *,
    vectors: int | None = None,
    level: str = "rtl",
    clock: float | None = None,
    stages: int | None = None,
    device: str | None = None,
    board: str | None = None,
    simulator: str | None = None,
    target: str | None = None,
    columns: Sequence[str] | str | None = None,
    seed: int = 0,
    time_limit: float = simulators.SECONDS,
) -> Simulation:
    """Check every output port, and the latency, on `vectors` inputs and on the model's corner cases.

    The inputs are the rows of `data`, and then seeded random ones. Without `vectors` all rows are taken, or 500
    random ones if there is no data; at the level `board`, 16.
    """
    network = load(model)
    if level not in LEVELS:
        raise unknown("level", level, LEVELS)
    if board is not None and level != "board":
        raise InputError("--board goes with --level board")
    if vectors is not None and not 1 <= vectors <= _MOST_VECTORS:
        raise InputError(f"--vectors is {vectors}, and must be from 1 to {_MOST_VECTORS:,}")
    closure.check_options(clock, stages, time_limit)
    rows = codes_of(network, data, target, columns)
    count = vectors or (_BOARD_VECTORS if level == "board" else len(rows) or _RANDOM_VECTORS)
    corners = corner_cases(network, seed)

    if level == "board":
        corners = corners[np.unique(np.linspace(0, len(corners) - 1, _BOARD_CORNERS, dtype=int))]
    batches, total = _batches(network, corners, rows, count, seed), count + len(corners)

    if level == "board":
        chosen = boards.board(board or boards.DEFAULT, device=device)
        if stages is None:  # Routing would give the count for certain, but takes far longer than the simulation.
            stages = closure.Cores(network, devices.device(chosen.device)).predicted(chosen.clock(clock).mhz)
        netlist = circuit(network, device=chosen.device, stages=stages)
        simulator = _choose(simulator, level, network, total * (len(netlist.used_inputs()) // 2 + 20))
        with simulated_board(network, netlist, chosen, simulator, time_limit) as port:
            scoreboard = _check_board(port, Scoreboard(network, netlist.latency), batches, total)
    else:
        options: dict[str, Any] = {"clock": clock, "stages": stages, "device": device, "time_limit": time_limit}
        with simulated_core(network, level=level, simulator=simulator, vectors=total, **options) as core:
            simulator, scoreboard = core.simulator, _check_core(core, batches, total)

    return _verdict(scoreboard, count, len(corners), simulator, level)


def simulate_netlist(network: Network, netlist: Netlist, rows: np.ndarray) -> Simulation:
    """`simulate` for the RTL of a netlist that is at hand, on rows of codes or, if there are none, on random ones."""
    corners, count = corner_cases(network), len(rows) or _RANDOM_VECTORS
    total = count + len(corners)
    simulator = _choose(None, "rtl", network, total)
    with _running(network, netlist, [convert.verilog(netlist)], simulator, simulators.SECONDS) as core:
        scoreboard = _check_core(core, _batches(network, corners, rows, count, 0), total)
    return _verdict(scoreboard, count, len(corners), simulator, "rtl")


def _verdict(scoreboard: Scoreboard, vectors: int, corners: int, simulator: str, level: str) -> Simulation:
    measured, faults = scoreboard.measured_latency, scoreboard.faults
    if measured not in (None, scoreboard.latency):
        faults = [f"the answers come after {measured} clocks, not {scoreboard.latency}", *faults]
    latency = scoreboard.latency if measured is None else measured
    return Simulation(vectors, corners, scoreboard.mismatches, simulator, level, latency, measured is not None, faults)


def _check_core(core: running.SimulatedCore, batches: _Batches, total: int) -> Scoreboard:
    scoreboard = Scoreboard(core.network, core.latency)
    with progress(f"Simulating under {core.simulator}", total) as update:
        for what, codes in batches:
            inputs = scoreboard.inputs(codes)
            trace: list[Answer] = []
            for start in range(0, len(inputs), _CLOCKS_A_CALL):
                update(scoreboard.vectors + min(start, len(codes) - 1))
                trace += core.trace(inputs[start : start + _CLOCKS_A_CALL])
            scoreboard.check_trace(codes, trace, what)
        update(total)
    return scoreboard


def _check_board(port: running.SimulatedPort, scoreboard: Scoreboard, batches: _Batches, total: int) -> Scoreboard:
    link = Link(port, scoreboard.network, slack=(scoreboard.latency + 100) / port.baudrate)
    with progress("Simulating the board", total) as update:
        for what, codes in batches:
            answers = []
            for answer in link.answers(codes):
                answers.append(answer)
                update(scoreboard.vectors + len(answers))
            scoreboard.check(codes, answers, what)
    if link.retries:
        raise ToolError(f"the simulated board left {link.retries} requests unanswered, on a wire that lost nothing")
    return scoreboard


@contextmanager
def simulated_core(
    model: Model,
    *,
    level: str = "rtl",
    clock: float | None = None,
    stages: int | None = None,
    device: str | None = None,
    simulator: str | None = None,
    vectors: int = 0,
    time_limit: float = simulators.SECONDS,
) -> Iterator[running.SimulatedCore]:
    """A model's core in a running simulator, to ask one input after another, as a control loop does.

    `vectors` is about how many will come. It only helps to choose the quickest simulator, if none is named.
    """
    network = load(model)
    if level not in LEVELS[:-1]:
        raise unknown("level of a core", level, LEVELS[:-1])
    simulator = _choose(simulator, level, network, vectors)
    options: dict[str, Any] = {"clock": clock, "stages": stages, "time_limit": time_limit}
    if level == "routed":
        netlist, path = routed_circuit(network, device=device, **options)
        sources = [routed.verilog(json.loads(path.read_bytes()), netlist)]
    elif level == "mapped":
        chip = devices.device(device)
        netlist = circuit(network, device=chip.name, **options)
        mapped = mapped_verilog(netlist, chip.name)
        sources = [cells.models(chip.family, mapped), mapped]
    else:
        netlist = circuit(network, device=device, **options)
        sources = [convert.verilog(netlist)]
    with _running(network, netlist, sources, simulator, time_limit) as core:
        yield core


@contextmanager
def _running(
    network: Network, netlist: Netlist, sources: list[str], simulator: str, time_limit: float
) -> Iterator[running.SimulatedCore]:
    if simulator == AMARANTH:
        yield running.SimulatedCore(network, netlist.latency, simulator, running.amaranth_trace(netlist))
        return
    program = simulators.build(simulator, sources, "core", time_limit)
    with running.cocotb_trace(program, time_limit) as trace:
        yield running.SimulatedCore(network, netlist.latency, simulator, trace)


@contextmanager
def simulated_board(
    network: Network, netlist: Netlist, board: boards.Board, simulator: str, time_limit: float = simulators.SECONDS
) -> Iterator[running.SimulatedPort]:
    """The serial port of a board's whole design, on its oscillator and at the highest baud rate that it can have."""
    baud = round(board.oscillator_mhz * 1e6 / uart.LEAST_DIVISOR)
    design = Design(board, CoreInstance(netlist), network, baud=baud)
    program = simulators.build(simulator, [design.verilog(), convert.verilog(netlist, "core")], TOP, time_limit)
    with running.simulated_port(program, uart.LEAST_DIVISOR, baud, time_limit) as port:
        yield port


def _choose(named: str | None, level: str, network: Network, clocks: int) -> str:
    order = [VERILATOR, ICARUS] if network.nodes * clocks > _NODE_CLOCKS_FOR_VERILATOR else [ICARUS, VERILATOR]
    simulator = simulators.choose(named, [*order, AMARANTH] if level == "rtl" else order)
    if simulator == AMARANTH and named is None:
        log.warning("Neither Icarus Verilog nor Verilator is installed, so Amaranth's slower simulator is used.")
    return simulator


def _batches(network: Network, corners: np.ndarray, rows: np.ndarray, count: int, seed: int) -> _Batches:
    """The corner cases, then `count` vectors in chunks, each with the name of its kind."""
    yield "corner case", corners
    for start in range(0, min(count, len(rows)), _VECTORS_A_CHUNK):
        yield "row", rows[start : min(count, start + _VECTORS_A_CHUNK)]
    for start in range(len(rows), count, _VECTORS_A_CHUNK):
        yield "random vector", random_vectors(network, min(_VECTORS_A_CHUNK, count - start), seed + 2 + start)
