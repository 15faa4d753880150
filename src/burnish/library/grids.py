"""Arrays whose items follow from their indices: diagonals, triangles and coordinate grids."""

import math
import operator
from typing import Any

import numpy as np

from burnish.library.blocks import either, flat, known, on_axis, tabulate, unsupported, whole
from burnish.specialize.registry import implements

_MGRID: Any = type(np.mgrid)
_OGRID: Any = type(np.ogrid)


@implements(np.eye)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = float, order: Any = "C") -> Any:
    offset = operator.index(k)
    if order == "F":
        return eye(N if M is None else M, N, -offset, dtype).T
    return tabulate((N, N if M is None else M), dtype, lambda i, j: j - i == offset)


@implements(np.identity)
def identity(n: Any, dtype: Any = None) -> Any:
    return eye(n, n, 0, dtype)


@implements(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    offset, shape = whole(k), (max(whole(N), 0), max(whole(N if M is None else M), 0))
    return tabulate(shape, dtype, lambda i, j: j - i <= offset)


def _triangle(keeps: Any) -> Any:
    def triangle(m: Any, k: Any = 0) -> Any:
        m, offset = np.asarray(m), whole(k)
        if not m.ndim:
            raise TypeError("a triangle needs an array of at least one dimension")
        mask = tabulate((m.shape[-min(m.ndim, 2)], m.shape[-1]), bool, lambda i, j: keeps(j - i, offset))
        return np.where(mask, m, m.dtype.type(0))

    return triangle


implements(np.tril)(_triangle(operator.le))
implements(np.triu)(_triangle(operator.ge))


@implements(np.tril_indices)
def tril_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return np.nonzero(tri(n, m, k, bool))


@implements(np.triu_indices)
def triu_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return np.nonzero(~tri(n, m, k - 1, bool))


@implements(np.diag)
def diag(v: Any, k: Any = 0) -> Any:
    v, offset = np.asarray(v), whole(k)
    if v.ndim == 2:
        return np.diagonal(v, offset)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    size = len(v) + abs(offset)
    result = np.zeros((size, size), v.dtype)
    for i in range(len(v)):
        result[i + max(-offset, 0), i + max(offset, 0)] = v[i]
    return result


@implements(np.diagflat)
def diagflat(v: Any, k: Any = 0) -> Any:
    return diag(flat(v), k)


def _stacked(shape: tuple[int, ...], dtype: Any, coordinate: Any) -> Any:
    """`coordinate(axis, index)` for each axis of a grid."""

    def item(axis: int, *indices: int) -> Any:
        found = coordinate(0, indices[0])
        for other in tuple(range(1, len(shape))):
            found = either(axis == other, coordinate(other, indices[other]), found)
        return found

    return tabulate((len(shape), *shape), dtype, item)


@implements(np.indices)
def indices(dimensions: Any, dtype: Any = int, sparse: Any = False) -> Any:
    shape = tuple([operator.index(dimensions[at]) for at in range(known(len(dimensions)))])
    if known(sparse):
        return tuple([on_axis(np.arange(shape[at], dtype=dtype), at, len(shape)) for at in range(len(shape))])
    if not shape:
        return np.empty(0, dtype)
    return _stacked(shape, dtype, lambda _, index: index)


def _spacing(key: Any) -> tuple[Any, Any, int]:
    """The start, the step and the count that a slice of a grid asks for."""
    if not isinstance(key, slice):
        unsupported("a grid of anything but slices")
    start, step = 0 if key.start is None else key.start, 1 if key.step is None else key.step
    for part in (start, key.stop, step):
        if not isinstance(part, (int, float, complex, np.int64)):
            unsupported("a grid with bounds that are neither ints nor floats")
    if isinstance(step, complex):
        count = int(abs(step))
        return start, (key.stop - start) / max(count - 1.0, 1.0), count
    return start, step, math.ceil((key.stop - start) / step)


def _grid(key: Any) -> tuple[Any, tuple[int, ...], Any]:
    axes = [_spacing(each) for each in key]
    kind = np.result_type(0, *[each.stop for each in key], *[part for axis in axes for part in axis[:2]])

    def coordinate(axis: int, index: int) -> Any:
        return kind.type(index) * axes[axis][1] + axes[axis][0]

    return kind, tuple([axis[2] for axis in axes]), coordinate


def _line(key: Any) -> Any:
    start, step, count = _spacing(key)
    return np.arange(count) * step + start if isinstance(key.step, complex) else np.arange(start, key.stop, step)


@implements(_MGRID)
def mgrid(key: Any) -> Any:
    if not isinstance(key, tuple):
        return _line(key)
    kind, shape, coordinate = _grid(key)
    return _stacked(shape, kind, coordinate)


@implements(_OGRID)
def ogrid(key: Any) -> Any:
    if not isinstance(key, tuple):
        return _line(key)
    kind, shape, coordinate = _grid(key)

    def line(axis: int) -> Any:
        return on_axis(tabulate(max(shape[axis], 0), kind, lambda index: coordinate(axis, index)), axis, len(shape))

    return tuple([line(axis) for axis in range(len(shape))])


@implements(np.meshgrid)
def meshgrid(*xi: Any, copy: Any = True, sparse: Any = False, indexing: Any = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    swapped = indexing == "xy" and len(xi) > 1
    lines = [on_axis(np.reshape(x, -1), 1 - at if swapped and at < 2 else at, len(xi)) for at, x in enumerate(xi)]
    grids = lines if known(sparse) else np.broadcast_arrays(*lines)
    return tuple([grid.copy() for grid in grids]) if known(copy) else grids


@implements(np.ix_)
def ix_(*args: Any) -> Any:
    def line(given: Any) -> Any:
        untyped = isinstance(given, range) or (not isinstance(given, np.ndarray) and np.size(given) == 0)
        found = np.asarray(given, np.intp if untyped else None)
        if found.ndim != 1:
            raise ValueError("Cross index must be 1 dimensional")
        return np.nonzero(found)[0] if found.dtype.kind == "b" else found

    return tuple([on_axis(line(given), at, len(args)) for at, given in enumerate(args)])


@implements(np.fromfunction)
def fromfunction(function: Any, shape: Any, *, dtype: Any = float, **keywords: Any) -> Any:
    grid = indices(shape, dtype)
    return function(*[grid[axis] for axis in range(len(shape))], **keywords)
