import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lutsmith.errors import InputError
from lutsmith.fpga import devices
from lutsmith.fpga.primitives import mapped
from lutsmith.logic import cost
from lutsmith.logic.fabric import ECP5, XC7
from lutsmith.logic.lower import FAST, SMALL, lower
from lutsmith.tools.yowasp import yosys
from tests.networks import networks, random_network


@given(networks(max_block=40), st.sampled_from([SMALL, FAST]))
def test_ecp5_cells_are_what_lowering_expected(network, haste):
    netlist = lower(network, ECP5, haste)
    assert mapped(netlist, ECP5).luts.total() == cost.area(netlist, ECP5)


def test_the_xc7_count_is_what_yosys_finds_in_the_verilog(tmp_path):
    core = mapped(lower(random_network(sizes=(90, 60), pins=3), XC7), XC7)
    (tmp_path / "core.v").write_text(core.verilog())
    script = (
        "read_verilog -lib +/xilinx/cells_sim.v; read_verilog core.v; hierarchy -check -top core; check -assert; stat"
    )
    found = re.findall(r"(?m)^\s+(\d+)\s+(LUT[\d_]+|CARRY4)$", yosys("-p", script, folder=tmp_path, seconds=300))
    assert {"LUT6_2", "CARRY4"} <= {kind for _, kind in found}
    assert sum(int(count) for count, kind in set(found) if kind != "CARRY4") == core.luts.total()


@pytest.mark.parametrize(
    ("luts", "ffs", "way_out"), [(24289, 0, "is ecp5-45f"), (10, 50000, "is ecp5-85f"), (90000, 0, "No listed device")]
)
def test_a_design_too_large_is_told_the_smallest_device_that_holds_it(luts, ffs, way_out):
    devices.device().check_fit(24288, 24288)
    with pytest.raises(InputError, match=f"too large for ecp5-25f.*{way_out}"):
        devices.device().check_fit(luts, ffs)
