"""A report as annotated source. The terminal and the page show the same notes, each in its own way."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from burnish.ir import Location
from burnish.report.wording import counted, duration, size
from burnish.trace import KEYWORDS, Decline, Fallback, Fired
from burnish.trace.quotes import Quote, frames, parsed, shortened

if TYPE_CHECKING:
    from burnish.report.explanation import Report
    from burnish.report.memory import Array, Footprint

# These say that nothing was to be gained, not that something was lost.
UNREMARKABLE = (
    "outer-loop-chosen",
    "inner-loop-chosen",
    "short",
    "little-work",
    "no-threads",
    "no-vectors",
    "nested",
    "made-in-steps",
    "written",
    "scratch",
)

_NOT_DONE = {
    "vectorize": "not vectorized",
    "parallelize": "not threaded",
    "fuse": "not fused",
    "inline": "not inlined",
    "numpy-call": "a call",
}
_FUSED = {
    "sibling-statements": "fused with the statement before",
    "sibling-reductions": "one pass for several reductions",
    "overwritten-temporary": "fused",
    "mask-without-compaction": "masked in place",
}
_EXECUTORS = {"cpython": "CPython", "tape": "the `tape` interpreter"}


class Tag(NamedTuple):
    """An optimization that fired on a line."""

    keyword: str
    text: str

    @property
    def description(self) -> str:
        return KEYWORDS[self.keyword].description if self.keyword in KEYWORDS else ""


class Remark(NamedTuple):
    """Something that did not happen. Code within the texts is in backticks."""

    kind: Literal["fallback", "decline", "aside"]
    headline: str
    reason: str
    help: str | None


@dataclass
class Line:
    number: int
    text: str
    tags: list[Tag] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())


class Listing(NamedTuple):
    """The compiled function, or one that it calls."""

    name: str
    file: str
    lines: list[Line]


def listings(report: Report, everything: bool = False) -> list[Listing]:
    """With `everything`, routine tidying and every unremarkable decline get a note too."""
    trace, call = report.trace, report.call
    start = Location(call.file, call.line, 1)
    found = [_listing(report.quote(start), call.name)]
    lines = {(call.file, line.number): line for line in found[0].lines}

    def line_at(location: Location | None) -> Line:
        for place in reversed(list(frames(location or start))):
            if (place.file, place.line) not in lines:
                found.append(_listing(report.quote(place), place.function))
                for line in found[-1].lines:
                    lines.setdefault((place.file, line.number), line)
        return lines[place.file, place.line]

    fired: dict[tuple[int, str], tuple[Line, list[Fired]]] = {}
    for record in trace.fired:
        keyword = KEYWORDS.get(record.opt)
        shown = everything or keyword is None or (keyword.done and not keyword.follows)
        if shown and record.location.line:
            line = line_at(_in_users_code(record.location))
            fired.setdefault((id(line), record.opt), (line, []))[1].append(record)
    ranks = {keyword: rank for rank, keyword in enumerate(KEYWORDS)}
    for (_, opt), (line, records) in sorted(fired.items(), key=lambda item: ranks.get(item[0][1], 0)):
        line.tags += [Tag(opt, text) for text in dict.fromkeys(_words_for(opt, records, report))]
    for fallback in trace.fallbacks:
        line_at(_in_users_code(fallback.location)).remarks.append(_fallback_remark(fallback, report))
    for location, remark in _decline_remarks(report, everything):
        if remark not in (line := line_at(_in_users_code(location))).remarks:
            line.remarks.append(remark)
    return found


def _in_users_code(location: Location | None) -> Location | None:
    """Without the outer frames that are burnish's own, as those of `vectorize` are."""
    package = os.path.dirname(os.path.dirname(__file__))
    own = os.path.join(package, "runtime"), os.path.join(package, "vectorizing")
    kept = None
    for place in reversed([place for place in frames(location) if place.line and not place.file.startswith(own)]):
        kept = place._replace(caller=kept)
    return kept


def _listing(quote: Quote, name: str) -> Listing:
    """The outermost function that holds a line."""
    number = first = last = quote.location.line
    for node in ast.walk(parsed("".join(quote.lines))):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            top = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            if top <= number <= (node.end_lineno or 0) and getattr(node, "name", "<lambda>") == name.split(".")[-1]:
                first, last = top, node.end_lineno or top
    texts = [text.rstrip("\r\n").expandtabs(4) for text in quote.lines[first - 1 : last]] or [""]
    margin = min((len(text) - len(text.lstrip(" ")) for text in texts if text.strip()), default=0)
    return Listing(name, quote.location.file, [Line(at, text[margin:]) for at, text in enumerate(texts, first)])


def _words_for(opt: str, records: Sequence[Fired], report: Report) -> Iterator[str]:
    findings = report.findings
    done = (KEYWORDS[opt].done if opt in KEYWORDS else "") or opt
    if opt == "fuse":
        gone = len({each.location[:4] for each in records if each.how.startswith("into-")})
        yield from [f"{counted(gone, 'array')} fused away"] if gone else ()
        yield from (
            _FUSED[each.how] for each in records if each.how in _FUSED and (_FUSED[each.how] != done or not gone)
        )
    elif opt == "vectorize" and findings:
        lanes = sorted({findings.lanes[each.location] for each in records if each.location in findings.lanes})
        yield f"{done} by {' and '.join(map(str, lanes))}" if lanes else done
    elif opt == "parallelize" and findings and all(each.location in findings.idle_threads for each in records):
        yield f"{done} for larger inputs"
    elif opt == "hoist-checks":
        left = {each.location[:2] for each in report.trace.declines if each.opt == opt}
        yield f"some {done}" if records[0].location[:2] in left else done
    else:
        yield done


def _fallback_remark(fallback: Fallback, report: Report) -> Remark:
    executor = _EXECUTORS.get(fallback.target, fallback.target)
    if report.stages:
        headline = f"some calls fell back to {executor}"
    else:
        headline = "refused" if report.options.strict else f"runs in {executor}"
    return Remark("fallback", headline, fallback.reason, fallback.help)


def _decline_remarks(report: Report, everything: bool) -> Iterator[tuple[Location, Remark]]:
    """One remark serves the declines that have one place and one reason."""
    groups: dict[tuple[Location, str], list[Decline]] = {}
    checked: dict[tuple[str, int], list[Location]] = {}
    for decline in report.trace.declines:
        if decline.code == "index-unknown":
            checked.setdefault((decline.location.file, decline.location.line), []).append(decline.location)
        else:
            groups.setdefault((decline.location, decline.reason), []).append(decline)
    for places in checked.values():
        subscripts = ", ".join(dict.fromkeys(str(report.quote(place)) for place in places))
        reason = f"the arguments' sizes do not bound the indices of {subscripts}"
        yield places[0], Remark("decline", "checked each time", reason, None)
    for (location, reason), declines in groups.items():
        quote, is_aside = report.quote(location), declines[0].code in UNREMARKABLE
        if is_aside and not (everything or quote.loop):
            continue
        first, *others = sorted({_NOT_DONE.get(each.opt, f"no {each.opt}") for each in declines}, reverse=True)
        headline = " or ".join([first, *(other.removeprefix("not ") for other in others)])
        is_loop = quote.loop or getattr(quote.statement, "test", None) is quote.node  # As for `while True`.
        if declines[0].opt in ("vectorize", "parallelize") and not is_loop and str(quote) not in reason:
            headline = f"{quote} is {headline}"
        advice = next(filter(None, (each.help for each in declines)), None)
        is_aside |= declines[0].opt == "numpy-call" or all(_fired_inside(quote, each.opt, report) for each in declines)
        yield location, Remark("aside" if is_aside else "decline", headline, reason, advice)


def _fired_inside(quote: Quote, opt: str, report: Report) -> bool:
    """Then little is lost by leaving the loop itself, as with one over time steps."""
    loop = quote.loop
    places = (place for each in report.trace.fired if each.opt == opt for place in frames(each.location))
    return loop is not None and any(
        place.file == quote.location.file and loop.lineno < place.line <= (loop.end_lineno or 0) for place in places
    )


class Figure(NamedTuple):
    value: str
    label: str


def figures(report: Report) -> list[Figure]:
    """The few numbers that sum a report up. An array statement counts as a loop."""
    trace, found = report.trace, []
    for opt in ("vectorize", "parallelize"):
        done = {each.location for each in trace.fired if each.opt == opt}
        left = {each.location for each in trace.declines if each.opt == opt and not each.code.endswith("-chosen")}
        if done or left:
            found.append(Figure(f"{len(done)} of {len(done | left)}", f"loops {KEYWORDS[opt].done}"))
    if (memory := report.memory) and memory.unfused.temporaries:
        found.append(Figure(f"{memory.unfused.temporaries} → {memory.planned.temporaries}", "temporaries"))
    return [*found, Figure(duration(sum(report.seconds.values())), "to compile")] if report.seconds else found


def footprints(report: Report) -> list[tuple[str, Footprint]]:
    memory = report.memory
    if memory is None:
        return []
    return [
        ("before fusion", memory.unfused),
        ("without the plan", memory.unplanned),
        ("with the plan", memory.planned),
    ]


def array_name(array: Array, report: Report) -> str:
    if array.parameter:
        return array.parameter
    if (place := _in_users_code(array.lifetime.location)) is None:
        return "an array"
    quote = report.quote(place)
    name = quote.variable or shortened(quote.text, 36)
    return f"scratch for {name}" if array.lifetime.node_id is None else name


def array_size(array: Array) -> str:
    if array.bytes is None:
        return "size depends on the data"
    blocks = f"{array.blocks} blocks of " if array.blocks > 1 else ""
    return f"{blocks}{size(array.bytes)}{' a thread' if array.per_thread else ''}"


def total_size(footprint: Footprint) -> str:
    if not footprint.unsized:
        return size(footprint.bytes)
    return (
        f"{size(footprint.bytes)} + {footprint.unsized} of unknown size" if footprint.bytes else "depends on the data"
    )


def keywords(report: Report) -> list[tuple[str, list[str]]]:
    """Those of each stage, in the registry's order."""
    stages = ("optimizer", report.trace.optimizer), ("lowering", report.trace.lowering)
    return [
        (stage, [*filter(fired.__contains__, KEYWORDS), *sorted(fired - KEYWORDS.keys())]) for stage, fired in stages
    ]


def settings(report: Report) -> list[str]:
    """The options that are not the defaults."""
    options = report.options
    disabled = f"disable={sorted(options.disabled)}" if options.disabled else ""
    backend = f"backend={options.backend!r}" if options.backend != "native" else ""
    return [each for each in (backend, "strict" * options.strict, "fastmath" * options.fastmath, disabled) if each]
