"""Assertions for a user's own tests, so that a lost optimization fails a test before it slows a job.

report = burnish.explain(smooth, a)
assert_fired(report, "vectorize", line="for i in range")
assert_no_fallbacks(report)
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from burnish.report import Report
from burnish.runtime.dispatcher import Dispatcher
from burnish.trace import BackendOptimizationTrace, Fired
from burnish.trace.keywords import KEYWORDS, LOWERING, OPTIMIZER, check_keyword

if TYPE_CHECKING:
    from burnish.ir import Location

__all__ = ["assert_fired", "assert_no_fallbacks", "assert_not_fired"]
__tracebackhide__ = True  # pytest shows the user's line, not ours.

Subject = Report | BackendOptimizationTrace
Line = int | str | None


def assert_fired(subject: Subject, keyword: str, *, stage: str | None = None, line: Line = None) -> None:
    """The optimization changed the program.

    `stage` is "optimizer" or "lowering". `line` is a line's number in its file, or a piece of its text, which survives
    edits elsewhere. What fires in a helper also counts for the line that calls it.
    """
    trace, is_there = _trace_of(subject), _matcher(subject, line)
    if _places(trace, keyword, stage, is_there):
        return
    lines = [f"`{keyword}` did not fire{_asked(stage, line)}"]
    own_stage = KEYWORDS[keyword].stage
    if stage not in (None, own_stage):
        lines.append(f"`{keyword}` is in `{own_stage}`, never in `{stage}`")
    elif elsewhere := _places(trace, keyword, None, lambda _: True):
        lines.append(f"it fired on {_lines_of(elsewhere)}")
    decided_by = KEYWORDS[keyword].follows or keyword
    for each in (each for each in trace.declines if each.opt == decided_by and is_there(each.location)):
        lines += [f"{each.location}: {each.reason}", *([f"help: {each.help}"] if each.help else [])]
    raise AssertionError("\n  ".join([*dict.fromkeys(lines), *_fallback_lines(trace)]))


def assert_not_fired(subject: Subject, keyword: str, *, stage: str | None = None, line: Line = None) -> None:
    """The opposite of `assert_fired`."""
    if places := _places(_trace_of(subject), keyword, stage, _matcher(subject, line)):
        raise AssertionError(f"`{keyword}` fired on {_lines_of(places)}")


def assert_no_fallbacks(subject: Subject | Dispatcher) -> None:
    """Nothing was left to CPython. Given a decorated function, this covers every call that has been made to it."""
    if isinstance(subject, Dispatcher):
        if not (subject.signatures or subject.fallbacks):
            raise AssertionError(f"`{subject.__qualname__}` has not been compiled: call it first")
        subject = BackendOptimizationTrace(subject.options.backend, fallbacks=subject.fallbacks)
    if lines := _fallback_lines(_trace_of(subject)):
        raise AssertionError("\n  ".join(["not all of it runs as compiled code", *lines]))


def _trace_of(subject: Subject) -> BackendOptimizationTrace:
    trace = subject.trace if isinstance(subject, Report) else subject
    if not isinstance(trace, BackendOptimizationTrace):
        raise TypeError(f"expected what `burnish.explain` gives, or its trace, not {type(subject).__name__}")
    return trace


def _matcher(subject: Subject, line: Line) -> Callable[[Location], bool]:
    from burnish.trace.quotes import Quote, frames

    if isinstance(line, str) and isinstance(subject, Report):  # Or a slip would make `assert_not_fired` pass.
        from burnish.report.notes import listings

        if not any(line in each.text for listing in listings(subject, everything=True) for each in listing.lines):
            raise ValueError(f"no line of `{subject.call.name}`, or of what it calls, holds {line!r}")
    quote = subject.quote if isinstance(subject, Report) else Quote

    def is_there(place: Location) -> bool:
        return line in quote(place).whole_line if isinstance(line, str) else line in (None, place.line)

    return lambda location: any(map(is_there, frames(location)))


def _places(
    trace: BackendOptimizationTrace, keyword: str, stage: str | None, is_there: Callable[[Location], bool]
) -> list[Fired]:
    check_keyword(keyword)
    stages = {OPTIMIZER: trace.optimizer, LOWERING: trace.lowering, None: trace.all_fired()}
    if stage not in stages:
        raise ValueError(f"the stage is {OPTIMIZER!r} or {LOWERING!r}, not {stage!r}")
    return [
        each for each in trace.fired if each.opt == keyword and keyword in stages[stage] and is_there(each.location)
    ]


def _asked(stage: str | None, line: Line) -> str:
    where = "" if line is None else f" on a line with {line!r}" if isinstance(line, str) else f" on line {line}"
    return f" in `{stage}`{where}" if stage else where


def _lines_of(places: list[Fired]) -> str:
    numbers = sorted({each.location.line for each in places})
    return f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def _fallback_lines(trace: BackendOptimizationTrace) -> list[str]:
    return [f"{each.location or 'the call'}: falls back to {each.target}: {each.reason}" for each in trace.fallbacks]
