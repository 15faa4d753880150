"""The `burnish` command. Each subcommand has a module of its own."""

import io
import sys

import typer

from burnish.cli.bench import bench
from burnish.cli.cache import cache
from burnish.cli.explain import SETTINGS, explain
from burnish.cli.export import export
from burnish.cli.opt import opt

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command(context_settings=SETTINGS)(bench)
app.command(context_settings=SETTINGS)(explain)
app.command(context_settings=SETTINGS)(export)
app.command()(opt)
app.command()(cache)


@app.callback()
def _group() -> None:
    """An optimizing compiler for ordinary Python and NumPy."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A log that is not UTF-8 loses a mark, not the report.
        sys.stdout.reconfigure(errors="replace")
    app()
