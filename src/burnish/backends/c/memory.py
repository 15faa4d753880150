"""Rows for addresses, loads and stores, and for what the system supplies.

An address is an integer until it is used, and an access is a `memcpy`, so neither bounds, alignment nor aliasing can
make one undefined.
"""

from __future__ import annotations

from collections.abc import Iterator

from burnish.backends.c.parts import Held, Part, bits_of, default_holding
from burnish.backends.c.platform import ALLOCATOR
from burnish.backends.c.text import bare, call
from burnish.backends.c.writer import Writer, row
from burnish.dialects import mem, system
from burnish.ir import Value


@row(mem.Offset)
def offset(out: Writer, op: mem.Offset) -> str:
    if op.index.constant is not None:
        distance = (op.index.constant * op.scale + 2**63) % 2**64 - 2**63
        return f"{out[op.base]} {'-' if distance < 0 else '+'} {abs(distance)}{'u' * (abs(distance) >= 2**31)}"
    scale = f" * {abs(op.scale)}" if abs(op.scale) != 1 else ""
    return f"{out[op.base]} {'-' if op.scale < 0 else '+'} {out[op.index]}{scale}"


@row(mem.Same)
def same(out: Writer, op: mem.Same) -> str:
    return f"{out[op.lhs]} == {out[op.rhs]}"


def _places(out: Writer, address: Value, shape: Held) -> Iterator[tuple[Part, str, str, str]]:
    """Each part, with its type, its tag and its address."""
    start = 0
    for part in shape.parts:
        place = f"{out[address]} + {start}" if start else out[address]
        yield part, out.unit.type(shape.element, part.lanes), out.unit.tag(shape.element, part.lanes), place
        start += part.lanes * bits_of(shape.element) // 8


@row(mem.Load)
def load(out: Writer, op: mem.Load) -> Held:
    shape, parts = default_holding(out.unit, op.result.type), []
    for part, kind, tag, place in _places(out, op.address, shape):
        copy = f"{kind} x; memcpy(&x, (const void *)at, sizeof x); return x;"
        helper = out.unit.define(f"load_{tag}", f"INLINE {kind} load_{tag}(uintptr_t at) {{ {copy} }}")
        parts.append(Part(call(helper, place), part.lanes))
    return Held(shape.element, parts)


@row(mem.Prefetch)
def prefetch(out: Writer, op: mem.Prefetch) -> None:
    out.do(f"__builtin_prefetch((const void *)({out[op.operands[0]]}));")


@row(mem.Store)
def store(out: Writer, op: mem.Store) -> None:
    held = out.get(op.value)
    if len(held.parts) > 1:  # The first store must not change what the others read.
        held = out.get(op.value, default_holding(out.unit, op.value.type))
        for value, now in ((op.value, held), (op.address, out.get(op.address))):
            if value in out.held and any("load_" in part.text for part in now.parts):
                out.settle(value, now)
        held = out.get(op.value, held)
    for part, kind, tag, place in _places(out, op.address, held):
        copy = "memcpy((void *)at, &x, sizeof x);"
        helper = out.unit.define(f"store_{tag}", f"INLINE void store_{tag}(uintptr_t at, {kind} x) {{ {copy} }}")
        out.do(f"{call(helper, place, part.text)};")


@row(mem.Table)
def table(out: Writer, op: mem.Table) -> str:
    return f"(uintptr_t){out.unit.table(op.element, op.values, op.result.name or 'table')}"


@row(mem.Stack)
def stack(out: Writer, op: mem.Stack) -> str:
    name = out.fresh("bytes")
    out.frame.append(f"_Alignas({64 if op.size >= 64 else 16}) unsigned char {name}[{max(op.size, 1)}];")
    return f"(uintptr_t){name}"


@row(system.Address)
def address(out: Writer, op: system.Address) -> str:
    return f"(uint64_t){out[op.pointer]}"


@row(system.Allocate)
def allocate(out: Writer, op: system.Allocate) -> str:
    return call(out.unit.define("allocate", ALLOCATOR), out[op.size], out[op.zeroed])


@row(system.Free)
def free(out: Writer, op: system.Free) -> None:
    out.unit.define("allocate", ALLOCATOR)
    out.do(f"{call('deallocate', out[op.address])};")


@row(system.Clear)
def clear(out: Writer, op: system.Clear) -> None:
    body = ["memset((void *)at, 0, (size_t)size);"]
    helper = out.unit.helper("void", "clear", "uintptr_t at, uint64_t size", lambda: body)
    out.do(f"{call(helper, out[op.address], out[op.size])};")


@row(system.Move)
def move(out: Writer, op: system.Move) -> None:
    body = ["if (size) memmove((void *)target, (const void *)source, (size_t)size);"]
    helper = out.unit.helper("void", "move", "uintptr_t target, uintptr_t source, uint64_t size", lambda: body)
    out.do(f"{call(helper, *(bare(out[value]) for value in op.operands))};")
