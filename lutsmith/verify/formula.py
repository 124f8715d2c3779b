"""A network at two neighbouring inputs, x and y, as clauses.

The copies share every cell that reads only axes on which x and y are equal. Sums are unary, and add first the
votes that read the same axes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from lutsmith.logic import tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.netlist import ZERO, Netlist
from lutsmith.verify.cnf import FALSE, TRUE, Cnf, Unary
from lutsmith.verify.space import Space

_MOSTLY = 0.8  # If more votes than this share can change, counting the changes costs more than it saves.
_PARTNERS = 64  # The smallest term is added to the most alike among this many of the next smallest.


class Formula(Cnf):
    """`x` and `y` hold the cell of each axis, which `spans` may confine to a least and a most."""

    def __init__(self, space: Space, spans: Sequence[tuple[int, int]] | None = None) -> None:
        super().__init__()
        self.space, self.blocks = space, len(space.network.head.names)
        self.x = [self.unary(most - least).plus(least) for least, most in spans or [(0, n - 1) for n in space.sizes]]
        self.y = list(self.x)
        for column, reach in space.reach.items():
            self.y[column] = self.unary(len(reach) - 1)
            self._relate(self.x[column], self.y[column], reach)
        sides = (self.x, self.y) if space.reach else (self.x,)
        copies = [[side[column].at_least(cell) for column, cell in space.levels] for side in sides]
        self.levels = copies[0]
        builder = Builder(self.variables - 1)  # Its signal n is then literal n, but for ZERO.
        every = replace(space.netlist, outputs={"all": tuple(range(space.netlist.signals))})
        signals = [builder.copy(every, [max(ZERO, level) for level in levels])["all"] for levels in copies]
        literals = self.circuit(Netlist(len(builder.inputs), tuple(builder.cells), {}), builder.inputs)
        self._signals = [(literals[x], literals[y]) for x, y in zip(signals[0], signals[-1], strict=True)]
        self._traced = False
        self._scores: dict[tuple[int, bool], Unary] = {}
        self._trees: dict[tuple[tuple[int, Unary], ...], Unary] = {}

    def cells(self, true: Iterable[int]) -> list[list[int]]:
        """The cells of x and y in a solution."""
        literals = set(true)
        return [[cell.least + len(literals.intersection(cell.digits)) for cell in side] for side in (self.x, self.y)]

    def score(self, block: int, moved: bool = False) -> Unary:
        """A score at x, or at y."""
        if (block, moved) not in self._scores:
            parts: tuple[list[tuple[int, Unary]], ...] = [], []
            for support, x, y in self._block(block):
                parts[x != y].append((support, _bit(y if moved else x)))
            self._scores[block, moved] = self.add(*map(self._tree, parts))
        return self._scores[block, moved]

    def change(self, signs: Mapping[int, int]) -> Unary:
        """How much higher a signed sum of scores is at y than at x."""
        if not self._traced:
            self._trace_changes()
            self._traced = True
        weights: Counter[tuple[int, int, int]] = Counter()
        for block, sign in signs.items():
            for support, x, y in self._block(block):
                weights[support, abs(x), y if x > 0 else -y] += sign * (1 if x > 0 else -1) * (x != y)
        terms = []
        for (support, x, y), weight in weights.items():
            if weight:
                term = _times(self._step(x, y), abs(weight))
                terms.append((support, term if weight > 0 else -term))
        return self._tree(terms)

    def wins(self, winner: int) -> int:
        """A new literal that can be true only if this class wins at x."""
        (guard,) = self.fresh(1)
        for rival in range(self.blocks):
            if rival != winner:
                self.require_sum(guard, self.score(winner), -self.score(rival), rival < winner)
        return guard

    def require_overtaken(self, guard: int, winner: int, rival: int, confidence: Fraction) -> None:
        """If `guard`, the rival beats the winner at y. The guard must imply that the winner is this confident at x."""
        tie = int(rival > winner)
        self.require_sum(guard, self.score(rival, True), -self.score(winner, True), tie)
        votes = [x != y for block in (winner, rival) for _, x, y in self._block(block)]
        if sum(votes) > _MOSTLY * len(votes):
            return
        # This is implied: the votes that change must make up the lead that the confidence gives.
        change = self.change({min(winner, rival): 1, max(winner, rival): -1})
        change, top = -change if tie else change, self.score(winner)
        p, q = confidence.as_integer_ratio()
        for score in range(top.least, top.most + 1):
            lead = max(score - score * (q - p) // p if p else 0, 1 - tie)
            self.require(-guard, -top.at_least(score), change.at_least(lead + tie))

    def _block(self, block: int) -> Iterable[tuple[int, int, int]]:
        """Each vote's axes, and its literals at x and y."""
        span = slice(block * self.space.network.block, (block + 1) * self.space.network.block)
        votes = zip(self.space.supports[span], self.space.netlist.outputs["votes"][span], strict=True)
        return [(support, *self._signals[vote]) for support, vote in votes]

    def _step(self, x: int, y: int) -> Unary:
        """y − x, for the two literals of one signal."""
        if x == y:
            return Unary(0)
        return self.add(_bit(y), -_bit(x)) if x > 0 else -self._step(-x, -y)

    def _trace_changes(self) -> None:
        """A cell rises or falls only if a pin moves in a way that can do that.

        This is implied. But without it a solver must know a vote's value to see that the vote stays the same.
        """
        steps = [self._step(x, y) for x, y in self._signals]
        for signal, (pins, table, *_) in self.space.netlist.numbered():
            for sign in (1, -1):
                causes = []
                for place, pin in enumerate(pins):
                    low, high = (tables.cofactor(table, len(pins), place, value) for value in (0, 1))
                    causes += [
                        _moves(steps[pin], way * sign) for way, can in ((1, high & ~low), (-1, low & ~high)) if can
                    ]
                self.require(-_moves(steps[signal], sign), *causes)

    def _tree(self, terms: Sequence[tuple[int, Unary]]) -> Unary:
        """The sum of terms, each after a mask of its axes."""
        if (key := tuple(terms)) not in self._trees:
            groups = defaultdict(list)
            for (support, term), count in Counter(terms).items():
                groups[support].append(_times(term, count))
            level = [(support, self.total(group)) for support, group in groups.items()]
            while len(level) > 1:
                level.sort(key=lambda term: -len(term[1].digits))
                support, term = level.pop()
                costs = [
                    ((mask ^ support).bit_count() + 1) * (len(other.digits) + len(term.digits) + 1)
                    for mask, other in level[-_PARTNERS:]
                ]
                other_support, other = level.pop(costs.index(min(costs)) - len(costs))
                level.append((support | other_support, self.add(term, other)))
            self._trees[key] = level[0][1] if level else Unary(0)
        return self._trees[key]

    def _relate(self, x: Unary, y: Unary, reach: np.ndarray) -> None:
        """Allow just the pairs of cells in `reach`: bounds that rise with each side, and then any holes."""
        inside = np.ones_like(reach)
        for a, b, matrix, view in ((x, y, reach, inside), (y, x, reach.T, inside.T)):
            first = np.where(matrix.any(axis=1), matrix.argmax(axis=1), len(matrix))
            least = np.minimum.accumulate(first[::-1])[::-1]
            view &= np.arange(len(matrix)) >= least[:, None]
            for cell, bound in enumerate(least.tolist()):
                self.require(-a.at_least(cell), b.at_least(bound))
        for cell, row in enumerate(inside & ~reach):
            for start, stop in np.flatnonzero(np.diff(row, prepend=False, append=False)).reshape(-1, 2).tolist():
                self.require(-x.at_least(cell), x.at_least(cell + 1), -y.at_least(start), y.at_least(stop))


def _bit(literal: int) -> Unary:
    return Unary(int(literal == TRUE)) if literal in (TRUE, FALSE) else Unary(0, (literal,))


def _moves(step: Unary, sign: int) -> int:
    return step.at_least(1) if sign > 0 else -step.at_least(0)


def _times(number: Unary, factor: int) -> Unary:
    return Unary(number.least * factor, tuple(digit for digit in number.digits for _ in range(factor)))
