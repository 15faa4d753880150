"""A picture of one run: for each program at its large size, how many times as long each peer takes as burnish."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.programs import EVERY_PROGRAM
from benchmarks.report import RUN_TIME, figures_of
from benchmarks.results import Result
from benchmarks.tools import BURNISH
from burnish.bench.program import Size, Style

MARKS = {
    "numpy": ("NumPy", "o", "#999999"),
    "numba": ("Numba", "s", "#56b4e9"),
    "numba-parallel": ("Numba, parallel", "D", "#0072b2"),
    "pythran": ("Pythran", "^", "#009e73"),
    "jax": ("JAX", "v", "#d55e00"),
}
TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100)


def draw(results: Sequence[Result], path: Path) -> None:
    seconds = figures_of(RUN_TIME, [result for result in results if result.size == Size.LARGE])
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    for style, axes in zip(Style, figure.subplots(1, len(Style))):
        tools = [
            tool for tool in MARKS if style is Style.ARRAY or tool != "numpy"
        ]  # Loops in CPython are off the scale.
        ratios = {
            name: {tool: seconds[name, tool] / seconds[name, BURNISH] for tool in tools if (name, tool) in seconds}
            for name, program in EVERY_PROGRAM.items()
            if program.style is style and (name, BURNISH) in seconds
        }
        names = sorted(ratios, key=lambda name: min(ratios[name].values(), default=0))
        for tool in tools:
            label, marker, colour = MARKS[tool]
            points = [(ratios[name][tool], row) for row, name in enumerate(names) if tool in ratios[name]]
            if points:
                axes.plot(
                    *zip(*points), marker, color=colour, markersize=5, label=label if style is Style.ARRAY else None
                )
        axes.axvline(1, color="black", linewidth=1)
        axes.set(xscale="log", title=f"{style.capitalize()} style", xlabel="Time as a multiple of burnish's")
        axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
        axes.set_yticks(range(len(names)), names)
        axes.minorticks_off()
        axes.grid(color="#eeeeee")
    figure.legend(loc="outside lower center", ncols=len(MARKS), frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(path, metadata={"Date": None})
