"""A cocotb bench for a core behind AXI4-Stream, on cocotbext-axi. Copy it with test_core.py, and run it with pytest.

It checks the model that MODEL names, or a small example.
"""

import os
import random
import runpy
from pathlib import Path

import cocotb
import pytest
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

import lutsmith
from lutsmith.hw import ports
from lutsmith.sim import Scoreboard, random_vectors, run_bench, simulators


class Bench:
    def __init__(self, dut):
        self.dut, self.network = dut, lutsmith.load(os.environ["MODEL"])
        self.beat_bytes = len(dut.s_axis_tdata) // 8
        self.beats = -(-self.network.encoder.width // len(dut.s_axis_tdata))
        dut.aresetn.value = 0
        Clock(dut.aclk, 10, "ns").start(start_high=False)
        self.source, self.sink = (
            end(AxiStreamBus.from_prefix(dut, prefix), dut.aclk, dut.aresetn, reset_active_level=False)
            for end, prefix in ((AxiStreamSource, "s_axis"), (AxiStreamSink, "m_axis"))
        )
        for end in self.source, self.sink:
            end.log.setLevel("ERROR")

    async def reset(self):
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 1)
        self.source.clear()
        self.sink.clear()
        self.dut.aresetn.value = 1

    def packets(self, codes):
        """An input is x, low byte first, filled up to whole beats."""
        return [x.to_bytes(self.beats * self.beat_bytes, "little") for x in ports.inputs(self.network, codes)]

    async def check(self, seed, rows=20, inputs_a_packet=1):
        codes = random_vectors(self.network, rows, seed)
        packets, size, answers = self.packets(codes), len(self.dut.m_axis_tdata) // 8, []
        for start in range(0, rows, inputs_a_packet):
            await self.source.send(b"".join(packets[start : start + inputs_a_packet]))
        while len(answers) < rows:
            frame = await self.sink.recv()
            assert len(frame.tdata) == size * inputs_a_packet and not frame.tuser
            for low in range(0, len(frame.tdata), size):
                answers.append(ports.split(self.network, int.from_bytes(frame.tdata[low : low + size], "little")))
        scoreboard = Scoreboard(self.network)
        scoreboard.check(codes, answers)
        scoreboard.assert_passed()
        await ClockCycles(self.dut.aclk, 20)
        assert self.sink.empty()


def pauses(share, seed):
    rng = random.Random(seed)
    while True:
        yield rng.random() < share


@cocotb.test(timeout_time=100, timeout_unit="ms")
@cocotb.parametrize(idle=[0, 0.5], back_pressure=[0, 0.5, 0.95])
async def answers_come_in_order(dut, idle, back_pressure):
    bench = Bench(dut)
    bench.source.set_pause_generator(pauses(idle, seed=1))
    bench.sink.set_pause_generator(pauses(back_pressure, seed=2))
    await bench.reset()
    await bench.check(seed=1)
    await bench.check(seed=2, inputs_a_packet=5)


@cocotb.test(timeout_time=100, timeout_unit="ms")
async def a_beat_is_taken_every_clock(dut):
    bench = Bench(dut)
    await bench.reset()
    await ClockCycles(dut.aclk, 3)
    checking = cocotb.start_soon(bench.check(seed=3))
    while not checking.done():
        await RisingEdge(dut.aclk)
        assert dut.s_axis_tready.value


@cocotb.test(timeout_time=100, timeout_unit="ms")
@cocotb.parametrize(stalled=[False, True])
async def a_reset_in_mid_stream_drops_all_that_was_under_way(dut, stalled):
    bench = Bench(dut)
    await bench.reset()
    bench.sink.pause = stalled
    for packet in bench.packets(random_vectors(bench.network, 20, seed=4)):
        await bench.source.send(packet)
    await ClockCycles(dut.aclk, 7 * bench.beats + bench.beats // 2 + 1)
    await bench.reset()
    bench.sink.pause = False
    await bench.check(seed=5)


@cocotb.test(timeout_time=100, timeout_unit="ms")
async def a_short_packet_is_marked_and_harms_no_other(dut):
    bench = Bench(dut)
    await bench.reset()
    await bench.source.send(bytes(bench.beat_bytes))
    assert (await bench.sink.recv()).tuser == (bench.beats > 1)
    await bench.check(seed=6)


@pytest.mark.skipif(all(map(simulators.obstacle, ["icarus", "verilator"])), reason="needs Icarus Verilog or Verilator")
@pytest.mark.parametrize(("width", "stages"), [(None, 0), (None, 3), (8, 3)])
def test_axi_stream(width, stages, tmp_path):
    model, example = tmp_path / "model.safetensors", runpy.run_path(Path(__file__).with_name("test_core.py"))["example"]
    lutsmith.save(lutsmith.load(os.environ.get("MODEL") or example()), model)
    core = lutsmith.export(model, tmp_path / "core.v", stages=stages, axi_stream=True, axi_width=width)
    assert len(run_bench(__file__, [core.output], env={"MODEL": model})) == 10
