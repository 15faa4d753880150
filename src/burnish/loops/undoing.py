"""Let a loop that may raise have threads, though the caller can see its stores.

The arrays that it writes are copied first. If any iteration fails they are put back, and the loop runs again in order,
so it raises the first error with exactly the earlier stores made.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from burnish.dialects import buffers, flow, ints
from burnish.dialects.buffers import DENSE, BufferType, buffer_type
from burnish.ir import Value, i1
from burnish.passes.accesses import Accesses
from burnish.passes.rebuilder import Rebuilder

WORK_PER_ITEM = 8  # Cycles of the loop for each item that is copied, under which threads would not repay the copy.


def visible_targets(loop: flow.For, accesses: Accesses) -> list[Value] | None:
    """The buffers of the caller's that the loop writes, if all are at hand before it."""
    stores = [op for op in loop.body.walk() if isinstance(op, buffers.Store) and accesses.is_visible(op.buffer)]
    targets = list(dict.fromkeys(store.buffer for store in stores))
    return None if any(map(loop.defines, targets)) else targets


def with_undo(
    build: Rebuilder, targets: Sequence[Value], work: Value, least_work: int, attempt: Callable[[], Value]
) -> Value:
    """Make the attempt if the work is worth it. It gives whether it succeeded, and so does this."""
    shapes = [[build.extent(each, axis) for axis in range(buffer_type(each).rank)] for each in targets]
    threshold = build.constant(least_work)
    for shape in shapes:
        cost = build.apply(ints.Mul, build.product(shape), build.constant(WORK_PER_ITEM))
        threshold = build.apply(ints.Add, threshold, cost)

    def guarded() -> Sequence[Value]:
        copies = []
        for target, shape in zip(targets, shapes):
            layout = buffer_type(target)
            kind = BufferType(layout.element, layout.parts, layout.order, DENSE)
            copies.append(build.insert(buffers.Alloc(shape, False, type=kind)).result)
            _copy(build, target, copies[-1], shape, {})

        def put_back() -> Sequence[Value]:
            for target, copy, shape in zip(targets, copies, shapes):
                _copy(build, copy, target, shape, {})
            return ()

        succeeded = attempt()
        build.choose(succeeded, tuple, put_back)
        return [succeeded]

    return build.choose(build.compare("ge", work, threshold), guarded, lambda: [build.constant(0, i1)])[0]


def _copy(
    build: Rebuilder, source: Value, target: Value, shape: Sequence[Value], at: dict[int, Value]
) -> Sequence[Value]:
    layout = buffer_type(source)
    if len(at) < layout.rank:
        axis = layout.order[len(at)]
        return build.repeat(
            0, shape[axis], (), lambda index, _: _copy(build, source, target, shape, at | {axis: index})
        )
    subscripts = [at[axis] for axis in range(layout.rank)]
    for part in range(layout.parts):
        build.store(build.load(source, subscripts, part), target, subscripts, part)
    return ()
