"""The inputs that a proof ranges over.

Buckets of an axis that the network cannot tell apart form a *cell*, and an input is one cell of each axis. The
circuit is rebuilt over *levels*: the bits `cell >= 1`, `cell >= 2`, ... of each axis. Any cell is some real input's.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from lutsmith.logic import tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.engine import Counter
from lutsmith.logic.engine_program import program
from lutsmith.logic.lower import votes
from lutsmith.logic.netlist import FIRST_INPUT, ONE, ZERO, Netlist
from lutsmith.model import Network
from lutsmith.verify.axis import Axis

_ONLY_FIRST = 0b0010


class Space:
    """Inputs x, and for each the inputs y that it is compared with.

    By column: `moves` says which buckets (x, y) go together, where they need not be equal; `allowed` says which
    buckets may be taken at all; and `marks` (buckets, any) keeps buckets with different rows in different cells.
    With `counted`, cells are split until all buckets of one have the same neighbours, so that they can be counted.
    """

    def __init__(
        self,
        network: Network,
        axes: Sequence[Axis],
        moves: Mapping[int, np.ndarray] | None = None,
        allowed: Mapping[int, np.ndarray] | None = None,
        marks: Mapping[int, np.ndarray] | None = None,
        counted: bool = False,
    ) -> None:
        self.network, self.axes, self.moves = network, axes, moves or {}
        builder = Builder(network.encoder.bits)
        nodes = builder.finish({"votes": votes(builder, network.layers, builder.inputs)})
        read = np.zeros(network.encoder.bits, bool)
        read[nodes.used_inputs()] = True
        self.cell_of: list[np.ndarray] = []  # By axis, the cell of each bucket, or -1.
        self.reach: dict[int, np.ndarray] = {}  # Which cells (x, y) go together, for the axes on which they can differ.
        bits = []
        for column, (axis, start) in enumerate(zip(axes, network.encoder.bit_offsets, strict=False)):
            used = np.flatnonzero(read[start : start + axis.feature.bits])
            if axis.is_numeric:
                truth = axis.codes[:, None] >= np.array(axis.feature.thresholds, np.int64)[used]
            else:
                truth = axis.codes[:, None] == used
            kept = (allowed or {}).get(column, np.ones(len(axis), bool))
            cell_of = _grouped(np.hstack([truth, (marks or {}).get(column, truth[:, :0])]), kept)
            if column in self.moves:
                if counted:
                    cell_of = _grouped(np.c_[cell_of, _merged(self.moves[column].T, cell_of).T], kept)
                reach = _merged(_merged(self.moves[column].T, cell_of).T, cell_of)
                if not np.array_equal(reach, np.eye(len(reach))):
                    self.reach[column] = reach
            self.cell_of.append(cell_of)
            bits += [(column, start + bit, holds) for bit, holds in zip(used.tolist(), truth.T, strict=True)]
        self.used = {column for column, _, _ in bits}
        self.sizes = [int(cell_of.max()) + 1 for cell_of in self.cell_of]
        self.offsets = list(accumulate((size - 1 for size in self.sizes), initial=0))
        builder, encoded = Builder(self.offsets[-1]), [ZERO] * network.encoder.bits
        for column, bit, holds in bits:
            encoded[bit] = self.among(builder, column, holds)
        self.netlist = builder.finish(builder.copy(nodes, encoded))

    @cached_property
    def levels(self) -> list[tuple[int, int]]:
        """The axis and the least cell of each input of `netlist`."""
        return [(column, cell) for column, size in enumerate(self.sizes) for cell in range(1, size)]

    @property
    def buckets(self) -> int:
        """How many inputs there are, counted by bucket."""
        return math.prod(int((cell_of >= 0).sum()) for cell_of in self.cell_of)

    def among(self, builder: Builder, column: int, buckets: np.ndarray) -> int:
        """The signal, over levels, that an axis is in one of these buckets. They must make up whole cells."""
        cell_of, inside = self.cell_of[column], np.zeros(self.sizes[column] + 2, bool)
        inside[cell_of[buckets & (cell_of >= 0)] + 1] = True
        levels = [ONE, *builder.inputs[self.offsets[column] : self.offsets[column + 1]], ZERO]
        result = ZERO
        for start, stop in np.flatnonzero(inside[1:] != inside[:-1]).reshape(-1, 2).tolist():
            result = builder.table([result, builder.table([levels[start], levels[stop]], _ONLY_FIRST)], tables.OR)
        return result

    @cached_property
    def supports(self) -> list[int]:
        """For each vote, a mask of the axes that it reads."""
        masks = supports(self.netlist, [1 << column for column, _ in self.levels])
        return [masks[signal] for signal in self.netlist.outputs["votes"]]

    @cached_property
    def scores(self) -> Counter:
        """The function from cells (rows, axes) to scores (rows, blocks)."""
        code = program(self.netlist)
        groups = code.outputs["votes"].reshape(-1, self.network.block)
        return Counter(code, [self.levels[level] for level in code.inputs], groups, np.dtype(np.int16))

    def cells(self, values: np.ndarray) -> np.ndarray:
        """The cells (rows, axes) of values (rows, features), with -1 for a value that is not allowed."""
        cells = np.empty(values.shape[::-1], np.int16)
        for row, axis, cell_of, column in zip(cells, self.axes, self.cell_of, values.T, strict=True):
            row[:] = cell_of[axis.bucket_of(column.astype(float))]
        return np.ascontiguousarray(cells.T)

    def values(self, x: Sequence[int], y: Sequence[int], apart: int | None = None) -> np.ndarray:
        """Two inputs (2, features) in these cells, as near as they can be, but different in the column `apart`."""
        values = np.empty((2, len(self.axes)))
        for column, (axis, cell_of) in enumerate(zip(self.axes, self.cell_of, strict=True)):
            moves = self.moves.get(column, np.eye(len(axis), dtype=bool))
            pairs = np.argwhere(moves & (cell_of == x[column])[:, None] & (cell_of == y[column])).tolist()
            a, b = min(pairs, key=lambda pair: (abs(pair[0] - pair[1]), abs(2 * pair[0] - len(axis))))
            values[:, column] = axis.value(a, high=a < b), axis.value(b, high=b < a or (a == b and column == apart))
        return values


def supports(netlist: Netlist, masks: Sequence[int]) -> list[int]:
    """For each signal, the union of the masks of the inputs that it reads."""
    result = [0] * FIRST_INPUT + list(masks)
    for cell in netlist.cells:
        mask = 0
        for pin in cell.pins:
            mask |= result[pin]
        result.append(mask)
    return result


def _grouped(rows: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """A number for each distinct kept row, in order of appearance, and -1 for the other rows."""
    numbers: dict[bytes, int] = {}
    return np.array(
        [numbers.setdefault(row.tobytes(), len(numbers)) if keep else -1 for row, keep in zip(rows, kept, strict=True)]
    )


def _merged(rows: np.ndarray, cell_of: np.ndarray) -> np.ndarray:
    """The union of the rows of each cell's buckets."""
    return np.stack([rows[cell_of == cell].any(axis=0) for cell in range(cell_of.max() + 1)])
