"""What NumPy's `order=` letters and contiguity flags mean for an array."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np

from burnish.boundary import ArrayOf
from burnish.dialects import buffers
from burnish.ir import Value, i1
from burnish.library import nests
from burnish.specialize import Specializer, views
from burnish.specialize.values import Abstract, Array, Constant

C, KEEP = Constant("C"), Constant("K")


def is_contiguous(cx: Specializer, array: Array, order: nests.Order) -> Value:
    """NumPy's flag, to which an axis of one item and an empty array say nothing."""
    if views.is_dense(cx, array, order):
        return cx.constant(1, i1)
    tests, expected = [], cx.constant(array.dtype.itemsize)
    for axis in reversed(order):
        extent = array.shape[axis]
        tests.append(cx.either(cx.compare("eq", extent, 1), cx.compare("eq", views.stride(cx, array, axis), expected)))
        expected = cx.mul(expected, extent)
    return cx.decided(cx.either(cx.both(*tests), cx.compare("eq", expected, 0)))


def is_fortran(cx: Specializer, array: Array) -> Value:
    """Whether it is contiguous in Fortran's order alone."""
    order = nests.c_order(array.rank)
    if array.rank < 2 or (in_c := is_contiguous(cx, array, order)).constant:
        return cx.constant(0, i1)
    return cx.both(cx.negate(in_c), is_contiguous(cx, array, order[::-1]))


def letter_of(cx: Specializer, order: Abstract, like: Array | None, default: str = "C") -> str:
    """ "C", "F" or "K"."""
    given = cx.static(order, "an order")
    letter = default if given is None else given.upper() if isinstance(given, str) else given
    if letter not in ("C", "F", "A", "K") or (letter in "AK" and like is None):
        cx.fail(ValueError if isinstance(letter, str) else TypeError, "this is not a valid `order` here")
    if letter != "A" or like is None:
        return letter
    flag = is_fortran(cx, like)
    if (fortran := cx.pinned(flag)) is None:
        # Where the flag is off only for want of two long axes, both orders come to the same.
        if not views.is_dense(cx, like, nests.c_order(like.rank)[::-1]):
            cx.refuse('what `order="A"` means here depends on the data', 'use "C" or "F"')
        return "F"
    return "F" if fortran else "C"


def order_for(
    cx: Specializer, order: Abstract, rank: int, like: Array | None = None, default: str = "C"
) -> nests.Order:
    """The order of a new array's axes."""
    letter = letter_of(cx, order, like, default)
    if letter == "K" and like and like.rank == rank:
        return order_of_copy(cx, like)
    return nests.c_order(rank)[:: -1 if letter == "F" else 1]


def by_stride(cx: Specializer, strides: Sequence[Value]) -> nests.Order | None:
    """The axes from the widest stride to the narrowest, if that follows from the arguments."""
    examples = [cx.example(cx.affine(stride)) for stride in strides]
    if None in examples or not cx.speculate:
        return None
    order = tuple(sorted(range(len(strides)), key=lambda axis: -abs(examples[axis] or 0)))
    sizes = [cx.maximum(stride, cx.sub(0, stride)) for stride in strides]
    for outer, inner in pairwise(order):
        cx.decide(cx.compare("ge" if outer < inner else "gt", sizes[outer], sizes[inner]))
    return order


def order_of_copy(cx: Specializer, array: Array) -> nests.Order:
    """What "K" means for a new array. Unlike for a ufunc's result, an axis with no stride goes innermost."""
    order = views.memory_order(cx, array)
    if array.rank < 2 or views.is_dense(cx, array, order):
        return order
    source = cx.examples.get(array.buffer)
    if isinstance(source, np.ndarray) and ArrayOf.describe(source).broadcast:
        return by_stride(cx, views.strides(cx, array)) or order
    return tuple(sorted(order, key=lambda axis: not (array.moves[axis] or views.is_one(cx, array.shape[axis]))))


def has_no_strides(cx: Specializer, array: Array) -> bool:
    """Whether its memory is known to be empty. NumPy makes such an array with strides of 0, which ask for no order."""
    root = views.root(cx, array)[0]
    extents = [cx.extent(root, axis) for axis in range(buffers.buffer_type(root).rank)]
    if cx.ensures(*(cx.affine(extent) - 1 for extent in extents)):
        return False
    return bool(cx.decide(cx.either(*(cx.compare("eq", extent, 0) for extent in extents))))


def order_of_strides(cx: Specializer, arrays: Sequence[Array]) -> nests.Order:
    """The order in which NumPy's iterator takes the axes, for where it decides values and not just a layout."""
    for array in arrays:
        strides = [views.stride(cx, array, axis) for axis in range(array.rank)]
        sizes = [cx.maximum(stride, cx.sub(0, stride)) for stride in strides]
        for outer, inner in combinations(views.memory_order(cx, array), 2):
            silent = [cx.compare("le", array.shape[axis], 1) for axis in (outer, inner)]
            silent += [cx.compare("eq", sizes[axis], 0) for axis in (outer, inner)]
            holds = cx.either(cx.compare("ge" if outer < inner else "gt", sizes[outer], sizes[inner]), *silent)
            if cx.decide(holds) is False:
                cx.refuse("the order of this array's items in memory cannot be compiled", "give an `order`")
            cx.only_if(holds, "the order of this array's items in memory could not be told")
    return views.common_order([views.stride_ranks(cx, array) for array in arrays], arrays[0].rank)
