"""Matrix and vector products. Small ones and those with a vector are compiled so that they fuse; the rest use BLAS."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from burnish.dialects import casts, floats
from burnish.ir import Value, f64, i1
from burnish.library import nests, shapes
from burnish.library.blocks import deliver, delivered, flat, known, unsupported
from burnish.library.coercion import as_array, supported
from burnish.library.elements import element
from burnish.library.host_calls import Expected, call_numpy
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import NONE, Abstract, Array, DType, Scalar

BLAS_CROSSOVER = 12_000  # Multiplications. Under this, the call into NumPy costs more than its kernel saves.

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
    return call_numpy(cx, "numpy.matmul", _matmul, [a, b], [Expected(dtype, shape)])[0]


def _is_small(cx: Specializer, extents: Sequence[Value]) -> Value:
    examples = [cx.example(cx.affine(extent)) for extent in extents]
    if math.prod(example or 0 for example in examples) > 64 * BLAS_CROSSOVER:
        return cx.constant(0, i1)  # BLAS is right at any size, so a caller with large matrices need not compile both.
    work = cx.constant(1, f64)
    for extent in extents:
        work = cx.apply(floats.Mul, work, cx.cast(casts.IntToFloat, extent, f64))
    return cx.make(floats.Compare("le", work, cx.constant(BLAS_CROSSOVER, f64)))


@primitive(operator.matmul, np.matmul)
def matmul(cx: Specializer, left: Abstract, right: Abstract, out: Abstract = NONE) -> Abstract:
    if not isinstance(left, Array) and not isinstance(right, Array):
        cx.refuse(f"`@` of {left.describe()} and {right.describe()} cannot be compiled")
    a, b = as_array(cx, left), as_array(cx, right)
    if not (a.rank and b.rank):
        cx.fail(ValueError, "matmul: an operand does not have enough dimensions")
    dtype = supported(cx, np.result_type(a.dtype, b.dtype))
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
    compiled = partial(_compiled, cx, spread[0], spread[1], shape, dtype)
    if (
        min(a.rank, b.rank) == 1
        or dtype.kind not in "fc"
        or not (cx.context.target.numpy and cx.context.enabled("blas"))
        or nests.is_single(cx, shape[-1])
    ):
        result: Abstract = compiled()
    else:
        result = cx.branch(_is_small(cx, [*shape, inner]), compiled, partial(_by_blas, cx, a, b, shape, dtype))
    return deliver(cx, result, out)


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
def outer(a: Any, b: Any) -> Any:
    return flat(a)[:, None] * flat(b)


@implements(operator.imatmul)
def matmul_in_place(a: Any, b: Any) -> Any:
    if not isinstance(a, np.ndarray) or np.ndim(b) < 2:
        unsupported("`@=` of anything but an array and a matrix")
    return np.matmul(a, b, out=a)
