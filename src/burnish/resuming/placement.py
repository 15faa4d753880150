"""Which point each overflow check goes back to, and what has to be undone if there is none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from burnish import boundary, printing, signals
from burnish.declaring import NamedTuple
from burnish.dialects import buffers, checks, flow, heap, mem
from burnish.dialects.checks import Point
from burnish.dialects.core import MAX_CALL_DEPTH, Call
from burnish.dialects.host import HostCall, Poke
from burnish.ir import Block, FunctionDefinition, Op, Value
from burnish.ir.interfaces import Carries, EffectKind, own_effects
from burnish.passes import Aliases, PassContext
from burnish.specialize import Specializer

Anchor = Point | None  # None is the function's entry.


class Change(NamedTuple):
    """What an op may do that running it again would not make up for."""

    op: Op
    buffer: Value | None  # None for something outside, such as a random generator.


class Placement:
    """The effects and the overflow checks of a module's main function, as it is now."""

    def __init__(self, specializer: Specializer, context: PassContext) -> None:
        self.specializer, self.function = specializer, context.module.main
        self.aliases = Aliases.of(self.function, context)
        self._callees = [each for each in context.module if each is not self.function]
        called = [op for each in self._callees for op in each.walk()]
        too_deep = (context.target.recursion_limit or 0) > MAX_CALL_DEPTH  # The stack may end before CPython would.
        self._calls_overflow = too_deep or any(map(checks.may_overflow, called))
        self._uses_heap = any(isinstance(op, heap.Manages) for op in called)
        self.checks = [op for op in self.function.walk() if self._may_overflow(op)]
        self._in_calls = [change for each in self._callees for change in self._of_callee(each)] if self.checks else []

    def _may_overflow(self, op: Op) -> bool:
        return checks.may_overflow(op) or (self._calls_overflow and type(op) is Call)

    def _of_callee(self, function: FunctionDefinition) -> Iterator[Change]:
        aliases = Aliases(function)
        for op in function.walk():
            for change in self._changes(op) if type(op) is not Call else ():
                if change.buffer is None or not all(map(aliases.is_new, aliases.roots(change.buffer))):
                    yield change

    def _changes(self, op: Op) -> Sequence[Change]:
        if type(op) is Call:
            given = [value for value in op.operands if value.type is heap.handle or _is_buffer(value)]
            stores = any(change.buffer for change in self._in_calls)
            outside = [change for change in self._in_calls if change.buffer is None]
            return [*outside, *(Change(op, value) for value in given if stores)]
        if isinstance(op, heap.Manages) or self._callee(op) is printing.begin or self._serves_signals(op):
            return ()
        written = (effect.target for effect in own_effects(op) if effect.kind is EffectKind.WRITE)
        return [Change(op, target if target and _is_buffer(target) else None) for target in written]

    def _serves_signals(self, op: Op) -> bool:
        return self._callee(op.address.op if isinstance(op, Poke) else op) in (signals.open_gate, signals.run_handlers)

    def _callee(self, op: Op | None) -> object:
        return self.specializer.signature.objects.get(op.callee) if isinstance(op, HostCall) else None

    def _is_visible(self, change: Change) -> bool:
        if change.buffer is None or not _is_buffer(change.buffer):
            return True
        return not all(map(self.aliases.is_new, self.aliases.roots(change.buffer)))

    def _survivors(self, anchors: list[Anchor], op: Op) -> list[Anchor]:
        """Those at which all that can be seen, or that they hand over, is the same after an op."""
        if self._changes_heap(op):  # Until the call ends or is handed over, nobody outside sees that.
            anchors = [point for point in anchors if point is None]
        for change in self._changes(op) if anchors else ():
            if self._is_visible(change):
                return []
            anchors = [point for point in anchors if point is None or not self._hands_over(point, change.buffer)]
        return anchors

    def _changes_heap(self, op: Op) -> bool:
        """An allocation counts, since it may free what only a point still needs."""
        return (isinstance(op, heap.Manages) and type(op) is not heap.Unpack) or (self._uses_heap and type(op) is Call)

    def _hands_over(self, point: Point, buffer: Value | None) -> bool:
        return any(_is_buffer(value) and buffer and self.aliases.may_alias(value, buffer) for value in point.operands)

    def anchors(self, latest: bool = False) -> set[Anchor] | None:
        """The earliest place that will do for each check, or None if some check has none.

        With `latest`, only the last point that has run will do, as is so at run time.
        """
        chosen: list[list[Anchor]] = []

        def visit(block: Block, anchors: list[Anchor], threaded: bool) -> list[Anchor]:
            for op in block:
                if isinstance(op, Point):
                    anchors = [] if threaded else [op] if latest else [*anchors, op]
                elif not op.regions:
                    anchors = self._survivors(anchors, op)
                    chosen.extend([anchors[:1]] * self._may_overflow(op))
                else:
                    for inner in op.walk() if not isinstance(op, Carries) or op.repeats else ():
                        anchors = [] if latest and isinstance(inner, Point) else self._survivors(anchors, inner)
                    free = threaded or isinstance(op, mem.Split) or (isinstance(op, flow.For) and op.independent)
                    raising = () if isinstance(op, mem.Attempt) else op.regions
                    ends = [visit(each.entry, anchors, free) for each in raising]
                    anchors = [anchor for anchor in anchors if all(anchor in end for end in ends)]
            return anchors

        if self.checks:
            visit(self.function.entry, [None], False)
        return {each[0] for each in chosen} if all(chosen) else None

    def keep_points(self, wanted: set[Anchor] | None) -> bool:
        """Remove the others, and say whether there were any."""
        unwanted = [op for op in self.function.walk() if isinstance(op, Point) and op not in (wanted or ())]
        for op in unwanted:
            op.erase()
        return bool(unwanted)

    def settle(self) -> None:
        """Once no pass will move an effect or a check: the points stay if they will do, or the call is rewound."""
        anchors = self.anchors(latest=True)
        self.specializer.signature.resumes = bool(anchors and any(anchors))
        self.keep_points(anchors)  # One whose check has gone may now be in a thread, where nothing can be handed over.
        if anchors is None:
            self._plan_rewinding()

    def _plan_rewinding(self) -> None:
        """Say in the signature which inputs have to be put back before CPython can start the call again."""
        signature, parameters = self.specializer.signature, self.function.parameters  # Passes make those anew.
        inputs = {parameters[old.index]: number for old, number in self.specializer.array_inputs.items()}
        ops, top = self.function.walk(), self.checks[-1]
        while top.parent_op is not None and any(_repeats(owner) for owner in _owners(top)):
            top = top.parent_op
        written: set[int] = set()
        for op in ops[: ops.index(top) + len(top.walk())]:
            for change in filter(self._is_visible, self._changes(op)):
                if change.buffer is None:
                    if self._callee(change.op) is not printing.show:  # What was printed is not printed again.
                        signature.unrepeatable = signature.unrepeatable or op.location
                    continue
                roots = self.aliases.roots(change.buffer)
                anywhere = not _is_buffer(change.buffer) or any(map(self.aliases.is_unknown, roots))
                written.update(number for root, number in inputs.items() if anywhere or root in roots)
                if anywhere and any(_holds_arrays(getattr(each.expected, "form", ())) for each in signature.inputs):
                    signature.unrepeatable = signature.unrepeatable or op.location
        expected = {number: signature.inputs[number].expected for number in sorted(written)}
        signature.written_before_overflow = [
            number for number, each in expected.items() if isinstance(each, boundary.ArrayOf) and each.writeable
        ]


def _holds_arrays(form: boundary.Form) -> bool:
    return form[:1] == ("packed",) or any(_holds_arrays(part) for part in form if isinstance(part, tuple))


def _is_buffer(value: Value) -> bool:
    return isinstance(value.type, buffers.BufferType)


def _owners(op: Op) -> Iterator[Op]:
    while (owner := op.parent_op) is not None:
        yield (op := owner)


def _repeats(op: Op) -> bool:
    return not isinstance(op, Carries) or op.repeats
