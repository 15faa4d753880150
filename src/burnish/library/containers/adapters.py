"""`deque`, `defaultdict` and `Counter`, as records of the lists and dicts that do their work.

Compiled code can make, change and return them, but cannot take one from outside.
"""

from __future__ import annotations

import operator
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import Any

from burnish.library.containers.words import LENGTH, fresh, is_a, item, put, size, write
from burnish.specialize import Specializer
from burnish.specialize.registry import AttributeOf, MethodOf, implements, intrinsic, primitive
from burnish.specialize.values import Abstract, Record, StandIn, tuple_of

START, LIMIT, CHANGES = range(3)


class Deque(StandIn):
    """A list whose first items are spent, and a list of their number, the greatest length or -1, and a change count."""

    stands_for = deque

    @staticmethod
    def restore(parts: tuple[list[Any], list[int]]) -> deque[Any]:
        items, state = parts
        return deque(items[state[START] :], None if state[LIMIT] < 0 else state[LIMIT])


class DefaultDict(StandIn):
    stands_for = defaultdict

    @staticmethod
    def restore(parts: tuple[dict[Any, Any], Any]) -> defaultdict[Any, Any]:
        return defaultdict(parts[1], parts[0])


class Counts(StandIn):
    stands_for = Counter

    @staticmethod
    def restore(parts: tuple[dict[Any, int]]) -> Counter[Any]:
        return Counter(parts[0])


@intrinsic
def adapter(cx: Specializer, kind: Abstract, *parts: Abstract) -> Abstract:
    return Record(cx.static(kind, "a type"), parts)


@intrinsic
def parts_of(cx: Specializer, value: Record) -> Abstract:
    return tuple_of(value.items)


# Deques.


@implements(deque)
def deque_(iterable: Any = (), maxlen: Any = None) -> Any:
    if maxlen is not None and operator.index(maxlen) < 0:
        raise ValueError("maxlen must be non-negative")
    state = fresh(list)
    state.extend((0, -1 if maxlen is None else operator.index(maxlen), 0))
    made = adapter(Deque, _no_items(), state)
    made.extend(iterable)
    return made


def _no_items() -> Any:
    return fresh(list)


def _start(queue: Any) -> int:
    return size(item(parts_of(queue)[1], START))  # type: ignore[no-any-return]


def _changed(queue: Any, start: int) -> None:
    state = parts_of(queue)[1]
    put(state, START, start)
    put(state, CHANGES, size(item(state, CHANGES)) + 1)


@implements(MethodOf(deque, "__len__"))
def length(queue: Any) -> int:
    return size(len(parts_of(queue)[0]) - _start(queue))  # type: ignore[no-any-return]


@implements(AttributeOf(deque, "maxlen"))
def max_length(queue: Any) -> Any:
    limit = item(parts_of(queue)[1], LIMIT)
    return None if limit < 0 else limit


@implements(MethodOf(deque, "append"), takes_unions=True)
def append(queue: Any, value: Any, /) -> None:
    items, state = parts_of(queue)
    items.append(value)
    _drop_left(queue, int(0 <= item(state, LIMIT) < len(queue)))


def _drop_left(queue: Any, count: int) -> None:
    items, start = parts_of(queue)[0], _start(queue) + count
    if start > 2 * (len(items) - start) + 16:
        del items[:start]
        start = 0
    _changed(queue, start)


@implements(MethodOf(deque, "appendleft"), takes_unions=True)
def append_left(queue: Any, value: Any, /) -> None:
    (items, state), start = parts_of(queue), _start(queue)
    if not start:
        start = len(items) + 4
        items[:0] = [value] * start
    put(items, start - 1, value)
    _changed(queue, start - 1)
    if 0 <= item(state, LIMIT) < len(queue):
        write(items, LENGTH, len(items) - 1)


@implements(MethodOf(deque, "pop"))
def pop(queue: Any) -> Any:
    if not len(queue):
        raise IndexError("pop from an empty deque")
    _changed(queue, _start(queue))
    return parts_of(queue)[0].pop()


@implements(MethodOf(deque, "popleft"))
def pop_left(queue: Any) -> Any:
    if not len(queue):
        raise IndexError("pop from an empty deque")
    first = item(parts_of(queue)[0], _start(queue))
    _drop_left(queue, 1)
    return first


@implements(MethodOf(deque, "extend"))
def extend(queue: Any, iterable: Any, /) -> None:
    for value in list(iterable) if is_a(iterable, deque) else iterable:
        queue.append(value)


@implements(MethodOf(deque, "extendleft"))
def extend_left(queue: Any, iterable: Any, /) -> None:
    for value in list(iterable) if is_a(iterable, deque) else iterable:
        queue.appendleft(value)


@implements(MethodOf(deque, "clear"))
def clear(queue: Any) -> None:
    if len(queue):
        _drop_left(queue, len(queue))


@implements(MethodOf(deque, "rotate"))
def rotate(queue: Any, steps: Any = 1, /) -> None:
    steps = operator.index(steps) % max(len(queue), 1)
    for _ in range(steps if 2 * steps <= len(queue) else 0):
        queue.appendleft(queue.pop())
    for _ in range(len(queue) - steps if 2 * steps > len(queue) else 0):
        queue.append(queue.popleft())
    if len(queue) > 1:
        _changed(queue, _start(queue))


def _position(queue: Any, index: Any) -> int:
    at = operator.index(index)
    if not -len(queue) <= at < len(queue):
        raise IndexError("deque index out of range")
    return _start(queue) + size(at + len(queue) if at < 0 else at)  # type: ignore[no-any-return]


@implements(MethodOf(deque, "__getitem__"))
def get_item(queue: Any, index: Any) -> Any:
    return item(parts_of(queue)[0], _position(queue, index))


@implements(MethodOf(deque, "__setitem__"), takes_unions=True)
def set_item(queue: Any, index: Any, value: Any) -> None:
    put(parts_of(queue)[0], _position(queue, index), value)


@implements(MethodOf(deque, "__iter__"))
def iterate(queue: Any) -> Iterator[Any]:
    return _walk(queue, len(queue), item(parts_of(queue)[1], CHANGES))


def _walk(queue: Any, count: int, changes: int) -> Iterator[Any]:
    items, state = parts_of(queue)
    for at in range(count + 1):
        if item(state, CHANGES) != changes:
            raise RuntimeError("deque mutated during iteration")
        if at < count:
            yield item(items, _start(queue) + at)


# Dicts with a default.


@implements(defaultdict)
def default_dict(factory: Any = None, other: Any = (), /, **named: Any) -> Any:
    mapping = fresh(dict)
    mapping.update(other, **named)
    return adapter(DefaultDict, mapping, factory)


@implements(MethodOf(defaultdict, "__getitem__"))
def get_or_make(value: Any, key: Any) -> Any:
    mapping, factory = parts_of(value)
    if factory is not None and key not in mapping:
        mapping[key] = factory()
    return mapping[key]


@implements(Counter)
def counter(iterable: Any = None, /) -> Any:
    made = adapter(Counts, fresh(dict))
    made.update(iterable)
    return made


@implements(MethodOf(Counter, "__getitem__"))
def get_count(counts: Any, key: Any) -> Any:
    return counts.get(key, 0)


@implements(MethodOf(Counter, "__delitem__"))
def delete_count(counts: Any, key: Any) -> None:
    counts.pop(key, None)


@implements(MethodOf(Counter, "update"))
def count_more(counts: Any, iterable: Any = None, /) -> None:
    if is_a(iterable, dict):
        was_empty = not counts
        for key, count in iterable.items():
            counts[key] = count if was_empty else count + counts[key]
    elif iterable is not None:
        for key in iterable:
            counts[key] += 1


@implements(MethodOf(Counter, "most_common"))
def most_common(counts: Any, n: Any = None) -> Any:
    ranked = sorted(counts.items(), key=lambda pair: pair[1], reverse=True)
    return ranked if n is None else ranked[: max(n, 0)]


@implements(MethodOf(Counter, "total"))
def total(counts: Any) -> Any:
    return sum(counts.values())


def _forward(kind: type, name: str) -> None:
    def call(cx: Specializer, value: Record, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
        if name == "__len__":
            return cx.result_of(len, value.items[0])
        return cx.call(cx.attribute(value.items[0], name), arguments, keywords)

    primitive(MethodOf(kind, name))(call)


_SHARED = "__contains__ __iter__ __len__ __setitem__ clear get items keys pop popitem setdefault values"
for _kind, _names in ((Counter, _SHARED), (defaultdict, f"{_SHARED} __delitem__ update")):
    for _name in _names.split():
        _forward(_kind, _name)
