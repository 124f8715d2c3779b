"""From data to a model file."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lutsmith import data as datasets
from lutsmith.errors import InputError
from lutsmith.files import PathLike, check_output
from lutsmith.fpga import devices
from lutsmith.logic.engine import Engine
from lutsmith.model import ClassHead, Network, reference, save
from lutsmith.progress import log
from lutsmith.train import checkpoint
from lutsmith.train.budget import Budget
from lutsmith.train.fit import Interrupted, train
from lutsmith.train.learner import Learner
from lutsmith.train.objectives import hold_out, objective_for
from lutsmith.train.recipe import Recipe, RecipeLike, make_recipe

_TEST_SHARE = 0.2


@dataclass(frozen=True)
class Training:
    """A trained model, and how the frozen network does on `test`, rows that chose nothing.

    A classifier has `test_accuracy`, and a regression `test_r2`.
    """

    model: Path
    test_accuracy: float | None
    test_r2: float | None
    test_samples: int
    samples_per_s: float
    nodes: int
    luts: int | None
    network: Network = field(repr=False)
    test: datasets.Dataset = field(repr=False)

    def describe(self) -> list[str]:
        shape = " + ".join(f"{layer.nodes:,} LUT{layer.pins}" for layer in self.network.layers)
        area = f", {self.luts:,} LUTs after mapping" if self.luts is not None else ""
        lines = [f"Wrote {self.model}: {shape}{area}", f"Trained at {self.samples_per_s:,.0f} samples/s"]
        if self.test_samples:
            merit = f"R² {self.test_r2:.4f}" if self.test_accuracy is None else f"accuracy {self.test_accuracy:.2%}"
            lines.append(f"Test {merit} on {self.test_samples:,} rows")
        return lines


def train_model(
    data: datasets.Data,
    output: PathLike,
    *,
    recipe: RecipeLike = None,
    target: str | None = None,
    columns: datasets.Names = None,
    resume: bool = False,
    **options: Any,
) -> Training:
    """Train a network, freeze it and write it. Keywords are options of the recipe, and override it.

    Data with no test split gives a fifth of its rows for one. A run goes on from its checkpoint if it finds one beside
    the output; with `resume` it must find one.
    """
    path = check_output(output, data, recipe)
    if path.suffix.lower() in (".npz", checkpoint.SUFFIX):
        raise InputError(f"{path}: {path.suffix} is the suffix of another kind of file. Use .safetensors")
    plan = make_recipe(recipe, **options)
    count = partial(_count_luts, devices.device(plan.device))
    rows, test = _split(datasets.load(data, target=target, columns=columns), plan)
    learner = Learner(rows, plan)
    budget = Budget(learner, plan.max_luts, count) if plan.max_luts else None
    saved = checkpoint.path_for(path, learner)
    if resume and not saved.exists():
        raise InputError(f"--resume: there is no checkpoint of this data and recipe. It would be {saved}")
    try:
        trained = train(learner, saved, budget)
    except Interrupted as interruption:
        kept = path.with_stem(f"{path.stem}.interrupted") if path.exists() else path
        log.info("The best model so far is in %s", save(interruption.network, kept))
        raise
    (accuracy, r2), luts = _measure(trained.network, test), count(trained.network) if budget else None
    merits = {"test_accuracy": accuracy} if r2 is None else {"test_r2": r2}
    network = trained.network.with_notes(**merits)
    return Training(
        save(network, path), accuracy, r2, len(test), trained.samples_per_s, network.nodes, luts, network, test
    )


def _count_luts(device: devices.Device, network: Network) -> int:
    """The LUTs of the combinational core, as `report` counts them."""
    from lutsmith.fpga import closure, primitives

    return primitives.mapped(closure.Cores(network, device).netlist(0), device.fabric).luts.total()


def _split(dataset: datasets.Dataset, recipe: Recipe) -> tuple[datasets.Dataset, datasets.Dataset]:
    if dataset.test is not None:
        return dataset, dataset.test
    kept, held = hold_out(objective_for(dataset, recipe), _TEST_SHARE, recipe.seed)
    return dataset.take(kept), dataset.take(held)


def _measure(network: Network, test: datasets.Dataset) -> tuple[float | None, float | None]:
    """A classifier's accuracy, or a regression's R²."""
    if not len(test):
        return None, None
    rows = datasets.rows_for(network, test, labelled=True)
    scores, labels = Engine(network).scores(rows.codes), np.asarray(rows.labels)
    if isinstance(network.head, ClassHead):
        return float((reference.winners(scores) == labels).mean()), None
    labels = labels.reshape(len(labels), -1)
    errors, spreads = ((network.answers(scores) - labels) ** 2).mean(axis=0), labels.var(axis=0)
    return None, float(np.mean(1 - errors / np.where(spreads > 0, spreads, 1)))
