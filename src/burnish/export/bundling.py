"""From the functions that were asked for to the files of one export."""

from __future__ import annotations

import errno
import inspect
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any, cast

from burnish import backends
from burnish.backends.standalone import Bundle, Entry, expand, slots
from burnish.backends.standalone.bundle import Exporter
from burnish.backends.standalone.expansion import alignment_for
from burnish.errors import UnsupportedError
from burnish.export import Request
from burnish.export.cases import compile_cases
from burnish.export.entries import make_entry
from burnish.export.files import write_together
from burnish.passes import PassContext, dce
from burnish.runtime.compiling import LOCK
from burnish.runtime.dispatcher import Dispatcher, python_function
from burnish.runtime.options import Options
from burnish.target import Target
from burnish.trace import BackendOptimizationTrace, check_keywords

SUFFIXES = {".c": "c", ".wasm": "wasm"}


def export_all(
    requests: Sequence[Request],
    to: str | os.PathLike[str],
    cpu: str | None = None,
    fastmath: bool | None = None,
    disable: Iterable[str] | None = None,
) -> list[Path]:
    path = Path(to)
    if path.suffix not in SUFFIXES:
        raise ValueError(f"cannot export to {path}: the name must end with {' or '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "there is no such folder", str(path.parent))
    changes: dict[str, Any] = {"backend": SUFFIXES[path.suffix]}
    changes |= {} if fastmath is None else {"fastmath": bool(fastmath)}
    changes |= {} if disable is None else {"disabled": check_keywords(disable)}
    exporter = cast(Exporter, backends.load(changes["backend"]))
    named = [each._replace(name=each.name or _name_of(each, path)) for each in requests]
    with LOCK:
        files = exporter.export_files(make_bundle(named, exporter.export_target(cpu), changes), path.name)
    return write_together({path.with_name(name): content for name, content in files.items()})


def _name_of(request: Request, path: Path) -> str:
    name = getattr(python_function(request.function), "__name__", "")
    return name if name.isidentifier() else path.stem if path.stem.isidentifier() else "function"


def make_bundle(requests: Sequence[Request], target: Target, changes: dict[str, Any]) -> Bundle:
    """`changes` replace the options that a function's decorator gave it."""
    names = [each.name for each in requests]
    if not names:
        raise ValueError("there is no function to export")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"two functions are called `{twice}`; give a dict, whose keys name them")
    context = PassContext(BackendOptimizationTrace(changes["backend"]), target)
    entries: list[Entry] = []
    objects: dict[str, Any] = {}
    for given, args, kwargs, name in requests:
        function = python_function(given)
        if not isinstance(function, FunctionType):
            reason = f"only a Python function can be exported, and this is a {type(function).__name__}"
            raise UnsupportedError(reason, help="export a `def` that calls it")
        try:
            inspect.signature(function, follow_wrapped=False).bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"the examples do not fit {function.__name__}(): {error}") from None
        options = (given.options if isinstance(given, Dispatcher) else Options())._replace(**changes)
        cases = compile_cases(function, args, kwargs, target, options)
        entries.append(make_entry(str(name), function, cases, context, objects))
    for entry in entries:
        dce(entry.function, PassContext(module=context.module))
    expand(context.module, context, entries=[entry.function for entry in entries])
    bundle = Bundle(context.module, entries, context, objects)
    if bundle.gives_arrays:
        slots.drop.within(context.module, alignment_for(context))
    return bundle
