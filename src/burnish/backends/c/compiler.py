"""Building C with the system's compiler, and loading it into the process."""

from __future__ import annotations

import ctypes
import os
import shlex
import shutil
import subprocess
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

CANDIDATES = ("cc", "gcc", "clang")
FLAGS = ("-std=c11", "-O2", "-fPIC", "-shared")
OPTIONAL = ("-march=native", "-fopenmp")
MAX_COMPLAINT = 2000  # Characters.

_serial = count()  # The loader knows a library by its path, so none is used twice.


class CompilerError(RuntimeError):
    """There is no C compiler, or it failed."""


def command() -> tuple[str, ...]:
    """`CC` and `CFLAGS` are as for `make`."""
    given = shlex.split(os.environ.get("CC", ""))
    found = next(filter(None, map(shutil.which, given[:1] or CANDIDATES)), None)
    if found is None:
        sought = f"`{given[0]}`, which CC names, was not found" if given else "none of cc, gcc and clang is on PATH"
        raise CompilerError(f"the C backend needs a C compiler, but {sought}")
    return found, *given[1:]


@cache
def _accepted(compiler: tuple[str, ...], flags: tuple[str, ...]) -> tuple[str, ...]:
    """Those of the flags with which this compiler can build and load a library."""
    try:
        _build("#ifdef _OPENMP\n#include <omp.h>\n#endif\nint probe;\n", (*compiler, *FLAGS, *flags))
    except CompilerError:
        return tuple(flag for flag in flags if len(flags) > 1 and _accepted(compiler, (flag,)))
    return flags


def load(source: str, threads: bool) -> ctypes.CDLL:
    compiler = command()
    optional = [flag for flag in _accepted(compiler, OPTIONAL) if threads or flag != "-fopenmp"]
    return _build(source, (*compiler, *FLAGS, *optional, *shlex.split(os.environ.get("CFLAGS", ""))))


def _build(source: str, arguments: tuple[str, ...]) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(prefix="burnish-") as folder:
        code, library = Path(folder, "compiled.c"), Path(folder, f"compiled{next(_serial)}.so")
        code.write_text(source, encoding="utf-8")
        try:
            run = subprocess.run(
                [*arguments, "-o", library, code, "-lm"], stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
            if not run.returncode:
                return ctypes.CDLL(str(library))
            complaint = run.stderr.decode(errors="replace")
        except OSError as error:
            complaint = str(error)
    raise CompilerError(f"`{shlex.join(arguments)}` failed:\n{complaint[:MAX_COMPLAINT]}".rstrip())
