import json
import subprocess

import numpy as np
import pytest

from lutsmith import export, load
from lutsmith.hw import ports
from lutsmith.logic import aiger
from lutsmith.model import ClassHead, Encoder, Feature, Network
from lutsmith.sim import random_vectors
from tests.circuits import controller, needs, saved
from tests.networks import random_layers, random_network


@pytest.fixture
def model(tmp_path):
    return saved(random_network(), tmp_path)


@pytest.mark.parametrize(
    ("suffix", "start"), [(".v", "module net"), (".il", "module \\net"), (".blif", ".model net"), (".c", "net_")]
)
def test_each_suffix_gives_its_format_and_a_field_map(suffix, start, cli, model, tmp_path):
    output = tmp_path / "new folder" / f"core{suffix}"
    outcome = cli("export", model, "-o", output, "--name", "net", "--json")
    assert (outcome.status, outcome.json["output"]) == (0, str(output))
    assert outcome.json["latency_cycles"] == (0 if suffix in (".v", ".il") else None)
    assert start in output.read_text()
    assert json.loads(output.with_name(f"core{suffix}.json").read_text())["ports"] == {"x": 24, "label": 2, "scores": 9}


@pytest.mark.parametrize("suffix", [".aig", ".AAG"])
def test_aiger_holds_the_label_and_then_the_scores(suffix, tmp_path):
    network = random_network()
    result, codes = export(network, tmp_path / f"core{suffix}"), random_vectors(network, 40)
    graph = aiger.read(result.output)
    bits = graph.netlist().evaluate(network.encoder.pack(codes))["outputs"]
    np.testing.assert_array_equal(bits[:, :2] @ [1, 2], network.outputs(codes)["label"][:, 0])
    np.testing.assert_array_equal(bits[:, 2:].reshape(40, 3, 3) @ [1, 2, 4], network.scores(codes))
    assert result.and_gates == len(graph.gates) and result.output.read_bytes()[:3].decode() == suffix[1:].lower()


def test_the_plain_network_reads_back(tmp_path):
    assert load(export(random_network(), tmp_path / "plain.npz").output) == random_network()


@needs("icarus")
@pytest.mark.parametrize("options", [{}, {"stages": 2}, {"stages": 2, "axi_width": 8}])
def test_the_verilog_is_plain_verilog_2005_with_a_clock_only_when_pipelined(options, tmp_path):
    result = export(random_network(), tmp_path / "core.v", name="_net$1", **options)
    subprocess.run(["iverilog", "-g2005", "-s", "_net$1", "-tnull", result.output], check=True)
    assert ("clk" in result.output.read_text()) == bool(options)
    assert result.latency_cycles == options.get("stages", 0)


def test_the_field_map_is_enough_to_build_x(tmp_path):
    features = [
        Feature("age", 7, (30,), can_be_missing=True),
        Feature('gain "net"\n*/', 5, (-2, 3), kind="real", signed=True, scale=0.25),
        Feature.category("town", ("Århus", "Oslo"), can_be_missing=True),
    ]
    encoder = Encoder(features)
    network = Network(encoder, random_layers(np.random.default_rng(0), encoder.bits, [8], 4), ClassHead(["no", "yes"]))
    described = json.loads(export(network, tmp_path / "core.v").field_map.read_text())
    age, gain, town = described["fields"]
    codes = age["missing_code"], int(-1.5 / gain["scale"]), town["categories"]["Oslo"]
    x = sum(code % 2 ** field["width"] << field["offset"] for code, field in zip(codes, (age, gain, town), strict=True))
    assert [x] == ports.inputs(network, encoder.quantise([[np.nan, -1.5, 1]]))
    assert (gain["name"], gain["signed"], town["missing_code"], town["other_code"]) == (features[1].name, True, 2, 3)
    assert described["classes"] == ["no", "yes"]


def test_the_field_map_of_a_wrapped_controller(tmp_path):
    result = export(controller(), tmp_path / "core.il", stages=1, axi_width=16)
    described = json.loads(result.field_map.read_text())
    knee = {"name": "knee", "offset": 5, "width": 5, "signed": True, "scale": 0.125, "zero": 0.5}
    assert described["outputs"]["action"][1] == knee
    assert described["axi_stream"] == {"width": 16, "beats": 2, "latency_cycles": 3}
    assert "s_axis_tdata" in result.output.read_text()


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        ("core.vhd", (), 'unknown suffix ".vhd"'),
        ("core", (), "unknown suffix"),
        *(("core.v", ("--name", name), "no Verilog identifier") for name in ("", "1st", "a b", "a;", "é", "a\n")),
        *(("core.v", ("--name", name), "keyword") for name in ("module", "logic", "table")),
        ("core.c", ("--name", "a$"), "cannot name C functions"),
        ("core.aig", ("--stages", 2), "--stages is for Verilog"),
        ("core.npz", ("--clock", 100), "--clock is for Verilog"),
        ("core.v", ("--axi-width", 12), "multiple of 8"),
        ("core.v", ("--axi-width", 0), "multiple of 8"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(output, options, cause, refused, model, tmp_path):
    assert cause in refused("export", model, "-o", tmp_path / output, *options)
    assert list(tmp_path.iterdir()) == [model]


def test_the_model_is_never_overwritten(refused, tmp_path):
    plain = export(random_network(), tmp_path / "plain.npz").output
    assert "is an input" in refused("export", plain, "-o", plain)


def test_a_port_too_wide_for_amaranth_is_refused_where_amaranth_is_needed(cli, refused, tmp_path):
    model = saved(random_network(features=1400, width=48, thresholds=1), tmp_path)
    assert cli("export", model, "-o", tmp_path / "core.v").status == 0
    assert "67,200 bits" in refused("export", model, "-o", tmp_path / "core.il")
    assert "67,200 bits" in refused("export", model, "-o", tmp_path / "core.v", "--axi-width", 64)
    assert "67,200 bits" in refused("sim", model, "--simulator", "amaranth")
