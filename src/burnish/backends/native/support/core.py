"""The support code that every compiled function needs: calls, matching, boxing, memory and polls."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np

from burnish.backends.cores import compiling_threads, start_elsewhere
from burnish.backends.native import layouts, machine
from burnish.backends.native.support import checking, loader
from burnish.backends.native.support.loader import c_function, immortal
from burnish.declaring import NamedTuple
from burnish.errors import errstate_raises

CACHE_BYTES = 256 << 20  # The most freed memory that is kept, so that the next call need not fault it in again.
CACHE_BLOCKS = 64
CACHED_FROM = 128 << 10  # From here on, malloc may hand a freed block back to the system.
SHELF_STEP, SHELF_HEIGHT = 64, 8  # The bytes by which shelves differ, and the blocks that each holds.
HUGE_PAGE = 2 << 20
LAZILY_ZEROED_FROM = 32 << 20
WORK_PER_THREAD = 6000  # The fewest estimated cycles that are worth another thread.
SHARED_FROM = 2 * WORK_PER_THREAD
WARM_UP_SWITCH_SECONDS = 1e-4
MICROSECOND, MILLISECOND = 10**3, 10**6

_CONSTANTS = {
    "CACHE_BYTES": CACHE_BYTES,
    "LEAST_CHARGE": CACHE_BYTES // CACHE_BLOCKS,
    "CACHED_FROM": CACHED_FROM,
    "SHELF_SHIFT": SHELF_STEP.bit_length() - 1,
    "SHELF_MASK": SHELF_STEP - 1,
    "SHELF_HEIGHT": SHELF_HEIGHT,
    "SHELVED_UNDER": SHELF_STEP * layouts.SHELVES,
    "HUGE_PAGE": HUGE_PAGE,
    "LAZILY_ZEROED_FROM": LAZILY_ZEROED_FROM,
    "STAGGER": 4096 + 256,
    "MAPPING_SLACK": HUGE_PAGE + ctypes.sizeof(layouts.Block),
    "KEEP_ORDER": 2,  # NPY_KEEPORDER
    "COMPLEX_KIND": ord("c"),  # Only "b" comes before it, and "f", "i" and "u" after.
    "SHARED_FROM": SHARED_FROM,
    "OPS_PER_CYCLE": 4,
    "PIECE_WORK": 1 << 21,  # The estimated cycles of a split between two polls.
    "MOST_WORK": 1 << 60,
    "CYCLES_PER_NANOSECOND": 4,
    "PROBED_UNDER": 1 << 24,  # Unknown work that is sure to be more than this is shared out at once.
    "HOST_CALL_OPS": layouts.FUEL // 256,
    "SIGNAL_PERIOD": 25 * MILLISECOND,  # How often the main thread takes the GIL back to look for signals.
    "LEAST_ABSENCE": 10 * MICROSECOND,
    "LONGEST_HOLD": 10 * MILLISECOND,  # Twice CPython's switch interval.
    "PINNED": 1,
    "LOCKED": 2,
}
UNIT = loader.Unit(("system", "calls", "matching", "boxing", "memory", "hosts", "polls", "splits"), _CONSTANTS)
WIDE_DIVISION = loader.Unit(("wide",), {}, optimize=True)
_NUMPY_API = {
    "PyArray_Scalar": 60,
    "PyArray_NewCopy": 85,
    "PyArray_NewFromDescr": 94,
    "PyArray_EquivTypes": 182,
    "PyArray_SetBaseObject": 282,
}

shared = immortal(layouts.Shared())
_helpers: list[threading.Thread] = []
_outside_compiles = threading.RLock()  # A fork waits for what a call loads, as it does for a compile.


class AllocationCounts(NamedTuple):
    allocations: int  # Blocks asked of the allocator so far, whether or not its cache had them.
    live: int


def allocation_counts() -> AllocationCounts:
    asked = shared.allocations + shared.unshelved
    return AllocationCounts(asked, asked - shared.frees - shared.shelved)


@cache
def functions() -> dict[str, int]:
    """The address of each support function. They are compiled on the first call.

    It raises UnsupportedError if this CPython or NumPy is not as they need it to be.
    """
    checking.require_known_layouts()
    handler = immortal(layouts.MemoryHandler(name=b"burnish", version=1))
    new_capsule = c_function("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    objects = {
        "none": None,
        "true": True,
        "empty_tuple": (),
        "ndarray": np.ndarray,
        "errstate": checking.multiarray._extobj_contextvar,
        "mem_handler": new_capsule(ctypes.addressof(handler), immortal(b"mem_handler"), None),
        "judge_errstate": _judge_errstate,
        "start_pool": _start_pool,
        "take_turn": _take_turn,
        "measure_stack": _measure_stack,
    }
    table = checking.numpy_api()
    imports = {name: table[index] for name, index in _NUMPY_API.items()}
    imports |= {"shared": ctypes.addressof(shared), **{name: id(immortal(each)) for name, each in objects.items()}}
    addresses = loader.load(UNIT, imports)
    for name in ("malloc", "calloc", "realloc", "free"):
        setattr(handler, name, addresses[f"handler_{name}"])
    shared.split, shared.main_thread = addresses["start_and_split"], threading.main_thread().ident
    shared.stack_floors = c_function("PyThread_tss_alloc", ctypes.c_void_p)()
    c_function("PyThread_tss_create", ctypes.c_int, ctypes.c_void_p)(shared.stack_floors)
    return addresses


@contextmanager
def warming_up() -> Iterator[None]:
    """Compile the support code meanwhile, if that is still to do. Only `address_of` waits for it."""
    if functions.cache_info().currsize:
        yield
        return
    checking.require_known_layouts()
    needed, interval, has_pool = threading.Event(), sys.getswitchinterval(), compiling_threads() > 1
    # Passing the GIL to and fro at each read of a file would cost more than the reading.
    for unit in (UNIT, _pool().UNIT) if has_pool else (UNIT,):
        loader.prepare(unit)
    helper = threading.Thread(target=_warm_up, args=(needed, has_pool), name="burnish start-up")
    # After each of its calls into LLVM the helper waits for the GIL, which the compiler would keep for 5 ms.
    sys.setswitchinterval(min(interval, WARM_UP_SWITCH_SECONDS))
    try:
        _finish_warming_up()
        _helpers.append(helper)
        start_elsewhere(helper)
        yield
    except BaseException:
        needed.set()
        _finish_warming_up()
        raise
    finally:
        needed.set()
        sys.setswitchinterval(interval + 1e-9)  # CPython rounds down to microseconds.


def _warm_up(needed: threading.Event, has_pool: bool) -> None:
    """If there is time to spare, it goes on to the pool's code. An error will come again when the caller asks."""
    with suppress(Exception):
        machine.warm_up()
        functions()
        if has_pool and not needed.is_set():
            _pool().functions()


def _finish_warming_up() -> None:
    for helper in _helpers:
        if helper.is_alive():
            helper.join()


def address_of(name: str) -> int:
    """The address of a support function. The rarely needed ones are compiled when they first are."""
    _finish_warming_up()
    if name in functions():
        return functions()[name]
    from burnish.backends.native.support import containers

    return (_wide_division() if name == "divide_wide" else containers.functions())[name]


@cache
def _wide_division() -> dict[str, int]:
    return loader.load(WIDE_DIVISION, {})


def _judge_errstate() -> bool:
    """Whether compiled code may run under the current `np.errstate`. If so, it will not ask about this one again."""
    if errstate_raises():
        return False
    state = checking.multiarray._extobj_contextvar.get()
    # The reference stops another state from taking this one's address.
    shared.harmless_errstate, shared.errstate_reference = id(state), state
    return True


def _start_pool() -> int:
    """The address of the function that is to run a split. The caller works alone while another starts the pool."""
    if not _outside_compiles.acquire(blocking=False):
        return functions()["split_alone"]
    try:
        if shared.split == functions()["start_and_split"]:
            _pool().start()
        return int(shared.split)
    finally:
        _outside_compiles.release()


def _pool() -> Any:
    from burnish.backends.native.support import pool

    return pool


def _measure_stack() -> int:
    with _outside_compiles:
        from burnish.backends.native.support.stacks import stack_floor
    return stack_floor()


def _take_turn() -> None:
    """On entering any Python function, the interpreter hands the GIL to a thread that has waited long enough."""


def _before_fork() -> None:
    """CPython warns of a fork in a process that has threads."""
    _outside_compiles.acquire()
    _finish_warming_up()
    if shared.pool:
        _pool().retire()


def _in_child() -> None:
    """The cache is whole after each store, so it does no harm that another thread had its lock."""
    shared.cache_lock, shared.main_thread = 0, threading.get_ident()
    if shared.pool:
        _pool().abandon()
    if shared.split:
        shared.split = functions()["start_and_split"]
    _outside_compiles.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_outside_compiles.release, after_in_child=_in_child)
