import runpy
import sys
from pathlib import Path

import numpy as np
from amaranth.sim import Simulator

import lutsmith
from lutsmith.hw.ports import inputs
from tests.circuits import saved
from tests.networks import random_codes, random_network

EXAMPLES = Path(__file__).parents[1] / "hw"


def test_the_alarm_rings_after_three_samples_of_its_class():
    network = random_network()
    codes = random_codes(network.encoder, 200)
    labels = network.predict(codes)
    watched = int(np.bincount(labels).argmax())
    alarm = runpy.run_path(EXAMPLES / "alarm.py")["Alarm"](network, watched)
    rings = []

    async def bench(context):
        context.set(alarm.valid, 1)
        for x in inputs(network, codes):
            context.set(alarm.sample, x)
            await context.tick()
            rings.append(bool(context.get(alarm.ring)))

    simulator = Simulator(alarm)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    expected = [bool((labels[row - 2 : row + 1] == watched).all()) for row in range(2, 198)]
    assert rings[4:] == expected
    assert 0 < sum(expected) < len(expected)


def test_the_resource_script_compares_models(tmp_path, monkeypatch, capsys):
    models = [str(saved(random_network(sizes=(size, 12)), tmp_path / str(size))) for size in (8, 40)]
    monkeypatch.setattr(sys, "argv", ["resources.py", *models, "--device", "xc7"])
    runpy.run_path(EXAMPLES / "resources.py", run_name="__main__")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert [(int(row[0]), row[-1]) for row in rows] == [(lutsmith.report(m, device="xc7").luts, m) for m in models]
