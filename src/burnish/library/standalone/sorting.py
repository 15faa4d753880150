"""Sorting, partitioning and searching along an axis."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from burnish.library.blocks import axis_index, flat, known, unsupported
from burnish.library.standalone.orderings import arrange, before, merge_sort

KINDS = ("q", "h", "m", "s")  # NumPy looks at the first letter.


def as_lines(a: Any) -> Any:
    """A new matrix, with a row for each line along the last axis."""
    return a.copy().reshape(math.prod(a.shape[:-1]), a.shape[-1])


def _last(a: Any, axis: Any) -> Any:
    """The array with that axis last, and the axis as a constant."""
    a = flat(a) if axis is None else np.asarray(a)
    axis = axis_index(-1 if axis is None else axis, a.ndim)
    return np.moveaxis(a, axis, -1), axis


def _back(lines: Any, like: Any, axis: Any, result: Any) -> Any:
    """The lines in the layout of `result`, or in C order if that is None."""
    moved = np.moveaxis(lines.reshape(like.shape), -1, axis)
    if like.ndim == 1:
        return lines[0].copy()
    if result is None:
        return moved.copy()
    result[...] = moved
    return result


def _layout(a: Any, axis: Any) -> Any:
    return None if axis is None or np.ndim(a) < 2 else np.empty_like(a)


def _is_stable(kind: Any, order: Any, stable: Any) -> Any:
    if order is not None:
        raise ValueError("Cannot specify order when the array has no fields.")
    if kind is None:
        return bool(known(stable))
    if stable is not None:
        raise ValueError("`kind` and `stable` parameters can't be provided at the same time. Use only one of them.")
    if not isinstance(kind, str):
        raise TypeError("sort kind must be str")
    if known(kind)[:1].lower() not in KINDS:
        raise ValueError("sort kind must be one of 'quick', 'heap', or 'stable'")
    return known(kind)[:1].lower() in KINDS[2:]


def sort(a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None) -> Any:
    moved, at = _last(a, axis)
    is_stable, lines = _is_stable(kind, order, stable), as_lines(moved)
    for row in range(len(lines)):
        if is_stable and lines.dtype.kind == "f":  # Only the two zeros are equal and yet differ.
            merge_sort(lines[row], None)
        else:
            arrange(lines[row], 0, lines.shape[1])
    return _back(lines, moved, at, _layout(a, axis))


def argsort(a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None) -> Any:
    _is_stable(kind, order, stable)
    return lexsort((np.atleast_1d(flat(a) if axis is None else a),), -1 if axis is None else axis)


def lexsort(keys: Any, axis: Any = -1) -> Any:
    if not len(keys):
        raise TypeError("need sequence of keys with len > 0 in lexsort")
    if not np.ndim(keys[0]):
        unsupported("`np.lexsort` of numbers")
    first, at = _last(keys[0], axis)
    places = as_lines(np.broadcast_to(np.arange(first.shape[-1]), first.shape))
    for key in keys:
        if np.shape(key) != np.shape(keys[0]):
            raise ValueError("all keys need to be the same shape")
        lines = as_lines(_last(key, axis)[0])
        for row in range(len(lines)):
            merge_sort(lines[row] if len(keys) == 1 else lines[row][places[row]], places[row])
    return _back(places, first, at, None)


def _kth_range(kth: Any, count: Any, is_empty: Any) -> Any:
    """The first and the last of the positions that are asked for."""
    wanted = np.asarray(kth)
    if wanted.dtype.kind == "b":
        raise ValueError("Booleans unacceptable as partition index")
    if wanted.dtype.kind not in "iu":
        raise TypeError("Partition index must be integer")
    if wanted.ndim > 1:
        raise ValueError("object too deep for desired array")
    first, last = count, 0
    for each in flat(wanted):
        position = operator.index(each)
        if not (is_empty or -count <= position < count):
            raise ValueError(f"kth(={position}) out of bounds ({count})")
        position += count * (position < 0)
        first, last = min(first, position), max(last, position)
    return first, last


def _check_selection(kind: Any, order: Any) -> None:
    if known(kind) != "introselect" or order is not None:
        raise ValueError("select kind must be 'introselect', and an array with no fields has no order")


def partition(a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None) -> Any:
    moved, at = _last(a, axis)
    _check_selection(kind, order)
    (first, last), lines = _kth_range(kth, moved.shape[-1], not moved.size), as_lines(moved)
    for row in range(len(lines)):
        arrange(lines[row], first, last)
    return _back(lines, moved, at, _layout(a, axis))


def argpartition(a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None) -> Any:
    moved = _last(a, axis)[0]
    _check_selection(kind, order)
    _kth_range(kth, moved.shape[-1], not moved.size)
    return argsort(a, axis)


def sort_complex(a: Any) -> Any:
    ordered = np.sort(a)
    if ordered.dtype.kind == "c":
        return ordered
    return ordered.astype(np.complex64 if ordered.dtype.kind in "iu" and ordered.itemsize <= 2 else np.complex128)


def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    """The forms that `burnish.library.counting` passes on."""
    from_order = np.asarray(a)
    if sorter is not None:
        if len(sorter) != len(from_order) or np.any((np.asarray(sorter) < 0) | (np.asarray(sorter) >= len(sorter))):
            raise ValueError("`sorter` must have one index in range for each item")
        from_order = from_order[sorter]
    common = np.result_type(from_order.dtype, np.asarray(v).dtype)
    line, wanted = from_order.astype(common), np.asarray(v).astype(common)
    items, found = flat(wanted), np.empty(wanted.size, np.int64)
    for i in range(len(items)):
        low, high = 0, len(line)
        while low < high:
            middle = (low + high) >> 1
            if before(line[middle], items[i]) if known(side) == "left" else not before(items[i], line[middle]):
                low = middle + 1
            else:
                high = middle
        found[i] = low
    return found.reshape(wanted.shape).copy() if wanted.ndim else found[0]
