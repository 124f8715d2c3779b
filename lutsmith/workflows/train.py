"""From data to a model file."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from lutsmith import data as datasets
from lutsmith.errors import InputError
from lutsmith.files import PathLike, check_output
from lutsmith.fpga import devices
from lutsmith.model import Network, save
from lutsmith.progress import log
from lutsmith.train import checkpoint
from lutsmith.train.budget import Budget
from lutsmith.train.fit import Interrupted, train
from lutsmith.train.learner import Learner
from lutsmith.train.objectives import hold_out, objective_for
from lutsmith.train.recipe import Recipe, RecipeLike, make_recipe
from lutsmith.workflows.predict import score

_TEST_SHARE = 0.2


@dataclass(frozen=True)
class Training:
    """A trained model, and how the frozen network does on `test`, rows that chose nothing.

    A classifier has the two accuracies, and a regression `test_r2`.
    """

    model: Path
    test_accuracy: float | None
    test_balanced_accuracy: float | None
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
        if self.test_accuracy is not None:
            balanced = f"balanced {self.test_balanced_accuracy:.2%}"
            lines.append(f"Test accuracy {self.test_accuracy:.2%} on {self.test_samples:,} rows, {balanced}")
        elif self.test_r2 is not None:
            lines.append(f"Test R² {self.test_r2:.4f} on {self.test_samples:,} rows")
        return lines


def train_model(
    data: datasets.Data,
    output: PathLike,
    *,
    recipe: RecipeLike = None,
    target: str | None = None,
    columns: datasets.Names | None = None,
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
    count = partial(count_luts, devices.device(plan.device))
    rows, test = split_for_test(datasets.load(data, target=target, columns=columns), plan)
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
    found = score(trained.network, datasets.rows_for(trained.network, test, labelled=True)) if len(test) else None
    merits = {f"test_{name}": getattr(found, name, None) for name in ("accuracy", "balanced_accuracy", "r2")}
    network = trained.network.with_notes(**{name: value for name, value in merits.items() if value is not None})
    return Training(
        model=save(network, path),
        **merits,
        test_samples=len(test),
        samples_per_s=trained.samples_per_s,
        nodes=network.nodes,
        luts=count(network) if budget else None,
        network=network,
        test=test,
    )


def count_luts(device: devices.Device, network: Network) -> int:
    """The LUTs of the combinational core, as `report` counts them."""
    from lutsmith.fpga import closure, primitives

    return primitives.mapped(closure.Cores(network, device).netlist(0), device.fabric).luts.total()


def split_for_test(dataset: datasets.Dataset, recipe: Recipe) -> tuple[datasets.Dataset, datasets.Dataset]:
    """The rows to train on and the rows to test on."""
    if dataset.test is not None:
        return dataset, dataset.test
    kept, held = hold_out(objective_for(dataset, recipe), _TEST_SHARE, recipe.seed)
    return dataset.take(kept), dataset.take(held)
