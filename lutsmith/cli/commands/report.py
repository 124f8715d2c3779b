"""lutsmith report"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lutsmith.cli import options
from lutsmith.cli.output import finish


def command(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Model files, or names of shipped models.")],
    outputs: Annotated[
        list[Path] | None, Option("--output", "-o", help="A file to write: .html, .csv or .md. May be repeated.")
    ] = None,
    proofs: Annotated[
        list[Path] | None, Option("--proof", metavar="F.json", help="Show this output of verify --json on the page.")
    ] = None,
    device: options.Device = "ecp5-25f",
    data: options.PowerData = None,
    clock: options.Clock = None,
    stages: options.Stages = None,
    target: options.Target = None,
    columns: options.Columns = None,
    seed: options.PlacerSeed = 1,
    time_limit: options.TimeLimit = 900,
    coefficient: options.Coefficients = None,
    as_json: options.Json = False,
) -> None:
    """Count a core's LUTs, route it to measure its timing, and estimate its power."""
    from lutsmith.workflows.page_files import write_report

    result = write_report(
        models,
        outputs or (),
        proofs=proofs or (),
        device=device,
        data=data,
        clock=clock,
        stages=stages,
        target=target,
        columns=columns,
        seed=seed,
        time_limit=time_limit,
        coefficients=options.assignments(coefficient),
    )
    finish(result, as_json, result.describe)
