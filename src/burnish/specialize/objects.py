"""Instances of plain classes that compiled code makes.

One of a frozen dataclass is a record of its fields. Any other is a record of one dict, which gives it an identity and
lets its fields change.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import FunctionType, MemberDescriptorType
from typing import TYPE_CHECKING, Any, ClassVar

from burnish import boundary
from burnish.addresses import one_instance
from burnish.specialize.values import (
    NONE,
    Abstract,
    Constant,
    Dict,
    MadeHere,
    Method,
    Record,
    StandIn,
    is_none,
    is_object,
    tuple_of,
)

if TYPE_CHECKING:
    from burnish.specialize.protocols import Protocols

_ARGS = vars(BaseException)["args"]


class Object(MadeHere):
    fields: ClassVar[tuple[str, ...] | None]  # None if it has a dict.

    @classmethod
    def restore(cls, items: Sequence[Any]) -> Any:
        kind: Any = cls.stands_for
        made = kind.__new__(kind)
        if cls.fields is None:
            made.__dict__ = items[0]
            return one_instance(made)
        for name, value in zip(cls.fields, items):
            object.__setattr__(made, name, value)
        return made


@lru_cache(maxsize=1024)
def _kind_for(kind: type, fields: tuple[str, ...] | None) -> type[Object]:
    return type(kind.__name__, (Object,), {"stands_for": kind, "fields": fields})


def make(cx: Protocols, kind: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]) -> Record:
    initialize = kind.__init__
    is_generated = (
        dataclasses.is_dataclass(kind) and getattr(initialize, "__code__", None) and _is_generated(initialize)
    )
    frozen = is_generated and kind.__dataclass_params__.frozen
    has_slots = any("__slots__" in vars(base) and vars(base)["__slots__"] for base in kind.__mro__)
    has_dict = kind.__setattr__ is object.__setattr__ and kind.__weakrefoffset__ and not has_slots
    if hasattr(kind, "__del__") or inspect.isabstract(kind) or not (frozen or has_dict):
        cx.refuse(f"making a `{kind.__name__}` cannot be compiled", "make it outside, and pass it in")
    cx.outside(boundary.Attribute(kind, "__init__"), initialize)
    if is_generated:
        fields = _fields(cx, kind, arguments, keywords)
        if frozen:
            made = Record(_kind_for(kind, tuple(fields)), tuple(fields.values()))
        else:
            made = Record(_kind_for(kind, None), (cx.new_dict(fields),))
        if hasattr(kind, "__post_init__"):
            cx.call(cx.attribute(made, "__post_init__"), ())
        return made
    made = Record(_kind_for(kind, None), (cx.new_dict(),))
    if not isinstance(initialize, FunctionType):
        if arguments or keywords:
            cx.fail(TypeError, f"{kind.__name__}() takes no arguments")
    elif not is_none(cx.call(Constant(initialize), [made, *arguments], keywords)):
        cx.refuse("an `__init__` that returns something cannot be compiled")
    return made


def make_exception(cx: Protocols, kind: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]) -> Record:
    """One whose class has an `__init__` of its own. Once that has run, its fields are taken to stay as they are."""
    fields = cx.new_dict({"args": tuple_of(arguments)})
    initialize = cx.outside(boundary.Attribute(kind, "__init__"), kind.__init__)
    cx.call(initialize, [Record(_kind_for(kind, None), (fields,)), *arguments], keywords)
    content: Any = cx.content(fields) if isinstance(fields, Dict) else cx.refuse("this exception cannot be compiled")
    return Record(_kind_for(kind, content.kind.keys), content.items)


class Super(StandIn):
    """Its items are the class after which to search, and the object."""

    stands_for = super


def inherited(cx: Protocols, proxy: Record, name: str) -> Abstract:
    after, receiver = cx.static(proxy.items[0], "the class of `super`"), proxy.items[1]
    order = receiver.python_type.__mro__
    base = next((base for base in order[order.index(after) + 1 :] if name in vars(base)), None)
    member = vars(base)[name] if base else None
    if isinstance(member, FunctionType):
        cx.outside(boundary.Attribute(base, name), member)
    elif name == "__init__" and base and base.__module__ == "builtins" and is_object(receiver):
        member = _initialize_object if base is object else _initialize_exception
    else:
        cx.refuse(f"`{name}` of `super()` cannot be compiled")
    return Method(cx.scopes[-1].block, receiver, name, member)


def _initialize_object(self: Any) -> None:
    pass


def _initialize_exception(self: Any, *arguments: Any) -> None:
    self.args = arguments


def _is_generated(function: FunctionType) -> bool:
    return function.__code__.co_qualname.startswith("__create_fn__.")


def _fields(
    cx: Protocols, kind: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
) -> dict[str, Abstract]:
    """What the `__init__` that `dataclass` has written would store."""
    signature, fields = inspect.signature(kind.__init__), dataclasses.fields(kind)
    stores_all = {field.name for field in fields} == {*list(signature.parameters)[1:]}
    if not stores_all or any(_is_computed(inspect.getattr_static(kind, field.name, None)) for field in fields):
        cx.refuse(f"making a `{kind.__name__}`, whose fields are not just its arguments, cannot be compiled")
    try:
        given = signature.bind(NONE, *arguments, **keywords).arguments
    except TypeError as error:
        cx.fail_like(error)

    def default(field: dataclasses.Field[Any]) -> Abstract:
        if callable(field.default_factory):  # `MISSING` is another object once it has been pickled.
            return cx.result_of(field.default_factory)
        return cx.outside(boundary.Attribute(field, "default"), field.default)

    return {field.name: given.get(field.name) or default(field) for field in fields}


def _is_computed(member: Any) -> bool:
    return hasattr(type(member), "__set__") and type(member) is not MemberDescriptorType


def own_field(cx: Protocols, made: Record, name: str) -> Abstract | None:
    """None if the object has no field of this name, so that its class is to be asked."""
    kind: Any = made.kind
    if kind.fields is not None:
        return made.items[kind.fields.index(name)] if name in kind.fields else None
    member = inspect.getattr_static(kind.stands_for, name, None)
    if hasattr(type(member), "__get__") and member is not _ARGS:
        return None  # A method or a property, which `assign` lets no field hide.
    fields, key = made.items[0], Constant(name)
    there = cx.truth(cx.operate("contains", fields, key))
    if there.constant is None and not hasattr(kind.stands_for, name):
        cx.require(there, AttributeError, f"'{kind.__name__}' object has no attribute '{name}'")
    elif there.constant is None and name not in getattr(kind.stands_for, "__dataclass_fields__", ()):
        cx.only_if(there, f"`{name}` may be the class's or the object's")
    return None if there.constant == 0 else cx.operate("getitem", fields, key)


def assign(cx: Protocols, made: Record, name: str, value: Abstract) -> Abstract:
    kind: Any = made.kind
    if kind.fields is not None and issubclass(kind.stands_for, BaseException):
        cx.refuse("changing an exception cannot be compiled")
    if kind.fields is not None:
        cx.fail(dataclasses.FrozenInstanceError, f"cannot assign to field {name!r}")
    member = inspect.getattr_static(kind.stands_for, name, None)
    if isinstance(member, property) and member.fset:
        cx.outside(boundary.Attribute(kind.stands_for, name), member)
        return cx.result_of(member.fset, made, value)
    if hasattr(type(member), "__get__") and member is not _ARGS:
        cx.refuse(f"assigning to `{name}` of {made.describe()} cannot be compiled")
    return cx.operate("setitem", made.items[0], Constant(name), value)
