"""Weighted sums as circuits."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence

from lutsmith.logic import tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.netlist import ONE, ZERO

Term = tuple[int, int]
"""A weight and a signal."""


def terms(digits: Sequence[int], weight: int = 1) -> list[Term]:
    """A binary number, low bit first, times a weight."""
    return [(weight << place, digit) for place, digit in enumerate(digits)]


def total(builder: Builder, addends: Iterable[Term]) -> list[int]:
    """The binary digits of a sum with no negative weight."""
    addends = [(weight, signal) for weight, signal in addends if signal != ZERO]
    digits, carries = [], list[int]()
    for place in range(sum(weight for weight, _ in addends).bit_length()):
        column = deque([*(signal for weight, signal in addends if weight >> place & 1), *carries])
        carries = []
        while len(column) > 1:
            pins = [column.popleft() if column else ZERO for _ in range(3)]
            column.append(builder.table(pins, tables.XOR3))
            carries.append(builder.table(pins, tables.MAJORITY))
        digits.append(column[0] if column else ZERO)
    return digits


def at_least(builder: Builder, addends: Iterable[Term], bound: int) -> int:
    """Whether a sum reaches the bound."""
    weights: Counter[int] = Counter()
    for weight, signal in addends:
        weights[signal] += weight
    bound -= sum(min(0, weight) for weight in weights.values())
    digits = total(builder, [(abs(w), signal if w > 0 else builder.invert(signal)) for signal, w in weights.items()])
    if bound <= 0 or bound >> len(digits):
        return ONE if bound <= 0 else ZERO
    result = ONE
    for place, digit in enumerate(digits):
        result = builder.table([result, digit], tables.AND if bound >> place & 1 else tables.OR)
    return result


def among(builder: Builder, digits: Sequence[int], values: Sequence[bool]) -> int:
    """Whether `values[number]` is true, for a binary number that is never past their end."""
    if not any(values) or all(values):
        return int(any(values))
    half = 1 << len(digits) - 1
    return builder.mux(digits[-1], *(among(builder, digits[:-1], part) for part in (values[:half], values[half:])))
