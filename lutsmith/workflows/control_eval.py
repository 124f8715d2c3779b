"""`lutsmith control eval`: the returns of a frozen controller, from the reference or from its simulated circuit."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lutsmith.control import envs, rollout
from lutsmith.errors import InputError
from lutsmith.files import PathLike
from lutsmith.model import Model, Network, load
from lutsmith.progress import progress

EPISODES = 20
MOST_EPISODES = 100_000
_ABREAST = 20
_STEPS_AN_EPISODE = 1000


@dataclass(frozen=True)
class Returns:
    """Episode i has the seed `seed + i`. In the loop, `mismatches` counts actions that differ from the model's."""

    environment: str
    returns: list[float]
    median_return: float
    quartiles: list[float]
    seed: int
    simulator: str | None = None
    mismatches: int | None = None
    plot: Path | None = None
    video: Path | None = None

    @property
    def status(self) -> int:
        return int(bool(self.mismatches))

    def describe(self) -> Iterator[str]:
        yield (
            f"{self.environment}: median return {self.median_return:,.1f} over {len(self.returns)} episodes, "
            f"quartiles {self.quartiles[0]:,.1f} and {self.quartiles[1]:,.1f}"
        )
        if self.simulator:
            yield f"The circuit drove them in {self.simulator}: {self.mismatches} actions differ from the model's"
        yield from (f"Wrote {path}" for path in (self.plot, self.video) if path)


def control_eval(
    model: Model,
    *,
    episodes: int = EPISODES,
    seed: int = 0,
    env: str | None = None,
    in_loop: bool = False,
    clock: float | None = None,
    stages: int | None = None,
    simulator: str | None = None,
    plot: PathLike | None = None,
    video: PathLike | None = None,
) -> Returns:
    """Run episodes. With `in_loop` every action comes from the simulated circuit. Pictures show the first episode."""
    if not 1 <= episodes <= MOST_EPISODES or seed < 0:
        raise InputError(f"episodes must be 1 to {MOST_EPISODES:,} and the seed at least 0, not {episodes} and {seed}")
    if not in_loop and (clock, stages, simulator) != (None, None, None):
        raise InputError("--clock, --stages and --simulator shape the simulated circuit, so they need --in-loop")
    network = load(model)
    act, name = rollout.policy(network), env or envs.recorded(network)
    if name is None:
        raise InputError("the model does not record an environment: name one with --env")
    task = envs.Task.named(name)
    task.check(network)
    plot, video = _check_pictures(model, plot, video)
    if video:
        from lutsmith.control.video import record

        record(video, task.name, act, seed)

    returns: list[float] = []
    trace: list[tuple] = []
    mismatches = 0
    with ExitStack() as stack:
        if in_loop:
            from lutsmith.workflows.simulate import simulated_core

            options = {"clock": clock, "stages": stages, "simulator": simulator}
            core = stack.enter_context(simulated_core(network, vectors=episodes * _STEPS_AN_EPISODE, **options))  # type: ignore[arg-type]

            def circuit(codes: np.ndarray) -> dict[str, np.ndarray]:
                nonlocal mismatches
                outputs = core.outputs(codes)
                mismatches += int((outputs["action"] != network.outputs(codes)["action"]).any(axis=1).sum())
                return outputs

            act, simulator = rollout.policy(network, circuit), core.simulator
        opened = stack.enter_context(envs.environments(task.name, min(episodes, _ABREAST)))
        update = stack.enter_context(progress(f"Running {task.name}", episodes))
        for first in range(seed, seed + episodes, _ABREAST):
            seeds = range(first, min(first + _ABREAST, seed + episodes))
            returns += rollout.returns(opened, act, seeds, None if returns else lambda *step: trace.append(step))
            update(len(returns))
    if plot:
        _draw(plot, f"{task.name}, seed {seed}: return {returns[0]:,.1f}", network, trace)
    low, median, high = np.quantile(returns, [0.25, 0.5, 0.75]).tolist()
    return Returns(
        task.name, returns, median, [low, high], seed, simulator, mismatches if in_loop else None, plot, video
    )


def _check_pictures(model: Model, plot: PathLike | None, video: PathLike | None) -> tuple[Path | None, Path | None]:
    if plot is None and video is None:
        return None, None
    from lutsmith.control.pictures import PLOTS, check_picture
    from lutsmith.control.video import CODECS

    return (
        None if plot is None else check_picture(plot, PLOTS, model),
        None if video is None else check_picture(video, list(CODECS), model),
    )


def _draw(path: Path, title: str, network: Network, trace: list[tuple]) -> None:
    from lutsmith.control.pictures import draw_episode

    observations, actions, rewards = (np.array(column).T for column in zip(*trace, strict=True))
    seen = {f.name: row for f, row in zip(network.encoder.features, observations, strict=True) if f.bits}
    done = dict(zip(network.head.names, actions, strict=True))
    draw_episode(path, title, {"observations": seen, "actions": done, "reward": {"reward": rewards}})
