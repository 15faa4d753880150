"""The `burnish` command. Each subcommand has a module of its own."""

import io
import sys
from typing import Annotated

import typer

from burnish import __version__
from burnish.cli.bench import bench
from burnish.cli.cache import cache
from burnish.cli.explain import SETTINGS, explain
from burnish.cli.export import export
from burnish.cli.opt import opt

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command(context_settings=SETTINGS, short_help="Time a function against its plain self.")(bench)
app.command(context_settings=SETTINGS, short_help="Show what was optimized on each line, and why not.")(explain)
app.command(context_settings=SETTINGS, short_help="Write functions as C or WebAssembly.")(export)
app.command(short_help="Run passes on IR text.")(opt)
app.command(short_help="Show or clear the disk cache.")(cache)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"burnish {__version__}")
        raise typer.Exit


@app.callback()
def _group(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """An optimizing compiler for ordinary Python and NumPy."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A log that is not UTF-8 loses a mark, not the report.
        sys.stdout.reconfigure(errors="replace")
    app()
