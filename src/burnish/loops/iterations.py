"""One vector of iterations as a whole: where it gives up, and how its carried values go in and come out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from burnish.dialects import flow, ints, vectors
from burnish.ir import Value, VectorType, i1, i64
from burnish.loops.widening import Widener


class Iteration(Widener):
    expected: dict[Value, Value]  # What each scan should come to.
    ends: dict[Value, Value]  # The vectors that the recurrence has come to.

    def run(self, first: Value, carried: Sequence[Value]) -> Sequence[Value]:
        """Whether every lane passed, and the carried values. If one failed, nothing has been stored.

        After the loop's own carried values comes, for each contest, the iteration at which each lane last won.
        """
        build, plan = self.build, self.plan
        self._begin(first, carried)

        def rest(start: int) -> Sequence[Value]:
            for at, op in enumerate(plan.order[start:], start):
                if isinstance(op, Value):
                    self._hand_on(op, carried)
                    continue
                self.copy(op)
                build.mapping.update((each, self.ends[each]) for each in op.results if each in self.ends)
                for value, expected in self.expected.items():
                    if (following := plan.loop.following[value.index - 1]).op is op:
                        self._fail(self.within_mask(self.differ(self.wide(build.mapping[following]), expected)))
                if op is plan.last_check or op in plan.barriers:
                    failed, self.failed = self._any_failed(), []
                    go_on = partial(passed, at + 1) if op is plan.last_check else partial(rest, at + 1)
                    return build.choose(failed, lambda: [build.constant(0, i1), *carried], go_on)
            return [build.constant(1, i1), *self._following(carried)]

        def passed(start: int) -> Sequence[Value]:
            self._make_held_stores()
            return rest(start)

        return rest(0)

    def failures(self, first: Value, carried: Sequence[Value]) -> Value:
        """The lanes that fail, in a loop that does nothing else."""
        self._begin(first, carried)
        for op in self.plan.loop.body:
            if op is not self.plan.loop.body.last:
                self.copy(op)
        return self.within_mask(self._settled())

    def _make_held_stores(self) -> None:
        build, plan = self.build, self.plan
        for op in plan.held:
            mask, value, *place = self.held[op]
            build.location, self.mask = op.location, self.tail if op.parent is plan.loop.body else mask
            store = partial(self.store, op, value, place, self.rows)
            if self.mask is self.tail or (build.context.target.masks and not plan.is_piecemeal(op)):
                store()
            else:  # It reads what it leaves alone, which may be out of range unless some lane is really there.
                build.choose(self.any_lane(mask), lambda: store() or (), tuple)  # noqa: B023
        self.mask, self.held = self.tail, {}

    # Carried values.

    def _begin(self, first: Value, carried: Sequence[Value]) -> None:
        build, plan, loop = self.build, self.plan, self.plan.loop
        self.failed, self.rows, self.held, self.expected, self.ends = [], {}, {}, {}, {}
        for store in plan.held:
            if store.parent is not loop.body:
                kinds = VectorType(i1, self.lanes), VectorType(store.accessed_type, self.lanes)
                self.held[store] = [build.constant(0, kind) for kind in (*kinds, *[i64] * len(store.subscripts))]
        for old, new in zip(loop.body.arguments, [first, *carried]):
            if old is loop.index or old in plan.inductions:
                self.firsts[old], new = new, self.spread(new, plan.steps[old])
            build.mapping[old] = self._nothing(old) if old in plan.ordered else new

    def _nothing(self, total: Value) -> Value:
        """What leaves every float exactly as it is. Each lane of an ordered total starts from it."""
        number = 1.0 if self.plan.ordered[total].kind == "prod" else -0.0
        return self.build.constant(number, VectorType(total.type, self.lanes))

    def _hand_on(self, carried: Value, state: Sequence[Value]) -> None:
        """Each lane takes what the lane before it has computed."""
        build, joint, before = self.build, self.plan.recurrence, state[carried.index - 1]
        if joint and carried in joint.members:
            from burnish.loops.recurrences import in_turn

            self.ends = self.ends or in_turn(self, joint, [state[each.index - 1] for each in joint.members])
            following = self.ends[joint.ends[joint.members.index(carried)]]
        elif carried in self.plan.scans:
            from burnish.loops.scans import scanned

            following = self.expected[carried] = scanned(self, carried, before)
        else:
            following = self.wide(build.mapping[self.plan.loop.following[carried.index - 1]])
        moved = tuple(range(self.lanes - 1, 2 * self.lanes - 1))
        build.mapping[carried] = build.make(vectors.Shuffle(self.wide(before), following, moved))

    def _following(self, carried: Sequence[Value]) -> list[Value]:
        build, plan, loop = self.build, self.plan, self.plan.loop

        def kept(new: Value, old: Value) -> Value:
            return self.blend(self.tail, self.wide(new), old) if self.tail else self.wide(new)

        found = dict(zip(loop.carried, carried))
        items = {}
        for value, following in zip(loop.carried, loop.following):
            new = build.mapping[following]
            if value in plan.ordered:
                items[value] = kept(new, self._nothing(value))
            elif value in plan.inductions:
                found[value] = build.apply(
                    ints.Add, found[value], build.mul(self.count or self.lanes, plan.steps[value])
                )
            elif value in plan.scans:
                found[value] = self.expected[value]
            elif value in plan.previous:
                forms = plan.inputs.get(value)
                found[value] = self.at_lane(forms[0], self.last_lane()) if forms else self.lane(new, self.lanes - 1)
            elif following is not value:
                found[value] = kept(new, found[value])
        found.update(zip(items, self._in_order(items, [found[value] for value in items])))
        won_at = [
            build.select(self.within_mask(build.mapping[contest.test.result]), build.mapping[loop.index], when)
            for contest, when in zip(plan.contests, carried[len(loop.results) :])
        ]
        return [*found.values(), *won_at]

    def _in_order(self, items: dict[Value, Value], totals: Sequence[Value]) -> Sequence[Value]:
        """Bring each lane's item into its total. If all are made under a condition, there may well be none."""
        build, loop = self.build, self.plan.loop

        def combined() -> list[Value]:
            return [
                reduce(
                    partial(self.plan.ordered[old].combine, build),
                    map(partial(self.lane, item), range(self.lanes)),
                    total,
                )
                for (old, item), total in zip(items.items(), totals)
            ]

        if not items or not all(isinstance(loop.following[old.index - 1].op, flow.If) for old in items):
            return combined()
        return build.choose(
            self.any_lane(build.either(*(self.differ(item, self._nothing(old)) for old, item in items.items()))),
            combined,
            lambda: totals,
        )
