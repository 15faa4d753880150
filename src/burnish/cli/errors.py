"""How a command fails: with one short message, and no traceback."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from burnish.report.wording import short_path, visible

BAD_INPUT = 2  # The exit status. 1 is for a check that has failed.
MAX_MESSAGE = 400


class CommandError(Exception):
    def __init__(self, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.help = help


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except CommandError as error:
        print(visible(f"error: {error}" + (f"\nhelp: {error.help}" if error.help else "")), file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None


def summary_of(error: BaseException, file: str | None = None) -> str:
    """An exception of the user's code in one line, with the last place in `file` that it passed through."""
    text = error.msg if isinstance(error, SyntaxError) else str(error).partition("\n")[0]
    message = f"{type(error).__name__}{': ' if text else ''}{text}"[:MAX_MESSAGE]
    if isinstance(error, SyntaxError) and error.filename and os.path.exists(error.filename):
        return f"{short_path(error.filename)}:{error.lineno or 1}:{max(error.offset or 1, 1)}: {message}"
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    return f"{short_path(file)}{f':{lines[-1]}' if lines else ''}: {message}" if file else message
