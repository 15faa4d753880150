"""Arrays of a structured dtype, and their items, as records of plain arrays that view the same memory."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from burnish import boundary
from burnish.dialects import buffers
from burnish.ir import Value
from burnish.specialize import views
from burnish.specialize.handles import BYTE
from burnish.specialize.values import (
    NONE,
    Abstract,
    Array,
    DType,
    Instance,
    Record,
    StandIn,
    is_supported,
    typed_buffer,
)

if TYPE_CHECKING:
    from burnish.specialize.inputs import Inputs

BYTES, ARGUMENT, FIELDS = range(3)


class Structured(StandIn):
    """Its items are the bytes, along one more axis, then the argument that it is or None, and then each field."""

    dtype: ClassVar[DType]

    @classmethod
    def restore(cls, items: Sequence[Any]) -> Any:
        if items[ARGUMENT] is not None:
            return items[ARGUMENT]
        array = items[BYTES].view(cls.dtype)
        return array[0] if cls.stands_for is np.void else array[..., 0]


@lru_cache(maxsize=256)
def kind_for(dtype: DType, stands_for: type) -> type[Structured]:
    return type("Structured", (Structured,), {"dtype": dtype, "stands_for": stands_for, "owner": Structured})


def require_plain(cx: Inputs, dtype: DType) -> None:
    """Its fields have to be numbers, or arrays of them, that lie apart."""
    fields: Any = dtype.fields
    spans = sorted((offset, offset + own.itemsize) for own, offset, *_ in fields.values())
    are_apart = all(end <= start for (_, end), (start, _) in pairwise(spans))
    are_numbers = all(own.itemsize and is_supported(own.base) for own, *_ in fields.values())
    if not (spans and are_apart and are_numbers and dtype.type is np.void and cx.context.target.numpy):
        cx.refuse(f"an array of dtype {dtype} cannot be compiled", "pass its fields as arrays of their own")


def over(cx: Inputs, memory: Array, dtype: DType, argument: Abstract = NONE) -> Record:
    """The array whose items are the rows of `memory`."""
    shape, strides = memory.shape[:-1], views.strides(cx, memory)[:-1]
    fields: Any = dtype.fields
    arrays = [_part(cx, memory, shape, strides, *fields[name][:2]) for name in dtype.names or ()]
    return Record(kind_for(dtype, np.ndarray), (memory, argument, *arrays))


def _part(cx: Inputs, base: Array, shape: Sequence[Value], strides: Sequence[Value], own: DType, offset: int) -> Array:
    """The same part of each item. One that is itself an array adds its axes."""
    inner = np.empty((), own)
    extents, steps = [*shape, *map(cx.constant, inner.shape)], [*strides, *map(cx.constant, inner.strides)]
    order = (*(axis for axis in views.memory_order(cx, base) if axis < len(shape)), *range(len(shape), len(extents)))
    layout = typed_buffer(own.base, order, buffers.ROWS if inner.ndim else buffers.STRIDED if shape else buffers.DENSE)
    view = buffers.View(base.buffer, cx.add(views.byte_offset(cx, base), offset), (*extents, *steps), type=layout)
    return views.array_over(cx, cx.make(view), own.base, False, base.writeable)


def observe(cx: Inputs, source: boundary.Source, value: np.ndarray[Any, Any]) -> Record:
    """The parameter is the first byte of each item."""
    require_plain(cx, value.dtype)
    expected, index = boundary.ArrayOf.describe(value), len(cx.signature.inputs)
    if not value.ndim or expected.is_mapped or expected.broadcast:
        cx.refuse("a structured array that is 0-d, mapped or broadcast cannot be compiled")
    first = cx.array_input(source, value, expected, BYTE, buffers.STRIDED)
    memory = _part(cx, first, first.shape, views.strides(cx, first), np.dtype((BYTE, (value.itemsize,))), 0)
    return over(cx, memory, value.dtype, Instance(value, index))
