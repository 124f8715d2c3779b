"""Simulation: the driver and scoreboard for cocotb benches, and the simulators that run them."""

from lutsmith import lazy

_HOMES = {
    "CoreDriver": "driver",
    "Scoreboard": "scoreboard",
    "corner_cases": "vectors",
    "random_vectors": "vectors",
    "run_bench": "bench",
}

__all__ = list(_HOMES)
__getattr__ = lazy.importer(__name__, _HOMES)
