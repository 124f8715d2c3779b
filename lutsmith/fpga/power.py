"""An estimate of power: static, clock, and toggles counted on real inputs times an energy a toggle.

No open tool knows these devices' power, and few of the coefficients are published. Treat the result as a way to
compare cores and to see the order of magnitude.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lutsmith.errors import InputError, unknown
from lutsmith.fpga.devices import Device
from lutsmith.logic.netlist import Netlist, Role


class Coefficient(NamedTuple):
    value: float
    source: str


_DATA_SHEET = "data sheet's typical standby currents, quoted second-hand"
_STATIC_MW = {
    "ecp5-25f": Coefficient(125, f"77 mA at 1.1 V and 16 mA at 2.5 V: the {_DATA_SHEET}"),
    "ecp5-45f": Coefficient(174, "assumption: between the 25F and the 85F, by size"),
    "ecp5-85f": Coefficient(273, f"212 mA at 1.1 V, the {_DATA_SHEET}; the 25F's 16 mA at 2.5 V is an assumption"),
    "ice40-up5k": Coefficient(0.1, "assumption"),
}
_MEASURED = "fpga-reg-power measured 0.21 to 0.25 pJ for an ECP5 flip-flop that toggles every clock"
_ENERGIES_PJ = {
    "clock_pj": Coefficient(0.08, f"each flip-flop, each clock. {_MEASURED}; the clock's third of it is an assumption"),
    "flip_flop_pj": Coefficient(0.15, "each toggle of a flip-flop: the rest of that measurement"),
    "lut_pj": Coefficient(0.3, "each toggle of a LUT's or a carry's output. Assumption: twice a flip-flop"),
    "segment_pj": Coefficient(0.2, "each toggle of a wire between tiles. Assumption: 330 fF at 1.1 V"),
}


def coefficients(device: Device, overrides: Mapping[str, float] | None = None) -> dict[str, Coefficient]:
    """The coefficients for a device, with the user's own in place of ours."""
    chosen = {"static_mw": _STATIC_MW.get(device.name, Coefficient(0, "not modelled"))} | _ENERGIES_PJ
    for name, value in (overrides or {}).items():
        if name not in chosen:
            raise unknown("power coefficient", name, chosen)
        if not 0 <= value < math.inf:
            raise InputError(f"the power coefficient {name} is {value:g}, and must be a number from 0 up")
        chosen[name] = Coefficient(value, "given by the user")
    return chosen


@dataclass(frozen=True)
class Power:
    """An estimate, for one inference each clock at `mhz`. `inputs` says what the toggles were counted on."""

    mhz: float
    inputs: str
    static_mw: float
    clock_mw: float
    logic_mw: float
    routing_mw: float
    coefficients: dict[str, dict[str, float | str]]
    estimate: bool = True

    @property
    def total_mw(self) -> float:
        return self.static_mw + self.clock_mw + self.logic_mw + self.routing_mw


def toggle_rates(netlist: Netlist, x: np.ndarray) -> np.ndarray:
    """How often each signal changes from one row of `x` to the next, and from the last to the first.

    These are settled values. Glitches, of which a deep combinational core has many, are not counted.
    """
    rows = len(x)
    changes = [(value ^ (value >> 1 | (value & 1) << rows - 1)).bit_count() for value in netlist.trace(x)]
    return np.array(changes) / rows


def estimate(
    netlist: Netlist, x: np.ndarray, inputs: str, mhz: float, segments_a_pin: float, known: Mapping[str, Coefficient]
) -> Power:
    """The power of a netlist that was lowered for a device, on bits `x` (rows, inputs)."""
    rates, pj = toggle_rates(netlist, x), {name: coefficient.value for name, coefficient in known.items()}
    is_register = np.array([cell.role is Role.REGISTER for cell in netlist.cells], bool)
    logic_pj = rates[netlist.first_cell :] @ np.where(is_register, pj["flip_flop_pj"], pj["lut_pj"])
    # A sum reads the pins of its carry, and a carry comes on a wire of its own.
    routed = Counter(
        pin for cell in netlist.cells if cell.role is not Role.SUM for pin in cell.pins[cell.role is Role.CARRY :]
    )
    routing_pj = sum(rates[signal] * pins for signal, pins in routed.items()) * segments_a_pin * pj["segment_pj"]
    dynamic_mw = (float(energy) * mhz / 1000 for energy in (is_register.sum() * pj["clock_pj"], logic_pj, routing_pj))
    clock_mw, logic_mw, routing_mw = dynamic_mw
    sources = {name: coefficient._asdict() for name, coefficient in known.items()}
    return Power(mhz, inputs, pj["static_mw"], clock_mw, logic_mw, routing_mw, sources)
