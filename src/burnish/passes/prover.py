"""Prove linear inequalities between 64-bit values: that an index is in range, two extents agree, a sum cannot wrap.

Method: Fourier-Motzkin elimination, led by the goal. The innermost atom is replaced by one of its bounds, which come
from its definition or from what has been assumed, until a constant is left. A fixed budget bounds each search, so a
"no" means only that no proof was found.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

from burnish.dialects import buffers, checks, flow, ints
from burnish.dialects.arrays import Nest, Nonzero
from burnish.dialects.checks import INT64
from burnish.dialects.core import Select
from burnish.ir import FunctionDefinition, IntType, Value, i1, i64
from burnish.ir.interfaces import HasInterval, Interval
from burnish.passes.affine import ZERO, Affine

BUDGET = 60
MAX_DEPTH = 24  # How far back through its operands a value is examined.
MAX_FACTS = 12  # The latest bounds on one side of an atom that are tried, of the scoped ones and of the others.
MAX_CONDITIONS = 48  # The parts of a compound condition that are learned from.

_DEFINING = (ints.IntBinary, checks.WrapIndex, checks.CheckedArithmetic)


def counter_bounds(value: Value) -> tuple[Value | None, Value] | None:
    """If this is the index of a loop or of a nest: its first value (None for 0), and the bound that it stays under."""
    owner = value.block.parent_op if value.block else None
    if isinstance(owner, flow.For) and value is owner.index:
        return owner.start, owner.stop
    if isinstance(owner, Nest):
        return None, owner.box[value.index]
    return None


def stated_extent(buffer: Value, axis: int) -> Value | int | None:
    """An extent of a buffer, if the op that made it says."""
    op = buffer.op
    if isinstance(op, Nonzero):
        return op.operands[-1] if axis else len(op.box)
    if isinstance(op, buffers.Alloc | Nest):
        return op.operands[axis]
    if isinstance(op, buffers.View | buffers.Shaped):
        return op.layout[axis] if isinstance(op, buffers.View) else op.shape[axis]
    return None


class Prover:
    effort = BUDGET  # With 0, a proof rests on intervals alone.

    def __init__(self) -> None:
        self._forms: dict[Value, Affine] = {}
        self._intervals: dict[Value, Interval] = {}
        self._ranks: dict[Value, tuple[int, int]] = {}
        self._equal_to: dict[Value, Affine] = {}
        # Each fact is non-negative. It is filed under its innermost atom, and whether it bounds that from below.
        self._facts: dict[tuple[Value, bool], list[Affine]] = {}
        self._lasting_facts: dict[tuple[Value, bool], list[Affine]] = {}
        self._assumed: list[list[Affine]] = []  # The list that each scoped fact was added to.
        self._budget = 0

    def affine(self, value: Value | int, depth: int = 0) -> Affine:
        form = self._forms.get(value)  # type: ignore[arg-type]
        if form is None:
            if isinstance(value, int):
                return Affine({}, value)
            form = self._forms[value] = self._analyse(value, depth)
        return form

    def _analyse(self, value: Value, depth: int) -> Affine:
        if value.constant is not None:
            return Affine({}, value.constant)
        op = value.op
        kind = type(op)
        if op and depth < MAX_DEPTH and kind in (ints.ExactAdd, ints.ExactSub, ints.ExactMul):
            a, b = self.affine(op.operands[0], depth + 1), self.affine(op.operands[1], depth + 1)
            if kind is not ints.ExactMul:
                return a.plus(b, 1 if kind is ints.ExactAdd else -1)
            if not (a.terms and b.terms):
                return b * a.constant if b.terms else a * b.constant
        return self._equal_to.get(value) or Affine({value: 1})

    def difference(self, a: Value | int, b: Value | int) -> Affine:
        return self.affine(a).plus(self.affine(b), -1)

    def extent_form(self, buffer: Value, axis: int) -> Affine:
        """An extent of a buffer in a finished function, or 0 if nothing there asks for it."""
        stated = stated_extent(buffer, axis)
        asked = (user.result for user in buffer.users if isinstance(user, buffers.Extent) and user.axis == axis)
        found = stated or next(asked, None)
        return ZERO if found is None else self.affine(found)

    def interval(self, value: Value, depth: int = 0) -> Interval:
        """Constant bounds on an integer value, which hold wherever it is used."""
        known = self._intervals.get(value)
        if known is None:
            known = self._intervals[value] = self._measure(value, depth)
        return known

    def _measure(self, value: Value, depth: int) -> Interval:
        if value.constant is not None:
            return value.constant, value.constant
        bits = value.type.scalar.bits
        low, high = (0, 1) if bits == 1 else (-(1 << bits - 1), (1 << bits - 1) - 1)
        op, found = value.op, None
        if depth < MAX_DEPTH:
            if isinstance(op, HasInterval):
                found = op.interval(
                    [self.interval(each, depth + 1) if type(each.type) is IntType else None for each in op.operands]
                )
            elif bounds := counter_bounds(value):
                found = self.counter_interval(*bounds)
        return found if found and low <= found[0] <= found[1] <= high else (low, high)

    def counter_interval(self, start: Value | None, stop: Value) -> Interval:
        low = self.interval(start)[0] if start else 0
        return low, max(low, self.interval(stop)[1] - 1)

    def bounds(self, form: Affine) -> Interval:
        low = high = form.constant
        for atom, scale in form.terms.items():
            least, greatest = self._intervals.get(atom) or self.interval(atom)
            if scale > 0:
                low, high = low + scale * least, high + scale * greatest
            else:
                low, high = low + scale * greatest, high + scale * least
        return low, high

    def depth(self, value: Value) -> int:
        """How many regions enclose the definition."""
        depth, block = 0, value.defining_block
        while block and (owner := block.parent_op):
            depth, block = depth + 1, owner.parent
        return depth

    def rank(self, atom: Value, depth: int = 0) -> tuple[int, int]:
        """Orders atoms so that each comes after those it is defined by."""
        rank = self._ranks.get(atom)
        if rank is None:
            for operand in (atom.op.operands if atom.op else counter_bounds(atom) or ()) if depth < MAX_DEPTH else ():
                if operand and operand.type is i64:
                    for inner in self.affine(operand).terms:
                        self.rank(inner, depth + 1)
            rank = self._ranks[atom] = (self.depth(atom), len(self._ranks))
        return rank

    def innermost(self, form: Affine) -> Value:
        found, highest, ranks = None, (-1, -1), self._ranks
        for atom in form.terms:
            if len(form.terms) == 1:
                return atom
            if (rank := ranks.get(atom) or self.rank(atom)) > highest:
                found, highest = atom, rank
        assert found is not None
        return found

    # What is known.

    def assume(self, form: Affine) -> None:
        """Take `form >= 0` as given, until `forget`."""
        if form.terms:
            atom = self.innermost(form)
            facts = self._facts.setdefault((atom, form.terms[atom] > 0), [])
            facts.append(form.tightened())
            self._assumed.append(facts)

    def mark(self) -> int:
        return len(self._assumed)

    def forget(self, mark: int) -> None:
        while len(self._assumed) > mark:
            self._assumed.pop().pop()

    def assume_everywhere(self, form: Affine) -> None:
        if not form.terms:
            return
        form = form.tightened()
        atom = self.innermost(form)
        positive = form.terms[atom] > 0
        if len(form.terms) > 1:
            facts = self._lasting_facts.setdefault((atom, positive), [])
            for at in range(max(len(facts) - MAX_FACTS, 0), len(facts)):
                if facts[at].terms == form.terms:
                    facts[at] = form if form.constant < facts[at].constant else facts[at]
                    return
            facts.append(form)
            return
        low, high = self.interval(atom)
        self._intervals[atom] = (max(low, -form.constant), high) if positive else (low, min(high, form.constant))

    def equate_everywhere(self, form: Affine) -> None:
        """Take `form == 0` as given, and write its innermost atom in terms of the others from now on."""
        self.assume_everywhere(form)
        self.assume_everywhere(-form)
        if not form.terms:
            return
        atom = self.innermost(form)
        if abs(scale := form.terms[atom]) == 1:
            replacement = Affine({atom: 1}).plus(form, -scale)
            for table in (self._equal_to, self._forms):
                for key, old in table.items():
                    if atom in old.terms:
                        table[key] = old.substitute(atom, replacement)
            self._equal_to[atom] = replacement
            for lower in (False, True):
                for fact in self._lasting_facts.get((atom, lower), [])[:]:
                    self.assume_everywhere(fact.substitute(atom, replacement))

    def learn_guard(self, ok: Value) -> None:
        op = ok.op
        if type(op) is ints.Compare and op.lhs.type is i64 and op.predicate in ("eq", "ge"):
            learn = self.equate_everywhere if op.predicate == "eq" else self.assume_everywhere
            learn(self.difference(op.lhs, op.rhs))

    @classmethod
    def of(cls, function: FunctionDefinition) -> Prover:
        """A prover for a finished function, which knows what its guards have tested."""
        prover = cls()
        for op in function.entry:
            if type(op) is checks.Guard:
                prover.learn_guard(op.ok)
        return prover

    def extreme(self, form: Affine, varies: Callable[[Value], bool], lowest: bool) -> Affine | None:
        """A bound on a form that holds whatever the varying atoms are, and has none of them."""
        while varying := [atom for atom in form.terms if varies(atom)]:
            atom = max(varying, key=self.rank)
            self._budget = BUDGET
            from_below = (form.terms[atom] > 0) == lowest
            fact = next((fact for fact in self.facts_about(atom, from_below) if abs(fact.terms[atom]) == 1), None)
            if fact is not None and self.innermost(fact) is atom:
                form = form.plus(fact, -form.terms[atom] * fact.terms[atom])
            elif (limit := self.interval(atom)[not from_below]) not in INT64:
                form = form.substitute(atom, ZERO + limit)
            else:
                return None
        return form

    def consequences(self, condition: Value, truth: bool) -> Iterator[Affine]:
        """Forms that are non-negative when a condition has this truth."""
        parts = [(condition.op, truth)]
        for op, holds in islice(parts, MAX_CONDITIONS):  # It grows on the way.
            if type(op) is ints.Xor and op.operands[1].constant == 1:
                parts.append((op.operands[0].op, not holds))
            elif op and type(op) is (ints.And if holds else ints.Or):
                parts += [(operand.op, holds) for operand in op.operands]
            elif type(op) is ints.Compare and op.operands[0].type is i64:
                predicate = op.attrs[0] if holds else ints.NEGATED[op.attrs[0]]
                gap = self.difference(*op.operands)
                if predicate == "ne":
                    yield from (side - 1 for side in (gap, -gap) if self.proves(side))
                if predicate in ("ge", "gt", "eq"):
                    yield gap - (predicate == "gt")
                if predicate in ("le", "lt", "eq"):
                    yield -gap - (predicate == "lt")

    def assume_condition(self, condition: Value, truth: bool = True) -> None:
        if condition.type is i1:
            for form in list(self.consequences(condition, truth)):
                self.assume(form)

    # Proofs.

    def proves(self, form: Affine) -> bool:
        """Whether `form >= 0`."""
        if not form.terms:
            return form.constant >= 0
        outer, self._budget = self._budget, self.effort
        proved = self._search(form)
        self._budget = outer
        return proved

    def proves_in_range(self, form: Affine, buffer: Value, axis: int) -> bool:
        """Whether a subscript is within its axis."""
        return self.proves(form) and self.proves(self.extent_form(buffer, axis) - form - 1)

    def decides(self, predicate: str, gap: Affine) -> bool | None:
        """The truth of comparing `gap` with zero, if that can be proved."""
        if predicate in ("eq", "ne"):
            if not gap.terms:
                return (gap.constant == 0) == (predicate == "eq")
            return predicate == "ne" if self.proves(gap - 1) or self.proves(-gap - 1) else None
        holds = (gap if predicate in ("ge", "gt") else -gap) - (predicate in ("gt", "lt"))
        return True if self.proves(holds) else False if self.proves(-holds - 1) else None

    def _search(self, form: Affine) -> bool:
        low, high = self.bounds(form)
        if low >= 0 or high < 0:
            return low >= 0
        self._budget -= 1
        if self._budget < 0:
            return False
        if self._settles(form):
            return True
        atom = self.innermost(form)
        scale = form.terms[atom]
        for fact in self.facts_about(atom, scale > 0):
            if self._search((form * abs(fact.terms[atom])).plus(fact, -abs(scale)).tightened()):
                return True
            if self._budget < -BUDGET:
                return False
        op = atom.op
        if op and type(op) in (Select, ints.Min if scale > 0 else ints.Max):
            self._budget -= 2 * (type(op) is Select)  # A union's tag is a long chain of these.
            cases = op.operands[-2:] if op.operands[-1].constant is None else op.operands[:-3:-1]
            if all(self._search(form.substitute(atom, self.affine(case))) for case in cases):
                return True
        if len(form.terms) == 1:  # Its interval has been tried.
            return False
        extreme = self.interval(atom)[scale < 0]
        return extreme not in INT64 and self._search(form.substitute(atom, ZERO + extreme))

    def _settles(self, form: Affine) -> bool:
        """A chance for a subclass to close a goal by other means."""
        return False

    def facts_about(self, atom: Value, lower: bool) -> Iterator[Affine]:
        """Non-negative forms that bound an atom from one side."""
        if facts := self._facts.get((atom, lower)):
            yield from facts[: -MAX_FACTS - 1 : -1]
        if facts := self._lasting_facts.get((atom, lower)):
            yield from facts[-MAX_FACTS:]
        for fact in self._by_definition(atom, lower):
            scale = fact.terms.get(atom)
            if scale and (scale > 0) == lower:
                yield fact

    def _by_definition(self, atom: Value, lower: bool) -> Iterator[Affine]:
        op = atom.op
        if op is None:
            if bounds := counter_bounds(atom):
                this = Affine({atom: 1})
                yield this - self.affine(bounds[0] or 0) if lower else self.affine(bounds[1]) - this - 1
            return
        this, kind = Affine({atom: 1}), type(op)
        if not isinstance(op, _DEFINING) or kind is (ints.Min if lower else ints.Max):
            return
        a, b = self.affine(op.operands[0]), self.affine(op.operands[1])
        if kind is ints.Min:
            yield from (a - this, b - this)
        elif kind is ints.Max:
            yield from (this - a, this - b)
        elif kind in (ints.FloorDiv, ints.Shr) and not b.terms and 0 < b.constant < 2**62:
            divisor = b.constant if kind is ints.FloorDiv else 1 << min(b.constant, 64)
            yield from (a - this * divisor, this * divisor - a + (divisor - 1))
        elif kind is checks.WrapIndex or (kind is ints.Mod and self._search(b - 1)):
            yield from (this, b - this - 1)
        elif kind is ints.And and self._search(b):
            yield from (this, b - this)
        elif kind in (ints.FloorDiv, ints.Shr) and self._search(a) and self._search(b):
            yield from (this, a - this)
        elif kind in (checks.CheckedAdd, checks.CheckedSub):
            gap = this - a.plus(b, 1 if kind is checks.CheckedAdd else -1)
            yield from (gap, -gap)
        elif kind is ints.ExactMul and self._search(a) and self._search(b):
            yield from self._product_facts(this, a, b, lower)

    def _product_facts(self, product: Affine, a: Affine, b: Affine, lower: bool) -> Iterator[Affine]:
        """Bounds on the product of two forms that are not negative."""
        yield product
