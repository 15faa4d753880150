"""How NumPy takes in Python objects: as dtypes, as items to store, as operands and as arrays."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from burnish.dialects import casts, floats
from burnish.dialects.checks import INT64, TOO_WIDE
from burnish.errors import UnsupportedError
from burnish.ir import Value, i1, i64
from burnish.library import nests, orders
from burnish.specialize import Specializer, views
from burnish.specialize.joins import MIXED_ITEMS, NeedsAnotherWay
from burnish.specialize.numbers import cast, number
from burnish.specialize.values import (
    INT,
    Abstract,
    Array,
    Constant,
    DType,
    List,
    Record,
    Scalar,
    Union,
    is_none,
    is_supported,
    is_tuple,
    python_int,
    tuple_of,
)


def supported(cx: Specializer, dtype: DType) -> DType:
    if not is_supported(dtype):
        cx.refuse(f"this gives {dtype}, which cannot be compiled", "convert the operands with `astype` first")
    return np.dtype(dtype.str)


def refuse_to_drop_imaginary(cx: Specializer, source: DType, target: DType) -> None:
    """NumPy warns of such a cast, and compiled code cannot."""
    if source.kind == "c" and target.kind not in "cb":
        cx.refuse("dropping an imaginary part cannot be compiled", "take `.real` first")


def warn_if_imaginary_is_dropped(cx: Specializer, source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind not in "cb":
        if cx.unchecked:
            refuse_to_drop_imaginary(cx, source, target)
        cx.call_host(_warn_of_complex, [])


def _warn_of_complex() -> None:
    message = "Casting complex values to real discards the imaginary part"
    warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=2)


def as_dtype(cx: Specializer, value: Abstract, default: Any = None) -> DType:
    spec = default if is_none(value) else cx.static(value, "a dtype")
    try:
        return supported(cx, np.dtype(spec))
    except TypeError as error:
        cx.fail_like(error)


def require_cast(cx: Specializer, source: DType, target: DType, casting: Abstract | None) -> None:
    """Raise what NumPy does unless the `casting=` argument, by default "same_kind", allows this cast."""
    rule: Any = cx.static(casting, "`casting`") if casting else "same_kind"
    if rule not in ("no", "equiv", "safe", "same_kind", "unsafe"):
        cx.refuse("this `casting` cannot be compiled")
    if not np.can_cast(source, target, rule):
        cx.fail(TypeError, f"Cannot cast array data from {source!r} to {target!r} according to the rule '{rule}'")


def is_big_int(value: Abstract) -> bool:
    return isinstance(value, Constant) and type(value.value) is int


def is_sequence(value: Abstract) -> bool:
    return isinstance(value, List) or is_tuple(value) or (isinstance(value, Record) and value.kind is range)


def as_shape(cx: Specializer, value: Abstract) -> tuple[Value, ...]:
    if isinstance(value, Array) and value.rank == 1:
        cx.static(python_int(value.shape[0]), "the length of a shape")
    several = is_sequence(value) or (isinstance(value, Array) and value.rank == 1)
    items = cx.items(value) if several else (value,)
    if any(item.python_type is bool for item in items if isinstance(item, Scalar)) or is_none(value):
        cx.refuse("a shape of anything but integers cannot be compiled")
    return tuple(cx.as_index(item) for item in items)


def as_axis(cx: Specializer, value: Abstract | int, rank: int) -> int:
    axis = value if isinstance(value, int) else cx.static(value, "an axis")
    if isinstance(axis, bool):
        cx.refuse("a boolean as an axis cannot be compiled")
    if not isinstance(axis, int | np.integer):
        cx.fail(TypeError, f"'{type(axis).__name__}' object cannot be interpreted as an integer")
    if not -rank <= axis < rank:
        cx.fail(np.exceptions.AxisError, f"axis {axis} is out of bounds for array of dimension {rank}")
    return int(axis % rank)


def as_axes(cx: Specializer, value: Abstract, rank: int) -> tuple[int, ...]:
    """The axes that an `axis=` argument names. None names them all."""
    if is_none(value):
        return tuple(range(rank))
    axes = tuple(as_axis(cx, item, rank) for item in (cx.items(value) if is_sequence(value) else (value,)))
    if len(set(axes)) != len(axes):
        cx.fail(ValueError, "duplicate value in 'axis'")
    return axes


def float_to_int(cx: Specializer, value: Value) -> Value:
    """`int(x)`, with Python's errors."""
    size = cx.apply(floats.Abs, value)

    def is_under(limit: float) -> Value:
        return cx.make(floats.Compare("lt", size, cx.constant(limit, value.type)))

    def explain() -> None:
        cx.require(cx.make(floats.Compare("eq", value, value)), ValueError, "cannot convert float NaN to integer")
        cx.require(is_under(np.inf), OverflowError, "cannot convert float infinity to integer")
        cx.only_if(cx.constant(0, i1), TOO_WIDE)

    cx.when(cx.negate(is_under(2.0**63)), explain)
    result = cx.cast(casts.FloatToInt, value, i64)
    largest = 2**63 - 1024  # Of the doubles under 2**63. It spares `int(x) + 1` an overflow check.
    cx.assume(cx.affine(result) + largest)
    cx.assume(-cx.affine(result) + largest)
    return result


def require_fits(cx: Specializer, value: Value, dtype: DType) -> None:
    limits = np.iinfo(dtype)
    low, high = max(limits.min, INT64[0]), min(limits.max, INT64[1])
    if not cx.within(cx.affine(value), low, high):
        ok = cx.both(cx.compare("ge", value, low), cx.compare("le", value, high))
        cx.require(ok, OverflowError, f"Python integer {{}} out of bounds for {dtype}", value)


def as_item(cx: Specializer, value: Abstract, dtype: DType) -> Scalar:
    """What `array[i] = value` stores. It goes by way of a Python int if it is Python's, or the dtype is signed."""
    if isinstance(value, Union):
        item = cx.cases(value, lambda option: as_item(cx, option, dtype))
        assert isinstance(item, Scalar)
        return item
    if isinstance(value, Array):
        if value.rank:
            return _only_item(cx, value, dtype)
        warn_if_imaginary_is_dropped(cx, value.dtype, dtype)
        return cast(cx, views.load(cx, value, ()), dtype)
    if isinstance(value, Constant) and value.python_type in (int, str, type(None)):
        return number(cx, _stored(cx, value.value, dtype))
    if is_sequence(value) and dtype.kind != "b":
        _stored(cx, value.python_type(range(2)) if value.python_type in (list, tuple) else range(2), dtype)
    if not isinstance(value, Scalar):
        cx.refuse(f"using {value.describe()} as a number of dtype {dtype} cannot be compiled")
    source = value.dtype
    if value.python_type is complex and dtype.kind not in "cb":
        cx.fail(TypeError, f"a complex number cannot be converted to {dtype}")
    warn_if_imaginary_is_dropped(cx, source, dtype)
    if dtype.kind == "i" or (dtype.kind == "u" and value.python):
        if source.kind == "f":
            value = Scalar(INT, (float_to_int(cx, value.value),), True)
        elif source == np.uint64:
            cx.require(cx.compare("ge", value.value, 0), OverflowError, "Python int too large to convert to C long")
        if not np.can_cast(source, dtype):
            require_fits(cx, cast(cx, value, INT).value, dtype)
    return cast(cx, value, dtype)


def _stored(cx: Specializer, example: Any, dtype: DType) -> Any:
    """What NumPy makes of an object that is stored into one item. If it raises, so does the compiled code."""
    array = np.zeros(1, dtype)
    try:
        with warnings.catch_warnings(action="ignore"):
            array[0] = example
    except (OverflowError, TypeError, ValueError) as error:
        cx.fail_like(error)
    return array[0]


def _only_item(cx: Specializer, array: Array, dtype: DType) -> Scalar:
    """Whether an array of one item stands for that item depends on the dtype, and on the version of NumPy."""
    example = np.zeros((1,) * array.rank, array.dtype)
    cx.when(cx.compare("ne", cx.product(array.shape), 1), lambda: _stored(cx, example.repeat(2, 0), dtype))
    _stored(cx, example, dtype)
    item = views.load(cx, array, [cx.constant(0)] * array.rank)
    return as_item(cx, item, dtype)


def as_operand(cx: Specializer, value: Abstract) -> Array | Scalar:
    """An array, or a scalar that keeps its weakness."""
    return value if isinstance(value, Array | Scalar) else as_array(cx, value)


def as_array(cx: Specializer, value: Abstract, dtype: DType | None = None) -> Array:
    """`np.asarray(value, dtype)`."""
    if isinstance(value, Array):
        if dtype is None or dtype == value.dtype:
            return value
        warn_if_imaginary_is_dropped(cx, value.dtype, dtype)
        return nests.copy_of(cx, value, dtype, orders.order_of_copy(cx, value))
    if isinstance(value, Record) and value.kind is np.flatiter and isinstance(value.items[0], Array):
        return as_array(cx, _flattened(cx, value.items[0]), dtype)
    if isinstance(value, Scalar) and not value.python and dtype:  # Unlike a store, this casts without checking.
        warn_if_imaginary_is_dropped(cx, value.dtype, dtype)
        return nests.array_of(cx, cast(cx, value, dtype))
    if isinstance(value, Record) and value.kind is range:
        is_empty = cx.compare("eq", cx.as_index(cx.use(len, value)), 0)
        empty = dtype is None and cx.pinned(is_empty)
        if empty is None:
            cx.only_if(cx.negate(is_empty), "an array of an empty range is float64")
        return as_array(cx, cx.use(np.arange, *value.items), np.dtype(float) if empty else dtype)
    leaves: list[tuple[tuple[int, ...], Abstract]] = []
    shape = _discover(cx, value, (), leaves)
    dtype = dtype or _common_dtype(cx, [leaf for _, leaf in leaves])
    if not shape:
        return nests.array_of(cx, as_item(cx, value, dtype))
    array = nests.allocate(cx, shape, nests.c_order(len(shape)), dtype)
    for position, leaf in leaves:
        if isinstance(leaf, Array) and leaf.rank:
            cx.operate("setitem", array, cx.lift(position), leaf)
        else:
            views.store(cx, array, [cx.constant(index) for index in position], as_item(cx, leaf, dtype))
    return array


def _flattened(cx: Specializer, array: Array) -> Abstract:
    """`np.asarray(array.flat)`, which is a view, or else a copy that cannot be written."""
    if (dense := cx.pinned(cx.truth(cx.attribute(cx.attribute(array, "flags"), "c_contiguous")))) is None:
        cx.refuse("this use of `flat` cannot be compiled", "use `ravel`")
    line: Array = (
        cx.use(np.ravel, array)
        if dense
        else cx.use(np.ravel, nests.copy_of(cx, array, None, nests.c_order(array.rank)))
    )
    line.writeable = line.writeable if dense else False
    return line


def _discover(
    cx: Specializer, value: Abstract, position: tuple[int, ...], leaves: list[tuple[tuple[int, ...], Abstract]]
) -> Sequence[Value]:
    """The shape of nested sequences. What they hold is added to `leaves`."""
    if not is_sequence(value):
        leaves.append((position, value))
        return value.shape if isinstance(value, Array) else ()
    if value.python_type is range:
        return _discover(cx, as_array(cx, value), position, leaves)
    shapes = [_discover(cx, item, (*position, index), leaves) for index, item in enumerate(cx.items(value))]
    ragged = "setting an array element with a sequence: the requested array has an inhomogeneous shape"
    for shape in shapes[1:]:
        if len(shape) != len(shapes[0]):
            cx.fail(ValueError, ragged)
        for a, b in zip(shape, shapes[0]):
            cx.expect("eq", a, b, ValueError, ragged)
    return (cx.constant(len(shapes)), *(shapes[0] if shapes else ()))


def _common_dtype(cx: Specializer, leaves: Sequence[Abstract]) -> DType:
    certain, possible = [], []
    for leaf in leaves:
        if is_big_int(leaf):
            leaf = number(cx, 0, supported(cx, np.asarray(cx.static(leaf, "an int")).dtype))
        leaf = cx.recall((MIXED_ITEMS, leaf)) or leaf
        options = [option for option in cx.options(leaf) if isinstance(option, Array | Scalar)]
        if len(options) < len(cx.options(leaf)):
            _refuse_objects(cx, leaf)
        dtypes = list(dict.fromkeys(option.dtype for option in options))
        possible += dtypes
        certain.append(dtypes)
    widest = np.result_type(*possible) if possible else np.dtype(float)
    sure = [dtypes[0] for dtypes in certain if len(dtypes) == 1]
    if len(sure) < len(certain) and not (sure and np.result_type(*sure) == widest):
        reason = "the dtype of this array depends on the path that led here"
        raise NeedsAnotherWay(cx.users_site(MIXED_ITEMS), UnsupportedError(reason, cx.location, "give it a `dtype`"))
    return supported(cx, widest)


def _refuse_objects(cx: Specializer, leaf: Abstract) -> NoReturn:
    """On a branch, what started as None has seldom stayed so. If it has, CPython finishes the call."""
    reason = f"an array of {leaf.describe()} cannot be compiled"
    if is_none(leaf) and len(cx.scopes) > 2:
        cx.only_if(cx.constant(0, i1), reason)
    cx.refuse(reason)


def weak_example(value: Array | Scalar) -> Any:
    """Something that NumPy promotes as it would this operand."""
    return value.python_type() if isinstance(value, Scalar) and value.python else value.dtype


def shape_tuple(shape: Sequence[Value]) -> Record:
    return tuple_of(Scalar(INT, (extent,), True) for extent in shape)
