from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lutsmith.errors import InputError
from lutsmith.model import Encoder, Feature, reference
from lutsmith.model.feature import float32_code


def codes_of(feature, *values):
    return Encoder([feature]).quantise(np.array(values)[:, None])[:, 0].tolist()


def test_integers_keep_their_values_and_saturate():
    assert codes_of(Feature("x", 8, (1,)), 0, 255, 256, -1, 2**62) == [0, 255, 255, 0, 255]
    assert codes_of(Feature("x", 4, (1,), signed=True), -9, -8, 7, 8) == [-8, -8, 7, 7]
    assert codes_of(Feature("x", 53, (1,)), 2**53 - 1, 2**53 + 9) == [2**53 - 1] * 2
    assert codes_of(Feature("x", 1, (1,)), True, False) == [1, 0]


def test_real_values_round_down_and_never_wrap():
    feature = Feature("x", 4, (1,), "real", True, 0.25)
    assert codes_of(feature, 0.25, 0.2499, -0.0, -1e-30, 1e308, np.inf, -np.inf) == [1, 0, 0, -1, 7, 7, -8]


def test_a_missing_value_has_a_code_that_no_number_gets():
    assert codes_of(Feature("x", 3, (1,), signed=True, can_be_missing=True), np.nan, -4, -99) == [-4, -3, -3]
    assert codes_of(Feature("x", 3, (1,), can_be_missing=True), 0, 5) == [1, 5]
    assert codes_of(Feature.category("c", ("a", "b"), True), 1, np.nan, 3, 9) == [1, 2, 3, 3]


def test_bad_values_are_refused():
    encoder = Encoder([Feature("a", 4, (1,)), Feature("b", 4, (1,))])
    for values, cause in [
        ([[1, 2], [3, np.nan]], '"b": row 2 is missing'),
        ([[1, 2, 3]], "takes 2 features, but the data has 3"),
        ([1, 2], "shaped"),
        ([["1", "2"]], "must be numbers"),
    ]:
        with pytest.raises(InputError, match=cause):
            encoder.quantise(values)


@given(st.floats(width=32, allow_nan=False), st.floats(width=32, allow_nan=False))
def test_float32_codes_sort_as_the_floats_do(a, b):
    first, second = float32_code(np.array([a, b])).tolist()
    assert (first < second, first == second) == (a < b, a == b)
    assert Feature("x", 32, (0,), "float32", True).value(first) == a


def test_feature_0_is_in_the_low_bits_and_signs_are_twos_complement():
    encoder = Encoder([Feature("a", 2, (1,)), Feature("b", 3, (1,), signed=True)])
    assert encoder.pack(encoder.quantise([[1, -2]])).tolist() == [[1, 0, 0, 1, 1]]


def test_every_spare_code_of_a_category_is_other():
    encoder = Encoder([Feature.category("c", tuple("abcd"))])
    assert reference.encode(encoder, np.arange(8)[:, None]).argmax(axis=0).tolist() == [0, 1, 2, 3, 4, 4, 4, 4]


def test_confidence_is_exact_and_0_without_votes():
    assert reference.confidence(np.array([1, 2, 0])) == Fraction(2, 3)
    assert reference.confidence(np.array([0, 0])) == 0
