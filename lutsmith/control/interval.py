"""Interval arithmetic on arrays, rounded outward.

A function written with NumPy's operators and functions runs on `Interval`s unchanged. Its result then encloses both
the exact value and what float64 arithmetic gives, for all arguments within the intervals. Anything without a rule
here is refused, and so is `if`: nothing is ever approximated silently.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lutsmith.errors import InputError

_ULP = 2.0**-52
_TINY = 2.0**-1000
_LIBRARY_ULPS = 16  # NumPy's own tests hold its float64 sin, cos, exp and the like to 4 at most.


class Interval(NDArrayOperatorsMixin):
    """The closed intervals from `low` to `high`, element by element. NaN in either end means: any value."""

    def __init__(self, low: Any, high: Any) -> None:
        self.low, self.high = np.asarray(low, np.float64), np.asarray(high, np.float64)

    def __repr__(self) -> str:
        return f"Interval({self.low}, {self.high})"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **options: Any) -> "Interval":
        if method != "__call__" or options or ufunc not in _RULES:
            _refuse(ufunc.__name__)
        with np.errstate(all="ignore"):
            return _RULES[ufunc](*map(interval, arguments))

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, options: Any) -> "Interval":
        if function is not np.clip or options:
            _refuse(function.__name__)
        value, low, high = arguments
        return np.minimum(np.maximum(value, low), high)

    def __float__(self) -> NoReturn:
        _refuse("float() or the math module")

    def __bool__(self) -> NoReturn:
        _refuse("a condition")

    def _not_in_place(self, other: Any) -> Any:
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = _not_in_place


def interval(value: Any) -> Interval:
    """An Interval as it is, and numbers as intervals that hold them alone."""
    return value if isinstance(value, Interval) else Interval(value, value)


def float32(value: Any) -> Any:
    """Numbers rounded to float32. An Interval grows to hold its values both rounded and not."""
    with np.errstate(over="ignore"):
        if isinstance(value, Interval):
            return Interval(np.minimum(value.low, float32(value.low)), np.maximum(value.high, float32(value.high)))
        return np.asarray(value, np.float32).astype(np.float64)


def _refuse(what: str) -> NoReturn:
    known = ", ".join(sorted(rule.__name__ for rule in _RULES))
    raise InputError(f"the plant uses {what}, which has no interval form. Use NumPy's clip, {known}")


def _outward(low: np.ndarray, high: np.ndarray, ulps: int = 2) -> Interval:
    return Interval(low - (abs(low) * (ulps * _ULP) + _TINY), high + (abs(high) * (ulps * _ULP) + _TINY))


def _hull(*values: np.ndarray, ulps: int = 2) -> Interval:
    return _outward(reduce(np.minimum, values), reduce(np.maximum, values), ulps)


def _multiply(a: Interval, b: Interval) -> Interval:
    if a is b:
        return _square(a)
    return _hull(*(x * y for x in _ends(a) for y in _ends(b)))


def _divide(a: Interval, b: Interval) -> Interval:
    poison = np.where((b.low > 0) | (b.high < 0), 0, np.nan)
    return _hull(*(x / (y + poison) for x in _ends(a) for y in _ends(b)))


def _ends(a: Interval) -> tuple[np.ndarray, ...]:
    return (a.low,) if a.low.ndim == a.high.ndim == 0 and a.low == a.high else (a.low, a.high)


def _absolute(a: Interval) -> Interval:
    return Interval(np.maximum(0, np.maximum(a.low, -a.high)), np.maximum(-a.low, a.high))


def _square(a: Interval) -> Interval:
    return _power(a, interval(2))


def _power(a: Interval, b: Interval) -> Interval:
    if b.low.ndim or b.low != b.high or b.low % 1 or b.low < 0:
        _refuse("a power that is not a constant whole number from 0 up")
    if b.low % 2:
        return _outward(a.low**b.low, a.high**b.low, _LIBRARY_ULPS)
    size = _absolute(a)
    result = _outward(size.low**b.low, size.high**b.low, _LIBRARY_ULPS)
    return Interval(np.maximum(result.low, 0), result.high)


def _wave(function: np.ufunc, peak: float) -> Callable[[Interval], Interval]:
    """The rule for sine or cosine, which is 1 at `peak` turns and -1 half a turn later."""

    def rule(a: Interval) -> Interval:
        ends = _hull(function(a.low), function(a.high), ulps=_LIBRARY_ULPS)
        turns = _outward(a.low / (2 * np.pi) - 1e-12, a.high / (2 * np.pi) + 1e-12, _LIBRARY_ULPS)
        top, bottom = (np.floor(turns.high - at) >= turns.low - at for at in (peak, peak + 0.5))
        return Interval(np.where(bottom, -1, np.maximum(ends.low, -1)), np.where(top, 1, np.minimum(ends.high, 1)))

    return rule


def _rising(function: np.ufunc) -> Callable[[Interval], Interval]:
    return lambda a: _hull(function(a.low), function(a.high), ulps=_LIBRARY_ULPS)


_sin, _cos = _wave(np.sin, 0.25), _wave(np.cos, 0.0)

_RULES: dict[np.ufunc, Callable[..., Interval]] = {
    np.add: lambda a, b: _outward(a.low + b.low, a.high + b.high),
    np.subtract: lambda a, b: _outward(a.low - b.high, a.high - b.low),
    np.negative: lambda a: Interval(-a.high, -a.low),
    np.positive: lambda a: a,
    np.multiply: _multiply,
    np.divide: _divide,
    np.power: _power,
    np.square: _square,
    np.absolute: _absolute,
    np.minimum: lambda a, b: Interval(np.minimum(a.low, b.low), np.minimum(a.high, b.high)),
    np.maximum: lambda a, b: Interval(np.maximum(a.low, b.low), np.maximum(a.high, b.high)),
    np.sign: lambda a: Interval(np.sign(a.low), np.sign(a.high)),
    np.sin: _sin,
    np.cos: _cos,
    np.tan: lambda a: _divide(_sin(a), _cos(a)),
    **{function: _rising(function) for function in (np.exp, np.log, np.sqrt, np.tanh, np.arctan)},
}
