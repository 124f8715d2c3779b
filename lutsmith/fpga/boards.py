"""Boards: the listed ones, with their pins from amaranth-boards, and a user's own, from a constraint file."""

import importlib
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from amaranth.build import DiffPairs, Pins

from lutsmith.errors import InputError, unknown
from lutsmith.files import PathLike
from lutsmith.fpga.boards_pll import Clock, clock_for

DEFAULT = "ulx3s-25f"
PORTS = ("clk", "uart_rx", "uart_tx")


class _Listed(NamedTuple):
    platform: str  # In amaranth_boards.
    loader: tuple[str, ...]  # What tells openFPGALoader the board.
    pack_flags: tuple[str, ...] = ("--compress",)


_ULX3S, _ECPIX5, _VERSA = ("--board", "ulx3s"), ("--board", "ecpix5"), ("--cable", "ft2232")
_ORANGECRAB = ("--board", "orangeCrab"), ("--compress", "--freq", "38.8")
_LISTED = {
    "ulx3s-25f": _Listed("ulx3s.ULX3S_25F_Platform", _ULX3S),
    "ulx3s-45f": _Listed("ulx3s.ULX3S_45F_Platform", _ULX3S),
    "ulx3s-85f": _Listed("ulx3s.ULX3S_85F_Platform", _ULX3S),
    "orangecrab-25f": _Listed("orangecrab_r0_2.OrangeCrabR0_2_25FPlatform", *_ORANGECRAB),
    "orangecrab-85f": _Listed("orangecrab_r0_2.OrangeCrabR0_2_85FPlatform", *_ORANGECRAB),
    "ecpix5-45f": _Listed("ecpix5.ECPIX545Platform", _ECPIX5),
    "ecpix5-85f": _Listed("ecpix5.ECPIX585Platform", _ECPIX5),
    "versa-45f": _Listed("versa_ecp5.VersaECP5Platform", _VERSA),
    "versa-5g-45f": _Listed("versa_ecp5_5g.VersaECP55GPlatform", _VERSA),
    "icebreaker": _Listed("icebreaker.ICEBreakerPlatform", ("--board", "ice40_generic"), ()),
}
NAMES = tuple(_LISTED)

# By size. The variants with SERDES, LFE5UM and LFE5UM5G, come in the same packages but TQFP144.
_PACKAGES = {
    "25": ("CABGA381", "CABGA256", "CSFBGA285", "TQFP144"),
    "45": ("CABGA381", "CABGA256", "CSFBGA285", "TQFP144", "CABGA554"),
    "85": ("CABGA381", "CSFBGA285", "CABGA554", "CABGA756"),
    "up5k": ("SG48", "UWG30"),
}
_PARTS = {f"LFE5U{variant}-{size}F": f"ecp5-{size}f" for variant in ("", "M", "M5G") for size in (25, 45, 85)}
_PARTS["ICE40UP5K"] = "ice40-up5k"


@dataclass(frozen=True)
class Board:
    """A chip, and the constraints that give the top module's `PORTS` their pins and `clk` its frequency."""

    name: str
    part: str  # Such as LFE5UM5G-85F.
    package: str
    speed: int | None  # An iCE40 has no grades.
    oscillator_mhz: float
    constraints: str
    pack_flags: tuple[str, ...] = ()
    loader: tuple[str, ...] = ()

    @property
    def device(self) -> str:
        """The name that `--device` knows the chip's fabric by."""
        return _PARTS[self.part]

    @property
    def family(self) -> str:
        return self.device.split("-")[0]

    @property
    def constraint_file(self) -> str:
        return "top.pcf" if self.family == "ice40" else "top.lpf"

    @property
    def nextpnr_flags(self) -> tuple[str, ...]:
        """What tells nextpnr the chip, and to read `constraint_file`."""
        if self.family == "ice40":
            return "--up5k", "--package", self.package.lower(), "--pcf", self.constraint_file
        variant, size = self.part.removeprefix("LFE5").removesuffix("F").lower().split("-")
        chip = f"--{size}k" if variant == "u" else f"--{variant}-{size}k"
        return chip, "--package", self.package, "--speed", str(self.speed), "--lpf", self.constraint_file

    @property
    def clock_pin(self) -> str:
        return _pins(self.constraints)["clk"]

    def clock(self, wanted_mhz: float | None = None) -> Clock:
        """The oscillator, or the fastest clock of the PLL that is not above the wanted one."""
        return clock_for(self.family, self.oscillator_mhz, wanted_mhz)


def board(
    name: PathLike = DEFAULT,
    *,
    device: str | None = None,
    package: str | None = None,
    speed: int | None = None,
    oscillator: float | None = None,
) -> Board:
    """A listed board by its name, or a user's own by its `.lpf` or `.pcf` file.

    A file needs `device` (a name such as ecp5-45f, or a part such as LFE5UM-45F) and `package`. It needs
    `oscillator`, in MHz, unless it gives the frequency of `clk`.
    """
    if Path(name).suffix.lower() in (".lpf", ".pcf"):
        try:
            return _own(Path(name), device, package, speed, oscillator)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    found = _listed(str(name))
    if device not in (None, found.device) or (package, speed, oscillator) != (None, None, None):
        raise InputError(
            f"{found.name} has its own device, package, speed grade and oscillator: "
            "give these only with a constraint file as the board"
        )
    return found


def _listed(name: str) -> Board:
    # A board's name without its size means the first of them.
    wanted = name.lower().replace("ecpix-5", "ecpix5")
    full_name = next((known for known in _LISTED if f"{known}-".startswith(f"{wanted}-")), None)
    if full_name is None:
        raise unknown("board", name, [*_LISTED, "a .lpf or .pcf file"])
    listed = _LISTED[full_name]
    module, platform_class = listed.platform.split(".")
    platform = getattr(importlib.import_module(f"amaranth_boards.{module}"), platform_class)()

    oscillator = platform.lookup(platform.default_clk)
    pins = {"clk": (oscillator.ios[0], oscillator.attrs)}
    if ("uart", 0) in platform.resources:
        uart = platform.lookup("uart")
        pins |= {f"uart_{line.name}": (line.ios[0], uart.attrs) for line in uart.ios if line.name in ("rx", "tx")}
    else:  # The OrangeCrab has no UART. These are the pins that its Feather header marks RX and TX.
        header, attributes = platform.connectors["io", 0].mapping, {"IO_TYPE": "LVCMOS33", "PULLMODE": "UP"}
        pins |= {"uart_rx": (Pins(header["0"]), attributes), "uart_tx": (Pins(header["1"]), attributes)}

    part, mhz, lines = platform.device.upper(), oscillator.clock.frequency / 1e6, []
    for port, (pin, attributes) in pins.items():
        site = (pin.p if isinstance(pin, DiffPairs) else pin).names[0]
        if part == "ICE40UP5K":
            lines.append(f"set_io {'-pullup yes ' * ('PULLUP' in attributes)}{port} {site}")
        else:
            settings = " ".join(f"{key}={value}" for key, value in attributes.items())
            lines += [f'LOCATE COMP "{port}" SITE "{site}";', f'IOBUF PORT "{port}" {settings};']
    constraints = "\n".join([*lines, _frequency_line(part, mhz)])
    package = platform.package.replace("BG", "CABGA").replace("MG", "CSFBGA")
    speed = int(platform.speed) if hasattr(platform, "speed") else None
    return Board(full_name, part, package, speed, mhz, constraints, listed.pack_flags, listed.loader)


def _own(path: Path, device: str | None, package: str | None, speed: int | None, oscillator: float | None) -> Board:
    text = path.read_text("utf-8-sig", errors="replace")
    if not (device and package):
        raise InputError("a constraint file does not name its chip: give --device and --package")
    parts = {name: part for part, name in reversed(_PARTS.items())} | {part.lower(): part for part in _PARTS}
    if device.lower() not in parts:
        raise unknown("device for a board", device, sorted(parts))
    part = parts[device.lower()]
    is_ice40 = part == "ICE40UP5K"
    if is_ice40 != (path.suffix.lower() == ".pcf"):
        raise InputError(f"{device} takes {'a .pcf' if is_ice40 else 'an .lpf'} file")
    size = _PARTS[part].split("-")[1].rstrip("f")
    packages = [name for name in _PACKAGES[size] if name != "TQFP144" or "UM" not in part]
    if package.upper() not in packages:
        raise unknown(f"package of {device}", package, packages)
    speeds = [None] if is_ice40 else [8] if "5G" in part else [6, 7, 8]
    if speed is not None and speed not in speeds:
        raise InputError(f"{device} has no speed grade {speed}")
    for port in PORTS:
        if port not in _pins(text):
            raise InputError(f'no pin for the port "{port}". The design\'s ports are {", ".join(PORTS)}')

    stated = _frequency(text)
    mhz = stated if oscillator is None else oscillator
    if mhz is None:
        raise InputError('no frequency for the port "clk": give --oscillator MHZ')
    if not 0.1 <= mhz <= 400:
        raise InputError(f"an oscillator of {mhz:g} MHz is not between 0.1 and 400 MHz")
    if stated is None:
        text += "\n" + _frequency_line(part, mhz)
    elif not math.isclose(stated, mhz):
        raise InputError(f'it says that "clk" runs at {stated:g} MHz, and --oscillator says {mhz:g}')
    return Board(path.name, part, package.upper(), speed or speeds[0], mhz, text, () if is_ice40 else ("--compress",))


def _frequency_line(part: str, mhz: float) -> str:
    return f"set_frequency clk {mhz:.9g}\n" if part == "ICE40UP5K" else f'FREQUENCY PORT "clk" {mhz:.9g} MHZ;\n'


def _statements(constraints: str) -> str:
    return re.sub(r"(#|//).*", "", constraints).replace('"', "")


def _pins(constraints: str) -> dict[str, str]:
    """The pin of each port in an LPF or PCF file."""
    lpf, pcf = r"LOCATE\s+COMP\s+(\S+)\s+SITE\s+(\w+)", r"(?m)^\s*set_io\s(?:.*\s)?(\S+)[ \t]+(\w+)\s*$"
    return dict(re.findall(lpf, _statements(constraints)) + re.findall(pcf, _statements(constraints)))


def _frequency(constraints: str) -> float | None:
    """The frequency of `clk` in an LPF or PCF file, in MHz."""
    statement = r"(?:FREQUENCY\s+(?:PORT|NET)|set_frequency)\s+clk\s+(\d+\.?\d*(?:e[-+]?\d+)?)\s*(?i:([kM]?)Hz)?"
    found = re.search(statement, _statements(constraints))
    return found and float(found[1]) / {"": 1e6, "k": 1e3}.get(found[2] and found[2].lower(), 1)
