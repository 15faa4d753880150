"""Dicts, tracked or on the heap. A few primitives tell those apart, and every method is written once over them.

On the heap, the items are in order of insertion. The index is a table with linear probing whose slots hold one more
than an item's position. It is at most half full, and is built by the first look-up after the items have moved.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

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
    is_a,
    is_stored,
    item,
    mark,
    move,
    new_index,
    or_cpython,
    put,
    put_mark,
    put_slot,
    read,
    reserve,
    search_once,
    shared,
    shared_upkeep,
    sibling,
    size,
    slot,
    write,
)
from burnish.library.sequence_formulas import matches
from burnish.specialize import Specializer
from burnish.specialize.families import MAX_TRACKED, NeedsHeap
from burnish.specialize.registry import MethodOf, implements, intrinsic, primitive
from burnish.specialize.values import NONE, Abstract, Constant, Dict, Record, Scalar, is_tuple, keyed, tuple_of

KEY, VALUE = 0, 1
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_EMPTY: dict[Any, Any] = {}
KEYS, VALUES, ITEMS = type(_EMPTY.keys()), type(_EMPTY.values()), type(_EMPTY.items())


# Tracked dicts.


def _entries(cx: Specializer, mapping: Dict) -> dict[Any, Abstract]:
    content: Any = cx.content(mapping)
    return dict(zip(content.kind.keys, content.items))


def _is_known(key: Abstract) -> bool:
    if isinstance(key, Record):
        return is_tuple(key) and all(map(_is_known, key.items))
    return isinstance(key, Constant) or (isinstance(key, Scalar) and key.known is not None and key.known == key.known)


def _known_key(cx: Specializer, mapping: Dict, key: Abstract) -> Any:
    if not _is_known(key):
        raise NeedsHeap([mapping.cell.site])
    known = cx.static(key, "a key")
    try:
        hash(known)
    except TypeError as error:
        cx.fail_like(error)
    return known


def _change(cx: Specializer, mapping: Dict, entries: dict[Any, Abstract]) -> Abstract:
    if len(entries) > MAX_TRACKED:
        raise NeedsHeap([mapping.cell.site])
    cx.change(mapping, keyed(tuple(entries), entries.values()))
    return NONE


@intrinsic
def locate(cx: Specializer, mapping: Abstract, key: Abstract) -> Abstract:
    """The position of a key's item, or -1."""
    if not isinstance(mapping, Dict):
        return cx.result_of(_locate, mapping, key)
    keys = list(_entries(cx, mapping))
    if isinstance(key, Scalar) and all(type(each) is str for each in keys) and keys:
        return cx.lift(-1)
    return cx.lift({each: at for at, each in enumerate(keys)}.get(_known_key(cx, mapping, key), -1))


@intrinsic
def value_at(cx: Specializer, mapping: Abstract, at: Abstract) -> Abstract:
    if isinstance(mapping, Dict):
        return cx.content(mapping).items[int(cx.static(at, "a position"))]
    return cx.result_of(item, mapping, at, VALUE)


@intrinsic
def remove_at(cx: Specializer, mapping: Abstract, at: Abstract) -> Abstract:
    if not isinstance(mapping, Dict):
        return cx.result_of(_remove_at, mapping, at)
    entries = _entries(cx, mapping)
    del entries[list(entries)[cx.static(at, "a position")]]
    return _change(cx, mapping, entries)


@primitive(MethodOf(dict, "__setitem__"), takes_unions=True)
def set_item(cx: Specializer, mapping: Abstract, key: Abstract, value: Abstract) -> Abstract:
    if not isinstance(mapping, Dict):
        return cx.result_of(_set_item, mapping, key, value)
    entries, known = _entries(cx, mapping), _known_key(cx, mapping, key)
    return NONE if entries.get(known) is value else _change(cx, mapping, entries | {known: value})


def _iterate(cx: Specializer, mapping: Abstract, view: type, backwards: bool) -> Abstract:
    if not isinstance(mapping, Dict):
        length, fill = (cx.result_of(read, mapping, field) for field in (LENGTH, FILL))
        return cx.result_of(_walk, mapping, view, backwards, length, fill)
    pairs = [(cx.lift(key), value) for key, value in _entries(cx, mapping).items()][:: -1 if backwards else 1]
    made = cx.use(iter, tuple_of(tuple_of(pair) if view is ITEMS else pair[view is VALUES] for pair in pairs))
    mapping.iterators.append(made.fresh)
    return made  # type: ignore[no-any-return]


# Dicts on the heap.


def _home(own_mark: int, mask: int) -> int:
    """Floats differ in their high bits and small ints in their low ones, so both are spread."""
    bits = bits_of(own_mark)
    return size(np.int64((bits ^ bits >> 32) * GOLDEN >> 32) & mask)  # type: ignore[no-any-return]


@shared_upkeep
def _reindex(mapping: Any) -> None:
    mask = (4 << (read(mapping, CAPACITY) >> 1).bit_length() % 60) - 1
    new_index(mapping, mask + 1)
    write(mapping, EXTRA, mask)
    for entry in range(read(mapping, FILL)):
        if mark(mapping, entry):
            at = _home(mark(mapping, entry), mask)
            while slot(mapping, at):
                at = (size(at) + 1) & mask
            put_slot(mapping, at, entry + 1)


def _probe(mapping: Any, key: Any, wanted: int) -> tuple[int, int]:
    """The key's item or -1, and the slot where the search ended."""
    if not read(mapping, EXTRA):
        _reindex(mapping)
    mask = read(mapping, EXTRA)
    at = _home(wanted, mask)
    while True:
        entry = slot(mapping, at) - 1
        if entry < 0 or (mark(mapping, entry) == wanted and matches(item(mapping, entry), key)):
            return entry, at
        at = (size(at) + 1) & mask


def _locate(mapping: Any, key: Any) -> int:
    return search_once(_probe, mapping, key, ~hash(key))[0]  # type: ignore[no-any-return]


def _set_item(mapping: Any, key: Any, value: Any) -> None:
    wanted = ~hash(key)
    admit(mapping, key, KEY)
    admit(mapping, value, VALUE)
    entry, at = search_once(_probe, mapping, key, wanted)
    if entry < 0:
        if read(mapping, FILL) == read(mapping, CAPACITY):
            _grow(mapping)
        else:
            put_slot(mapping, at, read(mapping, FILL) + 1)
        entry = read(mapping, FILL)
        put_mark(mapping, entry, wanted)
        put(mapping, entry, key, KEY)
        write(mapping, FILL, entry + 1)
        write(mapping, LENGTH, len(mapping) + 1)
    put(mapping, entry, value, VALUE)


@shared
def _grow(mapping: Any) -> None:
    old = sibling(mapping)
    exchange(old, mapping)
    _fill_from(mapping, old, 2 * len(old) + 4)


def _fill_from(empty: Any, source: Any, capacity: int) -> None:
    reserve(empty, capacity, 0)
    to = 0
    for entry in range(read(source, FILL)):
        if mark(source, entry):
            move(empty, to, source, entry, 1)
            to = size(to) + 1
    write(empty, FILL, to)
    write(empty, LENGTH, to)


def _remove_at(mapping: Any, entry: int) -> None:
    put_mark(mapping, entry, 0)
    write(mapping, LENGTH, len(mapping) - 1)


def _walk(mapping: Any, view: type, backwards: bool, length: int, fill: int) -> Iterator[Any]:
    for step in range(fill + 1):
        if len(mapping) != length:
            raise RuntimeError("dictionary changed size during iteration")
        or_cpython(read(mapping, FILL) == fill, "a dict's keys are replaced while a loop runs over it")
        at = fill - 1 - step if backwards else step
        if step < fill and mark(mapping, at):
            if view is ITEMS:
                yield item(mapping, at), item(mapping, at, VALUE)
            else:
                yield item(mapping, at, VALUE if view is VALUES else KEY)


# Methods.


@implements(MethodOf(dict, "__getitem__"))
def get_item(mapping: Any, key: Any) -> Any:
    at = locate(mapping, key)
    if at < 0:
        raise KeyError(key)
    return value_at(mapping, at)


@implements(MethodOf(dict, "__contains__"))
def contains(mapping: Any, key: Any) -> Any:
    return locate(mapping, key) >= 0


@implements(MethodOf(dict, "__delitem__"))
def delete_item(mapping: Any, key: Any) -> None:
    pop(mapping, key)


@implements(MethodOf(dict, "get"))
def get(mapping: Any, key: Any, default: Any = None, /) -> Any:
    at = locate(mapping, key)
    return default if at < 0 else value_at(mapping, at)


@implements(MethodOf(dict, "setdefault"))
def set_default(mapping: Any, key: Any, default: Any = None, /) -> Any:
    if is_stored(mapping):
        admit(mapping, key, KEY)
        admit(mapping, default, VALUE)
    at = locate(mapping, key)
    if at >= 0:
        return value_at(mapping, at)
    mapping[key] = default
    return default


@implements(MethodOf(dict, "pop"))
def pop(mapping: Any, key: Any, /, *default: Any) -> Any:
    at = locate(mapping, key)
    if at < 0:
        if default:
            return default[0]
        raise KeyError(key)
    value = value_at(mapping, at)
    remove_at(mapping, at)
    return value


@implements(MethodOf(dict, "popitem"))
def pop_item(mapping: Any) -> Any:
    if not read(mapping, LENGTH):
        raise KeyError("popitem(): dictionary is empty")
    fill = last = read(mapping, FILL)
    while not mark(mapping, size(last) - 1):
        last -= 1
    last = size(last) - 1
    _remove_at(mapping, last)
    write(mapping, FILL, last)
    write(mapping, CAPACITY, read(mapping, CAPACITY) - fill + last)  # Their slots in the index stay taken.
    return item(mapping, last), item(mapping, last, VALUE)


@implements(MethodOf(dict, "clear"))
def clear(mapping: Any) -> None:
    exchange(mapping, sibling(mapping))


@implements(MethodOf(dict, "update"))
def update(mapping: Any, other: Any = (), /, **named: Any) -> None:
    for key, value in other.items() if is_a(other, dict) else other:
        mapping[key] = value
    for key, value in named.items():
        mapping[key] = value


@implements(dict, MethodOf(dict, "copy"))
def dict_(other: Any = (), /, **named: Any) -> Any:
    if is_a(other, dict) and is_stored(other) and not named:
        made = fresh(dict)
        adopt(made, other)
        _fill_from(made, other, len(other))
        return made
    made = {}
    update(made, other, **named)
    return made


@implements(dict.fromkeys)
def from_keys(keys: Any, value: Any = None, /) -> Any:
    return {key: value for key in keys}  # noqa: C420


@implements(MethodOf(dict, "__or__"))
def merged(mapping: Any, other: Any) -> Any:
    if not is_a(other, dict):
        raise TypeError("a dict can be merged only with a dict")
    return {**mapping, **other}


@implements(MethodOf(dict, "__ior__"))
def merge(mapping: Any, other: Any) -> Any:
    update(mapping, other)
    return mapping


@implements(MethodOf(dict, "__eq__"))
def equal(mapping: Any, other: Any) -> Any:
    if not is_a(other, dict) or len(mapping) != len(other):
        return False
    return all(_has_item(other, key, value) for key, value in mapping.items())


def _has_item(mapping: Any, key: Any, value: Any) -> Any:
    at = locate(mapping, key)
    return at >= 0 and matches(value_at(mapping, at), value)


# Views, which are records of their dict.


def _register_view(view: type, name: str) -> None:
    primitive(MethodOf(dict, name))(lambda cx, mapping: Record(view, (mapping,)))
    primitive(MethodOf(view, "__len__"))(lambda cx, made: cx.result_of(len, made.items[0]))
    primitive(MethodOf(view, "__iter__"))(lambda cx, made: _iterate(cx, made.items[0], view, False))
    primitive(MethodOf(view, "__reversed__"))(lambda cx, made: _iterate(cx, made.items[0], view, True))


for _view, _name in ((KEYS, "keys"), (VALUES, "values"), (ITEMS, "items")):
    _register_view(_view, _name)
primitive(MethodOf(dict, "__iter__"))(lambda cx, mapping: _iterate(cx, mapping, KEYS, False))
primitive(MethodOf(dict, "__reversed__"))(lambda cx, mapping: _iterate(cx, mapping, KEYS, True))
primitive(MethodOf(KEYS, "__contains__"))(lambda cx, keys, key: cx.result_of(contains, keys.items[0], key))
