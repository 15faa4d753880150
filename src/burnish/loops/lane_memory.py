"""The loads and stores of one vector of iterations."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from burnish.dialects import buffers, casts, ints, masked, vectors
from burnish.dialects.buffers import DENSE, Access, BufferType, buffer_type
from burnish.ir import Value, VectorType, i1, i8, i64
from burnish.loops.lane_values import LaneValues, bits_of, for_each_bit, is_vector

Place = Sequence[Value]  # The subscripts: those of the first lane if the access is linear, and otherwise vectors.


class LaneMemory(LaneValues):
    stores_made = 0  # Whole vectors that have been loaded can be used again while this stays the same.

    def place(self, op: Access) -> Place:
        if op in self.plan.linear:
            return [self.at_lane(form, 0) for form in self.plan.linear[op]]
        return self.build.mapped(op.subscripts)

    def load(self, op: Access) -> Value:
        key = (
            op,
            self.stores_made,
            self.mask if op in self.plan.unsafe else self.tail,
            *self.build.mapped(op.operands),
        )
        if (known := self.build.recall(key)) is None:  # A scan runs its steps more than once.
            self.build.remember(key, known := self._load(op))
        return known  # type: ignore[no-any-return]

    def _load(self, op: Access) -> Value:
        plan, buffer = self.plan, self.build.mapping[op.buffer]
        if op in plan.hopes:
            return self._load_hopefully(op, buffer)
        if op in plan.packed:
            buffer, corner = self.build.copies[plan.packed[op]]
            return self._load_vector(op, buffer, list(map(self.build.sub, self.place(op), corner)), self.tail)
        if op in plan.contiguous:
            return self._load_vector(op, buffer, self.place(op), self.mask if op in plan.unsafe else self.tail)
        if op in plan.woven:
            return self._load_woven(op, buffer)
        if op in plan.linear and op not in plan.unsafe:
            return self._gather(op, buffer, self._lane_places(op, self.place(op)))
        return self._gather(op, buffer, self._scattered_places(op))

    def store(self, op: Access, value: Value, place: Place, rows: dict[Access, Value]) -> None:
        """`rows` has the values of the woven stores that wait for the rest of their row."""
        build, plan, buffer = self.build, self.plan, self.build.mapping[op.buffer]
        self.stores_made += 1
        if op in plan.contiguous and op not in plan.contested:
            self._store_vector(op, buffer, value, place, self.mask)
        elif op in plan.rows:
            rows[op] = value
            if all(each in rows for each in plan.rows[op]):
                self._store_woven(op, buffer, [rows.pop(each) for each in plan.rows[op]], place)
        else:
            is_linear = op in plan.linear
            places = self._lane_places(op, place) if is_linear else self._extracted(place)
            mask = None if self.mask is self.tail else self.mask
            if mask and op not in plan.contested:
                value, mask = build.select(mask, value, self._gather(op, buffer, places)), None
            value = build.cast(casts.ZeroExtend, value, i8) if op.accessed_type is i1 else value
            # The lanes past the end take the place of the last one, which so has to come after them.
            for lane in range(self.lanes)[:: -1 if self.tail else 1]:
                item = self.lane(value, lane)
                item = build.cast(casts.Truncate, item, i1) if op.accessed_type is i1 else item
                write = partial(build.store, item, buffer, places[lane], op.part)
                if mask:
                    build.choose(self.lane(mask, lane), lambda: write() or (), tuple)  # noqa: B023
                else:
                    write()

    def allocate(self, op: buffers.Alloc) -> Value:
        build, layout = self.build, buffer_type(op.result)
        kind = BufferType(layout.element, layout.parts, (*layout.order, layout.rank), DENSE)
        return build.insert(
            buffers.Alloc([*build.mapped(op.shape), build.constant(self.lanes)], op.zeroed, type=kind)
        ).result

    def access_own(self, op: Access) -> Sequence[Value]:
        """Each lane's item of an array that its iteration has made."""
        build, buffer = self.build, self.build.mapping[op.buffer]
        place = [*build.mapped(op.subscripts), build.constant(0)]
        if op.results:
            return [self._load_vector(op, buffer, place, None)]
        value = self.wide(build.mapping[op.operands[1]])
        if self.mask and self.mask is not self.tail:
            value = build.select(self.mask, value, self._load_vector(op, buffer, place, None))
        self._store_vector(op, buffer, value, place, None)
        return ()

    # Items side by side.

    def _direction(self, op: Access) -> tuple[int, int]:
        return self.plan.contiguous.get(op) or (buffer_type(self.build.mapping[op.buffer]).order[-1], 1)

    def _load_vector(self, op: Access | None, buffer: Value, place: Place, mask: Value | None) -> Value:
        """With no op, from a vector of plain elements."""
        kind = VectorType(buffer_type(buffer).element, self.lanes)
        attrs = (op.part, *self._direction(op)) if op else (0, 0, 1)
        if mask:
            return self.build.insert(masked.BufferLoad.create([buffer, mask, *place], [kind], attrs)).result
        return self.build.insert(buffers.Load.create([buffer, *place], [kind], attrs)).result

    def _store_vector(self, op: Access, buffer: Value, value: Value, place: Place, mask: Value | None) -> None:
        build, attrs = self.build, (op.part, *self._direction(op))
        if mask and build.context.target.masks:
            build.insert(masked.BufferStore.create([buffer, value, mask, *place], (), attrs))
            return
        value = build.select(mask, value, self._load_vector(op, buffer, place, None)) if mask else value
        build.insert(buffers.Store.create([buffer, value, *place], (), attrs))

    def _load_hopefully(self, op: Access, buffer: Value) -> Value:
        """Side by side if no lane is at an edge. If some are, those are fetched one by one."""
        build, plan, place = self.build, self.plan, self.place(op)
        mask = self.mask if op in plan.unsafe else self.tail
        worst = [self.at_lane(form, 0 if plan.step(form) >= 0 else self.last_lane()) for form in plan.hopes[op]]

        def at_edge() -> Sequence[Value]:
            if not build.context.target.masks or self.lanes > 64:
                return [self._gather(op, buffer, self._scattered_places(op))]
            axis, step = plan.contiguous[op]
            subscripts, wanted = build.mapped(op.subscripts), mask or build.constant(1, VectorType(i1, self.lanes))
            hoped = [self.spread(first, step) if at == axis else self.wide(first) for at, first in enumerate(place)]
            usual = build.both(*(build.compare("eq", a, b) for a, b in zip(subscripts, hoped) if is_vector(a)), wanted)
            spilled = [self.spill(each) if is_vector(each) else each for each in subscripts]

            def fetch(lane: Value, items: list[Value]) -> Sequence[Value]:
                own = [build.load(b, [lane]) if is_vector(a) else a for a, b in zip(subscripts, spilled)]
                is_own = build.compare("eq", self.ramp(type=i8), self.wide(build.cast(casts.Truncate, lane, i8)))
                return build.constant(1, i1), build.select(
                    is_own, self.wide(build.load(buffer, own, op.part)), items[0]
                )

            others = bits_of(build, build.apply(ints.Xor, wanted, usual))
            return for_each_bit(build, others, [self._load_vector(op, buffer, place, usual)], fetch)

        inside = build.both(*(build.compare("ge", each, 0) for each in worst))
        return build.choose(inside, lambda: [self._load_vector(op, buffer, place, mask)], at_edge)[0]

    # Items a few apart.

    def _along_memory(self, op: Access, place: Place, distance: int) -> Place:
        last = buffer_type(op.buffer).order[-1]
        return [self.build.add(each, distance) if axis == last else each for axis, each in enumerate(place)]

    def _load_woven(self, op: Access, buffer: Value) -> Value:
        """Whole rows are read, so that all their columns share the loads. Otherwise no more than from item to item."""
        build, lanes, (stride, column) = self.build, self.lanes, self.plan.woven[op]
        layout, place = buffer_type(buffer), self._along_memory(op, self.place(op), -(column or 0))
        spare = (stride - layout.parts) * (column is None)
        furthest = (stride - 1) * lanes - (0 if self.count else spare)  # That vector ends with the last lane's item.
        starts = [min(start, furthest) for start in range(0, stride * lanes, lanes)]
        key = (buffers.Load, buffer, self.stores_made, stride, spare, *place)
        if (pieces := build.recall(key)) is None:
            limit = self.count and build.sub(build.mul(self.count, stride), spare)
            masks = [limit and self.under(limit, start, stride * lanes) for start in starts]
            run = self._elements_from(buffer, place, stride * lanes)
            pieces = [self._load_vector(None, run, [build.constant(at)], mask) for at, mask in zip(starts, masks)]
            build.remember(key, pieces)
        wanted = [(column or op.part) + lane * stride for lane in range(lanes)]
        return self._as_items(op, self._pick(pieces, [(at // lanes, at - starts[at // lanes]) for at in wanted]))

    def _elements_from(self, buffer: Value, place: Place, count: int) -> Value:
        """The memory from an item on, gaps and all. Truths are bytes there, which are far quicker to move."""
        build, layout = self.build, buffer_type(buffer)
        offset = reduce(build.add, (build.mul(each, build.stride(buffer, axis)) for axis, each in enumerate(place)))
        kind = BufferType(i8 if layout.element is i1 else layout.element, 1, (0,), DENSE)
        sizes = [build.constant(count), build.constant(layout.element_size)]
        return build.make(buffers.View(buffer, offset, sizes, type=kind))

    def _as_items(self, op: Access, elements: Value) -> Value:
        build = self.build
        return build.compare("ne", elements, build.constant(0, elements.type)) if op.accessed_type is i1 else elements

    def _store_woven(self, op: Access, buffer: Value, columns: Sequence[Value], place: Place) -> None:
        build, lanes, stride = self.build, self.lanes, len(columns)
        limit = self.count and build.mul(self.count, stride)
        for start in range(0, stride * lanes, lanes):
            items = range(start, start + lanes)
            if self.mask and self.mask is not self.tail:
                mask = self._pick([self.mask], [(0, at // stride) for at in items])
            else:
                mask = limit and self.under(limit, start, stride * lanes)  # type: ignore[assignment]
            here = self._along_memory(op, place, start - self.plan.rows[op].index(op))
            self._store_vector(
                op, buffer, self._pick(columns, [(at % stride, at // stride) for at in items]), here, mask
            )

    def _pick(self, sources: Sequence[Value], picks: Sequence[tuple[int, int]]) -> Value:
        """A vector of these lanes of these sources."""
        result, taken = sources[0], [lane if source == 0 else 0 for source, lane in picks]
        for number, other in list(enumerate(sources))[len(sources) > 1 :]:
            chosen = [
                self.lanes * bool(number) + lane if source == number else at for (source, lane), at in zip(picks, taken)
            ]
            result, taken = self.build.make(vectors.Shuffle(result, other, tuple(chosen))), [*range(self.lanes)]
        return result

    # Items anywhere.

    def _lane_places(self, op: Access, first: Place) -> list[Place]:
        build, steps = self.build, [self.plan.step(form) for form in self.plan.linear[op]]
        numbers = [build.minimum(lane, self.last_lane()) if lane and self.count else lane for lane in range(self.lanes)]
        return [
            [
                build.index(build.affine(each).plus(build.affine(lane), step)) if step else each
                for each, step in zip(first, steps)
            ]
            for lane in numbers
        ]

    def _extracted(self, subscripts: Place) -> list[Place]:
        return [[self.lane(subscript, lane) for subscript in subscripts] for lane in range(self.lanes)]

    def _scattered_places(self, op: Access) -> list[Place]:
        """Some lane is really here, so the array has an item 0 for the others to take."""
        build, subscripts = self.build, self.build.mapped(op.subscripts)
        if mask := self.mask if op in self.plan.unsafe else self.tail:
            zero = build.constant(0, VectorType(i64, self.lanes))
            subscripts = [build.select(mask, each, zero) if is_vector(each) else each for each in subscripts]
        return self._extracted(subscripts)

    def _gather(self, op: Access, buffer: Value, places: Sequence[Place]) -> Value:
        """Truths are packed as bytes, since putting one bit in a mask takes several instructions."""
        build, layout = self.build, buffer_type(buffer)
        if layout.element is i1:
            sizes = [size(buffer, axis) for size in (build.extent, build.stride) for axis in range(layout.rank)]
            kind = BufferType(i8, 1, layout.order, layout.packing)
            buffer = build.make(buffers.View(buffer, build.constant(0), sizes, type=kind))
        return self._as_items(op, build.make(vectors.Pack([build.load(buffer, place, op.part) for place in places])))

    # Dependences.

    def conflict(self, first: Access, second: Access) -> Value:
        """Whether `first` in some lane touches the item that `second` does in an earlier lane."""
        build, plan = self.build, self.plan
        steps, later_steps = ([plan.step(form) for form in plan.linear[op]] for op in (first, second))
        if not (any(steps) and any(later_steps)):
            moving, fixed = (first, second) if any(steps) else (second, first)
            places = zip(self.place(moving), self.place(fixed), steps if any(steps) else later_steps)
            tests = [
                build.compare("eq", self.spread(a, step), self.wide(b)) if step else build.compare("eq", a, b)
                for a, b, step in places
            ]
            meets = build.both(*map(self.wide, tests))
            return self.within_mask(meets) if moving is second else build.both(meets, self.tail or meets)
        tests = []
        for a, b, step in zip(self.place(first), self.place(second), steps):
            behind = build.apply(ints.Sub, *((b, a) if step > 0 else (a, b)))
            one, reach = build.constant(1), build.constant(self.lanes - 1)
            near = ints.UnsignedCompare("lt", build.apply(ints.Sub, behind, one), reach) if step else None
            tests.append(build.make(near) if near else build.compare("eq", a, b))
        return build.both(*tests)
