"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
