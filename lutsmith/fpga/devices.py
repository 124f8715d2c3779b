"""The devices that a core can be built for."""

from dataclasses import dataclass

from lutsmith.errors import InputError, unknown
from lutsmith.logic.fabric import ECP5, ICE40, XC7, Fabric

DEFAULT = "ecp5-25f"


@dataclass(frozen=True)
class Device:
    """A chip with `cells` logic cells, each a LUT and a flip-flop. `xc7` is a family, and has no size."""

    name: str
    fabric: Fabric
    cells: int | None = None
    part: str = ""
    nextpnr_flags: tuple[str, ...] = ()

    @property
    def family(self) -> str:
        return self.fabric.name

    def check_fit(self, luts: int, ffs: int) -> None:
        """Refuse a design that is too large, naming the smallest device that holds it."""
        if self.cells is not None and max(luts, ffs) > self.cells:
            larger = [other for other in DEVICES.values() if max(luts, ffs) <= (other.cells or 0)]
            way_out = (
                f"The smallest device that holds it is {larger[0].name}" if larger else "No listed device holds it"
            )
            raise InputError(
                f"the design is too large for {self.name}: it needs {luts:,} LUTs and {ffs:,} flip-flops, "
                f"and the device has {self.cells:,} of each. {way_out}"
            )


def _ecp5(size: int, cells: int) -> Device:
    flags = f"--{size}k", "--package", "CABGA381", "--speed", "6"
    return Device(f"ecp5-{size}f", ECP5, cells, f"LFE5U-{size}F", flags)


DEVICES = {
    device.name: device
    for device in (
        Device("ice40-up5k", ICE40, 5280, "ICE40UP5K", ("--up5k", "--package", "sg48")),
        _ecp5(25, 24288),
        _ecp5(45, 43848),
        _ecp5(85, 83640),
        Device("xc7", XC7),
    )
}


def device(name: str | None = None) -> Device:
    """A device by its name, or the default one."""
    if (found := DEVICES.get((name or DEFAULT).lower())) is None:
        raise unknown("device", name, DEVICES)
    return found
