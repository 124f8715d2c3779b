"""Where signals lie, and drawing the ones that a pin may read."""

from dataclasses import dataclass

import numpy as np

from lutsmith.train.kernels.candidates import CELLS, draw_near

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
        places[grid] = (np.moveaxis(np.indices(grid.shape)[:2], 0, -1) + 0.5) / grid.shape[:2]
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
        self.places = signals.places[self._deal(nodes, rng)].astype(np.float32)
        self.reach = reach
        if reach:
            cells = _cells(signals.places[self.tickets])
            self.tickets = self.tickets[np.argsort(cells, kind="stable")]
            sizes = np.bincount(cells, minlength=CELLS**2)
            every, filled = np.divmod(np.arange(CELLS**2), CELLS), np.flatnonzero(sizes)
            nearest = filled[np.sum([(axis[:, None] - axis[filled]) ** 2 for axis in every], axis=0).argmin(axis=1)]
            self._cells = np.stack([np.cumsum(sizes) - sizes, sizes], axis=1)[nearest]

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
        drawn = np.empty(shape, np.int32)
        draw_near(
            len(drawn), self.places, self.reach, self._cells, self.tickets, rng.bit_generator.random_raw(shape), drawn
        )
        return drawn


def _cells(places: np.ndarray) -> np.ndarray:
    cells = np.minimum((places * CELLS).astype(np.int32), CELLS - 1)
    return cells[..., 0] * CELLS + cells[..., 1]
