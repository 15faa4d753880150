"""Python ints as hashes and random generators use them: masked to 64 bits, with the top bit free to be set.

An `Unsigned` lies from 0 to 2**64 - 1. A `Wrapped` is a result that a mask is expected to follow, so that only its low
64 bits matter. In case none does, it also has the next 64, and a flag that says whether those two words are all of it.
Anything that does not know about them is given an ordinary int, after a check that the number fits one.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from burnish.dialects import casts, ints
from burnish.dialects.checks import INT64, TOO_WIDE
from burnish.ir import Op, Value, i1, i64, i128
from burnish.library import python_formulas, python_numbers
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast, is_nonzero
from burnish.specialize.registry import MethodOf, registered
from burnish.specialize.values import (
    FLOAT,
    INT,
    UINT,
    Abstract,
    Array,
    Constant,
    Record,
    Scalar,
    StandIn,
    python_bool,
    python_int,
)

LIMIT = 2**64

_WRAPPING: dict[str, type[Op]] = {"add": ints.Add, "sub": ints.Sub, "mul": ints.Mul, "xor": ints.Xor, "or_": ints.Or}
_BIT_COUNTS = MethodOf(int, "bit_length"), MethodOf(int, "bit_count")
_PASSED_ON = (
    print,
    str,
    repr,
    str.format,
    int,
    type,
    isinstance,
    operator.is_,
    operator.is_not,
    MethodOf(list, "append"),
)


class Unsigned(StandIn):
    stands_for = int

    @staticmethod
    def restore(items: tuple[np.uint64]) -> int:
        return int(items[0])


class Wrapped(StandIn):
    stands_for = int

    @staticmethod
    def prepare(cx: Specializer, value: Record) -> None:
        _require(cx, _double(cx, value)[1])

    @staticmethod
    def restore(items: tuple[np.uint64, np.int64, bool]) -> int:
        return int(items[0]) + (int(items[1]) << 64)


def is_wide(value: Abstract) -> bool:
    return isinstance(value, Record) and value.kind in (Unsigned, Wrapped)


def _make(cx: Specializer, kind: type, bits: Value) -> Abstract:
    cx.adapt_arguments = partial(_adapt, cx)
    return Record(kind, (Scalar(UINT, (bits,)),))


def _wrapped(cx: Specializer, bits: Value, double: Value | None = None, whole: Value | None = None) -> Abstract:
    cx.adapt_arguments = partial(_adapt, cx)
    high = cx.cast(casts.Truncate, cx.apply(ints.Shr, double, cx.constant(64, i128)), i64) if double else cx.constant(0)
    return Record(Wrapped, (Scalar(UINT, (bits,)), Scalar(INT, (high,)), python_bool(whole or cx.constant(0, i1))))


def _double(cx: Specializer, value: Abstract) -> tuple[Value, Value]:
    """The value in 128 bits, and whether that is right."""
    if isinstance(value, Constant):
        return cx.constant(value.value, i128), cx.constant(abs(value.value) < LIMIT**2 // 2, i1)
    if not isinstance(value, Record):
        bits = _bits(cx, value)  # One that may have overflowed must not keep its check alive.
        return cx.cast(casts.SignExtend, python_numbers.low_bits(cx, bits), i128), cx.constant(
            not _may_overflow(cx, value), i1
        )
    low = cx.cast(casts.ZeroExtend, _bits(cx, value), i128)
    if value.kind is Unsigned:
        return low, cx.constant(1, i1)
    high = cx.cast(casts.SignExtend, cx.as_index(value.items[1]), i128)
    return cx.apply(ints.Or, cx.apply(ints.Shl, high, cx.constant(64, i128)), low), cx.truth(value.items[2])


def _exact_double(cx: Specializer, value: Abstract) -> tuple[Value, Value]:
    if isinstance(value, Scalar):
        return cx.cast(casts.SignExtend, _bits(cx, value), i128), cx.constant(1, i1)
    return _double(cx, value)


def _lies_within(cx: Specializer, value: Abstract, low: int, high: int) -> Value:
    double, whole = _double(cx, value)
    above, below = (
        cx.make(ints.Compare(test, double, cx.constant(end, i128))) for test, end in (("ge", low), ("le", high))
    )
    return cx.both(whole, above, below)


def _combined(cx: Specializer, function: str, a: Abstract, b: Abstract) -> Abstract:
    low = cx.apply(_WRAPPING[function], *(python_numbers.low_bits(cx, _bits(cx, each)) for each in (a, b)))
    whole = cx.both(*(_lies_within(cx, each, -LIMIT, LIMIT) for each in (a, b)))
    if function == "mul":
        whole = cx.both(whole, cx.either(*(_lies_within(cx, each, -INT64[1], INT64[1]) for each in (a, b))))
    return _wrapped(cx, low, cx.apply(_WRAPPING[function], _double(cx, a)[0], _double(cx, b)[0]), whole)


def _bits(cx: Specializer, value: Abstract) -> Value:
    if isinstance(value, Constant):
        return cx.constant(value.value)
    scalar = value.items[0] if isinstance(value, Record) else value
    assert isinstance(scalar, Scalar)
    return cast(cx, scalar, INT).value


def _is_exact(value: Abstract) -> bool:
    """Whether its 64 bits say all there is to know."""
    if isinstance(value, Constant):
        return bool(0 <= value.value < LIMIT)
    return not (isinstance(value, Record) and value.kind is Wrapped)


def _may_overflow(cx: Specializer, value: Abstract) -> bool:
    return isinstance(value, Scalar) and python_numbers.low_bits(cx, bits := _bits(cx, value)) is not bits


def _unsigned(cx: Specializer, value: Abstract) -> Value:
    if not _is_exact(value):
        _require(cx, _lies_within(cx, value, 0, LIMIT - 1))
    if isinstance(value, Scalar):
        cx.only_if(cx.compare("ge", _bits(cx, value), 0), TOO_WIDE)
    return _bits(cx, value)


def narrowed(cx: Specializer, value: Abstract) -> Abstract:
    if not is_wide(value):
        return value
    _require(cx, _lies_within(cx, value, *INT64))
    return python_int(_bits(cx, value))


def _require(cx: Specializer, fits: Value) -> None:
    if fits.constant == 0:
        cx.refuse("an int here needs more than 64 bits", "mask it, as in `& 0xFFFFFFFFFFFFFFFF`")
    cx.only_if(fits, TOO_WIDE)


def _as_float(cx: Specializer, value: Abstract) -> Abstract:
    if isinstance(value, Record) and value.kind is Wrapped:
        _require(cx, _double(cx, value)[1])
        return cx.result_of(float, cx.use(python_formulas.wide_float, value.items[1], Scalar(INT, (_bits(cx, value),))))
    return cast(cx, Scalar(UINT, (_unsigned(cx, value),)), FLOAT, python=True) if is_wide(value) else value


def operate(cx: Specializer, function: str, a: Abstract, b: Abstract) -> Abstract | None:
    """An operator with a wide int or a large constant on one side. None if ordinary ints have to do."""
    if float in (a.python_type, b.python_type) and function in ("add", "sub", "mul", "truediv"):
        return cx.operate(function, _as_float(cx, a), _as_float(cx, b))
    if not {a.python_type, b.python_type} <= {int, bool}:
        return None
    known = b.value if isinstance(b, Constant) else b.known if isinstance(b, Scalar) else None
    if known and known > 0 and known.bit_count() == 1:
        if function == "truediv" and known <= LIMIT**2 and not isinstance(a, Constant):
            return cx.operate("truediv", _as_float(cx, a), cx.lift(float(known)))
        if function == "mod" and known <= LIMIT:
            function, b = "and_", cx.lift(known - 1)
    if function == "and_" and all(_is_exact(each) for each in (a, b) if isinstance(each, Constant)):
        return _masked(cx, a, b)
    if function in ("xor", "or_") and all(_is_exact(each) and not _may_overflow(cx, each) for each in (a, b)):
        return _make(cx, Unsigned, cx.apply(_WRAPPING[function], _unsigned(cx, a), _unsigned(cx, b)))
    if function in _WRAPPING:
        return _combined(cx, function, a, b)
    if function in ("lshift", "rshift") and isinstance(b, Scalar):
        cx.expect("ge", count := _bits(cx, b), 0, ValueError, "negative shift count")
        if function == "lshift":
            short = cx.both(_lies_within(cx, a, -LIMIT, LIMIT - 1), cx.compare("lt", count, 64))
            double = cx.apply(ints.Shl, _double(cx, a)[0], cx.cast(casts.SignExtend, count, i128))
            return _wrapped(cx, cx.apply(ints.Shl, _bits(cx, a), count), double, short)
        shifted = cx.apply(ints.UnsignedShr, _unsigned(cx, a), count)
        return python_int(shifted) if cx.proves(cx.affine(count) - 1) else _make(cx, Unsigned, shifted)
    if function in python_numbers.RELATIONS and (is_wide(a) or is_wide(b)):
        if all(isinstance(each, Record | Constant) and _is_exact(each) for each in (a, b)):
            return python_bool(cx.make(ints.UnsignedCompare(function, _bits(cx, a), _bits(cx, b))))
        (x, first), (y, second) = (_exact_double(cx, each) for each in (a, b))
        _require(cx, cx.both(first, second))
        return python_bool(cx.make(ints.Compare(function, x, y)))
    if function in ("mod", "floordiv") and not isinstance(a, Scalar):
        x, y = _unsigned(cx, a), _unsigned(cx, b)
        cx.require(cx.compare("ne", y, 0), ZeroDivisionError, python_numbers.zero_message(function, int, int))
        result = cx.apply(ints.UnsignedMod if function == "mod" else ints.UnsignedDiv, x, y)
        fits = isinstance(b, Scalar) and (function == "mod" or (known or 0) > 1)
        return python_int(result) if fits else _make(cx, Unsigned, result)
    return None


def _masked(cx: Specializer, a: Abstract, b: Abstract) -> Abstract:
    def narrowness(value: Abstract) -> int:
        if isinstance(value, Scalar):
            return 3 if python_numbers.is_mask(cx, _bits(cx, value)) else 1
        return 2 if _is_exact(value) else 0

    value, mask = sorted((a, b), key=narrowness)
    bits = cx.apply(ints.And, *(python_numbers.low_bits(cx, _bits(cx, each)) for each in (value, mask)))
    if narrowness(mask) < 2:
        return _wrapped(cx, bits)
    return python_int(bits) if narrowness(mask) == 3 else _make(cx, Unsigned, bits)


def _implements(function: Callable[..., Any], *keys: Any) -> bool:
    return any((found := registered(key)) is not None and found.function is function for key in keys)


def _adapt(cx: Specializer, function: Callable[..., Any], arguments: Sequence[Abstract]) -> Sequence[Abstract]:
    """The arguments in a form that this part of the library understands."""
    if not any(is_wide(option) for argument in arguments for option in cx.options(argument)):
        return arguments
    name = getattr(function, "operator", None)
    only_ints = all(option.python_type is int for argument in arguments for option in cx.options(argument))
    if name in ("add", "sub", "mul", "lshift") and only_ints:
        # One alternative will need a mask, so the others may as well wrap too, and not be checked.
        wrap = [any(map(is_wide, cx.options(each))) for each in arguments[: 1 if name == "lshift" else 2]]
        return [
            cx.cases(each, lambda option: _wrapped(cx, _bits(cx, option), *_double(cx, option))) if wraps else each
            for each, wraps in zip(arguments, [*wrap, False])
        ]
    if name or _implements(function, *_PASSED_ON):
        return arguments
    first = arguments[0]
    stored = _implements(function, operator.setitem) and isinstance(first, Array) and first.dtype == UINT

    def convert(position: int, value: Abstract) -> Abstract:
        if not is_wide(value):
            return value
        if (stored and position == 2) or _implements(function, np.uint64, float, *_BIT_COUNTS):
            return Scalar(UINT, (_unsigned(cx, value),))
        if _implements(function, bool, operator.not_):
            return python_bool(is_nonzero(cx, Scalar(UINT, (_unsigned(cx, value),))))
        return narrowed(cx, value)

    return [
        cx.cases(each, partial(convert, position)) if any(map(is_wide, cx.options(each))) else each
        for position, each in enumerate(arguments)
    ]
