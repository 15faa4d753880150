"""Sets, in a table that is filled and resized exactly as CPython's is, because its order can reach a result.

The method is that of Objects/setobject.c: a run of neighbouring slots, then a jump that mixes in more of the hash.
A set with no capacity stands for one with an empty table of the least size.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from burnish.boundary import DELETED, EMPTY, PRESENT
from burnish.library.containers.hashing import bits_of
from burnish.library.containers.words import (
    CAPACITY,
    EXTRA,
    FILL,
    LENGTH,
    admit,
    adopt,
    exchange,
    fresh,
    holds_nothing,
    is_a,
    item,
    mark,
    move,
    put,
    put_mark,
    read,
    reserve,
    retyped,
    search_once,
    shared,
    sibling,
    size,
    write,
)
from burnish.library.sequence_formulas import matches
from burnish.specialize.registry import MethodOf, implements

HASH, STATE = 0, 1
LEAST_SLOTS, RUN, LARGE = 8, 9, 50_000
NO_KEY = object()


def _both(*names: str) -> list[MethodOf]:
    return [MethodOf(kind, name) for kind in (set, frozenset) for name in names]


def _is_set(value: Any) -> bool:
    return is_a(value, set, frozenset)  # type: ignore[no-any-return]


def _mask(items: Any) -> int:
    return max(read(items, CAPACITY), LEAST_SLOTS) - 1


def _search(items: Any, key: Any, code: int) -> tuple[int, bool, int]:
    """The key's slot or else an empty one, whether it is the key's, and the last deleted slot on the way or -1."""
    mask, perturb, spare, found = _mask(items), bits_of(code), -1, False
    at = start = size(code & mask)
    while key is NO_KEY or read(items, CAPACITY):
        state = mark(items, at, STATE)
        if key is not NO_KEY:
            spare = at if state == DELETED else spare
            found = state == PRESENT and mark(items, at, HASH) == code and matches(item(items, at), key)
        if found or state == EMPTY:
            break
        if at < size(start) + RUN <= mask:
            at = size(at) + 1
        else:
            perturb >>= 5
            at = start = size(np.int64(perturb) + (5 * size(start) + 1) & mask)
    return at, found, spare


def _find(items: Any, key: Any, code: int) -> int:
    at, found, _ = search_once(_search, items, key, code)
    return size(at) if found else -1


@shared
def _rebuild(items: Any, least: int) -> None:
    """Move to the smallest table with more slots than this, leaving the deleted items behind."""
    old = sibling(items)
    exchange(old, items)
    reserve(items, max(1 << size(least).bit_length() % 60, LEAST_SLOTS), 0)
    write(items, EXTRA, read(old, EXTRA))
    _insert_distinct(items, old)


def _insert_distinct(empty: Any, source: Any) -> None:
    for at in _slots(source):
        move(empty, _search(empty, NO_KEY, mark(source, at, HASH))[0], source, at, 1)
    write(empty, LENGTH, len(source))
    write(empty, FILL, len(source))


def _slots(items: Any) -> Iterator[int]:
    for at in range(read(items, CAPACITY)):
        if mark(items, at, STATE) == PRESENT:
            yield at


def _roomy_size(items: Any) -> int:
    return len(items) * (2 if len(items) > LARGE else 4)


def _add(items: Any, key: Any, code: int) -> None:
    admit(items, key)
    at, found, spare = search_once(_search, items, key, code)
    if not found:
        if not read(items, CAPACITY):
            reserve(items, LEAST_SLOTS, 0)
        at = at if spare < 0 else spare
        put(items, at, key)
        put_mark(items, at, code, HASH)
        put_mark(items, at, PRESENT, STATE)
        write(items, LENGTH, len(items) + 1)
        if spare < 0:
            write(items, FILL, read(items, FILL) + 1)
            if read(items, FILL) * 5 >= _mask(items) * 3:
                _rebuild(items, _roomy_size(items))


def _discard(items: Any, key: Any, code: int) -> bool:
    at = _find(items, key, code)
    if at >= 0:
        _delete_at(items, at)
    return at >= 0


def _delete_at(items: Any, at: int) -> None:
    put_mark(items, at, DELETED, STATE)
    write(items, LENGTH, len(items) - 1)


def _hashed(iterable: Any) -> Iterator[tuple[Any, int]]:
    if _is_set(iterable):
        return ((item(iterable, at), mark(iterable, at, HASH)) for at in _slots(iterable))
    return ((key, hash(key)) for key in iterable)


def _make_room(items: Any, count: int) -> None:
    if (read(items, FILL) + count) * 5 >= _mask(items) * 3:
        _rebuild(items, (len(items) + count) * 2)


@shared
def _merge_into_unused(items: Any, other: Any) -> None:
    """Both are sets, the first with no slot in use and room enough."""
    if _mask(items) == _mask(other) and read(other, FILL) == len(other):
        reserve(items, read(other, CAPACITY), 0)
        for at in _slots(other):
            move(items, at, other, at, 1)
        write(items, LENGTH, len(other))
        write(items, FILL, len(other))
    else:
        reserve(items, _mask(items) + 1, 0)
        _insert_distinct(items, other)


def _update(items: Any, other: Any, is_new: bool = False) -> None:
    if _is_set(other):
        adopt(items, other)
        if other is items or not len(other):
            return
        _make_room(items, len(other))
        if is_new or not read(items, FILL):
            return _merge_into_unused(items, other)
    elif is_a(other, dict):
        _make_room(items, len(other))
    for key, code in _hashed(other):
        _add(items, key, code)


def _new(kind: type, iterable: Any) -> Any:
    made = fresh(set)
    _update(made, iterable, is_new=True)
    return retyped(made, kind)


@implements(set)
def set_(iterable: Any = (), /) -> Any:
    return _new(set, iterable)


@implements(frozenset)
def frozenset_(iterable: Any = (), /) -> Any:
    return iterable if is_a(iterable, frozenset) else _new(frozenset, iterable)


@implements(*_both("copy"))
def copy(items: Any) -> Any:
    return type(items)(items)


@implements(MethodOf(set, "add"))
def add(items: Any, key: Any, /) -> None:
    _add(items, key, hash(key))


def _as_key(key: Any) -> Any:
    """A set may be looked for, though it cannot be added."""
    return frozenset(key) if type(key) is set else key


@implements(*_both("__contains__"))
def contains(items: Any, key: Any) -> bool:
    key = _as_key(key)
    code = hash(key)
    if holds_nothing(items):  # It is probably about to be added.
        admit(items, key)
    return _find(items, key, code) >= 0


@implements(MethodOf(set, "discard"))
def discard(items: Any, key: Any, /) -> None:
    key = _as_key(key)
    _discard(items, key, hash(key))


@implements(MethodOf(set, "remove"))
def remove(items: Any, key: Any, /) -> None:
    wanted = _as_key(key)
    if not _discard(items, wanted, hash(wanted)):
        raise KeyError(key)


@implements(MethodOf(set, "pop"))
def pop(items: Any) -> Any:
    if not len(items):
        raise KeyError("pop from an empty set")
    at = read(items, EXTRA) & _mask(items)
    while mark(items, at, STATE) != PRESENT:
        at = (size(at) + 1) & _mask(items)
    _delete_at(items, at)
    write(items, EXTRA, size(at) + 1)
    return item(items, at)


@implements(MethodOf(set, "clear"))
def clear(items: Any) -> None:
    _take_table(items, sibling(items))


def _take_table(items: Any, other: Any) -> None:
    write(other, EXTRA, read(items, EXTRA))
    exchange(items, other)


@implements(*_both("__iter__"))
def iterate(items: Any) -> Iterator[Any]:
    return _walk(items, len(items))


def _walk(items: Any, length: int) -> Iterator[Any]:
    at = 0
    while True:
        if len(items) != length:
            raise RuntimeError("Set changed size during iteration")
        if at >= read(items, CAPACITY):
            return
        if mark(items, at, STATE) == PRESENT:
            yield item(items, at)
        at = size(at) + 1


@implements(MethodOf(set, "update"))
def update(items: Any, /, *others: Any) -> None:
    for other in others:
        _update(items, other)


@implements(*_both("union"))
def union(items: Any, /, *others: Any) -> Any:
    made = _new(set, items)
    for other in others:
        if other is not items:
            _update(made, other)
    return retyped(made, type(items))


def _intersection(items: Any, other: Any) -> Any:
    made = fresh(set)
    if other is items:
        _update(made, items, is_new=True)
        return made
    if _is_set(other):
        items, other = (other, items) if len(other) > len(items) else (items, other)
    for key, code in _hashed(other):
        if _find(items, key, code) >= 0:
            _add(made, key, code)
            if len(made) >= len(items):
                break
    return made


@implements(*_both("intersection"))
def intersection(items: Any, /, *others: Any) -> Any:
    made = items if others else _new(set, items)
    for other in others:
        made = _intersection(made, other)
    return retyped(made, type(items))


@implements(MethodOf(set, "intersection_update"))
def intersection_update(items: Any, /, *others: Any) -> None:
    _take_table(items, intersection(items, *others))


@implements(MethodOf(set, "difference_update"))
def difference_update(items: Any, /, *others: Any) -> None:
    for other in others:
        if other is items:
            clear(items)
            continue
        if _is_set(other) and len(other) >> 3 > len(items):
            other = _intersection(items, other)
        for key, code in _hashed(other):
            _discard(items, key, code)
        if read(items, FILL) - len(items) > _mask(items) >> 2:
            _rebuild(items, _roomy_size(items))


@implements(*_both("difference"))
def difference(items: Any, /, *others: Any) -> Any:
    made = fresh(set)
    if others and (_is_set(others[0]) or is_a(others[0], dict)) and len(items) >> 2 <= len(others[0]):
        for key, code in _hashed(items):
            if key not in others[0]:
                _add(made, key, code)
    else:
        _update(made, items, is_new=True)
        difference_update(made, *others[:1])
    difference_update(made, *others[1:])
    return retyped(made, type(items))


@implements(MethodOf(set, "symmetric_difference_update"))
def symmetric_difference_update(items: Any, other: Any, /) -> None:
    if other is items:
        return clear(items)
    for key, code in _hashed(other if _is_set(other) or is_a(other, dict) else set(other)):
        if not _discard(items, key, code):
            _add(items, key, code)


@implements(*_both("symmetric_difference"))
def symmetric_difference(items: Any, other: Any, /) -> Any:
    made = _new(set, other)
    symmetric_difference_update(made, items)
    return retyped(made, type(items))


@implements(*_both("isdisjoint"))
def is_disjoint(items: Any, other: Any, /) -> bool:
    return all(_find(items, key, code) < 0 for key, code in _hashed(other))


@implements(*_both("issuperset"))
def is_superset(items: Any, other: Any, /) -> bool:
    return all(_find(items, key, code) >= 0 for key, code in _hashed(other))


@implements(*_both("issubset"))
def is_subset(items: Any, other: Any, /) -> bool:
    return is_superset(other if _is_set(other) else set(other), items)


def _require_set(other: Any) -> Any:
    if not _is_set(other):
        raise TypeError("an operator on a set needs another set")
    return other


def _register_operator(name: str, method: Any, update: Any) -> None:
    @implements(*_both(f"__{name}__"))
    def apply(items: Any, other: Any) -> Any:
        return method(items, _require_set(other))

    @implements(MethodOf(set, f"__i{name}__"))
    def apply_in_place(items: Any, other: Any) -> Any:
        update(items, _require_set(other))
        return items


_register_operator("or", union, update)
_register_operator("and", intersection, intersection_update)
_register_operator("sub", difference, difference_update)
_register_operator("xor", symmetric_difference, symmetric_difference_update)


@implements(*_both("__eq__"))
def equal(items: Any, other: Any) -> bool:
    return _is_set(other) and len(items) == len(other) and is_superset(items, other)


@implements(*_both("__ge__"))
def at_least(items: Any, other: Any) -> bool:
    return len(items) >= len(_require_set(other)) and is_superset(items, other)


@implements(*_both("__gt__"))
def more_than(items: Any, other: Any) -> bool:
    return len(items) > len(_require_set(other)) and is_superset(items, other)


@implements(*_both("__le__"))
def at_most(items: Any, other: Any) -> bool:
    return at_least(_require_set(other), items)


@implements(*_both("__lt__"))
def less_than(items: Any, other: Any) -> bool:
    return more_than(_require_set(other), items)
