"""The circuit that a command's `--device`, `--clock` and `--stages` ask for, and the inputs that `--data` gives it."""

from pathlib import Path
from typing import Any

import numpy as np

from lutsmith.errors import InputError, LutsmithError
from lutsmith.fpga import closure, devices, primitives, routing
from lutsmith.logic.lower import portable
from lutsmith.logic.netlist import Netlist
from lutsmith.model import Network


def circuit(
    network: Network,
    *,
    device: str | None = None,
    clock: float | None = None,
    stages: int | None = None,
    time_limit: float = routing.SECONDS,
) -> Netlist:
    """A network's netlist: portable, unless a device or a clock is given.

    A clock is met by routing, on the default device if none is named. If it cannot be, this raises LutsmithError.
    """
    closure.check_options(clock, stages, time_limit)
    if clock is not None:
        return _built(network, device, clock, stages, time_limit).core.netlist
    if device is not None:
        return closure.Cores(network, devices.device(device)).netlist(stages or 0)
    return portable(network, stages or 0)


def codes_of(network: Network, data: Any, target: str | None, columns: Any) -> np.ndarray:
    """The codes (rows, features) of the rows of `data`. Without data there are no rows."""
    if data is None:
        return np.empty((0, len(network.encoder.features)), network.encoder.code_type)
    from lutsmith.data import rows_for

    return rows_for(network, data, target=target, columns=columns).codes


def mapped_verilog(netlist: Netlist, device: str, name: str = "core") -> str:
    """Verilog in a device's own primitives, of a netlist that `circuit` made for that device."""
    return primitives.mapped(netlist, devices.device(device).fabric).verilog(name)


def routed_circuit(
    network: Network,
    *,
    device: str | None = None,
    clock: float | None = None,
    stages: int | None = None,
    time_limit: float = routing.SECONDS,
) -> tuple[Netlist, Path]:
    """The netlist that `report` routes, and nextpnr's JSON of it inside `fpga.harness`."""
    closure.check_options(clock, stages, time_limit)
    build = _built(network, device, clock, stages, time_limit)
    if build.routed is None:
        raise InputError(f"nothing is routed for {device}: choose an ECP5 or iCE40 device")
    return build.core.netlist, build.routed.netlist


def _built(
    network: Network, device: str | None, clock: float | None, stages: int | None, seconds: float
) -> closure.Build:
    chip = devices.device(device)
    build = closure.build(closure.Cores(network, chip), closure.in_harness(chip, clock, seconds=seconds), clock, stages)
    if fault := build.fault(clock):
        raise LutsmithError("\n".join([fault, *(routing.describe(build.routed.critical_path) if build.routed else ())]))
    return build
