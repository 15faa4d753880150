"""What burnish asks of LLVM. `direct.py` and `wrapped.py` are two ways to ask it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from burnish.declaring import NamedTuple


class Processor(NamedTuple):
    triple: str
    name: str
    features: str = ""  # As in "+avx2,-fma".

    def jit_settings(self) -> tuple[str, str, str]:
        """The triple, the relocation model and the code model of code that is linked in memory.

        On Windows that is ELF, which needs no image base. There it has no table of addresses, so all are absolute.
        """
        return (f"{self.triple}-elf", "static", "large") if "windows" in self.triple else (self.triple, "pic", "small")


class Job(NamedTuple):
    """One module to compile."""

    text: str
    processor: Processor
    level: int  # The code generator's.
    # For each function, its runs of passes. A run is the names of some, or the level of LLVM's function pipeline.
    passes: Mapping[str, Sequence[tuple[str, ...] | int]]
    verify: bool = False
    for_people: bool = False  # Assembly in place of an object file.


class Library(Protocol):
    """Linked code, which lives as long as this does."""

    def __getitem__(self, export: str, /) -> int: ...


class Toolchain(Protocol):
    """Any number of threads may use one at once. LLVM's errors are raised as RuntimeError."""

    host: Processor
    concurrent: bool  # Whether two threads compile faster than one.

    def warm_up(self, job: Job, threads: int) -> None:
        """Make ready for this many threads to compile jobs like this one."""

    def compile(self, job: Job) -> bytes: ...

    def link(
        self, name: str, objects: Sequence[bytes], imports: Mapping[str, int], exports: Sequence[str]
    ) -> Library: ...
