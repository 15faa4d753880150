"""Sketch a loop's usual iteration: the one that does not leave the loop, or that has nothing to do.

The sketch is a copy in which each branch that would do otherwise has become a check. It can often run in lanes when
the loop cannot, and the loop itself then runs only where a lane fails. The copy is in no block, and nothing outside
lists it as a user.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from burnish.dialects import buffers, checks, floats, flow, ints
from burnish.dialects.buffers import Access
from burnish.dialects.checks import real_users
from burnish.dialects.core import Select
from burnish.ir import Block, Builder, Op, Value, i1, i64
from burnish.ir.interfaces import Checks, EffectKind, Folds, Pure, folded, own_effects
from burnish.loops.lanes import IN_LANES
from burnish.loops.plans import Plan, varying_values
from burnish.passes.accesses import Accesses

MAX_DEPTH = 12  # Of the choices that are looked through.
FEWEST_SKIPPED = 16  # Ops. Less arithmetic than this is as soon done as passed over.

Usual = dict[Value, bool]  # Conditions, and the truth that each is taken to have.


def sketches_of(failed: Plan) -> Iterator[Plan]:
    """Plans to try in turn, for a loop that cannot run in lanes as it stands."""
    loop, usual = failed.loop, conditions_to_go_on(failed.loop)
    if loop.parent_op and any(_is_a_match(condition, truth) for condition, truth in usual.items()):
        return  # Comparing two sequences again and again mostly ends at the first item.
    if loop.may_leave_early:
        yield from _planned(loop, usual, False)
    to_go_on = len(usual)
    for op in loop.body.walk():
        if isinstance(op, buffers.Store):
            _avoid(op, loop, usual)
        elif not isinstance(op, IN_LANES) and not _avoid(op, loop, usual):
            return
    for carried, following in zip(loop.carried, loop.following):
        if real_users(carried) and carried not in failed.reductions and _may_be(following, carried, 0):
            _keep(following, carried, usual)
    if len(usual) > to_go_on and not any(map(_tests_a_subscript, list(usual)[to_go_on:])):
        _leave_it_to_the_data(loop, usual, list(usual)[to_go_on:])
        yield from _planned(loop, usual, True)


def _leave_it_to_the_data(loop: flow.For, usual: Usual, conditions: list[Value]) -> None:
    """In `if x[i] > limit and i - last > 5`, what seldom passes is the test of the item, not that of the counters."""
    items = [op.result for op in loop.body.walk() if isinstance(op, buffers.Load)]
    for condition in conditions if varying_values(loop.body, items).isdisjoint(conditions) else ():
        if condition.op and loop.defines(condition) and _avoid(condition.op, loop, usual):
            del usual[condition]


def _planned(loop: flow.For, usual: Usual, skims: bool) -> Iterator[Plan]:
    sketch = _Copier(usual).sketch(loop)
    # A lane after the one that leaves might never end.
    if not any(isinstance(op, flow.While) for op in sketch.body.walk()):
        yield Plan(sketch, loop, skims)


def is_worth_skimming(plan: Plan, accesses: Accesses, has_masks: bool) -> bool:
    """Whether the data decide what an iteration does, and likely seldom say to do anything. It settles `visits`.

    A test against a running value or a fixed item is likely to be one for a record. If the test depends on nothing
    that the loop changes, it does not matter how often it passes, since exactly those lanes can be visited.
    """
    loop, ops = plan.loop, plan.loop.body.walk()
    loads = [op for op in ops if isinstance(op, buffers.Load)]
    written = [
        target
        for op in plan.source.body.walk()
        if not op.name.startswith("heap.")
        for kind, target in own_effects(op)
        if kind is EffectKind.WRITE
    ]
    changing = [
        op for op in loads if any(not each or accesses.aliases.may_share_roots(each, op.buffer) for each in written)
    ]
    is_idle = all(
        value is following and value.users == {loop.body.terminator: 1}
        for value, following in zip(loop.carried, loop.following)
    )
    stores = any(isinstance(op, buffers.Store) for op in ops)
    plan.visits = has_masks and is_idle and not (changing or stores or plan.barriers or plan.clamped)
    skipped = plan.source.body.walk()
    is_cheap = len(skipped) - len(ops) < FEWEST_SKIPPED and all(
        isinstance(op, IN_LANES) and not isinstance(op, buffers.Store) for op in skipped
    )
    if not any(map(plan.moves, loads)) or (is_idle and is_cheap):
        return False
    return plan.visits or not (any(map(plan.moves, changing)) or any(isinstance(op, floats.Elementary) for op in ops))


def _sides(value: Value) -> tuple[Value, Value, Value] | None:
    """A condition, and what the value is if it holds and if it does not."""
    op = value.op
    if isinstance(op, flow.If):
        return op.condition_value, *(arm.terminator.operands[value.index] for arm in (op.if_true, op.if_false))  # type: ignore[return-value]
    return (op.condition, op.if_true, op.if_false) if isinstance(op, Select) else None


def conditions_to_go_on(loop: flow.Loop) -> Usual:
    usual = Usual()
    _require(loop.go_on, bool, usual, 0)
    return usual


def usual_value(value: Value, usual: Usual) -> Value:
    while (sides := _sides(value)) and sides[0] in usual:
        value = sides[1 if usual[sides[0]] else 2]
    return value


def _require(value: Value, holds: Callable[[int], bool], usual: Usual, depth: int) -> None:
    """Note the conditions without which a value cannot pass a test."""
    op = value.op
    if value.constant is not None or depth > MAX_DEPTH:
        return
    if value.type is i1:
        usual[value] = holds(1)
    if sides := _sides(value):
        possible = [side.constant is None or holds(side.constant) for side in sides[1:]]
        if possible[0] != possible[1]:
            _require(sides[0], lambda truth: truth == possible[0], usual, depth + 1)
            _require(sides[1 if possible[0] else 2], holds, usual, depth + 1)
    elif isinstance(op, ints.Comparison | ints.Xor) and op.operands[1].constant is not None:
        evaluate, number = op.evaluator(), op.operands[1].constant
        if op.operands[0].type is i64 or isinstance(op, ints.Xor):
            _require(op.operands[0], lambda each: holds(evaluate(each, number)), usual, depth + 1)
    elif value.type is i1 and isinstance(op, ints.And if holds(1) else ints.Or):
        for operand in op.operands:
            _require(operand, holds, usual, depth + 1)


def _avoid(op: Op, loop: flow.For, usual: Usual) -> bool:
    """Take an op not to run, by the innermost branch around it that is in no inner loop."""
    arm = None
    while (owner := op.parent_op) is not loop and owner is not None:
        arm = (arm or op.parent) if isinstance(owner, flow.If) else None
        op = owner
    if arm and isinstance(branch := arm.parent_op, flow.If):
        usual.setdefault(branch.condition_value, arm is branch.if_false)
    return arm is not None


def _may_be(value: Value, carried: Value, depth: int) -> bool:
    sides = _sides(value) if depth < MAX_DEPTH else None
    return value is carried or bool(sides and any(_may_be(side, carried, depth + 1) for side in sides[1:]))


def _keep(value: Value, carried: Value, usual: Usual) -> None:
    """Take a carried value not to change."""
    if sides := _sides(value):
        kept = [_may_be(side, carried, 1) for side in sides[1:]]
        if kept[0] != kept[1]:
            usual.setdefault(sides[0], kept[0])
        for side, is_kept, truth in zip(sides[1:], kept, (True, False)):
            if is_kept and usual.get(sides[0], truth) == truth:
                _keep(side, carried, usual)


def _is_a_match(condition: Value, truth: bool) -> bool:
    test = condition.op
    is_of_items = isinstance(test, ints.Comparison) and all(isinstance(each.op, buffers.Load) for each in test.operands)
    return bool(test and is_of_items and test.attrs[0] == ("eq" if truth else "ne"))


def _tests_a_subscript(condition: Value) -> bool:
    """Such a test keeps out the odd case, so the loop nearly always has something to do."""
    op = condition.op
    if isinstance(op, ints.And | ints.Or | ints.Xor | Select):
        return any(map(_tests_a_subscript, op.operands))
    if not isinstance(op, ints.Compare) or op.predicate in ("eq", "ne"):
        return False
    return any(
        value is user.index
        if isinstance(user, checks.WrapIndex)
        else isinstance(user, Access) and value in user.subscripts
        for value in op.operands
        if value.constant is None
        for user in value.users
    )


class _Copier:
    def __init__(self, usual: Usual) -> None:
        self.usual = usual
        self.mapping: dict[Value, Value] = {}

    def sketch(self, loop: flow.For) -> flow.For:
        copy = self._with_regions(loop, set())
        assert isinstance(copy, flow.For)
        end = copy.body.terminator
        build = Builder(copy.body, end, loop.location)
        self._check(copy.go_on, True, build)
        end.set_operand(0, build.constant(1, i1))
        _sweep(copy.body)
        for op in copy.walk():
            for operand in op.operands:
                if not copy.defines(operand):
                    operand.users.pop(op, None)
        copy.parent = loop.parent
        return copy

    def _mapped(self, values: list[Value], checked: set[Value], build: Builder) -> list[Value]:
        return [
            build.constant(int(self.usual[each]), i1) if each in checked else self.mapping.get(each, each)
            for each in values
        ]

    def _check(self, condition: Value, truth: bool, build: Builder) -> None:
        if condition.constant != truth:
            ok = condition if truth else build.value(ints.Xor(condition, build.constant(1, i1)))
            build.insert(checks.Check(ok, (), "AssertionError", ""))

    def _with_regions(self, op: Op, checked: set[Value]) -> Op:
        copy = op.create(
            [self.mapping.get(each, each) for each in op.operands],
            [each.type for each in op.results],
            op.attrs,
            op.location,
        )
        for region, new in zip(op.regions, copy.regions):
            old = region.entry
            build = Builder(Block(each.type for each in old.arguments), None, op.location)
            self.mapping.update(zip(old.arguments, build.block.arguments))
            build.insert(old.terminator.create(self._inline(old, set(checked), build), ()))
            new.append(build.block)  # Only now, since folding may look at what the op around a block carries.
        return copy

    def _inline(self, block: Block, checked: set[Value], build: Builder) -> list[Value]:
        for op in block:
            if op is block.last or isinstance(op, checks.Point):
                continue
            build.location = op.location
            if (
                isinstance(op, flow.If | Select)
                and (condition := op.operands[0]) in self.usual
                and condition not in checked
            ):
                self._check(self.mapping.get(condition, condition), self.usual[condition], build)
                checked.add(condition)
            self.mapping.update(zip(op.results, self._copy(op, checked, build)))
        return self._mapped(block.terminator.operands, checked, build)

    def _copy(self, op: Op, checked: set[Value], build: Builder) -> list[Value]:
        operands = self._mapped(op.operands, checked, build)
        if isinstance(op, flow.If) and operands[0].constant is not None:
            return self._inline(op.if_true if operands[0].constant else op.if_false, checked, build)
        if op.regions:
            copy = build.insert(self._with_regions(op, checked))
            if not isinstance(copy, flow.If):
                return copy.results
            pairs = zip(copy.results, copy.if_true.terminator.operands, copy.if_false.terminator.operands)
            return [a if a is b else result for result, a, b in pairs]
        copy = build.insert(op.create(operands, [each.type for each in op.results], op.attrs))
        known = folded(copy) if isinstance(copy, Folds) and isinstance(copy, Pure) else None
        if known is None:
            return copy.results
        return [known if isinstance(known, Value) else build.constant(known, copy.result.type)]


def _sweep(block: Block) -> None:
    """Remove what the checks, stores and carried values do not need."""
    for op in reversed(block):
        if isinstance(op, flow.If):
            for at in [at for at, result in enumerate(op.results) if not result.users][::-1]:
                del op.results[at]
                for arm in (op.if_true, op.if_false):
                    arm.terminator.remove_operand(at)
        for region in op.regions:
            _sweep(region.entry)
        matters = any(not isinstance(each, IN_LANES) or isinstance(each, Checks | buffers.Store) for each in op.walk())
        if not (matters or op is block.last or any(result.users for result in op.results)):
            op.erase()
