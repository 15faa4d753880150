"""Choosing items: by a condition, by bounds, by index."""

from __future__ import annotations

from typing import Any

import numpy as np

from burnish.library import advanced_indexing, indexing, nests, ufuncs
from burnish.library.attributes import methods
from burnish.library.coercion import as_array, as_operand, supported, weak_example
from burnish.library.elements import choose
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast, is_nonzero
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import Abstract, Array, Constant, Scalar, tuple_of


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


@implements(np.clip, *methods("clip"))
def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None) -> Any:
    a = np.asarray(a)
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if a.dtype.kind in "iu" and a.dtype != np.uint64:  # A Python int that the dtype cannot reach is no bound at all.
        if type(low) is int and low < np.iinfo(a.dtype).min:
            low = np.iinfo(a.dtype).min
        if type(high) is int and high > np.iinfo(a.dtype).max:
            high = np.iinfo(a.dtype).max
    if low is None:
        return np.positive(a, out) if high is None else np.minimum(a, high, out)
    if high is None:
        return np.maximum(a, low, out)
    return np.minimum(np.maximum(a.astype(np.result_type(a, low, high), copy=False), low), high, out)


@primitive(MethodOf(np.ufunc, "at"))
def at(cx: Specializer, ufunc: Constant, a: Abstract, indices: Abstract, b: Abstract) -> Abstract:
    function, keys = ufuncs.own_ufunc(cx, ufunc), indexing.keys_of(cx, indices)
    if not (isinstance(a, Array) and a.writeable and any(isinstance(key, Array) for key in keys)):
        cx.refuse(f"`numpy.{function.__name__}.at` is compiled only for a writeable array and index arrays")
    value = as_array(cx, b)
    return advanced_indexing.scatter(cx, a, keys, value, lambda old, item: ufuncs.apply(cx, function, [old, item]))
