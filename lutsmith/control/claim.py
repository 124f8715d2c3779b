"""What is claimed of a closed loop."""

import math
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, Strict, model_validator

from lutsmith.errors import InputError, unknown
from lutsmith.train.options import Options

OPEN = 1e300  # Stands for an infinite end, which JSON cannot hold.

Bound = Annotated[float, Strict(), AfterValidator(lambda end: math.copysign(OPEN, end) if abs(end) > OPEN else end)]
Box = dict[str, tuple[Bound, Bound]]


class Claim(Options):
    """From every state of `start`, the plant stays in `safe` for ever, and is in `goal` from step `steps` on.

    With `stay` off, it need only touch the goal once by then. A set is a closed range for each state that it names.
    """

    model_config = ConfigDict(allow_inf_nan=True)

    start: Box
    safe: Box = Field(default_factory=dict)
    goal: Box = Field(default_factory=dict)
    steps: int | None = Field(None, ge=0, le=100_000)
    stay: bool = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        for part, box in {"start": self.start, "safe": self.safe, "goal": self.goal}.items():
            for name, (low, high) in box.items():
                if not low <= high:
                    raise InputError(f'{part}: "{name}" runs from {low} to {high}, which is no range')
                if part == "start" and max(-low, high) >= OPEN:
                    raise InputError(f'start: "{name}" needs a finite range')
        if not (self.safe or self.goal):
            raise InputError("a claim needs a safe set, a goal, or both")
        if bool(self.goal) != (self.steps is not None):
            raise InputError("a goal and its number of steps go together")
        return self

    def __str__(self) -> str:
        def ranges(box: Box) -> str:
            return " and ".join(f"{name} in [{low:g}, {high:g}]" for name, (low, high) in box.items())

        when = f"from step {self.steps} on" if self.stay else f"at some step up to {self.steps}"
        parts = [f"{ranges(self.safe)} for ever"] * bool(self.safe) + [f"{ranges(self.goal)} {when}"] * bool(self.goal)
        return f"from {ranges(self.start)}: {', and '.join(parts)}"


# The nearest float to π lies below it, so the next one up makes the start set cover every angle.
_HALF_TURN = math.nextafter(math.pi, 4)

PENDULUM_CLAIMS = {
    "balance": Claim(
        start={"theta": (-0.2, 0.2), "omega": (-0.5, 0.5)},
        safe={"theta": (-0.5, 0.5)},
        goal={"theta": (-0.1, 0.1)},
        steps=100,
    ),
    "swing-up": Claim(
        start={"theta": (-_HALF_TURN, _HALF_TURN), "omega": (-1.0, 1.0)}, goal={"theta": (-0.1, 0.1)}, steps=200
    ),
}


def named(claim: str | Claim) -> Claim:
    """A claim as it is, or a built-in one by name."""
    if isinstance(claim, str) and claim not in PENDULUM_CLAIMS:
        raise unknown("claim", claim, PENDULUM_CLAIMS)
    return PENDULUM_CLAIMS[claim] if isinstance(claim, str) else claim
