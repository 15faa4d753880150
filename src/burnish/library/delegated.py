"""The functions that NumPy runs: sorting, order statistics, sets and the long tail.

A function belongs here only if the types of its results do not depend on the sizes of its arrays, nor on their
values except to be real or complex.
"""

from __future__ import annotations

import builtins
import operator
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

import numpy as np

from burnish.library import label
from burnish.library.blocks import known, left_to_numpy
from burnish.library.coercion import as_array
from burnish.library.host_calls import can_update, delegate, direct, update_by_numpy
from burnish.specialize import Specializer
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import Abstract, Array, Record

SORTING = ("sort", "argsort", "unique", "median", "percentile", "quantile")  # These are compiled for a few items.
TALLIED = ("unique", "isin", "argsort")  # And these for integers of a narrow range.


def leave_to_numpy(module: Any, names: str, same_shape: bool = False, options: tuple[str, ...] = ()) -> None:
    """With `same_shape`, a result of the rank of the first argument has its shape too."""
    for name in names.split():
        function = getattr(module, name)
        primitive(function)(_caller(f"{module.__name__}.{name}", function, same_shape, options))


def _caller(name: str, function: Any, same_shape: bool, options: tuple[str, ...]) -> Callable[..., Abstract]:
    def by_numpy(cx: Specializer, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
        shape = arguments[0].shape if same_shape and arguments and isinstance(arguments[0], Array) else None
        call: Callable[[], Abstract]
        call = partial(delegate, cx, name, function, arguments, keywords, options=options, shape=shape)
        plain = name.removeprefix("numpy.") if cx.context.target.numpy else ""
        if plain in TALLIED:
            from burnish.library.tallies import if_narrow

            call = partial(if_narrow, cx, plain, arguments, keywords, call)
        if plain in SORTING:
            from burnish.library.short_sorts import if_short

            call = partial(if_short, cx, plain, arguments, keywords, call)
        return call()

    return by_numpy


leave_to_numpy(np, "sort argsort partition argpartition isin unwrap i0", same_shape=True)
leave_to_numpy(np, "lexsort sort_complex unique unique_all unique_counts unique_inverse unique_values")
leave_to_numpy(np, "intersect1d union1d setdiff1d setxor1d median percentile quantile")
leave_to_numpy(np, "nanmedian nanpercentile nanquantile vander packbits unpackbits polydiv")
leave_to_numpy(np, "polyder polyint", options=("m",))
leave_to_numpy(np, "histogram_bin_edges polyfit polyadd polysub polymul geomspace kaiser bartlett blackman")

for _name in ("argsort", "argpartition"):
    # The method is quicker to call than the function, but tells its parameters only since NumPy 2.4.
    _method = getattr(np.ndarray if getattr(np.ndarray, _name).__text_signature__ else np, _name)
    primitive(MethodOf(np.ndarray, _name))(_caller(f"numpy.{_name}", _method, True, ()))


@implements(MethodOf(np.ndarray, "sort"))
def sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> None:
    if not can_update(a):
        a[...] = np.sort(a, operator.index(axis), kind, stable=stable)
    elif kind is None and stable is None:
        update_by_numpy("sort", a, axis)
    elif kind is None or stable is None:
        update_by_numpy("sort", a, axis, "stable" if stable else kind)
    else:
        raise ValueError("`kind` and `stable` cannot both be given")


@implements(MethodOf(np.ndarray, "partition"))
def partition(a: Any, kth: Any, axis: Any = -1) -> None:
    if can_update(a):
        update_by_numpy("partition", a, kth, axis)
    else:
        a[...] = np.partition(a, kth, operator.index(axis))


@wraps(np.histogramdd, ("__module__", "__name__"), ())
def _histogram_and_edges(*arguments: Any) -> Any:
    counts, edges = np.histogramdd(*arguments)
    return counts.copy(), *edges  # It is a view with gaps, which would take the slow way into compiled code.


@implements(np.histogramdd)
def histogramdd(sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    points = np.atleast_2d(sample.T if isinstance(sample, np.ndarray) else sample)
    columns = tuple([points[axis] for axis in builtins.range(known(len(points)))])
    counts, *edges = left_to_numpy(_histogram_and_edges, columns, bins, range, density, weights)
    return counts, edges


def real_or_complex(function: Any, views: bool = False) -> None:
    """Leave to NumPy a function whose results are complex only if the values call for it. They become a union."""
    name, compute = label(function), direct(function)

    def by_numpy(cx: Specializer, argument: Abstract, /) -> Abstract:
        kinds: list[type] = [np.ndarray]
        is_single = as_array(cx, argument).dtype.char in "fF"
        real, precision = np.dtype("f" if is_single else "d"), np.dtype("F" if is_single else "D")

        def as_complex(value: Any) -> Any:
            found = compute(value)
            if (kind := type(found)) is float:  # The polynomial with no roots.
                return False, False, np.zeros(1, precision)
            if kind is np.ndarray:
                dtype = found.dtype
                return (True, True, found) if dtype == precision else (dtype == real, False, found.astype(precision))
            kinds[0], (values, vectors) = kind, found
            if values.dtype == precision:
                return True, True, values, vectors
            return values.dtype == real, False, values.astype(precision), vectors.astype(precision)

        as_expected, is_complex, *parts = cx.items(delegate(cx, name, as_complex, [argument], {}))
        cx.only_if(cx.truth(as_expected), f"`{name}` gave a dtype that could not be foreseen")

        def real_part(array: Abstract) -> Any:
            """Those with `views` give a view of the complex result, unless they round it from double precision."""
            part = cx.attribute(array, "real")
            return (
                cx.use(np.copy, part) if isinstance(part, Array) and (part.dtype == np.float32 or not views) else part
            )

        def packed(items: Sequence[Abstract]) -> Abstract:
            return Record(kinds[0], tuple(items)) if issubclass(kinds[0], tuple) else items[0]

        return cx.branch(cx.truth(is_complex), lambda: packed(parts), lambda: packed(list(map(real_part, parts))))

    primitive(function)(by_numpy)


real_or_complex(np.roots)
real_or_complex(np.poly)


def _widening(function: Any, is_outside: Callable[[Any], Any]) -> None:
    """The function of `np.emath`, which takes every number as complex if any is outside the real domain."""

    @implements(getattr(np.emath, function.__name__))
    def on_any_number(x: Any) -> Any:
        x = np.asarray(x)
        if x.dtype.kind != "c" and np.any(is_outside(x)):
            return function(x.astype(np.complex64 if x.dtype.char in "fbBhH" else np.complex128))
        return function(x)


def _is_negative(x: Any) -> Any:
    return x < 0


def _is_beyond_one(x: Any) -> Any:
    return abs(x) > 1


for _function in (np.sqrt, np.log, np.log2, np.log10):
    _widening(_function, _is_negative)
for _inverse in (np.arccos, np.arcsin, np.arctanh):
    _widening(_inverse, _is_beyond_one)
