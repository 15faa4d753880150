"""Other ways to look at an array's memory: windows, parts, other dtypes, and one item after another."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib import stride_tricks

from burnish.dialects import buffers
from burnish.library import shapes
from burnish.library.attributes import methods
from burnish.library.blocks import along, axis_index, known, unsupported
from burnish.library.coercion import as_array, as_axis, as_dtype, as_shape, is_sequence, shape_tuple
from burnish.library.elements import reinterpreted
from burnish.specialize import Specializer, views
from burnish.specialize.registry import AttributeOf, MethodOf, implements, intrinsic, primitive
from burnish.specialize.values import (
    NONE,
    Abstract,
    Array,
    Record,
    Scalar,
    is_none,
    python_bool,
    typed_buffer,
)


@primitive(stride_tricks.sliding_window_view)
def sliding_window_view(cx: Specializer, x: Abstract, window_shape: Abstract, axis: Abstract = NONE) -> Array:
    array, windows = as_array(cx, x), as_shape(cx, window_shape)
    given = range(array.rank) if is_none(axis) else cx.items(axis) if is_sequence(axis) else [axis]
    axes = [as_axis(cx, each, array.rank) for each in given]
    if len(axes) != len(windows):
        cx.fail(ValueError, "Must provide matching length window_shape and axis")
    shape = list(array.shape)
    for at, window in zip(axes, windows):
        cx.expect("ge", window, 0, ValueError, "`window_shape` cannot contain negative values")
        cx.expect("ge", shape[at], window, ValueError, "window shape cannot be larger than input array shape")
        shape[at] = cx.add(cx.sub(shape[at], window), 1)
    view = views.view_of(cx, array, [*shape, *windows], [*array.moves, *(array.moves[at] for at in axes)])
    view.writeable = False
    return view


@primitive(*methods("view"))
def view(cx: Specializer, a: Array | Scalar, dtype: Abstract | None = None) -> Abstract:
    wanted = a.dtype if dtype is None else as_dtype(cx, dtype, float)
    if wanted == a.dtype:
        return a if isinstance(a, Scalar) else views.view_of(cx, a, a.shape, a.moves)
    if wanted.itemsize != a.dtype.itemsize or not {wanted.kind, a.dtype.kind} <= set("iuf"):
        cx.refuse("`view` is compiled only between integers and floats of one size")
    if isinstance(a, Scalar):
        return reinterpreted(cx, a, wanted)
    own = views.layout_of(cx, a)
    layout = [*a.shape, *(views.stride(cx, a, axis) for axis in range(a.rank))]
    op = buffers.View(a.buffer, views.byte_offset(cx, a), layout, type=typed_buffer(wanted, own.order, own.packing))
    return views.array_over(cx, cx.make(op), wanted, False, a.writeable)


@primitive(AttributeOf(np.ndarray, "strides"))
def strides(cx: Specializer, a: Array) -> Abstract:
    return shape_tuple([views.stride(cx, a, axis) for axis in range(a.rank)])


# It has every attribute of NumPy's own, so that one which is not compiled is refused rather than missing.
_Flags = type(
    "flagsobj",
    (),
    {name: None for name in dir(np.empty(0).flags) if not name.startswith("_")}
    | {"_fields": ("c_contiguous", "f_contiguous", "writeable")},
)


@primitive(AttributeOf(np.ndarray, "flags"))
def flags(cx: Specializer, a: Array) -> Abstract:
    orders = tuple(range(a.rank)), tuple(reversed(range(a.rank)))
    return Record(
        _Flags, (*(python_bool(shapes.is_contiguous(cx, a, order)) for order in orders), cx.lift(a.writeable))
    )


@implements(np.array_split)
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    if not isinstance(ary, np.ndarray) or not -ary.ndim <= known(axis) < ary.ndim:
        unsupported("splitting anything but an array along one of its axes")
    at = axis_index(axis, ary.ndim)
    if np.ndim(indices_or_sections):
        cuts = [0, *indices_or_sections, ary.shape[at]]
    else:
        count = operator.index(known(indices_or_sections))
        if count <= 0:
            raise ValueError("number sections must be larger than 0.")
        size, longer = divmod(ary.shape[at], count)
        cuts = [part * size + min(part, longer) for part in range(count + 1)]
    return [ary[along(at, slice(cuts[part], cuts[part + 1]))] for part in range(len(cuts) - 1)]


@implements(np.split)
def split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    if isinstance(ary, np.ndarray) and not np.ndim(indices_or_sections) and ary.shape[axis] % indices_or_sections:
        raise ValueError("array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


@implements(np.hsplit)
def hsplit(ary: Any, indices_or_sections: Any) -> Any:
    if not np.ndim(ary):
        raise ValueError("hsplit only works on arrays of 1 or more dimensions")
    return split(ary, indices_or_sections, int(np.ndim(ary) > 1))


@implements(np.vsplit)
def vsplit(ary: Any, indices_or_sections: Any) -> Any:
    if np.ndim(ary) < 2:
        raise ValueError("vsplit only works on arrays of 2 or more dimensions")
    return split(ary, indices_or_sections)


def _every_index(shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if shape:
        for first in range(shape[0]):
            for rest in _every_index(shape[1:]):
                yield (first, *rest)
    else:
        yield ()


@implements(np.ndindex)
def ndindex(*shape: Any) -> Iterator[tuple[int, ...]]:
    extents = tuple(
        [operator.index(n) for n in (shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape)]
    )
    if any(extent < 0 for extent in extents):
        raise ValueError("negative dimensions are not allowed")
    return _every_index(extents)


@implements(np.ndenumerate)
def ndenumerate(arr: Any) -> Any:
    a = np.asarray(arr)
    return ((index, a[index]) for index in _every_index(a.shape))


@primitive(AttributeOf(np.ndarray, "flat"))
def flat(cx: Specializer, a: Array) -> Abstract:
    return Record(np.flatiter, (a, cx.generator(lambda _: None)))  # The second item records whether it has been used.


@intrinsic
def _base(cx: Specializer, iterator: Record) -> Abstract:
    return iterator.items[0]


@intrinsic
def _spend(cx: Specializer, iterator: Record) -> Abstract:
    cx.iterator(iterator.items[1])
    return iterator.items[0]


def _unraveled(a: Any, position: Any) -> tuple[Any, ...]:
    if not isinstance(position, (int, np.integer)) or isinstance(position, bool):
        unsupported("indexing `flat` by anything but an integer")
    if not -a.size <= position < a.size:
        raise IndexError(f"index {int(position)} is out of bounds for size {a.size}")
    rest = int(position) + a.size * (position < 0)
    index: tuple[Any, ...] = ()
    for extent in a.shape[:0:-1]:
        rest, index = rest // extent, (rest % extent, *index)
    return (rest, *index)[: a.ndim]


@implements(MethodOf(np.flatiter, "__getitem__"))
def flat_item(iterator: Any, key: Any) -> Any:
    a = _base(iterator)
    return a.ravel()[key].copy() if isinstance(key, slice) else a[_unraveled(a, key)]


@implements(MethodOf(np.flatiter, "__setitem__"))
def set_flat_item(iterator: Any, key: Any, value: Any) -> None:
    a = _base(iterator)
    a[_unraveled(a, key)] = value


@implements(MethodOf(np.flatiter, "__iter__"))
def flat_items(iterator: Any) -> Any:
    a = _spend(iterator)
    return (a[index] for index in _every_index(a.shape))
