"""Vector idioms that the kernels share. Two use an AVX2 instruction where there is one, and plain IR elsewhere."""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core.registry import cpu_target

from lutsmith.train.kernels import LANES
from lutsmith.train.kernels.trace import BUILDER, Value, call, of, select, shuffle, vector


@cache
def has_avx2() -> bool:
    return "+avx2" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def maximum(left: Value, right: Any) -> Value:
    return select(left > right, left, right)


def minimum(left: Value, right: Any) -> Value:
    return select(left < right, left, right)


def fold(values: Value, combine: Callable[[Value, Value], Value] = operator.add, lanes: int = 0) -> Value:
    """Combine halves of a vector until `lanes` are left, or a scalar."""
    while values.lanes > max(lanes, 1):
        values = combine(values[: values.lanes // 2], values[values.lanes // 2 :])
    return values if lanes else values[0]


def totals(vectors: Sequence[Value]) -> Value:
    """The sum of each of 2**n vectors, as the lanes of one. They have at least 2**n lanes."""
    count, lane, bit = len(vectors), np.arange(vectors[0].lanes), 1
    while len(vectors) > 1:
        side = np.where(lane & bit, len(lane), 0)
        vectors = [
            shuffle(left, right, side + (lane & ~bit)) + shuffle(left, right, side + (lane | bit))
            for left, right in zip(vectors[::2], vectors[1::2], strict=True)
        ]
        bit *= 2
    return fold(vectors[0], lanes=count)


def transposed(lines: Sequence[Value]) -> Sequence[Value]:
    """The columns of a square of 2**n vectors: n rounds of interleaving its upper half with its lower."""
    lane, half = np.arange(len(lines)), len(lines) // 2
    low = lane // 2 + lane % 2 * len(lane)
    for _ in range(half.bit_length()):
        lines = [shuffle(lines[n], lines[n + half], low + side) for n in range(half) for side in (0, half)]
    return lines


def across(table: Value, pin: int) -> Value:
    """Each entry's neighbour: the entry whose address differs in this pin."""
    return table[np.arange(table.lanes) ^ 1 << pin]


def is_high(entries: int, pin: int) -> Value:
    """Whether the pin is 1, at each address."""
    return of(np.arange(entries) >> pin & 1, bool)


def first(mask: Value) -> Value:
    """The lowest lane that is true, in a mask of at most 16 lanes; or the last lane if none is."""
    builder = BUILDER.get()
    bits = Value(builder.zext(builder.bitcast(mask.ir, ir.IntType(mask.lanes)), ir.IntType(32)), np.int32)
    return call("llvm.cttz", bits | 1 << mask.lanes - 1, of(True, bool))


def look_up(table: Value, addresses: Value) -> Value:
    """`table[addresses]`, for up to 64 bytes and `LANES` addresses."""
    if table.lanes > 16:
        half = table.lanes // 2
        return select((addresses & half).equals(0), look_up(table[:half], addresses), look_up(table[half:], addresses))
    if has_avx2():
        return call("llvm.x86.avx2.pshuf.b", table[np.arange(LANES) % table.lanes], addresses)
    addresses = addresses & table.lanes - 1
    return vector([table[addresses[lane]] for lane in range(LANES)])


def pair_products(bits: Value, weights: Value) -> Value:
    """`bits * weights` for `LANES` bytes, with neighbouring lanes added, as int16."""
    if has_avx2():
        return call("llvm.x86.avx2.pmadd.ub.sw", bits, weights, returns=of(0, np.int16, LANES // 2))
    products = bits.to(np.int16) * weights.to(np.int16)
    return products[::2] + products[1::2]


def rounded(values: Value) -> Value:
    """The nearest int32s of float32s below 2**22. Adding 1.5 * 2**23 leaves the integer in the low bits."""
    return (values + 1.5 * 2**23).view(np.int32) - int(np.float32(1.5 * 2**23).view(np.int32))


def exp(values: Value) -> Value:
    """e**values to six digits. It stops at e**±40, which keeps later products clear of slow subnormal numbers."""
    twos = minimum(maximum(values, -40), 40) * np.log2(np.e)
    whole = rounded(twos)
    rest = (twos - whole.to(np.float32)) * np.log(2)
    series = of(1 / 720, np.float32, values.lanes)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1, 1):
        series = series * rest + coefficient
    return (series.view(np.int32) + (whole << 23)).view(np.float32)


def sigmoid(values: Value) -> Value:
    return 1 / (1 + exp(0 - values))
