"""Divide the body of a counted loop into what must run in order and the rest, which nothing in order feeds.

What must run in order is a carried value that is no free reduction, an access that meets another iteration's, and all
that follows from those. A branch, or one inner counted loop, may have ops on both sides.
"""

from __future__ import annotations

from collections.abc import Iterable

from burnish.dialects import arrays, buffers, checks, floats, flow
from burnish.dialects.buffers import Access, BufferType
from burnish.dialects.core import PureCall, Select
from burnish.ir import FloatType, IntType, Op, Value
from burnish.ir.interfaces import Checks, Pure
from burnish.loops.dependence import meeting_accesses
from burnish.loops.reductions import chain_of, origin_of
from burnish.loops.totals import exact_totals
from burnish.passes.accesses import Accesses
from burnish.passes.affine import Affine

MAX_REPEATED_DEPTH = 3  # A value that takes more steps to work out again is handed over.
MAX_CHAIN = 32

_MOVABLE = (
    Pure,
    Checks,
    Access,
    PureCall,
    buffers.Alloc,
    arrays.Accumulate,
    flow.If,
    flow.Loop,
    flow.Yield,
    flow.Continue,
)


class Division:
    def __init__(self, loop: flow.For, accesses: Accesses) -> None:
        self.loop, self.accesses = loop, accesses
        self.ops = loop.body.walk()
        self._written = {op.buffer for op in self.ops if isinstance(op, buffers.Store)}
        self.ordered: set[Op] = set()  # With all that is inside them.
        self.late: set[Value] = set()  # Known only to the ops in order.
        self.shared: set[Op] = set()  # Branches and loops with a part on each side.
        self.widths: dict[Op, Affine] = {}  # For each shared loop, the most iterations that it has.
        self.sums: set[Value] = set()  # Carried, and added to at most once, under conditions that are not in order.
        self.handed: dict[Value, None] = {}  # What the ops in order need of the others.
        self.repeated: set[Op] = set()  # Cheaper to run on both sides than to hand over.

    @classmethod
    def of(cls, loop: flow.For, accesses: Accesses, reassociate: bool) -> Division | None:
        """None unless the rest of several iterations may run before their ops in order."""
        self = cls(loop, accesses)
        if loop.may_leave_early or any(type(op) is checks.Point or not isinstance(op, _MOVABLE) for op in self.ops):
            return None
        for carried, total in zip(loop.carried, exact_totals(loop, reassociate)):
            if total is None:
                self._spread(self._carry(loop, carried))
        # The other accesses to those buffers follow, as they share memory.
        self._order(op for pair in meeting_accesses(loop, accesses, one_for_each_buffer=True) for op in pair)
        while entangled := self._sharing_memory() or self._unshareable_loops():
            self._order(entangled)
        return self if self.late | self.ordered and self._keeps_errors() and self._find_handed() else None

    # What is in order.

    def _order(self, ops: Iterable[Op]) -> None:
        self._spread([value for op in ops for value in self._take(op)])

    def _take(self, op: Op) -> list[Value]:
        """Put an op in order, and give the values that become late by that."""
        if op in self.ordered:
            return []
        inside = op.walk()
        self.ordered.update(inside)
        self.late.update(value for each in inside if each is not op for value in each.results)
        self.late.update(value for each in inside for region in each.regions for value in region.entry.arguments)
        return list(op.results)

    def _carry(self, loop: flow.Loop, carried: Value) -> list[Value]:
        if isinstance(loop, flow.For) and _is_conditional_sum(loop, carried):
            self.sums.add(carried)
            self.late.add(carried)
        return [carried] if loop is self.loop else [carried, loop.results[loop.carried.index(carried)]]

    def _spread(self, pending: list[Value]) -> None:
        while pending:
            value = pending.pop()
            if value in self.late:
                continue
            self.late.add(value)
            for user in value.users:
                owner = user.parent_op if isinstance(user, flow.Yield | flow.Continue) else user
                assert owner is not None
                if not isinstance(owner, flow.If | flow.Loop):
                    pending += self._take(owner)
                    continue
                count = len(owner.results)
                if (user is owner and isinstance(owner, flow.If)) or value in user.operands[
                    : len(user.operands) - count
                ]:
                    pending += self._take(owner)
                    continue
                for at, operand in enumerate(user.operands[len(user.operands) - count :]):
                    if operand is value and isinstance(owner, flow.Loop):
                        pending += self._carry(owner, owner.carried[at])
                    elif operand is value:
                        pending.append(owner.results[at])

    def _sharing_memory(self) -> list[Op]:
        """Neither side may see a store of the other's."""
        touching = [op for op in self.ops if isinstance(op, Access)]
        taken = {(op.buffer, isinstance(op, buffers.Store)) for op in touching if op in self.ordered}
        meet = self.accesses.aliases.may_share_roots
        return [
            op
            for op in touching
            if op not in self.ordered
            and any((stores or isinstance(op, buffers.Store)) and meet(buffer, op.buffer) for buffer, stores in taken)
        ]

    def _unshareable_loops(self) -> list[Op]:
        """Note what is shared. An inner loop can be only if the room for what it hands over is known and modest."""
        self.shared.clear()
        for op in self.ops:
            if op in self.ordered or not self.late.isdisjoint(op.results):
                owner = op if op.regions and op not in self.ordered else op.parent_op
                while owner and owner is not self.loop and owner not in self.ordered and owner not in self.shared:
                    self.shared.add(owner)
                    owner = owner.parent_op
        loops = [op for op in self.ops if op in self.shared and isinstance(op, flow.Loop)]
        nested = {inner for op in loops for inner in op.body.walk()}
        self.widths = {op: width for op in loops if op not in nested and (width := self._width(op))}
        return [op for op in loops if op not in self.widths]

    def _width(self, inner: flow.Loop) -> Affine | None:
        if not isinstance(inner, flow.For) or not inner.takes_every_index:
            return None
        prover = self.accesses.prover
        most = prover.extreme(prover.difference(inner.stop, inner.start), self.loop.defines, lowest=False)
        extents = (
            prover.extent_form(op.buffer, axis)
            for op in inner.body.walk()
            if isinstance(op, Access) and not self.loop.defines(op.buffer)
            for axis in range(len(op.subscripts))
        )
        fits = most and (prover.bounds(most)[1] <= 2**16 or any(prover.proves(each - most) for each in extents))
        return most if fits else None

    def _keeps_errors(self) -> bool:
        """Whether the first error is still the one raised, after the same stores that the caller can see."""
        raising = {op in self.ordered for op in self.ops if isinstance(op, Checks)}
        stores = (op for op in self.ops if isinstance(op, buffers.Store) and self.accesses.is_visible(op.buffer))
        if any((op not in self.ordered) in raising for op in stores):
            return False
        # An overflow is no error: the call is run again. What a `check` has tested, any later op may rely on.
        # A later iteration must not raise first, or stay for ever in a loop that Python would not have reached.
        may_stop = False in raising or any(isinstance(op, flow.While) and op not in self.ordered for op in self.ops)
        harmless = checks.CheckedArithmetic if may_stop else checks.CheckedArithmetic | checks.WrapIndex
        return all(isinstance(op, harmless) for op in self.ordered if isinstance(op, Checks))

    # What is handed over.

    def _find_handed(self) -> bool:
        needed = [operand for op in self.ops if op in self.ordered for operand in op.operands]
        for op in (self.loop, *(op for op in self.ops if op in self.shared)):
            assert isinstance(op, flow.If | flow.Loop)
            needed += op.operands[: 1 if isinstance(op, flow.If) else 2]
            late = (channel for channel in op.channels() if not self.late.isdisjoint(channel.targets))
            needed += [source.operands[at] for channel in late for source, at in channel.sources]
        for value in needed:
            if self._is_at_hand(value) or value in self.handed or value.op in self.repeated:
                continue
            is_view = isinstance(value.type, BufferType) and isinstance(value.op, Pure)
            if value.op and (is_view or self._is_cheap(value, MAX_REPEATED_DEPTH)):
                self.repeated.add(value.op)
                needed += value.op.operands
            elif type(value.type) in (IntType, FloatType) and value.type.scalar.bits <= 64:
                self.handed[value] = None
            else:
                return False
        return True

    def _is_at_hand(self, value: Value) -> bool:
        owner = value.block.parent_op if value.block else None
        return value in self.late or not self.loop.defines(value) or value is getattr(owner, "index", None)

    def _is_cheap(self, value: Value, depth: int) -> bool:
        op = value.op
        if op is None or not self.loop.defines(value):
            return self._is_at_hand(value)
        if isinstance(op, buffers.Load):
            meet = self.accesses.aliases.may_share_roots
            is_simple = not any(meet(buffer, op.buffer) for buffer in self._written)
        else:
            is_simple = isinstance(op, Pure) and op.cost <= 1 and not isinstance(value.type, FloatType)
        return is_simple and depth > 0 and all(self._is_cheap(operand, depth - 1) for operand in op.operands)


def _is_conditional_sum(loop: flow.For, carried: Value) -> bool:
    """Whether an iteration adds at most one float to it. One that starts from -0.0 then ends with just that float."""
    chain = chain_of(loop, carried) if isinstance(carried.type, FloatType) else None
    end = loop.following[loop.carried.index(carried)]
    if not chain or end not in chain or not isinstance(end.op, flow.If | Select):
        return False
    added = {carried: False}  # For each value of the chain, whether a float may have been added by then.

    def is_plain(value: Value) -> bool:
        if value in added or value not in chain or value.op is None:
            return value in added
        op, merged = origin_of(value)
        if isinstance(op, flow.If | Select):
            sources = merged or op.operands[1:]
            if op.operands[0] in chain or not all(map(is_plain, sources)):
                return False
            added[value] = any(added[each] for each in sources)
        elif isinstance(op, floats.Add | floats.Sub):
            total, item = op.operands if op.operands[0] in chain or type(op) is floats.Sub else op.operands[::-1]
            if item in chain or not is_plain(total) or added[total]:
                return False
            added[value] = True
        return value in added

    return len(chain) <= MAX_CHAIN and all(map(is_plain, chain))
