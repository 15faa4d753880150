"""Hyperbolic functions, from |x| = k log(2) + r, and their inverses, from a logarithm. None has a cold path."""

import numpy as np

from burnish.library.elementary.arithmetic import (
    ROUNDER,
    ROUNDER32,
    Real,
    at_most,
    exact_product,
    exact_sum,
    horner,
    ordered_sum,
    residual,
)
from burnish.library.elementary.coefficients import (
    COSH,
    LN2,
    LN2_PARTS,
    LN2_PARTS32,
    LOG2_E,
    SINH,
    TANH32,
    TANH_P,
    TANH_Q,
)
from burnish.library.elementary.exponential import reduce_by_ln2
from burnish.library.elementary.logarithm import (
    decompose_normal,
    log_of_parts,
    log_of_parts_float32,
)
from burnish.library.intrinsics import from_bits, mul_add, select, to_bits

_LINEAR_BELOW = 2.0**-28  # The odd functions round to x.
_SQUARE_SWAMPS_ONE = (2.0**26, 2.0**11)  # asinh and acosh round to log(2x), in float64 and in float32.
_ONE_BITS = 0x3FF0000000000000
_ONE_BITS32 = 0x3F800000
_ONE_64TH_BITS = 0x3F90000000000000

# Up to here tanh is its approximant. Beyond, it is 1 - 2 / (exp(2x) + 1), and the quotient is too small to cancel much.
_TANH_DIRECT = 0.75


def sinh(x: Real) -> Real:
    a = at_most(abs(x), 711.0)
    sinh_k, cosh_k, r_high, r_low = _reduce(a)
    return select(a < _LINEAR_BELOW, x, np.copysign(_advance(sinh_k, cosh_k, r_high, r_low), x))


def cosh(x: Real) -> Real:
    sinh_k, cosh_k, r_high, r_low = _reduce(at_most(abs(x), 711.0))
    return _advance(cosh_k, sinh_k, r_high, r_low)


def tanh(x: Real) -> Real:
    a = at_most(abs(x), 20.0)
    direct = a < _TANH_DIRECT
    rounded = mul_add(a, LOG2_E, ROUNDER)
    r = select(direct, a, mul_add(rounded - ROUNDER, -LN2, a))
    z = r * r
    p, q = r * z * horner(z, TANH_P), horner(z, TANH_Q)

    # tanh(r) = r + p/q, so exp(2r) = (q + n) / (q - n), and both forms share the approximant and one division.
    n = mul_add(r, q, p)
    falling = q - n
    four_to_k = from_bits((to_bits(rounded) << 53) + _ONE_BITS)
    quotient = select(direct, p, -2.0 * falling) / select(direct, q, mul_add(four_to_k, q + n, falling))
    return np.copysign(select(direct, a, 1.0) + quotient, x)


def tanh_float32(x: Real) -> Real:
    a = at_most(abs(x), 10.0)
    direct = a < _TANH_DIRECT
    rounded = mul_add(a, LOG2_E, ROUNDER32)
    r = select(direct, a, mul_add(rounded - ROUNDER32, -LN2, a))
    z = r * r
    t = mul_add(r * z, horner(z, TANH32), r)
    falling = 1.0 - t
    four_to_k = from_bits((to_bits(rounded) << 24) + _ONE_BITS32)
    quotient = falling / mul_add(four_to_k, t, four_to_k + falling)
    return np.copysign(select(direct, t, mul_add(quotient, -2.0, 1.0)), x)


def asinh(x: Real) -> Real:
    a = abs(x)
    root = np.sqrt(mul_add(a, a, 1.0))
    head, head_low = exact_sum(1.0, a)
    u, u_low = ordered_sum(head, a * a / (1.0 + root))  # a + root, with nothing lost to the 1 in the root.
    return np.copysign(_log_of_root_sum(a, u, (head_low + u_low) * (root - a)), x)


def acosh(x: Real) -> Real:
    square, square_low = exact_product(x, x)
    root = np.sqrt((square - 1.0) + square_low)
    root_low = (residual(square - 1.0, root, root) + square_low) / select(x == 1.0, 1.0, root + root)
    u, u_low = ordered_sum(x, root)
    return select(x < 1.0, np.nan, _log_of_root_sum(x, u, (u_low + root_low) * (x - root)))


def atanh(x: Real) -> Real:
    a = abs(x)
    top, top_low = ordered_sum(1.0, a)
    bottom, bottom_low = ordered_sum(1.0, -a)
    inverse = 1.0 / (top * bottom)  # Gives the reciprocal of either.
    u = top * top * inverse
    excess = residual(top, u, bottom) + mul_add(-u, bottom_low, top_low)
    inside = 0.5 * _log_plus(u, excess * (bottom * inverse))
    magnitude = select(a < 1.0, inside, select(a == 1.0, x.dtype.type(np.inf), np.nan))
    return select(a < _LINEAR_BELOW, x, np.copysign(magnitude, x))


def _reduce(a: Real) -> tuple[Real, Real, Real, Real]:
    """A quarter of the sinh and the cosh of k log(2), which then cannot overflow, and r in two parts."""
    biased = mul_add(a, LOG2_E, ROUNDER + 1020.0)
    r_high, r_low = reduce_by_ln2(a, biased - (ROUNDER + 1020.0))
    rising = from_bits(to_bits(biased) << 52)
    falling = select(a > 40.0, 0.0, from_bits(_ONE_64TH_BITS - (to_bits(rising) - _ONE_BITS)))
    return rising - falling, rising + falling, r_high, r_low


def _advance(value: Real, slope: Real, r_high: Real, r_low: Real) -> Real:
    """4 (value cosh(r) + slope sinh(r)): the addition formula of both functions."""
    r = r_high + r_low
    z = r * r
    tail = mul_add(value, z * horner(z, COSH), slope * mul_add(r * z, horner(z, SINH), r_low))
    return 4.0 * (value + mul_add(slope, r_high, tail))


def _log_of_root_sum(a: Real, u: Real, correction: Real) -> Real:
    """log(u) + correction, for u = a + sqrt(a*a +- 1). Neither is read when `a` is large, as they may overflow."""
    moderate = a < _SQUARE_SWAMPS_ONE[a.itemsize == 4]
    found = _log_plus(select(moderate, u, a), select(moderate, correction, 0.0), select(moderate, a.dtype.type(0), 1.0))
    return select(a < np.inf, found, a)


def _log_plus(u: Real, correction: Real, doublings: Real = None) -> Real:
    """log(u * 2**doublings) + correction, for a normal float of either width."""
    f, k = decompose_normal(u)
    k = k if doublings is None else k + doublings
    if u.itemsize == 4:
        return log_of_parts_float32(f, k, mul_add(k, LN2_PARTS32[1], correction))
    return log_of_parts(f, k, mul_add(k, LN2_PARTS[1], correction))
