"""Python functions, made ready to specialize: read, put in SSA form and structured. Each is done once."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from types import CodeType, FunctionType
from typing import TypeVar

from burnish import frontend
from burnish.declaring import replace
from burnish.frontend import Routine
from burnish.ir import Location
from burnish.passes.manager import PassContext
from burnish.passes.mem2reg import mem2reg
from burnish.passes.simplify_cfg import remove_unreachable, simplify_cfg
from burnish.passes.structure import structured
from burnish.specialize import limits

T = TypeVar("T")
Observer = Callable[[str, Routine], None]

_library: dict[tuple[str, CodeType], Routine] = {}


def prepare(function: FunctionType, context: PassContext, observe: Observer | None = None) -> Routine:
    """The passes on the user's own functions go in their trace. `observe` sees each stage."""
    if not frontend.is_library(function):
        return _prepare_users(function, context, observe)
    key = function.__module__, function.__code__
    if key not in _library:
        _library[key] = prepared(frontend.read(function), PassContext(), None)
    return _library[key]


def _prepare_users(function: FunctionType, context: PassContext, observe: Observer | None) -> Routine:
    trace = context.trace
    if function in context.prepared:
        routine, fired = context.prepared[function]
        trace.fired += fired
        trace.optimizer.update(each.opt for each in fired)
    else:
        limits.check_length(function.__code__, place_of(function))
        before = len(trace.fired)
        routine = prepared(frontend.read(function), context, observe)
        context.prepared[function] = routine, trace.fired[before:]
    return routine  # type: ignore[no-any-return]


def place_of(function: FunctionType) -> Location:
    code = function.__code__
    return Location(code.co_filename, code.co_firstlineno, 1, function=code.co_name)


def prepared(routine: Routine, context: PassContext, observe: Observer | None) -> Routine:
    function = routine.function
    if observe:
        observe("read", routine)
    if len(function.blocks) > 1:  # What follows a `return` is not valid code, so this much cannot be disabled.
        remove_unreachable(function, context if context.enabled(remove_unreachable.name) else None)
    mem2reg(function, context)
    if len(function.blocks) > 1:
        simplify_cfg(function, context)
    if observe:
        observe("ssa", routine)
    nested = [prepared(inner, context, None) for inner in routine.nested]
    return replace(routine, function=structured(function), nested=nested)


def bind(
    name: str,
    spec: ast.arguments,
    arguments: Sequence[T],
    keywords: Mapping[str, T],
    default: Callable[[str], T | None],
    pack: Callable[[Sequence[T]], T],
    pack_keywords: Callable[[Mapping[str, T]], T],
) -> list[T]:
    """One value for each parameter, or the TypeError that Python would raise."""
    positional = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
    if len(arguments) > len(positional) and not spec.vararg:
        raise TypeError(f"{name}() takes {len(positional)} positional arguments but {len(arguments)} were given")
    names = positional + [parameter.arg for parameter in spec.kwonlyargs]
    given = dict(zip(positional, arguments))
    spare = {keyword: value for keyword, value in keywords.items() if keyword not in names[len(spec.posonlyargs) :]}
    if spare and not spec.kwarg:
        raise TypeError(f"{name}() got an unexpected keyword argument '{next(iter(spare))}'")
    for keyword, value in keywords.items():
        if keyword in spare:
            continue
        if keyword in given:
            raise TypeError(f"{name}() got multiple values for argument '{keyword}'")
        given[keyword] = value
    values = []
    for parameter in names:
        found = given[parameter] if parameter in given else default(parameter)
        if found is None:
            raise TypeError(f"{name}() missing a required argument: '{parameter}'")
        values.append(found)
    if spec.vararg:
        values.append(pack(arguments[len(positional) :]))
    return [*values, pack_keywords(spare)] if spec.kwarg else values
