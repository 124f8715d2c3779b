"""Our router, on a design that is small enough for nextpnr's to be compared with."""

import json
import re

import pytest

from lutsmith.fpga import closure, devices, router, routing
from lutsmith.workflows.bitstream import Target
from tests.networks import random_network

NETWORK = random_network(features=12, sizes=(90, 60), pins=6)


def routed(folder, **constants):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LUTSMITH_CACHE", str(folder))
        patch.setattr(routing, "_LARGE_LUTS", constants.pop("large", 0))
        for name, value in constants.items():
            patch.setattr(router, name, value)
        device = devices.device()
        return closure.build(closure.Cores(NETWORK, device), closure.in_harness(device, 1), 1, 2).routed


def top(result):
    return json.loads(result.netlist.read_bytes())["modules"]["top"]


def arcs_left_to_nextpnr(result):
    return int(re.search(r"Routing (\d+) arcs", (result.folder / "nextpnr-ecp5.log").read_text())[1])


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return routed(tmp_path_factory.mktemp("cache"))


def test_nextpnr_keeps_our_routes_and_they_are_as_fast_as_its_quick_ones(ours, tmp_path):
    theirs = routed(tmp_path, large=10**6)
    assert arcs_left_to_nextpnr(ours) < 10
    routes = [net["attributes"].get("ROUTING", "") for net in top(ours)["netnames"].values()]
    assert sum(route.endswith(";1") for route in routes) < 10, "the others are fixed"
    assert arcs_left_to_nextpnr(theirs) > 2000
    assert ours.fmax_mhz >= theirs.fmax_mhz


def test_only_plain_luts_swap_pins_across_their_halves(ours):
    """nextpnr does not check this in the routes that it loads."""
    module = top(ours)
    links = {
        f"{tile}/{2 * 'ABCD'.index(letter) + int(half)}"
        for cell in module["cells"].values()
        if cell["parameters"].get("MODE") == "CCU2"
        for tile, letter, half in re.findall(r"(.*)/SLICE(.)\.K(.)", cell["attributes"]["NEXTPNR_BEL"])
    }
    routes = ";".join(net["attributes"].get("ROUTING", "") for net in module["netnames"].values())
    swaps = re.findall(r"(X\d+/Y\d+)/0_0_([A-D])(\d)->0_0_([A-D])\d_SLICE", routes)
    crossed = {f"{tile}/{site}" for tile, near, site, far in swaps if (near in "AB") != (far in "AB")}
    assert len(links) > 20
    assert len(crossed) > 20
    assert not links & crossed


def test_nets_that_still_clash_are_left_to_nextpnr(tmp_path):
    assert arcs_left_to_nextpnr(routed(tmp_path, _ROUNDS=3)) > 10


def test_a_boards_design_with_its_pll_and_uart_is_routed_and_packed(tmp_path, monkeypatch):
    monkeypatch.setenv("LUTSMITH_CACHE", str(tmp_path))
    monkeypatch.setattr(routing, "_LARGE_LUTS", 0)
    build, content = Target(clock=50, stages=2).build(NETWORK, seed=1)
    assert arcs_left_to_nextpnr(build.routed) < 30
    assert len(content) > 50_000
