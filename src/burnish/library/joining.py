"""New arrays made of others, side by side or over and over."""

from __future__ import annotations

import operator
from functools import reduce
from typing import Any

import numpy as np

from burnish.library import assignment, nests
from burnish.library.blocks import along, axis_index, deliver, flat, known, replaced, tabulate, unsupported, whole
from burnish.library.coercion import as_array, as_axis, as_dtype, is_sequence, supported
from burnish.specialize import Specializer, views
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import NONE, Abstract, Array, Scalar, is_none


@primitive(np.concatenate)
def concatenate(
    cx: Specializer, arrays: Abstract, /, axis: Abstract | None = None, out: Abstract = NONE, *, dtype: Abstract = NONE
) -> Abstract:
    if not (is_sequence(arrays) or isinstance(arrays, Array)):
        cx.refuse(f"joining the items of {arrays.describe()} cannot be compiled")

    def join(items: Any) -> Abstract:
        if axis and is_none(axis) and any(isinstance(item, Scalar) and item.python for item in items):
            cx.refuse("joining Python numbers with `axis=None` cannot be compiled")
        parts = [cx.use(np.ravel, item) if axis and is_none(axis) else item for item in items]
        return cx.all_cases(parts, lambda found: _joined(cx, [as_array(cx, part) for part in found], axis, dtype))

    return deliver(cx, cx.all_cases(cx.items(arrays), join), out)


def _joined(cx: Specializer, parts: list[Array], axis: Abstract | None, dtype: Abstract) -> Array:
    if not parts or not parts[0].rank:
        cx.fail(ValueError, "need at least one array to concatenate, and none may be zero-dimensional")
    first = parts[0]
    at = as_axis(cx, 0 if axis is None or is_none(axis) else axis, first.rank)
    for part in parts[1:]:
        if part.rank != first.rank:
            cx.fail(ValueError, "all the input arrays must have same number of dimensions")
        for a, b in zip(replaced(first.shape, at, 0), replaced(part.shape, at, 0)):
            cx.expect("eq", a, b, ValueError, "the arrays must match off the joined axis, but have {} and {}", a, b)
    wanted = as_dtype(cx, dtype, supported(cx, np.result_type(*(part.dtype for part in parts))))
    if not all(np.can_cast(part.dtype, wanted, "same_kind") for part in parts):
        cx.fail(TypeError, f"Cannot cast array data to {wanted} according to the rule 'same_kind'")
    shape = replaced(first.shape, at, reduce(cx.add, [part.shape[at] for part in parts]))
    order = views.common_order([views.stride_ranks(cx, part) for part in parts], first.rank)
    result = nests.allocate(cx, shape, order, wanted)
    start = cx.constant(0)
    for part in parts:
        window = views.view_of(cx, result, part.shape, result.moves, replaced(result.origin, at, start))
        assignment.store_new(cx, window, part)
        start = cx.add(start, part.shape[at])
    return result


@implements(np.stack)
def stack(arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None) -> Any:
    parts = [np.asarray(part) for part in arrays]
    if not parts:
        raise ValueError("need at least one array to stack")
    for part in parts:
        if part.ndim != parts[0].ndim:
            raise ValueError("all input arrays must have the same shape")
    at = axis_index(axis, parts[0].ndim + 1)
    return np.concatenate([part[along(at, None)] for part in parts], at, out, dtype=dtype)


@implements(np.hstack)
def hstack(tup: Any, *, dtype: Any = None) -> Any:
    parts = [np.atleast_1d(part) for part in tup]
    return np.concatenate(parts, 0 if parts and parts[0].ndim == 1 else 1, dtype=dtype)


@implements(np.vstack)
def vstack(tup: Any, *, dtype: Any = None) -> Any:
    return np.concatenate([np.atleast_2d(part) for part in tup], dtype=dtype)


@implements(np.dstack)
def dstack(tup: Any) -> Any:
    return np.concatenate([np.atleast_3d(part) for part in tup], 2)


@implements(np.column_stack)
def column_stack(tup: Any) -> Any:
    return np.concatenate([part if np.ndim(part) > 1 else np.atleast_1d(part)[:, None] for part in tup], 1)


@implements(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return np.concatenate((flat(arr), flat(values))) if axis is None else np.concatenate((arr, values), axis)


@implements(np.repeat, MethodOf(np.ndarray, "repeat"))
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    a = flat(a) if axis is None else np.atleast_1d(a)
    at = 0 if axis is None else axis_index(axis, a.ndim)
    counts = np.asarray(repeats)
    if counts.dtype.kind not in "iu" or counts.dtype == np.uint64 or counts.ndim > 1:
        unsupported("`np.repeat` with counts that are not integers")
    if counts.ndim:
        sources = _sources(np.broadcast_to(counts, a.shape[at]))
        return tabulate(replaced(a.shape, at, len(sources)), a.dtype, lambda *i: a[replaced(i, at, sources[i[at]])])
    count = operator.index(repeats)
    if count < 0 and not a.shape[at]:  # NumPy looks only at the product.
        count = 0
    wide = (*a.shape[: at + 1], count, *a.shape[at + 1 :])
    copies = tabulate(wide, a.dtype, lambda *i: a[i[: at + 1] + i[at + 2 :]])
    return copies.reshape(replaced(a.shape, at, a.shape[at] * count))


def _sources(counts: Any) -> Any:
    if np.any(counts < 0):
        raise ValueError("repeats may not contain negative values.")
    sources = np.empty(counts.sum(), np.intp)
    end = 0
    for position, count in enumerate(counts):
        for _ in range(count):
            sources[end] = position
            end += 1
    return sources


@implements(np.tile)
def tile(A: Any, reps: Any) -> Any:
    counts = tuple([whole(count) for count in reps]) if np.ndim(reps) else (whole(reps),)
    a = np.asarray(A)
    a = a[(*(None,) * (len(counts) - a.ndim), ...)]
    counts = (1,) * (a.ndim - len(counts)) + counts
    wide = [extent for pair in zip(counts, a.shape) for extent in pair]
    return tabulate(wide, a.dtype, lambda *i: a[i[1::2]]).reshape([n * count for n, count in zip(a.shape, counts)])


@implements(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = np.asarray(a)
    if axis is None:
        return _rolled(flat(a), shift, 0).reshape(a.shape)
    if not isinstance(axis, (tuple, list)):
        return _rolled(a, shift, axis_index(axis, a.ndim))
    shifts = shift if isinstance(shift, (tuple, list)) else [shift for _ in axis]
    if len(shifts) != len(axis) or not axis:
        unsupported("`np.roll` with more or fewer shifts than axes")
    for each, at in zip(shifts, axis):
        a = _rolled(a, each, axis_index(at, a.ndim))
    return a


def _rolled(a: Any, shift: Any, axis: int) -> Any:
    if np.ndim(shift) or np.asarray(shift).dtype.kind not in "iu":
        unsupported("`np.roll` by anything but one integer for each axis")
    count = a.shape[axis]
    cut = count - operator.index(shift) % max(count, 1)
    result = np.empty_like(a)
    result[along(axis, slice(count - cut))] = a[along(axis, slice(cut, None))]
    result[along(axis, slice(count - cut, None))] = a[along(axis, slice(cut))]
    return result


@implements(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = ..., append: Any = ...) -> Any:
    if known(n) == 0:
        return a
    if n < 0:
        raise ValueError("order must be non-negative")
    a = np.asarray(a)
    if not a.ndim:
        raise ValueError("diff requires input that is at least one dimensional")
    at = axis_index(axis, a.ndim)
    if prepend is not ... or append is not ...:
        edge = replaced(a.shape, at, 1)
        parts = [part for part in (prepend, a, append) if part is not ...]
        a = np.concatenate([part if np.ndim(part) else np.broadcast_to(part, edge) for part in parts], at)
    for _ in tuple(range(known(n))):
        after, before = a[along(at, slice(1, None))], a[along(at, slice(-1))]
        a = after != before if a.dtype.kind == "b" else after - before
    return a
