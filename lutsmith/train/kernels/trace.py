"""Explicit SIMD for numba.

numba's loop vectoriser finds no byte shuffles and no reductions across rows. So a kernel is a Python function that
runs once, at compile time, on `Value`s and `Array`s, and each operation on those emits LLVM IR. Python's own loops
unroll; `loop` and `when` become loops and branches. Vectors may have any length: LLVM splits them to fit the CPU.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import DTypeLike

BUILDER: ContextVar[ir.IRBuilder] = ContextVar("builder")


def _ir_type(dtype: np.dtype, lanes: int = 0) -> ir.Type:
    if dtype.kind == "f":
        element = ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    else:
        element = ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)
    return ir.VectorType(element, lanes) if lanes else element


def _operator(real: str, signed: str, unsigned: str = "", swapped: bool = False) -> Callable[..., "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        left, right = _alike(self, other)[:: -1 if swapped else 1]
        emit = getattr(BUILDER.get(), {"f": real, "i": signed}.get(left.dtype.kind, unsigned or signed))
        return Value(emit(left.ir, right.ir, flags=("contract",) if left.dtype.kind == "f" else ()), left.dtype)

    return apply


def _comparison(symbol: str) -> Callable[..., "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        left, right = _alike(self, other)
        name = {"f": "fcmp_ordered", "i": "icmp_signed"}.get(left.dtype.kind, "icmp_unsigned")
        return Value(getattr(BUILDER.get(), name)(symbol, left.ir, right.ir), bool)

    return apply


class Value:
    """A scalar or a vector. Operators act lane by lane, and a scalar takes the type of a vector beside it."""

    __array_ufunc__ = None

    def __init__(self, value: ir.Value, dtype: DTypeLike) -> None:
        self.ir, self.dtype = value, np.dtype(dtype)
        self.lanes: int = getattr(value.type, "count", 0)

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", swapped=True)
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", swapped=True)
    __floordiv__, __mod__ = _operator("", "udiv"), _operator("", "urem")  # Of numbers that are not negative.
    __and__, __or__ = _operator("", "and_"), _operator("", "or_")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "ashr", "lshr")
    __lt__, __le__, __gt__, __ge__, equals = map(_comparison, ("<", "<=", ">", ">=", "=="))

    def __abs__(self) -> "Value":
        return call("llvm.fabs", self) if self.dtype.kind == "f" else select(self < 0, 0 - self, self)

    def __bool__(self) -> bool:
        raise TypeError("a traced value is not known at compile time: use `when` or `select`")

    def __getitem__(self, lanes: Any) -> "Value":
        """One lane as a scalar; or a slice or a list of lanes, as a vector."""
        if isinstance(lanes, int | Value):
            return Value(BUILDER.get().extract_element(self.ir, of(lanes, np.int32).ir), self.dtype)
        return shuffle(self, self, np.arange(self.lanes)[lanes])

    def to(self, dtype: DTypeLike) -> "Value":
        """The same numbers in another type. Reals are cut towards zero."""
        old, new = self.dtype, np.dtype(dtype)
        if old.kind == new.kind == "f":
            name = "fptrunc" if new.itemsize < old.itemsize else "fpext"
        elif "f" in (old.kind, new.kind):
            name = "fptosi" if old.kind == "f" else "sitofp" if old.kind == "i" else "uitofp"
        else:
            name = "trunc" if new.itemsize < old.itemsize else "sext" if old.kind == "i" else "zext"
        target = _ir_type(new, self.lanes)
        return Value(self.ir if target == self.ir.type else getattr(BUILDER.get(), name)(self.ir, target), new)

    def view(self, dtype: DTypeLike) -> "Value":
        """The same bits in another type. A vector's lanes may be split or joined."""
        lanes = self.lanes * self.dtype.itemsize // np.dtype(dtype).itemsize
        return Value(BUILDER.get().bitcast(self.ir, _ir_type(np.dtype(dtype), lanes)), dtype)


def of(value: Any, dtype: DTypeLike, lanes: int = 0) -> Value:
    """A number, a list of numbers or a Value, as this type. A scalar is repeated in each of `lanes`."""
    dtype = np.dtype(dtype)
    if not isinstance(value, Value):
        numbers = np.full(lanes, value, dtype) if lanes else np.asarray(value, dtype)
        return Value(ir.Constant(_ir_type(dtype, numbers.size if numbers.ndim else 0), numbers.tolist()), dtype)
    value = value.to(dtype)
    return vector([value])[[0] * lanes] if lanes and not value.lanes else value


def _alike(left: Any, right: Any) -> tuple[Value, Value]:
    traced = (value for value in (left, right) if isinstance(value, Value))
    model = max(traced, key=lambda value: (value.lanes, value.dtype == np.float32, value.dtype.itemsize))
    return of(left, model.dtype, model.lanes), of(right, model.dtype, model.lanes)


def vector(scalars: Sequence[Value]) -> Value:
    """Scalars as the lanes of a vector."""
    result = ir.Constant(_ir_type(scalars[0].dtype, len(scalars)), None)
    for lane, scalar in enumerate(scalars):
        result = BUILDER.get().insert_element(result, scalar.ir, of(lane, np.int32).ir)
    return Value(result, scalars[0].dtype)


def shuffle(left: Value, right: Value, lanes: Any) -> Value:
    """Chosen lanes of two vectors laid end to end."""
    return Value(BUILDER.get().shuffle_vector(left.ir, right.ir, of(lanes, np.int32).ir), left.dtype)


def select(condition: Value, yes: Any, no: Any) -> Value:
    yes, no = _alike(yes, no)
    return Value(BUILDER.get().select(condition.ir, yes.ir, no.ir), yes.dtype)


def call(name: str, *arguments: Value, returns: Value | None = None) -> Value:
    """An LLVM intrinsic. Its result is typed like `returns`, or like the first argument."""
    builder, model = BUILDER.get(), arguments[0] if returns is None else returns
    if not name.startswith("llvm.x86"):
        kind = "f" if model.dtype.kind == "f" else "i"
        name += f".{f'v{model.lanes}' if model.lanes else ''}{kind}{8 * model.dtype.itemsize}"
    signature = ir.FunctionType(model.ir.type, [argument.ir.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return Value(builder.call(function, [argument.ir for argument in arguments]), model.dtype)


@dataclass
class Array:
    """A C-contiguous array, with no check of bounds. Indices left out are 0; storing a vector fills several cells."""

    data: ir.Value
    shape: Sequence[Any]
    dtype: np.dtype

    def pointer(self, index: Any, lanes: int = 0) -> ir.Value:
        index = index if isinstance(index, tuple) else (index,)
        offset = of(0, np.int64)
        for axis, size in enumerate(self.shape):
            offset = offset * size + of(index[axis] if axis < len(index) else 0, np.int64)
        builder = BUILDER.get()
        return builder.bitcast(builder.gep(self.data, [offset.ir]), _ir_type(self.dtype, lanes).as_pointer())

    def load(self, lanes: int, *index: Any) -> Value:
        """A vector of consecutive cells."""
        return Value(BUILDER.get().load(self.pointer(index, lanes), align=self.dtype.itemsize), self.dtype)

    def prefetch(self, lanes: int, *index: Any) -> None:
        """Start to bring consecutive cells into the cache."""
        builder, word = BUILDER.get(), ir.IntType(32)
        start = builder.bitcast(self.pointer(index), cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [start.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        for line in range(0, lanes * self.dtype.itemsize, 64):
            builder.call(function, [builder.gep(start, [word(line)]), word(0), word(3), word(1)])

    def __getitem__(self, index: Any) -> Value:
        return self.load(0, *(index if isinstance(index, tuple) else (index,)))

    def __setitem__(self, index: Any, value: Any) -> None:
        value = of(value, self.dtype)
        BUILDER.get().store(value.ir, self.pointer(index, value.lanes), align=self.dtype.itemsize)


def scratch(dtype: DTypeLike, *shape: int) -> Array:
    """An array on the stack."""
    data = cgutils.alloca_once(BUILDER.get(), _ir_type(np.dtype(dtype)), size=int(np.prod(shape)))
    data.align = 64
    return Array(data, shape, np.dtype(dtype))


class Variable:
    """A value that a `loop` or a `when` may change."""

    def __init__(self, first: Value) -> None:
        self._slot, self._dtype = cgutils.alloca_once_value(BUILDER.get(), first.ir), first.dtype

    @property
    def value(self) -> Value:
        return Value(BUILDER.get().load(self._slot), self._dtype)

    @value.setter
    def value(self, value: Value) -> None:
        BUILDER.get().store(value.ir, self._slot)


def loop(start: Any, stop: Any, step: int = 1) -> Iterator[Value]:
    """A loop at run time. Its body is traced once."""
    with cgutils.for_range_slice(BUILDER.get(), *(of(n, np.int64).ir for n in (start, stop, step))) as (index, _):
        yield Value(index, np.int64)


def repeat_while(condition: Callable[[], Value]) -> None:
    """Evaluate a condition at run time until it is false."""
    builder = BUILDER.get()
    test, after = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(condition().ir, test, after)
    builder.position_at_end(after)


@contextmanager
def when(condition: Value) -> Iterator[None]:
    """A branch at run time."""
    with BUILDER.get().if_then(condition.ir):
        yield
