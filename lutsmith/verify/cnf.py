"""Formulas in conjunctive normal form, with circuits and sums. Literals are as in DIMACS."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from lutsmith.logic import tables
from lutsmith.logic.cover import cover
from lutsmith.logic.netlist import Netlist

TRUE, FALSE = 1, -1

_LARGEST_TOTALIZER = 4096  # Pairs of digits. Above this a merging network has fewer clauses.


@dataclass(frozen=True)
class Unary:
    """A whole number: `least`, plus how many of `digits` are true. A digit is true only if those before it are."""

    least: int
    digits: tuple[int, ...] = ()

    @property
    def most(self) -> int:
        return self.least + len(self.digits)

    def at_least(self, bound: int) -> int:
        return TRUE if bound <= self.least else FALSE if bound > self.most else self.digits[bound - self.least - 1]

    def plus(self, constant: int) -> "Unary":
        return Unary(self.least + constant, self.digits)

    def __neg__(self) -> "Unary":
        return Unary(-self.most, tuple(-digit for digit in reversed(self.digits)))


class Cnf:
    """Clauses, and ways to define new literals by them."""

    def __init__(self) -> None:
        self.variables = 1
        self.clauses: list[Sequence[int]] = [(TRUE,)]
        self._sums: dict[tuple[Unary, Unary], Unary] = {}

    def fresh(self, count: int) -> list[int]:
        self.variables += count
        return list(range(self.variables - count + 1, self.variables + 1))

    def require(self, *literals: int) -> None:
        """One of these is true."""
        if TRUE not in literals:
            self.clauses.append([literal for literal in literals if literal != FALSE] or [FALSE])

    def unary(self, most: int) -> Unary:
        """A free number from 0 to `most`."""
        digits = self.fresh(most)
        self.clauses += zip(digits, [-digit for digit in digits[1:]], strict=False)
        return Unary(0, tuple(digits))

    def circuit(self, netlist: Netlist, inputs: Sequence[int]) -> list[int]:
        """A literal for each signal of a netlist (Tseitin's encoding)."""
        literals = [FALSE, TRUE, *inputs]
        for pins, table, *_ in netlist.cells:
            sources = [literals[pin] for pin in pins]
            if len(pins) == 1 and table == tables.NOT:
                literals.append(-sources[0])
                continue
            (output,) = self.fresh(1)
            for ones, literal in ((table, output), (table ^ tables.ones(len(pins)), -output)):
                for cube in cover(ones, len(pins)):
                    self.require(literal, *[-sources[pin] if value else sources[pin] for pin, value in cube])
            literals.append(output)
        return literals

    def add(self, a: Unary, b: Unary) -> Unary:
        if (a, b) not in self._sums:
            self._sums[a, b] = Unary(a.least + b.least, tuple(self._merge(a.digits, b.digits)))
        return self._sums[a, b]

    def total(self, terms: Iterable[Unary]) -> Unary:
        """The sum, as a balanced tree in which neighbours are added first."""
        level = list(terms) or [Unary(0)]
        while len(level) > 1:
            level = [self.add(a, b) for a, b in zip_longest(level[::2], level[1::2], fillvalue=Unary(0))]
        return level[0]

    def require_sum(self, guard: int, a: Unary, b: Unary, bound: int) -> None:
        """If `guard`, then a + b >= bound."""
        for value in range(a.least, a.most + 1):
            self.require(-guard, a.at_least(value + 1), b.at_least(bound - value))

    def require_among(self, guard: int, number: Unary, values: np.ndarray) -> None:
        """If `guard`, then `values[number]` is true."""
        outside = np.r_[False, ~values, False]
        for start, stop in np.flatnonzero(outside[1:] != outside[:-1]).reshape(-1, 2).tolist():
            self.require(-guard, -number.at_least(start), number.at_least(stop))

    def dimacs(self) -> str:
        lines = (f"{' '.join(map(str, clause))} 0\n" for clause in self.clauses)
        return f"p cnf {self.variables} {len(self.clauses)}\n{''.join(lines)}"

    def _merge(self, a: Sequence[int], b: Sequence[int]) -> Sequence[int]:
        if not (a and b):
            return a or b
        if len(a) * len(b) > _LARGEST_TOTALIZER:  # Batcher's odd-even merge.
            even, odd = self._merge(a[::2], b[::2]), self._merge(a[1::2], b[1::2])
            merged = [even[0]]
            for index in range(max(len(even) - 1, len(odd))):
                merged += self._merge(even[index + 1 : index + 2], odd[index : index + 1])
            return merged
        digits = self.fresh(len(a) + len(b))  # Bailleux and Boufkhad's totalizer.
        for side, other, sign in ((a, b, 1), (a[::-1], b[::-1], -1)):
            sums = [sign * digit for digit in digits[::sign]]
            left, right = [-sign * digit for digit in side], [-sign * digit for digit in other]
            self.clauses += zip(left, sums, strict=False)
            self.clauses += zip(right, sums, strict=False)
            for index, digit in enumerate(left, 1):
                self.clauses += zip([digit] * len(right), right, sums[index:], strict=False)
        return digits
