"""What each peer's layers compute in evaluation mode.

Layers are told apart by their attributes, which a live module, a saved one and a state_dict all have.
"""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from lutsmith.errors import InputError
from lutsmith.model.importers.checkpoint import Part, to_array
from lutsmith.model.importers.wires import ZERO, Wires, padded, picked

_PASSIVE = ("Identity", "Dropout", "DummyBinarization", "STE")


def role(part: Part) -> str:
    """What a module does. One that only holds others is a "sequence"."""
    fields, children = part.fields, part.children
    tests = {
        "dwn": "luts" in fields,
        "dense": "weight" in fields and "connections" in children,
        "convolution": "tree_weights" in children,
        "gates": "weights" in fields and to_array(fields["weights"]).shape[1:] == (16,),
        "thermometer": fields.get("thresholds") is not None,
        "pooling": part.kind in ("OrPooling2d", "OrPooling3d", "MaxPool2d", "MaxPool3d"),
        "residual": part.kind == "ResidualLogicBlock",
        "flatten": part.kind == "Flatten",
        "sum": part.kind == "GroupSum",
        "nothing": part.kind in _PASSIVE or (part.kind == "Sequential" and not children),
        "sequence": bool(children),
    }
    for name, holds in tests.items():
        if holds:
            return name
    what = f"a layer of the class {part.kind}" if part.kind else f"entries such as {list(fields)[:3]}"
    raise InputError(
        f"a checkpoint of an unknown kind: it has {what}. Known: torch-dwn, dwn2rtl, torchlogix, difflogic"
    )


def steps(part: Part) -> Iterator[Part]:
    """The modules that do something, in order."""
    if role(part) == "sequence":
        for child in part.children.values():
            yield from steps(child)
    elif role(part) != "nothing":
        yield part


def inputs_of(part: Part) -> tuple[int, ...] | None:
    """The shape that a layer of tables takes, if it says."""
    if role(part) == "residual":
        return inputs_of(next(steps(part.children["main"])))
    if role(part) == "convolution":
        if not part.kind:
            raise InputError(
                "a state_dict lacks a convolution's padding and pooling. Save the whole model, torch.save(model, path)"
            )
        return (part.fields["channels"], *part.fields["in_dim"])
    if size := part.fields.get("in_dim") or part.fields.get("input_size"):
        return (size,)
    if role(part) == "dense":  # torchlogix wires every input to some pin.
        return (int(part.children["connections"].array("indices").max()) + 1,)
    return (len(part.children["mapping"].array("weights")),) if "mapping" in part.children else None


def apply(part: Part, x: np.ndarray, wires: Wires, parametrization: str | None) -> np.ndarray:
    """The signals that a module makes of the signals `x`, which have no batch axis."""
    kind = role(part)
    shape = inputs_of(part) if kind in ("dwn", "dense", "gates", "convolution") else None
    if shape and x.shape != shape and (kind == "convolution" or x.size != shape[0]):
        raise InputError(f"a layer takes {' × '.join(map(str, shape))} bits, but is given {x.shape}")
    match kind:
        case "dwn":
            return _dwn(part, x, wires)
        case "dense":
            return wires.nodes(
                picked(x, _dense_wiring(part).T[:, ::-1]), _tables(part, "weight", part, parametrization)
            )
        case "gates":
            if "indices" not in part.fields:
                raise InputError("difflogic's state_dict lacks the wiring. Import the live model, or save it whole")
            a, b = map(to_array, part.fields["indices"])
            return wires.nodes(picked(x, np.stack([b, a], axis=1)), _gates(part.array("weights")))
        case "convolution":
            return _convolution(part, x, wires)
        case "pooling":
            return _pooling(part, x, wires)
        case "residual":
            paths = [x, x]
            for index, name in enumerate(("main", "shortcut")):
                for step in steps(part.children[name]):
                    paths[index] = apply(step, paths[index], wires, parametrization)
            return wires.any(np.stack(paths, axis=-1))
        case "flatten":
            return x.ravel()
    raise InputError(f"a {part.kind or kind} stands between layers of tables, where it cannot be imported")


def _dwn(part: Part, x: np.ndarray, wires: Wires) -> np.ndarray:
    tables = part.array("luts") > 0
    if "mapping" in part.children:
        wiring = part.children["mapping"].array("weights").argmax(axis=0).reshape(len(tables), -1)
    else:
        wiring = part.array("mapping")
    return wires.nodes(picked(x, wiring), tables)


def _dense_wiring(part: Part) -> np.ndarray:
    """Indices (k, nodes), the high address bit first."""
    connections = part.children["connections"]
    indices = connections.array("indices")
    if indices.ndim == 2:
        return indices
    return np.take_along_axis(indices, connections.array("weights").argmax(axis=0)[None], axis=0)[0]


def _gates(weights: np.ndarray) -> np.ndarray:
    """A gate's number is its table, with the entry at address 0 as the high bit."""
    return weights.argmax(axis=-1)[..., None] >> np.arange(3, -1, -1) & 1


def _tables(holder: Part, name: str, layer: Part, parametrization: str | None) -> np.ndarray:
    """The tables of torchlogix weights (..., entries)."""
    weights = holder.array(name)
    if layer.kind:
        parametrization = layer.children["parametrization"].kind.removesuffix("LUTParametrization").lower()
    elif weights.shape[-1] == 16 and len(_dense_wiring(layer)) == 2:
        parametrization = "raw"
    if parametrization == "raw":
        return _gates(weights)
    if parametrization == "light":
        return weights > 0
    if parametrization == "warp":
        addresses = np.arange(weights.shape[-1])
        return weights.astype(np.float64) @ (-1.0) ** np.bitwise_count(addresses[:, None] & addresses) < 0
    raise InputError("a state_dict does not say how its weights make tables. Give --parametrization light or warp")


def _convolution(part: Part, x: np.ndarray, wires: Wires) -> np.ndarray:
    if "Transpose" in part.kind or not part.fields["tree_depth"]:
        raise InputError(f"{part.kind} of depth {part.fields['tree_depth']} cannot be imported")
    connections, weights = part.children["connections"], part.children["tree_weights"]
    x = padded(x, [(part.fields["padding"],) * 2] * (x.ndim - 1))
    *position, channel = np.moveaxis(connections.array("_indices_L0"), -1, 0)
    pins = np.moveaxis(x[channel, *position], 0, -1)  # (kernels, positions, nodes of a tree's level, k)
    for level in range(part.fields["tree_depth"]):
        if level:
            pins = x[..., connections.array(f"_indices_L{level}").T]
        x = wires.nodes(pins[..., ::-1], _tables(weights, str(level), part, None).swapaxes(0, 1)[:, None])
    return x.reshape(len(x), *part.fields["kernel_positions"])


def _pooling(part: Part, x: np.ndarray, wires: Wires) -> np.ndarray:
    if part.fields.get("ceil_mode") or np.any(np.array(part.fields.get("dilation", 1)) != 1):
        raise InputError("pooling with ceil_mode or dilation cannot be imported")
    axes = x.ndim - 1
    size, stride, padding = (
        np.broadcast_to(part.fields[n], axes).tolist() for n in ("kernel_size", "stride", "padding")
    )
    windows = sliding_window_view(padded(x, [(margin, margin) for margin in padding]), (1, *size))
    windows = windows[:, *(slice(None, None, step) for step in stride)]
    return wires.any(windows.reshape(*windows.shape[: x.ndim], -1))


def thresholds_of(part: Part) -> np.ndarray:
    """A torchlogix thermometer's thresholds. Learned ones are worked out in torch, to get its very roundings."""
    if "raw_diffs" not in part.fields:
        return part.array("thresholds")
    steps, scale = torch.from_numpy(part.array("raw_diffs")), part.fields.get("temperature_softplus", 0.1) + 1e-6
    rises = scale * torch.nn.functional.softplus(steps[..., 1:] / scale)
    return torch.cat([steps[..., :1], rises], dim=-1).cumsum(dim=-1).numpy()


def votes(part: Part | None, x: np.ndarray, classes: int, may_pad: bool) -> np.ndarray:
    """The signals that a GroupSum counts. That of torch-dwn may shuffle them, and fills the last block with zeros."""
    if part and part.fields.get("randperm") is not None:
        x = picked(x, part.array("randperm"))
    if part and (np.ndim(to_array(part.fields.get("beta", 0))) or np.any(to_array(part.fields.get("tau", 1)) <= 0)):
        raise InputError("its GroupSum weighs classes differently, or has a tau below 0, and so is not a plain count")
    return np.append(x.ravel(), [ZERO] * (-x.size % classes * may_pad)).astype(np.int64)
