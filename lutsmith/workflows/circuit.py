"""The circuit that a command's `--device`, `--clock` and `--stages` ask for."""

from lutsmith.logic.lower import lower
from lutsmith.logic.netlist import Netlist
from lutsmith.logic.pipeline import pipeline
from lutsmith.model import Network


def circuit(
    network: Network, *, device: str | None = None, clock: float | None = None, stages: int | None = None
) -> Netlist:
    """The netlist of a network."""
    return pipeline(lower(network), stages or 0)
