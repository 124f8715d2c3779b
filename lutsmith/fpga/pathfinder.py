"""The router's inner loops: a round of negotiation (McMurchie and Ebeling's PathFinder), and the delays of its result.

Costs are in nanoseconds. An arc of urgency u pays u times its delay, and 1 - u times the price of each new wire.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from lutsmith.fpga.wires import Graph

LONGEST = 96  # Switches in a path.
_WIRE_PRICE = 0.2
_NS_A_TILE = 0.085  # The search's guess of what is still to come. The quickest wires take 0.035, so it is greedy.
_NS_TO_ENTER = 0.3
_MARGIN = 6  # Tiles that a path may stray from the box of its ends.


class Ends(NamedTuple):
    """Net n has the arcs from `first[n]` to `first[n + 1]`.

    By arc: its `wires` (source, sink); for each of those, its tile's `spans` of wires and its `tiles` (x, y); and
    whether the sink is a carry chain's.
    """

    first: np.ndarray
    wires: np.ndarray
    spans: np.ndarray
    tiles: np.ndarray
    is_link: np.ndarray


class Routes(NamedTuple):
    """By arc, the switches from its source and their number, which is -1 without a path.

    By wire, how many nets use it, and what it has been overused by so far.
    """

    paths: np.ndarray
    lengths: np.ndarray
    users: np.ndarray
    history: np.ndarray


@njit(cache=True, fastmath=True)
def negotiate(
    graph: Graph, ends: Ends, routes: Routes, order: np.ndarray, urgency: np.ndarray, again: np.ndarray, pressure: float
) -> None:
    """Net by net in `order`, route each arc that has no path, shares a wire with another net, or is due `again`."""
    target, (paths, lengths, users, _) = graph.target, routes
    owner, arrival = np.full(len(users), -1, np.int32), np.zeros(len(users), np.float32)
    parents, forks = np.empty((len(users), 2), np.int32), np.zeros(len(users), np.int16)
    seen, costs = np.full(len(users), -1, np.int32), np.empty(len(users), np.float32)
    heap, tree = np.empty(len(target) // 4, np.int64), np.empty(len(users), np.int32)
    for net in order:
        arcs = np.arange(ends.first[net], ends.first[net + 1])
        redo = again[arcs] | (lengths[arcs] < 0)
        for index, arc in enumerate(arcs):
            for step in range(lengths[arc]):
                redo[index] |= users[target[paths[arc, step]]] > 1
        if not redo.any():
            continue
        for arc in arcs:
            for step in range(lengths[arc]):
                wire = target[paths[arc, step]]
                if owner[wire] != -2 - net:
                    owner[wire] = -2 - net
                    users[wire] -= 1

        tree[0] = source = ends.wires[arcs[0], 0]
        owner[source], arrival[source], forks[source], size = net, 0, 0, 1
        for index in np.argsort(redo * (2 - urgency[arcs])):  # The kept paths, and then the most urgent.
            arc = arcs[index]
            if redo[index]:
                search = seen, costs, parents, heap
                is_found = _search(
                    graph, ends, routes, arc, tree[:size], net, owner, arrival, forks, search, urgency[arc], pressure
                )
                lengths[arc] = _trace(parents, source, ends.wires[arc, 1], paths[arc]) if is_found else -1
            wire = source
            for switch in paths[arc, : max(lengths[arc], 0)]:
                after = target[switch]
                if owner[after] != net:
                    owner[after], forks[after], tree[size], size = net, 0, after, size + 1
                    users[after] += 1
                    forks[wire] += 1
                    parents[after, 0], parents[after, 1] = wire, switch
                    arrival[after] = arrival[wire] + _delay_ns(graph, switch, forks[wire])
                wire = after


@njit(cache=True, fastmath=True, inline="always")
def _delay_ns(graph: Graph, switch: int, forks: int) -> float:
    return graph.delays_ns[graph.timing[switch], 0] + forks * graph.delays_ns[graph.timing[switch], 1]


@njit(cache=True, fastmath=True)
def _search(
    graph: Graph, ends: Ends, routes: Routes, arc: int, tree: np.ndarray, net: int,
    owner: np.ndarray, arrival: np.ndarray, forks: np.ndarray, search: tuple[np.ndarray, ...],
    urgency: float, pressure: float,
) -> bool:  # fmt: skip
    """A* from a net's tree to an arc's sink. It leaves the way back in `parents`."""
    seen, costs, parents, heap = search
    start, box, target, _, crosses, travels, _ = graph
    sink, is_link = ends.wires[arc, 1], ends.is_link[arc]
    (from_x, from_y), (x, y) = ends.tiles[arc]
    (from_low, from_high), (low, high) = ends.spans[arc]
    farthest, count = abs(x - from_x) + abs(y - from_y) + _MARGIN, 0

    def distance(wire: int) -> int:
        return max(box[wire, 0] - x, x - box[wire, 1], 0) + max(box[wire, 2] - y, y - box[wire, 3], 0)

    def entry(wire: int, tiles: int) -> int:
        is_in = low <= wire < high and not travels[wire]
        return int((costs[wire] + _NS_A_TILE * tiles + _NS_TO_ENTER * (not is_in)) * 4096) << 32 | wire

    for wire in tree:
        if wire == sink:
            return True
        if travels[wire] or low <= wire < high or from_low <= wire < from_high:
            costs[wire] = urgency * arrival[wire]
            count = _push(heap, count, entry(wire, distance(wire)))
    while count:
        top, count = heap[0], _pop(heap, count)
        wire = top & 0xFFFFFFFF
        if wire == sink:
            return True
        latest = entry(wire, distance(wire))
        if top >> 32 > (latest >> 32) + 1:
            continue
        own_forks = forks[wire] + 1 if owner[wire] == net else 1
        for switch in range(start[wire], start[wire + 1]):
            after = target[switch]
            if not (travels[after] or low <= after < high or from_low <= after < from_high):
                continue
            tiles = distance(after)
            if owner[after] == net or (is_link and crosses[switch]) or tiles > farthest:
                continue
            price = _WIRE_PRICE * (1 + routes.history[after]) * (1 + pressure * routes.users[after])
            cost = costs[wire] + urgency * _delay_ns(graph, switch, own_forks) + (1 - urgency) * price
            if (seen[after] != arc or cost < costs[after] - 0.01) and count < len(heap):
                seen[after], costs[after], parents[after, 0], parents[after, 1] = arc, cost, wire, switch
                count = _push(heap, count, entry(after, tiles))
    return False


@njit(cache=True)
def _trace(parents: np.ndarray, source: int, sink: int, path: np.ndarray) -> int:
    """Fill a path with the switches from the source to the sink. Returns their number, or -1 if it is too long."""
    length, wire = 0, sink
    while wire != source:
        if length == len(path):
            return -1
        wire, path[length] = parents[wire]
        length += 1
    path[:length] = path[:length][::-1].copy()
    return length


@njit(cache=True, inline="always")
def _push(heap: np.ndarray, count: int, item: int) -> int:
    place = count
    while place and heap[place - 1 >> 1] > item:
        heap[place], place = heap[place - 1 >> 1], place - 1 >> 1
    heap[place] = item
    return count + 1


@njit(cache=True, inline="always")
def _pop(heap: np.ndarray, count: int) -> int:
    place, count = 0, count - 1
    while 2 * place + 1 < count:
        child = 2 * place + 1 + (heap[2 * place + 2] < heap[2 * place + 1])
        if heap[child] >= heap[count]:
            break
        heap[place], place = heap[child], child
    heap[place] = heap[count]
    return count


@njit(cache=True)
def delays_ns(graph: Graph, ends: Ends, routes: Routes) -> np.ndarray:
    """Each arc's delay, as nextpnr will time it."""
    forks, is_used = np.zeros(len(routes.users), np.int16), np.zeros(len(graph.target), np.bool_)
    delays = np.zeros(len(routes.lengths))
    for is_counted in (False, True):
        for arc in range(len(delays)):
            wire = ends.wires[arc, 0]
            for switch in routes.paths[arc, : max(routes.lengths[arc], 0)]:
                if is_counted:
                    delays[arc] += _delay_ns(graph, switch, forks[wire])
                forks[wire] += not is_used[switch]
                is_used[switch], wire = True, graph.target[switch]
    return delays
