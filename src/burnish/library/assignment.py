"""Storing into a whole view. The value is read in full before anything is written; fusion drops the copy if it can."""

from __future__ import annotations

import numpy as np

from burnish.boundary import spans_meet
from burnish.library import nests
from burnish.library.coercion import as_array, as_item, is_sequence, warn_if_imaginary_is_dropped
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast
from burnish.specialize.values import NONE, Abstract, Array, DType, Record, Scalar


def require_writeable(cx: Specializer, array: Array, what: str = "assignment destination") -> None:
    if not array.writeable:
        cx.fail(ValueError, f"{what} is read-only")
    if array.writeable == views.OVERLAPS_ITSELF:
        cx.refuse("storing through a view whose items may overlap cannot be compiled", "store into its base instead")


def are_apart(cx: Specializer, a: Array, b: Array) -> bool:
    """Whether they are known to share no memory. For two arguments, the function's entry then tests that."""
    first, second = roots = [views.root(cx, each)[0] for each in (a, b)]
    if first is second or not all(views.is_new(root) or root in cx.array_inputs for root in roots):
        return False
    if any(map(views.is_new, roots)):
        return True
    if spans_meet(cx.examples[first], cx.examples[second]) or not cx.context.enabled("guard-overlap"):
        return False
    cx.signature.apart.append((cx.array_inputs[first], cx.array_inputs[second]))
    return True


def store_new(cx: Specializer, target: Array, source: Array | Scalar) -> None:
    """Store a scalar, or an array of the target's shape that does not share its memory."""

    def store(indices: nests.Indices) -> None:
        item = source if isinstance(source, Scalar) else views.load(cx, source, indices)
        views.store(cx, target, indices, cast(cx, item, target.dtype))

    lasting = nests.noted(cx, ("unaffected by", target.buffer)) or {}
    nests.for_each(cx, target.shape, views.memory_order(cx, target), store)
    for key, fact in lasting.items():
        nests.note(cx, key, fact)


def snapshot(
    cx: Specializer,
    value: Abstract,
    dtype: DType,
    rank: int,
    sequence_must_fit: bool = False,
    apart_from: Array | None = None,
) -> Array | Scalar:
    """A value that is about to be stored into `rank` axes, where no store can change it.

    It is not copied if the stores go to `apart_from`, and that is known to be elsewhere.
    """
    if is_sequence(value) or (isinstance(value, Record) and value.kind is np.flatiter):
        array = as_array(cx, value, dtype)
        if array.rank > rank and sequence_must_fit:
            cx.fail(ValueError, f"setting an array element with a sequence: it has more than {rank} dimensions")
    elif isinstance(value, Array) and value.rank:
        warn_if_imaginary_is_dropped(cx, value.dtype, dtype)
        array = value if apart_from and are_apart(cx, value, apart_from) else nests.copy_of(cx, value, dtype)
    else:
        return as_item(cx, value, dtype)
    spare = max(array.rank - rank, 0)
    for extent in array.shape[:spare]:
        cx.expect("eq", extent, 1, ValueError, f"could not broadcast an array of {array.rank} axes to {rank}")
    return views.view_of(cx, array, array.shape[spare:], array.moves[spare:])


def assign(cx: Specializer, target: Array, value: Abstract) -> Abstract:
    """`target[...] = value`."""
    require_writeable(cx, target)
    if isinstance(value, Array) and nests.identity_of(value) == nests.identity_of(target):
        return NONE  # The second half of `a[i:j] += b`.
    source = snapshot(cx, value, target.dtype, target.rank, True)
    store_new(cx, target, nests.broadcast_to(cx, source, target.shape, True) if isinstance(source, Array) else source)
    return NONE
