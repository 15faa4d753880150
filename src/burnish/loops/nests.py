"""Turn whole-array operations into counted loops."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects import arrays, buffers
from burnish.dialects.buffers import BufferType
from burnish.ir import FunctionDefinition, Op, Value
from burnish.loops.reducing import Reducing
from burnish.passes.manager import PassContext


def lower_nests(function: FunctionDefinition, context: PassContext) -> None:
    if any(isinstance(op, arrays.Nest) for op in function.walk()):
        _Lowering(function, context).rebuild()


class _Lowering(Reducing):
    def copy_structure(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, arrays.Nest):
            return super().copy_structure(op)
        zero = self.constant(0)
        self.bind(op.body.arguments, [zero] * len(op.box))
        if isinstance(op, arrays.Nonzero):
            from burnish.loops.compaction import list_true

            return (list_true(self, op),)
        axes = self.axes(op)
        if isinstance(op, arrays.Each):
            self.loops(op, axes, (), lambda _: self.body(op))
            return ()
        if not isinstance(op.result.type, BufferType):
            assert isinstance(op, arrays.Reduce)
            return self.reduce_all(op, axes)
        result = self._allocate(op.result, self.mapped(op.box[: op.result.type.rank]))
        if isinstance(op, arrays.Reduce):
            self.reduce_some(op, axes, result)
        else:
            self.loops(op, axes, (), lambda _: self.put(op, result, self.body(op)))
        return (result,)

    def _allocate(self, like: Value, shape: Sequence[Value]) -> Value:
        result = self.insert(buffers.Alloc(shape, False, type=like.type)).result
        result.name = like.name
        return result
