"""The frozen model."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lutsmith.errors import InputError
from lutsmith.model import limits, reference
from lutsmith.model.encoder import Encoder
from lutsmith.model.heads import ClassHead, Head, ValueHead
from lutsmith.model.layer import Layer


@dataclass(frozen=True, eq=False)
class Network:
    """An encoder, layers of tables and a head. Two networks are equal when these are; notes do not count."""

    encoder: Encoder
    layers: tuple[Layer, ...]
    head: Head
    notes_json: str = "{}"

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(self.layers))
        if not self.layers:
            raise InputError("a network needs at least one layer")
        limits.check("nodes", self.nodes, limits.NODES)
        for index, (layer, start) in enumerate(zip(self.layers, self.layer_offsets, strict=True)):
            check_wiring(index, layer.wiring, start)
        if self.layers[-1].nodes % len(self.head.names):
            what = "classes" if isinstance(self.head, ClassHead) else "outputs"
            raise InputError(
                f"the last layer's {self.layers[-1].nodes} nodes do not split evenly into {len(self.head.names)} {what}"
            )
        if isinstance(self.head, ValueHead) and self.head.words.shape[1] != self.block + 1:
            raise InputError(f"the head needs a word for each score from 0 to {self.block}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        shape = ", ".join(f"{layer.nodes} LUT{layer.pins}" for layer in self.layers)
        return f"<Network {self.digest[:8]}: {len(self.encoder.features)} features, {shape}>"

    @property
    def nodes(self) -> int:
        return sum(layer.nodes for layer in self.layers)

    @property
    def block(self) -> int:
        """The nodes of the last layer that each class or output owns."""
        return self.layers[-1].nodes // len(self.head.names)

    @property
    def layer_offsets(self) -> list[int]:
        """The signal number of each layer's first node."""
        return np.cumsum([self.encoder.bits] + [layer.nodes for layer in self.layers[:-1]]).tolist()

    @property
    def output_widths(self) -> dict[str, int]:
        """The circuit's output ports, in order, each with the width of one of its fields."""
        if isinstance(self.head, ValueHead):
            return {"action": self.head.word_width}
        return {"label": self.head.label_width, "scores": self.block.bit_length()}

    @property
    def notes(self) -> dict[str, Any]:
        """A copy of what is known of the model's origin, such as its recipe or its environment."""
        return json.loads(self.notes_json)

    def with_notes(self, **notes: Any) -> "Network":
        """The same network with these JSON values added to its notes."""
        return replace(self, notes_json=json.dumps(self.notes | notes))

    def scores(self, codes: np.ndarray) -> np.ndarray:
        """Scores (rows, blocks) of codes (rows, features), by the reference."""
        return reference.scores(self.encoder, self.layers, len(self.head.names), codes)

    def outputs(self, codes: np.ndarray) -> dict[str, np.ndarray]:
        """The fields (rows, fields) that each output port of the circuit must hold for these codes."""
        scores = self.scores(codes)
        if isinstance(self.head, ValueHead):
            return {"action": reference.words(self.head, scores)}
        return {"label": reference.winners(scores)[:, None], "scores": scores}

    def answers(self, scores: np.ndarray) -> np.ndarray:
        """What scores mean to the user: a label for each row, or values shaped (rows, outputs)."""
        if isinstance(self.head, ValueHead):
            return self.head.values(reference.words(self.head, scores))
        return np.array(self.head.classes)[reference.winners(scores)]

    def predict(self, values: ArrayLike) -> np.ndarray:
        """The answers for numbers shaped (rows, features), as `Encoder.quantise` takes them."""
        return self.answers(self.scores(self.encoder.quantise(values)))

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of everything but the notes, in hexadecimal. Boards and caches know a model by it."""
        description, tensors = self.parts()
        return digest_of(description, tensors)

    def parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The network as JSON values and named arrays."""
        tensors = {}
        for index, layer in enumerate(self.layers):
            tensors[f"wiring{index}"], tensors[f"tables{index}"] = layer.wiring, layer.packed_tables()
        head: dict[str, Any]
        if isinstance(self.head, ValueHead):
            head = {"names": self.head.names, "scales": self.head.scales, "zeros": self.head.zeros}
            tensors["words"] = self.head.words
        else:
            head = {"classes": self.head.classes}
        description = {
            "features": [_stated_fields(feature) for feature in self.encoder.features],
            "image": self.encoder.image and _stated_fields(self.encoder.image),
            "layers": len(self.layers),
            "head": head,
        }
        return description, tensors


def _stated_fields(item: Any) -> dict[str, Any]:
    """A dataclass's fields, less those at their defaults, so that a field added later changes no digest."""
    return {name: value for name, value in vars(item).items() if value != item.__dataclass_fields__[name].default}


def digest_of(description: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> str:
    """A SHA-256 of JSON values and named arrays."""
    shapes = {name: tensor.shape for name, tensor in tensors.items()}
    digest = hashlib.sha256(json.dumps([description, shapes], sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()


def check_wiring(layer: int, wiring: np.ndarray, signals: int) -> None:
    """Refuse a pin that reads anything but signals 0 to `signals` - 1."""
    for node, pin in np.argwhere((wiring < 0) | (wiring >= signals))[:1]:
        raise InputError(
            f"layer {layer}, node {node}: pin {pin} reads {wiring[node, pin]}, out of the range 0 to {signals - 1}"
        )
