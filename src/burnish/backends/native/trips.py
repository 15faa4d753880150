"""A constant that a counted loop's trips cannot exceed, found from the arithmetic of its bounds.

It sees through what the loop passes write: the ends of tiles, the remainders after whole vectors, and choices of these.
"""

from __future__ import annotations

from math import inf

from burnish.dialects import flow, ints, mem
from burnish.dialects.core import Select
from burnish.ir import Value

MOST_CASES = 24
MOST_DEPTH = 12
_BOUNDED = (Select, ints.Min, ints.Max, ints.And)
_LINEAR = (ints.Add, ints.Sub, ints.Mul)

Terms = dict[Value | None, int]  # The scale of each value in a sum. None stands for 1.


def most_trips(loop: flow.For) -> tuple[float, bool]:
    """With whether it is over a split's range. That counts as no trips, since the pool cuts long ones by itself."""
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
            is_range = block is not None and isinstance(block.parent_op, mem.Split) and {*unknown} == {*block.arguments}
            if not is_range or sum(terms[each] for each in unknown):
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
