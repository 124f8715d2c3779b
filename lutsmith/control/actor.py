"""The actor: thresholds, hard tables and counters, in the form in which they will be frozen."""

import numpy as np

from lutsmith.control.envs import Task
from lutsmith.control.recipe import Recipe
from lutsmith.control.thermometer import Thermometer, field
from lutsmith.model import Encoder, Layer, Network, ValueHead
from lutsmith.train import architecture
from lutsmith.train.adam import adam_step
from lutsmith.train.stage import Mode, Parameter, Stage, Workspace

_NODES = 768
_BLOCKS = 31, 47, 63, 95, 127
_FIRST_GAIN = 4.0
_HEAD_RATE = 0.001


def default_layers(actions: int) -> tuple[int]:
    """One layer that, with its counters, takes at most about 1,600 LUT6."""
    return (actions * max(block for block in _BLOCKS if block * actions <= _NODES or block == _BLOCKS[0]),)


class Actor:
    """An action is tanh(drive), where drive = exp(log gain) * (count / block - 1/2) + bias."""

    def __init__(self, observations: int, actions: int, recipe: Recipe, rng: np.random.Generator) -> None:
        self.thermometer = Thermometer(observations, recipe.thresholds, recipe.resolution)
        widths = recipe.layers or default_layers(actions)
        self._bits, self._block, self._recipe = observations * recipe.thresholds, widths[-1] // actions, recipe
        self._nodes = architecture.Builder(self._bits, recipe.nodes, rng, recipe.batch).layers(widths, actions).build()
        self._stages = Stage(self.thermometer.stage, self._nodes)
        self._head = Parameter(np.stack([np.full((actions, 1), np.log(_FIRST_GAIN)), np.zeros((actions, 1))]), "tables")
        self._parameters = self._nodes.parameters()
        self._learning, self._looking = Workspace(), Workspace(Mode.LOOK)

    def drives(self, observations: np.ndarray, learn: bool = False) -> np.ndarray:
        """Drives (actions, batch) for observations (observations, batch). A batch is a multiple of 32."""
        levels, work = self.thermometer.levels(observations), self._learning if learn else self._looking
        self._swing = self._swings(self._stages.forward(levels, work))
        return self._swing + self._head.value[1]

    def _swings(self, counts: np.ndarray) -> np.ndarray:
        return (counts / np.float32(self._block) - np.float32(0.5)) * np.exp(self._head.value[0])

    def learn(self, gradient: np.ndarray, step: int, rate: float, progress: float) -> None:
        """Take Adam's step number `step` from the loss's gradient by the last drives, at a share of the full rate."""
        self._head.gradient[:, :, 0] = (gradient * self._swing).sum(axis=1), gradient.sum(axis=1)
        self._nodes.backward(gradient, self._learning)
        rates = {"tables": rate * self._recipe.table_rate, "wiring": rate * self._recipe.wiring_rate}
        adam_step(self._parameters, step, rates)
        adam_step([self._head], step, {"tables": rate * _HEAD_RATE})
        self._nodes.advance(progress)

    def state(self) -> dict[str, np.ndarray]:
        own = {"head": self._head.value, "head.moments": self._head.moments, "places": self.thermometer.places}
        return own | self._nodes.state()

    def refresh(self) -> None:
        self.thermometer.refresh()
        self._nodes.refresh()

    def freeze(self, task: Task, used: np.ndarray) -> Network:
        """The integer controller, for a task of which this actor sees the observations `used`."""
        layers = architecture.freeze(self._nodes, self._bits)
        pins = np.concatenate([layer.wiring.ravel() for layer in layers])
        wired = np.bincount(pins, minlength=self._bits)[: self._bits] > 0
        seen, numbers = self.thermometer.freeze([task.observation_names[index] for index in used], wired)
        features = {name: field(name, np.empty(0), 1) for name in task.observation_names} | {f.name: f for f in seen}
        encoder = Encoder(tuple(features.values()))
        numbers = np.concatenate([numbers, encoder.bits + np.arange(sum(layer.nodes for layer in layers))])

        top = 2 ** (self._recipe.action_bits - 1) - 1
        words = np.round(top * np.tanh(self._swings(np.arange(self._block + 1)) + self._head.value[1]))
        scales, zeros = (task.high - task.low) / (2 * top), (task.high + task.low) / 2
        head = ValueHead(task.action_names, words, tuple(scales), tuple(zeros))
        return Network(encoder, tuple(Layer(numbers[layer.wiring], layer.tables) for layer in layers), head)
