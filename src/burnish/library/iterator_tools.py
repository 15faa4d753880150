"""`next`, `itertools` and `functools.reduce`. Each iterator is a generator, so that it can be resumed."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from collections.abc import Iterator as Items
from typing import Any

import numpy as np

from burnish.specialize import Specializer, displays, exceptions, resuming, storage
from burnish.specialize.joins import ContainerMould, RecordMould
from burnish.specialize.registry import implements, intrinsic, primitive
from burnish.specialize.values import (
    NONE,
    POISON,
    Abstract,
    Array,
    Constant,
    Container,
    Iterator,
    is_tuple,
    python_bool,
    tuple_of,
)

NOTHING = object()


@primitive(next, takes_unions=True)
def next_(cx: Specializer, iterator: Abstract, default: Abstract | None = None, /) -> Abstract:
    found, item = cx.items(cx.use(step, iterator))
    return cx.branch(cx.truth(found), lambda: item, lambda: default or exceptions.throw(cx, cx.lift(StopIteration)))


@intrinsic
def step(cx: Specializer, iterator: Abstract) -> Abstract:
    """Whether there is another item, and then that item."""
    if not isinstance(iterator, Iterator):
        if hasattr(iterator.python_type, "__next__"):
            cx.refuse("an iterator from outside cannot be compiled", "pass an array")
        cx.fail(TypeError, f"'{iterator.python_type.__name__}' object is not an iterator")
    found, item = resuming.advance(cx, iterator)
    return tuple_of([python_bool(found), item])


@intrinsic
def _step_all(cx: Specializer, iterators: Abstract) -> Abstract:
    """How many in a row had another item, and then the items if all did."""

    def take(rest: Sequence[Abstract], items: Sequence[Abstract]) -> Abstract:
        if not rest:
            return tuple_of([cx.lift(len(items)), tuple_of(items)])
        found, item = cx.items(cx.use(step, rest[0]))
        stop = tuple_of([cx.lift(len(items)), POISON])
        return cx.branch(cx.truth(found), lambda: take(rest[1:], [*items, item]), lambda: stop)

    return take(cx.items(iterators), [])


def zip_generators(cx: Specializer, iterators: Sequence[Iterator], strict: Abstract) -> Abstract:
    """One generator runs as a loop if it is used nowhere else, and the others are asked for an item at a time."""
    looped = [at for at, each in enumerate(iterators) if each.drive and cx.state[each.fresh] is NONE]
    if cx.static(strict, "`strict`") or not looped or iterators.count(iterators[looped[0]]) > 1:
        return cx.result_of(_zip_in_steps, tuple_of(iterators), cx.static(strict, "`strict`"))
    at = next((at for at in looped if not resuming.is_easily_resumed(iterators[at])), looped[0])
    return cx.result_of(_zip_around, tuple_of(iterators[:at]), iterators[at], tuple_of(iterators[at + 1 :]))


def _zip_around(before: tuple[Any, ...], middle: Iterable[Any], after: tuple[Any, ...]) -> Items[Any]:
    count, first = _step_all(before)
    if count < len(before):
        return
    for item in middle:
        count, last = _step_all(after)
        if count < len(after):
            return
        yield (*first, item, *last)
        count, first = _step_all(before)
        if count < len(before):
            return


def _zip_in_steps(iterators: tuple[Any, ...], strict: bool) -> Items[Any]:
    while True:
        count, items = _step_all(iterators)
        if count < len(iterators):
            if strict and (count > 0 or _has_more(iterators[1:])):
                raise ValueError("zip() arguments differ in length")
            return
        yield items


def _has_more(iterators: tuple[Any, ...]) -> bool:
    return any(step(each)[0] for each in iterators)


@primitive("<spread>", takes_unions=True)
def spread(cx: Specializer, callee: Constant, items: Abstract, is_unpacked: Abstract) -> Abstract:
    """`callee(*items)`, if it can take any number of them and that is not a small constant. Otherwise None."""
    if not (callee.value is zip or callee.value is itertools.chain):
        return NONE
    if not isinstance(items, Array) and displays.are_few(cx, [items]):
        return NONE
    if isinstance(items, Array) and (items.rank < 2 or items.shape[0].constant is not None):
        return NONE
    rows = cx.use(list, items)
    if callee.value is itertools.chain:
        return cx.result_of(chain_from, rows)
    if not isinstance(rows, Container):
        return cx.call(callee, cx.items(rows))
    kinds = rows.family.root.parts[0]
    rows.family.root.relied_on = True
    if any(isinstance(kind, ContainerMould) and kind.kind not in (list, tuple) for kind in kinds):
        cx.refuse("`zip` of any number of sets or dicts cannot be compiled")
    row = kinds[0] if len(kinds) == 1 and cx.static(is_unpacked, "a flag") else None
    if isinstance(row, RecordMould) and issubclass(row.kind, tuple):
        return _named_columns(cx, rows, len(row.items))
    return cx.result_of(_columns, rows)


def _named_columns(cx: Specializer, rows: Container, count: int) -> Abstract:
    """For `xs, ys = zip(*pairs)`, where each column keeps a type of its own."""
    cx.expect("ge", cx.as_index(cx.use(len, rows)), 1, ValueError, "not enough values to unpack")
    columns = [storage.new_at(cx, tuple, cx.site(tuple, at)) for at in range(count)]
    cx.use(_deal, rows, tuple_of(Container(list, each.handle, each.family) for each in columns))
    return tuple_of(columns)


def _deal(rows: list[tuple[Any, ...]], columns: tuple[list[Any], ...]) -> None:
    for row in rows:
        for column, item in zip(columns, row):
            column.append(item)


def _columns(rows: list[Any]) -> Items[tuple[Any, ...]]:
    at = 0
    while rows and all(at < len(row) for row in rows):
        yield tuple([row[at] for row in rows])
        at += 1


def numbered(items: Iterable[Any], number: int) -> Items[tuple[int, Any]]:
    for item in items:
        yield number, item
        number += 1


@implements(functools.reduce)
def reduce(function: Callable[[Any, Any], Any], items: Iterable[Any], initial: Any = NOTHING, /) -> Any:
    for item in items:
        initial = _combined(function, initial, item)
    return _present(initial)


@intrinsic
def _combined(cx: Specializer, function: Abstract, total: Abstract, item: Abstract) -> Abstract:
    return item if getattr(total, "value", None) is NOTHING else cx.call(function, [total, item])


@intrinsic
def _present(cx: Specializer, total: Abstract) -> Abstract:
    if getattr(total, "value", None) is NOTHING:
        cx.fail(TypeError, "reduce() of empty iterable with no initial value")
    return total


@implements(itertools.repeat)
def repeat(object: Any, times: int | None = None) -> Items[Any]:
    return _forever(object) if times is None else (object for _ in range(times))


def _forever(item: Any) -> Items[Any]:
    while True:
        yield item


@implements(itertools.count)
def count(start: Any = 0, step: Any = 1) -> Items[Any]:
    while True:
        yield start
        start = start + step


@implements(itertools.cycle)
def cycle(iterable: Any, /) -> Items[Any]:
    return _cycle(_pool(iterable, False))


def _cycle(pool: Any) -> Items[Any]:
    while len(pool):
        yield from pool


@implements(itertools.chain)
def chain(*iterables: Iterable[Any]) -> Items[Any]:
    return chain_from(iterables)


@implements(itertools.chain.from_iterable)
def chain_from(iterables: Iterable[Iterable[Any]], /) -> Items[Any]:
    for items in iterables:
        yield from items


@implements(itertools.islice)
def islice(iterable: Iterable[Any], /, *bounds: int | None) -> Items[Any]:
    part = slice(*bounds)
    start = 0 if part.start is None else operator.index(part.start)
    stride = 1 if part.step is None else operator.index(part.step)
    if (start < 0) | (stride < 1) | (part.stop is not None and operator.index(part.stop) < 0):
        raise ValueError("the bounds of islice() must be None or not negative, and its step positive")
    return _islice(iterable, start, None if part.stop is None else max(start, operator.index(part.stop)), stride)


def _islice(items: Iterable[Any], wanted: int, stop: int | None, stride: int) -> Items[Any]:
    if stop == 0:
        return
    taken = 0
    for item in items:
        if taken == wanted:
            yield item
            wanted += stride
        taken += 1  # noqa: SIM113
        if taken == stop:
            return


@implements(itertools.accumulate)
def accumulate(iterable: Iterable[Any], func: Any = None, *, initial: Any = None) -> Items[Any]:
    total = NOTHING if initial is None else initial
    if initial is not None:
        yield initial
    for item in iterable:
        total = _combined(operator.add if func is None else func, total, item)
        yield total


@implements(itertools.pairwise)
def pairwise(iterable: Iterable[Any], /) -> Items[tuple[Any, Any]]:
    last = NOTHING
    for item in iterable:
        if last is not NOTHING:
            yield _present(last), item
        last = item


@implements(itertools.zip_longest)
def zip_longest(*iterables: Iterable[Any], fillvalue: Any = None) -> Items[tuple[Any, ...]]:
    return _longest(tuple([iter(each) for each in iterables]), fillvalue)


def _longest(iterators: tuple[Any, ...], filler: Any) -> Items[tuple[Any, ...]]:
    while True:
        steps = tuple([step(each) for each in iterators])
        if not any(found for found, _ in steps):
            return
        yield tuple([item if found else filler for found, item in steps])


@implements(itertools.starmap)
def starmap(function: Callable[..., Any], iterable: Iterable[Any], /) -> Items[Any]:
    return (function(*arguments) for arguments in iterable)


@implements(itertools.takewhile)
def takewhile(predicate: Callable[[Any], Any], iterable: Iterable[Any], /) -> Items[Any]:
    for item in iterable:
        if not predicate(item):
            return
        yield item


@implements(itertools.dropwhile)
def dropwhile(predicate: Callable[[Any], Any], iterable: Iterable[Any], /) -> Items[Any]:
    dropping = True
    for item in iterable:
        dropping = dropping and bool(predicate(item))
        if not dropping:
            yield item


@implements(itertools.filterfalse)
def filterfalse(function: Any, iterable: Iterable[Any], /) -> Items[Any]:
    return (item for item in iterable if not (item if function is None else function(item)))


@implements(itertools.compress)
def compress(data: Iterable[Any], selectors: Iterable[Any]) -> Items[Any]:
    return _selected(zip(data, selectors))


def _selected(pairs: Iterable[tuple[Any, Any]]) -> Items[Any]:
    return (item for item, selected in pairs if selected)


@intrinsic
def _pool(cx: Specializer, items: Abstract, at_once: Abstract) -> Abstract:
    """A sequence of the items, that later changes to the iterable do not reach."""
    if is_tuple(items) or items.python_type is range:
        return items
    if not cx.static(at_once, "a flag"):
        cx.refuse("`cycle` can be compiled only for a tuple or a range", "index with `%`")
    if isinstance(items, Array) and items.rank:
        return items if items.rank > 1 else cx.result_of(np.copy, items)  # Rows are views.
    return cx.result_of(list, items)


@implements(itertools.product)
def product(*iterables: Iterable[Any], repeat: int = 1) -> Items[tuple[Any, ...]]:
    return _product(tuple([_pool(each, True) for each in iterables]) * _known(repeat))


@intrinsic
def _known(cx: Specializer, count: Abstract) -> Abstract:
    known = cx.static(count, "the length of the tuples")
    if known < 0:
        cx.fail(ValueError, "the length of the tuples cannot be negative")
    return cx.lift(operator.index(known))


def _product(pools: tuple[Any, ...]) -> Items[tuple[Any, ...]]:
    """The first pool is the outermost loop."""
    if not pools:
        yield ()
        return
    for item in pools[0]:
        for rest in _product(pools[1:]):
            yield (item, *rest)


def _choices(pool: Any, length: int, start: int, gap: int) -> Items[tuple[Any, ...]]:
    """Each item lies at least `gap` places after the one before."""
    if length == 0:
        yield ()
        return
    for at in range(start, len(pool)):
        item = pool[at]
        for rest in _choices(pool, length - 1, at + gap, gap):
            yield (item, *rest)


@implements(itertools.combinations)
def combinations(iterable: Iterable[Any], r: int) -> Items[tuple[Any, ...]]:
    return _choices(_pool(iterable, True), _known(r), 0, 1)


@implements(itertools.combinations_with_replacement)
def combinations_with_replacement(iterable: Iterable[Any], r: int) -> Items[tuple[Any, ...]]:
    return _choices(_pool(iterable, True), _known(r), 0, 0)


def _orders(pool: Any, length: int, used: tuple[int, ...]) -> Items[tuple[Any, ...]]:
    if length == 0:
        yield ()
        return
    for at in range(len(pool)):
        if at not in used:
            item = pool[at]
            for rest in _orders(pool, length - 1, (*used, at)):
                yield (item, *rest)


@implements(itertools.permutations)
def permutations(iterable: Iterable[Any], r: int | None = None) -> Items[tuple[Any, ...]]:
    pool = _pool(iterable, True)
    return _orders(pool, _known(len(pool) if r is None else r), ())
