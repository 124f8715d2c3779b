"""From a peer's model, or what it saved, to a Network."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from lutsmith.errors import InputError
from lutsmith.model import ClassHead, Network, limits
from lutsmith.model.importers import layers, thermometer
from lutsmith.model.importers.checkpoint import Part, attributes, to_array
from lutsmith.model.importers.thermometer import Inputs
from lutsmith.model.importers.wires import Wires
from lutsmith.progress import log

_PROBES = 32


def convert(
    source: Any,
    inputs: Inputs,
    classes: int | None = None,
    thresholds: Any = None,
    shape: tuple[int, ...] | None = None,
    parametrization: str | None = None,
) -> Network:
    """`source` is a module, a state_dict, or a dictionary that holds one. The options supply what it lacks."""
    try:
        return _convert(source, inputs, classes, thresholds, shape, parametrization)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(
            f"a checkpoint of an unknown kind, or a damaged one ({type(error).__name__}: {error})"
        ) from None


def _convert(
    source: Any,
    inputs: Inputs,
    classes: int | None,
    thresholds: Any,
    shape: tuple[int, ...] | None,
    parametrization: str | None,
) -> Network:
    extras = source if isinstance(source, Mapping) else {}
    model = next((extras[key] for key in ("model", "state_dict", "model_state_dict") if key in extras), source)
    if not isinstance(model, Mapping) and "_modules" not in attributes(model):
        raise InputError(f"a checkpoint of an unknown kind: it holds a {type(model).__name__}, not a model")
    root = Part.of_state(model) if isinstance(model, Mapping) else Part.of_module(model)
    steps = list(layers.steps(root))
    head = steps.pop() if layers.role(steps[-1]) == "sum" else None
    first = next(i for i, step in enumerate(steps) if layers.role(step) not in ("thermometer", "flatten"))
    front, steps = steps[:first], steps[first:]
    is_dwn = layers.role(steps[0]) == "dwn"
    if steps[-1].fields.get("ste") is False:
        raise InputError("its last layer has ste=False, so it sums real numbers, which a count of bits cannot match")

    stated = head.fields["k"] if head else attributes(extras.get("config", extras)).get("num_classes")
    if stated and classes and stated != classes:
        raise InputError(f"--classes is {classes}, but the model has {stated}")
    if not (classes := stated or classes):
        raise InputError("it does not store the number of classes. Give --classes")
    limits.check("classes", classes, limits.CLASSES)

    own = next((step for step in front if layers.role(step) == "thermometer"), None)
    if own and thresholds is not None:
        raise InputError("it has thresholds of its own: leave out --thresholds")
    thresholds = extras.get("thermometer", extras.get("thresholds")) if thresholds is None else thresholds
    if own:
        marks = layers.thresholds_of(own)
    elif thresholds is not None:
        marks = np.atleast_1d(to_array(attributes(thresholds).get("thresholds", thresholds)))
    elif is_dwn:
        raise InputError(
            "it lacks its thermometer. Give --thresholds, or save {'model': model, 'thermometer': thermometer}"
        )
    else:
        marks, inputs = np.array([0.5]), replace(inputs, bits=inputs.bits or 1)
    if own and not own.kind and marks.shape[-1] > 1:
        log.warning("A state_dict lacks its thermometer's settings. Taking feature_dim=-2, temperature_softplus=0.1")
    if (scaler := extras.get("scaler")) is not None:
        mean, scale = (attributes(scaler).get(name, attributes(scaler).get(f"{name}_")) for name in ("mean", "scale"))
        if mean is None or scale is None:
            raise InputError("its scaler has no mean and scale, so the thresholds' units are not known")
        inputs = replace(inputs, mean=to_array(mean).astype(float), scale=to_array(scale).astype(float))
        log.info("The scaler is folded into the thresholds: give the model unscaled values.")

    shape = shape or _input_shape(front, own, steps[0], marks)
    limits.check("encoder bits", math.prod(shape) * marks.shape[-1], limits.ENCODER_BITS)
    seen = shape if not own or front[0] is own else (math.prod(shape),)
    if marks.ndim == 2 and len(seen) == 3 and len(marks) == seen[0]:
        marks = marks[:, None, None]
    marks = np.broadcast_to(marks, (*seen, marks.shape[-1]))
    encoder = thermometer.encoder(marks.reshape(-1, marks.shape[-1]), shape, inputs)

    x = np.arange(marks.size).reshape(marks.shape)
    axis = own.fields.get("feature_dim", -2) if own else 1 if len(layers.inputs_of(steps[0]) or ()) > 1 else -2
    axis = axis % (x.ndim + 1) - 1  # The source counts a batch axis first.
    x = np.moveaxis(x, -1, axis + 1).reshape(*seen[:axis], -1, *seen[axis + 1 :])
    wires = Wires(marks.size)
    for step in steps:
        x = layers.apply(step, x, wires, parametrization)
    network = Network(encoder, wires.finish(layers.votes(head, x, classes, is_dwn)), ClassHead(tuple(range(classes))))

    is_runnable = isinstance(model, torch.nn.Module) and head and not is_dwn and (own or thresholds is None)
    if not (is_runnable and _compared(model, network, shape, inputs)) and _has_own_order(root):
        log.warning("The model's own forward() could not be run. Its layers are taken in the order they were made.")
    return network


def _has_own_order(root: Part) -> bool:
    """Whether some module with several named children may call them in another order."""
    holders = [root] if layers.role(root) == "sequence" else []
    return any(
        (len(part.children) > 1 and part.kind != "Sequential" and not all(map(str.isdecimal, part.children)))
        or any(map(_has_own_order, part.children.values()))
        for part in holders
    )


def _input_shape(front: list[Part], own: Part | None, first: Part, marks: np.ndarray) -> tuple[int, ...]:
    """The shape of one input, from the first layer's and the thresholds'."""
    bits, count = layers.inputs_of(first), marks.shape[-1]
    if bits and len(bits) > 1:
        return (max(1, bits[0] // count), *bits[1:])
    if marks.ndim > 1 and (not bits or marks.size == bits[0]):
        return marks.shape[:-1]
    is_shaped = own is not None and front[-1] is not own and front[0] is own
    if is_shaped and bits and marks.ndim == 2 and len(marks) in (1, 3) and bits[0] % marks.size == 0:
        return (len(marks), bits[0] // marks.size, 1)
    if marks.ndim > 1 and bits:
        raise InputError(f"the first layer takes {bits[0]} bits, but the thresholds are shaped {marks.shape}")
    if not bits or (is_shaped and own and count > 1 and own.fields.get("feature_dim", -2) != -2):
        raise InputError("it does not store the shape of an input. Give --shape, such as 784 or 3,32,32")
    return (bits[0] // count,)


def _compared(model: torch.nn.Module, network: Network, shape: tuple[int, ...], inputs: Inputs) -> bool:
    """Run a live model beside its import, on values at and around the thresholds. False if it does not run here."""
    rng = np.random.default_rng(0)
    columns = [
        (rng.choice(f.thresholds, _PROBES) - rng.integers(0, 2, _PROBES)).clip(f.lowest, f.highest)
        for f in network.encoder.features
    ]
    codes, was_training, theirs = np.stack(columns, axis=1), model.training, None
    x = torch.from_numpy(inputs.given(codes)).reshape(_PROBES, *shape).to(next(model.parameters()).device)
    with contextlib.suppress(Exception), torch.no_grad():  # The user's code, which may want a GPU or another shape.
        theirs = to_array(model.eval()(x))
    model.train(was_training)
    if theirs is not None and not np.array_equal(theirs.argmax(axis=-1), network.scores(codes).argmax(axis=1)):
        raise InputError("the model's forward() does more than call its layers in order. Pass a Sequential of them")
    return theirs is not None
