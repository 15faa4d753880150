"""pow, hypot and cbrt. Each is off by under half an ULP before it last rounds, so a representable result is exact."""

import numpy as np

from burnish.library.elementary.arithmetic import (
    ROUNDER,
    Real,
    at_least,
    at_most,
    exact_product,
    exact_sum,
    horner,
    residual,
)
from burnish.library.elementary.coefficients import POW_EXP32, POW_LOG32
from burnish.library.elementary.exponential import exp_unscaled_in_range, scale, scale_in_range
from burnish.library.elementary.logarithm import decompose_normal, decompose_positive, log_as_pair
from burnish.library.intrinsics import Arm, from_bits, has_fma, mul_add, out_of_line, patched, select, to_bits, when

_SATURATING_EXPONENT = 2.0**70  # Takes every base but 1 to zero or infinity.
_SATURATING_LOGARITHM = 750.0  # Natural for a float64, and to base 2 for a float32.
_LEAST_NORMAL, _GREATEST = 2.0**-1022, float(np.finfo(np.float64).max)

_SAFE_SQUARES = (2.0**-900, 2.0**1000)
_HYPOT_SCALES = (2.0**-600, 2.0**600)

_CBRT_SCALES = (2.0**-300, 2.0**300)
_CBRT_ROOTS = (2.0**-100, 2.0**100)
_TWO_52 = 2.0**52
_TWO_52_BITS = 0x4330000000000000
_INVERSE_CBRT_OFFSET = ROUNDER + (4.0 / 3.0 * 1023.0 - 0.066) * 2.0**20  # The 0.066 centres the error of the guess.


def pow(x: Real, y: Real) -> Real:
    size = abs(x)
    logarithm, fraction, biased = _unscaled_power(*decompose_normal(size), y)

    def in_general() -> Real:
        magnitude = _magnitude(size, y, logarithm, scale(fraction, biased))
        is_subnormal = (size > 0.0) & (size < _LEAST_NORMAL)
        return _signed_power(x, y, patched(is_subnormal, magnitude, "pow", _power_of_subnormal, size, y))

    is_usual = (x >= _LEAST_NORMAL) & (x <= _GREATEST) & (abs(logarithm) < 707.0)
    return when(~is_usual, Arm(in_general), scale_in_range(fraction, biased))


def pow_float32(x: Real, y: Real) -> Real:
    """Short polynomials in float64 have the extra bits. No float32 is subnormal there."""
    size = abs(x)
    f, k = decompose_normal(size.astype(np.float64))
    s = f / (2.0 + f)
    logarithm = y.astype(np.float64) * mul_add(s, horner(s * s, POW_LOG32), k)
    biased = logarithm + (ROUNDER + 1023.0)
    r = logarithm - (biased - (ROUNDER + 1023.0))
    usual = (mul_add(r, horner(r, POW_EXP32), 1.0) * from_bits(to_bits(biased) << 52)).astype(np.float32)

    def in_general() -> Real:
        return _signed_power(x, y, _magnitude(size, y, logarithm.astype(np.float32), usual))

    return when(~(_is_positive(x) & (abs(logarithm) < _SATURATING_LOGARITHM)), Arm(in_general), usual)


def hypot(x: Real, y: Real) -> Real:
    total = _sum_of_squares(x, y)
    is_safe = ((total > _SAFE_SQUARES[0]) & (total < _SAFE_SQUARES[1])) | ((x == 0.0) & (y == 0.0))
    return patched(~is_safe, np.sqrt(total), "hypot", _hypot_rescaled, x, y)


def hypot_float32(x: Real, y: Real) -> Real:
    """The squares are exact in float64, and cannot overflow."""
    a, b = x.astype(np.float64), y.astype(np.float64)
    return select((abs(x) == np.inf) | (abs(y) == np.inf), np.inf, np.sqrt(mul_add(a, a, b * b)).astype(np.float32))


def cbrt(x: Real) -> Real:
    size = abs(x)
    small = size < 1.0
    a = size * select(small, _CBRT_SCALES[1], _CBRT_SCALES[0])  # Away from both ends of the range.

    # The top word of a float is nearly linear in its logarithm, so a third of it gives a**(-1/3) to 4%.
    top_word = from_bits((to_bits(a) >> 32) | _TWO_52_BITS) - _TWO_52
    inverse = from_bits(to_bits(mul_add(top_word, -1.0 / 3.0, _INVERSE_CBRT_OFFSET)) << 32)
    inverse = _refine_inverse_cbrt(a, _refine_inverse_cbrt(a, inverse))

    inverse_square = inverse * inverse
    root = a * inverse_square
    square, square_low = exact_product(root, root)
    excess = mul_add(-square_low, root, residual(a, square, root))
    root = mul_add(excess, inverse_square * (1.0 / 3.0), root) * select(small, _CBRT_ROOTS[0], _CBRT_ROOTS[1])
    return select((size > 0.0) & (size < np.inf), np.copysign(root, x), x)


def _is_positive(x: Real) -> Real:
    return (x > 0.0) & (x < np.inf)


def _clamped(y: Real) -> Real:
    return at_least(at_most(y, _SATURATING_EXPONENT), -_SATURATING_EXPONENT)


def _unscaled_power(f: Real, k: Real, y: Real) -> tuple[Real, Real, Real]:
    """The logarithm of (2**k (1 + f))**y and, if that is in range, the arguments for `scale`."""
    log_high, log_low = log_as_pair(f, k)
    safe = y if has_fma() else _clamped(y)
    high, low = exact_product(safe, log_high)
    head, tail, biased = exp_unscaled_in_range(high, mul_add(safe, log_low, low))
    return high, head + tail, biased


def _magnitude(size: Real, y: Real, logarithm: Real, usual: Real) -> Real:
    """size**y, given what it and its logarithm come to where neither argument nor the result is extreme."""
    logarithm = select(_is_positive(size), logarithm, y * select(size == 0.0, -np.inf, size))
    beyond = select(logarithm > 0.0, np.inf, select(logarithm < 0.0, 0.0, logarithm))
    return select(abs(logarithm) < _SATURATING_LOGARITHM, usual, beyond)


@out_of_line
def _power_of_subnormal(x: Real, y: Real) -> Real:
    logarithm, fraction, biased = _unscaled_power(*decompose_positive(x), y)
    return _magnitude(x, y, logarithm, scale(fraction, biased))


def _signed_power(x: Real, y: Real, magnitude: Real) -> Real:
    """x**y, given exp(y log|x|)."""
    odd = abs(mul_add(np.rint(0.5 * y), -2.0, y)) == 1.0
    undefined = (x < 0.0) & (x > -np.inf) & (np.rint(y) != y)
    result = select(undefined, np.nan, select(odd, np.copysign(magnitude, x), magnitude))
    return select((y == 0.0) | (x == 1.0) | ((x == -1.0) & (abs(y) == np.inf)), 1.0, result)


def _sum_of_squares(x: Real, y: Real) -> Real:
    """Rounded only once."""
    first, first_low = exact_product(x, x)
    second, second_low = exact_product(y, y)
    total, error = exact_sum(first, second)
    return total + (error + (first_low + second_low))


@out_of_line
def _hypot_rescaled(x: Real, y: Real) -> Real:
    if (abs(x) == np.inf) | (abs(y) == np.inf):
        return np.float64(np.inf)
    factor = select(abs(x) + abs(y) > 1.0, _HYPOT_SCALES[0], _HYPOT_SCALES[1])
    return np.sqrt(_sum_of_squares(x * factor, y * factor)) / factor


def _refine_inverse_cbrt(a: Real, guess: Real) -> Real:
    """Triple the correct digits, with the series of (1 - e)**(-1/3)."""
    e = mul_add(-a * guess, guess * guess, 1.0)
    return mul_add(guess * e, mul_add(e, 2.0 / 9.0, 1.0 / 3.0), guess)
