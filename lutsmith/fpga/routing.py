"""From a top module and a mapped core to a routed design, through Yosys, our placer and router, and nextpnr."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

from lutsmith.errors import ToolTimeout
from lutsmith.fpga import synthesis
from lutsmith.fpga.devices import Device
from lutsmith.progress import log, progress
from lutsmith.tools import cache, yowasp

SECONDS = 900.0

_PLACED, _ROUTED, _REPORT = "placed.json", "routed.json", "report.json"
# Timing-driven routing takes several times as long as plain routing, and gains up to about this much.
_CAREFUL_GAIN = 1.25
# Above this nextpnr's router is slow or stalls, and ours is worth the time that its routes take to load.
_LARGE_LUTS = 6000
_OWN_CODE = "routing", "synthesis", "placement", "packed", "anneal", "router", "pathfinder", "wires"


@dataclass(frozen=True)
class Job:
    """`top` is the Verilog or RTLIL of a module "top", and `core` the mapped Verilog of the module "core" in it.

    `flags` tell nextpnr the chip, and may name `files`. `mhz` is the clock to meet; without one, the design is
    routed to be fast. Each tool run may take `seconds`.
    """

    device: Device
    top: str
    core: str
    flags: tuple[str, ...]
    files: Mapping[str, str] = field(default_factory=dict)
    mhz: float | None = None
    seed: int = 1
    seconds: float = SECONDS


@dataclass(frozen=True)
class Step:
    """One cell or wire of a critical path."""

    kind: str
    name: str
    delay_ns: float


def describe(path: Sequence[Step]) -> list[str]:
    """A critical path, a line a step."""
    totals = accumulate(step.delay_ns for step in path)
    return [
        "critical path:",
        *(f"  {ns:6.2f} ns  {step.kind:9} {step.name}" for ns, step in zip(totals, path, strict=True)),
    ]


@dataclass(frozen=True)
class Routed:
    """What nextpnr says of a design that it has routed. `luts` and `ffs` are the whole design's."""

    folder: Path
    fmax_mhz: float
    critical_path: tuple[Step, ...]
    luts: int
    ffs: int
    segments_a_pin: float

    @property
    def netlist(self) -> Path:
        """nextpnr's JSON of the routed design."""
        return self.folder / _ROUTED


def route(job: Job) -> Routed:
    """Route a design, or find it in the cache. A tool that fails raises ToolError.

    nextpnr routes a small one quickly, and then for timing if that is worth it. It only finishes a large one.
    """
    own_code = [(Path(__file__).parent / f"{name}.py").read_bytes() for name in _OWN_CODE]
    design = [job.top, job.core, json.dumps([job.flags, job.files, job.seed])]
    key: list[str | bytes] = [yowasp.yosys.identity, _nextpnr(job).identity, *own_code, *design]
    placed = cache.folder("placed", key, lambda folder: _place(job, folder))

    def attempt(careful: bool) -> Routed:
        return read(cache.folder("routed", [*key, str(careful)], lambda folder: _route(job, placed, folder, careful)))

    if job.device.family == "ice40":
        return attempt(careful=True)
    quick = attempt(careful=False)
    if quick.luts <= _LARGE_LUTS and (not job.mhz or quick.fmax_mhz < job.mhz <= quick.fmax_mhz * _CAREFUL_GAIN):
        try:
            return max(quick, attempt(careful=True), key=lambda routed: routed.fmax_mhz)
        except ToolTimeout as error:
            log.warning("%s. Keeping the route that was not timing-driven.", error)
    return quick


def bitstream(job: Job, routed: Routed, pack_flags: tuple[str, ...]) -> bytes:
    """The bitstream of a routed design."""
    packer = yowasp.icepack if job.device.family == "ice40" else yowasp.ecppack
    configuration = (routed.folder / "top.config").read_bytes()

    def pack(folder: Path) -> None:
        (folder / "top.config").write_bytes(configuration)
        packer(*pack_flags, "top.config", "top.bit", folder=folder, seconds=job.seconds)
        (folder / "top.config").unlink()

    return (cache.folder("bitstreams", [packer.identity, *pack_flags, configuration], pack) / "top.bit").read_bytes()


def _nextpnr(job: Job) -> yowasp.Tool:
    return yowasp.nextpnr_ice40 if job.device.family == "ice40" else yowasp.nextpnr_ecp5


def _run_nextpnr(job: Job, folder: Path, *arguments: str) -> None:
    for name, text in job.files.items():
        (folder / name).write_text(text, "utf-8")
    _nextpnr(job)(*job.flags, "--seed", str(job.seed), *arguments, folder=folder, seconds=job.seconds)


def _place(job: Job, folder: Path) -> None:
    with progress("Joining the core to its surroundings in Yosys"):
        module = synthesis.synthesise(folder, job.device.family, job.top, job.core, job.seconds)
    job.device.check_fit(*synthesis.count(module))
    if job.device.family == "ice40":
        (folder / synthesis.DESIGN).rename(folder / _PLACED)
        return

    from lutsmith.fpga import placement, router  # They load numba.

    _run_nextpnr(job, folder, "--json", synthesis.DESIGN, "--pack-only", "--write", _PLACED)
    design = json.loads((folder / _PLACED).read_bytes())
    module = design["modules"]["top"]
    if placed := placement.place(module, job.device.part, job.seed, time.monotonic() + job.seconds):
        if synthesis.count(module)[0] > _LARGE_LUTS:
            with progress("Routing the logic"):
                router.route(module, *placed, job.device.part, time.monotonic() + job.seconds)
        module["settings"] = {"synth": 1}  # The others would override the next run's flags.
        (folder / _PLACED).write_text(json.dumps(design))
    else:
        (folder / synthesis.DESIGN).replace(folder / _PLACED)
    (folder / synthesis.DESIGN).unlink(missing_ok=True)


def _route(job: Job, placed: Path, folder: Path, careful: bool) -> None:
    design = (placed / _PLACED).read_bytes()
    (folder / _PLACED).write_bytes(design)
    # The routers weigh a path against the slowest one and not against the clock, so one route serves every clock.
    flags = ["--json", _PLACED, "--freq", "100", "--timing-allow-fail", "--write", _ROUTED, "--report", _REPORT]
    flags += ["--asc" if job.device.family == "ice40" else "--textcfg", "top.config"]
    flags += ["--no-pack"] * (b'"TRELLIS_COMB"' in design) + ["--no-tmdriv"] * (not careful)
    with progress("Routing for timing" if careful else "Routing"):
        _run_nextpnr(job, folder, *flags)
    (folder / _PLACED).unlink()


def read(folder: Path) -> Routed:
    """The figures of a folder in which nextpnr wrote its report and its routed netlist."""
    report = json.loads((folder / _REPORT).read_bytes())
    clock, timing = min(report["fmax"].items(), key=lambda item: item[1]["achieved"])
    path = next(path["path"] for path in report["critical_paths"] if all(path[end].endswith(clock) for end in _ENDS))
    steps = tuple(Step(step["type"], _name(step), round(step["delay"], 3)) for step in path if step["delay"])
    module = json.loads((folder / _ROUTED).read_bytes())["modules"]["top"]
    return Routed(folder, timing["achieved"], steps, *synthesis.count(module), _segments_a_pin(module))


_ENDS = "from", "to"


def _name(step: Mapping[str, Any]) -> str:
    return step.get("net") or step["to"]["cell"]


_SEGMENT = re.compile(r"(?:^|;)X\d+/Y\d+/(?:[HV]0[126]|sp(?:an)?(?:4|12)_)")


def _segments_a_pin(module: Mapping[str, Any]) -> float:
    """The wires between tiles that the design uses, for each pin that a LUT or a flip-flop reads."""
    segments = sum(len(_SEGMENT.findall(net["attributes"].get("ROUTING", ""))) for net in module["netnames"].values())
    data_ports = {"A", "B", "C", "D", "M", "I0", "I1", "I2", "I3"}
    pins = sum(
        len(bits) for c in module["cells"].values() for port, bits in c["connections"].items() if port in data_ports
    )
    return segments / max(pins, 1)
