"""The bit-sliced engine: a circuit run on 512 rows at once."""

import sys
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from lutsmith.errors import InputError
from lutsmith.logic.engine_program import Comparison, Program, program, strips, voting
from lutsmith.logic.netlist import ONE, Netlist
from lutsmith.model import Network

_PACKED_BYTES = 1 << 17

# Rough costs in nanoseconds. They only choose between two ways to the same answer.
_LOADING_NUMBA, _PREPARING_A_NODE, _REFERENCE_A_FEATURE, _REFERENCE_A_NODE_AND_ROW = 3e8, 1e4, 4e3, 5


class Counter:
    """Runs a program on comparisons of a matrix's columns, and counts the ones in each row of slots of `groups`."""

    def __init__(self, code: Program, comparisons: Sequence[Comparison], groups: np.ndarray, dtype: np.dtype) -> None:
        from lutsmith.logic.engine_lanes import STRIP_BYTES

        self._program, self._groups, self._dtype = code, groups, dtype
        self._strips = strips(comparisons, dtype, STRIP_BYTES // dtype.itemsize)

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """Counts (rows, groups) for codes (rows, columns)."""
        from lutsmith.logic import engine_kernels as kernels
        from lutsmith.logic.engine_lanes import LANES, STRIP_BYTES, WORDS, slots

        (rows, columns), inputs, strip = codes.shape, len(self._program.inputs), self._strips
        values, column = slots(self._program.slots), slots(self._groups.shape[1] // 2 + 2)
        values[ONE] = 0xFFFF_FFFF
        counts = np.empty((rows, len(self._groups)), np.int64)
        flat = np.ascontiguousarray(codes, self._dtype).reshape(-1)
        in_place = max(0, flat.size - STRIP_BYTES) // max(1, columns) // LANES * LANES
        step = max(1, _PACKED_BYTES // (4 * WORDS * max(1, inputs))) * LANES
        starts = [*range(0, in_place, step), in_place, rows]
        room = slots(max(-(-(stop - start) // LANES) for start, stop in pairwise(starts)) * inputs)
        for start, stop in pairwise(starts):
            blocks, source = -(-(stop - start) // LANES), flat[start * columns :]
            if start == in_place:  # The last rows are copied, since whole blocks and strips are read.
                source = np.zeros(blocks * LANES * columns + STRIP_BYTES, self._dtype)
                source[: (stop - start) * columns] = flat[start * columns :]
            source.flags.writeable = False  # numba would compile once for each state of this flag.
            packed = room[: blocks * inputs].reshape(blocks, inputs, WORDS)
            kernels.pack(source, columns, strip.columns, strip.thresholds, strip.bounds, strip.targets, packed)
            kernels.count(packed, values, self._program.code, self._groups, column, counts, start)
        return counts


class Engine:
    """A network's scores, quickly.

    Getting ready takes longer than a small job does. So the reference answers until it has cost as much as that.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self._credit = _LOADING_NUMBA * ("numba" not in sys.modules) + _PREPARING_A_NODE * network.nodes

    def scores(self, codes: np.ndarray) -> np.ndarray:
        """Scores (rows, blocks) of codes (rows, features), as `Encoder.quantise` gives them."""
        network, features = self.network, len(self.network.encoder.features)
        if codes.ndim != 2 or codes.shape[1] != features:
            raise InputError(f"codes must be shaped (rows, {features}), not {codes.shape}")
        self._credit -= _REFERENCE_A_FEATURE * features + _REFERENCE_A_NODE_AND_ROW * network.nodes * len(codes)
        return network.scores(codes) if self._credit > 0 else self.sliced(codes)

    @cached_property
    def sliced(self) -> Counter:
        """The bit-sliced function from codes to scores, whatever the size of the job."""
        self._credit = 0
        code, comparisons = voting(self.network)
        groups = code.outputs["votes"].reshape(-1, self.network.block)
        return Counter(code, comparisons, groups, self.network.encoder.code_type)


def evaluate(netlist: Netlist, x: np.ndarray) -> np.ndarray:
    """The settled bits (rows, outputs) of all ports in order, for bits shaped (rows, inputs)."""
    if x.ndim != 2 or x.shape[1] != netlist.inputs:
        raise InputError(f"the circuit's inputs must be shaped (rows, {netlist.inputs}), not {x.shape}")
    code = program(netlist)
    groups = np.concatenate(list(code.outputs.values()))[:, None].copy()
    return Counter(code, [(bit, 1) for bit in code.inputs], groups, np.dtype(np.uint8))(x).astype(np.uint8)
