"""`lutsmith search`: the front of accuracy against area."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lutsmith import data as datasets
from lutsmith.data.spreadsheet import to_csv
from lutsmith.errors import InputError, LutsmithError, require_extra
from lutsmith.files import PathLike, check_output, replacing, write_file
from lutsmith.fpga import devices
from lutsmith.model import load
from lutsmith.progress import log, progress
from lutsmith.train.learner import Learner
from lutsmith.train.objectives import hold_out, objective_for
from lutsmith.train.recipe import RecipeLike, make_recipe
from lutsmith.workflows import search_ray
from lutsmith.workflows.train import split_for_test

_JUDGING_SHARE = 0.2
_MOST_TRIALS = 10_000


@dataclass(frozen=True)
class Point:
    """`accuracy` is on the rows that chose the front, and `test_accuracy` on rows that chose nothing.

    For a regression both are R².
    """

    model: Path
    luts: int
    accuracy: float
    test_accuracy: float | None
    layers: list[int]
    lut_inputs: int


@dataclass(frozen=True)
class Search:
    """`front` holds, from small to large, the models that no other beats in both accuracy and LUTs."""

    front: list[Point]
    trials: int
    resumed: int
    failed: int
    device: str
    plot: Path

    @property
    def status(self) -> int:
        return int(not self.front)

    def table(self) -> list[list[object]]:
        rows: list[list[object]] = [["luts", "accuracy", "test_accuracy", "layers", "lut_inputs", "model"]]
        for p in self.front:
            merits = [None if merit is None else round(merit, 4) for merit in (p.accuracy, p.test_accuracy)]
            rows.append([p.luts, *merits, " + ".join(map(str, p.layers)), p.lut_inputs, str(p.model)])
        return rows


def search(
    data: datasets.Data,
    output: PathLike,
    *,
    max_luts: int | None = None,
    trials: int = 30,
    address: str | None = None,
    workers: int | None = None,
    device: str | None = None,
    recipe: RecipeLike = None,
    target: str | None = None,
    columns: datasets.Names | None = None,
    **options: Any,
) -> Search:
    """Train networks of many shapes until the folder `output` holds `trials` of them.

    Options that the recipe or the keywords set stay fixed. `address` is that of a Ray cluster's head.
    """
    require_extra("search", "optuna", "ray")
    from lutsmith.workflows import search_trials

    folder = Path(output)
    journal, table, plot = (
        check_output(folder / name, data, recipe) for name in ("search.json", "front.csv", "front.png")
    )
    if not 1 <= trials <= _MOST_TRIALS or (workers is not None and workers < 1):
        raise InputError(f"--trials must be from 1 to {_MOST_TRIALS:,}, and --workers at least 1")
    plan = make_recipe(recipe, max_luts=max_luts, device=device, **options)
    chip, max_luts, plan = devices.device(plan.device).name, plan.max_luts, plan.changed(max_luts=None)
    rows, test = split_for_test(datasets.load(data, target=target, columns=columns), plan)
    training, judging = (rows.take(part) for part in hold_out(objective_for(rows, plan), _JUDGING_SHARE, plan.seed))
    if not len(judging):
        raise InputError(f"{rows.name} has too few rows to compare models on")
    learner = Learner(training, plan)  # This checks the recipe against the data.
    task = search_trials.Task(training, judging, plan, learner.recipe, learner.objective.outputs, chip, max_luts)
    if not task.space():
        raise InputError("the recipe fixes layers, lut_inputs, thresholds and noise, so there is nothing to search")
    key = _key(learner, plan.model_dump_json(exclude={"threads"}), max_luts)
    records = _resume(journal, key)
    resumed, errors = len(records), []

    if resumed < trials:
        if address:
            search_ray.check_address(address)
        with search_ray.connected(address), progress("Searching", trials) as update:

            def keep(record: dict[str, Any], model: bytes) -> None:
                write_file(_model_path(folder, len(records)), model)
                records.append(record)
                write_file(journal, json.dumps({"key": key, "trials": records}, indent=1))
                update(len(records), f"{record['merit']:.4f} in {record['luts']:,} LUTs")

            errors = search_trials.run(task, records, trials - resumed, workers, keep)
    if errors and not records:
        raise LutsmithError(f"every trial failed, the first with: {errors[0]}")
    for error in errors:
        log.warning("A trial failed: %s", error)

    front: list[Point] = []
    for index, record in sorted(enumerate(records), key=lambda item: (item[1]["luts"], -item[1]["merit"])):
        if record["luts"] <= (max_luts or record["luts"]) and (not front or record["merit"] > front[-1].accuracy):
            network = load(path := _model_path(folder, index))
            tested = search_trials.merit(network, test) if len(test) else None
            sizes = [layer.nodes for layer in network.layers]
            front.append(Point(path, record["luts"], record["merit"], tested, sizes, network.layers[-1].pins))
    result = Search(front, len(records), resumed, len(errors), chip, plot)
    write_file(table, to_csv(result.table()))
    _draw(result, records, "R²" if plan.task == "regress" else "accuracy")
    return result


def _model_path(folder: Path, index: int) -> Path:
    return folder / f"trial-{index:03}.safetensors"


def _key(learner: Learner, recipe: str, max_luts: int | None) -> str:
    """What must be the same for two runs to be one search."""
    digest = hashlib.sha256(f"{recipe} {learner.recipe.model_dump_json(exclude={'threads'})} {max_luts}".encode())
    digest.update(learner.levels.tobytes())
    digest.update(learner.objective.targets.tobytes())
    return digest.hexdigest()


def _resume(journal: Path, key: str) -> list[dict[str, Any]]:
    if not journal.exists():
        return []
    try:
        saved = json.loads(journal.read_bytes())
        if saved["key"] == key:
            log.info("Resuming after %d trials", len(saved["trials"]))
            return saved["trials"]
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{journal} is not a search's journal. Choose another folder") from None
    raise InputError(f"{journal.parent} holds a search of other data or options. Choose another folder, or delete it")


def _draw(result: Search, records: list[dict[str, Any]], merit: str) -> None:
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    luts = [max(1, point.luts) for point in result.front]
    axes.plot([max(1, r["luts"]) for r in records], [r["merit"] for r in records], ".", color="0.65", label="trials")
    axes.step(luts, [point.accuracy for point in result.front], "o-", where="post", label="front")
    axes.plot(
        luts, np.array([point.test_accuracy for point in result.front], float), "x", label="the front on test rows"
    )
    axes.set(xscale="log", xlabel=f"LUTs on {result.device}", ylabel=merit)
    axes.legend(loc="lower right")
    with replacing(result.plot) as scratch:
        figure.savefig(scratch, dpi=130)
