import json
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given

from lutsmith.model import file, load, save
from tests.networks import networks, random_codes, random_network

FILES = Path(__file__).parent / "files"
ANSWERS = json.loads((FILES / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_file_gives_the_answers_it_always_gave(name):
    network, known = load(FILES / f"{name}.safetensors"), ANSWERS[name]
    values = np.array(known["values"], float)
    assert network.digest == known["digest"]
    assert network.scores(network.encoder.quantise(values)).tolist() == known["scores"]
    assert network.predict(values).tolist() == known["answers"]


def test_the_released_files_cover_the_format():
    classes, values = (load(FILES / f"v1-{head}.safetensors") for head in ("classes", "values"))
    assert {f.kind for f in classes.encoder.features} == {"integer", "real", "date", "float32", "category"}
    assert {layer.pins for layer in classes.layers + values.layers} == {2, 3, 4, 5, 6}
    assert classes.layers[-1].wiring.min() < classes.encoder.bits
    assert classes.notes == {"target": "grade"}
    assert values.encoder.image.planes == ("brightness", "saturation")


@given(networks())
def test_a_saved_network_comes_back(tmp_path_factory, network):
    path = save(network.with_notes(why=["a", 1]), tmp_path_factory.getbasetemp() / "round.safetensors")
    again, codes = load(path), random_codes(network.encoder, 20)
    assert (again, again.encoder, again.notes) == (network, network.encoder, {"why": ["a", 1]})
    assert np.array_equal(again.scores(codes), network.scores(codes))
    assert file.to_bytes(again) == path.read_bytes()


@pytest.fixture
def saved(tmp_path):
    return save(random_network(), tmp_path / "model.safetensors")


def rewrite(path, change):
    with safetensors.safe_open(path, "numpy") as opened:
        document = json.loads(opened.metadata()["lutsmith"])
    tensors = safetensors.numpy.load_file(path)
    change(document, tensors)
    path.write_bytes(safetensors.numpy.save(tensors, {"lutsmith": json.dumps(document)}))


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_a_cut_file_is_refused(refused, saved, kept):
    saved.write_bytes(saved.read_bytes()[:kept])
    assert "cut short" in refused("info", saved)


def test_foreign_files_are_refused(refused, tmp_path):
    path = tmp_path / "other.safetensors"
    path.write_bytes(safetensors.numpy.save({"weight": np.zeros(3)}))
    assert "another program" in refused("info", path)
    path.write_text("a,b\n1,2\n" * 10)
    assert "not a lutsmith model" in refused("info", path)
    assert "a folder" in refused("info", tmp_path)
    assert "no such model file" in refused("info", tmp_path / "absent")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda document, _: document.update(version=2), "version is 2, newer"),
        (lambda document, _: document.pop("network"), "damaged"),
        (lambda document, _: document["network"]["features"][0].update(width=5), "checksum"),
        (lambda _, tensors: tensors.update(tables0=tensors["tables0"] ^ np.uint64(1)), "checksum"),
        (lambda _, tensors: tensors.pop("wiring1"), "checksum"),
    ],
)
def test_a_changed_file_is_refused(refused, saved, change, cause):
    rewrite(saved, change)
    assert cause in refused("info", saved)
