"""Truth tables held in integers: bit a is the output at address a, and pin 0 is the low bit of the address."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

WIRE, NOT = 0b10, 0b01
AND, OR, XOR = 0b1000, 0b1110, 0b0110
XOR3, MAJORITY = 0x96, 0xE8
MUX = 0xE4  # Pins: select, the value for 0, the value for 1.


@cache
def ones(pins: int) -> int:
    """The table that is always 1."""
    return (1 << (1 << pins)) - 1


@cache
def variable(pin: int, pins: int) -> int:
    """The table that copies one of its pins."""
    return sum(1 << address for address in range(1 << pins) if address >> pin & 1)


def tabulate(pins: int, function: Callable[..., object]) -> int:
    """The table of a function that takes one 0 or 1 for each pin."""
    return sum(bool(function(*(a >> pin & 1 for pin in range(pins)))) << a for a in range(1 << pins))


def cofactor(table: int, pins: int, pin: int, value: int) -> int:
    """The table with one pin held at a value. It keeps all its pins."""
    kept = (table >> (value << pin)) & ~variable(pin, pins) & ones(pins)
    return kept | kept << (1 << pin)


@lru_cache(maxsize=1 << 16)
def support(table: int, pins: int) -> tuple[int, ...]:
    """The pins that the table depends on."""
    return tuple(p for p in range(pins) if (table ^ table << (1 << p)) & variable(p, pins))


def compose(table: int, inputs: Sequence[int], all_ones: int) -> int:
    """Apply a table, bit by bit, to integers that are each as wide as `all_ones`.

    Given the tables of its pins over some other pins, this is the table of the whole over those.
    """
    if not table:
        return 0
    if table == ones(len(inputs)):
        return all_ones
    *rest, top = inputs
    low, high = table & ones(len(rest)), table >> (1 << len(rest))
    if low == high:
        return compose(low, rest, all_ones)
    when_low = compose(low, rest, all_ones)
    return when_low ^ (top & (when_low ^ compose(high, rest, all_ones)))


@lru_cache(maxsize=1 << 16)
def select(table: int, pins: int, kept: tuple[int, ...]) -> int:
    """The table over the `kept` pins, in that order. The others are held at 0."""
    inputs = [variable(kept.index(pin), len(kept)) if pin in kept else 0 for pin in range(pins)]
    return compose(table, inputs, ones(len(kept)))
