"""Progress, on standard error.

It follows the "lutsmith" logger: it shows when that logs at INFO, as it does under the command line.
"""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

log = logging.getLogger("lutsmith")

_SECONDS_BETWEEN_LINES = 10.0


class Update(Protocol):
    def __call__(self, done: float, note: str = "") -> None:
        """Say how much of the total is done."""


@contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Update]:
    """Show a bar with the time left on a terminal, and a line now and then elsewhere."""
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield _lines(title, total)
        return

    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[note]}", markup=False),
        bars.TimeRemainingColumn(elapsed_when_finished=True) if total else bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, note="": bar.update(task, completed=done, note=note)


def _lines(title: str, total: float | None) -> Update:
    log.info("%s", title)
    start = last = time.monotonic()

    def update(done: float, note: str = "") -> None:
        nonlocal last
        now = time.monotonic()
        if now - last < _SECONDS_BETWEEN_LINES and done != total:
            return
        last = now
        share = f"{done / total:.0%}, {(now - start) * (total - done) / done:.0f} s left" if total and done else ""
        log.info("%s: %s", title, ", ".join(part for part in (note, share) if part))

    return update
