"""A record of what fired in some calls, and what a later compilation of them has lost.

A place is known by its function and the text of its line, and a file by its name within its package. So a baseline
survives a move of the checkout, and edits that only shift lines. Routine tidying is held to the call, not to a line.
"""

from __future__ import annotations

import io
import platform
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from burnish.ir import Location
from burnish.report import notes, wording
from burnish.report.calls import composed, portable_path
from burnish.trace import KEYWORDS, Decline
from burnish.trace.documents import Fields, read_document, write_document

if TYPE_CHECKING:
    from burnish.report.explanation import Report

FORMAT, VERSION = "burnish-baseline", 1

_BY_VECTORS = ("vectorize", "simd", "pack", "skim", "skew", "promote", "distribute", "block-products")
_BY_COST = ("no-gain", "short", "outer-loop-chosen", "inner-loop-chosen", "float-order")  # Another CPU may differ.


class Machine(NamedTuple):
    """What the optimizer's choices depend on."""

    architecture: str
    vector_bytes: int
    fma: bool

    def __str__(self) -> str:
        return f"{self.architecture} with {self.vector_bytes}-byte vectors{'' if self.fma else ' and no FMA'}"


class Place(NamedTuple):
    function: str
    text: str
    occurrence: int  # Counts the lines of that function with the same text.


class Entry(NamedTuple):
    """One compiled call."""

    script: str | None  # That made the call. None for one that was named on the command line.
    name: str  # As in "heat.py:step(float64[:], int)".
    machine: Machine
    fired: list[str]
    lines: dict[Place, list[str]]
    fallbacks: list[tuple[Place, str]]  # With the reason.


class Change(NamedTuple):
    call: str
    where: str
    what: str
    details: list[str]
    fails: bool


def read_baseline(text: str | bytes) -> list[Entry]:
    """It raises FormatError."""
    return [_read_entry(each) for each in read_document(text, FORMAT, VERSION).objects("calls")]


def _read_entry(call: Fields) -> Entry:
    def place(record: Fields) -> Place:
        function, text = (composed(record.get(name, str)) for name in ("function", "text"))
        return Place(function, text, record.optional("occurrence", int) or 0)

    cpu = call.object("machine")
    return Entry(
        composed(call.optional("script", str) or "") or None,
        composed(call.get("name", str)),
        Machine(cpu.get("architecture", str), cpu.get("vector_bytes", int), cpu.get("fma", bool)),
        call.strings("fired"),
        {place(each): each.strings("fired") for each in call.objects("lines")},
        [(place(each), each.get("reason", str)) for each in call.objects("fallbacks")],
    )


def write_baseline(entries: Sequence[Entry]) -> str:
    def place(at: Place) -> dict[str, Any]:
        return {"function": at.function, "text": at.text} | ({"occurrence": at.occurrence} if at.occurrence else {})

    calls = [
        {
            "name": name,
            "script": script,
            "machine": {"architecture": machine.architecture, "vector_bytes": machine.vector_bytes, "fma": machine.fma},
            "fired": fired,
            "lines": [{**place(at), "fired": keywords} for at, keywords in lines.items()],
            "fallbacks": [{**place(at), "reason": reason} for at, reason in fallbacks],
        }
        for script, name, machine, fired, lines, fallbacks in entries
    ]
    return write_document(FORMAT, VERSION, {"calls": calls})


class Observed:
    """A report, with its lines known as a baseline knows them."""

    def __init__(self, report: Report, script: str | None) -> None:
        from burnish.backends.native import host_target

        self.report, call = report, report.call
        self.places: dict[tuple[str, int], Place] = {}
        for listing in notes.listings(report, everything=True):
            texts = [_essence(line.text) for line in listing.lines]
            for at, (line, text) in enumerate(zip(listing.lines, texts)):
                self.places.setdefault((listing.file, line.number), Place(listing.name, text, texts[:at].count(text)))
        lines: dict[Place, set[str]] = {place: set() for place in self.places.values()}
        for fired in report.trace.fired:
            if fired.opt in KEYWORDS and KEYWORDS[fired.opt].done:
                lines[self.place_of(fired.location)].add(fired.opt)
        self.entry = Entry(
            script,
            composed(f"{portable_path(call.file)}:{call.name}({', '.join(call.kinds)})"),
            Machine(platform.machine().lower(), host_target().vector_bytes, host_target().fma),
            sorted(report.trace.all_fired()),
            {place: sorted(keywords) for place, keywords in lines.items() if keywords},
            [(self.place_of(each.location), each.reason) for each in report.trace.fallbacks],
        )

    def place_of(self, location: Location | None) -> Place:
        found = self.places.get((location.file, location.line)) if location else None
        return found or next(iter(self.places.values()))

    def where(self, place: Place | None) -> str:
        call = self.report.call
        file, line = next((key for key, own in self.places.items() if own == place), (call.file, call.line))
        return f"{wording.short_path(file)}:{line}"

    def declines(self, opt: str, place: Place | None) -> list[Decline]:
        found = (each for each in self.report.trace.declines if each.opt == (KEYWORDS[opt].follows or opt))
        return [each for each in found if place in (None, self.place_of(each.location))]


def _essence(line: str) -> str:
    """Without its indentation and its comment."""
    line = composed(line.strip())
    with suppress(tokenize.TokenError, SyntaxError):  # A part of a longer statement may not be whole tokens.
        for token in tokenize.generate_tokens(io.StringIO(line).readline) if "#" in line else ():
            if token.type == tokenize.COMMENT:
                return line[: token.start[1]].rstrip()
    return line


def compare(before: Sequence[Entry], now: Sequence[Observed]) -> Iterator[Change]:
    """Calls with one name are paired in order."""
    unpaired = list(now)
    for entry in before:
        observed = next((each for each in unpaired if each.entry.name == entry.name), None)
        if observed is None:
            yield Change(entry.name, "", "is in the baseline, but no such call was compiled", [], True)
            continue
        unpaired.remove(observed)
        yield from _new_fallbacks(entry.fallbacks, observed)
        if observed.report.stages or entry.fallbacks == observed.entry.fallbacks:  # Or the fallback has said it all.
            yield from _losses(entry, observed)
        if gained := _gains(entry, observed.entry):
            yield Change(entry.name, "", f"gained {_listed(gained)}", [], False)
    for observed in unpaired:
        yield Change(observed.entry.name, "", "is not in the baseline", [], False)
        yield from _new_fallbacks([], observed)


def _new_fallbacks(known: Sequence[tuple[Place, str]], observed: Observed) -> Iterator[Change]:
    """One is not new if it has the place of a known one, or its reason while that one's line is gone."""
    for (place, reason), fallback in zip(observed.entry.fallbacks, observed.report.trace.fallbacks):
        if not any(place == old or (reason == why and old not in observed.places.values()) for old, why in known):
            details = [place.text, reason, *([f"help: {fallback.help}"] if fallback.help else [])]
            yield Change(observed.entry.name, observed.where(place), f"falls back to {fallback.target}", details, True)


def _losses(entry: Entry, observed: Observed) -> Iterator[Change]:
    now, present = observed.entry, set(observed.places.values())
    spare = [(place, opt) for place, opts in now.lines.items() for opt in opts if not _has(entry, place, opt)]
    reported = set()
    for place, keywords in entry.lines.items():
        lost = [opt for opt in keywords if opt in KEYWORDS and not _has(now, place, opt)]
        reported.update(lost)
        for opt in list(lost):
            # An edited line has become one that gained the same. A repeated one may have had a twin put before it.
            heirs = (new for new, own in spare if own == opt and new.function == place.function)
            if heir := next((new for new in heirs if place not in present or _is_later_twin(new, place)), None):
                spare.remove((heir, opt))
                lost.remove(opt)
        if lost:
            yield _loss(entry, observed, lost, place)
    if lost := [opt for opt in entry.fired if opt in KEYWORDS and opt not in now.fired and opt not in reported]:
        yield _loss(entry, observed, lost, None)


def _is_later_twin(new: Place, old: Place) -> bool:
    return new.text == old.text and new.occurrence > old.occurrence


def _has(entry: Entry, place: Place, opt: str) -> bool:
    return opt in entry.lines.get(place, ())


def _gains(before: Entry, now: Entry) -> list[str]:
    def count(entry: Entry, opt: str) -> int:
        return (opt in entry.fired) + sum(opt in keywords for keywords in entry.lines.values())

    return [opt for opt in now.fired if count(now, opt) > count(before, opt)]


def _loss(entry: Entry, observed: Observed, lost: list[str], place: Place | None) -> Change:
    details = [place.text] if place else []
    if place and place not in observed.places.values():
        details.append(f"`{place.function}` no longer has this line, and no new one takes its place")
    for decline in (each for opt in lost for each in observed.declines(opt, place)) if place else ():
        details += [decline.reason, *([f"help: {decline.help}"] if decline.help else [])]
    details += [f"`{opt}` is disabled" for opt in lost if opt in observed.report.options.disabled]
    excused = all(_is_down_to_cpu(opt, entry, observed, place) for opt in lost)
    what = f"lost {_listed(lost)}{', which this CPU explains' if excused else ''}"
    return Change(entry.name, observed.where(place), what, list(dict.fromkeys(details)), not excused)


def _is_down_to_cpu(opt: str, entry: Entry, observed: Observed, place: Place | None) -> bool:
    before, now = entry.machine, observed.entry.machine
    if opt == "contract":
        return before.fma and not now.fma
    if opt not in _BY_VECTORS or (before.vector_bytes, before.fma) == (now.vector_bytes, now.fma):
        return False
    if not observed.report.options.disabled.isdisjoint((opt, "vectorize")):
        return False
    declines = observed.declines(opt, place)
    # The others may go without a word, as the vectors that they serve do. A loop that is barred says so on its line.
    is_silent = opt != "vectorize" and (place is None or place in observed.places.values())
    return all(each.code in _BY_COST for each in declines) if declines else is_silent


def _listed(keywords: Sequence[str]) -> str:
    return ", ".join(f"`{keyword}`" for keyword in keywords)
