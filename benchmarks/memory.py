"""How far a call raises the resident memory of this process.

The kernel's high-water mark sees every allocator alike, which `tracemalloc` does not. Only Linux can reset it.
Limit: memory that a tool keeps in its own pool from an earlier call is not counted.
"""

import ctypes
import re
from pathlib import Path


class PeakMemory:
    """A context manager that leaves its reading in `bytes`, which stays None where none can be taken."""

    def __init__(self) -> None:
        self.bytes: int | None = None
        self._before: int | None = None

    def __enter__(self) -> None:
        try:
            Path("/proc/self/clear_refs").write_text("5")
        except OSError:
            return
        # Pages that malloc kept from earlier calls would be reused without showing.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
            Path("/proc/self/clear_refs").write_text("5")
        self._before = _high_water_mark()

    def __exit__(self, *exception: object) -> None:
        if self._before is not None:
            self.bytes = max(_high_water_mark() - self._before, 0)


def _high_water_mark() -> int:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)
