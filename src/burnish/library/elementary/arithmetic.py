"""Polynomials, and arithmetic that keeps its rounding error.

A pair `(high, low)` stands for the exact sum of two floats. Methods: Dekker (1971), and Knuth's two-sum.
"""

from typing import Any

from burnish.library.intrinsics import has_fma, mul_add, select

Real = Any  # A NumPy float scalar, or a Python float constant.
Bits = Any  # A NumPy unsigned integer scalar.
Pair = tuple[Real, Real]

# Adding one of these rounds a small float to an integer, and leaves that integer in the low bits of the sum.
ROUNDER = 1.5 * 2.0**52
ROUNDER32 = 1.5 * 2.0**23

_SPLITTER = 2.0**27 + 1.0


def horner(x: Real, coefficients: tuple[float, ...]) -> Real:
    """A polynomial of two or more terms, the constant term first."""
    total = mul_add(x, coefficients[-1], coefficients[-2])
    for coefficient in coefficients[-3::-1]:
        total = mul_add(total, x, coefficient)
    return total


def polynomial(x: Real, coefficients: tuple[float, ...]) -> Real:
    """Like `horner` for four or more terms, in two chains of half the length."""
    square = x * x
    return mul_add(horner(square, coefficients[1::2]), x, horner(square, coefficients[0::2]))


def shallow_polynomial(x: Real, coefficients: tuple[Real, ...]) -> Real:
    """Like `horner`, in a tree (Estrin, 1960). It is for functions so long that the processor cannot overlap two."""
    count = len(coefficients)
    if count == 1:
        return coefficients[0]
    pairs = tuple([mul_add(x, coefficients[at + 1], coefficients[at]) for at in range(0, count - 1, 2)])
    return shallow_polynomial(x * x, pairs + coefficients[count - count % 2 :])


def at_most(x: Real, limit: Real) -> Real:
    """The lesser of the two. A NaN `x` stays NaN."""
    return select(x > limit, limit, x)


def at_least(x: Real, limit: Real) -> Real:
    """The greater of the two. A NaN `x` stays NaN."""
    return select(x < limit, limit, x)


def ordered_sum(large: Real, small: Real) -> Pair:
    """The exact sum, given that `large` is a multiple of the last place of `small`, as it is when it is the larger."""
    total = large + small
    return total, (large - total) + small


def exact_sum(a: Real, b: Real) -> Pair:
    total = a + b
    b_share = total - a
    return total, (a - (total - b_share)) + (b - b_share)


def exact_product(a: Real, b: Real) -> Pair:
    """The exact product of two float64s below 2**996, unless its low part underflows."""
    product = a * b
    if has_fma():
        return product, mul_add(a, b, -product)
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    return product, (((a_high * b_high - product) + a_high * b_low) + a_low * b_high) + a_low * b_low


def residual(target: Real, a: Real, b: Real) -> Real:
    """`target - a * b` rounded once, given that the product is zero or within a factor of two of `target`."""
    if has_fma():
        return mul_add(-a, b, target)
    product, error = exact_product(a, b)
    return (target - product) - error


def pair_quotient(top: Real, top_low: Real, bottom: Real, bottom_low: Real) -> Real:
    """The quotient of two pairs, almost correctly rounded, with one division."""
    inverse = 1.0 / bottom
    estimate = top * inverse
    excess = residual(top, estimate, bottom) + mul_add(-estimate, bottom_low, top_low)
    return mul_add(excess, inverse, estimate)


def _halves(x: Real) -> Pair:
    """Two parts of 26 bits each, whose products are exact."""
    scaled = x * _SPLITTER
    high = scaled - (scaled - x)
    return high, x - high
