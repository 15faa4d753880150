"""Objects that stay CPython's, such as random generators, and that compiled code knows by their address.

A handle is a record of the address. One for an object that compiled code had made also has an array that owns the
object, so the memory plan decides how long that lives.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from burnish import boundary
from burnish.addresses import hold as hold
from burnish.addresses import object_at as object_at
from burnish.dialects import host
from burnish.ir import Type, Value, i64
from burnish.specialize import views
from burnish.specialize.values import (
    NONE,
    PYTHON_DTYPES,
    Abstract,
    Array,
    Record,
    Scalar,
    StandIn,
    element_type,
    python_int,
    tuple_of,
)

if TYPE_CHECKING:
    from burnish.specialize.inputs import Inputs

BYTE = np.dtype(np.uint8)

_GENERATORS = {("numpy.random._generator", "Generator"), ("numpy.random.mtrand", "RandomState"), ("random", "Random")}


class Handle(StandIn):
    @staticmethod
    def restore(items: Sequence[Any]) -> Any:
        return object_at(items[0])


@cache
def handle_kind(kind: type) -> type[Handle]:
    return type(kind.__name__, (Handle,), {"stands_for": kind})


def is_handle(value: Abstract) -> bool:
    return isinstance(value, Record) and issubclass(value.kind, Handle)


def is_generator(value: Any) -> bool:
    """Whether it makes random numbers. Asking by name spares the import of its module."""
    return (type(value).__module__, type(value).__name__) in _GENERATORS


def observe(cx: Inputs, source: boundary.Source, value: Any) -> Record:
    """Add an input that takes any object of this one's type."""
    cx.signature.inputs.append(boundary.Input(source, boundary.Address(type(value))))
    kind: Any = type(value)
    return Record(handle_kind(kind), (python_int(cx.function.entry.add_argument(i64)),))


def fixed(cx: Inputs, value: Any, make: Callable[[], int] | None = None) -> Any:
    """A handle for this very object, or an address that `make` gives. Neither goes into the code as a constant."""
    key = (fixed, value if type(value) is int else id(value))
    if cx.recall(key) is None:
        cx.remember(key, cx.observe(boundary.Supplied(value, make).entry, value), cx.scopes[0])
    return cx.recall(key)


def address_of(handle: Abstract) -> Value:
    assert isinstance(handle, Record) and isinstance(handle.items[0], Scalar)
    return handle.items[0].value


def keep_alive(cx: Inputs, handle: Abstract) -> None:
    """To follow each use of the bare address."""
    assert isinstance(handle, Record)
    if owners := [item.buffer for item in handle.items if isinstance(item, Array)]:
        cx.insert(host.Keep(owners))


def call(
    cx: Inputs,
    name: str,
    function: Callable[..., Any],
    arguments: Sequence[Abstract],
    gives: Any,
    types: list[Type],
    effects: type[host.HostCall] = host.HostCall,
) -> host.HostCall:
    if not cx.context.target.numpy:
        cx.refuse(f"`{name}` needs Python at run time")
    operands: list[Value] = []
    takes = cx.export(tuple_of(arguments), operands, [])
    cx.insert(op := effects(operands, cx.host(function, name), takes, gives, 0, 0, types=types))
    return op


def ask(
    cx: Inputs, name: str, function: Callable[..., Any], arguments: Sequence[Abstract], kind: type | None
) -> Abstract:
    """Have CPython call a function that has effects, and gives a real number of this type, or else nothing."""
    if kind is None:
        call(cx, name, function, arguments, cx.export(NONE, [], []), [])
        return NONE
    python = kind in PYTHON_DTYPES
    dtype = PYTHON_DTYPES[kind] if python else np.dtype(kind)
    gives = ("python", kind.__name__) if python else ("numpy", dtype.str)
    return Scalar(dtype, tuple(call(cx, name, function, arguments, gives, [element_type(dtype)]).results), python)


def handle_form(cx: Inputs) -> tuple[list[boundary.Form], list[Type]]:
    """What `hold` gives, as a host call receives it."""
    form, types = cx.receive(BYTE, 1)
    return [("python", "int"), form], [i64, *types]


def received(cx: Inputs, kind: type[Handle], address: Value, owner: Value) -> Record:
    return Record(kind, (python_int(address), views.array_over(cx, owner, BYTE, True)))


def make(
    cx: Inputs,
    kind: type,
    function: Callable[..., Any],
    arguments: Sequence[Abstract],
    effects: type[host.HostCall] = host.HostCall,
) -> Record:
    """Have CPython make an object of this type."""
    forms, types = handle_form(cx)
    gives = ("tuple", cx.host(tuple, "tuple"), *forms)
    op = call(cx, kind.__name__, partial(_made, function), arguments, gives, types, effects)
    return received(cx, handle_kind(kind), *op.results)


def _made(function: Callable[..., Any], *arguments: Any) -> Any:
    return hold(function(*arguments))
