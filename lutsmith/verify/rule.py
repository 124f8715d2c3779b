"""A user's rule as a question."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from lutsmith.errors import InputError
from lutsmith.logic import tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.netlist import ONE, ZERO
from lutsmith.model import Network, reference
from lutsmith.verify import names
from lutsmith.verify.axis import Axis, axes, cut_above
from lutsmith.verify.formula import Formula
from lutsmith.verify.question import Question, Scores, winners
from lutsmith.verify.rule_syntax import Node, Test, parse
from lutsmith.verify.space import Space

_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class Atom(NamedTuple):
    """True in some buckets of a column, or for some classes if the column is None."""

    column: int | None
    holds: np.ndarray


Tree = Node[Atom] | Atom


@dataclass(frozen=True, eq=False)
class Breaks(Question):
    """The rule is false at x."""

    rule: Tree

    def excess(self, space: Space, x: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        def truth(atom: Atom) -> np.ndarray:
            if atom.column is None:
                return atom.holds[reference.winners(own)]
            return np.isin(x[:, atom.column], space.cell_of[atom.column][atom.holds])

        return -_fold(self.rule, truth, operator.invert, operator.or_).astype(np.int64)

    def cases(self, builder: Builder, space: Space, scores: Scores) -> list[tuple[int, int]]:
        return [(self._broken(builder, space, winners(builder, scores)), ONE)]

    def encode(self, formula: Formula) -> list[int]:
        wins = [formula.wins(winner) for winner in range(formula.blocks)]
        formula.require(*wins)  # No two can be true, so each is now true exactly when its class wins.
        builder = Builder(len(formula.levels) + len(wins))
        netlist = builder.finish({"broken": [self._broken(builder, formula.space, builder.inputs[-len(wins) :])]})
        return [formula.circuit(netlist, formula.levels + wins)[netlist.outputs["broken"][0]]]

    def premise(self) -> Question | None:
        conditions, rule = [], self.rule
        while isinstance(rule, Node) and rule.operator == "implies":
            conditions.append(rule.parts[0])
            rule = rule.parts[1]
        return Breaks(Node("not", (Node("and", tuple(conditions)),))) if conditions else None

    def _broken(self, builder: Builder, space: Space, wins: Sequence[int]) -> int:
        def either(a: int, b: int) -> int:
            return builder.table([a, b], tables.OR)

        def signal(atom: Atom) -> int:
            if atom.column is None:
                return reduce(either, [wins[index] for index in np.flatnonzero(atom.holds).tolist()], ZERO)
            return space.among(builder, atom.column, atom.holds)

        return builder.invert(_fold(self.rule, signal, builder.invert, either))


def _fold(
    tree: Any, leaf: Callable[[Any], Any], negate: Callable[[Any], Any], either: Callable[[Any, Any], Any]
) -> Any:
    if not isinstance(tree, Node):
        return leaf(tree)
    parts = [_fold(part, leaf, negate, either) for part in tree.parts]
    match tree.operator:
        case "not":
            return negate(parts[0])
        case "implies":
            return either(negate(parts[0]), parts[1])
        case "and":
            return negate(reduce(either, map(negate, parts)))
    return reduce(either, parts)


def _leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, Node):
        for part in tree.parts:
            yield from _leaves(part)
    else:
        yield tree


def bind(text: str, network: Network) -> tuple[Breaks, list[Axis], dict[int, np.ndarray]]:
    """A rule's question, and the axes and marks of the space that it must be asked in."""
    tree, features = parse(text), network.encoder.features
    columns = {test: _column(test, network) for test in _leaves(tree)}
    cuts: dict[int, list[float]] = defaultdict(list)
    for test, column in columns.items():
        if column is not None and features[column].kind != "category" and test.operator != "missing":
            value = names.value(features[column], test.word)
            cuts[column] += [cut_above(features[column], value, inclusive) for inclusive in (True, False)]
    own_axes = axes(network.encoder, cuts)
    marks = defaultdict(list)

    def atom(test: Test) -> Atom:
        if (column := columns[test]) is None:
            return Atom(None, _named(test, "class", network.head.names))
        axis, feature = own_axes[column], features[column]
        if test.operator == "missing":
            holds = np.array([axis.shown(float(value)) is None for value in axis.first])
        elif axis.is_numeric:
            holds = _COMPARE[test.operator](axis.first, names.value(feature, test.word))
        else:
            holds = _named(test, f'category of "{feature.name}"', [feature.value(code) for code in range(len(axis))])
        marks[column].append(holds)
        return Atom(column, holds)

    def bound(part: Any) -> Tree:
        return Node(part.operator, tuple(map(bound, part.parts))) if isinstance(part, Node) else atom(part)

    return Breaks(bound(tree)), own_axes, {column: np.stack(rows, axis=1) for column, rows in marks.items()}


def _column(test: Test, network: Network) -> int | None:
    known = network.encoder.names
    if test.name.casefold() == "label" and not (test.quoted and test.name in known):
        return None
    if test.name == network.notes.get("target") and test.name not in known:
        return None
    return names.position("column", test.name, known)


def _named(test: Test, what: str, states: Sequence[object]) -> np.ndarray:
    if test.operator not in ("==", "!="):
        raise InputError(f'the rule uses "{test.operator}" on "{test.name}", which can only be tested by ==, != and in')
    known = [str(state) for state in states if state is not None]
    word = known[names.position(what, test.word, known)]
    return np.array([(state == word) == (test.operator == "==") for state in states])
