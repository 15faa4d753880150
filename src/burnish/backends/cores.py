"""How many threads are to share work: what the environment says, or else as many as this process has cores for."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

MAX_THREADS = 1024


def thread_count() -> int:
    """It counts the caller."""
    setting = os.environ.get("BURNISH_NUM_THREADS", "").strip()
    if setting:
        if not 1 <= _number(setting) <= MAX_THREADS:
            raise ValueError(f"BURNISH_NUM_THREADS must be an integer from 1 to {MAX_THREADS}, not {setting[:40]!r}")
        return int(setting)
    # This one is not ours to complain about. Its later numbers are for nested regions.
    outermost = _number(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip())
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(outermost or MAX_THREADS, allowed, cpu_quota())


def compiling_threads() -> int:
    """The same for a compile, which leaves it to the pool to report a bad setting."""
    try:
        return thread_count()
    except ValueError:
        return 1


def start_elsewhere(helper: threading.Thread) -> bool:
    """Start a short-lived thread, if there may be one more, and keep it off this one's core.

    When no core is idle, if only because OpenBLAS's threads are spinning, Linux leaves both on one core for long.
    """
    try:
        helper.start()
    except RuntimeError:
        return False
    if sys.platform == "linux" and helper.is_alive() and helper.native_id:
        with suppress(OSError):  # There is no other core.
            os.sched_setaffinity(helper.native_id, os.sched_getaffinity(0) - {ctypes.PyDLL(None).sched_getcpu()})
    return True


def _number(text: str) -> int:
    """0 if it is none."""
    return int(text) if text.isdecimal() and len(text) < 20 else 0


@cache
def cpu_quota(process: str = "/proc/self") -> int:
    """The cores' worth of time that the tightest cgroup above a process allows it, rounded up."""
    quotas = [MAX_THREADS]
    for folder, names in _cgroup_folders(process):
        match [_number(word) for name in names for word in _read(f"{folder}/{name}").split()]:
            case [time, period] if time and period:
                quotas.append(-(-time // period))
    return min(quotas)


def _cgroup_folders(process: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Those of the process's own group and of the groups above it, each with the files that hold its quota."""
    groups = {}
    for line in _read(f"{process}/cgroup").splitlines():
        match line.split(":", 2):
            case [_, controllers, path] if not controllers or "cpu" in controllers.split(","):
                groups["cgroup" if controllers else "cgroup2"] = path
    for line in _read(f"{process}/mountinfo").splitlines():
        match line.split(" "):
            case [_, _, _, root, place, *_, "-", kind, _, options] if kind in groups:
                if kind == "cgroup" and "cpu" not in options.split(","):
                    continue
                files = ("cpu.max",) if kind == "cgroup2" else ("cpu.cfs_quota_us", "cpu.cfs_period_us")
                # A container may see the host's name for the group that is the top of its own mount.
                steps = os.path.relpath(groups[kind], _unescaped(root)).split("/")
                steps = [] if steps[0] in (".", "..") else steps
                for depth in range(len(steps) + 1):
                    yield os.path.join(_unescaped(place), *steps[:depth]), files


def _unescaped(path: str) -> str:
    """The kernel writes a space, for one, as a backslash and three octal digits."""
    first, *pieces = path.split("\\")
    return first + "".join(chr(int(piece[:3], 8)) + piece[3:] for piece in pieces)


def _read(path: str) -> str:
    """Nothing, if the system has no such file."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
