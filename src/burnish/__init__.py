"""An optimizing compiler for ordinary Python and NumPy. The compiler itself is imported when it is first needed."""

from burnish import testing
from burnish.errors import FallbackWarning, UnsupportedError
from burnish.export import export
from burnish.markers import prange
from burnish.report import Report, explain
from burnish.runtime.dispatcher import jit
from burnish.runtime.from_numba import njit, vectorize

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
