"""The `burnish` command. Each subcommand has a module of its own."""

import typer

from burnish.cli.bench import bench

app = typer.Typer(no_args_is_help=True, add_completion=False)
app.command()(bench)


@app.callback()
def _group() -> None:
    """An optimizing compiler for ordinary Python and NumPy."""


def main() -> None:
    app()
