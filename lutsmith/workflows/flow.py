"""`lutsmith flow`: from data to a checked bitstream."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lutsmith.data import rows_for
from lutsmith.errors import InputError
from lutsmith.files import PathLike, check_output, write_files
from lutsmith.fpga import boards
from lutsmith.hw import convert, fieldmap
from lutsmith.progress import log
from lutsmith.workflows import page
from lutsmith.workflows.bitstream import Bitstream, Target
from lutsmith.workflows.circuit import codes_of
from lutsmith.workflows.report import Measure
from lutsmith.workflows.simulate import simulate_netlist
from lutsmith.workflows.train import train_model

_VECTORS = 1000


@dataclass(frozen=True, kw_only=True)
class Flow(Bitstream):
    """What `train`, `sim` and `bitstream` give. A core that fails its bench gets no bitstream."""

    model: Path
    test_accuracy: float | None
    test_r2: float | None
    test_samples: int
    samples_per_s: float
    vectors: int
    mismatches: int
    simulator: str
    verilog: Path
    page: Path

    def describe(self) -> list[str]:
        lines = [f"model       {self.model}"]
        if self.test_accuracy is not None:
            lines.append(f"accuracy    {self.test_accuracy:.2%} on {self.test_samples:,} test rows")
        elif self.test_r2 is not None:
            lines.append(f"R²          {self.test_r2:.4f} on {self.test_samples:,} test rows")
        checked = f"{self.vectors:,} vectors and the corner cases under {self.simulator}"
        return [
            *lines,
            f"checked     {checked}: {self.mismatches} mismatches",
            *super().describe(),
            f"page        {self.page}",
        ]


def flow(
    data: Any,
    output: PathLike,
    *,
    board: PathLike = boards.DEFAULT,
    recipe: Any = None,
    target: str | None = None,
    columns: Any = None,
    training: Mapping[str, Any] | None = None,
    **options: Any,
) -> Flow:
    """Train, build for a board, and check the core that was built on test rows.

    The folder `output` gets model.safetensors, core.v with its field map, core.il, top.bit and report.html.
    `training` overrides the recipe, and `options` are those of `workflows.bitstream.Target`.
    """
    names = "model.safetensors", "core.v", "core.il", "top.bit", "report.html"
    model, verilog, rtlil, bitstream, html = (check_output(Path(output) / name, data, recipe, board) for name in names)
    chosen = Target(board, **options)

    training = dict(training or {})
    if training.get("max_luts") is not None:
        training.setdefault("device", chosen.device.name)
    trained = train_model(data, model, recipe=recipe, target=target, columns=columns, **training)
    network = trained.network
    rows = rows_for(network, trained.test) if trained.test_samples else None
    codes = rows.codes if rows else codes_of(network, None, None, None)
    try:
        build, content = chosen.build(network, seed=1)
    except InputError as error:
        raise InputError(f"{error}. The trained model is in {model}") from None
    netlist = build.core.netlist
    figures = Measure(network, chosen.device, codes, None).figures(build, chosen.clock.mhz)
    checked = simulate_netlist(network, netlist, codes[:_VECTORS])
    if checked.mismatches:
        figures["fault"], content = f"the core differs from the model: {checked.faults[0]}", None
    if not content and bitstream.exists():
        log.warning("%s is from an earlier run, and does not hold this model.", bitstream)

    result = Flow(
        **figures,
        board=chosen.board.name,
        bitstream=bitstream if content else None,
        netlist=netlist,
        model=model,
        test_accuracy=trained.test_accuracy,
        test_r2=trained.test_r2,
        test_samples=trained.test_samples,
        samples_per_s=trained.samples_per_s,
        vectors=checked.vectors,
        mismatches=checked.mismatches,
        simulator=checked.simulator,
        verilog=verilog,
        page=html,
    )
    measured = page.measured(result, rows)
    subject = page.Subject(Path(trained.test.name).name, result, measured, "test rows, which chose nothing")
    write_files(
        {
            verilog: convert.verilog(netlist),
            fieldmap.beside(verilog): fieldmap.text(network, "core", netlist.latency),
            rtlil: convert.rtlil(netlist),
            html: page.render([subject]),
            **({bitstream: content} if content else {}),
        }
    )
    return result
