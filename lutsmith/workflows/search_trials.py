"""A search's trials: what varies, what one does on a worker, and running them with Optuna on Ray Tune."""

import base64
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from lutsmith.data import Dataset, rows_for
from lutsmith.data.metrics import Accuracy
from lutsmith.fpga import devices
from lutsmith.model import Network, file
from lutsmith.train.fit import fit
from lutsmith.train.recipe import Recipe
from lutsmith.workflows.predict import score
from lutsmith.workflows.train import count_luts

_RETRIES = 3
_FIRST_SIZES = (0.5, 0, 0.85, 0.25, 0.7)  # Shares of the range of log(block), so that even a few trials span it.


@dataclass(frozen=True)
class Task:
    """What all trials share. They learn from `training` and are compared on `judging`.

    `recipe` is the user's, whose options stay fixed. `default` is that recipe with the defaults for this data.
    """

    training: Dataset
    judging: Dataset
    recipe: Recipe
    default: Recipe
    outputs: int
    device: str
    max_luts: int | None

    def space(self) -> dict[str, BaseDistribution]:
        """`block` is each class's nodes in the last layer. A layer before that one is `hidden` times as large."""
        given, usual = self.recipe.given(), self.default.layers[-1] // self.outputs
        largest = max(2, min(4 * usual, self.max_luts // self.outputs if self.max_luts else 4 * usual))
        space: dict[str, BaseDistribution] = {}
        if "layers" not in given:
            space["block"] = IntDistribution(max(1, largest // 64), largest, log=True)
            space["hidden"] = CategoricalDistribution([0, 1, 2, 4])
        if "lut_inputs" not in given and self.default.method != "softmax":
            space["lut_inputs"] = CategoricalDistribution([3, 4, 5, 6])
        if self.recipe.encoder.thresholds is None:
            space["thresholds"] = IntDistribution(1, 3 if self.training.image else 31, log=True)
        if "noise" not in given:
            space["noise"] = FloatDistribution(0, max(0.02, 2 * self.default.noise))
        return space

    def first_points(self) -> list[dict[str, Any]]:
        """Networks of the default shape in several sizes."""
        space, layers = self.space(), self.default.layers
        if not isinstance(block := space.get("block"), IntDistribution):
            return []
        usual = {
            "hidden": 2 if len(layers) > 1 else 0,
            "lut_inputs": max(3, self.default.pins),
            "thresholds": 1 if self.training.image else 7,
            "noise": self.default.noise,
        }
        sizes = dict.fromkeys(round(block.low * (block.high / block.low) ** share) for share in _FIRST_SIZES)
        return [{"block": size} | {key: value for key, value in usual.items() if key in space} for size in sizes]

    def recipe_for(self, point: dict[str, Any]) -> Recipe:
        options: dict[str, Any] = {key: point[key] for key in ("lut_inputs", "noise") if key in point}
        if "block" in point:
            last = point["block"] * self.outputs
            options["layers"] = (point["hidden"] * last, last) if point["hidden"] else (last,)
        if "thresholds" in point:
            options["encoder"] = replace(self.default.encoder, thresholds=point["thresholds"])
        return self.recipe.changed(threads=1, **options)


def merit(network: Network, dataset: Dataset) -> float:
    """A classifier's accuracy, balanced if it was trained to be, or a regression's R²."""
    result = score(network, rows_for(network, dataset, labelled=True))
    if not isinstance(result, Accuracy):
        return result.r2 or 0.0
    return result.balanced_accuracy if network.notes["recipe"]["class_weight"] == "balanced" else result.accuracy


def trial(point: dict[str, Any], task: Task) -> dict[str, Any]:
    """Runs on a worker. The model comes back in the result, so that a cluster needs no shared disk."""
    network = fit(task.training, task.recipe_for(point)).network
    luts, achieved = count_luts(devices.device(task.device), network), merit(network, task.judging)
    model = base64.b64encode(file.to_bytes(network)).decode()
    return {"luts": luts, "merit": achieved, "reward": _reward(task, luts, achieved), "model": model}


def _reward(task: Task, luts: int, achieved: float) -> float:
    """Past the limit on area, no accuracy is worth anything."""
    return -1.0 if task.max_luts and luts > task.max_luts else achieved


def run(
    task: Task,
    done: Sequence[dict[str, Any]],
    count: int,
    workers: int | None,
    keep: Callable[[dict[str, Any], bytes], None],
) -> list[str]:
    """Run `count` trials after those that are `done`, and `keep` each as it ends. Returns the errors of failed ones."""
    from ray import tune
    from ray.tune.search.optuna import OptunaSearch

    class Keeper(tune.Callback):
        def on_trial_result(self, iteration: int, trials: list, trial: Any, result: dict, **_: Any) -> None:
            point = {key: np.asarray(value).item() for key, value in trial.config.items()}
            keep({"point": point, "luts": result["luts"], "merit": result["merit"]}, base64.b64decode(result["model"]))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space, storage = task.space(), optuna.storages.InMemoryStorage()
    study = optuna.create_study(storage=storage, study_name="front", directions=["maximize", "minimize"])
    for record in done:
        values = [_reward(task, record["luts"], record["merit"]), record["luts"]]
        study.add_trial(optuna.trial.create_trial(params=record["point"], distributions=space, values=values))
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        searcher = OptunaSearch(
            space,
            metric=["reward", "luts"],
            mode=["max", "min"],
            points_to_evaluate=[point for point in task.first_points() if all(point != r["point"] for r in done)],
            sampler=optuna.samplers.TPESampler(seed=task.recipe.seed + len(done), n_startup_trials=8),
            study_name="front",
            storage=storage,
        )
        results = tune.Tuner(
            tune.with_parameters(trial, task=task),
            tune_config=tune.TuneConfig(
                search_alg=searcher, num_samples=count, max_concurrent_trials=workers, reuse_actors=True
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[Keeper()],
                failure_config=tune.FailureConfig(max_failures=_RETRIES),
            ),
        ).fit()
    return [str(error).strip().splitlines()[-1] for error in results.errors]
