"""The model file: safetensors, with one JSON document under the metadata key "lutsmith".

docs/formats.md describes it. A released version must open for good: tests/model/files holds one file of each.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from lutsmith.errors import InputError
from lutsmith.files import PathLike, write_file
from lutsmith.model.encoder import Encoder, Image
from lutsmith.model.feature import Feature
from lutsmith.model.heads import ClassHead, ValueHead
from lutsmith.model.layer import PINS, Layer
from lutsmith.model.network import Network, digest_of

VERSION = 1


def to_bytes(network: Network) -> bytes:
    """The content of a network's file. Equal networks with equal notes give equal bytes."""
    description, tensors = network.parts()
    document = {"version": VERSION, "digest": network.digest, "network": description, "notes": network.notes}
    return safetensors.numpy.save(tensors, {"lutsmith": json.dumps(document, separators=(",", ":"))})


def save(network: Network, path: PathLike) -> Path:
    """Write a model file, atomically."""
    if Path(path).suffix.lower() == ".npz":
        raise InputError(f"{path}: .npz is the suffix of the plain format, which `export` writes. Use .safetensors")
    return write_file(path, to_bytes(network))


def read(path: Path) -> Network:
    """The network in a model file."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get("lutsmith")
            if text is None:
                raise InputError("a safetensors file of another program, not a lutsmith model")
            document = json.loads(text)
            if document["version"] > VERSION:
                raise InputError(
                    f"its format version is {document['version']}, newer than this lutsmith's {VERSION}. "
                    "Upgrade lutsmith"
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not a dict
        if digest_of(document["network"], tensors) != document["digest"]:
            raise InputError("the model is damaged: its content does not match its checksum")
        return _network(document["network"], tensors).with_notes(**document["notes"])
    except InputError:
        raise
    except safetensors.SafetensorError as error:
        raise InputError(f"not a lutsmith model, or one that was cut short ({error})") from None
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"the model is damaged ({type(error).__name__}: {error})") from None


def _network(description: dict[str, Any], tensors: dict[str, np.ndarray]) -> Network:
    features = tuple(Feature(**fields) for fields in description["features"])
    encoder = Encoder(features, description["image"] and Image(**description["image"]))
    layers = []
    for index in range(description["layers"]):
        wiring = tensors[f"wiring{index}"]
        entries = np.unpackbits(tensors[f"tables{index}"].view(np.uint8), bitorder="little").reshape(-1, 2 ** PINS[-1])
        layers.append(Layer(wiring, entries[:, : 2 ** wiring.shape[1]]))
    fields = description["head"]
    head = ClassHead(**fields) if "classes" in fields else ValueHead(words=tensors["words"], **fields)
    return Network(encoder, tuple(layers), head)
