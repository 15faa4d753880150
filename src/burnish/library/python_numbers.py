"""Arithmetic on Python's own bools, ints, floats and complex numbers, which raise where NumPy's would not."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from burnish.dialects import casts, checks, floats, ints
from burnish.dialects.checks import INT64, TOO_WIDE
from burnish.ir import Value, f64, i1, i64
from burnish.library import double_words, python_formulas
from burnish.library.double_words import WRAPPING
from burnish.library.elements import COMPARISONS, compare, element
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast, is_nonzero
from burnish.specialize.values import COMPLEX, FLOAT, INT, Abstract, Constant, Scalar, python_bool, python_int

EXACT_IN_FLOAT = 2**53
MAX_FOLDED_EXPONENT = 4096
MAX_SHIFT = 62  # Of 1, within 64 bits.
LARGE = 2**31 - 1
RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")

_BITWISE = {"and_": ints.And, "or_": ints.Or, "xor": ints.Xor}


def fold(cx: Specializer, function: str, operands: list[Any]) -> Abstract | None:
    """The result for constant operands, from Python itself."""
    if function in ("pow", "lshift") and isinstance(operands[1], int) and operands[1] > MAX_FOLDED_EXPONENT:
        return None
    try:
        return cx.lift(getattr(operator, function)(*operands))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        cx.fail_like(error)


def operate(cx: Specializer, function: str, ufunc: np.ufunc, *operands: Scalar) -> Abstract:
    try:  # Python says whether these types allow it at all.
        getattr(operator, function)(*(operand.python_type(1) for operand in operands))
    except TypeError as error:
        cx.fail_like(error)
    kinds = {operand.dtype.kind for operand in operands}
    name = ufunc.__name__
    if name in COMPARISONS:
        return python_bool(_compare(cx, COMPARISONS[name], *operands))
    if kinds == {"b"} and function in _BITWISE:
        return python_bool(cx.apply(_BITWISE[function], *(operand.value for operand in operands)))
    if kinds <= {"b", "i"}:
        return _on_ints(cx, function, *(cast(cx, operand, INT).value for operand in operands))
    if function == "pow":
        return _power(cx, *operands)
    items = [cast(cx, as_real(cx, operand), COMPLEX if "c" in kinds else FLOAT) for operand in operands]
    if function in ("truediv", "floordiv", "mod"):
        divisor = operands[1]
        nonzero = _nonzero_int(cx, divisor.value) if divisor.dtype == INT else is_nonzero(cx, divisor)
        cx.require(nonzero, ZeroDivisionError, zero_message(function, *(each.python_type for each in operands)))
    if function == "truediv" and "c" in kinds:
        from burnish.library.complex_formulas import python_quotient

        result: Scalar = cx.use(python_quotient, *items)
    else:
        result = element(cx, name, *items, scalar_math=True)
    if function == "abs" and "c" in kinds:
        cx.use(python_formulas.require_finite, result, items[0], items[0], "absolute value too large")
    return cast(cx, result, result.dtype, python=True)


def as_real(cx: Specializer, number: Scalar) -> Scalar:
    """A number that is about to become a float, for which an int need not fit 64 bits."""
    wide = number.python_type is int and double_words.may_be_wide(cx, number.value)
    return double_words.to_float(cx, number.value) if wide else number


def zero_message(function: str, dividend: type, divisor: type) -> str:
    """What this version of Python says of a division by zero."""
    try:
        getattr(operator, function)(dividend(1), divisor(0))
    except ZeroDivisionError as error:
        return str(error)
    raise AssertionError


def _nonzero_int(cx: Specializer, value: Value) -> Value:
    return cx.constant(1, i1) if cx.ensures(cx.affine(value) - 1) else cx.compare("ne", value, 0)


def _is_exact_in_float(cx: Specializer, value: Value) -> bool:
    return cx.within(cx.affine(value), -EXACT_IN_FLOAT, EXACT_IN_FLOAT)


def _compare(cx: Specializer, predicate: str, a: Scalar, b: Scalar) -> Value:
    kinds = a.dtype.kind + b.dtype.kind
    products = [each.value for each in (a, b) if double_words.holds_product(each.value)]
    if kinds == "ii" and double_words.may_be_wide(cx, *products):
        return double_words.compare(cx, predicate, a.value, b.value)
    for number, other in ((a, b), (b, a)) if kinds == "ii" else ():
        if abs(other.value.constant or 0) >= LARGE:
            keep_checked(cx, number.value, abs(other.value.constant))
    if kinds in ("fi", "ci"):
        return _compare(cx, ints.SWAPPED[predicate], b, a)
    dtype = np.result_type(a.dtype, b.dtype, INT)
    rounded, other = cast(cx, a, dtype), cast(cx, b, dtype)
    roughly = compare(cx, predicate, rounded, other)
    if kinds not in ("if", "ic") or _is_exact_in_float(cx, a.value):
        return roughly
    # Where the int rounds to the float, they are compared as ints. The one such float that is no int64 is 2**63.
    beyond = cx.make(floats.Compare("ge", other.value, cx.constant(2.0**63, f64)))
    exactly = cx.compare(predicate, a.value, cx.cast(casts.FloatToInt, other.value, i64))
    exactly = cx.select(beyond, cx.constant(ints.PREDICATES[predicate](0, 1), exactly.type), exactly)
    return cx.select(compare(cx, "eq", rounded, other), exactly, roughly)


def keep_checked(cx: Specializer, value: Value, bound: int = 0, depth: int = 4) -> None:
    """Keep the overflow checks behind a value alive, where its staying within `bound` may settle a question about it.

    A check that `%` or a mask has bypassed is dropped, but `a * b > sys.maxsize` is false only as long as it stays.
    """
    op = value.op
    if op is None or not depth or (bound and max(map(abs, cx.interval(value))) > bound + 1):
        return
    if isinstance(op, checks.CheckedArithmetic):
        low, high = cx.interval(value)
        if high == INT64[1] or low == INT64[0]:
            cx.only_if(cx.compare("ne", value, high if high == INT64[1] else low), TOO_WIDE)
    elif isinstance(op, ints.IntBinary) and not isinstance(op, ints.And | ints.Mod):
        for operand in op.operands:
            keep_checked(cx, operand, 0, depth - 1)


def with_big_constant(cx: Specializer, function: str, *operands: Abstract) -> Abstract:
    """An operator on an int and a constant that needs more than 64 bits."""
    number = next((each for each in operands if isinstance(each, Scalar) and each.dtype.kind in "bi"), None)
    if number is not None and function in RELATIONS:
        keep_checked(cx, number.value)
        return cx.lift(
            getattr(operator, function)(*(each.value if isinstance(each, Constant) else 0 for each in operands))
        )
    cx.refuse("an int constant here needs more than 64 bits")


def add(cx: Specializer, a: Value, b: Value, sign: int = 1) -> Value:
    form = cx.affine(a).plus(cx.affine(b), sign)
    if cx.within(form, *INT64):
        return cx.index(form)
    return cx.apply(checks.CheckedAdd if sign > 0 else checks.CheckedSub, a, b)


def multiply(cx: Specializer, a: Value, b: Value) -> Value:
    return cx.exact_product(a, b) or cx.apply(checks.CheckedMul, a, b)


def _on_ints(cx: Specializer, function: str, a: Value, b: Value | None = None) -> Abstract:
    zero = cx.constant(0)
    if b is None:
        if function == "invert":
            return python_int(cx.sub(-1, a))
        if function == "pos" or (function == "abs" and cx.proves(cx.affine(a))):
            return python_int(a)
        negated = add(cx, zero, a, -1)
        return python_int(negated if function == "neg" else cx.apply(ints.Max, a, negated))
    if function in ("add", "sub"):
        return python_int(add(cx, a, b, 1 if function == "add" else -1))
    if function == "mul":
        return python_int(multiply(cx, a, b))
    if function == "and_":  # Under a mask that is not negative, the bits that overflowed do not matter.
        for x, mask in ((a, b), (b, a)):
            if low_bits(cx, x) is not x:
                cx.ensures(cx.affine(mask))
        a, b = (low_bits(cx, x) if is_mask(cx, mask) else x for x, mask in ((a, b), (b, a)))
    if function in _BITWISE:
        return python_int(cx.apply(_BITWISE[function], a, b))
    if function in ("lshift", "rshift"):
        cx.expect("ge", b, 0, ValueError, "negative shift count")
        if function == "rshift":
            if double_words.may_be_wide(cx, a) or (double_words.holds_product(a) and cx.interval(b)[1] >= 32):
                return python_int(double_words.shift_right(cx, a, b))
            if cx.interval(b)[0] >= 62:
                keep_checked(cx, a)
            return python_int(cx.apply(ints.Shr, a, b))
        return python_int(_shift_left(cx, a, b))
    if function == "pow":
        return _int_power(cx, a, b)
    cx.require(_nonzero_int(cx, b), ZeroDivisionError, zero_message(function, int, int))
    if function == "mod":
        return python_int(_modulo(cx, a, b))
    if function == "floordiv":
        if double_words.may_be_wide(cx, a) or (isinstance(a.op, checks.CheckedMul) and b.constant is None):
            return python_int(double_words.floor_divide(cx, a, b))
        cx.only_if(cx.either(cx.compare("ne", a, INT64[0]), cx.compare("ne", b, -1)), TOO_WIDE)
        return python_int(cx.floordiv(a, b))
    if _is_exact_in_float(cx, a) and _is_exact_in_float(cx, b):
        return Scalar(FLOAT, (cx.apply(floats.Div, *(cx.cast(casts.IntToFloat, x, f64) for x in (a, b))),), True)
    return cx.result_of(python_formulas.divide_ints, python_int(a), python_int(b))


def _shift_left(cx: Specializer, a: Value, count: Value) -> Value:
    """As products by powers of two, so that a mask or a modulus can make up for their overflow."""
    one, most = cx.constant(1), cx.constant(MAX_SHIFT)
    if not cx.ensures(-cx.affine(count) + MAX_SHIFT):
        beyond = cx.apply(ints.Max, cx.sub(count, most), cx.constant(0))
        cx.only_if(cx.either(cx.compare("le", beyond, most), cx.compare("eq", a, 0)), TOO_WIDE)
        a = multiply(cx, a, cx.apply(ints.Shl, one, cx.minimum(beyond, most)))
    return multiply(cx, a, cx.apply(ints.Shl, one, cx.minimum(count, most)))


def is_mask(cx: Specializer, value: Value) -> bool:
    """Whether it is known to be a 64-bit int that is not negative, with no help from an overflow check."""
    return low_bits(cx, value) is value and (cx.interval(value)[0] >= 0 or cx.proves(cx.affine(value)))


def low_bits(cx: Specializer, value: Value, depth: int = 8) -> Value:
    """The same low 64 bits, from ops that wrap. The checked ones die unless something else needs them."""
    op = value.op
    if depth and op and (type(op) in WRAPPING or type(op) in _BITWISE.values()):
        kind = WRAPPING.get(type(op), type(op))
        cx.bypassed.append(op)
        return cx.apply(kind, *(low_bits(cx, operand, depth - 1) for operand in op.operands))
    return value


def _modulo(cx: Specializer, a: Value, b: Value) -> Value:
    if isinstance(a.op, checks.CheckedArithmetic) and (b.constant or 0) > 0 and b.constant.bit_count() == 1:
        return cx.apply(ints.And, low_bits(cx, a), cx.constant(b.constant - 1))
    wide = double_words.holds_product(a) or double_words.may_be_wide(cx, a)
    return double_words.modulo(cx, a, b) if wide else cx.apply(ints.Mod, a, b)


def _int_power(cx: Specializer, base: Value, exponent: Value) -> Abstract:
    if exponent.constant is not None and 0 <= exponent.constant <= 8:
        result = cx.constant(1)
        for _ in range(exponent.constant):
            result = multiply(cx, result, base)
        return python_int(result)
    operands = python_int(base), python_int(exponent)
    whole = cx.constant(1, i1) if cx.ensures(cx.affine(exponent)) else cx.compare("ge", exponent, 0)
    return cx.branch(whole, lambda: cx.use(python_formulas.int_power, *operands), lambda: _power(cx, *operands))


def _power(cx: Specializer, base: Scalar, exponent: Scalar) -> Abstract:
    if "c" in (base.dtype.kind, exponent.dtype.kind):
        return cx.result_of(python_formulas.complex_power, cast(cx, base, COMPLEX), cast(cx, exponent, COMPLEX))
    x, y = cast(cx, base, FLOAT), cast(cx, exponent, FLOAT)
    if exponent.dtype.kind == "f":
        real = cx.use(python_formulas.has_real_power, x, y)
        negative = cx.truth(cx.operate("lt", base, cx.lift(base.python_type(0))))
        if real.value.constant != 1 and cx.decide(negative):  # Only such a call pays for a result of two types.
            power = partial(cx.result_of, python_formulas.float_power, x, y)
            return cx.branch(real.value, power, lambda: _power(cx, cast(cx, x, COMPLEX), y))
        cx.only_if(real.value, "a negative float to a fractional power is complex")
    return cx.result_of(python_formulas.float_power, x, y)
