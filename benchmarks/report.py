"""Print a run as tables: burnish's own figure, then each peer's as a multiple of it. Above 1, burnish is ahead."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.programs import EVERY_PROGRAM
from benchmarks.results import Result
from benchmarks.tools import BURNISH, TOOLS
from burnish.bench.program import Size, Style
from burnish.bench.timing import format_seconds

MEBIBYTE = 2**20
RIVAL, RIVALS = "numpy|numba", ("numpy", "numba", "numba-parallel")  # A column for the fastest of these.


@dataclass(frozen=True)
class Metric:
    title: str
    read: Callable[[Result], float | None]
    format: Callable[[float], str]
    averages: tuple[Callable[[list[float]], float], ...] = (geometric_mean,)


def _peak_bytes(result: Result) -> float | None:
    """Readings below a mebibyte are mostly noise, and a zero has no ratio."""
    return None if result.peak_bytes is None else max(result.peak_bytes, MEBIBYTE)


RUN_TIME = Metric("Run time", lambda result: result.seconds, format_seconds)
PEAK_MEMORY = Metric("Peak memory", _peak_bytes, lambda size: f"{size / MEBIBYTE:.1f} MiB")
COMPILE_TIME = Metric("Compile time", lambda result: result.compile_seconds, format_seconds, (geometric_mean, median))


def show(results: Sequence[Result], console: Console) -> None:
    # No small input needs enough memory to measure.
    for metric, size in ((RUN_TIME, Size.SMALL), (RUN_TIME, Size.LARGE), (PEAK_MEMORY, Size.LARGE)):
        _show_table(f"{metric.title}, {size}", metric, [r for r in results if r.size == size], console)
    _show_table(COMPILE_TIME.title, COMPILE_TIME, results, console)
    if any(result.adapted for result in results):
        console.print("* marks a version adapted to the tool.")
    blanks: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for result in results:
        if result.problem:
            blanks[result.tool, result.problem][result.program] = None
    for (tool, problem), programs in sorted(blanks.items()):
        console.print(f"{tool} on {', '.join(programs)}: {problem[:200]}", markup=False, highlight=False)


def figures_of(metric: Metric, results: Sequence[Result]) -> dict[tuple[str, str], float]:
    """By program and tool."""
    figures = {(r.program, r.tool): value for r in results if (value := metric.read(r))}
    if metric is RUN_TIME and set(RIVALS) <= {r.tool for r in results}:
        for name in {name for name, tool in figures if tool in RIVALS}:
            figures[name, RIVAL] = min(figures[name, tool] for tool in RIVALS if (name, tool) in figures)
    return figures


def _show_table(title: str, metric: Metric, results: Sequence[Result], console: Console) -> None:
    figures = figures_of(metric, results)
    if not figures:
        return
    adapted = {(r.program, r.tool) for r in results if r.adapted}
    tools = [tool for tool in (*TOOLS, RIVAL) if any(key[1] == tool for key in figures)]
    programs = [name for name in EVERY_PROGRAM if any(r.program == name for r in results)]
    ratios = {
        (name, tool): value / figures[name, BURNISH]
        for (name, tool), value in figures.items()
        if tool != BURNISH and (name, BURNISH) in figures
    }

    def cell(key: tuple[str, str]) -> str:
        if key not in figures:
            return ""
        text = f"{ratios[key]:.2f}x" if key in ratios else metric.format(figures[key])
        return f"*{text}" if key in adapted else text

    def add_average(label: str, names: list[str]) -> None:
        columns = [[ratios[name, tool] for name in names if (name, tool) in ratios] for tool in tools]
        for average in metric.averages if any(columns) else ():
            cells = [f"{average(column):.2f}x ({len(column)})" if column else "" for column in columns]
            table.add_row(f"{average.__name__.replace('_', ' ')}, {label}", *cells, style="bold")

    table = Table("Program", title=title, box=box.SIMPLE_HEAD)
    for tool in tools:
        table.add_column(tool, justify="right")
    for style in Style:
        names = [name for name in programs if EVERY_PROGRAM[name].style is style]
        for name in names:
            table.add_row(name, *(cell((name, tool)) for tool in tools))
        add_average(style, names)
        table.add_section()
    add_average("all", programs)
    console.print(table)
