"""Rewrite slots and the heap as plain memory and calls of support functions, which are added as they are needed.

Expects a lowered module. Leaves no `mem.acquire`, `mem.release`, `mem.data` or `heap` op, and no handle or zone.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burnish.backends.standalone import collector, slots
from burnish.backends.standalone.code import WORD, ZONE, Code
from burnish.backends.standalone.collector import Heap, Hold, Object
from burnish.dialects import casts, core, heap, mem, system
from burnish.dialects.host import HostCall
from burnish.dialects.mem import ptr
from burnish.dialects.storage import NO_MEMORY
from burnish.errors import UnsupportedError
from burnish.ir import Block, FunctionDefinition, Module, Op, Value, i1, i8
from burnish.passes.manager import PassContext

CLOSE = "close"


class OuterFrame(NamedTuple):
    """The main function's first parameter points to `size` zeroed bytes, which start with a `Heap`.

    Its slots and its heap outlive it there, until the caller gives the same pointer to the function `CLOSE`.
    """

    size: int


def refuse_host_calls(module: Module) -> None:
    for op in (op for function in module for op in function.walk() if isinstance(op, HostCall)):
        raise UnsupportedError("this needs Python at run time", op.location)


def alignment_for(context: PassContext) -> int:
    return max(context.target.vector_bytes, 16)


def builder(module: Module, context: PassContext, block: Block, before: Op | None = None) -> Code:
    return Code(module, alignment_for(context), block, before)


def expand(
    module: Module, context: PassContext, outer_frame: bool = False, entries: Sequence[FunctionDefinition] = ()
) -> OuterFrame:
    """`entries` are the functions that are called from outside, if that is not just the main one."""
    refuse_host_calls(module)
    functions, entries = list(module), entries or [module.main]
    for function in functions:
        for value in _values(function):
            value.type = ptr if value.type is heap.handle else value.type
        function.result_types = [ptr if kind is heap.handle else kind for kind in function.result_types]
    on_heap = _users_of_heap(module)
    size = 0
    for function in functions:
        code = builder(module, context, function.entry, function.entry.first)
        frame = _Frame(code, function.blocks, on_heap)
        if outer_frame and function is entries[0]:
            size = (len(Heap) + frame.cell_count) * WORD
            frame.open_outside(function)
        elif function.name not in on_heap:
            frame.open()
        elif function in entries:
            frame.heap = code.zeroed_words(len(Heap))
            code.call(collector.sweep, frame.heap, kind=system.Defer)
            frame.open()
        else:
            frame.heap = _first_parameter(function, "heap")
            frame.open()
        frame.expand()
    for op in (op for function in functions for op in function.walk()):
        if op.is_constant and op.result.type is heap.zone:
            op.erase()
    return OuterFrame(size)


def _values(function: FunctionDefinition) -> Iterator[Value]:
    ops = function.walk()
    blocks = [*function.blocks, *(block for op in ops for region in op.regions for block in region.blocks)]
    yield from (argument for block in blocks for argument in block.arguments)
    yield from (result for op in ops for result in op.results)


def _first_parameter(function: FunctionDefinition, name: str) -> Value:
    parameter = function.entry.add_argument(ptr, name)
    function.parameters.insert(0, function.parameters.pop())
    return parameter


def _users_of_heap(module: Module) -> set[str]:
    """The functions that need the heap's record, themselves or through what they call."""
    ops = {function.name: function.walk() for function in module}
    found = {name for name in ops if any(isinstance(op, heap.New | heap.Own | heap.Hold) for op in ops[name])}
    while more := {name for name in ops.keys() - found for op in ops[name] if _is_call_of(op, found)}:
        found |= more
    return found


def _is_call_of(op: Op, names: set[str]) -> bool:
    return type(op) is core.Call and op.callee in names


class _Frame:
    """A function, or the body of a `thread.split`."""

    heap: Value
    cells: Value

    def __init__(self, code: Code, blocks: Sequence[Block], on_heap: set[str]) -> None:
        self.code, self.on_heap = code, on_heap
        self.ops: list[Op] = []
        waiting = list(blocks)
        while waiting:
            ops = list(waiting.pop())
            self.ops += ops
            regions = [region for op in ops if not isinstance(op, mem.Split) for region in op.regions]
            waiting += [block for region in regions for block in region.blocks]
        sizes: dict[int, int] = {}
        for op in self.ops:
            if isinstance(op, mem.Acquire | heap.Share):
                sizes[op.slot] = max(sizes.get(op.slot, 0), len(op.keep) + 1)
        self.slots: dict[int, range] = {}
        self.cell_count = 0
        for slot, size in sorted(sizes.items()):
            self.slots[slot] = range(self.cell_count, self.cell_count + size)
            self.cell_count += size

    def open(self) -> None:
        if self.cell_count:
            self.cells = self.code.zeroed_words(self.cell_count)
            self.cells.name = "cells"
            self.code.call(slots.release, self.cells, self.cell_count, kind=system.Defer)

    def open_outside(self, function: FunctionDefinition) -> None:
        self.heap = _first_parameter(function, "state")
        self.cells = self.code.offset(self.heap, len(Heap))
        close = FunctionDefinition(CLOSE, [ptr])
        code, (state,) = Code(self.code.module, self.code.alignment, close.entry), close.parameters
        if function.name in self.on_heap:
            code.call(collector.sweep, state)
        if self.cell_count:
            code.call(slots.release, code.offset(state, len(Heap)), self.cell_count)
        code.insert(core.Return(()))
        code.module.add(close)

    def expand(self) -> None:
        code = self.code
        for op in self.ops:
            assert op.parent
            code.block, code.before, code.location = op.parent, op, op.location
            if isinstance(op, mem.Split):
                inner = _Frame(Code(code.module, code.alignment, op.body, op.body.first), [op.body], self.on_heap)
                inner.open()
                inner.expand()
            elif _is_call_of(op, self.on_heap):
                op.insert_operand(0, self.heap)
            elif (values := self._on_slots(op) if op.name.startswith("mem.") else self._on_heap(op)) is not None:
                op.replace_with(values)

    def _slot(self, slot: int) -> tuple[Value, int]:
        return self.code.offset(self.cells, self.slots[slot].start), len(self.slots[slot])

    def _on_slots(self, op: Op) -> Sequence[Value] | None:
        code = self.code
        match op:
            case mem.Data():
                return [code.offset(op.owner, slots.Block.DATA)]
            case mem.Release():
                if op.slot in self.slots:
                    code.call(slots.release, *self._slot(op.slot))
                return []
            case mem.Acquire():
                cell = self._slot(op.slot)[0]
                if op.keep:
                    cell = code.call(slots.spare_cell, cell, code.listed(op.keep), len(op.keep))
                owner = code.call(slots.acquire, cell, op.size, op.zeroed)
                code.check(code.exists(owner), "MemoryError", NO_MEMORY, op.size)
                return [owner]
        return None

    def _word(self, handle: Value, word: Value) -> Value:
        if word.constant is not None:
            return self.code.offset(handle, Object.DATA + word.constant)
        return self.code.offset(self.code.offset(handle, Object.DATA), word)

    def _on_heap(self, op: Op) -> Sequence[Value] | None:
        code = self.code
        match op:
            case heap.Load():
                kind, zone = i8 if op.result.type is i1 else op.result.type, ZONE - 1 - op.zone.constant
                value = code.value(mem.Load(self._word(op.object, op.word), zone, type=kind))
                return [value if kind is op.result.type else code.compare(value, "ne", code.of(0, i8))]
            case heap.Store():
                value = code.value(casts.ZeroExtend(op.value, type=i8)) if op.value.type is i1 else op.value
                code.insert(mem.Store(self._word(op.object, op.word), value, ZONE - 1 - op.zone.constant))
            case heap.Same():
                return [code.same(op.lhs, op.rhs)]
            case heap.Copy():
                places = self._word(op.target, op.target_word), self._word(op.source, op.source_word)
                code.insert(system.Move(*places, code.mul(op.count, WORD)))
            case heap.New():
                code.call(collector.collect_if_due, self.heap, code.listed(op.keep), len(op.keep))
                made = code.call(collector.new_object, self.heap, op.count, op.stride, op.pointers)
                code.check(code.exists(made), "MemoryError", "")
                return [made]
            case heap.Own():
                code.call(collector.own, self.heap, *op.operands)
            case heap.Share():
                code.call(slots.share, *self._slot(op.slot), op.owner, code.listed(op.keep), len(op.keep))
            case heap.Hold():
                hold = code.listed([code.load(self.heap, Heap.HOLDS, ptr), code.of(len(op.keep)), *op.keep])
                code.store(self.heap, Heap.HOLDS, hold)
            case heap.Unhold():
                code.store(self.heap, Heap.HOLDS, code.load(code.load(self.heap, Heap.HOLDS, ptr), Hold.OUTER, ptr))
            case _:
                return None
        return []
