"""Attribute look-up on abstract values."""

from __future__ import annotations

import gc
import itertools
from enum import Enum
from inspect import getattr_static
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from burnish import boundary
from burnish.boundary import HEAP_TYPE, Input
from burnish.specialize import objects, storage
from burnish.specialize.families import Restart
from burnish.specialize.inputs import is_compiled_function, is_plain_namedtuple
from burnish.specialize.registry import AttributeOf
from burnish.specialize.values import (
    NONE,
    UNBOUND,
    Abstract,
    Array,
    Constant,
    Container,
    Instance,
    Method,
    Record,
    Scalar,
    Tracked,
    is_none,
    is_object,
)

if TYPE_CHECKING:
    from burnish.specialize.protocols import Protocols


# Objects whose attributes are facts about types, and so can be read at compile time.
_DESCRIPTIVE = (np.dtype, np.finfo, np.iinfo, np.ufunc, str)


def look_up(cx: Protocols, value: Abstract, name: str) -> Abstract:
    found = None
    if isinstance(value, Constant):
        found = _of_object(cx, value, name)
    elif isinstance(value, Record) and value.python_type is super:
        found = objects.inherited(cx, value, name)
    elif isinstance(value, Record):
        found = (objects.own_field(cx, value, name) if is_object(value) else None) or _of_record(cx, value, name)
    elif isinstance(value, Instance):
        found = _of_instance(cx, value, name)
    if found is None and (isinstance(value, Scalar | Array | Tracked | Container | Record) or is_none(value)):
        found = _of_builtin(cx, value, name)
    return found or cx.refuse(f"the attribute `{name}` of {value.describe()} cannot be compiled")


def field_names(record: Record) -> tuple[str, ...]:
    if record.kind in (slice, range):
        return "start", "stop", "step"
    return getattr(record.kind, "_fields", ())


def _of_builtin(cx: Protocols, value: Abstract, name: str) -> Abstract | None:
    kind = value.python_type
    if not hasattr(kind, name):
        if hasattr(kind, "__getattr__") or name in ("__dict__", "__weakref__"):
            return None
        cx.fail(AttributeError, f"'{kind.__name__}' object has no attribute '{name}'")
    if callable(getattr(kind, name)):
        return Method(cx.scopes[-1].block, value, name)
    getter = cx.find(AttributeOf(cx.owner_of(value), name))
    return getter and cx.invoke_as(name, getter, [value])


def _of_record(cx: Protocols, record: Record, name: str) -> Abstract | None:
    kind, names = record.python_type, field_names(record)
    member = getattr_static(kind, name, None)
    if name in names and not isinstance(member, property):
        return record.items[names.index(name)]
    if kind.__module__.partition(".")[0] in ("builtins", "numpy", "random", "collections") or name in (
        "_replace",
        "_asdict",
        "_make",
        "count",
        "index",
    ):
        return None
    return _of_class(cx, record, kind, name, member)


def _of_instance(cx: Protocols, instance: Instance, name: str) -> Abstract | None:
    kind, example = instance.python_type, instance.example
    if name in (assigned := cx.findings.assigned.get(kind, ())):
        return storage.load(cx, _fields_of(cx, instance), 0, assigned.index(name))
    member = getattr_static(kind, name, None)
    is_own = name in getattr(example, "__dict__", ())
    is_computed = hasattr(type(member), "__get__") and type(member) is not MemberDescriptorType
    if is_computed and not (is_own and _yields_to_instance(member)):
        if hasattr(example, "__dict__") and not is_own:  # Another instance may hide what its class has.
            cx.signature.inputs.append(Input(boundary.Field(instance.input, "__dict__"), boundary.InstanceOf(dict)))
            cx.outside(boundary.Value(len(cx.signature.inputs) - 1, name), UNBOUND)
        return _of_class(cx, instance, kind, name, member)
    found = cx.outside(boundary.Field(instance.input, name), getattr(example, name, UNBOUND))
    return cx.fail(AttributeError, f"'{kind.__name__}' object has no attribute '{name}'") if found is UNBOUND else found


def _fields_of(cx: Protocols, instance: Instance) -> Container:
    from burnish.specialize.outside import fields_of

    return fields_of(cx, instance)


def assign(cx: Protocols, target: Abstract, name: str, value: Abstract) -> Abstract:
    kind: Any = target.python_type
    if isinstance(target, Record) and name in field_names(target):
        cx.fail(AttributeError, "can't set attribute")
    if isinstance(target, Record) and is_object(target):
        return objects.assign(cx, target, name, value)
    if not isinstance(target, Instance):
        return cx.result_of(setattr, target, name, value)
    member = getattr_static(kind, name, None)
    if isinstance(kind.__setattr__, FunctionType):
        cx.refuse(f"`{kind.__name__}` has a `__setattr__` of its own, which cannot be compiled")
    if isinstance(member, property) and member.fset:
        cx.outside(boundary.Attribute(kind, name), member)
        return cx.result_of(member.fset, target, value)
    if not _yields_to_instance(member):
        cx.refuse(f"assigning to `{name}` of {target.describe()} cannot be compiled")
    assigned = cx.findings.assigned.get(kind, ())
    if name in assigned:
        fields = _fields_of(cx, target)
        storage.store(cx, fields, 0, value, assigned.index(name))
        fields.family.root.changed = True
        cx.epoch += 1
    elif not (hasattr(target.example, name) and look_up(cx, target, name) is value):  # As after `self.array += step`.
        cx.findings.assigned[kind] = (*assigned, name)
        raise Restart
    return NONE


def _yields_to_instance(member: Any) -> bool:
    return type(member) is MemberDescriptorType or not hasattr(type(member), "__set__")


def _of_class(cx: Protocols, instance: Abstract, kind: type, name: str, member: Any) -> Abstract | None:
    """What an instance gets from its class: a property, a method or a plain value."""
    if not hasattr(kind, name):
        return None
    if isinstance(member, property) and member.fget:
        cx.outside(boundary.Attribute(kind, name), member)
        return cx.result_of(member.fget, instance)
    if isinstance(member, FunctionType) or is_compiled_function(member):
        cx.outside(boundary.Attribute(kind, name), member)
        return Method(cx.scopes[-1].block, instance, name, member)
    if isinstance(member, classmethod):
        return _of_object(cx, Constant(kind), name)
    if isinstance(member, staticmethod) or not hasattr(type(member), "__get__"):
        return cx.outside(boundary.Attribute(kind, name), getattr(kind, name))
    return None


def _of_object(cx: Protocols, constant: Constant, name: str) -> Abstract | None:
    owner = constant.value
    if isinstance(owner, ModuleType) and (found := cx.look_up(vars(owner), name)) is not UNBOUND:
        return found
    if type(owner) is str and callable(getattr(str, name, None)):
        return Method(cx.scopes[-1].block, constant, name)
    if isinstance(owner, type | FunctionType) and name in ("__name__", "__qualname__", "__module__"):
        is_stored = type(owner) is FunctionType or owner.__flags__ & HEAP_TYPE
        found = getattr(owner, name)
        return cx.outside(boundary.Attribute(owner, name), found) if is_stored else cx.lift(found)
    if isinstance(owner, type) and name == "_make" and is_plain_namedtuple(owner):
        return Method(cx.scopes[-1].block, constant, name, _make)
    if isinstance(owner, _DESCRIPTIVE) or _is_builtin_class(owner) or _is_numpy(owner):
        return cx.lift(getattr(owner, name)) if hasattr(owner, name) else None
    kind = type(owner)
    if isinstance(owner, ModuleType) or kind.__module__.partition(".")[0] == "numpy":
        return None
    if isinstance(owner, Enum) and name in ("name", "value"):
        return cx.outside(boundary.Attribute(owner, f"_{name}_"), getattr(owner, name))
    member = getattr_static(kind, name, None)
    if isinstance(owner, type):
        own = getattr_static(owner, name, UNBOUND)
        if isinstance(own, classmethod):
            cx.outside(boundary.Entry(_class_dict(owner, name), name), own)
            return Method(cx.scopes[-1].block, constant, name, own.__func__)
        plain = callable(own) or not hasattr(type(own), "__get__") or issubclass(owner, Enum)
        stored = own is not UNBOUND and member is None and plain
    elif isinstance(kind.__getattribute__, FunctionType) or kind.__module__ == "builtins":
        return None
    elif name in getattr(owner, "__dict__", ()) or type(member) is MemberDescriptorType:
        stored = _yields_to_instance(member)
    else:
        if hasattr(owner, "__dict__"):  # The instance may yet hide what its class has.
            cx.outside(boundary.Entry(vars(owner), name), UNBOUND)
        return _of_class(cx, constant, kind, name, member)
    return (
        cx.outside(boundary.Attribute(owner, name), getattr(owner, name)) if stored and hasattr(owner, name) else None
    )


def _class_dict(kind: type, name: str) -> dict[str, Any]:
    """The real dict of the class that defines a name. A class gives a new object for each look at a class method."""
    owner = next(base for base in kind.__mro__ if name in vars(base))
    found: dict[str, Any] = gc.get_referents(vars(owner))[0]
    return found


def _is_builtin_class(value: Any) -> bool:
    return (isinstance(value, type) and not value.__flags__ & HEAP_TYPE) or value is itertools.chain


def _make(kind: Any, iterable: Any) -> Any:
    items = tuple(iterable)
    if len(items) != len(kind._fields):
        raise TypeError("the number of items is not that of the fields")
    return kind(*items)


def _is_numpy(value: Any) -> bool:
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__ if isinstance(value, type) else ""
    return name.partition(".")[0] == "numpy"
