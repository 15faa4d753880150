"""What stops a loop from running in lanes or on threads, in the user's terms."""

from __future__ import annotations

from typing import TYPE_CHECKING

from burnish.dialects import buffers, checks, flow, heap, host
from burnish.dialects.buffers import Access, BufferType
from burnish.dialects.core import Call, Select
from burnish.ir import Location, Op, Value
from burnish.loops.reductions import reduction_of
from burnish.loops.totals import exact_totals
from burnish.passes.accesses import Accesses, unshaped
from burnish.trace import Obstacle, Reason
from burnish.trace.quotes import Carried, Role

if TYPE_CHECKING:
    from burnish.loops.plans import Plan

PRANGE = "if no two iterations ever touch the same item, say so with `burnish.prange`"


def early_exit(loop: flow.Loop) -> Obstacle:
    return Obstacle("early-exit", Reason("the loop can end early{0.way_out}", loop))


def not_arithmetic(op: Op) -> Obstacle:
    """For an op that cannot run in lanes, or on a worker thread."""
    if isinstance(op, host.HostCall):
        return Obstacle("numpy-call", Reason("{0} is run by NumPy or Python, {0.line}", op))
    if isinstance(op, heap.Manages):
        reason = "{0} changes a list, dict or set, or takes an array from one, {0.line}"
        return Obstacle("container", Reason(reason, op, help="fill an array that is made before the loop"))
    if isinstance(op, heap.Load):
        return Obstacle("container", Reason("{0} reads a list, dict or set, {0.line}", op, help="use an array"))
    if isinstance(op, buffers.Alloc):
        advice = "make the array before the loop, or work on its items as scalars"
        return Obstacle("makes-array", Reason("{0} makes an array in each iteration, {0.line}", op, help=advice))
    if isinstance(op, Call):
        return Obstacle("call", Reason("{0} is a call that cannot be inlined, {0.line}", op))
    return Obstacle("not-arithmetic", Reason("{0} is more than arithmetic on numbers, {0.line}", op))


def carried_obstacle(loop: flow.For, reassociate: bool) -> Obstacle:
    """For a loop in which some carried value is not a reduction. One that `fastmath` would not free comes first."""
    bound = [value for value, total in zip(loop.carried, exact_totals(loop, reassociate)) if not total] or loop.carried
    return carried_value(loop, min(bound, key=lambda value: reduction_of(loop, value, True) is not None))


def carried_value(loop: flow.For, value: Value) -> Obstacle:
    at = loop.carried.index(value)
    if load := _promoted_load(loop, loop.initial[at]):
        return _reads_earlier(load, 1)
    first = loop.initial[at].op
    is_item = isinstance(first, buffers.Load) and first.location == loop.location
    role: Role = "item" if is_item else "read" if value.users else "last"
    variable = Carried(loop.location, _steps(loop, loop.following[at]), role)
    if role == "last":
        reason = "{0} must keep its value from the last iteration for the code after the loop, {0.line}"
        return Obstacle("carried-value", Reason(reason, variable))
    if reduction_of(loop, value, True):
        reason = "the floats in {0} must be combined in order to round as Python does, {0.line}"
        return Obstacle("float-order", Reason(reason, variable, help="`fastmath=True` allows any order"))
    if isinstance(value.type, BufferType):
        return Obstacle("carried-value", Reason("{0} is handed from each iteration to the next, {0.line}", variable))
    return Obstacle("carried-value", Reason("{0} depends on the previous iteration, {0.line}", variable))


def _promoted_load(loop: flow.For, initial: Value) -> Op | None:
    """The read of the previous iteration's item that `promote` has turned into this carried value."""
    start = initial.op
    if isinstance(start, flow.If) and start.location == loop.location:
        source = start.if_true.terminator.operands[initial.index].op
        return source if isinstance(source, buffers.Load) else None
    return None


def _steps(loop: flow.For, following: Value) -> list[Location]:
    """Where the next value is computed, looking through the branches and inner loops that only pass it on."""
    pending, places = [following], []
    for value in pending:
        op = value.op
        if op is None or not loop.defines(value):
            continue
        if isinstance(op, flow.If | flow.Loop):
            sources = [source.operands[at] for source, at in op.channel(value.index).sources]
        else:
            sources = op.operands[1:] if isinstance(op, Select) else []
            places.append(op.location)
        pending += [source for source in sources if source not in pending]
    return places


def may_overlap(store: Access, other: Access, accesses: Accesses) -> Obstacle:
    """Their subscripts cannot be compared."""
    written, touched = (accesses.aliases.roots(op.buffer) for op in (store, other))
    advice = None
    if unshaped(store.buffer) is unshaped(other.buffer) and not accesses.comparable(store, other):
        reason = "different items of {0.array} may be the same memory, {0.line}"
    elif written == touched and (len(written) == 1 or store is other):
        reason = "{0.array} is written through a view, so two iterations may touch the same items, {0.line}"
    else:
        reason = "{0.array} may share memory with {1.array}, and {0.line} writes to it"
        if written.isdisjoint(touched) and all(root.block and not root.block.parent_op for root in written | touched):
            advice = "pass arrays that do not overlap, or a copy of one"
    return Obstacle("may-overlap", Reason(reason, store, other, help=advice))


def dependence(loop: flow.For, store: Access, other: Access, accesses: Accesses) -> Obstacle:
    """In some other iteration, `other` may touch what `store` writes."""
    is_read, distance = isinstance(other, buffers.Load), accesses.distance(store, other, loop, loop.index)
    reads = [op for op in loop.body.walk() if isinstance(op, buffers.Load) and accesses.comparable(op, store)]
    if store.location == loop.location:  # A loop of the library, such as that of `np.cumsum`.
        return Obstacle("dependence", Reason("the steps of {0} depend on each other", loop))
    if is_read and distance and distance > 0:
        return _reads_earlier(other, distance)
    if is_read and distance:
        reason = "{0} reads an item that a later iteration overwrites, {0.line}"
        distances = [accesses.distance(store, load, loop, loop.index) for load in reads]
        only_ahead = all(each is not None and each <= 0 for each in distances)
        return Obstacle(
            "dependence", Reason(reason, other, help="read from a copy of {0.array}" if only_ahead else None)
        )
    if not _moves(store, loop):
        return same_place(store)
    if other.location == store.location:
        reason = "two iterations may write the same item in {1}, {1.line}"
    else:
        reason = f"{{0}} on {{0.line}} may {'read' if is_read else 'overwrite'} what another iteration writes in {{1}}"
    return Obstacle("dependence", Reason(reason, other, store, help=None if distance or reads else PRANGE))


def same_place(store: Access) -> Obstacle:
    return Obstacle("dependence", Reason("every iteration writes the same part of {0.array}, {0.line}", store))


def _reads_earlier(load: Op, distance: int) -> Obstacle:
    when = "the previous iteration wrote" if distance == 1 else f"was written {distance} iterations earlier"
    return Obstacle("dependence", Reason(f"{{0}} reads what {when}, {{0.line}}", load))


def _moves(access: Access, loop: flow.For) -> bool:
    """Whether its subscripts can differ from one iteration to the next."""
    pending = list(access.subscripts)
    for value in pending:
        if value.block is loop.body:
            return True
        source = value.op or (value.block and value.block.parent_op)
        if source and loop.defines(value):
            is_counter = isinstance(source, flow.For) and value is source.index
            if isinstance(source, buffers.Load) or (source.regions and not is_counter):
                return True
            pending += [operand for operand in source.operands[: 2 if is_counter else None] if operand not in pending]
    return False


def no_gain(plan: Plan, scalar_only: list[Op]) -> Obstacle:
    """Lanes are legal, but would be no faster. `scalar_only` has the ops that hardware has no vector form of."""
    moving = [op for op in plan.loop.body.walk() if plan.varying.intersection(op.operands)]
    for op in (op for op in moving if isinstance(op, Access) and plan.is_piecemeal(op)):
        if op not in plan.linear:
            return Obstacle("no-gain", Reason("{0} picks scattered items, so vectors would be no faster, {0.line}", op))
        reason = "{0} steps across memory, not along it, so vectors would be no faster, {0.line}"
        advice = "have the innermost loop run along the last axis of a contiguous array"
        return Obstacle("no-gain", Reason(reason, op, help=advice))
    for step in (op for op in scalar_only if op in moving):
        return Obstacle("no-gain", Reason("{0} needs an operation that has no vector instruction, {0.line}", step))
    for inner in (op for op in plan.loop.body.walk() if isinstance(op, flow.While) and op.go_on in plan.varying):
        reason = "the loop on {0.line} takes more steps for some items, so lanes would wait for each other"
        return Obstacle("no-gain", Reason(reason, inner))
    return Obstacle("no-gain", "vectors would gain too little here")


def _culprit(check: Op) -> Op:
    """A point to resume from cannot fail. It is there for an overflow that may follow, so that is what to name."""
    owner = check.parent_op if isinstance(check, checks.Point) else None
    while owner is not None:
        ops = owner.walk()
        at = ops.index(check)
        if found := next((op for op in (*ops[at:], *ops[:at]) if getattr(op, "error", None) == checks.OVERFLOW), None):
            return found
        owner = owner.parent_op
    return check


def _what_fails(check: Op) -> str:
    """A template that says what may go wrong, where `{0}` is the check."""
    error = getattr(check, "error", None)
    if error == checks.OVERFLOW:
        return "{0} on {0.line} may need more than 64 bits"
    return f"{{0}} on {{0.line}} may raise {error if error and error.isidentifier() else 'an error'}"


def raises_after_store(code: str, check: Op, store: Op) -> Obstacle:
    check = _culprit(check)
    reason = _what_fails(check) + ", and then later iterations must not have written {1.array}"
    advice = "fill a new array, and copy it afterwards" if code == "may-raise" else None
    return Obstacle(code, Reason(reason, check, store, help=advice))
