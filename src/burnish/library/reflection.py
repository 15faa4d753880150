"""Functions as values, attributes by name, enums and ranges."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from enum import Enum, EnumType
from typing import Any

from burnish import boundary
from burnish.library import indexing
from burnish.library.sequences import position_in
from burnish.specialize import Specializer, catching, objects
from burnish.specialize.calls import keywords_in
from burnish.specialize.registry import AttributeOf, MethodOf, implements, intrinsic, primitive
from burnish.specialize.values import (
    Abstract,
    Array,
    Closure,
    Constant,
    Method,
    Record,
    Scalar,
    StandIn,
    is_none,
    is_tuple,
    python_int,
    tuple_of,
)


class _Partial(StandIn):
    """Its items are the function, its arguments, and the names and the values of its keywords."""

    stands_for = functools.partial


@primitive(functools.partial, takes_unions=True)
def partial(cx: Specializer, function: Abstract, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
    if not cx.static(cx.use(callable, function), "whether this can be called"):
        cx.fail(TypeError, "the first argument must be callable")
    return Record(_Partial, (function, tuple_of(arguments), cx.lift(tuple(keywords)), tuple_of(keywords.values())))


@primitive(MethodOf(functools.partial, "__call__"), takes_unions=True)
def call_partial(cx: Specializer, bound: Abstract, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
    if isinstance(bound, Constant):
        names = ("func", "args", "keywords")
        function, first, given = (
            cx.outside(boundary.Attribute(bound.value, x), getattr(bound.value, x)) for x in names
        )
        return cx.call(function, [*cx.items(first), *arguments], keywords_in(cx, given) | keywords)
    assert isinstance(bound, Record)
    function, first, keys, values = bound.items
    own = dict(zip(cx.static(keys, "the keywords of a `partial`"), cx.items(values)))
    return cx.call(function, [*cx.items(first), *arguments], own | keywords)


@primitive(functools.wraps)
def wraps(cx: Specializer, wrapped: Abstract) -> Abstract:
    """Nothing that it copies can be seen of a function that compiled code has defined."""
    return Constant(_renamed)


@intrinsic
def _renamed(cx: Specializer, wrapper: Abstract) -> Abstract:
    return (
        wrapper if isinstance(wrapper, Closure) else cx.refuse("`wraps` of a function from outside cannot be compiled")
    )


@primitive(dataclasses.replace, takes_unions=True)
def replace(cx: Specializer, original: Abstract, /, **changes: Abstract) -> Abstract:
    def changed(each: Abstract) -> Abstract:
        kind = each.python_type
        if not dataclasses.is_dataclass(kind):
            cx.fail(TypeError, "replace() should be called on dataclass instances")
        names = [field.name for field in dataclasses.fields(kind) if field.init]
        if len(names) < len(kind.__dataclass_fields__):
            cx.refuse(f"`replace` of a `{kind.__name__}`, whose fields are not just its arguments, cannot be compiled")
        kept = {name: cx.attribute(each, name) for name in names if name not in changes}
        return cx.result_of(kind, **changes, **kept)

    return cx.cases(original, changed)


def _getter(kind: Any, get: Callable[[Specializer, Abstract, Abstract], Abstract]) -> None:
    record = type(kind.__name__, (StandIn,), {"stands_for": kind})

    def make(cx: Specializer, first: Abstract, /, *others: Abstract) -> Abstract:
        return Record(record, (first, *others))

    def call(cx: Specializer, getter: Any, value: Abstract, /) -> Abstract:
        keys = getter.items if isinstance(getter, Record) else map(cx.lift, getter.value.__reduce__()[1])
        found = [get(cx, value, key) for key in keys]
        return found[0] if len(found) == 1 else tuple_of(found)

    primitive(kind)(make)
    primitive(MethodOf(kind, "__call__"))(call)


def _dotted(cx: Specializer, value: Abstract, path: Abstract) -> Abstract:
    return functools.reduce(cx.attribute_of_any, cx.static(path, "the name of an attribute").split("."), value)


_getter(operator.itemgetter, lambda cx, value, key: cx.operate("getitem", value, key))
_getter(operator.attrgetter, _dotted)


@implements(operator.concat)
def concat(a: Any, b: Any, /) -> Any:
    if not isinstance(a, (tuple, list, str)):
        raise TypeError("the object can't be concatenated")
    return a + b


@implements(operator.inv)
def inv(a: Any, /) -> Any:
    return ~a


@primitive(super)
def super_(cx: Specializer, kind: Abstract | None = None, receiver: Abstract | None = None, /) -> Abstract:
    frame = cx.frame
    if kind is None and "__class__" in frame.home.__code__.co_freevars and frame.routine is cx.routines.get(frame.home):
        cell = (frame.home.__closure__ or ())[frame.home.__code__.co_freevars.index("__class__")]
        kind, first = Constant(cell.cell_contents), frame.routine.function.parameters[:1]
        receiver = frame.values[first[0]] if first else None
    if kind is None or receiver is None or cx.static(kind, "a class") not in receiver.python_type.__mro__:
        cx.refuse("`super` can be compiled only in a method of an instance")
    return Record(objects.Super, (kind, receiver))


@primitive(callable)
def callable_(cx: Specializer, value: Abstract, /) -> Abstract:
    return cx.lift(isinstance(value, Closure | Method) or any("__call__" in vars(x) for x in value.python_type.__mro__))


@primitive(hasattr)
def hasattr_(cx: Specializer, value: Abstract, name: Abstract, /) -> Abstract:
    key = cx.static(name, "the name of an attribute")
    closed = isinstance(value, Scalar | Array) or is_none(value) or value.python_type in (tuple, list, dict, set, str)
    if closed or (is_tuple(value) and not hasattr(value.python_type, "__dict__")):
        return cx.lift(hasattr(value.python_type, key))
    from burnish.specialize.catching import attempt

    failed, error, _ = attempt(cx, lambda: (cx.attribute(value, key), cx.lift(None))[1])
    if failed.constant is None or (failed.constant and error.python_type is not AttributeError):
        cx.refuse(f"whether {value.describe()} has `{key}` cannot be told at compile time")
    return cx.lift(not failed.constant)


@primitive(getattr)
def getattr_(cx: Specializer, value: Abstract, name: Abstract, default: Abstract | None = None, /) -> Abstract:
    if default is not None and not cx.truth(hasattr_(cx, value, name)).constant:
        return default
    return cx.attribute(value, cx.static(name, "the name of an attribute"))


@primitive(AttributeOf(BaseException, "args"))
def exception_arguments(cx: Specializer, exception: Abstract) -> Abstract:
    return catching.arguments_of(cx, exception)


def _members(kind: Constant) -> list[Enum]:
    return list(kind.value)


@primitive(MethodOf(EnumType, "__iter__"))
def iterate_enum(cx: Specializer, kind: Constant) -> Abstract:
    return cx.result_of(iter, tuple(_members(kind)))


@primitive(MethodOf(EnumType, "__len__"))
def count_members(cx: Specializer, kind: Constant) -> Abstract:
    return cx.lift(len(kind.value))


@primitive(MethodOf(EnumType, "__getitem__"))
def member_by_name(cx: Specializer, kind: Constant, name: Abstract) -> Abstract:
    found = kind.value.__members__.get(cx.static(name, "the name of a member"))
    return cx.throw(cx.use(KeyError, name)) if found is None else cx.lift(found)


@primitive(MethodOf(EnumType, "__call__"))
def member_by_value(cx: Specializer, kind: Constant, value: Abstract, /) -> Abstract:
    if value.python_type is kind.value:
        return value
    if kind.value._missing_.__func__ is not Enum._missing_.__func__:  # type: ignore[attr-defined]
        cx.refuse(f"`{kind.value.__name__}` makes members of its own, which cannot be compiled")

    def among(members: Sequence[Enum]) -> Abstract:
        if not members:
            cx.fail(ValueError, f"the value is not a valid {kind.value.__name__}")
        found = cx.truth(cx.operate("eq", value, cx.lift(members[0].value)))
        return cx.branch(found, lambda: cx.lift(members[0]), lambda: among(members[1:]))

    return among(_members(kind))


@primitive(MethodOf(range, "__getitem__"))
def range_item(cx: Specializer, items: Abstract, key: Abstract) -> Abstract:
    if indexing.is_slice(key):
        return cx.result_of(_part_of_range, items, key)
    index = position_in(cx, key, cx.as_index(cx.use(len, items)), "range object")
    return cx.result_of(_item_of_range, items, python_int(index))


def _item_of_range(items: range, index: int) -> int:
    return items.start + index * items.step


def _part_of_range(items: range, part: slice) -> range:
    start, stop, step = indices(part, len(items))
    return range(_item_of_range(items, start), _item_of_range(items, stop), items.step * step)


@implements(MethodOf(slice, "indices"))
def indices(part: slice, length: int, /) -> tuple[int, int, int]:
    step, length = 1 if part.step is None else operator.index(part.step), operator.index(length)
    if step == 0 or length < 0:
        raise ValueError("slice step cannot be zero" if step == 0 else "length should not be negative")
    low, high = (0, length) if step > 0 else (-1, length - 1)
    start = (low if step > 0 else high) if part.start is None else _bound(part.start, length, low, high)
    return start, (high if step > 0 else low) if part.stop is None else _bound(part.stop, length, low, high), step


def _bound(given: Any, length: int, low: int, high: int) -> int:
    at = operator.index(given)
    return max(at + length, low) if at < 0 else min(at, high)
