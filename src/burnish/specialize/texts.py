"""Strings that are known only at run time. Each is a record of the arguments from which CPython would make it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

from burnish.boundary import MAX_DETAILS
from burnish.dialects import host
from burnish.ir import Value
from burnish.passes.simplifier import Kind
from burnish.specialize import handles
from burnish.specialize.inputs import is_immutable
from burnish.specialize.joins import GROWING_TEXT
from burnish.specialize.values import Abstract, Constant, Record, Scalar, StandIn, Union

if TYPE_CHECKING:
    from burnish.specialize.protocols import Protocols


class Spelled(StandIn):
    stands_for = str
    function: ClassVar[Callable[..., Any]]

    @classmethod
    def restore(cls, items: Sequence[Any]) -> Any:
        return cls.function(*items)


class Filled(Spelled):
    """A template and then int64 and float64 values, which a check can hold as its message."""

    function = str.format


class Character(Spelled):
    function = chr


@lru_cache(maxsize=1024)
def _kind_for(function: Callable[..., Any]) -> type[Spelled]:
    return type("Spelled", (Spelled,), {"function": staticmethod(function)})


def is_settled(value: Abstract) -> bool:
    """Whether it prints the same at any later time."""
    if isinstance(value, Record | Union):
        return handles.is_handle(value) or all(
            map(is_settled, value.items if isinstance(value, Record) else value.options)
        )
    return isinstance(value, Scalar) or (isinstance(value, Constant) and is_immutable(value.value))


def spelled(cx: Protocols, function: Callable[..., Any], arguments: Sequence[Abstract]) -> Abstract:
    """The string `function(*arguments)`. It is made late or never, so that call must not be able to fail."""
    if GROWING_TEXT in cx.findings.on_heap:
        return made_at_once(cx, function, arguments)
    if all(map(is_settled, arguments)):
        return Record(_kind_for(function), tuple(arguments))
    return cx.defer(str, function, arguments)


def made_at_once(cx: Protocols, function: Callable[..., Any], arguments: Sequence[Abstract]) -> Abstract:
    """The same string as an object of CPython's. That costs a call, but has one type whatever it was made from."""
    return handles.make(cx, str, function, arguments, host.HostCompute)


def leave_loops_to_cpython(cx: Protocols, what: str) -> None:
    """For a step that takes several calls into Python, where CPython itself would take a tenth of the time."""
    if not cx.is_strict and any(scope.kind is Kind.LOOP for scope in cx.scopes):
        cx.refuse(f"{what} in a loop is quicker in CPython", "use numbers, or `strict=True` to compile it even so")


def escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def template_of(text: Abstract) -> tuple[str, Sequence[Value]] | None:
    """The message and the details of a check that would give this string."""
    if isinstance(text, Constant) and type(text.value) is str:
        return escaped(text.value), ()
    if isinstance(text, Record) and text.kind is Filled and isinstance(template := text.items[0], Constant):
        details = [item.value for item in text.items[1:] if isinstance(item, Scalar)]
        return (template.value, details) if len(text.items) - 1 == len(details) <= MAX_DETAILS else None
    return None
