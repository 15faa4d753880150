"""Builtins that convert, test or choose between numbers, and NumPy's scalar types as functions."""

from __future__ import annotations

import operator
import sys
import warnings
from collections.abc import Callable
from enum import Enum, IntEnum
from functools import partial, reduce
from typing import Any

import numpy as np

from burnish.dialects import floats, ints
from burnish.dialects.checks import INT64
from burnish.ir import Value
from burnish.library import python_formulas, python_numbers, sequence_formulas
from burnish.library.coercion import as_array, as_dtype, as_item, float_to_int, is_big_int, is_sequence
from burnish.specialize import Specializer, exceptions, views
from burnish.specialize.numbers import cast, is_nonzero
from burnish.specialize.registry import AttributeOf, MethodOf, implements, primitive
from burnish.specialize.values import (
    COMPLEX,
    FLOAT,
    INT,
    NONE,
    QUIET_ERRSTATE,
    Abstract,
    Array,
    Constant,
    Iterator,
    Local,
    Method,
    Record,
    Scalar,
    is_none,
    python_bool,
    python_int,
    tuple_of,
)

SUM_COMPENSATES = sys.version_info >= (3, 12)
MAX_EXACT_DIGITS = 22


def at_compile_time(function: Callable[..., Any]) -> Callable[..., Abstract]:
    """A primitive that calls a function with no effects, on arguments that must be known."""

    def call(cx: Specializer, *arguments: Abstract) -> Abstract:
        known = [cx.static(argument, f"an argument of `{function.__name__}`") for argument in arguments]
        try:
            return cx.lift(function(*known))
        except (ValueError, TypeError, OverflowError) as error:
            cx.fail_like(error)

    return call


for _function in (np.dtype, np.finfo, np.iinfo, np.issubdtype, np.promote_types, issubclass):
    primitive(_function)(at_compile_time(_function))


@primitive(np.result_type)
def result_type(cx: Specializer, *operands: Abstract) -> Abstract:
    def example(value: Abstract) -> Any:
        if isinstance(value, Scalar) and value.python:
            return value.python_type()
        return value.dtype if isinstance(value, Array | Scalar) else cx.static(value, "a dtype")

    return Constant(np.result_type(*map(example, operands)))


def real_number(cx: Specializer, value: Abstract) -> Scalar:
    """A value as `float()`, `int()` and `math` take it."""
    if isinstance(value, Array):
        if value.rank:
            _require_one_item(cx, value)
        value = views.load(cx, value, [cx.constant(0)] * value.rank)
    if is_big_int(value) or (isinstance(value, Constant) and isinstance(value.value, IntEnum)):
        value = at_compile_time(float)(cx, value)
    if value.python_type in (complex, str, tuple, list) or is_none(value):
        cx.fail(TypeError, f"must be a real number, not {value.describe()}")
    if not isinstance(value, Scalar) or value.dtype.kind == "c":
        cx.refuse(f"using {value.describe()} as a real number cannot be compiled")
    return value


def _require_one_item(cx: Specializer, array: Array) -> None:
    """Only older versions of NumPy take an array of one item for that item."""
    try:
        with warnings.catch_warnings(action="ignore"):
            float(np.zeros(1))
    except TypeError as error:
        cx.fail_like(error)
    cx.expect("eq", cx.product(array.shape), 1, TypeError, "only length-1 arrays can be converted to Python scalars")


def as_float(cx: Specializer, value: Abstract) -> Scalar:
    """As a float64."""
    return cast(cx, python_numbers.as_real(cx, real_number(cx, value)), FLOAT)


EMPTY_IS_FALSE = np.lib.NumpyVersion(np.__version__) < "2.2.0"  # Since then, it is an error.


@primitive(bool, operator.truth)
def bool_(cx: Specializer, value: Abstract = NONE) -> Abstract:
    if isinstance(value, Array):
        message = "The truth value of an array with {} elements is ambiguous. Use a.any() or a.all()"
        size = cx.product(value.shape)
        cx.expect("ge" if EMPTY_IS_FALSE else "eq", 1, size, ValueError, message, size)
        first = partial(views.load, cx, value, [cx.constant(0)] * value.rank)
        if EMPTY_IS_FALSE:
            return cx.branch(cx.compare("eq", size, 1), lambda: bool_(cx, first()), lambda: cx.lift(False))
        value = first()
    if isinstance(value, Scalar):
        return python_bool(is_nonzero(cx, value))
    is_sized = hasattr(value.python_type, "__len__") and value.python_type not in (np.ndarray, np.void)
    if is_sized and not isinstance(value, Constant | Local):
        return cx.result_of(bool, cx.use(len, value))
    if isinstance(value, Constant) and (type(value.value) in (str, bytes, int) or isinstance(value.value, Enum | None)):
        return cx.lift(bool(value.value))
    if isinstance(value, Constant | Local | Record) and not any(
        hasattr(value.python_type, name) for name in ("__bool__", "__len__")
    ):
        return cx.lift(True)
    cx.refuse(f"the truth of {value.describe()} cannot be compiled")


@primitive(int)
def int_(cx: Specializer, value: Abstract | None = None, /, base: Abstract | None = None) -> Abstract:
    if value is None or base is not None:
        return at_compile_time(int)(cx, *filter(None, (value, base)))
    if value.python_type is int:
        return value
    if isinstance(value, Constant):
        return at_compile_time(int)(cx, value)
    if value.python_type is str:
        from burnish.library.strings import to_int

        return to_int(cx, value)
    number = real_number(cx, value)
    if number.dtype.kind == "f":
        if number.known is not None:
            return at_compile_time(int)(cx, number)
        return python_int(float_to_int(cx, number.value))
    return cast(cx, number, INT, python=True) if number.dtype.kind == "b" else python_int(cx.as_index(number))


@primitive(operator.index)
def index(cx: Specializer, value: Abstract) -> Abstract:
    return python_int(cx.as_index(value))


@primitive(float)
def float_(cx: Specializer, value: Abstract | None = None, /) -> Abstract:
    if value is None or isinstance(value, Constant):
        return at_compile_time(float)(cx, value or cx.lift(0))
    if value.python_type is str:
        return _by_cpython(cx, float, float, value)
    return cast(cx, as_float(cx, value), FLOAT, python=True)


@primitive(complex)
def complex_(cx: Specializer, real: Abstract | None = None, imag: Abstract | None = None) -> Abstract:
    if real is not None and real.python_type is str:
        return at_compile_time(complex)(cx, *filter(None, (real, imag)))

    def parts(value: Abstract) -> tuple[Value, ...]:
        value = views.load(cx, value, ()) if isinstance(value, Array) and not value.rank else value
        is_complex = isinstance(value, Scalar) and value.dtype.kind == "c"
        return (cast(cx, value, COMPLEX) if isinstance(value, Scalar) and is_complex else as_float(cx, value)).parts

    first, second = parts(real or cx.lift(0)), parts(imag or cx.lift(0))
    if imag is None and first[1:]:
        return Scalar(COMPLEX, first, True)
    x = cx.apply(floats.Sub, first[0], second[1]) if second[1:] else first[0]
    y = cx.apply(floats.Add, second[0], first[1]) if first[1:] else second[0]
    return Scalar(COMPLEX, (x, y), True)


def _scalar_type(kind: type) -> Callable[..., Abstract]:
    def convert(cx: Specializer, value: Abstract) -> Abstract:
        dtype = as_dtype(cx, Constant(kind))
        if isinstance(value, Scalar) and not value.python:
            source = value.dtype.kind
            if (source != "c" or dtype.kind in "cb") and (source != "f" or dtype.kind != "i"):
                return cast(cx, value, dtype)
        if is_sequence(value) or (isinstance(value, Array) and value.rank):
            return as_array(cx, value, dtype)
        return as_item(cx, value, dtype)

    return convert


for _code in "?bBhHiIlLqQfdFD":
    _kind: type = np.dtype(_code).type
    primitive(_kind)(_scalar_type(_kind))


@primitive(type)
def type_(cx: Specializer, value: Abstract) -> Abstract:
    if isinstance(value, Iterator | Method) or value.python_type is exceptions.Unknown:
        cx.refuse(f"the type of this {value.describe()} cannot be compiled")
    return Constant(value.python_type)


@primitive(isinstance)
def isinstance_(cx: Specializer, value: Abstract, kinds: Abstract) -> Abstract:
    if value.python_type is exceptions.Unknown:
        return _by_cpython(cx, isinstance, bool, value, kinds)
    return at_compile_time(issubclass)(cx, type_(cx, value), kinds)


@primitive(np.errstate)
def errstate(cx: Specializer, **modes: Abstract) -> Abstract:
    known = {name: cx.static(mode, "a mode of `np.errstate`") for name, mode in modes.items()}
    if not known.keys() <= {"all", "divide", "over", "under", "invalid"} or set(known.values()) - {"ignore", "warn"}:
        cx.refuse("`np.errstate` can be compiled only to ignore or to warn")
    return Constant(QUIET_ERRSTATE)


@primitive(np.isscalar)
def isscalar(cx: Specializer, value: Abstract) -> Abstract:
    if isinstance(value, Constant):
        return cx.lift(np.isscalar(value.value))
    return cx.lift(isinstance(value, Scalar) or value.python_type is str)


def _chooser(better: Callable[[Any, Any], Any]) -> Callable[..., Abstract]:
    def pair(cx: Specializer, a: Abstract, b: Abstract) -> Abstract:
        if isinstance(a, Scalar) and isinstance(b, Scalar) and a.python_type is b.python_type and a.dtype.kind == "i":
            if a.dtype == INT:
                for number, other in ((a, b), (b, a)) if a.python else ():
                    if abs(other.value.constant or 0) >= INT64[1]:
                        python_numbers.keep_checked(cx, number.value)
                value = (cx.minimum if better is operator.lt else cx.maximum)(a.value, b.value)
            else:
                value = cx.apply(ints.Min if better is operator.lt else ints.Max, a.value, b.value)
            return Scalar(a.dtype, (value,), a.python)
        return cx.branch(cx.truth(cx.use(better, b, a)), lambda: b, lambda: a)

    def choose(cx: Specializer, *values: Abstract, key: Abstract = NONE, default: Abstract | None = None) -> Abstract:
        if not values or (default and len(values) > 1):
            cx.fail(TypeError, "expected one iterable, or several arguments and no default")
        if len(values) > 1 and is_none(key):
            return reduce(partial(pair, cx), values)
        items = values[0] if len(values) == 1 else tuple_of(values)
        return cx.result_of(sequence_formulas.extreme, better, items, key, default or sequence_formulas.NOTHING)

    return choose


primitive(min, takes_unions=True)(_chooser(operator.lt))
primitive(max, takes_unions=True)(_chooser(operator.gt))


@primitive(sum)
def sum_(cx: Specializer, items: Abstract, /, start: Abstract | None = None) -> Abstract:
    if start and start.python_type in (str, bytes):
        cx.fail(TypeError, "sum() can't sum strings")
    compensated = SUM_COMPENSATES and not (start and start.python_type is bool)
    total: Abstract = cx.use(
        sequence_formulas.compensated_total if compensated else sequence_formulas.total, items, start or 0
    )
    if sys.version_info >= (3, 14) and any(option.python_type is complex for option in cx.options(total)):
        cx.refuse("Python's compensated `sum` of complex numbers cannot be compiled", "use `np.sum`, or a loop")
    return total


@primitive(round)
def round_(cx: Specializer, number: Abstract, ndigits: Abstract = NONE) -> Abstract:
    value = real_number(cx, number)
    if isinstance(number, Array) or value.python_type is np.bool_:
        cx.fail(TypeError, f"type {number.python_type.__name__} doesn't define __round__ method")
    if not is_none(ndigits):
        return _round_to(cx, value, cx.as_index(ndigits)) if value.python else cx.result_of(np.round, value, ndigits)
    if value.dtype.kind == "f":
        value = Scalar(value.dtype, (cx.apply(floats.Rint, value.value),))
    return int_(cx, value)


def _round_to(cx: Specializer, number: Scalar, digits: Value) -> Abstract:
    if number.dtype != FLOAT:
        return cx.result_of(python_formulas.round_int, cast(cx, number, INT, python=True), python_int(digits))
    few = cx.both(cx.compare("ge", digits, -MAX_EXACT_DIGITS), cx.compare("le", digits, MAX_EXACT_DIGITS))
    size = cx.branch(cx.truth(cx.use(np.isfinite, number)), lambda: cx.operate("abs", number), lambda: cx.lift(0.0))
    exact = cx.either(cx.compare("ge", digits, 0), cx.negate(cx.truth(cx.operate("ge", size, cx.lift(2.0**53)))))
    quick = partial(cx.result_of, python_formulas.round_float, cast(cx, number, FLOAT), python_int(digits))
    if not cx.context.target.numpy:
        cx.only_if(cx.both(few, exact), "`round` to this many digits needs more than 64 bits")
        return quick()
    return cx.branch(cx.both(few, exact), quick, partial(_by_cpython, cx, round, float, number, python_int(digits)))


def _by_cpython(cx: Specializer, function: Callable[..., Any], kind: type, *arguments: Abstract) -> Abstract:
    from burnish.library.strings import by_cpython

    return by_cpython(cx, function, kind, *arguments)


@implements(divmod)
def divmod_(a: Any, b: Any, /) -> tuple[Any, Any]:
    return a // b, a % b


@primitive(pow)
def pow_(cx: Specializer, base: Abstract, exp: Abstract, mod: Abstract = NONE) -> Abstract:
    if is_none(mod):
        return cx.operate("pow", base, exp)
    kinds = {each.python_type for each in (base, exp, mod)}
    if float in kinds and kinds <= {int, bool, float}:
        cx.fail(TypeError, "pow() 3rd argument not allowed unless all arguments are integers")
    if not kinds <= {int, bool}:
        cx.refuse("`pow` with a modulus can be compiled only for Python ints", "convert them with `int`")
    return cx.result_of(python_formulas.modular_power, *(python_int(cx.as_index(each)) for each in (base, exp, mod)))


def _bits(kind: type[ints.BitCount]) -> Callable[..., Abstract]:
    def count(cx: Specializer, value: Abstract) -> Abstract:
        if isinstance(value, Scalar) and value.dtype == np.uint64:
            return python_int(cx.apply(kind, value.value))
        number = cx.as_index(value)
        python_numbers.keep_checked(cx, number)
        return python_int(cx.apply(kind, cx.apply(ints.Max, number, cx.apply(ints.Sub, cx.constant(0), number))))

    return count


primitive(MethodOf("number", "bit_length"), MethodOf(int, "bit_length"))(_bits(ints.BitLength))
primitive(MethodOf("number", "bit_count"), MethodOf(int, "bit_count"))(_bits(ints.Popcount))


@implements(MethodOf("number", "is_integer"))
def is_integer(x: Any, /) -> bool:
    return bool(np.isfinite(x) and np.floor(x) == x) if isinstance(x, (float, np.floating)) else True


implements(MethodOf("number", "as_integer_ratio"))(python_formulas.integer_ratio)


@implements(AttributeOf("number", "numerator"))
def numerator(n: Any, /) -> Any:
    return +n


@implements(AttributeOf("number", "denominator"))
def denominator(n: Any, /) -> int:
    return 1
