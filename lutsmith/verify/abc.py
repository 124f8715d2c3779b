"""ABC, as Yosys carries it."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from lutsmith.errors import ToolError
from lutsmith.logic import aiger
from lutsmith.logic.aiger import Aig
from lutsmith.tools.yowasp import yosys

# Yosys starts ABC only to map a design. So it gets one gate, and the script reads and writes files of its own.
_DESIGN = "module gate(input a, b, output y); assign y = a & b; endmodule\n"


def abc(script: str, files: Mapping[str, bytes], seconds: float) -> Aig:
    """Run commands, separated by semicolons, beside these files, and return the circuit that they end with."""
    with tempfile.TemporaryDirectory(prefix="lutsmith-") as scratch:
        folder = Path(scratch)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        (folder / "gate.v").write_text(_DESIGN)
        steps = ["write_blif gate.blif", *script.split(";"), "strash", "write_aiger result.aig", "read_blif gate.blif"]
        (folder / "script.abc").write_text("\n".join([*steps, "strash", "map", ""]))
        commands = "read_verilog gate.v; simplemap; abc -script ./script.abc"
        output = yosys("-Q", "-T", "-p", commands, folder=folder, seconds=seconds)
        if not (folder / "result.aig").is_file():
            raise ToolError("ABC wrote no circuit:\n" + "\n".join(output.splitlines()[-8:]))
        return aiger.read(folder / "result.aig")
