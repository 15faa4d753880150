"""Versions of what is otherwise left to NumPy, for targets that cannot call it, as Python that burnish compiles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module

from burnish.specialize import Specializer
from burnish.specialize.values import Abstract

# The functions of each module, which have NumPy's names and parameters.
VERSIONS = {
    "sorting": "sort argsort partition argpartition lexsort sort_complex searchsorted",
    "sets": "unique unique_all unique_counts unique_inverse unique_values isin intersect1d union1d setdiff1d setxor1d",
    "statistics": "median percentile quantile nanmedian nanpercentile nanquantile",
    "products": "linalg.multi_dot",
    "solving": "linalg.solve linalg.inv linalg.cholesky linalg.det linalg.slogdet",
}
_MODULE_OF = {f"numpy.{name}": module for module, names in VERSIONS.items() for name in names.split()}


def in_place_of(
    cx: Specializer, name: str, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
) -> Abstract:
    """What the NumPy function of this name gives. One with no version here is refused."""
    if name not in _MODULE_OF:
        cx.refuse(f"`{name}` needs NumPy at run time", "work it out beforehand, and pass the result as an argument")
    version = getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name.rpartition(".")[2])
    return cx.result_of(version, *arguments, **keywords)
