"""Traces as JSON. docs/explain.md describes the format, and `documents` how it may change.

Every field is spelled out here, so that renaming an attribute cannot change what is stored. Reasons are stored as text,
since the source may be gone when they are read.
"""

from __future__ import annotations

from typing import Any

from burnish.ir.location import Location
from burnish.trace.documents import Fields, FormatError, read_document, write_document
from burnish.trace.quotes import frames
from burnish.trace.reasons import Decline
from burnish.trace.records import BackendOptimizationTrace, Fallback, Fired

FORMAT, VERSION = "burnish-trace", 1


def write_trace(trace: BackendOptimizationTrace) -> str:
    content = {
        "backend": trace.backend,
        "optimizer": sorted(trace.optimizer),
        "lowering": sorted(trace.lowering),
        "fired": [{"opt": each.opt, "how": each.how, "location": _stored(each.location)} for each in trace.fired],
        "declines": [
            {"backend": each.backend, "opt": each.opt, "code": each.code, **_words(each)} for each in trace.declines
        ],
        "fallbacks": [{"source": each.source, "target": each.target, **_words(each)} for each in trace.fallbacks],
    }
    return write_document(FORMAT, VERSION, content)


def _words(record: Decline | Fallback) -> dict[str, Any]:
    return {"reason": record.reason, "help": record.help, "location": record.location and _stored(record.location)}


def _stored(location: Location) -> dict[str, Any]:
    place, *callers = (
        {"file": at.file, "line": at.line, "column": at.column, "end_column": at.end_column, "function": at.function}
        for at in frames(location)
    )
    return {**place, "callers": callers}


def read_trace(text: str | bytes) -> BackendOptimizationTrace:
    try:
        document = read_document(text, FORMAT, VERSION)
        return BackendOptimizationTrace(
            document.get("backend", str),
            set(document.strings("optimizer")),
            set(document.strings("lowering")),
            [Fired(each.get("opt", str), each.get("how", str), _location(each)) for each in document.objects("fired")],
            [_decline(each) for each in document.objects("declines")],
            [_fallback(each) for each in document.objects("fallbacks")],
        )
    except FormatError as error:
        raise FormatError(f"cannot read the trace: {error}") from None


def _decline(record: Fields) -> Decline:
    backend, opt, reason, code = (record.get(name, str) for name in ("backend", "opt", "reason", "code"))
    return Decline(backend, opt, reason, _location(record), code, record.optional("help", str))


def _fallback(record: Fields) -> Fallback:
    source, target, reason = (record.get(name, str) for name in ("source", "target", "reason"))
    location = None if record.optional("location", dict) is None else _location(record)
    return Fallback(source, target, reason, location, record.optional("help", str))


def _location(record: Fields) -> Location:
    innermost, location = record.object("location"), None
    for place in reversed([innermost, *innermost.objects("callers")]):
        line, column, end_column = (place.get(name, int) for name in ("line", "column", "end_column"))
        location = Location(place.get("file", str), line, column, end_column, place.get("function", str), location)
    assert location is not None
    return location
