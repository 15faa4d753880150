"""A flat list of numbers from outside, which compiled code reads from a copy in an array."""

from __future__ import annotations

from typing import TypeGuard

from burnish.ir import Value
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast
from burnish.specialize.values import Abstract, Array, Record


def is_list_argument(value: Abstract) -> TypeGuard[Record]:
    return isinstance(value, Record) and value.python_type is list


def array_of(value: Record) -> Array:
    assert isinstance(value.items[0], Array)
    return value.items[0]


def item_at(cx: Specializer, value: Record, index: Value) -> Abstract:
    item = views.load(cx, array_of(value), [index])
    return cast(cx, item, item.dtype, python=True)
