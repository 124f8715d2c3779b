"""`lutsmith info`: a model's shape, and the features and thresholds that its answers depend on."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from lutsmith.files import PathLike
from lutsmith.model import ClassHead, Feature, Model, Network, load
from lutsmith.model.reach import reaching


@dataclass(frozen=True)
class Input:
    """A feature. Thresholds are in the user's units. `outputs` names the classes or actions that depend on it.

    `pins` counts the pins in use on each threshold or category, and `pins_by_output` those that lead to each output.
    """

    name: str
    kind: str
    width: int
    signed: bool
    scale: float
    can_be_missing: bool
    thresholds: list[float | str]
    categories: list[str]
    in_use: list[float | str]
    outputs: list[str]
    pins: list[int]
    pins_by_output: list[int]


@dataclass(frozen=True)
class Info:
    """A node or an encoder bit is *in use* if a chain of tables that depend on it leads to an output."""

    digest: str
    nodes: int
    nodes_in_use: int
    layers: list[int]
    lut_inputs: list[int]
    features: int
    features_in_use: int
    encoder_bits: int
    encoder_bits_in_use: int
    input_width: int
    image: tuple[int, int, int] | None
    classes: list[Any] | None
    outputs: list[str]
    inputs: list[Input]
    notes: dict[str, Any]


def info(model: Model, output: PathLike | None = None) -> Info:
    """Describe a model. `output` is a picture to write, of what each of its outputs depends on."""
    if output is None:
        return _describe(load(model))
    from lutsmith.verify.result import check_picture
    from lutsmith.workflows.info_picture import draw

    check_picture(output, model)
    about = _describe(load(model))
    draw(about, Path(output))
    return about


def _describe(network: Network) -> Info:
    encoder, names = network.encoder, np.array(network.head.names, object)
    reach, bits, readers = reaching(network)
    live, pins = reach.max(axis=1) > 0, np.bincount(bits, minlength=encoder.bits)
    by_output = np.zeros((len(encoder.features), len(names)), np.int32)
    features = np.searchsorted(encoder.bit_offsets, bits, side="right") - 1
    np.add.at(by_output, features, np.unpackbits(reach[readers], axis=1, count=len(names)))
    inputs = []
    for feature, start, counts in zip(encoder.features, encoder.bit_offsets, by_output, strict=False):
        states, own = _states(feature), slice(start, start + feature.bits)
        is_category = feature.kind == "category"
        inputs.append(
            Input(
                **{
                    key: getattr(feature, key) for key in ("name", "kind", "width", "signed", "scale", "can_be_missing")
                },
                thresholds=[] if is_category else states,
                categories=list(feature.categories),
                in_use=[state for state, used in zip(states, live[own], strict=True) if used],
                outputs=names[counts > 0].tolist(),
                pins=pins[own].tolist(),
                pins_by_output=counts.tolist(),
            )
        )
    return Info(
        digest=network.digest,
        nodes=network.nodes,
        nodes_in_use=int(live[encoder.bits :].sum()),
        layers=[layer.nodes for layer in network.layers],
        lut_inputs=[layer.pins for layer in network.layers],
        features=len(inputs),
        features_in_use=sum(bool(item.in_use) for item in inputs),
        encoder_bits=encoder.bits,
        encoder_bits_in_use=int(live[: encoder.bits].sum()),
        input_width=encoder.width,
        image=encoder.image.shape if encoder.image else None,
        classes=list(network.head.classes) if isinstance(network.head, ClassHead) else None,
        outputs=names.tolist(),
        inputs=inputs,
        notes=network.notes,
    )


def _states(feature: Feature) -> list[float | str]:
    """What each of a feature's encoder bits stands for."""
    if feature.kind == "category":
        return [*feature.categories, *["(missing)"] * feature.can_be_missing, str(feature.value(feature.other_code))]
    return [_threshold(feature, code) for code in feature.thresholds]


def _threshold(feature: Feature, code: int) -> float | str:
    if feature.can_be_missing and code <= feature.lowest + 1:
        return "(not missing)"
    value = feature.value(code)
    assert isinstance(value, int | float)
    if feature.kind == "date" and -6e10 < value < 2.5e11:
        return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=value)).strftime("%Y-%m-%d %H:%M:%S")
    return value if np.isfinite(value) else str(value)
