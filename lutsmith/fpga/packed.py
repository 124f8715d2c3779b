"""An ECP5 design after nextpnr has packed it, as the arrays that the placer and the router work on.

A *site* is one of a tile's eight places for a LUT and its flip-flop. A *unit* is a run of sites that must stay
side by side: a carry chain, a wide LUT, or just one. A flip-flop that no LUT feeds directly gets a site of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

Json = Mapping[str, Any]

# nextpnr's delays at speed grade 6, in nanoseconds, from each input to the LUT's output or the link's carry.
_LUT_NS = dict.fromkeys("ABCD", 0.24)
_MUX_NS = {"M": 0.26, "F1": 0.16, "FXA": 0.24, "FXB": 0.24}
_LINK_NS = dict.fromkeys("ABCD", 0.45) | {"FCI": 0.07}
_FLIP_FLOP_NS = {"DI": 0.0, "M": 0.0, "CE": 0.0, "LSR": 0.4}
_OUTPUT_NS = {"F": 0.0, "OFX": 0.0, "FCO": 0.0, "Q": 0.52}
_SUM_NS = 0.37
_DEDICATED = ("F1", "FXA", "FXB", "FCI", "DI")
PORTS = tuple(_LINK_NS | _MUX_NS | _FLIP_FLOP_NS | _OUTPUT_NS)


class Units(NamedTuple):
    """By unit: its first site, its number of sites, and the multiple that its place in a tile must be."""

    first: np.ndarray
    size: np.ndarray
    align: np.ndarray


class Sites(NamedTuple):
    """By site. The flip-flops of a tile must have one `tile_controls`, and of a slice one `slice_controls`, or 0."""

    unit: np.ndarray
    pins: np.ndarray
    tile_controls: np.ndarray
    slice_controls: np.ndarray


class Arcs(NamedTuple):
    """From a cell's output to a cell's input, each after those that lead to it. A flip-flop's output is cell 0.

    Ports are places in `PORTS`. `net` is a bit of the module, or -1 within a cell. `is_link` is said of the sink.
    """

    source: np.ndarray
    sink: np.ndarray
    source_site: np.ndarray
    sink_site: np.ndarray
    fixed_ns: np.ndarray
    routed: np.ndarray
    fanout: np.ndarray
    net: np.ndarray
    source_port: np.ndarray
    sink_port: np.ndarray
    is_link: np.ndarray


class Packed(NamedTuple):
    site_of: dict[str, int]
    units: Units
    sites: Sites
    arcs: Arcs


def pair_with_multiplexers(module: Json) -> None:
    """Feed a flip-flop straight from the wide multiplexer that drives it. nextpnr does that only for a LUT."""
    cells = module["cells"].values()
    free = {bit for cell in cells for bit in cell["connections"].get("OFX", ())}
    free -= {bit for cell in cells for port in ("FXA", "FXB") for bit in cell["connections"].get(port, ())}
    for cell in cells:
        if cell["type"] == "TRELLIS_FF" and free.intersection(cell["connections"].get("M", ())):
            free.remove(cell["connections"]["M"][0])
            cell["parameters"]["SD"] = "1 "
            for table in (cell["connections"], cell["port_directions"]):
                table["DI"] = table.pop("M")


def read(module: Json) -> Packed:
    """The logic of a packed module. Pads, PLLs and clock buffers are left to nextpnr."""
    cells = {name: cell for name, cell in module["cells"].items() if cell["type"] in ("TRELLIS_COMB", "TRELLIS_FF")}
    drivers = {
        bit: (name, port)
        for name, cell in cells.items()
        for port in _OUTPUT_NS
        for bit in cell["connections"].get(port, ())
    }
    sources = {
        name: {
            port: drivers[bits[0]]
            for port, bits in cell["connections"].items()
            if bits and bits[0] in drivers and port not in _OUTPUT_NS and port != "CLK"
        }
        for name, cell in cells.items()
    }
    runs = _runs(cells, sources)
    site_of = {name: site for site, name in enumerate(name for run in runs for name in run)}
    site_of |= {name: site_of[ports["DI"][0]] for name, ports in sources.items() if "DI" in ports}

    size = np.array([len(run) for run in runs], np.int32)
    sites = Sites(np.repeat(np.arange(len(runs), dtype=np.int32), size), *np.zeros((3, size.sum()), np.int32))
    controls: dict[object, int] = {}
    for name, cell in cells.items():
        sites.pins[site_of[name]] += 1 + sum(port not in _DEDICATED for port in sources[name])
        if cell["type"] == "TRELLIS_FF":
            settings = {**cell["parameters"], **cell["connections"]}
            for keys, column in (
                ("CLK LSR CLKMUX LSRMUX SRMODE", sites.tile_controls),
                ("CE CEMUX GSR", sites.slice_controls),
            ):
                key = str([settings.get(key) or None for key in keys.split()])
                column[site_of[name]] = controls.setdefault(key, len(controls) + 1)

    first = (np.cumsum(size) - size).astype(np.int32)
    align = np.array([min(len(run), 2) if _is_link(cells[run[0]]) else len(run) for run in runs], np.int32)
    for unit in np.flatnonzero(size > 1):  # nextpnr let these controls differ because they fall in different tiles.
        if len(set(sites.tile_controls[first[unit] : first[unit] + size[unit]]) - {0}) > 1:
            align[unit] = 8
    return Packed(site_of, Units(first, size, align), sites, _arcs(cells, sources, site_of))


def _is_link(cell: Json) -> bool:
    return cell["parameters"].get("MODE") == "CCU2"


def _runs(cells: Json, sources: Mapping[str, Mapping[str, tuple[str, str]]]) -> list[list[str]]:
    """The cells of each unit, a site each, from left to right."""
    following = {}
    for name, ports in sources.items():
        if "FCI" in ports:
            following[ports["FCI"][0]] = name
        for port in {"F1", "FXA"} & set(ports):
            following[name] = ports[port][0]
    followers = set(following.values())
    runs = [[name] for name in cells if name not in followers and "DI" not in sources[name]]
    for run in runs:
        while run[-1] in following:
            run.append(following[run[-1]])
    return runs


def _arcs(cells: Json, sources: Mapping[str, Mapping[str, tuple[str, str]]], site_of: Mapping[str, int]) -> Arcs:
    # A cell's wide multiplexer is timed apart from its LUT, since two cells may read each other's.
    inputs: dict[tuple[str, bool], list[tuple[str, str, str]]] = defaultdict(list)
    for name, ports in sources.items():
        for port, driver in ports.items():
            inputs[name, port in _MUX_NS and cells[name]["type"] == "TRELLIS_COMB"].append((port, *driver))
        if "F1" in ports:
            inputs[name, True].append(("F1", name, "F"))
    before = {node: [(name, out == "OFX") for _, name, out in arcs if out != "Q"] for node, arcs in inputs.items()}
    number = {node: index for index, node in enumerate(TopologicalSorter(before).static_order(), 1) if node in inputs}
    fanout = Counter((name, output) for arcs in inputs.values() for _, name, output in arcs)
    rows = []
    for node in number:
        cell = cells[node[0]]
        delays = _FLIP_FLOP_NS if cell["type"] == "TRELLIS_FF" else _LINK_NS if _is_link(cell) else _LUT_NS | _MUX_NS
        for port, source, output in inputs[node]:
            fixed = delays[port] + (_SUM_NS if output == "F" and _is_link(cells[source]) else _OUTPUT_NS[output])
            start = 0 if output == "Q" else number.get((source, output == "OFX"), 0)
            sites = site_of[source], site_of[node[0]]
            net = -1 if port == "F1" and source == node[0] else cell["connections"][port][0]
            wiring = fanout[source, output], net, PORTS.index(output), PORTS.index(port), _is_link(cell)
            rows.append((start, number[node], *sites, fixed, port not in _DEDICATED, *wiring))
    types = *[np.int32] * 4, np.float64, np.bool_, *[np.int32] * 4, np.bool_
    return Arcs(*(np.array([row[index] for row in rows], dtype) for index, dtype in enumerate(types)))
