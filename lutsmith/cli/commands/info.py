from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from lutsmith.cli import options
from lutsmith.cli.output import finish, table

_FEATURES_SHOWN = 100


def command(
    model: options.Model,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="F.png", help="Draw what each output depends on: png, svg or pdf."),
    ] = None,
    show_all: Annotated[bool, Option("--all", help="List every feature, however many there are.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show a model's shape, and the features and thresholds in use."""
    from lutsmith.workflows.info import info

    result = info(model, output)

    def describe() -> Iterator[str]:
        shape = ", ".join(f"{nodes:,} LUT{pins}" for nodes, pins in zip(result.layers, result.lut_inputs, strict=True))
        image = f", a picture of {' × '.join(map(str, result.image))}" if result.image else ""
        left_out = result.notes.get("left_out", {})
        yield from table(
            [
                ("Model", result.digest[:16]),
                ("Layers", f"{shape}: {result.nodes:,} nodes, {result.nodes_in_use:,} in use"),
                ("Features", f"{result.features:,}{image}; {result.features_in_use:,} in use"),
                ("Input", f"{result.input_width:,} bits"),
                ("Encoder", f"{result.encoder_bits:,} bits, {result.encoder_bits_in_use:,} in use"),
                ("Classes" if result.classes else "Outputs", _listed(result.outputs)),
                *(("Left out", f"{name} ({reason})") for name, reason in left_out.items()),
            ]
        )
        if result.features > _FEATURES_SHOWN and not show_all:
            yield "\n--all lists the features."
            return
        rows = [
            (
                item.name,
                item.kind + (", may be missing" if item.can_be_missing else ""),
                f"{'s' if item.signed else 'u'}{item.width}" + (f" × {item.scale:g}" if item.scale != 1 else ""),
                _listed(item.in_use) or "none",
                *([] if result.classes else [_listed(item.outputs)]),
            )
            for item in result.inputs
        ]
        header = (
            "feature",
            "kind",
            "field",
            "thresholds or categories in use",
            *([] if result.classes else ["read by"]),
        )
        yield from ("", *table([header, *rows]))

    finish(result, as_json, describe)


def _listed(items: Sequence[object]) -> str:
    return ", ".join(f"{item:.6g}" if isinstance(item, float) else str(item) for item in items)
