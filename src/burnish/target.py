"""What the passes need to know about where the code will run."""

from __future__ import annotations

from burnish.declaring import dataclass


@dataclass(frozen=True)
class Target:
    vector_bytes: int = 0  # 0 for no vectors.
    fma: bool = False
    pointer_bits: int = 64
    threads: bool = False
    numpy: bool = False  # Whether compiled code can call NumPy.
    recursion_limit: int | None = None  # CPython's, at compile time. With None, calls nest as deep as is safe.
    resumes: bool = False  # Whether the backend can hand a `check.point` over. If not, an overflow rewinds the call.
    vector_registers: int = 16  # How many values of `vector_bytes` the registers hold.
    masks: bool = False  # Whether a vector load or store can leave out some lanes at no cost, as with AVX-512.
    masked_loads: bool = False  # Whether at least a load of 32-bit or 64-bit lanes can, as with AVX2.
    # Hints for cutting work into blocks. No result depends on them.
    cores: int = 1
    first_cache: int = 32 * 1024  # Bytes for each core, as is the next.
    second_cache: int = 512 * 1024

    def can_mask_load(self, bits: int) -> bool:
        return self.masks or (self.masked_loads and bits >= 32)
