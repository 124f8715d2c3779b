"""The encoding of Kresse, Yu, Henzinger and Lampert (2025) on Kissat, as the baseline of bench/proofs.py.

Two copies of a gate network by Tseitin's encoding; each class's outputs sorted by Batcher's network; thermometers at
most `steps` apart; one-hot categories, equal but for the sensitive one. Ties and confidence mean what they do in
lutsmith. In its favour, dead gates are left out, constants are folded, and equal inputs share their variables.
"""

import math
from functools import cache
from itertools import combinations, pairwise

from pysat.solvers import Solver

TRUE = 1


class Encoding:
    def __init__(self):
        self.variables, self.clauses = 1, [[TRUE]]

    def fresh(self):
        self.variables += 1
        return self.variables

    def both(self, a, b):
        if -TRUE in (a, b) or a == -b:
            return -TRUE
        if TRUE in (a, b) or a == b:
            return b if a == TRUE else a
        out = self.fresh()
        self.clauses += [-out, a], [-out, b], [out, -a, -b]
        return out

    def gate(self, table, a, b):
        """`a` and `b` are called only if the table reads them."""
        if table[0] == table[2] and table[1] == table[3]:
            return (TRUE if table[0] else -TRUE) if table[0] == table[1] else a() if table[1] else -a()
        if table[0] == table[1] and table[2] == table[3]:
            return b() if table[2] else -b()
        a, b = a(), b()
        if sum(table) == 2:
            out = self.fresh()
            self.clauses += [-out, a, b], [-out, -a, -b], [out, -a, b], [out, a, -b]
            return out if table[1] else -out
        odd = table.index(int(sum(table) == 1))
        out = self.both(a if odd & 1 else -a, b if odd & 2 else -b)
        return out if table[odd] else -out

    def merge(self, a, b):
        """Batcher's odd-even merge of two lists that are sorted with true first."""
        if not (a and b):
            return a or b
        if len(a) == len(b) == 1:
            return [-self.both(-a[0], -b[0]), self.both(a[0], b[0])]
        even, odd = self.merge(a[::2], b[::2]), self.merge(a[1::2], b[1::2])
        pairs = (self.merge(even[i + 1 : i + 2], odd[i : i + 1]) for i in range(max(len(even) - 1, len(odd))))
        return [even[0], *(bit for pair in pairs for bit in pair)]

    def sort(self, bits):
        half = len(bits) // 2
        return self.merge(self.sort(bits[:half]), self.sort(bits[half:])) if half else bits

    def feature(self, feature):
        """Encoder bits, and those of them that order the buckets."""
        if feature.kind == "category":
            bits = [self.fresh() for _ in range(feature.bits)]
            self.clauses += [bits, *([-a, -b] for a, b in combinations(bits, 2))]
            return bits, []
        assert not feature.can_be_missing
        ladder = {t: self.fresh() for t in sorted(set(feature.thresholds)) if feature.lowest < t <= feature.highest}
        self.clauses += [[low, -high] for low, high in pairwise(ladder.values())]
        return [ladder.get(t, TRUE if t <= feature.lowest else -TRUE) for t in feature.thresholds], [*ladder.values()]

    def scores(self, network, bits):
        gates = [
            pair for layer in network.layers for pair in zip(layer.tables.tolist(), layer.wiring.tolist(), strict=True)
        ]

        @cache
        def signal(index):
            if index < len(bits):
                return bits[index]
            table, (a, b) = gates[index - len(bits)]
            return self.gate(table, lambda: signal(a), lambda: signal(b))

        votes = [signal(index) for index in range(network.layer_offsets[-1], len(bits) + len(gates))]
        return [self.sort(votes[start : start + network.block]) for start in range(0, len(votes), network.block)]

    def winners(self, scores):
        """A literal for each class that is true only if it wins."""
        wins = [self.fresh() for _ in scores]
        for c, own in enumerate(scores):
            for d, other in enumerate(scores):
                if d != c:
                    pairs = zip([TRUE, *other], [*own, -TRUE], strict=True) if d < c else zip(other, own, strict=True)
                    self.clauses += [[-wins[c], -theirs, ours] for theirs, ours in pairs]
        self.clauses.append(wins)
        return wins


def has_counterexample(network, steps, sensitive, confidence):
    encoding, x, y = Encoding(), [], []
    for feature in network.encoder.features:
        ours, our_ladder = encoding.feature(feature)
        moves = feature.name == sensitive or (steps and feature.kind != "category")
        theirs, their_ladder = encoding.feature(feature) if moves else (ours, our_ladder)
        if feature.name == sensitive:
            encoding.clauses += [[-a, -b] for a, b in zip(ours, theirs, strict=True)]
        elif moves:
            for first, second in ((our_ladder, their_ladder), (their_ladder, our_ladder)):
                encoding.clauses += [[-high, low] for high, low in zip(first[steps:], second, strict=False)]
        x, y = x + ours, y + theirs
    own, other = encoding.scores(network, x), encoding.scores(network, y)
    level = own
    while len(level) > 1:
        level = [encoding.merge(level[i], level[i + 1] if i + 1 < len(level) else []) for i in range(0, len(level), 2)]
    for score, won, still_won in zip(own, encoding.winners(own), encoding.winners(other), strict=True):
        encoding.clauses += [-won, -still_won], [-won, score[0]]
        for total, reached in enumerate(level[0], 1):
            needed = math.ceil(confidence * total)
            encoding.clauses.append([-won, -reached, *score[needed - 1 : needed]])
    with Solver("kissat404", encoding.clauses) as solver:
        return solver.solve()
