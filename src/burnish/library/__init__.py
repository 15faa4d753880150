"""Python's builtins, `math` and NumPy, as primitives that build IR and as Python that burnish compiles.

A module is imported only when a program needs something from it.
"""

from __future__ import annotations

from collections.abc import Hashable
from importlib import import_module

from burnish.deferring import defer_modules
from burnish.library.index import INDEX
from burnish.specialize.registry import AttributeOf, Implementation, MethodOf, registered

# Tried in turn for what the index lacks, so they are in order of how many programs need them.
CORE = ("operators", "iterables", "sequences", "attributes", "conversions", "messages")
# Reached through the index. They are tried last too, as a function's label can differ between versions of NumPy.
OTHERS = (
    "creation", "reductions", "scans", "selection", "maths", "shapes", "products", "moments", "extremes", "joining",
    "grids", "counting", "linear_algebra", "windows", "rounding", "missing", "signals", "contractions",
    "iteration", "placing", "index_tricks", "splitting", "padding", "ranges", "sharing", "applying",
    "delegated", "complex_maths", "transforms", "randomness",
    "broadcasting", "constructs", "python_random", "iterator_tools", "strings", "reflection", "logs", "structured",
    "containers.lists", "containers.dicts", "containers.sets", "containers.hashing", "containers.ordering",
    "containers.arrays", "containers.adapters",
)  # fmt: skip

# Others import these, and seldom use them. They register nothing but what is called through them.
defer_modules(
    __name__, "advanced_indexing", "assignment", "blocks", "object_operators", "orders", "powers", "python_formulas"
)

_PARTS = {"linalg": ".linalg", "fft": ".fft", "scimath": ".emath"}  # They repeat names that NumPy itself has.
_MODULE_OF = {name: module for module, names in INDEX.items() for name in names.split()}


def label(key: Hashable) -> str:
    """What the index calls a function, a method or an attribute."""
    if isinstance(key, MethodOf | AttributeOf):
        return f"{getattr(key.owner, '__name__', key.owner)}.{key.name}"
    if isinstance(key, str):  # A step of a statement.
        return f"statement.{key.strip('<>').replace(' ', '_')}"
    owner = getattr(key, "__self__", None)
    package, *parts = str(getattr(key, "__module__", None) or getattr(owner, "__module__", "numpy")).split(".")
    package += next((_PARTS[part] for part in parts if part in _PARTS), "")
    return f"{package}.{getattr(key, '__name__', '')}"


def find(key: Hashable) -> Implementation | None:
    found = registered(key)
    for module in () if found else (_MODULE_OF.get(label(key), CORE[0]), *CORE, *OTHERS):
        import_module(f"{__name__}.{module}")
        if found := registered(key):
            break
    return found
