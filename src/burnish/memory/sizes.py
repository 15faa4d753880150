"""The size of a new array in bytes. A broadcast or an outer product can ask for more than an integer holds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod

from burnish.dialects import casts, floats
from burnish.ir import Value, f64
from burnish.passes.simplifier import Simplifier

TOO_BIG = "array is too big; its size is larger than the maximum possible"
MARGIN = 4  # The items that an extent may have over that of an existing array, and still count as it.


def size_of(build: Simplifier, shape: Sequence[Value], item_size: int, existing: Iterable[Sequence[Value]]) -> Value:
    """It raises as NumPy does if that is too much. `existing` has shapes of arrays that take memory already."""
    if not _surely_fits(build, shape, item_size, existing):
        estimate = build.constant(item_size, f64)
        for extent in shape:
            estimate = build.apply(floats.Mul, estimate, build.cast(casts.IntToFloat, build.maximum(extent, 1), f64))
        build.check(build.make(floats.Compare("lt", estimate, build.constant(2.0**63, f64))), "ValueError", TOO_BIG)
    return build.mul(build.product(shape), item_size)


def _surely_fits(
    build: Simplifier, shape: Sequence[Value], item_size: int, existing: Iterable[Sequence[Value]]
) -> bool:
    if len(shape) < 2 or prod(build.interval(extent)[1] for extent in shape) * item_size < 1 << 63:
        return True
    forms = list(map(build.affine, shape))
    atoms = [atom for form in forms for atom in form.terms]
    is_plain = all(form.constant <= MARGIN and list(form.terms.values()) in ([], [1]) for form in forms)
    return is_plain and len(set(atoms)) == len(atoms) and any(set(atoms) <= set(each) for each in existing)
