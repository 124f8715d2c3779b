"""lutsmith train"""

from pathlib import Path
from typing import Annotated

from typer import Option

from lutsmith.cli import options
from lutsmith.cli.output import finish


def command(
    data: options.Data,
    output: options.Output,
    recipe: Annotated[Path | None, Option(help="A TOML file of training options. Flags override it.")] = None,
    target: options.Target = None,
    columns: options.Columns = None,
    task: Annotated[str | None, Option(help="classify (the default) or regress.")] = None,
    layers: Annotated[str | None, Option(metavar="N,N,...", help="The nodes of each layer, as in 1000,500.")] = None,
    lut_inputs: Annotated[int | None, Option(metavar="K", help="The pins of a node, from 2 to 6.")] = None,
    method: Annotated[str | None, Option(help="hard (the default), softmax or relaxed.")] = None,
    wiring: Annotated[str | None, Option(help="candidates (the default), random, dense, local or centre.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Passes over the training rows.")] = None,
    batch: Annotated[int | None, Option(metavar="N", help="The rows of one step.")] = None,
    augment: Annotated[bool | None, Option(help="Whether images are warped at random.", show_default=False)] = None,
    seed: Annotated[int | None, Option(min=0, help="The seed of every random choice.")] = None,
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
        threads=threads,
    )
    finish(result, as_json, result.describe)
