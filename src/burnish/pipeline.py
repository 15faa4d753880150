"""The steps from a Python function and one call to it, to IR that a backend can emit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations_with_replacement
from types import FunctionType
from typing import Any

import numpy as np

from burnish import boundary, library
from burnish.arrays import fuse, tile
from burnish.boundary import Signature
from burnish.dialects import buffers, checks, flow
from burnish.errors import UnsupportedError
from burnish.ir import FunctionDefinition, Module, Op, Value
from burnish.ir.interfaces import Checks
from burnish.loops import lower_nests, peel, schedule
from burnish.memory import ValueLifetime, lower_buffers, name_nodes, plan_memory
from burnish.passes import Aliases, PassContext, dce, gvn, licm, ranges, sccp
from burnish.specialize import Specializer
from burnish.specialize.routines import place_of
from burnish.specialize.specializer import scalar_function

STAGES = ("read", "ssa", "specialized", "fused", "loops", "optimized", "lowered")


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
    specializer = Specializer(function.__name__, context, library.find, earlier)
    program = Program(context.module, specializer.signature)
    main = specializer.function
    context.module.add(main)

    def record(stage: str, routine: Any = None) -> None:
        if keep_stages:
            program.stages[stage] = Module([routine.function.clone()]) if routine else context.module.clone()

    specializer.specialize_call(function, arguments, keywords, record)
    dce(main, context)
    _separate_arguments(main, specializer, context)
    _clean(main, context)
    name_nodes(main)
    record("specialized")
    if fuse(main, context):
        gvn(main, context)
        dce(main, context)
    tile(main, context)
    record("fused")
    lower_nests(main, context)
    peel(main, context)
    gvn(main, context)
    dce(main, context)
    program.signature.written_before_overflow = _written_before_overflow(main, specializer, context)
    record("loops")

    math = partial(_math_function, context)
    scheduled: set[str] = set()
    while waiting := [each for each in context.module if each.name not in scheduled]:
        for each in waiting:
            scheduled.add(each.name)
            schedule(each, context if each is main else _for_library(context), math)
            dce(each, context if each is main else _for_library(context))
    record("optimized")

    for each in context.module:
        own = context if each is main else _for_library(context)
        plan = plan_memory(each, own)
        program.lifetimes += plan.lifetimes.values() if each is main else ()
        lower_buffers(each, own, plan)
        dce(each)
    record("lowered")
    return program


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


def _stores(function: FunctionDefinition, specializer: Specializer, context: PassContext) -> list[tuple[Op, Value]]:
    """Each store that may reach an array from outside, with that array's parameter."""
    aliases = Aliases.of(function, context)
    stores = (op for op in function.walk() if isinstance(op, buffers.Store))
    return [(op, root) for op in stores for root in aliases.roots(op.buffer) if root in specializer.array_inputs]


def _separate_arguments(function: FunctionDefinition, specializer: Specializer, context: PassContext) -> None:
    """Where an array is written, assume that it overlaps only what it overlaps in this call. The entry tests that."""
    written = {root for _, root in _stores(function, specializer, context)}
    context.overlapping = set()
    for (a, first), (b, second) in combinations_with_replacement(specializer.array_inputs.items(), 2):
        if a in written or b in written:
            x, y = specializer.examples[a], specializer.examples[b]
            if boundary.may_meet_itself(x) if a is b else boundary.spans_meet(x, y):
                context.overlapping.add((a.index, b.index))
            elif a is not b or buffers.buffer_type(a).packing != buffers.DENSE:
                specializer.signature.apart.append((first, second))


def _written_before_overflow(function: FunctionDefinition, specializer: Specializer, context: PassContext) -> list[int]:
    """The inputs that would have to be put back before CPython could start the call again."""
    ops = function.walk()
    last = max((at for at, op in enumerate(ops) if getattr(op, "error", None) == checks.OVERFLOW), default=None)
    if last is None:
        return []
    top, owner = ops[last], ops[last].parent_op
    while owner is not None:
        top, owner = owner if isinstance(owner, flow.Loop) else top, owner.parent_op
    before = set(ops[:last]).union(top.walk())
    return sorted(
        {specializer.array_inputs[root] for op, root in _stores(function, specializer, context) if op in before}
    )
