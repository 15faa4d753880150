"""Spell each buffer out as a pointer, an owner, extents and strides, and each subscript as address arithmetic."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from burnish.declaring import NamedTuple
from burnish.dialects import buffers, casts, checks, flow, heap, host, masked, mem, vectors
from burnish.dialects.buffers import BufferType, buffer_type
from burnish.dialects.core import Select, Undefined
from burnish.dialects.mem import ptr
from burnish.ir import Block, FunctionDefinition, Op, Type, Value, VectorType, i1, i8, i64
from burnish.ir.interfaces import Pure
from burnish.memory.plan import MemoryPlan, stack_bytes
from burnish.memory.roots import list_roots
from burnish.memory.sizes import size_of
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext
from burnish.passes.monotone import direction
from burnish.passes.rebuilder import Rebuilder

PACKED = 1000  # The zone of packed buffers' words, which is past those of the containers.
LANES_PER_POINTER = 4


class Descriptor(NamedTuple):
    data: Value
    owner: Value
    shape: Sequence[Value]
    strides: Sequence[Value]


def lower_buffers(function: FunctionDefinition, context: PassContext, plan: MemoryPlan) -> None:
    if plan.zones or any(map(_needs_lowering, function.walk())):
        _Lowering(function, context, plan).rebuild()
    list_roots(function)


def _needs_lowering(op: Op) -> bool:
    """Even in a function that touches no array."""
    if isinstance(op, Undefined):
        return isinstance(op.result.type, BufferType)
    return isinstance(op, host.HostCall | heap.Pack)


class _Lowering(Rebuilder):
    proves_again = False

    def __init__(self, source: FunctionDefinition, context: PassContext, plan: MemoryPlan) -> None:
        super().__init__(source, context)
        self.plan = plan
        self.descriptors: dict[Value, Descriptor] = {}
        self.halves: dict[Op, Value] = {}  # One part of a vector of complex numbers, by the store of the other.
        self.counters: set[Value] = set()  # The carried values that move one way.

    def types_for(self, old: Iterable[Value]) -> list[Type]:
        return [
            type
            for value in old
            for type in (
                [ptr, ptr, *[i64] * 2 * value.type.rank] if isinstance(value.type, BufferType) else [value.type]
            )
        ]

    def mapped(self, values: Iterable[Value]) -> list[Value]:
        found: list[Value] = []
        for value in values:
            if isinstance(value.type, BufferType):
                data, owner, shape, strides = self.descriptors[value]
                found += data, owner, *shape, *strides
            else:
                found.append(self.mapping[value])
        return found

    def bind(self, old: Iterable[Value], new: Iterable[Value]) -> None:
        rest = iter(new)
        for value in old:
            if isinstance(value.type, BufferType):
                data, owner = next(rest), next(rest)
                shape, strides = ([next(rest) for _ in range(value.type.rank)] for _ in range(2))
                self.describe(value, data, owner, shape, strides)
            else:
                self.mapping[value] = next(rest)

    def describe(
        self, buffer: Value, data: Value, owner: Value, shape: Sequence[Value], strides: Sequence[Value] = ()
    ) -> None:
        """What the type says about strides takes the place of the given ones."""
        layout = buffer_type(buffer)
        known = dict(enumerate(strides))
        step = self.constant(layout.item_size)
        for axis in reversed(layout.order) if layout.packing != buffers.STRIDED else ():
            known[axis] = step
            if layout.packing == buffers.ROWS:
                break
            step = self.mul(step, shape[axis])
        self.descriptors[buffer] = Descriptor(data, owner, shape, [known[axis] for axis in range(layout.rank)])

    def parameter(self, old: Value) -> None:
        new = [self.function.entry.add_argument(type) for type in self.types_for([old])]
        new[0].name = old.name
        for extent in new[2 : 2 + (len(new) - 2) // 2]:
            self._intervals[extent] = 0, buffers.MAX_EXTENT
        self.bind([old], new)

    def copy_return(self, op: Op) -> Op:
        self.function.result_types = self.types_for(op.operands)
        return super().copy_return(op)

    def copy(self, op: Op) -> None:
        if isinstance(op, buffers.Access):
            self._access(op)
        elif isinstance(op, checks.WrapIndex) and self._counter_is_in_range(op):
            self.mapping[op.result] = self.mapping[op.index]
            self.context.fired("ranges", op, "one-way-counter")
        elif isinstance(op, buffers.Extent | buffers.Stride):
            descriptor = self.descriptors[op.buffer]
            self.mapping[op.result] = (descriptor.shape if isinstance(op, buffers.Extent) else descriptor.strides)[
                op.axis
            ]
        elif isinstance(op, buffers.SameOwner):
            self.mapping[op.result] = self.make(mem.Same(*(self.descriptors[each].owner for each in op.operands)))
        elif isinstance(op, host.HostCall):
            self._host_call(op)
        elif isinstance(op, heap.Pack | heap.Unpack):
            self._pack(op) if isinstance(op, heap.Pack) else self._unpack(op)
        elif op.results and isinstance(op.result.type, BufferType) and not op.regions:
            self._buffer(op)
        else:
            super().copy(op)
        for slot in self.plan.release_after.get(op, ()):
            self.insert(mem.Release(slot))

    def inline(self, block: Block, arguments: Iterable[Value]) -> list[Value]:
        loop, arguments = block.parent_op, list(arguments)
        if isinstance(loop, flow.Loop) and loop.results and self.context.enabled("ranges"):
            self.bind(block.arguments, arguments)
            for position, (carried, first) in enumerate(zip(loop.carried, loop.initial)):
                if sign := direction(loop, position):
                    self.counters.add(self.mapping[carried])
                    self.assume(self.difference(self.mapping[carried], self.mapping[first]) * sign)
        return super().inline(block, arguments)

    def _counter_is_in_range(self, op: checks.WrapIndex) -> bool:
        """Its first value bounds it on one side, and the loop's own test often does on the other."""
        index, extent = (self.affine(self.mapping[value]) for value in op.operands)
        return not self.counters.isdisjoint(index.terms) and self.proves(index) and self.proves(extent - index - 1)

    def _buffer(self, op: Op) -> None:
        layout, null = buffer_type(op.result), self.constant(0, ptr)
        if isinstance(op, buffers.View):
            base, layout_values = self.descriptors[op.base], self.mapped(op.layout)
            data = self._offset(base.data, self.affine(self.mapping[op.offset]))
            self.describe(op.result, data, base.owner, layout_values[: layout.rank], layout_values[layout.rank :])
        elif isinstance(op, buffers.Shaped):
            base = self.descriptors[op.base]
            self.describe(op.result, base.data, base.owner, self.mapped(op.shape), base.strides)
        elif isinstance(op, buffers.Constant):
            self.describe(
                op.result, self.make(mem.Table(layout.element, op.values)), null, [self.constant(len(op.values))]
            )
        elif isinstance(op, Select):
            pairs = zip(self.mapped([op.if_true]), self.mapped([op.if_false]))
            self.bind(op.results, [self.select(self.mapping[op.condition], *pair) for pair in pairs])
        elif isinstance(op, Undefined):
            self.bind(op.results, [null, null, *[self.undefined(i64)] * 2 * layout.rank])
        else:
            assert isinstance(op, buffers.Alloc)
            shape, slot = self.mapped(op.shape), self.plan.lifetimes[op.result].slot
            if slot is None:
                self.describe(op.result, self._on_stack(op), null, shape)
            else:
                dense = (
                    each for each in self.source.parameters if getattr(each.type, "packing", None) == buffers.DENSE
                )
                size = size_of(self, shape, layout.item_size, (self.descriptors[each].shape for each in dense))
                owner = self.insert(mem.Acquire(size, self._kept(op), slot, op.zeroed)).result
                self.describe(op.result, self.make(mem.Data(owner)), owner, shape)

    def _on_stack(self, op: buffers.Alloc) -> Value:
        layout, size = buffer_type(op.result), stack_bytes(op) or 0
        data = self.insert(mem.Stack(size)).result
        if op.zeroed and size:
            element = i8 if layout.element is i1 else layout.element
            zeros = self.constant(0, VectorType(element, size // layout.element_size))
            self.insert(mem.Store(data, zeros, self.plan.zones[op.result]))
        return data

    def _kept(self, op: Op) -> list[Value]:
        carried = dict.fromkeys(value for result in op.results for value in self.plan.keep.get(result, ()))
        return [self.descriptors[value].owner for value in carried]

    def _host_call(self, op: host.HostCall) -> None:
        slot = next((self.plan.lifetimes[result].slot for result in op.results if result in self.plan.lifetimes), 0)
        keep = self._kept(op)
        attrs = (*op.attrs[:3], slot, len(keep))
        call = host.HostCall.create([*self.mapped(op.operands), *keep], self.types_for(op.results), attrs)
        self.bind(op.results, self.insert(call).results)

    def _pack(self, op: heap.Pack) -> None:
        words, (_, owner, shape, _) = self.mapped(op.operands), self.descriptors[op.buffer]
        made = self.mapping[op.result] = self.insert(heap.New(self.constant(1), (), len(words), 0)).result
        for word, value in enumerate(words):
            self.insert(heap.Store(self.constant(PACKED, heap.zone), made, self.constant(word), value))
        self.insert(heap.Own(made, owner, self.mul(self.product(shape), buffer_type(op.buffer).item_size)))

    def _unpack(self, op: heap.Unpack) -> None:
        place, (buffer, _) = (self.constant(PACKED, heap.zone), self.mapping[op.object]), op.results
        types = enumerate(self.types_for(op.results))
        self.bind(op.results, [self.insert(heap.Load(*place, self.constant(at), type=to)).result for at, to in types])
        self.insert(heap.Share(self.descriptors[buffer].owner, self._kept(op), self.plan.lifetimes[buffer].slot))

    def _offset(self, address: Value, distance: Affine) -> Value:
        """Outer terms first, so that each loop adds only its own."""
        for atom in sorted(distance.terms, key=self.rank):
            address = self.make(mem.Offset.create((address, atom), (ptr,), (distance.terms[atom],)))
        return self.make(mem.Offset.create((address, self.constant(distance.constant)), (ptr,), (1,)))

    def _access(self, op: buffers.Access) -> None:
        layout, (data, _, _, strides) = buffer_type(op.buffer), self.descriptors[op.buffer]
        wanted, zone = op.accessed_type, self.plan.zones[op.buffer]
        lanes = wanted.lanes if isinstance(wanted, VectorType) else 1
        distance = Affine({}, op.part * layout.element_size if lanes == 1 else 0)
        for subscript, stride in zip(op.subscripts, strides):
            distance = distance + self._scaled(self.mapping[subscript], stride)
        if op.step < 0:
            distance = distance - (lanes - 1) * layout.item_size
        address = (lanes == 1 and self._lane_address(op, distance)) or self._offset(data, distance)
        element = i8 if layout.element is i1 else layout.element
        positions = range(lanes)[:: op.step]
        mask = self.mapping[op.switches] if isinstance(op, masked.MaskedAccess) else None
        if mask and (layout.parts > 1 or op.step < 0):
            mask = self.make(vectors.Shuffle(mask, mask, tuple(at for at in positions for _ in range(layout.parts))))

        def load(part: int) -> Value:
            kind = element if lanes == 1 else VectorType(element, lanes * layout.parts)
            made = masked.Load(address, mask, zone, type=kind) if mask else mem.Load(address, zone, type=kind)
            value = self.insert(made).result
            if lanes > 1 and (layout.parts > 1 or op.step < 0):
                value = self.make(vectors.Shuffle(value, value, tuple(at * layout.parts + part for at in positions)))
            return value if element is layout.element else self.compare("ne", value, self.constant(0, value.type))

        if op.results:
            self.mapping[op.result] = load(op.part)
            return
        value = self.mapping[op.operands[1]]
        if element is not layout.element:
            value = self.cast(casts.ZeroExtend, value, i8)
        if lanes > 1 and layout.parts > 1:
            if op not in self.halves and (partner := _other_half(op)):
                self.halves[partner] = value
                return
            other = self.halves.pop(op, None) or load(1 - op.part)
            real, imaginary = (other, value) if op.part else (value, other)
            value = self.make(vectors.Shuffle(real, imaginary, tuple(at + by for at in positions for by in (0, lanes))))
        elif lanes > 1 and op.step < 0:
            value = self.make(vectors.Shuffle(value, value, tuple(positions)))
        self.insert(masked.Store(address, value, mask, zone) if mask else mem.Store(address, value, zone))

    def _lane_address(self, op: buffers.Access, distance: Affine) -> Value | None:
        """Where lanes lie an unknown stride apart, each is reached from one just before it.

        Otherwise the start of every lane would be kept throughout the loop, and there are too few registers for that.
        """
        loop, (data, _, _, strides) = op.parent_op, self.descriptors[op.buffer]
        while isinstance(loop, flow.If):
            loop = loop.parent_op
        if not isinstance(loop, flow.For) or loop.step < LANES_PER_POINTER:
            return None
        for subscript, stride in zip(op.subscripts, strides):
            form, size = self.affine(self.mapping[subscript]), self.affine(stride)
            if (pace := form.coefficient(self.mapping[loop.index])) and size.terms:
                lane, gap = form.constant // pace % loop.step, self.mul(stride, pace)
                address, (hops, rest) = (
                    self._offset(data, distance.plus(size, -lane * pace)),
                    divmod(lane, LANES_PER_POINTER),
                )
                for count in [LANES_PER_POINTER] * hops + [rest]:
                    index, scale = (self.mul(gap, count), 1) if count == 3 else (gap, count)  # No address scales by 3.
                    address = self.make(mem.Offset.create((address, index), (ptr,), (scale,))) if count else address
                return address
        return None

    def _scaled(self, subscript: Value, stride: Value) -> Affine:
        """`(i + 1) * n` as `i * n + n`, so that neighbouring rows share one product."""
        form, size = self.affine(subscript), self.affine(self.current(stride))
        if not size.terms:
            return form * size.constant
        total = size * form.constant
        for atom, scale in form.terms.items():
            total = total.plus(self.affine(self.mul(atom, self.index(size))), scale)
        return total


def _other_half(store: buffers.Access) -> Op | None:
    """A later store of the other part of the same complex items, if this one can wait for it."""
    op = store.next
    while op is not None:
        if isinstance(op, buffers.Access):
            if op.buffer is not store.buffer or op.part == store.part:
                return None
            if not op.results:
                here, there = ((each.operands[2:], each.along, each.step, each.accessed_type) for each in (store, op))
                return op if here == there else None
        elif not isinstance(op, Pure):
            return None
        op = op.next
    return None
