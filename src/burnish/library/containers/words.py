"""The primitives that reach into a container. Given a tracked one, they start again with it on the heap.

None of them checks an index.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable

from burnish.boundary import MARKS, Header
from burnish.dialects import heap
from burnish.ir import Value, i64
from burnish.passes.simplifier import Kind
from burnish.specialize import Specializer, joins, sharing, storage
from burnish.specialize.families import NeedsHeap
from burnish.specialize.registry import intrinsic, intrinsic_on_unions
from burnish.specialize.storage import Item
from burnish.specialize.values import NONE, Abstract, Constant, Container, Record, Scalar, Tracked, python_int

LENGTH, CAPACITY, FILL, EXTRA = map(int, (Header.LENGTH, Header.CAPACITY, Header.FILL, Header.EXTRA))


def stored(cx: Specializer, value: Abstract, changing: bool = False) -> Container:
    if isinstance(value, Tracked):
        raise NeedsHeap([value.cell.site])
    if not isinstance(value, Container):
        cx.refuse(f"this use of {value.describe()} cannot be compiled")
    if changing:
        value.family.root.changed = True
        cx.epoch += 1
    return value


@intrinsic
def is_stored(cx: Specializer, value: Abstract) -> Abstract:
    return cx.lift(isinstance(value, Container))


@intrinsic
def is_a(cx: Specializer, value: Abstract, *kinds: Abstract) -> Abstract:
    """`isinstance`, which also answers for a generator."""
    return cx.lift(issubclass(value.python_type, tuple(cx.static(kind, "a type") for kind in kinds)))


@intrinsic
def fresh(cx: Specializer, kind: Abstract) -> Abstract:
    """An empty container of this type."""
    chosen = cx.static(kind, "a type")
    return storage.new_at(cx, chosen, cx.site(chosen))


@intrinsic
def sibling(cx: Specializer, model: Abstract) -> Abstract:
    """An empty container of the same family."""
    container = stored(cx, model)
    return storage.new(cx, container.kind, container.family)


@intrinsic
def retyped(cx: Specializer, value: Abstract, kind: Abstract) -> Abstract:
    """A new list as a tuple, or a new set as a frozenset."""
    container = stored(cx, value)
    return Container(cx.static(kind, "a type"), container.handle, container.family)


@intrinsic
def size(cx: Specializer, number: Abstract) -> Abstract:
    """The same int, which is a length or an index, so that arithmetic on it needs no overflow checks."""
    return python_int(storage.bounded(cx, cx.as_index(number)))


@intrinsic
def read(cx: Specializer, container: Abstract, name: Abstract) -> Abstract:
    return python_int(storage.field(cx, stored(cx, container), Header(cx.static(name, "a field"))))


@intrinsic
def write(cx: Specializer, container: Abstract, name: Abstract, number: Abstract) -> Abstract:
    field = Header(cx.static(name, "a field"))
    target = stored(cx, container, changing=field is Header.LENGTH)
    if field is Header.LENGTH:
        cx.resizes(target.family)
    storage.set_field(cx, target, field, cx.as_index(number))
    return NONE


@intrinsic
def exchange(cx: Specializer, first: Abstract, second: Abstract) -> Abstract:
    """Swap all that two containers hold."""
    a, b = stored(cx, first, changing=True), stored(cx, second, changing=True)
    joins.unite(cx, a.family, b.family)
    for field in list(Header)[: storage.header_size(a.kind)]:
        ours, theirs = storage.field(cx, a, field), storage.field(cx, b, field)
        storage.set_field(cx, a, field, theirs)
        storage.set_field(cx, b, field, ours)
    return NONE


@intrinsic
def reserve(cx: Specializer, container: Abstract, capacity: Abstract, kept: Abstract) -> Abstract:
    storage.reserve(cx, stored(cx, container), cx.as_index(capacity), cx.as_index(kept))
    return NONE


# Items.


def _part(cx: Specializer, part: Abstract | None) -> int:
    return int(cx.static(part, "a part")) if part else 0


@intrinsic
def item(cx: Specializer, container: Abstract, index: Abstract, part: Abstract | None = None) -> Abstract:
    return storage.load(cx, stored(cx, container), cx.as_index(index), _part(cx, part))


@intrinsic_on_unions
def admit(cx: Specializer, container: Abstract, value: Abstract, part: Abstract | None = None) -> Abstract:
    storage.admit(cx, stored(cx, container), value, _part(cx, part))
    return NONE


@intrinsic_on_unions
def put(cx: Specializer, target: Abstract, index: Abstract, value: Abstract, part: Abstract | None = None) -> Abstract:
    storage.store(cx, stored(cx, target, changing=True), cx.as_index(index), value, _part(cx, part))
    return NONE


@intrinsic
def adopt(cx: Specializer, target: Abstract, source: Abstract) -> Abstract:
    """Make room in one container's layout for the items of another."""
    for part, moulds in enumerate(stored(cx, source).family.root.parts):
        joins.widen(cx, stored(cx, target).family, part, moulds)
    return NONE


@intrinsic
def holds_nothing(cx: Specializer, container: Abstract) -> Abstract:
    """Whether no item has been seen to go in so far."""
    return cx.lift(not stored(cx, container).family.root.parts[0])


@intrinsic
def move(cx: Specializer, target: Abstract, to: Abstract, source: Abstract, at: Abstract, count: Abstract) -> Abstract:
    """Copy some items, with their marks. The target has adopted the source."""
    a, b = stored(cx, target, changing=True), stored(cx, source)
    first, start, number = map(cx.as_index, (to, at, count))
    into, out_of = Item(cx, a, first), Item(cx, b, start)
    if a.family.root.parts != b.family.root.parts:

        def convert(offset: Value) -> None:
            new, old = cx.add(first, offset), cx.add(start, offset)
            for word in range(MARKS.get(a.kind, 0)):
                Item(cx, a, new).put(into.layout.pointers + word, Item(cx, b, old).get(out_of.layout.pointers + word))
            for part in range(len(a.family.root.parts)):
                storage.store(cx, a, new, storage.load(cx, b, old, part), part)

        cx.loop((0, number), convert)
    elif number.constant == 1:
        for word, value in enumerate([out_of.get(word) for word in range(into.layout.stride)]):
            into.put(word, value)
    else:
        cx.insert(heap.Copy(into.items, into.start, out_of.items, out_of.start, cx.mul(number, into.layout.stride)))
    return NONE


@intrinsic
def swap(cx: Specializer, container: Abstract, first: Abstract, second: Abstract) -> Abstract:
    a, b = (Item(cx, stored(cx, container, changing=True), cx.as_index(index)) for index in (first, second))
    for word in range(a.layout.stride):
        ours, theirs = a.get(word), b.get(word)
        a.put(word, theirs)
        b.put(word, ours)
    return NONE


@intrinsic
def mark(cx: Specializer, container: Abstract, index: Abstract, which: Abstract | None = None) -> Abstract:
    place = Item(cx, stored(cx, container), cx.as_index(index))
    return python_int(place.get(place.layout.pointers + _part(cx, which)))


@intrinsic
def put_mark(
    cx: Specializer, container: Abstract, index: Abstract, number: Abstract, which: Abstract | None = None
) -> Abstract:
    place = Item(cx, stored(cx, container, changing=True), cx.as_index(index))
    place.put(place.layout.pointers + _part(cx, which), cx.as_index(number))
    return NONE


# A dict's index.


@intrinsic
def new_index(cx: Specializer, container: Abstract, slots: Abstract) -> Abstract:
    storage.set_field(cx, stored(cx, container), Header.INDEX, cx.insert(heap.New(cx.as_index(slots), (), 1, 0)).result)
    return NONE


def _slot(cx: Specializer, container: Abstract, index: Abstract) -> tuple[Value, ...]:
    owner = stored(cx, container)
    return storage.zone(cx, owner, storage.SLOTS), storage.field(cx, owner, Header.INDEX), cx.as_index(index)


@intrinsic
def slot(cx: Specializer, container: Abstract, index: Abstract) -> Abstract:
    return python_int(storage.bounded(cx, cx.insert(heap.Load(*_slot(cx, container, index), type=i64)).result))


@intrinsic
def put_slot(cx: Specializer, container: Abstract, index: Abstract, number: Abstract) -> Abstract:
    cx.insert(heap.Store(*_slot(cx, container, index), cx.as_index(number)))
    return NONE


# Sharing work.


def shared(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a helper once and call it. It takes containers and ints, and changes what the first container holds."""

    def call(cx: Specializer, first: Abstract, *others: Abstract) -> Abstract:
        return sharing.call(cx, function, [stored(cx, first, changing=True), *others])  # type: ignore[arg-type]

    return intrinsic(call)


def shared_upkeep(function: Callable[..., None]) -> Callable[..., None]:
    """The same for one that no program can tell has run."""

    def call(cx: Specializer, container: Abstract) -> Abstract:
        return sharing.call(cx, function, [stored(cx, container)])  # type: ignore[arg-type]

    return intrinsic(call)


def identity(value: Abstract) -> Hashable:
    """Equal for two keys that are sure to be the same."""
    if isinstance(value, Record):
        return value.kind, *map(identity, value.items)
    return (value.dtype, value.parts) if isinstance(value, Scalar) else value


def remembered(cx: Specializer, key: Hashable, compute: Callable[[], Abstract]) -> Abstract:
    found: Abstract | None = cx.recall(key)
    if found is None:
        found = compute()
        cx.remember(key, found)
    return found


@intrinsic
def search_once(cx: Specializer, search: Constant, container: Abstract, key: Abstract, code: Abstract) -> Abstract:
    """`search(container, key, code)`. The look-ups in `if k in d: d[k] += 1` are one, as nothing changes meanwhile."""
    loop = next((scope for scope in reversed(cx.scopes) if scope.kind is Kind.LOOP), None)
    question = (search.value, stored(cx, container).handle, identity(key), loop, cx.epoch)
    return remembered(cx, question, lambda: cx.call(search, [container, key, code]))


@intrinsic
def or_cpython(cx: Specializer, condition: Abstract, reason: Abstract) -> Abstract:
    """Unless the condition holds, CPython has to finish the call."""
    cx.only_if(cx.truth(condition), cx.static(reason, "a reason"))
    return NONE
