"""The arrays of a compiled call, and the memory that its temporaries take with and without the plan."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from burnish.dialects import arrays, buffers, host, mem
from burnish.dialects.buffers import BufferType, buffer_type
from burnish.dialects.core import Return
from burnish.dialects.products import Product
from burnish.ir import FunctionDefinition, Op, Value
from burnish.ir.interfaces import Terminator
from burnish.loops.products import call_kernels
from burnish.memory import ValueLifetime
from burnish.passes.aliases import Aliases
from burnish.passes.manager import PassContext
from burnish.report.sizes import Sizes
from burnish.trace.quotes import frames

if TYPE_CHECKING:
    from burnish.pipeline import Program


class Footprint(NamedTuple):
    """Some temporaries in some blocks of memory. `bytes` leaves out the `unsized` ones, which depend on the data."""

    temporaries: int
    slots: int
    bytes: int
    unsized: int


class Array(NamedTuple):
    """An array that is left after fusion. One that a loop carries may need several `blocks` of `bytes` each."""

    lifetime: ValueLifetime
    parameter: str | None
    shape: tuple[int, ...] | None
    bytes: int | None
    blocks: int
    per_thread: bool

    @property
    def is_temporary(self) -> bool:
        return not (self.lifetime.is_external or self.lifetime.is_output)


@dataclass(frozen=True)
class MemoryUse:
    """For the example's sizes. Arguments and results are not temporaries, and what each thread has counts once."""

    unfused: Footprint  # One block for each array expression.
    unplanned: Footprint  # One block for each that fusion has left.
    planned: Footprint
    arrays: list[Array]
    lines: dict[int, int]  # The line of the compiled function at each position where a lifetime starts or ends.


def measure_memory(program: Program, context: PassContext) -> MemoryUse:
    function = program.stages["optimized"].main.clone()
    call_kernels(function, context)  # As was done before its memory was planned.
    ops, sizes = function.walk(), Sizes(function, program.examples)
    acquired = (op for op in program.stages["lowered"].main.walk() if isinstance(op, mem.Acquire))
    blocks: dict[int | None, int] = {op.slot: 1 + len(op.keep) for op in acquired}
    found = []
    for life, value in _values_of(program.lifetimes, function, ops):
        if life.slot is None and life.node_id is None and not life.is_external:
            continue  # A few partial sums on the stack.
        name = (value.name or "a global or attribute") if life.is_external else None
        per_thread = value.op is not None and _is_threaded(value.op)
        found.append(Array(life, name, sizes.shape(value), _bytes(value, sizes), blocks.get(life.slot, 1), per_thread))

    temporaries = [each for each in found if each.is_temporary]
    slots: dict[int, list[int | None]] = {}
    for each in temporaries:
        if each.lifetime.slot is not None:
            slots.setdefault(each.lifetime.slot, []).append(each.bytes and each.bytes * each.blocks)
    own = [size for tenants in slots.values() for size in tenants]
    shared = sum(max(size or 0 for size in tenants) for tenants in slots.values())
    positions = {at for each in found for at in (each.lifetime.produced_at, each.lifetime.last_used_at)}
    return MemoryUse(
        _unfused(program, context),
        _apart(own)._replace(temporaries=len(temporaries)),
        Footprint(len(temporaries), len(slots), shared, own.count(None)),
        found,
        {at: _line_of(ops[at], ops) if at else 0 for at in positions},
    )


def _values_of(
    lifetimes: Sequence[ValueLifetime], function: FunctionDefinition, ops: list[Op]
) -> Iterable[tuple[ValueLifetime, Value]]:
    unclaimed: dict[int | None, list[Value]] = {}
    for life in lifetimes:
        source = None if life.is_external else life.produced_at
        made = function.parameters if source is None else ops[source].results
        if values := unclaimed.setdefault(source, [each for each in made if isinstance(each.type, BufferType)]):
            yield life, values.pop(0)


def _unfused(program: Program, context: PassContext) -> Footprint:
    function = program.stages["specialized"].main
    ops, sizes = function.walk(), Sizes(function, program.examples)
    aliases = Aliases.of(function, replace(context, module=program.stages["specialized"]))
    given = (value for op in ops if isinstance(op, Return) for value in op.operands)
    results = {root for value in given if isinstance(value.type, BufferType) for root in aliases.roots(value)}
    makers = (op for op in ops if isinstance(op, arrays.Nest | buffers.Alloc | host.HostCall | Product))
    made = (value for op in makers for value in op.results)
    return _apart([_bytes(each, sizes) for each in made if isinstance(each.type, BufferType) and each not in results])


def _apart(sizes: list[int | None]) -> Footprint:
    return Footprint(len(sizes), len(sizes), sum(filter(None, sizes)), sizes.count(None))


def _bytes(buffer: Value, sizes: Sizes) -> int | None:
    shape = sizes.shape(buffer)
    return None if shape is None else prod(shape) * buffer_type(buffer).item_size


def _is_threaded(op: Op) -> bool:
    return op.parent_op is not None and (isinstance(op.parent_op, mem.Split) or _is_threaded(op.parent_op))


def _line_of(op: Op, ops: list[Op]) -> int:
    """In the compiled function itself. The end of a loop, or of the function, is its last line."""
    within = [op] if not isinstance(op, Terminator) else op.parent_op.walk() if op.parent_op else ops
    return max(list(frames(each.location))[-1].line for each in within)
