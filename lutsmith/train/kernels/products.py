"""Products of float matrices in 16-bit integers, of which an AVX2 instruction multiplies twice as many.

Each row of the left matrix and each column of the right one is scaled to one length and rounded. By the
Cauchy-Schwarz inequality no sum then overflows. An entry errs by about 1e-5 of its two vectors' lengths multiplied.
"""

from itertools import product

import numpy as np

from lutsmith.train.kernels.launch import kernel
from lutsmith.train.kernels.simd import has_avx2, minimum, rounded, transposed
from lutsmith.train.kernels.trace import Array, Value, Variable, call, loop, of
from lutsmith.train.stage import Workspace

_PANEL = 16  # Vectors that are packed side by side. The last panel overlaps the one before.
_ROWS = 4  # Against a panel, these fill half of the registers with sums.
_LENGTH = 32_000


def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray, work: Workspace) -> np.ndarray:
    """Fill `out` (copies, rows, columns) with the first rows of `left @ right`.

    Each operand is C-contiguous or the `mT` of such an array, and may have one copy for all.
    """
    (copies, rows, columns), depth = out.shape, right.shape[1]
    if min(rows, columns, depth) < _PANEL or not has_avx2():
        return np.matmul(left[:, :rows], right, out=out)
    panels, pairs = -(-columns // _PANEL) + 1, -(-depth // 2)
    left_columns, right_columns = not left.flags.c_contiguous, right.flags.c_contiguous
    _multiply(
        copies,
        left.mT if left_columns else left,
        right if right_columns else right.mT,
        out,
        work.array("reals", (copies, 2 * pairs, _PANEL)),
        work.array("panels", (copies, panels, pairs, _PANEL), np.int32),
        work.array("units", (copies, panels, _PANEL)),
        left_columns=left_columns,
        right_columns=right_columns,
    )
    return out


@kernel
def _multiply(
    copy: Value,
    left: Array,
    right: Array,
    out: Array,
    reals: Array,
    panels: Array,
    units: Array,
    *,
    left_columns: bool,
    right_columns: bool,
) -> None:
    """Pack all of `right`. Then pack `left` a panel at a time, into the last of `panels`."""
    last, pairs = panels.shape[1] - 1, panels.shape[2]

    def pack(matrix: Array, first: Value, panel: Value, are_columns: bool) -> None:
        """Two steps along a vector share a cell."""
        source, squares = copy % matrix.shape[0], Variable(of(1e-30, np.float32, _PANEL))
        reals[copy, 2 * pairs - 1] = of(0, np.float32, _PANEL)
        if are_columns:
            for step in loop(0, matrix.shape[1]):
                reals[copy, step] = matrix.load(_PANEL, source, step, first)
        else:
            for start in loop(0, matrix.shape[2], 8):
                step = minimum(start, matrix.shape[2] - 8)
                for half in (0, 8):
                    lines = [matrix.load(8, source, first + half + line, step) for line in range(8)]
                    for line, values in enumerate(transposed(lines)):
                        reals[copy, step + line, half] = values
        for pair in loop(0, pairs):
            low, high = (reals.load(_PANEL, copy, 2 * pair + side) for side in range(2))
            squares.value += low * low + high * high
        units[copy, panel] = unit = call("llvm.sqrt", squares.value) * (1 / _LENGTH)
        scale = 1 / unit
        for pair in loop(0, pairs):
            low, high = (rounded(reals.load(_PANEL, copy, 2 * pair + side) * scale) for side in range(2))
            panels[copy, panel, pair] = low & 0xFFFF | high << 16

    def start_of(panel: Value, axis: int) -> Value:
        return minimum(panel * _PANEL, out.shape[axis] - _PANEL)

    for panel in loop(0, last):
        pack(right, start_of(panel, 2), panel, right_columns)
    for block in loop(0, (out.shape[1] + _PANEL - 1) // _PANEL):
        pack(left, start_of(block, 1), last, left_columns)
        for panel in loop(0, last):
            for row in loop(0, _PANEL, _ROWS):
                sums = {place: Variable(of(0, np.int32, 8)) for place in product(range(_ROWS), (0, 8))}
                for pair in loop(0, pairs):
                    for (line, half), total in sums.items():
                        own = of(panels[copy, last, pair, row + line], np.int32, 8).view(np.int16)
                        others = panels.load(8, copy, panel, pair, half).view(np.int16)
                        total.value += call("llvm.x86.avx2.pmadd.wd", own, others, returns=total.value)
                for (line, half), total in sums.items():
                    scale = units.load(8, copy, panel, half) * units[copy, last, row + line]
                    place = copy, start_of(block, 1) + row + line, start_of(panel, 2) + half
                    out[place] = total.value.to(np.float32) * scale
