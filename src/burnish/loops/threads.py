"""Decide whether a loop's iterations can go to several threads, and estimate how long they would take on one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from burnish.dialects import buffers, flow, host, ints
from burnish.dialects.core import Call, PureCall
from burnish.ir import Block, FunctionDefinition, Op, Value
from burnish.ir.interfaces import Checks, Pure
from burnish.loops import obstacles
from burnish.loops.cycles import CALL_COST
from burnish.loops.dependence import memory_dependence
from burnish.loops.totals import exact_totals
from burnish.passes.accesses import Accesses
from burnish.passes.affine import ZERO, Affine
from burnish.passes.manager import PassContext
from burnish.passes.rebuilder import Rebuilder
from burnish.trace import Obstacle

if TYPE_CHECKING:
    from burnish.loops.provisos import Provisos

UNKNOWN_TRIPS = 16
HEAVY_BODY = 24
PRODUCT_COST = 2000
OPS_PER_CYCLE = 4  # With vectors more, and with cache misses fewer.


def thread_obstacle(loop: flow.For, accesses: Accesses, provisos: Provisos | None = None) -> Obstacle | None:
    if loop.may_leave_early:
        return obstacles.early_exit(loop)
    ops = loop.body.walk()
    for op in ops:
        if isinstance(op, host.HostCall) or type(op) is Call:
            return obstacles.not_arithmetic(op)
    if obstacle := memory_dependence(loop, accesses, excused=provisos.excuses if provisos else None):
        return obstacle
    visible = next((op for op in ops if isinstance(op, buffers.Store) and accesses.is_visible(op.buffer)), None)
    checking = (op for op in ops if isinstance(op, Checks) and not (provisos and provisos.is_settled(op)))
    if visible and (raising := next(checking, None)):
        return obstacles.raises_after_store("may-raise", raising, visible)
    return None


def cost_of(op: Op) -> int:
    """In the units of `Pure.cost`, and without what is in its regions."""
    if isinstance(op, Pure):
        return op.cost
    return CALL_COST if isinstance(op, PureCall | buffers.Alloc) else PRODUCT_COST if op.name == "buf.product" else 1


def is_heavy(loop: flow.For) -> bool:
    """Whether even a modest number of its iterations may be worth threads."""
    ops = loop.body.walk()
    return any(isinstance(op, flow.Loop) for op in ops) or sum(map(cost_of, ops)) >= HEAVY_BODY


def privatize(function: FunctionDefinition, context: PassContext) -> bool:
    """Few functions have a scratch array, and the others do not load the pass."""
    allocations = [op for op in function.walk() if type(op) is buffers.Alloc] if _may(context, "privatize") else []
    scratch = [(op, loops) for op in allocations if (loops := _loops_around_loads(op))]
    if not scratch:
        return False
    from burnish.loops import privatizing

    return privatizing.privatize(function, context, scratch)


def _loops_around_loads(alloc: Op) -> list[flow.For]:
    """The plain loops after it, outermost first, in which it is written at the same places in each iteration."""
    users = alloc.result.users
    loads = [op for op in users if isinstance(op, buffers.Load)]
    if not loads or not all(isinstance(op, buffers.Access | buffers.Extent) for op in users):
        return []
    loops, owner = [], loads[0].parent_op
    while owner and not alloc.is_inside(owner):
        if isinstance(owner, flow.For) and not owner.independent and all(op.is_inside(owner) for op in loads):
            stores = [op for op in users if isinstance(op, buffers.Store) and op.is_inside(owner)]
            if stores and not any(owner.index in op.subscripts for op in stores) and is_heavy(owner):
                loops.append(owner)
        owner = owner.parent_op
    return loops[::-1]


def distribute(function: FunctionDefinition, context: PassContext) -> bool:
    """Few functions have a loop to distribute, and the others do not load the pass."""
    ops = function.walk() if _may(context, "distribute") else []
    loops = [op for op in ops if isinstance(op, flow.For) and not op.independent and op.step == 1]
    candidates = [loop for loop in loops if _seems_ordered(loop, context.fastmath) and is_heavy(loop)]
    if not candidates:
        return False
    from burnish.loops import distribution

    return distribution.distribute(function, context, candidates)


def _may(context: PassContext, keyword: str) -> bool:
    return context.target.threads and context.enabled("parallelize") and context.enabled(keyword)


def _seems_ordered(loop: flow.For, reassociate: bool) -> bool:
    """Whether it carries a number that is no free reduction, or stores to a place that it has looked up."""
    if any(isinstance(value.type, buffers.BufferType) for value in loop.carried):
        return False
    places = (each.op for op in loop.body.walk() if isinstance(op, buffers.Store) for each in op.subscripts)
    return None in exact_totals(loop, reassociate) or any(
        op and not op.name.startswith("index.") and op.is_inside(loop) for op in places
    )


def work_of(build: Rebuilder, loop: flow.For, accesses: Accesses) -> tuple[Value, bool]:
    """The cost of a typical iteration, and whether that is a guess. It is built from what is known before the loop."""
    guessed = []

    def times(a: Value, b: Value) -> Value:
        return build.apply(ints.Mul, a, b)

    def trips(inner: Op) -> Value:
        if not isinstance(inner, flow.For) or not (count := size(accesses.prover.difference(inner.stop, inner.start))):
            guessed.append(inner)
            return build.constant(UNKNOWN_TRIPS)
        return build.floordiv(build.maximum(count, inner.step), inner.step)

    def size(form: Affine) -> Value | None:
        if typical := _typical(form, loop, accesses):
            return build.index(mapped_form(build, typical))
        product = next(iter(form.terms)).op if len(form.terms) == 1 else None  # As in a collapsed loop over a tile.
        factors = (
            [size(accesses.prover.affine(each)) for each in product.operands]
            if type(product) is ints.ExactMul
            else [None]
        )
        return times(factors[0], factors[-1]) if factors[0] and factors[-1] else None

    def cost(block: Block) -> Value:
        plain, nested = 0, build.constant(0)
        for op in block:
            plain += cost_of(op)
            for region in op.regions:
                inner = cost(region.entry)
                nested = build.apply(ints.Add, nested, times(inner, trips(op)) if isinstance(op, flow.Loop) else inner)
        return build.apply(ints.Add, nested, build.constant(plain))

    return cost(loop.body), bool(guessed)


def mapped_form(build: Rebuilder, form: Affine) -> Affine:
    """A form over old values, in terms of the new ones."""
    total = ZERO + form.constant
    for atom, scale in form.terms.items():
        total = total.plus(build.affine(build.mapping[atom]), scale)
    return total


def _typical(count: Affine, loop: flow.For, accesses: Accesses) -> Affine | None:
    """A trip count in terms of what is known outside the loop: the most that it can be, if that is known."""
    for atom in count.terms:
        if isinstance(atom.op, ints.Min) and loop.defines(atom):  # The end of a tile, or of the last one.
            for case in atom.op.operands:
                found = count.substitute(atom, accesses.prover.affine(case))
                if not any(map(loop.defines, found.terms)):
                    return found
    most = accesses.prover.extreme(count, loop.defines, lowest=False)
    return None if most is None or most.constant > 2**20 else most
