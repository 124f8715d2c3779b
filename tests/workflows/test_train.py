"""`lutsmith train`."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lutsmith
from lutsmith.model.sources import shipped
from lutsmith.train.learner import Learner
from lutsmith.train.recipe import make_recipe, read_toml

QUICK = "--layers", "120,60", "--epochs", "10"
RECIPES = [path for path in sorted(Path(__file__).parents[2].glob("train/*.toml")) if "env" not in read_toml(path)]


def test_digits_by_default(cli, tmp_path):
    result = cli("train", "digits", "-o", tmp_path / "m.safetensors", "--json").json
    assert result["test_accuracy"] >= 0.96
    assert result["samples_per_s"] > 0
    assert cli("eval", result["model"], "digits", "--json").json["accuracy"] == result["test_accuracy"]
    assert list(tmp_path.iterdir()) == [tmp_path / "m.safetensors"]


def test_flags_override_the_recipe_and_the_notes_repeat_the_run(cli, tmp_path):
    recipe = tmp_path / "r.toml"
    recipe.write_bytes(
        b"\xef\xbb\xbflayers = [50, 20]\r\nlut_inputs = 3\r\nepochs = 2\r\n[encoder]\r\nthresholds = 2\r\n"
    )
    outcome = cli("train", "digits", "-o", tmp_path / "m", "--recipe", recipe, "--lut-inputs", 5, "--no-augment")
    network = lutsmith.load(tmp_path / "m")
    assert [layer.wiring.shape for layer in network.layers] == [(50, 5), (20, 5)]
    assert max(feature.bits for feature in network.encoder.features) == 2
    assert "loss" in outcome.err and "validation" in outcome.err and "Test accuracy" in outcome.out
    assert lutsmith.train_model("digits", tmp_path / "again", recipe=network.notes["recipe"]).network == network


def test_a_file_gets_a_test_split_that_training_never_sees(tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 12)), rng.choice(["cat", "dog"], 200)
    result = lutsmith.train_model(
        (x, y), tmp_path / "m", layers=(200, 100), lut_inputs=6, epochs=150, validation=0, noise=0
    )
    assert result.test_samples == 40
    assert result.test_accuracy < 0.75 < (result.network.predict(x) == y).mean()


@pytest.mark.parametrize(("device", "luts", "method"), [("xc7", 250, "hard"), ("ecp5-25f", 300, "softmax")])
def test_training_to_an_area(cli, tmp_path, device, luts, method):
    flags = "--max-luts", luts, "--device", device, "--method", method, "--epochs", 20, "--json"
    result = cli("train", "digits", "-o", tmp_path / "m", *flags).json
    assert 0.85 * luts < result["luts"] <= luts
    assert result["test_accuracy"] > 0.6
    if device == "xc7":
        assert lutsmith.report(tmp_path / "m", device=device).luts == result["luts"]


@pytest.mark.parametrize(
    ("recipe", "named"),
    [
        ("lut_inputs = 9", "lut_inputs"),
        ("layers = [100, 55]", "layers: the last layer's 55 nodes do not split evenly into 10"),
        ("layers = []", "layers"),
        ('layers = "ten"', "layers"),
        ("layers = [4000000, 4000000]", "layers"),
        ("convolutions = [{channels = 4, kernel = 9}]", "a kernel of 9 is larger"),
        ("convolutions = [{channels = 4, kernel = 7, pool = 3}]", "a pool of 3 is larger"),
        ("convolutions = [{kernel = 3}]", "channels"),
        ("max_luts = 12", "max_luts: 12 is too few"),
        ('max_luts = 500\ndevice = "xc8"', '"xc7"'),
        ('wiring = "dense"\nlayers = [200000, 200000]', "wiring: a dense matrix"),
        ('method = "softmax"\nlut_inputs = 4', "lut_inputs"),
        ('method = "soft"', "method"),
        ("entropy = 0.1", "entropy"),
        ("epochs = 0", "epochs"),
        ("epochs = true", "epochs"),
        ("learning_rate = nan", "learning_rate"),
        ("epoch = 3", 'Did you mean "epochs"'),
        ("[warps]\nrotation = 3", 'Did you mean "rotate"'),
        ("[encoder]\nthreshold = 3", "encoder.threshold"),
        ("class_weight = {eleven = 2}", "class_weight"),
        ("layers = [", "not valid TOML"),
    ],
)
def test_an_impossible_recipe_is_refused_by_name(refused, tmp_path, recipe, named):
    (tmp_path / "r.toml").write_text(recipe)
    assert named in refused("train", "digits", "-o", tmp_path / "m", "--recipe", tmp_path / "r.toml")
    assert list(tmp_path.iterdir()) == [tmp_path / "r.toml"]


@pytest.mark.parametrize(
    ("arrays", "named"),
    [
        ({"x": np.eye(9), "y": np.zeros(9, int)}, "one class"),
        ({"x": np.eye(9)}, "no labels"),
        ({"x": np.eye(9) + np.where(np.arange(9) == 4, np.nan, 0), "y": np.arange(9) % 2}, "NaN"),
        ({"x": np.eye(99), "y": np.arange(99) / 7}, "--task regress"),
    ],
)
def test_bad_data_is_refused(refused, tmp_path, arrays, named):
    np.savez(tmp_path / "d.npz", **arrays)
    assert named in refused("train", tmp_path / "d.npz", "-o", tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_an_interrupted_run_keeps_its_best_model_and_harms_no_earlier_one(cli, refused, tmp_path, monkeypatch):
    model, descend = tmp_path / "m.safetensors", Learner.descend

    def stopping(learner, step, steps):
        if step == 80:
            raise KeyboardInterrupt
        descend(learner, step, steps)

    assert "no checkpoint" in refused("train", "digits", "-o", model, *QUICK, "--resume")
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "descend", stopping)
        assert cli("train", "digits", "-o", model, *QUICK).status == 130
        first = model.read_bytes()
        assert lutsmith.evaluate(model, "digits").accuracy > 0.7
        assert cli("train", "digits", "-o", model, *QUICK, "--seed", 1).status == 130
    assert model.read_bytes() == first
    assert lutsmith.load(tmp_path / "m.interrupted.safetensors").notes["recipe"]["seed"] == 1
    checkpoints = sorted(tmp_path.glob("*.checkpoint"))
    assert len(checkpoints) == 2
    assert "suffix" in refused("train", "digits", "-o", checkpoints[0])
    assert "Resuming from epoch 7" in cli("train", "digits", "-o", model, *QUICK, "--resume").err
    (left,) = tmp_path.glob("*.checkpoint")
    left.write_bytes(left.read_bytes()[:-9])
    assert "damaged" in refused("train", "digits", "-o", model, *QUICK, "--seed", 1)


def test_training_needs_neither_torch_nor_avx2(tmp_path):
    script = (
        "import sys, lutsmith\n"
        "result = lutsmith.train_model('digits', sys.argv[1], layers=(120, 60), lut_inputs=5, epochs=20, focus=1)\n"
        "assert result.test_accuracy > 0.85 and 'torch' not in sys.modules"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script, tmp_path / "m"], env=environment, check=True, timeout=600)


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.stem)
def test_a_shipped_model_was_trained_by_its_recipe(path):
    recipe = make_recipe(path)
    if path.stem in shipped():
        stated = make_recipe(lutsmith.load(path.stem).notes["recipe"])
        sized = {"layers"} if recipe.max_luts else set()
        assert all(getattr(stated, name) == value for name, value in recipe.given().items() if name not in sized)


@pytest.mark.parametrize(
    ("name", "least", "luts"), [("mnist-small", 0.979, 700), ("mnist", 0.985, 1000), ("mnist-medium", 0.989, 1600)]
)
def test_a_shipped_model_has_the_accuracy_and_area_that_it_states(data_folder, name, least, luts):
    assert lutsmith.evaluate(name, "mnist").accuracy == lutsmith.load(name).notes["test_accuracy"] >= least
    assert lutsmith.report(name, device="xc7").luts <= luts
