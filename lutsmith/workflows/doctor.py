"""`lutsmith doctor`: which tools, extras and data sets are here, and how to get the others."""

import platform
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from lutsmith.data import named
from lutsmith.errors import LutsmithError
from lutsmith.sim import simulators
from lutsmith.tools import cache, yowasp
from lutsmith.tools.run import find

_EXTRAS = {"control": ("gymnasium", "mujoco"), "search": ("optuna", "ray")}


@dataclass(frozen=True)
class Check:
    """`detail` is the version or place of what is present, and the cause if it is not. `remedy` is None if it is."""

    name: str
    purpose: str
    present: bool
    detail: str
    remedy: str | None
    required: bool = False


@dataclass(frozen=True)
class Diagnosis:
    """The status is 1 only if a part of the install itself is broken."""

    version: str
    python: str
    cache: Path
    tools: list[Check]
    extras: list[Check]
    data: list[Check]

    @property
    def status(self) -> int:
        return int(any(check.required and not check.present for check in self.tools))


def doctor() -> Diagnosis:
    """Look at this machine. Nothing is installed, built or downloaded."""
    tools = [
        _fpga_tool(yowasp.yosys, "synthesis and ABC"),
        _fpga_tool(yowasp.nextpnr_ecp5, "routing for ECP5"),
        _fpga_tool(yowasp.ecppack, "ECP5 bitstreams"),
        _fpga_tool(yowasp.nextpnr_ice40, "routing for iCE40"),
        _fpga_tool(yowasp.icepack, "iCE40 bitstreams"),
        _simulator(simulators.ICARUS, "iverilog", "simulating Verilog", "apt install iverilog"),
        _simulator(simulators.VERILATOR, "verilator", "long simulations", "conda install -c conda-forge verilator"),
        _program("openFPGALoader", "run --program", "apt install openfpgaloader"),
        _program("cc", "compiling exported C", "apt install gcc"),
    ]
    extras = [_extra(name, packages) for name, packages in _EXTRAS.items()]
    data = [
        _check(name, "a named data set", path and path.parent, "not here", "it is downloaded on first use")
        for name, path in ((name, named.find(name)) for name in named.DOWNLOADS)
    ]
    return Diagnosis(metadata.version("lutsmith"), platform.python_version(), cache.root(), tools, extras, data)


def _check(name: str, purpose: str, found: object, cause: str, remedy: str, required: bool = False) -> Check:
    return Check(name, purpose, bool(found), str(found or cause), None if found else remedy, required)


def _fpga_tool(tool: yowasp.Tool, purpose: str) -> Check:
    try:
        return _check(tool.name, purpose, tool.native or tool.identity, "", "", True)
    except LutsmithError as error:
        return _check(tool.name, purpose, None, str(error), f"unset {tool.variable}", True)
    except metadata.PackageNotFoundError:
        return _check(tool.name, purpose, None, "not installed", f"pip install {tool.package}", True)


def _simulator(simulator: str, program: str, purpose: str, remedy: str) -> Check:
    try:
        obstacle = simulators.obstacle(simulator)
    except (LutsmithError, OSError) as error:
        obstacle = f"it does not run: {error}"
    return _check(program, purpose, not obstacle and find(program), obstacle or "", remedy)


def _program(name: str, purpose: str, remedy: str) -> Check:
    return _check(name, purpose, find(name), "not on PATH", remedy)


def _extra(name: str, packages: tuple[str, ...]) -> Check:
    try:
        found, cause = ", ".join(f"{package} {metadata.version(package)}" for package in packages), ""
    except metadata.PackageNotFoundError as error:
        found, cause = "", f"{error.name} is not installed"
    return _check(name, f"lutsmith {name}", found, cause, f'pip install "lutsmith[{name}]"')
