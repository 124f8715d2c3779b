"""The compiled loop of branch and bound. A slot holds four states of an axis, and each state four sums."""

from typing import NamedTuple

import numpy as np
from numba import njit

from lutsmith.logic.engine_lanes import load, store

SUMS, STATES_A_SLOT = 4, 4


class Diagrams(NamedTuple):
    """The votes as decision diagrams. A level is an axis, and the last level holds the ends.

    A node is known by its first slot of `best`, which holds for each state the most that the vote can then add to
    each sum. Level l has the slots from `bounds[l]` to `bounds[l + 1]` of a row of sums.
    """

    level: np.ndarray  # By slot.
    child: np.ndarray  # By state, from STATES_A_SLOT * node.
    best: np.ndarray
    states: np.ndarray
    bounds: np.ndarray


class Path(NamedTuple):
    """For each depth: the state being tried, and by level the nodes that votes have reached and their `best`."""

    depth: np.ndarray
    state: np.ndarray
    sums: np.ndarray  # (depths, slots, states a slot * sums)
    below: np.ndarray  # (depths, sums): the most that the deeper levels can add.
    waiting: np.ndarray  # (depths, levels): how many of `nodes` there are.
    nodes: np.ndarray  # (levels, votes)


@njit(cache=True, nogil=True)
def descend(diagrams: Diagrams, path: Path, steps: int, leaves: np.ndarray) -> int:
    """Go on, for so many steps or until `leaves` is full of states at which no sum is negative. Returns how many."""
    level, child, best, states, bounds = diagrams
    _, state, sums, below, waiting, nodes = path
    last, width, flat = np.uint64(len(states) - 1), np.uint64(sums.shape[1]), sums.reshape(-1, SUMS)
    one, group, depth, found = np.uint64(1), np.uint64(STATES_A_SLOT), path.depth[0], 0
    while depth >= 0 and steps > 0 and found < len(leaves):
        here = np.uint64(depth)
        if state[here] < 0:
            a = b = c = d = 0
            for deeper in range(here + one, last + one):
                first = (here * width + bounds[deeper]) * group
                p, q, r, s = flat[first, 0], flat[first, 1], flat[first, 2], flat[first, 3]
                for at in range(first + one, first + states[deeper]):
                    p, q, r, s = max(p, flat[at, 0]), max(q, flat[at, 1]), max(r, flat[at, 2]), max(s, flat[at, 3])
                a, b, c, d = a + p, b + q, c + r, d + s
            below[here, 0], below[here, 1], below[here, 2], below[here, 3] = a, b, c, d
        state[here] += 1
        chosen = np.uint64(state[here])
        if chosen >= states[here]:
            depth -= 1
            continue
        at, signs = (here * width + bounds[here]) * group + chosen, 0
        for index in range(SUMS):
            signs |= flat[at, index] + below[here, index]
        if signs < 0:
            continue
        steps -= 1
        if here + one == last:
            for index in range(last):
                leaves[found, index] = state[index]
            found += 1
            continue
        row = (here + one) * width
        for slot in range(bounds[here + one], width):
            store(sums, row + slot, load(sums, here * width + slot))
        for deeper in range(here + one, last + one):
            waiting[here + one, deeper] = waiting[here, deeper]
        for entry in range(waiting[here, here]):
            node = np.uint64(child[nodes[here, entry] * group + chosen])
            own = level[node]
            nodes[own, waiting[here + one, own]] = node
            waiting[here + one, own] += one
            for slot in range(bounds[own], bounds[own + one]):
                store(sums, row + slot, load(sums, row + slot) + load(best, node + slot - bounds[own]))
        depth += 1
        state[depth] = -1
    path.depth[0] = depth
    return found
