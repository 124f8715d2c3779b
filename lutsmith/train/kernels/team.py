"""Sharing a kernel's items among threads.

A call lasts some ten microseconds, too short for a pool that sleeps, and a barrier would stall whenever another
program takes a core. So the caller posts its function and arguments on a board; helpers watch the board in native
code, without the GIL; every thread claims chunks of the items; and the caller waits only for chunks that were claimed.
"""

import queue
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from lutsmith.train.kernels.trace import BUILDER, Array, Value, Variable, loop, of, repeat_while, select, when

# Work takes a pointer to its arguments, and its first item and the one after its last.
WORK = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, ir.IntType(64), ir.IntType(64)])

_CHUNKS_A_THREAD = 8
_SPINS = 1_000_000  # About half a millisecond.
_JOB, _DONE, _CLAIMS = 0, 1, 2  # Rows of the board, which lie in cache lines of their own.
_TICKET, _WORK, _ARGUMENTS, _ITEMS = range(4)  # Columns of the job. Tickets count the jobs.


class Team:
    """The board of `size` threads, and the bell that wakes helpers who found nothing to do."""

    def __init__(self, size: int) -> None:
        self.board = np.zeros((_CLAIMS + size * _CHUNKS_A_THREAD, 16), np.int64)
        self.asleep: list[None] = []
        self.bell: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def wake(self) -> None:
        while self.asleep:
            self.asleep.pop()
            self.bell.put(True)

    def help(self, watch: Any, seat: int) -> None:
        """A helper's life. `watch` is the compiled form of the function of that name."""
        self.asleep.append(None)
        while self.bell.get():
            watch(self.board, seat)
            self.asleep.append(None)


def _read(board: Array, *index: Any) -> Value:
    return Value(BUILDER.get().load_atomic(board.pointer(index), "acquire", 8), np.int64)


def _update(board: Array, operation: str, value: Any, *index: Any) -> Value:
    """Change a cell atomically, and return what it held."""
    return Value(BUILDER.get().atomic_rmw(operation, board.pointer(index), of(value, np.int64).ir, "acq_rel"), np.int64)


def _take_part(board: Array, ticket: Value, seat: Any) -> None:
    """Run the chunks that this thread can claim: its own first, then the others' from their far end.

    The job is read only after a claim, which keeps the caller waiting and so its arguments alive.
    """
    builder, chunks, own = BUILDER.get(), board.shape[0] - _CLAIMS, seat * _CHUNKS_A_THREAD
    done = Variable(of(0, np.int64))
    for turn in loop(0, chunks):
        chunk = select(turn < _CHUNKS_A_THREAD, own + turn, own + chunks + _CHUNKS_A_THREAD - 1 - turn) % chunks
        with (
            when(_read(board, _CLAIMS + chunk) < ticket),
            when(_update(board, "max", ticket, _CLAIMS + chunk) < ticket),
        ):
            work = builder.inttoptr(board[_JOB, _WORK].ir, WORK.as_pointer())
            arguments, items = builder.inttoptr(board[_JOB, _ARGUMENTS].ir, cgutils.voidptr_t), board[_JOB, _ITEMS]
            builder.call(work, [arguments, (items * chunk // chunks).ir, (items * (chunk + 1) // chunks).ir])
            done.value += 1
    _update(board, "add", done.value, _DONE)


def lead(board: Array, work: ir.Function, arguments: ir.Value, items: Value) -> None:
    """Post a job, take part in it, and wait until it is done. A board of one row has no team."""
    builder = BUILDER.get()
    is_shared = (board.shape[0] > 1) & (items > 1)
    with when(is_shared.equals(False)):
        builder.call(work, [arguments, of(0, np.int64).ir, items.ir])
    with when(is_shared):
        for column, pointer in ((_WORK, work), (_ARGUMENTS, arguments)):
            board[_JOB, column] = Value(builder.ptrtoint(pointer, ir.IntType(64)), np.int64)
        board[_JOB, _ITEMS] = items
        ticket = _update(board, "add", 1, _JOB, _TICKET) + 1
        _take_part(board, ticket, 0)
        repeat_while(lambda: _read(board, _DONE) < ticket * (board.shape[0] - _CLAIMS))


def watch(board: Array, seat: Value) -> None:
    """Take part in each job that is posted, until none has come for a while."""
    last, idle = Variable(of(0, np.int64)), Variable(of(0, np.int64))

    def look() -> Value:
        ticket = _read(board, _JOB, _TICKET)
        idle.value += 1
        with when(ticket > last.value):
            _take_part(board, ticket, seat)
            last.value, idle.value = ticket, of(0, np.int64)
        return idle.value < _SPINS

    repeat_while(look)
