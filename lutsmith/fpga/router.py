"""Routing between the LUTs and flip-flops of a placed ECP5 design.

Where learned wiring crowds a chip, nextpnr's first router stalls and its second gives slow paths. This one hands its
routes to nextpnr, which checks them, and adds those of clocks and pads and any that are missing.
"""

import math
import time
from typing import Any

import numpy as np

from lutsmith.errors import ToolTimeout
from lutsmith.fpga import anneal, pathfinder
from lutsmith.fpga.anneal import Layout
from lutsmith.fpga.packed import PORTS, Packed
from lutsmith.fpga.pathfinder import Ends, Routes
from lutsmith.fpga.wires import Wires

_ROUNDS, _ROUNDS_FOR_TIMING = 300, 20
_FIRST_PRESSURE, _PRESSURE_GAIN, _MOST_PRESSURE = 0.3, 1.15, 100.0
_HISTORY_RATE = 0.15
_MOST_URGENT, _URGENT, _MEMORY = 0.95, 0.75, 0.93
_SLACK_SHARE = 0.35  # Urgency falls by e with each such share of the period that an arc has to spare.
_SOFTNESS_NS = 0.05


def route(module: dict[str, Any], design: Packed, layout: Layout, part: str, deadline: float = math.inf) -> None:
    """Give the module's nets their routes, as attributes. `deadline` is a monotonic time."""
    wires, arcs = Wires(part), design.arcs
    wired = np.flatnonzero(arcs.net >= 0)
    wired = wired[arcs.net[wired].argsort(kind="stable")]
    bits, first = np.unique(arcs.net[wired], return_index=True)
    ends, graph = _ends(wires, design, layout, wired, np.append(first, len(wired))), wires.graph
    routes = Routes(
        np.zeros((len(wired), pathfinder.LONGEST), np.int32),
        np.full(len(wired), -1, np.int32),
        np.zeros(len(graph.travels), np.int16),
        np.zeros(len(graph.travels), np.float32),
    )

    urgency, order = np.full(len(wired), _URGENT), np.argsort(-np.diff(ends.first), kind="stable")
    for turn in range(_ROUNDS):
        if time.monotonic() > deadline:
            raise ToolTimeout("the router did not finish within its time limit")
        pressure = min(_FIRST_PRESSURE * _PRESSURE_GAIN**turn, _MOST_PRESSURE)
        again = (urgency > _URGENT) & (turn < _ROUNDS_FOR_TIMING) | (turn == 1)
        pathfinder.negotiate(graph, ends, routes, order, urgency, again, pressure)
        overuse = np.maximum(routes.users - 1, 0)
        routes.history[:] += _HISTORY_RATE * overuse
        delays_ns = arcs.fixed_ns.copy()
        delays_ns[wired] += pathfinder.delays_ns(graph, ends, routes)
        shares, period_ns = anneal.criticality(arcs, delays_ns, _SOFTNESS_NS)
        if turn and not overuse.any():
            break
        wanted = _MOST_URGENT * (shares[wired] / shares.max()) ** (_SOFTNESS_NS / (_SLACK_SHARE * period_ns))
        urgency = np.maximum(wanted, _MEMORY * urgency * (turn > 0))

    nets = {net["bits"][0]: net for net in module["netnames"].values() if len(net["bits"]) == 1}
    is_taken = np.arange(pathfinder.LONGEST) < routes.lengths[:, None]
    # Free to rip up one net for a pad's, nextpnr goes on to rip up thousands, and stalls.
    is_whole = not (overuse.any() or (routes.lengths < 0).any())
    for bit, low, high in zip(bits.tolist(), ends.first[:-1], ends.first[1:], strict=True):
        switches = np.unique(routes.paths[low:high][is_taken[low:high]])
        if bit in nets and not overuse[graph.target[switches]].any():
            nets[bit]["attributes"]["ROUTING"] = wires.routing(ends.wires[low, 0], switches, is_whole)


def _ends(wires: Wires, design: Packed, layout: Layout, wired: np.ndarray, first: np.ndarray) -> Ends:
    arcs = design.arcs
    places = layout.place_of[np.stack([arcs.source_site[wired], arcs.sink_site[wired]], axis=1)]
    y, x = np.divmod(places >> 3, layout.width)
    ports = np.array(PORTS)[np.stack([arcs.source_port[wired], arcs.sink_port[wired]], axis=1)]
    pins = np.vectorize(wires.pin, [np.int32])(x, y, places & 7, ports.astype(object))
    spans = wires.first[(y * wires.width + x)[:, :, None] + np.arange(2)]
    return Ends(first, pins, spans, np.stack([x, y], axis=2), arcs.is_link[wired])
