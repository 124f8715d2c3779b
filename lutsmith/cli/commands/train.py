"""lutsmith train"""

from typing import Annotated

from typer import Option

from lutsmith.cli import options
from lutsmith.cli.output import finish


def command(
    data: options.Data,
    output: options.Output,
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
    device: Annotated[str | None, Option(help="The device on which --max-luts is counted: ecp5-25f, xc7, ...")] = None,
    threads: Annotated[int | None, Option(metavar="N", help="Threads. The model does not depend on them.")] = None,
    resume: Annotated[bool, Option("--resume", help="Refuse to start afresh if there is no checkpoint.")] = False,
    as_json: options.Json = False,
) -> None:
    """Train a network and freeze it. Options that are left out follow the data."""
    from lutsmith.workflows.train import train_model

    result = train_model(
        data,
        output,
        recipe=recipe,
        target=target,
        columns=columns,
        resume=resume,
        task=task,
        layers=layers,
        lut_inputs=lut_inputs,
        method=method,
        wiring=wiring,
        epochs=epochs,
        batch=batch,
        augment=augment,
        seed=seed,
        max_luts=max_luts,
        device=device,
        threads=threads,
    )
    finish(result, as_json, result.describe)
