"""The functions that call the user's own: on each item, on each lane, or on each piece."""

from __future__ import annotations

from typing import Any

import numpy as np

from burnish import boundary
from burnish.library.blocks import axis_index, axis_tuple, unsupported
from burnish.library.iteration import every_index
from burnish.specialize import Specializer
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import Abstract, Constant


@implements(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any, **keywords: Any) -> Any:
    a = np.asarray(arr)
    at = axis_index(axis, a.ndim)
    lanes: Any = np.moveaxis(a, at, -1)
    outer = lanes.shape[:-1]
    if 0 in outer:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    first = np.asarray(func1d(lanes[(*(0,) * len(outer), ...)], *args, **keywords))
    results: Any = np.zeros(outer + first.shape, first.dtype)
    results[(*(0,) * len(outer), ...)] = first
    for index in every_index(outer):
        if any(index):
            results[(*index, ...)] = np.asarray(func1d(lanes[(*index, ...)], *args, **keywords))
    return results.transpose((*range(at), *range(len(outer), results.ndim), *range(at, len(outer))))


@implements(np.apply_over_axes)
def apply_over_axes(func: Any, a: Any, axes: Any) -> Any:
    a = np.asarray(a)
    for axis in axis_tuple(axes, a.ndim):
        result = func(a, axis)
        if a.ndim - result.ndim not in (0, 1):
            raise ValueError("function is not returning an array of the correct shape")
        a = result if result.ndim == a.ndim else np.expand_dims(result, axis)
    return a


@implements(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **keywords: Any) -> Any:
    x = np.asarray(x)
    given = condlist if isinstance(condlist, (list, tuple)) else [condlist]
    conditions = [np.asarray(each, bool) for each in given]
    if not conditions or any(each.ndim != x.ndim for each in conditions):
        unsupported("`np.piecewise` with conditions that are not a list of masks")
    if len(funclist) == len(conditions) + 1:
        conditions.append(~np.any(np.stack(conditions), axis=0))
    if len(funclist) != len(conditions):
        raise ValueError("there must be as many functions as conditions, or one more")
    result = np.zeros_like(x)
    for condition, function in zip(conditions, funclist):
        if isinstance(function, (int, float, complex, np.generic, np.ndarray)):
            result[condition] = function
        else:
            chosen = x[condition]
            if chosen.size:
                result[condition] = function(chosen, *args, **keywords)
    return result


def _on_each_item(function: Any, types: Any, *arguments: Any) -> Any:
    """The function sees Python's numbers, except in a first call that tells the dtype unless that is given."""
    arrays = [np.asarray(each) for each in arguments]
    if not arrays or (types is not None and len(types) != 1):
        unsupported("`np.vectorize` with no arguments or several results")
    if types is None and any(not a.size for a in arrays):
        raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
    first = function(*[a.flat[0] for a in arrays]) if types is None else np.zeros((), types[0])[()]
    if not np.isscalar(first):
        unsupported("`np.vectorize` of a function that does not give one number")
    spread = np.broadcast_arrays(*arrays)
    if len(arrays) > 1 and any(a.ndim > 1 and not a.flags.c_contiguous for a in arrays):
        unsupported("`np.vectorize` over several arrays that are not in C order")
    result = np.empty_like(first, shape=spread[0].shape) if len(arrays) > 1 else np.empty_like(arrays[0], type(first))
    for index in every_index(result.shape):
        result[index] = function(*[a[index].item() for a in spread])
    return result


@implements(np.vectorize)
def vectorize(pyfunc: Any, otypes: Any = None) -> Any:
    types = tuple(otypes) if isinstance(otypes, list) else otypes
    return lambda *arguments: _on_each_item(pyfunc, types, *arguments)


@primitive(MethodOf(np.vectorize, "__call__"))
def call_vectorized(cx: Specializer, vectorized: Constant, *arguments: Abstract) -> Abstract:
    made = vectorized.value
    if made.excluded or made.signature or made.cache or not isinstance(made.otypes, str | list | None):
        cx.refuse("`np.vectorize` with these options cannot be compiled")
    function = cx.outside(boundary.Attribute(made, "pyfunc"), made.pyfunc)
    cx.outside(boundary.Attribute(made, "otypes"), made.otypes)
    return cx.result_of(_on_each_item, function, made.otypes and tuple(made.otypes), *arguments)
