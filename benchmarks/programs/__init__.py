"""The benchmark programs by name: the examples bundled with burnish, those in this folder, and the held-out ones."""

from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules

from burnish.bench.program import Program
from burnish.examples import EXAMPLES


def _programs_in(package: str) -> list[Program]:
    return [import_module(f"{package}.{each.name}").PROGRAM for each in iter_modules(import_module(package).__path__)]


def _by_name(programs: Iterable[Program]) -> dict[str, Program]:
    return {program.name: program for program in sorted(programs, key=lambda p: (p.style, p.name))}


PROGRAMS = _by_name([*EXAMPLES, *_programs_in(__name__)])
HELD_OUT = _by_name(_programs_in("benchmarks.held_out"))
EVERY_PROGRAM = PROGRAMS | HELD_OUT
