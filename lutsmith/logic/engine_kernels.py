"""The engine's compiled loops. A block is LANES rows, and bit r of a slot belongs to row r of the block."""

import numpy as np
from numba import njit

from lutsmith.logic.engine_lanes import LANES, WORDS, compare_strip, load, run_cells, spread, store
from lutsmith.logic.netlist import FIRST_INPUT, ZERO


@njit(cache=True, nogil=True)
def run(values: np.ndarray, code: np.ndarray, at: int) -> None:
    """Carry out a Program's code from `at` to its end."""
    while code[at]:
        pins = code[at]
        if pins == 2:
            at = run_cells(values, code, at, 2)
        elif pins == 3:
            at = run_cells(values, code, at, 3)
        elif pins == 4:
            at = run_cells(values, code, at, 4)
        elif pins == 5:
            at = run_cells(values, code, at, 5)
        elif pins == 6:
            at = run_cells(values, code, at, 6)
        elif pins == 7:
            at = run_cells(values, code, at, 7)
        else:
            at = run_cells(values, code, at, 8)


@njit(cache=True, nogil=True)
def pack(
    codes: np.ndarray,
    stride: int,
    columns: np.ndarray,
    thresholds: np.ndarray,
    bounds: np.ndarray,
    targets: np.ndarray,
    packed: np.ndarray,
) -> None:
    """Fill `packed` (blocks, comparisons, WORDS) from flat codes, which go on for a strip past the last block."""
    words = np.empty((len(columns), WORDS, thresholds.shape[1]), np.uint32)
    for block in range(len(packed)):
        for word in range(WORDS):
            start = (block * LANES + word * 32) * stride
            for strip in range(len(columns)):
                compare_strip(codes, start + columns[strip], stride, thresholds, strip, words, strip * WORDS + word)
        for strip in range(len(columns)):
            for target in range(np.uint64(bounds[strip]), np.uint64(bounds[strip + 1])):
                place, slot = targets[target, 0], targets[target, 1]
                for word in range(WORDS):
                    packed[block, slot, word] = words[strip, word, place]


@njit(cache=True, nogil=True)
def count(
    packed: np.ndarray,
    values: np.ndarray,
    code: np.ndarray,
    groups: np.ndarray,
    column: np.ndarray,
    out: np.ndarray,
    first_row: int,
) -> None:
    """Run each block, and count the ones in each row of slots of `groups` into `out` (rows, groups), from `first_row`.

    `column` is room for half a group's slots and two more.
    """
    numbers = np.empty(LANES, np.int32)
    for block in range(len(packed)):
        for index in range(packed.shape[1]):
            store(values, FIRST_INPUT + index, load(packed, block * packed.shape[1] + index))
        run(values, code, 0)
        for group in range(len(groups)):
            numbers[:] = 0
            left, digit = groups.shape[1], 0
            while left:
                # Full adders fold a column into one binary digit, and their carries are the next column.
                odd, total = left & 1, load(values, ZERO)
                if odd:
                    total = load(column, left - 1) if digit else load(values, groups[group, left - 1])
                left >>= 1
                for pair in range(left):
                    if digit:
                        a, b = load(column, 2 * pair), load(column, 2 * pair + 1)
                    else:
                        a, b = load(values, groups[group, 2 * pair]), load(values, groups[group, 2 * pair + 1])
                    store(column, pair, (a & b) | ((a ^ b) & total))
                    total = total ^ a ^ b
                store(column, len(column) - 1, total)
                for word in range(WORDS):
                    spread(column[len(column) - 1, word], digit, numbers, word)
                digit += 1
            start = first_row + block * LANES
            rows = out[start : start + LANES]
            for lane in range(len(rows)):
                rows[lane, group] = numbers[lane]
