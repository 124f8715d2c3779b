"""Torch modules, for a model and a loop of one's own.

Keywords are the options of `Nodes`. On the CPU a module runs the fused kernels; on another device, or after
`module.fused = False`, it runs plain torch. Call `advance(model, progress)` after each step of the optimiser.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lutsmith import model
from lutsmith.errors import InputError
from lutsmith.train import plain
from lutsmith.train.architecture import Builder, channels_first
from lutsmith.train.options import Convolution, Nodes, checked
from lutsmith.train.places import Signals
from lutsmith.train.stage import Frozen, Mode, Parameter, Stage, Workspace, padded
from lutsmith.train.thresholds import Thresholds


class StageModule(nn.Module):
    """Stages as a module from (batch, *inputs) to (batch, *outputs). Hard tables read an input over 1/2 as 1.

    In `eval()` mode it computes what the frozen network will.
    """

    def __init__(self, stage: Stage, inputs: Sequence[int], outputs: Sequence[int], hard: bool) -> None:
        super().__init__()
        self.stage, self.inputs, self.outputs, self.hard, self.fused = stage, tuple(inputs), tuple(outputs), hard, True
        self._numbers = {part: number for number, part in enumerate(stage.walk())}
        for part, number in self._numbers.items():
            for name, parameter in part.own_parameters().items():
                self.register_parameter(f"{name}{number}", nn.Parameter(torch.from_numpy(parameter.value)))
            for name, array in part.own_state().items():
                self.register_buffer(f"{name}{number}", torch.from_numpy(array))

    def tensor(self, stage: Stage, name: str) -> Tensor:
        return getattr(self, f"{name}{self._numbers[stage]}")

    def _apart(self) -> list[tuple[Tensor, Tensor]]:
        """Each tensor that no longer shares its memory with the stages' array, as after `.to()`, and that array."""
        pairs = []
        for part in self._numbers:
            arrays = {name: parameter.value for name, parameter in part.own_parameters().items()} | part.own_state()
            pairs += [(self.tensor(part, name).data, torch.from_numpy(array)) for name, array in arrays.items()]
        return [(tensor, array) for tensor, array in pairs if tensor.data_ptr() != array.data_ptr()]

    def current_stage(self) -> Stage:
        """The stages, brought up to date with the module's tensors."""
        for tensor, array in self._apart():
            array.copy_(tensor)
        self.stage.refresh()
        return self.stage

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[1:] != self.inputs:
            raise InputError(f"the input must be shaped (batch, {str(list(self.inputs))[1:-1]}), not {tuple(x.shape)}")
        mode = Mode.FROZEN if not self.training else Mode.LEARN if torch.is_grad_enabled() else Mode.LOOK
        x = x.flatten(1).T
        if self.fused and x.is_cpu and not (mode is Mode.FROZEN and x.requires_grad):
            y = _Fused.apply(self, mode, x, *self.parameters())
        else:
            x = x if x.is_floating_point() else x.float()
            bits = (x > 0.5) + (x - x.detach()) if self.hard or mode is Mode.FROZEN else x
            y = plain.run(self.stage, bits, self.tensor, mode)
        return y.T.unflatten(1, self.outputs)

    def advance(self, progress: float) -> None:
        """Clamp hard tables, redraw candidates and follow the schedules. `progress` runs from 0 to 1 over training."""
        for parameter in self.current_stage().parameters():
            np.clip(parameter.value, -parameter.limit, parameter.limit, out=parameter.value)
        self.stage.advance(progress)
        for tensor, array in self._apart():
            tensor.copy_(array)

    def parameter_groups(self, tables: float = 0.03, wiring: float = 0.003) -> list[dict[str, Any]]:
        """Groups for a torch optimiser, with a learning rate for the tables and one for the wiring."""
        scores = [value for name, value in self.named_parameters() if name.startswith("scores")]
        others = [value for name, value in self.named_parameters() if not name.startswith("scores")]
        return [{"params": others, "lr": tables}, {"params": scores, "lr": wiring, "weight_decay": 0.0}]

    def entropy(self) -> Tensor:
        """The mean entropy of a node, summed over the soft layers: a cost to add to a loss."""
        return plain.entropy(self.stage, self.tensor)

    def freeze(self) -> tuple[model.Layer, ...]:
        """The frozen layers. Their first signals are the flattened inputs."""
        return freeze(self)


def _columns(x: Tensor, dtype: torch.dtype) -> np.ndarray:
    """A tensor (rows, samples) as an array that is padded with zeros."""
    array = torch.zeros(len(x), padded(x.shape[1]), dtype=dtype)
    array[:, : x.shape[1]] = x
    return array.numpy()


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, module: StageModule, mode: Mode, x: Tensor, *parameters: Tensor) -> Tensor:
        samples = x.shape[1]
        context.stage, context.work = module.current_stage(), Workspace(mode, samples)
        array = _columns(x > 0.5, torch.uint8) if module.hard or mode is Mode.FROZEN else _columns(x, torch.float32)
        y = torch.from_numpy(context.stage.forward(array, context.work))[:, :samples].to(torch.float32, copy=True)
        context.save_for_backward(*parameters)  # So that torch refuses a backward pass after they have changed.
        if mode is Mode.FROZEN:
            context.mark_non_differentiable(y)
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        wanted, pairs = context.needs_input_grad[2], zip(context.stage.parameters(), context.saved_tensors, strict=True)
        back = context.stage.backward(_columns(gradient, torch.float32), context.work, wanted)
        gradients = [torch.tensor(parameter.gradient) if parameter.learning else None for parameter, _ in pairs]
        return None, None, torch.tensor(back[:, : gradient.shape[1]]) if wanted else None, *gradients


class PlainStage(Stage):
    """Runs a stage in plain torch on a device, for the training loop. The optimiser stays on the host."""

    def __init__(self, stage: Stage, device: str, entropy: float) -> None:
        super().__init__(stage)
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError('processor: torch finds no CUDA device here. Use "cpu"')
        self.device, self.entropy = device, entropy

    def forward(self, x: np.ndarray, work: Workspace) -> np.ndarray:
        tensors, learned = {}, dict[Parameter, Tensor]()
        for part in self.walk():
            for name, array in part.own_state().items():
                tensors[part, name] = torch.as_tensor(array, device=self.device)
            for name, parameter in part.own_parameters().items():
                tensors[part, name] = torch.tensor(
                    parameter.value, device=self.device, requires_grad=parameter.learning
                )
                learned |= {parameter: tensors[part, name]} if parameter.learning else {}
        with torch.set_grad_enabled(work.mode is Mode.LEARN):
            levels = torch.as_tensor(x.astype(np.float32), device=self.device)
            y = plain.run(self.parts[0], levels, lambda *key: tensors[key], work.mode)
            work.kept[self] = y, self.entropy * plain.entropy(self, lambda *key: tensors[key]), learned
        return y.detach().cpu().numpy()

    def backward(self, gradient: np.ndarray, work: Workspace, wanted: bool = False) -> np.ndarray:
        y, cost, learned = work.kept.pop(self)
        ((y * torch.as_tensor(gradient, device=self.device)).sum() + cost).backward()
        for parameter, tensor in learned.items():
            parameter.gradient[:] = tensor.grad.cpu().numpy()
        return gradient


def _builder(inputs: int | Sequence[int], seed: int | None, options: dict[str, Any]) -> Builder:
    """A builder over flat inputs, or over an image (channels, height, width)."""
    if "entropy" in options:
        raise InputError("entropy: in a loop of your own, add `cost * module.entropy()` to the loss")
    rng = np.random.default_rng(int(torch.randint(2**62, ())) if seed is None else seed)
    signals = inputs if isinstance(inputs, int) else Signals.on_grid(channels_first(*inputs))
    return Builder(signals, checked(Nodes, options), rng)


def _finish(builder: Builder, inputs: int | Sequence[int], blocks: int | None = None) -> tuple[Any, ...]:
    grid = builder.signals.grid
    outputs = (blocks or len(builder.signals),) if grid is None else (grid.shape[2], *grid.shape[:2])
    return builder.build(), (inputs,) if isinstance(inputs, int) else inputs, outputs, builder.options.method == "hard"


class LutNetwork(StageModule):
    """Layers of nodes over `inputs`, a number or (channels, height, width).

    With `blocks` it gives the sum of each block of the last layer, and without it that layer's nodes.
    """

    def __init__(
        self,
        inputs: int | Sequence[int],
        layers: Sequence[int],
        blocks: int | None = None,
        *,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(*_finish(_builder(inputs, seed, options).layers(layers, blocks), inputs, blocks))


class LutLayer(LutNetwork):
    """One layer of nodes."""

    def __init__(self, inputs: int | Sequence[int], nodes: int, *, seed: int | None = None, **options: Any) -> None:
        super().__init__(inputs, [nodes], seed=seed, **options)


class LutConv2d(StageModule):
    """Trees of nodes that are shared over the positions of an image (channels, height, width), with no padding."""

    def __init__(
        self,
        inputs: Sequence[int],
        channels: int,
        kernel: int = 3,
        *,
        stride: int = 1,
        depth: int = 1,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        shape = checked(Convolution, {"channels": channels, "kernel": kernel, "stride": stride, "depth": depth})
        super().__init__(*_finish(_builder(inputs, seed, options).convolution(shape), inputs))


class OrPool2d(StageModule):
    """The OR of each square of an image (channels, height, width). Soft values give their maximum."""

    def __init__(self, inputs: Sequence[int], size: int = 2) -> None:
        size = checked(Convolution, {"channels": 1, "pool": size}).pool
        super().__init__(*_finish(_builder(inputs, 0, {"method": "relaxed"}).pool(size), inputs))


class GroupSum(nn.Module):
    """The sum of each of `blocks` equal, consecutive blocks, over a temperature."""

    def __init__(self, blocks: int, temperature: float = 1.0) -> None:
        super().__init__()
        self.blocks, self.temperature = blocks, temperature

    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(1).unflatten(1, (self.blocks, -1)).sum(2) / self.temperature


class Thermometer(nn.Module):
    """The bits `x >= threshold` for thresholds (features, each), which learn. Values within `width` of one move it."""

    def __init__(self, thresholds: Tensor, width: float = 1.0) -> None:
        super().__init__()
        self.shape, starts = thresholds.shape, thresholds.detach().cpu().numpy().ravel()
        features, widths = np.arange(len(starts)) // self.shape[1], np.full(len(starts), width)
        self.stage = Thresholds(features, starts, np.full(len(starts), 2**31 - 1), widths, learned=True)
        self.shifts = nn.Parameter(torch.zeros(len(starts)))

    def forward(self, x: Tensor) -> Tensor:
        return plain.run(self.stage, x.flatten(1).T.float(), lambda *_: self.shifts, Mode.LEARN).T

    @property
    def thresholds(self) -> Tensor:
        shifts = self.shifts.detach().cpu() * torch.from_numpy(self.stage.widths)
        return (torch.from_numpy(self.stage.starts) + shifts).reshape(self.shape)


def advance(network: nn.Module, progress: float) -> None:
    """Advance every LUT module in a model."""
    for module in network.modules():
        if isinstance(module, StageModule):
            module.advance(progress)


def freeze(network: nn.Module) -> tuple[model.Layer, ...]:
    """The frozen layers of LUT modules that feed each other in order, as in an `nn.Sequential`."""
    modules = [module for module in network.modules() if isinstance(module, StageModule)]
    frozen = Frozen(int(np.prod(modules[0].inputs)))
    signals = np.arange(frozen.signals)[:, None]
    for module in modules:
        if len(signals) != np.prod(module.inputs):
            raise InputError(
                f"{type(module).__name__} reads {module.inputs}, and the module before gives {len(signals)}"
            )
        signals = module.current_stage().freeze(signals, frozen)
    return tuple(frozen.layers)
