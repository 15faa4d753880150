"""Under `fastmath`, fuse a product into the sum that is its only use."""

from __future__ import annotations

from burnish.dialects import floats
from burnish.ir import Builder, FunctionDefinition, Op
from burnish.passes.manager import PassContext, function_pass
from burnish.passes.rules import apply_rules, rule


@rule(floats.Add, floats.Sub)
def multiply_add(op: floats.FloatBinary, build: Builder) -> Op | None:
    """a * b + c becomes one op. It rounds once in place of twice, which `fastmath` allows."""
    for side, term in enumerate(op.operands):
        product = term.op
        if isinstance(product, floats.Mul) and term.users == {op: 1} and product.parent is op.parent:
            (a, b), rest = product.operands, op.operands[1 - side]
            if isinstance(op, floats.Sub):
                a, rest = (build.value(floats.Neg(a)), rest) if side else (a, build.value(floats.Neg(rest)))
            return floats.FusedMulAdd(a, b, rest)
    return None


@function_pass("contract")
def contract(function: FunctionDefinition, context: PassContext) -> None:
    """The math functions are still single ops here, so their own rounding is left alone."""
    if context.fastmath and context.target.fma:
        apply_rules(function, context, "contract", [multiply_add])
