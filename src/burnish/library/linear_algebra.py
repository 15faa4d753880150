"""`np.linalg`. NumPy runs all of it but the norms that are plain reductions."""

from __future__ import annotations

from typing import Any

import numpy as np

from burnish.library.blocks import known
from burnish.library.delegated import leave_to_numpy
from burnish.library.host_calls import delegate
from burnish.library.moments import squared_size
from burnish.specialize import Specializer
from burnish.specialize.registry import implements, intrinsic, primitive
from burnish.specialize.values import Abstract, Array

# `eig` and `eigvals` are missing because whether they give complex numbers depends on the matrix.
leave_to_numpy(np.linalg, "inv cholesky", same_shape=True)
leave_to_numpy(np.linalg, "det slogdet eigh eigvalsh svd svdvals qr lstsq pinv matrix_rank cond multi_dot")
leave_to_numpy(np.linalg, "matrix_power", same_shape=True, options=("n",))


@primitive(np.linalg.solve)
def solve(cx: Specializer, a: Abstract, b: Abstract) -> Abstract:
    shape = b.shape if isinstance(a, Array) and isinstance(b, Array) and a.rank == 2 else None
    return delegate(cx, "numpy.linalg.solve", np.linalg.solve, [a, b], {}, shape=shape)


@intrinsic
def _norm_by_numpy(cx: Specializer, *arguments: Abstract) -> Abstract:
    return delegate(cx, "numpy.linalg.norm", np.linalg.norm, arguments, {})


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    x, ord = np.asarray(x), known(ord)
    x = x if x.dtype.kind in "fc" else x.astype(float)
    if axis is None and (ord is None or (ord == "fro" and x.ndim == 2)):
        return np.sqrt(np.sum(squared_size(x), None, None, None, keepdims))
    if isinstance(axis, tuple) or (axis is None and x.ndim != 1) or isinstance(ord, str) or not x.ndim:
        return _norm_by_numpy(x, ord, axis, keepdims)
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
