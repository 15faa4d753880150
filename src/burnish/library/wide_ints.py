"""Python ints as hashes and random generators use them: masked to 64 bits, with the top bit free to be set.

An `Unsigned` lies from 0 to 2**64 - 1. Of a `Wrapped` only the low 64 bits are known, so a mask has to follow.
Anything that does not know about them is given an ordinary int, after a check that the number fits one.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from burnish.dialects import ints
from burnish.dialects.checks import TOO_WIDE
from burnish.ir import Op, Value
from burnish.library import python_numbers
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast, is_nonzero
from burnish.specialize.registry import MethodOf, registered
from burnish.specialize.values import (
    FLOAT,
    INT,
    Abstract,
    Array,
    Constant,
    Record,
    Scalar,
    StandIn,
    python_bool,
    python_int,
)

UINT = np.dtype(np.uint64)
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


def is_wide(value: Abstract) -> bool:
    return isinstance(value, Record) and value.kind in (Unsigned, Wrapped)


def _make(cx: Specializer, kind: type, bits: Value) -> Abstract:
    cx.adapt_arguments = partial(_adapt, cx)
    return Record(kind, (Scalar(UINT, (bits,)),))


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
        cx.refuse("an int here needs more than 64 bits", "mask it, as in `& 0xFFFFFFFFFFFFFFFF`")
    if isinstance(value, Scalar):
        cx.only_if(cx.compare("ge", _bits(cx, value), 0), TOO_WIDE)
    return _bits(cx, value)


def narrowed(cx: Specializer, value: Abstract) -> Abstract:
    if not is_wide(value):
        return value
    cx.only_if(cx.compare("ge", bits := _unsigned(cx, value), 0), TOO_WIDE)
    return python_int(bits)


def _as_float(cx: Specializer, value: Abstract) -> Abstract:
    return cast(cx, Scalar(UINT, (_unsigned(cx, value),)), FLOAT, python=True) if is_wide(value) else value


def operate(cx: Specializer, function: str, a: Abstract, b: Abstract) -> Abstract | None:
    """An operator with a wide int or a large constant on one side. None if ordinary ints have to do."""
    if float in (a.python_type, b.python_type) and function in ("add", "sub", "mul", "truediv"):
        return cx.operate(function, _as_float(cx, a), _as_float(cx, b))
    if not {a.python_type, b.python_type} <= {int, bool}:
        return None
    known = b.value if isinstance(b, Constant) else b.known if isinstance(b, Scalar) else None
    if known and known > 0 and known.bit_count() == 1:
        if function == "truediv" and known <= LIMIT and is_wide(a):
            return cx.operate("truediv", _as_float(cx, a), cx.lift(float(known)))
        if function == "mod" and known <= LIMIT:
            function, b = "and_", cx.lift(known - 1)
    if function == "and_" and all(_is_exact(each) for each in (a, b) if isinstance(each, Constant)):
        return _masked(cx, a, b)
    if function in ("xor", "or_") and all(_is_exact(each) and not _may_overflow(cx, each) for each in (a, b)):
        return _make(cx, Unsigned, cx.apply(_WRAPPING[function], _unsigned(cx, a), _unsigned(cx, b)))
    if function in _WRAPPING:
        low = (python_numbers.low_bits(cx, _bits(cx, each)) for each in (a, b))
        return _make(cx, Wrapped, cx.apply(_WRAPPING[function], *low))
    if function in ("lshift", "rshift") and isinstance(b, Scalar):
        cx.expect("ge", count := _bits(cx, b), 0, ValueError, "negative shift count")
        if function == "lshift":
            return _make(cx, Wrapped, cx.apply(ints.Shl, _bits(cx, a), count))
        shifted = cx.apply(ints.UnsignedShr, _unsigned(cx, a), count)
        return python_int(shifted) if cx.proves(cx.affine(count) - 1) else _make(cx, Unsigned, shifted)
    if function in python_numbers.RELATIONS and (is_wide(a) or is_wide(b)):
        return python_bool(cx.make(ints.UnsignedCompare(function, _unsigned(cx, a), _unsigned(cx, b))))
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
    return (
        python_int(bits) if narrowness(mask) == 3 else _make(cx, Unsigned if narrowness(mask) == 2 else Wrapped, bits)
    )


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
            cx.cases(each, lambda option: _make(cx, Wrapped, _bits(cx, option))) if wraps else each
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
