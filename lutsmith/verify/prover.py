"""Choosing an engine, and turning its answers into verdicts."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lutsmith.errors import LutsmithError
from lutsmith.verify import sat
from lutsmith.verify.branch import Branching, TooLarge
from lutsmith.verify.exhaustive import Exhaustive
from lutsmith.verify.hunt import Hunt
from lutsmith.verify.question import Pairs, Question
from lutsmith.verify.space import Space
from lutsmith.verify.worker import Clock, OutOfTime

_FEW_INPUTS = 5_000_000  # To label this many is quicker than to search among them.
_FIRST_SECONDS, _SECONDS_AN_INPUT = 0.3, 2e-9  # The search with bounds gets this long to show its pace.
_LONG_SECONDS, _SAT_SHARE, _HOPELESS = 10.0, 0.2, 20


class _PassIsQuicker(Exception):
    pass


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
    def _branching(self) -> Branching:
        return Branching(self.space)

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
        by_sat = self.engine == "sat" or proof is not None
        if by_sat or (self.engine == "auto" and self.exhaustive.inputs > _FEW_INPUTS):
            if (pairs := self._search(question)) is not None:
                return pairs
            if by_sat:
                self.used = "sat"
                return sat.find(self.space, question, self.clock, proof)
            with suppress(_PassIsQuicker):
                return self._by_bounds_or_sat(question, first_slab)
        self.used = "exhaustive"
        return self.exhaustive.find(question, self.clock, first_slab)

    def _by_bounds_or_sat(self, question: Question, first_slab: int) -> Pairs | None:
        """A plain pass takes a known time, and bounds soon show their pace. If both are long, SAT gets a turn."""
        whole = cache(partial(self.exhaustive.seconds, question, first_slab))
        spells, spent, done = self._branching.search(question), 0.0, 0.0

        def by_bounds(seconds: float) -> Pairs | None:
            nonlocal spent, done
            self.used, start = "bounds", None
            for done, pairs in spells:
                if pairs is not None:
                    return pairs
                self.clock.tick(f"{done:.0%} of the branches")
                start = start or time.process_time()  # The first spell also prepares, and may compile.
                if done < 1 and time.process_time() - start > seconds:
                    spent += time.process_time() - start
                    raise OutOfTime
            return None

        try:
            return by_bounds(min(_FIRST_SECONDS, min(self.exhaustive.inputs, 2**64) * _SECONDS_AN_INPUT))
        except OutOfTime:
            self.clock.tick()
            rest = spent * (1 - done) / done if done else math.inf
        except TooLarge:
            rest = math.inf
        seconds = min(rest, whole())
        if seconds > _LONG_SECONDS and not self._sat_is_slower:
            self.used = "sat"
            if seconds > _HOPELESS * self.clock.left:
                return sat.find(self.space, question, self.clock)
            with suppress(OutOfTime):
                return sat.find(self.space, question, self.clock.share(_SAT_SHARE * min(seconds, self.clock.left)))
            self._sat_is_slower = True
        if rest < whole():
            with suppress(OutOfTime):
                return by_bounds(whole())
        self.clock.tick()
        if whole() == math.inf:
            self.used = "sat"
            return sat.find(self.space, question, self.clock)
        raise _PassIsQuicker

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
