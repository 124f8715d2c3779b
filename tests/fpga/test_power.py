import numpy as np
import pytest

from lutsmith.fpga import devices, power
from lutsmith.logic import tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.pipeline import pipeline


def test_an_and_gate_and_its_register_cost_what_is_worked_out_by_hand():
    builder = Builder(2)
    netlist = pipeline(builder.finish({"out": [builder.table(builder.inputs, tables.AND)]}), 1)
    x = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], np.uint8)
    assert power.toggle_rates(netlist, x).tolist() == [0, 0, 1, 0.5, 0.5, 0.5]

    own = {"static_mw": 7, "clock_pj": 1, "flip_flop_pj": 10, "lut_pj": 100, "segment_pj": 1000}
    estimate = power.estimate(netlist, x, "four rows", 200, 3, power.coefficients(devices.device(), own))
    parts = estimate.static_mw, estimate.clock_mw, estimate.logic_mw, estimate.routing_mw
    assert parts == pytest.approx((7, 0.2 * 1, 0.2 * (5 + 50), 0.2 * (1 + 0.5 + 0.5) * 3 * 1000))
    assert estimate.total_mw == pytest.approx(sum(parts))
