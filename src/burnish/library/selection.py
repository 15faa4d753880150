"""Choosing items: by a condition, by bounds, by index."""

from __future__ import annotations

from typing import Any

import numpy as np

from burnish.library import advanced_indexing, assignment, indexing, nests, ufuncs
from burnish.library.attributes import methods
from burnish.library.blocks import along, axis_index, delivered, flat, on_axis, unsupported
from burnish.library.coercion import as_array, as_operand, refuse_to_drop_imaginary, supported, weak_example
from burnish.library.elements import choose
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast, is_nonzero
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import NONE, Abstract, Array, Constant, Scalar, tuple_of


@primitive(np.where)
def where(cx: Specializer, condition: Abstract, x: Abstract | None = None, y: Abstract | None = None, /) -> Abstract:
    if x is None:
        return nonzero(cx, condition)
    if y is None:
        cx.fail(ValueError, "either both or neither of x and y should be given")
    operands = [as_operand(cx, each) for each in (condition, x, y)]
    dtype = supported(cx, np.result_type(*map(weak_example, operands[1:])))

    def pick(test: Scalar, a: Scalar, b: Scalar) -> Scalar:
        return choose(cx, is_nonzero(cx, test), cast(cx, a, dtype), cast(cx, b, dtype))

    return nests.elementwise(cx, operands, dtype, pick)


@primitive(np.nonzero, MethodOf(np.ndarray, "nonzero"))
def nonzero(cx: Specializer, a: Abstract) -> Abstract:
    mask = as_array(cx, a)
    if not mask.rank:
        cx.fail(ValueError, "Calling nonzero on 0d arrays is not allowed.")
    return tuple_of(nests.copy_of(cx, row) for row in advanced_indexing.nonzero(cx, mask))


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> Any:
    return np.nonzero(np.ravel(a))[0]


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.asarray(a).astype(bool).sum(axis=axis, keepdims=keepdims)


@implements(np.clip)
def clip(a: Any, a_min: Any = ..., a_max: Any = ..., out: Any = None, *, min: Any = None, max: Any = None) -> Any:
    if a_min is ... and a_max is ...:
        return clip_method(a, min, max, out)
    if a_min is ... or a_max is ... or min is not None or max is not None:
        unsupported("`np.clip` with one of `a_min` and `a_max`, or with `min` or `max` as well")
    return clip_method(a, a_min, a_max, out)


@implements(*methods("clip"))
def clip_method(a: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    a, low, high = np.asarray(a), min, max
    if a.dtype.kind in "iu":  # A Python int that the dtype cannot reach is no bound at all.
        if type(low) is int and low < np.iinfo(a.dtype).min:
            low = np.iinfo(a.dtype).min
        if a.dtype != np.uint64 and type(high) is int and high > np.iinfo(a.dtype).max:
            high = np.iinfo(a.dtype).max
    if low is None:
        return np.positive(a, out) if high is None else np.minimum(a, high, out)
    if high is None:
        return np.maximum(a, low, out)
    return np.minimum(np.maximum(a.astype(np.result_type(a, low, high), copy=False), low), high, out)


@primitive(MethodOf(np.ufunc, "at"))
def at(cx: Specializer, ufunc: Constant, a: Abstract, indices: Abstract, b: Abstract | None = None, /) -> Abstract:
    function, keys = ufuncs.own_ufunc(cx, ufunc), indexing.keys_of(cx, indices)
    if not (isinstance(a, Array) and a.writeable and any(isinstance(key, Array) for key in keys)):
        cx.refuse(f"`numpy.{function.__name__}.at` is compiled only for a writeable array and index arrays")
    if (function.nin, function.nout) != (1 + bool(b), 1) or function.signature:
        cx.refuse(f"`numpy.{function.__name__}.at` with these arguments cannot be compiled")

    def combine(old: Scalar, item: Scalar) -> Scalar:
        new: Scalar = ufuncs.apply(cx, function, [old, item][: function.nin])
        refuse_to_drop_imaginary(cx, new.dtype, old.dtype)
        return new

    return advanced_indexing.scatter(cx, a, keys, as_array(cx, b or cx.lift(0)), combine)


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    if not np.ndim(a):
        unsupported("`np.argwhere` of a number")
    return np.stack(np.nonzero(a)).T


@implements(np.take, MethodOf(np.ndarray, "take"))
def take(a: Any, indices: Any, axis: Any = None, out: Any = None) -> Any:
    a, positions = flat(a) if axis is None else np.atleast_1d(a), np.asarray(indices)
    if positions.dtype.kind not in "iu" or positions.dtype == np.uint64:
        unsupported("`take` with indices that are not integers")
    taken = a[along(0 if axis is None else axis_index(axis, a.ndim), positions)]
    return delivered(np.ascontiguousarray(taken) if taken.ndim else taken, out)


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    if not (isinstance(arr, np.ndarray) and isinstance(indices, np.ndarray) and indices.dtype.kind in "iu"):
        unsupported("`np.take_along_axis` of anything but an array and an array of integers")
    a = flat(arr) if axis is None else arr
    at = 0 if axis is None else axis_index(axis, a.ndim)
    if a.ndim != indices.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    return a[tuple([indices if k == at else on_axis(np.arange(a.shape[k]), k, a.ndim) for k in range(a.ndim)])]


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("there must be as many choices as conditions, and at least one")
    choices = [each if type(each) in (int, float, complex) else np.asarray(each) for each in (*choicelist, default)]
    kind = np.result_type(*choices)
    result = np.asarray(choices[-1], kind)
    for condition, choice in zip(tuple(condlist)[::-1], choices[-2::-1]):
        if np.asarray(condition).dtype != np.bool_:
            raise TypeError("invalid entry in condlist: should be boolean ndarray")
        result = np.where(condition, np.asarray(choice, kind), result)
    return result.copy()


@primitive(np.copyto)
def copyto(cx: Specializer, dst: Abstract, src: Abstract, *, where: Abstract | None = None) -> Abstract:
    source, mask = as_operand(cx, src), as_array(cx, where or cx.lift(True))
    if not isinstance(dst, Array) or mask.dtype.kind != "b":
        cx.refuse("`np.copyto` is compiled only into an array, and with a boolean mask")
    assignment.require_writeable(cx, dst)
    weak = isinstance(source, Scalar) and source.python
    if not np.can_cast(
        np.result_type(weak_example(source), dst.dtype) if weak else source.dtype, dst.dtype, "same_kind"
    ):
        cx.fail(TypeError, f"Cannot cast from {source.dtype} to {dst.dtype} according to the rule 'same_kind'")
    value = assignment.snapshot(cx, source if weak else as_array(cx, source), dst.dtype, dst.rank)
    if where:
        value = nests.elementwise(
            cx, [mask, value, dst], dst.dtype, lambda m, a, b: choose(cx, m.value, a, b), dst.shape
        )
    assignment.assign(cx, dst, value)
    return NONE
