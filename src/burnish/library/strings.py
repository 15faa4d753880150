"""Strings and bytes: their items, and their methods.

A string that is known at compile time is a table of code points, and one of its items is a number. Whatever else is
asked of a string that is known only at run time, CPython works out.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from burnish.dialects import buffers, host, ints
from burnish.dialects.checks import INT64, TOO_WIDE
from burnish.ir import Value, i64
from burnish.library import indexing, python_numbers
from burnish.library.messages import text_of
from burnish.library.sequences import position_in
from burnish.specialize import Specializer, displays
from burnish.specialize.registry import MethodOf, primitive
from burnish.specialize.texts import Character, made_at_once
from burnish.specialize.values import (
    INT,
    NONE,
    PYTHON_DTYPES,
    Abstract,
    Constant,
    Record,
    Scalar,
    element_type,
    python_bool,
    python_int,
    tuple_of,
    typed_buffer,
)

MAX_TABLE = 20_000  # Each string that is passed is compiled in, so a long one is better left to CPython.

GIVE_TEXT = """lower upper capitalize title swapcase casefold strip lstrip rstrip replace zfill
removeprefix removesuffix"""
GIVE_NUMBERS = """startswith endswith count find rfind index isdigit isalpha isalnum isspace isupper
islower isdecimal"""
WHEN_KNOWN = """split rsplit splitlines partition rpartition encode ljust rjust center"""


def _known(value: Abstract) -> Any:
    """A string, bytes, None or a number, if that is what it is known to be."""
    if isinstance(value, Scalar):
        return Ellipsis if value.known is None else value.known
    if isinstance(value, Record) and value.kind is tuple:
        items = tuple(map(_known, value.items))
        return Ellipsis if Ellipsis in items else items
    is_plain = isinstance(value, Constant) and (value.value is None or type(value.value) in (str, bytes, int))
    return value.value if isinstance(value, Constant) and is_plain else Ellipsis


def _folded(cx: Specializer, function: Callable[..., Any], *arguments: Abstract) -> Abstract | None:
    known = tuple(map(_known, arguments))
    if Ellipsis in known:
        return None
    try:
        result = function(*known)
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        cx.fail_like(error)
    return cx.new_list([*map(cx.lift, result)]) if type(result) is list else cx.lift(result)


def by_cpython(cx: Specializer, function: Callable[..., Any], kind: type, *arguments: Abstract) -> Abstract:
    """A Python number that a function with no effects gives for strings."""
    if folded := _folded(cx, function, *arguments):
        return folded
    if not cx.context.target.numpy:
        cx.refuse("a string that is made at run time needs Python")
    operands: list[Value] = []
    takes, dtype = cx.export(tuple_of(arguments), operands, []), PYTHON_DTYPES[kind]
    name, gives = cx.host(function, function.__name__), ("python", kind.__name__)
    call = cx.insert(host.HostCompute(operands, name, takes, gives, 0, 0, types=[element_type(dtype)]))
    return Scalar(dtype, tuple(call.results), True)


def _code(cx: Specializer, value: Abstract) -> Value | None:
    """The code point of a single character."""
    if isinstance(value, Record) and value.kind is Character:
        return cx.as_index(value.items[0])
    text = _known(value)
    return cx.constant(ord(text)) if type(text) is str and len(text) == 1 else None


def _item(cx: Specializer, text: str | bytes, index: Value) -> Abstract:
    if index.constant is not None:
        return cx.lift(text[index.constant])
    if len(text) > MAX_TABLE:
        cx.refuse(f"the items of a string of over {MAX_TABLE} cannot be compiled", "pass `np.frombuffer` of it")
    codes = tuple(text) if isinstance(text, bytes) else tuple(map(ord, text))
    table = cx.make(buffers.Constant(codes, type=typed_buffer(INT, (0,), buffers.DENSE)))
    code = python_int(cx.apply(ints.And, cx.load(table, [index]), cx.constant(2 ** max(codes).bit_length() - 1)))
    return code if isinstance(text, bytes) else Record(Character, (code,))


@primitive(MethodOf(str, "__len__"))
def length(cx: Specializer, text: Abstract) -> Abstract:
    return cx.lift(1) if _code(cx, text) else by_cpython(cx, len, int, text)


@primitive(MethodOf(str, "__getitem__"), MethodOf(bytes, "__getitem__"))
def get_item(cx: Specializer, text: Abstract, key: Abstract) -> Abstract:
    if indexing.is_slice(key):
        assert isinstance(key, Record)
        if isinstance(text, Constant) and (type(text.value) is bytes or Ellipsis not in map(_known, key.items)):
            return python_numbers.fold(cx, "getitem", [text.value, cx.static(key, "a slice of bytes")]) or NONE
        start, stop = (part if _known(part) is None else python_int(cx.as_index(part)) for part in key.items[:2])
        return text_of(cx, _sliced, [text, start, stop, cx.lift(cx.static(key.items[2], "the step of a slice"))])
    index = position_in(cx, key, cx.as_index(cx.use(len, text)), "string")
    if isinstance(text, Constant):
        return _item(cx, text.value, index)
    return Record(Character, (by_cpython(cx, _code_at, int, text, python_int(index)),))


def _sliced(text: str, *bounds: int | None) -> str:
    return text[slice(*bounds)]


def _code_at(text: str, index: int) -> int:
    return ord(text[index])


@primitive(MethodOf(str, "__iter__"), MethodOf(bytes, "__iter__"))
def iterate(cx: Specializer, text: Abstract) -> Abstract:
    count = cx.as_index(cx.use(len, text))
    if isinstance(text, Constant):
        return cx.indexed(count, partial(_item, cx, text.value))
    return cx.indexed(count, lambda at: Record(Character, (by_cpython(cx, _code_at, int, text, python_int(at)),)))


def compare(cx: Specializer, relation: str, a: Abstract, b: Abstract) -> Abstract:
    x, y = _code(cx, a), _code(cx, b)
    return (
        python_bool(cx.compare(relation, x, y)) if x and y else by_cpython(cx, getattr(operator, relation), bool, a, b)
    )


@primitive(MethodOf(str, "__contains__"))
def contains(cx: Specializer, text: Abstract, part: Abstract) -> Abstract:
    code, known = _code(cx, part), _known(text)
    if code and type(known) is str and len(known) <= 64:
        return python_bool(cx.either(*(cx.compare("eq", code, ord(letter)) for letter in known)))
    return by_cpython(cx, operator.contains, bool, text, part)


@primitive(ord)
def ord_(cx: Specializer, text: Abstract, /) -> Abstract:
    return python_int(code) if (code := _code(cx, text)) else by_cpython(cx, ord, int, text)


def to_int(cx: Specializer, text: Abstract) -> Abstract:
    def parsed() -> Abstract:
        cx.only_if(cx.truth(by_cpython(cx, _fits, bool, text)), TOO_WIDE)
        return by_cpython(cx, int, int, text)

    if (code := _code(cx, text)) is None:
        return parsed()
    digit = cx.sub(code, ord("0"))
    return cx.branch(cx.make(ints.UnsignedCompare("lt", digit, cx.constant(10))), lambda: python_int(digit), parsed)


def _fits(text: str) -> bool:
    return INT64[0] <= int(text) <= INT64[1]


@primitive(chr)
def chr_(cx: Specializer, number: Abstract, /) -> Abstract:
    code = cx.as_index(number)
    if folded := _folded(cx, chr, python_int(code)):
        return folded
    cx.when(cx.make(ints.UnsignedCompare("gt", code, cx.constant(0x10FFFF, i64))), partial(cx.call_host, chr, [number]))
    return Record(Character, (python_int(code),))


def _in_base(function: Callable[[int], str]) -> Callable[..., Abstract]:
    def spell(cx: Specializer, number: Abstract, /) -> Abstract:
        number = number if number.python_type in (int, np.uint64) else python_int(cx.as_index(number))
        return _folded(cx, function, number) or text_of(cx, function, [number])

    return spell


def _method(name: str) -> Callable[..., Abstract]:
    function = getattr(str, name)

    def call(cx: Specializer, text: Abstract, /, *arguments: Abstract) -> Abstract:
        if folded := _folded(cx, function, text, *arguments):
            return folded
        if name in GIVE_TEXT.split():
            return text_of(cx, function, [text, *arguments])
        if name in WHEN_KNOWN.split():
            cx.refuse(f"`{name}` can be compiled only for strings that are known at compile time")
        kind = int if name in ("count", "find", "rfind", "index") else bool
        return by_cpython(cx, function, kind, text, *arguments)

    return call


@primitive(MethodOf(str, "join"))
def join(cx: Specializer, separator: Abstract, parts: Abstract, /) -> Abstract:
    if cx.context.target.numpy and not displays.are_few(cx, [parts]):
        return made_at_once(cx, str.join, [separator, cx.use(list, parts)])
    items = tuple_of(cx.items(parts))
    return _folded(cx, str.join, separator, items) or text_of(cx, str.join, [separator, items])


for _function in (bin, oct, hex):
    primitive(_function)(_in_base(_function))
for _name in f"{GIVE_TEXT} {GIVE_NUMBERS} {WHEN_KNOWN}".split():
    primitive(MethodOf(str, _name))(_method(_name))
