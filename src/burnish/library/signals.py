"""Functions of sampled data: slopes, areas, interpolation, convolution, windows and padding."""

from typing import Any

import numpy as np

from burnish.library.blocks import (
    along,
    axis_index,
    axis_tuple,
    decided,
    known,
    left_to_numpy,
    on_axis,
    tabulate,
    unchecked,
    unsupported,
    whole,
)
from burnish.library.counting import rank_in, searcher
from burnish.library.intrinsics import mul_add, select, straight
from burnish.specialize.registry import implements

BLOCK = 64  # Terms of a convolution that are added plainly, and results that are enough to fill several vectors.


def _slope(f: Any, axis: int, spacing: Any) -> Any:
    if f.shape[axis] < 2:
        raise ValueError("Shape of array too small to calculate a numerical gradient")
    result = np.empty_like(f)
    result[along(axis, slice(1, -1))] = (f[along(axis, slice(2, None))] - f[along(axis, slice(-2))]) / (2.0 * spacing)
    result[along(axis, 0)] = (f[along(axis, 1)] - f[along(axis, 0)]) / spacing
    result[along(axis, -1)] = (f[along(axis, -1)] - f[along(axis, -2)]) / spacing
    return result


@implements(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    f = np.asarray(f)
    if known(edge_order) != 1 or any(np.ndim(spacing) for spacing in varargs):
        return left_to_numpy(np.gradient, f, *varargs, axis=axis, edge_order=edge_order)
    f = f.astype(np.float64) if f.dtype.kind in "iu" else f
    axes = axis_tuple(axis, f.ndim)
    spacings = varargs if len(varargs) > 1 else (varargs[0] if varargs else 1.0,) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError("invalid number of arguments")
    slopes = tuple([_slope(f, at, spacing) for at, spacing in zip(axes, spacings)])
    return slopes[0] if len(slopes) == 1 else slopes


@implements(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    y = np.asarray(y)
    if not -y.ndim <= known(axis) < y.ndim:
        raise IndexError("list assignment index out of range")
    at = axis_index(axis, y.ndim)
    if x is not None:
        dx = on_axis(np.diff(x), at, y.ndim) if np.ndim(x) == 1 else np.diff(x, axis=axis)
    return (dx * (y[along(at, slice(1, None))] + y[along(at, slice(-1))]) / 2.0).sum(axis)


def _interpolated(x: Any, rank: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    last = len(xp) - 1
    at, following = np.maximum(rank - 1, 0), np.minimum(rank, last)
    inside = _on_line(x, xp[at], fp[at], xp[following], fp[following], at == last)
    return _within_ends(x, inside, xp[0], xp[last], left, right, last > 0)


@straight
def _on_line(x: Any, x0: Any, y0: Any, x1: Any, y1: Any, is_last: Any) -> Any:
    slope = (y1 - y0) / (x1 - x0)
    value = slope * (x - x0) + y0
    value = select(value != value, slope * (x - x1) + y1, value)  # If one end is infinite, try from the other.
    return select((x0 == x) | is_last | ((value != value) & (y0 == y1)), y0, value)


@straight
def _within_ends(x: Any, inside: Any, first: Any, last: Any, left: Any, right: Any, has_several: Any) -> Any:
    return select(x > last, right, select(x < first, left, select((x != x) & has_several, x, inside)))


@implements(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    if period is not None or np.iscomplexobj(fp):
        return left_to_numpy(np.interp, x, xp, fp, left, right, period)
    if np.iscomplexobj(x) or np.iscomplexobj(xp):
        raise TypeError("the sample points cannot be complex")
    x, xp, fp = np.asarray(x, np.float64), np.asarray(xp, np.float64), np.asarray(fp, np.float64)
    if xp.ndim != 1 or fp.ndim != 1:
        raise ValueError("the sample points must be vectors")
    if len(xp) != len(fp) or (x.size and not len(xp)):
        raise ValueError("fp and xp must be of the same length, and not empty")
    if not len(xp):
        return np.empty(x.shape) if x.ndim else np.float64(0)
    low, high = fp[0] if left is None else np.float64(left), fp[-1] if right is None else np.float64(right)
    if not x.ndim:
        return unchecked(lambda: _interpolated(x[()], rank_in(xp, x[()], True), xp, fp, low, high))
    return _interpolate_each(x, xp, fp, low, high)


def _interpolate_each(x: Any, xp: Any, fp: Any, low: Any, high: Any) -> Any:
    search = searcher(xp, x, True)
    return tabulate(x.shape, np.float64, lambda *i: _interpolated(x[i], search(x[i]), xp, fp, low, high))


def _convolved(a: Any, v: Any, mode: Any, leans_right: Any) -> Any:
    if not isinstance(mode, str):
        unsupported("a convolution in a mode that is not spelled out")
    if mode not in ("full", "same", "valid") or a.ndim != 1 or v.ndim != 1:
        raise ValueError("a convolution takes two vectors, and 'full', 'same' or 'valid' as its mode")
    if not (len(a) and len(v)):
        raise ValueError("the arguments cannot be empty")
    kind = np.result_type(a, v)
    a, v = np.ascontiguousarray(a, kind), np.ascontiguousarray(v, kind)
    long, short = (v, a) if decided(len(v) > len(a)) else (a, v)
    kernel, spare = short[::-1].copy(), len(short) - 1
    before = spare if mode == "full" else 0 if mode == "valid" else spare - (spare + leans_right) // 2
    after = spare if mode == "full" else 0 if mode == "valid" else spare - before
    inner = len(long) - spare
    result = np.empty(before + inner + after, kind)
    first, last = before, before + inner
    if decided((len(kernel) > BLOCK) & (inner < BLOCK)):
        first = last = 0
    else:
        unchecked(_slide, result[first:last], long, kernel)
    for done in range(len(result) - (last - first)):  # Padding with zeros would turn an infinity into NaN.
        at = done if done < first else done + last - first
        start, lost = max(at - before, 0), max(before - at, 0)
        count = min(len(kernel) - lost, len(long) - start)
        result[at] = long[start : start + count] @ kernel[lost : lost + count]
    return result


def _slide(result: Any, signal: Any, kernel: Any) -> None:
    """Vectors run across the results. A long kernel is added up in blocks, which keeps the error small."""
    zero, is_long = result.dtype.type(0), decided(len(kernel) > BLOCK)

    def terms(i: int, start: int, stop: int) -> Any:
        total = zero
        for j in range(start, stop):
            a, b = signal[i + j], kernel[j]
            total = mul_add(a, b, total) if is_long and result.dtype.kind == "f" else total + a * b
        return total

    for i in range(len(result)):
        total = terms(i, 0, min(len(kernel), BLOCK))
        for start in range(BLOCK, len(kernel) if is_long else 0, BLOCK):
            total += terms(i, start, min(start + BLOCK, len(kernel)))
        result[i] = total


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    return _convolved(np.atleast_1d(a), np.atleast_1d(v), mode, False)


@implements(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    return _convolved(np.asarray(a), np.flip(np.atleast_1d(v)).conj(), mode, np.size(v) > np.size(a))


@implements(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    p, x = np.asarray(p), np.asarray(x)
    if p.ndim != 1:
        unsupported("`np.polyval` with coefficients that are not a vector")
    if not len(p):
        return np.zeros_like(x)
    kind = np.result_type(p, x)
    values = tabulate(x.shape, kind, lambda *i: _horner(p, kind.type(x[i])), x)
    return values if x.ndim else values[()]


def _horner(p: Any, x: Any) -> Any:
    y = x.dtype.type(0)
    for at in range(len(p)):
        y = y * x + p[at]
    return y


def _cosine_window(own: Any, mean: float, swing: float) -> Any:
    def window(M: Any) -> Any:
        if isinstance(M, (float, np.floating)):
            return left_to_numpy(own, M)
        count = whole(M)
        return (
            np.ones(max(count, 0))
            if count < 2
            else mean + swing * np.cos(np.pi * np.arange(1 - count, count, 2) / (count - 1))
        )

    return window


implements(np.hanning)(_cosine_window(np.hanning, 0.5, 0.5))
implements(np.hamming)(_cosine_window(np.hamming, 0.54, 0.46))


@implements(np.sinc)
def sinc(x: Any) -> Any:
    angle = np.pi * np.asarray(x)
    angle = np.where(angle, angle, np.finfo(angle.dtype).eps)
    return np.sin(angle) / angle
