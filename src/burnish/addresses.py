"""What compiled code knows only by its address. Code from the cache needs these, and runs without the compiler."""

from __future__ import annotations

import ctypes
import sys
from _ctypes import PyObj_FromPtr
from functools import cache
from importlib import import_module
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

# NumPy's `binomial_t`, in which it keeps what it has worked out for the latest parameters. The GIL guards it.
_binomial_cache = ctypes.create_string_buffer(1024)
_instances: WeakValueDictionary[int, Any] = WeakValueDictionary()


class _Owner(bytearray):
    value: Any


def object_at(address: int) -> Any:
    return PyObj_FromPtr(address)


def hold(value: Any) -> tuple[int, np.ndarray[Any, Any]]:
    """An object's address, and an array that keeps it alive."""
    owner = _Owner(1)
    owner.value = value
    return id(value), np.frombuffer(owner, np.uint8)


def one_instance(made: Any) -> Any:
    """The first instance to have had this one's dict, so that an object that leaves compiled code twice stays one."""
    return _instances.setdefault(id(vars(made)), made)


def binomial_cache() -> int:
    return ctypes.addressof(_binomial_cache)


@cache
def random_function(name: str) -> int:
    """A C function of NumPy's random library, or of the math library that it is linked to. It is 0 if there is none."""
    library = ctypes.CDLL(import_module("numpy.random._generator").__file__)
    return ctypes.cast(getattr(library, name, 0), ctypes.c_void_p).value or 0


@cache
def pcg64_step() -> int:
    """The C function that gives the next word of any PCG64."""
    return ctypes.cast(np.random.PCG64(0).ctypes.next_uint64, ctypes.c_void_p).value or 0


def python_function(name: str) -> int:
    """A function of CPython's C API."""
    return ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0


@cache
def _kept(name: str) -> str:
    return sys.intern(name)


def of_constant(value: str | type | None) -> int:
    """Where CPython has None, a built-in type or an interned name."""
    return id(_kept(value) if isinstance(value, str) else value)
