"""Strings that are put together at run time, and `print`. Compiled code only carries their parts."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from string import Formatter
from typing import Any

import numpy as np

from burnish import printing
from burnish.dialects import host
from burnish.ir import Value
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast
from burnish.specialize.registry import MethodOf, primitive
from burnish.specialize.values import (
    FLOAT,
    INT,
    NONE,
    Abstract,
    Array,
    Constant,
    Record,
    Scalar,
    Text,
    Union,
    is_tuple,
)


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


def _try_out(cx: Specializer, function: Callable[..., Any], arguments: Sequence[Abstract]) -> None:
    """A string is made late or never, so making it must not be able to fail."""
    try:
        for choice in range(max(len(cx.options(argument)) for argument in arguments)):
            function(*(_example(argument, choice) for argument in arguments))
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        cx.refuse(f"this string cannot be compiled: {error}")


def _text_of(cx: Specializer, function: Callable[..., Any], arguments: Sequence[Abstract]) -> Abstract:
    _try_out(cx, function, arguments)
    if all(map(_is_text, arguments)):
        return Constant(function(*(_example(argument, 0) for argument in arguments)))
    return cx.defer(str, function, arguments)


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


@primitive(str.format, MethodOf(str, "format"), takes_unions=True)
def format_(cx: Specializer, template: Abstract, *values: Abstract) -> Abstract:
    """Text, ints and floats make a message that a check can hold. Anything else is left to CPython."""
    general = _text_of(cx, str.format, [template, *values])
    if isinstance(general, Constant) or not isinstance(template, Constant):
        return general
    text, rest = "", list(values)
    details: list[Value] = []
    for literal, name, specification, conversion in Formatter().parse(template.value):
        text += _escaped(literal)
        if name is None:
            continue
        if name or "{" in (specification or ""):
            return general
        value, field = rest.pop(0), f"{{{f'!{conversion}' if conversion else ''}:{specification}}}"
        if _is_text(value):
            text += _escaped(field.format(_example(value, 0)))
        elif isinstance(value, Scalar) and value.dtype in (INT, FLOAT, np.int32) and (value.python or not conversion):
            text += field
            details.append(cast(cx, value, FLOAT if value.dtype == FLOAT else INT).value)
        elif isinstance(value, Record) and value.kind is tuple and all(map(_is_int, value.items)) and not conversion:
            text += f"({', '.join(['{}'] * len(value.items))}{',' * (len(value.items) == 1)})"
            details += map(cx.as_index, value.items)
        else:
            return general
    return Text(cx.scopes[-1].block, text, tuple(details))


def _is_int(value: Abstract) -> bool:
    return isinstance(value, Scalar) and value.python_type is int


def combine(cx: Specializer, function: str, text: Abstract, other: Abstract) -> Abstract:
    """`text % other` or `text + other`."""
    return _text_of(cx, getattr(operator, function), [text, other])


@primitive(str, takes_unions=True)
def str_(cx: Specializer, value: Abstract) -> Abstract:
    return format_(cx, Constant("{!s}"), value)


@primitive(repr, takes_unions=True)
def repr_(cx: Specializer, value: Abstract) -> Abstract:
    return format_(cx, Constant("{!r}"), value)


@primitive(print, takes_unions=True)
def print_(
    cx: Specializer, *values: Abstract, sep: Abstract = NONE, end: Abstract = NONE, flush: Abstract = NONE
) -> Abstract:
    if not printing.is_used_by(cx.signature.objects):
        takes, gives = cx.export(Record(tuple, ()), [], []), cx.export(NONE, [], [])
        begin = host.HostCall((), cx.host(printing.begin, "begin_printing"), takes, gives, 0, 0, location=cx.location)
        cx.scopes[1].block.insert(begin, cx.scopes[1].block.first)
        cx.harmless_calls.add(begin.callee)
    cx.harmless_calls.add(cx.call_host(printing.show, [sep, end, flush, *values], pure=False).callee)
    return NONE
