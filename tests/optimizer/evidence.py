"""Counts of what a compiled function really does, to hold the trace against."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import burnish
from burnish.backends.native import allocation_counts
from burnish.dialects import flow
from burnish.ir import parse_module


class Example(NamedTuple):
    """`gain` is of a report, and is larger where the optimization has been done.

    For one that cannot be disabled, it says whether the output shows that it was.
    """

    fires: tuple  # A function and its arguments.
    stays: tuple
    gain: Callable
    options: Mapping = {}  # For `jit`, such as a backend.


def explain(function, *arguments, **options):
    return burnish.explain(burnish.jit(function, strict=True, **options), *arguments)


def ops(report, stage, kind=object):
    """The main function's ops of some class."""
    return [op for op in parse_module(report.ir(stage)).main.walk() if isinstance(op, kind)]


def loops(report):
    """Before scheduling, which puts a scalar remainder after each vector loop."""
    return len(ops(report, "loops", flow.Loop))


def allocations(function, *arguments, **options):
    """How many blocks one call asks for."""
    compiled = burnish.jit(function, strict=True, **options)
    compiled(*arguments)
    before = allocation_counts().allocations
    compiled(*arguments)
    return allocation_counts().allocations - before


def line_of(function, location):
    """Counted from the `def`, which is line 0."""
    return location.line - function.__code__.co_firstlineno
