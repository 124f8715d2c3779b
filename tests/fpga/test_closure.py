"""The search for stages, with a made-up router whose clock is a known function of them."""

from pathlib import Path

import pytest

from lutsmith.errors import ToolTimeout
from lutsmith.fpga import closure, devices, routing
from tests.networks import random_network

CORES = closure.Cores(random_network(features=32, sizes=(200, 200), classes=10), devices.device())


def search(monkeypatch, mhz, fmax_of):
    tried = []

    def surround(core):
        tried.append(core.netlist.latency)
        return routing.Job(CORES.device, "", "", ())

    monkeypatch.setattr(routing, "route", lambda job: routing.Routed(Path(), fmax_of(tried[-1]), (), 0, 0, 0))
    return closure.build(CORES, surround, mhz, None), tried


@pytest.mark.parametrize("mhz_a_stage", [25, 45, 90])
@pytest.mark.parametrize("mhz", [10, 60, 100, 170])
def test_the_fewest_stages_are_found_however_wrong_the_model_is(monkeypatch, mhz, mhz_a_stage):
    def fmax_of(stages):
        return mhz_a_stage * max(stages, 1)

    build, tried = search(monkeypatch, mhz, fmax_of)
    assert build.core.netlist.latency == next(stages for stages in range(20) if fmax_of(stages) >= mhz)
    assert build.fault(mhz) is None
    assert len(tried) == len(set(tried)) <= 5


def test_a_clock_out_of_reach_gives_the_fastest_build(monkeypatch):
    build, tried = search(monkeypatch, 150, lambda stages: 120 - abs(stages - 5))
    assert build.fmax_mhz == max(120 - abs(stages - 5) for stages in tried)
    assert "150 MHz is missed" in build.fault(150)


def test_a_route_that_fails_ends_the_search(monkeypatch):
    def time_out(stages):
        raise ToolTimeout("out of time")

    build, tried = search(monkeypatch, 100, time_out)
    assert (len(tried), build.routed, build.fault(100)) == (1, None, "the design did not route: out of time")
