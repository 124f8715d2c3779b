"""The wiring of a layer: fixed, or learned by scoring candidates for each pin."""

from typing import NamedTuple

import numpy as np

from lutsmith.train.kernels import candidates as kernels
from lutsmith.train.kernels import wires
from lutsmith.train.options import Nodes
from lutsmith.train.places import Urn
from lutsmith.train.stage import Parameter, Workspace


class PinGradients(NamedTuple):
    """The gradient of pin j of node n is `gradient[n // share] * slopes[n, j] * scales[n]`."""

    gradient: np.ndarray
    share: int
    slopes: np.ndarray
    scales: np.ndarray


def readers_of(sources: np.ndarray, signals: int) -> tuple[np.ndarray, np.ndarray]:
    """For sources (nodes, pins), the lists that `wires.list_readers` makes."""
    lists = np.empty(signals + 2, np.int32), np.empty((sources.size, 2), np.int32)
    wires.list_readers(1, sources, *lists)
    return lists


class Wiring:
    """Fixed wiring: `sources` (nodes, pins) are rows of the layer's input."""

    def __init__(self, sources: np.ndarray, inputs: int) -> None:
        self.sources, self.inputs = sources.astype(np.int32), inputs
        self._readers: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def learning(self) -> bool:
        return False

    def refresh(self) -> None:
        """Bring what follows from the arrays up to date, after they were changed from outside."""
        self._readers = None

    def input_gradient(self, pins: PinGradients, out: np.ndarray) -> np.ndarray:
        self._readers = self._readers or readers_of(self.sources, self.inputs)
        wires.input_gradient(self.inputs, *self._readers, *pins, out)
        return out

    def fan_out(self, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
        """How many pins of these nodes read each input."""
        return np.bincount(self.sources[nodes].ravel(), minlength=self.inputs)


class LearnedWiring(Wiring):
    """Each pin is wired to the best scored of its `candidates` (nodes, pins, candidates).

    With an urn, the weaker half are redrawn now and then (Kresse et al. 2025). Without, every input is a candidate: the
    softmax of a pin's scores is then a row of a stochastic matrix (Bacellar et al. 2024).
    """

    def __init__(
        self, sources: np.ndarray, inputs: int, urn: Urn | None, options: Nodes, rng: np.random.Generator
    ) -> None:
        super().__init__(sources, inputs)
        self.urn, self.options, self.rng = urn, options, rng
        if urn:
            self.candidates = urn.draw(sources.shape[1], options.candidates, rng)
            self.candidates[:, :, 0] = sources
        else:
            every = np.arange(inputs + -inputs % kernels.GROUP, dtype=np.int32) % inputs
            self.candidates = np.tile(every, (*sources.shape, 1))
        scores = rng.random(self.candidates.shape, np.float32) * np.float32(-options.redraw_gap)
        np.put_along_axis(scores, (self.candidates == sources[:, :, None]).argmax(axis=2)[:, :, None], 0, axis=2)
        self.scores = Parameter(scores, "wiring")
        self.steps = np.zeros(1, np.int64)
        self.progress = np.zeros(1)
        self.reads_nodes = False
        self._probes: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def learning(self) -> bool:
        return self.scores.learning

    @property
    def is_redraw_due(self) -> bool:
        """Whether the step under way ends a round."""
        return self.learning and (int(self.steps[0]) + 1) % self.options.redraw_every == 0

    def refresh(self) -> None:
        self.scores.learning = bool(self.progress[0] < self.options.wiring_until)
        kernels.choose(len(self.sources), self.scores.value, self.candidates, self.sources)
        super().refresh()

    def score_gradient(self, x: np.ndarray, pins: PinGradients, work: Workspace) -> None:
        """Fill the scores' gradient. Before a redraw, also find the gradient that fresh probes would get."""
        means, nodes = work.array("means", x.shape[:1]), len(self.sources)
        constants = {"hard": x.dtype == np.uint8, "tile": kernels.tile_for(x.shape[1])}
        kernels.row_means(len(x), x, work.samples or x.shape[1], means)
        kernels.score_gradient(nodes, x, means, self.candidates, *pins, self.scores.gradient, **constants)
        if self.urn and self.is_redraw_due and self.options.probes > self.options.candidates // 2:
            self._probes = probes, gradient = self._draw(self.urn, self.options.probes)
            kernels.score_gradient(nodes, x, means, probes, *pins, gradient, **constants)

    def _draw(self, urn: Urn, count: int) -> tuple[np.ndarray, np.ndarray]:
        probes = urn.draw(self.sources.shape[1], count, self.rng)
        return probes, np.zeros(probes.shape, np.float32)

    def advance(self, progress: float) -> None:
        if self.is_redraw_due:
            self._charge_for_area()
            self._redraw()
        if self.learning:
            self.steps[0] += 1
            self.progress[0] = progress
            self.refresh()

    def _charge_for_area(self) -> None:
        """Lower each score by the share of its source's node that this pin would have to pay for."""
        if self.options.area_cost and self.reads_nodes:
            sharers = self.fan_out()[self.candidates] + (self.candidates != self.sources[:, :, None])
            self.scores.value -= self.options.area_cost / sharers

    def _redraw(self) -> None:
        if self.urn:
            probes, self._probes = self._probes or self._draw(self.urn, self.options.candidates), None
            scores, gap = self.scores, self.options.redraw_gap
            kernels.replace_weakest(len(self.sources), scores.value, scores.moments[0], self.candidates, *probes, gap)

    def hand_over(self, old: np.ndarray, new: np.ndarray) -> None:
        """Move every second reader of each signal of `old` to the matching one of `new`."""
        moved, pins = np.arange(self.inputs, dtype=np.int32), self.sources.ravel().argsort(kind="stable")[::2]
        moved[old] = new
        node, pin = np.divmod(pins, self.sources.shape[1])
        if self.urn:
            self.candidates[node, pin, self.scores.value[node, pin].argmax(axis=1)] = moved[self.sources[node, pin]]
        else:
            self.scores.value[node, pin, moved[self.sources[node, pin]]] = (
                self.scores.value[node, pin].max(axis=1) + 1e-3
            )
        self.refresh()
