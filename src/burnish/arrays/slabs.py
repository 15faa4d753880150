"""Put a group of statements into a loop over slabs, and shrink what only they use to the size of one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from burnish.arrays.building import Indexer, Tuner, shift_index
from burnish.arrays.siblings import allocate_for, as_each
from burnish.arrays.tiling import Group, Tiler, is_total
from burnish.dialects import arrays, buffers
from burnish.dialects.buffers import DENSE, BufferType, buffer_type
from burnish.ir import Op, Rewriter, Value

# The items of one statement that make a slab: what fits the first cache, as whole lines if the items are far apart.
SLAB_ITEMS, STRIDED_SLAB_ITEMS = 2048, 32
ROW_SLAB_ITEMS = 128  # Of a loop over rows: enough of each for the hardware to fetch ahead.
FEW_SLABS, BAND = 32, 8  # Where no wide rows are passed on, slabs are larger, in bands that products take at once.
MOST_TOTALS = 128  # Slabs with a total each. So few fit on the stack, and are added up by a plain loop.


def cut_into_slabs(group: Group, tiler: Tiler) -> None:
    depth, first = group.depth, group.nests[0]
    outside = Indexer.after_op(group.ops[-1], group.ops[0].location)
    extents = [first.box[axis] for axis in tiler.axes(first)[:depth]]
    height = _height(group, tiler, extents[-1], Tuner(outside.block, outside.before, outside.location))
    slabs = outside.ceildiv(extents[-1], height)
    if totals := [nest for nest in group.nests if is_total(nest)]:
        slabs = outside.minimum(slabs, MOST_TOTALS)
    partials = {total: room_for_totals(outside, total, [outside.index(MOST_TOTALS)]) for total in totals}
    inside = {op for each in group.ops for op in each.walk()}
    made = [nest.result for nest in group.nests if nest.results and nest not in partials]
    scratch = [buffer for buffer in _scratch_of(group, tiler) if inside.issuperset(buffer.users)]
    local = {*scratch, *(buffer for buffer in made if inside.issuperset(buffer.users))}
    places = {nest: (tiler.axes(nest)[:depth], tiler.touches(nest)) for nest in group.nests}

    indices, build = outside.nest(arrays.Each([*extents[:-1], slabs], tuple(range(depth))))
    starts = [*indices[:-1], build.mul(indices[-1], height)]
    lengths = [*[build.index(1)] * (depth - 1), build.minimum(height, build.sub(extents[-1], starts[-1]))]
    rows_of: dict[Value, list[int]] = {}
    for nest, (axes, touches) in places.items():
        for level, (axis, start) in enumerate(zip(axes, starts)):
            shift_index(nest, axis, start)
            for access, rows in touches:
                if access.buffer in local:
                    rows_of[access.buffer] = [row[0] for row in rows[:depth] if row]
                    at = len(access.operands) - len(access.subscripts) + rows_of[access.buffer][level]
                    access.set_operand(at, nest.body.arguments[axis])
    for buffer in scratch:
        _shrink(buffer, dict(zip(rows_of[buffer], lengths)), bool(group.looped), build)
    for nest in group.looped:
        _resize(nest, places[nest][0], lengths)
    for op in group.ops:
        if not isinstance(op, arrays.Nest):
            build.take(op)
            continue
        axes, is_needed_whole = places[op][0], op not in partials and not local.issuperset(op.results)
        whole = allocate_for(op, Rewriter(op)) if is_needed_whole and isinstance(op, arrays.Reduce) else None
        if is_needed_whole and isinstance(op, arrays.Map):
            op = _stored(op, dict(zip(axes, starts)))
        _resize(op, axes, lengths)
        build.take(op)
        if whole:
            Indexer.after_op(op).copy_items(
                op.result, whole, op.box[: buffer_type(whole).rank], dict(zip(axes, starts))
            )
        elif op in partials:
            add_up_totals(outside, op, partials[op], [], slabs)
            for result, buffer in zip(op.results, partials[op]):
                build.store_item([result], buffer, indices)
    for op in group.later:
        outside.take(op)


def _height(group: Group, tiler: Tiler, rows: Value, build: Tuner) -> Value:
    """The rows of a slab. They follow from the extents alone, since the rounding of totals depends on them."""
    widths = []  # Extents that vary within the group are left out.
    for nest in group.looped or group.nests:
        inner = [extent for axis, extent in enumerate(nest.box) if axis not in tiler.axes(nest)[: group.depth]]
        inner = [extent for extent in inner if extent.constant != 1 and not any(op.defines(extent) for op in group.ops)]
        widths += [build.product(inner)] if inner else []
    is_strided = any(map(tiler.is_strided, group.looped))
    items = STRIDED_SLAB_ITEMS if is_strided else ROW_SLAB_ITEMS if group.looped else SLAB_ITEMS
    height = build.greatest(build.floordiv(items, reduce(build.greatest, widths, build.index(1))), 1)
    if widths and not group.looped and not _passes_wide_rows(group):
        if len(widths) == 1:
            height = build.greatest(height, build.least(build.floordiv(rows, FEW_SLABS), SLAB_ITEMS // BAND))
        if len(widths) == 1 or any(nest.attrs[-1] == "dot" for nest in group.nests):
            height = build.mul(build.ceildiv(height, BAND), BAND)
    if any(map(is_total, group.nests)):
        least = build.ceildiv(rows, MOST_TOTALS)
        height = build.greatest(height, least if widths else build.mul(build.ceildiv(least, 64), 64))
    return build.maximum(height, 1)


def _passes_wide_rows(group: Group) -> bool:
    maps = (nest for nest in group.nests if isinstance(nest, arrays.Map))
    return any(sum(extent.constant != 1 for extent in nest.box) > group.depth for nest in maps)


def _scratch_of(group: Group, tiler: Tiler) -> list[Value]:
    """The new arrays of this block that the group writes."""
    stored = (op.buffer for nest in group.nests for op, _ in tiler.touches(nest) if isinstance(op, buffers.Store))
    block = group.ops[0].parent
    return [each for each in dict.fromkeys(stored) if isinstance(each.op, buffers.Alloc) and each.op.parent is block]


def _shrink(buffer: Value, lengths: dict[int, Value], across: bool, build: Indexer) -> None:
    """If loops walk `across` its rows, it is laid out with those side by side, as vectors want them."""
    alloc, layout = buffer.op, buffer_type(buffer)
    assert isinstance(alloc, buffers.Alloc)
    if across:
        last = list(lengths)[-1]
        layout = BufferType(layout.element, layout.parts, (*(at for at in layout.order if at != last), last), DENSE)
    shape = [lengths.get(axis, extent) for axis, extent in enumerate(alloc.operands)]
    small = build.value(buffers.Alloc(shape, alloc.zeroed, type=layout, location=alloc.location))
    small.name = buffer.name
    alloc.replace_with([small])


def _resize(nest: Op, axes: Sequence[int], lengths: Sequence[Value]) -> None:
    for axis, length in zip(axes, lengths):
        nest.set_operand(axis, length)


def _stored(made: arrays.Map, starts: dict[int, Value]) -> arrays.Nest:
    """A map whose body already counts from the slab's start, as stores to a buffer of its full size."""
    each = as_each(made)
    for store in [op for op in each.body if isinstance(op, buffers.Store)]:
        for axis, start in starts.items():
            index = each.body.arguments[axis]
            store.set_operand(2 + axis, Indexer.before_op(store).add(start, index))
    return each


def room_for_totals(build: Indexer, total: Op, shape: Sequence[Value]) -> list[Value]:
    """A buffer for each of its results."""
    layouts = (BufferType(result.type, 1, tuple(range(len(shape))), DENSE) for result in total.results)
    return [build.value(buffers.Alloc(shape, False, type=layout, location=total.location)) for layout in layouts]


def add_up_totals(build: Indexer, total: Op, partials: Sequence[Value], row: Sequence[Value], count: Value) -> None:
    """Give the users of a reduction the total of one row of partial totals."""
    kind, types = "sum" if total.attrs[-1] == "dot" else total.attrs[-1], [each.type for each in total.results]
    whole = arrays.Reduce([count], (0,), 0, kind, types=types, location=total.location)
    indices, body = build.nest(whole)
    body.hand_on([body.load(buffer, [*row, *indices]) for buffer in partials])
    for old, new in zip(total.results, whole.results):
        old.replace_uses(new)
