"""Products over any axes."""

from __future__ import annotations

import math
import string
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from burnish.ir import Value
from burnish.library import nests, shapes
from burnish.library.blocks import axis_tuple, known, unsupported
from burnish.library.coercion import as_array, as_dtype, refuse_to_drop_imaginary
from burnish.library.elements import element
from burnish.library.host_calls import delegate
from burnish.library.reductions import as_out, into, reduction
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast
from burnish.specialize.registry import MethodOf, implements, intrinsic, primitive
from burnish.specialize.values import NONE, Abstract, Array, DType, Scalar, is_none

MIN_BLAS_SIDE, MIN_BLAS_WORK = 8, 20_000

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


def _as_matrix_product(
    cx: Specializer, arrays: list[Array], inputs: list[Labels], output: Labels, dtype: DType
) -> Array | None:
    """A large contraction of two arrays is a stack of matrix products, once their axes are grouped."""
    if len(arrays) != 2 or any(len(set(labels)) < len(labels) for labels in inputs):
        return None
    left, right = (dict(zip(labels, array.shape)) for labels, array in zip(inputs, arrays))
    shared, extents = [label for label in left if label in right], left | right
    stack, summed = ([label for label in shared if (label in output) == kept] for kept in (True, False))
    rows, columns = ([label for label in own if label not in shared] for own in (left, right))
    sizes = [math.prod(cx.example(cx.affine(extents[each])) or 0 for each in part) for part in (rows, summed, columns)]
    if min(sizes) < MIN_BLAS_SIDE or math.prod(sizes) < MIN_BLAS_WORK or not {*rows, *columns} <= set(output):
        return None
    if not all(cx.same(left[label], right[label]) for label in shared):
        return None

    def matrices(at: int, first: Labels, second: Labels) -> Any:
        turned = views.transposed(cx, as_array(cx, arrays[at], dtype), [*map(inputs[at].index, stack + first + second)])
        if len(first) == len(second) == 1:
            return turned
        sides = [cx.product([extents[label] for label in part]) for part in (first, second)]
        return shapes.reshaped(cx, cx.use(np.ascontiguousarray, turned), [*turned.shape[: len(stack)], *sides])

    labels = stack + rows + columns
    product = cx.use(np.matmul, matrices(0, rows, summed), matrices(1, summed, columns))
    product = shapes.reshaped(cx, product, [extents[label] for label in labels])
    return views.transposed(cx, product, [*map(labels.index, output)])


def _from_sublists(cx: Specializer, arguments: Sequence[Abstract]) -> tuple[str, Sequence[Abstract]]:
    """The other way to call `einsum`: each operand is followed by its axes, as numbers."""
    letters = string.ascii_uppercase + string.ascii_lowercase

    def term(sublist: Abstract) -> str:
        axes = [cx.static(each, "a subscript of `einsum`") for each in cx.items(sublist)]
        if not all(axis is ... or (type(axis) is int and 0 <= axis < len(letters)) for axis in axes):
            cx.refuse(f"a subscript of `einsum` that is not an int from 0 to {len(letters) - 1} cannot be compiled")
        return "".join("..." if axis is ... else letters[axis] for axis in axes)

    text = ",".join(map(term, arguments[1::2]))
    return f"{text}->{term(arguments[-1])}" if len(arguments) % 2 else text, arguments[:-1:2]


def _optimized(subscripts: str, path: Any) -> Callable[..., Any]:
    """The layout of NumPy's result follows the path that it picks, so it is brought to C order."""

    def contract(*arrays: Any) -> Any:
        found = np.einsum(subscripts, *arrays, optimize=path)
        return np.ascontiguousarray(found) if found.ndim else found

    return contract


@primitive(np.einsum)
def einsum(
    cx: Specializer,
    *arguments: Abstract,
    out: Abstract = NONE,
    dtype: Abstract = NONE,
    casting: Abstract | None = None,
    optimize: Abstract = NONE,
) -> Abstract:
    if len(arguments) < 2:
        cx.fail(ValueError, "must specify the einstein sum subscripts string and at least one operand")
    named = arguments[0].python_type is str
    text, operands = (cx.static(arguments[0], "subscripts"), arguments[1:]) if named else _from_sublists(cx, arguments)
    arrays, target = [as_array(cx, operand) for operand in operands], as_out(cx, out)
    rule: Any = cx.static(casting, "`casting`") if casting else "safe"
    path = cx.static(optimize, "`optimize`")
    if path and len(arrays) > 1 and not target:  # NumPy picks an order of contraction from the sizes.
        if casting or not is_none(dtype):
            cx.refuse("`einsum` with `optimize` and `dtype` or `casting` cannot be compiled")
        return delegate(cx, "numpy.einsum", _optimized(text, path), arrays, {})
    inputs, output = _parsed(cx, text, arrays)
    box = [*output, *sorted({label for labels in inputs for label in labels} - set(output))]
    aligned = [_aligned(cx, array, labels, box) for array, labels in zip(arrays, inputs)]
    if len(aligned) == 1 and box == output and box and not target:
        return aligned[0]
    kind = as_dtype(cx, dtype, np.result_type(*(array.dtype for array in (*arrays, *filter(None, [target])))))
    casts = [(array.dtype, kind) for array in arrays] + ([(kind, target.dtype), (target.dtype, kind)] if target else [])
    for source, wanted in casts:
        if not np.can_cast(source, wanted, rule):
            cx.fail(TypeError, f"einsum cannot cast {source} to {wanted} according to the rule '{rule}'")
        refuse_to_drop_imaginary(cx, source, wanted)
    shape = nests.broadcast_shapes(cx, [array.shape for array in aligned])
    spread = [nests.broadcast_to(cx, array, shape) for array in aligned]
    order = views.common_order([views.stride_ranks(cx, array) for array in spread], len(box))
    if kind.kind in "fc" and (product := _as_matrix_product(cx, arrays, inputs, output, kind)):
        kept = tuple(axis for axis in order if axis < len(output))
        return into(
            cx, product if views.is_dense(cx, product, kept) else nests.copy_of(cx, product, order=kept), target
        )

    def item(indices: nests.Indices) -> Scalar:
        factors = [cast(cx, views.load(cx, array, indices), kind) for array in spread]
        return reduce(lambda a, b: element(cx, "multiply", a, b), factors)

    if box == output:
        return into(cx, nests.new_map(cx, shape, order, kind, item) if box else item(()), target)
    total = reduction(cx, "or" if kind.kind == "b" else "dot", shape, len(output), order, kind, item)
    return into(cx, total, target)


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
    if not kept_a and not kept_b:  # This needs no copies.
        return np.asarray(np.sum(a.transpose(summed_a) * b.transpose(summed_b), dtype=np.result_type(a, b)))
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
def vecdot(x1: Any, x2: Any, /, out: Any = None, *, axis: Any = -1, dtype: Any = None, keepdims: Any = False) -> Any:
    if not (np.ndim(x1) and np.ndim(x2)):
        raise ValueError("vecdot: an operand does not have enough dimensions")
    a, b = np.moveaxis(np.asarray(x1), axis, -1), np.moveaxis(np.asarray(x2), axis, -1)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError("vecdot: the operands do not match in their core dimension")
    found = np.einsum("...i,...i", a.conj(), b, dtype=dtype, casting="same_kind")
    return _given_out(np.expand_dims(found, axis) if known(keepdims) else found, out)


def _given_out(result: Any, out: Any) -> Any:
    if out is not None:
        np.copyto(out, result)
    return result if out is None else out


def matvec(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Any:
    if np.ndim(x1) < 2 or not np.ndim(x2):
        raise ValueError("matvec: an operand does not have enough dimensions")
    return _given_out(np.matmul(x1, np.asarray(x2)[..., None], dtype=dtype)[..., 0], out)


def vecmat(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Any:
    if np.ndim(x2) < 2 or not np.ndim(x1):
        raise ValueError("vecmat: an operand does not have enough dimensions")
    return matvec(np.swapaxes(x2, -1, -2), np.asarray(x1).conj(), out, dtype=dtype)


if hasattr(np, "matvec"):  # From NumPy 2.2.
    implements(np.matvec)(matvec)
    implements(np.vecmat)(vecmat)


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if not (a.ndim and b.ndim):
        return a * b
    rank = max(a.ndim, b.ndim)
    a, b = a[(None,) * (rank - a.ndim)], b[(None,) * (rank - b.ndim)]
    blocks = a[(slice(None), None) * rank] * b[(None, slice(None)) * rank]
    return blocks.reshape([m * n for m, n in zip(a.shape, b.shape)])


@intrinsic
def _as_numpy_treats_plane_vectors(cx: Specializer) -> Abstract:
    """It warns that they are deprecated, and a later version will raise."""
    cx.call_host(_cross_in_the_plane, [])
    return NONE


def _cross_in_the_plane() -> None:
    np.cross((1, 0), (0, 1))


@implements(np.cross)
def cross(a: Any, b: Any, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if not (a.ndim and b.ndim):
        raise ValueError("At least one array has zero dimension")
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = np.moveaxis(a, axisa, -1), np.moveaxis(b, axisb, -1)
    if known(a.shape[-1] == 2) & known(b.shape[-1] == 2):
        _as_numpy_treats_plane_vectors()
        return np.array(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0], order="C")
    if known(a.shape[-1] == 2) or known(b.shape[-1] == 2):
        unsupported("`np.cross` of a two-dimensional vector and another kind")
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError("incompatible dimensions for cross product")
    result = np.empty((*np.broadcast_shapes(a.shape[:-1], b.shape[:-1]), 3), np.result_type(a, b))
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        result[..., i] = a[..., j] * b[..., k] - a[..., k] * b[..., j]
    return result if known(axisc) == -1 else np.moveaxis(result, -1, axisc)


@implements(np.trace, MethodOf(np.ndarray, "trace"))
def trace(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, out: Any = None) -> Any:
    return np.diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)
