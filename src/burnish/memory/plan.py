"""Let temporary arrays share storage when their lifetimes do not overlap.

Expects loops with explicit `buf.alloc` ops. A view keeps its base alive, and a loop all that it uses from outside.
An array that a loop carries from one iteration to the next has a slot of its own, which holds one block for each
carried value that may be it, and one more. So a time-stepping loop stops allocating after its first steps.
Method: linear scan (Poletto and Sarkar, 1999). A slot grows to fit, so arrays of any sizes can share it.
"""

from __future__ import annotations

from math import prod

from burnish.declaring import dataclass, field
from burnish.dialects import buffers, flow, heap, host, mem
from burnish.dialects.buffers import BufferType, buffer_type
from burnish.dialects.checks import Point
from burnish.dialects.core import Call, Return
from burnish.ir import UNKNOWN, Block, FunctionDefinition, Location, Op, Value
from burnish.passes.aliases import Aliases
from burnish.passes.manager import PassContext

MAX_STACK_BYTES = 1024


@dataclass
class ValueLifetime:
    """When an array value is alive, as inclusive indices into the flat order of the instructions."""

    produced_at: int
    last_used_at: int
    node_id: int | None  # The index of the op that produced it before fusion. None for an input or the compiler's own.
    is_output: bool = False  # It may be returned, so it is never freed.
    is_external: bool = False  # It is an input, owned by the caller.
    slot: int | None = None  # None for an input, and for a small array that lives on the stack.
    location: Location = UNKNOWN


@dataclass(eq=False, repr=False)
class MemoryPlan:
    lifetimes: dict[Value, ValueLifetime] = field(default_factory=dict)
    keep: dict[Value, list[Value]] = field(default_factory=dict)  # The carried values that may be an earlier instance.
    release_after: dict[Op, list[int]] = field(default_factory=dict)
    zones: dict[Value, int] = field(default_factory=dict)  # Buffers in different zones never overlap.


def name_nodes(function: FunctionDefinition) -> None:
    """Name each new array after the index of its op, so that it can be told from its lifetime later."""
    for index, op in enumerate(function.walk()):
        for result in op.results:
            if isinstance(result.type, BufferType):
                result.name = f"node{index}"


def flat_order(ops: list[Op]) -> tuple[dict[Op, int], dict[Op, int]]:
    """The position of each op, and that of the last op inside it."""
    position = {op: index for index, op in enumerate(ops)}
    end: dict[Op, int] = {}
    for op in reversed(ops):
        end[op] = end[op.regions[-1].blocks[-1].terminator] if op.regions else position[op]
    return position, end


def plan_memory(function: FunctionDefinition, context: PassContext) -> MemoryPlan:
    plan, aliases, ops = MemoryPlan(), Aliases.of(function, context), function.walk()
    position, end = flat_order(ops)
    for parameter in function.parameters:
        if isinstance(parameter.type, BufferType):
            plan.lifetimes[parameter] = ValueLifetime(0, 0, None, is_external=True)
    for op in ops:
        for buffer in (value for value in op.operands if isinstance(value.type, BufferType)):
            for root in aliases.roots(buffer):
                if life := plan.lifetimes.get(root):
                    life.last_used_at = max(life.last_used_at, end[outermost_loop(op, root)])
                    life.is_output |= isinstance(op, Return | Point)
        for result in op.results if isinstance(op, buffers.Alloc | host.HostCall | heap.Unpack) else ():
            if isinstance(result.type, BufferType):
                node = int(result.name[4:]) if result.name and result.name.startswith("node") else None
                plan.lifetimes[result] = ValueLifetime(position[op], position[op], node, location=op.location)
    for loop in (op for op in ops if isinstance(op, flow.Loop)):
        for carried in (value for value in loop.carried if isinstance(value.type, BufferType)):
            for root in aliases.roots(carried):
                if root in plan.lifetimes and loop.defines(root):
                    plan.keep.setdefault(root, []).append(carried)
                    plan.lifetimes[root].last_used_at = max(plan.lifetimes[root].last_used_at, end[loop])
    # A callee may pack an array, and the host would be given a copy of one on the stack.
    escaping = (op for op in ops if isinstance(op, heap.Pack | host.HostUpdate) or type(op) is Call)
    given = (value for op in escaping for value in op.operands if isinstance(value.type, BufferType))
    _assign_slots(plan, context, {root for value in given for root in aliases.roots(value)})
    _plan_releases(plan, function, ops, end)
    _assign_zones(plan, aliases, ops)
    return plan


def outermost_loop(user: Op, root: Value) -> Op:
    """The user, or the outermost loop around it that would come back to it without making the array again."""
    found, owner = user, user.parent_op
    while owner is not None and not owner.defines(root):
        found, owner = owner if isinstance(owner, flow.Loop | mem.Split) else found, owner.parent_op
    return found


def _frame(op: Op | None) -> Op | None:
    while op is not None and not isinstance(op, mem.Split):
        op = op.parent_op
    return op


def stack_bytes(op: Op) -> int | None:
    """The size of an allocation, if that is a small constant."""
    extents = [extent.constant for extent in op.operands]
    if not isinstance(op, buffers.Alloc) or None in extents:
        return None
    size: int = prod(extents) * buffer_type(op.result).item_size
    return size if size <= MAX_STACK_BYTES else None


def _assign_slots(plan: MemoryPlan, context: PassContext, packed: set[Value]) -> None:
    """The heap may come to hold a `packed` array. Its slot then finds the block shared, and takes another."""
    tenants: dict[int, Value] = {}  # The latest array in each slot that can be shared.
    count = 0
    for value, life in plan.lifetimes.items():
        op = value.op
        if op is None:
            continue
        private = life.is_output or value in plan.keep or not isinstance(op, buffers.Alloc)
        if not private and value not in packed and stack_bytes(op) is not None:
            continue
        free = [
            slot
            for slot, tenant in tenants.items()
            if not private
            and plan.lifetimes[tenant].last_used_at < life.produced_at
            and _frame(tenant.op) is _frame(op)
        ]
        sibling = next(
            (plan.lifetimes[each].slot for each in op.results[: value.index] if each in plan.lifetimes), None
        )
        if sibling is not None:
            life.slot = sibling
        elif free and context.enabled("reuse-buffers"):
            life.slot = next((slot for slot in free if tenants[slot].op.operands == op.operands), free[0])  # type: ignore[union-attr]
            context.fired("reuse-buffers", op, "lifetimes-apart")
        else:
            life.slot, count = count, count + 1
        if not private:
            tenants[life.slot] = value
            body = _repeated_block(op)
            if body and context.enabled("reuse-buffers"):
                context.fired("reuse-buffers", op, "across-iterations")
            elif body:  # Each iteration gives the block back.
                plan.release_after.setdefault(body.terminator.prev or op, []).append(life.slot)


def _repeated_block(op: Op) -> Block | None:
    """For an op in a loop, the innermost block around it that is not the arm of a branch."""
    owner = op.parent_op
    if owner is None:
        return None
    if isinstance(owner, flow.Loop):
        return op.parent
    outer = _repeated_block(owner)
    return outer if isinstance(owner, flow.If) else outer and op.parent


def _plan_releases(plan: MemoryPlan, function: FunctionDefinition, ops: list[Op], end: dict[Op, int]) -> None:
    """A slot of the function's own frame goes back once it is done with, if memory is still to be asked for."""
    last_use: dict[int, int] = {}
    for value, life in plan.lifetimes.items():
        if life.slot is not None and _frame(value.op) is None:
            last_use[life.slot] = max(last_use.get(life.slot, 0), len(ops) if life.is_output else life.last_used_at)
    last_request = max((life.produced_at for life in plan.lifetimes.values() if life.slot is not None), default=0)
    for slot, position in last_use.items():
        if position < last_request:
            op = ops[position]
            while op.parent is not function.entry:
                op = op.parent_op  # type: ignore[assignment]
            if end[op] < last_request:
                plan.release_after.setdefault(op, []).append(slot)


def _assign_zones(plan: MemoryPlan, aliases: Aliases, ops: list[Op]) -> None:
    leaders: dict[Value | None, Value | None] = {}

    def leader(value: Value | None) -> Value | None:
        while (parent := leaders.setdefault(value, value)) is not value:
            value = parent
        return value

    used = dict.fromkeys(op.buffer for op in ops if isinstance(op, buffers.Access))
    parameters = aliases.function.parameters
    groups = [aliases.roots(buffer) for buffer in used]
    groups += [frozenset((parameters[a], parameters[b])) for a, b in aliases.overlapping or ()]
    if aliases.overlapping is None or any(aliases.is_unknown(root) for group in groups for root in group):
        groups.append(frozenset(root for group in groups for root in group))
    for group in groups:
        for root in group:
            leaders[leader(root)] = leader(next(iter(group)))
    numbers: dict[Value | None, int] = {}
    for buffer in [*used, *plan.lifetimes]:
        plan.zones[buffer] = numbers.setdefault(leader(next(iter(aliases.roots(buffer)), None)), len(numbers))
