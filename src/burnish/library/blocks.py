"""What the library's Python is built from, besides NumPy itself. These exist only in compiled code."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from burnish.library import label, nests
from burnish.library.coercion import as_array, as_axes, as_axis, as_dtype, as_shape, refuse_to_drop_imaginary
from burnish.library.elements import choose
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast
from burnish.specialize.registry import intrinsic
from burnish.specialize.values import NONE, Abstract, Array, Scalar, is_none, python_int


@intrinsic
def unsupported(cx: Specializer, what: Abstract) -> Abstract:
    cx.refuse(f"{cx.static(what, 'a message')} cannot be compiled")


@intrinsic
def left_to_numpy(cx: Specializer, function: Abstract, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
    """Have NumPy run a rare form of a function that is otherwise compiled."""
    from burnish.library.host_calls import delegate

    own = cx.static(function, "a function")
    return delegate(cx, label(own), own, arguments, keywords)


@intrinsic
def known(cx: Specializer, value: Abstract) -> Abstract:
    """An option on which the type of the result depends, as a constant."""
    return cx.lift(cx.static(value, "this option"))


@intrinsic
def decided(cx: Specializer, condition: Abstract) -> Abstract:
    """A constant if the condition follows from the arguments, so that only the branch in use is compiled."""
    truth = cx.decide(cx.truth(condition))
    return condition if truth is None else cx.lift(truth)


@intrinsic
def axis_index(cx: Specializer, axis: Abstract, rank: Abstract) -> Abstract:
    """An axis as a constant that counts from the start."""
    return cx.lift(as_axis(cx, axis, cx.static(rank, "a rank")))


@intrinsic
def axis_tuple(cx: Specializer, axis: Abstract, rank: Abstract) -> Abstract:
    return cx.lift(as_axes(cx, axis, cx.static(rank, "a rank")))


@intrinsic
def tabulate(cx: Specializer, shape: Abstract, dtype: Abstract, item: Abstract, like: Abstract = NONE) -> Array:
    """A new array of `item(*indices)`, in C order or that of `like`.

    `item` must not raise or write, and its indexing is not checked.
    """
    extents, wanted = as_shape(cx, shape), as_dtype(cx, dtype)
    nests.check_size(cx, extents, wanted)

    def convert(option: Abstract) -> Scalar:
        if not isinstance(option, Scalar):
            cx.refuse(f"{option.describe()} in place of a number cannot be compiled here")
        refuse_to_drop_imaginary(cx, option.dtype, wanted)
        return cast(cx, option, wanted)

    def compute(indices: nests.Indices) -> Any:
        return cx.cases(cx.call(item, [python_int(index) for index in indices]), convert)

    order = nests.c_order(len(extents)) if is_none(like) else views.memory_order(cx, as_array(cx, like))
    return nests.new_map(cx, extents, order, wanted, compute)


@intrinsic
def unchecked(cx: Specializer, function: Abstract, *arguments: Abstract) -> Abstract:
    """Call a function whose indices are all in range, and never negative unless they are constants."""
    outer, cx.unchecked = cx.unchecked, True
    try:
        return cx.call(function, arguments)
    finally:
        cx.unchecked = outer


@intrinsic
def either(cx: Specializer, condition: Abstract, if_true: Scalar, if_false: Scalar) -> Scalar:
    """One of two numbers of the same type, with no branch."""
    return choose(cx, cx.truth(condition), if_true, if_false)


@intrinsic
def delivered(cx: Specializer, result: Abstract, out: Abstract) -> Abstract:
    """The result, by way of an `out=` argument if there is one."""
    return deliver(cx, result, out)


def deliver(cx: Specializer, result: Abstract, out: Abstract) -> Abstract:
    if is_none(out):
        return result
    if not isinstance(result, Array | Scalar):
        return cx.cases(result, lambda option: deliver(cx, option, out))
    shape = result.shape if isinstance(result, Array) else ()
    if not isinstance(out, Array) or out.dtype != result.dtype:
        cx.refuse("`out` can be compiled only if it has the result's dtype")
    if out.rank != len(shape):
        cx.fail(ValueError, f"the output has {out.rank} axes where the result has {len(shape)}")
    for a, b in zip(out.shape, shape):
        cx.expect("eq", a, b, ValueError, "the output has {} items on an axis where the result has {}", a, b)
    cx.operate("setitem", out, cx.lift(...), result)
    return out


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """The index that applies `key` to one axis."""
    return (*[slice(None) for _ in range(axis)], key)


def replaced(items: tuple[Any, ...], position: int, item: Any) -> tuple[Any, ...]:
    return (*items[:position], item, *items[position + 1 :])


def flat(a: Any) -> Any:
    """The items in C order, to be read only."""
    a = np.asarray(a)
    return a if a.ndim == 1 else a.ravel()


def on_axis(line: Any, axis: int, rank: int) -> Any:
    """A vector, laid along one axis of several."""
    return line[tuple([slice(None) if at == axis else None for at in range(rank)])]


def whole(number: Any) -> int:
    """A size or an offset for which NumPy would take a float too."""
    if np.ndim(number) or np.asarray(number).dtype.kind not in "biu":
        unsupported("a size or an offset that is not an integer")
    return int(number) if isinstance(number, np.bool_) else operator.index(number)
