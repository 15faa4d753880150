"""The ufuncs that take more than one machine op, for one item. They take and give NumPy scalars, and never raise."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from burnish.library.intrinsics import from_bits, make_complex, out_of_line, select, to_bits

Number = Any

FORMULAS: dict[str, dict[str, Any]] = {}


def formula(names: str, kinds: str) -> Callable[[Any], Any]:
    """Register the ufuncs with these names, for dtypes of these kinds."""

    def register(function: Any) -> Any:
        for name in names.split():
            FORMULAS.setdefault(name, {})[kinds] = function
        return function

    return register


@formula("negative", "iu")
def negative_int(x: Number) -> Number:
    return 0 - x


@formula("absolute", "i")
def absolute_int(x: Number) -> Number:
    return np.maximum(x, 0 - x)


@formula("invert", "iu")
def invert(x: Number) -> Number:
    return x ^ (type(x)(0) - 1)


@formula("sign", "iuf")
def sign(x: Number) -> Number:
    one = type(x)(1)
    return select(x > 0, one, select(x < 0, 0 - one, select(x == 0, 0, x)))


@formula("fmod", "i")
def fmod_int(a: Number, b: Number) -> Number:
    remainder = a % b
    return select((remainder != 0) & ((a < 0) != (b < 0)), remainder - b, remainder)


@formula("power", "iu")
def power_int(base: Number, exponent: Number) -> Number:
    result = type(base)(1)
    while exponent > 0:
        result = select(exponent & 1, result * base, result)
        base = base * base
        exponent = exponent >> 1
    return result


@formula("gcd", "iu")
def gcd(a: Number, b: Number) -> Number:
    x, y = np.uint64(abs(a + np.int64(0)) if a.dtype.kind == "i" else a), np.uint64(b)
    y = select(b < 0, 0 - y, y)
    while y != 0:
        x, y = y, x % y
    return x.astype(a.dtype)


@formula("lcm", "iu")
def lcm(a: Number, b: Number) -> Number:
    return abs(a) // gcd(a, b) * abs(b)


@formula("minimum", "fc")
def minimum(a: Number, b: Number) -> Number:
    return select(a != a, a, select(a < b, a, b))


@formula("maximum", "fc")
def maximum(a: Number, b: Number) -> Number:
    return select(a != a, a, select(a > b, a, b))


@formula("fmin", "f")
def fmin(a: Number, b: Number) -> Number:
    return select((b != b) | (a < b), a, b)


@formula("fmax", "f")
def fmax(a: Number, b: Number) -> Number:
    return select((b != b) | (a > b), a, b)


@formula("isnan", "biufc")
def isnan(x: Number) -> Number:
    return x != x


@formula("isinf", "biufc")
def isinf(x: Number) -> Number:
    return (abs(x.real) == np.inf) | (abs(x.imag) == np.inf)


@formula("isfinite", "biufc")
def isfinite(x: Number) -> Number:
    return (abs(x.real) < np.inf) & (abs(x.imag) < np.inf)


@formula("signbit", "f")
def signbit(x: Number) -> Number:
    return np.copysign(type(x)(1), x) < 0


@formula("reciprocal", "fc")
def reciprocal(x: Number) -> Number:
    return 1 / x


@formula("deg2rad radians", "f")
def radians(x: Number) -> Number:
    return x * (type(x)(math.pi) / 180)


@formula("rad2deg degrees", "f")
def degrees(x: Number) -> Number:
    return x * (180 / type(x)(math.pi))


@formula("heaviside", "f")
def heaviside(x: Number, at_zero: Number) -> Number:
    return select(x != x, x, select(x == 0, at_zero, select(x < 0, type(x)(0), 1)))


@formula("nextafter", "f")
def nextafter(x: Number, toward: Number) -> Number:
    bits = to_bits(x)
    moved = from_bits(select((toward > x) == (x > 0), bits + 1, bits - 1))
    moved = select(x == 0, np.copysign(from_bits(type(bits)(1)), toward), moved)
    return select((x != x) | (toward != toward), x + toward, select(x == toward, toward, moved))


@formula("logaddexp", "f")
def logaddexp(a: Number, b: Number) -> Number:
    return select(a == b, a + 0.6931471805599453, select(a > b, a, b) + np.log1p(np.exp(-abs(a - b))))


@formula("logaddexp2", "f")
def logaddexp2(a: Number, b: Number) -> Number:
    return select(a == b, a + 1, select(a > b, a, b) + np.log1p(np.exp2(-abs(a - b))) * 1.4426950408889634)


@formula("remainder", "f")
def remainder(a: Number, b: Number) -> Number:
    rest = np.fmod(a, b)
    return select(rest == 0, np.copysign(rest, b), select((b < 0) != (rest < 0), rest + b, rest))


@formula("floor_divide", "f")
def floor_divide(a: Number, b: Number) -> Number:
    rest = np.fmod(a, b)
    quotient = (a - rest) / b
    quotient = select((rest != 0) & ((b < 0) != (rest < 0)), quotient - 1, quotient)
    floored = np.floor(quotient)
    floored = select(quotient - floored > 0.5, floored + 1, floored)  # The division may have rounded just under.
    return select(b == 0, a / b, select(quotient == 0, np.copysign(quotient, a / b), floored))


@formula("divmod", "iuf")
def quotient_and_remainder(a: Number, b: Number) -> tuple[Number, Number]:
    return a // b, a % b


@formula("modf", "f")
def modf(x: Number) -> tuple[Number, Number]:
    whole = np.trunc(x)
    return np.copysign(select(np.isinf(x), 0, x - whole), x), whole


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


@formula("divide", "c")
def divide_complex(a: Number, b: Number) -> Number:
    """Smith's method, which scales by the larger part of the divisor so that nothing overflows early."""
    tall = abs(b.real) < abs(b.imag)
    large, small = select(tall, b.imag, b.real), select(tall, b.real, b.imag)
    p, q = select(tall, a.imag, a.real), select(tall, a.real, a.imag)
    zero = (b.real == 0) & (b.imag == 0)
    ratio = small / large
    divisor = select(zero, 0, large + small * ratio)
    real = select(zero, p, p + q * ratio)
    imaginary = select(zero, q, select(tall, p * ratio - q, q - p * ratio))
    return make_complex(real / divisor, imaginary / divisor)


@formula("exp", "c")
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


@formula("log", "c")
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
    scale = select(large > 2.0**100, type(x)(0.25), select(large < 2.0**-100, type(x)(2.0**60), 1))
    root = np.sqrt((abs(x) * scale + np.hypot(x * scale, y * scale)) * 0.5) / np.sqrt(scale)
    other = select(root == 0, root, abs(y) / (root + root))
    real, imaginary = select(x < 0, other, root), select(x < 0, root, other)
    infinite = abs(y) == np.inf
    return make_complex(select(infinite, np.inf, real), np.copysign(select(infinite, y, imaginary), y))


@formula("power float_power", "c")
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
