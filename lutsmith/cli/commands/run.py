from pathlib import Path
from typing import Annotated

from typer import Option

from lutsmith.cli import options
from lutsmith.cli.output import finish


def command(
    model: options.Model,
    data: options.Data,
    port: Annotated[str, Option(metavar="P", help="The board's serial port, such as /dev/ttyUSB0.")],
    program: Annotated[Path | None, Option(metavar="F.bit", help="First load this with openFPGALoader.")] = None,
    board: options.Board = "ulx3s-25f",
    baud: Annotated[int, Option(help="The rate that the bitstream was built for.")] = 115_200,
    vectors: Annotated[int | None, Option(metavar="N", help="Send only the first N rows.")] = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="How late a reply may be before asking again.")] = 0.5,
    target: options.Target = None,
    columns: options.Columns = None,
    as_json: options.Json = False,
) -> None:
    """Send inputs to a board, and check its answers."""
    from lutsmith.workflows.run import run

    result = run(
        model,
        data,
        port,
        program=program,
        board=board,
        baud=baud,
        vectors=vectors,
        timeout=timeout,
        target=target,
        columns=columns,
    )
    finish(result, as_json, result.describe)
