"""How a function that gives a status starts and ends."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.backends.native import layouts, memory
from burnish.backends.native.writer import Writer, phi
from burnish.ir import Value


def count_cells(out: Writer) -> int:
    return sum(map(len, out.slots.values()))


def clear_cells(out: Writer) -> None:
    if out.slots:
        size = count_cells(out) * layouts.WORD
        out.call("llvm.memset.p0.i64", "void", ("ptr", "%cells"), ("i8", 0), ("i64", size), ("i1", "false"))


def open_frame(out: Writer) -> None:
    if out.slots:
        out.allocas.append(f"%cells = alloca [{count_cells(out)} x ptr]")
    clear_cells(out)


def finish(out: Writer, parameters: Sequence[str], releases: bool = True) -> None:
    if out.exits:
        out.start("exit")
        status = out.let(phi("i64", out.exits, 0))
        memory.release(out, range(count_cells(out) if releases else 0))
        out.do(f"ret i64 {status}")
    out.finish("i64", parameters)


def bind_parameters(out: Writer, values: Sequence[Value]) -> list[str]:
    out.bind_fresh(values)
    return [out.typed(value) for value in values]
