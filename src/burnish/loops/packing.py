"""Copy the items that lanes would fetch one by one, again and again, into the order in which a vector reads them.

The copy is made before the loop that repeats the reading. If that is around the vector loop, it has all the items that
are read. If it is inside, the copy has those of one vector's lanes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from burnish.declaring import NamedTuple
from burnish.dialects import buffers, flow, ints
from burnish.dialects.buffers import DENSE, Access, BufferType, buffer_type
from burnish.ir import Op, Value
from burnish.ir.interfaces import EffectKind, all_effects
from burnish.loops.plans import Plan
from burnish.loops.promotion import may_be_missing
from burnish.passes.accesses import Accesses
from burnish.passes.affine import Affine
from burnish.passes.prover import counter_bounds
from burnish.passes.rebuilder import Rebuilder

FEWEST_READINGS = 4
ROW_MULTIPLE = 8  # Items, so that rows start where vectors do. As many rows are read side by side for the copy.


class Packing(NamedTuple):
    before: flow.Loop
    buffer: Value
    axis: int  # The one that lanes move along.
    box: tuple[tuple[Affine, Affine], ...]  # The least and the greatest subscript on each axis.


class Packed(NamedTuple):
    buffer: Value
    corner: Sequence[Value]


def plan_packing(load: Access, plan: Plan, accesses: Accesses) -> Packing | None:
    forms, prover = plan.linear[load], accesses.prover
    moving = [axis for axis, form in enumerate(forms) if plan.step(form)]
    atoms = {atom for form in forms for atom in form.terms}
    if len(moving) != 1 or plan.step(forms[moving[0]]) != 1 or plan.stretches or plan.loop is not plan.source:
        return None
    if any(atom in plan.varying and atom is not plan.loop.index for atom in atoms):
        return None
    before = _repeating_loop(load, plan, atoms, accesses)
    if before is None or may_be_missing(load.buffer):
        return None
    box, counters = [], set[Value]()
    for axis, form in enumerate(forms):
        own = [atom for atom in form.terms if before.defines(atom)]
        if len(own) > 1 or any(
            abs(form.terms[atom]) != 1 or atom in counters or atom.op or not _is_counted(atom, before, accesses)
            for atom in own
        ):
            return None
        counters.update(own)
        low, high = (prover.extreme(form, before.defines, lowest) for lowest in (True, False))
        if low is None or high is None or any(before.defines(atom) for atom in (*low.terms, *high.terms)):
            return None
        if own and not plan.varying.isdisjoint([*low.terms, *high.terms]):
            return None
        # A collapsed loop runs on into the next rows, and a test may keep a subscript from reaching its bounds.
        if not (prover.proves(low) and prover.proves(prover.extent_form(load.buffer, axis) - high - 1)):
            return None
        box.append((low, high))
    return Packing(before, load.buffer, moving[0], tuple(box))


def _repeating_loop(load: Access, plan: Plan, atoms: set[Value], accesses: Accesses) -> flow.Loop | None:
    """The outermost of the first few loops around a load that all read the same items in each iteration."""
    found, owner = None, load.parent_op
    while owner and not owner.defines(load.buffer):
        if isinstance(owner, flow.For):
            is_long = not accesses.prover.proves(
                accesses.prover.difference(owner.start, owner.stop) + FEWEST_READINGS - 1
            )
            is_plain = not owner.may_leave_early and plan.varying.isdisjoint(owner.operands[:2])
            if not is_plain or _writes(owner, load.buffer, accesses) or (found and owner.index in atoms):
                break
            repeats = is_long and owner.step == 1 and owner.index not in atoms  # One with a step goes through blocks.
            found = owner if repeats and owner is not plan.loop else found
        elif found or not owner.is_inside(plan.loop):
            break
        owner = owner.parent_op
    return found


def _writes(op: Op, buffer: Value, accesses: Accesses) -> bool:
    written = {target for kind, target in all_effects(op) if kind is EffectKind.WRITE}
    return any(not target or accesses.aliases.may_share_roots(target, buffer) for target in written)


def _is_counted(atom: Value, within: Op, accesses: Accesses) -> bool:
    """Whether it is a counter whose bounds follow from other counters, and from what is known before a loop."""
    bounds = atom.op.operands if isinstance(atom.op, ints.Min) else counter_bounds(atom)
    inner = [
        each for bound in bounds or () for each in accesses.prover.affine(bound or 0).terms if within.defines(each)
    ]
    return bool(bounds) and all(_is_counted(each, within, accesses) for each in inner)


def pack(build: Rebuilder, packing: Packing, bound: Callable[[Affine, bool], Value], fewest: int) -> Packed:
    """`bound(form, is_greatest)` gives the value of one side of the box. No vector reads under `fewest` lanes."""
    source, along = build.mapping[packing.buffer], packing.axis
    layout = buffer_type(source)
    corner = [bound(low, False) for low, _ in packing.box]
    ends = [build.add(bound(high, True), 1) for _, high in packing.box]
    sizes = [build.maximum(build.sub(end, low), 0) for end, low in zip(ends, corner)]
    kind = BufferType(layout.element, layout.parts, (*(axis for axis in layout.order if axis != along), along), DENSE)
    is_read = build.compare("ge", sizes[along], fewest)
    (copy,) = build.choose(
        is_read, lambda: [_copied(build, source, corner, sizes, kind)], lambda: [build.undefined(kind)]
    )
    return Packed(copy, corner)


def _copied(build: Rebuilder, source: Value, corner: Sequence[Value], sizes: list[Value], kind: BufferType) -> Value:
    (*others, along), shape = kind.order, list(sizes)
    shape[along] = build.apply(ints.And, build.add(sizes[along], ROW_MULTIPLE - 1), build.constant(-ROW_MULTIPLE))
    copy = build.insert(buffers.Alloc(shape, False, type=kind)).result

    def cover(spans: Sequence[tuple[int, Value, Value]], place: dict[int, Value]) -> Sequence[Value]:
        if spans:
            (axis, start, stop), rest = spans[0], spans[1:]
            return build.repeat(start, stop, (), lambda index, _: cover(rest, place | {axis: index}))
        here = [place[axis] for axis in range(kind.rank)]
        for part in range(kind.parts):
            build.store(build.load(source, list(map(build.add, corner, here)), part), copy, here, part)
        return ()

    def band(first: Value, _: object) -> Sequence[Value]:
        rows = along, first, build.minimum(build.add(first, 2 * ROW_MULTIPLE), sizes[along])
        return cover([*((axis, build.constant(0), sizes[axis]) for axis in others), rows], {})

    build.repeat(0, sizes[along], (), band, 2 * ROW_MULTIPLE)
    return copy
