"""`burnish bench`: time a user's function, or each bundled example, against its plain self, and check the answer."""

from copy import deepcopy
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
from burnish.bench.trial import Trial
from burnish.cli.arguments import example_arguments
from burnish.cli.errors import CommandError, reporting_errors, summary_of
from burnish.cli.loading import Subject, load_function
from burnish.examples import EXAMPLES
from burnish.report.calls import describe_call
from burnish.report.wording import visible
from burnish.runtime.dispatcher import python_function


@dataclass(frozen=True)
class Comparison:
    program: Program
    plain_seconds: float
    seconds: float
    compile_seconds: float

    @property
    def speedup(self) -> float:
        return self.plain_seconds / self.seconds


def bench(
    subject: Annotated[
        str | None, typer.Argument(metavar="FILE:FUNCTION", help="Your function. With none, the example programs.")
    ] = None,
    arguments: Annotated[list[str] | None, typer.Argument(help="A type or a value for each parameter.")] = None,
    size: Annotated[Size | None, typer.Option(help="The size of the examples' inputs.  [default: large]")] = None,
) -> None:
    """Time a function compiled and plain, check that the answers agree, and show the speedup."""
    with reporting_errors():
        if subject is None:
            return _bench_examples(size or Size.LARGE)
        if subject.startswith("-"):
            raise CommandError(f"there is no option {subject}")
        if size:
            raise CommandError("--size is for the example programs", "give the sizes in the arguments: `float64[1000]`")
        _bench_function(Subject.parse(subject), arguments or [])


def _bench_function(subject: Subject, texts: list[str]) -> None:
    if subject.function is None:
        raise CommandError("say which function to time", "write FILE:FUNCTION")
    function, namespace = load_function(subject.file, subject.function)
    args, kwargs = example_arguments(function, texts, namespace)
    try:
        deepcopy((args, kwargs))
    except Exception as error:
        raise CommandError(f"each call needs a copy of the arguments, and that fails: {summary_of(error)}") from None
    try:
        trial = Trial(function, args, kwargs)
    except (Exception, SystemExit) as error:
        raise CommandError(f"the plain function fails on these arguments: {summary_of(error, subject.file)}") from None
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print(visible(str(describe_call(python_function(function), args, kwargs))), style="bold")
    try:
        compiled = trial.compiled()
    except burnish.UnsupportedError as error:
        console.print(visible(f"It cannot be compiled.\n{error}"), style="red")
        raise typer.Exit(1) from None
    except Exception as error:
        console.print(visible(f"Only the compiled function fails: {summary_of(error, subject.file)}"), style="red")
        raise typer.Exit(1) from None
    ratio = trial.plain.seconds / compiled.seconds
    speedup = f"{ratio:,.{1 if ratio < 100 else 0}f}x as fast" if ratio >= 1 else f"{1 / ratio:.1f}x as slow"
    console.print(f"  plain      {format_seconds(trial.plain.seconds):>8}")
    console.print(f"  compiled   {format_seconds(compiled.seconds):>8}   {speedup}")
    console.print(f"  compiling  {format_seconds(compiled.compile_seconds):>8}   once, with the compiler's start-up")
    for fallback in trial.fallbacks:
        console.print(visible(f"{fallback.location}: falls back: {fallback.reason}"), style="yellow")
    if problem := trial.difference(compiled):
        console.print(visible(problem), style="red")
        raise typer.Exit(1)
    console.print("The answers agree.", style="green")


def _bench_examples(size: Size) -> None:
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
        compiled = measure(burnish.jit(program.kernel, strict=True, cache=False), arguments)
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
