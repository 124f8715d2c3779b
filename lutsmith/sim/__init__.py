"""Simulation: the driver and scoreboard for cocotb benches, and the simulators that run them."""

import importlib
from typing import Any

_HOMES = {
    "CoreDriver": "driver",
    "Scoreboard": "scoreboard",
    "corner_cases": "vectors",
    "random_vectors": "vectors",
    "run_bench": "bench",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
