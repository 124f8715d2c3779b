"""Choosing a core's stages: those asked for, or the fewest that meet a clock after routing."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from lutsmith.errors import InputError, ToolError
from lutsmith.fpga import routing
from lutsmith.fpga.devices import Device
from lutsmith.fpga.harness import harness
from lutsmith.fpga.primitives import Mapped, mapped
from lutsmith.fpga.routing import Job, Routed
from lutsmith.logic.lower import FAST, SMALL, lower
from lutsmith.logic.netlist import Netlist
from lutsmith.logic.pipeline import MOST_STAGES, Schedule, check_stages, pipeline
from lutsmith.model import Network
from lutsmith.progress import log

_FASTEST_MHZ = 100_000


def check_options(clock: float | None, stages: int | None, time_limit: float = routing.SECONDS) -> None:
    """Refuse a clock, a number of stages or a time limit that makes no sense."""
    if clock is not None and not 0 < clock <= _FASTEST_MHZ:
        raise InputError(f"--clock is {clock:g}, and must be a frequency in MHz: above 0, and at most {_FASTEST_MHZ:,}")
    check_stages(stages or 0)
    if not 0 < time_limit < math.inf:
        raise InputError(f"--time-limit is {time_limit:g}, and must be a number of seconds above 0")


class Cores:
    """A network's cores for one device, by their number of stages.

    The combinational core is built to be small. Registers are asked for to gain speed, so the others are built
    for the least area × delay.
    """

    def __init__(self, network: Network, device: Device) -> None:
        self.network, self.device = network, device

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(lower(self.network, self.device.fabric, FAST), self.device.fabric)

    def netlist(self, stages: int) -> Netlist:
        if not stages:
            return lower(self.network, self.device.fabric, SMALL)
        return pipeline(self.schedule.netlist, stages, self.device.fabric)

    def predicted(self, mhz: float) -> int:
        """The stages that the delay model expects a clock to need."""
        stages = min(self.schedule.stages_for(1000 / mhz), MOST_STAGES)
        return stages if stages > 1 else 0  # One rank, on the outputs, shortens no path.


@dataclass(frozen=True)
class Build:
    """A core, and what became of it: `routed`, or else a `failure`, or neither on a device that we cannot route."""

    core: Mapped
    job: Job | None = None
    routed: Routed | None = None
    failure: str | None = None

    @property
    def fmax_mhz(self) -> float:
        return self.routed.fmax_mhz if self.routed else 0

    def fault(self, mhz: float | None) -> str | None:
        """Why the build is of no use at this clock, if it is not."""
        if self.failure:
            return f"the design did not route: {self.failure}"
        if self.routed and mhz and self.fmax_mhz < mhz:
            best = f"the best clock reached is {self.fmax_mhz:.1f} MHz, with {self.core.netlist.latency} stages"
            return f"the clock of {mhz:g} MHz is missed: {best}"
        return None


Surround = Callable[[Mapped], Job]


def in_harness(device: Device, mhz: float | None, seed: int = 1, seconds: float = routing.SECONDS) -> Surround:
    """Puts a core between registers, to be timed."""

    def surround(core: Mapped) -> Job:
        netlist = core.netlist
        widths = {port: len(signals) for port, signals in netlist.outputs.items()}
        top = harness(device.fabric, netlist.inputs, netlist.used_inputs(), widths, clocked=netlist.latency > 0)
        return Job(device, top, core.verilog(), device.nextpnr_flags, mhz=mhz, seed=seed, seconds=seconds)

    return surround


def build(cores: Cores, surround: Surround, mhz: float | None, stages: int | None) -> Build:
    """Route the core with these stages, or with the fewest that meet the clock. If none does, the fastest tried."""
    if stages is not None or mhz is None:
        return _attempt(cores, surround, stages or 0)
    if cores.device.cells is None:
        return _attempt(cores, surround, cores.predicted(mhz))

    deepest, stages = max(cores.predicted(math.inf), 1), cores.predicted(mhz)
    tried: dict[int, Build] = {}
    while True:
        tried[stages] = attempt = _attempt(cores, surround, stages)
        met = [count for count in tried if tried[count].fmax_mhz >= mhz]
        missed = max((count for count in tried if count < min(met, default=math.inf)), default=-1)
        if met and missed == min(met) - 1:
            return tried[min(met)]
        if attempt.failure or missed >= deepest:
            return tried[min(met)] if met else max(tried.values(), key=lambda build: build.fmax_mhz)
        # Correct the model by what was measured, and try what it then expects, among the counts still open.
        model_mhz = 1000 / cores.schedule.balanced(max(stages, 1))[1]
        expected = cores.predicted(mhz * model_mhz / attempt.fmax_mhz)
        stages = min(max(expected, missed + 1), min(met, default=deepest + 1) - 1)


def _attempt(cores: Cores, surround: Surround, stages: int) -> Build:
    core = mapped(cores.netlist(stages), cores.device.fabric)
    if cores.device.cells is None:
        return Build(core)
    cores.device.check_fit(core.luts.total(), core.ffs.total() + len(core.netlist.used_inputs()))
    log.info("Building %s LUTs with %d stages for %s", f"{core.luts.total():,}", stages, cores.device.name)
    job = surround(core)
    try:
        routed = routing.route(job)
    except ToolError as error:
        return Build(core, job, failure=str(error))
    log.info("Routed at %.1f MHz", routed.fmax_mhz)
    return Build(core, job, routed)
