"""What could not be proved of a loop, but can be tested just before it, so that it may have threads after all.

- `u[new, i]` and `u[old, j]` are apart if `new` is not `old`.
- `d[i, j]` and `d[k, j]` meet only in the iteration where `i` is `k`, which then runs by itself.
- The stretches `range(starts[i], starts[i + 1])` are apart if `starts` never falls.
- A check of values that the loop does not change passes in every iteration if it passes once.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects import buffers, casts, checks, flow, ints
from burnish.dialects.buffers import Access
from burnish.ir import Op, Value, i1
from burnish.ir.interfaces import Checks, Pure
from burnish.loops.overflow import from_the_end, is_outside, wrapped
from burnish.passes.accesses import Accesses
from burnish.passes.affine import Affine
from burnish.passes.merges import may_be_undefined
from burnish.passes.rebuilder import Rebuilder

MAX_DEPTH = 8


class Provisos:
    def __init__(self, loop: flow.For, accesses: Accesses) -> None:
        self.loop, self.accesses, self.prover = loop, accesses, accesses.prover
        self.different: dict[tuple[Value, Value], None] = {}
        self.pivot: tuple[Value, int] | None = None  # The index that runs by itself is this value plus this number.
        self.rising: dict[buffers.Load, None] = {}  # Each loads the start of a stretch, whose stop is the next item.
        self.passing: dict[Op, None] = {}

    # What is asked for.

    def excuses(self, store: Access, other: Access) -> bool:
        """Whether a proviso keeps two accesses to one array apart. It is noted if so."""
        axes = list(zip(store.subscripts, other.subscripts))
        if len(self.accesses.subscript_pairs(store, other)) < len(axes):
            return False
        return any(test(*pair) for test in (self._differ, self._meet_once, self._keep_to_stretches) for pair in axes)

    def is_settled(self, check: Op) -> bool:
        is_plain = type(check) is not checks.Point and not (type(check) is checks.Check and check.ok.constant == 0)
        settled = is_plain and all(self._is_fixed(each) for each in check.operands)
        if settled:
            self.passing[check] = None
        return settled

    def _is_fixed(self, value: Value, depth: int = MAX_DEPTH) -> bool:
        op = value.op
        if not self.loop.defines(value):
            return not may_be_undefined(value)
        is_arithmetic = isinstance(op, Pure | checks.WrapIndex | checks.CheckedArithmetic) and depth > 0
        return bool(op and is_arithmetic and all(self._is_fixed(each, depth - 1) for each in op.operands))

    def _differ(self, x: Value, y: Value) -> bool:
        may_differ = bool(self.prover.difference(x, y).terms) and self._is_fixed(x) and self._is_fixed(y)
        if may_differ:
            self.different[x, y] = None
        return may_differ

    def _meet_once(self, x: Value, y: Value) -> bool:
        offset = self.prover.difference(self.loop.index, x)
        if offset.terms or not self._is_fixed(y) or self.pivot not in (None, (y, offset.constant)):
            return False
        self.pivot = y, offset.constant
        return True

    def _keep_to_stretches(self, x: Value, y: Value) -> bool:
        first, second = self._start_of_stretch(x), self._start_of_stretch(y)
        if not (first and second and first.buffer is second.buffer and self.accesses.same_item(first, second)):
            return False
        self.rising[first] = None
        return True

    def _start_of_stretch(self, subscript: Value) -> buffers.Load | None:
        counter = subscript.op.index if isinstance(subscript.op, checks.WrapIndex) else subscript
        inner = counter.block.parent_op if counter.block else None
        if not isinstance(inner, flow.For) or counter is not inner.index:
            return None
        start, stop = (_load_behind(each) for each in (inner.start, inner.stop))
        if not (start and stop and start.buffer is stop.buffer and len(start.subscripts) == 1):
            return None
        if self.loop.defines(start.buffer) or not start.parent is stop.parent is self.loop.body:
            return None
        stores = (op for op in self.loop.body.walk() if isinstance(op, buffers.Store))
        if any(self.accesses.aliases.may_share_roots(op.buffer, start.buffer) for op in stores):
            return None
        first, last = (self.prover.difference(each.subscripts[0], self.loop.index) for each in (start, stop))
        if first.terms or last != first + 1:
            return None
        # It is read before the loop, so not under any test that the loop makes.
        at, extent = self.prover.affine(start.subscripts[0]), self.prover.extent_form(start.buffer, 0)
        return start if self.prover.proves(at) and self.prover.proves(extent - at - 2) else None

    # The tests.

    def hold(self, build: Rebuilder, start: Value, stop: Value) -> Value:
        tests: list[Value] = []
        for check in self.passing:
            self._run(build, check, tests)
        for pair in self.different:
            tests.append(build.compare("ne", *(self._before(build, each, tests) for each in pair)))
        if self.pivot:
            self._before(build, self.pivot[0], tests)
        return build.both(*tests, *(self._rises(build, load, start, stop) for load in self.rising))

    def pivot_index(self, build: Rebuilder) -> Value:
        assert self.pivot
        return build.apply(ints.Add, self._before(build, self.pivot[0], []), build.constant(self.pivot[1]))

    def _before(self, build: Rebuilder, value: Value, tests: list[Value]) -> Value:
        """A fixed value, worked out before the loop. It is right if the tests that this adds pass."""
        return (
            self._run(build, value.op, tests)[value.index]
            if value.op and self.loop.defines(value)
            else build.mapping[value]
        )

    def _run(self, build: Rebuilder, op: Op, tests: list[Value]) -> Sequence[Value]:
        operands = [self._before(build, each, tests) for each in op.operands]
        if not isinstance(op, Checks):
            return build.remake(op, operands)
        if isinstance(op, checks.CheckedArithmetic):
            result, overflowed = wrapped(build, op, *operands)
            tests.append(build.negate(overflowed))
            return [result]
        if isinstance(op, checks.WrapIndex):
            result = from_the_end(build, *operands)
            tests.append(build.negate(is_outside(build, result, operands[1])))
            return [result]
        tests.append(operands[0])
        return []

    def _rises(self, build: Rebuilder, load: buffers.Load, start: Value, stop: Value) -> Value:
        """Whether no item that the loop reads of this array is negative, or above the next."""
        buffer, offset = build.mapping[load.buffer], self.prover.difference(load.subscripts[0], self.loop.index)

        def compare(index: Value, carried: Sequence[Value]) -> Sequence[Value]:
            low, high = (build.load(buffer, [build.index(Affine({index: 1}) + offset + step)]) for step in (0, 1))
            return [
                build.both(
                    carried[0], build.compare("ge", low, build.constant(0, low.type)), build.compare("le", low, high)
                )
            ]

        return build.repeat(start, stop, [build.constant(1, i1)], compare)[0]


def _load_behind(bound: Value) -> buffers.Load | None:
    op = bound.op.operands[0].op if isinstance(bound.op, casts.SignExtend | casts.ZeroExtend) else bound.op
    return op if isinstance(op, buffers.Load) else None
