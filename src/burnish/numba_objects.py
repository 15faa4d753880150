"""What Numba's own objects mean in a function that burnish compiles. Numba itself is never imported."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from burnish.markers import prange
from burnish.vectorizing import broadcasting

_NUMBER_TYPES = ("Boolean", "Integer", "Float", "Complex")


def _unchanged(items: Any) -> Any:
    return items


_BY_NAME = {"prange": prange, "pndindex": np.ndindex, "literal_unroll": _unchanged, "literally": _unchanged}


def equivalent(value: Any) -> Any:
    """The NumPy type or the plain function that means the same, or else the value itself."""
    kind = type(value)
    if kind.__module__ == "numba.core.types.scalars" and kind.__name__ in _NUMBER_TYPES:
        return np.dtype(value.name).type
    if kind.__module__ == "numba.np.ufunc.dufunc":
        return _vectorized(value._dispatcher.py_func, tuple(value.types) if value._frozen else ())
    if callable(value) and getattr(value, "__module__", None) == "numba.misc.special":
        return _BY_NAME.get(getattr(value, "__name__", ""), value)
    return value


@lru_cache(maxsize=256)
def _vectorized(function: Any, types: tuple[str, ...]) -> Any:
    """`types` are those of a ufunc, such as "dd->d"."""
    return broadcasting(function, tuple(tuple(map(np.dtype, each[-1] + each[:-3])) for each in types))
