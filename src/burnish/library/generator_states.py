"""How compiled code reaches the state of a random generator, and the C functions that NumPy draws with.

No layout is assumed. Each field is found by looking for a known value in a spare generator. Where that fails, or
NumPy does not export a function, `Unreachable` is raised and the draw becomes a call into Python.
"""

from __future__ import annotations

import ctypes
import platform
import random
import struct
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from burnish import addresses
from burnish.dialects import host, ints
from burnish.ir import Value, i64
from burnish.specialize import Specializer, handles
from burnish.specialize.registry import intrinsic
from burnish.specialize.values import NONE, Abstract, Constant, Scalar, element_type, python_bool, python_int

WORD = 8
HEADER = object.__basicsize__
BITGEN_SIZE = 5 * WORD  # Of NumPy's `bitgen_t`: the state and four functions.


# On other machines the C compiler may have fused NumPy's products and sums, which a copy would not.
ROUNDS_PLAINLY = platform.machine() in ("x86_64", "AMD64")


class Unreachable(Exception):
    """This build of NumPy or CPython does not let compiled code make the draw."""


def _bytes_of(value: Any) -> bytes:
    return ctypes.string_at(id(value), type(value).__basicsize__)


def _offset(owner: Any, content: bytes) -> int:
    found = _bytes_of(owner).find(content, HEADER)
    if found < 0:
        raise Unreachable
    return found


def _flag_of(lock: Any) -> int:
    """The offset of a word that is 0 just while the lock is free."""
    with lock:
        taken = _bytes_of(lock)
    free = _bytes_of(lock)
    for offset in range(HEADER, len(free), WORD):
        if any(taken[offset : offset + WORD]) and not any(free[offset : offset + WORD]):
            return offset
    raise Unreachable


@cache
def fields(kind: type) -> dict[str, int]:
    """The offsets of the fields in a generator of this class."""
    if kind is random.Random:
        twister = random.Random(1)
        twister.random()
        *words, index = twister.getstate()[1]
        start = _offset(twister, struct.pack(f"i{len(words)}I", index, *words))
        return {"index": start, "words": start + 4}
    bits = np.random.PCG64(1)
    spare = kind(bits)
    found = {
        "bitgen": _offset(spare, ctypes.string_at(bits.ctypes.bit_generator, BITGEN_SIZE)),
        "lock": _offset(spare, struct.pack("P", id(bits.lock))),
        "lock flag": _flag_of(bits.lock),
    }
    if kind is np.random.RandomState:
        spare.standard_normal()
        gauss = _offset(spare, struct.pack("d", spare.get_state(legacy=False)["gauss"]))
        if _offset(spare, struct.pack("Pi", id(spare) + found["bitgen"], 1)) != gauss - 2 * WORD:
            raise Unreachable
        found |= {"has gauss": gauss - WORD, "gauss": gauss}
    return found


def _field(cx: Specializer, generator: Abstract, name: str) -> Value:
    return cx.apply(ints.Add, handles.address_of(generator), cx.constant(fields(generator.python_type)[name]))


def is_free(cx: Specializer, generator: Abstract) -> Abstract:
    """Whether no thread holds its lock. None can take that and draw without the GIL, which compiled code holds."""
    if generator.python_type is random.Random:
        return cx.lift(True)
    lock = cx.insert(host.Peek(_field(cx, generator, "lock"), type=i64)).result
    flag = cx.apply(ints.Add, lock, cx.constant(fields(generator.python_type)["lock flag"]))
    return python_bool(cx.compare("eq", cx.insert(host.Peek(flag, type=i64)).result, 0))


@intrinsic
def field(cx: Specializer, generator: Abstract, name: Constant) -> Abstract:
    """The address of a field."""
    return Scalar(np.dtype(np.int64), (_field(cx, generator, name.value),))


@intrinsic
def peek(cx: Specializer, address: Scalar, kind: Constant) -> Abstract:
    dtype = np.dtype(kind.value)
    return Scalar(dtype, (cx.insert(host.Peek(address.value, type=element_type(dtype))).result,))


@intrinsic
def poke(cx: Specializer, address: Scalar, number: Scalar) -> Abstract:
    cx.insert(host.Poke(address.value, number.value))
    return NONE


@intrinsic
def c_call(cx: Specializer, name: Constant, kind: Constant, *arguments: Scalar) -> Abstract:
    """Call a C function that gives a NumPy number of this type."""
    return call_found(cx, partial(addresses.random_function, name.value), kind.value, arguments)


def call_found(cx: Specializer, find: Callable[[], int], kind: type, arguments: Sequence[Scalar]) -> Abstract:
    """`find` gives the address of the function, in any process."""
    if not find():
        raise Unreachable
    address, dtype = handles.fixed(cx, find(), find), np.dtype(kind)
    call = host.Native(address.value, [each.value for each in arguments], type=element_type(dtype))
    return Scalar(dtype, (cx.insert(call).result,))


@intrinsic
def binomial_cache(cx: Specializer) -> Abstract:
    return python_int(handles.fixed(cx, addresses.binomial_cache(), addresses.binomial_cache).value)


@intrinsic
def require_plain_rounding(cx: Specializer) -> Abstract:
    """For a formula that copies NumPy's C."""
    if not ROUNDS_PLAINLY:
        raise Unreachable
    return NONE
