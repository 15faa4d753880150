"""Parsing the parts of IR text that name no value: attributes, types and source locations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from math import inf, nan
from typing import Any

from burnish.ir.location import Location
from burnish.ir.registry import TYPES, load_standard_dialects
from burnish.ir.text.tokens import Tokens
from burnish.ir.types import FloatType, IntType, Type

MAX_DIGITS = 3500  # Even in hexadecimal, this is within what CPython will print.
MAX_CALLERS = 1000

_WORDS = {"None": None, "True": True, "False": False, "...": ..., "inf": inf, "-inf": -inf, "nan": nan, "-nan": -nan}
_NUMBER_TYPE = re.compile(r"i([1-9][0-9]{0,3})|f(16|32|64)").fullmatch
_COMMON_TYPES = ("i1", "i8", "i16", "i32", "i64", "f32", "f64")
_GOOD_ESCAPES = re.compile(r"""(?:[^\\]++|\\[\\"'nrtxuU])*+""").fullmatch
_CLOSED = re.compile(r'b?"(?:[^"\\]++|\\.)*+"').fullmatch


class LiteralParser(Tokens):
    def attribute(self) -> Any:
        token = self.token
        if token in _WORDS:
            return _WORDS[self.take()]
        if token.startswith(('"', 'b"')):
            value = self.string(token)
            self.take()
            return value
        if token.lstrip("-")[:1].isdigit():
            return self.number()
        if self.accept("("):
            return tuple(self.attributes(")"))
        if token == "complex" and self.tokens[self.position + 1] == "(":
            start = self.position
            self.take()
            parts = self.attribute()
            if len(parts) != 2 or not all(type(part) is float for part in parts):
                self.fail("a complex number takes two floats", start)
            return complex(*parts)
        if not token[:1].isidentifier():
            self.unexpected("an operand, an attribute or a successor")
        return self.type()

    def attributes(self, closer: str) -> list[Any]:
        items = []
        self.descend()
        while not self.accept(closer):
            items.append(self.attribute())
            if self.token != closer and not self.accept(","):
                self.unexpected(f"`,` or `{closer}`")
        self.nesting -= 1
        return items

    def number(self) -> int | float:
        token = self.token
        if len(token) > MAX_DIGITS:
            self.fail(f"a number has at most {MAX_DIGITS} digits")
        try:
            number = int(token, 0) if "x" in token or token.lstrip("-").isdigit() else float(token)
        except ValueError:
            self.fail(f"`{token}` is not a number")
        self.take()
        return number

    def string(self, literal: str) -> Any:
        """The value of a literal that is, or is part of, the next token."""
        if not _CLOSED(literal):
            self.fail("this string is not closed")
        is_bytes = literal[0] == "b"
        body = literal[1 + is_bytes : -1]
        if "\\" not in body and not is_bytes:
            return body
        try:
            if _GOOD_ESCAPES(body):
                text = body.encode("ascii", "strict" if is_bytes else "backslashreplace").decode("unicode_escape")
                return text.encode("latin-1") if is_bytes else text
        except UnicodeError:
            pass
        self.fail("this string has a bad escape or character")

    def type(self) -> Type:
        name, start = self.token, self.position
        if number := _NUMBER_TYPE(name):
            self.take()
            return IntType(int(number[1])) if number[1] else FloatType(int(number[2]))
        kind: Any = TYPES.get(name) or self.look_further("type", TYPES, "a type", _COMMON_TYPES)
        self.take()
        parameters = self.attributes(">") if self.accept("<") else []
        if kind in (IntType, FloatType):
            self.fail(f"write the width in the name, as in `{name[0]}64`", start)
        if len(parameters) != len(kind.__slots__):
            form = f"{name}<{', '.join(kind.__slots__)}>" if kind.__slots__ else name
            self.fail(f"the type is written `{form}`", start)
        try:
            kind.check(*parameters)
        except ValueError as error:
            self.fail(str(error), start)
        made: Type = kind(*parameters)
        return made

    def types(self) -> list[Type]:
        types = [self.type()]
        while self.accept(","):
            types.append(self.type())
        return types

    def location(self) -> Location:
        """A place, then `from` and the place of each call that led to it."""
        places: list[Any] = []
        while not places or self.accept("from"):
            start = self.position
            place = self.attribute()
            if not isinstance(place, tuple) or list(map(type, place)) != [str, int, int, int, str]:
                self.fail('a location is written ("file", line, column, end column, "function")', start)
            places.append(place)
            if len(places) > MAX_CALLERS:
                self.fail(f"a location has at most {MAX_CALLERS} callers", start)
        location = Location(*places.pop())
        for file, line, column, end_column, function in reversed(places):
            location = Location(file, line, column, end_column, function, location)
        return location

    def look_further(self, what: str, known: Mapping[str, Any], wanted: str, others: Iterable[str] = ()) -> Any:
        """The op or type that the next token names, which no dialect imported so far has."""
        name = self.token
        if not name[:1].isidentifier():
            self.unexpected(wanted)
        load_standard_dialects()
        if name in known:
            return known[name]
        from difflib import get_close_matches

        dialect, dot, _ = name.partition(".")
        if dot and not any(each.startswith(dialect + dot) for each in known):
            advice = f", and no dialect `{dialect}` is loaded"
        else:
            advice = ""
        for nearest in get_close_matches(name[:100], [*known, *others], n=1, cutoff=0.8 if advice else 0.6):
            advice = f"; the nearest is `{nearest}`"
        self.fail(f"there is no {what} `{name}`{advice}")
