"""The tables of a layer, by method: hard, a softmax over gates, or relaxed."""

import numpy as np

from lutsmith.train.kernels import hard, soft
from lutsmith.train.options import Nodes
from lutsmith.train.stage import Mode, Parameter, Workspace

_PASS, _OR = 3, 7
_DECIDED = 1e4
_FREEZING = 0.2, 0.8  # The part of training over which undecided nodes are frozen.


class Tables:
    """Hard tables, whose real entries count by their sign. The network that trains is the one that is frozen."""

    def __init__(self, nodes: int, options: Nodes, rng: np.random.Generator) -> None:
        self.nodes, self.k, self.options, self.rng = nodes, options.pins, options, rng
        self.weights = self._start()
        self.pruned = np.zeros(nodes, np.int8)  # 1 or -1 for a node that is held at the constant 1 or 0.

    def _start(self) -> Parameter:
        noise = self.rng.uniform(-1, 1, (self.nodes, 2**self.k))
        return Parameter(noise * self.options.init_scale + self._bias(), "tables", limit=1.0)

    def _bias(self) -> np.ndarray:
        address = np.arange(2**self.k)
        return self.options.pass_through * np.where(address & 1, 1, -1) + self.options.or_bias * np.where(
            address, 1, -1
        )

    def signs(self) -> np.ndarray:
        """Numbers (nodes, 2**k) that are positive where the frozen table holds 1."""
        return self.weights.value

    def forward(self, x: np.ndarray, sources: np.ndarray, work: Workspace) -> np.ndarray:
        out, keep = work.output(self, x, self.nodes, np.uint8), work.mode is Mode.LEARN
        addresses = work.array((self, "addresses"), out.shape, np.uint8) if keep else out
        hard.forward(self.nodes, x, sources, self.signs(), out, addresses, k=self.k, keep=keep)
        work.kept[self] = addresses
        return out

    def backward(
        self, x: np.ndarray, sources: np.ndarray, gradient: np.ndarray, work: Workspace, sloped: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fill the weights' gradient. Return the pins' slopes and scales, which are only valid if `sloped`."""
        addresses, share = work.kept[self], self.nodes // len(gradient)
        slopes, scales = (
            work.array("slopes", (*sources.shape, x.shape[1]), np.int8),
            work.array("scales", (self.nodes,)),
        )
        hard.table_gradient(self.nodes, gradient, share, addresses, self.weights.gradient, k=self.k)
        if sloped:
            hard.slopes(self.nodes, self.weights.value, addresses, self.options.spread, slopes, scales, k=self.k)
        return slopes, scales

    def advance(self, progress: float) -> None:
        if np.count_nonzero(self.pruned):
            self._hold()

    def _leanings(self) -> np.ndarray:
        """The loss that each node would add, to second order, as the constant 0 and as the constant 1.

        Adam's mean square of an entry's gradient estimates the curvature there (the empirical Fisher information).
        """
        curvature, ones = self.weights.moments[1], self.signs() > 0
        return np.stack([(curvature * ones).sum(axis=1), (curvature * ~ones).sum(axis=1)])

    def saliences(self) -> np.ndarray:
        """The least loss that each node would add as a constant; infinite if it is pruned already."""
        return np.where(self.pruned, np.inf, self._leanings().min(axis=0))

    def prune(self, chosen: np.ndarray) -> None:
        """Hold these nodes constant from now on."""
        self.pruned[chosen] = 2 * self._leanings().argmin(axis=0)[chosen] - 1
        self._hold()

    def _hold(self) -> None:
        rows = np.flatnonzero(self.pruned)
        self.weights.value[rows] = self.pruned[rows, None] * min(self.weights.limit, _DECIDED)


class RelaxedTables(Tables):
    """Entries are sigmoids of the weights, and a node interpolates between them."""

    def __init__(self, nodes: int, options: Nodes, rng: np.random.Generator) -> None:
        super().__init__(nodes, options, rng)
        self.sharpness = np.ones(1)
        self._scales = np.ones(nodes, np.float32)
        self._noise = self._draw_noise(2 * self.weights.value.size if options.gumbel else 0).astype(np.float32)

    def _start(self) -> Parameter:
        return Parameter(
            self.rng.normal(size=(self.nodes, 2**self.k)) * self.options.init_scale + self._bias(), "tables"
        )

    def _draw_noise(self, count: int) -> np.ndarray:
        return self.rng.logistic(size=count) * self.options.gumbel

    def noise(self) -> np.ndarray:
        """Gumbel noise for the weights: a window at a random place in a store, which costs less than new draws."""
        start = self.rng.integers(self.weights.value.size)
        return self._noise[start : start + self.weights.value.size].reshape(self.weights.value.shape)

    def _mix(self, logits: np.ndarray, entries: np.ndarray) -> None:
        soft.mix_entries(self.nodes, logits, self.sharpness[0], entries, k=self.k, snap=self.options.straight_through)

    def _unmix(self, *arguments: object) -> None:
        soft.entry_gradient(self.nodes, *arguments, k=self.k)

    def forward(self, x: np.ndarray, sources: np.ndarray, work: Workspace) -> np.ndarray:
        if work.mode is Mode.FROZEN:
            return super().forward(x, sources, work)
        logits = self.weights.value
        if self.options.gumbel and work.mode is Mode.LEARN:
            logits = np.add(logits, self.noise(), out=work.array((self, "logits"), logits.shape))
        entries, out = (
            work.array((self, "entries"), (self.nodes, 2**self.k)),
            work.output(self, x, self.nodes, np.float32),
        )
        self._mix(logits, entries)
        soft.forward(self.nodes, x, sources, entries, out, k=self.k)
        work.kept[self] = logits, entries
        return out

    def backward(
        self, x: np.ndarray, sources: np.ndarray, gradient: np.ndarray, work: Workspace, sloped: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        (logits, entries), share = work.kept[self], self.nodes // len(gradient)
        pull, slopes = work.array("pull", entries.shape), work.array("slopes", (*sources.shape, x.shape[1]))
        soft.backward(self.nodes, x, sources, entries, gradient, share, pull, slopes, k=self.k, sloped=sloped)
        self._unmix(logits, self.sharpness[0], pull, self.options.entropy / self.nodes, self.weights.gradient)
        return slopes, self._scales

    def advance(self, progress: float) -> None:
        super().advance(progress)
        self.sharpness[0] = self.options.sharpen**progress
        if not self.options.freeze_undecided:
            return
        share = np.interp(progress, _FREEZING, (0, self.options.freeze_undecided))
        share = np.floor(20 * share / self.options.freeze_undecided) / 20 * self.options.freeze_undecided
        open_nodes = np.flatnonzero(abs(self.weights.value[:, 0]) < _DECIDED / 10)
        if (count := int(share * self.nodes) - (self.nodes - len(open_nodes))) > 0:
            chosen = open_nodes[self._margins()[open_nodes].argsort()[:count]]
            self.weights.value[chosen] = np.where(self._choices()[chosen], _DECIDED, -_DECIDED)

    def _margins(self) -> np.ndarray:
        """How decided each node is."""
        return abs(self.weights.value).min(axis=1)

    def _choices(self) -> np.ndarray:
        """Which weights win."""
        return self.weights.value > 0


class GateTables(RelaxedTables):
    """A softmax over the 16 gates of two inputs (Petersen et al. 2022). Their mix is a table of four entries."""

    def _start(self) -> Parameter:
        logits = self.rng.normal(size=(self.nodes, 16)) * self.options.init_scale
        logits[:, [_PASS, _OR]] += self.options.pass_through, self.options.or_bias
        return Parameter(logits, "tables")

    def _draw_noise(self, count: int) -> np.ndarray:
        return self.rng.gumbel(size=count) * self.options.gumbel

    def signs(self) -> np.ndarray:
        return soft.GATES[self.weights.value.argmax(axis=1)]

    def _mix(self, logits: np.ndarray, entries: np.ndarray) -> None:
        soft.mix_gates(self.nodes, logits, self.sharpness[0], entries, snap=self.options.straight_through)

    def _unmix(self, *arguments: object) -> None:
        soft.gate_gradient(self.nodes, *arguments)

    def _margins(self) -> np.ndarray:
        return np.diff(np.sort(self.weights.value, axis=1)[:, -2:])[:, 0]

    def _choices(self) -> np.ndarray:
        return self.weights.value.argmax(axis=1)[:, None] == np.arange(16)

    def _leanings(self) -> np.ndarray:
        ones = self.signs().mean(axis=1)
        return self.weights.moments[1].sum(axis=1) * np.stack([ones, 1 - ones])

    def _hold(self) -> None:
        rows = np.flatnonzero(self.pruned)
        self.weights.value[rows] = np.where(
            np.where(self.pruned[rows, None] > 0, 15, 0) == np.arange(16), _DECIDED, -_DECIDED
        )


METHODS: dict[str, type[Tables]] = {"hard": Tables, "relaxed": RelaxedTables, "softmax": GateTables}
