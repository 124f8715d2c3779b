"""What a proof gives back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal

from lutsmith.errors import InputError, unknown
from lutsmith.files import PathLike, check_output
from lutsmith.progress import progress
from lutsmith.verify.witness import Witness
from lutsmith.verify.worker import Clock, Undecided

Verdict = Literal["proved", "refuted", "unknown", "vacuous"]

STATUS = {"proved": 0, "refuted": 1, "unknown": 3, "vacuous": 4}
ENGINES = ("auto", "sat", "exhaustive")
TIME_LIMIT = 600.0


@dataclass(frozen=True)
class Proof:
    """`claim` is the property in words, and `reason` says why a verdict is unknown, vacuous or trivial."""

    claim: str
    digest: str | None
    verdict: Verdict = "unknown"
    witness: Witness | None = None
    reason: str | None = None
    engine: str | None = None
    seconds: float = 0.0

    @property
    def status(self) -> int:
        return STATUS[self.verdict]


@dataclass(frozen=True)
class GlobalProof(Proof):
    """`violations` of all `inputs`, which are counted by bucket, fail. `covered` is a share of the data's `rows`."""

    inputs: int | None = None
    violations: int | None = None
    covered: float | None = None
    rows: int | None = None
    dimacs: Path | None = None
    drat: Path | None = None


@dataclass(frozen=True)
class Tightest(GlobalProof):
    """The verdict is for any confidence. The property holds, or is vacuous, above `worst_confidence`."""

    worst_confidence: Fraction | None = None

    @property
    def status(self) -> int:
        return STATUS["unknown"] if self.verdict == "unknown" else 0


@dataclass
class Attempt:
    """`stopped` says why the work did not finish, if it did not."""

    clock: Clock
    stopped: str | None = None


@contextmanager
def attempt(title: str, time_limit: float) -> Iterator[Attempt]:
    """Work with a clock and progress. The time limit, Ctrl-C and a solver's death end the block without an error."""
    state = Attempt(Clock(time_limit))
    try:
        with progress(title) as state.clock.update:
            yield state
    except Undecided as cause:
        state.stopped = str(cause)
    except KeyboardInterrupt:
        state.stopped = "interrupted"
    except MemoryError:
        state.stopped = "the machine ran out of memory"


def check_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise unknown("engine", engine, ENGINES)


def check_steps(steps: int) -> None:
    if not (steps >= 0 and float(steps).is_integer()):
        raise InputError(f"steps must be a whole number of thresholds, 0 or more, not {steps}")


def check_picture(path: PathLike | None, *inputs: object) -> Path | None:
    if path is not None and Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a picture's name must end in .png, .svg or .pdf")
    return None if path is None else check_output(path, *inputs)
