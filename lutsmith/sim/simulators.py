"""Icarus Verilog and Verilator: finding them, and building a design into a program that loads cocotb.

cocotb's own runner is not used: it has no time limit, needs the simulator on PATH, and makes every net of a
Verilated design public, which slows the build several times.
"""

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import find_libpython
from cocotb_tools import config

from lutsmith.errors import InputError, ToolError, unknown
from lutsmith.progress import log
from lutsmith.tools import cache
from lutsmith.tools.run import find, run

ICARUS, VERILATOR, AMARANTH = SIMULATORS = "icarus", "verilator", "amaranth"
SECONDS = 1800.0

_PROGRAMS = {ICARUS: "iverilog", VERILATOR: "verilator"}
_INSTALL = {ICARUS: "apt install iverilog", VERILATOR: "conda install -c conda-forge verilator"}
_OLDEST_VERILATOR = "5.036"  # The oldest that cocotb supports.
_WIDEST_PORT = 1 << 20
_BYTES_IN_ONE_UNIT = 8_000_000  # Less C++ than this compiles faster as one file than with precompiled headers.


def obstacle(simulator: str) -> str | None:
    """Why a simulator cannot be used, or None if it can."""
    if simulator == AMARANTH:
        return None
    program = find(_PROGRAMS[simulator])
    if program is None:
        return f"{_PROGRAMS[simulator]} is not installed"
    if simulator == VERILATOR:
        with tempfile.TemporaryDirectory() as folder:
            found = re.search(r"\d\.\d{3}", run([program, "--version"], Path(folder), name=simulator, seconds=60))
        if found and found[0] < _OLDEST_VERILATOR:
            return f"{program} is version {found[0]}, and cocotb needs {_OLDEST_VERILATOR} or later"
    return None


def choose(named: str | None, order: Sequence[str]) -> str:
    """The named simulator, or else the first of `order` that can be used."""
    if named is None:
        if usable := next((simulator for simulator in order if not obstacle(simulator)), None):
            return usable
        raise InputError(f"this needs Icarus Verilog or Verilator: {_INSTALL[ICARUS]}")
    if named not in SIMULATORS:
        raise unknown("simulator", named, SIMULATORS)
    if named not in order:
        raise InputError(f"{named} cannot simulate Verilog: choose {' or '.join(order)}")
    if reason := obstacle(named):
        raise InputError(f"{reason}: {_INSTALL[named]}")
    return named


@dataclass(frozen=True)
class Program:
    """A built design. `command` runs it, in an environment that names the cocotb tests."""

    simulator: str
    top: str
    command: tuple[str | Path, ...]

    def environment(self, module: str, folder: Path) -> dict[str, str]:
        """The variables that run the cocotb tests of `module` and leave results.xml in `folder`."""
        libpython = os.environ.get("LIBPYTHON_LOC") or find_libpython.find_libpython()
        if libpython is None:
            raise ToolError("cocotb needs Python's shared library, which was not found: apt install libpython3-dev")
        return {
            "GPI_USERS": f"{libpython};{config.pygpi_entry_point()}",
            "PYGPI_PYTHON_BIN": sys.executable,
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
            "COCOTB_TOPLEVEL": self.top,
            "COCOTB_TEST_MODULES": module,
            "COCOTB_RESULTS_FILE": str(folder / "results.xml"),
            "COCOTB_TRUST_INERTIAL_WRITES": str(int(self.simulator == VERILATOR)),
        }


def build(simulator: str, sources: Sequence[str], top: str, seconds: float = SECONDS) -> Program:
    """The program that simulates the module `top` of these Verilog texts. Builds are cached."""
    program = find(_PROGRAMS[simulator])
    assert program is not None, "`choose` has found it"
    program = program.resolve()
    identity = [str(program), str(program.stat().st_mtime_ns), version("cocotb"), str(config.libs_dir)]
    identity.append(Path(__file__).read_text())
    text = "\n".join(["`timescale 1ns / 1ps", *sources])
    if simulator == ICARUS:
        folder = cache.folder(simulator, [*identity, top, text], lambda at: _icarus(program, text, top, at, seconds))
        vvp = find("vvp") or program.with_name("vvp")
        return Program(simulator, top, (vvp, "-m", config.lib_entry("vpi", "icarus"), folder / "design.vvp", "-none"))
    folder = cache.folder(
        simulator, [*identity, top, text], lambda at: _verilator(program, identity, text, top, at, seconds)
    )
    return Program(simulator, top, (folder / "Vtop",))


def _icarus(iverilog: Path, text: str, top: str, folder: Path, seconds: float) -> None:
    (folder / "design.v").write_text(text)
    run([iverilog, "-g2012", "-s", top, "-o", "design.vvp", "design.v"], folder, name="iverilog", seconds=seconds)


def _verilator(verilator: Path, identity: list[str], text: str, top: str, folder: Path, seconds: float) -> None:
    log.info("Building the design with Verilator")
    # conda's Verilator calls the compiler that lies beside it, whether or not its environment is active.
    env: Mapping[str, str] = {"PATH": f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{verilator.parent}"}
    libraries = shlex.quote(str(config.libs_dir))
    # make cannot work in a folder with a space in its path, as the cache's may have.
    with tempfile.TemporaryDirectory(prefix="lutsmith-") as scratch:
        work = Path(scratch)
        (work / "design.v").write_text(text)
        public = "".join(f'public_flat_rw -module "{top}" -var "{port}"\n' for port in _ports(text, top))
        (work / "ports.vlt").write_text(f"`verilator_config\n{public}")
        shutil.copy(config.share_dir / "lib" / "verilator" / "verilator.cpp", work / "main.cpp")
        command: list[str | Path] = [
            *(
                verilator,
                "--cc",
                "--exe",
                "--vpi",
                "--no-timing",
                "--prefix",
                "Vtop",
                "--top-module",
                top,
                "-Mdir",
                ".",
            ),
            *("-Wno-fatal", "-Wno-lint", "-Wno-style", "--max-num-width", str(_WIDEST_PORT)),
            *("-CFLAGS", f"-DVL_VALUE_STRING_MAX_WORDS={_WIDEST_PORT // 32}"),
            *("-LDFLAGS", f"-Wl,-rpath,{libraries} -L{libraries} -lcocotbvpi_verilator"),
            *("ports.vlt", "design.v", "main.cpp"),
        ]
        run(command, work, name="verilator", seconds=seconds, env=env)

        # Optimising the C++ takes longer than it saves, for any number of vectors that Python can supply.
        make = ["make", "-f", "Vtop.mk", f"-j{os.cpu_count() or 1}", "OPT_FAST=-O0", "OPT_GLOBAL=-O0"]
        if sum(path.stat().st_size for path in work.glob("*.cpp")) < _BYTES_IN_ONE_UNIT:
            make.append("VM_PARALLEL_BUILDS=0")

        def make_all(library: Path) -> None:
            run(make, work, name="make", seconds=seconds, env=env)
            for path in work.glob("verilated*.o"):
                shutil.copy(path, library)

        # Verilator's own library is most of a small build, and the same for every design.
        objects = [Path(shutil.copy(o, work)).name for o in cache.folder("verilated", identity, make_all).iterdir()]
        run([*make, *(f"--old-file={name}" for name in objects)], work, name="make", seconds=seconds, env=env)
        shutil.copy(work / "Vtop", folder)


def _ports(text: str, top: str) -> list[str]:
    """The words in a module's header, among which are its ports' names."""
    plain = re.sub(r"(?s)//[^\n]*|/\*.*?\*/", "", text)
    header = re.search(rf"\bmodule\s+{re.escape(top)}\b([^;]*);", plain)
    if header is None:
        raise InputError(f'the sources have no module "{top}"')
    return sorted(set(re.findall(r"[A-Za-z_][\w$]*", header[1])))
