"""`try`: the checks of one Python operation become branches that hand an exception on, instead of ending the call.

A caught exception is a record of the number of the check that failed and of its details, so it goes through joins
like any other value, and can be raised again with its first message and place.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from burnish.dialects import casts, checks, flow, host, ints
from burnish.dialects.core import Call, PureCall, Select
from burnish.ir import Block, Builder, Location, Op, Type, Value, i1, i64
from burnish.passes.simplifier import Kind
from burnish.specialize import joins
from burnish.specialize.control import Diverges, new_lists
from burnish.specialize.values import FINISHED, POISON, SPENT, Abstract, Cell, Record, Union, python_int

if TYPE_CHECKING:
    from burnish.specialize.protocols import Protocols


class Site(NamedTuple):
    """A check whose failure may be caught."""

    kind: type[BaseException]
    message: str
    details: tuple[Type, ...]
    location: Location


def attempt(cx: Protocols, action: Callable[[], Abstract]) -> tuple[Value, Abstract, Abstract]:
    """Whether the action raised, the exception if it did, and the result if it did not."""
    before, undo = cx.state, cx.checkpoint()
    with cx.inside(Block(), Kind.BRANCH) as block:
        try:
            result = action()
        except Diverges:
            result, cx.state = POISON, dict(before)
        raising = [op for op in block.walk() if _can_be_caught(cx, op, block)]
        if raising:
            _refuse_changes(cx, result, before)
            moulds = joins.moulds_of(cx, result)
            block.insert(flow.Yield(joins.flatten(cx, result, moulds), location=cx.location))
    if not raising:  # Built again in the open, where its objects and facts can stay.
        undo()
        return cx.constant(0, i1), POISON, action()

    cx.state = {cell: cx.state[cell] for cell in before}
    sites = {check: _site_of(cx, check) for check in map(_as_check, raising)}
    families = list(dict.fromkeys((site.kind, len(site.details)) for site in sites.values()))
    numbers = {
        check: (families.index((site.kind, len(site.details))), cx.sites.setdefault(site, len(cx.sites)))
        for check, site in sites.items()
    }
    count = len(block.terminator.operands)
    _Diverter(numbers, max(size for _, size in families)).divert(block)
    values = list(block.terminator.operands)
    block.terminator.erase()
    for op in block:
        op.detach()
        cx.scopes[-1].block.insert(op)
    passed, tag, *fields = values[count:]
    options = tuple(Record(kind, tuple(map(python_int, fields[: 1 + size]))) for kind, size in families)
    failed = cx.constant(1, i1) if result is POISON else cx.negate(passed)
    return failed, Union(tag, options) if options[1:] else options[0], joins.rebuild(cx, moulds, iter(values))


def raise_again(cx: Protocols, caught: Record) -> Abstract:
    number, *fields = map(cx.as_index, caught.items)
    found = [site for site in cx.sites if site.kind is caught.kind and len(site.details) == len(fields)]
    location = cx.location
    try:
        for site in found:
            cx.location = site.location
            details = [
                each if to is i64 else cx.cast(casts.Bitcast, each, to) for each, to in zip(fields, site.details)
            ]
            other = cx.constant(0, i1) if site is found[-1] else cx.compare("ne", number, cx.sites[site])
            cx.require(other, site.kind, site.message, *details)
    finally:
        cx.location = location
    raise AssertionError


def _can_be_caught(cx: Protocols, op: Op, top: Block) -> bool:
    if isinstance(op, host.HostCall | Call) and not isinstance(op, PureCall) and op.callee not in cx.harmless_calls:
        cx.refuse("this cannot be compiled inside `try`", "move it out of the `try`")
    if not isinstance(op, checks.Check | checks.WrapIndex) or op.error == checks.OVERFLOW:
        return False
    while op.parent is not top:
        owner = op.parent_op
        if not isinstance(owner, flow.If | flow.Loop):
            cx.refuse("an error in this array operation cannot be caught", "move it out of the `try`")
        op = owner
    return True


def _refuse_changes(cx: Protocols, result: Abstract, before: dict[Cell, Abstract]) -> None:
    """How far such a change had got would depend on which check failed."""
    changed = [cx.state[cell] for cell, old in before.items() if cx.state[cell] is not old]
    if new_lists([result], cx.state, before) or any(new is not FINISHED and new is not SPENT for new in changed):
        cx.refuse("changing a list or a shared variable here cannot be compiled inside `try`")


def _as_check(op: Op) -> checks.Check:
    if isinstance(op, checks.Check):
        return op
    assert isinstance(op, checks.WrapIndex) and op.parent is not None
    build = Builder(op.parent, op, op.location)
    negative = build.value(ints.Compare("lt", op.index, build.constant(0, i64)))
    wrapped = build.value(Select(negative, build.value(ints.Add(op.index, op.extent)), op.index))
    inside = build.value(ints.UnsignedCompare("lt", wrapped, op.extent))
    check = build.insert(checks.Check(inside, op.operands, op.error, op.message))
    op.replace_with([wrapped])
    return check


def _site_of(cx: Protocols, check: checks.Check) -> Site:
    kind = cx.signature.objects.get(check.error) or getattr(builtins, check.error)
    return Site(kind, check.message, tuple(detail.type for detail in check.details), check.location)


class _Diverter:
    """Makes each block also give its outcome: whether all passed, and if not a tag, a site's number and its details."""

    def __init__(self, numbers: dict[checks.Check, tuple[int, int]], detail_count: int) -> None:
        self.numbers = numbers
        self.types: list[Type] = [i1, *[i64] * (2 + detail_count)]
        self.raising: set[Op] = set()
        for check in numbers:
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
        passed, failure = check.ok, [build.constant(number, i64) for number in self.numbers[check]]
        failure += [each if each.type is i64 else build.value(casts.Bitcast(each, type=i64)) for each in check.details]
        check.erase()
        return passed, [*failure, *map(build.undefined, self.types[1 + len(failure) :])]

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
