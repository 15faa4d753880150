"""IR text as a stream of tokens, and the error that points at one.

A token is just its text. Where it lies is worked out only when an error needs it.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NoReturn

from burnish.ir.location import Location

NEWLINE, END = "\n", ""

MAX_NESTING = 128  # Of regions, and of brackets. Passes recurse on nesting, by a few frames for each level.
SHOWN_COLUMNS = 160

# One that is not closed is a token too, or each later quote on its line would start the search again.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_TOKEN = re.compile(
    rf"""[^\S\n]*+ (?://[^\n]*+)? (
        [%^@] (?:{_STRING})? [\w.]*
      | [,=:()\n]
      | b?{_STRING}
      | burnish-ir
      | [A-Za-z_] [\w.]*
      | -? [0-9] (?:[eE][-+]|[\w.])*+
      | -inf | -nan | -> | \.\.\.
      | .
      | \Z
    )""",
    re.VERBOSE,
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
        skipped = max(place.column - SHOWN_COLUMNS // 2, 0) if place.end_column > SHOWN_COLUMNS else 0
        shown, start = _printable(self.source_line[skipped : skipped + SHOWN_COLUMNS]), place.column - 1 - skipped
        carets = " " * start + "^" * max(min(place.end_column - place.column, len(shown) - start), 1)
        reason = _printable(self.reason)
        if len(reason) > 3 * SHOWN_COLUMNS:
            reason = f"{reason[:SHOWN_COLUMNS]} ... {reason[-SHOWN_COLUMNS:]}"
        return f"{place}: error: {reason}\n{place.line:5} | {shown}\n{'':5} | {carets}"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


class Tokens:
    """`token` is the next one to be read, and `position` is its index."""

    def __init__(self, text: str, file: str) -> None:
        self.text = text = text.removeprefix("\ufeff")
        self.nesting = 0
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

    def descend(self) -> None:
        """Go inside the bracket that was just taken. Whoever takes the closing one lowers `nesting` again."""
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            self.fail(f"this is nested more than {MAX_NESTING} deep", self.position - 1)

    def places(self, positions: Collection[int]) -> dict[int, Location]:
        """Where the tokens with these indices are."""
        places, line, before_line = {}, 1, -1
        for position, (token, match) in enumerate(zip(self.tokens, _TOKEN.finditer(self.text))):
            if position in positions:
                places[position] = Location(self.file, line, match.start(1) - before_line, match.end(1) - before_line)
                if len(places) == len(positions):
                    break
            if token == NEWLINE:
                line, before_line = line + 1, match.start(1)
        return places

    def unexpected(self, wanted: str) -> NoReturn:
        self.fail(f"expected {wanted}, but found {_describe(self.token)}")

    def fail(self, reason: str, position: int | None = None) -> NoReturn:
        """Raise an error at the token with this index, or else at the next one."""
        position = min(self.position if position is None else position, self.tokens.index(END))
        place = self.places([position])[position]
        raise ParseError(reason, place, self.text.split("\n")[place.line - 1].rstrip()) from None


def _describe(token: str) -> str:
    if token in (NEWLINE, END):
        return "the end of the line" if token else "the end of the text"
    return f"`{token}`" if token.isprintable() else repr(token)
