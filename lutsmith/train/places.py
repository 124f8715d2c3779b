"""Where signals lie, and drawing the ones that a pin may read."""

from dataclasses import dataclass

import numpy as np

_CELLS = 32
_TICKETS = 8
LOCAL_REACH = 0.15
_CENTRE_DEVIATION = 0.2


@dataclass(frozen=True)
class Signals:
    """What a layer may read.

    `places` (signals, 2) lie in the unit square. A signal is drawn in proportion to its weight. If the signals form an
    image, `grid` (height, width, channels) holds their numbers.
    """

    places: np.ndarray
    weights: np.ndarray
    grid: np.ndarray | None = None

    @classmethod
    def in_a_line(cls, count: int) -> "Signals":
        return cls(np.stack([(np.arange(count) + 0.5) / count, np.full(count, 0.5)], axis=1), np.ones(count))

    @classmethod
    def on_grid(cls, grid: np.ndarray) -> "Signals":
        places = np.empty((grid.size, 2))
        places[grid] = (np.stack(np.indices(grid.shape)[:2], axis=-1) + 0.5) / grid.shape[:2]
        return cls(places, np.ones(grid.size), grid)

    def __len__(self) -> int:
        return len(self.places)

    def __add__(self, other: "Signals") -> "Signals":
        weights = [signals.weights / signals.weights.max() for signals in (self, other)]
        return Signals(np.concatenate([self.places, other.places]), np.concatenate(weights))


class Urn:
    """Draws sources for the pins of `nodes` nodes: from anywhere, or within `reach` of each node's place."""

    def __init__(
        self, signals: Signals, nodes: int, reach: float | None, centred: bool, rng: np.random.Generator
    ) -> None:
        weights = signals.weights
        if centred:
            weights = weights * np.exp(-((signals.places - 0.5) ** 2).sum(axis=1) / (2 * _CENTRE_DEVIATION**2))
        tickets = np.round(_TICKETS * weights / weights.max()).astype(int)
        self.tickets = np.repeat(np.arange(len(signals), dtype=np.int32), tickets // np.gcd.reduce(tickets))
        self.places = signals.places[self._deal(nodes, rng)]
        self.reach = reach
        if reach:
            cells = _cells(signals.places[self.tickets])
            self.tickets = self.tickets[np.argsort(cells, kind="stable")]
            sizes = np.bincount(cells, minlength=_CELLS**2)
            every, filled = np.divmod(np.arange(_CELLS**2), _CELLS), np.flatnonzero(sizes)
            nearest = filled[sum((axis[:, None] - axis[filled]) ** 2 for axis in every).argmin(axis=1)]
            self._starts, self._sizes = (np.cumsum(sizes) - sizes)[nearest], sizes[nearest]

    def _deal(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draws that use each ticket once before any is used again."""
        rounds = np.tile(self.tickets, (-(-count // len(self.tickets)), 1))
        return rng.permuted(rounds, axis=1).ravel()[:count]

    def deal(self, pins: int, rng: np.random.Generator) -> np.ndarray:
        """A wiring (nodes, pins) that leaves few signals unread."""
        return (
            self.draw(pins, 1, rng)[:, :, 0].copy()
            if self.reach
            else self._deal(len(self.places) * pins, rng).reshape(-1, pins)
        )

    def draw(self, pins: int, count: int, rng: np.random.Generator) -> np.ndarray:
        """Sources shaped (nodes, pins, count)."""
        shape = len(self.places), pins, count
        if not self.reach:
            return self.tickets[rng.integers(len(self.tickets), size=shape, dtype=np.int32)]
        offsets = (rng.random((*shape, 2), np.float32) - 0.5) * (2 * self.reach)
        cells = _cells(1 - abs(1 - abs(self.places[:, None, None].astype(np.float32) + offsets)))
        return self.tickets[self._starts[cells] + rng.integers(2**30, size=shape, dtype=np.int32) % self._sizes[cells]]


def _cells(places: np.ndarray) -> np.ndarray:
    cells = np.minimum((places * _CELLS).astype(np.int32), _CELLS - 1)
    return cells[..., 0] * _CELLS + cells[..., 1]
