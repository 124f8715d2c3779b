"""`lutsmith control train`: a LUT controller by SAC, with checkpoints."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from lutsmith.control import envs, pictures
from lutsmith.control.checkpoint import Checkpoint
from lutsmith.control.recipe import Recipe
from lutsmith.control.run import Run, first_episodes
from lutsmith.errors import InputError
from lutsmith.files import PathLike, check_output
from lutsmith.model import Network, load, save
from lutsmith.model.sources import shipped
from lutsmith.progress import log, progress
from lutsmith.train.options import checked
from lutsmith.train.recipe import read_toml
from lutsmith.workflows.control_eval import control_eval

_PATIENCE = 3  # A run goes on for up to this many times its steps while a claim is not proved.
_NOT_DEFAULTS = "seed", "claims", "action_bits"  # The pendulum has coarse actions only for its claims.


@dataclass(frozen=True)
class TrainedController:
    """`model` holds the best controller of the run. The returns are those of `control eval`, which chose nothing."""

    model: Path
    environment: str
    median_return: float
    returns: list[float]
    steps: int
    best_step: int
    cpu_seconds: float
    diverged: bool
    proved: bool | None
    checkpoint: Path
    curve: Path
    network: Network = field(repr=False)

    @property
    def status(self) -> int:
        return int(self.diverged or self.proved is False)

    def describe(self) -> Iterator[str]:
        yield f"{self.environment}: median return {self.median_return:,.1f} over {len(self.returns)} episodes"
        yield f"Kept step {self.best_step:,} of {self.steps:,}, which took {self.cpu_seconds:,.0f} CPU-seconds"
        if self.proved is not None:
            yield "The recipe's claims are proved" if self.proved else "NOT proved: some of the recipe's claims"
        yield f"Wrote {self.model} and {self.curve}"


def control_train(
    env: str,
    output: PathLike,
    *,
    recipe: Mapping[str, Any] | PathLike | None = None,
    resume: bool = False,
    restart: bool = False,
    **overrides: Any,
) -> TrainedController:
    """Train a controller, or go on with the run that is saved beside `output`. Keywords override the recipe."""
    output = check_output(output, recipe)
    curve, checkpoint = output.with_name(f"{output.name}.curve.png"), Checkpoint(output)
    if output.suffix.lower() == ".npz":
        raise InputError(f"{output}: the plain .npz format holds classifiers only. Use .safetensors")
    if resume and restart:
        raise InputError("--resume goes on with a run and --restart discards it: choose one")
    task = envs.Task.named(env)
    given = _given(task, recipe) | {name: value for name, value in overrides.items() if value is not None}
    if resume and not checkpoint.exists():
        raise InputError(f"there is no run to resume: {checkpoint.folder} holds no checkpoint")
    options = checked(Recipe, ({} if recipe is not None else _defaults(task)) | given)

    with checkpoint.held(), threadpool_limits(1):
        saved = checkpoint.read() if checkpoint.exists() and not restart else None
        if saved and resume:
            options = _resumed(saved[0]["recipe"], options, given)
        elif saved and not saved[0]["record"].get("finished"):
            raise InputError(
                f"{checkpoint.folder} holds an unfinished run, at step {saved[0]['record']['step']:,}. "
                "Go on with --resume, or discard it with --restart"
            )
        with envs.environments(task.name, options.envs + first_episodes(options)) as opened:
            run = Run(task, options, opened, checkpoint)
            if saved and resume:
                run.restore(*saved)
            _train(run, checkpoint.folder / "best.safetensors", curve)
        network, record = _best(run), run.record
        save(network, output)
        record.finished = True
        run.save()
    if record.diverged:
        log.warning("The losses diverged at step %s. The run stopped and kept its best controller.", f"{record.step:,}")
    result = control_eval(network, env=task.name)
    return TrainedController(
        *(output, task.name, result.median_return, result.returns, record.step, record.best_step or 0),
        *(record.cpu_seconds, record.diverged, record.best_proved == len(options.claims) if options.claims else None),
        *(checkpoint.folder, curve, network),
    )


def _given(task: envs.Task, recipe: Mapping[str, Any] | PathLike | None) -> dict[str, Any]:
    """The options of a recipe. Its plant's file is looked for beside it."""
    if recipe is None or isinstance(recipe, Mapping):
        options = dict(recipe or {})
    else:
        try:
            options = read_toml(Path(recipe))
            if plant := checked(Recipe, options).plant:
                options["plant"] = str(Path(recipe).parent / plant)
        except InputError as error:
            raise InputError(f"{recipe}: {error}") from None
    return options | {"env": task.name}


def _defaults(task: envs.Task) -> dict[str, Any]:
    """The options of the shipped controller for the same robot, in any version of its task."""
    for name, full in envs.SHORT_NAMES.items():
        if full.rpartition("-")[0] == task.name.rpartition("-")[0] and name in shipped():
            return {key: value for key, value in load(name).notes["recipe"].items() if key not in _NOT_DEFAULTS}
    return {}


def _resumed(saved: dict[str, Any], options: Recipe, given: Mapping[str, Any]) -> Recipe:
    """The saved recipe. Only its number of steps may change."""
    asked = options.model_dump(mode="json")
    for name in given:
        if name != "steps" and asked[name] != saved.get(name):
            raise InputError(
                f"the checkpoint's run has {name} = {saved.get(name)}, not {asked[name]}. "
                "Only the steps can change on --resume"
            )
    return checked(Recipe, saved | ({"steps": options.steps} if "steps" in given else {}))


def _train(run: Run, best: Path, curve: Path) -> None:
    recipe, record, until, note = run.recipe, run.record, run.recipe.steps, ""
    record.finished = record.finished and record.step >= until
    first = record.step
    with progress(f"Training in {run.task.name}", max(1, until - first)) as update:
        while True:
            for judged in run.go(until):
                if judged:
                    note = f", return {record.history[-1][2]:,.0f}, kept step {record.best_step:,}"
                    note += f", {record.best_proved} of {len(recipe.claims)} claims proved" * bool(recipe.claims)
                    if record.best_step == record.step:
                        save(_best(run), best)
                    pictures.draw_curve(curve, run.task.name, record.history)
                done = min(record.step, recipe.steps - (not judged))
                update(max(0, done - first), f"step {record.step:,}{note}")
            if record.best_proved == len(recipe.claims) or record.diverged or record.step >= _PATIENCE * recipe.steps:
                return
            until = (record.step // recipe.evaluate_every + 1) * recipe.evaluate_every


def _best(run: Run) -> Network:
    record = run.record
    training = {"steps": record.step, "best_step": record.best_step, "cpu_seconds": round(record.cpu_seconds)}
    return run.best().with_notes(
        environment=run.task.name,
        recipe=run.recipe.model_dump(mode="json", exclude_defaults=True),
        training=training | {"curve": record.history},
    )
