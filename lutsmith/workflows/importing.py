"""`lutsmith import`: a plain `.npz`, or another library's network, as a model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lutsmith.errors import InputError, unknown
from lutsmith.files import PathLike, check_output
from lutsmith.model import Network, load, save
from lutsmith.model.importers.thermometer import Inputs

_PARAMETRIZATIONS = ("raw", "light", "warp")


@dataclass(frozen=True)
class Imported:
    model: Path | None
    features: int
    nodes: int
    network: Network = field(repr=False)


def import_model(
    source: Any,
    output: PathLike | None = None,
    *,
    classes: int | None = None,
    thresholds: Any = None,
    input_bits: int | None = None,
    divisor: float = 1,
    shape: str | Sequence[int] | None = None,
    parametrization: str | None = None,
) -> Imported:
    """Import a file, a live torch module, a state_dict, or a dictionary that holds one of the last two.

    `classes`, `thresholds`, `shape` and `parametrization` supply what the source lacks. The model takes float32s, or
    with `input_bits` unsigned integers; the source was given them divided by `divisor`.
    """
    if output is not None:
        check_output(output, source, thresholds)
    if parametrization not in (None, *_PARAMETRIZATIONS):
        raise unknown("parametrization", parametrization, _PARAMETRIZATIONS)
    inputs, is_file = Inputs(input_bits, divisor), isinstance(source, str | os.PathLike)
    if is_file and not Path(source).is_file():
        raise InputError(f"{source}: no such file")
    if is_file and Path(source).suffix.lower() in (".npz", ".safetensors"):
        if (
            any(option is not None for option in (classes, thresholds, input_bits, shape, parametrization))
            or divisor != 1
        ):
            raise InputError(f"{source} describes itself in full. The options are for other libraries' checkpoints")
        network = load(source)
    else:
        from lutsmith.model.importers import checkpoint, convert

        sizes, marks = _shape(shape), _thresholds(thresholds)
        try:
            content = checkpoint.read(Path(source)) if is_file else source
            network = convert.convert(content, inputs, classes, marks, sizes, parametrization)
        except InputError as error:
            raise InputError(f"{source if is_file else 'the model'}: {error}") from None
    if is_file:
        network = network.with_notes(imported_from=Path(source).name)
    path = None if output is None else save(network, output)
    return Imported(path, len(network.encoder.features), network.nodes, network)


def _shape(shape: str | Sequence[int] | None) -> tuple[int, ...] | None:
    if shape is None:
        return None
    sizes = [str(size).strip() for size in (shape.replace("x", ",").split(",") if isinstance(shape, str) else shape)]
    if not all(size.isdecimal() and int(size) for size in sizes):
        raise InputError(f"--shape must be whole numbers above 0, such as 3,32,32, not {shape}")
    return tuple(map(int, sizes))


def _thresholds(thresholds: Any) -> Any:
    """A file's thermometer, or numbers with commas between them. Anything else is one already."""
    if not isinstance(thresholds, str | os.PathLike):
        return thresholds
    from lutsmith.model.importers import checkpoint

    path = Path(thresholds)
    try:
        if not path.is_file():
            return np.array(str(thresholds).split(","), float)
        return np.load(path, allow_pickle=False) if path.suffix.lower() == ".npy" else checkpoint.read(path)
    except (ValueError, EOFError) as error:
        raise InputError(f"--thresholds {thresholds} is neither a .pt or .npy file nor numbers ({error})") from None
