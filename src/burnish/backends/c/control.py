"""Rows for branches, loops and checks."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.backends.c import formulas
from burnish.backends.c.parts import Held, bits_of, holding
from burnish.backends.c.text import bare, bracketed, call, literal
from burnish.backends.c.writer import MISSED, Writer, row
from burnish.dialects import cf, checks, core, flow, ints
from burnish.ir import FloatType, IntType, Op, Region, Value, VectorType, i1, i64
from burnish.ir.interfaces import Branches
from burnish.passes import reverse_postorder

OVERFLOWING = {checks.CheckedAdd: "add", checks.CheckedSub: "sub", checks.CheckedMul: "mul"}
IS_OUTSIDE = (
    "if (!UNLIKELY(*index >= extent)) return false;",
    "if ((*index += extent) < extent) return false; /* It counts from the end. */",
    "details[0] = *index - extent;",
    "details[1] = extent;",
    "return true;",
)


def write_blocks(out: Writer, body: Region) -> None:
    """Write the blocks that can be reached, each after those that dominate it. The entry's arguments are bound."""
    blocks = reverse_postorder(body)
    out.labels = {block: out.fresh(block.name or "block") for each in blocks for block in each.successors}
    for block in blocks[1:]:
        for argument in block.arguments:
            out.declare(argument)
    for block in blocks:
        if block in out.labels:
            out.do(f"{out.labels[block]}:;")
        out.ops(block)
        out.op(block.terminator)


def _jump(out: Writer, op: Branches, successor: int) -> None:
    block = op.successors[successor]
    out.assign(block.arguments, op.successor_operands(successor))
    out.do(f"goto {out.labels[block]};")


@row(cf.BranchOp)
def branch(out: Writer, op: cf.BranchOp) -> None:
    _jump(out, op, 0)


@row(cf.CondBranchOp)
def conditional_branch(out: Writer, op: cf.CondBranchOp) -> None:
    with out.braces(f"if ({bare(out[op.condition])}) {{"):
        _jump(out, op, 0)
    _jump(out, op, 1)


@row(cf.SwitchOp)
def switch(out: Writer, op: cf.SwitchOp) -> None:
    for successor, case in enumerate(op.cases, 1):
        with out.braces(f"if ({out[op.value]} == {literal(case, op.value.type)}) {{"):
            _jump(out, op, successor)
    _jump(out, op, 0)


@row(cf.Unreachable)
def unreachable(out: Writer, op: cf.Unreachable) -> None:
    out.do("__builtin_unreachable();")


@row(core.Return)
def return_(out: Writer, op: core.Return) -> None:
    out.on_return(op.operands)


def _mask_shape(out: Writer, op: Op, result: Value) -> Held | None:
    """A mask that leaves a region has the width of the comparisons there."""
    kind = result.type
    if not (isinstance(kind, VectorType) and kind.element is i1):
        return None
    compared = (each.operands[0].type for each in op.walk() if isinstance(each, ints.Comparison))
    widths = [bits_of(each.scalar) for each in compared if each.with_scalar(i1) is kind and each is not kind]
    return holding(out.unit, IntType(max(widths)), kind.lanes) if widths else None


@row(flow.If)
def if_(out: Writer, op: flow.If) -> None:
    for result in op.results:
        out.declare(result, _mask_shape(out, op, result))
    has_else = bool(op.results) or op.if_false.first is not op.if_false.last
    condition = bare(out[op.condition_value])
    if any(isinstance(each, checks.Check) and each.ok.constant == 0 for each in op.if_true):
        condition = call("UNLIKELY", condition)
    arms = [(op.if_true, f"if ({condition}) {{"), (op.if_false, "} else {")][: 1 + has_else]
    for arm, opening in arms:
        with out.braces(opening, "}" * (arm is arms[-1][0])):
            out.ops(arm)
            out.assign(op.results, arm.terminator.operands)


def _counting(out: Writer, op: flow.For) -> str:
    index, start, stop = out.fresh(letter="k"), out.signed(op.start), out.signed(op.stop)
    out.held[op.index] = Held(i64, [out.get(op.start).parts[0]._replace(text=f"((uint64_t){index})")])
    if op.step == 1:
        return f"for (int64_t {index} = {start}; {index} < {stop}; {index}++) {{"
    # A longer step could carry the counter past the largest integer, so the iterations are counted.
    formula = "a < b ? ((uint64_t)b - (uint64_t)a - 1) / step + 1 : 0"
    trips = call(
        out.unit.helper("uint64_t", "trips", "int64_t a, int64_t b, uint64_t step", lambda: formula),
        start,
        stop,
        op.step,
    )
    out.held[op.index] = Held(i64, [out.get(op.start).parts[0]._replace(text=index)])
    left = out.fresh("left")
    return (
        f"for (uint64_t {index} = {bare(out[op.start])}, {left} = {trips}; {left}; {left}--, {index} += {op.step}) {{"
    )


@row(flow.For, flow.While)
def loop(out: Writer, op: flow.Loop) -> None:
    for carried, initial, result in zip(op.carried, op.initial, op.results):
        out.declare(carried, _mask_shape(out, op, result), initial)
        out.held[result] = out.held[carried]
    outer, out.loop = out.loop, op
    with out.braces(_counting(out, op) if isinstance(op, flow.For) else "for (;;) {"):
        out.ops(op.body)
        go_on = out[op.go_on]
        if op.go_on.constant is None and op.results and not (op.go_on.op and go_on.isidentifier()):
            go_on = out.let("bool", go_on, "go_on")
        out.assign(op.carried, op.following)
        if op.go_on.constant != 1:
            out.do(f"if (!{go_on}) break;")
    out.loop = outer


def raise_if(out: Writer, condition: str, op: Op, error: str, message: str = "", details: Sequence[Value] = ()) -> None:
    status = out.unit.sites.number(op, error, message, details)
    words = [
        call(formulas.bitcast(out.unit, x.type, i64), out[x]) if isinstance(x.type, FloatType) else out[x]
        for x in details
    ]
    stores = [f"details[{at}] = {bare(word)};" for at, word in enumerate(words)]
    out.leave_if(condition, status, *stores, why=error.rpartition(".")[2])


@row(checks.Check)
def check(out: Writer, op: checks.Check) -> None:
    raise_if(out, "true" if op.ok.constant == 0 else f"!{out[op.ok]}", op, op.error, op.message, op.details)


@row(checks.Guard)
def guard(out: Writer, op: checks.Guard) -> None:
    out.leave_if(f"!{out[op.ok]}", MISSED)


@row(checks.WrapIndex)
def wrap_index(out: Writer, op: checks.WrapIndex) -> None:
    parameters = "uint64_t *index, uint64_t extent, uint64_t *details"
    helper = out.unit.helper("bool", "is_outside", parameters, lambda: IS_OUTSIDE)
    out.declare(op.result, initial=op.index)
    status = out.unit.sites.number(op, op.error, op.message, op.operands)
    out.leave_if(call(helper, f"&{out[op.result]}", out[op.extent], "details"), status, why=op.error)


@row(*OVERFLOWING)
def checked_arithmetic(out: Writer, op: checks.CheckedAdd | checks.CheckedSub | checks.CheckedMul) -> None:
    name = OVERFLOWING[type(op)]
    body = f"__builtin_{name}_overflow((int64_t)a, (int64_t)b, (int64_t *)result)"
    overflows = out.unit.helper("bool", f"{name}_overflows", "uint64_t a, uint64_t b, uint64_t *result", lambda: body)
    out.declare(op.result)
    raise_if(out, call(overflows, out[op.lhs], out[op.rhs], f"&{bracketed(out[op.result])}"), op, op.error)
