"""Rows for branches, loops and checks."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.backends.native import exits, layouts
from burnish.backends.native.efforts import is_unrolled, needs_loop_passes
from burnish.backends.native.failures import OVERFLOWED
from burnish.backends.native.pacing import pace
from burnish.backends.native.pieces import THOROUGH
from burnish.backends.native.writer import CALL, LIKELY, Edge, Writer, phi, row
from burnish.dialects import cf, checks, core, flow, ints, mem
from burnish.dialects.host import HostCall
from burnish.ir import Block, Region, i64
from burnish.ir.interfaces import Branches, Pure
from burnish.passes import reverse_postorder

OVERFLOWING = {checks.CheckedAdd: "sadd", checks.CheckedSub: "ssub", checks.CheckedMul: "smul"}


def write_blocks(out: Writer, body: Region) -> None:
    """Write the blocks that can be reached, each after those that dominate it. The entry's arguments are bound."""
    blocks = reverse_postorder(body)
    for block in blocks:
        out.labels[block], out.edges[block] = out.fresh("b"), []
    out.edges[body.entry].append((out.label, [out.names.get(value, "poison") for value in body.entry.arguments]))
    out.do(f"br label %{out.labels[body.entry]}")
    rejoined = {successor for block in blocks for successor in block.successors}
    places = {}
    for block in blocks:
        out.start(out.labels[block])
        if block in rejoined:
            out.bind_fresh(block.arguments)
            places[block] = out.reserve()
        out.ops(block)
        out.op(block.terminator)
    for block, place in places.items():
        out.lines[place] = out.phis(block.arguments, out.edges[block])
    position = {block: index for index, block in enumerate(blocks)}
    if any(position[successor] <= position[block] for block in blocks for successor in block.successors):
        out.effort = THOROUGH


def _jump(out: Writer, op: Branches, successor: int) -> None:
    block = op.successors[successor]
    out.edges[block].append(out.edge(op.successor_operands(successor)))
    out.do(f"br label %{out.labels[block]}")


def _fan_out(out: Writer, op: Branches, labels: Sequence[str]) -> None:
    """Give each edge a block, since two edges to one successor may bring different values."""
    for successor, label in enumerate(labels):
        out.start(label)
        _jump(out, op, successor)


@row(cf.BranchOp)
def branch(out: Writer, op: cf.BranchOp) -> None:
    _jump(out, op, 0)


@row(cf.CondBranchOp)
def conditional_branch(out: Writer, op: cf.CondBranchOp) -> None:
    labels = out.fresh("b"), out.fresh("b")
    out.do(f"br i1 {out[op.condition]}, label %{labels[0]}, label %{labels[1]}")
    _fan_out(out, op, labels)


@row(cf.SwitchOp)
def switch(out: Writer, op: cf.SwitchOp) -> None:
    labels = [out.fresh("b") for _ in op.successors]
    cases = " ".join(f"{op.value.type} {int(case)}, label %{label}" for case, label in zip(op.cases, labels[1:]))
    out.do(f"switch {out.typed(op.value)}, label %{labels[0]} [{cases}]")
    _fan_out(out, op, labels)


@row(cf.Unreachable)
def unreachable(out: Writer, op: cf.Unreachable) -> None:
    out.do("unreachable")


@row(core.Return)
def return_(out: Writer, op: core.Return) -> None:
    out.on_return(op.operands)


def _write_body(out: Writer, block: Block) -> None:
    out.ops(block)
    if block in out.deciders and out.deciders[block] in out.names:
        exits.decide(out, block, out.deciders[block])


@row(flow.If)
def if_(out: Writer, op: flow.If) -> None:
    first, second, join = out.fresh("b"), out.fresh("b"), out.fresh("b")
    out.do(f"br i1 {out[op.condition_value]}, label %{first}, label %{second}")
    edges, selectors = [], exits.selectors_beside(out, op)
    for side, (label, arm) in enumerate(((first, op.if_true), (second, op.if_false)), 1):
        out.start(label)
        _write_body(out, arm)
        edges.append(out.edge([*arm.terminator.operands, *(each.operands[side] for each in selectors)]))
        out.do(f"br label %{join}")
    out.start(join)
    results = [*op.results, *(each.result for each in selectors)]
    out.bind_fresh(results)
    out.do(out.phis(results, edges))


@row(flow.For, flow.While)
def loop(out: Writer, op: flow.Loop) -> None:
    """A rotated loop: it tests once on the way in, and then at the bottom."""
    head, end = out.fresh("b"), out.fresh("b")
    leaving: list[Edge] = []
    outermost = out.outermost_loop
    if outermost < 0:
        out.outermost_loop = len(out.lines)
    pacing, counter = pace(out, op), ""
    if isinstance(op, flow.For):
        entering = out.edge([op.start, *op.initial])
        leaving.append(out.edge(op.initial))
        # A longer step could carry the counter past the largest integer, so it is tested before the step is added.
        limit = _last_start(out, op) if op.step > 1 else out[op.stop]
        limit = pacing.enter(out, limit)
        out.do(f"br i1 {out.let(f'icmp slt i64 {out[op.start]}, {out[op.stop]}')}, label %{head}, label %{end}")
    else:
        entering = out.edge(op.initial)
        pacing.enter(out, "")
        out.do(f"br label %{head}")
    out.start(head)
    out.bind_fresh(op.body.arguments)
    place = out.reserve()
    outer, out.loop = out.loop, op
    out.loop_count += 1
    if op.go_on.constant is None:
        out.deciders.update(exits.deciders(op))
    _write_body(out, op.body)
    out.loop, out.outermost_loop = outer, outermost
    if needs_loop_passes(out, op):
        out.effort = THOROUGH
    go_on, following = out[op.go_on], out.edge(op.following)[1]
    if isinstance(op, flow.For):
        index = out.let(f"add i64 {out[op.index]}, {op.step}")
        if not _wants_strength_reduction(out, op):
            index = out.opaque(index)
        counter = out[op.index] if op.step > 1 else index
        more = out.let(f"icmp slt i64 {counter}, {limit}")
        go_on = more if op.go_on.constant == 1 else out.let(f"select i1 {go_on}, i1 {more}, i1 false")
        following = [index, *following]
    bottom = len(out.lines)
    pacing.close(out, go_on, counter, head, end)
    _align(out, bottom, head)
    leaving.append(out.edge(op.following))
    repeats = [(label, following) for label in pacing.repeaters]
    out.lines[place] = f"{out.phis(op.body.arguments, [entering, *repeats])}\n{pacing.phi}"
    out.start(end)
    out.bind_fresh(op.results)
    out.do(out.phis(op.results, leaving))


def _align(out: Writer, bottom: int, head: str) -> None:
    """A short loop across two cache lines may run at half the speed. LLVM aligns one only if all its back edges ask."""
    for at, line in enumerate(out.lines[bottom:], bottom):
        if line.startswith("br ") and f"label %{head}," in f"{line}," and "!llvm.loop" not in line:
            out.lines[at] = f"{line}, !llvm.loop {out.unit.aligned_loop()}"


def _last_start(out: Writer, loop: flow.For) -> str:
    """`stop - step`. It is read only if the start is under the stop, so from a start of 0 or more it cannot wrap."""
    known, block = loop.start.constant, loop.start.block
    if (known is not None and known >= 0) or (block and isinstance(block.parent_op, mem.Split)):
        return out.let(f"sub i64 {out[loop.stop]}, {loop.step}")
    return out.intrinsic("ssub.sat", i64, out[loop.stop], str(loop.step))


def _wants_strength_reduction(out: Writer, loop: flow.For) -> bool:
    """Whether LLVM may see the counter. Reasoning about counters is a third of its time, so most are hidden from it.

    It pays where the loop can be unrolled, and in an innermost loop that multiplies its counter. But where
    lanes lie an unknown stride apart, LLVM would give each a pointer of its own, and keep most of those in memory.
    """
    if is_unrolled(loop):
        return True
    if loop.step > 1 and any(isinstance(user, ints.Mul) and user.rhs.constant is None for user in loop.index.users):
        return False
    return out.is_innermost(loop) and any(
        isinstance(user, ints.Mul) or (isinstance(user, mem.Offset) and user.scale not in (1, 2, 4, 8))
        for user in loop.index.users
    )


@row(checks.Check)
def check(out: Writer, op: checks.Check) -> None:
    source = op.ok.op
    if op.error == checks.OVERFLOW and type(source) is ints.Or and out.names.keys() >= set(source.operands):
        # The first reason nearly always holds. The other may say that the overflow is in an arm that is not taken.
        passed, doubtful = out.fresh("b"), out.fresh("b")
        out.do(f"br i1 {out[source.lhs]}, label %{passed}, label %{doubtful}, {LIKELY}")
        out.start(doubtful)
        out.keep_branch()
        out.raise_unless(out[source.rhs], op, op.error, op.message, op.details)
        out.do(f"br label %{passed}")
        out.start(passed)
    else:
        out.raise_unless(out[op.ok], op, op.error, op.message, op.details)


@row(checks.Guard)
def guard(out: Writer, op: checks.Guard) -> None:
    """All guards stand before the first effect, so one branch after the last serves them all."""
    out.guards = out.let(f"and i1 {out.guards}, {out[op.ok]}") if out.guards else out[op.ok]
    following = op.next
    while isinstance(following, Pure):
        following = following.next
    if not isinstance(following, checks.Guard):
        out.leave_unless(out.guards, layouts.MISSED)
        out.guards = ""


@row(checks.Point)
def point(out: Writer, op: checks.Point) -> None:
    out.point = op


def write_handovers(out: Writer) -> None:
    """After an overflow, give each point's values to its host object, which raises an exception that holds them."""
    for op, (label, edges) in out.handovers.items():
        out.start(label)
        status = out.let(phi("i64", edges, 0))
        out.leave_unless(out.let(f"icmp sgt i64 {status}, {OVERFLOWED}"), status)
        words = out.alloca(f"[{len(op.operands)} x i64]")
        out.store_words(words, op.operands)
        site = CALL, ("i64", len(out.unit.host_calls)), ("ptr", words)
        out.call("host_call", "i64", *site, *[("ptr", "null"), ("i64", 0)] * 2)
        out.unit.host_calls.append(HostCall((), op.callee, op.takes, ("object", "None"), 0, 0))
        out.leave(status)


@row(checks.WrapIndex)
def wrap_index(out: Writer, op: checks.WrapIndex) -> str:
    index, extent = out[op.index], out[op.extent]

    def from_the_end() -> str:
        wrapped = out.let(f"add i64 {index}, {extent}")
        out.raise_unless(out.let(f"icmp ult i64 {wrapped}, {extent}"), op, op.error, op.message, op.operands)
        return wrapped

    if op.index.constant is not None and op.index.constant < 0:
        return from_the_end()
    return out.either(i64, out.let(f"icmp ult i64 {index}, {extent}"), lambda: index, from_the_end)


@row(*OVERFLOWING)
def checked_arithmetic(out: Writer, op: checks.CheckedAdd | checks.CheckedSub | checks.CheckedMul) -> str:
    name = f"llvm.{OVERFLOWING[type(op)]}.with.overflow.i64"
    pair = out.call(name, "{i64, i1}", ("i64", out[op.lhs]), ("i64", out[op.rhs]))
    overflowed = out.let(f"extractvalue {{i64, i1}} {pair}, 1")
    out.raise_unless(out.let(f"xor i1 {overflowed}, true"), op, op.error)
    return out.let(f"extractvalue {{i64, i1}} {pair}, 0")
