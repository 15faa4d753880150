"""Containers on the heap: making them, and moving objects into and out of their items.

`burnish.boundary` gives the layout of a container. Within an item the handles come first, then the marks that a dict
or a set keeps, then the other words. The alternatives of a union share their words, after one for the tag.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from burnish.boundary import MARKS, Form, Header
from burnish.declaring import NamedTuple
from burnish.dialects import heap
from burnish.dialects.buffers import DENSE, STRIDED
from burnish.ir import Type, Value, i1, i64
from burnish.passes.simplifier import Index
from burnish.specialize import joins, views
from burnish.specialize.control import Diverges
from burnish.specialize.families import Family, NeedsHeap, Site
from burnish.specialize.joins import ArrayMould, ContainerMould, Fixed, Mould, Moulds, RecordMould, ScalarMould
from burnish.specialize.values import (
    NONE,
    Abstract,
    Array,
    Constant,
    Container,
    Record,
    Scalar,
    Tracked,
    Union,
    element_type,
    part_count,
    typed_buffer,
)

if TYPE_CHECKING:
    from burnish.specialize.inputs import Inputs

MAX_LENGTH = 2**56  # No machine has room for more, and sums of a few lengths need no overflow check.

WORDS, POINTERS, SLOTS = range(len(Header), len(Header) + 3)  # The zones after those of the header's fields.
_ZONE_GROUPS: dict[type, int] = {dict: 1, set: 2, frozenset: 2}


class Place(NamedTuple):
    """Within an item: the next handle, and the next word of any other type."""

    pointer: int
    word: int

    def past(self, size: Place) -> Place:
        return Place(self.pointer + size.pointer, self.word + size.word)


class Layout(NamedTuple):
    stride: int
    pointers: int
    places: list[Place]  # Of the parts.


def _size(moulds: Moulds) -> Place:
    sizes = [_size_of_one(mould) for mould in moulds] or [Place(0, 0)]
    return Place(max(size.pointer for size in sizes), max(size.word for size in sizes) + (len(sizes) > 1))


def _size_of_one(mould: Mould) -> Place:
    if isinstance(mould, RecordMould):
        return _places(mould.items, Place(0, 0))[-1]
    if isinstance(mould, ScalarMould):
        return Place(0, part_count(mould.dtype))
    return Place(int(not isinstance(mould, Fixed)), 0)


def _places(parts: Sequence[Moulds], start: Place) -> list[Place]:
    """Where each part starts, and last where they end."""
    places = [start]
    for part in parts:
        places.append(places[-1].past(_size(part)))
    return places


def layout(kind: type, family: Family) -> Layout:
    root = family.root
    root.relied_on = True
    pointers = sum(_size(part).pointer for part in root.parts)
    *places, end = _places(root.parts, Place(0, pointers + MARKS.get(kind, 0)))
    return Layout(max(end.word, 1), pointers, places)


# The header.


def header_size(kind: type) -> int:
    return len(Header) if kind in MARKS else int(Header.FILL)


def new(cx: Inputs, kind: type, family: Family) -> Container:
    """An empty container."""
    made = cx.insert(heap.New(cx.constant(1), (), header_size(kind), int(Header.LENGTH)))
    return Container(kind, made.result, family)


def new_at(cx: Inputs, kind: type, site: Site) -> Container:
    return new(cx, kind, cx.findings.family(site, 1 + (kind is dict)))


def filled(cx: Inputs, site: Site, items: Sequence[Abstract], kind: type = list) -> Container:
    made = new_at(cx, kind, site)
    for item in items:
        admit(cx, made, item)
    if items:
        reserve(cx, made, len(items))
        set_field(cx, made, Header.LENGTH, cx.constant(len(items)))
    for position, item in enumerate(items):
        store(cx, made, position, item)
    return made


def zone(cx: Inputs, container: Container, number: int) -> Value:
    return cx.constant(int(number) + (SLOTS + 1) * _ZONE_GROUPS.get(container.kind, 0), heap.zone)


def field(cx: Inputs, container: Container, name: Header) -> Value:
    kind = heap.handle if name < Header.LENGTH else i64
    value = cx.insert(heap.Load(zone(cx, container, name), container.handle, cx.constant(name), type=kind)).result
    return bounded(cx, value) if kind is i64 else value


def set_field(cx: Inputs, container: Container, name: Header, value: Value) -> None:
    cx.insert(heap.Store(zone(cx, container, name), container.handle, cx.constant(name), value))


def bounded(cx: Inputs, count: Value) -> Value:
    """Learn that a number is a length, or an index into something."""
    cx.assume(cx.affine(count))
    cx.assume(-cx.affine(count) + MAX_LENGTH)
    return count


def reserve(cx: Inputs, container: Container, capacity: Index, kept: Index = 0) -> None:
    """Give a container new room for its items, and move the first few there."""
    stride, pointers, _ = layout(container.kind, container.family)
    items, zero = cx.insert(heap.New(cx.index(capacity), (), stride, pointers)).result, cx.constant(0)
    if cx.index(kept) is not zero:
        cx.insert(heap.Copy(items, zero, field(cx, container, Header.ITEMS), zero, cx.mul(kept, stride)))
    set_field(cx, container, Header.ITEMS, items)
    set_field(cx, container, Header.CAPACITY, cx.index(capacity))


# Items.


class Item:
    """The words of one item, which must be within the container's capacity."""

    def __init__(self, cx: Inputs, container: Container, index: Index) -> None:
        self.cx, self.container = cx, container
        self.layout = layout(container.kind, container.family)
        self.items = field(cx, container, Header.ITEMS)
        self.start = cx.mul(index, self.layout.stride)

    def _place(self, word: int) -> tuple[Value, Value, Value]:
        number = POINTERS if word < self.layout.pointers else WORDS
        return zone(self.cx, self.container, number), self.items, self.cx.add(self.start, word)

    def get(self, word: int, kind: Type = i64) -> Value:
        kind = heap.handle if word < self.layout.pointers else kind
        return self.cx.insert(heap.Load(*self._place(word), type=kind)).result

    def put(self, word: int, value: Value) -> None:
        self.cx.insert(heap.Store(*self._place(word), value))

    def read(self, moulds: Moulds, place: Place) -> Abstract:
        cx = self.cx
        if not moulds:  # Nothing is ever stored here.
            raise Diverges
        if len(moulds) == 1:
            return self._read_one(moulds[0], place)
        tag, options = self.get(place.word), [partial(self._read_one, each, place.past(Place(0, 1))) for each in moulds]
        if not joins.holds_arrays(moulds):
            return Union(tag, tuple(option() for option in options))
        numbers = tuple(map(Constant, options))  # An array may be unpacked only if it is there.
        return cx.cases(Union(tag, numbers), lambda chosen: options[numbers.index(chosen)]())

    def _read_one(self, mould: Mould, place: Place) -> Abstract:
        if isinstance(mould, ScalarMould):
            words = range(place.word, place.word + part_count(mould.dtype))
            return Scalar(mould.dtype, tuple(self.get(word, element_type(mould.dtype)) for word in words), mould.python)
        if isinstance(mould, RecordMould):
            return Record(mould.kind, tuple(map(self.read, mould.items, _places(mould.items, place))))
        if isinstance(mould, ContainerMould):
            return Container(mould.kind, self.get(place.pointer), mould.family)
        if isinstance(mould, Fixed):
            return mould.value
        buffer, whole = self.cx.insert(heap.Unpack(self.get(place.pointer), types=(mould.layout, i1))).results
        array = views.array_over(self.cx, buffer, mould.dtype, whole, mould.writeable)
        array.born, array.mapped = None, mould.mapped
        return array

    def write(self, moulds: Moulds, place: Place, value: Abstract) -> None:
        def write_option(option: Abstract) -> Abstract:
            position = joins.position_in(self.cx, moulds, option)
            if len(moulds) > 1:
                self.put(place.word, self.cx.constant(position))
            self._write_one(moulds[position], place.past(Place(0, len(moulds) > 1)), option)
            return NONE

        self.cx.cases(value, write_option)

    def _write_one(self, mould: Mould, place: Place, value: Abstract) -> None:
        if isinstance(value, Scalar):
            for word, part in enumerate(value.parts, place.word):
                self.put(word, part)
        elif isinstance(value, Record) and isinstance(mould, RecordMould):
            for arguments in zip(mould.items, _places(mould.items, place), value.items):
                self.write(*arguments)
        elif isinstance(value, Container):
            self.put(place.pointer, value.handle)
        elif isinstance(value, Array):
            self.put(place.pointer, self.cx.insert(heap.Pack(*joins.flatten(self.cx, value, (mould,)))).result)


def load(cx: Inputs, container: Container, index: Index, part: int = 0) -> Abstract:
    item = Item(cx, container, index)
    return item.read(container.family.root.parts[part], item.layout.places[part])


def store(cx: Inputs, container: Container, index: Index, value: Abstract, part: int = 0) -> None:
    admit(cx, container, value, part)
    item = Item(cx, container, index)
    item.write(container.family.root.parts[part], item.layout.places[part], value)


def admit(cx: Inputs, container: Container, value: Abstract, part: int = 0) -> None:
    """Make room in the layout for objects like this one. Doing so before the layout is used saves a restart."""
    joins.widen(cx, container.family, part, storable(cx, joins.moulds_of(cx, value)))


def storable(cx: Inputs, moulds: Moulds) -> Moulds:
    """The same moulds, with nothing in them that belongs to one attempt."""

    def convert(mould: Mould) -> Mould:
        if isinstance(mould, ArrayMould):
            packing = DENSE if mould.layout.packing == DENSE else STRIDED
            kind = typed_buffer(mould.dtype, mould.layout.order, packing)
            return mould._replace(layout=kind, shape=(None,) * len(mould.shape))
        if isinstance(mould, RecordMould):
            return mould._replace(items=tuple(storable(cx, item) for item in mould.items))
        if isinstance(mould, Fixed) and isinstance(mould.value, Tracked):
            raise NeedsHeap([mould.value.cell.site])
        if isinstance(mould, Fixed) and not isinstance(mould.value, Constant):
            cx.refuse(f"keeping this {mould.value.describe()} in a container of any length cannot be compiled")
        return mould

    return tuple(map(convert, moulds))


# Forms.

Sharing = Callable[[Family], tuple[int, bool] | None]


def form_of(cx: Inputs, kind: type, family: Family, sharing: Sharing, around: tuple[Family, ...] = ()) -> Form:
    root = family.root
    if root in around:
        cx.refuse("a container that may nest to any depth cannot enter or leave compiled code")

    def of_part(moulds: Moulds, place: Place) -> Form:
        if len(moulds) == 1:
            return of_one(moulds[0], place)
        return ("at", place.word, ("choice", *(of_one(mould, place.past(Place(0, 1))) for mould in moulds)))

    def of_one(mould: Mould, place: Place) -> Form:
        if isinstance(mould, ScalarMould):
            return ("at", place.word, cx.export(Scalar(mould.dtype, (), mould.python), [], []))
        if isinstance(mould, RecordMould):
            return ("tuple", cx.maker_of(mould.kind), *map(of_part, mould.items, _places(mould.items, place)))
        if isinstance(mould, ContainerMould):
            return ("at", place.pointer, form_of(cx, mould.kind, mould.family, sharing, (*around, root)))
        if isinstance(mould, Fixed):
            return cx.export(mould.value, [], [])
        if mould.mapped and sharing(root):
            cx.refuse("a container that may hold a `np.memmap` cannot leave compiled code", "use `np.asarray`")
        array = ("array", mould.dtype.str, mould.layout.rank, mould.writeable)
        return ("at", place.pointer, ("packed", array, mould.layout.order, mould.layout.packing))

    stride, pointers, places = layout(kind, root)
    what = cx.findings.assigned.get(kind) or kind.__name__
    return ("container", what, sharing(root), stride, pointers, *map(of_part, root.parts, places))
