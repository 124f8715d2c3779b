"""A cocotb bench for an exported core. Copy it, and run it with pytest.

It checks the model that MODEL names, or a small example: MODEL=mnist pytest test_core.py
"""

import os

import cocotb
import numpy as np
import pytest

import lutsmith
from lutsmith.hw import ports
from lutsmith.model import ClassHead, Encoder, Feature, Layer
from lutsmith.sim import CoreDriver, Scoreboard, corner_cases, random_vectors, run_bench, simulators

# These run inside the simulator.


@cocotb.test()
async def answers_match_the_reference(dut):
    network = lutsmith.load(os.environ["MODEL"])
    driver, scoreboard = CoreDriver(dut), Scoreboard(network, latency=int(os.environ["LATENCY"]))
    await driver.reset()
    # For rows of your own: codes = network.encoder.quantise(values)
    for codes in corner_cases(network), random_vectors(network, 200, seed=1):
        scoreboard.check_trace(codes, await driver.trace(scoreboard.inputs(codes)))
    scoreboard.assert_passed()
    assert scoreboard.measured_latency == scoreboard.latency


@cocotb.test()
async def reset_leaves_no_trace_of_earlier_answers(dut):
    network, driver = lutsmith.load(os.environ["MODEL"]), CoreDriver(dut)
    after_reset = []
    for x in ports.inputs(network, random_vectors(network, 8)):
        await driver.trace([x] * int(os.environ["LATENCY"]))
        await driver.reset()
        after_reset.append(await driver.step(0))
    assert after_reset == after_reset[:1] * 8


# This runs under pytest: it exports the core and starts the simulator on this file.


@pytest.mark.skipif(all(map(simulators.obstacle, ["icarus", "verilator"])), reason="needs Icarus Verilog or Verilator")
@pytest.mark.parametrize("stages", [0, 2])
def test_core(stages, tmp_path):
    model = tmp_path / "model.safetensors"
    lutsmith.save(lutsmith.load(os.environ.get("MODEL") or example()), model)
    core = lutsmith.export(model, tmp_path / "core.v", stages=stages)
    passed = run_bench(__file__, [core.output], env={"MODEL": model, "LATENCY": str(core.latency_cycles)})
    assert len(passed) == 2


def example():
    """Four features of four bits, and one layer of random tables that votes for three classes."""
    rng = np.random.default_rng(0)
    encoder = Encoder([Feature(name, width=4, thresholds=(4, 8, 12)) for name in "abcd"])
    layer = Layer(wiring=rng.integers(0, encoder.bits, (21, 4)), tables=rng.integers(0, 2, (21, 16)))
    return lutsmith.Network(encoder, [layer], ClassHead(["low", "middle", "high"]))
