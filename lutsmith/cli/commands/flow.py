"""lutsmith flow"""

from pathlib import Path
from typing import Annotated

from typer import Option

from lutsmith.cli import options
from lutsmith.cli.output import finish


def command(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write in.")],
    board: options.Board = "ulx3s-25f",
    recipe: options.Recipe = None,
    target: options.Target = None,
    columns: options.Columns = None,
    task: options.Task = None,
    layers: options.Layers = None,
    lut_inputs: options.LutInputs = None,
    method: options.Method = None,
    wiring: options.Wiring = None,
    epochs: options.Epochs = None,
    batch: options.Batch = None,
    augment: options.Augment = None,
    seed: options.TrainingSeed = None,
    max_luts: options.MaxLuts = None,
    clock: options.Clock = None,
    stages: options.Stages = None,
    device: options.BoardDevice = None,
    package: options.Package = None,
    speed: options.Speed = None,
    oscillator: options.Oscillator = None,
    baud: options.DesignBaud = None,
    time_limit: options.TimeLimit = 900,
    as_json: options.Json = False,
) -> None:
    """Train a network, check its circuit, report on it and build a bitstream."""
    from lutsmith.workflows.flow import flow

    shape = {"task": task, "layers": layers, "lut_inputs": lut_inputs, "method": method, "wiring": wiring}
    result = flow(
        data,
        output,
        board=board,
        recipe=recipe,
        target=target,
        columns=columns,
        training=shape | {"epochs": epochs, "batch": batch, "augment": augment, "seed": seed, "max_luts": max_luts},
        clock=clock,
        stages=stages,
        device=device,
        package=package,
        speed=speed,
        oscillator=oscillator,
        baud=baud,
        time_limit=time_limit,
    )
    finish(result, as_json, result.describe)
