from typing import Annotated

from typer import Option

from lutsmith.cli import options
from lutsmith.cli.output import finish


def command(
    model: options.Model,
    output: options.Output,
    name: Annotated[str, Option(metavar="N", help="The name of the module.")] = "core",
    clock: options.Clock = None,
    stages: options.Stages = None,
    device: Annotated[str | None, Option(help="Write Verilog of this device's primitives.")] = None,
    axi_stream: Annotated[bool, Option("--axi-stream", help="Wrap the core in AXI4-Stream.")] = False,
    axi_width: Annotated[int | None, Option(metavar="BITS", help="The same, with an input this narrow.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write a model as .v, .il, .aig, .aag, .blif, .c or .npz."""
    from lutsmith.workflows.export import export

    result = export(
        model, output, name=name, clock=clock, stages=stages, device=device, axi_stream=axi_stream, axi_width=axi_width
    )
    finish(result, as_json, result.describe)
