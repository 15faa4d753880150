"""What bounds the trips of a lowered loop: a constant, a split's range or the size of memory.

The search for a constant sees through the ends of tiles, the remainders after whole vectors, and choices of these.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from math import inf

from burnish.dialects import checks, flow, ints, masked, mem
from burnish.dialects.core import Select
from burnish.ir import Block, Op, Value, i64
from burnish.ir.interfaces import Pure

MOST_CASES = 24
MOST_DEPTH = 12
_BOUNDED = (Select, ints.Min, ints.Max, ints.And)
_LINEAR = (ints.Add, ints.Sub, ints.Mul)
_ACCESSES = (mem.Load, mem.Store, masked.Load, masked.Store, checks.WrapIndex)
_STEADY = (mem.Offset, *_LINEAR, checks.CheckedArithmetic)

Terms = dict[Value | None, int]  # The scale of each value in a sum. None stands for 1.


def most_trips(loop: flow.For) -> tuple[float, bool]:
    """With whether it is over a split's range. That counts as no trips if the pool can cut it by an estimate."""
    terms = _plus(_plus({}, loop.stop, 1), loop.start, -1)
    search = _Search()
    most = search.most(terms)
    return most / loop.step, search.met_range and most < inf


def _plus(terms: Terms, value: Value, scale: int, depth: int = MOST_DEPTH) -> Terms:
    """Add to the terms in place."""
    op = value.op
    if value.constant is not None:
        terms[None] = terms.get(None, 0) + scale * value.constant
    elif depth and isinstance(op, ints.Add | ints.Sub):
        _plus(_plus(terms, op.lhs, scale, depth - 1), op.rhs, scale if isinstance(op, ints.Add) else -scale, depth - 1)
    elif depth and isinstance(op, ints.Mul) and op.rhs.constant is not None:
        _plus(terms, op.lhs, scale * op.rhs.constant, depth - 1)
    else:
        terms[value] = terms.get(value, 0) + scale
    return terms


def _is_estimated(split: Op | None) -> bool:
    """Whether it is a split whose work is a plain estimate. Others have a guess, or 0 to keep them on one thread."""
    if type(split) is not mem.Split:
        return False
    op = split.work.op
    if isinstance(op, ints.FloorDiv | ints.Shr | ints.Mul):
        return all(each.constant is None or each.constant > 0 for each in op.operands)
    return (split.work.constant or 0) > 0


class _Search:
    def __init__(self) -> None:
        self.cases_left = MOST_CASES
        self.met_range = False
        self.heights: dict[Value, int] = {}

    def height(self, value: Value, depth: int = MOST_DEPTH) -> int:
        """A value is higher than those that it is made of."""
        if value not in self.heights:
            parts = value.op.operands if depth and isinstance(value.op, (*_BOUNDED, *_LINEAR)) else ()
            self.heights[value] = max((self.height(part, depth - 1) + 1 for part in parts), default=0)
        return self.heights[value]

    def most(self, terms: Terms) -> float:
        """The highest value is replaced first, so that what it is made of can cancel the others."""
        unknown = [value for value, scale in terms.items() if scale and value is not None]
        if not unknown:
            return max(terms.get(None, 0), 0)
        bounded = [value for value in unknown if isinstance(value.op, _BOUNDED)]
        self.cases_left -= 1
        if self.cases_left < 0:
            return inf
        if not bounded:
            block = unknown[0].block
            is_range = block is not None and _is_estimated(block.parent_op) and {*unknown} == {*block.arguments}
            if not is_range or terms[unknown[0]] != -terms[unknown[1]]:
                return inf
            self.met_range = True
            return max(terms.get(None, 0), 0)
        value = max(bounded, key=self.height)
        op, scale, rest = value.op, terms[value], {**terms, value: 0}
        if isinstance(op, ints.And):
            mask = op.rhs.constant
            if mask is None:
                return inf
            if mask < 0:  # It takes from 0 to `~mask` away.
                _plus(rest, op.lhs, scale)
            rest[None] = rest.get(None, 0) + max(scale * (mask if mask >= 0 else -~mask), 0)
            return self.most(rest)
        if op is None or isinstance(op, ints.UnsignedMin | ints.UnsignedMax):
            return inf
        cases = (self.most(_plus(dict(rest), each, scale)) for each in op.operands[-2:])
        either_bounds = isinstance(op, ints.Min if scale > 0 else ints.Max)
        first = next(cases)
        if either_bounds != (first == inf):
            return first
        return next(cases) if either_bounds else max(first, next(cases))


def walks_memory(loop: flow.Loop, counter: Value, blocks: Collection[Block]) -> bool:
    """Whether these blocks of a loop touch an address that moves steadily with the counter. Memory then bounds it."""
    moving = [counter]
    for value in moving:
        for user in value.users:
            if user.parent not in blocks:
                continue
            if isinstance(user, _ACCESSES) and user.operands[0] is value:
                return True
            if isinstance(user, _STEADY) and sum(map(_varies_in(loop), user.operands)) == 1:
                moving.append(user.result)
    return False


def _varies_in(loop: flow.Loop) -> Callable[[Value], bool]:
    return lambda value: value.constant is None and loop.defines(value)


def cursor_of(loop: flow.While) -> int | None:
    """The number of a carried integer that walks memory by a constant step in each iteration that is not the last."""
    test = loop.go_on.op
    is_selector = isinstance(test, ints.Compare) and test.predicate == "eq" and test.rhs.constant is not None
    selector, going_on = (test.operands[0], test.operands[1].constant) if test and is_selector else (loop.go_on, 1)

    def advances(cursor: Value, selector: Value, following: Value, blocks: tuple[Block, ...]) -> bool:
        """Through the one arm of each branch after which the loop may go on."""
        op = following.op
        if isinstance(op, flow.If):
            arms = [(arm, _on_arm(selector, op, arm)) for arm in (op.if_true, op.if_false)]
            match [(arm, chosen) for arm, chosen in arms if chosen.constant in (None, going_on)]:
                case [(arm, chosen)]:
                    return advances(cursor, chosen, _on_arm(following, op, arm), (*blocks, arm))
        if not isinstance(op, ints.Add | ints.Sub | checks.CheckedAdd | checks.CheckedSub):
            return False
        return op.lhs is cursor and bool(op.rhs.constant) and walks_memory(loop, cursor, blocks)

    for number, (cursor, following) in enumerate(zip(loop.carried, loop.following)):
        if cursor.type is i64 and advances(cursor, selector, following, (loop.body,)):
            return number
    return None


def _on_arm(value: Value, branch: flow.If, arm: Block) -> Value:
    """What a value is if a branch has taken this arm."""
    if value.op is branch:
        return arm.terminator.operands[value.index]
    if isinstance(value.op, Select) and value.op.operands[0] is branch.condition_value:
        return value.op.operands[1 if arm is branch.if_true else 2]
    return value


def is_known_beforehand(loop: flow.For) -> bool:
    """Whether its bounds follow from counters and from what is known outside the split, so that the estimate has it."""
    split = loop.parent_op
    while split is not None and not isinstance(split, mem.Split):
        split = split.parent_op
    values, seen = [loop.start, loop.stop], set[Value]()
    for value in values:
        if value in seen or split is None or not split.defines(value):
            continue
        seen.add(value)
        owner = value.block.parent_op if value.block else None
        if isinstance(value.op, Pure):
            values += value.op.operands
        elif owner is not split and not (isinstance(owner, flow.For) and value is owner.index):
            return False
    return True
