"""The command line: `python -m benchmarks --help`."""

import sys
from collections.abc import Collection
from itertools import product
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from benchmarks import report, results, worker
from benchmarks.programs import EVERY_PROGRAM, HELD_OUT, PROGRAMS
from benchmarks.tools import BURNISH, PLAIN, TOOLS
from burnish.bench.program import Size, Style


def main(
    programs: Annotated[list[str] | None, typer.Argument(help="Programs to run; all by default.")] = None,
    held_out: Annotated[bool, typer.Option("--held-out", help="The programs that were never tuned on.")] = False,
    style: Annotated[Style | None, typer.Option(help="Only the programs in this style.")] = None,
    tools: Annotated[str | None, typer.Option(help=f"A comma-separated choice of {', '.join(TOOLS)}.")] = None,
    size: Annotated[Size | None, typer.Option(help="Only this size.")] = None,
    save: Annotated[Path | None, typer.Option(help="Write the results to this JSON file.", dir_okay=False)] = None,
    load: Annotated[
        Path | None, typer.Option(help="Start from saved results, and run only --tools.", exists=True, dir_okay=False)
    ] = None,
    chart: Annotated[Path | None, typer.Option(help="Draw the large inputs in this image.", dir_okay=False)] = None,
    timeout: Annotated[float, typer.Option(help="Seconds allowed for one program under one tool.")] = 180.0,
) -> None:
    """Run the benchmark programs under burnish and its peers, check the answers, and compare the costs."""
    asked = _known(programs or (HELD_OUT if held_out else PROGRAMS), EVERY_PROGRAM)
    names = [name for name in asked if style in (None, EVERY_PROGRAM[name].style)]
    chosen = _known(tools.split(","), TOOLS) if tools else [] if load else list(TOOLS)
    sizes = [size] if size else list(Size)

    found = {(r.program, r.tool, r.size): r for r in results.load(load)} if load else {}
    # The plain function goes first, since its answer is the one that the others are checked against.
    jobs = list(product(names, sorted(chosen, key=lambda tool: tool != PLAIN)))
    for name, tool in track(jobs, "Measuring", console=Console(stderr=True), auto_refresh=False, transient=True):
        found |= {(r.program, r.tool, r.size): r for r in worker.run(name, tool, sizes, timeout)}
        if save:
            results.save(found.values(), save)

    shown = [result for result in found.values() if result.program in names and result.size in sizes]
    console = Console() if sys.stdout.isatty() else Console(width=150)
    if load and chosen:
        console.print(f"Measured now: {', '.join(chosen)}. The other figures come from {load}.", markup=False)
    report.show(shown, console)
    if chart:
        from benchmarks.chart import draw

        draw(shown, chart)
    if any(result.problem for result in shown if result.tool == BURNISH):
        raise typer.Exit(1)


def _known(names: Collection[str], choices: Collection[str]) -> list[str]:
    if unknown := [name for name in names if name not in choices]:
        raise typer.BadParameter(f"{', '.join(unknown)} is not one of {', '.join(choices)}")
    return list(names)


if __name__ == "__main__":
    typer.run(main)
