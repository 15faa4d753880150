"""The steps from a Python function and one call to it, to IR that a backend can emit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from burnish import library
from burnish.arrays import fuse, tile
from burnish.boundary import Signature
from burnish.dialects import checks, flow
from burnish.dialects.core import PureCall
from burnish.errors import UnsupportedError
from burnish.frontend import Routine
from burnish.ir import FunctionDefinition, Module, verify
from burnish.ir.interfaces import Checks
from burnish.loops import contract, lower_nests, peel, promote, schedule
from burnish.memory import ValueLifetime, lower_buffers, name_nodes, plan_memory
from burnish.overlap import separate_arguments, unrepeatable_overflow, written_before_overflow
from burnish.passes import PassContext, dce, gvn, licm, ranges, sccp
from burnish.specialize import Specializer
from burnish.specialize.routines import place_of
from burnish.specialize.specializer import scalar_function
from burnish.target import Target

_SCALAR = (
    "const",
    "undefined",
    "select",
    "return",
    "call",
    "flow",
    "int",
    "index",
    "float",
    "cast",
    "check",
    "guard",
    "host",
)
_ARRAYS = (*_SCALAR, "buf", "array")
_UNTYPED = ("const", "undefined", "return", "cf", "py", "flow.yield")

# Each stage, with the dialects and ops that it may hold.
STAGES = {
    "read": (*_UNTYPED, "local"),
    "ssa": _UNTYPED,
    "specialized": _ARRAYS,
    "fused": _ARRAYS,
    "loops": (*_SCALAR, "buf", "loop"),
    "optimized": (*_SCALAR, "buf", "vector", "thread"),
    "lowered": (*_SCALAR, "mem", "vector", "thread"),
}


@dataclass
class Program:
    module: Module
    signature: Signature
    lifetimes: list[ValueLifetime] = field(default_factory=list)
    stages: dict[str, Module] = field(default_factory=dict)


def compile_call(
    function: FunctionType,
    arguments: Sequence[Any],
    keywords: tuple[str, ...],
    context: PassContext,
    earlier: Sequence[Signature] = (),
    keep_stages: bool = False,
) -> Program:
    """`arguments` ends with the values of the `keywords`. `earlier` has the function's variants so far."""
    try:
        return _compile(function, arguments, keywords, context, earlier, keep_stages)
    except RecursionError:
        raise UnsupportedError("the function is nested too deeply to compile", place_of(function)) from None


def _compile(
    function: FunctionType,
    arguments: Sequence[Any],
    keywords: tuple[str, ...],
    context: PassContext,
    earlier: Sequence[Signature],
    keep_stages: bool,
) -> Program:
    context.target = _restricted(context)
    specializer = Specializer(function.__name__, context, library.find, earlier)
    program = Program(context.module, specializer.signature)
    main = specializer.function
    context.module.add(main)

    def record(stage: str, routine: Routine | None = None) -> None:
        if keep_stages:
            program.stages[stage] = Module([routine.function.clone()]) if routine else context.module.clone()
            verify(program.stages[stage], STAGES[stage])

    specializer.specialize_call(function, arguments, keywords, record)
    dce(main, context)
    separate_arguments(main, specializer, context)
    helpers = {op.callee for each in context.module for op in each.walk() if isinstance(op, PureCall)}
    own = [each for each in context.module if each.name not in helpers]
    for stage, step in (("specialized", _clean), ("fused", _fuse), ("loops", _make_loops)):
        for each in own:
            step(each, context)
        record(stage)
    program.signature.written_before_overflow = written_before_overflow(main, specializer, context)
    program.signature.unrepeatable = unrepeatable_overflow(main, specializer, context)

    math, quiet = partial(_math_function, context), _for_library(context)
    scheduled: set[str] = set()
    while waiting := [each for each in context.module if each.name not in scheduled]:  # Scheduling adds math functions.
        for each in waiting:
            scheduled.add(each.name)
            schedule(each, context if each in own else quiet, math)
            dce(each, quiet)
    record("optimized")

    for each in context.module:
        plan = plan_memory(each, context if each in own else quiet)
        program.lifetimes += plan.lifetimes.values() if each is main else ()
        lower_buffers(each, context, plan)
        dce(each, quiet)
    record("lowered")
    return program


def _restricted(context: PassContext) -> Target:
    """The target, without what the options say not to emit."""
    target = context.target
    vector_bytes = target.vector_bytes if context.enabled("simd") else 0
    return replace(target, vector_bytes=vector_bytes, threads=target.threads and context.enabled("threads"))


def _for_library(context: PassContext) -> PassContext:
    """The library's scalar functions stay scalar, and out of the user's trace."""
    return PassContext(target=context.target, module=context.module, disabled=frozenset(("vectorize", "parallelize")))


def _math_function(context: PassContext, name: str, bits: int) -> tuple[FunctionDefinition, list[FunctionDefinition]]:
    from burnish.library import elementary

    dtypes = [np.dtype(f"f{bits // 8}")] * (2 if name in elementary.BINARY else 1)
    made = scalar_function(elementary.implementation(name, bits), dtypes, context, library.find)  # type: ignore[arg-type]
    return made.function, made.callees


def _clean(function: FunctionDefinition, context: PassContext) -> None:
    ops = function.walk()
    if any(isinstance(op, flow.Loop | flow.If) for op in ops):
        changed = sccp(function, context)
        if any(isinstance(op, Checks) and not isinstance(op, checks.Guard) for op in ops) and ranges(function, context):
            changed |= sccp(function, context)
        changed |= gvn(function, context)
        if changed and dce(function, context):
            licm(function, context)
    name_nodes(function)


def _fuse(function: FunctionDefinition, context: PassContext) -> None:
    if fuse(function, context):
        gvn(function, context)
        dce(function, context)
    tile(function, context)


def _make_loops(function: FunctionDefinition, context: PassContext) -> None:
    for step in (lower_nests, peel, gvn, promote, contract, dce):
        step(function, context)
