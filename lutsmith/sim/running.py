"""A core, or a board's serial port, in a simulator that keeps running between calls."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from amaranth.sim import Simulator, SimulatorContext

from lutsmith.errors import ToolError
from lutsmith.hw import ports
from lutsmith.hw.core import Core
from lutsmith.hw.instance import outputs
from lutsmith.hw.ports import Answer
from lutsmith.logic.netlist import Netlist
from lutsmith.model import Network
from lutsmith.sim.session import session
from lutsmith.sim.simulators import Program

Trace = Callable[[Sequence[int]], list[Answer]]


class SimulatedCore:
    """A network's circuit, out of reset. `trace` is that of a `CoreDriver`: an input in, an answer out, each clock."""

    def __init__(self, network: Network, latency: int, simulator: str, trace: Trace) -> None:
        self.network, self.latency, self.simulator, self.trace = network, latency, simulator, trace

    def outputs(self, codes: np.ndarray) -> dict[str, np.ndarray]:
        """The fields (rows, fields) on each output port for codes (rows, features), as `Network.outputs` has them."""
        inputs = ports.inputs(self.network, codes)
        rows: dict[str, list[list[int]]] = {name: [] for name in self.network.output_widths}
        for answer in self.trace(inputs + inputs[-1:] * self.latency)[self.latency :]:
            for name, number in answer.items():
                if number is None:
                    raise ToolError(f"the simulated core's port {name} holds an unknown bit")
                rows[name].append(ports.fields(self.network, name, number))
        return {name: np.array(fields, np.int64) for name, fields in rows.items()}


@contextmanager
def cocotb_trace(program: Program, seconds: float) -> Iterator[Trace]:
    """A built core under cocotb."""
    with session(program, seconds) as ask:

        def trace(inputs: Sequence[int]) -> list[Answer]:
            answers = ask("trace", [hex(x) for x in inputs])
            return [{name: port and int(port, 16) for name, port in answer.items()} for answer in answers]

        ask("start_core")
        yield trace


def amaranth_trace(netlist: Netlist) -> Trace:
    """A netlist's core in Amaranth's simulator."""
    ports.check_amaranth_width(netlist.inputs)
    core = Core(netlist)
    simulator = Simulator(core)
    waiting: list[int] = []
    answers: list[Answer] = []

    async def bench(context: SimulatorContext) -> None:
        while True:
            if waiting:
                context.set(core.x, waiting.pop())
                answers.append({name: context.get(port) for name, port in outputs(core).items()})
            await (context.tick() if clocked else context.delay(1e-8))

    def trace(inputs: Sequence[int]) -> list[Answer]:
        waiting[:], answers[:] = reversed(inputs), []
        while waiting:
            simulator.advance()
        return answers.copy()

    clocked = bool(netlist.latency) and max(netlist.output_signals) >= netlist.first_cell
    if clocked:
        simulator.add_clock(1e-8)
    simulator.add_testbench(bench, background=True)
    return trace


class SimulatedPort:
    """What `fpga.link` uses of a pyserial port, wired to a board's design. `timeout` is in simulated seconds."""

    def __init__(self, ask: Callable[..., str], baudrate: int) -> None:
        self._ask = ask
        self.baudrate = baudrate
        self.timeout = 0.0

    def write(self, data: bytes) -> None:
        self._ask("write", data.hex())

    def read(self, size: int) -> bytes:
        return bytes.fromhex(self._ask("read", size, math.ceil(self.timeout * self.baudrate / 10)))


@contextmanager
def simulated_port(program: Program, divisor: int, baud: int, seconds: float) -> Iterator[SimulatedPort]:
    """The serial port of a built board, whose UART takes `divisor` clocks for a bit."""
    with session(program, seconds) as ask:
        ask("start_board", divisor)
        yield SimulatedPort(ask, baud)
