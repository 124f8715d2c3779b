from itertools import product

import numpy as np
import pytest

from lutsmith.train.kernels.products import multiply
from lutsmith.train.stage import Workspace


def operand(rng, shape, transposed):
    array = rng.normal(size=shape).astype(np.float32)
    return np.ascontiguousarray(array.mT).mT if transposed else array


@pytest.mark.parametrize(("left_transposed", "right_transposed"), [(False, False), (True, False), (False, True)])
def test_products_are_those_of_numpy_for_any_shape_and_scale(left_transposed, right_transposed):
    rng, work = np.random.default_rng(0), Workspace()
    for rows, depth, columns in product((3, 16, 37), (5, 18, 17, 257), (16, 45)):
        left = operand(rng, (2, rows + 1, depth), left_transposed)
        right = operand(rng, (1, depth, columns), right_transposed)
        left *= 10 ** rng.uniform(-6, 6, (rows + 1, 1))
        right *= 10 ** rng.uniform(-6, 6, columns)
        found = multiply(left, right, np.empty((2, rows, columns), np.float32), work)
        lengths = np.linalg.norm(left[:, :rows], axis=2, keepdims=True) * np.linalg.norm(right, axis=1, keepdims=True)
        assert (abs(found - left[:, :rows].astype(float) @ right) < 1e-4 * lengths).all()


def test_parallel_vectors_do_not_overflow_and_zero_and_nan_come_through():
    left = np.ones((1, 16, 1000), np.float32)
    left[0, 1], left[0, 2, 7] = 0, np.nan
    found = multiply(left, -left.mT, np.empty((1, 16, 16), np.float32), Workspace())[0, :, 0]
    assert found[0] == pytest.approx(-1000, rel=1e-3)
    assert found[1] == 0
    assert np.isnan(found[2])
