"""Remove the checks, values and choices that integer intervals settle.

`burnish.passes.intervals` finds the bounds, and explains why a counter that moves in small steps cannot overflow.
A choice only gets a constant condition here: `sccp` then folds it.
"""

from __future__ import annotations

from burnish.ir import FunctionDefinition, Rewriter, Value
from burnish.ir.interfaces import Checks, Pure
from burnish.passes.intervals import Intervals
from burnish.passes.manager import PassContext, function_pass


@function_pass("ranges")
def ranges(function: FunctionDefinition, context: PassContext) -> None:
    for subject, number in Intervals(function).settled:
        if isinstance(subject, Value):
            _replace_value(subject, number, context)
        elif isinstance(subject, Checks):
            _remove_check(subject, context)
        elif subject.operands[0].constant is None:
            subject.set_operand(0, Rewriter(subject).constant(number, subject.operands[0].type))
            context.fired("ranges", subject, "known-condition")


def _replace_value(value: Value, number: int | None, context: PassContext) -> None:
    place = value.block.first if value.block else value.op
    if not value.users or place is None:
        return
    value.replace_uses(Rewriter(place).constant(number, value.type))
    context.fired("ranges", place, "one-number")
    if isinstance(value.op, Pure) and not value.op.regions:
        value.op.erase()


def _remove_check(check: Checks, context: PassContext) -> None:
    if any(result.users for result in check.results):
        check.replace_with(check.unchecked(Rewriter(check)))
    else:
        check.erase()
    context.fired("ranges", check, "check-passes")
