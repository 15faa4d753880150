"""Rows for addresses, loads and stores, and for what `burnish.dialects.system` asks of a target."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from burnish.backends.wasm.layout import LOWEST
from burnish.backends.wasm.legalize import is_packed
from burnish.backends.wasm.machine import BranchIf, Do, Instruction, Read, Write, v128
from burnish.backends.wasm.selector import Convention, Parts, Selector, made_by, part_types, row
from burnish.dialects import mem, system
from burnish.dialects.cf import BranchOp
from burnish.dialects.vectors import lanes_of
from burnish.ir import Type, Value, i32, i64

ALLOCATE, FREE = "burnish.allocate", "burnish.free"
MAX_STORED_ZEROS = 96  # Bytes. Engines make a call for `memory.fill`.


def _split(address: Value) -> tuple[Value, int]:
    """As a base and a constant that a load can add."""
    total = made_by(address, "i32.add")
    distance = total.operands[1].constant if total else None
    return (total.operands[0], distance) if total and distance is not None and 0 < distance <= LOWEST else (address, 0)


def _moved(out: Selector, address: Value, distance: int) -> Value:
    if address.constant is not None:
        return out.number(address.constant + distance)
    base, known = _split(address)
    return out("i32.add", base, known + distance) if i32.wrap(known + distance) else base


@row(mem.Offset)
def offset(out: Selector, op: mem.Offset) -> Value:
    """Modulo 2**32, which is exact for every address that is used."""
    if op.index.constant is not None:
        return _moved(out, out[op.base], op.index.constant * op.scale)
    distance, size = out.low(out[op.index]), abs(op.scale)
    if size.bit_count() != 1 or size >= 2**32:
        distance = out("i32.mul", distance, size)
    elif size > 1:
        distance = out("i32.shl", distance, size.bit_length() - 1)
    base, known = _split(out[op.base])
    address = out("i32.add" if op.scale > 0 else "i32.sub", base, distance)
    return out("i32.add", address, known) if known else address


@row(mem.Same)
def same(out: Selector, op: mem.Same) -> Value:
    return out("i32.eqz", out[op.lhs]) if op.rhs.constant == 0 else out("i32.eq", out[op.lhs], out[op.rhs])


@row(system.Address)
def address_of(out: Selector, op: system.Address) -> Value:
    return out("i64.extend_i32_u", out[op.pointer])


@row(mem.Table)
def table(out: Selector, op: mem.Table) -> Value:
    return out.number(out.unit.layout.table(op.element, op.values))


@row(mem.Stack)
def stack(out: Selector, op: mem.Stack) -> Value:
    """A function that may recurse has a frame for each depth."""
    first = out.number(out.frame[op])
    return first if out.depth.constant == 0 else out("i32.add", out("i32.mul", out.depth, out.frame_size), first)


def _pieces(kind: Type) -> Iterator[tuple[int, Type, int, int]]:
    """The accesses that move a value. Each has the number of a part, its type, and a start and a size in bytes."""
    if not is_packed(kind):
        size = min(kind.scalar.bits // 8, 8) if kind.scalar is not mem.ptr else 4
        yield from ((at, held, at * size, size) for at, held in enumerate(part_types(kind)))
        return
    start, total = 0, kind.scalar.bits // 8 * kind.parameters[1]
    for size in (16, 8, 4, 2, 1):
        while total - start >= size:
            yield start // 16, v128, start, size
            start += size


@row(mem.Load)
def load(out: Selector, op: mem.Load) -> Parts:
    (base, known), parts = _split(out[op.address]), list[Value]()
    for at, kind, start, size in _pieces(op.result.type):
        read = partial(out.do, Read, types=[kind])
        if at < len(parts):
            parts[at:] = read(f"v128.load{8 * size}_lane", (known + start, start % 16 // size), [base, parts[at]])
        elif kind is v128 and size < 16:
            parts += read(f"v128.load{8 * size}_{'zero' if size >= 4 else 'splat'}", (known + start,), [base])
        else:
            parts += read(f"{kind}.load{f'{8 * size}_s' * (size < 4)}", (known + start,), [base])
    return parts


@row(mem.Prefetch)
def prefetch(out: Selector, op: mem.Prefetch) -> None:
    """WebAssembly has no such instruction."""


@row(mem.Store)
def store(out: Selector, op: mem.Store) -> None:
    (base, known), parts = _split(out[op.address]), out.parts[op.value]
    if isinstance(op.address.op, mem.Stack) and is_packed(op.value.type) and repr(op.value.constant) in ("0", "0.0"):
        _clear(out, out[op.address], out.number(lanes_of(op.value) * op.value.type.scalar.bits // 8))
        return
    for at, kind, start, size in _pieces(op.value.type):
        if kind is v128 and size < 16:
            out.do(Write, f"v128.store{8 * size}_lane", (known + start, start % 16 // size), [base, parts[at]])
        else:
            extension = made_by(parts[at], f"i32.extend{8 * size}_s")
            name = f"{kind}.store{str(8 * size) * (size < 4)}"
            out.do(Write, name, (known + start,), [base, extension.operands[0] if extension else parts[at]])


def _clear(out: Selector, address: Value, size: Value) -> None:
    if size.constant is not None and 0 <= size.constant <= MAX_STORED_ZEROS and size.constant % 8 == 0:
        for start in range(0, size.constant, 8):
            out.do(Write, "i64.store", (start,), [address, out.number(0, i64)])
    else:
        out.do(Write, "memory.fill", (), [address, out.number(0), size])


@row(system.Clear)
def clear(out: Selector, op: system.Clear) -> None:
    _clear(out, out[op.address], out.low(out[op.size]))


def _only_if(out: Selector, condition: Value, mnemonic: str, operands: Parts) -> None:
    taken, after = out.new_block(), out.new_block()
    out.insert(BranchIf(condition, taken, (), after, ()))
    out.at_end(taken)
    out.do(Do, mnemonic, (), operands)
    out.insert(BranchOp(after, ()))
    out.at_end(after)


@row(system.Move)
def move(out: Selector, op: system.Move) -> None:
    """The instruction checks its addresses even if there is nothing to copy."""
    size = out.low(out[op.size])
    _only_if(out, size, "memory.copy", [out[op.target], out[op.source], size])


@row(system.Allocate)
def allocate(out: Selector, op: system.Allocate) -> Value:
    (address,) = out.do(Do, "call", (out.unit.symbol(ALLOCATE, Convention.PLAIN),), [out[op.size]], [i32])
    if op.zeroed.constant != 0:
        wanted = out("select", address, 0, out[op.zeroed])
        _only_if(out, wanted, "memory.fill", [address, out.number(0), out.low(out[op.size])])
    return address


@row(system.Free)
def free(out: Selector, op: system.Free) -> None:
    out.do(Do, "call", (out.unit.symbol(FREE, Convention.PLAIN),), [out[op.address]])


@row(Read, Write, Do)
def instruction(out: Selector, op: Instruction) -> None:
    """The support code has some of its own."""
    results = out.do(type(op), op.mnemonic, op.immediates, out.spread(op.operands), out.types_of(op.results))
    out.bind(op.results, results)
