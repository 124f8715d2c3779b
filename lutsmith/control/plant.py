"""Plants: what a closed-loop proof assumes of the thing under control."""

import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lutsmith.control.interval import float32
from lutsmith.errors import InputError, unknown
from lutsmith.files import PathLike

MOST_STATES = 6


@dataclass(frozen=True)
class Plant:
    """A system in discrete time.

    `step(state, action)` gives the next state, and `observe(state)` what the controller sees; by default that is
    the state. Each takes and gives sequences with one entry a variable. The entries are arrays, or intervals of
    arrays during a proof, so both functions are written with NumPy's operators and functions, and without `if`.

    States named in `angles` are compared with safe and goal sets modulo 2π. A proof holds for any plant whose next
    state is within `disturbance` of this one's, in each variable and at each step.

    `place(env, state)` puts a gymnasium environment in a state and returns its observation. With it,
    counterexamples are replayed in the environment, and training can start episodes from them.
    """

    states: tuple[str, ...]
    step: Callable[[Sequence[Any], Sequence[Any]], Sequence[Any]]
    observe: Callable[[Sequence[Any]], Sequence[Any]] = tuple
    angles: tuple[str, ...] = ()
    disturbance: float | tuple[float, ...] = 0.0
    place: Callable[[Any, np.ndarray], np.ndarray] | None = None

    def __post_init__(self) -> None:
        if not 1 <= len(set(self.states)) == len(self.states) <= MOST_STATES:
            raise InputError(f"a plant needs 1 to {MOST_STATES} states with different names, not {self.states}")
        for name in set(self.angles) - set(self.states):
            raise unknown("state", name, self.states)
        slack = np.asarray(self.disturbance, float)
        if slack.shape not in ((), (len(self.states),)) or not (np.isfinite(slack) & (slack >= 0)).all():
            raise InputError("a plant's disturbance is one number from 0 up, or one for each state")

    def next(self, state: Sequence[Any], action: Sequence[Any]) -> list[Any]:
        return _call("step", len(self.states), self.step, state, action)

    def seen(self, state: Sequence[Any], observations: int) -> list[Any]:
        return _call("observe", observations, self.observe, state)


def _call(name: str, count: int, function: Callable[..., Sequence[Any]], *arguments: Sequence[Any]) -> list[Any]:
    """Run the user's function on copies, since `x += ...` in it would change an array of ours."""
    try:
        with np.errstate(all="ignore"):
            result = list(function(*([+entry for entry in argument] for argument in arguments)))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the plant's {name} failed with {type(error).__name__}: {error}") from error
    if len(result) != count:
        raise InputError(f"the plant's {name} gives {len(result)} values, where {count} are needed")
    return result


def _pendulum_step(state: Sequence[Any], action: Sequence[Any]) -> Sequence[Any]:
    theta, omega = state
    push = float32(3.0 * np.clip(float32(action[0]), -2.0, 2.0))
    omega = np.clip(omega + (15.0 * np.sin(theta) + push) * 0.05, -8.0, 8.0)
    return theta + omega * 0.05, omega


def _pendulum_observe(state: Sequence[Any]) -> Sequence[Any]:
    return float32(np.cos(state[0])), float32(np.sin(state[0])), float32(state[1])


def _pendulum_place(env: Any, state: np.ndarray) -> np.ndarray:
    env.unwrapped.state = np.array(state, np.float64)
    return np.array(_pendulum_observe(env.unwrapped.state), np.float32)


# Pendulum-v1 operation by operation, with float32 where gymnasium has it.
PENDULUM = Plant(("theta", "omega"), _pendulum_step, _pendulum_observe, ("theta",), place=_pendulum_place)


def find_plant(source: Plant | PathLike | None, environment: str | None) -> Plant:
    """A plant as given, the one that a Python file calls `plant`, or else the one built in for an environment."""
    if isinstance(source, Plant):
        return source
    if source is None:
        if environment != "Pendulum-v1":
            raise InputError(
                f"there is no built-in plant for {environment or 'this model'}, only for Pendulum-v1. "
                "Give the equations in a Python file, with --plant"
            )
        return PENDULUM
    if not Path(source).is_file():
        raise InputError(f"{source}: no such plant file")
    try:
        plant = runpy.run_path(str(source)).get("plant")
    except Exception as error:
        raise InputError(f"{source}: {type(error).__name__}: {error}") from error
    if not isinstance(plant, Plant):
        raise InputError(f"{source} must set `plant = Plant(states, step)`, with Plant from lutsmith.control.plant")
    return plant
