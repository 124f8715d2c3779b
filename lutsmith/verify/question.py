"""What both engines are asked: is there an input x, with a neighbour y, for which something bad holds?

A question says what is bad on scores from the reference, as a circuit and as clauses, and gives sums that bound it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

import numpy as np

from lutsmith.logic import tables
from lutsmith.logic.argmax import argmax
from lutsmith.logic.builder import Builder
from lutsmith.logic.fabric import PORTABLE
from lutsmith.logic.netlist import ONE, ZERO, Netlist
from lutsmith.model import reference
from lutsmith.verify import sums
from lutsmith.verify.formula import Formula
from lutsmith.verify.space import Space

_MOST_CLASSES = 10  # For bounds, which take a search for each pair of classes.

Pairs = np.ndarray
"""Cells (2, pairs, axes): first those of x, then those of y."""

Scores = Sequence[Sequence[int]]
"""The signals of each score, low bit first."""


Sums = list[tuple[np.ndarray, np.ndarray, int]]
"""Up to four sums, each as whole weights of the scores at x, weights of those at y, and a constant."""


class Question(ABC):
    """`x` holds cells (rows, axes), and `own` and `other` the scores (rows, blocks) of x and y."""

    @abstractmethod
    def excess(self, space: Space, x: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """A whole number for each pair: at least 0 exactly if it fails, and otherwise higher the nearer it comes."""

    @abstractmethod
    def cases(self, builder: Builder, space: Space, scores: Scores) -> list[tuple[int, int]]:
        """Pairs of signals of one input. (x, y) fails if, for some pair, the first holds at x and the second at y."""

    @abstractmethod
    def encode(self, formula: Formula) -> list[int]:
        """Literals of which one can be made true exactly if (x, y) fails."""

    def sums(self, space: Space) -> list[Sums] | None:
        """Cases, such that at any pair that fails no sum of some case is negative. None if there are no useful ones."""
        return None

    def premise(self) -> "Question | None":
        """The question that is failed by just the inputs x that this one speaks of, unless it speaks of all."""
        return None

    def severity(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """How badly each pair fails."""
        return np.zeros(len(own))

    def beyond(self, own: np.ndarray, other: np.ndarray) -> "Question | None":
        """The question that is failed only by worse pairs than the one with these scores, if there can be any."""
        return None


@dataclass(frozen=True)
class Wins(Question):
    """One of `classes` wins at x with at least this confidence. With `then_loses`, it also does not win at y."""

    classes: tuple[int, ...]
    confidence: Fraction
    then_loses: bool

    def _least_confidence(self, space: Space) -> tuple[int, int]:
        """The least fraction, at or above `confidence`, that a confidence can be."""
        p, q = self.confidence.as_integer_ratio()
        most = space.network.layers[-1].nodes
        return (p, q) if q <= most else _least_fraction(p, q, most)

    def excess(self, space: Space, x: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        p, q = self._least_confidence(space)
        count, rows = own.shape[1], np.arange(len(own))
        ranks, moved = _ranks(own), _ranks(other)
        best = ranks[list(self.classes)].max(axis=0)
        confident = (q * (best // count) - p * np.maximum(1, own.T.sum(axis=0))) // q
        result = 2 * (np.minimum(0, confident) + (best - ranks.max(axis=0)) // count)
        if self.then_loses:
            winner = count - 1 - best % count
            held = moved[winner, rows]
            moved[winner, rows] = -1
            result += np.minimum(0, (moved.max(axis=0) - held) // count)
        return result

    def cases(self, builder: Builder, space: Space, scores: Scores) -> list[tuple[int, int]]:
        p, q = self._least_confidence(space)
        wins, confident = winners(builder, scores), ONE
        if p:
            top = list(scores[0])
            for score, won in zip(scores[1:], wins[1:], strict=True):
                top = [builder.mux(won, *pair) for pair in zip(top, score, strict=True)]
            total = sums.total(builder, [term for score in scores for term in sums.terms(score)])
            enough = sums.at_least(builder, sums.terms(top, q) + sums.terms(total, -p), 0)
            for digit in top:
                confident = builder.table([confident, builder.invert(digit)], tables.AND)
            confident = builder.table([enough, builder.invert(confident)], tables.AND)
        return [
            (builder.table([confident, wins[c]], tables.AND), builder.invert(wins[c]) if self.then_loses else ONE)
            for c in self.classes
        ]

    def encode(self, formula: Formula) -> list[int]:
        p, q = self._least_confidence(formula.space)
        cases = []
        for winner in self.classes:
            wins, top = formula.wins(winner), formula.score(winner)
            rivals = [rival for rival in range(formula.blocks) if rival != winner]
            if p:
                rest = formula.total(formula.score(rival) for rival in rivals)
                formula.require(-wins, top.at_least(1))
                for score in range(top.least, top.most + 1):
                    formula.require(-wins, top.at_least(score + 1), -rest.at_least(score * (q - p) // p + 1))
            if not self.then_loses:
                cases.append(wins)
                continue
            for rival, case in zip(rivals, formula.fresh(len(rivals)), strict=True):
                formula.require(-case, wins)
                formula.require_overtaken(case, winner, rival, Fraction(p, q))
                cases.append(case)
        return cases

    def sums(self, space: Space) -> list[Sums] | None:
        (p, q), count = self._least_confidence(space), len(space.network.head.names)
        if count > _MOST_CLASSES:
            return None
        unit, none, cases = np.eye(count, dtype=np.int64), np.zeros(count, np.int64), []
        for winner in self.classes:
            confident = q * unit[winner] - p
            leads = {d: (unit[winner] - unit[d], none, -(d < winner)) for d in range(count) if d != winner}
            if not self.then_loses:
                cases.append([(confident, none, 0), (unit[winner], none, -(p > 0)), *leads.values()][:4])
                continue
            for rival, lead in leads.items():
                gain, tie = unit[rival] - unit[winner], -(rival > winner)
                # In the third sum, a vote that is the same at x and y all but cancels.
                both = (2 * confident, q * gain, q * tie) if 2 * p > q else (lead[0], gain, -1)
                fourth = (3 * confident, 2 * q * gain, 2 * q * tie) if 2 * p > q else lead
                cases.append([(confident, none, 0), (none, gain, tie), both, fourth])
        return cases

    def premise(self) -> Question:
        return replace(self, then_loses=False)

    def severity(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return reference.confidences(own)

    def beyond(self, own: np.ndarray, other: np.ndarray) -> Question | None:
        reached = reference.confidence(own)
        # Two different confidences are further apart than this, since neither total comes near 2 ** 32.
        return replace(self, confidence=reached + Fraction(1, 2**64)) if reached < 1 else None


@dataclass(frozen=True)
class Exceeds(Question):
    """For a network with one score: `words[score]` is above `limit` at x."""

    words: tuple[int, ...]
    limit: int

    def excess(self, space: Space, x: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return self.severity(own, other) - self.limit - 1

    def cases(self, builder: Builder, space: Space, scores: Scores) -> list[tuple[int, int]]:
        return [(sums.among(builder, scores[0], [word > self.limit for word in self.words]), ONE)]

    def encode(self, formula: Formula) -> list[int]:
        (case,) = formula.fresh(1)
        formula.require_among(case, formula.score(0), np.array(self.words) > self.limit)
        return [case]

    def sums(self, space: Space) -> list[Sums]:
        return _runs(np.flatnonzero(np.array(self.words) > self.limit), 1, 0)

    def severity(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.array(self.words)[own[:, 0]]

    def beyond(self, own: np.ndarray, other: np.ndarray) -> Question | None:
        reached = self.words[own[0]]
        return replace(self, limit=reached) if reached < max(self.words) else None


@dataclass(frozen=True)
class Jumps(Question):
    """For a network with one score: `words[score]` is higher at y than at x by more than `limit`."""

    words: tuple[int, ...]
    limit: int

    def _changes(self) -> np.ndarray:
        """The changes of the score that can raise the word too much."""
        words = np.array(self.words)
        scores, moved = np.nonzero(words - words[:, None] > self.limit)
        return np.unique(moved - scores)

    def _sides(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each word, the scores that give at most it, and those that give too much more."""
        words = np.array(self.words)
        return [
            (words <= word, words > word + self.limit) for word in np.unique(words[words + self.limit < max(words)])
        ]

    def excess(self, space: Space, x: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return self.severity(own, other) - self.limit - 1

    def cases(self, builder: Builder, space: Space, scores: Scores) -> list[tuple[int, int]]:
        return [
            (sums.among(builder, scores[0], low.tolist()), sums.among(builder, scores[0], high.tolist()))
            for low, high in self._sides()
        ] or [(ZERO, ZERO)]

    def encode(self, formula: Formula) -> list[int]:
        cases, (jumps,) = [], formula.fresh(1)
        for low, high in self._sides():
            cases += formula.fresh(1)
            formula.require_among(cases[-1], formula.score(0), low)
            formula.require_among(cases[-1], formula.score(0, moved=True), high)
        formula.require(-jumps, *cases)
        # What follows is implied. It lets the solver bound the votes that change without counting the others.
        most = len(self.words)
        possible = np.isin(np.arange(-most, most + 1), self._changes())
        formula.require_among(jumps, formula.change({0: 1}).plus(most), possible)
        return [jumps]

    def sums(self, space: Space) -> list[Sums]:
        return _runs(self._changes(), -1, 1)

    def severity(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.array(self.words)[other[:, 0]] - np.array(self.words)[own[:, 0]]

    def beyond(self, own: np.ndarray, other: np.ndarray) -> Question | None:
        reached = self.words[other[0]] - self.words[own[0]]
        return replace(self, limit=reached) if reached < max(self.words) - min(self.words) else None


def _runs(values: np.ndarray, own: int, other: int) -> list[Sums]:
    """A case for each run of these sorted values of `own` * (score at x) + `other` * (score at y)."""
    x, y = np.array([own]), np.array([other])
    runs = np.split(values, np.flatnonzero(np.diff(values) > 1) + 1) if len(values) else []
    return [[(x, y, -int(run[0])), (-x, -y, int(run[-1]))] for run in runs]


def _ranks(scores: np.ndarray) -> np.ndarray:
    """Scores as (classes, rows), times the number of classes and with a remainder that breaks ties."""
    count = scores.shape[1]
    return np.multiply(scores.T, count, order="C") + np.arange(count)[::-1, None]


def winners(builder: Builder, scores: Scores) -> list[int]:
    """For each class, the signal that it wins."""
    label = builder.copy(_argmax(len(scores), len(scores[0])), [bit for score in scores for bit in score])["label"]
    return [sums.among(builder, label, [c == index for c in range(len(scores))]) for index in range(len(scores))]


@lru_cache(maxsize=16)
def _argmax(classes: int, width: int) -> Netlist:
    return argmax(classes, [0.0] * (classes * width), PORTABLE, 0)


@lru_cache(maxsize=64)
def _least_fraction(p: int, q: int, most: int) -> tuple[int, int]:
    """The least fraction at or above p / q with a denominator of at most `most`."""
    return min(Fraction(-(-p * total // q), total) for total in range(1, most + 1)).as_integer_ratio()
