"""Products over any axes."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

import numpy as np

from burnish.ir import Value
from burnish.library import nests
from burnish.library.blocks import axis_tuple, deliver, known, unsupported
from burnish.library.coercion import as_array, supported
from burnish.library.elements import element
from burnish.library.host_calls import delegate
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import NONE, Abstract, Array, Scalar

Labels = list[str]  # The axes that `...` stands for are labelled by their distance from its end.


def _labels(cx: Specializer, term: str, spare: int) -> Labels:
    before, dots, after = term.partition("...")
    if not all(letter.isascii() and letter.isalpha() for letter in before + after):
        cx.fail(ValueError, "invalid subscript in einstein sum subscripts string, subscripts must be letters")
    if spare < 0 or (spare and not dots):
        cx.fail(ValueError, "the einstein sum subscripts do not match the number of dimensions")
    return [*before, *map(str, range(-spare, 0)), *after]


def _parsed(cx: Specializer, subscripts: str, arrays: list[Array]) -> tuple[list[Labels], Labels]:
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != len(arrays):
        cx.fail(ValueError, "the einstein sum subscripts do not match the number of operands")
    spares = [array.rank - len(term.replace("...", "")) for term, array in zip(terms, arrays)]
    inputs = [_labels(cx, term, spare) for term, spare in zip(terms, spares)]
    once = sorted(letter for letter in given if letter.isalpha() and given.count(letter) == 1)
    output = _labels(cx, wanted if arrow else "..." + "".join(once), max(spares))
    if len(set(output)) < len(output) or not set(output) <= {label for labels in inputs for label in labels}:
        cx.fail(ValueError, "each output subscript of an einstein sum must appear once, and in an input")
    return inputs, output


def _aligned(cx: Specializer, array: Array, labels: Labels, box: Labels) -> Array:
    """A view with one axis for each label of the box. A repeated label takes a diagonal."""
    shape: list[Value] = []
    moves = []
    for label in box:
        axes = [axis for axis, own in enumerate(labels) if own == label]
        for axis in axes[1:]:
            cx.expect("eq", array.shape[axis], array.shape[axes[0]], ValueError, "collapsed dimensions don't match")
        shape.append(array.shape[axes[0]] if axes else cx.constant(1))
        moves.append(tuple(move for axis in axes for move in array.moves[axis]))
    return views.view_of(cx, array, shape, moves)


@primitive(np.einsum)
def einsum(
    cx: Specializer, subscripts: Abstract, /, *operands: Abstract, out: Abstract = NONE, optimize: Abstract = NONE
) -> Abstract:
    text = cx.static(subscripts, "the subscripts of `einsum`")
    if not isinstance(text, str):
        cx.refuse("`einsum` is compiled only with a string of subscripts")
    if cx.static(optimize, "`optimize`"):  # NumPy then picks an order of contraction from the sizes, and uses BLAS.
        return deliver(
            cx, delegate(cx, "numpy.einsum", np.einsum, [subscripts, *operands], {"optimize": optimize}), out
        )
    arrays = [as_array(cx, operand) for operand in operands]
    inputs, output = _parsed(cx, text, arrays)
    box = [*output, *sorted({label for labels in inputs for label in labels} - set(output))]
    aligned = [_aligned(cx, array, labels, box) for array, labels in zip(arrays, inputs)]
    if len(aligned) == 1 and box == output and box:
        return deliver(cx, aligned[0], out)
    shape = nests.broadcast_shapes(cx, [array.shape for array in aligned])
    spread = [nests.broadcast_to(cx, array, shape) for array in aligned]
    order = views.common_order([views.stride_ranks(cx, array) for array in spread], len(box))
    dtype = supported(cx, np.result_type(*(array.dtype for array in arrays)))

    def item(indices: nests.Indices) -> Scalar:
        factors = [cast(cx, views.load(cx, array, indices), dtype) for array in spread]
        return reduce(lambda a, b: element(cx, "multiply", a, b), factors)

    if box == output:
        return deliver(cx, nests.new_map(cx, shape, order, dtype, item) if box else item(()), out)
    kind = "or" if dtype.kind == "b" else "dot"
    return deliver(cx, nests.new_reduction(cx, kind, shape, len(output), order, dtype, item), out)


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if not isinstance(axes, (tuple, list)):
        axes = tuple(range(-known(axes), 0)), tuple(range(known(axes)))
    summed_a, summed_b = axis_tuple(axes[0], a.ndim), axis_tuple(axes[1], b.ndim)
    if [a.shape[at] for at in summed_a] != [b.shape[at] for at in summed_b]:
        raise ValueError("shape-mismatch for sum")
    kept_a = [at for at in range(a.ndim) if at not in summed_a]
    kept_b = [at for at in range(b.ndim) if at not in summed_b]
    rows, columns = [a.shape[at] for at in kept_a], [b.shape[at] for at in kept_b]
    inner = math.prod([a.shape[at] for at in summed_a])
    left = np.ascontiguousarray(a.transpose([*kept_a, *summed_a])).reshape(math.prod(rows), inner)
    right = np.ascontiguousarray(b.transpose([*summed_b, *kept_b])).reshape(inner, math.prod(columns))
    return (left @ right).reshape(rows + columns)


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    return np.dot(a, np.swapaxes(b, -1, -2) if a.ndim and b.ndim > 1 else b)


@implements(np.vecdot)
def vecdot(x1: Any, x2: Any, /) -> Any:
    a, b = np.asarray(x1), np.asarray(x2)
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-1]:
        raise ValueError("vecdot: the operands do not match in their core dimension")
    return np.einsum("...i,...i", a.conj(), b)


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if not (a.ndim and b.ndim):
        return a * b
    rank = max(a.ndim, b.ndim)
    a, b = a[(None,) * (rank - a.ndim)], b[(None,) * (rank - b.ndim)]
    blocks = a[(slice(None), None) * rank] * b[(None, slice(None)) * rank]
    return blocks.reshape([m * n for m, n in zip(a.shape, b.shape)])


@implements(np.cross)
def cross(a: Any, b: Any) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if not (a.ndim and b.ndim):
        raise ValueError("At least one array has zero dimension")
    if known(a.shape[-1] == 2) or known(b.shape[-1] == 2):
        unsupported("`np.cross` of two-dimensional vectors")
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError("incompatible dimensions for cross product")
    result = np.empty((*np.broadcast_shapes(a.shape[:-1], b.shape[:-1]), 3), np.result_type(a, b))
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        result[..., i] = a[..., j] * b[..., k] - a[..., k] * b[..., j]
    return result


@implements(np.trace, MethodOf(np.ndarray, "trace"))
def trace(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None) -> Any:
    return np.diagonal(a, offset, axis1, axis2).sum(-1, dtype)
