"""`np.linalg`."""

from __future__ import annotations

from typing import Any

import numpy as np

from burnish.library import nests
from burnish.library.coercion import as_array
from burnish.library.host_calls import call_numpy
from burnish.specialize import Specializer
from burnish.specialize.registry import primitive
from burnish.specialize.values import FLOAT, Abstract, Array, DType


def _dtype(*arrays: Array) -> DType:
    return np.result_type(*(array.dtype if array.dtype.kind in "fc" else FLOAT for array in arrays))


def _matrices(cx: Specializer, a: Abstract) -> Array:
    array = as_array(cx, a)
    if array.rank < 2:
        cx.fail(np.linalg.LinAlgError, "Array must be at least two-dimensional")
    return array


def _same_shape(function: Any) -> Any:
    def call(cx: Specializer, a: Abstract) -> Abstract:
        array = _matrices(cx, a)
        return call_numpy(cx, f"linalg.{function.__name__}", function, [array], [(_dtype(array), array.shape)])[0]

    return call


for _function in (np.linalg.inv, np.linalg.cholesky):
    primitive(_function)(_same_shape(_function))


@primitive(np.linalg.solve)
def solve(cx: Specializer, a: Abstract, b: Abstract) -> Abstract:
    left, right = _matrices(cx, a), as_array(cx, b)
    shape = (*nests.broadcast_shapes(cx, [left.shape[:-2], right.shape[:-2]]), *right.shape[-2:])
    return call_numpy(cx, "linalg.solve", np.linalg.solve, [left, right], [(_dtype(left, right), shape)])[0]
