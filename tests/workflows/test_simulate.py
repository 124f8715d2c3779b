import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lutsmith.errors import ToolError, ToolTimeout
from lutsmith.logic.lower import lower
from lutsmith.logic.pipeline import pipeline
from lutsmith.model import ClassHead, Encoder, Feature, Layer, Network, ValueHead
from lutsmith.sim import random_vectors, running, simulators
from lutsmith.workflows import simulate as workflow
from lutsmith.workflows.simulate import simulate, simulated_core
from tests.circuits import controller, each_simulator, needs, saved, with_flipped_bit
from tests.networks import networks, random_network

ALL = "icarus", "verilator", "amaranth"


@needs("icarus")
@settings(max_examples=15)
@given(networks(), st.integers(0, 3))
def test_generated_networks_agree_with_their_verilog(network, stages):
    result = simulate(network, vectors=100, stages=stages, simulator="icarus")
    assert (result.mismatches, result.latency_cycles) == (0, stages), result.faults


@settings(max_examples=25)
@given(networks(), st.integers(0, 3))
def test_generated_networks_agree_in_amaranths_simulator(network, stages):
    result = simulate(network, vectors=20, stages=stages, simulator="amaranth")
    assert (result.mismatches, result.latency_cycles) == (0, stages), result.faults


def test_every_row_of_a_file_is_taken_unless_vectors_says_otherwise(cli, tmp_path):
    network = random_network()
    model = saved(network, tmp_path)
    np.savez(tmp_path / "rows.npz", x=random_vectors(network, 37))
    for option, vectors in ((), 37), (("--vectors", 5), 5), (("--vectors", 50), 50):
        outcome = cli("sim", model, tmp_path / "rows.npz", "--stages", 2, *option, "--json")
        wanted = {"vectors": vectors, "mismatches": 0, "latency_cycles": 2, "latency_measured": True}
        assert outcome.status == 0 and wanted.items() <= outcome.json.items()


@each_simulator(*ALL)
def test_a_flipped_table_bit_exits_1(simulator, cli, tmp_path, monkeypatch):
    network = random_network()
    rows = random_vectors(network, 3, seed=7)
    np.savez(tmp_path / "rows.npz", x=rows)
    faulty = with_flipped_bit(lower(network), network.encoder.pack(rows[:1]))
    monkeypatch.setattr(workflow, "circuit", lambda *_, **__: faulty)
    outcome = cli("sim", saved(network, tmp_path), tmp_path / "rows.npz", "--simulator", simulator, "--json")
    assert outcome.status == 1 and outcome.json["mismatches"] > 0 and outcome.json["faults"]
    assert outcome.json["simulator"] == simulator


def test_a_circuit_that_is_late_fails_and_its_real_latency_is_told(monkeypatch):
    network = random_network()
    late = pipeline(lower(network), 3)
    object.__setattr__(late, "latency", 2)
    monkeypatch.setattr(workflow, "circuit", lambda *_, **__: late)
    result = simulate(network, vectors=30)
    assert (result.status, result.latency_cycles) == (1, 3)
    assert result.faults[0] == "the answers come after 3 clocks, not 2"


@each_simulator("icarus", "verilator")
def test_ports_of_6272_and_2112_bits_pass_whole(simulator):
    """Each action follows one pixel, from the first to the last."""
    encoder = Encoder([Feature(str(index), 8, (128,)) for index in range(784)])
    pixels = np.linspace(0, 783, 66, dtype=int)
    layer = Layer(np.stack([pixels, pixels], axis=1), np.tile([0, 1, 0, 1], (66, 1)))
    head = ValueHead(map(str, range(66)), np.tile([-(2**31), 2**31 - 1], (66, 1)), [1] * 66, [0] * 66)
    network = Network(encoder, [layer], head)
    codes = random_vectors(network, 10)
    with simulated_core(network, simulator=simulator) as core:
        actions = core.outputs(codes)["action"]
    np.testing.assert_array_equal(actions, np.where(codes[:, pixels] >= 128, 2**31 - 1, -(2**31)))


@each_simulator(*ALL)
def test_a_controller_is_stepped_one_row_at_a_time(simulator):
    network = controller()
    with simulated_core(network, stages=2, simulator=simulator) as core:
        for row in random_vectors(network, 10)[:, None]:
            np.testing.assert_array_equal(core.outputs(row)["action"], network.outputs(row)["action"])


@each_simulator("icarus", "amaranth")
def test_a_network_with_one_answer_passes_with_its_latency_unmeasured(simulator):
    network = Network(Encoder([Feature("a", 1, (1,))]), [Layer([[0, 0]] * 2, [[0] * 4, [1] * 4])], ClassHead("ab"))
    result = simulate(network, vectors=4, stages=2, simulator=simulator)
    assert (result.mismatches, result.latency_cycles) == (0, 2)


def test_without_a_simulator_amaranths_is_used_and_named(cli, refused, tmp_path, monkeypatch):
    monkeypatch.setattr(simulators, "find", lambda name: None)
    model = saved(random_network(), tmp_path)
    outcome = cli("sim", model, "--vectors", 10, "--json")
    assert (outcome.status, outcome.json["simulator"]) == (0, "amaranth") and "Amaranth" in outcome.err
    assert "apt install iverilog" in refused("sim", model, "--level", "board")
    assert "verilator is not installed" in refused("sim", model, "--simulator", "verilator")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--level", "gate"), 'unknown level "gate"'),
        (("--vectors", 0), "--vectors is 0"),
        (("--vectors", 10**12), "--vectors is"),
        (("--simulator", "vcs"), "unknown simulator"),
        (("--level", "board", "--simulator", "amaranth"), "cannot simulate Verilog"),
        (("--level", "board", "--board", "arty"), "unknown board"),
        (("--board", "ulx3s-85f"), "--level board"),
        (("--time-limit", "nan"), "--time-limit"),
        (("digits",), "takes 6 features"),
    ],
)
def test_bad_input_is_refused(options, cause, refused, tmp_path):
    assert cause in refused("sim", saved(random_network(), tmp_path), *options)


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [("import time; time.sleep(60)", ToolTimeout, "limit of 1 s"), ("print('no licence')", ToolError, "no licence")],
)
def test_a_simulator_that_hangs_or_stops_is_reported(script, error, message):
    program = simulators.Program("icarus", "core", (sys.executable, "-c", script))
    with pytest.raises(error, match=message), running.cocotb_trace(program, 1 if error is ToolTimeout else 60):
        pass
