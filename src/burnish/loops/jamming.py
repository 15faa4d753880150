"""Where a loop updates one row again and again, make several of those updates to an item while it is in a register.

`for k: for j: c[j] += a[k] * b[k, j]` becomes `for k0: for j: for k in k0..k0 + 8`. Each item still gets its updates in
the same order. Only a few rows of `b` are then read side by side, which the processor can follow.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from burnish.dialects import buffers, flow
from burnish.dialects.buffers import Access, BufferType, buffer_type
from burnish.ir import FunctionDefinition, Op, Value
from burnish.ir.interfaces import Pure
from burnish.loops.dependence import memory_dependence
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext
from burnish.passes.rebuilder import Rebuilder

UPDATES = 8
MAX_COST = 12  # Of one update. In a costlier one, the load and the store go unnoticed.


def jam(function: FunctionDefinition, context: PassContext, loops: Collection[flow.For], accesses: Accesses) -> bool:
    """Each of the `loops` ends with another."""
    chosen = {loop for loop in loops if _can_jam(loop, accesses)}
    if chosen:
        _Jammer(function, context, chosen).rebuild()
    return bool(chosen)


def _can_jam(loop: flow.For, accesses: Accesses) -> bool:
    *before, inner, _ = loop.body
    assert isinstance(inner, flow.For)
    prover, ops = accesses.prover, [*before, *list(inner.body)[:-1]]
    if any(each.results or not each.takes_every_index for each in (loop, inner)):
        return False
    if not all(
        isinstance(op, Pure | Access) and not isinstance((op.results or op.operands[1:])[0].type, BufferType)
        for op in ops
    ):
        return False
    stores = [op for op in ops if isinstance(op, buffers.Store)]
    if not stores or any(store in before or not _is_row_item(store, loop, inner, accesses) for store in stores):
        return False
    if (
        any(map(loop.defines, (inner.start, inner.stop)))
        or prover.bounds(prover.difference(loop.stop, loop.start))[1] >= 2**62
    ):
        return False
    if sum(op.cost if isinstance(op, Pure) else 1 for op in ops if not op.name.startswith("index.")) > MAX_COST * len(
        stores
    ):
        return False
    for store in stores:
        related = [op for op in ops if isinstance(op, Access) and accesses.aliases.may_alias(op.buffer, store.buffer)]
        if (
            not all(accesses.comparable(op, store) and accesses.same_item(op, store) for op in related)
            or len(related) < 2
        ):
            return False
    is_short = prover.proves(prover.difference(loop.start, loop.stop) + UPDATES // 2 - 1)
    return not is_short and not memory_dependence(inner, accesses)


def _is_row_item(store: Access, loop: flow.For, inner: flow.For, accesses: Accesses) -> bool:
    """Whether it runs along memory with the inner loop, within its own axis, and stays put in the outer one."""
    prover, layout = accesses.prover, buffer_type(store.buffer)
    for axis, form in enumerate(map(prover.affine, store.subscripts)):
        moving = {atom: scale for atom, scale in form.terms.items() if loop.defines(atom)}
        if moving != ({inner.index: 1} if axis == layout.order[-1] else {}):
            return False
        if not prover.proves_in_range(form, store.buffer, axis):
            return False
    return layout.rank > 0 and layout.packing != buffers.STRIDED


class _Jammer(Rebuilder):
    def __init__(self, source: FunctionDefinition, context: PassContext, chosen: Collection[flow.For]) -> None:
        super().__init__(source, context)
        self.chosen = chosen

    def copy_structure(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, flow.For) or op not in self.chosen:
            return super().copy_structure(op)
        self.context.fired("promote", op, "several-updates")
        *before, inner, _ = op.body
        assert isinstance(inner, flow.For)
        start, stop = self.mapped(op.operands)

        def update(index: Value, item: Value) -> Sequence[Value]:
            self.mapping[op.index] = index
            for each in before:
                self.location = each.location
                self.copy(each)
            return self.inline(inner.body, [item])[1:]

        def updates(first: Value, item: Value) -> Sequence[Value]:
            self.location = op.location
            return self.repeat(
                first, self.minimum(stop, self.add(first, UPDATES)), (), lambda index, _: update(index, item)
            )

        def row(first: Value, _: object) -> Sequence[Value]:
            self.location = inner.location
            bounds = self.mapped(inner.operands)
            return self.repeat(bounds[0], bounds[1], (), lambda item, _: updates(first, item), free=inner.independent)

        return self.repeat(start, stop, (), row, UPDATES)
