"""Indexing and methods of tuples, strings and tracked lists."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from burnish.ir import Value
from burnish.library import indexing, sequence_formulas
from burnish.passes.simplifier import Index
from burnish.specialize import Specializer, displays
from burnish.specialize.attributes import field_names
from burnish.specialize.families import NeedsHeap
from burnish.specialize.protocols import MAX_COLLECTED
from burnish.specialize.registry import MethodOf, primitive
from burnish.specialize.values import (
    NONE,
    Abstract,
    Array,
    Constant,
    Container,
    List,
    Record,
    Scalar,
    Tracked,
    is_none,
    is_tuple,
    python_bool,
    tuple_of,
)

MAX_WRITTEN_OUT = 32  # A loop over a longer tuple of one type stays a loop.
MAX_SELECTED = 4  # An assignment at an unknown index chooses between old and new for each of so many items.
EMPTY = tuple_of(())


def holds_items(value: Abstract) -> bool:
    return isinstance(value, List) or is_tuple(value)


def is_container(value: Abstract) -> bool:
    return isinstance(value, Tracked | Container) or is_tuple(value)


def is_plain(value: Abstract) -> bool:
    return isinstance(value, Constant) and _is_value(value.value)


def _is_value(value: Any) -> bool:
    """Whether operators on it always give the same answer, and do nothing else."""
    return value is None or type(value) in (str, bytes, int) or isinstance(value, np.dtype | type | Enum)


def same_kind(cx: Specializer, model: Abstract, items: Sequence[Abstract]) -> Abstract:
    return cx.new_list(items) if isinstance(model, List) else tuple_of(items)


def contents(cx: Specializer, value: Abstract) -> list[Abstract]:
    return list(cx.items(value))


def pick(cx: Specializer, items: Sequence[Abstract], index: Value, first: int = 0) -> Abstract:
    """`items[index - first]`, for an index that is in range."""
    if index.constant is not None or len(items) == 1:
        return items[0 if len(items) == 1 else index.constant - first]
    half = len(items) // 2
    lower, upper = partial(pick, cx, items[:half], index, first), partial(pick, cx, items[half:], index, first + half)
    return cx.branch(cx.compare("lt", index, first + half), lower, upper)


def position_in(cx: Specializer, key: Abstract, count: Index, kind: str) -> Value:
    index = cx.as_index(key, TypeError, f"{kind} indices must be integers or slices")
    if not cx.ensures(cx.affine(index) + cx.affine(count), cx.difference(count, index) - 1):
        inside = cx.both(
            cx.compare("ge", index, cx.sub(0, count)), cx.compare("lt", index, count), cx.compare("gt", count, 0)
        )
        cx.require(inside, IndexError, f"{kind} index out of range")
    return cx.select(cx.compare("lt", index, 0), cx.add(index, count), index)


def get_item(cx: Specializer, container: Abstract, key: Abstract) -> Abstract:
    is_known = holds_items(container) and (not indexing.is_slice(key) or _is_known_slice(cx, container, key))
    if not is_known:
        found = cx.special(container, "__getitem__", key)
        if not found and is_container(container):
            cx.fail(TypeError, f"'{container.python_type.__name__}' object is not subscriptable")
        return found or cx.refuse(f"indexing {container.describe()} cannot be compiled")
    items = contents(cx, container)
    if indexing.is_slice(key):
        return same_kind(cx, container, items[cx.static(key, "a slice of a tuple or a list")])
    index = position_in(cx, key, len(items), container.python_type.__name__)
    if (
        index.constant is None
        and len({item.describe() for item in items}) > 1
        and (pinned := cx.pinned(index)) is not None
    ):
        return items[pinned]
    return pick(cx, items, index)


def _is_known_slice(cx: Specializer, items: Abstract, key: Abstract) -> bool:
    """A tuple is worth a guard on the bounds, as its items may differ in type."""
    assert isinstance(key, Record)
    bounds = [part for part in key.items if not is_none(part)]
    return all(
        isinstance(bound, Scalar) and (bound.known is not None or (is_tuple(items) and bound.value in cx.examples))
        for bound in bounds
    )


def set_item(cx: Specializer, container: Abstract, key: Abstract, value: Abstract) -> Abstract:
    if container.python_type in (tuple, set, frozenset, type(None)) or is_tuple(container) or type(container) is Scalar:
        cx.fail(TypeError, f"'{container.python_type.__name__}' object does not support item assignment")
    if isinstance(container, List) and not indexing.is_slice(key):
        items = contents(cx, container)
        index = position_in(cx, key, len(items), "list assignment")
        if index.constant is not None and items[index.constant] is value:  # As after `arrays[0] += step`.
            return NONE
        if index.constant is not None or len(items) <= MAX_SELECTED:
            chosen = [
                cx.branch(cx.compare("eq", index, at), lambda: value, partial(items.__getitem__, at))
                for at in range(len(items))
            ]
            cx.change(container, tuple_of(chosen))
            return NONE
    found = cx.special(container, "__setitem__", key, value)
    return found or cx.refuse(f"this assignment into {container.describe()} cannot be compiled")


@primitive(operator.delitem)
def delete_item(cx: Specializer, container: Abstract, key: Abstract) -> Abstract:
    if not hasattr(container.python_type, "__delitem__"):
        cx.fail(TypeError, f"'{container.python_type.__name__}' object doesn't support item deletion")
    if isinstance(container, Array):
        cx.fail(ValueError, "cannot delete array elements")
    found = cx.special(container, "__delitem__", key)
    return found or cx.refuse(f"deleting from {container.describe()} cannot be compiled")


@primitive(MethodOf(List, "append"), takes_unions=True)
def append(cx: Specializer, target: List, item: Abstract) -> Abstract:
    return extend(cx, target, tuple_of([item]))


@primitive(MethodOf(List, "extend"))
def extend(cx: Specializer, target: List, items: Abstract) -> Abstract:
    if not holds_items(items):
        cx.iterate(items, lambda item: (append(cx, target, item), cx.truth(cx.lift(True)))[1], None, MAX_WRITTEN_OUT)
    elif len(longer := contents(cx, target) + contents(cx, items)) > MAX_COLLECTED:
        raise NeedsHeap([target.cell.site])
    else:
        cx.change(target, tuple_of(longer))
    return NONE


def _rearranging(name: str, counts: range, inserts: bool = False) -> None:
    """A method that keeps a list tracked, if it is given a constant position. That is how shapes are edited."""

    def call(cx: Specializer, target: List, /, *arguments: Abstract) -> Abstract:
        items, keys = contents(cx, target), arguments[: len(arguments) - inserts]
        positions = [key.known if isinstance(key, Scalar) and key.python_type is int else None for key in keys]
        if None in positions or len(arguments) not in counts or len(items) >= MAX_WRITTEN_OUT:
            raise NeedsHeap([target.cell.site])
        try:
            result = getattr(items, name)(*positions, *arguments[len(keys) :])
        except IndexError as error:
            cx.fail_like(error)
        cx.change(target, tuple_of(items))
        return result or NONE

    primitive(MethodOf(List, name), takes_unions=True)(call)


_rearranging("insert", range(2, 3), inserts=True)
_rearranging("pop", range(2))
_rearranging("reverse", range(1))
_rearranging("__delitem__", range(1, 2))


@primitive(tuple)
def tuple_(cx: Specializer, items: Abstract = EMPTY) -> Abstract:
    if items.python_type is tuple:
        return items
    return tuple_of(contents(cx, items)) if holds_items(items) else displays.sequence(cx, tuple, [items], [0])


@primitive(list)
def list_(cx: Specializer, items: Abstract = EMPTY) -> Abstract:
    return displays.sequence(cx, list, [items], [0])


@primitive(slice)
def slice_(cx: Specializer, first: Abstract, stop: Abstract | None = None, step: Abstract = NONE) -> Abstract:
    return Record(slice, (NONE, first, NONE) if stop is None else (first, stop, step))


@primitive(operator.contains)
def contains(cx: Specializer, container: Abstract, item: Abstract) -> Abstract:
    if isinstance(container, Array):
        return cx.result_of(bool, cx.use(np.any, cx.operate("eq", container, item)))
    if container.python_type is item.python_type is str and is_plain(container) and is_plain(item):
        return cx.lift(cx.static(item, "a string") in cx.static(container, "a string"))  # As in `dtype.kind in "iu"`.
    if issubclass(container.python_type, dict | set | frozenset | str) or container.python_type.__name__ == "dict_keys":
        found = cx.special(container, "__contains__", item)
        return found or cx.refuse(f"searching {container.describe()} cannot be compiled")
    if container.python_type is range and isinstance(container, Record) and item.python_type is int:
        return cx.result_of(sequence_formulas.in_range, item, *container.items)
    return cx.result_of(sequence_formulas.contains, container, item)


@primitive(MethodOf(tuple, "_replace"), takes_unions=True)
def replace(cx: Specializer, record: Record, /, **fields: Abstract) -> Abstract:
    names = field_names(record)
    if not fields.keys() <= set(names):
        cx.refuse(f"{record.describe()} has no field `{min(fields.keys() - names)}`")
    return Record(record.kind, tuple(fields.get(name, item) for name, item in zip(names, record.items)))


@primitive(MethodOf(tuple, "_asdict"))
def as_dict(cx: Specializer, record: Record, /) -> Abstract:
    return cx.new_dict(dict(zip(field_names(record), record.items)))


@primitive(MethodOf(tuple, "index"), MethodOf(list, "index"))
def index_of(cx: Specializer, items: Abstract, wanted: Abstract, /, *bounds: Abstract) -> Abstract:
    return cx.result_of(
        sequence_formulas.index_within if bounds else sequence_formulas.index_of, items, wanted, *bounds
    )


@primitive(MethodOf(tuple, "count"), MethodOf(list, "count"))
def count_of(cx: Specializer, items: Abstract, wanted: Abstract) -> Abstract:
    return cx.result_of(sequence_formulas.count_of, items, wanted)


@primitive(sequence_formulas.matches)
def matches(cx: Specializer, a: Abstract, b: Abstract) -> Abstract:
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        if a.python_type is b.python_type and a.dtype.kind in "fc":
            known = cx.either(*(cx.truth(cx.operate("eq", each, each)) for each in (a, b)))
            cx.only_if(known, "whether two NaNs are one object is not known to compiled code")
    elif a is b:
        return cx.lift(True)
    elif isinstance(a, Array) and isinstance(b, Array):
        return cx.branch(cx.truth(cx.operate("is_", a, b)), lambda: cx.lift(True), lambda: _equal(cx, a, b))
    return _equal(cx, a, b)


def _equal(cx: Specializer, a: Abstract, b: Abstract) -> Abstract:
    return python_bool(cx.truth(cx.operate("eq", a, b)))


@primitive(sequence_formulas.for_each_type)
def for_each_type(cx: Specializer, function: Abstract, *arguments: Abstract) -> Abstract:
    return cx.call(function, arguments)
