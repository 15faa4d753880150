"""The functions that NumPy runs: sorting, order statistics, sets and the long tail.

A function belongs here only if the types of its results never depend on the values or the sizes of its arrays.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from burnish.library.blocks import unsupported
from burnish.library.host_calls import delegate
from burnish.specialize import Specializer
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import Abstract, Array


def leave_to_numpy(module: Any, names: str, same_shape: bool = False, options: tuple[str, ...] = ()) -> None:
    """With `same_shape`, a result of the rank of the first argument has its shape too."""
    for name in names.split():
        function = getattr(module, name)
        primitive(function)(_caller(f"{module.__name__}.{name}", function, same_shape, options))


def _caller(name: str, function: Any, same_shape: bool, options: tuple[str, ...]) -> Callable[..., Abstract]:
    def by_numpy(cx: Specializer, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
        shape = arguments[0].shape if same_shape and arguments and isinstance(arguments[0], Array) else None
        return delegate(cx, name, function, arguments, keywords, options=options, shape=shape)

    return by_numpy


leave_to_numpy(np, "sort argsort partition argpartition isin unwrap i0", same_shape=True)
leave_to_numpy(np, "lexsort sort_complex unique unique_all unique_counts unique_inverse unique_values")
leave_to_numpy(np, "intersect1d union1d setdiff1d setxor1d median percentile quantile nanmedian")
leave_to_numpy(np, "delete insert compress extract resize vander unravel_index ravel_multi_index packbits unpackbits")
leave_to_numpy(np, "histogram2d histogram_bin_edges polyfit polyadd polysub polymul geomspace kaiser bartlett blackman")

for _name in ("argsort", "argpartition"):
    primitive(MethodOf(np.ndarray, _name))(_caller(f"numpy.{_name}", getattr(np, _name), True, ()))


@implements(MethodOf(np.ndarray, "sort"))
def sort(a: Any, axis: Any = -1, kind: Any = None) -> None:
    if axis is None:
        unsupported("sorting in place with `axis=None`")
    a[...] = np.sort(a, axis, kind)


@implements(MethodOf(np.ndarray, "partition"))
def partition(a: Any, kth: Any, axis: Any = -1) -> None:
    if axis is None:
        unsupported("partitioning in place with `axis=None`")
    a[...] = np.partition(a, kth, axis)
