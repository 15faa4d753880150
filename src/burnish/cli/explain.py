"""`burnish explain`: show what the compiler does with a function or a script, and hold it to a baseline."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.rule import Rule
from rich.text import Text

from burnish.cli.arguments import example_arguments, split_at_commas
from burnish.cli.baselines import check_passes, own_entries, read_entries
from burnish.cli.errors import CommandError, reporting_errors
from burnish.cli.loading import Subject, load_function, run_script
from burnish.cli.output import check_writable, write_text
from burnish.report import baseline, terminal
from burnish.report.calls import composed, portable_path
from burnish.report.explanation import Report, collecting_reports, report_on
from burnish.report.wording import counted, visible
from burnish.runtime.options import check_backend
from burnish.trace import check_keywords

# So that a negative number is an argument, and a script gets the options that are its own.
SETTINGS = {"ignore_unknown_options": True}


def explain(
    subject: Annotated[str, typer.Argument(metavar="FILE[:FUNCTION]", help="A function, or a script to run.")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            help="For a function, a type or a value for each parameter: 'float64[:, :]' 0.5 steps=10 'np.ones(9)'.",
        ),
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="PAGE", help="Write one self-contained page.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="BASELINE", help="Record what fired.")] = None,
    check: Annotated[
        Path | None, typer.Option(metavar="BASELINE", help="Exit 1 if an optimization is lost or a fallback appears.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also note routine tidying, and every decline.")] = False,
    fastmath: Annotated[bool, typer.Option("--fastmath", help="Compile a function with fastmath=True.")] = False,
    disable: Annotated[
        list[str] | None, typer.Option(metavar="KEYWORDS", help="Compile a function without these optimizations.")
    ] = None,
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="Compile a function for this backend.")] = None,
) -> None:
    """Show what happens on each line of a function, or of every function that a script compiles."""
    with reporting_errors():
        file, function = Subject.parse(subject)
        options = _options(fastmath, disable, backend)
        if options and not function:
            raise CommandError("--fastmath, --disable and --backend are for FILE:FUNCTION", "a script sets its own")
        _check_outputs(file, html, save, check)
        expected = read_entries(check) if check else []
        kept = read_entries(save, replacing=True) if save else []

        reports: list[Report] = []
        console, script = Console(highlight=False), None if function else composed(portable_path(file))
        try:
            _compile(file, function, arguments or [], options, reports)
        finally:  # What a script compiled before it failed is still worth seeing.
            if not (html or save or check):
                _show(reports, console, everything)
        if not reports and not check:
            advice = "a script must call a function that has `@burnish.jit`; name any other as FILE:FUNCTION"
            raise CommandError(f"{subject} compiled no function", advice)
        if html:
            from burnish.report.page import page

            write_text(html, page(reports, script, everything))
            console.print(Text(visible(f"Wrote {html}")), soft_wrap=True)
        observed = [baseline.Observed(report, script) for report in reports] if save or check else []
        if check and not check_passes(check, own_entries(expected, script, observed), observed, expected, console):
            raise typer.Exit(1)
        if save:
            replaced = own_entries(kept, script, observed)
            entries = [*(each for each in kept if each not in replaced), *(each.entry for each in observed)]
            write_text(save, baseline.write_baseline(sorted(entries, key=lambda each: (each.script or "", each.name))))
            console.print(Text(visible(f"Saved {counted(len(reports), 'call')} in {save}")), soft_wrap=True)


def _options(fastmath: bool, disable: list[str] | None, backend: str | None) -> dict[str, Any]:
    """Those that are to replace the decorator's."""
    try:
        disabled = check_keywords(split_at_commas(disable))
        options = {"fastmath": fastmath, "disabled": disabled, "backend": backend and check_backend(backend)}
    except ValueError as error:
        raise CommandError(str(error)) from None
    return {name: value for name, value in options.items() if value}


def _check_outputs(file: str, html: Path | None, save: Path | None, check: Path | None) -> None:
    for path in filter(None, (html, save)):
        check_writable(path)
        if path.resolve() == Path(file).resolve():
            raise CommandError(f"cannot write {path}: that is the source file")
    if html and html.resolve() in [path.resolve() for path in (save, check) if path]:
        raise CommandError(f"cannot write the page to {html}: that is the baseline")
    if html and html.suffix.lower() not in (".html", ".htm") and html.is_file() and html.stat().st_size:
        # Someone who takes `--html` for a flag would lose the file that was meant for the script.
        raise CommandError(f"cannot write the page over {html}", "follow --html with a name that ends with .html")


def _compile(
    file: str, name: str | None, arguments: Sequence[str], options: dict[str, Any], reports: list[Report]
) -> None:
    if name is None:
        with collecting_reports(reports):
            run_script(file, arguments)
    else:
        function, namespace = load_function(file, name)
        reports.append(report_on(function, *example_arguments(function, arguments, namespace), **options)[0])


def _show(reports: Sequence[Report], console: Console, everything: bool) -> None:
    for report in reports:
        if len(reports) > 1:
            console.print(Rule(style="dim"))
        typer.echo(terminal.text_for(report, console, everything), color=True)
