import math
import operator
from fractions import Fraction

import numpy as np
import pytest

from lutsmith.control.interval import Interval, float32
from lutsmith.errors import InputError

FUNCTIONS = {
    "arithmetic": lambda a, b: (a + b) * (a - 0.1) - -b / (a * a + 0.3),
    "powers": lambda a, b: a**2 + b**3 + np.square(b) + abs(a),
    "sin": lambda a, b: np.sin(a * 3),
    "cos": lambda a, b: np.cos(a * 3),
    "tan": lambda a, b: np.tan(np.tanh(a)),
    "rising": lambda a, b: np.exp(a) + np.arctan(b) + np.log(np.sqrt(abs(a) + 1)),
    "pieces": lambda a, b: np.clip(a, -1, 0.5) + np.minimum(a, b) * np.sign(b) + np.maximum(0, a),
    "float32": lambda a, b: float32(a),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_intervals_hold_every_point_and_shrink_to_it(name):
    rng, function = np.random.default_rng(0), FUNCTIONS[name]
    low = rng.normal(size=(2, 5000)) * 3
    high = low + 10 ** rng.uniform(-12, 0.5, low.shape)
    result = function(*map(Interval, low, high))
    for share in (0, 1, *rng.random((8, *low.shape))):
        point = function(*np.clip(low + share * (high - low), low, high))
        assert ((result.low <= point) & (point <= result.high)).all()
    thin = function(*map(Interval, low, low))
    assert np.allclose(thin.low, thin.high, 1e-6, 1e-9)


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_rounding_is_outward_of_the_exact_value(operation):
    a, b = np.random.default_rng(1).normal(size=(2, 300)) * np.logspace(-170, 100, 300)
    result = operation(Interval(a, a), b)
    for low, x, y, high in zip(result.low, a, b, result.high, strict=True):
        assert Fraction(low) < operation(Fraction(x), Fraction(y)) < Fraction(high)


def test_division_across_zero_bounds_nothing():
    result = np.clip(np.sin(1 / Interval(-1, 2)) * 3, -5, 5)
    assert np.isnan([result.low, result.high]).all()


@pytest.mark.parametrize(
    "function", [math.sin, np.floor, lambda x: 1 if x else 0, lambda x: x > 0, lambda x: x**0.5, np.mean]
)
def test_what_has_no_rule_is_refused(function):
    with pytest.raises(InputError, match="no interval form"):
        function(Interval(0, 1))
