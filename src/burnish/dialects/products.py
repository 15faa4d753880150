"""The product of two matrices in memory, which one kernel serves for the whole program."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from burnish.dialects.buffers import DENSE, BufferType, buffer_type
from burnish.dialects.storage import Buffer, code_of
from burnish.ir import InvalidIR, Op, attribute, i1, operand
from burnish.ir.evaluation import Evaluates, Evaluator, Fault
from burnish.ir.interfaces import Effect, HasEffects, allocates, reads

MAX_RANK = 4


class Product(HasEffects, Evaluates, Op, name="buf.product"):
    """`left @ right` as a new buffer in C order, for real matrices or for stacks of them that have one shape.

    The terms of each sum may be taken in any order and fused, as in a `dot` reduction. `symmetric` promises that
    `right` is the transpose of `left`. `narrow` only guides the kernel: a row of the result fits one vector.
    If the items of the result have two parts, each takes two columns of `right`.
    """

    left = operand(BufferType)
    right = operand(BufferType)
    symmetric = attribute(bool)
    narrow = attribute(bool)

    def effects(self) -> Sequence[Effect]:
        return reads(self.left), reads(self.right), allocates(self.result)

    def verify(self) -> None:
        left, right = buffer_type(self.left), buffer_type(self.right)
        if (left.element, left.parts, left.rank) != (right.element, right.parts, right.rank):
            raise InvalidIR("needs two buffers of one rank and one type of item", self)
        if left.element is i1 or left.parts != 1 or not 2 <= left.rank <= MAX_RANK:
            raise InvalidIR(f"takes integers or floats in 2 to {MAX_RANK} axes", self)
        order = tuple(range(left.rank))
        if self.result.type not in [BufferType(left.element, parts, order, DENSE) for parts in (1, 2)]:
            raise InvalidIR("makes a dense buffer like its operands, in C order", self)

    def evaluator(self) -> Evaluator:
        kind = buffer_type(self.result)
        dtype = np.dtype(code_of(kind.element))

        def multiply(left: Buffer, right: Buffer) -> Buffer:
            if (*left.shape[:-2], left.shape[-1]) != tuple(right.shape[:-1]):
                raise Fault(f"multiplies the extents {tuple(left.shape)} by {tuple(right.shape)}")
            result = kind.allocate((*left.shape[:-1], right.shape[-1] // kind.parts))
            real = Buffer(result.memory, 0, (*left.shape[:-1], right.shape[-1]), (*result.strides[:-1], dtype.itemsize))
            with np.errstate(all="ignore"):
                np.matmul(left.as_array(dtype), right.as_array(dtype), out=real.as_array(dtype))
            return result

        return multiply
