"""Run both arms of a short branch, and select. LLVM would do so itself, were it not for the overflow checks."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects import checks, flow, ints
from burnish.dialects.buffers import BufferType
from burnish.ir import Op, Value
from burnish.ir.interfaces import Pure
from burnish.loops.overflow import is_cautious, wrapped
from burnish.passes.merges import may_be_undefined
from burnish.passes.rebuilder import Rebuilder

MAX_SELECTED_COST = 8
MAX_CHECKS = 2  # With no branch, each takes several instructions.


def is_short_arithmetic(branch: flow.If) -> bool:
    ops = [op for region in branch.regions for op in region.entry if op is not region.entry.last]
    checked = [op for op in ops if isinstance(op, checks.CheckedArithmetic) and not is_cautious(op)]
    if not 0 < len(checked) <= MAX_CHECKS or _is_taken_anyway(branch):
        return False
    if any(isinstance(result.type, BufferType) for result in branch.results):
        return False
    return sum(op.cost if isinstance(op, Pure) else 2 if op in checked else 100 for op in ops) <= MAX_SELECTED_COST


def _is_taken_anyway(branch: flow.If) -> bool:
    """Whether its condition also ends the loop, or only asks which way an earlier branch went."""
    condition, owner = branch.condition_value, branch.parent_op
    if isinstance(owner, flow.Loop) and owner.go_on is condition:
        return True
    test = condition.op
    if not (isinstance(test, ints.Compare) and isinstance(earlier := test.lhs.op, flow.If)):
        return False
    return any(
        arm.terminator.operands[test.lhs.index].constant is not None for arm in (earlier.if_true, earlier.if_false)
    )


def without_branch(build: Rebuilder, branch: flow.If) -> Sequence[Value]:
    condition = build.mapping[branch.condition_value]
    pairs = list(zip(branch.if_true.terminator.operands, branch.if_false.terminator.operands))
    for block, taken in ((branch.if_true, condition), (branch.if_false, build.negate(condition))):
        for op in list(block)[:-1]:
            build.location = op.location
            if found := _optional_step(build, op, pairs):
                # Adding nothing cannot overflow, so the processor's own flag will do.
                base, step = found
                build.bind(
                    op.results, build.remake(op, [build.mapping[base], build.select(taken, build.mapping[step], 0)])
                )
                pairs = [(op.result, op.result) if {*pair} == {op.result, base} else pair for pair in pairs]
            elif isinstance(op, checks.CheckedArithmetic):
                build.mapping[op.result], overflowed = wrapped(build, op, *build.mapped(op.operands))
                ok = build.either(build.negate(overflowed), build.negate(taken))
                build.check(ok, checks.OVERFLOW, checks.TOO_WIDE)
            else:
                build.copy(op)
    return [build.select(condition, *build.mapped(pair)) for pair in pairs]


def _optional_step(build: Rebuilder, op: Op, pairs: Sequence[tuple[Value, Value]]) -> tuple[Value, Value] | None:
    """A number that the other arm leaves as it is, and the op's step from it. A constant has a cheaper test."""
    if not isinstance(op, checks.CheckedAdd | checks.CheckedSub) or op.rhs.constant is not None:
        return None
    for base, step in [(op.lhs, op.rhs), *[(op.rhs, op.lhs)] * isinstance(op, checks.CheckedAdd)]:
        if any({*pair} == {op.result, base} for pair in pairs) and _is_defined(build, base):
            return base, step
    return None


def _is_defined(build: Rebuilder, old: Value) -> bool:
    """In both arms. What checked arithmetic has made or taken on the way here is."""
    new = build.mapping[old]
    earlier = (op for op in (new.op, *new.users) if isinstance(op, checks.CheckedArithmetic))
    return any(build.is_open(op.parent) for op in earlier) or not may_be_undefined(old)
