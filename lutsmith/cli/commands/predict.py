from pathlib import Path
from typing import Annotated

from typer import Option

from lutsmith.cli import options
from lutsmith.cli.output import finish, table


def command(
    model: options.Model,
    data: options.Data,
    output: Annotated[Path | None, Option("--output", "-o", metavar="F.csv", help="Write the answers here.")] = None,
    target: options.Target = None,
    columns: options.Columns = None,
    as_json: options.Json = False,
) -> None:
    """Give the label and confidence of each row."""
    from lutsmith.workflows.predict import predict

    result = predict(model, data, output, target=target, columns=columns)

    def describe() -> list[str]:
        if output:
            return [f"Wrote {len(result.labels):,} answers to {output}"]
        return table(row if result.confidence is None else row[:2] for row in result.table())

    finish(result, as_json, describe)
