"""Running a module under wasmtime."""

from __future__ import annotations

import atexit
import ctypes
import struct
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from burnish.backends.wasm.layout import WORDS
from burnish.dialects import mem
from burnish.dialects.core import TOO_DEEP
from burnish.errors import UnsupportedError
from burnish.ir import Type, f32, f64, i64

if TYPE_CHECKING:
    import wasmtime

STACK_BYTES = 2**21  # The most that wasmtime allows.
_CODES: dict[Type, str] = {mem.ptr: "I4x", i64: "q", f32: "f4x", f64: "d"}


def require_wasmtime() -> None:
    try:
        import wasmtime  # noqa: F401
    except ModuleNotFoundError:
        raise UnsupportedError('backend="wasm" needs wasmtime', None, "pip install wasmtime") from None


@cache
def engine() -> wasmtime.Engine:
    import wasmtime

    config = wasmtime.Config()
    config.parallel_compilation = False  # Its threads would not survive a fork.
    config.max_wasm_stack = STACK_BYTES
    made = wasmtime.Engine(config)
    atexit.register(made.close)  # Left to its destructor, it may find wasmtime's own module gone, and complain.
    return made


def compile_binary(binary: bytes) -> wasmtime.Module:
    import wasmtime

    return wasmtime.Module(engine(), binary)


def words_of(types: Iterable[Type]) -> struct.Struct:
    """How scalars of these types lie in the words."""
    return struct.Struct("<" + "".join(_CODES.get(kind, "i4x") for kind in types))


class Instance:
    """One thread at a time may use it."""

    def __init__(self, module: wasmtime.Module) -> None:
        import wasmtime

        self._store = wasmtime.Store(engine())
        self._exports: Any = wasmtime.Instance(self._store, module, []).exports(self._store)
        self._measure()

    def _measure(self) -> None:
        memory = self._exports["memory"]
        start, size = ctypes.addressof(memory.data_ptr(self._store).contents), memory.data_len(self._store)
        # It lasts only until the next call, which may grow the memory.
        self.bytes = np.ctypeslib.as_array(ctypes.cast(start, ctypes.POINTER(ctypes.c_uint8)), (size,))

    def call(self, name: str, *arguments: int) -> Any:
        import wasmtime

        try:
            return self._exports[name](self._store, *arguments)
        except wasmtime.Trap as trap:
            if trap.trap_code is wasmtime.TrapCode.STACK_OVERFLOW:
                raise RecursionError(TOO_DEEP) from None
            raise
        finally:
            if self._exports["memory"].data_len(self._store) != self.bytes.size:
                self._measure()

    def write(self, layout: struct.Struct, values: Sequence[Any]) -> None:
        layout.pack_into(self.bytes.data, WORDS, *values)

    def read(self, layout: struct.Struct) -> tuple[Any, ...]:
        return layout.unpack_from(self.bytes.data, WORDS)
