"""Make a check before a loop if it is the same in each iteration, and is the first thing there that could be seen.

In `for k in range(m): total += table[row, k]` only the first iteration can find `row` out of range.
"""

from __future__ import annotations

from burnish.dialects import buffers, checks, flow
from burnish.ir import Builder, FloatType, IntType, Op, Value, clone_op
from burnish.ir.interfaces import Pure
from burnish.loops.promotion import if_it_runs, is_unseen, unchanged
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext


def check_early(loop: flow.For, accesses: Accesses, context: PassContext) -> None:
    fixed = _fixed_ops(loop, accesses)
    moved = [op for op in fixed if not isinstance(op, Pure)]
    if all(isinstance(op, buffers.Load) for op in moved):
        return
    results = [result for op in moved for result in op.results]

    def at_first(build: Builder) -> list[Value]:
        mapping: dict[Value, Value] = {}
        for op in fixed:
            build.insert(clone_op(op, mapping))
        return [mapping[result] for result in results]

    for old, new in zip(results, if_it_runs(loop, loop.location, at_first)):
        old.replace_uses(new)
    for op in moved:
        if not isinstance(op, buffers.Load):
            context.fired("hoist-checks", op, "same-each-time")
        op.erase()


def _fixed_ops(loop: flow.For, accesses: Accesses) -> list[Op]:
    """Those that do the same in each iteration, as far as the first other op that could be seen."""
    loads = set(unchanged(loop, [op for op in loop.body if isinstance(op, buffers.Load)], accesses))
    fixed: list[Op] = []
    for op in loop.body:
        is_same = not op.regions and all(each.op in fixed or not loop.defines(each) for each in op.operands)
        is_scalar = all(isinstance(result.type, IntType | FloatType) for result in op.results)
        if is_same and (isinstance(op, Pure) or (op in loads and is_scalar) or _is_best_made_here(op, loop, accesses)):
            fixed.append(op)
        elif not all(map(is_unseen, op.walk())):
            break
    return fixed


def _is_best_made_here(op: Op, loop: flow.For, accesses: Accesses) -> bool:
    """The loop around could no longer tell that an index is fixed, or grows evenly, once a branch has given it."""
    if not isinstance(op, checks.WrapIndex):
        return type(op) is checks.Check and op.error != checks.OVERFLOW
    outer = loop.parent_op
    while outer and not isinstance(outer, flow.Loop):
        outer = outer.parent_op
    return outer is None or any(
        outer.defines(atom) and _is_data(atom) for atom in accesses.prover.affine(op.index).terms
    )


def _is_data(value: Value) -> bool:
    """Whether it is an item of an array, or is converted from one or from a float."""
    op = value.op
    return op is not None and (isinstance(op, buffers.Load) or op.name.startswith("cast."))
