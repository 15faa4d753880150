"""sin, cos and tan: take both the sine and the cosine of the reduced angle, and let the quadrant choose.

One polynomial over a half turn would be shorter, but it passes 2 ULP and can exceed 1. As it is, the sine and the
cosine of one angle share all but their last few operations.
"""

from burnish.library.elementary.arithmetic import Bits, Real, horner, ordered_sum, pair_quotient
from burnish.library.elementary.coefficients import COS, COS32, SIN, SIN32
from burnish.library.elementary.quadrant import reduce_angle, reduce_angle_float32, reduce_angle_to_pair
from burnish.library.intrinsics import from_bits, mul_add, select, to_bits


def sin(x: Real) -> Real:
    r, quadrant = reduce_angle(x)
    return _sine(r, quadrant, SIN, COS, 63)


def cos(x: Real) -> Real:
    r, quadrant = reduce_angle(x)
    return _sine(r, quadrant + 1, SIN, COS, 63)


def sin_float32(x: Real) -> Real:
    r, quadrant = reduce_angle_float32(x)
    return _sine(r, quadrant, SIN32, COS32, 31)


def cos_float32(x: Real) -> Real:
    r, quadrant = reduce_angle_float32(x)
    return _sine(r, quadrant + 1, SIN32, COS32, 31)


def tan(x: Real) -> Real:
    r, r_low, quadrant = reduce_angle_to_pair(x)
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
    return select(x == 0.0, x, from_bits(to_bits(ratio) ^ (quadrant << 63)))


def _sine(r: Real, quadrant: Bits, sin_terms: tuple[float, ...], cos_terms: tuple[float, ...], sign_bit: int) -> Real:
    """sin(r + quadrant * pi/2)."""
    z = r * r
    cube = mul_add(r, z, 0.0)  # Never -0.0, so that the negative polynomial leaves the sign of a zero r alone.
    sine = mul_add(cube, horner(z, sin_terms), r)
    cosine = mul_add(z, mul_add(z, horner(z, cos_terms), -0.5), 1.0)
    chosen = select((quadrant & 1) == 0, sine, cosine)
    return from_bits(to_bits(chosen) ^ ((quadrant >> 1) << sign_bit))
