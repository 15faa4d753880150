"""A report in the terminal. The user's text goes into `Text` objects only, so none of it is read as markup."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from burnish.report import notes
from burnish.report.notes import Line, Listing
from burnish.report.timeline import Timeline, timeline
from burnish.report.wording import duration, short_path, visible

if TYPE_CHECKING:
    from burnish.report.explanation import Report

PLAIN_WIDTH = 100
BAR_WIDTH = 24

_REMARKS = {"fallback": ("✗", "bold red"), "decline": ("✗", "yellow"), "aside": ("·", "dim")}
_BARS = {"argument": "dim", "temporary": "blue", "result": "green"}


def plain_text(report: Report) -> str:
    return text_for(report, Console(width=PLAIN_WIDTH, color_system=None, force_jupyter=False))


def text_for(report: Report, console: Console, everything: bool = False) -> str:
    """With the console's width and colours."""
    with console.capture() as captured:
        console.print(Group(*_parts(report, everything)))
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _parts(report: Report, everything: bool) -> Iterator[RenderableType]:
    call = report.call
    yield Text.assemble((visible(call.name), "bold"), visible(f"({', '.join(call.arguments)})"))
    yield Text(visible(" · ".join([f"{short_path(call.file)}:{call.line}", *notes.settings(report)])), "dim")
    summary = [Text.assemble((value, "bold"), f" {label}") for value, label in notes.figures(report)]
    yield Text(" · ").join(summary) if report.stages else Text("Not compiled.", "bold red")
    for number, listing in enumerate(notes.listings(report, everything)):
        yield Text()
        if number:
            place = f"{short_path(listing.file)}:{listing.lines[0].number}"
            yield Text.assemble((visible(listing.name), "bold"), (f"  {visible(place)}", "dim"))
        yield _source(listing)
    if report.memory:
        yield from _section("Memory", _footprints(report))
    if chart := timeline(report):
        yield Text()
        yield Padding(_lifetimes(chart), (0, 0, 0, 2), expand=False)
    if report.seconds:
        yield from _section("Compile time", _times(report))
        yield from _section("Optimizations", _keywords(report))


def _section(title: str, content: RenderableType) -> Iterator[RenderableType]:
    yield Text()
    yield Text(title, "bold")
    yield Padding(content, (0, 0, 0, 2), expand=False)


def prose(text: str, style: str = "") -> Text:
    """With what stands in backticks picked out."""
    made = Text(visible(text), style)
    made.highlight_regex(r"`[^`]+`", "cyan")
    return made


def _source(listing: Listing) -> Table:
    code = "\n".join(visible(line.text) for line in listing.lines)
    coloured = Syntax(code, "python", theme="ansi_dark", background_color="default").highlight(code + "\n")
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right", style="dim", no_wrap=True, min_width=4)
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for line, text in zip(listing.lines, coloured.split(allow_blank=True)):
        table.add_row(str(line.number), "│", Text.assemble(text))
        if line.tags or line.remarks:
            indent = min(line.indent, 24) + 2
            table.add_row("", "", Padding(_notes(line), (0, 0, 0, indent), expand=False))
    return table


def _notes(line: Line) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    if line.tags:
        table.add_row(Text("✓", "green"), Text(visible(", ".join(tag.text for tag in line.tags)), "green"))
    for kind, headline, reason, advice in line.remarks:
        mark, style = _REMARKS[kind]
        table.add_row(Text(mark, style), prose(f"{headline}: ", style) + prose(reason, "dim" * (kind == "aside")))
        if advice:
            table.add_row("", Text.assemble(("help: ", "bold"), prose(advice)))
    return table


def _footprints(report: Report) -> RenderableType:
    rows = notes.footprints(report)
    if not any(footprint.temporaries for _, footprint in rows):
        return Text("No temporary arrays.")
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column()
    for heading in ("temporaries", "slots", "bytes"):
        table.add_column(heading, justify="right")
    for label, footprint in rows:
        table.add_row(label, str(footprint.temporaries), str(footprint.slots), notes.total_size(footprint))
    table.rows[-1].style = "bold"
    return table


def _lifetimes(chart: Timeline) -> Table:
    table, steps = Table.grid(padding=(0, 2)), len(chart.lines)
    table.add_column(style="dim", no_wrap=True)
    table.add_column(no_wrap=True)
    for label, bars in chart.rows:
        for number, bar in enumerate(bars):
            start = bar.start * BAR_WIDTH // steps
            length = max(bar.stop * BAR_WIDTH // steps - start, 1)
            drawn = Text.assemble(("·" * start, "dim"), ("━" * length, _BARS[bar.kind]))
            drawn.append("·" * (BAR_WIDTH - len(drawn)), "dim")
            name = Text.assemble(visible(bar.name), (" (result)" * (bar.kind == "result"), "green"))
            table.add_row("" if number else label, drawn, name, Text(bar.size, "dim"))
    return table


def _times(report: Report) -> Table:
    table, longest = Table.grid(padding=(0, 2)), max(report.seconds.values()) or 1
    table.add_column()
    table.add_column(justify="right")
    for stage, seconds in report.seconds.items():
        table.add_row(stage, duration(seconds), Text("▇" * round(BAR_WIDTH * seconds / longest), "blue"))
    return table


def _keywords(report: Report) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    for stage, fired in notes.keywords(report):
        table.add_row(stage, Text(", ".join(fired) or "none"))
    return table
