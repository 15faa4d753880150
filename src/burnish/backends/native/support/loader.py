"""Compiling and loading the `.ll` files of this folder.

They are LLVM text with two additions. `$NAME` is a constant, or the size of a structure of `layouts`. An operand
`%p[Structure.field]` is the address of that field, and `%p[i]` is the address `i` words on. The text holds no address.
"""

from __future__ import annotations

import ctypes
import itertools
import os
import re
import sys
import time
from collections.abc import Mapping
from typing import Any, TypeVar

from burnish import cache
from burnish.backends.native import layouts, machine
from burnish.declaring import NamedTuple

T = TypeVar("T")

NEVER = (1 << 63) - 1
_SYSTEM_FILES = {"system": {"win32": "windows", "": "posix"}, "placement": {"linux": "steering", "": "no_steering"}}

_prepared: dict[tuple[str, ...], tuple[str, bytes]] = {}


class Unit(NamedTuple):
    """Files that are compiled together. `_SYSTEM_FILES` has the names that stand for one of several."""

    files: tuple[str, ...]
    constants: Mapping[str, object]
    optimize: bool = False


def immortal(thing: T) -> T:
    """Never free this, since arrays and workers may outlive the modules at exit."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))
    return thing


def c_function(name: str, result: Any, *parameters: Any) -> Any:
    """A function of CPython's, with a prototype that other users of `ctypes.pythonapi` do not share."""
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def _platform_constants(x86: bool, windows: bool) -> dict[str, object]:
    import mmap

    divide = 'call {i64, i64} asm "divq $4", "={ax},={dx},0,1,r,~{flags}"(i64 %low, i64 %carried, i64 %d)'
    old_clock = "%read = call i64 @_PyTime_GetMonotonicClock()\nstore i64 %read, ptr %time"
    constants: dict[str, object] = {
        "READ_CLOCK": "call i32 @PyTime_MonotonicRaw(ptr %time)" if sys.version_info >= (3, 13) else old_clock,
        "LONG": "i32" if windows else "i64",
        "PAUSE": "call void @llvm.x86.sse2.pause()" if x86 else "call void @llvm.aarch64.isb(i32 15)",
        "HAS_WIDE_DIVIDE": int(x86),
        "WIDE_DIVIDE": divide if x86 else "freeze {i64, i64} poison",
    }
    if not windows:
        constants["THREAD_CLOCK"] = time.CLOCK_THREAD_CPUTIME_ID
        constants["PROTECTION"] = mmap.PROT_READ | mmap.PROT_WRITE
        constants["MAPPING_FLAGS"] = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        constants["ADVICE"] = getattr(mmap, "MADV_HUGEPAGE", mmap.MADV_NORMAL)
    return constants


def _read(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), f"{name}.ll"), encoding="utf-8") as file:
        return file.read()


def text_of(unit: Unit, x86: bool, platform: str) -> str:
    """Plain LLVM text, for a `sys.platform`."""
    chosen = {name: files.get(platform, files[""]) for name, files in _SYSTEM_FILES.items()}
    source = "".join(_read(chosen.get(name, name)) for name in ("imports", *unit.files))
    values = {
        **{name: ctypes.sizeof(structure) for name, structure in layouts.STRUCTURES.items()},
        **{name: value for name, value in vars(layouts).items() if type(value) is int},
        **_platform_constants(x86, platform == "win32"),
        "NEVER": NEVER,
        **unit.constants,
    }
    lines: list[str] = []
    numbers = itertools.count()

    def address(match: re.Match[str]) -> str:
        base, structure, field, index = match.groups()
        name = f"%.{next(numbers)}"
        kind, distance = ("i64", index) if index else ("i8", getattr(layouts.STRUCTURES[structure], field).offset)
        lines.append(f"{name} = getelementptr {kind}, ptr {base}, i64 {distance}")
        return name

    operand = re.compile(r"([%@]\w+)\[(?:(\w+)\.(\w+)|(%?\w+))\]")
    for line in re.sub(r"\$(\w+)", lambda match: str(values[match[1]]), source).replace("(\n", "(").splitlines():
        lines.append(operand.sub(address, line) if "[" in line else line)
    return "\n".join(lines)


def _source(unit: Unit) -> tuple[str, bytes]:
    """The text for this process, and the names of the functions that are not internal."""
    text = text_of(unit, machine.is_x86(), sys.platform)
    return text, " ".join(re.findall(r"\ndefine (?!internal)\S+ @(\w+)", text)).encode()


def prepare(unit: Unit) -> None:
    """Do the part of `load` that needs the GIL, unless the disk cache is likely to have the code."""
    if cache.searched is None:
        _prepared[unit.files] = _source(unit)


def object_code(unit: Unit) -> tuple[bytes, tuple[str, ...]]:
    """With the names of the functions that are not internal. It is the same in every process of one installation."""

    def make() -> bytes:
        text, exports = _prepared.pop(unit.files) if unit.files in _prepared else _source(unit)
        code = machine.compile_optimized(text, ()) if unit.optimize else machine.compile_quickly(text)
        return exports + b"\n" + code

    exports, _, code = cache.remembered((unit, machine.identity()), make).partition(b"\n")
    return code, tuple(exports.decode().split())


def load(unit: Unit, imports: Mapping[str, int]) -> dict[str, int]:
    """The address of each function of the unit that is not internal."""
    code, exports = object_code(unit)
    library = immortal(machine.load(code, imports, exports))
    return {name: library[name] for name in exports}
