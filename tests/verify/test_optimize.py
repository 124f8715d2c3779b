from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

import lutsmith
from lutsmith.logic import aiger
from lutsmith.logic.lower import lower
from lutsmith.model import ClassHead, Encoder, Feature, Layer, Network, save
from lutsmith.verify import shrink
from lutsmith.verify.worker import Clock
from tests.networks import networks, random_codes, random_network


def outputs(graph, x):
    return graph.netlist().evaluate(x)["outputs"].tolist()


def with_last(network, wiring, tables):
    return replace(network, layers=(*network.layers[:-1], Layer(wiring, tables)))


def needle():
    """Two networks that differ on one value of a 30-bit field, which no simulation meets."""
    encoder = Encoder([Feature("wide", 30, (123_456_789, 123_456_790))])
    return [Network(encoder, [Layer([[0, 1]] * 2, [[0] * 4, [0, one, 0, 1]])], ClassHead("ab")) for one in (0, 1)]


@settings(max_examples=20)
@given(networks())
def test_our_own_steps_keep_the_function(network):
    netlist, x = lower(network), network.encoder.pack(random_codes(network.encoder, 500))
    graph = shrink.with_shared_adders(shrink.without_impossible(netlist, network.encoder, Clock(60)))
    assert outputs(graph, x) == outputs(aiger.from_netlist(netlist), x)


def test_a_gate_on_two_thresholds_of_one_feature_goes():
    encoder = Encoder([Feature("f", 8, (37, 201))])
    network = Network(encoder, [Layer([[0, 1]] * 2, [[0, 0, 1, 0], [0, 0, 0, 1]])], ClassHead("ab"))
    simpler = shrink.without_impossible(lower(network), encoder, Clock(60))
    assert not [cell for cell in simpler.cells if cell.part == "nodes"]


def test_a_model_shrinks_and_stays_equal(cli, tmp_path):
    network, model, small = random_network(sizes=(40, 36), pins=2), tmp_path / "m.safetensors", tmp_path / "small.aig"
    save(network, model)
    result = cli("optimize", model, "-o", small, "--json").json
    plain = cli("export", model, "-o", tmp_path / "plain.aag", "--json").json
    graph, x = aiger.read(small), network.encoder.pack(random_codes(network.encoder, 500))
    assert (result["before"], result["after"], result["equivalent"]) == (plain["and_gates"], len(graph.gates), True)
    assert result["after"] < 0.85 * result["before"]
    assert outputs(graph, x) == outputs(aiger.read(tmp_path / "plain.aag"), x)
    assert graph.output_names[0] == "label[0]" and (tmp_path / "small.aig.json").is_file()
    assert (
        cli("verify", "equal", model, small).status == cli("verify", "equal", small, tmp_path / "plain.aag").status == 0
    )


def test_a_published_circuit_shrinks(data_folder, tmp_path):
    result = lutsmith.optimize(data_folder / "aiger/ctrl.aig", tmp_path / "ctrl.aag")
    x = (np.arange(128)[:, None] >> np.arange(7) & 1).astype(np.uint8)
    assert result.equivalent and result.after < result.before == 174
    assert outputs(aiger.read(result.output), x) == outputs(aiger.read(data_folder / "aiger/ctrl.aig"), x)


def test_a_wrong_result_is_not_written(tmp_path, monkeypatch):
    first, second = needle()
    monkeypatch.setattr(shrink, "by_abc", lambda *_: aiger.from_netlist(lower(second)))
    result = lutsmith.optimize(first, tmp_path / "wrong.aig")
    assert (result.equivalent, result.status, list(tmp_path.iterdir())) == (False, 1, [])
    assert lutsmith.optimize(first, tmp_path / "late.aig", time_limit=1e-9).status == 3
    assert not list(tmp_path.iterdir())


def test_one_differing_input_is_found(cli, tmp_path):
    first, second = needle()
    assert lutsmith.verify_equal(first, second).witness.x == [123_456_789]
    assert lutsmith.verify_equal(first, second, labels=True).witness.outputs == [{"label": [0]}, {"label": [1]}]
    for name, network in zip("ab", (first, second), strict=True):
        (tmp_path / f"{name}.aig").write_bytes(aiger.encode(aiger.from_netlist(lower(network))))
    outcome = cli("verify", "equal", tmp_path / "a.aig", tmp_path / "b.aig", "--json")
    assert (outcome.status, int(outcome.json["witness"]["bits"][::-1], 2)) == (1, 123_456_789)
    assert "label[0]" in cli("verify", "equal", tmp_path / "a.aig", tmp_path / "b.aig").out


def test_a_rare_difference_survives_abc(tmp_path):
    encoder = Encoder([Feature("wide", 30, (123_456_789, 123_456_790)), *random_network().encoder.features])
    body = random_network(features=5, thresholds=4, sizes=(30, 12))
    network, last = Network(encoder, body.layers, body.head), body.layers[-1]
    pair = [
        with_last(network, [[0, 1, 1, 1], *last.wiring[1:]], [[0, one] + [0] * 13 + [1], *last.tables[1:]])
        for one in (0, 1)
    ]
    (tmp_path / "b.aig").write_bytes(aiger.encode(aiger.from_netlist(lower(pair[1]))))
    assert lutsmith.verify_equal(pair[0], tmp_path / "b.aig").witness.x[0] == 123_456_789


def test_models_are_equal_in_any_order_of_votes_and_by_label_at_any_size():
    network = random_network(sizes=(300, 600))
    last, order = network.layers[-1], np.arange(600).reshape(3, -1)[:, ::-1].ravel()
    assert lutsmith.verify_equal(network, with_last(network, last.wiring[order], last.tables[order])).equivalent
    network = random_network(features=2, sizes=(4, 6), pins=2)
    doubled = with_last(network, *(array.repeat(2, axis=0) for array in vars(network.layers[-1]).values()))
    assert [lutsmith.verify_equal(network, doubled, labels=labels).equivalent for labels in (False, True)] == [
        False,
        True,
    ]


def test_ports_match_by_name(tmp_path):
    (tmp_path / "a.aag").write_text("aag 3 2 0 2 1\n2\n4\n6\n2\n6 2 5\ni0 a\ni1 b\no0 p\no1 q\n")
    (tmp_path / "b.aag").write_text("aag 3 2 0 2 1\n2\n4\n4\n6\n6 4 3\ni0 b\ni1 a\no0 q\no1 p\n")
    assert lutsmith.verify_equal(tmp_path / "a.aag", tmp_path / "b.aag").equivalent


@pytest.mark.parametrize(
    ("content", "cause"), [("aag 1 0 1 1 0\n2 3\n2\n", "latches"), ("aig 3 2 0 1 1\n6\n", "cut short")]
)
def test_a_bad_circuit_is_refused(refused, tmp_path, content, cause):
    (tmp_path / "bad.aig").write_text(content)
    assert cause in refused("optimize", tmp_path / "bad.aig", "-o", tmp_path / "out.aig")
    assert cause in refused("verify", "equal", tmp_path / "bad.aig", tmp_path / "bad.aig")


def test_unlike_ports_and_outputs_are_refused(refused, tmp_path):
    (tmp_path / "a.aag").write_text("aag 1 1 0 1 0\n2\n2\n")
    assert "is an input" in refused("optimize", tmp_path / "a.aag", "-o", tmp_path / "a.aag")
    assert ".aig or .aag" in refused("optimize", tmp_path / "a.aag", "-o", tmp_path / "a.v")
    with pytest.raises(lutsmith.InputError, match="1 inputs and the second 24"):
        lutsmith.verify_equal(tmp_path / "a.aag", random_network())
    with pytest.raises(lutsmith.InputError, match='features differ at "0"'):
        lutsmith.verify_equal(random_network(), random_network(width=5))
