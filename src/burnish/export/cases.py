"""Compiling a function for calls that nobody has seen yet.

`jit` assumes what is true of one call and compiles again when a guard fails. An export cannot, so it holds two cases:
the one that `jit` would make for the examples, and a plain one that assumes nothing of sizes, values or overlap.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from burnish.backends.standalone import refuse_host_calls
from burnish.boundary import Signature
from burnish.dialects import buffers, checks, flow, heap
from burnish.dialects.core import Call
from burnish.errors import UnsupportedError
from burnish.ir import Location, Module
from burnish.passes import Aliases, PassContext
from burnish.pipeline import compile_call
from burnish.runtime.options import Options
from burnish.target import Target
from burnish.trace import BackendOptimizationTrace

FLAGS = frozenset({"guard-flags"})
# What the general case does without. Where a type depends on a value, such as an axis, only a later one compiles.
GENERAL = (
    frozenset({"guard-overlap", "guard-sizes", "guard-small", "guard-values"}),
    frozenset({"guard-overlap", "guard-sizes", "guard-small"}),
    frozenset({"guard-overlap", "guard-sizes"}),
    frozenset({"guard-overlap"}),
)
HIDDEN = -1  # In `Case.stores`, for an array that comes out of a container or is a callee's.
PLAIN = frozenset(
    {"vectorize", "parallelize", "tile", "peel", "blas", "block-products"}
)  # They would only make a rare case long.


class Case(NamedTuple):
    module: Module
    signature: Signature
    arguments: Sequence[Any]  # The examples, with those of the keywords last.
    stores: dict[int, Location]  # A place that writes to an array, by its position among the array inputs.


def compile_cases(
    function: FunctionType, args: Sequence[Any], kwargs: Mapping[str, Any], target: Target, options: Options
) -> list[Case]:
    """In the order in which they are tried."""

    def case(disabled: frozenset[str]) -> Case:
        trace, arguments = BackendOptimizationTrace(options.backend), (*args, *kwargs.values())
        context = PassContext(trace, target, options.disabled | disabled, options.fastmath)
        stores: dict[int, Location] = {}

        def observe(stage: str, step: str, module: Module) -> None:
            if step == "specialize":
                stores.update(_stores(module))

        program = compile_call(function, arguments, tuple(kwargs), context, observe=observe)
        refuse_host_calls(program.module)
        return Case(program.module, program.signature, arguments, stores)

    fast = case(FLAGS)
    if not _assumes(fast):
        return [fast]
    refusal = None
    for assumptions in GENERAL:
        try:
            general = case(FLAGS | PLAIN | assumptions)
        except UnsupportedError as error:
            refusal = refusal or error
        else:
            is_as_good = not _assumes(general) and _repeated(general) == _repeated(fast)
            return [general] if is_as_good and general.signature.result == fast.signature.result else [fast, general]
    assert refusal
    raise refusal


def _assumes(case: Case) -> bool:
    return bool(case.signature.apart) or any(isinstance(op, checks.Guard) for op in case.module.main.entry)


def _repeated(case: Case) -> list[str]:
    """The kinds of op that may run many times."""
    main, *callees = case.module
    bodies = [op.regions[0] for op in main.walk() if isinstance(op, flow.Loop)] + [callee.body for callee in callees]
    return [op.name for body in bodies for op in body.walk()]


def _stores(module: Module) -> dict[int, Location]:
    """An array that goes into a container or to a callee counts as written if anything that comes from there is."""
    main = module.main
    aliases, ops = Aliases(main), main.walk()
    arrays = [each for each in main.parameters if isinstance(each.type, buffers.BufferType)]
    roots = {root: op.location for op in ops if isinstance(op, buffers.Store) for root in aliases.roots(op.buffer)}
    hidden = [place for root, place in roots.items() if aliases.is_unknown(root)]
    hidden += [op.location for each in module if each is not main for op in each.walk() if type(op) is buffers.Store]
    for op in ops if hidden else ():
        for value in op.operands if type(op) in (Call, heap.Pack) else ():
            roots = dict.fromkeys(aliases.roots(value), hidden[0]) | roots
    found = {position: roots[array] for position, array in enumerate(arrays) if array in roots}
    return found | ({HIDDEN: hidden[0]} if hidden else {})
