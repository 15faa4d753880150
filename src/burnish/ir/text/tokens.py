"""IR text as a stream of tokens, and the error that points at one.

A token is just its text. Where it lies is worked out only when an error needs it.
"""

from __future__ import annotations

import re
from typing import NoReturn

from burnish.ir.location import Location

NEWLINE, END = "\n", ""

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_TOKEN = re.compile(
    rf"""[ \t\r]* (?://[^\n]*)? (
        [%^@] (?:{_STRING})? [\w.]*
      | [,=:()\n]
      | b?{_STRING}
      | burnish-ir
      | [A-Za-z_] [\w.]*
      | -? \d (?:[eE][-+]|[\w.])*
      | -inf | -nan | -> | \.\.\.
      | .
      | \Z
    )""",
    re.VERBOSE | re.ASCII,
)


class ParseError(ValueError):
    """The text is not IR. `location` is the token at fault."""

    def __init__(self, reason: str, location: Location, source_line: str) -> None:
        super().__init__(reason, location, source_line)
        self.reason = reason
        self.location = location
        self.source_line = source_line

    def __str__(self) -> str:
        place = self.location
        shown = "".join(letter if letter.isprintable() else " " for letter in self.source_line)
        carets = " " * (place.column - 1) + "^" * max(place.end_column - place.column, 1)
        return f"{place}: error: {self.reason}\n{place.line:5} | {shown}\n{'':5} | {carets}"


class Tokens:
    """`token` is the next one to be read, and `position` is its index."""

    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.file = file
        self.tokens: list[str] = [*_TOKEN.findall(text), END, END]
        self.position = 0
        self.token = self.tokens[0]

    def take(self) -> str:
        token = self.token
        self.position += 1
        self.token = self.tokens[self.position]
        return token

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.position += 1
        self.token = self.tokens[self.position]
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.unexpected(_describe(token))

    def skip_newlines(self) -> None:
        while self.token == NEWLINE:
            self.take()

    def places(self) -> list[Location]:
        """Where each token is."""
        places, line, before_line = [], 1, -1
        for match in _TOKEN.finditer(self.text):
            places.append(Location(self.file, line, match.start(1) - before_line, match.end(1) - before_line))
            if match[1] == NEWLINE:
                line, before_line = line + 1, match.start(1)
        return places

    def unexpected(self, wanted: str) -> NoReturn:
        self.fail(f"expected {wanted}, but found {_describe(self.token)}")

    def fail(self, reason: str, position: int | None = None) -> NoReturn:
        """Raise an error at the token with this index, or else at the next one."""
        places = self.places()
        place = places[min(self.position if position is None else position, len(places) - 1)]
        raise ParseError(reason, place, self.text.split("\n")[place.line - 1].rstrip()) from None


def _describe(token: str) -> str:
    if token in (NEWLINE, END):
        return "the end of the line" if token else "the end of the text"
    return f"`{token}`" if token.isprintable() else repr(token)
