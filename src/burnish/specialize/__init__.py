"""Argument types flow through a function: dead branches go, calls are inlined, and Python's ops become typed ones."""

from burnish.specialize.specializer import Specializer, specialize

__all__ = ["Specializer", "specialize"]
