"""sin, cos and tan: take both the sine and the cosine of the reduced angle, and let the quadrant choose.

One polynomial over a half turn would be shorter, but it passes 2 ULP and can exceed 1. As it is, the sine and the
cosine of one angle share all but their last few operations.
"""

from burnish.library.elementary.arithmetic import Bits, Real, horner, ordered_sum, pair_quotient
from burnish.library.elementary.coefficients import COS, COS32, SIN, SIN32
from burnish.library.elementary.quadrant import (
    SHORT_PARTS_LIMIT,
    is_huge,
    reduce_angle,
    reduce_angle_to_pair,
    reduce_huge,
)
from burnish.library.intrinsics import from_bits, mul_add, out_of_line, patched, select, to_bits


def sin(x: Real) -> Real:
    r, quadrant = reduce_angle(x)
    return patched(is_huge(x), _sine(r, quadrant), "sin", _sin_of_huge, x)


def cos(x: Real) -> Real:
    r, quadrant = reduce_angle(x)
    return patched(is_huge(x), _sine(r, quadrant + 1), "cos", _cos_of_huge, x)


sin_float32, cos_float32 = sin, cos


def tan(x: Real) -> Real:
    usual = select(x == 0.0, x, _tangent(*reduce_angle_to_pair(x)))
    return patched(abs(x) > SHORT_PARTS_LIMIT, usual, "tan", tan_of_huge, x)


@out_of_line
def _sin_of_huge(x: Real) -> Real:
    r, _, quadrant = reduce_huge(x)
    return _sine(r, quadrant)


@out_of_line
def _cos_of_huge(x: Real) -> Real:
    r, _, quadrant = reduce_huge(x)
    return _sine(r, quadrant + 1)


@out_of_line
def tan_of_huge(x: Real) -> Real:
    return _tangent(*reduce_huge(x))


def _tangent(r: Real, r_low: Real, quadrant: Bits) -> Real:
    z = r * r
    sine, sine_low = ordered_sum(r, mul_add(r * z, horner(z, SIN), r_low * mul_add(z, -0.5, 1.0)))
    head, head_low = ordered_sum(1.0, -0.5 * z)
    cosine, cosine_low = ordered_sum(head, mul_add(z * z, horner(z, COS), mul_add(-r, r_low, head_low)))
    even = (quadrant & 1) == 0
    ratio = pair_quotient(
        select(even, sine, cosine),
        select(even, sine_low, cosine_low),
        select(even, cosine, sine),
        select(even, cosine_low, sine_low),
    )
    return from_bits(to_bits(ratio) ^ (quadrant << 63))


def _sine(r: Real, quadrant: Bits) -> Real:
    """sin(r + quadrant * pi/2)."""
    sin_terms, cos_terms, sign_bit = (SIN32, COS32, 31) if r.itemsize == 4 else (SIN, COS, 63)
    z = r * r
    cube = mul_add(r, z, 0.0)  # Never -0.0, so that the negative polynomial leaves the sign of a zero r alone.
    sine = mul_add(cube, horner(z, sin_terms), r)
    cosine = mul_add(z, mul_add(z, horner(z, cos_terms), -0.5), 1.0)
    chosen = select((quadrant & 1) == 0, sine, cosine)
    return from_bits(to_bits(chosen) ^ ((quadrant >> 1) << sign_bit))
