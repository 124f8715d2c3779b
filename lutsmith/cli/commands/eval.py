from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option

from lutsmith.cli import options
from lutsmith.cli.output import finish, table

_CLASSES_SHOWN = 30


def command(
    model: Annotated[str, Argument(metavar="MODEL", help="A model file, a shipped model's name, or an AIGER file.")],
    data: options.Data,
    target: options.Target = None,
    columns: options.Columns = None,
    encoder: Annotated[
        str | None, Option(metavar="MODEL|F.json", help="For an AIGER file: its model, or its field map.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Measure accuracy, with the confusion matrix."""
    from lutsmith.data.metrics import Errors
    from lutsmith.workflows.predict import evaluate

    result = evaluate(model, data, target=target, columns=columns, encoder=encoder)

    def describe() -> Iterator[str]:
        if isinstance(result, Errors):
            r2 = "" if result.r2 is None else f", R² {result.r2:.4f}"
            yield f"{result.samples:,} rows: mean absolute error {result.mae:.4g}, RMS error {result.rmse:.4g}{r2}"
            return
        counts = f"{result.correct:,} of {result.samples:,}"
        yield f"Accuracy {result.accuracy:.2%} ({counts}), balanced {result.balanced_accuracy:.2%}"
        if len(result.classes) <= _CLASSES_SHOWN:
            rows = ([name, *row] for name, row in zip(result.classes, result.confusion.tolist(), strict=True))
            yield from ("", *table([["true \\ answer", *result.classes], *rows]))

    finish(result, as_json, describe)
