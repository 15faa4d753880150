"""The command line: `python -m benchmarks.families --help`."""

import json
import sys
import time
import warnings
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated, NamedTuple

import numpy as np
import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from benchmarks.families.family import Layout, layouts
from benchmarks.families.tables import families
from benchmarks.families.timing import SLOW, Stopwatch, Timing, time_kernel
from burnish.bench.timing import format_seconds


class Row(NamedTuple):
    family: str
    kernel: str
    dtype: str
    layout: Layout


Rows = dict[Row, list[Timing]]


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Families or kernels, with * as a wildcard.")] = None,
    dtype: Annotated[list[str] | None, typer.Option(help="In place of each family's own. May be repeated.")] = None,
    layout: Annotated[list[Layout] | None, typer.Option(help="All by default. May be repeated.")] = None,
    size: Annotated[
        list[int] | None, typer.Option(min=10, help="10, 1000 and 1000000 by default. May be repeated.")
    ] = None,
    budget: Annotated[float, typer.Option(help="Seconds to spend on one timing.")] = 0.05,
    quick: Annotated[bool, typer.Option(help="Spend the budget only where burnish may be too slow.")] = True,
    cpu_time: Annotated[bool, typer.Option(help="For one thread on a busy machine: time the CPU used.")] = False,
    save: Annotated[Path | None, typer.Option(help="Add each row to this file, as a line of JSON.")] = None,
    retry: Annotated[Path | None, typer.Option(exists=True, help="Only the rows that are slow in this file.")] = None,
    worst: Annotated[int | None, typer.Option(min=0, help="Show only this many rows.")] = None,
) -> None:
    """Time library functions against NumPy and check their answers. A ratio above 1 means that burnish is faster."""
    for each in dtype or ():
        if each not in np.sctypeDict:
            raise typer.BadParameter(f"{each} is not the name of a dtype")
    known = {family.name: family for family in families()}
    every = [(family.name, name) for family in known.values() for name in family.kernels]

    def matching(pattern: str) -> set[tuple[str, str]]:
        found = {pair for pair in every if fnmatchcase(pair[1], pattern) or pattern in pair}
        if not found:
            raise typer.BadParameter(f"no family or kernel is called {pattern}")
        return found

    wanted, suspects = set().union(*map(matching, names or ["*"])), retry and _slow_rows(retry)
    jobs = [
        Row(family, name, kind, order)
        for family, name in every
        if (family, name) in wanted
        for kind in dtype or known[family].dtypes.split()
        for order in layouts(known[family].kernels[name])
        if order in (layout or Layout) and (suspects is None or (family, name, kind, order) in suspects)
    ]
    sizes, rows = size or [10, 1_000, 1_000_000], Rows()
    watch = Stopwatch(time.process_time if cpu_time else time.perf_counter, budget, quick)
    progress = track(jobs, "Measuring", console=Console(stderr=True), auto_refresh=False, transient=True)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for row in progress:
            family = known[row.family]
            capped = [min(each, family.largest or each) for each in sizes]
            if timings := list(time_kernel(family.kernels[row.kernel], row.dtype, row.layout, capped, watch)):
                rows[row] = timings
                if save:
                    with save.open("a", encoding="utf-8") as file:
                        print(json.dumps([row, dict(zip(sizes, map(asdict, timings)))]), file=file)
    _show(rows, sizes, worst, Console() if sys.stdout.isatty() else Console(width=150))
    if any(timing.problem for timings in rows.values() for timing in timings):
        raise typer.Exit(1)


def _slow_rows(path: Path) -> set[Row]:
    """Where a row is there twice, the later line counts."""
    saved = {Row(*row): timings for row, timings in map(json.loads, path.read_text(encoding="utf-8").splitlines())}
    return {row for row, timings in saved.items() if any(Timing(**each).is_slow for each in timings.values())}


def _cell(timing: Timing) -> Text:
    if timing.problem:
        return Text("-", "red")
    added = f" (+{format_seconds(timing.compiled - timing.plain)})" if timing.calls_numpy else ""
    return Text(f"{timing.ratio:.2f}{added}", "red" if timing.is_slow else "")


def _show(rows: Rows, sizes: list[int], worst: int | None, console: Console) -> None:
    table = Table("family", "kernel", "dtype", "layout", box=None)
    for heading in (*(f"{size:,}" for size in sizes), f"time at {sizes[-1]:,}"):
        table.add_column(heading, justify="right")
    for row in sorted(rows, key=lambda row: min((not timing.is_slow, timing.ratio) for timing in rows[row]))[:worst]:
        table.add_row(*map(Text, row), *map(_cell, rows[row]), format_seconds(rows[row][-1].compiled))
    console.print(table)
    for at, size in enumerate(sizes):
        if measured := [timings[at] for timings in rows.values() if not timings[at].problem]:
            slow, mean = sum(each.is_slow for each in measured), geometric_mean(each.ratio for each in measured)
            console.print(f"{size:,} items: geometric mean {mean:.2f}, and {slow} of {len(measured)} under {SLOW}")
    for row, timings in rows.items():
        for problem in dict.fromkeys(timing.problem for timing in timings if timing.problem):
            console.print(f"{' '.join(row)}: {problem}", markup=False)


if __name__ == "__main__":
    typer.run(main)
