"""What is known of a function's lists, dicts and sets, which specialization finds out by trying.

A list or a dict starts out *tracked*: the specializer knows its items, and it costs nothing at run time. One that
cannot stay so goes on the heap, where the containers that may meet form a *family* with one layout of items. Either
finding can undo code that is already built. Specialization then starts again, and keeps only its `Findings`.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from burnish.declaring import dataclass, field

if TYPE_CHECKING:
    from burnish.boundary import Cell, Entry
    from burnish.specialize.joins import Moulds

MAX_TRACKED = 64  # Items.

Site = tuple[Hashable, ...]  # Where a container comes from, in terms that are the same in every attempt.


class Restart(Exception):
    """The findings have changed, so this attempt is of no use."""


class NeedsHeap(Restart):
    """The containers from these sites cannot be tracked."""

    def __init__(self, sites: Iterable[Site]) -> None:
        self.sites = list(sites)


class Family:
    """Families that have met are one, and only its `root` is kept up to date."""

    def __init__(self, findings: Findings, part_count: int) -> None:
        self.findings = findings
        self.parts: tuple[Moulds, ...] = ((),) * part_count  # What an item is made of: for a dict, a key and a value.
        self.relied_on = False  # Whether this attempt has built code for the layout of `parts`.
        self.changed = False
        self.by_choice: set[Site] = set()  # The sites that could be tracked instead, if something needs that.
        self.leader: Family | None = None

    @property
    def root(self) -> Family:
        family = self
        while family.leader:
            family = family.leader
        return family

    def reshape(self, parts: tuple[Moulds, ...]) -> None:
        self.findings.stale |= self.relied_on and parts != self.parts
        self.parts = parts


@dataclass(eq=False, repr=False)
class Findings:
    families: dict[Site, Family] = field(default_factory=dict)
    on_heap: set[Site] = field(default_factory=set)
    copied: dict[Site, str] = field(default_factory=dict)  # Those from outside that cannot be borrowed, and why.
    tracked: set[Site] = field(default_factory=set)  # Even though they are long, or come from outside.
    resized_meanwhile: set[Site] = field(default_factory=set)  # Loops over a list whose length may change under them.
    surveyed: dict[int, Family] = field(default_factory=dict)  # The example's containers on the heap, by `id`.
    assigned: dict[type, tuple[str, ...]] = field(default_factory=dict)  # The fields of a class that are assigned to.
    assigned_outside: list[Entry | Cell] = field(default_factory=list)  # Globals and closure cells, likewise.
    literals: dict[int, dict[str, object]] = field(default_factory=dict)  # Holders of the frozensets in code, by `id`.
    steps: int = 0  # The untyped ops that every attempt so far has specialized.
    restarts: int = 0
    may_guess: bool = True
    has_guessed: bool = False
    stale: bool = False  # Whether this attempt has built code for a layout that has since changed.

    def family(self, site: Site, part_count: int) -> Family:
        if site not in self.families:
            self.families[site] = Family(self, part_count)
        return self.families[site].root

    def start_again(self) -> None:
        self.stale = False
        self.surveyed.clear()
        for family in self.families.values():
            family.relied_on = False
