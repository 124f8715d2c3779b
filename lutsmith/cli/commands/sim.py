from typing import Annotated

from typer import Option

from lutsmith.cli import options
from lutsmith.cli.output import finish


def command(
    model: options.Model,
    data: options.OptionalData = None,
    vectors: Annotated[
        int | None, Option(metavar="N", help="N inputs: rows of DATA, then random ones. Default: all rows, or 500.")
    ] = None,
    level: Annotated[str, Option(help="rtl, mapped, routed or board.")] = "rtl",
    clock: options.Clock = None,
    stages: options.Stages = None,
    device: Annotated[str | None, Option(help="The device of the mapped and routed levels.")] = None,
    board: Annotated[str | None, Option(help="The board of the board level.")] = None,
    simulator: Annotated[str | None, Option(help="icarus, verilator or amaranth. Default: the quickest.")] = None,
    target: options.Target = None,
    columns: options.Columns = None,
    seed: options.Seed = 0,
    time_limit: options.TimeLimit = 1800,
    as_json: options.Json = False,
) -> None:
    """Check the circuit against the reference, in a simulator."""
    from lutsmith.workflows.simulate import simulate

    result = simulate(
        model,
        data,
        vectors=vectors,
        level=level,
        clock=clock,
        stages=stages,
        device=device,
        board=board,
        simulator=simulator,
        target=target,
        columns=columns,
        seed=seed,
        time_limit=time_limit,
    )
    finish(result, as_json, result.describe)
