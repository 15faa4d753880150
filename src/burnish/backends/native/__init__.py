"""The backend that runs in this process: LLVM text, compiled by llvmlite and called with no glue in between."""

import sys

from burnish.backends.native.machine import host_target
from burnish.backends.native.support.core import allocation_counts, warming_up
from burnish.backends.native.variant import Variant
from burnish.declaring import replace
from burnish.target import Target

__all__ = ["Variant", "allocation_counts", "host_target", "target", "warming_up"]


def target() -> Target:
    return replace(host_target(), recursion_limit=sys.getrecursionlimit())
