"""Making and raising exceptions.

One of a class that only keeps its arguments is a record of those. Raising it with a message of text and numbers is a
check. CPython makes and raises any other.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn

from burnish.dialects import host
from burnish.errors import UnsupportedError
from burnish.ir import Block, i1
from burnish.passes.simplifier import Kind
from burnish.specialize import joins, objects, texts
from burnish.specialize.control import Diverges
from burnish.specialize.values import FLOAT, INT, Abstract, Constant, Record, Scalar, StandIn, is_object

if TYPE_CHECKING:
    from burnish.specialize.protocols import Protocols

IN_TRY = "in try"  # Remembered while an operation inside `try` is specialized.

_INSPECT_ARGUMENTS = (OSError, SyntaxError, UnicodeError, BaseExceptionGroup)
_HAVE_FIELDS = (StopIteration, SystemExit, ImportError, AttributeError, NameError)


class Made(StandIn):
    """The kind of the record of an exception's arguments."""

    @classmethod
    def restore(cls, items: Sequence[Any]) -> Any:
        return cls.stands_for(*items)


class Unknown(Exception):
    """Stands for the class of an exception that CPython has raised."""

    def __getattr__(self, name: str) -> Any:  # So no attribute is known to be missing.
        raise AttributeError(name)


@cache
def _kind_for(kind: type) -> type[Made]:
    return type(kind.__name__, (Made,), {"stands_for": kind})


def is_made(value: Abstract) -> bool:
    return isinstance(value, Record) and issubclass(value.kind, Made)


def make(cx: Protocols, kind: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]) -> Abstract:
    custom = any(isinstance(getattr(kind, name), FunctionType) for name in ("__init__", "__new__"))
    if custom and _has_plain_fields(cx, kind, arguments, keywords):
        return objects.make_exception(cx, kind, arguments, keywords)
    if keywords:
        cx.refuse("an exception that is made with keywords cannot be compiled", "pass its arguments by position")
    if custom or issubclass(kind, _INSPECT_ARGUMENTS) or not all(map(texts.is_settled, arguments)):
        return cx.defer(kind, kind, arguments)
    return Record(_kind_for(kind), tuple(arguments))


def _has_plain_fields(
    cx: Protocols, kind: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
) -> bool:
    """Whether its `__init__` can be compiled, and stores only what cannot change. That is found by trying."""
    special = any(
        isinstance(getattr(kind, name, None), FunctionType) for name in ("__new__", "__setattr__", "__getattr__")
    )
    if special or issubclass(kind, (*_INSPECT_ARGUMENTS, *_HAVE_FIELDS)):
        return False
    undo = cx.checkpoint()
    try:
        with cx.inside(Block(), Kind.BRANCH):
            return texts.is_settled(objects.make_exception(cx, kind, arguments, keywords))
    except (UnsupportedError, Diverges):
        return False
    finally:
        undo()


def throw(cx: Any, exception: Abstract) -> NoReturn:
    kind = exception.value if isinstance(exception, Constant) else None
    if isinstance(kind, type) and issubclass(kind, BaseException):
        exception = make(cx, kind, (), {})
    kind = exception.python_type
    if not issubclass(kind, BaseException):
        cx.fail(TypeError, "exceptions must derive from BaseException")
    if issubclass(kind, StopIteration) and any(routine.scope.is_generator for routine in cx.stack):
        cx.only_if(cx.constant(0, i1), "`StopIteration` inside a generator cannot be compiled")
    if isinstance(exception, Record) and (raise_again := getattr(exception.kind, "raise_again", None)):
        raise_again(cx, exception)
    if isinstance(exception, Record) and is_made(exception):
        message = texts.template_of(exception.items[0]) if len(exception.items) == 1 else None
        if not exception.items or (message and message[0]):
            template, details = message or ("", ())
            if not cx.frame.in_library:
                cx.remember((Made, kind, template), True, cx.scopes[0])
            cx.fail(kind, template, *details)
        if not cx.context.target.numpy:  # With no Python to hold its arguments, it shows those that are numbers.
            shown = [each.value for each in exception.items if isinstance(each, Scalar) and each.dtype in (INT, FLOAT)]
            cx.fail(kind, ", ".join(["{}"] * len(shown)), *shown)
    moulds = (
        joins.moulds_of(cx, exception) if (is_made(exception) or is_object(exception)) and cx.recall(IN_TRY) else ()
    )
    leaves = joins.flatten(cx, exception, moulds) if moulds and joins.is_plain(moulds) else None
    call = cx.call_host(_raise, [exception])
    if leaves is not None:  # The `try` can then catch it without asking CPython.
        call.parent.insert(host.Keep(leaves, location=cx.location), call)
        cx.remember((Made, call), moulds, cx.scopes[0])
    raise Diverges


def is_users_message(cx: Protocols, kind: type, template: str) -> bool:
    return bool(cx.recall((Made, kind, template)))


def _raise(exception: BaseException) -> None:
    raise exception
