"""Lists and tuples of any length."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from burnish.boundary import Header
from burnish.library import indexing, sequences
from burnish.library.containers.words import (
    CAPACITY,
    LENGTH,
    admit,
    adopt,
    fresh,
    is_a,
    is_stored,
    item,
    move,
    put,
    read,
    reserve,
    retyped,
    size,
    stored,
    swap,
    write,
)
from burnish.specialize import Specializer, storage
from burnish.specialize.registry import MethodOf, implements, intrinsic, primitive
from burnish.specialize.storage import MAX_LENGTH
from burnish.specialize.values import NONE, Abstract, List, Record, is_tuple, python_int, tuple_of


def _both(name: str) -> tuple[MethodOf, MethodOf]:
    return MethodOf(list, name), MethodOf(tuple, name)


@intrinsic
def position(cx: Specializer, items: Abstract, key: Abstract, what: Abstract) -> Abstract:
    length = storage.field(cx, stored(cx, items), Header.LENGTH)
    return python_int(storage.bounded(cx, sequences.position_in(cx, key, length, cx.static(what, "a message"))))


@intrinsic
def span(cx: Specializer, key: Record, length: Abstract) -> Abstract:
    """The first index of a slice, its step and its number of items."""
    return tuple_of(map(python_int, indexing.slice_bounds(cx, key, cx.as_index(length))))


@intrinsic
def as_stored(cx: Specializer, items: Abstract) -> Abstract:
    """A sequence on the heap with the same items, only to be read."""
    if not (is_tuple(items) or isinstance(items, List)):
        return items if items.python_type in (list, tuple) else cx.result_of(_listed, items)
    return storage.filled(cx, cx.site(list), cx.items(items))


def _listed(items: Any) -> Any:
    made = fresh(list)
    for each in items:
        made.append(each)
    return made


def _make_room(items: Any, needed: int) -> None:
    if needed > read(items, CAPACITY):
        length = len(items)
        reserve(items, max(needed, length + (length >> 1) + 4), length)


@primitive(*_both("__getitem__"))
def get_item(cx: Specializer, items: Abstract, key: Abstract) -> Abstract:
    if indexing.is_slice(key):
        return cx.result_of(_slice, items, key)
    index = position(cx, items, key, cx.lift(items.python_type.__name__))
    return storage.load(cx, stored(cx, items), cx.as_index(index))


def _slice(items: Any, key: slice) -> Any:
    first, step, count = span(key, len(items))
    source, made = as_stored(items), fresh(list)
    adopt(made, source)
    reserve(made, count, 0)
    write(made, LENGTH, count)
    if step == 1:
        move(made, 0, source, first, count)
    else:
        for at in range(count):
            move(made, at, source, _nth(first, step, at), 1)
    return retyped(made, type(items))


def _nth(first: int, step: int, at: int) -> int:
    return size(np.int64(first) + np.int64(step) * at)  # type: ignore[no-any-return]


@primitive(MethodOf(list, "__setitem__"), takes_unions=True)
def set_item(cx: Specializer, items: Abstract, key: Abstract, value: Abstract) -> Abstract:
    if indexing.is_slice(key):
        return cx.cases(value, lambda option: cx.result_of(_set_slice, items, key, option))
    put(cx, items, position(cx, items, key, cx.lift("list assignment")), value)
    return NONE


def _set_slice(items: Any, key: slice, values: Any) -> None:
    source = as_stored(values)[:] if is_stored(values) else as_stored(values)  # It may be the list itself.
    first, step, count = span(key, read(items, LENGTH))
    adopt(items, source)
    if step == 1:
        _resize_span(items, first, count, len(source))
        move(items, first, source, 0, len(source))
    elif count != len(source):
        raise ValueError(f"attempt to assign sequence of size {len(source)} to extended slice of size {count}")
    else:
        for at in range(count):
            move(items, _nth(first, step, at), source, at, 1)


def _resize_span(items: Any, first: int, old: int, new: int) -> None:
    first, old, length = size(first), size(old), read(items, LENGTH)
    if new > old:
        _make_room(items, length + new - old)
    move(items, first + new, items, first + old, length - first - old)
    write(items, LENGTH, length + new - old)


@implements(MethodOf(list, "__delitem__"))
def delete_item(items: Any, key: Any) -> None:
    if not isinstance(key, slice):
        return _resize_span(items, position(items, key, "list assignment"), 1, 0)
    first, step, count = span(key, read(items, LENGTH))
    if count:
        doomed = kept = min(first, _nth(first, step, count - 1))
        for at in range(kept, len(items)):
            if count and at == doomed:
                doomed, count = _nth(doomed, int(abs(np.int64(step))), 1) if count > 1 else 0, size(count) - 1
            else:
                move(items, kept, items, at, 1)
                kept = size(kept) + 1
        write(items, LENGTH, kept)
    return None


@implements(MethodOf(list, "append"), takes_unions=True)
def append(items: Any, value: Any, /) -> None:
    admit(items, value)
    length = read(items, LENGTH)
    if length == read(items, CAPACITY):
        reserve(items, length + (length >> 1) + 4, length)
    put(items, length, value)
    write(items, LENGTH, length + 1)


@implements(MethodOf(list, "extend"))
def extend(items: Any, more: Any, /) -> None:
    if not is_a(more, list, tuple):
        for value in more:
            append(items, value)
        return
    source = as_stored(more)
    length, count = read(items, LENGTH), len(source)
    adopt(items, source)
    _make_room(items, length + count)
    move(items, length, source, 0, count)
    write(items, LENGTH, length + count)


@implements(MethodOf(list, "insert"), takes_unions=True)
def insert(items: Any, index: Any, value: Any, /) -> None:
    admit(items, value)
    first = span(slice(operator.index(index), None), read(items, LENGTH))[0]
    _resize_span(items, first, 0, 1)
    put(items, first, value)


@implements(MethodOf(list, "pop"))
def pop(items: Any, index: Any = ..., /) -> Any:
    length = read(items, LENGTH)
    if not length:
        raise IndexError("pop from empty list")
    if index is ...:
        write(items, LENGTH, length - 1)
        return item(items, length - 1)
    at = position(items, index, "pop")
    value = item(items, at)
    _resize_span(items, at, 1, 0)
    return value


@implements(MethodOf(list, "remove"))
def remove(items: Any, value: Any, /) -> None:
    _resize_span(items, items.index(value), 1, 0)


@implements(MethodOf(list, "clear"))
def clear(items: Any) -> None:
    write(items, LENGTH, 0)


@implements(MethodOf(list, "copy"))
def copy(items: Any) -> Any:
    return items[:]


@implements(MethodOf(list, "reverse"))
def reverse(items: Any) -> None:
    length = read(items, LENGTH)
    for at in range(length >> 1):
        swap(items, at, length - 1 - at)


@implements(*_both("__add__"))
def concatenate(items: Any, more: Any) -> Any:
    if type(more) is not type(items):
        raise TypeError("a list can be joined only to a list, and a tuple only to a tuple")
    first, second, made = as_stored(items), as_stored(more), fresh(list)
    adopt(made, first)
    adopt(made, second)
    reserve(made, len(first) + len(second), 0)
    move(made, 0, first, 0, len(first))
    move(made, len(first), second, 0, len(second))
    write(made, LENGTH, len(first) + len(second))
    return retyped(made, type(items))


@implements(*_both("__mul__"))
def repeat(items: Any, times: Any) -> Any:
    length, times = len(items), max(operator.index(times), 0)
    if length and times > MAX_LENGTH // length:
        raise MemoryError
    source, made, total = as_stored(items), fresh(list), _nth(0, length, times)
    adopt(made, source)
    reserve(made, total, 0)
    write(made, LENGTH, total)
    at = 0
    for to in range(total):
        move(made, to, source, at if length > 1 else 0, 1)
        at = 0 if size(at) + 1 == length else at + 1
    return retyped(made, type(items))


@implements(MethodOf(list, "__imul__"))
def repeat_in_place(items: Any, times: Any) -> Any:
    items[:] = repeat(items, times)
    return items


@implements(MethodOf(list, "__iadd__"))
def extend_in_place(items: Any, more: Any) -> Any:
    items.extend(more)
    return items


def _iterate(cx: Specializer, items: Abstract, backwards: bool) -> Abstract:
    """A counted loop, unless the length is found to change while it runs."""
    container, site = stored(cx, items), cx.site("loop")
    length = storage.field(cx, container, Header.LENGTH)
    if site in cx.findings.resized_meanwhile:
        return cx.result_of(_backwards, items, python_int(length)) if backwards else cx.result_of(_forwards, items)
    made = cx.indexed(
        length, lambda at: storage.load(cx, container, cx.sub(cx.sub(length, 1), at) if backwards else at)
    )
    cx.list_loops.append((site, container.family, made.fresh))
    return made


primitive(*_both("__iter__"))(lambda cx, items: _iterate(cx, items, False))
primitive(MethodOf(list, "__reversed__"))(lambda cx, items: _iterate(cx, items, True))


def _forwards(items: Any) -> Iterator[Any]:
    at = 0
    while at < len(items):
        yield item(items, at)
        at = size(at) + 1


def _backwards(items: Any, length: int) -> Iterator[Any]:
    for at in range(length - 1, -1, -1):
        if at >= len(items):
            return
        yield item(items, at)
