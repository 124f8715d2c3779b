"""lutsmith report"""

from lutsmith.cli import options
from lutsmith.cli.output import finish


def command(
    model: options.Model,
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
    from lutsmith.workflows.report import report

    result = report(
        model,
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
