"""A builder of structured code that folds, numbers, hoists and proves each op as it is made.

The specializer and the later lowering steps all build through it, so shape and index arithmetic never piles up.
Integer ops on the parameters alone go to a *prologue* at the top of the function, where the guards also stand.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from itertools import islice
from typing import Any

from burnish.dialects import buffers, checks, flow, ints
from burnish.dialects.core import Const, Select, Undefined
from burnish.dialects.floats import rounded
from burnish.ir import UNKNOWN, Block, FloatType, FunctionDefinition, IntType, Op, Type, Value, i1, i64
from burnish.ir.interfaces import Checks, Folds, Pure, constants_of
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext
from burnish.passes.prover import Prover, stated_extent

Index = Value | int

COSTLY = 9  # An op that costs this much stays under its condition.
MAX_FLAG_DEPTH = 8  # Of a chain of choices between constants, through which a comparison is traced.


class Kind(Enum):
    STRAIGHT = "straight"
    LOOP = "loop"
    BRANCH = "branch"
    LIKELY = "likely"  # A branch whose pure ops are as well run outside it.


class Scope:
    """A block that is being built. As a context manager it gives the block, and closes it at the end."""

    __slots__ = ("block", "close", "keys", "kind", "mark")

    def __init__(self, block: Block, kind: Kind, mark: int, close: Callable[[], None]) -> None:
        self.block = block
        self.kind = kind
        self.mark = mark
        self.close = close
        self.keys: list[Any] = []

    def __enter__(self) -> Block:
        return self.block

    def __exit__(self, *_: object) -> None:
        self.close()


class Simplifier(Prover):
    def __init__(self, function: FunctionDefinition, context: PassContext) -> None:
        super().__init__()
        self.function = function
        self.context = context
        self.location = UNKNOWN
        self.scopes = [Scope(block, Kind.STRAIGHT, 0, self._close_scope) for block in (function.entry, Block())]
        self._depths: dict[Block | None, int] = {scope.block: depth for depth, scope in enumerate(self.scopes)}
        self._known: dict[Any, Any] = {}
        self._integers: dict[tuple[int, Type], Value] = {}  # Constants are in the prologue, so never out of scope.
        self._numbering = context.enabled("gvn")
        self._hoisting = context.enabled("licm")

    def finish(self, terminator: Op) -> FunctionDefinition:
        self.insert(terminator)
        for op in self.scopes[1].block:
            op.detach()
            self.function.entry.insert(op)
        return self.function

    # Scopes.

    def inside(self, block: Block, kind: Kind) -> Scope:
        """For a `with` statement: build in a block that will be the region of an op. Insert that op afterwards."""
        self._depths[block] = len(self.scopes)
        self.scopes.append(scope := Scope(block, kind, len(self._assumed), self._close_scope))
        return scope

    def _close_scope(self) -> None:
        scope, known = self.scopes.pop(), self._known
        del self._depths[scope.block]
        self.forget(scope.mark)
        for key in scope.keys:
            known.pop(key, None)

    def depth(self, value: Value) -> int:
        return self._depths.get(value.op.parent if value.op else value.block, len(self.scopes))

    def is_available(self, value: Value) -> bool:
        return value.defining_block in self._depths

    def is_open(self, block: Block | None) -> bool:
        return block in self._depths

    def counts(self, index: Value, start: Value | None, stop: Value) -> None:
        """Learn that an argument of the current block is a counter."""
        self._intervals[index] = self.counter_interval(start, stop)
        first, last, own = self.affine(start or 0), self.affine(stop) - 1, self.affine(index)
        self.assume(last.plus(first, -1))
        self.assume(own.plus(first, -1))
        self.assume(last.plus(own, -1))

    def recall(self, key: Any) -> Any:
        return self._known.get(key)

    def remember(self, key: Any, value: Any, scope: Scope | None = None) -> None:
        """Keep something until the current scope ends."""
        self._known[key] = value
        (scope or self.scopes[-1]).keys.append(key)

    # Any op.

    def insert(self, op: Op, *regions: Block) -> Op:
        """Add an op as it is, with these blocks as its regions."""
        op.location = self.location
        for region, block in zip(op.regions, regions):
            region.append(block)
        self.scopes[-1].block.insert(op)
        return op

    def make(self, op: Op) -> Value:
        """The value of an op with one result and no regions. The op itself is added only if it is needed."""
        operands = op.operands
        result = op.results[0]
        if isinstance(op, Folds) and (folded := op.fold(constants_of(op))) is not None:
            op.erase()
            return folded if isinstance(folded, Value) else self.constant(folded, result.type)
        pure = op if isinstance(op, Pure) else None
        if pure is None and not isinstance(op, Checks):
            return self.insert(op).results[0]
        key = op.key()
        known: Value | None = self._known.get(key)
        if known is None and pure and pure.commutative:
            known = self._known.get((*key[:2], key[3], key[2], *key[4:]))
        # Analyses tell integers apart by identity, so those are shared even when numbering is off.
        if known is not None and (self._numbering or type(known.type.scalar) is not FloatType or not operands):
            op.erase()
            if operands and known.op and known.op.location != self.location:
                self.shared(known)
            return known
        scope = self._place(pure) if pure else self.scopes[-1]
        op.location = self.location
        scope.block.insert(op)
        self._known[key] = result
        scope.keys.append(key)
        if scope is self.scopes[0]:
            self.in_prologue(op)
        return result

    def shared(self, value: Value) -> None:
        """Told of each value that is used again in place of a new op."""

    def in_prologue(self, op: Op) -> None:
        """Told of each op that is added to the prologue."""

    def _place(self, op: Pure) -> Scope:
        """Outside every loop in which the op is invariant, but out of a branch only if cheap and leaving a loop."""
        scopes, depths = self.scopes, self._depths
        depth = 0
        for operand in op.operands:
            found = depths[operand.op.parent if operand.op else operand.block]
            if found > depth:
                depth = found
        if depth == 0 and (not op.operands or type(op.results[0].type) is IntType):
            return scopes[0]
        depth = depth or 1
        if depth == len(scopes) - 1:
            return scopes[depth]
        if op.cost >= COSTLY:
            for at in range(depth, len(scopes)):
                depth = at if scopes[at].kind is Kind.BRANCH else depth
        for outer in range(depth, len(scopes) - 1) if self._hoisting else ():
            if scopes[outer + 1].kind is Kind.LOOP:
                return scopes[outer]
        position = len(scopes) - 1
        while position > depth and scopes[position].kind is Kind.LIKELY:
            position -= 1
        return scopes[position]

    def apply(self, kind: type[Op], *operands: Value) -> Value:
        """An op with no attributes, whose result has the type of its first operand."""
        own = operands[0].type
        known: Value | None = self._known.get((kind, (), *operands, own)) if type(own) is IntType else None
        return known or self.make(kind.create(operands, (own,)))

    def cast(self, kind: type[Op], value: Value, scalar: Type) -> Value:
        return self.make(kind.create((value,), (value.type.with_scalar(scalar),)))

    def constant(self, number: Any, type: Type = i64) -> Value:
        if number.__class__ is not int:
            return self._constant(number, type)
        known = self._integers.get((number, type))
        if known is None:
            known = self._integers[number, type] = self._constant(number, type)
        return known

    def _constant(self, number: Any, type: Type) -> Value:
        scalar = type.scalar
        if isinstance(scalar, FloatType):
            number = rounded(number, scalar)
        elif isinstance(scalar, IntType):
            number = scalar.wrap(int(number))
        key = (Const, repr(number), type)
        if key not in self._known:  # What `make` would do, in a third of the time.
            op = Const.create((), (type,), (number,), self.location)
            self.scopes[0].block.insert(op)
            self._known[key] = op.results[0]
            self.in_prologue(op)
        return self._known[key]  # type: ignore[no-any-return]

    def undefined(self, type: Type) -> Value:
        return self.make(Undefined.create((), (type,)))

    def select(self, condition: Value, if_true: Index, if_false: Index) -> Value:
        a, b = self.index(if_true), self.index(if_false)
        if a.type is i1 and condition.type is i1:
            if condition in (a, b):  # What `and` and `or` give.
                return self.both(condition, a) if b is condition else self.either(condition, b)
            if b.constant is not None:
                return self.either(self.negate(condition), a) if b.constant else self.both(condition, a)
            if a.constant is not None:
                return self.either(condition, b) if a.constant else self.both(self.negate(condition), b)
        test = condition.op
        if type(test) is ints.Compare and test.predicate[0] in "lg" and {a, b} == {*test.operands} and a.type is not i1:
            return self.apply(ints.Min if (test.predicate[0] == "l") == (a is test.lhs) else ints.Max, a, b)
        return self.make(Select.create((condition, a, b), (a.type,)))

    # Conditions.

    def negate(self, condition: Value) -> Value:
        op = condition.op
        if isinstance(op, ints.Compare):
            return self.make(op.create(op.operands, (condition.type,), (ints.NEGATED[op.predicate],)))
        if isinstance(op, ints.Xor) and op.rhs.constant == 1:
            return op.lhs
        return self.apply(ints.Xor, condition, self.constant(1, condition.type))

    def both(self, *conditions: Value) -> Value:
        result = conditions[0] if conditions else self.constant(1, i1)
        for condition in conditions[1:]:
            result = self.apply(ints.And, result, condition)
        return result

    def either(self, *conditions: Value) -> Value:
        result = conditions[0] if conditions else self.constant(0, i1)
        for condition in conditions[1:]:
            result = self.apply(ints.Or, result, condition)
        return result

    def compare(self, predicate: str, a: Index, b: Index, *, depth: int = 0) -> Value:
        """A signed comparison, settled here if it can be proved."""
        a, b = self.index(a), self.index(b)
        if a.type is i64:
            if (truth := self.decides(predicate, self.difference(a, b))) is not None:
                return self.constant(truth, i1)
            if b.constant is not None and depth < MAX_FLAG_DEPTH and type(a.op) is Select and _is_flag(a.op):
                key = (Select, predicate, a, b)
                if key not in self._known:  # Ask which way it was set.
                    cases = [self.compare(predicate, case, b, depth=depth + 1) for case in a.op.operands[1:]]
                    self.remember(key, self.select(a.op.operands[0], *cases))
                return self._known[key]  # type: ignore[no-any-return]
        return self.make(ints.Compare.create((a, b), (a.type.with_scalar(i1),), (predicate,)))

    def check(self, ok: Value, error: str, message: str, details: Sequence[Value] = ()) -> None:
        if ok.constant != 1 and self.recall((checks.Check, ok)) is None:
            self.insert(checks.Check(ok, details, error, message))
            self.remember((checks.Check, ok), ok)
            self.assume_condition(ok)

    def guard(self, ok: Value) -> None:
        """Add a guard on prologue values, and rely on it from now on."""
        if ok.constant == 1:
            return
        self._move_to_prologue(ok)
        self.scopes[0].block.insert(checks.Guard(ok, location=self.location))
        self.learn_guard(ok)

    def _move_to_prologue(self, value: Value) -> None:
        """Arithmetic on floats goes there only for a guard."""
        if (op := value.op) and op.parent is not self.scopes[0].block:
            for operand in op.operands:
                self._move_to_prologue(operand)
            op.detach()
            self.scopes[0].block.insert(op)

    # Index arithmetic, which the caller knows not to wrap.

    def index(self, form: Index | Affine) -> Value:
        """The one value that stands for a form. Outer terms are added first, so that their sum can be hoisted."""
        if isinstance(form, Value):
            return form
        if isinstance(form, int):
            return self.constant(form)
        if not form.terms:
            return self.constant(form.constant)
        if len(form.terms) == 1 and not form.constant:
            ((atom, scale),) = form.terms.items()
            if scale == 1:
                return atom
        key = (form.constant, frozenset(form.terms.items()))
        known: Value | None = self._known.get(key)
        if known is not None:
            return known
        total: Value | None = None
        # A number that does not fit would be read back wrapped, so the ops on it must not claim to be mathematics.
        exact = max(map(abs, (form.constant, *form.terms.values()))) < 2**63
        add, sub, mul = (ints.ExactAdd, ints.ExactSub, ints.ExactMul) if exact else (ints.Add, ints.Sub, ints.Mul)
        for atom in sorted(form.terms, key=self.rank):
            scale = form.terms[atom]
            size = abs(scale) if total else scale
            term = atom if size == 1 else self.apply(mul, atom, self.constant(size))
            total = self.apply(add if scale > 0 else sub, total, term) if total else term
        assert total is not None
        if form.constant:
            total = self.apply(add, total, self.constant(form.constant))
        self.remember(key, total, self.scopes[self.depth(total)])
        return total

    def current(self, value: Value) -> Value:
        """A simpler value that the guards have since made equal to this one, or else this one."""
        return self.index(self.affine(value)) if value.type is i64 and self._equal_to else value

    def add(self, a: Index, b: Index) -> Value:
        return self.index(self.affine(a).plus(self.affine(b)))

    def sub(self, a: Index, b: Index) -> Value:
        return self.index(self.difference(a, b))

    def mul(self, a: Index, b: Index) -> Value:
        x, y = self.affine(a), self.affine(b)
        if x.terms and y.terms:
            return self.apply(ints.ExactMul, self.index(x), self.index(y))
        return self.index(y * x.constant if y.terms else x * y.constant)

    def product(self, factors: Sequence[Index]) -> Value:
        result = self.constant(1)
        for factor in factors:
            result = self.mul(result, factor)
        return result

    def floordiv(self, a: Index, b: Index) -> Value:
        return self.apply(ints.FloorDiv, self.index(a), self.index(b))

    def modulo(self, a: Value, b: Value) -> Value:
        """With no division, if the dividend is at most one period out of range."""
        x, period = self.affine(a), self.affine(b)
        if period.terms and self.proves(x + period) and self.proves(period * 2 - x - 1):
            inside = self.select(self.compare("ge", a, b), self.sub(a, b), a)
            return self.select(self.compare("lt", a, 0), self.add(a, b), inside)
        return a if self.proves(x) and self.proves(period - x - 1) else self.apply(ints.Mod, a, b)

    def ceildiv(self, a: Index, divisor: Index) -> Value:
        return self.floordiv(self.add(a, divisor - 1 if isinstance(divisor, int) else self.sub(divisor, 1)), divisor)

    def minimum(self, a: Index, b: Index) -> Value:
        return self._extreme(ints.Min, a, b, self.difference(b, a))

    def maximum(self, a: Index, b: Index) -> Value:
        return self._extreme(ints.Max, a, b, self.difference(a, b))

    def _extreme(self, kind: type[Op], a: Index, b: Index, first_wins: Affine) -> Value:
        if self.proves(first_wins):
            return self.index(a)
        return self.index(b) if self.proves(-first_wins) else self.apply(kind, self.index(a), self.index(b))

    # Buffers.

    def extent(self, buffer: Value, axis: int) -> Value:
        found = stated_extent(buffer, axis) or self.make(buffers.Extent.create((buffer,), (i64,), (axis,)))
        return self.current(self.index(found))

    def stride(self, buffer: Value, axis: int) -> Value:
        """In bytes."""
        kind = buffers.buffer_type(buffer)
        inner = kind.order[kind.order.index(axis) + 1 :]
        if kind.packing == buffers.DENSE or (kind.packing == buffers.ROWS and not inner):
            return self.mul(self.product([self.extent(buffer, each) for each in reversed(inner)]), kind.item_size)
        if isinstance(buffer.op, buffers.View):
            return buffer.op.layout[kind.rank + axis]
        return self.make(buffers.Stride.create((buffer,), (i64,), (axis,)))

    def load(self, buffer: Value, subscripts: Sequence[Value], part: int = 0) -> Value:
        element = buffers.buffer_type(buffer).element
        return self.insert(buffers.Load.create((buffer, *subscripts), (element,), (part, 0, 1))).results[0]

    def store(self, value: Value, buffer: Value, subscripts: Sequence[Value], part: int = 0) -> None:
        self.insert(buffers.Store.create((buffer, value, *subscripts), (), (part, 0, 1)))

    # Control flow.

    def arm(self, condition: Value, truth: bool, kind: Kind = Kind.BRANCH) -> Scope:
        scope = self.inside(Block(), kind)
        self.assume_condition(condition, truth)
        return scope

    def join(self, condition: Value, arms: Sequence[Block], yields: Sequence[Sequence[Value]]) -> list[Value]:
        """Finish a branch from two closed arms and the values that each gives. Short pure arms become selects."""
        if all(_is_short(arm) for arm in arms) and not any(
            isinstance(a.type, buffers.BufferType) and a is not b for a, b in zip(*yields)
        ):
            moved: dict[Value, Value] = {}
            for arm in arms:
                for op in arm.walk():
                    operands = [moved.get(operand, operand) for operand in op.operands]
                    moved[op.results[0]] = self.make(op.create(operands, (op.results[0].type,), op.attrs))
                    op.erase()
            return [self.select(condition, moved.get(a, a), moved.get(b, b)) for a, b in zip(*yields)]
        branch = flow.If.create((condition,), ())
        results: list[Value] = []
        channels: dict[tuple[Value, Value], Value] = {}
        for a, b in zip(*yields):
            if self.is_available(a) and self.is_available(b) and (a is b or type(a.type) is not buffers.BufferType):
                results.append(self.select(condition, a, b))
            else:
                if (a, b) not in channels:
                    channels[a, b] = branch.add_result(a.type)
                results.append(channels[a, b])
        for side, arm in enumerate(arms):
            arm.insert(flow.Yield([pair[side] for pair in channels], location=self.location))
        self.insert(branch, *arms)
        return results


def _is_flag(choice: Select) -> bool:
    return choice.operands[1].constant is not None or choice.operands[2].constant is not None


def _is_short(block: Block) -> bool:
    ops = list(islice(block, 8))
    return len(ops) < 8 and sum(op.cost if isinstance(op, Pure) else 100 for op in ops) <= 4
