"""Functions of sampled data: slopes, areas, interpolation, convolution, windows and padding."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from burnish.library.blocks import (
    along,
    axis_index,
    axis_tuple,
    known,
    on_axis,
    tabulate,
    unchecked,
    unsupported,
    whole,
)
from burnish.library.counting import rank_in
from burnish.specialize.registry import implements


def _slope(f: Any, axis: int, spacing: Any) -> Any:
    if np.ndim(spacing):
        unsupported("`np.gradient` with coordinates")
    if f.shape[axis] < 2:
        raise ValueError("Shape of array too small to calculate a numerical gradient")
    result = np.empty_like(f)
    result[along(axis, slice(1, -1))] = (f[along(axis, slice(2, None))] - f[along(axis, slice(-2))]) / (2.0 * spacing)
    result[along(axis, 0)] = (f[along(axis, 1)] - f[along(axis, 0)]) / spacing
    result[along(axis, -1)] = (f[along(axis, -1)] - f[along(axis, -2)]) / spacing
    return result


@implements(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None) -> Any:
    f = np.asarray(f)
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


def _interpolated(x: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    last = len(xp) - 1
    if x > xp[last]:
        return right
    if x < xp[0]:
        return left
    if x != x:
        return x if last else fp[0]
    at = np.maximum(rank_in(xp, x, True) - 1, 0)
    if at == last or xp[at] == x:
        return fp[at]
    slope = (fp[at + 1] - fp[at]) / (xp[at + 1] - xp[at])
    value = slope * (x - xp[at]) + fp[at]
    if value != value:  # One end is infinite, so try from the other.
        value = slope * (x - xp[at + 1]) + fp[at + 1]
    return fp[at] if (value != value) & (fp[at] == fp[at + 1]) else value


@implements(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    x, xp, fp = np.asarray(x, np.float64), np.asarray(xp, np.float64), np.asarray(fp, np.float64)
    if xp.ndim != 1 or fp.ndim != 1:
        raise ValueError("the sample points must be vectors")
    if len(xp) != len(fp) or (x.size and not len(xp)):
        raise ValueError("fp and xp must be of the same length, and not empty")
    if not len(xp):
        return np.empty(x.shape) if x.ndim else np.float64(0)
    low, high = fp[0] if left is None else np.float64(left), fp[-1] if right is None else np.float64(right)
    if not x.ndim:
        return unchecked(_interpolated, x[()], xp, fp, low, high)
    return tabulate(x.shape, np.float64, lambda *i: _interpolated(x[i], xp, fp, low, high))


def _convolved(a: Any, v: Any, mode: Any, leans_right: Any) -> Any:
    if mode not in ("full", "same", "valid") or a.ndim != 1 or v.ndim != 1:
        unsupported("a convolution of anything but two vectors in a mode that is spelled out")
    if not (len(a) and len(v)):
        raise ValueError("the arguments cannot be empty")
    kind = np.result_type(a, v)
    a, v = np.array(a, kind), np.array(v, kind)
    long, short = (v, a) if len(v) > len(a) else (a, v)
    kernel, spare = short[::-1].copy(), len(short) - 1
    before = spare if mode == "full" else 0 if mode == "valid" else spare - (spare + leans_right) // 2
    after = spare if mode == "full" else 0 if mode == "valid" else spare - before
    inner = len(long) - spare
    result = np.empty(before + inner + after, kind)
    result[before : before + inner] = sliding_window_view(long, len(kernel)) @ kernel
    for lost in range(1, before + 1):  # Padding with zeros would turn an infinity into NaN.
        result[before - lost] = long[: len(kernel) - lost] @ kernel[lost:]
    for lost in range(1, after + 1):
        result[before + inner + lost - 1] = long[inner + lost - 1 :] @ kernel[: len(kernel) - lost]
    return result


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
    y = np.zeros_like(x) * x + p[0]
    for coefficient in p[1:]:
        y = y * x + coefficient
    return y


def _cosine_window(mean: float, swing: float) -> Any:
    def window(M: Any) -> Any:
        count = whole(M)
        return (
            np.ones(max(count, 0))
            if count < 2
            else mean + swing * np.cos(np.pi * np.arange(1 - count, count, 2) / (count - 1))
        )

    return window


implements(np.hanning)(_cosine_window(0.5, 0.5))
implements(np.hamming)(_cosine_window(0.54, 0.46))


@implements(np.sinc)
def sinc(x: Any) -> Any:
    angle = np.pi * np.asarray(x)
    angle = np.where(angle, angle, np.finfo(angle.dtype).eps)
    return np.sin(angle) / angle


def _pairs(given: Any, rank: int) -> Any:
    """What is given for the start and for the end of each axis."""
    if np.ndim(given) == 0:
        return ((given, given),) * rank
    if np.ndim(given) > 2 or not isinstance(given, (tuple, list)):
        unsupported("padding that is not given as numbers or pairs")
    rows = [given] if np.ndim(given) == 1 else given
    if len(rows) not in (1, rank) or len(rows[0]) not in (1, 2):
        raise ValueError("the padding does not match the number of axes")
    return tuple([(row[0], row[-1]) for row in rows]) * (rank if len(rows) == 1 else 1)


def _folded(positions: Any, count: int, mode: str) -> Any:
    """For positions outside an axis, those inside that they copy."""
    if mode == "edge":
        return np.clip(positions, 0, count - 1)
    if mode == "wrap":
        return positions % count
    period = max(2 * count - 2, 1) if mode == "reflect" else 2 * count
    phase = positions % period
    return np.where(phase < count, phase, period - phase - (mode == "symmetric"))


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = None) -> Any:
    a = np.asarray(array)
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric") or not a.ndim:
        unsupported("padding in this mode")
    if np.asarray(pad_width).dtype.kind != "i":
        raise TypeError("`pad_width` must be of integral type.")
    widths = [(int(before), int(after)) for before, after in _pairs(pad_width, a.ndim)]
    if any(before < 0 or after < 0 for before, after in widths) or (mode != "constant" and constant_values is not None):
        raise ValueError("index can't contain negative values, and only constant padding takes values")
    shape = [before + count + after for count, (before, after) in zip(a.shape, widths)]
    result = np.empty(shape, a.dtype, "C" if a.flags.c_contiguous or not a.flags.f_contiguous else "F")
    result[tuple([slice(width[0], width[0] + count) for count, width in zip(a.shape, widths)])] = a
    values = _pairs(0 if constant_values is None else constant_values, a.ndim)
    for axis, (before, after) in enumerate(widths):
        count = a.shape[axis]
        if mode != "constant" and not count and before + after:
            raise ValueError("can't extend an empty axis using modes other than 'constant' or 'empty'")
        for side, (start, stop) in enumerate(((-before, 0), (count, count + after))):
            border = along(axis, slice(before + start, before + stop))
            if mode == "constant":
                result[border] = np.asarray(values[axis][side])[()]
            else:
                result[border] = result[along(axis, before + _folded(np.arange(start, stop), count, mode))]
    return result
