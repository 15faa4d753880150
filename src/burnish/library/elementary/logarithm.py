"""Logarithms: write x as 2**k (1 + f) with 1 + f between sqrt(1/2) and sqrt(2).

For float64, log(1 + f) = 2 atanh(s) with s = f / (2 + f), which needs a third of the terms for one division.
Special values travel in k, which is -inf for zero, inf for infinity and NaN outside the domain, so none is slow.
"""

import numpy as np

from burnish.library.elementary.arithmetic import (
    Pair,
    Real,
    exact_product,
    ordered_sum,
    polynomial,
    residual,
    shallow_polynomial,
)
from burnish.library.elementary.coefficients import (
    LN2_PARTS,
    LN2_PARTS32,
    LOG,
    LOG2_E_PARTS,
    LOG10_2_PARTS,
    LOG10_E_PARTS,
    LOG32,
    LOG_PAIR,
    TWO_THIRDS_PARTS,
)
from burnish.library.intrinsics import from_bits, mul_add, select, straight, to_bits

_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_SQRT_HALF_TO_ONE = 0x3FF0000000000000 - _SQRT_HALF_BITS
_FRACTION_MASK = 2**52 - 1
_TWO_52_BITS = 0x4330000000000000
_TWO_52_AND_BIAS = 2.0**52 + 1023.0

_SQRT_HALF_BITS32 = 0x3F3504F3
_FRACTION_MASK32 = 2**23 - 1


@straight
def log(x: Real) -> Real:
    f, k = decompose(x)
    return log_of_parts(f, k, k * LN2_PARTS[1])


def log_float32(x: Real) -> Real:
    f, k = decompose(x)
    return log_of_parts_float32(f, k, k * LN2_PARTS32[1])


def log_of_parts_float32(f: Real, k: Real, small: Real) -> Real:
    return mul_add(k, LN2_PARTS32[0], f + mul_add(f * f, polynomial(f, LOG32), small))


def log2(x: Real) -> Real:
    f, k = decompose(x)
    high, low = _scaled_log(f, LOG2_E_PARTS)
    return k + (high + low)


def log10(x: Real) -> Real:
    f, k = decompose(x)
    high, low = _scaled_log(f, LOG10_E_PARTS)
    return mul_add(k, LOG10_2_PARTS[0], high + mul_add(k, LOG10_2_PARTS[1], low))


def log1p(x: Real) -> Real:
    u, lost = ordered_sum(1.0, x)
    f, k = decompose(u)
    correction = select(abs(k) < np.inf, lost / u, 0.0)
    return select(x == 0.0, x, log_of_parts(f, k, mul_add(k, LN2_PARTS[1], correction)))


def log_of_parts(f: Real, k: Real, small: Real) -> Real:
    """log(1 + f) + k * LN2_PARTS[0] + small. The caller puts k * LN2_PARTS[1] in `small`."""
    s, factor = _shortfall(f)
    return mul_add(k, LN2_PARTS[0], f + mul_add(s, factor, small))


def log_as_pair(f: Real, k: Real) -> Pair:
    """log(1 + f) + k log(2) to about 63 bits, for a finite k."""
    inverse = 1.0 / (2.0 + f)
    s = f * inverse
    s_low = residual(mul_add(s, -2.0, f), s, f) * inverse

    # The cubic term is up to 1% of the result, so it too needs more than 53 bits.
    z, z_low = exact_product(s, s)
    cube, cube_low = exact_product(z, s)
    cubic, cubic_low = exact_product(cube, TWO_THIRDS_PARTS[0])
    cubic_low = mul_add(mul_add(z_low, s, cube_low), TWO_THIRDS_PARTS[0], cubic_low)

    linear, linear_error = ordered_sum(k * LN2_PARTS[0], s + s)
    high, high_error = ordered_sum(linear, cubic)
    low = mul_add(k, LN2_PARTS[1], linear_error) + (high_error + cubic_low)
    low = mul_add(s_low + s_low, mul_add(z, z, z) + 1.0, low)  # The slope of 2 atanh(s) is 2 / (1 - z).
    return ordered_sum(high, mul_add(cube, shallow_polynomial(z, (TWO_THIRDS_PARTS[1], *LOG_PAIR)), low))


def decompose(x: Real) -> Pair:
    """(f, k) for any float64 or float32."""
    f, k = decompose_positive(x)
    special = select(x == 0.0, -np.inf, select(x < 0.0, np.nan, x))
    return f, select((x > 0.0) & (x < np.inf), k, special)


def decompose_positive(x: Real) -> Pair:
    """(f, k) for a positive, finite float. For any other they are finite, and mean nothing."""
    is_subnormal = x < 2.0 ** (-126 if x.itemsize == 4 else -1022)
    f, k = decompose_normal(select(is_subnormal, x * 2.0**54, x))
    return f, select(is_subnormal, k - 54.0, k)


def decompose_normal(x: Real) -> Pair:
    """(f, k) for a positive, normal float."""
    if x.itemsize == 4:
        bits = to_bits(x).astype(np.int32) - _SQRT_HALF_BITS32
        return from_bits((bits & _FRACTION_MASK32) + _SQRT_HALF_BITS32) - 1.0, (bits >> 23).astype(np.float32)
    bits = to_bits(x) + _SQRT_HALF_TO_ONE
    k = from_bits((bits >> 52) | _TWO_52_BITS) - _TWO_52_AND_BIAS
    return from_bits((bits & _FRACTION_MASK) + _SQRT_HALF_BITS) - 1.0, k


def _shortfall(f: Real) -> Pair:
    """Two factors of log(1 + f) - f. Keeping f apart confines the division's error to the smaller term."""
    s = f / (2.0 + f)
    z = s * s
    return s, mul_add(z, polynomial(z, LOG), -f)


def _scaled_log(f: Real, multiplier: tuple[float, float]) -> Pair:
    """log(1 + f) times a split constant, as a head and a tail."""
    s, factor = _shortfall(f)
    high, low = exact_product(f, multiplier[0])
    return high, mul_add(s * factor, multiplier[0], mul_add(f, multiplier[1], low))
