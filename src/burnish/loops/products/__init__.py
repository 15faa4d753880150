"""Make each `buf.product` a call of a kernel, of which the module holds one for all products of a kind."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects import buffers, ints
from burnish.dialects.buffers import STRIDED, BufferType, buffer_type
from burnish.dialects.core import Call
from burnish.dialects.products import MAX_RANK, Product
from burnish.ir import FunctionDefinition, Op, Rewriter, Value, i64
from burnish.loops.products.kernel import Kernel
from burnish.loops.products.tiles import Variety
from burnish.passes.manager import PassContext


def call_kernels(function: FunctionDefinition, context: PassContext) -> None:
    """It comes after the loop passes, which can tell what a product reads but not what a call does."""
    kinds: dict[tuple[object, ...], list[Product]] = {}
    for op in function.walk():
        if isinstance(op, Product):
            kinds.setdefault((buffer_type(op.result).element, op.attrs), []).append(op)
    for products in kinds.values():
        first = products[0]
        spread = [not all(_has_whole_rows(op.operands[side]) for op in products) for side in (0, 1)]
        variety = Variety(buffer_type(first.result).element, first.symmetric, first.narrow, *spread)
        if variety.name not in context.module.functions:
            context.module.add(Kernel(variety, first.location, context).whole())
        for op in products:
            _call(op, variety.name)


def _has_whole_rows(buffer: Value) -> bool:
    kind = buffer_type(buffer)
    return kind.packing != STRIDED and kind.order[-1] == kind.rank - 1


def _call(op: Op, callee: str) -> None:
    build, kind = Rewriter(op), buffer_type(op.result)
    shape = [build.value(buffers.Extent(op.operands[axis == kind.rank - 1], axis)) for axis in kind.order]
    items = [*shape[:-1], build.value(ints.FloorDiv(shape[-1], build.constant(kind.parts, i64)))]
    result = build.value(buffers.Alloc(items, False, type=kind))
    result.name = op.result.name
    operands = [_with_every_axis(build, each) for each in op.operands] + [_with_every_axis(build, result, shape)]
    build.insert(Call(callee, operands, types=()))
    build.replace(op, [result])


def _with_every_axis(build: Rewriter, buffer: Value, shape: Sequence[Value] = ()) -> Value:
    """With a `shape`, that counts the elements of a row, which lie side by side."""
    kind, zero = buffer_type(buffer), build.constant(0, i64)
    added, axes = MAX_RANK - kind.rank, range(kind.rank)
    strides = [*[zero] * added, *(build.value(buffers.Stride(buffer, axis)) for axis in axes)]
    if shape:
        strides[-1] = build.constant(kind.element_size, i64)
    shape = [
        *[build.constant(1, i64)] * added,
        *(shape or (build.value(buffers.Extent(buffer, axis)) for axis in axes)),
    ]
    layout = BufferType(kind.element, 1, tuple(range(MAX_RANK)), STRIDED)
    return build.value(buffers.View(buffer, zero, [*shape, *strides], type=layout))
