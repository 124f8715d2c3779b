"""lutsmith bitstream"""

from lutsmith.cli import options
from lutsmith.cli.output import finish


def command(
    model: options.Model,
    output: options.Output,
    board: options.Board = "ulx3s-25f",
    clock: options.Clock = None,
    stages: options.Stages = None,
    device: options.BoardDevice = None,
    package: options.Package = None,
    speed: options.Speed = None,
    oscillator: options.Oscillator = None,
    baud: options.DesignBaud = None,
    data: options.PowerData = None,
    target: options.Target = None,
    columns: options.Columns = None,
    seed: options.PlacerSeed = 1,
    time_limit: options.TimeLimit = 900,
    coefficient: options.Coefficients = None,
    as_json: options.Json = False,
) -> None:
    """Build a bitstream for a board: the core behind a UART, with the stages that the clock needs."""
    from lutsmith.workflows.bitstream import bitstream

    result = bitstream(
        model,
        output,
        board=board,
        clock=clock,
        stages=stages,
        device=device,
        package=package,
        speed=speed,
        oscillator=oscillator,
        baud=baud,
        data=data,
        target=target,
        columns=columns,
        seed=seed,
        time_limit=time_limit,
        coefficients=options.assignments(coefficient),
    )
    finish(result, as_json, result.describe)
