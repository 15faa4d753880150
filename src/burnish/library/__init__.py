"""Python's builtins, `math` and NumPy, as primitives that build IR and as Python that burnish compiles."""

from __future__ import annotations

from collections.abc import Hashable
from importlib import import_module

from burnish.specialize.registry import Implementation, registered

# In order of how many programs need them. Each is imported only when those before it lack what is asked for.
MODULES = (
    "operators", "sequences", "attributes", "conversions", "creation", "reductions", "selection", "maths", "shapes",
    "products", "moments", "extremes", "joining", "grids", "counting", "linear_algebra",
    "windows", "rounding", "missing", "signals", "contractions", "delegated", "complex_maths", "transforms", "randomness",
)  # fmt: skip


def find(key: Hashable) -> Implementation | None:
    found = registered(key)
    for module in () if found else MODULES:
        import_module(f"{__name__}.{module}")
        if found := registered(key):
            break
    return found
