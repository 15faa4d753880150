"""Matrix and vector products. Small ones and those with a vector are compiled so that they fuse; the rest use BLAS."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from burnish.dialects import casts, floats
from burnish.ir import Value, f64, i1
from burnish.library import nests, shapes
from burnish.library.blocks import delivered, flat, known, unsupported
from burnish.library.coercion import as_array, as_dtype
from burnish.library.elements import element
from burnish.library.host_calls import Expected, call_numpy
from burnish.library.reductions import as_out, into
from burnish.library.ufuncs import Options, resolve
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import NONE, Abstract, Array, DType, Scalar, is_none, python_int, tuple_of

# The multiplications that compiled code does in the time of one call into NumPy, and of each matrix that BLAS is given.
BLAS_CALL, BLAS_MATRIX = 4_000, 200
SMALL_MATRIX = 16  # Items on the right. However tall the left is, BLAS gains nothing.

_matmul = partial(np.matmul, order="C")


def _compiled(cx: Specializer, a: Array, b: Array, shape: Sequence[Value], dtype: DType) -> Array | Scalar:
    """`a` and `b` have been broadcast to the result's batch axes. A vector among them has none."""
    kept = len(shape)
    batch = range(kept - (a.rank > 1) - (b.rank > 1))
    axes_a = [*batch, len(batch), kept] if a.rank > 1 else [kept]
    axes_b = [*batch, kept, kept - 1] if b.rank > 1 else [kept]

    def item(indices: nests.Indices) -> Scalar:
        factors = [views.load(cx, array, [indices[at] for at in axes]) for array, axes in ((a, axes_a), (b, axes_b))]
        return element(cx, "multiply", *(cast(cx, factor, dtype) for factor in factors))  # type: ignore[no-any-return]

    # The innermost loop follows the memory of the matrix whose items are not used again within it.
    leader, axes = (b, axes_b) if b.rank > 1 and not views.is_one(cx, shape[-1]) else (a, axes_a)
    inner = [axes[axis] for axis in views.memory_order(cx, leader) if axes[axis] not in batch]
    order = (*(axis for axis in range(kept + 1) if axis not in inner), *inner)
    kind = "or" if dtype.kind == "b" else "dot"
    return nests.new_reduction(cx, kind, [*shape, a.shape[-1]], kept, order, dtype, item, nests.c_order(kept))


def _by_blas(cx: Specializer, a: Array, b: Array, shape: Sequence[Value], dtype: DType) -> Any:
    if b.rank == 2 < a.rank and views.is_dense(cx, a, nests.c_order(a.rank)):  # One tall product, not a stack of them.
        rows = cx.product(a.shape[:-1])
        tall = _by_blas(cx, shapes.reshaped(cx, a, [rows, a.shape[-1]]), b, [rows, shape[-1]], dtype)
        return shapes.reshaped(cx, tall, shape)
    if not cx.context.target.numpy:
        from burnish.library.standalone.products import product

        return cx.result_of(product, a, b, tuple_of([python_int(extent) for extent in shape]), dtype)
    function = _matmul if len(shape) > 2 else np.matmul  # One matrix is always in C order, and a keyword takes time.
    return call_numpy(cx, "numpy.matmul", function, [a, b], [Expected(dtype, shape)])[0]


def _is_small(cx: Specializer, stack: Sequence[Value], core: Sequence[Value]) -> Value:
    """Whether compiled code is the quicker, for this many products of these three extents."""
    count, each = (math.prod(cx.example(cx.affine(extent)) or 0 for extent in part) for part in (stack, core))
    if count * (each - BLAS_MATRIX) > 4 * BLAS_CALL:
        return cx.constant(0, i1)  # BLAS is right at any size, so a caller with large matrices need not compile both.

    def size(extents: Sequence[Value]) -> Value:
        factors = [cx.cast(casts.IntToFloat, extent, f64) for extent in extents]
        return reduce(partial(cx.apply, floats.Mul), factors, cx.constant(1, f64))

    excess = cx.apply(floats.Mul, size(stack), cx.apply(floats.Sub, size(core), cx.constant(BLAS_MATRIX, f64)))
    return cx.make(floats.Compare("le", excess, cx.constant(BLAS_CALL, f64)))


@primitive(operator.matmul)
def at_sign(cx: Specializer, left: Abstract, right: Abstract) -> Abstract:
    if not isinstance(left, Array) and not isinstance(right, Array):
        cx.refuse(f"`@` of {left.describe()} and {right.describe()} cannot be compiled")
    return cx.result_of(np.matmul, left, right)


@primitive(np.matmul)
def matmul(
    cx: Specializer, left: Abstract, right: Abstract, /, out: Abstract = NONE, *, dtype: Abstract = NONE
) -> Abstract:
    a, b, target = as_array(cx, left), as_array(cx, right), as_out(cx, out)
    options = Options([target], None if is_none(dtype) else as_dtype(cx, dtype))
    computed = resolve(cx, np.matmul, [a, b], options)[-1]
    if not (a.rank and b.rank):
        cx.fail(ValueError, "matmul: an operand does not have enough dimensions")
    if options.dtype:
        a, b = as_array(cx, a, computed), as_array(cx, b, computed)
    inner = b.shape[-min(b.rank, 2)]
    cx.expect(
        "eq",
        a.shape[-1],
        inner,
        ValueError,
        "matmul: mismatch in the core dimension (size {} is different from {})",
        inner,
        a.shape[-1],
    )
    batch = nests.broadcast_shapes(cx, [a.shape[:-2], b.shape[:-2]])
    shape = (*batch, *a.shape[-2:-1], *(b.shape[-1:] if b.rank > 1 else ()))
    spread = [nests.broadcast_to(cx, each, (*batch, *each.shape[-2:])) if each.rank > 1 else each for each in (a, b)]
    compiled = partial(_compiled, cx, spread[0], spread[1], shape, computed)
    if (
        min(a.rank, b.rank) == 1
        or computed.kind not in "fc"
        or not cx.context.enabled("blas")
        or nests.is_single(cx, shape[-1])
        or cx.interval(cx.mul(inner, shape[-1]))[1] <= SMALL_MATRIX
    ):
        result: Abstract = compiled()
    else:
        result = cx.branch(
            _is_small(cx, batch, [*shape[-2:], inner]), compiled, partial(_by_blas, cx, a, b, shape, computed)
        )
    if target and batch != target.shape[:-2] and target.rank > 2:  # The stack may be broadcast to that of `out`.
        cores = min(a.rank, 2) + min(b.rank, 2) - 2
        spread_out = (*target.shape[: target.rank - cores], *shape[len(shape) - cores :])
        result = nests.broadcast_to(cx, as_array(cx, result), spread_out, checked=True)
    return into(cx, result, target)


@implements(np.dot, MethodOf(np.ndarray, "dot"))
def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if out is not None and not (isinstance(out, np.ndarray) and known(out.flags.c_contiguous)):
        unsupported("`np.dot` into anything but a C-contiguous array")
    if not (a.ndim and b.ndim):
        return delivered(a * b, out)
    return delivered(np.tensordot(a, b, (-1, -2)) if b.ndim > 2 and a.ndim > 1 else a @ b, out)


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return np.ravel(a).conj() @ np.ravel(b)


@implements(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    return np.multiply(flat(a)[:, None], flat(b), out)


@implements(operator.imatmul)
def matmul_in_place(a: Any, b: Any) -> Any:
    if not isinstance(a, np.ndarray):
        unsupported("`@=` of anything but an array")
    if np.ndim(b) < 2:
        raise ValueError("inplace matrix multiplication requires the second operand to have at least two dimensions")
    return np.matmul(a, b, out=a)
