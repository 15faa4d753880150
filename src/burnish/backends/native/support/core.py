"""The support code that every compiled function needs: calls, matching, boxing and memory."""

from __future__ import annotations

import ctypes
import mmap
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import NamedTuple

import numpy as np

from burnish.backends.native import layouts, machine
from burnish.backends.native.support import loader, pool
from burnish.backends.native.support.loader import c_function, immortal
from burnish.errors import errstate_raises

CACHE_BYTES = 256 << 20  # The most freed memory that is kept, so that the next call need not fault it in again.
CACHE_BLOCKS = 64
CACHED_FROM = 128 << 10  # From here on, malloc may hand a freed block back to the system.
HUGE_PAGE = 2 << 20
LAZILY_ZEROED_FROM = 32 << 20

_CONSTANTS = {
    "CACHE_BYTES": CACHE_BYTES,
    "LEAST_CHARGE": CACHE_BYTES // CACHE_BLOCKS,
    "CACHED_FROM": CACHED_FROM,
    "HUGE_PAGE": HUGE_PAGE,
    "LAZILY_ZEROED_FROM": LAZILY_ZEROED_FROM,
    "STAGGER": 4096 + 256,
    "MAPPING_SLACK": HUGE_PAGE + ctypes.sizeof(layouts.Block),
    "PROTECTION": mmap.PROT_READ | mmap.PROT_WRITE,
    "MAPPING_FLAGS": mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS,
    "ADVICE": getattr(mmap, "MADV_HUGEPAGE", mmap.MADV_NORMAL),
    "SHARED_FROM": pool.SHARED_FROM,
    "KEEP_ORDER": 2,  # NPY_KEEPORDER
}
_NUMPY_API = {
    "PyArray_Scalar": 60,
    "PyArray_NewCopy": 85,
    "PyArray_NewFromDescr": 94,
    "PyArray_EquivTypes": 182,
    "PyArray_SetBaseObject": 282,
}

_multiarray = import_module("numpy._core._multiarray_umath")
_shared = immortal(layouts.Shared())


class AllocationCounts(NamedTuple):
    allocations: int  # Blocks asked of the allocator so far, whether or not its cache had them.
    live: int


def allocation_counts() -> AllocationCounts:
    return AllocationCounts(_shared.allocations, _shared.allocations - _shared.frees)


@cache
def functions() -> dict[str, int]:
    """The address of each support function. They are compiled on the first call."""
    handler = immortal(layouts.MemoryHandler(name=b"burnish", version=1))
    new_capsule = c_function("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    objects = {
        "none": None,
        "true": True,
        "empty_tuple": (),
        "ndarray": np.ndarray,
        "errstate": _multiarray._extobj_contextvar,
        "mem_handler": new_capsule(ctypes.addressof(handler), immortal(b"mem_handler"), None),
        "judge_errstate": _judge_errstate,
        "start_pool": _start_pool,
    }
    data = {"shared": ctypes.addressof(_shared), **{name: id(immortal(each)) for name, each in objects.items()}}
    addresses = loader.load(["calls", "matching", "boxing", "memory"], _CONSTANTS, _numpy_functions(), data)
    for name in ("malloc", "calloc", "realloc", "free"):
        setattr(handler, name, addresses[f"handler_{name}"])
    _shared.split = addresses["start_and_split"]
    # A child process has none of the workers, so it starts its own.
    os.register_at_fork(after_in_child=lambda: setattr(_shared, "split", addresses["start_and_split"]))
    return addresses


@contextmanager
def warming_up() -> Iterator[None]:
    """Compile the support code meanwhile, if that is still to do. LLVM works without the GIL."""
    if functions.cache_info().currsize:
        yield
        return
    machine.host_target()
    worker = threading.Thread(target=functions, name="burnish start-up")
    worker.start()
    try:
        yield
    finally:
        worker.join()


def address_of(name: str) -> int:
    """The address of a support function. The rarely needed ones are compiled when they first are."""
    if name in functions():
        return functions()[name]
    from burnish.backends.native.support import containers

    return (_wide_division() if name == "divide_wide" else containers.functions())[name]


@cache
def _wide_division() -> dict[str, int]:
    divide = 'call {i64, i64} asm "divq $4", "={ax},={dx},0,1,r,~{flags}"(i64 %low, i64 %carried, i64 %d)'
    constants = {
        "HAS_WIDE_DIVIDE": int(machine.is_x86()),
        "WIDE_DIVIDE": divide if machine.is_x86() else "freeze {i64, i64} poison",
    }
    return loader.load(["wide"], constants, {}, {}, optimize=True)


def _numpy_functions() -> dict[str, int]:
    open_capsule = c_function(
        "PyCapsule_GetPointer", ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p
    )
    table = open_capsule(_multiarray._ARRAY_API, None)
    return {name: table[index] for name, index in _NUMPY_API.items()}


def _judge_errstate() -> bool:
    """Whether compiled code may run under the current `np.errstate`. If so, it will not ask about this one again."""
    if errstate_raises():
        return False
    state = _multiarray._extobj_contextvar.get()
    # The reference stops another state from taking this one's address.
    _shared.harmless_errstate, _shared.errstate_reference = id(state), state
    return True


def _start_pool() -> None:
    _shared.split = pool.start(_shared, functions()["lock"]) or functions()["split_alone"]
