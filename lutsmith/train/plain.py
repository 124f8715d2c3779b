"""What each stage computes, in plain torch. It runs on any device, and the fused kernels are held to it.

Tensors are shaped (signals, samples), as in the kernels.
"""

from collections.abc import Callable
from functools import singledispatch

import numpy as np
import torch
from torch import Tensor

from lutsmith.train.kernels.soft import GATES
from lutsmith.train.layer import Layer
from lutsmith.train.stage import Mode, Stage
from lutsmith.train.structure import Noise, Pool, Residual, Shared, Squash
from lutsmith.train.tables import GateTables, RelaxedTables
from lutsmith.train.thresholds import Thresholds
from lutsmith.train.wiring import LearnedWiring

Tensors = Callable[[Stage, str], Tensor]  # A stage's parameter or state, by name.


def _with_gradient_of(value: Tensor, surrogate: Tensor) -> Tensor:
    return value.detach() + (surrogate - surrogate.detach())


def _beside(x: Tensor, array: np.ndarray) -> Tensor:
    return torch.as_tensor(array, device=x.device, dtype=x.dtype if array.dtype.kind == "f" else torch.long)


@singledispatch
def run(stage: Stage, x: Tensor, tensors: Tensors, mode: Mode) -> Tensor:
    """The output of a stage."""
    for part in stage.parts:
        x = run(part, x, tensors, mode)
    return x


_run_parts = run.dispatch(Stage)


@run.register
def _(stage: Layer, x: Tensor, tensors: Tensors, mode: Mode) -> Tensor:
    pins, weights = _pins(stage, x, tensors), tensors(stage, "weights")
    if not isinstance(stage.tables, RelaxedTables):
        y = _look_up(weights, pins, stage.tables.options.spread)
    else:
        y = _entries(stage.tables, weights, mode)[:, :, None]
        for pin in pins.unbind(1):
            y = torch.lerp(y[:, 0::2], y[:, 1::2], pin[:, None])
        y = y[:, 0]
    return y.unflatten(0, (stage.blocks, -1)).sum(1) if stage.blocks else y


def _pins(stage: Layer, x: Tensor, tensors: Tensors) -> Tensor:
    """The values (nodes, k, samples) on the pins."""
    if not isinstance(stage.wiring, LearnedWiring):
        return x[tensors(stage, "sources").long()]
    scores, candidates = tensors(stage, "scores"), tensors(stage, "candidates").long()
    pins = x[candidates.gather(2, scores.argmax(2, keepdim=True))[:, :, 0]]
    if not (stage.wiring.learning and torch.is_grad_enabled()):
        return pins
    centred = (x - x.mean(1, keepdim=True)).detach()
    if stage.wiring.urn:
        blend = torch.einsum("npc,npcs->nps", scores, centred[candidates])
    else:
        blend = scores @ centred[candidates[0, 0]]
    return pins + (blend - blend.detach())


def _look_up(tables: Tensor, pins: Tensor, spread: float) -> Tensor:
    """Hard nodes. The gradient goes to the addressed entry, and to each pin by the extended finite difference."""
    k = pins.shape[1]
    addresses = (pins.detach().long() << _beside(pins, np.arange(k))[:, None]).sum(1)
    entries = tables.gather(1, addresses)
    surrogate = entries
    if pins.requires_grad:
        bits = np.arange(2**k) >> np.arange(k)[:, None] & 1
        differs = bits[:, :, None] != bits[:, None, :]
        weights = spread ** (differs.sum(0) - differs) * (bits[:, :, None] - 0.5) / (1 + spread) ** (k - 1)
        slopes = torch.einsum("ne,pea->npa", tables.detach(), _beside(tables, weights))
        surrogate = entries + (slopes.gather(2, addresses[:, None].expand(-1, k, -1)) * pins).sum(1)
    return _with_gradient_of((entries > 0).to(tables.dtype), surrogate)


def _entries(tables: RelaxedTables, logits: Tensor, mode: Mode) -> Tensor:
    """The entries (nodes, 2**k) of soft tables."""
    if tables.options.gumbel and mode is Mode.LEARN:
        logits = logits + _beside(logits, tables.noise())
    logits = logits * tables.sharpness[0]
    if isinstance(tables, GateTables):
        gates = _beside(logits, GATES)
        soft, hard = logits.softmax(1) @ gates, gates[logits.argmax(1)]
    else:
        soft, hard = logits.sigmoid(), (logits > 0).to(logits.dtype)
    return _with_gradient_of(hard, soft) if tables.options.straight_through or mode is Mode.FROZEN else soft


def entropy(stage: Stage, tensors: Tensors) -> Tensor:
    """The mean entropy of a node in nats, summed over the soft layers."""
    total = torch.zeros(())
    for layer in stage.walk():
        if isinstance(layer, Layer) and isinstance(layer.tables, RelaxedTables):
            logits = tensors(layer, "weights") * layer.tables.sharpness[0]
            if not isinstance(layer.tables, GateTables):
                logits = torch.stack([logits, torch.zeros_like(logits)], -1)
            total = total - (logits.softmax(-1) * logits.log_softmax(-1)).sum() / len(logits)
    return total


@run.register
def _(stage: Pool, x: Tensor, tensors: Tensors, mode: Mode) -> Tensor:
    windows = x[_beside(x, stage.windows)]
    top = windows.amax(1)
    return _with_gradient_of(top, (windows * (windows == top[:, None])).sum(1))


@run.register
def _(stage: Shared, x: Tensor, tensors: Tensors, mode: Mode) -> Tensor:
    return _run_parts(stage, x.reshape(-1, stage.positions * x.shape[1]), tensors, mode).reshape(-1, x.shape[1])


@run.register
def _(stage: Residual, x: Tensor, tensors: Tensors, mode: Mode) -> Tensor:
    return torch.cat([_run_parts(stage, x, tensors, mode), x])


@run.register
def _(stage: Squash, x: Tensor, tensors: Tensors, mode: Mode) -> Tensor:
    floor = 1 / (1 + np.exp(stage.gain / 2))
    return x if mode is Mode.FROZEN else (((x - 0.5) * stage.gain).sigmoid() - floor) / (1 - 2 * floor)


@run.register
def _(stage: Noise, x: Tensor, tensors: Tensors, mode: Mode) -> Tensor:
    if mode is not Mode.LEARN:
        return x
    flips = torch.zeros_like(x).flatten().index_fill(0, _beside(x, stage.draw(x.numel())), 1).view_as(x)
    return _with_gradient_of((x - flips).abs(), x)


@run.register
def _(stage: Thresholds, x: Tensor, tensors: Tensors, mode: Mode) -> Tensor:
    levels, widths = x[_beside(x, stage.features)], _beside(x, stage.widths)[:, None]
    thresholds = _beside(x, stage.starts)[:, None] + tensors(stage, "shifts")[:, None] * widths
    ramp = ((levels - thresholds) / widths).clamp(-1, 1)
    bits = (levels >= thresholds) & (levels <= _beside(x, stage.highs)[:, None])
    return _with_gradient_of(bits.to(x.dtype), ramp - ramp * ramp.abs() / 2)
