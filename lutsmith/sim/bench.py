"""Running a user's own cocotb bench from pytest."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from lutsmith.files import PathLike
from lutsmith.sim import simulators
from lutsmith.tools.run import run


def run_bench(
    bench: PathLike,
    sources: Sequence[PathLike],
    top: str = "core",
    *,
    simulator: str | None = None,
    env: Mapping[str, PathLike] | None = None,
    seconds: float = simulators.SECONDS,
) -> list[str]:
    """Run the cocotb tests in the Python file `bench` on the module `top` of the Verilog files `sources`.

    Returns the names of the tests. Raises AssertionError, with the end of the log, if one failed or none ran:
    a simulator exits with 0 either way. `env` adds variables, through which a bench finds its model.
    """
    simulator = simulators.choose(simulator, [simulators.ICARUS, simulators.VERILATOR])
    program = simulators.build(simulator, [Path(source).read_text() for source in sources], top, seconds)
    with tempfile.TemporaryDirectory(prefix="lutsmith-") as scratch:
        variables = program.environment(Path(bench).stem, Path(scratch))
        variables["PYTHONPATH"] = f"{Path(bench).absolute().parent}{os.pathsep}{variables['PYTHONPATH']}"
        for name, value in (env or {}).items():
            variables[name] = str(value.absolute() if isinstance(value, Path) else value)
        output = run(program.command, Path(scratch), name=simulator, seconds=seconds, env=variables)
        results = Path(variables["COCOTB_RESULTS_FILE"])
        cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
    ran = [case for case in cases if case.find("skipped") is None]
    failed = [case.attrib["name"] for case in ran if any(child.tag in ("failure", "error") for child in case)]
    if failed or not ran:
        verdict = f"cocotb tests failed: {', '.join(failed)}" if failed else "no cocotb test ran"
        raise AssertionError("\n".join([verdict, *output.splitlines()[-80:]]))
    return [case.attrib["name"] for case in ran]
