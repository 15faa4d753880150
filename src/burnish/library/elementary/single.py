"""float32 functions that stay in float32, and so fill a whole vector. They need a fused multiply-add.

Each follows the method of its float64 namesake, with fewer terms.
"""

import numpy as np

from burnish.library.elementary import hyperbolic, inverse_trigonometric
from burnish.library.elementary.arithmetic import (
    ROUNDER32,
    Pair,
    Real,
    at_least,
    at_most,
    exact_product,
    horner,
    ordered_sum,
    polynomial,
    residual,
)
from burnish.library.elementary.coefficients import (
    ASIN32,
    ATAN32,
    COSH32,
    EXPM132,
    HALF_PI_PARTS32,
    LN2_PARTS32,
    LOG2_E,
    LOG2_E_PARTS32,
    LOG10_2_PARTS32,
    LOG10_E_PARTS32,
    LOG32,
    QUARTER_PI_PARTS32,
    SINH32,
    TAN32,
    TWO_OVER_PI,
)
from burnish.library.elementary.logarithm import decompose, log_of_parts_float32
from burnish.library.elementary.quadrant import is_huge
from burnish.library.elementary.trigonometric import tan_of_huge
from burnish.library.intrinsics import from_bits, mul_add, patched, select, to_bits

_LINEAR_BELOW = 2.0**-13  # The odd functions round to x.
_NEGLIGIBLE = 2.0**-25
_ONE_BITS, _ONE_64TH_BITS = 0x3F800000, 0x3C800000
_INVERSE_CBRT_OFFSET = (4.0 / 3.0 * 127.0 - 0.066) * 2.0**23


def expm1(x: Real) -> Real:
    clamped = at_least(at_most(x, 89.0), -18.0)
    biased = mul_add(clamped, LOG2_E, ROUNDER32 + 126.0)
    r_high, r_low = _reduce_by_ln2(clamped, biased - (ROUNDER32 + 126.0))
    r = r_high + r_low
    tail = mul_add(r * r, polynomial(r, EXPM132), r_low)
    half_scale = from_bits(to_bits(biased) << 23)
    half = mul_add(half_scale, tail, mul_add(half_scale, r_high, half_scale - 0.5))
    return select(abs(x) < _NEGLIGIBLE, x, half + half)


def log2(x: Real) -> Real:
    f, k = decompose(x)
    return k + mul_add(f, LOG2_E_PARTS32[0], _scaled_tail(f, LOG2_E_PARTS32))


def log10(x: Real) -> Real:
    f, k = decompose(x)
    tail = mul_add(k, LOG10_2_PARTS32[1], _scaled_tail(f, LOG10_E_PARTS32))
    return mul_add(k, LOG10_2_PARTS32[0], mul_add(f, LOG10_E_PARTS32[0], tail))


def log1p(x: Real) -> Real:
    u, lost = ordered_sum(1.0, x)
    f, k = decompose(u)
    correction = select(abs(k) < np.inf, lost / u, 0.0)
    return select(x == 0.0, x, log_of_parts_float32(f, k, mul_add(k, LN2_PARTS32[1], correction)))


def tan(x: Real) -> Real:
    rounded = mul_add(x, TWO_OVER_PI, ROUNDER32)
    k = rounded - ROUNDER32
    exact = mul_add(k, -HALF_PI_PARTS32[0], x)
    middle, middle_low = exact_product(k, -HALF_PI_PARTS32[1])
    r, r_low = ordered_sum(exact, middle)
    r, r_low = ordered_sum(r, mul_add(k, -HALF_PI_PARTS32[2], r_low + middle_low))
    z = r * r
    t, t_low = ordered_sum(r, mul_add(r * z, polynomial(z, TAN32), mul_add(r_low, z, r_low)))
    inverse = -1.0 / t
    flipped = mul_add(mul_add(inverse, t_low, mul_add(inverse, t, 1.0)), inverse, inverse)
    usual = select(x == 0.0, x, select((to_bits(rounded) & 1) == 0, t, flipped))
    return patched(is_huge(x), usual, "tan", tan_of_huge, x)


def asin(x: Real) -> Real:
    return inverse_trigonometric.asin(x, ASIN32, QUARTER_PI_PARTS32)


def acos(x: Real) -> Real:
    return inverse_trigonometric.acos(x, ASIN32, QUARTER_PI_PARTS32)


def atan(x: Real) -> Real:
    return inverse_trigonometric.atan(x, ATAN32, QUARTER_PI_PARTS32)


def atan2(y: Real, x: Real) -> Real:
    return inverse_trigonometric.atan2(y, x, ATAN32, QUARTER_PI_PARTS32)


def sinh(x: Real) -> Real:
    a = at_most(abs(x), 90.0)
    return select(a < _LINEAR_BELOW, x, np.copysign(_half_sum_of_exponentials(a, -1.0), x))


def cosh(x: Real) -> Real:
    return _half_sum_of_exponentials(at_most(abs(x), 90.0), 1.0)


asinh, acosh, atanh = hyperbolic.asinh, hyperbolic.acosh, hyperbolic.atanh  # These serve both widths.


def cbrt(x: Real) -> Real:
    size = abs(x)
    small = size < 1.0
    a = size * select(small, x.dtype.type(2.0**48), 2.0**-48)
    guess = from_bits(
        mul_add(to_bits(a).astype(np.int32).astype(np.float32), -1.0 / 3.0, _INVERSE_CBRT_OFFSET).astype(np.int32)
    )
    e = mul_add(-a * guess, guess * guess, 1.0)
    inverse = mul_add(guess * e, horner(e, (1.0 / 3.0, 2.0 / 9.0, 14.0 / 81.0)), guess)
    inverse_square = inverse * inverse
    root = a * inverse_square
    square, square_low = exact_product(root, root)
    excess = mul_add(-square_low, root, residual(a, square, root))
    root = mul_add(excess, inverse_square * (1.0 / 3.0), root) * select(small, x.dtype.type(2.0**-16), 2.0**16)
    return select((size > 0.0) & (size < np.inf), np.copysign(root, x), x)


def _reduce_by_ln2(x: Real, k: Real) -> Pair:
    return mul_add(k, -LN2_PARTS32[0], x), k * -LN2_PARTS32[1]


def _scaled_tail(f: Real, multiplier: tuple[float, float]) -> Real:
    """log(1 + f) times a split constant, less f times the first part."""
    return f * mul_add(f * multiplier[0], polynomial(f, LOG32), multiplier[1])


def _half_sum_of_exponentials(a: Real, sign: float) -> Real:
    """(exp(a) + sign exp(-a)) / 2 by the addition formula, from a quarter of its value and slope at k log(2)."""
    biased = mul_add(a, LOG2_E, ROUNDER32 + 124.0)
    r_high, r_low = _reduce_by_ln2(a, biased - (ROUNDER32 + 124.0))
    rising = from_bits(to_bits(biased) << 23)
    falling = sign * select(a > 20.0, 0.0, from_bits(_ONE_64TH_BITS - (to_bits(rising) - _ONE_BITS)))
    (value, value_low), slope = ordered_sum(rising, falling), rising - falling
    r = r_high + r_low
    z = r * r
    odd = mul_add(slope, mul_add(r * z, horner(z, SINH32), r_low), value_low)
    return 4.0 * (value + mul_add(slope, r_high, mul_add(value, z * horner(z, COSH32), odd)))
