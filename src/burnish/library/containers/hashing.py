"""CPython's hashes, on which the order of a set depends."""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

import numpy as np

from burnish.boundary import PRESENT
from burnish.library.containers.words import CAPACITY, identity, mark, or_cpython, read, remembered
from burnish.library.intrinsics import lookup, to_bits
from burnish.specialize import Specializer, handles
from burnish.specialize.inputs import is_immutable
from burnish.specialize.registry import primitive
from burnish.specialize.texts import Character, leave_loops_to_cpython
from burnish.specialize.values import Abstract, Constant, Record, Scalar

MODULUS, BITS = sys.hash_info.modulus, sys.hash_info.modulus.bit_length()
INFINITY, IMAGINARY = sys.hash_info.inf, sys.hash_info.imag
OF_CHARACTERS = tuple(hash(chr(code)) % 2**64 for code in range(256))  # They differ from one process to the next.
PRIME_1, PRIME_2, PRIME_5 = map(np.uint64, (11400714785074694791, 14029467366897019727, 2870177450012600261))


@primitive(hash)
def hash_(cx: Specializer, value: Abstract, /) -> Abstract:
    return remembered(cx, (hash, identity(value)), lambda: _hash_of(cx, value))


def _hash_of(cx: Specializer, value: Abstract) -> Abstract:
    kind = value.python_type
    if isinstance(value, Constant) and is_immutable(value.value) and kind.__hash__ is not None:
        if kind is int or not cx.context.target.numpy:
            return cx.lift(hash(value.value))
        # It differs from one process to the next, so as a constant it would keep the code out of the cache.
        return handles.fixed(cx, hash(value.value), partial(hash, value.value))  # type: ignore[no-any-return]
    if isinstance(value, Scalar):
        formula = {"f": _of_float, "c": _of_complex}.get(value.dtype.kind, _of_int)
        return cx.result_of(_of_unsigned if value.dtype == np.uint64 else formula, value)
    if isinstance(value, Record) and value.kind is Character:
        cx.signature.is_salted = True
        return cx.result_of(_of_character, *value.items)
    if kind is str:
        from burnish.library.strings import by_cpython

        leave_loops_to_cpython(cx, "hashing a new string")
        return by_cpython(cx, hash, int, value)
    if issubclass(kind, tuple) or kind is frozenset:
        return cx.result_of(_of_frozenset if kind is frozenset else _of_tuple, value)
    if kind.__hash__ is None:
        cx.fail(TypeError, f"unhashable type: '{kind.__name__}'")
    cx.refuse(f"the hash of {value.describe()} cannot be compiled")


def bits_of(number: int) -> Any:
    return np.uint64(np.int64(number))


def _signed(bits: Any, instead: int = -2) -> int:
    """No hash is -1."""
    number = int(np.int64(bits))
    return instead if number == -1 else number


def _of_int(value: Any) -> int:
    number = int(value)
    if 0 <= number < MODULUS:
        return number
    return _signed(number % MODULUS if number > 0 else number % -MODULUS)


def _of_unsigned(value: Any) -> int:
    return _signed(value % np.uint64(MODULUS))


def _of_float(value: Any) -> int:
    """The number modulo a Mersenne prime, under which a power of two is a rotation."""
    or_cpython(value == value, "the hash of a NaN depends on which object it is")
    bits = to_bits(np.float64(value))
    exponent, fraction = np.int64(bits >> 52) & 0x7FF, bits & (2**52 - 1)
    mantissa = fraction | 2**52 if exponent else fraction
    turn = np.uint64((np.maximum(exponent, 1) - 1075) % BITS)
    residue = np.uint64(INFINITY) if exponent == 0x7FF else (mantissa << turn) & MODULUS | mantissa >> (BITS - turn)
    return _signed(-residue if value < 0 else residue)


def _of_complex(value: Any) -> int:
    return _signed(bits_of(_of_float(value.real)) + bits_of(_of_float(value.imag)) * IMAGINARY)


def _of_character(code: int) -> int:
    or_cpython(code < len(OF_CHARACTERS), "a character past Latin-1 is hashed")
    return _signed(lookup(OF_CHARACTERS, code))


def _of_tuple(items: Any) -> int:
    state = PRIME_5
    for each in items:
        state += bits_of(hash(each)) * PRIME_2
        state = (state << 31 | state >> 33) * PRIME_1
    return _signed(state + (bits_of(len(items)) ^ PRIME_5 ^ 3527539), 1546275796)


def _of_frozenset(items: Any) -> int:
    state = np.uint64(0)
    for at in range(read(items, CAPACITY)):
        if mark(items, at, 1) == PRESENT:
            own = bits_of(mark(items, at))
            state ^= (own ^ 89869747 ^ (own << 16)) * 3644798167
    state ^= bits_of(len(items) + 1) * 1927868237
    state ^= state >> 11 ^ state >> 25
    return _signed(state * 69069 + 907133923, 590923713)
