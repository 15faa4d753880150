"""Starting the worker threads. What they do is in pool.ll."""

from __future__ import annotations

import ctypes
import os
from functools import cache
from typing import Any

from burnish.backends.native import layouts, machine
from burnish.backends.native.support import loader
from burnish.backends.native.support.loader import c_function, immortal

WORK_PER_THREAD = 6000  # The fewest estimated cycles that are worth another thread.
SHARED_FROM = 2 * WORK_PER_THREAD
SPINS = 4000  # About 0.1 ms, after which an idle worker sleeps.

_OPEN = 1 << 31
_CONSTANTS = {
    "WORK_PER_THREAD": WORK_PER_THREAD,
    "SPINS": SPINS,
    "FEWEST_CHUNKS": 2,  # For each thread.
    "MOST_CHUNKS": 32,
    "JOINED": _OPEN - 1,
    "OPEN": _OPEN,
    "OPEN_NEXT_JOB": (1 << 32) + _OPEN,
    "DETAIL_BYTES": layouts.MAX_DETAILS * layouts.WORD,
}


def thread_count() -> int:
    """How many threads share work, counting the caller."""
    setting = os.environ.get("BURNISH_NUM_THREADS", "").strip()
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise ValueError(f"BURNISH_NUM_THREADS must be a positive integer, not {setting!r}")
    return int(setting)


@cache
def _functions(shared: int, lock: int) -> dict[str, int]:
    pause = f'call void asm sideeffect "{"pause" if machine.is_x86() else "isb"}", ""()'
    return loader.load(["pool"], {**_CONSTANTS, "PAUSE": pause}, {"lock": lock}, {"shared": shared})


def start(shared: Any, lock: int) -> int | None:
    """Start a pool, and give the address of the function that shares work out. None means that there are no workers.

    The threads never enter the interpreter, so it can exit without them.
    """
    wanted = thread_count()
    if wanted == 1:
        return None
    functions = _functions(ctypes.addressof(shared), lock)
    new_lock = c_function("PyThread_allocate_lock", ctypes.c_void_p)
    take_lock = c_function("PyThread_acquire_lock", ctypes.c_int, ctypes.c_void_p, ctypes.c_int)
    new_thread = c_function("PyThread_start_new_thread", ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p)
    workers = immortal((layouts.Worker * wanted)())
    pool = immortal(layouts.Pool(threads=1, workers=ctypes.addressof(workers)))
    for worker in workers[1:]:
        worker.pool, worker.number, worker.alarm = ctypes.addressof(pool), pool.threads, new_lock()
        take_lock(worker.alarm, 1)
        if new_thread(functions["serve"], ctypes.addressof(worker)) == -1:
            break
        pool.threads += 1
    if pool.threads == 1:
        return None
    shared.pool = ctypes.addressof(pool)
    return functions["share_out"]
