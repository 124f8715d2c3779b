from pathlib import Path
from typing import Annotated

from typer import Option

from lutsmith.cli import options
from lutsmith.cli.output import finish, table


def command(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write in, or to resume.")],
    max_luts: Annotated[int | None, Option(metavar="N", help="Keep only models of at most N LUTs.")] = None,
    trials: Annotated[int, Option(metavar="N", help="How many models to train in all.")] = 30,
    address: Annotated[str | None, Option(metavar="RAY", help="Join this Ray cluster: HOST:PORT, or auto.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Trials at once. Default: one for each core.")] = None,
    device: Annotated[str | None, Option(help="The device whose LUTs are counted. Default: ecp5-25f.")] = None,
    recipe: options.Recipe = None,
    target: options.Target = None,
    columns: options.Columns = None,
    task: options.Task = None,
    epochs: options.Epochs = None,
    seed: options.TrainingSeed = None,
    as_json: options.Json = False,
) -> None:
    """Find the front of accuracy against LUTs."""
    from lutsmith.workflows.search import search

    result = search(
        data,
        output,
        max_luts=max_luts,
        trials=trials,
        address=address,
        workers=workers,
        device=device,
        recipe=recipe,
        target=target,
        columns=columns,
        task=task,
        epochs=epochs,
        seed=seed,
    )
    front = table(result.table()) if result.front else ["No model fits. Raise --max-luts"]
    finish(result, as_json, lambda: [*front, f"{result.trials} trials on {result.device}; plot in {result.plot}"])
