"""What all compiled code depends on: burnish's own files, Python and NumPy."""

from __future__ import annotations

import os
import sys
import time
from functools import cache

import numpy as np

from burnish.cache.store import digest_of

CLOCK_TICK = 10_000_000  # In nanoseconds. A file's time may be this far behind the clock.

_PACKAGE = sys.modules["burnish"]

Version = tuple[int, int, int]  # A file's size, and when it was last written and last changed in any way.


@cache
def stamp() -> str | None:
    """None if it cannot be told which burnish this process runs: it is in a zip archive, or was edited meanwhile.

    Its files are known by their sizes and times, since a checkout changes while its version stays the same.
    """
    files = _files()
    since, until = _PACKAGE._IMPORTED_AT - CLOCK_TICK, time.time_ns() + CLOCK_TICK
    if not files or any(since <= changed <= until for *_, changed in files.values()):
        return None
    python = sys.version, sys.implementation.name, getattr(sys, "abiflags", ""), sys.flags.optimize
    numpy = np.__version__, np.__file__, _version(os.stat(np.__file__))  # Two builds may export different functions.
    return digest_of((sorted(files.items()), python, numpy))


def is_unedited() -> bool:
    """Whether `stamp` still holds. The compiler is imported piece by piece, so a later edit may have got into it."""
    files = _files()
    modules = [module for name, module in [*sys.modules.items()] if name.partition(".")[0] == "burnish"]
    read = [*(module.__file__ or "" for module in modules), *(path for path in files if path.endswith(".ll"))]
    try:
        return all(_version(os.stat(path)) == files.get(path) for path in read)
    except OSError:
        return False


def _version(status: os.stat_result) -> Version:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def _files() -> dict[str, Version]:
    folders, found = [*_PACKAGE.__path__], {}
    try:
        for folder in folders:
            for entry in os.scandir(folder):
                if entry.name.endswith((".py", ".pyc", ".ll")):
                    found[entry.path] = _version(entry.stat())
                elif entry.name != "__pycache__" and entry.is_dir():
                    folders.append(entry.path)
    except OSError:
        return {}
    return found
