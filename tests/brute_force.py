"""Properties decided by trying every raw input. This shares nothing with lutsmith.verify but the reference."""

from fractions import Fraction
from itertools import product

import numpy as np

from lutsmith.model import reference


class Everything:
    """Every code of every field, with missing codes and all the codes of "other", and what the network says to each."""

    def __init__(self, network):
        self.network, self.features = network, network.encoder.features
        self.codes = np.array(list(product(*(range(f.lowest, f.highest + 1) for f in self.features))))
        self.scores = network.scores(self.codes)
        self.labels = reference.winners(self.scores)
        self.confidences = np.array([reference.confidence(row) for row in self.scores])
        self.states = np.array(
            [np.minimum(c, f.other_code) if f.kind == "category" else c for f, c in self.columns()]
        ).T
        self.missing = np.array([codes == f.missing_code for f, codes in self.columns()]).T
        self.values = np.where(self.missing, np.nan, self.states)

    def columns(self):
        return zip(self.features, self.codes.T, strict=True)

    def same(self, column):
        return self.states[:, column, None] == self.states[:, column]

    def numbers(self, column):
        """Which pairs both hold a number."""
        present = ~self.missing[:, column] & (self.features[column].kind != "category")
        return present[:, None] & present

    def near(self, column, steps):
        codes = self.codes[:, column]
        crossed = sum((codes[:, None] >= t) != (codes >= t) for t in set(self.features[column].thresholds))
        return self.same(column) | self.numbers(column) & (crossed <= steps)

    def neighbours(self, steps, sensitive=None):
        columns = range(len(self.features))
        return np.all([~self.same(c) if c == sensitive else self.near(c, steps) for c in columns], axis=0)

    def rising(self, column):
        codes = self.codes[:, column]
        others = [self.same(c) for c in range(len(self.features)) if c != column]
        return np.all([self.numbers(column) & (codes[:, None] <= codes), *others], axis=0)

    def distances(self, norm):
        steps = []
        for column, codes in enumerate(self.codes.T):
            apart = 1.0 if norm == "l0" else np.where(self.numbers(column), abs(codes[:, None] - codes), np.inf)
            steps.append(np.where(self.same(column), 0.0, apart))
        return np.linalg.norm(steps, {"linf": np.inf, "l2": 2}.get(norm, 1), axis=0)

    def loses(self, neighbours):
        """Which inputs have a neighbour with another label."""
        return (neighbours & (self.labels[:, None] != self.labels)).any(axis=1)

    def buckets(self, rows):
        """How many inputs these are, if those that no stored threshold tells apart count once."""
        bits = reference.encode(self.network.encoder, self.codes[rows]).T
        return len(np.unique(np.c_[bits, self.missing[rows]], axis=0))

    def row(self, shown):
        """The row of an input as a witness shows it."""
        codes = [
            next(code for code in range(f.lowest, f.highest + 1) if f.value(code) == value)
            for f, value in zip(self.features, shown, strict=True)
        ]
        return int((self.codes == codes).all(axis=1).argmax())

    def confident(self, least):
        return (self.confidences >= Fraction(least)).astype(bool)


def verdict(premise, fails):
    return "refuted" if (premise & fails).any() else "proved" if premise.any() else "vacuous"
