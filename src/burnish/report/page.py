"""Reports as HTML, with no script and nothing to fetch. The templates escape all that they are given."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from burnish.report import graph, notes, wording
from burnish.report.timeline import timeline
from burnish.trace import KEYWORDS

if TYPE_CHECKING:
    from burnish.report.explanation import Report

_STYLES = (
    (Comment, "comment"),
    (String, "string"),
    (Number, "number"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Name.Function, "function"),
    (Name.Decorator, "function"),
)


def page(reports: Sequence[Report], title: str | None = None, everything: bool = False) -> str:
    title = title or ", ".join(dict.fromkeys(report.call.name for report in reports))
    return _templates().get_template("page.html").render(reports=reports, title=title, everything=everything)


def fragment(report: Report) -> str:
    """For a notebook. Its styles reach nothing outside it."""
    return _templates().get_template("fragment.html").render(report=report)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("burnish.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.visible(value) if type(value) is str else value,
    )
    templates.globals.update(notes=notes, wording=wording, graph=graph, timeline=timeline)
    templates.globals.update(coloured=_coloured, KEYWORDS=KEYWORDS)
    templates.filters["prose"] = _prose
    return templates


def _prose(text: str) -> Markup:
    """With what stands in backticks as code."""
    pieces = map(escape, wording.visible(text).split("`"))
    return Markup().join(Markup("<code>{}</code>").format(each) if at % 2 else each for at, each in enumerate(pieces))


def _coloured(listing: notes.Listing) -> list[list[tuple[str, str]]]:
    """For each line, its pieces of text and the style of each."""
    lines: list[list[tuple[str, Any]]] = [[]]
    code = "\n".join(wording.visible(line.text) for line in listing.lines)
    for _, token, text in PythonLexer().get_tokens_unprocessed(code + "\n"):
        style = next((style for kind, style in _STYLES if token[: len(kind)] == kind), "")
        for number, piece in enumerate(text.split("\n")):
            lines += [[]] if number else []
            lines[-1] += [(piece, style)] if piece else []
    return lines
