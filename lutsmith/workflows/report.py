"""`lutsmith report`: a core's area, timing and power."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lutsmith.fpga import closure, devices, power, routing
from lutsmith.logic.netlist import Part
from lutsmith.model import Model, Network, load
from lutsmith.sim.vectors import random_vectors
from lutsmith.workflows.circuit import codes_of

_POWER_ROWS = 2048


@dataclass(frozen=True)
class Report:
    """Area is counted on the mapped core, timing is measured after routing, and power is an estimate.

    Timing and power are None unless the design was `routed`. `fault` says why the command failed, if it did.
    """

    device: str
    luts: int
    ffs: int
    luts_by_part: dict[str, int]
    ffs_by_part: dict[str, int]
    primitives: dict[str, int]
    latency_cycles: int
    clock_mhz: float | None
    fault: str | None
    network: Network = field(repr=False)
    routed: bool = False
    timing_met: bool | None = None
    fmax_mhz: float | None = None
    latency_ns: float | None = None
    critical_path: tuple[routing.Step, ...] = ()
    surrounding_luts: int | None = None
    surrounding_ffs: int | None = None
    power_mw: float | None = None
    energy_nj: float | None = None
    dynamic_energy_nj: float | None = None
    power: "power.Power | None" = None

    @property
    def status(self) -> int:
        return int(self.fault is not None)

    def describe(self) -> list[str]:
        def split(counts: Mapping[str, int]) -> str:
            return ", ".join(f"{name} {count:,}" for name, count in counts.items())

        lines = [
            f"device      {self.device}",
            f"LUTs        {self.luts:,} ({split(self.luts_by_part)}), counted after mapping",
            f"flip-flops  {self.ffs:,} ({split(self.ffs_by_part)})",
            f"primitives  {split(self.primitives)}",
        ]
        if self.power is None:
            lines.append(f"latency     {self.latency_cycles} cycles; not routed, so no timing and no power")
        else:
            parts = {name: getattr(self.power, f"{name}_mw") for name in ("static", "clock", "logic", "routing")}
            lines += [
                f"around it   {self.surrounding_luts:,} LUTs, {self.surrounding_ffs:,} flip-flops",
                f"Fmax        {self.fmax_mhz:.1f} MHz, measured after routing",
                f"latency     {self.latency_cycles} cycles, {self.latency_ns:.1f} ns at Fmax",
                f"power       {self.power_mw:.1f} mW at {self.power.mhz:.1f} MHz, an estimate on {self.power.inputs}",
                "            (" + ", ".join(f"{name} {mw:.1f}" for name, mw in parts.items()) + ")",
                f"energy      {self.energy_nj:.3g} nJ an inference, {self.dynamic_energy_nj:.3g} nJ of it dynamic",
            ]
        if self.fault:
            lines += [f"FAILED: {self.fault}", *(routing.describe(self.critical_path) if self.routed else ())]
        return lines


def report(
    model: Model,
    *,
    device: str | None = None,
    data: Any = None,
    clock: float | None = None,
    stages: int | None = None,
    target: str | None = None,
    columns: Any = None,
    seed: int = 1,
    time_limit: float = routing.SECONDS,
    coefficients: Mapping[str, float] | None = None,
) -> Report:
    """Map a core, route it between registers, and estimate its power on the first rows of `data`.

    `seed` is the placer's. `coefficients` replace those of the power model.
    """
    network, chip = load(model), devices.device(device)
    closure.check_options(clock, stages, time_limit)
    measure = Measure(network, chip, codes_of(network, data, target, columns), coefficients)
    surround = closure.in_harness(chip, clock, seed, time_limit)
    return Report(**measure.figures(closure.build(closure.Cores(network, chip), surround, clock, stages), clock))


class Measure:
    """Turns a build into the fields of a Report. Power is estimated on `codes`, if they have any rows."""

    def __init__(
        self, network: Network, device: devices.Device, codes: np.ndarray, coefficients: Mapping[str, float] | None
    ) -> None:
        self.network, self.device, self.codes = network, device, codes[:_POWER_ROWS]
        self.coefficients = power.coefficients(device, coefficients)

    def figures(self, build: closure.Build, clock: float | None) -> dict[str, Any]:
        core, routed, netlist = build.core, build.routed, build.core.netlist
        figures: dict[str, Any] = {
            "device": self.device.name,
            "luts": core.luts.total(),
            "ffs": core.ffs.total(),
            "luts_by_part": {str(part): core.luts[part] for part in Part},
            "ffs_by_part": {str(part): core.ffs[part] for part in Part},
            "primitives": dict(sorted(Counter(primitive.type for primitive in core.primitives).items())),
            "latency_cycles": netlist.latency,
            "clock_mhz": clock,
            "fault": build.fault(clock),
            "timing_met": build.fault(clock) is None if clock and build.job else None,
            "network": self.network,
        }
        if routed is None:
            return figures
        codes = self.codes if len(self.codes) else random_vectors(self.network, _POWER_ROWS)
        inputs = f"{len(codes):,} " + ("rows of the data" if len(self.codes) else "seeded random inputs")
        mhz = min(clock or routed.fmax_mhz, routed.fmax_mhz)
        x = self.network.encoder.pack(codes)
        estimate = power.estimate(netlist, x, inputs, mhz, routed.segments_a_pin, self.coefficients)
        return figures | {
            "routed": True,
            "fmax_mhz": routed.fmax_mhz,
            "latency_ns": max(netlist.latency, 1) * 1000 / routed.fmax_mhz,
            "critical_path": routed.critical_path,
            "surrounding_luts": max(routed.luts - core.luts.total(), 0),
            "surrounding_ffs": max(routed.ffs - core.ffs.total(), 0),
            "power_mw": estimate.total_mw,
            "energy_nj": estimate.total_mw / mhz,
            "dynamic_energy_nj": (estimate.total_mw - estimate.static_mw) / mhz,
            "power": estimate,
        }
