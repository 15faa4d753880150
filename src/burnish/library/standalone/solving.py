"""Linear systems, by Gaussian elimination with partial pivoting and by Cholesky's method.

As in NumPy, the work is done in double precision, on each matrix of a stack.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from burnish.library.blocks import known, unchecked

SignAndLog = type(np.linalg.slogdet(np.eye(1)))


def _square(a: Any) -> Any:
    a = np.asarray(a)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return a


def _inexact(a: Any) -> Any:
    return a.dtype if a.dtype.kind in "fc" else np.dtype(np.float64)


def _stacked(a: Any, dtype: Any) -> Any:
    """A new stack of the matrices, in the double precision of `dtype`."""
    wide = np.empty(a.shape, np.result_type(dtype, np.float64))
    wide[...] = a
    return wide.reshape(math.prod(a.shape[:-2]), a.shape[-2], a.shape[-1])


def _eliminate(m: Any) -> int:
    """Make the square at the left of a matrix upper triangular. It gives the sign of the swaps, or 0 if singular."""
    size, sign = len(m), 1
    for k in range(size):
        best = k
        for i in range(k + 1, size):
            if abs(m[i, k].real) + abs(m[i, k].imag) > abs(m[best, k].real) + abs(m[best, k].imag):
                best = i
        if m[best, k] == 0:
            return 0
        if best != k:
            sign = -sign
            for j in range(k, m.shape[1]):
                m[k, j], m[best, j] = m[best, j], m[k, j]
        pivot, rest = m[k, k], m[k, k + 1 :].copy()
        for i in range(k + 1, size):
            factor, row = m[i, k] / pivot, m[i, k + 1 :]
            for j in range(len(rest)):
                row[j] -= factor * rest[j]
    return sign


def _substitute(m: Any) -> None:
    """Turn the columns to the right of an upper triangle into the solutions."""
    size = len(m)
    for back in range(size):
        k = size - 1 - back
        solved = m[k, size:] / m[k, k]
        m[k, size:] = solved
        for i in range(k):
            factor, row = m[i, k], m[i, size:]
            for j in range(len(solved)):
                row[j] -= factor * solved[j]


def solve(a: Any, b: Any) -> Any:
    a, b = _square(a), np.asarray(b)
    if not b.ndim or b.shape[-min(b.ndim, 2)] != a.shape[-1]:
        raise ValueError("solve: the right side does not have as many rows as the matrix")
    dtype, size = np.result_type(_inexact(a), _inexact(b)), a.shape[-1]
    sides = b[:, None] if b.ndim == 1 else b
    batch = np.broadcast_shapes(a.shape[:-2], sides.shape[:-2])
    joined = np.empty((*batch, size, size + sides.shape[-1]), dtype)
    joined[..., :size], joined[..., size:] = a, sides
    stack = _stacked(joined, dtype)
    for at in range(len(stack)):
        if not unchecked(_eliminate, stack[at]):
            raise np.linalg.LinAlgError("Singular matrix")
        unchecked(_substitute, stack[at])
    solutions = stack.reshape(joined.shape)
    return (solutions[..., size] if b.ndim == 1 else solutions[..., size:]).astype(dtype, order="C")


def inv(a: Any) -> Any:
    a = _square(a)
    return solve(a, np.eye(a.shape[-1], dtype=_inexact(a)))


def _diagonals(a: Any) -> Any:
    """The pivots of each matrix, and the sign of its swaps."""
    stack = _stacked(a, _inexact(a))
    signs = np.empty(len(stack))
    for at in range(len(stack)):
        signs[at] = unchecked(_eliminate, stack[at])
    return np.where(signs[:, None] == 0, 0, np.diagonal(stack, 0, 1, 2)), signs


def _each(values: Any, a: Any, dtype: Any) -> Any:
    return values.reshape(a.shape[:-2]).astype(dtype) if a.ndim > 2 else dtype.type(values[0])


def slogdet(a: Any) -> Any:
    a = _square(a)
    (pivots, signs), dtype = _diagonals(a), _inexact(a)
    real = np.empty(0, dtype).real.dtype
    return SignAndLog(_each(signs * np.sign(pivots).prod(1), a, dtype), _each(np.log(abs(pivots)).sum(1), a, real))


def det(a: Any) -> Any:
    a = _square(a)
    pivots, signs = _diagonals(a)
    return _each(signs * np.sign(pivots).prod(1) * np.exp(np.log(abs(pivots)).sum(1)), a, _inexact(a))


def _factor(m: Any) -> bool:
    """Turn the lower triangle into its factor, column by column. It gives whether the matrix is positive definite."""
    for k in range(len(m)):
        done = m[k, :k].conj()
        square = (m[k, k] - m[k, :k] @ done).real
        if square <= 0:
            return False
        m[k, k] = root = np.sqrt(square)
        m[k + 1 :, k] = (m[k + 1 :, k] - m[k + 1 :, :k] @ done) / root
        m[k, k + 1 :] = 0
    return True


def cholesky(a: Any, /, *, upper: Any = False) -> Any:
    a = _square(a)
    stack = _stacked(a.mT if known(upper) else a, _inexact(a))
    for at in range(len(stack)):
        if not _factor(stack[at]):
            raise np.linalg.LinAlgError("Matrix is not positive definite")
    factors = stack.reshape(a.shape)
    return (factors.mT if known(upper) else factors).astype(_inexact(a), order="C")
