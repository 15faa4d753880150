"""Strings that are put together at run time, and `print`. Compiled code only carries their parts."""

from __future__ import annotations

import operator
import re
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from string import Formatter
from typing import Any

import numpy as np

from burnish import printing
from burnish.ir import Location
from burnish.specialize import Specializer, handles, texts
from burnish.specialize.joins import GROWING_TEXT
from burnish.specialize.numbers import cast
from burnish.specialize.registry import MethodOf, primitive
from burnish.specialize.values import (
    FLOAT,
    INT,
    NONE,
    Abstract,
    Array,
    Constant,
    Instance,
    Record,
    Scalar,
    Union,
    is_none,
    is_object,
    is_tuple,
)

# Fields that a value can break: a computed format, a part of an object, a character, or a float shown as an int.
_MAY_FAIL_FOR_SOME = re.compile(r"\{[^{}]*[{\[]|:[^{}]*c\}|%[-+ #\d.]*[dicu*]")


def _example(value: Abstract, choice: int) -> Any:
    """Some object of the same type. `choice` picks among a union's."""
    if isinstance(value, Union):
        return _example(value.options[choice % len(value.options)], choice)
    if isinstance(value, Record) and is_tuple(value):
        return tuple(_example(item, choice) for item in value.items)
    if isinstance(value, Array):
        return np.ones((2,) * value.rank, value.dtype)
    if isinstance(value, Constant):
        return value.value if _is_text(value) or type(value.value) is int else None
    return value.python_type(1) if isinstance(value, Scalar) or value.python_type is int else ""


def _is_text(value: Abstract) -> bool:
    """Whether it is a constant that always prints the same."""
    return isinstance(value, Constant) and (value.value is None or type(value.value) in (str, bytes, int))


def text_of(
    cx: Specializer, function: Callable[..., Any], arguments: Sequence[Abstract], sure: bool = True
) -> Abstract:
    """`function(*arguments)`, a string. It is tried at once, unless `sure` that only their types can make it fail."""
    if all(_is_text(each) or (isinstance(each, Scalar) and each.known is not None) for each in arguments):
        try:
            return Constant(
                function(*(each.known if isinstance(each, Scalar) else _example(each, 0) for each in arguments))
            )
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
            cx.fail_like(error)
    try:
        for choice in range(max(len(cx.options(argument)) for argument in arguments)):
            function(*(_example(argument, choice) for argument in arguments))
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
        sure = False
    if not (sure and all(map(_is_plain, arguments))):
        cx.call_host(function, arguments)
    return texts.spelled(cx, function, arguments)


def _is_plain(value: Abstract) -> bool:
    """Whether showing it runs none of the program's own code."""
    if isinstance(value, Union | Record) and not is_object(value):
        return all(map(_is_plain, value.options if isinstance(value, Union) else value.items))
    return not isinstance(value, Instance | Record)


@primitive(str.format, MethodOf(str, "format"), takes_unions=True)
def format_(cx: Specializer, template: Abstract, /, *values: Abstract, **named: Abstract) -> Abstract:
    """Text, ints and floats make a message that a check can hold. Anything else is left to CPython."""
    known = template.value if isinstance(template, Constant) else "{:c}"
    sure = not _MAY_FAIL_FOR_SOME.search(known.replace("{{", ""))
    function = _with_keywords(tuple(named)) if named else str.format
    general = text_of(cx, function, [template, *values, *named.values()], sure)
    if isinstance(general, Constant) or named or not sure or not isinstance(general, Record):
        return general
    try:
        return _filled(cx, known, values) or general
    except (ValueError, IndexError):  # CPython raises it at run time.
        return general


@cache
def _with_keywords(names: tuple[str, ...]) -> Callable[..., str]:
    def format_text(template: str, *values: Any) -> str:
        return template.format(*values[: -len(names)], **dict(zip(names, values[-len(names) :])))

    return format_text


def _filled(cx: Specializer, template: str, values: Sequence[Abstract]) -> Abstract | None:
    text, rest = "", list(values)
    details: list[Abstract] = []
    for literal, name, specification, conversion in Formatter().parse(template):
        text += texts.escaped(literal)
        if name is None:
            continue
        if name or "{" in (specification or ""):
            return None
        value, field = rest.pop(0), f"{{{f'!{conversion}' if conversion else ''}:{specification}}}"
        if _is_text(value):
            text += texts.escaped(field.format(_example(value, 0)))
        elif isinstance(value, Scalar) and value.dtype in (INT, FLOAT, np.int32) and (value.python or not conversion):
            text += field
            details.append(cast(cx, value, FLOAT if value.dtype == FLOAT else INT, python=True))
        elif isinstance(value, Record) and value.kind is tuple and all(map(_is_int, value.items)) and not conversion:
            text += f"({', '.join(['{}'] * len(value.items))}{',' * (len(value.items) == 1)})"
            details += value.items
        else:
            return None
    return Record(texts.Filled, (Constant(text), *details))


def _is_int(value: Abstract) -> bool:
    return isinstance(value, Scalar) and value.python_type is int


def combine(cx: Specializer, function: str, text: Abstract, other: Abstract) -> Abstract:
    """`text % other`, `text + other` or `text * other`."""
    if function == "add" and GROWING_TEXT in cx.findings.on_heap:  # Two constants would give one more.
        texts.leave_loops_to_cpython(cx, "growing a string")
        return texts.made_at_once(cx, operator.add, [text, other])
    sure = function != "mod" or (isinstance(text, Constant) and not _MAY_FAIL_FOR_SOME.search(text.value))
    return text_of(cx, getattr(operator, function), [text, other], sure)


@primitive(str, takes_unions=True)
def str_(cx: Specializer, value: Abstract | None = None, /) -> Abstract:
    return format_(cx, Constant("{!s}"), value or Constant(""))


@primitive(format, takes_unions=True)
def format_value(cx: Specializer, value: Abstract, specification: Abstract | None = None, /) -> Abstract:
    known = getattr(specification or Constant(""), "value", None)
    if type(known) is str and not set("{}") & set(known):
        return format_(cx, Constant(f"{{:{known}}}"), value)
    return text_of(cx, format, [value, specification or NONE], sure=False)


@primitive(repr, takes_unions=True)
def repr_(cx: Specializer, value: Abstract) -> Abstract:
    return format_(cx, Constant("{!r}"), value)


@primitive(warnings.warn, takes_unions=True)
def warn(cx: Specializer, message: Abstract, category: Abstract = NONE, stacklevel: Abstract | None = None) -> Abstract:
    level, frame = cx.static(stacklevel, "`stacklevel`") if stacklevel else 1, cx.frame
    while level > 1 and frame.caller:
        level, frame = level - 1, frame.outer
    function = partial(_warn, frame.home.__globals__, frame.place, level)
    return handles.ask(cx, "warnings.warn", function, [message, category], None)


def _warn(namespace: dict[str, Any], place: Location, level: int, message: Any, category: Any) -> None:
    """Compiled code has no frames, so a level within it is given as a place."""
    if level > 1:
        return warnings.warn(message, category, stacklevel=level)
    seen = namespace.setdefault("__warningregistry__", {})
    warnings.warn_explicit(message, category or UserWarning, place.file, place.line, namespace.get("__name__"), seen)


def _print_to(file: Any, sep: Any, end: Any, flush: Any, *values: Any) -> None:
    print(*values, sep=sep, end=end, flush=flush, file=file)


@primitive(print, takes_unions=True)
def print_(
    cx: Specializer,
    *values: Abstract,
    sep: Abstract = NONE,
    end: Abstract = NONE,
    flush: Abstract = NONE,
    file: Abstract = NONE,
) -> Abstract:
    if not is_none(file):
        return handles.ask(cx, "print to a file", _print_to, [file, sep, end, flush, *values], None)
    if not printing.is_used_by(cx.signature.objects):
        cx.call_host_first(printing.begin, cx.export(NONE, [], []))
    cx.harmless_calls.add(cx.call_host(printing.show, [sep, end, flush, *values], pure=False).callee)
    return NONE
