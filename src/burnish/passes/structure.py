"""Turn a reducible CFG into nested `flow.if` and loop regions, copying no code.

Each block goes where its dominator put it, as in Ramsey's "Beyond Relooper" (2022). There are no labelled exits: a
region that may leave for several places yields a selector, and the code after it asks which was meant.
A block from which every path raises stays inside its loop, so raising does not make a loop one with two exits.
It recurses once for each level of nesting in the result. To keep that low, a long chain of branches is cut into
sections, each of which is left as a loop is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from burnish.declaring import dataclass, field
from burnish.dialects import flow, ints
from burnish.dialects.cf import BranchOp, CondBranchOp, Unreachable
from burnish.dialects.core import Return
from burnish.ir import Block, Builder, FunctionDefinition, InvalidIR, Op, Value, clone_op, i1, i64
from burnish.ir.interfaces import Branches
from burnish.passes.cfg import Dominators, natural_loops, reverse_postorder

SECTION_DEPTH = 32


@dataclass(eq=False, repr=False)
class Pending:
    """Jumps that have been decided on but not yet taken. With no targets, control does not get here."""

    targets: list[Block] = field(default_factory=list)
    selector: Value | None = None  # The number of the target, where there are several.
    # What the targets' arguments will be, and the values that leave a loop, by their names in the CFG.
    bindings: dict[Value, Value] = field(default_factory=dict)


def structured(function: FunctionDefinition) -> FunctionDefinition:
    """The same function with one block. The original may have blocks split."""
    if len(function.blocks) == 1:
        return function
    return _Structurer(function).result


class _Structurer:
    def __init__(self, function: FunctionDefinition) -> None:
        iterating = [_isolate_header(block) for block in function.blocks[:] if isinstance(block.last, flow.Iterates)]
        self.order = reverse_postorder(function.body)
        self.exit = Block(function.result_types)
        self.number = {block: index for index, block in enumerate([*self.order, self.exit])}
        self.dominators = Dominators(function.body)
        self.loops = {header: {header} for header in iterating} | natural_loops(function.body)
        self.sections = self._sections() if len(self.order) > 4 * SECTION_DEPTH else {}
        self.loops |= self.sections
        self._place(function)

        self.result = FunctionDefinition(function.name, (), function.result_types)
        self.result.allocations = function.allocations
        self.mapping = {old: self.result.entry.add_argument(old.type, old.name) for old in function.parameters}
        self.open_loops: list[Block] = []
        build = Builder(self.result.entry)
        pending = self.tree(function.entry, build)
        build.insert(Return(self.values(pending, self.exit.arguments, build)))

    def _sections(self) -> dict[Block, set[Block]]:
        """The first block of each, and those that it dominates and that come before every cut."""
        innermost: dict[Block, Block] = {}
        for header in sorted(self.loops, key=self.number.__getitem__):
            innermost |= dict.fromkeys(self.loops[header], header)
        chains: dict[Block, tuple[Block, int]] = {self.order[0]: (self.order[0], 0)}
        cuts: dict[Block, list[Block]] = {}
        for block in self.order[1:]:
            dominator = self.dominators.immediate[block]
            start, depth = chains[dominator]
            if dominator in self.loops or innermost.get(block) is not innermost.get(start):
                start, depth = block, 0
            elif depth >= SECTION_DEPTH and isinstance(block.last, CondBranchOp):
                cuts.setdefault(start, []).append(block)
                start, depth = block, 0
            chains[block] = start, depth + isinstance(block.last, CondBranchOp)
        sections = {}
        for start, later in cuts.items():
            after, members = set(later), set()
            for block in self.order[self.number[start] :]:
                if block in after:
                    after.update(block.successors)
                elif self.dominators.dominates(start, block):
                    members.add(block)
            sections[start] = members
        return sections

    def _place(self, function: FunctionDefinition) -> None:
        """Decide which blocks follow which, and which values leave each loop."""
        returns: set[Block] = set()  # Blocks from which a return or a back edge can be reached.
        forward: dict[Block, list[Block]] = {block: [] for block in self.order}  # The sources of its forward edges.
        for block in reversed(self.order):
            for successor in block.successors:
                backward = self.number[successor] <= self.number[block]
                if backward and not self.dominators.dominates(successor, block):
                    raise InvalidIR("the control flow is irreducible", block.last)
                forward[successor] += [] if backward else [block]
                if backward or successor in returns:
                    returns.add(block)
            if isinstance(block.last, Return):
                returns.add(block)

        self.after_block: dict[Block, list[Block]] = {block: [] for block in self.order}
        self.after_loop: dict[Block, list[Block]] = {header: [] for header in self.loops}
        self.inline: set[Block] = set()
        inside: dict[Block, tuple[Block, ...]] = {function.entry: ()}  # The loops around a block, outermost first.
        for block in self.order[1:]:
            dominator = self.dominators.immediate[block]
            around = inside[dominator]
            left = [header for header in around if block not in self.loops[header]]
            if block not in returns:
                left = [
                    header
                    for header in left
                    if any(header not in inside[source] for source in forward[block])
                    or self._exhausts_to(header, block)
                ]
            if left:
                self.after_loop[left[0]].append(block)
                around = around[: around.index(left[0])]
            elif len(forward[block]) == 1 and _is_arm(block, dominator, returns):
                self.inline.add(block)
            else:
                self.after_block[dominator].append(block)
            inside[block] = (*around, block) if block in self.loops else around
        self.inside = inside

        self.escaping: dict[Block, dict[Value, None]] = {header: {} for header in self.loops}
        for block in self.order:
            for op in block.walk():
                for value in op.operands:
                    for header in inside.get(value.defining_block, ()):  # type: ignore[arg-type]
                        if header not in inside[block]:
                            self.escaping[header][value] = None

    def _exhausts_to(self, header: Block, block: Block) -> bool:
        """Whether `block` can come after the last item of a loop, and so cannot be inside it."""
        if not isinstance(header.last, flow.Iterates):
            return False
        seen, work = set(), [header.successors[1]]
        while work:
            current = work.pop()
            if current not in seen and self.number[header] < self.number[current] <= self.number[block]:
                seen.add(current)
                work.extend(current.successors)
        return block in seen

    def tree(self, block: Block, build: Builder) -> Pending:
        """Emit a block and all that it dominates. Straight-line successors take no stack."""
        waiting: list[Block] = []
        while True:
            if block in self.loops:
                pending = (self.section if block in self.sections else self.loop)(block, build)
                waiting += reversed(self.after_loop[block])
            else:
                pending = self.contents(block, build)
                waiting += reversed(self.after_block[block])
            while waiting and pending.targets != [waiting[-1]]:
                follower = waiting.pop()
                pending = self.take(pending, follower, partial(self.tree, follower), build)
            if not waiting:
                return pending
            block = waiting.pop()
            self.arrive(pending, block.arguments)

    def contents(self, block: Block, build: Builder) -> Pending:
        last = block.terminator
        for op in block:
            if op is not last:
                build.insert(clone_op(op, self.mapping))
        build.location = last.location
        if isinstance(last, Return):
            return Pending([self.exit], None, dict(zip(self.exit.arguments, self.mapped(last.operands))))
        if isinstance(last, BranchOp):
            return self.edge(last, 0, build)
        if isinstance(last, CondBranchOp):
            condition = self.mapping[last.condition]
            return self.choose(condition, partial(self.edge, last, 0), partial(self.edge, last, 1), build)
        if not isinstance(last, Unreachable):
            raise InvalidIR("cannot be structured", last)
        return Pending()

    def edge(self, branch: Branches, index: int, build: Builder) -> Pending:
        target, source = branch.successors[index], branch.parent
        assert source is not None
        bindings = dict(zip(target.arguments, self.mapped(branch.successor_operands(index))))
        if target in self.inline and target not in self.open_loops:
            self.mapping.update(bindings)
            return self.tree(target, build)
        for header in self.open_loops:
            if header not in self.inside[target]:
                for value in self.escaping[header]:
                    if self.dominators.dominates(value.defining_block, source):  # type: ignore[arg-type]
                        bindings.setdefault(value, self.mapping[value])
        return Pending([target], None, bindings)

    def take(self, pending: Pending, target: Block, emit: Callable[[Builder], Pending], build: Builder) -> Pending:
        """Run `emit` if the pending jump is to `target`, and otherwise leave that jump pending."""
        if target not in pending.targets:
            return pending
        self.arrive(pending, target.arguments)
        others = [other for other in pending.targets if other is not target]
        if not others:
            return emit(build)
        rest = Pending(others, pending.selector if len(others) > 1 else None, self.needed(pending.bindings, others))
        return self.choose(self.goes_to(pending, target, build), emit, lambda _: rest, build)

    def arrive(self, pending: Pending, names: Iterable[Value]) -> None:
        """Only these names: a binding that is meant for another target is undefined on the way to this one."""
        self.mapping.update((name, pending.bindings[name]) for name in names if name in pending.bindings)

    def needed(self, bindings: dict[Value, Value], targets: Sequence[Block]) -> dict[Value, Value]:
        """The bindings that still matter to these targets."""
        leaving = [
            self.escaping[header]
            for header in self.open_loops
            if any(header not in self.inside.get(target, ()) for target in targets)
        ]
        return {
            name: value
            for name, value in bindings.items()
            if name.block in targets or any(name in escaping for escaping in leaving)
        }

    def choose(
        self,
        condition: Value,
        if_true: Callable[[Builder], Pending],
        if_false: Callable[[Builder], Pending],
        build: Builder,
    ) -> Pending:
        op = build.insert(flow.If(condition))
        builders = [Builder(region.append(Block()), None, op.location) for region in op.regions]
        arms = [if_true(builders[0]), if_false(builders[1])]
        targets = list(dict.fromkeys(arms[0].targets + arms[1].targets))
        names = list(arms[0].bindings | arms[1].bindings)
        for arm, inner in zip(arms, builders):
            selector = [self.selector(arm, inner)] if len(targets) > 1 else []
            inner.insert(flow.Yield([*self.values(arm, names, inner), *selector]))
        bindings = {name: op.add_result(name.type) for name in names}
        return Pending(targets, op.add_result(i64) if len(targets) > 1 else None, bindings)

    def section(self, start: Block, build: Builder) -> Pending:
        self.open_loops.append(start)
        pending = self.contents(start, build)
        for follower in self.after_block[start]:
            pending = self.take(pending, follower, partial(self.tree, follower), build)
        self.open_loops.pop()
        self.arrive(pending, self.escaping[start])
        return Pending(pending.targets, pending.selector, self.needed(pending.bindings, pending.targets))

    def loop(self, header: Block, build: Builder) -> Pending:
        last = header.terminator
        initial = self.mapped(header.arguments)
        body = Block()
        inner = Builder(body, None, last.location)
        if isinstance(last, flow.Iterates):
            self.mapping[last.operands[1]] = body.add_argument(last.operands[1].type)
        for argument in header.arguments:
            self.mapping[argument] = body.add_argument(argument.type, argument.name)
        self.open_loops.append(header)
        pending = self.edge(last, 0, inner) if isinstance(last, flow.Iterates) else self.contents(header, inner)
        for follower in self.after_block[header]:
            pending = self.take(pending, follower, partial(self.tree, follower), inner)
        self.open_loops.pop()

        targets = [target for target in pending.targets if target is not header]
        extra = [name for name in pending.bindings if name.block is not header]
        names = header.arguments + extra
        following = self.values(pending, names, inner)
        initial += [build.undefined(name.type) for name in extra]
        if isinstance(last, flow.Iterates):
            targets.append(header)  # Still meaning to go round again, when the items have run out.
        if len(targets) > 1:
            following.append(self.selector(pending, inner))
            initial.append(build.constant(self.number[header], i64))
        for value in initial[len(header.arguments) :]:
            body.add_argument(value.type)
        inner.insert(flow.Continue(self.goes_to(pending, header, inner), following))

        types = [value.type for value in initial]
        op: Op
        if isinstance(last, flow.Iterates):
            op = last.loop.create([self.mapping[last.operands[0]], *initial], types, (), last.location)
        else:
            op = flow.While.create(initial, types, (), last.location)
        build.insert(op).regions[0].append(body)
        bindings = dict(zip(names, op.results))
        pending = Pending(targets, op.results[-1] if len(targets) > 1 else None, bindings)
        self.arrive(pending, self.escaping[header])
        if isinstance(last, flow.Iterates):
            return self.take(pending, header, partial(self.edge, last, 1), build)
        return Pending(targets, pending.selector, self.needed(bindings, targets))

    def mapped(self, values: Iterable[Value]) -> list[Value]:
        return [self.mapping.get(value, value) for value in values]

    def values(self, pending: Pending, names: Iterable[Value], build: Builder) -> list[Value]:
        return [pending.bindings.get(name) or build.undefined(name.type) for name in names]

    def selector(self, pending: Pending, build: Builder) -> Value:
        if not pending.targets:
            return build.undefined(i64)
        return pending.selector or build.constant(self.number[pending.targets[0]], i64)

    def goes_to(self, pending: Pending, target: Block, build: Builder) -> Value:
        if pending.selector is None or target not in pending.targets:
            return build.constant(int(target in pending.targets), i1)
        return build.value(ints.Compare("eq", pending.selector, build.constant(self.number[target], i64)))


def _is_arm(block: Block, source: Block, returns: set[Block]) -> bool:
    """Whether a block nests inside the only branch to it. What comes after a jump, or after an `assert`, need not."""
    if isinstance(source.last, CondBranchOp):
        return block not in returns or returns.issuperset(source.successors)
    return not isinstance(source.last, BranchOp)


def _isolate_header(block: Block) -> Block:
    """Give a loop over items a header of its own. One whose body never repeats may have been merged upwards."""
    last = block.terminator
    item = last.prev
    assert item is not None and block.parent is not None
    if block.first is item:
        return block
    header = block.parent.append(Block())
    for op in (item, last):
        op.detach()
        header.insert(op)
    block.insert(BranchOp(header, (), location=last.location))
    return header
