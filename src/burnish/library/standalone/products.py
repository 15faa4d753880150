"""Products that are left to NumPy where there is one."""

from __future__ import annotations

from typing import Any

import numpy as np


def complex_product(a: Any, b: Any, shape: Any, dtype: Any) -> Any:
    """`a @ b`, which has this shape and this dtype, for matrices or stacks of them."""
    a, b = a.astype(dtype, copy=False), b.astype(dtype, copy=False)
    # One real product gives both parts: [x, y] @ [[u, v], [-v, u]] is [xu - yv, xv + yu].
    columns = shape[-1]
    upper, lower = np.concatenate((b.real, b.imag), -1), np.concatenate((-b.imag, b.real), -1)
    parts = np.concatenate((a.real, a.imag), -1) @ np.concatenate((upper, lower), -2)
    out = np.empty(shape, dtype)
    out.real[...], out.imag[...] = parts[..., :columns], parts[..., columns:]
    return out


def multi_dot(arrays: Any) -> Any:
    """From left to right."""
    if len(arrays) < 2:
        raise ValueError("Expecting at least two arrays.")
    first, *middle, last = arrays
    for each in middle:
        if np.ndim(each) != 2:
            raise np.linalg.LinAlgError("only the first and the last array may be other than two-dimensional")
        first = first @ each
    return np.dot(first, last)
