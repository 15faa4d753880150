"""`burnish export`: write functions out as C or WebAssembly."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from burnish.cli.arguments import example_arguments, split_at_commas
from burnish.cli.errors import CommandError, reporting_errors
from burnish.cli.loading import Subject, load_function
from burnish.errors import UnsupportedError
from burnish.export import Request
from burnish.report.wording import visible

_SUBJECT = re.compile(r"(.*):([\w.]+)(?:=(\w+))?", re.DOTALL)


def export(
    calls: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE:FUNCTION[=NAME] [ARGUMENTS]...",
            help="A function, then a type or a value for each parameter: 'float64[:, :]' 0.5 steps=10. "
            "Repeat both for more functions.",
        ),
    ],
    to: Annotated[Path, typer.Option("--to", "-o", metavar="FILE", help="A name that ends with .c or .wasm.")],
    cpu: Annotated[
        str | None, typer.Option(metavar="NAME", help="For C: host, baseline, neon, avx2 or avx512.")
    ] = None,
    fastmath: Annotated[bool, typer.Option("--fastmath", help="Compile with fastmath=True.")] = False,
    disable: Annotated[list[str] | None, typer.Option(metavar="KEYWORDS", help="Optimizations to leave out.")] = None,
) -> None:
    """Write functions as C and a header, or as WebAssembly and a loader, which need no Python to run."""
    from burnish.export.bundling import export_all

    with reporting_errors():
        requests = [_request(*call) for call in _grouped(calls)]
        try:
            written = export_all(requests, to, cpu, fastmath or None, split_at_commas(disable) or None)
        except UnsupportedError as error:
            typer.echo(visible(str(error)), err=True)
            raise typer.Exit(1) from None
        except OSError as error:
            raise CommandError(f"cannot write {error.filename}: {error.strerror}") from None
        except ValueError as error:
            raise CommandError(str(error)) from None
        typer.echo(visible(f"Wrote {', '.join(map(str, written))}"))


def _grouped(texts: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Each function, with the arguments that follow it."""
    calls: list[tuple[str, list[str]]] = []
    for text in texts:
        named = _SUBJECT.fullmatch(text)
        if not calls or (named and (named[1].endswith(".py") or os.path.isfile(named[1]))):
            calls.append((text, []))
        else:
            calls[-1][1].append(text)
    return calls


def _request(text: str, arguments: Sequence[str]) -> Request:
    named = _SUBJECT.fullmatch(text)
    file, name = Subject.parse(f"{named[1]}:{named[2]}" if named else text)
    if not (named and name):
        raise CommandError(f"{text} names no function", "write FILE:FUNCTION")
    if named[3] and not named[3].isidentifier():
        raise CommandError(f"`{named[3]}` cannot be the name of a function")
    function, namespace = load_function(file, name)
    return Request(function, *example_arguments(function, arguments, namespace), named[3] or name.rpartition(".")[2])
