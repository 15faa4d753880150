"""Rows for the ops that reach into the host's own code and objects."""

from __future__ import annotations

from burnish.backends.native.writer import Writer, row, spell
from burnish.dialects import host
from burnish.ir import Value


def _pointer(out: Writer, address: Value) -> str:
    return out.let(f"inttoptr i64 {out[address]} to ptr")


@row(host.Native)
def native(out: Writer, op: host.Native) -> str:
    arguments = ", ".join(map(out.typed, op.arguments))
    return out.let(f"call {spell(op.result.type)} {_pointer(out, op.address)}({arguments}) nounwind")


@row(host.Peek)
def peek(out: Writer, op: host.Peek) -> str:
    return out.let(f"load {spell(op.result.type)}, ptr {_pointer(out, op.address)}")


@row(host.Poke)
def poke(out: Writer, op: host.Poke) -> None:
    out.do(f"store {out.typed(op.value)}, ptr {_pointer(out, op.address)}")


@row(host.Keep)
def keep(out: Writer, op: host.Keep) -> None:
    pass
