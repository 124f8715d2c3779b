"""The plain `.npz` network, which any NumPy program can write. docs/formats.md lists its keys."""

import io
import re
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from lutsmith.errors import InputError
from lutsmith.model import limits
from lutsmith.model.encoder import Encoder
from lutsmith.model.feature import Feature
from lutsmith.model.heads import ClassHead
from lutsmith.model.layer import Layer, frozen_integers
from lutsmith.model.network import Network, check_wiring
from lutsmith.model.npz import read_arrays
from lutsmith.progress import log


def read(path: Path) -> Network:
    """The network in a plain `.npz` file."""
    arrays = read_arrays(path, limits.MODEL_BYTES)
    depth = len(list(takewhile(lambda index: f"wiring{index}" in arrays, count())))
    layer_keys = [f"{key}{index}" for index in range(max(1, depth)) for key in ("wiring", "tables")]
    for key in ("input_bits", "thresholds", "classes", *layer_keys):
        if key not in arrays:
            raise InputError(f'not a plain network: it has no array "{key}"')
    for key in arrays:
        if re.fullmatch(r"(wiring|tables)\d+", key) and key not in layer_keys:
            raise InputError(f'it has "{key}" but no "wiring{depth}"')

    thresholds = frozen_integers("thresholds", arrays["thresholds"], np.int64)
    if thresholds.ndim != 2:
        raise InputError(f"thresholds must be shaped (features, thresholds), not {thresholds.shape}")
    limits.check("features", len(thresholds), limits.FEATURES)
    limits.check("encoder bits", thresholds.size, limits.ENCODER_BITS)
    width, classes = _scalar(arrays, "input_bits"), _scalar(arrays, "classes")
    limits.check("classes", classes, limits.CLASSES)
    encoder = Encoder(tuple(Feature(str(index), width, row) for index, row in enumerate(thresholds.tolist())))

    layers, start, size = [], 0, encoder.bits
    for index in range(depth):
        try:
            layer = Layer(arrays[f"wiring{index}"], arrays[f"tables{index}"])
        except InputError as error:
            raise InputError(f"layer {index}: {error}") from None
        check_wiring(index, layer.wiring, size)
        layers.append(Layer(layer.wiring + start, layer.tables))
        start, size = start + size, layer.nodes
    return Network(encoder, tuple(layers), ClassHead(tuple(range(classes))))


def _scalar(arrays: dict[str, np.ndarray], key: str) -> int:
    if arrays[key].size != 1:
        raise InputError(f"{key} must be one number, not an array shaped {arrays[key].shape}")
    return frozen_integers(key, arrays[key], np.int64).item()


def to_bytes(network: Network) -> bytes:
    """A network as a plain `.npz` file that gives the same scores."""
    features = network.encoder.features
    if not isinstance(network.head, ClassHead):
        raise InputError("the plain .npz format holds classifiers only")
    for feature in features:
        if feature.kind != "integer" or feature.signed or feature.can_be_missing:
            raise InputError(
                f'the plain .npz format holds unsigned integer features only, and "{feature.name}" is not one'
            )
    if network.head.names != tuple(map(str, range(len(network.head.names)))):
        log.warning("The plain format numbers its classes. In order they are: %s", ", ".join(network.head.names))

    # Rows are padded to one length. A threshold past a narrow field's range must stay out of reach in a wider one.
    width, most = max(f.width for f in features), max(f.bits for f in features)
    thresholds = np.zeros((len(features), most), np.int64)
    for row, f in zip(thresholds, features, strict=True):
        own = [t if t <= f.highest or f.width == width else 1 << width for t in f.thresholds]
        row[:] = own + (own[-1:] or [0]) * (most - f.bits)
    position = np.empty(network.encoder.bits + network.nodes, np.int64)
    position[: network.encoder.bits] = [i * most + j for i, f in enumerate(features) for j in range(f.bits)]

    # A signal that a later layer reads is handed on by an extra node that copies its pin 0.
    arrays = {"input_bits": np.array(width), "thresholds": thresholds, "classes": np.array(len(network.head.names))}
    for index, (layer, start) in enumerate(zip(network.layers, network.layer_offsets, strict=True)):
        later = [following.wiring[following.wiring < start] for following in network.layers[index + 1 :]]
        relayed = np.unique(np.concatenate([np.empty(0, np.int32), *later]))
        arrays[f"wiring{index}"] = position[np.vstack([layer.wiring, np.repeat(relayed[:, None], layer.pins, axis=1)])]
        copies = np.tile(np.array([0, 1], np.uint8), (len(relayed), 2 ** (layer.pins - 1)))
        arrays[f"tables{index}"] = np.vstack([layer.tables, copies])
        position[start : start + layer.nodes] = np.arange(layer.nodes)
        position[relayed] = layer.nodes + np.arange(len(relayed))
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()
