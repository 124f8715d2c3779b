"""Building the stages of a network from its options."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lutsmith import model
from lutsmith.errors import InputError
from lutsmith.model import limits
from lutsmith.train.layer import Layer
from lutsmith.train.memory import check_memory
from lutsmith.train.options import Convolution, Nodes
from lutsmith.train.places import LOCAL_REACH, Signals, Urn
from lutsmith.train.stage import Frozen, Stage
from lutsmith.train.structure import Pool, Residual, Shared, Squash
from lutsmith.train.tables import METHODS
from lutsmith.train.wiring import LearnedWiring, Wiring

_BYTES_A_PARAMETER = 44  # Its value, gradient and two moments, a source, and two saved states of these.


class Builder:
    """Adds stages in order. `signals` are what the next one will read.

    `columns` is the widest batch, by which a network too large for the machine's memory is refused.
    """

    def __init__(self, signals: Signals | int, options: Nodes, rng: np.random.Generator, columns: int = 128) -> None:
        self.signals = Signals.in_a_line(signals) if isinstance(signals, int) else signals
        self.options, self.rng, self.columns = options, rng, columns
        self.stages: list[Stage] = []
        self._feeder: Layer | None = None
        self.nodes = self._bytes = 0

    def layers(self, widths: Sequence[int], blocks: int | None = None) -> "Builder":
        """Add layers. With `blocks`, the last one gives the sum of each of that many blocks."""
        if not widths or min(widths) < 1:
            raise InputError(f"layers: each needs at least one node, as in 1000,500; not {list(widths)}")
        if blocks and widths[-1] % blocks:
            nearest = max(1, round(widths[-1] / blocks)) * blocks
            raise InputError(
                f"layers: the last layer's {widths[-1]} nodes do not split evenly into {blocks} classes or outputs. "
                f"Try {nearest}"
            )
        self._claim(widths, 1)
        for index, nodes in enumerate(widths, 1):
            self._add(nodes, index == len(widths), blocks)
        return self

    def _add(self, nodes: int, is_last: bool, blocks: int | None, sources: np.ndarray | None = None) -> None:
        options, inputs = self.options, len(self.signals)
        reach = options.reach or (LOCAL_REACH if options.wiring == "local" else None)
        urn = Urn(self.signals, nodes, reach, options.wiring == "centre" and not self._feeder, self.rng)
        if sources is not None or options.wiring not in ("candidates", "dense"):
            wiring = Wiring(urn.deal(options.pins, self.rng) if sources is None else sources, inputs)
        else:
            redrawn = urn if options.wiring == "candidates" else None
            wiring = LearnedWiring(urn.deal(options.pins, self.rng), inputs, redrawn, options, self.rng)
            wiring.reads_nodes = self._feeder is not None
        tables = METHODS[options.method](nodes, options, self.rng)
        self._feeder = Layer(tables, wiring, blocks if is_last else None, self._feeder if options.revive else None)
        stage = (
            Stage(self._feeder, Squash(options.squash)) if options.squash and not self._feeder.blocks else self._feeder
        )
        signals = Signals(urn.places, np.ones(nodes))
        if options.residual and not is_last:
            stage, signals = Residual(stage), signals + self.signals
        self.stages.append(stage)
        self.signals = signals

    def _claim(self, widths: Sequence[int], positions: int) -> None:
        """Refuse layers, before any is made, that take the network past a limit."""
        options, inputs, pins = self.options, len(self.signals), self.options.pins
        self.nodes += sum(widths) * positions
        limits.check("nodes in the layers", self.nodes, limits.NODES)
        a_value = 1 if options.method == "hard" else 4
        for nodes in widths:
            candidates = {"dense": inputs, "candidates": options.candidates + options.probes}.get(options.wiring, 0)
            self._bytes += nodes * (pins * candidates + 2 ** max(pins, 4)) * _BYTES_A_PARAMETER
            if options.wiring == "dense":
                what = f"wiring: a dense matrix of {nodes * pins:,} pins by {inputs:,} inputs"
                check_memory(self._bytes, what, 'Use "candidates"')
            self._bytes += (nodes * ((pins + 2) * a_value + 4) + inputs * (a_value + 4)) * positions * self.columns
            inputs = nodes + inputs * options.residual
        check_memory(self._bytes, "layers: this network, at this batch size,", "Use smaller layers or a smaller batch")

    def convolution(self, shape: Convolution) -> "Builder":
        """Add trees that are shared over the positions of a window, and then their pooling."""
        grid = self._grid("kernel", shape.kernel)
        windows = sliding_window_view(grid, (shape.kernel,) * 2, axis=(0, 1))[:: shape.stride, :: shape.stride]
        (height, width), k = windows.shape[:2], self.options.pins
        before = [*self.stages, Pool(windows.reshape(height * width, -1).T.reshape(-1, 1), len(self.signals))]
        self.stages, self._feeder = [], None
        self.signals = Signals.on_grid(np.arange(windows[0, 0].size).reshape(windows.shape[2:]).transpose(1, 2, 0))
        widths = [shape.channels * k**above for above in reversed(range(shape.depth))]
        self._claim(widths, height * width)
        for level, nodes in enumerate(widths):
            tree = np.arange(nodes * k).reshape(nodes, k) if level else None
            if tree is not None and self.options.residual:
                skips = len(self.signals) - windows[0, 0].size + self.rng.integers(windows[0, 0].size, size=nodes)
                tree[::2, -1] = skips[::2]
            self._add(nodes, level == shape.depth - 1, None, tree)
        self.stages, self._feeder = [*before, Shared(height * width, *self.stages)], None
        self.signals = Signals.on_grid(channels_first(shape.channels, height, width))
        return self.pool(shape.pool)

    def pool(self, size: int) -> "Builder":
        """Add the OR of each square of this size: in one node if it has the pins, else by rows and then by columns."""
        for rows, columns in [] if size == 1 else [(size, size)] if size == 2 else [(1, size), (size, 1)]:
            grid = self._grid("pool", size) if columns > 1 else self._grid("pool", 1)
            windows = sliding_window_view(grid, (rows, columns), axis=(0, 1))[::rows, ::columns]
            height, width, channels = windows.shape[:3]
            self.stages.append(Pool(windows.transpose(2, 0, 1, 3, 4).reshape(-1, rows * columns), len(self.signals)))
            self.signals = Signals.on_grid(channels_first(channels, height, width))
        return self

    def _grid(self, option: str, size: int) -> np.ndarray:
        grid = self.signals.grid
        if grid is None:
            raise InputError("convolutions: the data must be images, with as many thresholds for each pixel")
        if size > min(grid.shape[:2]):
            raise InputError(
                f"convolutions: a {option} of {size} is larger than its image of {grid.shape[0]} by {grid.shape[1]}"
            )
        return grid

    def build(self) -> Stage:
        return Stage(*self.stages)


def channels_first(channels: int, height: int, width: int) -> np.ndarray:
    """The grid (height, width, channels) of signals that are stored channel by channel."""
    return np.arange(channels * height * width).reshape(channels, height, width).transpose(1, 2, 0)


def freeze(stage: Stage, inputs: int) -> tuple[model.Layer, ...]:
    """The frozen layers of stages that read this many encoder bits."""
    frozen = Frozen(inputs)
    stage.freeze(np.arange(inputs)[:, None], frozen)
    return tuple(frozen.layers)
