"""Flatten a function, at any stage and with any regions, into a tape. What each op computes comes from the op."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from burnish.backends.tape.instructions import FRAME, Instruction, Kind, Tape, Way, plan_frees
from burnish.dialects import flow, py
from burnish.dialects.core import PureCall
from burnish.dialects.floats import rounded
from burnish.ir import FloatType, FunctionDefinition, IntType, InvalidIR, Op, Region, Type, Value, VectorType
from burnish.ir.evaluation import UNDEFINED, Evaluates, Evaluator, Fault, Frame, Raised, RunsRegions, Visits
from burnish.ir.interfaces import MAY_RAISE, Branches, Calls, Folds, FoldsBranch, Pure, is_return, own_effects

Choice = tuple[int, Sequence[Any]]
# Gives an op a meaning from outside: what its `evaluator` would give, or its `run`, but taking the frame first.
Meanings = Callable[[Op], Evaluator | None]
_END = object()
_SERVED = (Calls, py.Yield)  # By the machine itself.


def assemble(function: FunctionDefinition, meanings: Meanings | None = None) -> Tape:
    """It raises InvalidIR for an op that does not say how it runs."""
    assembler = _Assembler(function, meanings)
    assembler.region(function.body, lambda op: assembler.add(Kind.RETURN, op, None, assembler.slots(op.operands)))
    plan_frees(assembler.tape)
    return assembler.tape


def constant_of(number: Any, kind: Type) -> Any:
    """A constant as it is at run time."""
    if isinstance(kind, VectorType):
        return (constant_of(number, kind.element),) * kind.lanes
    if number is UNDEFINED or not isinstance(kind, IntType | FloatType):
        return number
    return kind.wrap(number) if isinstance(kind, IntType) else rounded(number, kind)


class _Assembler:
    def __init__(self, function: FunctionDefinition, meanings: Meanings | None) -> None:
        self.tape, self.meanings = Tape(function), meanings
        self.frame = FRAME
        self.handler: Way | None = None
        self.slots([*function.parameters, *function.allocations])

    def new_slot(self, initial: Any = None) -> int:
        self.tape.initial.append(initial)
        return len(self.tape.initial) - 1

    def slots(self, values: Sequence[Value]) -> list[int]:
        known = self.tape.slots
        return [known.get(value) or self._slot_for(value) for value in values]

    def _slot_for(self, value: Value) -> int:
        fixed = UNDEFINED if value.op and value.op.is_undefined else value.constant
        slot = self.tape.slots[value] = self.new_slot(None if fixed is None else constant_of(fixed, value.type))
        return slot

    def way(self, values: Sequence[Value] = ()) -> Way:
        """A way to a label that is yet to be placed."""
        self.tape.labels.append(-1)
        return Way(len(self.tape.labels) - 1, self.slots(values))

    def place(self, way: Way) -> None:
        self.tape.labels[way.label] = len(self.tape.instructions)

    def add(
        self, kind: Kind, op: Op, function: Evaluator | None, inputs: Sequence[int], outputs: Sequence[int] = ()
    ) -> None:
        self.tape.instructions.append(Instruction(kind, op, function, inputs, outputs, (), self.handler))

    def transfer(self, op: Op, choose: Callable[..., Choice], inputs: Sequence[int], ways: Sequence[Way]) -> None:
        self.tape.instructions.append(Instruction(Kind.TRANSFER, op, choose, inputs, (), ways, self.handler))

    def region(self, region: Region, leave: Callable[[Op], None]) -> None:
        """The entry's arguments are filled. `leave` adds what a terminator with no successors becomes."""
        ways = {block: self.way(block.arguments) for block in region.blocks}
        for block, way in ways.items():
            self.place(way)
            for op in block:
                self.tape.positions[op] = len(self.tape.instructions)
                if op is not block.last:
                    self.op(op)
                elif op.successors:
                    self.transfer(op, _branching(op), self.slots(op.operands), [ways[each] for each in op.successors])
                elif is_return(op):
                    leave(op)
                else:
                    self.transfer(op, partial(_never_return, _evaluator(op)), self.slots(op.operands), ())

    def op(self, op: Op) -> None:
        if op.is_constant or op.is_undefined:
            return
        inputs, outputs = self.slots(op.operands), self.slots(op.results)
        if not op.regions and not isinstance(op, _SERVED):
            self.apply(Kind.APPLY if op.result_count in (0, 1) else Kind.SPREAD, op, inputs, outputs)
        elif isinstance(op, RunsRegions):
            self.visits(op, inputs)
        elif isinstance(op, flow.If):
            self.choice(op, inputs)
        elif isinstance(op, flow.Loop):
            self.loop(op, inputs)
        elif isinstance(op, _SERVED):
            self.add(Kind.CALL if isinstance(op, Calls) else Kind.YIELD, op, None, inputs, outputs)
        else:
            self.visits(op, inputs)

    def apply(self, kind: Kind, op: Op, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        meaning = self.meanings(op) if self.meanings else None
        if meaning or (isinstance(op, Evaluates) and op.takes_frame):
            inputs = [self.frame, *inputs]
        self.add(kind, op, meaning or _evaluator(op), inputs, outputs)

    def choice(self, op: flow.If, inputs: Sequence[int]) -> None:
        arms, end = (self.way(), self.way()), self.way(op.results)
        if all(isinstance(each, Pure | PureCall | flow.If | flow.Yield) for each in op.walk()):  # It is as a select is.
            unknown = [constant_of(UNDEFINED, result.type) for result in op.results]
            self.transfer(op, lambda test: (2, unknown) if test is UNDEFINED else _by_truth(test), inputs, [*arms, end])
        else:
            self.transfer(op, _by_truth, inputs, arms)
        for arm, region in zip(arms, op.regions):
            self.place(arm)
            self.region(region, lambda last: self.transfer(last, _onward, self.slots(last.operands), [end]))
        self.place(end)

    def loop(self, op: flow.Loop, inputs: Sequence[int]) -> None:
        """One instruction both starts a loop and ends each pass, and goes to the body or to the end."""
        ways = self.way(op.body.arguments), self.way(op.results)
        bounds = len(inputs) - len(op.results)
        step: Callable[..., Choice] = _advance if bounds else _repeat
        counter = []
        if bounds:
            counter = [self.tape.iterators.setdefault(op, self.new_slot())]
            self.apply(Kind.APPLY, op, inputs[:bounds], counter)
        self.transfer(op, step, [*counter, self.new_slot(1), *inputs[bounds:]], ways)
        self.place(ways[0])
        self.region(op.regions[0], lambda last: self.transfer(op, step, counter + self.slots(last.operands), ways))
        self.place(ways[1])

    def visits(self, op: Op, inputs: Sequence[int]) -> None:
        ways = [*(self.way(region.entry.arguments) for region in op.regions), self.way(op.results)]
        visitor, frame, handler = self.new_slot(), self.frame, self.handler
        self.apply(Kind.APPLY, op, inputs, [visitor])
        self.transfer(op, _begin, [visitor], ways)
        self.handler = catch = self.way()._replace(slots=[self.new_slot()])

        def leave(last: Op) -> None:
            self.transfer(op, _send, [visitor, *self.slots(last.operands)], ways)
            self.tape.instructions[-1].handler = handler

        for way, region in zip(ways, op.regions):
            self.place(way)
            if isinstance(op, RunsRegions) and op.own_frame:
                self.frame = self.new_slot()
                self.add(Kind.APPLY, op, lambda outer: Frame(outer.host), [frame], [self.frame])
            self.region(region, leave)
        self.frame, self.handler = frame, handler
        self.place(catch)
        self.transfer(op, _throw, [visitor, *catch.slots], ways)
        self.place(ways[-1])


def _evaluator(op: Op) -> Evaluator:
    if isinstance(op, RunsRegions):
        return op.run
    if op.regions and not isinstance(op, flow.Loop):
        raise InvalidIR("cannot run on the tape: it has regions, but no `RunsRegions`", op)
    if isinstance(op, Evaluates):
        evaluate, lanewise = op.evaluator(), op.lanewise
    elif isinstance(op, Folds):
        evaluate, lanewise = partial(_by_folding, op), True
    else:
        raise InvalidIR("cannot run on the tape: it neither `Evaluates` nor `Folds`", op)
    if lanewise and isinstance(op.result.type, VectorType):
        return lambda *vectors: tuple(map(evaluate, *vectors))
    return evaluate


def fold_on(op: Folds, values: Sequence[Any]) -> Any:
    """What an op folds to for operands of which some may be undefined. None if it does not."""
    folded = op.fold([None if value is UNDEFINED else value for value in values])
    if not isinstance(folded, Value):
        return folded
    return values[op.operands.index(folded)] if folded in op.operands else None


def _by_folding(op: Folds, *values: Any) -> Any:
    if (result := fold_on(op, values)) is not None:
        return result
    if MAY_RAISE in own_effects(op) and not any(value is UNDEFINED for value in values):
        raise Raised(op.name)
    raise Fault(f"does not fold for the operands {values}")


def _branching(op: Op) -> Callable[..., Choice]:
    if not isinstance(op, Branches) or not issubclass(type(op), Evaluates | FoldsBranch):
        raise InvalidIR("cannot run on the tape: it neither `Evaluates` nor `FoldsBranch`", op)
    spans = [op.successor_operand_range(index) for index in range(len(op.successors))]
    choose = op.evaluator() if isinstance(op, Evaluates) else partial(_only_successor, op)

    def branch(*values: Any) -> Choice:
        way = choose(*values)
        return way, values[spans[way].start : spans[way].stop]

    return branch


def _only_successor(op: Any, *values: Any) -> int:
    possible = op.possible_successors(values)
    if len(possible) != 1:
        raise Fault(f"does not pick one successor for the operands {values}")
    return int(possible[0])


def _never_return(evaluate: Evaluator, *values: Any) -> Choice:
    evaluate(*values)
    raise Fault("ends a block, but has not raised")


def _onward(*values: Any) -> Choice:
    return 0, values


def _by_truth(condition: int) -> Choice:
    return 0 if condition else 1, ()


def _repeat(go_on: int, *carried: Any) -> Choice:
    return 0 if go_on else 1, carried


def _advance(items: Iterator[Any], go_on: int, *carried: Any) -> Choice:
    if go_on and (item := next(items, _END)) is not _END:
        return 0, (item, *carried)
    return 1, carried


def _visit(step: Callable[[Any], Choice], given: Any) -> Choice:
    try:
        return step(given)
    except StopIteration as done:
        return -1, done.value


def _begin(visitor: Visits) -> Choice:
    return _visit(visitor.send, None)


def _send(visitor: Visits, *values: Any) -> Choice:
    return _visit(visitor.send, values)


def _throw(visitor: Visits, error: BaseException) -> Choice:
    return _visit(visitor.throw, error)
