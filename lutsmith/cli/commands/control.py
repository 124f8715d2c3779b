from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lutsmith.cli import options
from lutsmith.cli.output import finish

group = Typer(help="Train controllers, run them, and prove them safe.", rich_markup_mode=None)

_Env = Annotated[str | None, Option(help="A gymnasium environment, in place of the one that the model records.")]
_RANGE = "NAME=LOW:HIGH"


@group.command()
def train(
    env: Annotated[str, Argument(metavar="ENV", help="A gymnasium environment, such as Hopper-v5, or hopper.")],
    output: options.Output,
    recipe: Annotated[Path | None, Option(help="A TOML file of options. Flags override it.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Environment steps, counted from the run's start.")] = None,
    layers: Annotated[str | None, Option(metavar="N,N", help="The nodes of each layer.")] = None,
    lut_inputs: Annotated[int | None, Option(metavar="K", help="The pins of a node, 2 to 6.")] = None,
    seed: Annotated[int | None, Option(help="The seed of every random choice.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run that is saved beside the output.")] = False,
    restart: Annotated[bool, Option("--restart", help="Discard an unfinished run that is saved there.")] = False,
    as_json: options.Json = False,
) -> None:
    """Train a controller by SAC, and freeze it."""
    from lutsmith.workflows.control_train import control_train

    flags = {"steps": steps, "layers": layers, "lut_inputs": lut_inputs, "seed": seed}
    result = control_train(env, output, recipe=recipe, resume=resume, restart=restart, **flags)
    finish(result, as_json, result.describe)


@group.command("eval")
def evaluate(
    model: options.Model,
    episodes: Annotated[int, Option(metavar="N", help="How many episodes to run.")] = 20,
    seed: Annotated[int, Option(min=0, help="The seed of the first episode. The others count up.")] = 0,
    env: _Env = None,
    in_loop: Annotated[bool, Option("--in-loop", help="Let the simulated circuit drive the environment.")] = False,
    clock: options.Clock = None,
    stages: options.Stages = None,
    simulator: Annotated[str | None, Option(help="icarus, verilator or amaranth. Default: the quickest.")] = None,
    plot: Annotated[Path | None, Option(help="Plot the first episode: .png, .svg or .pdf.")] = None,
    video: Annotated[Path | None, Option(help="Film the first episode: .mp4, .webm or .gif.")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure the returns of a frozen controller."""
    from lutsmith.workflows.control_eval import control_eval

    result = control_eval(
        model,
        episodes=episodes,
        seed=seed,
        env=env,
        in_loop=in_loop,
        clock=clock,
        stages=stages,
        simulator=simulator,
        plot=plot,
        video=video,
    )
    finish(result, as_json, result.describe)


@group.command()
def verify(
    model: options.Model,
    claim: Annotated[str | None, Option(help="A claim of the pendulum: balance (the default) or swing-up.")] = None,
    start: Annotated[list[str] | None, Option(metavar=_RANGE, help="The start set: a range for each state.")] = None,
    safe: Annotated[list[str] | None, Option(metavar=_RANGE, help="The set to stay in for ever.")] = None,
    goal: Annotated[list[str] | None, Option(metavar=_RANGE, help="The set to be in from --steps on.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="The step by which the goal is reached.")] = None,
    touch: Annotated[bool, Option("--touch", help="The plant may leave the goal again.")] = False,
    plant: Annotated[Path | None, Option(help="A Python file that defines `plant`. It is run.")] = None,
    env: _Env = None,
    plot: Annotated[Path | None, Option(help="Draw the proved region or the counterexample.")] = None,
    cells: Annotated[int, Option(metavar="N", help="The most cells of a grid.")] = 20_000_000,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="Answer unknown after this long.")] = 600,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Prove that the closed loop stays safe and reaches its goal, or refute it."""
    from lutsmith.workflows.control_verify import control_verify

    result = control_verify(
        model,
        claim,
        start=start,
        safe=safe,
        goal=goal,
        steps=steps,
        stay=not touch,
        plant=plant,
        env=env,
        plot=plot,
        cells=cells,
        time_limit=time_limit,
        seed=seed,
    )
    finish(result, as_json, result.describe)
