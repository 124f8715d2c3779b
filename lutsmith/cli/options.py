"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

_DATA_HELP = "digits, mnist, fashion-mnist, a table, or an .npz with x and y."

Model = Annotated[str, Argument(metavar="MODEL", help="A model file, or the name of a shipped model.")]
Data = Annotated[str, Argument(metavar="DATA", help=_DATA_HELP)]
OptionalData = Annotated[str | None, Argument(metavar="[DATA]", help=_DATA_HELP)]
Target = Annotated[str | None, Option("--target", metavar="COLUMN", help="The column of a table that holds the label.")]
Columns = Annotated[
    str | None, Option("--columns", metavar="A,B,...", help="The column names of a table that has no header.")
]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, Option("--seed", min=0, help="The seed of every random choice.")]
Clock = Annotated[float | None, Option("--clock", metavar="MHZ", help="Pipeline the core to meet this clock.")]
Stages = Annotated[int | None, Option("--stages", metavar="N", help="Pipeline the core with N ranks of registers.")]
Device = Annotated[str, Option("--device", help="ecp5-25f, ecp5-45f, ecp5-85f, ice40-up5k or xc7.")]
Board = Annotated[str, Option("--board", help="A board's name, such as ulx3s-25f or ulx3s-85f.")]
TimeLimit = Annotated[float, Option("--time-limit", metavar="SECONDS", help="The time limit of each tool run.")]
PowerData = Annotated[
    str | None, Option("--data", metavar="DATA", help="Rows on which toggles are counted. Default: random inputs.")
]
Coefficients = Annotated[
    list[str] | None, Option("--coefficient", metavar="NAME=VALUE", help="Replace a coefficient of the power model.")
]
PlacerSeed = Annotated[int, Option("--seed", min=0, max=2**31 - 1, help="The placer's seed.")]
BoardDevice = Annotated[str | None, Option("--device", help="The chip, when the board is a constraint file.")]
Package = Annotated[str | None, Option("--package", help="The chip's package, when the board is a constraint file.")]
Speed = Annotated[int | None, Option("--speed", help="The chip's speed grade, when the board is a constraint file.")]
Oscillator = Annotated[
    float | None, Option("--oscillator", metavar="MHZ", help="The board's clock, if its constraint file lacks it.")
]
DesignBaud = Annotated[int | None, Option("--baud", help="The rate of the design's UART. Default: 115200.")]

Recipe = Annotated[Path | None, Option("--recipe", help="A TOML file of training options. Flags override it.")]
Task = Annotated[str | None, Option("--task", help="classify (the default) or regress.")]
Layers = Annotated[str | None, Option("--layers", metavar="N,N,...", help="The nodes of each layer, as in 1000,500.")]
LutInputs = Annotated[int | None, Option("--lut-inputs", metavar="K", help="The pins of a node, from 2 to 6.")]
Method = Annotated[str | None, Option("--method", help="hard (the default), softmax or relaxed.")]
Wiring = Annotated[str | None, Option("--wiring", help="candidates (the default), random, dense, local or centre.")]
Epochs = Annotated[int | None, Option("--epochs", metavar="N", help="Passes over the training rows.")]
Batch = Annotated[int | None, Option("--batch", metavar="N", help="The rows of one step.")]
Augment = Annotated[
    bool | None, Option("--augment/--no-augment", help="Whether images are warped at random.", show_default=False)
]
MaxLuts = Annotated[int | None, Option("--max-luts", metavar="N", help="Train a network whose core fits N LUTs.")]
TrainingSeed = Annotated[int | None, Option("--seed", min=0, help="The seed of every random choice in training.")]


def assignments(texts: list[str] | None) -> dict[str, float]:
    """The numbers of options written as NAME=VALUE."""
    try:
        return {name.strip(): float(value) for name, value in (text.split("=") for text in texts or ())}
    except ValueError:
        raise BadParameter(f"write NAME=NUMBER, not {' '.join(texts or ())}.") from None
