"""Why an optimization was not applied. Most reasons are never read, so their text is made only when one is."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from burnish.declaring import NamedTuple

if TYPE_CHECKING:
    from burnish.ir.location import Location


class Reason:
    """A `str.format` template with its parts, and perhaps another that names a change which would help.

    A part that is an op or a location stands for the user's code there: see `Quote`.

        Reason("{0} reads what {1} wrote on {1.line}", load, store, help="read from a copy of {0.array}")
    """

    __slots__ = ("_help", "_parts", "_template")

    def __init__(self, template: str, *parts: Any, help: str | None = None) -> None:
        from burnish.trace.quotes import Quote

        places = (getattr(part, "location", part) for part in parts)
        self._parts = [Quote(place) if hasattr(place, "caller") else place for place in places]
        self._template, self._help = template, help

    def __str__(self) -> str:
        return self._template.format(*self._parts)

    @property
    def help(self) -> str | None:
        return self._help and self._help.format(*self._parts)

    def is_same(self, other: Reason) -> bool:
        """Whether the two are sure to read alike, without making their text."""
        return (self._template, self._help, self._parts) == (other._template, other._help, other._parts)


class Obstacle(NamedTuple):
    """What stands in an optimization's way. `code` is stable."""

    code: str
    reason: str | Reason


class Decline:
    """The code stayed on the backend, which chose not to apply `opt`.

    `code` is stable. `reason` is for people, and so is `help`: a change that would let it apply, if there is one.
    """

    __slots__ = ("_help", "_reason", "backend", "code", "location", "opt")

    def __init__(
        self, backend: str, opt: str, reason: str | Reason, location: Location, code: str, help: str | None = None
    ) -> None:
        self.backend, self.opt, self.location, self.code = backend, opt, location, code
        self._reason, self._help = reason, help

    @property
    def reason(self) -> str:
        return str(self._reason)

    @property
    def help(self) -> str | None:
        return self._reason.help if isinstance(self._reason, Reason) else self._help

    @property
    def obstacle(self) -> Obstacle:
        return Obstacle(self.code, self._reason)

    def _identity(self) -> tuple[Any, ...]:
        return self.location, self.code, self.opt, self.backend

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Decline):
            return NotImplemented
        if self._identity() != other._identity():
            return False
        mine, theirs = self._reason, other._reason
        if isinstance(mine, Reason) and isinstance(theirs, Reason) and mine.is_same(theirs):
            return True
        return (self.reason, self.help) == (other.reason, other.help)

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"Decline({self.opt!r}, {self.code!r}, at {self.location}: {self.reason})"
