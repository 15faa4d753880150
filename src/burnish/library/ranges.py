"""Evenly spaced numbers."""

import operator
from typing import Any

import numpy as np

from burnish.library import nests
from burnish.library.blocks import known, on_axis, tabulate, unsupported
from burnish.specialize import Specializer
from burnish.specialize.registry import implements, primitive
from burnish.specialize.values import INT, NONE, Abstract, Scalar, is_none


def _number(given: Any) -> Any:
    return given[()] if isinstance(given, np.ndarray) else given


@primitive(np.arange)
def arange(
    cx: Specializer, start: Abstract | None = None, stop: Abstract = NONE, step: Abstract = NONE, dtype: Abstract = NONE
) -> Abstract:
    """Counting up by one between Python ints is so usual that it is spared the compiling of the general form."""
    start = start or cx.lift(0)
    bounds = (cx.lift(0), start) if is_none(stop) else (start, stop)
    if not (
        is_none(step) and is_none(dtype) and all(type(each) is Scalar and each.python_type is int for each in bounds)
    ):
        return cx.result_of(_arange, start, stop, step, dtype)
    first, shape = cx.as_index(bounds[0]), [cx.as_index(cx.use(len, cx.use(range, *bounds)))]
    nests.check_size(cx, shape, INT)
    return nests.new_map(cx, shape, (0,), INT, lambda indices: Scalar(INT, (cx.add(first, indices[0]),)))


def _arange(start: Any, stop: Any, step: Any, dtype: Any) -> Any:
    if stop is None:
        start, stop = 0, start
    start, stop, step = _number(start), _number(stop), 1 if step is None else _number(step)
    kind = np.result_type(np.asarray(start), np.asarray(stop), np.asarray(step), np.intp)
    if kind.kind == "c" or np.ndim(start) or np.ndim(stop) or np.ndim(step):
        unsupported("`np.arange` of anything but real numbers")
    if step == 0:
        _ = (stop - start) / step  # It raises for Python's own numbers.
        raise ValueError("arange: cannot compute length")
    if kind.kind == "f":
        span = np.ceil((stop - start) / step)
        if not abs(span) < 2.0**62:
            raise ValueError("arange: cannot compute length")
        count = max(int(span), 0)
    elif isinstance(start, (int, np.int64)) and isinstance(stop, (int, np.int64)):
        count = len(range(start, stop, step))
    else:
        count = len(range(0, stop - start, step))  # The difference wraps in a narrow dtype, as it does for NumPy.
    wanted = kind if dtype is None else np.dtype(dtype)
    first, second = wanted.type(start), wanted.type(start + step)
    delta = second - first  # NumPy steps by the difference of the first two items, in the result's own dtype.
    if wanted.kind != "f":
        return tabulate(count, wanted, lambda i: first + np.int64(i).astype(wanted) * delta)
    return tabulate(count, wanted, lambda i: first if i == 0 else second if i == 1 else first + i * delta)


@implements(np.linspace)
def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: Any = True, retstep: Any = False, dtype: Any = None, axis: Any = 0
) -> Any:
    num = operator.index(num)
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    gaps = num - 1 if endpoint else num
    sample = _between_arrays if np.ndim(start) or np.ndim(stop) else _between_numbers
    samples, step = sample(start, stop, num, gaps, endpoint)
    samples = np.moveaxis(samples, 0, axis) if known(axis) else samples
    if dtype is not None:
        samples = (np.floor(samples) if np.dtype(dtype).kind in "iu" else samples).astype(dtype, copy=False)
    return (samples, step if gaps > 0 else np.nan) if known(retstep) else samples


def _between_arrays(start: Any, stop: Any, num: int, gaps: int, endpoint: Any) -> tuple[Any, Any]:
    ends = [end if np.isscalar(end) else np.asarray(end) for end in (start, stop)]
    kind = np.result_type(*ends, 0.0)
    first, last = np.positive(start, dtype=kind), np.positive(stop, dtype=kind)
    span = last - first
    step = span / max(gaps, 1)
    places = on_axis(np.arange(num).astype(kind), 0, span.ndim + 1)
    samples = (places / max(gaps, 1) * span if np.any(step == 0) else places * step) + first
    if endpoint and num > 1:
        samples[-1] = last
    return samples, step


def _between_numbers(start: Any, stop: Any, num: int, gaps: int, endpoint: Any) -> tuple[Any, Any]:
    kind = np.result_type(start, stop, 0.0)
    first, last = kind.type(start), kind.type(stop)
    span = last - first
    step = span / max(gaps, 1)

    def sample(i: int) -> Any:
        if endpoint and i == gaps and gaps > 0:
            return last
        at = kind.type(i)
        return (at / max(gaps, 1) * span if step == 0 else at * step) + first

    return tabulate(num, kind, sample), step


@implements(np.logspace)
def logspace(
    start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0, dtype: Any = None, axis: Any = 0
) -> Any:
    if np.ndim(base):
        unsupported("`np.logspace` with several bases")
    powers = np.power(base, linspace(start, stop, num, endpoint, axis=axis))
    return powers if dtype is None else powers.astype(dtype, copy=False)
