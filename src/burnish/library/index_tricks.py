"""Making indices, turning flat ones into tuples and back, and `np.r_` with its kin."""

import operator
from typing import Any

import numpy as np

from burnish.library.blocks import axis_index, left_to_numpy, unsupported
from burnish.specialize.registry import MethodOf, implements


@implements(MethodOf(type(np.s_), "__getitem__"))
def index_expression(maker: Any, key: Any) -> Any:
    return key if maker is np.s_ or isinstance(key, tuple) else (key,)


def _line(item: Any) -> Any:
    if isinstance(item, str):
        unsupported("a string among the parts of `np.r_` or `np.c_`")
    if not isinstance(item, slice):
        return item if np.isscalar(item) else np.asarray(item)
    start, step = 0 if item.start is None else item.start, 1 if item.step is None else item.step
    if np.iscomplexobj(step):
        return np.linspace(start, item.stop, int(abs(step)))
    return np.arange(start, item.stop, step)


def _parts(key: Any) -> Any:
    lines = [_line(item) for item in (key if isinstance(key, tuple) else (key,))]
    dtype = np.result_type(*lines)
    return [np.asarray(line, dtype) for line in lines]


@implements(MethodOf(type(np.r_), "__getitem__"))
def rows(_: Any, key: Any) -> Any:
    return np.concatenate([np.atleast_1d(part) for part in _parts(key)])


@implements(MethodOf(type(np.c_), "__getitem__"))
def columns(_: Any, key: Any) -> Any:
    return np.concatenate([part if part.ndim > 1 else np.atleast_1d(part)[:, None] for part in _parts(key)], -1)


def _extents(shape: Any, order: Any) -> Any:
    """From the slowest axis to the fastest."""
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    extents = tuple([operator.index(extent) for extent in (shape if np.ndim(shape) else (shape,))])
    return extents if order == "C" else extents[::-1]


def _integers(given: Any) -> Any:
    indices = np.asarray(given)
    if indices.dtype.kind not in "biu":
        raise TypeError("only int indices permitted")
    return indices.astype(np.intp, order="C")[()]


@implements(np.unravel_index)
def unravel_index(indices: Any, shape: Any, order: Any = "C") -> Any:
    extents, rest, size = _extents(shape, order), _integers(indices), 1
    for extent in extents:
        size *= extent
    if any(extent < 0 for extent in extents) or np.any((rest < 0) | (rest >= size)) or (rest.ndim and not extents):
        raise ValueError(f"an index is out of bounds for array with size {size}")
    found: tuple[Any, ...] = ()
    for extent in extents[:0:-1]:
        rest, found = rest // extent, (rest % extent, *found)
    found = (rest, *found)[: len(extents)]
    return found if order == "C" else found[::-1]


@implements(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: Any = "C") -> Any:
    if mode != "raise":
        return left_to_numpy(np.ravel_multi_index, multi_index, dims, mode, order)
    extents = _extents(dims, order)
    if len(multi_index) != len(extents):
        raise ValueError(f"parameter multi_index must be a sequence of length {len(extents)}")
    given = tuple([_integers(multi_index[axis]) for axis in range(len(extents))])
    total, size, outside = np.intp(0), 1, np.False_
    for index, extent in zip(given if order == "C" else given[::-1], extents):
        total, size, outside = total * extent + index, size * extent, outside | (index < 0) | (index >= extent)
    if np.any(outside):
        raise ValueError("invalid entry in coordinates array")
    return total


@implements(np.diag_indices)
def diag_indices(n: Any, ndim: Any = 2) -> Any:
    return (np.arange(n),) * ndim


@implements(np.diag_indices_from)
def diag_indices_from(arr: Any) -> Any:
    if arr.ndim < 2 or min(arr.shape) != max(arr.shape):
        raise ValueError("the array must have two or more axes, all of one length")
    return diag_indices(arr.shape[0], arr.ndim)


def _of_matrix(indices: Any) -> Any:
    def indices_from(arr: Any, k: Any = 0) -> Any:
        if arr.ndim != 2:
            raise ValueError("input array must be 2-d")
        return indices(arr.shape[0], k, arr.shape[1])

    return indices_from


implements(np.tril_indices_from)(_of_matrix(np.tril_indices))
implements(np.triu_indices_from)(_of_matrix(np.triu_indices))


@implements(np.mask_indices)
def mask_indices(n: Any, mask_func: Any, k: Any = 0) -> Any:
    return np.nonzero(mask_func(np.ones((n, n), int), k) != 0)


@implements(np.rollaxis)
def rollaxis(a: Any, axis: Any, start: Any = 0) -> Any:
    at = axis_index(axis, a.ndim)
    before = a.ndim if start == a.ndim else axis_index(start, a.ndim)
    return np.moveaxis(a, at, before - (at < before))
