"""Argument types flow through a function: dead branches go, calls are inlined, and Python's ops become typed ones."""

from typing import TYPE_CHECKING

from burnish.deferring import defer_modules, defer_names

if TYPE_CHECKING:
    from burnish.specialize.specializer import Specializer, specialize

defer_names(__name__, {"specializer": "Specializer specialize"})
defer_modules(__name__, "assigning", "displays", "exceptions", "guessing", "layers", "narrowing", "objects")
defer_modules(__name__, "resuming", "storage", "texts")

__all__ = ["Specializer", "specialize"]
