"""Batches of levels, shaped (features, columns), with random warps of images."""

import numba
import numpy as np

from lutsmith.model import Image
from lutsmith.train.kernels import LANES, inputs
from lutsmith.train.recipe import Warps
from lutsmith.train.stage import Workspace

_PIXELS_OF_MAPS = 1 << 21
_FLOOR = 0.02  # Of the mean error, this much is added to each, so that any row may be drawn.
_KNOTS = 4  # An elastic warp is smooth between this many random points a side.


def take(levels: np.ndarray, picks: np.ndarray, work: Workspace) -> np.ndarray:
    """The rows `picks`, whose number is a multiple of `LANES`, as columns."""
    batch = work.array("levels", (levels.shape[1], len(picks)), levels.dtype)
    inputs.take_rows(levels.shape[1] // inputs.SQUARE, levels, picks, batch)
    return batch


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def pick(
    errors: np.ndarray, weights: np.ndarray, batch: int, width: int, offset: float
) -> tuple[np.ndarray, np.ndarray]:
    """`batch` columns, drawn in proportion to their weighted errors, and the weights that keep the gradient's mean.

    The draws are even marks along the errors laid end to end, and are repeated to fill `width`.
    """
    sizes = np.zeros(len(weights), np.float32)
    for row in range(len(errors)):
        for column in range(len(sizes)):
            sizes[column] += abs(errors[row, column]) * weights[column]
    floor = _FLOOR * sizes.mean() + 1e-12
    total = 0.0
    for column in range(len(sizes)):
        sizes[column] += floor
        total += sizes[column]
    picks, kept = np.empty(width, np.int64), np.empty(width, np.float32)
    column, edge, gap, mean = 0, float(sizes[0]), total / batch, total / len(sizes)
    for draw in range(batch):
        while edge < (draw + offset) * gap and column < len(sizes) - 1:
            column += 1
            edge += sizes[column]
        picks[draw], kept[draw] = column, weights[column] * mean / sizes[column]
    for draw in range(batch, width):
        picks[draw], kept[draw] = picks[draw - batch], kept[draw - batch]
    return picks, kept


class Warper:
    """Resamples each `LANES` images of a batch by one of a store of random maps."""

    def __init__(self, image: Image, warps: Warps, uses: int, rng: np.random.Generator) -> None:
        self._shape, self.rng = (image.height, image.width, len(image.planes)), rng
        count = max(1, min(uses, max(64, _PIXELS_OF_MAPS // (image.height * image.width))))
        sides = np.array([image.height, image.width], np.float32)[:, None, None]

        def draw(most: float, *shape: int) -> np.ndarray:
            return rng.uniform(-most, most, (count, *shape)).astype(np.float32)

        angle, centred = np.radians(draw(warps.rotate)), np.indices(image.shape[:2], np.float32) - (sides - 1) / 2
        turn = np.stack([np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)], axis=1).reshape(-1, 2, 2)
        turn[:, 1, 0] += draw(warps.shear)
        turn *= 1 + draw(warps.scale, 1, 2)
        turn[:, :, 1] *= np.where(warps.flip & (draw(1, 1) < 0), -1, 1)
        down, across = (_spline(side) for side in image.shape[:2])
        moves = draw(warps.shift, 2, 1, 1) + down @ draw(warps.elastic, 2, _KNOTS, _KNOTS) @ across.T
        places = (turn @ centred.reshape(2, -1)).reshape(moves.shape) + moves * sides + (sides - 1) / 2
        places = places.clip(0, sides - 1)
        corners = np.minimum(places, sides - 2).astype(np.int32)
        fractions = np.rint((places - corners) * (1 << inputs.FRACTION_BITS)).astype(np.int32)
        shift = inputs.FRACTION_BITS + 1
        corner = (corners[:, 0] * image.width + corners[:, 1]).astype(np.uint32)
        self.maps = np.ascontiguousarray(
            corner << 2 * shift | (fractions[:, 0] << shift | fractions[:, 1]).astype(np.uint32)
        )

    def __call__(self, batch: np.ndarray, work: Workspace) -> np.ndarray:
        out, (height, width, planes) = work.array("warped", batch.shape, batch.dtype), self._shape
        picks = self.rng.bit_generator.random_raw(batch.shape[1] // LANES) % len(self.maps)
        inputs.warp(height, batch, self.maps, picks, planes, out)
        out[height * width * planes :] = 0
        return out


def _spline(side: int) -> np.ndarray:
    """The weight (side, knots) of each knot at each pixel."""
    return np.maximum(0, 1 - abs(np.linspace(0, _KNOTS - 1, side)[:, None] - np.arange(_KNOTS))).astype(np.float32)
