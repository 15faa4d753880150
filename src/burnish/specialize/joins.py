"""Carry objects across a join of control flow. A join never changes a value: where types differ it keeps a tag.

A *mould* says what all the objects that meet have in common. The rest goes through the join as IR values.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NoReturn

from burnish.declaring import NamedTuple
from burnish.dialects import heap
from burnish.dialects.buffers import DENSE, ROWS, STRIDED, BufferType, Shaped
from burnish.errors import UnsupportedError
from burnish.ir import FloatType, Type, Value, i1, i64
from burnish.specialize import views
from burnish.specialize.families import Family, NeedsHeap, Site
from burnish.specialize.numbers import cast_part
from burnish.specialize.speculation import Speculator
from burnish.specialize.values import (
    POISON,
    Abstract,
    Array,
    Constant,
    Container,
    DType,
    Exit,
    Local,
    Mapped,
    Record,
    Scalar,
    Tracked,
    Union,
    element_type,
    part_count,
    same_constant,
    typed_buffer,
)

MAX_OPTIONS = 12
MAX_KNOWN = 64
MAX_NESTED_UNIONS = 4
PACKINGS = (DENSE, ROWS, STRIDED)
GROWING_TEXT: Site = (str,)  # Once this is found, CPython makes each string at once.
MIXED_ITEMS = "mixed items"  # Tags the site of a call that makes an array of numbers whose types vary.


class NeedsAnotherWay(NeedsHeap):
    """What a site names is to be compiled in a costlier way. If it already is, the `refusal` stands."""

    def __init__(self, site: Site, refusal: UnsupportedError) -> None:
        super().__init__([site])
        self.refusal = refusal


class Fixed:
    """The same object on every path."""

    __slots__ = ("value",)

    def __init__(self, value: Abstract) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fixed):
            return False
        a, b = self.value, other.value
        return a is b or (isinstance(a, Constant) and isinstance(b, Constant) and same_constant(a.value, b.value))


class ScalarMould(NamedTuple):
    dtype: DType
    python: bool


class ArrayMould(NamedTuple):
    dtype: DType
    layout: BufferType
    writeable: bool
    shape: tuple[Value | None, ...]  # The extents that are the same on every path.
    mapped: Mapped | None = None


class RecordMould(NamedTuple):
    kind: type
    items: tuple[Moulds, ...]


class ContainerMould:
    __slots__ = ("family", "kind")

    def __init__(self, kind: type, family: Family) -> None:
        self.kind = kind
        self.family = family

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ContainerMould) and self.kind is other.kind and self.family.root is other.family.root


Mould = Fixed | ScalarMould | ArrayMould | RecordMould | ContainerMould
Moulds = tuple[Mould, ...]  # The alternatives. There are none for a value that never arrives.


def moulds_of(build: Speculator, value: Abstract) -> Moulds:
    if isinstance(value, Scalar):
        return (ScalarMould(value.dtype, value.python),)
    if isinstance(value, Array):
        return (ArrayMould(value.dtype, views.layout_of(build, value), value.writeable, value.shape, value.mapped),)
    if isinstance(value, Record):
        return (RecordMould(value.kind, tuple(moulds_of(build, item) for item in value.items)),)
    if isinstance(value, Union):
        return tuple(mould for option in value.options for mould in moulds_of(build, option))
    if isinstance(value, Container):
        return (ContainerMould(value.kind, value.family),)
    return () if value is POISON else (Fixed(value),)


def is_plain(moulds: Moulds) -> bool:
    """Whether they refer to no IR value and no object of this compilation."""
    return all(
        isinstance(mould, ScalarMould | ContainerMould)
        or (isinstance(mould, Fixed) and isinstance(mould.value, Constant))
        or (isinstance(mould, RecordMould) and all(map(is_plain, mould.items)))
        for mould in moulds
    )


def is_constant(moulds: Moulds) -> bool:
    return len(moulds) == 1 and isinstance(moulds[0], Fixed) and isinstance(moulds[0].value, Constant)


def within(moulds: Moulds) -> list[Mould]:
    """These moulds and those of their records' items, at any depth."""
    found = list(moulds)
    for mould in found:
        found += [inner for item in mould.items for inner in item] if isinstance(mould, RecordMould) else ()
    return found


def holds_arrays(moulds: Moulds) -> bool:
    return any(isinstance(mould, ArrayMould) for mould in within(moulds))


def tracked_in(moulds: Moulds) -> list[Tracked]:
    return [each.value for each in within(moulds) if isinstance(each, Fixed) and isinstance(each.value, Tracked)]


def confined(build: Speculator, moulds: Moulds, keep_extents: bool = True) -> Moulds:
    """The same moulds, without the extents that belong to a block which has been closed."""

    def confine(mould: Mould) -> Mould:
        if isinstance(mould, ArrayMould):
            shape = (each if each and keep_extents and build.is_available(each) else None for each in mould.shape)
            return mould._replace(shape=tuple(shape))
        if isinstance(mould, RecordMould):
            return mould._replace(items=tuple(confined(build, item, keep_extents) for item in mould.items))
        return mould

    return tuple(map(confine, moulds))


def _alternative(mould: Mould) -> object:
    """Equal for moulds that merge into one alternative."""
    if isinstance(mould, ArrayMould):
        return mould.dtype.str, mould.layout.order, mould.writeable, mould.mapped
    if isinstance(mould, RecordMould):
        return mould.kind, len(mould.items)
    if isinstance(mould, ContainerMould):
        return mould.kind
    return (mould.dtype.str, mould.python) if isinstance(mould, ScalarMould) else mould


def join(build: Speculator, first: Moulds, second: Moulds) -> Moulds:
    """Moulds that fit the objects of both. Numbers come in one order, so that a tag is passed on and not recomputed."""
    if len(second) > max(len(first), MAX_OPTIONS // 2) and _is_exit(second[0]):  # A long chain keeps its numbers.
        first, second = second, first
    joined, alternatives = list(first), [*map(_alternative, first)]
    for mould in second:
        if (alternative := _alternative(mould)) in alternatives:
            position = alternatives.index(alternative)
            joined[position] = _merge(build, joined[position], mould)
        else:
            joined.append(mould)
            alternatives.append(alternative)
    if kinds := {mould.kind for mould in joined if isinstance(mould, ContainerMould)}:  # One alternative will do.
        alike = [each for each in tracked_in(tuple(filter(_is_fixed, joined))) if each.python_type in kinds]
        if alike:
            raise NeedsHeap(each.cell.site for each in alike)
    if len(joined) > MAX_OPTIONS and not _is_exit(joined[0]):
        _check_breadth(build, tuple(joined))
    if len(joined) > 1 and _union_depth(joined) > MAX_NESTED_UNIONS:
        _refuse_types(build, joined, "tuples that nest deeper and deeper cannot be compiled", "use a list")
    return tuple(sorted(joined, key=_precedence) if len(joined) > 1 else joined)


def _check_breadth(build: Speculator, moulds: Moulds) -> None:
    """Known objects, such as the names or the functions of a table, carry no values and so may be more than types."""
    if tracked := tracked_in(moulds):
        raise NeedsHeap(each.cell.site for each in tracked)
    known = sum(is_constant((mould,)) for mould in moulds)
    if known > MAX_KNOWN:
        _refuse_types(build, moulds, f"a value here can be any of more than {MAX_KNOWN} known objects")
    may_grow = _can_defer_text(build, moulds) and GROWING_TEXT not in build.findings.on_heap
    if may_grow or len(moulds) - known > MAX_OPTIONS:
        _refuse_types(build, moulds, f"a value here can be any of more than {MAX_OPTIONS} types")


def _refuse_types(build: Speculator, moulds: Sequence[Mould], reason: str, help: str | None = None) -> NoReturn:
    """Strings have a type for each way of putting them together, unless CPython makes them."""
    refusal = UnsupportedError(reason, build.location, help)
    raise NeedsAnotherWay(GROWING_TEXT, refusal) if _can_defer_text(build, moulds) else refusal


def _can_defer_text(build: Speculator, moulds: Sequence[Mould]) -> bool:
    return bool(build.context.target.numpy) and any(map(_is_text, within(tuple(moulds))))


def _is_exit(mould: Mould) -> bool:
    return isinstance(mould, Fixed) and isinstance(mould.value, Constant) and type(mould.value.value) is Exit


def _is_text(mould: Mould) -> bool:
    if isinstance(mould, RecordMould):
        return getattr(mould.kind, "stands_for", None) is str
    return isinstance(mould, Fixed) and isinstance(mould.value, Constant) and type(mould.value.value) is str


def _union_depth(moulds: Sequence[Mould]) -> int:
    inner = (_union_depth(item) for mould in moulds if isinstance(mould, RecordMould) for item in mould.items)
    return (len(moulds) > 1) + max(inner, default=0)


def _is_fixed(mould: Mould) -> bool:
    return isinstance(mould, Fixed)


def widen(build: Speculator, family: Family, part: int, moulds: Moulds) -> None:
    """Make one part of a family's items fit these moulds too."""
    while (wider := join(build, (root := family.root).parts[part], moulds)) != root.parts[part]:
        if root is family.root:  # Joining may have made it meet another.
            root.reshape((*root.parts[:part], wider, *root.parts[part + 1 :]))


def unite(build: Speculator, a: Family, b: Family) -> None:
    a, b = a.root, b.root
    if a is not b:
        b.leader = a
        a.changed |= b.changed
        a.by_choice |= b.by_choice
        for part, moulds in enumerate(b.parts):
            widen(build, a, part, moulds)
        b.reshape(a.root.parts)
        a.root.relied_on |= b.relied_on


def position_in(build: Speculator, moulds: Moulds, value: Abstract) -> int:
    """Which of the alternatives fits an object that is not a union."""
    return [_alternative(mould) for mould in moulds].index(_alternative(moulds_of(build, value)[0]))


def _precedence(mould: Mould) -> tuple[bool, int]:
    return (not mould.python, mould.dtype.num) if isinstance(mould, ScalarMould) else (True, 1000)


def _merge(build: Speculator, a: Mould, b: Mould) -> Mould:
    if isinstance(a, RecordMould) and isinstance(b, RecordMould):
        return a._replace(items=tuple(join(build, x, y) for x, y in zip(a.items, b.items)))
    if isinstance(a, ArrayMould) and isinstance(b, ArrayMould):
        packing = max(a.layout.packing, b.layout.packing, key=PACKINGS.index)
        shape = tuple(x if x and y and build.same(x, y) else None for x, y in zip(a.shape, b.shape))
        return a._replace(layout=typed_buffer(a.dtype, a.layout.order, packing), shape=shape)
    if isinstance(a, ContainerMould) and isinstance(b, ContainerMould):
        unite(build, a.family, b.family)
    return a


def _own_types(mould: Mould) -> list[Type]:
    if isinstance(mould, ScalarMould):
        return [element_type(mould.dtype)] * part_count(mould.dtype)
    if isinstance(mould, ArrayMould):
        return [mould.layout, i1]
    if isinstance(mould, RecordMould):
        return [type for item in mould.items for type in carried_types(item)]
    return [heap.handle] if isinstance(mould, ContainerMould) else []


def _slots(moulds: Moulds) -> tuple[list[Type], list[list[int]]]:
    """The types of the values that alternatives share, and which of them each one uses. The first is the tag."""
    types: list[Type] = [i64]
    uses = []
    for mould in moulds:
        used: list[int] = []
        for type in _own_types(mould):
            free = [slot for slot in range(1, len(types)) if types[slot] is type and slot not in used]
            used.append(free[0] if free else len(types))
            types += [] if free else [type]
        uses.append(used)
    return types, uses


def _mirrors(mould: Mould, moulds: Moulds, uses: list[list[int]]) -> dict[Type, int]:
    """The slots that a Python number also fills, cast to the type of another alternative.

    After `s = 0` and `s += x[i]`, both alternatives then add the same slot, and the loop never looks at the tag.
    """
    if not (isinstance(mould, ScalarMould) and mould.python and mould.dtype.kind != "c"):
        return {}
    own = element_type(mould.dtype)
    return {
        type: used[0]
        for other, used in zip(moulds, uses)
        if isinstance(other, ScalarMould)
        and (type := element_type(other.dtype)) not in (own, i1)
        and (isinstance(type, FloatType) or not isinstance(own, FloatType))
    }


def carried_types(moulds: Moulds) -> list[Type]:
    if len(moulds) <= 1:
        return _own_types(moulds[0]) if moulds else []
    return _slots(moulds)[0]


def flatten(build: Speculator, value: Abstract, moulds: Moulds) -> list[Value]:
    """The IR values that take an object through a join."""
    if value is POISON:
        return [build.undefined(type) for type in carried_types(moulds)]
    if len(moulds) == 1:
        return _flatten_one(build, value, moulds[0])
    if isinstance(value, Union):
        return _flatten_union(build, value, moulds)
    types, uses = _slots(moulds)
    position = position_in(build, moulds, value)
    filled = {0: build.constant(position)} | dict(zip(uses[position], _flatten_one(build, value, moulds[position])))
    for type, slot in _mirrors(moulds[position], moulds, uses).items():
        assert isinstance(value, Scalar)
        filled[slot] = cast_part(build, value, type)
    return [filled.get(slot) or build.undefined(type) for slot, type in enumerate(types)]


def _flatten_union(build: Speculator, value: Union, moulds: Moulds) -> list[Value]:
    if all(map(_is_exit, moulds)) and moulds_of(build, value) == moulds[: len(value.options)]:
        return [value.tag]
    rows = [flatten(build, option, moulds) for option in value.options]
    result = rows[-1]
    for position in reversed(range(len(rows) - 1)):
        chosen = build.compare("eq", value.tag, position)
        result = [build.select(chosen, a, b) for a, b in zip(rows[position], result)]
    if all(row[0].constant == position for position, row in enumerate(rows)):
        result[0] = value.tag
    return result


def _flatten_one(build: Speculator, value: Abstract, mould: Mould) -> list[Value]:
    if isinstance(value, Scalar):
        return list(value.parts)
    if isinstance(value, Array) and isinstance(mould, ArrayMould):
        value.born = None
        return [views.as_buffer(build, value, mould.layout), value.whole]
    if isinstance(value, Record) and isinstance(mould, RecordMould):
        return [leaf for item, moulds in zip(value.items, mould.items) for leaf in flatten(build, item, moulds)]
    return [value.handle] if isinstance(value, Container) else []


def rebuild(build: Speculator, moulds: Moulds, values: Iterator[Value]) -> Abstract:
    """The object on the far side of a join. It takes from `values` what `flatten` gave."""
    if len(moulds) <= 1:
        return _rebuild_one(build, moulds[0], values) if moulds else POISON
    types, uses = _slots(moulds)
    slots = [next(values) for _ in types]
    options = []
    for mould, used in zip(moulds, uses):
        option = _rebuild_one(build, mould, (slots[slot] for slot in used))
        if isinstance(option, Scalar):
            option.casts = {type: slots[slot] for type, slot in _mirrors(mould, moulds, uses).items()}
        options.append(option)
    return Union(slots[0], tuple(options)) if slots[0].constant is None else options[slots[0].constant]


def _rebuild_one(build: Speculator, mould: Mould, values: Iterator[Value]) -> Abstract:
    if isinstance(mould, ScalarMould):
        return Scalar(mould.dtype, tuple(next(values) for _ in range(part_count(mould.dtype))), mould.python)
    if isinstance(mould, RecordMould):
        return Record(mould.kind, tuple(rebuild(build, item, values) for item in mould.items))
    if isinstance(mould, ContainerMould):
        return Container(mould.kind, next(values), mould.family)
    if isinstance(mould, Fixed):
        if isinstance(mould.value, Local) and not build.is_open(mould.value.born):
            reason = f"this {mould.value.describe()} cannot leave the branch or loop that made it"
            raise UnsupportedError(reason, build.location)
        return mould.value
    buffer, whole = next(values), next(values)
    known = [extent if extent and build.is_available(extent) else None for extent in mould.shape]
    if any(known):  # Restate the extents, so that later steps know them too.
        shape = [extent or build.extent(buffer, axis) for axis, extent in enumerate(known)]
        buffer = build.make(Shaped(buffer, shape))
    array = views.array_over(build, buffer, mould.dtype, whole, mould.writeable)
    array.born, array.mapped = None, mould.mapped
    return array
