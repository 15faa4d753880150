"""Run neighbouring statements over one box as one loop, where they touch the same data.

This takes the cases that inlining a producer cannot: a result that is kept, used twice or updated in place. What one
statement stores and the next loads then stays in a register, and a temporary that nothing else reads goes away.
"""

from __future__ import annotations

from functools import cache
from itertools import dropwhile, takewhile

from burnish.dialects import arrays, buffers, checks, flow, ints
from burnish.dialects.buffers import Access, buffer_type
from burnish.ir import Block, Builder, Op, Rewriter, Value, i64
from burnish.ir.builder import SomeOp
from burnish.ir.interfaces import Pure
from burnish.passes.accesses import Accesses, unshaped
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext

MAX_OPS = 400  # Past this, the registers are the bottleneck.


def merge_siblings(block: Block, accesses: Accesses, context: PassContext) -> None:
    previous: list[arrays.Nest] = []  # The statements that nothing stands between.
    are_new = True  # Whether they only make new arrays, which an error would discard.
    total: arrays.Reduce | None = None
    for op in block:
        if isinstance(op, arrays.Reduce) and not op.kept:
            if total and _can_share_pass(total, op, accesses):
                context.fired("fuse", op, "sibling-reductions")
                op = one_pass(total, op)
            total = op
        elif not isinstance(op, Pure) or (total and any(value.op is total for value in op.operands)):
            total = None
        if isinstance(op, arrays.Map | arrays.Each):
            are_new = (are_new or not previous) and isinstance(op, arrays.Map)
            while previous and _can_merge(previous[-1], op, accesses):
                context.fired("fuse", op, "sibling-statements")
                op = _merged(previous.pop(), op)
                _merge_branches(op.body, accesses)
            previous.append(op)
        elif not (isinstance(op, Pure | buffers.Alloc) or (are_new and is_plain_check(op))):
            previous = []
            for region in () if isinstance(op, arrays.Nest) else op.regions:
                merge_siblings(region.entry, accesses, context)


def is_plain_check(op: Op) -> bool:
    return type(op) is checks.Check or isinstance(op, checks.WrapIndex | checks.CheckedArithmetic)


def _same_box(first: arrays.Nest, second: arrays.Nest, accesses: Accesses) -> bool:
    affine = accesses.prover.affine
    return first.order == second.order and list(map(affine, first.box)) == list(map(affine, second.box))


def _can_share_pass(first: arrays.Reduce, second: arrays.Reduce, accesses: Accesses) -> bool:
    if first.kind != second.kind or not _same_box(first, second, accesses):
        return False
    read = [{op.buffer for op in nest.body.walk() if isinstance(op, Access)} for nest in (first, second)]
    needs_first = any(user.is_inside(second) for result in first.results for user in result.users)
    return bool(read[0] & read[1]) and not needs_first


def one_pass(first: Op, second: SomeOp) -> SomeOp:
    """Have the second of two reductions give the first one's results too, after its own."""
    body = second.regions[0].entry
    end = body.terminator
    for result, item in zip(first.results, Rewriter(second).splice(first.regions[0].entry, body.arguments, end)):
        end.insert_operand(len(end.operands), item)
        result.replace_uses(second.add_result(result.type))
    first.erase()
    return second


def _can_merge(first: arrays.Nest, second: arrays.Nest, accesses: Accesses) -> bool:
    affine = accesses.prover.affine
    if not _same_box(first, second, accesses):
        return False
    ops = first.body.walk(), second.body.walk()
    if sum(map(len, ops)) > MAX_OPS or any(isinstance(op, flow.Loop | arrays.Nest) for each in ops for op in each):
        return False

    def stays(form: Affine) -> bool:
        return not any(map(first.defines, form.terms))

    @cache
    def place(access: Access) -> list[Affine]:
        """The subscripts, in terms of the first nest's indices."""
        forms = list(map(affine, access.subscripts))
        for own, other in zip(second.body.arguments, first.body.arguments):
            forms = [form.substitute(own, affine(other)) for form in forms]
        return forms

    earlier, later = ([op for op in each if isinstance(op, Access)] for each in ops)
    related = False
    for b in later:
        if first.results and accesses.aliases.may_alias(first.result, b.buffer):
            if b.buffer is not first.result or place(b) != list(map(affine, first.body.arguments)):
                return False
            related = True
        for a in earlier:
            same = unshaped(a.buffer) is unshaped(b.buffer) and place(a) == place(b)
            related |= same
            if buffers.Store in (type(a), type(b)) and accesses.aliases.may_alias(a.buffer, b.buffer):
                is_apart = any(x != y and x.terms == y.terms and stays(x) for x, y in zip(place(a), place(b)))
                if not ((same or is_apart) and accesses.comparable(a, b)):
                    return False
    return related


def _merged(first: arrays.Nest, second: arrays.Nest) -> arrays.Nest:
    first, second = as_each(first), as_each(second)
    assert second.body.first is not None
    Rewriter(second).splice(first.body, second.body.arguments, second.body.first)
    second.location = first.location
    first.erase()
    return second


def _merge_branches(body: Block, accesses: Accesses) -> None:
    """Statements that leave out the same border go under one test, where they can share what they compute."""
    branches = [op for op in body if isinstance(op, flow.If)]
    if len(branches) < 2 or not _same_test(branches[-2].condition_value, branches[-1].condition_value, accesses):
        return
    first, second = branches[-2:]
    between = list(takewhile(lambda op: op is not second, dropwhile(lambda op: op is not first, body)))[1:]
    stores = [op for op in between if isinstance(op, buffers.Store)]
    others = [op for op in between if not isinstance(op, buffers.Store)]
    if not all(isinstance(op, Pure) for op in others) or any(
        user not in stores for each in first.results for user in each.users
    ):
        return
    for access in (op for op in second.walk() if isinstance(op, Access)):
        if any(accesses.aliases.may_alias(access.buffer, store.buffer) for store in stores):
            return
    for op in others:
        op.detach()
        body.insert(op, first)
    for ours, theirs in zip(first.regions, second.regions):
        end = ours.entry.terminator
        for value in Rewriter(end).splice(theirs.entry, (), end):
            end.insert_operand(len(end.operands), value)
    second.replace_with([first.add_result(result.type) for result in second.results])


def _same_test(a: Value, b: Value, accesses: Accesses) -> bool:
    x, y = a.op, b.op
    if isinstance(x, ints.And) and isinstance(y, ints.And):
        return all(_same_test(*pair, accesses) for pair in zip(x.operands, y.operands))
    if type(x) is ints.Compare and type(y) is ints.Compare and x.predicate == y.predicate:
        return x.lhs.type is i64 and accesses.prover.difference(*x.operands) == accesses.prover.difference(*y.operands)
    return a is b


def as_each(nest: arrays.Nest) -> arrays.Nest:
    """Replace a map by an allocation and the stores that fill it."""
    if not isinstance(nest, arrays.Map):
        return nest
    build = Rewriter(nest)
    buffer = allocate_for(nest, build)
    each = build.insert(arrays.Each(nest.box, nest.order))
    body = each.regions[0].append(nest.regions[0].blocks.pop())
    parts = list(body.terminator.operands)
    body.terminator.erase()
    fill(body, buffer, parts, nest)
    nest.erase()
    return each


def allocate_for(nest: arrays.Nest, build: Builder) -> Value:
    """An empty buffer that takes the place of a nest's result."""
    layout = buffer_type(nest.result)
    buffer = build.value(buffers.Alloc(nest.box[: layout.rank], False, type=layout, location=nest.location))
    buffer.name = nest.result.name
    nest.result.replace_uses(buffer)
    return buffer


def fill(body: Block, buffer: Value, parts: list[Value], source: Op) -> None:
    """End a nest's body by storing an item at its indices."""
    build = Builder(body, None, source.location)
    for part, value in enumerate(parts):
        build.insert(buffers.Store(buffer, part, 0, 1, value, body.arguments))
    build.insert(flow.Yield(()))
