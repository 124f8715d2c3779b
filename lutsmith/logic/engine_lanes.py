"""Vector operations for numba kernels. A value of the type `lanes` holds one signal for LANES rows.

They are written as LLVM vectors, which become whatever the processor has. None checks its bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from lutsmith.logic.engine_program import LEAF_COEFFICIENTS

intrinsic: Any = extending.intrinsic  # numba's annotations count the typing context among a caller's arguments.

WORDS = 16
LANES = 32 * WORDS
STRIP_BYTES = 32

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_I32, WORDS)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def slots(count: int) -> np.ndarray:
    """Zeroed slots (count, WORDS), each on a cache line of its own."""
    words = np.zeros((count + 1) * WORDS, np.uint32)
    start = -words.ctypes.data % (4 * WORDS) // 4
    return words[start : start + count * WORDS].reshape(count, WORDS)


def _data(context: Any, builder: Any, signature: Any, arguments: Any, index: int) -> Any:
    return context.make_array(signature.args[index])(context, builder, arguments[index]).data


def _vector_at(builder: Any, data: Any, index: Any, vector: Any = _VECTOR) -> Any:
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [builder.zext(index, _I64)])


def _splat(builder: Any, word: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), word, _I32(0))
    return builder.shuffle_vector(first, first, _VECTOR(None))


@intrinsic
def load(_: Any, array: Any, slot: Any) -> Any:
    """The lanes of one slot of a C-ordered array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = _data(context, builder, signature, arguments, 0)
        return builder.load(_vector_at(builder, data, arguments[1]), align=4)

    return lanes(array, slot), generate


@intrinsic
def store(_: Any, array: Any, slot: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = _data(context, builder, signature, arguments, 0)
        builder.store(arguments[2], _vector_at(builder, data, arguments[1]), align=4)

    return types.void(array, slot, value), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return lanes(a, b), lambda _context, builder, _signature, arguments: getattr(builder, instruction)(*arguments)

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == lanes else None)


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.add, "add")  # As sixteen 32-bit numbers.


@intrinsic(prefer_literal=True)
def run_cells(_: Any, values: Any, code: Any, start: Any, pins: Any) -> Any:
    """Carry out the run of a Program that begins at `start`, and return its end. `pins` is a literal number."""
    count = pins.literal_value
    size = 1 + count + max(1, (1 << count) // 32)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, words = (_data(context, builder, signature, arguments, index) for index in range(2))
        masks = context.make_constant_array(builder, types.int32[::1], -LEAF_COEFFICIENTS.ravel())
        masks = context.make_array(types.int32[::1])(context, builder, masks).data
        cells = builder.zext(builder.load(builder.gep(words, [builder.add(arguments[2], _I64(1))])), _I64)
        first = builder.add(arguments[2], _I64(2))
        end = builder.add(first, builder.mul(cells, _I64(size)))
        with cgutils.for_range_slice(builder, first, end, _I64(size)) as (at, _):
            record = [builder.load(builder.gep(words, [builder.add(at, _I64(index))])) for index in range(size)]
            x = [builder.load(_vector_at(builder, data, slot), align=4) for slot in record[1 : 1 + count]]

            def table(width: int, address: int) -> Any:
                if width > 2:
                    low, high = table(width - 1, address), table(width - 1, address + (1 << width - 1))
                    return builder.xor(low, builder.and_(x[width - 1], builder.xor(low, high)))
                leaf = builder.and_(builder.lshr(record[1 + count + address // 32], _I32(address % 32)), _I32(15))
                row = builder.gep(masks, [builder.shl(builder.zext(leaf, _I64), _I64(2))])
                c = [_splat(builder, builder.load(builder.gep(row, [_I64(index)]))) for index in range(4)]
                low, slope = (builder.xor(c[index], builder.and_(c[index + 1], x[0])) for index in (0, 2))
                return builder.xor(low, builder.and_(slope, x[1]))

            builder.store(table(count, 0), _vector_at(builder, data, record[0]), align=4)
        return end

    return types.int64(values, code, types.int64, pins), generate


@intrinsic
def compare_strip(
    _: Any, codes: Any, start: Any, stride: Any, thresholds: Any, strip: Any, words: Any, row: Any
) -> Any:
    """Set bit r of `words[row, i]` to whether `codes[start + r * stride + i] >= thresholds[strip, i]`, for r < 32."""
    width = 8 * STRIP_BYTES // codes.dtype.bitwidth
    row_type = ir.VectorType(ir.IntType(codes.dtype.bitwidth), width)
    word_type = ir.VectorType(_I32, width)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, limits, output = (_data(context, builder, signature, arguments, index) for index in (0, 3, 5))
        limit = builder.load(_vector_at(builder, limits, arguments[4], row_type), align=1)
        compare = builder.icmp_signed if codes.dtype.signed else builder.icmp_unsigned
        resize = builder.zext if codes.dtype.bitwidth <= 32 else builder.trunc
        result = word_type(None)
        hint = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        prefetch = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        for first in range(0, 32, 8):
            byte = row_type(None)
            for bit in range(8):
                at = builder.add(arguments[1], builder.mul(arguments[2], _I64(first + bit)))
                row = builder.load(builder.bitcast(builder.gep(data, [at]), row_type.as_pointer()), align=1)
                # The processor does not foresee reads down a column, so the next 32 rows are asked for now.
                ahead = builder.gep(data, [builder.add(at, builder.mul(arguments[2], _I64(32)))])
                builder.call(prefetch, [builder.bitcast(ahead, cgutils.voidptr_t), _I32(0), _I32(2), _I32(1)])
                mask = builder.sext(compare(">=", row, limit), row_type)
                byte = builder.or_(byte, builder.and_(mask, row_type([1 << bit] * width)))
            result = builder.or_(result, builder.shl(resize(byte, word_type), word_type([first] * width)))
        builder.store(result, _vector_at(builder, output, arguments[6], word_type), align=4)

    return types.void(codes, types.int64, types.int64, thresholds, types.int64, words, types.int64), generate


@intrinsic
def spread(_: Any, word: Any, digit: Any, numbers: Any, group: Any) -> Any:
    """Add `1 << digit` to each of the 32 int32 `numbers` from `32 * group` whose bit of `word` is set."""
    vector = ir.VectorType(_I32, 32)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        at = _vector_at(builder, _data(context, builder, signature, arguments, 2), arguments[3], vector)
        bits, digits = (
            builder.shuffle_vector(_splat(builder, scalar), _VECTOR(None), vector(None)) for scalar in arguments[:2]
        )
        ones = builder.and_(builder.lshr(bits, vector(list(range(32)))), vector([1] * 32))
        builder.store(builder.add(builder.load(at, align=4), builder.shl(ones, digits)), at, align=4)

    return types.void(types.uint32, types.uint32, numbers, types.int64), generate
