"""Cut a loop that stores to `(i + c) % n` where that comes round, so that each piece stores along memory."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects import flow, ints
from burnish.ir import FunctionDefinition, Op, Value
from burnish.loops.strides import is_tame
from burnish.loops.threads import mapped_form
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext
from burnish.passes.prover import Prover
from burnish.passes.rebuilder import Rebuilder


def cut_at_turns(function: FunctionDefinition, context: PassContext, remainders: Sequence[ints.Mod]) -> None:
    prover, turns = Prover.of(function), dict[Op, tuple[ints.Mod, Affine]]()
    for op in remainders:
        place = prover.affine(op.lhs)
        counter = prover.innermost(place) if place.terms else op.lhs
        loop = counter.block.parent_op if counter.block else None
        if isinstance(loop, flow.For) and counter is loop.index and _comes_round_once(op, loop, prover):
            turns.setdefault(loop, (op, place - prover.affine(counter)))
    if turns:
        _Cutter(function, context, turns).rebuild()


def _comes_round_once(op: ints.Mod, loop: flow.For, prover: Prover) -> bool:
    shift, period = prover.difference(op.lhs, loop.index), prover.affine(op.rhs)
    if not loop.takes_every_index or loop.defines(op.rhs) or any(map(loop.defines, shift.terms)):
        return False
    forms = shift, period, prover.affine(loop.start), prover.affine(loop.stop)
    fits = all(is_tame(prover, form * len(forms)) for form in forms)
    return fits and prover.proves(period - prover.difference(loop.stop, loop.start))


class _Cutter(Rebuilder):
    def __init__(
        self, source: FunctionDefinition, context: PassContext, turns: dict[Op, tuple[ints.Mod, Affine]]
    ) -> None:
        super().__init__(source, context)
        self.turns = turns
        self.places: dict[Op, Value] = {}

    def remake(self, op: Op, operands: list[Value]) -> Sequence[Value]:
        return [self.places[op]] if op in self.places else super().remake(op, operands)

    def copy_structure(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, flow.For) or op not in self.turns:
            return super().copy_structure(op)
        self.context.fired("peel", op, "round-the-end")
        (remainder, shift), (start, stop, *initial) = self.turns[op], self.mapped(op.operands)
        period = self.maximum(self.mapping[remainder.rhs], 1)
        first = self.modulo(self.add(start, self.index(mapped_form(self, shift))), period)
        turn = self.minimum(self.add(start, self.sub(period, first)), stop)

        def piece(number: Value, carried: Sequence[Value]) -> Sequence[Value]:
            is_first = self.compare("eq", number, 0)
            offset = self.select(is_first, self.sub(first, start), self.sub(0, turn))

            def iteration(index: Value, values: Sequence[Value]) -> Sequence[Value]:
                self.places[remainder] = self.add(index, offset)
                return self.inline(op.body, [index, *values])

            bounds = self.select(is_first, start, turn), self.select(is_first, turn, stop)
            return self.repeat_while(*bounds, carried, iteration, free=op.independent)

        return self.repeat(0, 2, initial, piece)
