"""The ufuncs of complex numbers, for one item. Infinities and NaN come out as in C99."""

from collections.abc import Callable
from typing import Any

import numpy as np

from burnish.library.element_formulas import Number, formula
from burnish.library.intrinsics import make_complex, out_of_line, select, straight


def _ordering(strict: Callable[[Number, Number], Number], tie: Callable[[Number, Number], Number]) -> Any:
    def compare(a: Number, b: Number) -> Number:
        unordered = (a.imag != a.imag) | (b.imag != b.imag)
        return (strict(a.real, b.real) & ~unordered) | ((a.real == b.real) & tie(a.imag, b.imag))

    return compare


formula("less", "c")(_ordering(np.less, np.less))
formula("less_equal", "c")(_ordering(np.less, np.less_equal))
formula("greater", "c")(_ordering(np.greater, np.greater))
formula("greater_equal", "c")(_ordering(np.greater, np.greater_equal))


@formula("conjugate", "c")
def conjugate(z: Number) -> Number:
    return make_complex(z.real, -z.imag)


@formula("absolute", "c")
def absolute_complex(z: Number) -> Number:
    return np.hypot(z.real, z.imag)


def _scaled_quotient(a: Number, b: Number) -> tuple[Number, Number, Number]:
    """Two parts and their real divisor, by Smith's method: scaling by the larger part of `b` puts off an overflow."""
    tall = abs(b.real) < abs(b.imag)
    large, small = select(tall, b.imag, b.real), select(tall, b.real, b.imag)
    p, q = select(tall, a.imag, a.real), select(tall, a.real, a.imag)
    zero = (b.real == 0) & (b.imag == 0)
    ratio = small / large
    divisor = select(zero, 0, large + small * ratio)
    real = select(zero, p, p + q * ratio)
    imaginary = select(zero, q, select(tall, p * ratio - q, q - p * ratio))
    return real, imaginary, divisor


@formula("divide", "c")
def divide_complex(a: Number, b: Number) -> Number:
    """NumPy multiplies by the reciprocal, where Python divides twice."""
    real, imaginary, divisor = _scaled_quotient(a, b)
    scale = 1 / divisor
    return make_complex(real * scale, imaginary * scale)


@straight
def python_quotient(a: Number, b: Number) -> Number:
    real, imaginary, divisor = _scaled_quotient(a, b)
    return make_complex(real / divisor, imaginary / divisor)


@formula("exp", "c", branches=True)
def exp_complex(z: Number) -> Number:
    x, y = z.real, z.imag
    if (abs(x) <= 80) & (abs(y) < np.inf):
        size = np.exp(x)
        return make_complex(size * np.cos(y), size * np.sin(y))
    real, imaginary = _exp_far_out(x, y)
    return make_complex(real, imaginary)


@out_of_line
def _exp_far_out(x: Number, y: Number) -> tuple[Number, Number]:
    if y == 0:
        return np.exp(x), y
    if not abs(y) < np.inf:
        undefined = y - y
        return select(x == np.inf, x, select(x == -np.inf, 0, undefined)), select(x == -np.inf, 0, undefined)
    half = np.exp(x * 0.5)  # The parts can be finite when their size is not.
    return half * np.cos(y) * half, half * np.sin(y) * half


@formula("log", "c", branches=True)
def log_complex(z: Number) -> Number:
    large, small = np.maximum(abs(z.real), abs(z.imag)), np.minimum(abs(z.real), abs(z.imag))
    size = abs(z)
    if (size > 0.71) & (size < 1.73):  # Near the unit circle, the size itself has lost the digits that matter.
        real = np.log1p((large - 1) * (large + 1) + small * small) * 0.5
    else:
        overflowed = (size == np.inf) & (large < np.inf)
        real = np.log(select(overflowed, np.hypot(large * 0.5, small * 0.5), size))
        real = select(overflowed, real + 0.6931471805599453, real)
    return make_complex(real, np.arctan2(z.imag, z.real))


@formula("sqrt", "c")
def sqrt_complex(z: Number) -> Number:
    x, y = z.real, z.imag
    large = np.maximum(abs(x), abs(y))
    scale = select(large > 2.0**100, x.dtype.type(0.25), select(large < 2.0**-100, x.dtype.type(2.0**60), 1))
    root = np.sqrt((abs(x) * scale + np.hypot(x * scale, y * scale)) * 0.5) / np.sqrt(scale)
    other = select(root == 0, root, abs(y) / (root + root))
    real, imaginary = select(x < 0, other, root), select(x < 0, root, other)
    infinite = abs(y) == np.inf
    return make_complex(select(infinite, np.inf, real), np.copysign(select(infinite, y, imaginary), y))


@formula("power float_power", "c", branches=True)
def power_complex(base: Number, exponent: Number) -> Number:
    one = type(base)(1)
    if exponent == 0:
        return one
    if base == 0:
        return select(exponent.real > 0, 0 * one, make_complex(type(base.real)(np.nan), np.nan))
    count = abs(exponent.real)
    if (exponent.imag == 0) & (count < 100) & (count == np.floor(count)):
        bits = np.int32(count)
        result = select(bits & 1, base, one)
        while bits > 1:
            bits = bits >> 1
            base = base * base
            result = select(bits & 1, result * base, result)
        return one / result if exponent.real < 0 else result
    return np.exp(exponent * np.log(base))


@formula("sign", "c")
def sign_complex(z: Number) -> Number:
    x, y, size = z.real, z.imag, abs(z)
    real = select(np.isinf(x), select(np.isinf(y), np.nan, np.sign(x)), select(np.isinf(y), 0, x / size))
    imaginary = select(np.isinf(y), select(np.isinf(x), np.nan, np.sign(y)), select(np.isinf(x), 0, y / size))
    return make_complex(select(size == 0, 0, real), select(size == 0, 0, imaginary))


@formula("log2", "c")
def log2_complex(z: Number) -> Number:
    natural = np.log(z)
    return make_complex(natural.real * 1.4426950408889634, natural.imag * 1.4426950408889634)


@formula("log10", "c")
def log10_complex(z: Number) -> Number:
    natural = np.log(z)
    return make_complex(natural.real * 0.4342944819032518, natural.imag * 0.4342944819032518)


@formula("exp2", "c")
def exp2_complex(z: Number) -> Number:
    return np.exp(make_complex(z.real * 0.6931471805599453, z.imag * 0.6931471805599453))


@out_of_line
def _hyperbolic_far_out(x: Number, y: Number) -> tuple[Number, Number]:
    """`exp(|x|) / 2` times the cosine and the sine of `y`, where a zero stays a zero."""
    if y == 0:
        return np.cosh(x), y
    if not abs(y) < np.inf:
        return select(np.isinf(x), np.inf, y - y), y - y
    half = np.exp(abs(x) * 0.5)
    return half * 0.5 * np.cos(y) * half, half * 0.5 * np.sin(y) * half


@formula("sinh", "c", branches=True)
def sinh_complex(z: Number) -> Number:
    x, y = z.real, z.imag
    if (abs(x) <= 80) & (abs(y) < np.inf):
        return make_complex(np.sinh(x) * np.cos(y), np.cosh(x) * np.sin(y))
    real, imaginary = _hyperbolic_far_out(x, y)
    return make_complex(select(x == 0, x, select((x < 0) & np.isfinite(y), -real, real)), imaginary)


@formula("cosh", "c", branches=True)
def cosh_complex(z: Number) -> Number:
    x, y = z.real, z.imag
    if (abs(x) <= 80) & (abs(y) < np.inf):
        return make_complex(np.cosh(x) * np.cos(y), np.sinh(x) * np.sin(y))
    real, imaginary = _hyperbolic_far_out(x, y)
    return make_complex(real, select(x == 0, 0, select(x < 0, -imaginary, imaginary)))


@formula("tanh", "c", branches=True)
def tanh_complex(z: Number) -> Number:
    """Kahan's formula, which does not cancel near the poles."""
    x, y = z.real, z.imag
    if abs(x) > 20:
        small = select(np.isinf(x) & ~np.isfinite(y), 0, 4 * np.sin(y) * np.cos(y) * np.exp(-2 * abs(x)))
        return make_complex(select(small != small, small, np.copysign(type(x)(1), x)), small)
    tangent, sine = np.tan(y), np.sinh(x)
    stretch = 1 + tangent * tangent
    divisor = 1 + stretch * sine * sine
    real = stretch * np.sqrt(1 + sine * sine) * sine / divisor
    return make_complex(select(x == 0, x, real), select(y == 0, y, tangent / divisor))


def _turned(odd: Any) -> Any:
    def circular(z: Number) -> Number:
        result = odd(make_complex(-z.imag, z.real))
        return make_complex(result.imag, -result.real)

    return circular


formula("sin", "c")(_turned(np.sinh))
formula("tan", "c")(_turned(np.tanh))


@formula("cos", "c")
def cos_complex(z: Number) -> Number:
    return np.cosh(make_complex(-z.imag, z.real))
