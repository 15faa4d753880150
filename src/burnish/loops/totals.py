"""Running a loop with reductions in parts: what each part starts from, and how the parts' results are merged."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from burnish.declaring import NamedTuple
from burnish.dialects import arrays, buffers, floats, flow, ints
from burnish.dialects.buffers import DENSE, BufferType
from burnish.dialects.core import Select
from burnish.ir import FloatType, IntType, Op, Rewriter, Value
from burnish.loops.narrow_extremes import compare_narrowly
from burnish.loops.reductions import Reduction, chain_of, origin_of, reduction_of, strangers
from burnish.passes.merges import may_be_undefined
from burnish.passes.rebuilder import LoopBody, Rebuilder

MOST_PARTS = 64


class Follower(NamedTuple):
    """A value that is replaced whenever the best item so far is, as the position of a maximum is. Or that item."""

    best: int  # Its place among the carried values.
    test: type[ints.Comparison]
    order: str  # The strict comparison of a winning item with the best so far.


class Latest:
    """A value that each iteration sets afresh, and that only the code after the loop reads."""


Total = Reduction | Follower | Latest
Totals = Sequence[Total]


def in_parts(
    build: Rebuilder,
    totals: Totals,
    initial: Sequence[Value],
    count: Value,
    parts: Value,
    run: Callable[[Value, Value, Sequence[Value]], Sequence[Value]],
    for_each_part: Callable[[LoopBody], object],
) -> Sequence[Value]:
    """`run(begin, end, starts)` on stretches of `count` iterations, with the results merged in order."""
    length = build.ceildiv(count, parts)
    layouts = [BufferType(value.type, 1, (0,), DENSE) for value in initial]
    found = [build.insert(buffers.Alloc([build.constant(MOST_PARTS)], False, type=each)).result for each in layouts]

    def start(kind: Total, value: Value) -> Value:
        if isinstance(kind, Latest):
            return build.constant(0, value.type)
        return kind.start(build, value.type) if isinstance(kind, Reduction) else value

    def run_part(part: Value, _: object) -> Sequence[Value]:
        begin = build.minimum(build.mul(part, length), count)
        end = build.minimum(build.add(begin, length), count)
        for bound in (begin, end):
            build.assume(build.affine(bound))
        for buffer, total in zip(found, run(begin, end, list(map(start, totals, initial)))):
            build.store(total, buffer, [part])
        return ()

    def merge(part: Value, sums: Sequence[Value]) -> Sequence[Value]:
        items = [build.load(buffer, [part]) for buffer in found]

        def wins(kind: Follower | Latest) -> Value:
            if isinstance(kind, Latest):
                return build.compare("lt", build.mul(part, length), count)
            return build.make(kind.test(kind.order, items[kind.best], sums[kind.best]))

        return [
            kind.combine(build, total, item) if isinstance(kind, Reduction) else build.select(wins(kind), item, total)
            for kind, total, item in zip(totals, sums, items)
        ]

    for_each_part(run_part)
    return build.repeat(0, parts, initial, merge)


def exact_totals(loop: flow.For, reassociate: bool) -> list[Total | None]:
    """How to merge each carried value so that it ends as it would in order, where that can be done."""
    found: dict[Value, Total | None] = {
        value: reduction_of(loop, value, reassociate) or _latest(value, following)
        for value, following in zip(loop.carried, loop.following)
    }
    for value in loop.carried:
        if not found[value] and (contest := _contest(loop, value)) and (follower := _follower(loop, contest)):
            found |= dict.fromkeys((contest.best, *contest.followers), follower)
    return list(found.values())


def _latest(carried: Value, following: Value) -> Latest | None:
    is_number = isinstance(carried.type, IntType | FloatType)
    return Latest() if is_number and not (carried.users or may_be_undefined(following)) else None


def _follower(loop: flow.For, contest: _Contest) -> Follower | None:
    """None if an item can win by a tie."""
    first = contest.tests[0]
    follower = Follower(loop.carried.index(contest.best), type(first), _order(first, contest.chain))
    return follower if all(test.predicate[1] == "t" for test in contest.tests) else None


def free_totals(loop: flow.For) -> Totals | None:
    """Mark the steps of a loop's reductions as free to reorder, if it carries nothing else."""
    compare_narrowly(loop)
    for value in loop.carried:
        _free_ufunc_extremes(chain_of(loop, value, floats.Compare) or set())
        _ask_whether_items_win(chain_of(loop, value, ints.Comparison) or set())
    found: dict[Value, Reduction | Follower | None] = {value: reduction_of(loop, value, True) for value in loop.carried}
    contests = [contest for value in loop.carried if (contest := _contest(loop, value))]
    for contest in contests:
        first = contest.tests[0]
        if all(found[value] and found[value].kind == "set" for value in contest.followers):  # type: ignore[union-attr]
            found[contest.best] = Reduction(_extreme_kind(first, _order(first, contest.chain)))
        elif follower := _follower(loop, contest):
            found |= dict.fromkeys((contest.best, *contest.followers), follower)
    totals = [kind for kind in found.values() if kind]
    if len(totals) < len(found):
        return None
    for contest in contests:
        if isinstance(kind := found[contest.best], Reduction):
            _free_extreme(loop, contest, kind.kind)
    for value, kind in found.items():
        if isinstance(value.type, FloatType) and isinstance(kind, Reduction) and kind.kind in ("sum", "prod"):
            _free_arithmetic(chain_of(loop, value) or set(), "dot" if kind.kind == "sum" else "prod")
    return totals


def _free_arithmetic(chain: set[Value], kind: str) -> None:
    steps = [value.op for value in chain if isinstance(value.op, floats.Add | floats.Sub | floats.Mul)]
    for step in steps:
        build, (total, item) = Rewriter(step), sorted(step.operands, key=lambda operand: operand not in chain)
        item = build.value(floats.Neg(item)) if isinstance(step, floats.Sub) else item
        new = build.value(arrays.Accumulate(total, item, kind))
        build.replace(step, [new])
        chain.add(new)


def _free_ufunc_extremes(chain: set[Value]) -> None:
    """`np.maximum(a, b)` of floats is `a if a != a else a if a > b else b`, and `np.minimum` is alike."""
    for outer in [value.op for value in chain if isinstance(value.op, Select)]:
        if outer.parent is None or not isinstance(inner := outer.if_false.op, Select):
            continue
        is_nan, test, (a, b) = outer.condition.op, inner.condition.op, inner.operands[1:]
        if not (isinstance(is_nan, floats.Compare) and isinstance(test, floats.Compare) and outer.if_true is a):
            continue
        if (is_nan.predicate, *is_nan.operands, *test.operands) == ("ne", a, a, a, b) and test.predicate[1] == "t":
            build, (total, item) = Rewriter(outer), (a, b) if a in chain else (b, a)
            new = build.value(arrays.Accumulate(total, item, "max" if test.predicate == "gt" else "min"))
            build.replace(outer, [new])
            chain.add(new)
            for op in (inner, test, is_nan):
                if not op.result.users:
                    op.erase()


def _ask_whether_items_win(chain: set[Value]) -> None:
    """`max(item, best)` asks whether the item loses. Turned round, it passes over NaN, as another order would."""
    for test in {user for value in chain for user in value.users if isinstance(user, ints.Comparison)}:
        choices = [op for op in test.result.users if isinstance(op, Select) and test.result not in op.operands[1:]]
        if len(choices) < len(test.result.users) or test.predicate in ("eq", "ne") or chain.issuperset(test.operands):
            continue
        running, item = sorted(test.operands, key=lambda operand: operand not in chain)
        keeps = (ints.Min if _order(test, chain) == "gt" else ints.Max) if type(test) is ints.Compare else None
        if any(
            list(op.operands) == [test.result, running, item] or (type(op) is keeps and item in op.operands)
            for op in running.users
        ):
            test.attrs = (ints.NEGATED[test.predicate],)
            for choice in choices:
                if_true, if_false = choice.operands[1:]
                choice.set_operand(1, if_false)
                choice.set_operand(2, if_true)


class _Contest(NamedTuple):
    best: Value
    chain: set[Value]
    tests: list[ints.Comparison]
    steps: list[Op]  # One for each test, which gives the better of its two operands.
    followers: list[Value]


def _order(test: ints.Comparison, chain: set[Value]) -> str:
    return (test.predicate if test.operands[1] in chain else ints.SWAPPED[test.predicate])[0] + "t"


def _extreme_kind(test: ints.Comparison, order: str) -> str:
    return "u" * isinstance(test, ints.UnsignedCompare) + ("max" if order == "gt" else "min")


def _steps_of(loop: flow.For, carried: Value, chain: set[Value], tests: Sequence[Op]) -> list[Op] | None:
    """The ops that change a running value, if all else just hands it on."""
    steps, handed_on = [], [loop.following[loop.carried.index(carried)]]
    for value in chain - {carried}:
        op, merged = origin_of(value)
        if merged:
            handed_on += merged
        elif isinstance(op, Select) and op.condition.op not in tests and op.condition not in chain:
            handed_on += op.operands[1:]
        else:
            steps.append(op)
    return None if strangers(handed_on, chain) else steps


def _replaces(op: Op, chain: set[Value]) -> bool:
    """Whether it puts something new in place of a running value, every time that its test passes."""
    if not isinstance(op, Select) or op.condition.op is None:
        return False
    return op.if_false in chain and op.if_true not in chain and op.parent is op.condition.op.parent


def _contest(loop: flow.For, best: Value) -> _Contest | None:
    """A running maximum or minimum, wherever its steps are, with the values that are replaced along with it."""
    chain = chain_of(loop, best, ints.Comparison) or set()
    tests = [user for value in chain for user in value.users if isinstance(user, ints.Comparison)]
    if not tests or any(test.predicate in ("eq", "ne") or chain.issuperset(test.operands) for test in tests):
        return None
    order = _order(tests[0], chain)
    found = _steps_of(loop, best, chain, tests) or []
    steps = []
    for test in tests:
        running, item = sorted(test.operands, key=lambda operand: operand not in chain)
        simplified = (ints.Max if order == "gt" else ints.Min) if type(test) is ints.Compare else None
        steps += [
            step
            for step in found
            if step.parent is test.parent
            and (
                list(step.operands) == [test.result, item, running]
                or (type(step) is simplified and {*step.operands} == {item, running})
            )
        ][:1]
    alike = all(type(test) is type(tests[0]) and _order(test, chain) == order for test in tests)
    if not alike or not len(set(steps)) == len(tests) == len(found):
        return None

    followers, choices = [], {user for test in tests for user in test.result.users} - set(steps)
    for value in loop.carried:
        own = chain_of(loop, value) or set()
        if value is best or choices.isdisjoint(each.op for each in own):
            continue
        changes = _steps_of(loop, value, own, tests) or []
        in_step = all(_replaces(op, own) for op in changes)
        if not in_step or sorted(map(id, tests)) != sorted(id(op.operands[0].op) for op in changes):
            return None
        followers.append(value)
        choices -= set(changes)
    return None if choices else _Contest(best, chain, tests, steps, followers)


def _free_extreme(loop: flow.For, contest: _Contest, kind: str) -> None:
    """An item that is NaN never wins. A flag that any win sets is set just as well by beating the first value."""
    first, chain = loop.initial[loop.carried.index(contest.best)], set(contest.chain)
    for test, step in zip(contest.tests, contest.steps):
        build, (running, item) = Rewriter(step), sorted(test.operands, key=lambda operand: operand not in chain)
        test.set_operand(list(test.operands).index(running), first)
        if isinstance(item.type, FloatType):
            loser = build.constant(arrays.identity(kind, item.type), item.type)
            item = build.value(Select(build.value(floats.Compare("eq", item, item)), item, loser))
        new = build.value(arrays.Accumulate(running, item, kind))
        build.replace(step, [new])
        chain.add(new)
