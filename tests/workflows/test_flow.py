import numpy as np
import pytest

import lutsmith
from lutsmith.fpga import closure
from tests.circuits import saved, with_flipped_bit
from tests.networks import random_network

TINY = "--layers", "12,6", "--epochs", 2


@pytest.fixture
def rows(tmp_path):
    x = np.random.default_rng(0).integers(0, 16, (200, 4))
    np.savez(tmp_path / "rows.npz", x=x, y=x[:, 0] > 7)
    return tmp_path / "rows.npz"


def test_digits_go_to_a_checked_bitstream(cli, tmp_path):
    outcome = cli("flow", "digits", "-o", tmp_path / "digits", "--json")
    flow = outcome.json
    assert (outcome.status, flow["vectors"], flow["mismatches"], flow["timing_met"]) == (0, 360, 0, True)
    assert flow["test_accuracy"] == lutsmith.evaluate(flow["model"], "digits").accuracy >= 0.96
    assert flow["fmax_mhz"] >= flow["clock_mhz"] == 25
    assert "rows of the data" in flow["power"]["inputs"]
    assert b"LFE5U-25F" in (tmp_path / "digits" / "top.bit").read_bytes()[:100]
    assert {"core.v", "core.v.json", "core.il"} < {path.name for path in (tmp_path / "digits").iterdir()}


def test_a_core_that_fails_its_bench_gets_no_bitstream(cli, rows, tmp_path, monkeypatch):
    right = closure.Cores.netlist

    def faulty(cores, stages):
        return with_flipped_bit(right(cores, stages), np.zeros((1, cores.network.encoder.width), np.uint8))

    monkeypatch.setattr(closure.Cores, "netlist", faulty)
    outcome = cli("flow", rows, "-o", tmp_path / "out", *TINY, "--json")
    assert (outcome.status, outcome.json["bitstream"]) == (1, None)
    assert outcome.json["mismatches"] > 0
    assert not (tmp_path / "out" / "top.bit").exists()


def test_a_missed_clock_gives_no_bitstream_and_harms_no_earlier_one(cli, tmp_path):
    (tmp_path / "top.bit").write_text("earlier")
    options = "--clock", 400, "--stages", 0, "--json"
    outcome = cli("bitstream", saved(random_network(), tmp_path), "-o", tmp_path / "top.bit", *options)
    assert (outcome.status, outcome.json["timing_met"], outcome.json["bitstream"]) == (1, False, None)
    assert (tmp_path / "top.bit").read_text() == "earlier"


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--board", "ulx4s"], "unknown board"), (["--clock", 900], "out of reach"), (["--lut-inputs", 9], "lut_inputs")],
)
def test_bad_options_are_refused_before_training(refused, rows, tmp_path, options, cause):
    assert cause in refused("flow", rows, "-o", tmp_path / "out", *options).replace("-", "_")
    assert not (tmp_path / "out").exists()
