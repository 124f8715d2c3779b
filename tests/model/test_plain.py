import numpy as np
import pytest

from lutsmith.errors import InputError
from lutsmith.model import ClassHead, Encoder, Feature, Layer, Network, load, plain
from tests.networks import random_codes

# Class 0 votes for "bit 0 and not bit 3", and class 1 for "bit 1 or bit 2".
ARRAYS = {
    "input_bits": 4,
    "thresholds": [[2, 9], [4, 12]],
    "wiring0": [[0, 3], [1, 2]],
    "tables0": [[0, 1, 0, 0], [0, 1, 1, 1]],
    "classes": 2,
}


def write(folder, **changes):
    np.savez(folder / "net.npz", **{key: value for key, value in (ARRAYS | changes).items() if value is not None})
    return folder / "net.npz"


def test_bit_order_thresholds_and_ties(tmp_path):
    network = load(write(tmp_path))
    x = np.array([[1, 0], [2, 3], [2, 4], [2, 12], [9, 0]])
    assert network.scores(x).tolist() == [[0, 0], [1, 0], [1, 1], [0, 1], [1, 1]]
    assert network.predict(x).tolist() == [0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"wiring0": [[0, 4], [1, 2]]}, "node 0: pin 1 reads 4, out of the range 0 to 3"),
        ({"wiring0": [[0, 3], [-1, 2]]}, "reads -1"),
        ({"wiring1": [[0, 2], [0, 1]], "tables1": ARRAYS["tables0"]}, "layer 1, node 0"),
        ({"wiring0": [[0, 1.5], [1, 2]]}, "whole number"),
        ({"classes": 3}, "do not split evenly into 3 classes"),
        ({"classes": 1}, "at least two classes"),
        ({"classes": [2, 2]}, "one number"),
        ({"classes": 10**9}, "limit"),
        ({"tables0": [[0, 2, 0, 0], [0, 1, 1, 1]]}, "not 0 or 1"),
        ({"tables0": [[0, 1], [0, 1]]}, "must be shaped (2, 4)"),
        ({"wiring0": np.zeros((2, 7), int), "tables0": np.zeros((2, 128), int)}, "7 pins"),
        ({"thresholds": [[2, np.nan], [4, 12]]}, "thresholds holds nan"),
        ({"thresholds": [2, 9]}, "shaped (features, thresholds)"),
        ({"thresholds": None}, 'no array "thresholds"'),
        ({"input_bits": 0}, "0 bits wide"),
        ({"wiring2": [[0, 1]]}, 'no "wiring1"'),
        ({"classes": np.array({}, object)}, "plain arrays"),
    ],
)
def test_a_bad_network_is_refused_and_nothing_is_written(refused, tmp_path, changes, cause):
    assert cause in refused("import", write(tmp_path, **changes), "-o", tmp_path / "model.safetensors")
    assert [path.name for path in tmp_path.iterdir()] == ["net.npz"]


def test_a_cut_file_is_refused(refused, tmp_path):
    path = write(tmp_path)
    path.write_bytes(path.read_bytes()[:-30])
    assert "cut short" in refused("info", path)


@pytest.mark.parametrize("seed", range(5))
def test_export_keeps_the_scores_of_uneven_fields_and_skip_wiring(tmp_path, seed):
    rng = np.random.default_rng(seed)
    encoder = Encoder([Feature("a", 2, (1, 4, 9)), Feature("b", 5, (20,)), Feature("c", 3)])
    shapes = [(4, 5, 2), (9, 4, 6), (13, 6, 3)]
    layers = [Layer(rng.integers(0, low, (n, k)), rng.integers(0, 2, (n, 2**k))) for low, n, k in shapes]
    network = Network(encoder, layers, ClassHead("xyz"))
    (tmp_path / "out.npz").write_bytes(plain.to_bytes(network))
    codes = random_codes(encoder, 200)
    assert np.array_equal(load(tmp_path / "out.npz").scores(codes), network.scores(codes))


def test_export_refuses_what_the_format_cannot_hold():
    encoder = Encoder([Feature("t", 4, (1,), signed=True)])
    with pytest.raises(InputError, match='"t" is not one'):
        plain.to_bytes(Network(encoder, [Layer([[0, 0]] * 2, [[0, 1, 1, 0]] * 2)], ClassHead((0, 1))))


@pytest.mark.parametrize(("name", "right"), [("1500-lut4", 9760), ("3000-lut4", 9829), ("1500-lut6", 9833)])
def test_the_benchmark_networks_score_exactly(cli, data_folder, tmp_path, name, right):
    source = data_folder.parent / "nets" / f"mnist-{name}.npz"
    if not source.is_file():
        pytest.skip(f"{source} is absent")
    model = cli("import", source, "-o", tmp_path / "model.safetensors", "--json").json["model"]
    result = cli("eval", model, "mnist", "--json").json
    assert (result["accuracy"], result["samples"]) == (right / 10_000, 10_000)
