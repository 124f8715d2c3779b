"""A board's clock: its oscillator, or what a PLL makes of it.

The limits and the settings of the loop filters are those of Project Trellis's ecppll and IceStorm's icepll.
"""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from amaranth.hdl import Const, Instance, Value

from lutsmith.errors import InputError


@dataclass(frozen=True)
class Clock:
    """A frequency, with the parameters of the PLL that gives it. Without any, it is the oscillator's."""

    mhz: float
    pll: dict[str, int] = field(default_factory=dict)


def clock_for(family: str, oscillator_mhz: float, wanted_mhz: float | None) -> Clock:
    """The fastest clock that is not above the wanted one."""
    if wanted_mhz is None or math.isclose(wanted_mhz, oscillator_mhz):
        return Clock(oscillator_mhz)
    clocks = [Clock(oscillator_mhz), *(_ice40 if family == "ice40" else _ecp5)(oscillator_mhz)]
    lowest, highest = min(clock.mhz for clock in clocks), max(clock.mhz for clock in clocks)
    if not lowest <= wanted_mhz <= highest:
        raise InputError(
            f"a clock of {wanted_mhz:g} MHz is out of reach: from its oscillator of {oscillator_mhz:g} MHz "
            f"this board makes {lowest:g} to {highest:g} MHz"
        )
    return max((clock for clock in clocks if clock.mhz <= wanted_mhz), key=lambda clock: clock.mhz)


def _ecp5(oscillator_mhz: float) -> Iterator[Clock]:
    if not 8 <= oscillator_mhz <= 400:
        return
    for reference in range(1, int(oscillator_mhz / 3.125) + 1):
        for feedback in range(1, 81):
            mhz = round(oscillator_mhz * feedback / reference, 9)
            if 10 <= mhz <= 400:
                output = round(600 / mhz)  # The VCO runs from 400 to 800 MHz.
                dividers = {"CLKI_DIV": reference, "CLKFB_DIV": feedback, "CLKOP_DIV": output}
                yield Clock(mhz, dividers | {"CLKOP_CPHASE": output // 2, "CLKOP_FPHASE": 0})


def _ice40(oscillator_mhz: float) -> Iterator[Clock]:
    if oscillator_mhz > 133:
        return
    for reference in range(1, int(oscillator_mhz / 10) + 1):
        detector_mhz = oscillator_mhz / reference
        filter_range = 1 + bisect.bisect([17, 26, 44, 66, 101], detector_mhz)
        for feedback in range(math.ceil(533 / detector_mhz), int(1066 / detector_mhz) + 1):
            for shift in range(1, 7):
                mhz = round(detector_mhz * feedback / 2**shift, 9)
                if 16 <= mhz <= 275:
                    dividers = {"DIVR": reference - 1, "DIVF": feedback - 1, "DIVQ": shift}
                    yield Clock(mhz, dividers | {"FILTER_RANGE": filter_range})


def ecp5_pll(clock: Clock, oscillator: Value, output: Value, locked: Value) -> Instance:
    filters = {"ICP_CURRENT": "12", "LPF_RESISTOR": "8", "MFG_ENABLE_FILTEROPAMP": "1", "MFG_GMCREF_SEL": "2"}
    return Instance(
        "EHXPLLL",
        *(("a", name, value) for name, value in filters.items()),
        *(("p", name, value) for name, value in clock.pll.items()),
        *(("i", name, Const(0)) for name in ("RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP")),
        *(("i", name, Const(1)) for name in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")),
        p_FEEDBK_PATH="CLKOP",
        p_CLKOP_ENABLE="ENABLED",
        i_CLKI=oscillator,
        i_CLKFB=output,
        o_CLKOP=output,
        o_LOCK=locked,
    )


def ice40_pll(clock: Clock, oscillator: Value, output: Value, locked: Value, own_pad: bool) -> Instance:
    """`own_pad` says that the oscillator is on the PLL's own pin, which a running PLL hides from the fabric."""
    return Instance(
        "SB_PLL40_PAD" if own_pad else "SB_PLL40_CORE",
        ("i", "PACKAGEPIN" if own_pad else "REFERENCECLK", oscillator),
        *(("p", name, value) for name, value in clock.pll.items()),
        p_FEEDBACK_PATH="SIMPLE",
        i_RESETB=Const(1),
        i_BYPASS=Const(0),
        o_PLLOUTGLOBAL=output,
        o_LOCK=locked,
    )
