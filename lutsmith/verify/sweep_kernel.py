"""The exhaustive engine's compiled loop."""

import numpy as np
from numba import njit

from lutsmith.logic.engine_kernels import run
from lutsmith.logic.engine_lanes import load, store
from lutsmith.logic.netlist import ONE, ZERO


@njit(cache=True, nogil=True)
def sweep(
    values: np.ndarray,
    code: np.ndarray,
    starts: np.ndarray,
    lane_slots: np.ndarray,
    patterns: np.ndarray,
    sizes: np.ndarray,
    level_slots: np.ndarray,
    outputs: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Run a ranked Program on each block of lanes, and within that on every state of some nested loops.

    `patterns` (blocks, lane slots, words) holds the inputs of rank 1. Loop i has rank i + 2 and `sizes[i]` states,
    and `level_slots[i, j]` is its input "state >= j". `planes` (outputs, states, blocks, words) takes the results.
    """
    blocks, states = len(patterns), planes.shape[1]
    state = np.zeros(len(sizes), np.int64)
    for block in range(blocks):
        for index in range(len(lane_slots)):
            store(values, lane_slots[index], load(patterns, block * len(lane_slots) + index))
        rank = min(block, 1)
        for step in range(states):
            run(values, code, starts[rank])
            for index in range(len(outputs)):
                store(planes, (index * states + step) * blocks + block, load(values, outputs[index]))
            loop = len(sizes) - 1
            while loop >= 0 and state[loop] == sizes[loop] - 1:
                for level in range(1, sizes[loop]):
                    store(values, level_slots[loop, level], load(values, ZERO))
                state[loop] = 0
                loop -= 1
            if loop >= 0:
                state[loop] += 1
                store(values, level_slots[loop, state[loop]], load(values, ONE))
            rank = loop + 2
