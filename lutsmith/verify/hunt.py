"""A quick search for failing pairs, by random tries and hill climbing. Finding none proves nothing."""

import math

import numpy as np

from lutsmith.verify.question import Pairs, Question
from lutsmith.verify.space import Space
from lutsmith.verify.worker import Clock

_PAIRS, _ROUNDS, _PATIENCE, _KEPT = 512, 60, 5, 4
_MOST_CELLS = 1 << 22


class Hunt:
    """A population of pairs, which carries over from one question to the next."""

    def __init__(self, space: Space) -> None:
        self.space, self._random = space, np.random.default_rng(0)
        self._sizes = np.array(space.sizes)
        # The neighbours of a cell are `counts[at]` entries of `targets` from `starts[at]`, where at = bases + cell.
        rows = [
            np.flatnonzero(space.reach[column][cell]) if column in space.reach else np.array([cell])
            for column, size in enumerate(space.sizes)
            for cell in range(size)
        ]
        self._bases = np.cumsum(self._sizes) - self._sizes
        self._counts = np.array([len(row) for row in rows])
        self._starts, self._targets = np.cumsum(self._counts) - self._counts, np.concatenate(rows)
        self._free = np.flatnonzero(self._sizes > 1)
        self._can_climb = math.prod(space.sizes) > _PAIRS
        columns = np.tile(np.arange(len(self._sizes)), (min(_PAIRS, 1 + _MOST_CELLS // len(self._sizes)), 1))
        x = self._below(self._sizes[columns])
        self._pairs = np.stack([x, self._neighbours(columns, x)]).astype(np.int16) if self._counts.all() else None

    def find(self, question: Question, clock: Clock) -> Pairs | None:
        if self._pairs is None:
            return None
        pairs, excess = self._pairs, self._excess(question, self._pairs)
        records = [excess.max()]
        while self._can_climb and records[-1] < 0 and len(records) <= _ROUNDS:
            if len(records) > _PATIENCE and records[-1] == records[-1 - _PATIENCE]:
                break
            clock.tick("searching")
            # The best pairs are kept. The others become changed copies of them, newest first among equals.
            best = np.argsort(-excess[::-1], kind="stable")[: -(-self._pairs.shape[1] // _KEPT)]
            best = len(excess) - 1 - best
            children = self._changed(pairs[:, np.tile(best, _KEPT - 1)])
            pairs = np.concatenate([pairs[:, best], children], axis=1)
            excess = np.concatenate([excess[best], self._excess(question, children)])
            records.append(excess.max())
        self._pairs = pairs
        return pairs[:, excess >= 0] if excess.max() >= 0 else None

    def _excess(self, question: Question, pairs: Pairs) -> np.ndarray:
        own, other = np.split(self.space.scores(pairs.reshape(-1, pairs.shape[2])), 2)
        return question.excess(self.space, pairs[0], own, other)

    def _below(self, bounds: np.ndarray) -> np.ndarray:
        return (self._random.random(bounds.shape) * bounds).astype(np.int64)

    def _neighbours(self, columns: np.ndarray, cells: np.ndarray) -> np.ndarray:
        at = self._bases[columns] + cells
        return self._targets[self._starts[at] + self._below(self._counts[at])] if self._counts.all() else cells

    def _changed(self, pairs: Pairs) -> Pairs:
        """Draw one or two axes of each pair again."""
        rows = np.arange(pairs.shape[1])
        for chosen in (rows, rows[::2]):
            columns = self._free[self._random.integers(len(self._free), size=len(chosen))]
            pairs[0, chosen, columns] = x = self._below(self._sizes[columns])
            pairs[1, chosen, columns] = self._neighbours(columns, x)
        return pairs
