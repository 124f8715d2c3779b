"""Compiling kernels and calling them.

A kernel computes each item, such as a node, by itself and writes only that item's results. So what it computes does
not depend on the number of threads.
"""

import hashlib
import threading
import time
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from lutsmith.train.kernels import team
from lutsmith.train.kernels.trace import BUILDER, Array, Value, loop

_TEAM: ContextVar[team.Team | None] = ContextVar("team", default=None)
_NO_BOARD = np.zeros((1, 1), np.int64)

# numba's cache notices a change to one file only, so these are a part of each kernel's name.
_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))).digest()


def kernel(body: Callable[..., None]) -> Callable[..., None]:
    """Turn `body(item, *arguments, **constants)` into `run(items, *arguments, **constants)`.

    Arguments are arrays and numbers. Each set of constants is compiled by itself, and cached on disk.
    """

    @cache
    def compiled(**constants: Any) -> Any:
        def emit(context: Any, kinds: Any, values: ir.Value) -> None:
            builder = BUILDER.get()
            work = ir.Function(builder.module, team.WORK, builder.module.get_unique_name("work"))
            work.linkage = "internal"
            work.attributes.add("noinline")
            with _emitting(ir.IRBuilder(work.append_basic_block())) as inner:
                own = inner.load(inner.bitcast(work.args[0], values.type.as_pointer()))
                arguments = _traced(context, kinds, own)[2:]
                for item in loop(Value(work.args[1], np.int64), Value(work.args[2], np.int64)):
                    body(item, *arguments, **constants)
                inner.ret_void()
            board, items = _traced(context, kinds, values)[:2]
            team.lead(
                board, work, builder.bitcast(cgutils.alloca_once_value(builder, values), cgutils.voidptr_t), items
            )

        return _compile(body.__name__, (body.__module__, constants), emit)

    def run(*arguments: Any, **constants: Any) -> None:
        helpers = _TEAM.get()
        if helpers and helpers.asleep:
            helpers.wake()
        compiled(**constants)(helpers.board if helpers else _NO_BOARD, *arguments)

    return run


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Run the kernels that this thread calls on `count` threads."""
    crew = team.Team(count)
    helpers = [threading.Thread(target=crew.help, args=(_watch(), seat), daemon=True) for seat in range(1, count)]
    for helper in helpers:
        helper.start()
    token = _TEAM.set(crew if helpers else None)
    try:
        yield
    finally:
        _TEAM.reset(token)
        for _ in helpers:
            crew.bell.put(False)
        for helper in helpers:
            helper.join()


@cache
def _watch() -> Any:
    watch = _compile("watch", (), lambda *given: team.watch(*_traced(*given)))
    watch(team.Team(1).board, 0)  # Compile it now, not in a helper while the others work.
    return watch


class _Compiling(event.TimingListener):
    """Adds up the time that numba spends compiling and loading."""

    @property
    def seconds(self) -> float:
        return self.duration if self.done else 0.0


_COMPILING = _Compiling()
event.register("numba:compiler_lock", _COMPILING)


def running_seconds() -> float:
    """A clock that stands still while kernels are compiled."""
    return time.perf_counter() - _COMPILING.seconds


@contextmanager
def _emitting(builder: ir.IRBuilder) -> Iterator[ir.IRBuilder]:
    token = BUILDER.set(builder)
    try:
        yield builder
    finally:
        BUILDER.reset(token)


def _entry(*arguments: Any) -> None:
    traced(arguments)  # type: ignore[name-defined]  # noqa: F821 - `_compile` gives each copy of this function its own


def _compile(name: str, variant: object, emit: Callable[[Any, Any, ir.Value], None]) -> Any:
    """A numba function whose body `emit` writes, given numba's context and the types and the tuple of the arguments."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        with _emitting(builder):
            emit(context, signature.args[0], values[0])
        return context.get_dummy_value()

    traced = intrinsic(lambda _, arguments: (numba.none(arguments), generate))
    entry = types.FunctionType(_entry.__code__, {"traced": traced, "__name__": __name__})
    entry.__qualname__ = f"{name}_{hashlib.sha256(_SOURCES + repr(variant).encode()).hexdigest()[:12]}"
    options: dict[str, Any] = {"nogil": True, "cache": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(entry, **options)


def _traced(context: Any, kinds: Any, values: ir.Value) -> list[Any]:
    """A tuple's arrays and numbers, as a kernel takes them. Reals become float32."""
    builder, traced = BUILDER.get(), list[Any]()
    for kind, value in zip(kinds, cgutils.unpack_tuple(builder, values), strict=True):
        if not isinstance(kind, numba.types.Array):
            number = Value(value, as_dtype(kind))
            traced.append(number.to(np.float32) if number.dtype.kind == "f" else number)
            continue
        if kind.layout != "C":
            raise TypeError("a kernel takes C-contiguous arrays")
        array = context.make_array(kind)(context, builder, value)
        shape = [Value(size, np.int64) for size in cgutils.unpack_tuple(builder, array.shape)]
        traced.append(Array(array.data, shape, as_dtype(kind.dtype)))
    return traced
