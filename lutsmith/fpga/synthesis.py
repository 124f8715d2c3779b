"""Yosys: synthesising what surrounds a mapped core, and joining the two for nextpnr."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lutsmith.tools.yowasp import yosys

DESIGN = "design.json"
_SYNTHESIS = {"ecp5": "synth_ecp5 -nowidelut -nolutram -nobram", "ice40": "synth_ice40 -nobram"}


def synthesise(folder: Path, family: str, top: str, core: str, seconds: float) -> dict[str, Any]:
    """Write `DESIGN` and return its module. `top` is Verilog or RTLIL, and instantiates the mapped Verilog `core`."""
    is_verilog = "endmodule" in top
    (folder / "top.txt").write_text(top)
    (folder / "core.v").write_text(core)
    (folder / "ports.v").write_text(core[: core.index(");") + 2] + "\nendmodule\n")
    script = [
        "read_verilog -lib ports.v",
        "read_verilog top.txt" if is_verilog else "read_rtlil top.txt",
        f"{_SYNTHESIS[family]} -top top -run :check",
        "read_verilog -overwrite core.v",
        "hierarchy -top top -purge_lib",
        "flatten -noscopeinfo",
        "opt_clean -purge",
        "blackbox =A:whitebox",
        f"write_json {DESIGN}",
    ]
    yosys("-q", "-p", "; ".join(script), folder=folder, seconds=seconds)
    design = json.loads((folder / DESIGN).read_text())
    close_chains(design["modules"]["top"])
    (folder / DESIGN).write_text(json.dumps(design))
    return design["modules"]["top"]


def close_chains(module: Mapping[str, Any]) -> None:
    """Mark the carries that nothing reads as "x". Otherwise nextpnr spends two cells to bring each out."""
    ends = Counter(bit for cell in module["cells"].values() for bits in cell["connections"].values() for bit in bits)
    ends.update(bit for port in module["ports"].values() for bit in port["bits"])
    for cell in module["cells"].values():
        if cell["type"] == "CCU2C" and all(ends[bit] == 1 for bit in cell["connections"].get("COUT", ())):
            cell["connections"]["COUT"], cell["port_directions"]["COUT"] = ["x"], "output"


def count(module: Mapping[str, Any]) -> tuple[int, int]:
    """The LUTs and flip-flops of a module in Yosys's or nextpnr's JSON."""
    kinds = Counter(cell["type"] for cell in module["cells"].values())
    luts = sum(kinds[kind] for kind in ("LUT4", "TRELLIS_COMB", "SB_LUT4", "ICESTORM_LC")) + 2 * kinds["CCU2C"]
    ffs = sum(number for kind, number in kinds.items() if kind.startswith(("TRELLIS_FF", "SB_DFF")))
    return luts, ffs + sum("1" in cell["parameters"].get("DFF_ENABLE", "") for cell in module["cells"].values())
