"""Structured control flow. Each region is one block, and the only way out of one early is an error."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from burnish.ir import InvalidIR, Op, Region, Rewriter, Value, attribute, i1, i64, operand, operands, region
from burnish.ir.evaluation import Evaluates, Evaluator
from burnish.ir.interfaces import Branches, Carries, Channel, Constants, Terminator


class Yield(Terminator, Op, name="flow.yield"):
    """Ends a region that is not a loop's body."""

    values = operands()


class Continue(Terminator, Op, name="flow.continue"):
    """Ends a loop's body. The values go to the next iteration, or out of the loop if there is none."""

    go_on = operand(i1)
    values = operands()


class If(Carries, Op, name="flow.if"):
    condition_value = operand(i1)
    if_true = region()
    if_false = region()

    def verify(self) -> None:
        for block in (self.if_true, self.if_false):
            if block.arguments or not isinstance(block.last, Yield) or len(block.last.operands) != len(self.results):
                raise InvalidIR("each arm takes no arguments and yields one value for each result", self)

    def channel(self, index: int) -> Channel:
        return Channel(((self.if_true.terminator, index), (self.if_false.terminator, index)), (self.results[index],))

    def possible_regions(self, constants: Constants) -> Sequence[Region]:
        if constants[0] is None:
            return self.regions
        return (self.regions[0 if constants[0] else 1],)

    def fold_regions(self, constants: Constants, rewriter: Rewriter) -> bool:
        if constants[0] is None:
            return False
        rewriter.replace(self, rewriter.splice(self.if_true if constants[0] else self.if_false, (), self))
        return True

    def condition(self, region: Region) -> tuple[Value, bool]:
        return self.condition_value, region is self.regions[0]


class Loop(Carries, Op):
    """The last operands start the carried values, the body's last arguments hold them, and the results end them."""

    body = region()
    repeats = True

    @property
    def carried(self) -> list[Value]:
        return self.body.arguments[len(self.body.arguments) - len(self.results) :]

    @property
    def initial(self) -> list[Value]:
        return self.operands[len(self.operands) - len(self.results) :]

    @property
    def go_on(self) -> Value:
        return self.body.terminator.operands[0]

    @property
    def may_leave_early(self) -> bool:
        return bool(self.go_on.constant != 1)

    @property
    def following(self) -> list[Value]:
        """The carried values at the end of an iteration."""
        return self.body.terminator.operands[1:]

    @property
    def is_innermost(self) -> bool:
        return not any(isinstance(op, Loop) for op in self.body.walk())

    def carry(self, first: Value) -> Value:
        """Add a carried value that stays as it is, and give the body's argument for it."""
        self.insert_operand(len(self.operands), first)
        self.add_result(first.type)
        argument, end = self.body.add_argument(first.type), self.body.terminator
        end.insert_operand(len(end.operands), argument)
        return argument

    def continue_with(self, argument: Value, following: Value) -> None:
        self.body.terminator.set_operand(1 + self.carried.index(argument), following)

    def verify(self) -> None:
        count = len(self.results)
        if not isinstance(self.body.last, Continue) or len(self.following) != count:
            raise InvalidIR("the body must end by continuing with one value for each result", self)
        bounds = len(self.schema.operands) - 1
        if len(self.operands) != bounds + count or len(self.body.arguments) != bool(bounds) + count:
            raise InvalidIR("needs one initial value and one block argument for each result", self)

    def channel(self, index: int) -> Channel:
        back = index - len(self.results)
        sources = ((self, len(self.operands) + back), (self.body.terminator, index + 1))
        return Channel(sources, (self.body.arguments[back], self.results[index]))


class While(Loop, name="flow.while"):
    """Runs its body once, and again for as long as the body says to go on."""

    starts = operands()
    always_ends = False

    def fold_regions(self, constants: Constants, rewriter: Rewriter) -> bool:
        if self.go_on.constant != 0:
            return False
        rewriter.replace(self, rewriter.splice(self.body, self.initial, self)[1:])
        return True


class For(Loop, Evaluates, name="flow.for"):
    """Counts from `start` while under `stop`, unless the body says not to go on. The step is positive.

    `independent` promises that no iteration touches memory that another writes.
    """

    start = operand(i64)
    stop = operand(i64)
    starts = operands()
    step = attribute(int)
    independent = attribute(bool)

    @property
    def index(self) -> Value:
        return self.body.arguments[0]

    @property
    def takes_every_index(self) -> bool:
        """Whether it runs for each number from `start` up to `stop`."""
        return self.step == 1 and not self.may_leave_early

    def verify(self) -> None:
        super().verify()
        if self.step < 1 or self.index.type is not i64:
            raise InvalidIR("counts an i64 by a positive step", self)

    def evaluator(self) -> Evaluator:
        step = self.step
        return lambda start, stop: iter(range(start, stop, step))

    def counter(self) -> tuple[Value, Value, Value]:
        return self.index, self.start, self.stop

    def possible_regions(self, constants: Constants) -> Sequence[Region]:
        start, stop = constants[0], constants[1]
        return () if start is not None and stop is not None and start >= stop else self.regions

    def fold_regions(self, constants: Constants, rewriter: Rewriter) -> bool:
        if self.possible_regions(constants):
            return False
        rewriter.replace(self, self.initial)
        return True


class Iterates(Branches):
    """Ends the header of a loop over items, as a CFG. Its operands are the source of the items and the current one.

    The op before it makes that item. The first successor is the body, and the second follows the last item.
    """

    loop: ClassVar[type[Loop]]  # The same loop as a region: it takes the source, and its body takes the item.
