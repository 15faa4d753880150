"""Functions that tell the compiler something, and that plain Python can run too."""

from __future__ import annotations

from typing import SupportsIndex


def prange(*bounds: SupportsIndex) -> range:
    """`range`, with the promise that the loop's iterations may run in any order and on several threads."""
    return range(*bounds)
