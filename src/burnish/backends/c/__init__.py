"""The backend that writes C11, for `export` and, through the system's compiler, for `jit`. See docs/c.md."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace

from burnish.backends.c.exporting import export_files
from burnish.backends.c.variant import Variant
from burnish.target import Target

__all__ = ["CPUS", "Variant", "export_files", "export_target", "target", "warming_up"]

# The C runs on any processor. These say which one it is fastest on.
CPUS = {
    "baseline": Target(16, threads=True),
    "neon": Target(16, fma=True, threads=True, vector_registers=32),
    "avx2": Target(32, fma=True, threads=True),
    "avx512": Target(64, fma=True, threads=True, vector_registers=32),
}

warming_up = nullcontext


def target() -> Target:
    from burnish.backends.native.machine import host_target

    return replace(host_target(), numpy=False, resumes=False, masks=False, masked_loads=False)


def export_target(cpu: str | None) -> Target:
    if cpu is None or cpu == "host":
        return target()
    if cpu not in CPUS:
        raise ValueError(f"there is no cpu {cpu!r}; choose from {', '.join(map(repr, ['host', *CPUS]))}")
    return CPUS[cpu]
