"""Let a loop that may raise have threads, though the caller can see its stores.

Threads take a strip of iterations at a time, and what the strip may write is copied first. If an iteration fails, the
copy is put back and the loop goes on in order, so it raises the first error with exactly the earlier stores made.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from burnish.declaring import NamedTuple
from burnish.dialects import buffers, flow, ints
from burnish.dialects.buffers import DENSE, BufferType, buffer_type
from burnish.ir import Value
from burnish.loops.threads import mapped_form
from burnish.passes.accesses import Accesses
from burnish.passes.affine import ZERO, Affine
from burnish.passes.rebuilder import Rebuilder

WORK_PER_ITEM = 8  # Cycles of the loop for each item that is copied, under which threads would not repay the copy.
STRIP_ITEMS, FEWEST_ROWS = 2**18, 64
MOST_ITEMS = 2**25  # A loop that would have to copy more at once stays on one thread.

# Runs the iterations between two indices from these carried values. It gives whether all ended, and the values then.
Attempt = Callable[[Value, Value, Sequence[Value]], Sequence[Value]]


class Footprint(NamedTuple):
    """What a loop writes of one buffer: on `axis`, if there is one, only the item at the loop's index plus `offset`."""

    buffer: Value
    axis: int | None = None
    offset: Affine = ZERO


def footprints(loop: flow.For, accesses: Accesses) -> list[Footprint] | None:
    """For each buffer that the loop writes and that it or the caller may then read, if all are at hand before it."""
    aliases, ops = accesses.aliases, loop.body.walk()
    read = {
        each for op in ops if not isinstance(op, buffers.Store) for each in op.operands if type(each.type) is BufferType
    }
    stores: dict[Value, list[buffers.Store]] = {}
    for op in ops:
        if not isinstance(op, buffers.Store) or all(map(loop.defines, aliases.roots(op.buffer))):
            continue
        if accesses.is_visible(op.buffer) or any(aliases.may_share_roots(op.buffer, each) for each in read):
            stores.setdefault(op.buffer, []).append(op)
    if any(map(loop.defines, stores)):
        return None

    def footprint(buffer: Value) -> Footprint:
        order = buffer_type(buffer).order
        for axis in order[:1] if loop.independent else order:  # A collapsed nest runs an inner axis past its end.
            offset, *others = {accesses.prover.difference(op.subscripts[axis], loop.index) for op in stores[buffer]}
            if not others and not any(map(loop.defines, offset.terms)):
                return Footprint(buffer, axis, offset)
        return Footprint(buffer)

    return list(map(footprint, stores))


def with_undo(
    build: Rebuilder,
    written: Sequence[Footprint],
    start: Value,
    count: Value,
    initial: Sequence[Value],
    spare_work: Value,
    attempt: Attempt,
) -> Sequence[Value]:
    """Attempt strips if `spare_work` repays the copies. Gives the index that is left to do, and the values there."""
    shapes = [
        [build.extent(build.mapping[each.buffer], axis) for axis in range(buffer_type(each.buffer).rank)]
        for each in written
    ]

    def items(rows: Value | int) -> Value:
        total = build.constant(0)
        for each, shape in zip(written, shapes):
            size = build.product([extent for axis, extent in enumerate(shape) if axis != each.axis])
            if each.axis is not None:
                size = build.mul(size, build.minimum(rows, shape[each.axis]))
            total = build.apply(ints.Add, total, size)
        return total

    rows = build.maximum(count, 1)
    if all(each.axis is not None for each in written):
        wanted = build.floordiv(STRIP_ITEMS // FEWEST_ROWS, build.maximum(items(1), 1))
        rows = build.minimum(rows, build.mul(build.maximum(wanted, 1), FEWEST_ROWS))

    def in_strips() -> Sequence[Value]:
        copies = []
        for each, shape in zip(written, shapes):
            layout = buffer_type(each.buffer)
            room = [build.minimum(rows, extent) if axis == each.axis else extent for axis, extent in enumerate(shape)]
            kind = BufferType(layout.element, layout.parts, layout.order, DENSE)
            copies.append(build.insert(buffers.Alloc(room, False, type=kind)).result)

        def strip(number: Value, carried: Sequence[Value]) -> Sequence[Value]:
            done = build.mul(number, rows)
            first = build.add(start, done)
            last = build.add(first, build.minimum(rows, build.sub(count, done)))

            def move(back: bool) -> Sequence[Value]:
                for each, shape, copy in zip(written, shapes, copies):
                    _move(build, each, shape, copy, (first, last), back)
                return ()

            move(False)
            ended, *totals = attempt(first, last, carried[1:])
            build.choose(ended, tuple, lambda: move(True))
            return [ended, *(build.select(ended, new, old) for new, old in zip((last, *totals), carried))]

        return build.repeat_while(0, build.ceildiv(count, rows), [start, *initial], strip)

    pays = build.compare("gt", build.floordiv(spare_work, WORK_PER_ITEM), items(count))
    fits = build.compare("le", items(rows), MOST_ITEMS)
    return build.choose(build.both(pays, fits), in_strips, lambda: [start, *initial])


def _move(
    build: Rebuilder, written: Footprint, shape: Sequence[Value], copy: Value, span: tuple[Value, Value], back: bool
) -> None:
    """Copy what the iterations in a span may write, or put it back."""
    buffer, layout = build.mapping[written.buffer], buffer_type(written.buffer)
    starts, stops = [build.constant(0)] * layout.rank, list(shape)
    if written.axis is not None:
        first, last = (build.add(bound, build.index(mapped_form(build, written.offset))) for bound in span)
        starts[written.axis], stops[written.axis] = build.maximum(first, 0), build.minimum(last, shape[written.axis])

    def nest(at: dict[int, Value]) -> Sequence[Value]:
        if len(at) < layout.rank:
            axis = layout.order[len(at)]
            return build.repeat(starts[axis], stops[axis], (), lambda index, _: nest(at | {axis: index}))
        place = [at[axis] for axis in range(layout.rank)]
        sides = (buffer, place), (copy, list(map(build.sub, place, starts)))
        (source, read), (target, write) = sides[::-1] if back else sides
        for part in range(layout.parts):
            build.store(build.load(source, read, part), target, write, part)
        return ()

    nest({})
