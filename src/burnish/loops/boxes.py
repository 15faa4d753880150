"""The loops that cover a nest's box, in the order that walks its memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from burnish.declaring import NamedTuple
from burnish.dialects import arrays, buffers, ints
from burnish.dialects.buffers import DENSE, BufferType, buffer_type
from burnish.ir import Value
from burnish.passes.rebuilder import Rebuilder

MAX_UNROLLED, MAX_UNROLLED_OPS = 4, 160

Totals = Sequence[Value]


class Axis(NamedTuple):
    position: int  # In the nest's box.
    start: Value
    stop: Value


class Boxes(Rebuilder):
    def body(self, nest: arrays.Nest) -> list[Value]:
        self.copy_block(nest.body)
        self.location = nest.location
        return self.mapped(nest.yielded)

    def kept_indices(self, nest: arrays.Nest, result: Value) -> list[Value]:
        return self.mapped(nest.body.arguments[: buffer_type(result).rank])

    def put(self, nest: arrays.Nest, result: Value, parts: Totals) -> Totals:
        for part, value in enumerate(parts):
            self.store(value, result, self.kept_indices(nest, result), part)
        return ()

    def axes(self, nest: arrays.Nest) -> list[Axis]:
        """The loops that are needed, outermost first. Two that walk every buffer as one run become one."""
        axes: list[Axis] = []
        for position in nest.order:
            extent = self.current(self.mapping[nest.box[position]])
            if extent.constant == 1:
                continue
            if axes and self.context.enabled("collapse") and self._run_together(nest, axes[-1].position, position):
                self.context.fired("collapse", nest, "contiguous-axes")
                extent = self.mul(axes.pop().stop, extent)
            axes.append(Axis(position, self.constant(0), extent))
        return axes

    def _run_together(self, nest: arrays.Nest, outer: int, inner: int) -> bool:
        """If so, the inner subscript may run past its extent while the outer one stays 0."""
        i, j = nest.body.arguments[outer], nest.body.arguments[inner]
        if isinstance(nest, arrays.Reduce) and (outer < nest.kept) != (inner < nest.kept):
            return False
        if nest.results and isinstance(layout := nest.result.type, BufferType) and outer < layout.rank:
            between = layout.order[layout.order.index(outer) + 1 : layout.order.index(inner) + 1]
            if not between or any(self.current(self.mapping[nest.box[axis]]).constant != 1 for axis in between[:-1]):
                return False
        extent = self.affine(self.mapping[nest.box[inner]])
        rows = [i]  # A slab's index is used with the slab's start added.
        rows += [
            op.result for op in i.users if isinstance(op, ints.ExactAdd) and sum(map(nest.defines, op.operands)) == 1
        ]
        for access in {user for index in (*rows, j) for user in index.users} - {row.op for row in rows}:
            if not isinstance(access, buffers.Access) or nest.defines(access.buffer):
                return False
            layout, subscripts = buffer_type(access.buffer), access.subscripts
            if j.users.get(access) != 1 or sum(row.users.get(access, 0) for row in rows) != 1 or j not in subscripts:
                return False
            at = layout.order.index(subscripts.index(j))
            if layout.packing != DENSE or not at or subscripts[layout.order[at - 1]] not in rows:
                return False
            if self.affine(self.extent(self.mapping[access.buffer], layout.order[at])) != extent:
                return False
        return True

    def loops(
        self,
        nest: arrays.Nest,
        axes: Sequence[Axis],
        totals: Totals,
        body: Callable[[Totals], Totals],
        free: bool = True,
    ) -> Totals:
        if not axes:
            return body(totals)
        (position, start, stop), inner = axes[0], axes[1:]

        def iteration(index: Value, carried: Totals) -> Totals:
            self.mapping[nest.body.arguments[position]] = index
            return self.loops(nest, inner, carried, body, free)

        count = self.difference(stop, start)
        if not count.terms and 1 < count.constant <= MAX_UNROLLED and self._is_short(nest, axes):
            self.context.fired("unroll", nest, "short-axis")
            for offset in range(count.constant):
                totals = iteration(self.add(start, offset), totals)
            return totals
        return self.repeat(start, stop, totals, iteration, free=free)

    def _is_short(self, nest: arrays.Nest, axes: Sequence[Axis]) -> bool:
        size = len(nest.body.walk())
        for axis in axes:
            size *= axis.stop.constant or MAX_UNROLLED_OPS
        return size <= MAX_UNROLLED_OPS and self.context.enabled("unroll")
