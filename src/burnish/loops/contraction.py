"""Under `fastmath`, fuse a product into the sum that is its only use."""

from __future__ import annotations

from burnish.dialects import floats
from burnish.ir import FunctionDefinition, Rewriter
from burnish.passes.manager import PassContext, function_pass


@function_pass("contract")
def contract(function: FunctionDefinition, context: PassContext) -> None:
    """The math functions are still single ops here, so their own rounding is left alone."""
    if not (context.fastmath and context.target.fma):
        return
    for op in function.walk():
        for side, term in enumerate(op.operands if isinstance(op, floats.Add | floats.Sub) else ()):
            product = term.op
            if isinstance(product, floats.Mul) and term.users == {op: 1} and product.parent is op.parent:
                build, (a, b), rest = Rewriter(op), product.operands, op.operands[1 - side]
                if isinstance(op, floats.Sub):
                    a, rest = (build.value(floats.Neg(a)), rest) if side else (a, build.value(floats.Neg(rest)))
                context.fired("contract", op, "multiply-add")
                build.replace(op, [build.value(floats.FusedMulAdd(a, b, rest))])
                break
