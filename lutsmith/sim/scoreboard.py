"""Holding a circuit's answers to the reference."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from lutsmith.hw import ports
from lutsmith.hw.ports import Answer
from lutsmith.model import Model, load

_FAULTS_KEPT = 5


class Scoreboard:
    """Counts the vectors on which a circuit differs from a model's reference, in any port.

    `latency` is the number of clocks after which the circuit must answer. Vectors are codes (rows, features), as
    `network.encoder.quantise` gives them. `faults` describes the first few mismatches, and numbers
    the vectors of each kind (`what`) from 1.
    """

    def __init__(self, model: Model, latency: int = 0) -> None:
        self.network = load(model)
        self.latency = latency
        self.measured_latency: int | None = None
        self.vectors = self.mismatches = 0
        self.faults: list[str] = []
        self._counts: Counter[str] = Counter()

    def inputs(self, codes: np.ndarray) -> list[int]:
        """The port `x` for each vector, clock by clock. The last is held until well after its answer is due."""
        numbers = ports.inputs(self.network, codes)
        return numbers + numbers[-1:] * (self.latency + 2)

    def check_trace(self, codes: np.ndarray, trace: Sequence[Answer], what: str = "vector") -> None:
        """Check the answers that stood in each clock while `inputs(codes)` was applied.

        This also sets `measured_latency` to the delay at which they fit the reference best. Vectors that fit
        several delays equally well, such as those with one and the same answer, measure nothing.
        """
        expected = self.expected(codes)
        self._compare(expected, trace[self.latency : self.latency + len(codes)], what)
        delays = range(len(trace) - len(codes) + 1)
        fits = [sum(a == b for a, b in zip(expected, trace[delay:], strict=False)) for delay in delays]
        if fits.count(max(fits)) == 1 and 2 * max(fits) > len(codes):
            self.measured_latency = fits.index(max(fits))

    def check(self, codes: np.ndarray, answers: Sequence[Answer], what: str = "vector") -> None:
        """Check one answer for each vector, however they were obtained."""
        self._compare(self.expected(codes), answers, what)

    def expected(self, codes: np.ndarray) -> list[Answer]:
        """The reference's answer for each vector."""
        answers: list[Answer] = [{} for _ in codes]
        for name, rows in self.network.outputs(codes).items():
            width = self.network.output_widths[name]
            for answer, fields in zip(answers, (rows.astype(np.int64) % (1 << width)).tolist(), strict=True):
                answer[name] = sum(field << width * index for index, field in enumerate(fields))
        return answers

    def assert_passed(self) -> None:
        """Fail a test unless vectors were checked and all of them matched."""
        if not self.vectors:
            raise AssertionError("no vectors were checked")
        if self.mismatches:
            raise AssertionError("\n".join([f"{self.mismatches} of {self.vectors} vectors differ:", *self.faults]))

    def _compare(self, expected: Sequence[Answer], answers: Sequence[Answer], what: str) -> None:
        if len(answers) != len(expected):
            raise AssertionError(f"{len(answers)} answers came for {len(expected)} vectors")
        self.vectors += len(expected)
        first = self._counts[what] + 1
        self._counts[what] += len(expected)
        for row, (wanted, answer) in enumerate(zip(expected, answers, strict=True), first):
            if wrong := [name for name in wanted if answer.get(name) != wanted[name]]:
                self.mismatches += 1
                if len(self.faults) < _FAULTS_KEPT:
                    shown = (f"{n} is {self._show(n, answer.get(n))}, not {self._show(n, wanted[n])}" for n in wrong)
                    self.faults.append(f"{what} {row}: {'; '.join(shown)}")

    def _show(self, port: str, number: int | None) -> str:
        return "unknown" if number is None else " ".join(map(str, ports.fields(self.network, port, number)))
