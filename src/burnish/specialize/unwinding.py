"""Recursion under `try`. The function gives its exception as a result, and each call raises that again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from burnish.dialects import py
from burnish.specialize import catching, exceptions, recursion
from burnish.specialize.values import NONE, Abstract, Cell, python_int, tuple_of

if TYPE_CHECKING:
    from burnish.frontend import Routine
    from burnish.specialize.calls import Calls

# Compiled code cannot catch a `RecursionError`, so CPython takes over a call that gets near to one.
MAX_DEPTH = 700


def is_needed(cx: Calls, routine: Routine) -> bool:
    if routine in cx.recursions:
        return cx.recall((is_needed, routine)) is not None
    attempted = (op.body.first for op in routine.function.walk() if isinstance(op, py.Attempt))
    names = (op.variable for op in attempted if isinstance(op, py.Global | py.LoadCell))
    return bool(cx.recall(exceptions.IN_TRY)) or routine.function.name in names


def call(
    cx: Calls,
    routine: Routine,
    cells: dict[str, Cell],
    arguments: Sequence[Abstract],
    run: Callable[[Sequence[Abstract]], Abstract],
) -> Abstract:
    """Each call is also given its depth."""

    def body(given: Sequence[Abstract]) -> Abstract:
        own, depth, sites = cx.recursions[routine], cx.as_index(given[-1]), catching.site_count(cx)
        cx.only_if(cx.compare("lt", depth, MAX_DEPTH), "so deep a recursion cannot be compiled inside `try`")
        cx.remember((is_needed, routine), depth)
        cx.harmless_calls.add(own.name)
        failed, exception, result = catching.attempt(cx, partial(run, given[:-1]))
        own.settled &= catching.site_count(cx) == sites  # Its calls have to know every check that may have failed.
        return tuple_of([cx.branch(failed, lambda: exception, lambda: NONE), result])

    if routine in cx.recursions:
        deeper = python_int(cx.add(cx.recall((is_needed, routine)), 1))
        outcome = recursion.call_again(cx, routine, cells, [*arguments, deeper])
    else:
        outcome = recursion.define_and_call(cx, routine, cells, [*arguments, cx.lift(0)], body)
    exception, result = cx.items(outcome)
    cx.cases(exception, lambda each: each if each is NONE else cx.throw(each))
    return result
