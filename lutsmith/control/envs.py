"""Gymnasium environments, and the checks that a controller can drive one."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lutsmith.errors import InputError, require_extra, unknown
from lutsmith.model import Network, ValueHead

if TYPE_CHECKING:
    from gymnasium import Env

SHORT_NAMES = {
    "ant": "Ant-v4",
    "halfcheetah": "HalfCheetah-v4",
    "hopper": "Hopper-v4",
    "humanoid": "Humanoid-v4",
    "inverted-pendulum": "InvertedPendulum-v4",
    "pendulum": "Pendulum-v1",
    "walker2d": "Walker2d-v4",
}
LONGEST_EPISODE = 10_000  # Steps, where an environment sets no limit of its own.


@dataclass(frozen=True, eq=False)
class Task:
    """An environment's name and ports. Observations and actions of any shape are handled flat."""

    name: str
    observation_names: tuple[str, ...]
    action_names: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def named(cls, name: str) -> "Task":
        name = SHORT_NAMES.get(name, name)
        with environments(name, 1) as (env,):
            from gymnasium.spaces import Box

            for what, space in ("actions", env.action_space), ("observations", env.observation_space):
                if not (isinstance(space, Box) and (what == "observations" or space.dtype.kind == "f")):
                    kind = "discrete" if getattr(space.dtype, "kind", "") in ("i", "u", "b") else "not a box"
                    raise InputError(
                        f"{name}: its {what} are {kind} ({space}). A controller needs a box of real numbers"
                    )
            box: Any = env.action_space
            if not (box.is_bounded() and (box.low < box.high).all()):
                raise InputError(f"{name}: each action needs a finite range, and they have {box}")
            return cls(name, *_port_names(env), box.low.ravel().astype(float), box.high.ravel().astype(float))

    def check(self, network: Network) -> None:
        """Refuse a network that cannot drive this environment."""
        if not isinstance(network.head, ValueHead):
            raise InputError("the model is a classifier, not a controller")
        has = len(network.encoder.features), len(network.head.names)
        needs = len(self.observation_names), len(self.action_names)
        if has != needs:
            raise InputError(
                f"the model does not fit {self.name}: it takes {has[0]} observations and gives {has[1]} actions, "
                f"where the environment has {needs[0]} and {needs[1]}"
            )


def recorded(network: Network) -> str | None:
    """The environment that a model was trained in. A model's file is never a reason to import a module."""
    name = network.notes.get("environment")
    if isinstance(name, str) and ":" in name:
        raise InputError(f'the model\'s environment "{name}" imports a module. If you trust it, name it with --env')
    return name if isinstance(name, str) else None


@contextmanager
def environments(name: str, count: int, **options: Any) -> Iterator[list["Env"]]:
    """Open `count` copies of an environment. `module:Name-v0` imports the module that registers it."""
    require_extra("control", "gymnasium", "mujoco")
    import gymnasium

    with ExitStack() as stack:
        try:
            with _quiet():
                envs = [stack.enter_context(gymnasium.make(name, **options)) for _ in range(count)]
        except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv):
            raise unknown("environment", name, [*SHORT_NAMES, *gymnasium.registry]) from None
        except (gymnasium.error.Error, ImportError, ValueError) as error:
            raise InputError(f'cannot make the environment "{name}": {error}') from None
        limited = envs[0].spec and envs[0].spec.max_episode_steps
        yield envs if limited else [gymnasium.wrappers.TimeLimit(env, LONGEST_EPISODE) for env in envs]


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the notices that v4 tasks and their robots' files are old: users cannot act on them."""
    import mujoco

    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        mujoco.set_mju_user_warning(handler)


def step(env: "Env", action: np.ndarray) -> tuple[np.ndarray, float, bool, bool]:
    """Apply a flat action. Gives the flat observation, the reward, and whether the episode ended or was cut."""
    space: Any = env.action_space
    observation, reward, terminal, cut, _ = env.step(action.astype(space.dtype).reshape(space.shape))
    return np.ravel(observation), float(reward), terminal, cut


def _port_names(env: "Env") -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Names for the observations and the actions: a robot's joints where they are known, and numbers elsewhere."""
    observations = [f"obs{index}" for index in range(np.prod(env.observation_space.shape or 1))]
    actions = [f"action{index}" for index in range(np.prod(env.action_space.shape or 1))]
    inner: Any = env.unwrapped
    kind = type(inner).__name__ if type(inner).__module__.startswith("gymnasium.envs.") else None
    known = []
    if kind == "PendulumEnv":
        known, actions = ["cos_theta", "sin_theta", "omega"], ["torque"]
    elif kind in _HIDDEN_POSITIONS:
        joints = [inner.model.joint(index) for index in range(inner.model.njnt)]
        free = [joint.type[0] == 0 for joint in joints].count(True)
        hinges = [joint.name for joint in joints[free:]]
        positions = ["x", "y", "z", "quat_w", "quat_x", "quat_y", "quat_z"] * free + hinges
        speeds = ["x", "y", "z", "roll", "pitch", "yaw"] * free + hinges
        known = positions[_HIDDEN_POSITIONS[kind] :] + [f"{name}_speed" for name in speeds]
        actions = [f"{joints[index].name}_drive" for index in inner.model.actuator_trnid[:, 0]]
    return (*known, *observations[len(known) :]), tuple(actions)


# These robots observe their joints' positions, less the first few, and then their speeds.
_HIDDEN_POSITIONS = {
    "AntEnv": 2,
    "HalfCheetahEnv": 1,
    "HopperEnv": 1,
    "HumanoidEnv": 2,
    "InvertedPendulumEnv": 0,
    "SwimmerEnv": 2,
    "Walker2dEnv": 1,
}
