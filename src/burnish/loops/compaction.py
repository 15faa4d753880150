"""List the indices at which a mask is true, with no branch that depends on the mask.

Every index is stored, and the next one overwrites it unless it was wanted. With vectors that is done for eight items
at once: their truths make a byte, and a table has the positions of the ones in each byte.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from burnish.dialects import arrays, buffers, casts, ints
from burnish.dialects.buffers import DENSE, BufferType
from burnish.ir import Type, Value, i1, i8, i64
from burnish.loops.boxes import Axis, Boxes, Totals

GROUP = 64  # Items whose truths are found together. They fill the widest vector.
_GATHER_BITS = 0x0102040810204080  # Times eight bytes of 0 or 1, this has them as the bits of its top byte.


def list_true(build: Boxes, nest: arrays.Nonzero) -> Value:
    *box, count = build.mapped(nest.operands)
    shape = [build.constant(len(box)), build.add(count, 8)]
    result = build.insert(buffers.Alloc(shape, False, type=nest.result.type)).result
    result.name = nest.result.name
    zero, last, context = build.constant(0), len(box) - 1, build.context

    def one_item(carried: Totals) -> Totals:
        wanted = build.body(nest)[0]
        _note(build, result, build.mapped(nest.body.arguments), carried[0])
        return [build.add(carried[0], build.cast(casts.ZeroExtend, wanted, i64))]

    def one_row(carried: Totals) -> Totals:
        done = zero
        if context.target.vector_bytes and context.enabled("vectorize") and build.interval(box[last])[1] >= GROUP:
            groups = build.floordiv(box[last], GROUP)
            carried, done = _whole_groups(build, nest, result, groups, carried), build.mul(groups, GROUP)
        return build.loops(nest, [Axis(last, done, box[last])], carried, one_item, False)

    build.loops(nest, [Axis(position, zero, box[position]) for position in range(last)], [zero], one_row, False)
    return result


def _note(build: Boxes, result: Value, indices: Sequence[Value], place: Value) -> Totals:
    for axis, index in enumerate(indices):
        build.store(index, result, [build.constant(axis), place])
    return ()


def _whole_groups(build: Boxes, nest: arrays.Nonzero, result: Value, groups: Value, carried: Totals) -> Totals:
    *outer, inner = nest.body.arguments
    words = build.insert(buffers.Alloc([build.constant(GROUP // 8)], False, type=_vector_of(i64))).result
    truths = _bytes_of(build, words, GROUP, i1)
    table = _bytes_of(build, build.make(buffers.Constant(_positions(), type=_vector_of(i64))), 256 * 8, i8)

    def one_group(group: Value, carried: Totals) -> Totals:
        first = build.mul(group, GROUP)

        def test(at: Value, _: Totals) -> Totals:
            build.mapping[inner] = build.add(first, at)
            build.store(build.body(nest)[0], truths, [at])
            return ()

        def one_word(at: Value, carried: Totals) -> Totals:
            word, start = build.load(words, [at]), build.add(first, build.mul(at, 8))
            byte = build.apply(
                ints.UnsignedShr, build.apply(ints.Mul, word, build.constant(_GATHER_BITS)), build.constant(56)
            )

            def one_lane(lane: Value, _: Totals) -> Totals:
                offset = build.cast(casts.ZeroExtend, build.load(table, [build.add(build.mul(byte, 8), lane)]), i64)
                indices = [*build.mapped(outer), build.apply(ints.Add, start, offset)]
                return _note(build, result, indices, build.add(carried[0], lane))

            build.repeat(0, 8, (), one_lane, free=True)
            return [build.add(carried[0], build.apply(ints.Popcount, word))]

        build.repeat(0, GROUP, (), test, free=True)
        return build.repeat(0, GROUP // 8, carried, one_word)

    return build.repeat(0, groups, carried, one_group)


def _vector_of(element: Type) -> BufferType:
    return BufferType(element, 1, (0,), DENSE)


def _bytes_of(build: Boxes, buffer: Value, count: int, element: Type) -> Value:
    layout = [build.constant(count), build.constant(1)]
    return build.make(buffers.View(buffer, build.constant(0), layout, type=_vector_of(element)))


@cache
def _positions() -> tuple[int, ...]:
    """For each byte, the positions of its ones, a byte each, the first in the lowest."""
    table = [0]
    for bit in range(8):
        table += [entry | bit << 8 * byte.bit_count() for byte, entry in enumerate(table)]
    return tuple(table)
