"""The counters that suit each fabric.

A counter reads some bits of weight 1, 2, 4, ... and gives fewer bits with the same weighted sum.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

from lutsmith.logic import cost, tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.chains import link
from lutsmith.logic.fabric import PORTABLE, Fabric
from lutsmith.logic.netlist import ZERO, Netlist, Part

Weighted = list[tuple[int, int]]  # Signals, each after the column (the logarithm of the weight) that it is in.
Take = Callable[[int, int], list[int]]  # Gives a number of fresh inputs in a column.


@dataclass(frozen=True, eq=False)
class Counter:
    """A circuit with the port "out", and the column of each of its inputs and outputs."""

    circuit: Netlist
    input_columns: tuple[int, ...]
    output_columns: tuple[int, ...]
    area: float
    output_ns: tuple[float, ...]

    @cached_property
    def takes(self) -> tuple[int, ...]:
        """How many bits it reads from each column."""
        return tuple(self.input_columns.count(column) for column in range(max(self.input_columns) + 1))


@cache
def catalogue(fabric: Fabric) -> tuple[Counter, ...]:
    """Every counter for a fabric. The first two are the half adder and the full adder."""
    designs: list[Callable[[Builder, Take], Weighted]] = [
        lambda builder, take: _full_adder(builder, [*take(0, 2), ZERO]),
        lambda builder, take: _full_adder(builder, take(0, 3)),
    ]
    if fabric.pins == 4:
        designs += [_three_full_adders, _two_bit_adder]
    if fabric is not PORTABLE and fabric.chain:
        designs += [
            _chain(carry_in, links)
            for links in _chain_shapes(fabric)
            for carry_in in (True, False)
            if carry_in or 0 not in links
        ]
    return tuple(_measured(design, fabric) for design in designs)


def _measured(design: Callable[[Builder, Take], Weighted], fabric: Fabric) -> Counter:
    columns: list[int] = []

    def take(column: int, count: int) -> list[int]:
        columns.extend([column] * count)
        return list(builder.inputs[len(columns) - count : len(columns)])

    builder = Builder(64, Part.HEAD)  # A first run only counts the inputs.
    design(builder, take)
    builder = Builder(len(columns), Part.HEAD)
    columns.clear()
    output_columns, signals = zip(*design(builder, take), strict=True)
    circuit = builder.finish({"out": signals})
    times = cost.arrivals(circuit, fabric)
    delays = tuple(times[signal] for signal in circuit.output_signals)
    return Counter(circuit, tuple(columns), output_columns, cost.area(circuit, fabric), delays)


def _full_adder(builder: Builder, bits: Sequence[int]) -> Weighted:
    return [(0, builder.table(bits, tables.XOR3)), (1, builder.table(bits, tables.MAJORITY))]


def _parity(*bits: int) -> int:
    return sum(bits) & 1


def _three_full_adders(builder: Builder, take: Take) -> Weighted:
    """Three full adders in a row, in five LUT4 and two levels: the sums between them are never formed."""
    a, b, c, d, e, f, g = take(0, 7)
    four = builder.function([a, b, c, d], _parity)
    return [
        (0, builder.function([four, e, f, g], _parity)),
        (1, builder.table([a, b, c], tables.MAJORITY)),
        (1, builder.function([four, d, e], lambda four, d, e: (four ^ d) + d + e >> 1)),
        (1, builder.function([four, e, f, g], lambda four, e, f, g: (four ^ e) + f + g >> 1)),
    ]


def _two_bit_adder(builder: Builder, take: Take) -> Weighted:
    pins = take(0, 2) + take(1, 2)
    return [
        (bit, builder.function(pins, lambda a, b, c, d, bit=bit: a + b + 2 * (c + d) >> bit & 1)) for bit in range(3)
    ]


def _chain_shapes(fabric: Fabric) -> Iterator[tuple[int, ...]]:
    """Chains as the number of bits that each link reads; see `_chain`."""
    for pairs, singles in product(range(7), range(3)):
        tail = (2,) * pairs + (1,) * singles
        if fabric.chain == "ccu2":
            for quads in range(4):
                if 2 <= 1 + quads + len(tail) <= 8 and (not quads or pairs + singles <= 3):
                    yield (2, *(4,) * quads, *tail)
        elif pairs:
            yield tail
    if fabric.chain == "ccu2":
        # Sums in a row share the cells at their ends. Each list has an even length, so that no cell is left over.
        yield from ((2, 4, *(0, 2, 4) * more) for more in (2, 4))
        yield from ((2, first, 0, 2, *second) for first in (2, 4) for second in ((2, 2), (4, 2), (4, 4)))
    if fabric.chain == "carry4":
        for first, second in product([(6,), (5,), (2,), (2, 2)], [(), (6,), (5,), (2,), (2, 2), (1,)]):
            if max(first + second) > 2:
                yield first + second


def _chain(carry_in: bool, links: tuple[int, ...]) -> Callable[[Builder, Take], Weighted]:
    """A carry chain. Each entry of `links` reads that many bits.

    - 0: one link gives out the carry, and starts a new sum in column 0 with one bit as its carry in.
    - 1 or 2: one link adds bits of its own column.
    - 4: one link adds half the sum of four bits of the column below, and a LUT4 gives their parity.
    - 5 or 6: one link adds the last bit and the parity of the others, and the next link half of their sum.
    """

    def design(builder: Builder, take: Take) -> Weighted:
        carry = take(0, 1)[0] if carry_in else ZERO
        column, outputs, quads = 0, [], []
        for count in links:
            if not count:
                carry, total = link(builder, carry, take(0, 1), lambda bit: 2 * bit)
                outputs.append((column, total))
                column = 0
                continue
            bits = take(column - (count == 4), count)
            addends: list[tuple[list[int], Callable[..., int]]] = [(bits, lambda *bits: sum(bits))]
            if count == 4:
                addends = [(bits, lambda *bits: sum(bits) >> 1)]
                quads.append((column - 1, bits))
            elif count > 4:
                addends = [(bits, lambda *bits: _parity(*bits[:-1]) + bits[-1]), (bits[:-1], lambda *b: sum(b) >> 1)]
            for operands, addend in addends:
                carry, total = link(builder, carry, operands, addend)
                outputs.append((column, total))
                column += 1
        return [*outputs, (column, carry), *((column, builder.function(bits, _parity)) for column, bits in quads)]

    return design
