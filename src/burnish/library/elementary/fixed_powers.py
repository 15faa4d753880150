"""Powers by squaring, which is far shorter than `pow`: for a small integer, or a constant multiple of one half."""

from typing import Any

import numpy as np

from burnish.library.elementary.arithmetic import Pair, Real, exact_product, residual
from burnish.library.intrinsics import mul_add, out_of_line, patched, select, straight

_ROUNDED_TWICE = (-0.5, 0.5, 1.5)  # At most, so they are within 1.5 ULP with no low part.
_SAFE_POWERS = (2.0**-900, 2.0**900)  # Between these, no low part underflows and no reciprocal leaves the range.


@straight
def fixed_power(x: Real, exponent: float) -> Real:
    """For an exponent other than 0, 1 and -1."""
    whole, has_half = divmod(int(2 * abs(exponent)), 2)
    base = (abs(x) if has_half else x).astype(np.float64)
    high, low = _times_root(base, whole) if has_half else _whole_power(base, whole)
    if exponent in _ROUNDED_TWICE:
        result = (1.0 / high if exponent < 0 else high).astype(x.dtype)
    else:
        result = _rounded(x, np.float64(exponent), high, low, exponent < 0)
    return select((x < 0.0) & (x > -np.inf), np.nan, result) if has_half else result


def integer_power(x: Real, count: Any) -> Real:
    """For a small int64 that is known only at run time."""
    bits, power, factor = abs(count), (np.float64(1), np.float64(0)), (np.float64(x), np.float64(0))
    while True:
        power = _product_if(bits & 1, power, factor)
        bits >>= 1
        if not bits:
            break
        factor = _product(factor, factor)
    if count < 0:
        return _rounded(x, np.float64(count), *power, True)
    return _rounded(x, np.float64(count), *power, False)


@straight
def _rounded(x: Real, exponent: Real, high: Real, low: Real, inverted: bool) -> Real:
    """x**exponent, given the power of the exponent's magnitude."""
    plain = 1.0 / high if inverted else high
    if x.itemsize == 4:  # float64 has bits and range to spare.
        return plain.astype(np.float32)
    excess = mul_add(-plain, low, residual(1.0, plain, high)) * plain if inverted else low
    is_unsafe = ((abs(high) < _SAFE_POWERS[0]) | (abs(high) > _SAFE_POWERS[1])) & (x != 0.0)
    return patched(is_unsafe, select(x == 0.0, plain, plain + excess), "pow", _any_power, x, exponent)


@straight
def _product_if(wanted: Any, a: Pair, b: Pair) -> Pair:
    high, low = _product(a, b)
    return select(wanted, high, a[0]), select(wanted, low, a[1])


def _whole_power(x: Real, count: int) -> Pair:
    if count <= 1:
        return x, None
    half = _whole_power(x, count // 2)
    square = _product(half, half)
    return _product(square, (x, None)) if count % 2 else square


@straight
def _product(a: Pair, b: Pair) -> Pair:
    """A low part of None is zero."""
    high, low = exact_product(a[0], b[0])
    for large, small in ((a[0], b[1]), (b[0], a[1])):
        low = low if small is None else mul_add(large, small, low)
    return high, low


def _times_root(x: Real, count: int) -> Pair:
    """x**count * sqrt(x). The root is short by `excess / (2 * root)`, and a spare factor of x saves that division."""
    root = np.sqrt(x)
    if not count:
        return root, None
    excess = residual(x, root, root)
    high, low = exact_product(x, root)
    first = high, mul_add(0.5 * excess, root, low)
    return _product(first, _whole_power(x, count - 1)) if count > 1 else first


@out_of_line
def _any_power(x: Real, y: Real) -> Real:
    return np.power(x, y)
