"""Choosing an engine, and turning its answers into verdicts."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lutsmith.errors import LutsmithError
from lutsmith.verify import sat
from lutsmith.verify.exhaustive import Exhaustive
from lutsmith.verify.hunt import Hunt
from lutsmith.verify.question import Pairs, Question
from lutsmith.verify.space import Space
from lutsmith.verify.worker import Clock, OutOfTime

_FEW_INPUTS = 200_000  # To label this many is quicker than to search among them.
_AT_ONCE_SECONDS = 1.0  # A pass that is this quick is made without trying SAT.
_SAT_SHARE = 0.25  # Of the time that a longer pass would take.


class Failure(NamedTuple):
    """x and y in the user's units (2, features), and their scores by the reference (2, blocks)."""

    values: np.ndarray
    scores: np.ndarray


class Prover:
    """Answers questions about a space. Its methods raise Undecided when they cannot.

    `apart` is a column in which x and y must differ. `used` names what gave the last answer.
    """

    def __init__(self, space: Space, engine: str, clock: Clock, apart: int | None = None) -> None:
        self.space, self.engine, self.clock, self.apart = space, engine, clock, apart
        self.used = engine
        self._sat_is_slower = False

    @cached_property
    def exhaustive(self) -> Exhaustive:
        return Exhaustive(self.space)

    @cached_property
    def _hunt(self) -> Hunt:
        return Hunt(self.space)

    def failure(self, question: Question, proof: Path | None = None) -> Failure | None:
        """A replayed pair that fails, or None if none does. With `proof`, that is shown by SAT and written there."""
        return self._worst(question, self._find(question, proof, 0))

    def worsening(self, first: Question, thorough: bool = True) -> Iterator[Failure]:
        """Ever worse failures. If `thorough` the last is the worst that there is; if not, they come from a search."""
        question: Question | None = first
        self.exhaustive.clean = 0
        while question:
            pairs = self._find(question, None, self.exhaustive.clean) if thorough else self._search(question)
            if not (failure := self._worst(question, pairs)):
                return
            yield failure
            question = question.beyond(*failure.scores)

    def _search(self, question: Question) -> Pairs | None:
        if self.engine == "exhaustive":
            return None
        self.used = "search"
        return self._hunt.find(question, self.clock)

    def _find(self, question: Question, proof: Path | None, first_slab: int) -> Pairs | None:
        is_small = self.engine == "auto" and self.exhaustive.inputs <= _FEW_INPUTS
        if not is_small and (pairs := self._search(question)) is not None:
            return pairs
        if self.engine == "sat" or proof:
            seconds = math.inf
        else:
            seconds = 0 if self.engine == "exhaustive" else self.exhaustive.seconds(question, first_slab)
        self.used = "sat"
        if seconds > 2 * self.clock.left:
            return sat.find(self.space, question, self.clock, proof)
        if seconds > _AT_ONCE_SECONDS and not self._sat_is_slower:
            with suppress(OutOfTime):
                return sat.find(self.space, question, self.clock.share(_SAT_SHARE * seconds))
            self._sat_is_slower = True
        self.used = "exhaustive"
        return self.exhaustive.find(question, self.clock, first_slab)

    def _worst(self, question: Question, pairs: Pairs | None) -> Failure | None:
        """The worst of these pairs, replayed through the reference from the user's units."""
        if pairs is None:
            return None
        space, network = self.space, self.space.network
        x, y = pairs[:, question.severity(space.scores(pairs[0]), space.scores(pairs[1])).argmax()].tolist()
        values = space.values(x, y, self.apart)
        scores, cells = network.scores(network.encoder.quantise(values)), space.cells(values)
        together = all(
            space.moves[column][tuple(axis.bucket_of(pair))]
            if column in space.moves
            else np.array_equal(pair[0], pair[1], equal_nan=True)
            for column, (axis, pair) in enumerate(zip(space.axes, values.T, strict=True))
        )
        if not together or cells.min() < 0 or question.excess(space, cells[:1], scores[:1], scores[1:])[0] < 0:
            raise LutsmithError(f"the {self.used} engine's witness does not replay. This is a fault in lutsmith")
        return Failure(values, scores)
