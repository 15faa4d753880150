"""The trace of one compilation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from burnish.declaring import NamedTuple, dataclass, field
from burnish.trace.reasons import Decline

if TYPE_CHECKING:
    from burnish.ir.location import Location


class Fired(NamedTuple):
    """One place where an optimization changed the program. `how` is a stable code."""

    opt: str
    how: str
    location: Location


class Fallback(NamedTuple):
    """The call runs, or is finished, on `target` instead of `source`. `help` is a change that would avoid that."""

    source: str
    target: str
    reason: str
    location: Location | None
    help: str | None = None


@dataclass
class BackendOptimizationTrace:
    backend: str
    optimizer: set[str] = field(default_factory=set)  # Shared passes that changed this program.
    lowering: set[str] = field(default_factory=set)  # What this backend's emitter really produced.
    fired: list[Fired] = field(default_factory=list)
    declines: list[Decline] = field(default_factory=list)
    fallbacks: list[Fallback] = field(default_factory=list)

    def all_fired(self) -> set[str]:
        return self.optimizer | self.lowering

    def to_json(self) -> str:
        """Text that this release and every later one reads back to an equal trace."""
        from burnish.trace.stored import write_trace

        return write_trace(self)

    @staticmethod
    def from_json(text: str | bytes) -> BackendOptimizationTrace:
        """It raises ValueError if the text is damaged, or in a newer version of the format."""
        from burnish.trace.stored import read_trace

        return read_trace(text)
