"""What a family of devices builds cheaply: the areas and delays that steer lowering and pipelining.

These only steer. Every area that a user sees is counted from mapped cells, and every clock is measured after routing.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Fabric:
    """Areas are in LUTs and delays in nanoseconds. `areas` and `table_ns` go by a table's number of pins."""

    name: str
    pins: int  # Of one LUT.
    areas: tuple[float, ...]
    table_ns: tuple[float, ...]
    wire_ns: float  # To a cell nearby.
    far_ns: float  # What learned wiring adds to that, for each unit of the square root of the number of cells.
    register_ns: float  # Clock to output, and set-up.
    chain: Literal["ccu2", "carry4"] | None = None
    enter_ns: float = 0  # From an operand to its link's carry.
    link_ns: float = 0  # From carry to carry.
    leave_ns: float = 0  # From a carry to a sum.

    @property
    def widest(self) -> int:
        """The most pins of a table that the fabric builds without general routing."""
        return len(self.areas) - 1


# Cell delays are those of nextpnr's speed grade 6; wire delays are typical of routed cores.
ECP5 = Fabric(
    "ecp5",
    pins=4,
    areas=(0, 1, 1, 1, 1, 2, 4),
    table_ns=(0, 0.24, 0.24, 0.24, 0.24, 0.41, 0.65),
    wire_ns=0.75,
    far_ns=0.025,
    register_ns=0.65,
    chain="ccu2",
    enter_ns=0.65,  # With 0.2 for the longer wires to cells that cannot move apart, nor swap their pins.
    link_ns=0.07,
    leave_ns=0.44,
)
ICE40 = Fabric("ice40", 4, (0, 1, 1, 1, 1), (0, 1.2, 1.2, 1.2, 1.2), wire_ns=2.2, far_ns=0.04, register_ns=1.6)
# Two small tables often share a LUT6_2. Nothing is routed for this family, so its delays are assumptions.
XC7 = Fabric(
    "xc7",
    pins=6,
    areas=(0, 0.5, 0.5, 0.55, 0.9, 1, 1),
    table_ns=(0, *[0.12] * 6),
    wire_ns=0.5,
    far_ns=0.015,
    register_ns=0.5,
    chain="carry4",
    enter_ns=0.5,
    link_ns=0.03,
    leave_ns=0.25,
)
# No device: small cells for another synthesis tool, a solver or a processor. Area is roughly in two-input gates.
PORTABLE = Fabric("portable", 3, (0, 0, 1, 2, 5, 10, 20), ECP5.table_ns, ECP5.wire_ns, ECP5.far_ns, ECP5.register_ns)
