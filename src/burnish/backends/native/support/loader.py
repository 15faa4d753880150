"""Compiling and loading the `.ll` files of this folder.

They are LLVM text with two additions. `$NAME` is a constant, or the size of a structure of `layouts`. An operand
`%p[Structure.field]` is the address of that field, and `%p[i]` is the address `i` words on.
"""

from __future__ import annotations

import ctypes
import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from burnish.backends.native import layouts, machine

T = TypeVar("T")

_ADDRESS = re.compile(r"([%@]\w+)\[(?:(\w+)\.(\w+)|(%?\w+))\]")
_EXPORT = re.compile(r"^define (?!internal)\S+ @(\w+)", re.MULTILINE)
_COMMON = {
    **{name: ctypes.sizeof(structure) for name, structure in layouts.STRUCTURES.items()},
    **{name: value for name, value in vars(layouts).items() if type(value) is int},
}


def immortal(thing: T) -> T:
    """Never free this, since arrays and workers may outlive the modules at exit."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))
    return thing


def c_function(name: str, result: Any, *parameters: Any) -> Any:
    """A function of CPython's, with a prototype that other users of `ctypes.pythonapi` do not share."""
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def expand(text: str, constants: Mapping[str, object]) -> str:
    values = {**_COMMON, **constants}
    lines: list[str] = []
    numbers = itertools.count()

    def address(match: re.Match[str]) -> str:
        base, structure, field, index = match.groups()
        name = f"%.{next(numbers)}"
        unit, distance = ("i64", index) if index else ("i8", getattr(layouts.STRUCTURES[structure], field).offset)
        lines.append(f"{name} = getelementptr {unit}, ptr {base}, i64 {distance}")
        return name

    for line in re.sub(r"\$(\w+)", lambda match: str(values[match[1]]), text).replace("(\n", "(").splitlines():
        lines.append(_ADDRESS.sub(address, line) if "[" in line else line)
    return "\n".join(lines)


def load(
    files: list[str],
    constants: Mapping[str, object],
    functions: Mapping[str, int],
    data: Mapping[str, int],
    optimize: bool = False,
) -> dict[str, int]:
    """The address of each function of these files that is not internal. `functions` and `data` are their imports."""
    source = "".join(Path(__file__).with_name(f"{name}.ll").read_text() for name in ["imports", *files])
    text = "".join(f"@{name} = external global i8\n" for name in data) + expand(source, constants)
    code = machine.compile_optimized(text, ()) if optimize else machine.compile_quickly(text)
    exports = _EXPORT.findall(source)
    library = immortal(machine.load(code, {**functions, **data}, exports))
    return {name: library[name] for name in exports}
