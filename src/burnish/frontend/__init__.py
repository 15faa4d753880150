"""Python source to an untyped function: allocations for the locals, basic blocks and an entry block."""

from types import FunctionType

from burnish.frontend.emitter import Routine
from burnish.frontend.source import find_source, is_library
from burnish.frontend.statements import translate

__all__ = ["Routine", "is_library", "read"]


def read(function: FunctionType) -> Routine:
    return translate(find_source(function), frozenset(function.__code__.co_freevars))
