"""Compile an IR module, and call its main function from Python."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn, cast

import numpy as np

from burnish import boundary
from burnish.dialects import arrays, buffers, floats, flow
from burnish.dialects.buffers import BufferType
from burnish.dialects.core import LocalLoad, LocalStore, Return
from burnish.ir import (
    UNKNOWN,
    Builder,
    FloatType,
    FunctionDefinition,
    IntType,
    InvalidIR,
    Module,
    RefType,
    Rewriter,
    Type,
    i1,
    verify,
)
from burnish.ir.interfaces import EffectKind, own_effects
from burnish.passes import Aliases, PassContext, PassManager
from burnish.pipeline import STAGES, Pipeline
from burnish.runtime.compiling import LOCK
from burnish.toolkit.arguments import as_argument, as_result, dtype_of, unboxed
from burnish.toolkit.steps import TYPED_STAGES, all_passes, require_stage

Executor = Callable[..., Sequence[Any]]


def compile_module(
    subject: Module | FunctionDefinition, backend: str = "native", objects: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """A function that takes numbers and arrays, and gives None, the one result or a tuple. The IR is left as it is.

    `objects` are those that `host.call` and `check` ops name, apart from Python's builtins.
    """
    if backend not in _BACKENDS:
        raise ValueError(f"there is no backend {backend!r} for IR; choose from {', '.join(_BACKENDS)}")
    module = subject.clone() if isinstance(subject, Module) else Module([subject.clone()])
    verify(module)
    name, types = module.main.name, [parameter.type for parameter in module.main.parameters]
    for kind in (*types, *module.main.result_types):
        dtype_of(kind)
    written = _written_parameters(module.main)
    execute = _BACKENDS[backend](module, dict(objects or {}))

    def call(*given: Any) -> Any:
        if len(given) != len(types):
            raise TypeError(f"@{name} takes {len(types)} argument{'s' * (len(types) != 1)}, but got {len(given)}")
        arguments = []
        for position, (value, kind) in enumerate(zip(given, types)):
            try:
                arguments.append(as_argument(value, kind))
                if position in written and not arguments[-1].flags.writeable:
                    raise ValueError("is read-only, but may be written")
            except (TypeError, ValueError, OverflowError) as error:
                raise type(error)(f"argument {position + 1} of @{name}: {error}") from None
        return as_result(execute(*arguments))

    call.__name__ = call.__qualname__ = name
    return call


def _written_parameters(function: FunctionDefinition) -> set[int]:
    aliases = Aliases(function)
    targets = {e.target for op in function.walk() for e in own_effects(op) if e.kind is EffectKind.WRITE}
    return {
        position
        for position, parameter in enumerate(function.parameters)
        if isinstance(parameter.type, BufferType)
        and any(
            target is None or any(root is parameter or aliases.is_unknown(root) for root in aliases.roots(target))
            for target in targets
        )
    }


def run_on_tape(module: Module, objects: dict[str, Any], *arguments: Any) -> Sequence[Any]:
    """It raises what machine code would, and `InvalidIR` where that might crash."""
    from burnish.backends import tape
    from burnish.backends.failures import exception_for, with_frames

    try:
        results = tape.run(module, [unboxed(each) for each in arguments], objects)
    except tape.Missed:
        _refuse()
    except tape.Raised as raised:
        place = raised.op.location if raised.op else UNKNOWN
        raise with_frames(exception_for(raised.error, raised.message, raised.details, place, objects), place) from None
    except tape.Fault as fault:
        raise InvalidIR(fault.args[0], fault.op) from None
    types = module.main.result_types
    return [bool(each) if kind is i1 and each is not tape.UNDEFINED else each for each, kind in zip(results, types)]


def _on_tape(module: Module, objects: dict[str, Any]) -> Executor:
    return partial(run_on_tape, module, objects)


def _natively(module: Module, objects: dict[str, Any]) -> Executor:
    from burnish.backends import native

    result = ("tuple", "tuple", *map(_form, module.main.result_types))
    _mark_results_as_views(module.main)
    with LOCK, native.warming_up():
        context = PassContext(target=native.target(), module=module)
        _lower(module, context)
    entries: dict[tuple[Any, ...], Executor] = {}

    def entry_for(expected: tuple[boundary.Expectation, ...]) -> Executor:
        if expected not in entries:
            inputs = [boundary.Input(boundary.Argument(position), each) for position, each in enumerate(expected)]
            signature = boundary.Signature(len(inputs), (), inputs, result, {**objects, "tuple": tuple})
            with LOCK:
                entries[expected] = native.Variant(module, signature, context, _refuse).entry(_refuse)
        return entries[expected]

    return lambda *arguments: entry_for(tuple(map(_expectation, arguments)))(*arguments)


def _refuse(*arguments: Any) -> NoReturn:
    raise ValueError("the arguments fail a `guard` of the function, or `np.errstate` is set to raise")


def _form(kind: Type) -> boundary.Form:
    dtype = dtype_of(kind).str
    return ("array", dtype, kind.rank, True) if isinstance(kind, BufferType) else ("numpy", dtype)


def _expectation(argument: Any) -> boundary.Expectation:
    if isinstance(argument, np.ndarray):
        return boundary.ArrayOf.describe(argument)
    return boundary.Number(type(argument), ("numpy", argument.dtype.str))


def _mark_results_as_views(function: FunctionDefinition) -> None:
    """On its way out, each buffer is followed by whether it is the whole of its owner."""
    if not any(isinstance(kind, BufferType) for kind in function.result_types):
        return
    for block in function.blocks:
        if isinstance(end := block.last, Return):
            whole = Builder(block, end).constant(0, i1)
            for position in reversed(range(len(end.operands))):
                if isinstance(end.operands[position].type, BufferType):
                    end.insert_operand(position + 1, whole)
            function.result_types = [value.type for value in end.operands]


def _lower(module: Module, context: PassContext) -> None:
    """Take a module from the first stage that allows its ops to the last."""
    known = all_passes()
    PassManager("mem2reg,simplify-cfg,dce", known=known).run(module, context)
    for function in module:
        _put_allocations_in_buffers(function)
    if not any(map(_needs_lowering, module)):
        _require_legal(module, (*STAGES["lowered"], "cf"))  # The backend takes any graph of blocks.
        return
    _require_legal(module, ("cf", *(legal for stage in TYPED_STAGES for legal in STAGES[stage])))
    PassManager("structure,inline,dce", known=known).run(module, context)
    start = next((stage for stage in TYPED_STAGES if _is_at(module, stage)), TYPED_STAGES[0])
    require_stage(module, start, "the backend")
    pipeline = Pipeline(context)
    for stage in TYPED_STAGES[TYPED_STAGES.index(start) + (start != TYPED_STAGES[0]) :]:
        pipeline.make(stage)


def _put_allocations_in_buffers(function: FunctionDefinition) -> None:
    """Those that `mem2reg` has left, since a region uses them. Each becomes a buffer with no axes."""
    for allocation in function.allocations.copy():
        content, users = cast(RefType, allocation.type).content, list(allocation.users)
        if isinstance(content, IntType | FloatType) and all(isinstance(op, LocalLoad | LocalStore) for op in users):
            start = Builder(function.entry, function.entry.first)
            buffer = start.value(buffers.Alloc((), True, type=BufferType(content, 1, (), buffers.DENSE)))
            for op in users:
                kind = buffers.Load if op.results else buffers.Store
                access = kind.create([buffer, *op.operands[1:]], [each.type for each in op.results], (0, 0, 1))
                op.replace_with(Rewriter(op).insert(access).results)
            function.allocations.remove(allocation)


def _needs_lowering(function: FunctionDefinition) -> bool:
    ops = function.walk()
    values = [*function.parameters, *(result for op in ops for result in op.results)]
    return any(isinstance(value.type, BufferType) for value in values) or any(
        isinstance(op, flow.For | floats.Elementary | arrays.Nest | arrays.Accumulate) for op in ops
    )


def _is_at(module: Module, stage: str) -> bool:
    try:
        verify(module, STAGES[stage])
    except InvalidIR:
        return False
    return True


def _require_legal(module: Module, legal: Sequence[str]) -> None:
    try:
        verify(module, legal)
    except InvalidIR as error:
        raise InvalidIR("the backend does not know this op; lower it to the standard dialects", error.op) from None


_BACKENDS = {"native": _natively, "tape": _on_tape}
