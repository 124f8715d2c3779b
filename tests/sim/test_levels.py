"""The same bench on the mapped and the routed netlist."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lutsmith import export, simulate
from lutsmith.errors import ToolError
from lutsmith.sim import cells, routed
from lutsmith.workflows import simulate as workflow
from lutsmith.workflows.circuit import routed_circuit
from tests.circuits import each_simulator, needs, saved
from tests.networks import networks, random_network

NETWORK = random_network(sizes=(8, 48), pins=6)


@needs("icarus")
@pytest.mark.parametrize("device", ["ecp5-25f", "ice40-up5k", "xc7"])
@settings(max_examples=6)
@given(networks(max_block=40), st.integers(0, 2))
def test_generated_networks_agree_with_their_primitives(device, network, stages):
    result = simulate(network, level="mapped", device=device, stages=stages, vectors=100, simulator="icarus")
    assert (result.mismatches, result.latency_cycles) == (0, stages), result.faults


@each_simulator("icarus", "verilator")
@pytest.mark.parametrize(
    ("level", "device", "stages"),
    [("mapped", "ecp5-25f", 2), ("routed", "ecp5-25f", 2), ("routed", "ice40-up5k", 0)],
)
def test_a_level_passes_and_a_flipped_bit_fails_it(simulator, level, device, stages, cli, tmp_path, monkeypatch):
    options = "--level", level, "--device", device, "--stages", stages, "--simulator", simulator, "--json"
    outcome = cli("sim", saved(NETWORK, tmp_path), *options)
    assert (outcome.status, outcome.json["mismatches"], outcome.json["latency_cycles"]) == (0, 0, stages)
    assert outcome.json["latency_measured"]

    if level == "mapped":
        mapped_verilog = workflow.mapped_verilog
        monkeypatch.setattr(workflow, "mapped_verilog", lambda *arguments: flip_verilog(mapped_verilog(*arguments)))
    else:
        netlist, path = routed_circuit(NETWORK, device=device, stages=stages)
        (tmp_path / "routed.json").write_text(json.dumps(flip_json(json.loads(path.read_text()))))
        monkeypatch.setattr(workflow, "routed_circuit", lambda *_, **__: (netlist, tmp_path / "routed.json"))
    outcome = cli("sim", saved(NETWORK, tmp_path), *options)
    assert outcome.status == 1 and outcome.json["mismatches"] > 0


def flip_verilog(text):
    """Entry 0 of the last LUT, which is in the head."""
    before, start, after = text.rpartition("LUT4 #(.INIT(16'h")
    table, end, after = after.partition(")")
    return f"{before}{start}{int(table, 16) ^ 1:x}{end}{after}"


def flip_json(design):
    """Entry 0 of the last LUT of the head that reads all its pins."""
    luts = {
        name: cell["parameters"]
        for name, cell in design["modules"]["top"]["cells"].items()
        if name.startswith("core.head") and "lut4" in name
        if all(cell["connections"].get(pin) for pin in ("ABCD" if "A" in cell["connections"] else ("I0", "I3")))
    }
    parameters = luts[max(luts)]
    key = "INITVAL" if "INITVAL" in parameters else "LUT_INIT"
    parameters[key] = f"{int(parameters[key], 2) ^ 1:016b}"
    return design


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ({"type": "DP16KD", "parameters": {}}, "is a DP16KD"),
        ({"type": "TRELLIS_FF", "parameters": {"CLKMUX": "INV"}}, "CLKMUX=INV"),
    ],
)
def test_a_routed_cell_without_a_model_is_not_guessed_at(cell, cause):
    module = {"netnames": {}, "cells": {"odd": cell | {"connections": {}}}}
    with pytest.raises(ToolError, match=cause):
        routed.verilog({"modules": {"top": module}}, workflow.circuit(random_network()))


def test_verilog_has_primitives_only_when_a_device_is_named(tmp_path):
    for device, primitive in (None, None), ("ecp5-85f", "LUT4"), ("ice40-up5k", "SB_LUT4"), ("xc7", "LUT6"):
        text = export(NETWORK, tmp_path / "core.v", device=device, stages=1, axi_width=8).output.read_text()
        found = "".join(cells.models(family, text) for family in ("ecp5", "ice40", "xc7"))
        assert f"module {primitive}" in found if device else "module" not in found


def test_nothing_is_routed_for_xc7(refused, tmp_path):
    assert "nothing is routed" in refused("sim", saved(NETWORK, tmp_path), "--level", "routed", "--device", "xc7")
