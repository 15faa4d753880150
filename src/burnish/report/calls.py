"""One call of a function, in words."""

from __future__ import annotations

import inspect
import os
import reprlib
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Call(NamedTuple):
    name: str
    file: str
    line: int
    arguments: list[str]  # As in "u: float64[400, 400]" and "steps: int = 20".
    kinds: list[str]  # Without sizes and numbers, as in "float64[:, :]" and "int".

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.arguments)})"


def describe_call(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
    written = inspect.unwrap(function)  # What `vectorize` has wrapped.
    code = getattr(written, "__code__", None)
    names = code.co_varnames[: code.co_argcount] if code else ()
    given = [*zip([*names, *["*"] * len(args)], args), *kwargs.items()]
    arguments, kinds = [], []
    for name, value in given:
        is_number = isinstance(value, int | float | complex | np.number) and type(value) is not bool
        arguments.append(f"{name}: {_kind(value, True)}{f' = {_short(value)}' if is_number else ''}")
        kinds.append(_kind(value, False))
    name = getattr(function, "__qualname__", type(function).__name__).replace("<locals>.", "")
    return Call(name, code.co_filename if code else "<unknown>", code.co_firstlineno if code else 0, arguments, kinds)


def _short(number: Any) -> str:
    if isinstance(number, int) and number.bit_length() > 128:
        return "…"
    return str(number)


def _kind(value: Any, with_sizes: bool) -> str:
    if isinstance(value, np.ndarray):
        flags = value.flags
        layout = "" if flags.c_contiguous else " in Fortran order" if flags.f_contiguous else " strided"
        return f"{value.dtype}[{', '.join(str(extent) if with_sizes else ':' for extent in value.shape)}]{layout}"
    if type(value) is tuple and len(value) <= 8:
        return f"({', '.join(_kind(item, with_sizes) for item in value)})"
    if value is None or type(value) in (bool, str):  # These select a variant by their value.
        return reprlib.repr(value)
    return value.__name__ if inspect.isroutine(value) or inspect.isclass(value) else type(value).__name__


def composed(text: str) -> str:
    """With each accent spelled one way, since file systems and editors differ in that."""
    return unicodedata.normalize("NFC", text)


def portable_path(file: str) -> str:
    """A file's name with the packages that hold it, which stays the same wherever they are."""
    folder, path = os.path.split(os.path.abspath(file))
    while os.path.isfile(os.path.join(folder, "__init__.py")) and os.path.basename(folder):
        folder, package = os.path.split(folder)
        path = f"{package}/{path}"
    return path
