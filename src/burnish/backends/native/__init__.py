"""The backend that runs in this process: LLVM text, compiled by llvmlite and called with no glue in between."""

from burnish.backends.native.machine import host_target
from burnish.backends.native.support.core import allocation_counts, warming_up
from burnish.backends.native.variant import Variant

target = host_target

__all__ = ["Variant", "allocation_counts", "host_target", "target", "warming_up"]
