"""Turn the checks in a block into ways out of it, which hand values on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from burnish.declaring import NamedTuple
from burnish.dialects import checks, flow
from burnish.ir import Block, Builder, Op, Type, Value, i1, i64


class Failure(NamedTuple):
    family: int  # Those of one family hand on values of the same types.
    details: Sequence[Value]


def divert(block: Block, failures: Mapping[Op, Failure]) -> tuple[list[Value], Value, Value, dict[int, list[Value]]]:
    """Take the block's terminator away, and give what now stands for its operands, whether every check has passed, the
    family of the one that has not, and the details for each family.
    """
    count = len(block.terminator.operands)
    diverter = _Diverter(failures)
    diverter.divert(block)
    values = list(block.terminator.operands)
    block.terminator.erase()
    outcome = values[count:]
    details = {family: [outcome[slot] for slot in slots] for family, slots in diverter.slots.items()}
    return values[:count], outcome[0], outcome[1], details


class _Diverter:
    """Makes each block also give its outcome: whether all passed, and if not a family and its details."""

    def __init__(self, failures: Mapping[Op, Failure]) -> None:
        self.failures = failures
        self.types: list[Type] = [i1, i64]
        self.slots: dict[int, list[int]] = {}  # Families share them.
        self.raising: set[Op] = set()
        for check, (family, details) in failures.items():
            self.slots[family] = used = []
            for detail in details:
                free = [at for at, kind in enumerate(self.types) if at > 1 and kind is detail.type and at not in used]
                used.append(free[0] if free else len(self.types))
                self.types += [] if free else [detail.type]
            op: Op | None = check
            while op is not None and op not in self.raising:
                self.raising.add(op)
                op = op.parent_op

    def divert(self, block: Block) -> None:
        while (op := next((op for op in block if op in self.raising), None)) is not None:
            block = self._split(block, op)
        last = block.terminator
        for value in self._success(Builder(block, last, last.location)):
            last.insert_operand(len(last.operands), value)

    def _success(self, build: Builder) -> list[Value]:
        return [build.constant(1, i1), *map(build.undefined, self.types[1:])]

    def _split(self, block: Block, op: Op) -> Block:
        """Make what follows an op run only if that passed, and give the block that now holds it."""
        last, rest, skipped = block.terminator, Block(), Block()
        kind, types = type(last), [value.type for value in last.operands]
        while (follower := op.next) is not last and follower is not None:
            follower.detach()
            rest.insert(follower)
        rest.insert(flow.Yield(last.operands, location=op.location))
        last.erase()

        build = Builder(skipped, None, op.location)
        unused = [build.undefined(type) for type in types]
        if kind is flow.Continue:
            unused[0] = build.constant(0, i1)
        passed, failure = self._fail(op, build) if isinstance(op, checks.Check) else self._descend(op)
        build.insert(flow.Yield([*unused, build.constant(0, i1), *failure]))
        branch = flow.If.create((passed,), [*types, *self.types], (), op.location)
        branch.regions[0].append(rest)
        branch.regions[1].append(skipped)
        block.insert(branch)
        block.insert(kind.create(branch.results, (), (), op.location))
        return rest

    def _fail(self, check: checks.Check, build: Builder) -> tuple[Value, Sequence[Value]]:
        passed, (family, details) = check.ok, self.failures[check]
        check.erase()
        filled = {1: build.constant(family, i64)} | dict(zip(self.slots[family], details))
        return passed, [filled.get(at) or build.undefined(self.types[at]) for at in range(1, len(self.types))]

    def _descend(self, op: Op) -> tuple[Value, Sequence[Value]]:
        for region in op.regions:
            self.divert(region.entry)
        if isinstance(op, flow.Loop):
            assert op.parent is not None
            for value in self._success(Builder(op.parent, op, op.location)):
                op.insert_operand(len(op.operands), value)
                op.body.add_argument(value.type)
            if isinstance(op, flow.For):
                op.attrs = (op.step, False, *op.attrs[2:])  # It can stop early now, so its order matters.
        passed, *failure = map(op.add_result, self.types)
        return passed, failure
