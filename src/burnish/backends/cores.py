"""How many threads are to share work: what the environment says, or else as many as this process has cores for."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

MAX_THREADS = 1024


def thread_count() -> int:
    """It counts the caller."""
    setting = os.environ.get("BURNISH_NUM_THREADS", "").strip()
    if setting:
        if not re.fullmatch("[0-9]{1,9}", setting) or not 1 <= int(setting) <= MAX_THREADS:
            raise ValueError(f"BURNISH_NUM_THREADS must be an integer from 1 to {MAX_THREADS}, not {setting!r}")
        return int(setting)
    # This one is not ours to complain about. Its later numbers are for nested regions.
    outermost = re.fullmatch(r"\s*([1-9][0-9]{0,8})\s*(,.*)?", os.environ.get("OMP_NUM_THREADS", ""))
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(int(outermost[1]) if outermost else MAX_THREADS, allowed, cpu_quota(), MAX_THREADS)


def cpu_quota(process: Path = Path("/proc/self")) -> int:
    """The cores' worth of time that the tightest cgroup above a process allows it, rounded up."""
    quotas = [MAX_THREADS]
    for folder in _cgroup_folders(process):
        match "".join(_read(folder / name) for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")).split():
            case [time, period] if time.isdecimal() and period.isdecimal() and int(period):
                quotas.append(max(math.ceil(int(time) / int(period)), 1))
    return min(quotas)


def _cgroup_folders(process: Path) -> Iterator[Path]:
    """Those of the process's own group and of the groups above it, of both versions, as far as they are mounted."""
    groups = {}
    for line in _read(process / "cgroup").splitlines():
        match line.split(":", 2):
            case [_, controllers, path] if not controllers or "cpu" in controllers.split(","):
                groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _read(process / "mountinfo").splitlines():
        match line.split(" "):
            case [_, _, _, root, place, *_, "-", kind, _, options] if kind in groups:
                if kind == "cgroup" and "cpu" not in options.split(","):
                    continue
                group, top = groups[kind], _unescaped(root)
                # A container may see the host's name for the group that is the top of its own mount.
                below = group.relative_to(top) if group.is_relative_to(top) else PurePosixPath()
                yield from (Path(_unescaped(place), each) for each in (below, *below.parents))


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _read(path: Path) -> str:
    """Nothing, if the system has no such file."""
    try:
        return os.fsdecode(path.read_bytes()) + "\n"
    except OSError:
        return ""
