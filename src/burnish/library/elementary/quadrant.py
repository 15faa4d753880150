"""Write an angle as k pi/2 + r with |r| <= pi/4. Only the low two bits of k, the quadrant, mean anything.

Moderate angles subtract pi/2 in parts (Cody and Waite, 1980), chosen so that only one step rounds noticeably.
Huge ones multiply by the bits of 2/pi that matter at their exponent (Payne and Hanek, 1983).
"""

import numpy as np

from burnish.library.elementary.arithmetic import ROUNDER, ROUNDER32, Bits, Real, exact_product, ordered_sum
from burnish.library.elementary.coefficients import (
    HALF_PI_PARTS,
    HALF_PI_PARTS32,
    HALF_PI_SHORT_PARTS,
    TWO_OVER_PI,
    TWO_OVER_PI_WORDS,
)
from burnish.library.intrinsics import has_fma, lookup, mul_add, out_of_line, to_bits

_FUSED_LIMIT = 2.0**32
SHORT_PARTS_LIMIT = 2.0**20
_LIMIT32 = 2.0**17

_IMPLICIT_BIT = 2**52
_HALF_QUADRANT = 2**61
_LOW_HALF = 2**32 - 1
_TWO_TO_MINUS_52 = 2.0**-52
_TWO_TO_MINUS_105 = 2.0**-105
_TWO_TO_MINUS_126 = 2.0**-126


def is_huge(x: Real) -> Real:
    """Whether it is too large for `reduce_angle`."""
    return abs(x) > (_LIMIT32 if x.itemsize == 4 else _FUSED_LIMIT if has_fma() else SHORT_PARTS_LIMIT)


def reduce_angle(x: Real) -> tuple[Real, Bits]:
    """(r, k) for a float of either width. The sign of a zero is kept."""
    is_single = x.itemsize == 4
    rounder = ROUNDER32 if is_single else ROUNDER
    rounded = mul_add(x, TWO_OVER_PI, rounder)
    k = rounded - rounder
    if has_fma():
        return _subtract(x, k, HALF_PI_PARTS32 if is_single else HALF_PI_PARTS), to_bits(rounded)
    # Exact float32 products would leave only 7 bits for each part.
    parts = HALF_PI_SHORT_PARTS[:3] if is_single else HALF_PI_SHORT_PARTS
    return _subtract(x.astype(np.float64), k.astype(np.float64), parts).astype(x.dtype), to_bits(rounded)


def reduce_angle_to_pair(x: Real) -> tuple[Real, Real, Bits]:
    """(r, the rounding error of r, k) for a float64 up to `SHORT_PARTS_LIMIT`."""
    rounded = mul_add(x, TWO_OVER_PI, ROUNDER)
    k = rounded - ROUNDER
    high, low = ordered_sum(_subtract(x, k, HALF_PI_SHORT_PARTS[:2]), k * -HALF_PI_SHORT_PARTS[2])
    r, r_low = ordered_sum(high, mul_add(k, -HALF_PI_SHORT_PARTS[3], low))
    return r, r_low, to_bits(rounded)


def _subtract(x: Real, k: Real, parts: tuple[float, ...]) -> Real:
    for part in parts:
        x = mul_add(k, -part, x)
    return x


@out_of_line
def reduce_huge(x: Real) -> tuple[Real, Real, Bits]:
    """As `reduce_angle_to_pair`, for a magnitude of 1 or more."""
    if abs(x) == np.inf:
        return np.float64(np.nan), np.float64(np.nan), np.uint64(0)
    high, low = _quarter_turns(to_bits(abs(x)))
    quadrant = (high + _HALF_QUADRANT) >> 62
    signed = np.int64(high - (quadrant << 62))

    # No float64 is within 2**-62 of a multiple of pi/2, so 126 bits leave at least 64 that are significant.
    top = np.float64(signed >> 10) * _TWO_TO_MINUS_52
    middle = np.float64(((high & 0x3FF) << 43) | (low >> 21)) * _TWO_TO_MINUS_105
    bottom = np.float64(low & 0x1FFFFF) * _TWO_TO_MINUS_126
    fraction, fraction_low = ordered_sum(top, middle)
    r, r_low = exact_product(fraction, HALF_PI_PARTS[0])
    r, r_low = ordered_sum(r, r_low + (fraction * HALF_PI_PARTS[1] + (fraction_low + bottom) * HALF_PI_PARTS[0]))
    if x < 0.0:
        return -r, -r_low, 4 - quadrant
    return r, r_low, quadrant


def _quarter_turns(bits: Bits) -> tuple[Bits, Bits]:
    """x * 2/pi modulo 4 as two words, with 126 bits after the point, from the bits of a float64 x >= 1."""
    significand = (bits & (_IMPLICIT_BIT - 1)) | _IMPLICIT_BIT
    # x is significand * 2**(field - 1075). Earlier bits of 2/pi, which begins 64 bits in, give multiples of 4.
    start = (bits >> 52) - (1075 - 64 + 2)
    first, second, third = _word_at(start), _word_at(start + 64), _word_at(start + 128)
    carried = _high_product(significand, third)
    low = significand * second + carried
    return significand * first + _high_product(significand, second) + np.uint64(low < carried), low


def _word_at(position: Bits) -> Bits:
    index, shift = position >> 6, position & 63
    return (lookup(TWO_OVER_PI_WORDS, index) << shift) | ((lookup(TWO_OVER_PI_WORDS, index + 1) >> 1) >> (63 - shift))


def _high_product(a: Bits, b: Bits) -> Bits:
    """The top 64 bits of a 128-bit product."""
    a_high, a_low, b_high, b_low = a >> 32, a & _LOW_HALF, b >> 32, b & _LOW_HALF
    cross = a_high * b_low + ((a_low * b_low) >> 32)
    return a_high * b_high + (cross >> 32) + ((a_low * b_high + (cross & _LOW_HALF)) >> 32)
