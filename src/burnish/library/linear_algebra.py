"""`np.linalg`. NumPy runs all of it but the norms that are plain reductions."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from burnish.library.blocks import known, left_to_numpy
from burnish.library.coercion import supported
from burnish.library.delegated import leave_to_numpy, real_or_complex
from burnish.library.host_calls import Expected, call_numpy, delegate
from burnish.library.moments import squared_size
from burnish.specialize import Specializer
from burnish.specialize.registry import implements, intrinsic, primitive
from burnish.specialize.values import Abstract, Array

real_or_complex(np.linalg.eig, views=True)
real_or_complex(np.linalg.eigvals, views=True)
leave_to_numpy(np.linalg, "inv cholesky", same_shape=True)
leave_to_numpy(np.linalg, "det slogdet eigh eigvalsh svd svdvals qr lstsq pinv matrix_rank cond multi_dot")
leave_to_numpy(np.linalg, "tensorsolve")
leave_to_numpy(np.linalg, "tensorinv", options=("ind",))


@intrinsic
def _power_by_numpy(cx: Specializer, a: Array, n: Abstract, example: Abstract) -> Abstract:
    """The power has the sign of the `example`, which decides the dtype."""
    sample = np.linalg.matrix_power(np.eye(2, dtype=a.dtype), cx.static(example, "a power"))
    name, expected = "numpy.linalg.matrix_power", Expected(supported(cx, sample.dtype), a.shape)
    return call_numpy(cx, name, np.linalg.matrix_power, [a, n], [expected])[0]


@implements(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    a = np.asarray(a)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    n = operator.index(n)
    return a if n == 1 else _power_by_numpy(a, n, -1) if n < 0 else _power_by_numpy(a, n, 2)


@primitive(np.linalg.solve)
def solve(cx: Specializer, a: Abstract, b: Abstract) -> Abstract:
    shape = b.shape if isinstance(a, Array) and isinstance(b, Array) and a.rank == 2 else None
    return delegate(cx, "numpy.linalg.solve", np.linalg.solve, [a, b], {}, shape=shape)


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    x, ord = np.asarray(x), known(ord)
    x = x if x.dtype.kind in "fc" else x.astype(float)
    if axis is None and (ord is None or (ord == "fro" and x.ndim == 2)):
        return np.sqrt(np.sum(squared_size(x), None, None, None, keepdims))
    if isinstance(axis, tuple) or (axis is None and x.ndim != 1) or isinstance(ord, str) or not x.ndim:
        return left_to_numpy(np.linalg.norm, x, ord, axis, keepdims)
    if ord is None or ord == 2:
        return np.sqrt(np.sum(squared_size(x), axis, None, None, keepdims))
    sizes = abs(x)
    if ord == np.inf:
        return sizes.max(axis, None, keepdims, 0)
    if ord == -np.inf:
        return sizes.min(axis, None, keepdims)
    if ord == 0:
        return (x != 0).sum(axis, sizes.dtype, None, keepdims)
    power = sizes.dtype.type(ord)
    return (sizes**power).sum(axis, None, None, keepdims) ** (1 / power)


@implements(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Any:
    x = np.asarray(x)
    if isinstance(axis, tuple) or (axis is None and known(keepdims)):
        return left_to_numpy(np.linalg.vector_norm, x, axis=axis, keepdims=keepdims, ord=ord)
    return norm(x.ravel(), ord) if axis is None else norm(x, ord, axis, keepdims)


@implements(np.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: Any = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)


@implements(np.linalg.matmul)
def matmul(x1: Any, x2: Any, /) -> Any:
    return np.matmul(x1, x2)


@implements(np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, /) -> Any:
    return np.vecdot(x1, x2)


@implements(np.linalg.tensordot)
def tensordot(x1: Any, x2: Any, /, *, axes: Any = 2) -> Any:
    return np.tensordot(x1, x2, axes)


@implements(np.linalg.outer)
def outer(x1: Any, x2: Any, /) -> Any:
    if np.ndim(x1) != 1 or np.ndim(x2) != 1:
        raise ValueError("Input arrays must be one-dimensional")
    return np.outer(x1, x2)


@implements(np.linalg.cross)
def cross(x1: Any, x2: Any, /) -> Any:
    if np.shape(x1)[-1] != 3 or np.shape(x2)[-1] != 3:
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors")
    return np.cross(x1, x2)


@implements(np.linalg.matrix_transpose)
def matrix_transpose(x: Any, /) -> Any:
    return np.matrix_transpose(x)


@implements(np.linalg.diagonal)
def diagonal(x: Any, /, *, offset: Any = 0) -> Any:
    return np.diagonal(x, offset, -2, -1)


@implements(np.linalg.trace)
def trace(x: Any, /, *, offset: Any = 0, dtype: Any = None) -> Any:
    return np.diagonal(x, offset, -2, -1).sum(-1, dtype)
