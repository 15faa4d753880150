"""Where an op came from."""

from __future__ import annotations

from burnish.declaring import NamedTuple


class Location(NamedTuple):
    """A span on one line of source. Lines and columns count from 1, and columns count characters."""

    file: str
    line: int
    column: int
    end_column: int = 0
    function: str = ""
    caller: Location | None = None  # The call through which an inlined op got here.

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def called_from(self, caller: Location) -> Location:
        """This place, reached through one more call on the outside."""
        places = [self]
        while places[-1].caller:
            places.append(places[-1].caller)
        for place in reversed(places):
            caller = Location(*place[:5], caller)
        return caller


UNKNOWN = Location("<unknown>", 0, 0)
