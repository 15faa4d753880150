"""The parts of Python's own arithmetic that take more than a few ops."""

from typing import Any

import numpy as np

from burnish.library.intrinsics import out_of_line, select, straight
from burnish.library.powers import power
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast
from burnish.specialize.registry import intrinsic
from burnish.specialize.values import NONE, Abstract, Constant, Scalar

Number = Any


@intrinsic
def require_finite(cx: Specializer, result: Abstract, a: Abstract, b: Abstract, message: Constant) -> Abstract:
    """Python raises where finite operands give an infinite result."""
    numbers = [cast(cx, each, each.dtype) for each in (result, a, b) if isinstance(each, Scalar)]
    cx.require(cx.negate(cx.truth(cx.use(_overflowed, *numbers))), OverflowError, message.value)
    return NONE


@straight
def _overflowed(result: Number, a: Number, b: Number) -> Number:
    return np.isinf(result) & np.isfinite(a) & np.isfinite(b)


@straight
def has_real_power(x: Number, y: Number) -> Number:
    return ~((x < 0) & (x > -np.inf) & (np.floor(y) < y))


@straight
def _is_pole(x: Number, y: Number) -> Number:
    return (y < 0) & (y > -np.inf) & (x == 0)


@intrinsic
def float_power(cx: Specializer, x: Scalar, y: Scalar) -> Abstract:
    """Of two float64s, as a Python float."""
    is_defined = cx.negate(cx.truth(cx.use(_is_pole, x, y)))
    cx.require(is_defined, ZeroDivisionError, "0.0 cannot be raised to a negative power")
    result = power(cx, x, y, shortcuts=False)
    require_finite(cx, result, x, y, Constant("Numerical result out of range"))
    return cast(cx, result, result.dtype, python=True)


def complex_power(x: Number, y: Number) -> complex:
    if (x == 0) & ((y.imag != 0) | (y.real < 0)):
        raise ZeroDivisionError("0.0 to a negative or complex power")
    result = x**y
    if np.isinf(result):
        raise OverflowError("complex exponentiation")
    return complex(result)


def int_power(base: int, exponent: int) -> int:
    result = base if exponent & 1 else 1
    while exponent > 1:
        exponent >>= 1
        base *= base
        if exponent & 1:
            result *= base
    return result


def divide_ints(a: int, b: int) -> float:
    x, y = np.float64(a), np.float64(b)
    if (abs(x) >= 2.0**53) | (abs(y) >= 2.0**53):
        size = _divide_large(np.uint64(abs(np.int64(a))), np.uint64(abs(np.int64(b))))
        return float(np.copysign(size, x / y))
    return float(x / y)


@out_of_line
def _divide_large(a: Number, b: Number) -> Number:
    """The correctly rounded quotient: long division to 62 bits, with the last bit set if anything is left over."""
    quotient, rest, scale = a // b, a % b, np.float64(1.0)
    while (quotient < 2**61) & (rest != 0):
        rest = rest << 1
        quotient = (quotient << 1) | np.uint64(rest >= b)
        rest = select(rest >= b, rest - b, rest)
        scale = scale * 0.5
    return np.float64(quotient | np.uint64(rest != 0)) * scale


def wide_modulo(high: Number, low: Number, modulus: Number) -> Number:
    """`(high * 2**64 + low) % modulus`, where `low` counts as unsigned."""
    if high == low >> 63:
        return low % modulus
    size = np.uint64(abs(modulus))
    top = np.uint64(abs(high)) % size
    top = select((high < 0) & (top != 0), size - top, top)
    rest = _divide_two_words(top, np.uint64(low), size)[1]
    return np.int64(select((modulus < 0) & (rest != 0), rest - size, rest))


def _magnitude(high: Number, low: Number) -> tuple[Number, Number]:
    """The two unsigned words of the absolute value."""
    return np.uint64(select(high < 0, ~high + (low == 0), high)), np.uint64(select(high < 0, -low, low))


def wide_quotient(high: Number, low: Number, divisor: Number) -> tuple[Number, Number]:
    """Whether `(high * 2**64 + low) // divisor` fits 64 bits, and then what it is."""
    if (high == low >> 63) & (divisor != -1):
        return np.True_, low // divisor
    (top, bottom), size = _magnitude(high, low), np.uint64(abs(divisor))
    if top >= size:
        return np.False_, low
    quotient, rest = _divide_two_words(top, bottom, size)
    if (high < 0) == (divisor < 0):
        return quotient < 2**63, np.int64(quotient)
    return quotient <= np.uint64(2**63) - (rest != 0), -np.int64(quotient + (rest != 0))


def wide_float(high: Number, low: Number) -> Number:
    """The float nearest to `high * 2**64 + low`."""
    if high == low >> 63:
        return np.float64(low)
    top, bottom = _magnitude(high, low)
    scale = np.float64(1.0)
    while top != 0:  # The last bit stays set once any has been lost, so the conversion rounds as if none had.
        top, bottom, scale = top >> 1, (top << 63) | (bottom >> 1) | (bottom & 1), scale * 2
    return np.copysign(np.float64(bottom) * scale, np.float64(high))


@out_of_line
def _divide_two_words(high: Number, low: Number, divisor: Number) -> tuple[Number, Number]:
    """Schoolbook division in base 2**32 (Knuth's algorithm D), for `high < divisor`."""
    shift = np.uint64(0)
    for step in (32, 16, 8, 4, 2, 1):
        shift = select((divisor << shift) >> (64 - step) == 0, shift + step, shift)
    divisor = divisor << shift
    high = (high << shift) | (low >> (64 - shift))
    low = low << shift
    quotient = np.uint64(0)
    for digit in (low >> 32, low & 0xFFFFFFFF):
        guess, rest = high // (divisor >> 32), high % (divisor >> 32)
        while (rest >> 32 == 0) & ((guess >> 32 != 0) | (guess * (divisor & 0xFFFFFFFF) > ((rest << 32) | digit))):
            guess, rest = guess - 1, rest + (divisor >> 32)
        high = ((high << 32) | digit) - guess * divisor
        quotient = (quotient << 32) | guess
    return quotient, high >> shift


def modular_power(base: int, exponent: int, modulus: int) -> int:
    if modulus == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    base %= modulus
    if exponent < 0:
        base, exponent = _modular_inverse(base, abs(modulus)), -exponent
    result = 1 % modulus
    while exponent:
        if exponent & 1:
            result = result * base % modulus
        base = base * base % modulus
        exponent >>= 1
    return result


def _modular_inverse(value: int, modulus: int) -> int:
    """By the extended Euclidean algorithm."""
    a, b, x, y = value % modulus, modulus, 1, 0
    while b:
        quotient = a // b
        a, b, x, y = b, a - quotient * b, y, x - quotient * y
    if a != 1:
        raise ValueError("base is not invertible for the given modulus")
    return x


def integer_ratio(x: Number, /) -> tuple[int, int]:
    if isinstance(x, int):
        return int(x), 1
    top, bottom = np.float64(x), 1
    while np.floor(top) < top:
        top, bottom = top * 2, bottom * 2
    return int(top), bottom


def round_int(number: int, digits: int) -> int:
    if digits >= 0:
        return number
    if digits < -19:
        return 0
    unit = int_power(10, -digits)
    quotient, rest = divmod(number, unit)
    return (quotient + (rest > unit - rest or (rest == unit - rest and quotient & 1 == 1))) * unit


def round_float(x: Number, digits: int) -> float:
    """The float nearest to the correctly rounded decimal. It needs `abs(digits) <= 22`, for an exact unit."""
    unit = np.float64(1.0)
    for _ in range(abs(digits)):
        unit = unit * 10
    if digits < 0:
        rest = np.fmod(abs(x), unit)
        down = abs(x) - rest
        up = (rest + rest > unit) | ((rest + rest == unit) & (np.fmod(down, unit + unit) != 0))
        return float(select(np.isfinite(x), np.copysign(select(up, down + unit, down), x), x))
    scaled = x * unit
    if not abs(scaled) < 2.0**53:
        return float(x)
    whole = np.rint(scaled)
    if abs(scaled - whole) == 0.5:  # A tie, unless it is only the rounded product that is one.
        (a, b), (c, d) = _halves(x), _halves(unit)
        error = ((a * c - scaled) + a * d + b * c) + b * d
        whole = np.copysign(select(error == 0, whole, scaled + np.copysign(0.5, error)), x)
    return float(whole / unit)


def _halves(x: Number) -> tuple[Number, Number]:
    """Two floats of 26 bits that add up to this one (Veltkamp)."""
    spread = x * 134217729.0
    high = spread - (spread - x)
    return high, x - high
