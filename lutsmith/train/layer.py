"""A layer of nodes in training."""

import numpy as np

from lutsmith.train.kernels import wires
from lutsmith.train.stage import Frozen, Mode, Parameter, Stage, Workspace
from lutsmith.train.tables import RelaxedTables, Tables
from lutsmith.train.wiring import LearnedWiring, PinGradients, Wiring


class Layer(Stage):
    """Tables and their wiring. With `blocks`, the output is the sum of each block of nodes, as a head counts them.

    `feeder` is the layer whose nodes this one reads, when its unread nodes are to be revived.
    """

    def __init__(
        self, tables: Tables, wiring: Wiring, blocks: int | None = None, feeder: "Layer | None" = None
    ) -> None:
        super().__init__()
        self.tables, self.wiring, self.blocks, self.feeder = tables, wiring, blocks, feeder

    def forward(self, x: np.ndarray, work: Workspace) -> np.ndarray:
        if isinstance(self.tables, RelaxedTables) and work.mode is not Mode.FROZEN and x.dtype != np.float32:
            bits, x = x, work.array((self, "reals"), x.shape)
            wires.convert(len(x), bits, x)
        work.kept[self] = x
        y = self.tables.forward(x, self.wiring.sources, work)
        if not self.blocks:
            return y
        counts = work.array((self, "counts"), (self.blocks, x.shape[1]))
        wires.count(self.blocks, y, counts)
        return counts

    def backward(self, gradient: np.ndarray, work: Workspace, wanted: bool = False) -> np.ndarray:
        x, wiring = work.kept[self], self.wiring
        slopes = self.tables.backward(x, wiring.sources, gradient, work, wanted or wiring.learning)
        pins = PinGradients(gradient, self.tables.nodes // len(gradient), *slopes)
        if isinstance(wiring, LearnedWiring) and wiring.learning:
            wiring.score_gradient(x, pins, work)
        return wiring.input_gradient(pins, work.beside(gradient, x.shape)) if wanted else gradient

    def advance(self, progress: float) -> None:
        self.tables.advance(progress)
        if isinstance(self.wiring, LearnedWiring):
            ends_round = self.wiring.is_redraw_due
            self.wiring.advance(progress)
            if ends_round and self.feeder:
                self._revive(self.feeder, self.wiring)

    def _revive(self, feeder: "Layer", wiring: LearnedWiring) -> None:
        """Make each unread node a copy of a much read one, with half of its readers. No output changes."""
        fan_out = np.where(feeder.tables.pruned, 1, wiring.fan_out(self.tables.pruned == 0)[: feeder.tables.nodes])
        dead = np.flatnonzero(fan_out == 0)[: np.count_nonzero(fan_out > 1)]
        busy = np.argsort(-fan_out, kind="stable")[: len(dead)]
        for parameter in feeder.parameters():
            parameter.copy_rows(busy, dead)
        if isinstance(feeder.wiring, LearnedWiring):
            feeder.wiring.candidates[dead] = feeder.wiring.candidates[busy]
            feeder.wiring.refresh()
        wiring.hand_over(busy, dead)

    def freeze(self, signals: np.ndarray, frozen: Frozen) -> np.ndarray:
        return frozen.add(signals[self.wiring.sources], self.tables.signs() > 0)

    def own_parameters(self) -> dict[str, Parameter]:
        scores = {"scores": self.wiring.scores} if isinstance(self.wiring, LearnedWiring) else {}
        return {"weights": self.tables.weights, **scores}

    def own_state(self) -> dict[str, np.ndarray]:
        state: dict[str, np.ndarray] = {"sources": self.wiring.sources, "pruned": self.tables.pruned}
        if isinstance(self.wiring, LearnedWiring):
            state |= {
                "candidates": self.wiring.candidates,
                "steps": self.wiring.steps,
                "progress": self.wiring.progress,
            }
        if isinstance(self.tables, RelaxedTables):
            state["sharpness"] = self.tables.sharpness
        return state

    def refresh(self) -> None:
        self.wiring.refresh()
