"""`lutsmith run`: a board's answers, against the reference."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lutsmith.data import rows_for
from lutsmith.errors import InputError
from lutsmith.files import PathLike
from lutsmith.fpga import boards, link
from lutsmith.hw import protocol
from lutsmith.model import Model, load
from lutsmith.progress import progress
from lutsmith.sim.scoreboard import Scoreboard


@dataclass(frozen=True)
class BoardRun:
    """`retries` counts the requests that had to be sent again."""

    vectors: int
    mismatches: int
    retries: int
    vectors_per_s: float
    faults: list[str]

    @property
    def status(self) -> int:
        return int(self.mismatches > 0)

    def describe(self) -> list[str]:
        pace = f"{self.vectors_per_s:.0f} a second, {self.retries} sent again"
        return [f"{self.vectors} vectors ({pace}): {self.mismatches} mismatches", *self.faults]


def run(
    model: Model,
    data: Any,
    port: str,
    *,
    program: PathLike | None = None,
    board: str = boards.DEFAULT,
    baud: int = protocol.BAUD,
    vectors: int | None = None,
    timeout: float = link.SLACK_SECONDS,
    target: str | None = None,
    columns: Sequence[str] | str | None = None,
) -> BoardRun:
    """Send the rows of `data`, or the first `vectors`, to the board on a serial port, and check its answers.

    With `program`, that bitstream is first loaded into `board` by openFPGALoader. `timeout` is how many seconds
    late a reply may be before its request is sent again.
    """
    network, chosen = load(model), boards.board(board)
    for option, value in ("vectors", 1 if vectors is None else vectors), ("baud", baud), ("timeout", timeout):
        if not 0 < value < math.inf:
            raise InputError(f"--{option} is {value}, and must be above 0")
    codes = rows_for(network, data, target=target, columns=columns).codes[:vectors]
    if program is not None:
        with progress(f"Loading {program}"):
            link.program(Path(program), chosen, port)

    with link.serial_port(port, baud) as opened, progress(f"Asking the board on {port}", len(codes)) as update:
        connection, answers, start = link.Link(opened, network, timeout), [], time.perf_counter()
        for answer in connection.answers(codes):
            answers.append(answer)
            update(len(answers))
        pace = len(codes) / (time.perf_counter() - start)
    scoreboard = Scoreboard(network)
    scoreboard.check(codes, answers, "row")
    return BoardRun(scoreboard.vectors, scoreboard.mismatches, connection.retries, pace, scoreboard.faults)
