"""The values that a loop carries: which of them may be accumulated in any order, and how."""

from __future__ import annotations

from collections.abc import Iterable

from burnish.declaring import NamedTuple
from burnish.dialects import arrays, checks, floats, flow, ints, vectors
from burnish.dialects.checks import real_users
from burnish.dialects.core import Select, is_undefined
from burnish.ir import FloatType, IntType, Op, Type, Value
from burnish.passes.merges import may_be_undefined
from burnish.passes.simplifier import Simplifier

_INTEGER_STEPS: dict[str, type[Op]] = {
    "sum": ints.Add, "prod": ints.Mul, "min": ints.Min, "max": ints.Max, "umin": ints.UnsignedMin,
    "umax": ints.UnsignedMax, "and": ints.And, "or": ints.Or, "xor": ints.Xor,
}  # fmt: skip
_KINDS = {step: kind for kind, step in _INTEGER_STEPS.items()}
_KINDS |= dict.fromkeys((ints.ExactAdd, ints.Sub, ints.ExactSub), "sum")
_REASSOCIATED: dict[type[Op], str] = {floats.Add: "sum", floats.Sub: "sum", floats.Mul: "prod"}


class Reduction(NamedTuple):
    """`kind` is one of `array.reduce`'s, "checked" for a sum of Python ints, or "set" for a flag set to `value`."""

    kind: str
    value: int = 0

    def start(self, build: Simplifier, type: Type) -> Value:
        return build.constant(self.value - 1 if self.kind == "set" else arrays.identity(self.kind, type), type)

    def combine(self, build: Simplifier, total: Value, item: Value) -> Value:
        kind = "sum" if self.kind == "dot" else self.kind
        if kind == "set":
            return build.select(build.compare("eq", item, build.constant(self.value, item.type)), item, total)
        if kind == "checked":
            return build.make(checks.CheckedAdd(total, item))
        if not isinstance(total.type.scalar, FloatType):
            return build.apply(_INTEGER_STEPS[kind], total, item)
        if kind in ("min", "max"):
            better = build.make(floats.Compare("lt" if kind == "min" else "gt", item, total))
            # A NaN is added in, since choosing it would take a slower instruction than a plain minimum or maximum.
            if_nan = build.select(build.make(floats.Compare("ne", item, item)), item, build.constant(-0.0, item.type))
            return build.apply(floats.Add, build.select(better, item, total), if_nan)
        return build.apply(floats.Mul if kind == "prod" else floats.Add, total, item)


def accumulate(build: Simplifier, op: arrays.Accumulate, total: Value, item: Value) -> Value:
    """What one `loop.accumulate` does, on scalars or on vectors."""
    if op.kind == "dot" and build.context.target.fma and isinstance(item.op, floats.Mul):
        return build.apply(floats.FusedMulAdd, *item.op.operands, total)
    return Reduction(op.kind).combine(build, total, item)


def reduction_of(loop: flow.For, carried: Value, reassociate: bool) -> Reduction | None:
    """How a carried value accumulates, if that is all it does and the order of the steps is free."""
    end = loop.following[loop.carried.index(carried)]
    chain = chain_of(loop, carried)
    if chain is None:
        return None
    kinds: set[Reduction | None] = set()
    handed_on = [end]  # Each of these must be the running value itself.
    for value in chain - {carried}:
        op, merged = origin_of(value)
        if merged:
            handed_on += merged
        elif isinstance(op, Select) and op.condition not in chain:
            handed_on += op.operands[1:]
        else:
            inside = [operand in chain for operand in op.operands]
            kind = op.kind if isinstance(op, arrays.Accumulate) else _KINDS.get(type(op))
            kind = kind or (_REASSOCIATED.get(type(op)) if reassociate else None)
            if isinstance(op, checks.CheckedAdd | checks.CheckedSub) and not _may_be_handed_over(loop):
                kind = "checked"
            fits = inside == [True, False] or (inside == [False, True] and _commutes(op))
            if isinstance(op, floats.FusedMulAdd) and reassociate:
                kind, fits = "sum", inside == [False, False, True]
            kinds.add(Reduction(kind) if kind and fits else None)
    for value in strangers(handed_on, chain):
        is_flag = value.constant is not None and isinstance(value.type, IntType)
        kinds.add(Reduction("set", value.constant) if is_flag else None)
    return kinds.pop() if len(kinds) == 1 else None


def strangers(handed_on: Iterable[Value], chain: set[Value]) -> set[Value]:
    """Those that are not the running value. One that is undefined, as beside a `break`, is never read."""
    return {value for value in handed_on if value not in chain and not is_undefined(value)}


def _may_be_handed_over(loop: flow.For) -> bool:
    """A call that goes on from a point needs the total there. Otherwise an overflow in any order starts it again."""
    return not loop.independent and any(type(op) is checks.Point for op in loop.body.walk())


def origin_of(value: Value) -> tuple[Op, list[Value]]:
    """The op that gives a value and, if that is a branch or a loop, the values that meet in it."""
    op = value.block.parent_op if value.block else value.op
    assert op is not None
    if not isinstance(op, flow.If | flow.Loop):
        return op, []
    channels = [each for each in op.channels() if value in each.targets]  # A loop's counter is in none.
    return op, [source.operands[at] for channel in channels for source, at in channel.sources]


def _commutes(op: Op) -> bool:
    return isinstance(op, checks.CheckedAdd) or getattr(op, "commutative", False)


def chain_of(loop: flow.For, carried: Value, onlookers: type[Op] | tuple[()] = ()) -> set[Value] | None:
    """All that follows from a carried value within an iteration, or None if it steers, is stored or leaks."""
    end = loop.following[loop.carried.index(carried)]
    chain, pending = {carried}, [carried]
    while pending:
        value = pending.pop()
        for user, uses in real_users(value).items():
            owner = user.parent_op if isinstance(user, flow.Yield | flow.Continue) else user
            if isinstance(user, onlookers):
                continue
            if owner is loop:
                if value is not end or uses > 1:
                    return None
                continue
            found = user.results
            if isinstance(owner, flow.If | flow.Loop):
                fed = [
                    each
                    for each in owner.channels()
                    if any(op is user and op.operands[at] is value for op, at in each.sources)
                ]
                found = [target for channel in fed for target in channel.targets] if len(fed) == uses else []
            if not found:
                return None
            pending += [target for target in found if target not in chain]
            chain.update(found)
    return chain


class Contest(NamedTuple):
    """Carried values that are all replaced whenever an item beats the best so far: a running maximum, or argmax."""

    test: ints.Comparison
    best: Value
    members: list[Value]  # `best`, and what is kept with it.

    def winner(self, build: Simplifier, vectors_of: dict[Value, Value], when: Value) -> dict[Value, Value]:
        """Each lane has had its own contest, last won at the iteration in `when`. A tie goes as it would in order."""
        loop = self.test.parent_op
        assert isinstance(loop, flow.For)
        for choice in self.test.result.users if self.is_strict else ():  # An argmax keeps the iteration already.
            kept = choice.operands[2]
            if choice.operands[1] is loop.index and not may_be_undefined(loop.initial[loop.carried.index(kept)]):
                when = vectors_of[kept]
        at, row = list(vectors_of).index(self.best), [*vectors_of.values(), when]
        while vectors.lanes_of(row[0]) > 1:
            leader, rival = zip(*(halves(build, vector) for vector in row))
            better, tied = (build.make(type(self.test)(each, rival[at], leader[at])) for each in (self.order, "eq"))
            in_order = build.compare("lt" if self.is_strict else "gt", rival[-1], leader[-1])
            takes = build.either(better, build.both(tied, in_order))
            row = [build.select(takes, new, old) for new, old in zip(rival, leader)]
        return dict(zip(vectors_of, row))

    @property
    def order(self) -> str:
        """The strict comparison of an item with the best so far."""
        predicate = self.test.predicate
        return (predicate if self.test.operands[1] is self.best else ints.SWAPPED[predicate])[0] + "t"

    @property
    def is_strict(self) -> bool:
        return self.test.predicate[1] == "t"


def halves(build: Simplifier, vector: Value) -> list[Value]:
    """Those of two lanes are scalars."""
    half = vectors.lanes_of(vector) // 2
    if half == 1:
        return [build.make(vectors.Extract(vector, lane)) for lane in (0, 1)]
    return [build.make(vectors.Shuffle(vector, vector, tuple(range(at, at + half)))) for at in (0, half)]


def contest_for(loop: flow.For, best: Value) -> Contest | None:
    test = next((user for user in best.users if isinstance(user, ints.Comparison)), None)
    if test is None or test.parent is not loop.body or test.predicate in ("eq", "ne") or test.operands.count(best) > 1:
        return None
    members: list[Value] = []
    update = loop.following[loop.carried.index(best)].op
    contest = Contest(test, best, members)
    if type(update) is (ints.Max if contest.order == "gt" else ints.Min) and type(test) is ints.Compare:
        # That is what the choice between two integers has been simplified to.
        if {*update.operands} != {*test.operands} or real_users(best) != {test: 1, update: 1}:
            return None
        if real_users(update.result) != {loop.body.terminator: 1}:
            return None
        members.append(best)
    for choice in test.result.users:
        if not isinstance(choice, Select) or choice.if_false not in loop.carried or test.result in choice.operands[1:]:
            return None
        member = choice.if_false
        if loop.following[loop.carried.index(member)] is not choice.result:
            return None
        if real_users(choice.result) != {loop.body.terminator: 1}:
            return None
        if real_users(member) != dict.fromkeys((choice, test) if member is best else (choice,), 1):
            return None
        if member is best and choice.if_true not in test.operands:
            return None
        members.append(member)
    return contest if best in members else None
