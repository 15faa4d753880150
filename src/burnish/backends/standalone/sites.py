"""The places where standalone code can fail. It gives the number of one as its status, and leaves the details."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from string import Formatter
from typing import Any, NamedTuple

from burnish.boundary import host_object
from burnish.dialects.checks import OVERFLOW, TOO_WIDE
from burnish.ir import Location, Op, Type, Value


class Field(NamedTuple):
    """A detail within a message."""

    detail: int
    format: str  # What follows the colon in `str.format`.


class Site(NamedTuple):
    error: str  # As for `check`.
    message: str
    details: tuple[Type, ...]
    location: Location

    def exception_class(self, objects: Mapping[str, Any]) -> type[BaseException]:
        return OverflowError if self.error == OVERFLOW else host_object(objects, self.error)

    def place(self) -> str:
        """`file:line`, without the folders of the machine that exported it."""
        return f"{os.path.basename(self.location.file)}:{self.location.line}"

    def pieces(self) -> list[str | Field]:
        """The message, as plain text and details."""
        if self.error == OVERFLOW:
            return [self.message or TOO_WIDE]
        found: list[str | Field] = []
        unnumbered = iter(range(len(self.details)))
        for text, number, form, _ in Formatter().parse(self.message):
            found += [text] if text else []
            found += [] if number is None else [Field(int(number) if number else next(unnumbered), form or "")]
        return found


class Sites(list[Site]):
    def __init__(self) -> None:
        super().__init__()
        self._numbers: dict[Site, int] = {}

    def number(self, op: Op, error: str, message: str = "", details: Sequence[Value] = ()) -> int:
        """Counted from 1, so that 0 stands for success."""
        site = Site(error, message, tuple(value.type for value in details), op.location)
        if site not in self._numbers:
            self.append(site)
            self._numbers[site] = len(self)
        return self._numbers[site]
