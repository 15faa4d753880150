"""Sorting, `heapq` and `bisect`."""

from __future__ import annotations

import bisect
import heapq
import operator
from collections.abc import Iterator
from typing import Any

from burnish.library.containers.words import (
    LENGTH,
    exchange,
    fresh,
    item,
    move,
    or_cpython,
    put,
    read,
    reserve,
    sibling,
    size,
    swap,
    write,
)
from burnish.library.sequence_formulas import for_each_type
from burnish.specialize import Specializer
from burnish.specialize.registry import MethodOf, implements, intrinsic, primitive
from burnish.specialize.values import NONE, Abstract, Constant, List, Scalar, is_none, is_tuple


@intrinsic
def require_total_order(cx: Specializer, key: Abstract) -> Abstract:
    """Every stable sort gives the same answer, unless two keys are neither equal nor in order."""
    if key.python_type in (set, frozenset):
        cx.refuse("sorting sets cannot be compiled")
    if isinstance(key, Scalar) and key.dtype.kind in "fc":
        or_cpython(cx, cx.operate("eq", key, key), Constant("the place of a NaN depends on the method of sorting"))
    elif issubclass(key.python_type, tuple | list):
        cx.use(_require_each, key)
    return NONE


def _require_each(keys: Any) -> None:
    for key in keys:
        require_total_order(key)


def _blank(model: Any) -> Any:
    made = sibling(model)
    reserve(made, len(model), 0)
    write(made, LENGTH, len(model))
    return made


def _merge_sort(rows: Any, key: Any, backwards: bool) -> None:
    """Bottom up. If a comparison raises, the rows are still all there."""
    count, spare, width = len(rows), _blank(rows), 1
    while width < count:
        width = size(width)
        for low in range(0, count, 2 * width):
            middle = min(size(low) + width, count)
            left, right, high = low, middle, min(middle + width, count)
            for to in range(low, high):
                takes_right = left == middle
                if not takes_right and right < high:
                    first, second = (left, right) if backwards else (right, left)
                    takes_right = bool(key(item(rows, first)) < key(item(rows, second)))
                move(spare, to, rows, right if takes_right else left, 1)
                left, right = size(left) + (not takes_right), size(right) + takes_right
        exchange(rows, spare)
        width *= 2


@implements(MethodOf(list, "sort"))
def sort(items: Any, *, key: Any = None, reverse: Any = False) -> None:
    count, backwards = read(items, LENGTH), bool(reverse)
    if key is None:
        if count > 1:
            _require_each(items)
            _merge_sort(items, lambda row: row, backwards)
        return
    rows = fresh(list)
    for at in range(count):
        rows.append((key(items[at]), at))
    or_cpython(len(items) == count, "a list changes while it is sorted")
    if count > 1:
        _require_each(rows)
        _merge_sort(rows, lambda row: row[0], backwards)
        result = _blank(items)
        for to in range(count):
            move(result, to, items, item(rows, to)[1], 1)
        exchange(items, result)


@primitive(sorted)
def sorted_(cx: Specializer, items: Abstract, /, *, key: Abstract = NONE, reverse: Abstract = NONE) -> Abstract:
    if is_none(key) and (is_tuple(items) or isinstance(items, List)):
        given = [*cx.items(items), reverse if reverse is not NONE else cx.lift(False)]
        if all(isinstance(each, Scalar) and each.known is not None for each in given):
            *numbers, backwards = (cx.static(each, "an item") for each in given)
            if not any(isinstance(number, complex) for number in numbers):
                return cx.new_list([*map(cx.lift, sorted(numbers, reverse=bool(backwards)))])
    return cx.result_of(_sorted, items, key, reverse)


def _sorted(items: Any, key: Any, reverse: Any) -> Any:
    made = fresh(list)
    made.extend(items)
    sort(made, key=key, reverse=reverse)
    return made


# These make the moves that CPython's make, so a heap ends up as the same list.


def _require_list(heap: Any) -> int:
    if type(heap) is not list:
        raise TypeError("a heap must be a list")
    return read(heap, LENGTH)  # type: ignore[no-any-return]


def _rise(heap: Any, top: int, at: int) -> None:
    rising = item(heap, at)
    while at > top:
        parent = (size(at) - 1) >> 1
        if not rising < item(heap, parent):
            break
        swap(heap, at, parent)
        at = parent


def _sink(heap: Any, top: int) -> None:
    """Down to a leaf by way of the lesser children, and then up as far as needed."""
    length, at = len(heap), top
    while at < length >> 1:
        child = 2 * size(at) + 1
        if child + 1 < length:
            child += not item(heap, child) < item(heap, child + 1)
        swap(heap, at, child)
        at = child
    _rise(heap, top, at)


@implements(heapq.heappush, takes_unions=True)
def push(heap: Any, value: Any, /) -> None:
    for_each_type(_push, heap, (value,))


def _push(heap: Any, value: tuple[Any]) -> None:
    length = _require_list(heap)
    heap.append(value[0])
    _rise(heap, 0, length)


@implements(heapq.heappop)
def pop(heap: Any, /) -> Any:
    length = _require_list(heap)
    if not length:
        raise IndexError("index out of range")
    least = item(heap, 0)
    write(heap, LENGTH, length - 1)
    if length > 1:
        move(heap, 0, heap, length - 1, 1)
        _sink(heap, 0)
    return least


@implements(heapq.heapreplace)
def replace(heap: Any, value: Any, /) -> Any:
    if not _require_list(heap):
        raise IndexError("index out of range")
    least = item(heap, 0)
    put(heap, 0, value)
    _sink(heap, 0)
    return least


@implements(heapq.heappushpop)
def push_pop(heap: Any, value: Any, /) -> Any:
    return replace(heap, value) if _require_list(heap) and item(heap, 0) < value else value


@implements(heapq.heapify)
def heapify(heap: Any, /) -> None:
    for top in range((_require_list(heap) >> 1) - 1, -1, -1):
        _sink(heap, top)


@implements(heapq.nsmallest)
def smallest(n: Any, iterable: Any, key: Any = None) -> Any:
    return _sorted(iterable, key, False)[: max(n, 0)]


@implements(heapq.nlargest)
def largest(n: Any, iterable: Any, key: Any = None) -> Any:
    return _sorted(iterable, key, True)[: max(n, 0)]


@implements(heapq.merge)
def merge(*iterables: Any, key: Any = None, reverse: Any = False) -> Iterator[Any]:
    runs = fresh(list)
    for iterable in iterables:
        runs.append(list(iterable))
    tips = [0] * len(runs)
    while True:
        best = -1
        for at, run in enumerate(runs):
            if tips[at] < len(run) and (best < 0 or _precedes(run[tips[at]], runs[best][tips[best]], key, reverse)):
                best = at
        if best < 0:
            return
        tips[best] = size(tips[best]) + 1
        yield runs[best][tips[best] - 1]


def _precedes(a: Any, b: Any, key: Any, reverse: Any) -> Any:
    first, second = (a, b) if key is None else (key(a), key(b))
    return second < first if reverse else first < second


def _bisect(items: Any, wanted: Any, low: Any, high: Any, key: Any, to_the_right: bool) -> int:
    low, high = operator.index(low), len(items) if high is None or high == -1 else operator.index(high)
    if low < 0:
        raise ValueError("lo must be non-negative")
    while low < high:
        middle = low + ((high - low) >> 1)
        probe = items[middle] if key is None else key(items[middle])
        if not wanted < probe if to_the_right else probe < wanted:
            low = size(middle) + 1
        else:
            high = middle
    return low  # type: ignore[no-any-return]


@implements(bisect.bisect_left)
def bisect_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> int:
    return _bisect(a, x, lo, hi, key, False)


@implements(bisect.bisect_right)
def bisect_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> int:
    return _bisect(a, x, lo, hi, key, True)


@implements(bisect.insort_left)
def insort_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
    a.insert(_bisect(a, x if key is None else key(x), lo, hi, key, False), x)


@implements(bisect.insort_right)
def insort_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
    a.insert(_bisect(a, x if key is None else key(x), lo, hi, key, True), x)
