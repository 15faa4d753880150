"""The command line: `python -m benchmarks.families --help`."""

import sys
import warnings
from fnmatch import fnmatchcase
from statistics import geometric_mean
from typing import Annotated

import numpy as np
import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from benchmarks.families.family import Layout
from benchmarks.families.tables import families
from benchmarks.families.timing import Timing, time_kernel
from burnish.bench.timing import format_seconds

SLOW = 0.9  # Of NumPy's speed.

Rows = dict[tuple[str, str, str, str], list[Timing]]  # By family, kernel, dtype and layout.


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Families or kernels, with * as a wildcard.")] = None,
    dtype: Annotated[list[str] | None, typer.Option(help="In place of each family's own. May be repeated.")] = None,
    layout: Annotated[list[Layout] | None, typer.Option(help="C by default. May be repeated.")] = None,
    size: Annotated[
        list[int] | None, typer.Option(min=10, help="10, 1000 and 1000000 by default. May be repeated.")
    ] = None,
    budget: Annotated[float, typer.Option(help="Seconds to spend on one timing.")] = 0.06,
    worst: Annotated[int | None, typer.Option(min=0, help="Show only this many rows.")] = None,
) -> None:
    """Time library functions against NumPy and check their answers. A ratio above 1 means that burnish is faster."""
    for each in dtype or ():
        if each not in np.sctypeDict:
            raise typer.BadParameter(f"{each} is not the name of a dtype")
    known = [(family, name) for family in families() for name in family.kernels]

    def matching(pattern: str) -> set[tuple[str, str]]:
        found = {(f.name, name) for f, name in known if fnmatchcase(name, pattern) or pattern in (f.name, name)}
        if not found:
            raise typer.BadParameter(f"no family or kernel is called {pattern}")
        return found

    wanted = set().union(*map(matching, names or ["*"]))
    jobs = [
        (family, name, kind, order)
        for family, name in known
        if (family.name, name) in wanted
        for kind in dtype or family.dtypes.split()
        for order in layout or [Layout.C]
    ]
    sizes, rows = size or [10, 1_000, 1_000_000], Rows()
    progress = track(jobs, "Measuring", console=Console(stderr=True), auto_refresh=False, transient=True)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for family, name, kind, order in progress:
            if timings := list(time_kernel(family.kernels[name], kind, order, sizes, budget)):
                rows[family.name, name, kind, order] = timings
    _show(rows, sizes, worst, Console() if sys.stdout.isatty() else Console(width=120))
    if any(timing.problem for timings in rows.values() for timing in timings):
        raise typer.Exit(1)


def _show(rows: Rows, sizes: list[int], worst: int | None, console: Console) -> None:
    table = Table("family", "kernel", "dtype", "layout", box=None)
    for heading in (*(f"{size:,}" for size in sizes), f"time at {sizes[-1]:,}"):
        table.add_column(heading, justify="right")
    for key, timings in sorted(rows.items(), key=lambda row: min(timing.ratio for timing in row[1]))[:worst]:
        ratios = [Text("-" if t.problem else f"{t.ratio:.2f}", "red" if t.ratio < SLOW else "") for t in timings]
        table.add_row(*map(Text, key), *ratios, format_seconds(timings[-1].compiled))
    console.print(table)
    for at, size in enumerate(sizes):
        if measured := [timings[at].ratio for timings in rows.values() if not timings[at].problem]:
            slow = sum(ratio < SLOW for ratio in measured)
            mean = geometric_mean(measured)
            console.print(f"{size:,} items: geometric mean {mean:.2f}, and {slow} of {len(measured)} under {SLOW}")
    for key, timings in rows.items():
        for problem in dict.fromkeys(timing.problem for timing in timings if timing.problem):
            console.print(f"{' '.join(key)}: {problem}", markup=False)


if __name__ == "__main__":
    typer.run(main)
