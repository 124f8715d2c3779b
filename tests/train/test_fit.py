"""The training loop, on small data."""

import numpy as np
import pytest

from lutsmith import data
from lutsmith.errors import InputError
from lutsmith.model import Image, reference
from lutsmith.train import batches, checkpoint
from lutsmith.train.budget import Budget
from lutsmith.train.fit import Interrupted, fit, train
from lutsmith.train.learner import Learner
from lutsmith.train.objectives import Classes, hold_out
from lutsmith.train.recipe import Warps, make_recipe
from lutsmith.train.stage import Mode, Workspace

SMALL = {"layers": (120, 60), "epochs": 25, "focus": 1, "redraw_every": 20}


@pytest.fixture(scope="module")
def digits():
    return data.load("digits")


def accuracy(network, dataset):
    return (network.predict(data.values(dataset, network.encoder)) == dataset.y).mean()


RECIPES = [
    {},
    {"lut_inputs": 6, "focus": 4, "batch": 50, "weight_decay": 0.01, "smoothing": 0.05},
    {"wiring": "random", "layers": (400, 200)},
    {"wiring": "local", "reach": 0.3, "layers": (400, 200)},
    {"wiring": "centre", "layers": (400, 200)},
    {"wiring": "dense", "augment": False, "noise": 0.01},
    {"layers": (80, 60, 60), "residual": True, "area_cost": 0.02},
    {"learn_thresholds": True, "threshold_rate": 0.02},
    {"method": "relaxed", "lut_inputs": 3, "sharpen": 4, "entropy": 0.05, "gumbel": 0.2},
    {"method": "softmax", "layers": (300, 200), "freeze_undecided": 0.5, "pass_through": 1, "or_bias": 1, "squash": 3},
    {"method": "softmax", "layers": (300, 200), "straight_through": True},
    {"convolutions": [{"channels": 24, "kernel": 3, "pool": 2}], "layers": (200,), "epochs": 15},
    {
        "convolutions": [{"channels": 8, "kernel": 2, "depth": 2}],
        "method": "relaxed",
        "lut_inputs": 2,
        "layers": (300,),
        "sharpen": 4,
    },
    {"distil": 0.5},
]


@pytest.mark.parametrize("options", RECIPES, ids=str)
def test_each_method_learns_and_freezes_to_what_it_trained(digits, options):
    learner = Learner(digits, make_recipe(SMALL | options))
    network = train(learner).network
    assert accuracy(network, digits.test) > 0.8
    rows, x = next(learner.chunks(learner.training))
    codes = network.encoder.quantise(data.values(digits.take(rows), network.encoder))
    assert (learner.stage.forward(x, Workspace(Mode.FROZEN)).T[: len(rows)] == network.scores(codes)).all()


@pytest.mark.parametrize(
    "options",
    [
        {"learn_thresholds": True, "noise": 0.02, "batch": 77},
        {"method": "softmax", "entropy": 0.5, "batch": 77},
        {"method": "relaxed", "entropy": 0.5, "learn_thresholds": True},
    ],
    ids=str,
)
def test_the_torch_processor_gets_the_gradients_of_the_kernels(digits, options):
    fused, plain = (Learner(digits, make_recipe(SMALL | options, processor=name)) for name in ("cpu", "torch"))
    np.testing.assert_allclose(*(learner.gradients(learner.epoch()[0]) for learner in (fused, plain)), rtol=1e-4)
    for ours, theirs in zip(fused.parameters, plain.parameters, strict=True):
        if ours.learning:
            error, size = np.linalg.norm(ours.gradient - theirs.gradient), np.linalg.norm(theirs.gradient)
            assert error < (1e-3 if "method" in options else 0.05) * size


def test_the_torch_processor_trains(digits):
    assert accuracy(fit(digits, make_recipe(SMALL, processor="torch", epochs=12)).network, digits.test) > 0.7


def test_adam_is_torch_s_adamw():
    import torch

    from lutsmith.train.adam import adam_step
    from lutsmith.train.stage import Parameter

    rng = np.random.default_rng(0)
    ours = Parameter(rng.normal(size=(79, 7)), "tables")
    theirs = torch.nn.Parameter(torch.tensor(ours.value))
    optimiser = torch.optim.AdamW([theirs], lr=0.1, eps=1e-10, weight_decay=0.2)
    for step in range(1, 6):
        ours.gradient[:] = rng.normal(size=(79, 7))
        theirs.grad = torch.tensor(ours.gradient)
        adam_step([ours], step, {"tables": 0.1}, 0.2)
        optimiser.step()
    np.testing.assert_allclose(ours.value, theirs.detach().numpy(), atol=1e-5)


def test_a_seed_repeats_a_run_on_any_number_of_threads(digits):
    recipe = make_recipe(SMALL, epochs=6, focus=2, reach=0.3, learn_thresholds=True)
    one, three = (fit(digits, recipe.changed(threads=count)).network for count in (1, 3))
    assert one == three
    assert one.notes == three.notes
    assert one != fit(digits, recipe.changed(seed=1)).network


def interrupt_at(learner, last):
    descend = learner.descend

    def stopping(step, steps):
        if step == last:
            raise KeyboardInterrupt
        descend(step, steps)

    learner.descend = stopping
    return learner


@pytest.mark.parametrize("options", [{"learn_thresholds": True}, {"method": "softmax", "gumbel": 1, "sharpen": 3}])
def test_a_resumed_run_ends_as_an_unbroken_one(digits, tmp_path, options):
    recipe = make_recipe(SMALL | options, epochs=8)
    learner = interrupt_at(Learner(digits, recipe), 60)
    saved = checkpoint.path_for(tmp_path / "model.safetensors", learner)
    with pytest.raises(Interrupted) as caught:
        train(learner, saved)
    assert caught.value.network.notes["epoch"] <= checkpoint.read(saved).epoch == 5
    again = interrupt_at(Learner(digits, recipe), 1)
    assert checkpoint.path_for(tmp_path / "model.safetensors", again) == saved
    resumed, unbroken = train(again, saved), fit(digits, recipe)
    assert (resumed.network, resumed.history) == (unbroken.network, unbroken.history)
    assert not saved.exists()


def test_focus_keeps_the_mean_gradient(digits):
    learner = Learner(digits, make_recipe(SMALL, augment=False, focus=4, batch=32, wiring="random"))
    train(learner)
    rows, tables = learner.epoch()[0], learner.parameters[-1]

    def gradient(rows):
        learner.gradients(rows)
        return tables.gradient.copy()

    sampled = np.mean([gradient(rows) for _ in range(200)], axis=0)
    learner.recipe = learner.recipe.changed(focus=1)
    whole = np.mean([gradient(part) for part in np.split(rows, 4)], axis=0)
    assert np.linalg.norm(sampled - whole) < 0.1 * np.linalg.norm(whole)


@pytest.mark.parametrize("wiring", ["candidates", "dense"])
def test_revival_reads_every_node_and_changes_no_output(digits, wiring):
    learner = Learner(digits, make_recipe(SMALL, wiring=wiring, revive=False, epochs=10, wiring_rate=0.03))
    codes, before = digits.own(digits.whole), train(learner).network
    hidden, last = learner.stage.parts[-2:]
    assert np.count_nonzero(last.wiring.fan_out()) < 110
    for _ in range(3):
        last._revive(hidden, last.wiring)
    assert np.count_nonzero(last.wiring.fan_out()) == 120
    assert (learner.freeze().scores(codes) == before.scores(codes)).all()


def test_the_area_cost_leaves_more_nodes_unread(digits):
    networks = (fit(digits, make_recipe(SMALL, revive=False, area_cost=cost)).network for cost in (0, 0.2))
    free, charged = (len(np.unique(network.layers[-1].wiring)) for network in networks)
    assert charged < 0.8 * free


def test_near_wiring_stays_within_its_reach():
    rng = np.random.default_rng(0)
    images = data.load((rng.integers(256, size=(300, 20, 20), dtype=np.uint8), rng.integers(2, size=300)))
    network = fit(images, make_recipe(SMALL, reach=0.1, encoder={"thresholds": 1})).network
    for axis in np.divmod(network.layers[0].wiring, 20):
        assert 3 <= np.ptp(axis, axis=1).max() <= 5


def test_a_learned_threshold_finds_the_boundary():
    x = np.random.default_rng(0).uniform(0, 10, (3000, 1))
    recipe = make_recipe(layers=(8,), epochs=30, noise=0, encoder={"thresholds": 1, "method": "quantile"})
    dataset = data.load((x, x[:, 0] > 6.7))
    assert accuracy(fit(dataset, recipe.changed(learn_thresholds=False)).network, dataset) < 0.95
    assert accuracy(fit(dataset, recipe.changed(learn_thresholds=True, threshold_rate=0.02)).network, dataset) > 0.98


def test_regression():
    x = np.random.default_rng(0).normal(size=(2000, 3))
    y = np.stack([100 + 5 * x[:, 0] - 3 * abs(x[:, 1]), x[:, 2] * 1e-3], axis=1)
    network = fit(data.load((x, y)), make_recipe(task="regress", layers=(128, 64), epochs=40)).network
    assert (((network.predict(x) - y) ** 2).mean(axis=0) < 0.15 * y.var(axis=0)).all()


def test_weights_move_the_boundary():
    rng = np.random.default_rng(0)
    y = (rng.random(3000) < 0.1).astype(int)
    x = rng.normal(size=(3000, 2)) + y[:, None]
    dataset, recipe = data.load((x, y)), make_recipe(layers=(32, 32), epochs=15, class_weight={0: 1})

    def recall(recipe, **options):
        return fit(dataset, recipe, **options).network.predict(x[y == 1]).mean()

    assert recall(recipe) < 0.4
    assert recall(recipe.changed(class_weight="balanced")) > 0.6
    assert recall(recipe.changed(class_weight={"1": 9})) > 0.6
    assert recall(recipe, weights=1 + 8 * y) > 0.6
    with pytest.raises(InputError, match="weights"):
        recall(recipe, weights=-y)


def test_levels_give_the_encoder_s_bits():
    import pandas as pd

    rng = np.random.default_rng(0)
    gaps = np.where(rng.random(90) < 0.2, np.nan, rng.normal(size=90))
    frame = pd.DataFrame(
        {"a": gaps, "b": rng.choice(list("xyz"), 90), "c": rng.integers(-900, 900, 90), "y": np.arange(90) % 2}
    )
    for learned in (False, True):
        dataset = data.load(frame, target="y")
        learner = Learner(dataset, make_recipe(layers=(8,), epochs=20, learn_thresholds=learned, threshold_rate=0.3))
        encoder = train(learner).network.encoder
        x = batches.take(learner.coding.of(dataset), np.arange(96) % 90, Workspace())
        expected = reference.encode(encoder, encoder.quantise(data.values(dataset, encoder)))
        assert (learner.thresholds.forward(x, Workspace())[:, :90] == expected).all()
        assert (expected[0] == ~np.isnan(gaps)).all()


def test_warps_resample_as_scipy_does():
    from scipy.ndimage import map_coordinates

    rng, image = np.random.default_rng(0), Image(9, 7, ("a", "b"))
    x = rng.integers(256, size=(9 * 7 * 2, 32), dtype=np.uint8)
    still, mirror = (Warps(shift=0, rotate=0, scale=0, flip=flip) for flip in (False, True))
    assert (batches.Warper(image, still, 1, rng)(x, Workspace()) == x).all()
    flipped = x.reshape(9, 7, 2, 32)[:, ::-1].reshape(x.shape)
    outcomes = [(batches.Warper(image, mirror, 1, rng)(x, Workspace()) == flipped).all() for _ in range(12)]
    assert 0 < sum(outcomes) < 12
    warper = batches.Warper(image, Warps(shift=0.2, rotate=30, elastic=0.1), 1, rng)
    words = warper.maps[0]
    places = np.divmod(words >> 14, 7) + np.array([words >> 7 & 127, words & 127]) / 64
    expected = map_coordinates(x.reshape(9, 7, 2, 32)[:, :, 1, 5].astype(float), places, order=1)
    assert abs(warper(x, Workspace()).reshape(9, 7, 2, 32)[:, :, 1, 5] - expected).max() <= 1


def test_holding_out_is_stratified_and_leaves_each_class_a_row():
    y = np.repeat([0, 1, 2], [500, 100, 1])
    kept, held = hold_out(Classes(data.load((np.arange(601.0)[:, None], y))), 0.2, 0)
    assert sorted([*kept, *held]) == list(range(601))
    assert np.bincount(y[held], minlength=3).tolist() == [100, 20, 0]


@pytest.mark.parametrize("method", ["hard", "relaxed", "softmax"])
def test_pruning_holds_a_budget_and_spreads_over_the_classes(digits, method):
    def varying(layer):
        return layer.tables.min(axis=1) < layer.tables.max(axis=1)

    learner = Learner(digits, make_recipe(SMALL, method=method, layers=(200, 100)))
    budget = Budget(learner, 300, lambda network: sum(varying(layer).sum() for layer in network.layers))
    budget.luts = 200
    network = train(learner, budget=budget).network
    assert 185 <= budget.count(network) <= 200
    assert np.ptp(varying(network.layers[-1]).reshape(10, -1).sum(axis=1)) <= 3
    assert accuracy(network, digits.test) > 0.8
