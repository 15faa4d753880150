"""What all compiled code depends on: burnish's own files, Python and NumPy."""

from __future__ import annotations

import os
import sys
import time
from functools import cache

import numpy as np

import burnish
from burnish.cache.store import digest_of

CLOCK_TICK = 10_000_000  # In nanoseconds. A file's time may be this far behind the clock.

File = tuple[str, int, int, int]  # Its path, its size, and when it was last written and last changed in any way.


@cache
def stamp() -> str | None:
    """None if it cannot be told which burnish this process runs: it is in a zip archive, or was edited meanwhile.

    Its files are known by their sizes and times, since a checkout changes while its version stays the same.
    """
    files = _files_at_first()
    since, until = burnish._IMPORTED_AT - CLOCK_TICK, time.time_ns() + CLOCK_TICK
    if not files or any(since <= changed <= until for *_, changed in files):
        return None
    python = sys.version, sys.implementation.name, getattr(sys, "abiflags", ""), sys.flags.optimize
    return digest_of((files, python, np.__version__, np.version.git_revision))


def is_unedited() -> bool:
    """Whether `stamp` still holds. The compiler is imported piece by piece, so a later edit may have got into it."""
    return _files() == _files_at_first()


def _files() -> list[File]:
    folders, found = [*burnish.__path__], []
    try:
        for folder in folders:
            for entry in os.scandir(folder):
                if entry.name.endswith((".py", ".pyc", ".ll")):
                    status = entry.stat()
                    found.append((entry.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
                elif entry.name != "__pycache__" and entry.is_dir():
                    folders.append(entry.path)
    except OSError:
        return []
    return sorted(found)


_files_at_first = cache(_files)
