"""Writing functions out as C or WebAssembly that needs no Python. See docs/export.md.

`cases` compiles a function, `entries` joins its cases into one IR function, and a backend turns those into files.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from burnish.declaring import NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

Function = Callable[..., Any]


class Request(NamedTuple):
    """One function to export, with the arguments that serve as its example."""

    function: Function
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    name: str | None = None


def export(
    function: Function | Sequence[Sequence[Any]] | Mapping[str, Sequence[Any]],
    /,
    *examples: Any,
    to: str | os.PathLike[str],
    cpu: str | None = None,
    fastmath: bool | None = None,
    disable: Iterable[str] | None = None,
    **keywords: Any,
) -> list[Path]:
    """Compile a function for arguments of the types of the examples, and write it to a `.c` or a `.wasm` file.

    For several functions, give a list of `(function, *examples)`, or a dict of those by the names that they should
    have. It returns the files that it wrote, and raises `UnsupportedError` for what cannot run without Python.
    """
    from burnish.export.bundling import export_all

    if callable(function):
        requests = [Request(function, examples, keywords)]
    elif examples or keywords or not isinstance(function, list | tuple | Mapping):
        raise TypeError("export takes a function and its examples, or else a list of (function, *examples)")
    else:
        named = function.items() if isinstance(function, Mapping) else [(None, call) for call in function]
        requests = [_request(name, call) for name, call in named]
    return export_all(requests, to, cpu, fastmath, disable)


def _request(name: Any, call: Any) -> Request:
    if not (isinstance(call, list | tuple) and call and callable(call[0])):
        raise TypeError(f"each function to export is given as (function, *examples), not as a {type(call).__name__}")
    if name is not None and not (isinstance(name, str) and name.isidentifier()):
        raise ValueError(f"{name!r} cannot be the name of a function")
    return Request(call[0], call[1:], {}, name)
