"""Copy a structured function through the simplifier. A lowering step overrides `copy` for the ops that it lowers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from burnish.dialects import buffers, checks, flow, ints
from burnish.dialects.core import Const, Select
from burnish.ir import Block, FunctionDefinition, Op, Type, Value, i1, i64
from burnish.ir.core import type_of
from burnish.passes.manager import PassContext
from burnish.passes.prover import BUDGET
from burnish.passes.simplifier import Index, Kind, Simplifier

# Takes the index and the carried values, and gives those of the next iteration.
LoopBody = Callable[[Value, list[Value]], Sequence[Value]]


class Rebuilder(Simplifier):
    proves_again = True  # A step that tells the prover nothing new can save it the searches that have failed before.

    def __init__(self, source: FunctionDefinition, context: PassContext) -> None:
        super().__init__(FunctionDefinition(source.name, (), source.result_types), context)
        self.source = source
        self.mapping: dict[Value, Value] = {}

    def rebuild(self) -> None:
        """Give the source function its new body. The old ops and this rebuilder are of no use afterwards."""
        for parameter in self.source.parameters:
            self.parameter(parameter)
        self.copy_block(self.source.entry)
        self.finish(self.copy_return(self.source.entry.terminator))
        self.source.body.dismantle()
        self.source.body, self.source.result_types = self.function.body, self.function.result_types
        vars(self).clear()  # It is in cycles too, and its tables are as large as the function.

    def parameter(self, old: Value) -> None:
        self.mapping[old] = self.function.entry.add_argument(old.type, old.name)

    def copy_return(self, op: Op) -> Op:
        self.location = op.location
        return op.create(self.mapped(op.operands), ())

    def mapped(self, values: Iterable[Value]) -> list[Value]:
        return [*map(self.mapping.__getitem__, values)]

    def bind(self, old: Iterable[Value], new: Iterable[Value]) -> None:
        self.mapping.update(zip(old, new))

    def types_for(self, old: Iterable[Value]) -> list[Type]:
        """The types of the values that stand for these."""
        return [value.type for value in old]

    def copy_block(self, block: Block) -> None:
        """Copy all but the terminator."""
        op = block.first
        while op is not None and (following := op.next) is not None:
            self.location = op.location
            self.copy(op)
            op = following

    def inline(self, block: Block, arguments: Iterable[Value]) -> list[Value]:
        """Copy a block's ops here, and give what its terminator would hand on."""
        self.bind(block.arguments, arguments)
        self.copy_block(block)
        return self.mapped(block.terminator.operands)

    def copy(self, op: Op) -> None:
        if op.regions:
            self.bind(op.results, self.copy_structure(op))
        else:
            self.bind(op.results, self.remake(op, self.mapped(op.operands)))

    def remake(self, op: Op, operands: list[Value]) -> Sequence[Value]:
        """An op with no regions, on new operands."""
        kind = type(op)
        if kind is Const:
            return (self.constant(op.attrs[0], op.results[0].type),)
        if kind is ints.Compare or (kind in _INDEX_OPS and operands[0].type is i64):
            self.effort = BUDGET * self.proves_again
            made = _INDEX_OPS[kind](self, *operands) if kind in _INDEX_OPS else self.compare(op.attrs[0], *operands)
            self.effort = BUDGET
            return (made,)
        if kind is Select:
            return (self.select(*operands),)
        if kind is buffers.Extent:
            return (self.extent(operands[0], op.attrs[0]),)
        if kind is checks.Check:
            self.check(operands[0], op.attrs[0], op.attrs[1], operands[1:])
            return ()
        if kind is checks.Guard:
            self.guard(operands[0])
            return ()
        new = op.create(operands, map(type_of, op.results), op.attrs)
        if len(new.results) == 1:
            new.results[0].name = op.results[0].name
            return (self.make(new),)
        for old, result in zip(op.results, new.results):
            result.name = old.name
        return self.insert(new).results

    def copy_structure(self, op: Op) -> Sequence[Value]:
        if isinstance(op, flow.If):
            return self.choose(
                self.mapping[op.condition_value],
                lambda: self.inline(op.if_true, ()),
                lambda: self.inline(op.if_false, ()),
            )
        operands = self.mapped(op.operands)
        with self.inside(Block(self.types_for(op.regions[0].entry.arguments)), Kind.LOOP) as body:
            if isinstance(op, flow.For):
                self.counts(body.arguments[0], operands[0], operands[1])
            old = op.regions[0].entry
            self.insert(old.terminator.create(self.inline(old, body.arguments), ()))
        self.location = op.location
        return self.insert(op.create(operands, self.types_for(op.results), op.attrs), body).results

    def choose(
        self, condition: Value, if_true: Callable[[], Sequence[Value]], if_false: Callable[[], Sequence[Value]]
    ) -> Sequence[Value]:
        if condition.constant is not None:
            return if_true() if condition.constant else if_false()
        location = self.location
        with self.arm(condition, True) as first:
            a = if_true()
        with self.arm(condition, False) as second:
            b = if_false()
        self.location = location
        return self.join(condition, (first, second), (a, b))

    def repeat(
        self, start: Index, stop: Index, initial: Sequence[Value], body: LoopBody, step: int = 1, free: bool = False
    ) -> list[Value]:
        """A counted loop that runs to its end. `free` promises that its iterations are independent."""
        return self.repeat_while(start, stop, initial, lambda *args: [self.constant(1, i1), *body(*args)], step, free)

    def repeat_while(
        self, start: Index, stop: Index, initial: Sequence[Value], body: LoopBody, step: int = 1, free: bool = False
    ) -> list[Value]:
        """A counted loop whose body first gives whether to go on."""
        start, stop = self.index(start), self.index(stop)
        count = self.difference(stop, start)
        if not count.terms and count.constant <= step:
            return list(body(start, list(initial))[1:] if count.constant > 0 else initial)
        location, types = self.location, [value.type for value in initial]
        with self.inside(Block([i64, *types]), Kind.LOOP) as block:
            self.counts(block.arguments[0], start, stop)
            self.insert(flow.Continue.create(body(block.arguments[0], block.arguments[1:]), ()))
        self.location = location
        return self.insert(flow.For.create((start, stop, *initial), types, (step, free)), block).results


_INDEX_OPS: dict[type[Op], Callable[..., Value]] = {
    ints.ExactAdd: Simplifier.add,
    ints.ExactSub: Simplifier.sub,
    ints.ExactMul: Simplifier.mul,
    ints.Min: Simplifier.minimum,
    ints.Max: Simplifier.maximum,
    ints.Mod: Simplifier.modulo,
}
