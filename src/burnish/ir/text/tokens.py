"""IR text as a stream of tokens, and the error that points at one.

A token is just its text. Where it lies is worked out only when an error needs it.
"""

from __future__ import annotations

import re
from itertools import islice
from typing import NoReturn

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
    """The text is not IR. `line` and `column` count from 1."""

    def __init__(self, reason: str, file: str, line: int, column: int, source_line: str, width: int) -> None:
        super().__init__(reason, file, line, column, source_line, width)
        self.reason, self.file, self.line, self.column = reason, file, line, column
        self.source_line, self.width = source_line, width

    def __str__(self) -> str:
        shown = "".join(letter if letter.isprintable() else " " for letter in self.source_line)
        return (
            f"{self.file}:{self.line}:{self.column}: error: {self.reason}\n"
            f"{self.line:5} | {shown}\n"
            f"{'':5} | {' ' * (self.column - 1)}{'^' * self.width}"
        )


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

    def unexpected(self, wanted: str) -> NoReturn:
        self.fail(f"expected {wanted}, but found {_describe(self.token)}")

    def fail(self, reason: str, position: int | None = None) -> NoReturn:
        """Raise an error at the token with this index, or else at the next one."""
        match = next(islice(_TOKEN.finditer(self.text), self.position if position is None else position, None), None)
        start, stop = match.span(1) if match else (len(self.text), len(self.text))
        line_start = self.text.rfind("\n", 0, start) + 1
        source_line = self.text[line_start:].partition("\n")[0].rstrip()
        line = self.text.count("\n", 0, start) + 1
        raise ParseError(reason, self.file, line, start - line_start + 1, source_line, max(stop - start, 1)) from None


def _describe(token: str) -> str:
    if token in (NEWLINE, END):
        return "the end of the line" if token else "the end of the text"
    return f"`{token}`" if token.isprintable() else repr(token)
