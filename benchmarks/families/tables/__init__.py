"""Every module here defines `FAMILIES`, a sequence of `Family`."""

from importlib import import_module
from pkgutil import iter_modules

from benchmarks.families.family import Family


def families() -> list[Family]:
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    return [family for module in modules for family in module.FAMILIES]
