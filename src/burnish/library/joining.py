"""New arrays made of others, side by side or over and over."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from burnish.library import assignment, nests
from burnish.library.blocks import (
    along,
    axis_index,
    deliver,
    flat,
    known,
    replaced,
    tabulate,
    unchecked,
    unsupported,
    whole,
)
from burnish.library.coercion import (
    as_array,
    as_axis,
    as_dtype,
    is_sequence,
    require_cast,
    supported,
    warn_if_imaginary_is_dropped,
)
from burnish.library.wrapping import rolled_by_subscript
from burnish.specialize import Specializer, views
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import NONE, Abstract, Array, Constant, Scalar, is_none

RUN = 8  # Positions that fill the widest vector.


@primitive(np.concatenate)
def concatenate(
    cx: Specializer,
    arrays: Abstract,
    /,
    axis: Abstract | None = None,
    out: Abstract = NONE,
    *,
    dtype: Abstract = NONE,
    casting: Abstract | None = None,
) -> Abstract:
    if isinstance(out, Array):
        if not is_none(dtype):
            cx.fail(TypeError, "concatenate() only takes `out` or `dtype` as an argument, but both were provided.")
        dtype = Constant(out.dtype)
    if isinstance(arrays, Array) and arrays.rank:
        require_cast(cx, arrays.dtype, as_dtype(cx, dtype, arrays.dtype), casting)
        return deliver(cx, cx.use(_rows_joined, arrays, axis or 0, dtype), out)
    if not is_sequence(arrays):
        cx.refuse(f"joining the items of {arrays.describe()} cannot be compiled")

    def join(items: Any) -> Abstract:
        if axis and is_none(axis) and any(isinstance(item, Scalar) and item.python for item in items):
            cx.refuse("joining Python numbers with `axis=None` cannot be compiled")
        parts = [cx.use(np.ravel, item) if axis and is_none(axis) else item for item in items]
        return cx.all_cases(
            parts, lambda found: _joined(cx, [as_array(cx, part) for part in found], axis, dtype, casting)
        )

    return deliver(cx, cx.all_cases(cx.items(arrays), join), out)


def _rows_joined(rows: Any, axis: Any, dtype: Any) -> Any:
    """The items of an array, joined. Their number need not be known."""
    if not len(rows) or (rows.ndim < 2 and axis is not None):
        raise ValueError("need at least one array to concatenate, and none may be zero-dimensional")
    if axis is None:
        return np.array(rows, dtype, order="C").reshape(rows.size)
    at, first = axis_index(axis, rows.ndim - 1), rows[0]
    count = first.shape[at]
    result = np.empty_like(first, dtype, shape=replaced(first.shape, at, len(rows) * count))
    for i in range(len(rows)):
        result[along(at, slice(i * count, i * count + count))] = rows[i]
    return result


def _votes(cx: Specializer, part: Array) -> list[int]:
    """How a part would order the result's axes. Unlike for a ufunc, one with no stride has a say too."""
    ranks = views.stride_ranks(cx, part)
    return [0 if views.is_one(cx, extent) else rank + 1 for rank, extent in zip(ranks, part.shape)]


def _joined(
    cx: Specializer, parts: list[Array], axis: Abstract | None, dtype: Abstract, casting: Abstract | None
) -> Array:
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
    for part in parts:
        require_cast(cx, part.dtype, wanted, casting)
        warn_if_imaginary_is_dropped(cx, part.dtype, wanted)
    shape = replaced(first.shape, at, reduce(cx.add, [part.shape[at] for part in parts]))
    order = views.common_order([_votes(cx, part) for part in parts], first.rank)
    result = nests.allocate(cx, shape, order, wanted)
    start = cx.constant(0)
    for part in parts:
        window = views.view_of(cx, result, part.shape, result.moves, replaced(result.origin, at, start))
        assignment.store_new(cx, window, part)
        start = cx.add(start, part.shape[at])
    return result


def _each(parts: Any, reshape: Any) -> Any:
    """`reshape`, which adds axes, of each part. The rows of an array stay one array, as they may be many."""
    if not isinstance(parts, np.ndarray):
        if not isinstance(parts, (list, tuple)):
            raise TypeError('arrays to stack must be passed as a "sequence" type such as list or tuple.')
        return [reshape(np.asarray(part)) for part in parts]
    if not len(parts):
        raise ValueError("need at least one array to concatenate")
    return parts.reshape((len(parts), *reshape(parts[0, ...]).shape))


@implements(np.stack)
def stack(arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    if isinstance(arrays, (list, tuple)) and any(np.ndim(part) != np.ndim(arrays[0]) for part in arrays):
        raise ValueError("all input arrays must have the same shape")
    parts = _each(arrays, lambda part: part[along(axis_index(axis, part.ndim + 1), None)])
    return np.concatenate(parts, axis, out, dtype=dtype, casting=casting)


@implements(np.hstack)
def hstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    parts = _each(tup, np.atleast_1d)
    if not len(parts):
        raise ValueError("need at least one array to concatenate")
    return np.concatenate(parts, int(parts[0].ndim > 1), dtype=dtype, casting=casting)


@implements(np.vstack)
def vstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    return np.concatenate(_each(tup, np.atleast_2d), dtype=dtype, casting=casting)


@implements(np.dstack)
def dstack(tup: Any) -> Any:
    return np.concatenate(_each(tup, np.atleast_3d), 2)


@implements(np.column_stack)
def column_stack(tup: Any) -> Any:
    return np.concatenate(_each(tup, lambda part: part if part.ndim > 1 else np.atleast_1d(part)[:, None]), 1)


def _depth_and_rank(blocks: Any) -> tuple[int, int]:
    if isinstance(blocks, tuple):
        raise TypeError("only lists can be used to arrange blocks")
    if not isinstance(blocks, list):
        return 0, np.ndim(blocks)
    found = [_depth_and_rank(each) for each in blocks]
    if not found or any(depth != found[0][0] for depth, _ in found):
        raise ValueError("the lists must be of one depth, and not empty")
    return found[0][0] + 1, max([rank for _, rank in found])


def _assembled(blocks: Any, depth: int, rank: int) -> Any:
    if not depth:
        return np.array(blocks, ndmin=rank)
    return np.concatenate([_assembled(each, depth - 1, rank) for each in blocks], -depth)


def _place(blocks: Any, depth: int, result: Any, corner: Any) -> Any:
    """Store the blocks from this corner on, and give the opposite one."""
    if not depth:
        part = np.array(blocks, ndmin=result.ndim, copy=None)
        ends = tuple([start + extent for start, extent in zip(corner, part.shape)])
        result[tuple([slice(start, end) for start, end in zip(corner, ends)])] = part
        return ends
    ends, axis = corner, result.ndim - depth
    for at in range(len(blocks)):
        ends = _place(blocks[at], depth - 1, result, replaced(corner, axis, ends[axis]))
    return ends


@implements(np.block)
def block(arrays: Any) -> Any:
    depth, rank = _depth_and_rank(arrays)
    if depth < 2:
        return _assembled(arrays, depth, max(depth, rank)) if depth else np.array(arrays, order="C")
    # Joining a level at a time settles the type and the errors. Nothing reads its items, so they are never copied.
    result = np.empty_like(_assembled(arrays, depth, max(depth, rank)))
    _place(arrays, depth, result, (0,) * result.ndim)
    return result


@implements(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return np.concatenate((flat(arr), flat(values))) if axis is None else np.concatenate((arr, values), axis)


@implements(np.repeat, MethodOf(np.ndarray, "repeat"))
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    a = flat(a) if axis is None else np.atleast_1d(a)
    at = 0 if axis is None else axis_index(axis, a.ndim)
    counts = np.asarray(repeats)
    if counts.ndim > 1:
        raise ValueError("object too deep for desired array")
    if isinstance(repeats, np.ndarray) and not np.can_cast(counts.dtype, np.intp):
        raise TypeError("the counts cannot be cast safely to integers")
    counts = counts if isinstance(repeats, np.ndarray) else np.asarray(repeats, np.intp)
    if counts.ndim:
        sources = _sources(np.broadcast_to(counts, a.shape[at]))
        return tabulate(replaced(a.shape, at, len(sources)), a.dtype, lambda *i: a[replaced(i, at, sources[i[at]])])
    count = int(counts) if type(repeats) is not int else repeats
    if count < 0 and not a.shape[at]:  # NumPy looks only at the product.
        count = 0
    wide = (*a.shape[: at + 1], count, *a.shape[at + 1 :])
    copies = tabulate(wide, a.dtype, lambda *i: a[i[: at + 1] + i[at + 2 :]])
    return copies.reshape(replaced(a.shape, at, a.shape[at] * count))


def _sources(counts: Any) -> Any:
    if np.any(counts < 0):
        raise ValueError("repeats may not contain negative values.")
    if counts.sum(dtype=np.float64) > 2.0**62:  # The exact total might wrap.
        raise ValueError("array is too big; its size is larger than the maximum possible")
    total = counts.sum()
    sources = np.empty(total + RUN, np.intp)
    unchecked(_write_runs, sources, counts)
    return sources[:total]


def _write_runs(sources: Any, counts: Any) -> None:
    """A whole vector is written even for a short run, and the next overwrites the excess. That spares a branch."""
    end = np.intp(0)
    for position in range(len(counts)):
        start, end = end, end + counts[position]
        while True:
            for at in range(RUN):
                sources[start + at] = position
            start += RUN
            if start >= end:
                break


@implements(np.tile)
def tile(A: Any, reps: Any) -> Any:
    counts = tuple([whole(reps[at]) for at in range(known(len(reps)))]) if np.ndim(reps) else (whole(reps),)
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
    if len(axis) < 2:
        return _rolled(a, shift, axis_index(axis[0], a.ndim)) if axis else np.copy(a)
    shifts = shift if isinstance(shift, tuple) and len(shift) == len(axis) else np.broadcast_to(shift, len(axis))
    for position, at in enumerate(axis):
        a = _rolled(a, shifts[position], axis_index(at, a.ndim))
    return a


def _rolled(a: Any, shift: Any, axis: int) -> Any:
    if np.ndim(shift) > 1 or np.asarray(shift).dtype.kind not in ("biu" if np.ndim(shift) else "biuf"):
        unsupported("`np.roll` by anything but a number, or integers")
    mapped = rolled_by_subscript(a, shift, axis)
    if mapped is not None:
        return mapped
    count = a.shape[axis]
    cut = count - int(np.sum(shift) if np.ndim(shift) else shift) % max(count, 1)
    result = np.empty_like(a)
    result[along(axis, slice(count - cut))] = a[along(axis, slice(cut, None))]
    result[along(axis, slice(count - cut, None))] = a[along(axis, slice(cut))]
    return result


@implements(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = ..., append: Any = ...) -> Any:
    if n == 0:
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
    for _ in range(n):
        after, before = a[along(at, slice(1, None))], a[along(at, slice(-1))]
        a = after != before if a.dtype.kind == "b" else after - before
    return a


@implements(np.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    a = flat(ary)
    parts = [flat(part) for part in (to_begin, a[1:] - a[:-1], to_end) if part is not None]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=a.dtype)
