"""The field map: what the bits of a circuit's ports mean, for whoever connects them."""

import json
from pathlib import Path
from typing import Any

from lutsmith.hw import ports
from lutsmith.model import Feature, Network, ValueHead


def beside(circuit: Path) -> Path:
    """The field map's file. It keeps the circuit's suffix: core.json is apt to be Yosys's netlist of core.v."""
    return circuit.with_name(f"{circuit.name}.json")


def text(
    network: Network, module: str = "core", latency: int | None = None, axi_stream: dict[str, int] | None = None
) -> str:
    """The field map as JSON, with a line for each key and for each field of `x`. docs/export.md lists the keys."""
    description: dict[str, Any] = {"module": module, "latency_cycles": latency, "axi_stream": axi_stream}
    description |= _ports(network)
    lines = {key: json.dumps(value) for key, value in description.items()}
    lines["fields"] = "[\n    " + ",\n    ".join(map(json.dumps, description["fields"])) + "\n  ]"
    return "{\n" + ",\n".join(f'  "{key}": {line}' for key, line in lines.items()) + "\n}\n"


def _ports(network: Network) -> dict[str, Any]:
    encoder, head = network.encoder, network.head
    outputs: dict[str, Any] = {}
    for port, width in network.output_widths.items():
        outputs[port] = [
            {"name": name, "offset": index * width, "width": width, "signed": port == "action"}
            for index, name in enumerate(["label"] if port == "label" else head.names)
        ]
    if isinstance(head, ValueHead):
        for field, scale, zero in zip(outputs["action"], head.scales, head.zeros, strict=True):
            field.update(scale=scale, zero=zero)
    return {
        "digest": network.digest,
        "ports": {"x": encoder.width, **ports.widths(network)},
        "fields": [_field(*pair) for pair in zip(encoder.features, encoder.field_offsets, strict=False)],
        "classes": None if isinstance(head, ValueHead) else head.names,
        "target": network.notes.get("target"),
        "outputs": outputs,
        "bits_read": ports.bits_read(network).tolist(),
    }


def _field(feature: Feature, offset: int) -> dict[str, Any]:
    is_category = feature.kind == "category"
    return {
        "name": feature.name,
        "offset": offset,
        "width": feature.width,
        "signed": feature.signed,
        "kind": feature.kind,
        "scale": feature.scale,
        "range": feature.code_range,
        "categories": {name: code for code, name in enumerate(feature.categories)} if is_category else None,
        "other_code": feature.other_code if is_category else None,
        "missing_code": feature.missing_code,
    }
