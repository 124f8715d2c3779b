"""Compiling kernels, and sharing their items among threads.

A kernel computes each item, such as a node, by itself and writes only that item's results. So what it computes does
not depend on the number of threads. A call lasts some ten microseconds, too short for a pool that sleeps, and a
barrier would stall whenever another program takes a core. Here helpers spin briefly between calls, every thread claims
chunks from a shared list, and the caller waits only for chunks that a helper has begun.
"""

import hashlib
import queue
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
from numba.core import cgutils, event
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from lutsmith.train.kernels.trace import BUILDER, Array, Value, Variable, loop, of, repeat_while, select, when

_CHUNKS_A_THREAD = 8
_SPINS = 1_000_000  # About half a millisecond.
_POSTED, _DONE, _CLAIMS = 0, 1, 2  # Rows of the board, each a cache line or two.


class _Team:
    """Helper threads, and the board on which calls are posted and chunks are claimed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.board = np.zeros((_CLAIMS + size * _CHUNKS_A_THREAD, 16), np.int64)
        self.job: tuple[int, Any, tuple[Any, ...]] = (0, None, ())
        self.asleep: list[None] = []
        self.bell: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def run(self, compiled: Any, arguments: tuple[Any, ...]) -> None:
        ticket = self.job[0] + 1
        self.job = ticket, compiled, arguments
        while self.asleep:
            self.asleep.pop()
            self.bell.put(True)
        compiled(self.board, ticket, 0, self.size, *arguments)

    def help(self, seat: int) -> None:
        last = 0
        while True:
            ticket, compiled, arguments = self.job
            if ticket > last:
                last = ticket
                compiled(self.board, ticket, seat, self.size, *arguments)
                continue
            self.asleep.append(None)
            if not self.bell.get():
                return


_TEAM: ContextVar[_Team | None] = ContextVar("team", default=None)
_NO_BOARD = np.zeros((1, 1), np.int64)


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Run the kernels that this thread calls on `count` threads."""
    team = _Team(count)
    helpers = [threading.Thread(target=team.help, args=(seat,), daemon=True) for seat in range(1, count)]
    for helper in helpers:
        helper.start()
    token = _TEAM.set(team if helpers else None)
    try:
        yield
    finally:
        _TEAM.reset(token)
        for _ in helpers:
            team.bell.put(False)
        for helper in helpers:
            helper.join()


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


def kernel(body: Callable[..., None]) -> Callable[..., None]:
    """Turn `body(item, *arguments, **constants)` into `run(items, *arguments, **constants)`.

    Arguments are arrays and numbers. Each set of constants is compiled by itself, and cached on disk.
    """
    compiled = cache(lambda **constants: _compile(body, constants))

    def run(*arguments: Any, **constants: Any) -> None:
        if arguments[0] > 1 and (team := _TEAM.get()):
            team.run(compiled(**constants), arguments)
        else:
            compiled(**constants)(_NO_BOARD, 0, 0, 1, *arguments)

    return run


def _entry(*arguments: Any) -> None:
    traced(arguments)  # type: ignore[name-defined]  # noqa: F821 - `_compile` gives each copy of this function its own


def _compile(body: Callable[..., None], constants: dict[str, Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        token = BUILDER.set(builder)
        try:
            pairs = zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True)
            board, ticket, seat, seats, count, *arguments = (_traced(context, builder, *pair) for pair in pairs)
            for item in _share(board, ticket, seat, seats, count):
                body(item, *arguments, **constants)
        finally:
            BUILDER.reset(token)
        return context.get_dummy_value()

    traced = intrinsic(lambda _, arguments: (numba.none(arguments), generate))
    entry = types.FunctionType(_entry.__code__, {"traced": traced, "__name__": __name__})
    # numba keys its cache by this name, and would not notice a change to a file other than this one.
    version = _sources(
        Path(__file__).with_name("trace.py"), Path(__file__).with_name("simd.py"), body.__code__.co_filename
    )
    digest = hashlib.sha256(version + repr(constants).encode()).hexdigest()[:12]
    entry.__qualname__ = f"{body.__name__}_{digest}"
    return numba.njit(entry, nogil=True, cache=True, no_cfunc_wrapper=True, _nrt=False)


@cache
def _sources(*paths: Path | str) -> bytes:
    return b"".join(Path(path).read_bytes() for path in paths)


def _traced(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if not isinstance(kind, numba.types.Array):
        scalar = Value(value, as_dtype(kind))
        return scalar.to(np.float32) if scalar.dtype.kind == "f" else scalar
    if kind.layout != "C":
        raise TypeError("a kernel takes C-contiguous arrays")
    array = context.make_array(kind)(context, builder, value)
    shape = [Value(size, np.int64) for size in cgutils.unpack_tuple(builder, array.shape)]
    return Array(array.data, shape, as_dtype(kind.dtype))


def _share(board: Array, ticket: Value, seat: Value, seats: Value, count: Value) -> Iterator[Value]:
    """Loop over the items that this thread claims: its own chunks first, then the others' from their far end."""
    builder = BUILDER.get()

    def read(row: Any) -> Value:
        return Value(builder.load_atomic(board.pointer(row), "acquire", 8), np.int64)

    def update(operation: str, row: Any, value: Value) -> Value:
        return Value(builder.atomic_rmw(operation, board.pointer(row), value.ir, "acq_rel"), np.int64)

    shared = seats > 1
    chunks, own = select(shared, seats * _CHUNKS_A_THREAD, 1), seat * _CHUNKS_A_THREAD
    with when(shared & seat.equals(0)):
        update("max", _POSTED, ticket)
    done = Variable(of(0, np.int64))
    for turn in loop(0, chunks):
        chunk = select(turn < _CHUNKS_A_THREAD, own + turn, own + chunks + _CHUNKS_A_THREAD - 1 - turn) % chunks
        claimed = Variable(seats.equals(1))
        with when(shared), when(read(_CLAIMS + chunk) < ticket):
            claimed.value = update("max", _CLAIMS + chunk, ticket) < ticket
        with when(claimed.value):
            yield from loop(count * chunk // chunks, count * (chunk + 1) // chunks)
            done.value += 1
    with when(shared):
        update("add", _DONE, done.value)
        spins = Variable(of(0, np.int64))

        def is_idle() -> Value:
            spins.value += 1
            return (read(_POSTED) <= ticket) & (spins.value < _SPINS)

        with when(seat.equals(0)):
            repeat_while(lambda: read(_DONE) < ticket * chunks)
        with when(seat > 0):
            repeat_while(is_idle)
