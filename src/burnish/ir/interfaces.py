"""What generic passes may ask of an op. They name no concrete op, so a new dialect gets them by answering these."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

from burnish.declaring import NamedTuple
from burnish.ir.core import Block, Interface, InvalidIR, Op, Region, Value

if TYPE_CHECKING:
    from burnish.ir.builder import Builder, Rewriter

    _Mixin = Op  # Every interface is mixed into an op, so its methods may use the op's.
else:
    _Mixin = Interface

Constants = Sequence[Any]  # One for each operand: its value if that is known, else None.
Interval = tuple[int, int]  # The least and greatest signed value, inclusive.

_constant_of = attrgetter("constant")


class EffectKind(Enum):
    READ = "read"
    WRITE = "write"
    ALLOCATE = "allocate"  # The target is new memory that nothing else can reach yet.
    RAISE = "raise"


class Effect(NamedTuple):
    kind: EffectKind
    target: Value | None = None  # The memory concerned. None stands for any.


def reads(target: Value | None = None) -> Effect:
    return Effect(EffectKind.READ, target)


def writes(target: Value | None = None) -> Effect:
    return Effect(EffectKind.WRITE, target)


def allocates(target: Value) -> Effect:
    return Effect(EffectKind.ALLOCATE, target)


MAY_RAISE = Effect(EffectKind.RAISE)
ANYTHING = (reads(), writes(), MAY_RAISE)


class HasEffects(_Mixin):
    """What running an op can do, apart from the ops in its regions. An op that does not say may do anything."""

    def effects(self) -> Sequence[Effect]:
        return ()


class Pure(HasEffects):
    """No effects and no traps, whatever the operands: it may be removed, shared or run early."""

    cost: ClassVar[int] = 1  # Roughly the cycles that it takes.
    commutative: ClassVar[bool] = False


def own_effects(op: Op) -> Sequence[Effect]:
    return op.effects() if isinstance(op, HasEffects) else ANYTHING


def all_effects(op: Op) -> Sequence[Effect]:
    """The effects of an op and of everything inside it."""
    if not op.regions:
        return own_effects(op)
    return [effect for inner in op.walk() for effect in own_effects(inner)]


def may_write(op: Op) -> bool:
    return any(effect.kind is EffectKind.WRITE for effect in all_effects(op))


class Folds(_Mixin):
    """An op with one result that can sometimes be known without running it."""

    def fold(self, constants: Constants) -> Any:
        """An existing value or a constant that equals the result, or None. It must not change the op.

        An op that may raise folds only when it would not.
        """
        raise NotImplementedError


def constants_of(op: Op) -> Constants:
    operands = op.operands
    if len(operands) == 2:  # Most ops, and three times as fast.
        return [operands[0].constant, operands[1].constant]
    return [*map(_constant_of, operands)]


def folded(op: Folds) -> Any:
    """The value or constant that can take an op's place, given its constant operands, or None."""
    result = op.fold(constants_of(op))
    if result is None or result is op.results[0] or (not isinstance(op, Pure) and may_write(op)):
        return None
    return result


class Checks(HasEffects):
    """An op whose only effect is to raise. Given the same operands, a second one passes if the first did."""

    def effects(self) -> Sequence[Effect]:
        return (MAY_RAISE,)

    def passes(self, intervals: Sequence[Interval | None]) -> bool:
        """Whether it cannot raise for integer operands within these intervals."""
        return False

    def unchecked(self, build: Builder) -> Sequence[Value]:
        """Build the results for operands on which `passes` holds."""
        return ()


class HasInterval(_Mixin):
    """An op with one integer result that follows from the ranges of its integer operands."""

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        """Bounds on the result, or None. An answer that does not fit the result's type counts as None."""
        raise NotImplementedError


class Loads(_Mixin):
    """An op whose one result is the content of a place."""

    def place(self) -> tuple[Any, ...]:
        """The memory value, then whatever picks one place within it. Equal tuples are the same place."""
        raise NotImplementedError


class Stores(_Mixin):
    """An op that overwrites one place, and does nothing else."""

    def place(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def stored(self) -> Value:
        raise NotImplementedError


class Views(_Mixin):
    """An op whose one result reaches the same memory as one of its operands."""

    def viewed(self) -> Value:
        raise NotImplementedError


class Calls(_Mixin):
    """A call that passes all of its operands to a function of the module."""

    def callee_name(self) -> str:
        raise NotImplementedError


class Terminator(HasEffects):
    """The last op of a block. One with no successors leaves the region, and its operands go to the region's owner."""

    result_count: ClassVar[int | None] = 0


def is_return(op: Op) -> bool:
    """Whether a terminator hands its operands to the region's owner. One that raises, or can take none, does not."""
    return not op.successors and bool(op.schema.operands) and MAY_RAISE not in own_effects(op)


class Branches(Terminator):
    """A terminator that forwards operands to the arguments of its successors."""

    def successor_operand_range(self, successor: int) -> range:
        """Where the operands forwarded to one successor lie among all operands."""
        if not 0 <= successor < len(self.successors):
            raise IndexError(f"{self.name} has no successor {successor}")
        start = len(self.operands) - sum(self.forwarded[successor:])
        return range(start, start + self.forwarded[successor])

    def successor_operands(self, successor: int) -> list[Value]:
        span = self.successor_operand_range(successor)
        return self.operands[span.start : span.stop]

    def add_successor_operand(self, successor: int, value: Value) -> int:
        """Forward one more value, and return its index among those of that successor."""
        span = self.successor_operand_range(successor)
        self.insert_operand(span.stop, value)
        self._recount(successor, 1)
        return len(span)

    def remove_successor_operand(self, successor: int, index: int) -> Value:
        value = self.remove_operand(self._position(successor, index))
        self._recount(successor, -1)
        return value

    def set_successor_operand(self, successor: int, index: int, value: Value) -> None:
        self.set_operand(self._position(successor, index), value)

    def redirect(self, successor: int, block: Block, values: Sequence[Value]) -> None:
        """Send one edge to another block, with other operands."""
        for index in reversed(range(len(self.successor_operand_range(successor)))):
            self.remove_successor_operand(successor, index)
        for value in values:
            self.add_successor_operand(successor, value)
        self.successors = [block if index == successor else old for index, old in enumerate(self.successors)]

    def edges(self) -> list[tuple[Block, list[Value]]]:
        """Each successor with the operands forwarded to it."""
        start = len(self.operands) - sum(self.forwarded)
        edges = []
        for block, count in zip(self.successors, self.forwarded):
            edges.append((block, self.operands[start : start + count]))
            start += count
        return edges

    def set_edges(self, edges: Sequence[tuple[Block, Sequence[Value]]]) -> None:
        """Replace every successor and its operands at once, in time linear in their number."""
        for _ in range(sum(self.forwarded)):
            self.remove_operand(-1)
        for _, values in edges:
            for value in values:
                self.insert_operand(len(self.operands), value)
        self.successors = [block for block, _ in edges]
        self.forwarded = [len(values) for _, values in edges]

    def verify_successor_operand_layout(self) -> None:
        if len(self.forwarded) != len(self.successors) or sum(self.forwarded) > len(self.operands):
            raise InvalidIR("the forwarded operands do not line up with the successors", self)
        for index, (block, values) in enumerate(self.edges()):
            given = [value.type for value in values]
            wanted = [argument.type for argument in block.arguments]
            if given != wanted:
                raise InvalidIR(f"successor {index} takes {wanted} but is given {given}", self)

    def _position(self, successor: int, index: int) -> int:
        span = self.successor_operand_range(successor)
        if not 0 <= index < len(span):
            raise IndexError(f"{self.name} forwards no operand {index} to successor {successor}")
        return span[index]

    def _recount(self, successor: int, change: int) -> None:
        self.forwarded = [count + change * (index == successor) for index, count in enumerate(self.forwarded)]


class FoldsBranch(Branches):
    """A branch whose choice may follow from constant operands."""

    def possible_successors(self, constants: Constants) -> Sequence[int]:
        """The indices of the successors that can still be taken."""
        raise NotImplementedError

    def check_fold(self, constants: Constants) -> list[Block]:
        """The successors that can still be taken."""
        return [self.successors[index] for index in self.possible_successors(constants)]

    def fold_in_place(self, constants: Constants, rewriter: Rewriter) -> bool:
        """Become a plain jump if only one way is left, and say whether anything changed."""
        possible = self.possible_successors(constants)
        edges = self.edges()
        if not possible or is_jump(self) or any(edges[index] != edges[possible[0]] for index in possible):
            return False
        rewriter.replace_with_jump(self, *edges[possible[0]])
        return True


def is_jump(op: Op) -> bool:
    """Whether an op does nothing but go to one block."""
    return len(op.successors) == 1 and len(op.operands) == op.forwarded[0] and not own_effects(op)


class Channel(NamedTuple):
    """One value on its way through an op with regions: every target receives one of the sources."""

    sources: Sequence[tuple[Op, int]]  # Each is an op and the index of one of its operands.
    targets: Sequence[Value]  # Block arguments, and last the op's result.


class Carries(HasEffects):
    """An op with single-block regions whose results are handed on from its operands and its regions' terminators."""

    result_count: ClassVar[int | None] = None
    repeats: ClassVar[bool] = False  # Whether a region can run more than once.
    always_ends: ClassVar[bool] = True

    def channel(self, index: int) -> Channel:
        """The way to one result."""
        raise NotImplementedError

    def channels(self) -> list[Channel]:
        return [self.channel(index) for index in range(len(self.results))]

    def remove_channel(self, index: int) -> None:
        """Drop one result with all that feeds it. Its targets must have no other users left."""
        sources, targets = self.channel(index)
        for op, position in sources:
            op.remove_operand(position)
        back = index - len(self.results)
        for target in targets:
            siblings = target.block.arguments if target.block else self.results
            del siblings[back if len(siblings) >= -back and siblings[back] is target else siblings.index(target)]

    def possible_regions(self, constants: Constants) -> Sequence[Region]:
        """The regions that can run, given which operands are known."""
        return self.regions

    def fold_regions(self, constants: Constants, rewriter: Rewriter) -> bool:
        """Replace the op by plain code if the constants allow, and say whether anything changed."""
        return False

    def counter(self) -> tuple[Value, Value, Value] | None:
        """For a counted loop: the block argument that counts, its first value, and the bound that it stays under."""
        return None

    def condition(self, region: Region) -> tuple[Value, bool] | None:
        """An `i1` value, and the truth that it has whenever this region runs."""
        return None
