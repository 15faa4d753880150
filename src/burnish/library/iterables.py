"""Ranges, `len`, and the builtins that iterate."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from burnish.boundary import Header
from burnish.dialects import ints
from burnish.ir import Value
from burnish.library import python_numbers
from burnish.library.coercion import is_sequence
from burnish.library.sequences import MAX_WRITTEN_OUT, contents, holds_items, pick
from burnish.markers import prange
from burnish.specialize import Specializer, storage, views
from burnish.specialize.registry import primitive
from burnish.specialize.values import (
    NONE,
    Abstract,
    Array,
    Constant,
    Consumer,
    Container,
    Iterator,
    List,
    ParallelRange,
    Record,
    Scalar,
    Tracked,
    is_none,
    python_bool,
    python_int,
    tuple_of,
)


@primitive(range, takes_unions=True)
def range_(cx: Specializer, first: Abstract, stop: Abstract | None = None, step: Abstract | None = None) -> Record:
    parts = [cx.as_index(part) for part in (first, stop, step) if part is not None]
    parts = [cx.constant(0), *parts] if stop is None else parts
    parts = [*parts, cx.constant(1)][:3]
    if not cx.ensures(cx.affine(parts[2]) - 1):
        cx.require(cx.compare("ne", parts[2], 0), ValueError, "range() arg 3 must not be zero")
    return Record(range, tuple(map(python_int, parts)))


@primitive(prange, takes_unions=True)
def prange_(cx: Specializer, first: Abstract, stop: Abstract | None = None, step: Abstract | None = None) -> Abstract:
    return ParallelRange(range, range_(cx, first, stop, step).items)


def _range_count(cx: Specializer, start: Value, stop: Value, step: Value) -> Value:
    """How many items a range has, or some number that is not positive if it has none."""

    def count(near: Value, far: Value, size: Value) -> Value:
        distance = python_numbers.add(cx, far, near, -1)
        return (
            distance
            if size.constant == 1
            else cx.add(cx.floordiv(python_numbers.add(cx, distance, cx.constant(-1)), size), 1)
        )

    forward = cx.compare("gt", step, 0)
    if forward.constant:
        return count(start, stop, step)
    backward = count(stop, start, python_numbers.add(cx, cx.constant(0), step, -1))
    return backward if forward.constant == 0 else cx.select(forward, count(start, stop, step), backward)


@primitive(len)
def length(cx: Specializer, value: Abstract) -> Abstract:
    if isinstance(value, Array) and value.rank:
        return python_int(value.shape[0])
    if type(value) is Container:
        return python_int(storage.field(cx, value, Header.LENGTH))
    if isinstance(value, Tracked):
        return cx.lift(len(cx.content(value).items))
    if isinstance(value, Record) and value.kind is range:
        return python_int(cx.maximum(_range_count(cx, *map(cx.as_index, value.items)), 0))
    if isinstance(value, Constant) and isinstance(value.value, str | bytes):
        return cx.lift(len(value.value))
    if isinstance(value, Array | Scalar) or is_none(value):
        cx.fail(TypeError, f"{value.describe()} has no len()")
    if not holds_items(value):
        return cx.special(value, "__len__") or cx.refuse(f"the length of {value.describe()} cannot be compiled")
    return cx.lift(len(contents(cx, value)))


@primitive(iter)
def iter_(cx: Specializer, value: Abstract) -> Abstract:
    if isinstance(value, Iterator):
        return value
    if isinstance(value, Array) and value.rank:
        return cx.indexed(value.shape[0], partial(_row, cx, value))
    if isinstance(value, Record) and value.kind is range:
        start, stop, step = map(cx.as_index, value.items)
        if step.constant == 1:
            made = cx.indexed(stop, python_int)
            made.start = start
            return made
        return cx.indexed(_range_count(cx, start, stop, step), partial(_range_item, cx, start, stop, step))
    if holds_items(value):
        items = contents(cx, value)
        alike = len(items) > MAX_WRITTEN_OUT and all(isinstance(item, Scalar) for item in items)
        made = cx.indexed(cx.constant(len(items)), partial(pick, cx, items), fixed=not alike)
        if isinstance(value, List):
            value.iterators.append(made.fresh)
        return made
    if isinstance(value, Array | Scalar) or is_none(value):
        cx.fail(TypeError, f"{value.describe()} is not iterable")
    return cx.special(value, "__iter__") or cx.refuse(f"iterating over {value.describe()} cannot be compiled")


def _row(cx: Specializer, array: Array, index: Value) -> Abstract:
    origin = views.subscripts(cx, array, [index])
    row = views.view_of(cx, array, array.shape[1:], array.moves[1:], origin)
    return row if row.rank else views.load(cx, row, ())


def _range_item(cx: Specializer, start: Value, stop: Value, step: Value, index: Value) -> Abstract:
    if step.constant is not None:
        return python_int(cx.add(start, cx.mul(index, step)))
    item = cx.apply(ints.Add, start, cx.apply(ints.Mul, index, step))
    if cx.proves(cx.affine(step) - 1):
        cx.assume(cx.difference(item, start))
        cx.assume(cx.difference(stop, item) - 1)
    return python_int(item)


def _from_zero(cx: Specializer, iterator: Iterator) -> tuple[Value, Callable[[Value], Abstract]]:
    """The number of items, and the item at each position from 0."""
    start, stop, item = iterator.start, iterator.stop, iterator.item
    if not (start and stop and item):
        cx.refuse("a generator cannot be compiled here", "loop over it directly")
    return python_numbers.add(cx, stop, start, -1), lambda index: item(cx.add(start, index))


def _derived(cx: Specializer, count: Value, item: Callable[[Value], Abstract], *sources: Iterator) -> Iterator:
    made = cx.indexed(count, item, any(source.fixed for source in sources))
    made.sources = sources
    return made


@primitive(enumerate)
def enumerate_(cx: Specializer, iterable: Abstract, start: Abstract | None = None) -> Abstract:
    source, first = cx.iterator(iterable), cx.as_index(start) if start else cx.constant(0)
    if not source.drive:
        count, item = _from_zero(cx, source)
        return _derived(
            cx, count, lambda at: tuple_of([python_int(python_numbers.add(cx, first, at)), item(at)]), source
        )

    from burnish.library.iterator_tools import numbered

    return cx.result_of(numbered, _handed_back(cx, iterable, source), python_int(first))


def _handed_back(cx: Specializer, iterable: Abstract, source: Iterator) -> Iterator:
    """The iterator that `cx.iterator` has claimed, for something else to take its items from."""
    if isinstance(iterable, Iterator) and iterable is not source:
        return iterable
    cx.state[source.fresh] = NONE
    return source


@primitive(zip)
def zip_(cx: Specializer, *iterables: Abstract, strict: Abstract = NONE) -> Abstract:
    sources = [cx.iterator(iterable) for iterable in iterables]
    if any(source.drive for source in sources):
        from burnish.library.iterator_tools import zip_generators

        return zip_generators(cx, [_handed_back(cx, *pair) for pair in zip(iterables, sources)], strict)
    parts = [_from_zero(cx, source) for source in sources]
    count = parts[0][0] if parts else cx.constant(0)
    for other, _ in parts[1:]:
        count = cx.least(count, other)
    zipped = _derived(cx, count, lambda at: tuple_of([item(at) for _, item in parts]), *sources)
    if not cx.static(strict, "`strict`") or all(cx.same(other, count) for other, _ in parts):
        return zipped

    def drive(consume: Consumer) -> None:
        """The lengths matter only to a consumer that asks for more than the shortest has."""
        wanted = cx.new_cell(cx.lift(True))

        def forward(items: Abstract) -> Value:
            go_on = consume(items)
            cx.state[wanted] = python_bool(go_on)
            return go_on

        cx.drive(zipped, forward)
        even = cx.both(*(cx.compare("le", other, cx.maximum(count, 0)) for other, _ in parts))
        stopped = cx.negate(cx.truth(cx.state[wanted]))
        cx.require(cx.either(even, stopped), ValueError, "zip() arguments differ in length")

    return cx.generator(drive)


@primitive(reversed)
def reversed_(cx: Specializer, sequence: Abstract) -> Abstract:
    if not (is_sequence(sequence) or isinstance(sequence, Array) or sequence.python_type in (tuple, str, bytes)):
        found = cx.special(sequence, "__reversed__")
        return found or cx.refuse(f"reversing {sequence.describe()} cannot be compiled")
    source = cx.iterator(sequence)
    count, item = _from_zero(cx, source)
    return _derived(cx, count, lambda at: item(cx.sub(cx.sub(count, 1), at)), source)
