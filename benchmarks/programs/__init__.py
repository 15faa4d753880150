"""Every benchmark program by name: the examples bundled with burnish, and those in this folder."""

from importlib import import_module
from pkgutil import iter_modules

from burnish.examples import EXAMPLES

_OWN = tuple(import_module(f"{__name__}.{module.name}").PROGRAM for module in iter_modules(__path__))

PROGRAMS = {program.name: program for program in sorted(EXAMPLES + _OWN, key=lambda p: (p.style, p.name))}
