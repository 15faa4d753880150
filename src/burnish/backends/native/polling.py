"""Where machine code stops to poll: to let go of the GIL, run signal handlers, or learn that its job is called off.

A call has fuel, which is counted in ops. Code that may run for long spends it, and polls when it runs out. The slow
path reads a clock, so the count need only be right within a factor of a few hundred. `pacing` has the loops' part.
"""

from __future__ import annotations

from burnish.backends.native import layouts
from burnish.backends.native.failures import Site
from burnish.backends.native.writer import CALL, LIKELY, Writer
from burnish.dialects import core, flow, host
from burnish.ir import Op

CALL_WEIGHT = 64


def field(out: Writer, name: str) -> str:
    return out.word("%call", getattr(layouts.Call, name).offset // layouts.WORD)


def charge(out: Writer, ops: object) -> str:
    """Spend fuel, and give what is left. The next test notices if that is none."""
    address = field(out, "fuel")
    left = out.let(f"sub i64 {out.let(f'load i64, ptr {address}')}, {ops}")
    out.do(f"store i64 {left}, ptr {address}")
    return left


def site(out: Writer, op: Op) -> int:
    """The status for a poll that fails here."""
    out.unit.sites.append(Site(op.location, None, "", ""))
    return len(out.unit.sites)


def poll_if_spent(out: Writer, op: Op, left: str, otherwise: str, afterwards: str) -> str:
    """End the block, and give the label of the one that polls."""
    spent = out.fresh("b")
    out.do(f"br i1 {out.let(f'icmp sge i64 {left}, 0')}, label %{otherwise}, label %{spent}, {LIKELY}")
    out.start(spent)
    go_on = out.call("poll", "i1", CALL, attributes="nounwind cold")
    # Another loop may be waiting for what a handler or a thread writes.
    if isinstance(op, flow.For) and op.go_on.constant == 1 and not out.unit.draws:
        out.lines[-1] += " memory(argmem: readwrite, inaccessiblemem: readwrite)"
    out.exits.append((spent, [str(site(out, op))]))
    out.do(f"br i1 {go_on}, label %{afterwards}, label %exit")
    return spent


def pay(out: Writer, op: Op, ops: object) -> None:
    paid = out.fresh("b")
    poll_if_spent(out, op, charge(out, ops), paid, paid)
    out.start(paid)


def begin(out: Writer) -> None:
    """At the start of the main function. Only the GIL guards a random generator's state against other threads."""
    kinds = {type(op) for function in out.unit.module for op in function.walk()}
    if not kinds.isdisjoint((host.Native, host.Peek, host.Poke)):
        out.unit.draws = True
        out.do(f"store i64 1, ptr {field(out, 'takes_turns')}")
    if core.Call in kinds:
        out.leave_unless(out.call("find_stack_floor", "i1", CALL), layouts.RAISED)


def before_call(out: Writer, op: core.Call) -> None:
    """The first call of a block pays for all that follow it there, and makes sure that the stack has room."""
    earlier = op.prev
    while earlier is not None and type(earlier) is not core.Call:
        earlier = earlier.prev
    if earlier is None:
        here, floor = out.call("llvm.stacksave.p0", "ptr"), out.let(f"load ptr, ptr {field(out, 'stack_floor')}")
        out.raise_unless(out.let(f"icmp ugt ptr {here}, {floor}"), op, "RecursionError", core.TOO_DEEP)
        pay(out, op, CALL_WEIGHT)
