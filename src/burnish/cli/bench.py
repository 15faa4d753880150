"""`burnish bench`: compile the bundled examples, check each against the plain function, and show the speedups."""

from dataclasses import dataclass
from statistics import geometric_mean, median
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

import burnish
from burnish.bench.check import difference
from burnish.bench.program import Program, Size
from burnish.bench.timing import format_seconds, measure
from burnish.examples import EXAMPLES


@dataclass(frozen=True)
class Comparison:
    program: Program
    plain_seconds: float
    seconds: float
    compile_seconds: float

    @property
    def speedup(self) -> float:
        return self.plain_seconds / self.seconds


def bench(size: Annotated[Size, typer.Option(help="The size of the inputs.")] = Size.LARGE) -> None:
    """Compile the example programs, check their answers against NumPy, and show the speedups."""
    console, errors = Console(), Console(stderr=True, markup=False, highlight=False)
    outcomes = {}
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
        task = progress.add_task("", total=len(EXAMPLES))
        for program in EXAMPLES:
            progress.update(task, description=program.name, refresh=True)
            outcomes[program.name] = _compare(program, size)
            progress.advance(task)

    if comparisons := [outcome for outcome in outcomes.values() if isinstance(outcome, Comparison)]:
        console.print(_table(comparisons))
    if failures := [f"{name}: {outcome}" for name, outcome in outcomes.items() if isinstance(outcome, str)]:
        errors.print(*failures, sep="\n", style="red", soft_wrap=True)
        raise typer.Exit(1)
    console.print("Every answer agrees with NumPy.")


def _compare(program: Program, size: Size) -> Comparison | str:
    """The timings of one program, or why there are none."""
    arguments = program.arguments(size)
    plain = measure(program.kernel, arguments, compiles=False)
    try:
        compiled = measure(burnish.jit(program.kernel, strict=True), arguments)
    except burnish.UnsupportedError as error:
        return f"not compiled: {error}"
    if problem := difference(plain.answer, compiled.answer):
        return f"wrong answer: {problem}"
    return Comparison(program, plain.seconds, compiled.seconds, compiled.compile_seconds)


def _table(comparisons: list[Comparison]) -> Table:
    table = Table("Program", "Style", box=box.SIMPLE, caption="Speedup: geometric mean. Compile time: median.")
    for heading in ("NumPy", "burnish", "Speedup", "Compile"):
        table.add_column(heading, justify="right")
    for row in comparisons:
        table.add_row(
            row.program.name,
            row.program.style,
            format_seconds(row.plain_seconds),
            format_seconds(row.seconds),
            f"{row.speedup:.1f}x",
            format_seconds(row.compile_seconds),
        )
    speedup = geometric_mean(row.speedup for row in comparisons)
    compile_seconds = median(row.compile_seconds for row in comparisons)
    table.add_section()
    table.add_row("Overall", "", "", "", f"{speedup:.1f}x", format_seconds(compile_seconds), style="bold")
    return table
