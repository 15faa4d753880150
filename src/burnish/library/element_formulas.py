"""The ufuncs that take more than one machine op, for one item. They take and give NumPy scalars, and never raise."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from burnish.library.intrinsics import from_bits, select, straight, to_bits

Number = Any

FORMULAS: dict[str, dict[str, Any]] = {}


def formula(names: str, kinds: str, branches: bool = False) -> Callable[[Any], Any]:
    """Register the ufuncs with these names, for dtypes of these kinds. Unless it branches, it is `straight`."""

    def register(function: Any) -> Any:
        for name in names.split():
            FORMULAS.setdefault(name, {})[kinds] = function
        return function if branches else straight(function)

    return register


@formula("negative", "iu")
def negative_int(x: Number) -> Number:
    return 0 - x


@formula("absolute", "i")
def absolute_int(x: Number) -> Number:
    return np.maximum(x, 0 - x)


@formula("invert", "iu")
def invert(x: Number) -> Number:
    return x ^ ~x.dtype.type(0)


@formula("sign", "iuf")
def sign(x: Number) -> Number:
    below = x if x.dtype.kind == "u" else select(x < 0, -1, select(x == 0, 0, x))
    return select(x > 0, 1, below)


@formula("fmod", "i")
def fmod_int(a: Number, b: Number) -> Number:
    remainder = a % b
    return select((remainder != 0) & ((a < 0) != (b < 0)), remainder - b, remainder)


@formula("power", "iu", branches=True)
def power_int(base: Number, exponent: Number) -> Number:
    result = type(base)(1)
    while exponent > 0:
        result = select(exponent & 1, result * base, result)
        base = base * base
        exponent = exponent >> 1
    return result


@formula("gcd", "iu", branches=True)
def gcd(a: Number, b: Number) -> Number:
    unsigned = np.uint64 if a.itemsize == 8 else np.uint32 if a.itemsize == 4 else np.uint16
    x, y = (select(each < 0, 0 - each.astype(unsigned), each.astype(unsigned)) for each in (a, b))
    twos = _trailing_zeros(x | y)
    x, y = np.maximum(x, y), np.minimum(x, y)
    x = x >> _trailing_zeros(x)
    while y != 0:
        x, y = _halve_and_subtract(x, y)
    return (x << twos).astype(a.dtype)


@straight
def _trailing_zeros(x: Number) -> Number:
    """Of an unsigned integer. It is 0 for zero, so that it is always a valid shift."""
    return np.bitwise_count(~x & (x - 1)).astype(x.dtype) & (8 * x.itemsize - 1)


@straight
def _halve_and_subtract(odd: Number, other: Number) -> tuple[Number, Number]:
    """One step of Stein's algorithm, which has no division."""
    other = other >> _trailing_zeros(other)
    return np.minimum(odd, other), np.maximum(odd, other) - np.minimum(odd, other)


@formula("lcm", "iu")
def lcm(a: Number, b: Number) -> Number:
    return abs(a) // np.gcd(a, b) * abs(b)


@formula("minimum", "fc")
def minimum(a: Number, b: Number) -> Number:
    return select(a != a, a, select(a < b, a, b))


@formula("maximum", "fc")
def maximum(a: Number, b: Number) -> Number:
    return select(a != a, a, select(a > b, a, b))


@formula("fmin", "fc")
def fmin(a: Number, b: Number) -> Number:
    return select((b != b) | (a < b), a, b)


@formula("fmax", "fc")
def fmax(a: Number, b: Number) -> Number:
    return select((b != b) | (a > b), a, b)


@formula("isnan", "biufc")
def isnan(x: Number) -> Number:
    return x != x


@formula("isinf", "biufc")
def isinf(x: Number) -> Number:
    if x.dtype.kind == "c":
        return np.isinf(x.real) | np.isinf(x.imag)
    return abs(x) == np.inf if x.dtype.kind == "f" else np.False_


@formula("isfinite", "biufc")
def isfinite(x: Number) -> Number:
    if x.dtype.kind == "c":
        return np.isfinite(x.real) & np.isfinite(x.imag)
    return abs(x) < np.inf if x.dtype.kind == "f" else np.True_


@formula("signbit", "f")
def signbit(x: Number) -> Number:
    return np.copysign(x.dtype.type(1), x) < 0


@formula("reciprocal", "fc")
def reciprocal(x: Number) -> Number:
    return 1 / x


@formula("deg2rad radians", "f")
def radians(x: Number) -> Number:
    return x * (x.dtype.type(math.pi) / 180)


@formula("rad2deg degrees", "f")
def degrees(x: Number) -> Number:
    return x * (180 / x.dtype.type(math.pi))


@formula("heaviside", "f")
def heaviside(x: Number, at_zero: Number) -> Number:
    return select(x != x, x, select(x == 0, at_zero, select(x < 0, x.dtype.type(0), 1)))


@formula("nextafter", "f")
def nextafter(x: Number, toward: Number) -> Number:
    bits = to_bits(x)
    moved = from_bits(select((toward > x) == (x > 0), bits + 1, bits - 1))
    moved = select(x == 0, np.copysign(from_bits(bits.dtype.type(1)), toward), moved)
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


@formula("spacing", "f")
def spacing(x: Number) -> Number:
    return select(np.isinf(x), np.nan, nextafter(x, select(x < 0, -np.inf, x.dtype.type(np.inf))) - x)


@formula("frexp", "f")
def frexp(x: Number) -> tuple[Number, Number]:
    wide = x.astype(np.float64)
    tiny = abs(wide) < 2.0**-1022
    bits = to_bits(select(tiny, wide * 2.0**64, wide))
    exponent = ((bits >> 52) & 0x7FF).astype(np.int32) - select(tiny, np.int32(1086), 1022)
    fraction = from_bits((bits & ~np.uint64(0x7FF << 52)) | (1022 << 52))
    ordinary = (x != 0) & np.isfinite(x)
    return select(ordinary, fraction.astype(x.dtype), x), select(ordinary, exponent, 0)


@formula("ldexp", "f")
def ldexp(x: Number, exponent: Number) -> Number:
    """The first of the two products is exact, so a subnormal result is rounded once."""
    if x.itemsize == 4:  # float64 has the range for it all.
        within = np.maximum(np.minimum(exponent.astype(np.int64), 512), -512)
        return (x.astype(np.float64) * from_bits((within + 1023) << 52)).astype(x.dtype)
    fraction, own = frexp(x.astype(np.float64))
    total = np.minimum(np.maximum(np.minimum(exponent.astype(np.int64), 4096), -4096) + own, 1100)
    total = np.maximum(total, -1100)
    half = total >> 1
    return (fraction * from_bits((half + 1023) << 52) * from_bits((total - half + 1023) << 52)).astype(x.dtype)
