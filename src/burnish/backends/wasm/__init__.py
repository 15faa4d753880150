"""The WebAssembly backend, with an emitter of its own. docs/wasm.md lists the stages."""

from __future__ import annotations

from contextlib import nullcontext

from burnish.backends.wasm.loader import export_files
from burnish.backends.wasm.treeify import Trees
from burnish.backends.wasm.variant import Variant
from burnish.target import Target

__all__ = ["Trees", "Variant", "export_files", "export_target", "target", "warming_up"]

warming_up = nullcontext


def target() -> Target:
    """Vectors are two `v128` long. That unrolls their loops, which engines leave to the producer."""
    return Target(vector_bytes=32, pointer_bits=32, vector_registers=8)


def export_target(cpu: str | None) -> Target:
    if cpu is not None:
        raise ValueError("a WebAssembly module runs on any CPU, so `cpu` is only for C")
    return target()
