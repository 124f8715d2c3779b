from typing import Annotated

from typer import Argument, Option

from lutsmith.cli import options
from lutsmith.cli.output import finish


def command(
    source: Annotated[str, Argument(metavar="MODEL|F.aig", help="A model, or a combinational AIGER file.")],
    output: options.Output,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="For the whole job, with its proof.")] = 600,
    as_json: options.Json = False,
) -> None:
    """Write a smaller and-inverter graph, proved equal."""
    from lutsmith.workflows.optimize import optimize

    result = optimize(source, output, time_limit=time_limit)
    finish(result, as_json, result.describe)
