"""exp, exp2 and expm1: write x as k log(2) + r, take a polynomial in r, and scale by 2**k. None has a cold path."""

from burnish.library.elementary.arithmetic import (
    ROUNDER,
    ROUNDER32,
    Pair,
    Real,
    at_least,
    at_most,
    horner,
    ordered_sum,
    polynomial,
    shallow_polynomial,
)
from burnish.library.elementary.coefficients import EXP, EXP32, EXPM1, LN2, LN2_PARTS, LN2_PARTS32, LOG2_E
from burnish.library.intrinsics import from_bits, mul_add, select, straight, to_bits

# These leave k plus twice the exponent bias in the low bits, to be shared between two factors.
_TWO_BIASES = ROUNDER + 2046.0
_TWO_BIASES32 = ROUNDER32 + 254.0

# Arguments that make both factors zero. Underflowing to zero instead takes a microcode assist on many processors.
_VANISHING = -2046.0 * LN2
_VANISHING32 = -254.0 * LN2

_NEGLIGIBLE = 2.0**-54


def exp(x: Real) -> Real:
    x = _clamp(x)
    biased = mul_add(x, LOG2_E, _TWO_BIASES)
    k = biased - _TWO_BIASES
    r = mul_add(k, -LN2_PARTS[1], mul_add(k, -LN2_PARTS[0], x))
    return scale(_exp_reduced(r), biased)


def exp_float32(x: Real) -> Real:
    x = select(x < -104.0, _VANISHING32, at_most(x, 89.0))
    biased = mul_add(x, LOG2_E, _TWO_BIASES32)
    k = biased - _TWO_BIASES32
    r = mul_add(k, -LN2_PARTS32[1], mul_add(k, -LN2_PARTS32[0], x))
    return _scaled_exp_float32(r, biased)


def exp2_float32(x: Real) -> Real:
    x = select(x < -151.0, -254.0, at_most(x, 129.0))
    biased = x + _TWO_BIASES32
    return _scaled_exp_float32((x - (biased - _TWO_BIASES32)) * LN2, biased)


def _scaled_exp_float32(r: Real, biased: Real) -> Real:
    return _scale(1.0 + mul_add(r * r, horner(r, EXP32), r), biased, 23)


def exp2(x: Real) -> Real:
    x = select(x < -1076.0, -2046.0, at_most(x, 1025.0))
    biased = x + _TWO_BIASES
    return scale(_exp_reduced((x - (biased - _TWO_BIASES)) * LN2), biased)


def expm1(x: Real) -> Real:
    clamped = at_least(at_most(x, 710.0), -40.0)
    biased = mul_add(clamped, LOG2_E, ROUNDER + 1022.0)
    r_high, r_low = reduce_by_ln2(clamped, biased - (ROUNDER + 1022.0))
    r = r_high + r_low
    tail = mul_add(r * r, polynomial(r, EXPM1), r_low)
    half_scale = from_bits(to_bits(biased) << 52)  # 2**k itself can overflow when the result does not.
    half = mul_add(half_scale, tail, mul_add(half_scale, r_high, half_scale - 0.5))
    return select(abs(x) < _NEGLIGIBLE, x, half + half)


@straight
def exp_of_pair(high: Real, low: Real) -> Real:
    """exp(high + low), off by less than half an ULP before its last rounding, so a representable result is exact."""
    head, tail, biased = exp_unscaled(high, select(abs(high) < 750.0, low, 0.0))
    return scale(head + tail, biased)


def exp_unscaled(high: Real, low: Real) -> tuple[Real, Real, Real]:
    """exp(high + low) for a tiny `low`, as a head and a tail that sum to about 1, and an exponent for `scale`."""
    return exp_unscaled_in_range(_clamp(high), low)


def exp_unscaled_in_range(high: Real, low: Real) -> tuple[Real, Real, Real]:
    biased = mul_add(high, LOG2_E, _TWO_BIASES)
    k = biased - _TWO_BIASES
    r_high, r_low = mul_add(k, -LN2_PARTS[0], high), mul_add(k, -LN2_PARTS[1], low)
    r = r_high + r_low
    head, error = ordered_sum(1.0, r_high)
    return head, mul_add(r * r, shallow_polynomial(r, EXP), r_low + error), biased


def reduce_by_ln2(x: Real, k: Real) -> Pair:
    """x - k log(2) as an exact part and a tiny one."""
    return mul_add(k, -LN2_PARTS[0], x), k * -LN2_PARTS[1]


def scale(x: Real, biased: Real) -> Real:
    """x * 2**k for a float64, where `biased` is k + _TWO_BIASES."""
    return _scale(x, biased, 52)


def scale_in_range(x: Real, biased: Real) -> Real:
    """As `scale`, where the result is a normal float64."""
    return x * from_bits((to_bits(biased) - 1023) << 52)


def _scale(x: Real, biased: Real, fraction_bits: int) -> Real:
    """Two factors reach both the subnormals and infinity, where one would need an exponent that does not exist."""
    bits = to_bits(biased)
    half = bits >> 1
    return x * from_bits(half << fraction_bits) * from_bits((bits - half) << fraction_bits)


def _clamp(x: Real) -> Real:
    return select(x < -746.0, _VANISHING, at_most(x, 710.0))


def _exp_reduced(r: Real) -> Real:
    return 1.0 + mul_add(r * r, polynomial(r, EXP), r)
