"""The valid/ready stream in Amaranth's simulator. The benches of the top-level sim/ test AXI4-Stream."""

import random
from pathlib import Path

import pytest
from amaranth.sim import Simulator

from lutsmith import export
from lutsmith.hw import ports
from lutsmith.hw.core import Core
from lutsmith.hw.stream import StreamCore
from lutsmith.sim import Scoreboard, random_vectors, run_bench
from tests.circuits import controller, each_simulator, needs, saved
from tests.networks import random_network

BENCHES = Path(__file__).parents[2] / "sim"


@pytest.mark.parametrize(("width", "stages"), [(None, 0), (None, 4), (12, 0), (12, 3), (5, 1), (40, 1)])
@pytest.mark.parametrize(("idle", "stall"), [(0, 0), (0, 0.8), (0.5, 0.5)])
def test_every_input_is_answered_once_and_in_order(width, stages, idle, stall):
    network, rng = controller(), random.Random(0)
    codes, wrapped = random_vectors(network, 20), StreamCore(Core.of(network, stages), width)
    inputs, ends, answers, waits = ports.inputs(network, codes), [], {}, []
    beats = [x >> wrapped.width * beat & (1 << wrapped.width) - 1 for x in inputs for beat in range(wrapped.beats)]

    async def bench(context):
        await context.tick()
        sent, valid = 0, False
        for clock in range(30 * len(beats) if idle or stall else len(beats) + 20):
            valid = sent < len(beats) and (valid or rng.random() >= idle)
            context.set(wrapped.i.valid, valid)
            context.set(wrapped.i.p.data, beats[sent] if valid else 0)
            context.set(wrapped.o.ready, rng.random() >= stall)
            if context.get(wrapped.o.valid & wrapped.o.ready):
                answers[clock] = {"action": context.get(wrapped.o.p.action)}
            if not context.get(wrapped.i.ready):
                waits.append(clock)
            elif valid:
                sent, valid = sent + 1, False
                ends.extend([clock] * (sent % wrapped.beats == 0))
            await context.tick()

    simulator = Simulator(wrapped)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert list(answers.values()) == Scoreboard(network).expected(codes)
    if not stall:
        assert not waits and list(answers) == [clock + wrapped.latency for clock in ends]


@each_simulator("icarus", "verilator")
def test_a_controller_behind_axi_stream(simulator, tmp_path):
    model = saved(controller(), tmp_path)
    core = export(model, tmp_path / "core.v", stages=2, axi_width=16)
    assert (
        len(run_bench(BENCHES / "test_axi_stream.py", [core.output], simulator=simulator, env={"MODEL": model})) == 10
    )


@needs("icarus")
def test_a_users_bench_fails_on_another_circuit_and_when_no_test_runs(tmp_path):
    core = export(random_network(seed=1), tmp_path / "core.v")
    env = {"MODEL": saved(random_network(seed=2), tmp_path), "LATENCY": "0"}
    with pytest.raises(AssertionError, match=r"(?s)failed: answers_match_the_reference\n.*vectors differ"):
        run_bench(BENCHES / "test_core.py", [core.output], env=env)
    (tmp_path / "empty.py").touch()
    with pytest.raises(AssertionError, match="no cocotb test ran"):
        run_bench(tmp_path / "empty.py", [core.output])
