"""The trace of one compilation."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from burnish.ir.location import Location


class Fired(NamedTuple):
    """One place where an optimization changed the program. `how` is a stable code."""

    opt: str
    how: str
    location: Location


class Decline(NamedTuple):
    """The code stayed on the backend, which chose not to apply `opt`. `code` is stable, and `reason` is for people."""

    backend: str
    opt: str
    reason: str
    location: Location
    code: str


class Fallback(NamedTuple):
    """The call runs on `target` instead of `source`."""

    source: str
    target: str
    reason: str
    location: Location | None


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
