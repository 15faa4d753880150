"""Starting and ending the worker threads. What they do is in pool.ll and waiting.ll."""

from __future__ import annotations

import ctypes
import time
from functools import cache
from typing import Any

from burnish.backends.cores import thread_count
from burnish.backends.native import layouts
from burnish.backends.native.support import core, loader
from burnish.backends.native.support.core import MICROSECOND, MILLISECOND, shared
from burnish.backends.native.support.loader import c_function, immortal

_CONSTANTS = {
    # Work, in estimated cycles.
    "WORK_PER_THREAD": core.WORK_PER_THREAD,
    "WORK_PER_CHUNK": 12_000,
    "SMALL_CHUNK": 20_000,
    "BRIEF_CHUNK": 400_000,
    "WAKES_FROM": 200_000,
    "UNBENCHES_FROM": 20_000_000,
    "MOST_TOLD": (1 << 31) - 1,
    "MOST_CHUNKS": 32,  # For each thread.
    # Times, in nanoseconds.
    "WORKER_SPIN": 10 * MICROSECOND,
    "WORKER_YIELD": 200 * MICROSECOND,
    "CALLER_SPIN": 50 * MICROSECOND,
    "CALLER_NAP": 5 * MILLISECOND // MICROSECOND,  # But this, in microseconds.
    "LONG_ABSENCE": 700 * MICROSECOND,  # Under the time slice of a scheduler.
    "WORST_ABSENCE": 4 * MILLISECOND,
    "ABSENCE_DISCOUNT": 2,
    "STALL_WEIGHT": 3,
    "SHYNESS": 100 * MILLISECOND,
    "MOST_DEBT": 14 * MILLISECOND,
    "DEBT_AFTER_BENCH": 8 * MILLISECOND,
    "SHORTEST_BENCH": 8 * MILLISECOND,
    "LONGEST_BENCH": 256 * MILLISECOND,
    "DETAIL_BYTES": layouts.MAX_DETAILS * layouts.WORD,
}
UNIT = loader.Unit(("pool", "waiting", "crowding", "placement"), _CONSTANTS)
CACHE_LINES = 128  # In bytes: a pair of them, since some CPUs fetch both.

_spare: dict[int, Any] = {}  # A pool whose workers have left, by its size.


@cache
def functions() -> dict[str, int]:
    error = RuntimeError("a process that is forked during a parallel loop cannot finish that loop")
    data = {"shared": ctypes.addressof(shared), "forked_error": id(immortal(error))}
    return loader.load(UNIT, core.functions() | data)


def start() -> None:
    wanted = thread_count()
    has_workers = wanted > 1 and _start_workers(wanted)
    shared.split = functions()["share_out"] if has_workers else core.functions()["split_alone"]


def _workers_of(pool: Any) -> Any:
    return (layouts.Worker * pool.size).from_address(pool.workers)


def _new_pool(size: int) -> Any:
    new_lock = c_function("PyThread_allocate_lock", ctypes.c_void_p)
    take_lock = c_function("PyThread_acquire_lock", ctypes.c_int, ctypes.c_void_p, ctypes.c_int)
    room = ctypes.addressof(immortal(ctypes.create_string_buffer(size * ctypes.sizeof(layouts.Worker) + CACHE_LINES)))
    pool = immortal(layouts.Pool(size=size, workers=room + -room % CACHE_LINES, failed_at=loader.NEVER))
    for number, worker in enumerate(_workers_of(pool)):
        worker.pool, worker.number, worker.alarm = ctypes.addressof(pool), number, new_lock()
        take_lock(worker.alarm, 1)
    return pool


def _start_workers(wanted: int) -> bool:
    """The threads never enter the interpreter, so it can exit without them."""
    serve = functions()["serve"]
    new_thread = c_function("PyThread_start_new_thread", ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p)
    pool = _spare.pop(wanted, None) or _new_pool(wanted)
    pool.retired, pool.threads, _workers_of(pool)[0].shunned = 0, 1, -1
    for worker in _workers_of(pool)[1:]:
        worker.asleep, worker.stalled_at = 1, loader.NEVER  # So that its first job decides where it runs.
        worker.thread = thread = new_thread(serve, ctypes.addressof(worker))
        if thread == -1:
            break
        pool.threads += 1
    pool.alive = pool.threads - 1
    if pool.alive:
        shared.pool, pool.busy = ctypes.addressof(pool), 0
    return bool(pool.alive)


def retire() -> None:
    """Have the workers leave if they are idle. The next job then starts new ones."""
    pool, prototype = layouts.Pool.from_address(shared.pool), ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)
    if shared.split != functions()["share_out"] or not prototype(functions()["retire"])(shared.pool):
        return
    shared.split = core.functions()["start_and_split"]
    while pool.alive:
        for worker in _workers_of(pool):
            prototype(functions()["wake"])(ctypes.addressof(worker))
        time.sleep(1e-4)
    _spare[pool.size] = pool
    time.sleep(1e-4)  # For the last of them to be gone from the system's count.


def abandon() -> None:
    """In a child process. A job that was running is left behind, with a pool that stays busy."""
    if not layouts.Pool.from_address(shared.pool).retired:
        shared.pool = ctypes.addressof(immortal(layouts.Pool(busy=1)))
