"""What `burnish explain --save` and `--check` do with a baseline's file, and what the check prints."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from burnish.cli.errors import CommandError
from burnish.report import baseline, terminal
from burnish.report.wording import counted, visible
from burnish.trace.documents import FormatError


def read_entries(path: Path, replacing: bool = False) -> list[baseline.Entry]:
    if replacing and not (path.is_file() and path.stat().st_size):
        return []
    try:
        return baseline.read_baseline(path.read_bytes())
    except FileNotFoundError:
        raise CommandError(f"there is no baseline {path}", "make one with --save") from None
    except OSError as error:
        raise CommandError(f"cannot read {path}: {error.strerror}") from None
    except FormatError as error:
        advice = "it is left as it is; to start again, delete it" if replacing else None
        raise CommandError(f"cannot read {path} as a baseline: {error}", advice) from None


def own_entries(
    entries: Sequence[baseline.Entry], script: str | None, observed: Sequence[baseline.Observed]
) -> list[baseline.Entry]:
    """The entries that this same command saved. One baseline can serve several."""
    return [each for each in entries if each.script == script and (script or each.name == observed[0].entry.name)]


def check_passes(
    path: Path,
    expected: Sequence[baseline.Entry],
    observed: Sequence[baseline.Observed],
    others: Sequence[baseline.Entry],
    console: Console,
) -> bool:
    if not expected:
        has = list(dict.fromkeys(each.script or each.name for each in others))
        listed = f"it has {', '.join(has[:4])}{' and more' if len(has) > 4 else ''}; " if has else ""
        wanted = (observed[0].entry.script or observed[0].entry.name) if observed else "this script"
        raise CommandError(f"{path} has nothing for {wanted}", f"{listed}add to it with --save")
    changes = list(baseline.compare(expected, observed))
    for call, where, what, details, fails in changes:
        label = ("changed: ", "bold red") if fails else ("note: ", "bold")
        heading = terminal.prose(f"{f'{where}: ' if where else ''}{call} {what}")
        console.print(Text.assemble(label, heading), soft_wrap=True)
        for detail in details:
            console.print(Text("    ") + terminal.prose(detail), soft_wrap=True)
    if observed and (saved_on := expected[0].machine) != (here := observed[0].entry.machine):
        warning = f"the baseline is from {saved_on}, and this is {here}. Keep one for each kind of CPU to check it all."
        console.print(Text.assemble(("note: ", "bold"), visible(warning)), soft_wrap=True)
    if failures := sum(change.fails for change in changes):
        verdict = f"{counted(failures, 'change')} for the worse since {path}. If that is meant, run with --save."
    else:
        verdict = f"Nothing is lost since {path}, in {counted(len(expected), 'call')}."
    console.print(Text(visible(verdict), "bold red" if failures else "green"), soft_wrap=True)
    return not failures
