from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lutsmith.cli import options
from lutsmith.cli.output import finish


def command(
    source: Annotated[Path, Argument(metavar="F", help="A plain .npz, or a torch-dwn, dwn2rtl or torchlogix file.")],
    output: options.Output,
    classes: Annotated[int | None, Option(metavar="N", help="The number of classes, if the file lacks it.")] = None,
    thresholds: Annotated[
        str | None,
        Option(metavar="F|A,B,...", help="The thermometer, if the file lacks it: a .pt or .npy, or numbers."),
    ] = None,
    input_bits: Annotated[
        int | None, Option(metavar="N", help="Take unsigned integers of N bits in place of float32s.")
    ] = None,
    divisor: Annotated[
        float, Option(metavar="D", help="With --input-bits: the source was given each integer divided by D.")
    ] = 1,
    shape: Annotated[str | None, Option(metavar="C,H,W", help="The shape of one input, if the file lacks it.")] = None,
    parametrization: Annotated[
        str | None, Option(metavar="light|warp", help="That of a torchlogix state_dict.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Turn another library's network into a model."""
    from lutsmith.workflows.importing import import_model

    result = import_model(
        source,
        output,
        classes=classes,
        thresholds=thresholds,
        input_bits=input_bits,
        divisor=divisor,
        shape=shape,
        parametrization=parametrization,
    )
    finish(result, as_json, lambda: [f"Wrote {result.model}: {result.features:,} features, {result.nodes:,} nodes"])
