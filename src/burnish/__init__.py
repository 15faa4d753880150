"""An optimizing compiler for ordinary Python and NumPy. The compiler itself is imported when it is first needed."""

import time

_IMPORTED_AT = time.time_ns()  # What a process runs of a file that is edited after this, the cache cannot tell.

# ruff: noqa: E402
from importlib import import_module
from typing import TYPE_CHECKING

from burnish.errors import FallbackWarning, UnsupportedError
from burnish.export import export
from burnish.markers import prange
from burnish.runtime.dispatcher import jit

if TYPE_CHECKING:
    from burnish import testing
    from burnish.report import Report, explain
    from burnish.runtime.from_numba import njit, vectorize
else:
    _HOMES = {"Report": "report", "explain": "report", "njit": "runtime.from_numba", "vectorize": "runtime.from_numba"}

    def __getattr__(name):
        if name in ("ir", "passes", "testing", "toolkit"):
            return import_module(f"burnish.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(f"burnish.{_HOMES[name]}"), name))

    def __dir__():
        return sorted({*globals(), *__all__})


__version__ = "0.1.0"
__all__ = [
    "FallbackWarning",
    "Report",
    "UnsupportedError",
    "explain",
    "export",
    "jit",
    "njit",
    "prange",
    "testing",
    "vectorize",
]
