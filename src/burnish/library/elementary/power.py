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
from burnish.library.elementary.exponential import exp_of_pair
from burnish.library.elementary.logarithm import decompose, decompose_float32, log_as_pair
from burnish.library.intrinsics import from_bits, mul_add, out_of_line, select, to_bits

_SATURATING_EXPONENT = 2.0**70  # Takes every base but 1 to zero or infinity.

_SAFE_SQUARES = (2.0**-900, 2.0**1000)
_HYPOT_SCALES = (2.0**-600, 2.0**600)

_CBRT_SCALES = (2.0**-300, 2.0**300)
_CBRT_ROOTS = (2.0**-100, 2.0**100)
_TWO_52 = 2.0**52
_TWO_52_BITS = 0x4330000000000000
_INVERSE_CBRT_OFFSET = ROUNDER + (4.0 / 3.0 * 1023.0 - 0.066) * 2.0**20  # The 0.066 centres the error of the guess.


def pow(x: Real, y: Real) -> Real:
    f, k = decompose(abs(x))
    log_high, log_low = log_as_pair(f, k)
    clamped = at_least(at_most(y, _SATURATING_EXPONENT), -_SATURATING_EXPONENT)
    high, low = exact_product(clamped, log_high)
    magnitude = exp_of_pair(select(abs(k) < np.inf, high, y * k), mul_add(clamped, log_low, low))
    return _signed_power(x, y, magnitude)


def pow_float32(x: Real, y: Real) -> Real:
    """Short polynomials in float64 have the extra bits."""
    f, k = decompose_float32(abs(x))
    s = np.float64(f) / (2.0 + np.float64(f))
    size = mul_add(s, horner(s * s, POW_LOG32), np.float64(k))
    exponent = np.float64(at_least(at_most(y, _SATURATING_EXPONENT), -_SATURATING_EXPONENT)) * size
    exponent = at_least(at_most(exponent, 200.0), -200.0)
    biased = exponent + (ROUNDER + 1023.0)
    r = exponent - (biased - (ROUNDER + 1023.0))
    return _signed_power(x, y, np.float32(mul_add(r, horner(r, POW_EXP32), 1.0) * from_bits(to_bits(biased) << 52)))


def hypot(x: Real, y: Real) -> Real:
    total = _sum_of_squares(x, y)
    if ~(((total > _SAFE_SQUARES[0]) & (total < _SAFE_SQUARES[1])) | ((x == 0.0) & (y == 0.0))):
        return _hypot_rescaled(x, y)
    return np.sqrt(total)


def hypot_float32(x: Real, y: Real) -> Real:
    """The squares are exact in float64, and cannot overflow."""
    a, b = np.float64(x), np.float64(y)
    return select((abs(x) == np.inf) | (abs(y) == np.inf), np.inf, np.float32(np.sqrt(mul_add(a, a, b * b))))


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


def _signed_power(x: Real, y: Real, magnitude: Real) -> Real:
    """x**y, given exp(y log|x|)."""
    if (x > 0.0) & (x < np.inf) & (y == y):
        return magnitude
    odd = abs(mul_add(np.rint(0.5 * y), -2.0, y)) == 1.0
    undefined = (x < 0.0) & (x > -np.inf) & (np.rint(y) != y)
    result = select(undefined, np.nan, select(odd, np.copysign(magnitude, x), magnitude))
    return select((y == 0.0) | (x == 1.0), 1.0, result)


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
