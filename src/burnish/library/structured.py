"""What compiles of structured arrays: their fields, indexing, iteration, copies and new ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from burnish.library import indexing, nests
from burnish.library.coercion import as_shape, shape_tuple
from burnish.library.sequences import pick, position_in
from burnish.specialize import Specializer, views
from burnish.specialize.handles import BYTE
from burnish.specialize.registry import AttributeOf, MethodOf, primitive
from burnish.specialize.structures import BYTES, FIELDS, Structured, kind_for, over, require_plain
from burnish.specialize.values import NONE, Abstract, Array, Constant, DType, Record, Scalar, is_tuple, python_int


def _dtype(value: Record) -> DType:
    kind: Any = value.kind
    return kind.dtype  # type: ignore[no-any-return]


def _arrays(value: Record) -> list[Array]:
    """The bytes, and then the fields."""
    return [each for each in value.items if isinstance(each, Array)]


def _shape(value: Record) -> Sequence[Any]:
    return _arrays(value)[BYTES].shape[:-1]


def _loaded(cx: Specializer, field: Array) -> Abstract:
    return views.view_of(cx, field, field.shape, field.moves) if field.rank else views.load(cx, field, ())


def _field(cx: Specializer, value: Record, key: Abstract) -> Array | None:
    """The one that a name picks, or for an item a constant position."""
    names, fields = _dtype(value).names or (), _arrays(value)[1:]
    if isinstance(key, Constant) and type(key.value) is str:
        if key.value not in names:
            cx.fail(ValueError, "there is no field of this name")
        return fields[names.index(key.value)]
    if value.python_type is not np.void:
        return None
    if key.python_type is not int:
        cx.refuse(f"indexing a record by {key.describe()} cannot be compiled")
    position = python_int(position_in(cx, key, len(fields), "record"))
    return fields[int(cx.static(position, "the position of a field"))]


def _selected(cx: Specializer, value: Record, keys: Sequence[Abstract], may_copy: bool = True) -> Record:
    are_plain = all(isinstance(key, Scalar | Array) or indexing.is_slice(key) for key in keys)
    copies = any(isinstance(key, Array) for key in keys)
    is_gather = may_copy and len(keys) == 1 and isinstance(keys[0], Array) and keys[0].rank > 0
    if not are_plain or (copies and not is_gather):
        cx.refuse("this index of a structured array cannot be compiled")
    if sum(map(indexing.axes_taken, keys)) > len(_shape(value)):
        cx.fail(IndexError, "too many indices for array")
    if copies:
        return _copied(cx, cx.operate("getitem", value.items[BYTES], keys[0]), _dtype(value))
    memory, *fields = (indexing.basic_view(cx, each, keys)[0] for each in _arrays(value))
    return Record(kind_for(_dtype(value), np.ndarray if memory.rank > 1 else np.void), (memory, NONE, *fields))


def _copied(cx: Specializer, memory: Any, dtype: DType) -> Record:
    return over(cx, nests.copy_of(cx, memory, order=nests.c_order(memory.rank)), dtype)


@primitive(MethodOf(Structured, "__getitem__"))
def get_item(cx: Specializer, value: Record, key: Abstract) -> Abstract:
    if field := _field(cx, value, key):
        return _loaded(cx, field)
    return indexing.with_keys(cx, key, lambda keys: _selected(cx, value, keys))


@primitive(MethodOf(Structured, "__setitem__"))
def set_item(cx: Specializer, target: Record, key: Abstract, value: Abstract) -> Abstract:
    def put(keys: Sequence[Abstract]) -> Abstract:
        part = _selected(cx, target, keys, may_copy=False)
        fields = _arrays(part)[1:]
        if isinstance(value, Record) and issubclass(value.kind, Structured) and _dtype(value) == _dtype(target):
            given: Sequence[Abstract] = value.items[FIELDS:] if part.python_type is value.python_type else ()
        else:
            given = cx.items(value) if is_tuple(value) and part.python_type is np.void else ()
        if len(given) != len(fields):
            cx.refuse(f"storing {value.describe()} into this part of a structured array cannot be compiled")
        for field, item in zip(fields, given):
            _store(cx, field, item)
        return NONE

    field = _field(cx, target, key)
    return _store(cx, field, value) if field else indexing.with_keys(cx, key, put)


def _store(cx: Specializer, field: Array, value: Abstract) -> Abstract:
    return cx.operate("setitem", field, cx.lift(... if field.rank else ()), value)


@primitive(MethodOf(Structured, "__len__"))
def length(cx: Specializer, value: Record) -> Abstract:
    return python_int(_shape(value)[0]) if _shape(value) else cx.lift(len(value.items) - FIELDS)


@primitive(MethodOf(Structured, "__iter__"))
def iterate(cx: Specializer, value: Record) -> Abstract:
    if _shape(value):
        return cx.indexed(_shape(value)[0], lambda at: _selected(cx, value, [python_int(at)]))
    fields = _arrays(value)[1:]

    def item(at: Any) -> Abstract:
        return cx.cases(pick(cx, fields, at), lambda field: _loaded(cx, field))  # type: ignore[arg-type]

    return cx.indexed(cx.constant(len(fields)), item, fixed=True)


@primitive(MethodOf(Structured, "copy"))
def copy(cx: Specializer, value: Record) -> Abstract:
    made = _copied(cx, value.items[BYTES], _dtype(value))
    return Record(value.kind, made.items)


primitive(AttributeOf(Structured, "dtype"))(lambda cx, value: Constant(_dtype(value)))
primitive(AttributeOf(Structured, "shape"))(lambda cx, value: shape_tuple(_shape(value)))
primitive(AttributeOf(Structured, "ndim"))(lambda cx, value: cx.lift(len(_shape(value))))
primitive(AttributeOf(Structured, "size"))(lambda cx, value: python_int(cx.product(_shape(value))))


def new(cx: Specializer, shape: Abstract, dtype: DType, zeroed: bool) -> Record:
    require_plain(cx, dtype)
    extents = [*as_shape(cx, shape), cx.constant(dtype.itemsize)]
    nests.check_size(cx, extents, BYTE)
    if len(extents) == 1:
        cx.refuse("a 0-d structured array cannot be compiled")
    return over(cx, nests.allocate(cx, extents, nests.c_order(len(extents)), BYTE, zeroed), dtype)
