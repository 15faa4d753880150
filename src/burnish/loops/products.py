"""Make each `buf.product` a call of the kernel for its type of item, which the module holds once."""

from __future__ import annotations

from burnish.dialects import buffers
from burnish.dialects.buffers import STRIDED, BufferType, buffer_type
from burnish.dialects.core import Call
from burnish.dialects.products import MAX_RANK, Product
from burnish.ir import FunctionDefinition, Rewriter, Value, i64
from burnish.loops.product_kernel import kernel_for
from burnish.passes.manager import PassContext


def call_kernels(function: FunctionDefinition, context: PassContext) -> None:
    """It comes after the loop passes, which can tell what a product reads but not what a call does."""
    for op in function.walk():
        if isinstance(op, Product):
            build, kind = Rewriter(op), buffer_type(op.result)
            last = kind.rank - 1
            shape = [build.value(buffers.Extent(op.right if axis == last else op.left, axis)) for axis in kind.order]
            result = build.value(buffers.Alloc(shape, False, type=kind))
            result.name = op.result.name
            operands = [_with_every_axis(build, each) for each in (op.left, op.right, result)]
            build.insert(Call(kernel_for(op, context), operands, types=()))
            build.replace(op, [result])


def _with_every_axis(build: Rewriter, buffer: Value) -> Value:
    kind, zero = buffer_type(buffer), build.constant(0, i64)
    added, axes = MAX_RANK - kind.rank, range(kind.rank)
    shape = [*[build.constant(1, i64)] * added, *(build.value(buffers.Extent(buffer, axis)) for axis in axes)]
    strides = [*[zero] * added, *(build.value(buffers.Stride(buffer, axis)) for axis in axes)]
    layout = BufferType(kind.element, 1, tuple(range(MAX_RANK)), STRIDED)
    return build.value(buffers.View(buffer, zero, [*shape, *strides], type=layout))
