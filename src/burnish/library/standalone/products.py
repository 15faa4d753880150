"""A blocked matrix product, after Goto and van de Geijn (2008).

The right matrix is packed into narrow panels that stay in cache. Six rows of the left one then pass over a panel at
once, so that each item loaded is used six times and the sums stay in registers.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from burnish.library.blocks import unchecked
from burnish.library.intrinsics import mul_add
from burnish.markers import prange

ROWS = 6
BAND = 8 * ROWS  # The rows that one thread takes at a time.
DEPTH = 256  # Terms of each sum that are added in one pass.
PANEL_BYTES = 128  # Of one row of a panel.


def _tile(a: Any, top: int, start: int, panel: Any, sums: Any) -> None:
    """Add to `sums` the product of a panel and six rows. Rows past the last are the last again."""
    r0, r1, r2, r3, r4, r5 = [a[min(top + row, len(a) - 1)] for row in range(ROWS)]
    for j in range(panel.shape[1]):
        s0 = s1 = s2 = s3 = s4 = s5 = a.dtype.type(0)
        for k in range(start, min(start + DEPTH, len(panel))):
            item = panel[k, j]
            s0, s1, s2 = mul_add(r0[k], item, s0), mul_add(r1[k], item, s1), mul_add(r2[k], item, s2)
            s3, s4, s5 = mul_add(r3[k], item, s3), mul_add(r4[k], item, s4), mul_add(r5[k], item, s5)
        for row, total in enumerate((s0, s1, s2, s3, s4, s5)):
            sums[row, j] += total


def _multiply(a: Any, b: Any, out: Any) -> None:
    rows, columns, width = len(a), b.shape[1], PANEL_BYTES // a.itemsize
    panels = np.zeros(((columns + width - 1) // width, len(b), width), a.dtype)
    for at in range(len(panels)):
        for k in range(len(b)):
            for j in range(min(width, columns - at * width)):
                panels[at, k, j] = b[k, at * width + j]
    for band in prange((rows + BAND - 1) // BAND):
        height = min(BAND, rows - band * BAND)
        sums = np.empty((BAND, width), a.dtype)
        for at in range(len(panels)):
            sums[...] = 0
            for start in range(0, len(b), DEPTH):
                for top in range(0, height, ROWS):
                    _tile(a, band * BAND + top, start, panels[at], sums[top:])
            for i in range(height):
                for j in range(min(width, columns - at * width)):
                    out[band * BAND + i, at * width + j] = sums[i, j]


def _real(a: Any, b: Any, shape: Any) -> Any:
    out = np.empty(shape, a.dtype)
    if len(shape) == 2:
        unchecked(_multiply, a, b, out)
        return out
    lefts, rights = [np.broadcast_to(each, shape[:-2] + each.shape[-2:]) for each in (a, b)]
    for at in np.ndindex(shape[:-2]):
        unchecked(_multiply, lefts[at], rights[at], out[at])
    return out


def product(a: Any, b: Any, shape: Any, dtype: Any) -> Any:
    """`a @ b`, which has this shape and this inexact dtype, for matrices or stacks of them."""
    a, b = a.astype(dtype, copy=False), b.astype(dtype, copy=False)
    if dtype.kind != "c":
        return _real(a, b, shape)
    # One real product gives both parts: [x, y] @ [[u, v], [-v, u]] is [xu - yv, xv + yu].
    columns = shape[-1]
    upper, lower = np.concatenate((b.real, b.imag), -1), np.concatenate((-b.imag, b.real), -1)
    parts = _real(np.concatenate((a.real, a.imag), -1), np.concatenate((upper, lower), -2), (*shape[:-1], 2 * columns))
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
