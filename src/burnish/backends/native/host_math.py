"""The row that calls the C math library in the lanes that need it."""

from __future__ import annotations

from burnish.backends.native.writer import Writer, row, spell
from burnish.dialects.host_math import Patched
from burnish.ir import VectorType, f64


@row(Patched)
def patched(out: Writer, op: Patched) -> str:
    kind = op.result.type
    if not isinstance(kind, VectorType):
        ordinary = out.let(f"xor i1 {out[op.unusual]}, true")
        return out.either(kind, ordinary, lambda: out[op.usual], lambda: _call(out, op, [out[x] for x in op.arguments]))
    bits = out.let(f"bitcast {out.typed(op.unusual)} to i{kind.lanes}")
    ordinary = out.let(f"icmp eq i{kind.lanes} {bits}, 0")
    return out.either(kind, ordinary, lambda: out[op.usual], lambda: _each_lane(out, op, kind, bits))


def _call(out: Writer, op: Patched, arguments: list[str]) -> str:
    """`nobuiltin`, so that LLVM neither folds the call nor turns it into another."""
    is_narrow = op.result.type.scalar is not f64
    wide = [out.let(f"fpext float {each} to double") for each in arguments] if is_narrow else arguments
    heading = f"declare double @{op.function}({', '.join(['double'] * len(wide))})"
    out.unit.declarations[op.function] = f"{heading} nounwind willreturn cold nobuiltin memory(none)"
    result = out.let(f"call double @{op.function}({', '.join(f'double {each}' for each in wide)})")
    return out.let(f"fptrunc double {result} to float") if is_narrow else result


def _each_lane(out: Writer, op: Patched, kind: VectorType, bits: str) -> str:
    """The lanes go through memory, and each pass of the loop clears the lowest of the bits."""
    word, element, slots = f"i{kind.lanes}", spell(kind.element), []
    for value in op.operands[1:]:
        slots.append(out.alloca(spell(kind)))
        out.do(f"store {out.typed(value)}, ptr {slots[-1]}, align 8")
    before, loop, after, left, rest = out.label, out.fresh("b"), out.fresh("b"), out.fresh(), out.fresh()
    out.do(f"br label %{loop}")
    out.start(loop)
    out.do(f"{left} = phi {word} [{bits}, %{before}], [{rest}, %{loop}]")
    zeros = out.call(f"llvm.cttz.{word}", word, (word, left), ("i1", "true"))
    lane = zeros if kind.lanes == 64 else out.let(f"zext {word} {zeros} to i64")
    result, *places = (out.let(f"getelementptr {element}, ptr {slot}, i64 {lane}") for slot in slots)
    out.do(f"store {element} {_call(out, op, [out.let(f'load {element}, ptr {at}') for at in places])}, ptr {result}")
    out.do(f"{rest} = and {word} {left}, {out.let(f'add {word} {left}, -1')}")
    out.do(f"br i1 {out.let(f'icmp ne {word} {rest}, 0')}, label %{loop}, label %{after}")
    out.start(after)
    return out.let(f"load {spell(kind)}, ptr {slots[0]}, align 8")
