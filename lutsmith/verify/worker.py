"""Time limits, and work in a child process, which a limit or Ctrl-C can end at any moment."""

import contextlib
import ctypes
import gc
import json
import math
import os
import select
import signal
import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterable
from typing import Any

from lutsmith.errors import InputError
from lutsmith.progress import Update

_PR_SET_PDEATHSIG = 1
_LONGEST = 10**8


class Undecided(Exception):
    """The work stopped before it had an answer. The message says why."""


class OutOfTime(Undecided):
    pass


class Clock:
    """The time that is left, shown as progress."""

    def __init__(self, seconds: float, update: Update = lambda done, note="": None) -> None:
        if not seconds > 0:
            raise InputError(f"the time limit must be a number of seconds above 0, not {seconds:g}")
        self.limit, self.update, self.note = min(seconds, _LONGEST), update, ""
        self._start = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def left(self) -> float:
        return self.limit - self.elapsed

    def share(self, seconds: float) -> "Clock":
        """A clock that runs out after this long, or with this one."""
        self.tick()
        clock = Clock(max(1e-9, min(seconds, self.left)), self.update)
        clock.note = self.note
        return clock

    def tick(self, note: str | None = None) -> None:
        """Show that work goes on, and raise OutOfTime if it may not."""
        self.note = self.note if note is None else note
        self.update(0, self.note)
        if self.left <= 0:
            raise OutOfTime(f"the time limit of {self.limit:g} s ran out")


def in_child(work: Callable[[], Iterable[Any]], clock: Clock) -> Generator[Any, None, None]:
    """The JSON values that `work` yields in a copy of this process. Close the iterator to end that early."""
    clock.tick()
    reader, writer = os.pipe()
    # Ctrl-C waits until the parent is ready to end the child, and the child never takes it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    child = None
    try:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter(
                    "ignore", DeprecationWarning
                )  # About threads, whose locks the child leaves alone.
                child = os.fork()
            if not child:
                _serve(work, writer, clock.left)
        finally:
            os.close(writer)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        pending = bytearray()
        while True:
            clock.tick()
            if not select.select([reader], [], [], max(0, min(0.25, clock.left)))[0]:
                continue
            if not (received := os.read(reader, 1 << 20)):
                raise Undecided("the solver died before it had an answer. It may have run out of memory")
            pending += received
            if b"\n" in received:
                *lines, pending = pending.split(b"\n")
                for kind, value in map(json.loads, lines):
                    if kind == "end":
                        return
                    if kind == "error":
                        raise Undecided(f"the solver failed: {value}")
                    yield value
    finally:
        if child:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
        os.close(reader)


def _serve(work: Callable[[], Iterable[Any]], writer: int, seconds: float) -> None:
    try:
        gc.disable()  # A collection would copy every page that holds one of the parent's objects.
        # Should the parent be killed outright, the child must still end.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(math.ceil(max(0, seconds)) + 2)
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with open(writer, "w", buffering=1) as pipe:
            try:
                for value in work():
                    pipe.write(json.dumps(["value", value]) + "\n")
                pipe.write(json.dumps(["end", None]) + "\n")
            except Exception as error:
                pipe.write(json.dumps(["error", repr(error)]) + "\n")
    finally:
        os._exit(0)
