import json
import subprocess
import sys

import numpy as np
import pytest

import lutsmith
from lutsmith.model import ClassHead, Encoder, Feature, Layer, Network
from lutsmith.tools import cache, yowasp
from lutsmith.workflows.circuit import routed_circuit
from tests.circuits import saved
from tests.networks import random_network

NETWORK = random_network(sizes=(30, 45), pins=6)


@pytest.fixture
def model(tmp_path):
    return saved(NETWORK, tmp_path)


def test_a_flat_core_is_counted_as_nextpnr_counts_it_and_timed_between_registers(cli, model):
    outcome = cli("report", model, "--json")
    report = outcome.json
    assert (outcome.status, report["routed"], report["latency_cycles"], report["ffs"]) == (0, True, 0, 0)
    assert report["latency_ns"] == pytest.approx(1000 / report["fmax_mhz"])
    assert sum(step["delay_ns"] for step in report["critical_path"]) == pytest.approx(report["latency_ns"], abs=0.3)
    assert report["critical_path"][0]["name"].startswith("in_x_")
    assert report["luts"] == sum(report["luts_by_part"].values())
    assert min(report["luts_by_part"].values()) > 0

    cells = json.loads(routed_circuit(NETWORK)[1].read_text())["modules"]["top"]["cells"]
    assert report["luts"] == sum(c["type"] == "TRELLIS_COMB" and "$PACKER" not in name for name, c in cells.items())


def test_power_follows_the_data_and_says_what_it_is(cli, model, tmp_path):
    np.savez(tmp_path / "still.npz", x=np.full((20, 6), 7))
    busy = cli("report", model, "--json").json
    still = cli("report", model, "--data", tmp_path / "still.npz", "--coefficient", "static_mw=50", "--json").json
    assert "random" in busy["power"]["inputs"]
    assert min(busy["power"]["logic_mw"], busy["power"]["routing_mw"]) > 0
    assert busy["energy_nj"] == pytest.approx(busy["power_mw"] / busy["fmax_mhz"])
    assert (still["power_mw"], still["dynamic_energy_nj"]) == (50, 0)
    assert "an estimate on 2,048 seeded random inputs" in cli("report", model).out


def test_a_repeated_build_runs_no_tool_and_a_new_tool_builds_again(model, monkeypatch):
    first = lutsmith.report(model)
    monkeypatch.setattr(yowasp, "run", lambda *arguments, **options: pytest.fail("a tool ran"))
    assert lutsmith.report(model) == first
    monkeypatch.setattr(yowasp.Tool, "identity", "another version")
    with pytest.raises(pytest.fail.Exception, match="a tool ran"):
        lutsmith.report(model)


def test_a_clock_gets_the_fewest_stages_that_meet_it(cli, tmp_path):
    model = saved(random_network(), tmp_path)
    report = cli("report", model, "--clock", 180, "--json").json
    stages = report["latency_cycles"]
    assert report["timing_met"]
    assert report["fmax_mhz"] >= 180
    assert report["latency_ns"] == pytest.approx(stages * 1000 / report["fmax_mhz"])
    assert cli("report", model, "--stages", stages - 1, "--json").json["fmax_mhz"] < 180
    assert cli("export", model, "-o", tmp_path / "core.v", "--clock", 180, "--json").json["latency_cycles"] == stages


def test_a_clock_that_cannot_be_met_exits_1_with_the_best_and_its_path(cli, tmp_path):
    model = saved(random_network(), tmp_path)
    outcome = cli("report", model, "--clock", 2000, "--json")
    assert (outcome.status, outcome.json["routed"], outcome.json["timing_met"]) == (1, True, False)
    assert 200 < outcome.json["fmax_mhz"] < 2000
    assert outcome.json["critical_path"]
    outcome = cli("export", model, "-o", tmp_path / "core.v", "--clock", 2000)
    assert outcome.status == 1
    assert "best clock reached" in outcome.err
    assert "critical path" in outcome.err
    assert not (tmp_path / "core.v").exists()


def test_a_tool_out_of_time_gives_no_timing_and_leaves_nothing_in_the_cache(cli, model):
    outcome = cli("report", model, "--seed", 77, "--time-limit", 0.05, "--json")
    assert (outcome.status, outcome.json["routed"], outcome.json["fmax_mhz"]) == (1, False, None)
    assert outcome.json["luts"] > 0
    assert "within its limit" in outcome.json["fault"]
    assert not list(cache.root().glob("*/partial-*"))


def test_xc7_is_counted_and_not_routed(cli, model):
    outcome = cli("report", model, "--device", "xc7", "--stages", 2, "--json")
    report = outcome.json
    assert (outcome.status, report["routed"], report["fmax_mhz"], report["latency_ns"]) == (0, False, None, None)
    assert report["luts"] == sum(count for kind, count in report["primitives"].items() if kind.startswith("LUT"))
    assert (report["ffs"], report["latency_cycles"]) == (report["primitives"]["FDRE"], 2)


def test_ice40_logic_cells_are_nextpnrs():
    network = random_network()
    report = lutsmith.report(network, device="ice40-up5k", stages=3)
    cells = json.loads(routed_circuit(network, device="ice40-up5k", stages=3)[1].read_text())["modules"]["top"]["cells"]
    assert report.luts == sum(c["type"] == "ICESTORM_LC" and name.startswith("core.") for name, c in cells.items())


def test_two_builds_at_once_agree(tmp_path):
    command = [sys.executable, "-m", "lutsmith", "report", saved(random_network(5), tmp_path), "--json"]
    builds = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(build.communicate()[0]) for build in builds)
    assert first["routed"]
    assert first == second


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--device", "ecp5-26f"], 'Did you mean "ecp5-25f"'),
        (["--clock", "0"], "--clock is 0"),
        (["--clock", "nan"], "--clock is nan"),
        (["--clock", "100e6"], "in MHz"),
        (["--stages", "-1"], "--stages is -1"),
        (["--time-limit", "0"], "--time-limit is 0"),
        (["--coefficient", "lut=1"], 'Did you mean "lut_pj"'),
        (["--coefficient", "lut_pj"], "NAME=NUMBER"),
        (["--coefficient", "lut_pj=-1"], "from 0 up"),
        (["--data", "digits"], "takes 6 features"),
    ],
)
def test_bad_options_are_refused(refused, model, options, cause):
    assert cause in refused("report", model, *options)


def test_a_design_too_large_is_refused_before_any_tool_runs(refused, tmp_path, monkeypatch):
    monkeypatch.setattr(yowasp, "run", lambda *arguments, **options: pytest.fail("a tool ran"))
    model = saved(random_network(features=500, sizes=(4000, 2400)), tmp_path)
    assert "smallest device that holds it is ecp5-25f" in refused("report", model, "--device", "ice40-up5k")
    assert "too large" in refused("bitstream", model, "--board", "icebreaker", "-o", tmp_path / "top.bin")
    assert list(tmp_path.iterdir()) == [model]


@pytest.mark.parametrize("device", ["ecp5-25f", "ice40-up5k"])
def test_a_constant_network_has_no_luts(device):
    constants = Layer([[0, 0]] * 2, [[0] * 4, [1] * 4])
    report = lutsmith.report(Network(Encoder([Feature("a", 1, (1,))]), [constants], ClassHead("ab")), device=device)
    assert (report.luts, report.routed) == (0, True)
