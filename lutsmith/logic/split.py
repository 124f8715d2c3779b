"""Splitting a wide table into narrow ones, where those take less area or the fabric has nothing wider.

This is functional decomposition after Ashenhurst and Curtis. Some *bound* pins are replaced by a code of one or
two bits, which may also depend on some *shared* pins. That works when, for each value of the shared pins, the
bound pins only choose among as many functions of the rest as the code has values.
"""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations

from lutsmith.logic import cost, tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.fabric import PORTABLE, Fabric
from lutsmith.logic.netlist import Netlist

_Pins = tuple[int, ...]


def table(builder: Builder, pins: Sequence[int], table: int, fabric: Fabric) -> int:
    """The signal of a table, built from as few of the fabric's LUTs as we can find."""
    if len(pins) <= fabric.pins or fabric is PORTABLE:
        return builder.table(pins, table)
    pins, table = builder.simplified(pins, table)
    if len(pins) <= fabric.pins:
        return builder.table(pins, table)
    part, circuit = builder.part, _split(table, len(pins), fabric)
    circuit = Netlist(circuit.inputs, tuple(cell._replace(part=part) for cell in circuit.cells), circuit.outputs)
    return builder.copy(circuit, pins)["out"][0]


@lru_cache(maxsize=1 << 14)
def _split(whole: int, count: int, fabric: Fabric) -> Netlist:
    def whole_or_halves(pin: int) -> Netlist:
        builder = Builder(count)
        if count <= fabric.widest:
            return builder.finish({"out": [builder.table(builder.inputs, whole)]})
        halves = [table(builder, builder.inputs, tables.cofactor(whole, count, pin, v), fabric) for v in (0, 1)]
        return builder.finish({"out": [builder.mux(builder.inputs[pin], *halves)]})

    choices = [whole_or_halves(pin) for pin in range(1 if count <= fabric.widest else count)]
    if count > fabric.widest or fabric.areas[count] > 2:
        choices += _decompositions(whole, count, fabric)
    return cost.cheapest(choices, fabric)


def _decompositions(whole: int, count: int, fabric: Fabric) -> Iterator[Netlist]:
    cofactors: dict[_Pins, list[int]] = {(): [whole]}
    for size in range(1, fabric.pins + 1):
        for bound in combinations(range(count), size):
            before = cofactors[bound[:-1]]
            cofactors[bound] = [tables.cofactor(t, count, bound[-1], value) for value in (0, 1) for t in before]
    for bound, shared, code_bits in _shapes(count, fabric):
        choices = []
        for mask in _masks(shared, count):
            choices.append(sorted({cofactor & mask for cofactor in cofactors[bound]}))
            if len(choices[-1]) > 1 << code_bits:
                break
        else:
            yield _assemble(count, bound, shared, cofactors[bound], choices, fabric)
            return


@cache
def _shapes(count: int, fabric: Fabric) -> list[tuple[_Pins, _Pins, int]]:
    """The bound pins, shared pins and code bits to try, cheapest first."""

    def area(pins: int) -> float:
        return fabric.areas[pins] if pins <= fabric.widest else 2 * area(pins - 1) + 1

    shapes = [
        (code_bits * area(size + extra) + area(count - size + code_bits), bound, shared, code_bits)
        for code_bits in (1, 2)
        for size in range(code_bits + 1, fabric.pins + 1)
        for extra in range(count - size)
        for bound in combinations(range(count), size)
        for shared in combinations(sorted(set(range(count)) - set(bound)), extra)
    ]
    return [shape[1:] for shape in sorted(shapes, key=lambda shape: shape[0]) if shape[0] < area(count)]


@cache
def _masks(shared: _Pins, count: int) -> list[int]:
    """For each value of the shared pins, the addresses at which they have it."""
    variables = [tables.variable(pin, count) for pin in shared]
    return [tables.compose(1 << value, variables, tables.ones(count)) for value in range(1 << len(shared))]


def _assemble(
    count: int, bound: _Pins, shared: _Pins, cofactors: list[int], choices: list[list[int]], fabric: Fabric
) -> Netlist:
    builder = Builder(count)
    code_bits = (max(map(len, choices)) - 1).bit_length()
    codes = [
        options.index(cofactor & mask)
        for mask, options in zip(_masks(shared, count), choices, strict=True)
        for cofactor in cofactors
    ]
    pins = [builder.inputs[pin] for pin in bound + shared]
    code = [
        table(builder, pins, sum((code >> bit & 1) << address for address, code in enumerate(codes)), fabric)
        for bit in range(code_bits)
    ]
    rest = tuple(pin for pin in range(count) if pin not in bound)
    outer = 0
    for value in range(1 << code_bits):
        chosen = sum(options[min(value, len(options) - 1)] for options in choices)
        outer |= tables.select(chosen, count, rest) << (value << len(rest))
    return builder.finish({"out": [table(builder, [builder.inputs[pin] for pin in rest] + code, outer, fabric)]})
