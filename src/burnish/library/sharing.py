"""Questions about arrays that do not look at their items: what they can be cast to, and whether they share memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from burnish.library.coercion import as_array, is_sequence, shape_tuple
from burnish.library.conversions import at_compile_time
from burnish.specialize import Specializer, views
from burnish.specialize.registry import primitive
from burnish.specialize.values import BOOL, Abstract, Array, Constant, Scalar, is_none, python_int, tuple_of

for _function in (np.isdtype, np.min_scalar_type):
    primitive(_function)(at_compile_time(_function))


@primitive(np.can_cast)
def can_cast(cx: Specializer, from_: Abstract, to: Abstract, casting: Abstract | None = None) -> Abstract:
    typed = isinstance(from_, Array) or (isinstance(from_, Scalar) and not from_.python)
    source = cx.attribute(from_, "dtype") if typed else from_
    return at_compile_time(np.can_cast)(cx, source, to, casting or Constant("safe"))


@primitive(np.iterable)
def iterable(cx: Specializer, y: Abstract) -> Abstract:
    if not (isinstance(y, Array | Scalar) or is_sequence(y) or is_none(y)):
        cx.refuse(f"`np.iterable` of {y.describe()} cannot be compiled")
    return cx.lift(y.rank > 0 if isinstance(y, Array) else is_sequence(y))


def _placed(start: int, shape: Sequence[int], strides: Sequence[int], itemsize: int) -> Any:
    """An array at a made-up address, whose items are never read. NumPy 2.1.0 would copy those of a void dtype."""
    interface = {"data": (2**40 + start, True), "shape": shape, "strides": strides, "typestr": f"S{itemsize}"}
    return np.asarray(type("Place", (), {"__array_interface__": interface | {"version": 3}})())


def _asker(question: Callable[..., bool]) -> Callable[..., Abstract]:
    def by_numpy(cx: Specializer, a: Abstract, b: Abstract, /) -> Abstract:
        from burnish.library.host_calls import Expected, call_numpy

        def ask(function: Callable[..., bool], arguments: Sequence[Abstract]) -> Abstract:
            return call_numpy(cx, f"numpy.{question.__name__}", function, arguments, [Expected(BOOL, None, True)])[0]

        arrays = [as_array(cx, each) for each in (a, b)]
        roots, offsets = zip(*(views.root(cx, each) for each in arrays))
        if all(root in cx.array_inputs for root in roots):
            return ask(question, arrays)
        if not all(root in cx.array_inputs or views.is_new(root) for root in roots):
            cx.refuse("whether these arrays share memory cannot be compiled")
        if roots[0] is not roots[1]:
            return cx.lift(False)
        # An array that compiled code has made may never be given an address of its own.
        places = [
            (python_int(offset), *map(shape_tuple, (each.shape, views.strides(cx, each))), cx.lift(each.dtype.itemsize))
            for each, offset in zip(arrays, offsets)
        ]
        return ask(lambda a, b: question(_placed(*a), _placed(*b)), [tuple_of(place) for place in places])

    return by_numpy


primitive(np.shares_memory)(_asker(np.shares_memory))
primitive(np.may_share_memory)(_asker(np.may_share_memory))
