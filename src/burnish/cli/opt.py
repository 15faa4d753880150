"""`burnish opt`: read IR text, verify it, run passes on it, and print, draw or run what comes out."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Backend(StrEnum):
    TAPE = "tape"
    NATIVE = "native"


def _option(help: str, *names: str, metavar: str | None = None) -> object:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


def opt(
    file: Annotated[str, typer.Argument(help="The IR text, or - for standard input.", metavar="FILE")] = "-",
    passes: Annotated[
        list[str] | None, _option("As in mem2reg,repeat(sccp,dce).", "--passes", "-p", metavar="LIST")
    ] = None,
    list_passes: Annotated[bool, _option("List the passes, and stop.", "--list-passes")] = False,
    load: Annotated[
        list[str] | None,
        _option("Import a Python file or module that declares ops or passes.", metavar="PYTHON"),
    ] = None,
    verify_each: Annotated[bool, _option("Verify after every pass.", "--verify-each")] = False,
    print_after_each: Annotated[
        bool, _option("Show the IR after every pass, on standard error.", "--print-after-each")
    ] = False,
    remarks: Annotated[bool, _option("Say what each pass did and declined to do.", "--remarks")] = False,
    time: Annotated[bool, _option("Say how long each step took.", "--time")] = False,
    traceback: Annotated[
        bool, _option("Show Python's traceback if a pass or a loaded file fails.", "--traceback")
    ] = False,
    output: Annotated[Path | None, _option("Write to this file.", "--output", "-o")] = None,
    dot: Annotated[bool, _option("Print the control flow as a Graphviz graph.", "--dot")] = False,
    run: Annotated[
        bool, _option("Make the calls of the file's `// run:` lines, and print the results.", "--run")
    ] = False,
    call: Annotated[
        list[str] | None, _option("Make this call instead, as in '@f(3, [1.0, 2.5])'.", metavar="CALL")
    ] = None,
    backend: Annotated[Backend, typer.Option(help="What makes the calls.")] = Backend.TAPE,
    vector_bytes: Annotated[int, typer.Option(min=0, max=64, help="The width of a vector, or 0 for none.")] = 16,
    threads: Annotated[bool, _option("Let loops be split between threads.", "--threads")] = False,
    fma: Annotated[bool, _option("The target has a fused multiply-add.", "--fma")] = False,
    fastmath: Annotated[bool, _option("Allow reassociation and contraction.", "--fastmath")] = False,
    disjoint: Annotated[bool, _option("Take it that no parameters overlap.", "--disjoint")] = False,
) -> None:
    """Read IR, verify it, run passes on it, and print the result."""
    from burnish.cli.opt_session import Failure, Session, load_extension, passes_table
    from burnish.passes import PassContext
    from burnish.target import Target

    if vector_bytes not in (0, 16, 32, 64):
        raise typer.BadParameter("it must be 0, 16, 32 or 64", param_hint="--vector-bytes")
    if dot and (run or call):
        raise typer.BadParameter("it cannot go with --run or --call", param_hint="--dot")
    target = Target(vector_bytes=vector_bytes, fma=fma, threads=threads, numpy=True)
    context = PassContext(target=target, fastmath=fastmath, overlapping=set() if disjoint else None)
    session = Session(context, lambda text: typer.echo(text, err=True))
    try:
        for name in load or ():
            load_extension(name)
        if list_passes:
            return typer.echo(passes_table())
        session.choose(passes or [], verify_each, print_after_each)
        if file == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise typer.BadParameter("name a file, or send IR to standard input", param_hint="FILE")
        session.read(file)
        session.optimize(remarks)
        session.write(session.run(call or [], backend) if run or call else session.print(dot), output)
    except Failure as failure:
        if traceback and failure.__cause__:
            raise failure.__cause__ from None
        typer.echo(failure, err=True)
        raise typer.Exit(1) from None
    if time:
        typer.echo(session.timings(), err=True)
