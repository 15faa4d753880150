"""Putting items into an array, and making one with items added or taken out."""

import operator
from typing import Any

import numpy as np

from burnish.library.blocks import along, axis_index, flat, left_to_numpy, replaced, unchecked, unsupported
from burnish.library.iteration import cycled, is_integer, set_flat, unraveled
from burnish.library.selection import along_axis, in_mode
from burnish.specialize.registry import MethodOf, implements


def _target(a: Any) -> None:
    if not isinstance(a, np.ndarray):
        raise TypeError("the destination must be an array")
    if not a.flags.writeable:
        raise ValueError("the destination is read-only")


@implements(np.put)
def put(a: Any, ind: Any, v: Any, mode: Any = "raise") -> None:
    put_method(a, ind, v, mode)


@implements(MethodOf(np.ndarray, "put"))
def put_method(a: Any, indices: Any, values: Any, mode: Any = "raise") -> None:
    _target(a)
    if isinstance(indices, np.ndarray) and not np.can_cast(indices.dtype, np.intp):
        raise TypeError("the indices cannot be cast safely to integers")
    positions = np.array(indices, np.intp).ravel()
    if len(positions) and not a.size:
        raise IndexError("cannot replace elements of an empty array")
    items = np.array(values, a.dtype).ravel()
    if len(items):
        # NumPy works on a copy of an array with gaps, which it drops if an index is bad.
        if mode == "raise" and not a.flags.c_contiguous and np.any((positions < -a.size) | (positions >= a.size)):
            raise IndexError(f"an index is out of bounds for axis 0 with size {a.size}")
        for i in range(len(positions)):
            a[unraveled(a, in_mode(positions[i], a.size, mode))] = items[i % len(items)]


def _masked(a: Any, mask: Any, values: Any) -> tuple[Any, Any]:
    _target(a)
    if np.size(mask) != a.size:
        raise ValueError("mask and data must be the same size")
    if isinstance(values, np.ndarray) and not np.can_cast(values.dtype, a.dtype):
        raise TypeError("the values cannot be cast safely to the dtype of the array")
    return np.array(mask, bool).reshape(a.shape), np.array(values, a.dtype).ravel()


@implements(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    chosen, items = _masked(a, mask, values)
    if not np.ndim(values):
        np.copyto(a, items[0], where=chosen)
    elif len(items) == a.size:
        np.copyto(a, items.reshape(a.shape), where=chosen)
    elif len(items):
        a[chosen] = items[np.flatnonzero(chosen) % len(items)]


@implements(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    chosen, items = _masked(arr, mask, vals)
    if not len(items) and chosen.any():
        raise ValueError("Cannot insert from an empty array!")
    # NumPy reads the values as it goes, unless it has had to copy them or the array.
    set_flat(
        arr, np.flatnonzero(chosen), np.ascontiguousarray(vals, arr.dtype).ravel() if arr.flags.c_contiguous else items
    )


@implements(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    if axis is None:
        unsupported("`np.put_along_axis` with `axis=None`")
    arr[along_axis(arr, indices, axis)] = values


@implements(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: Any = False) -> None:
    if not isinstance(a, np.ndarray):
        unsupported("`np.fill_diagonal` of anything but an array")
    if a.ndim < 2 or (a.ndim > 2 and min(a.shape) != max(a.shape)):
        raise ValueError("the array must be a matrix, or have more axes all of one length")
    if a.ndim == 2 and wrap:
        set_flat(a, np.arange(0, a.size, a.shape[1] + 1), val)
        return
    _target(a)
    items = np.asarray(val, a.dtype)
    if items.size:
        unchecked(_fill_diagonal, a, items)


def _fill_diagonal(a: Any, items: Any) -> None:
    for i in range(min(a.shape)):
        a[(i,) * a.ndim] = cycled(items, i)


def _resized(a: Any, axis: int, change: int) -> Any:
    order: Any = "F" if np.isfortran(a) else "C"
    return np.empty(replaced(a.shape, axis, a.shape[axis] + change), a.dtype, order)


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    if not is_integer(obj):
        return left_to_numpy(np.delete, arr, obj, axis)
    a = flat(arr) if axis is None else np.asarray(arr)
    at, index = 0 if axis is None else axis_index(axis, a.ndim), operator.index(obj)
    if not -a.shape[at] <= index < a.shape[at]:
        raise IndexError(f"index {index} is out of bounds for axis {at} with size {a.shape[at]}")
    index += a.shape[at] * (index < 0)
    result = _resized(a, at, -1)
    result[along(at, slice(index))] = a[along(at, slice(index))]
    result[along(at, slice(index, None))] = a[along(at, slice(index + 1, None))]
    return result


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    if not is_integer(obj):
        return left_to_numpy(np.insert, arr, obj, values, axis)
    a = flat(arr) if axis is None else np.asarray(arr)
    at, index = 0 if axis is None else axis_index(axis, a.ndim), operator.index(obj)
    if not -a.shape[at] <= index <= a.shape[at]:
        raise IndexError(f"index {index} is out of bounds for axis {at} with size {a.shape[at]}")
    index += a.shape[at] * (index < 0)
    added = np.moveaxis(np.array(values, a.dtype, ndmin=a.ndim), 0, at)
    end = index + added.shape[at]
    result = _resized(a, at, added.shape[at])
    result[along(at, slice(index))] = a[along(at, slice(index))]
    result[along(at, slice(index, end))] = added
    result[along(at, slice(end, None))] = a[along(at, slice(index, None))]
    return result


@implements(np.resize)
def resize(a: Any, new_shape: Any) -> Any:
    items = flat(a)
    result = np.zeros(new_shape, items.dtype)
    if len(items):
        line = result.reshape(result.size)
        for start in range(0, len(line), len(items)):
            part = line[start : start + len(items)]
            part[:] = items[: len(part)]
    return result


@implements(np.trim_zeros)
def trim_zeros(filt: Any, trim: Any = "fb") -> Any:
    ends = trim.lower()
    if not isinstance(filt, np.ndarray) or filt.ndim != 1 or ends not in ("fb", "bf", "f", "b"):
        unsupported("`np.trim_zeros` of anything but a vector")
    start, stop = 0, len(filt)
    while "f" in ends and start < stop and filt[start] == 0:
        start += 1
    while "b" in ends and start < stop and filt[stop - 1] == 0:
        stop -= 1
    return filt[start:stop]
