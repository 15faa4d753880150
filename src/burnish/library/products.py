"""Matrix and vector products.

Small ones and those with a vector are reductions, so that they fuse. Large ones go to NumPy's BLAS, and
the rest to a kernel of our own, which shares its threads with the code around it.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from burnish.dialects import buffers, floats
from burnish.ir import Value
from burnish.library import nests, shapes
from burnish.library.blocks import delivered, flat, known, unsupported
from burnish.library.coercion import as_array, as_dtype
from burnish.library.elements import element
from burnish.library.host_calls import Expected, call_numpy
from burnish.library.reductions import MANY_ROWS, as_out, into, reduction
from burnish.library.ufuncs import Options, resolve
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import NONE, Abstract, Array, DType, Scalar, is_none, typed_buffer

SMALL_SIDE = 8  # Up to here, a call costs more than it gains.
SMALL_MATRIX = 16  # Items on the right, or of the result. However long the other side is, they stay in registers.
# By the bytes of a vector, the least side from which BLAS is as quick as the kernel. With short vectors it may have
# matrix instructions to use.
BLAS_SIDES = {16: 32, 32: 512, 64: 1024}
MANY_USES = 256  # Of an item. From here the kernel would fetch it again for each of several tasks.
COMPLEX_SIDE = 64  # Of a right matrix that pays for being written out as a real one, for as few as `SMALL_SIDE` rows.

_matmul = partial(np.matmul, order="C")


def _compiled(cx: Specializer, a: Array, b: Array, shape: Sequence[Value], dtype: DType) -> Array | Scalar:
    """As a reduction."""
    kept = len(shape)
    batch = range(kept - (a.rank > 1) - (b.rank > 1))
    a, b = (nests.broadcast_to(cx, x, (*shape[: len(batch)], *x.shape[-2:])) if x.rank > 1 else x for x in (a, b))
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
    return reduction(cx, kind, [*shape, a.shape[-1]], kept, order, dtype, item, nests.c_order(kept))


def _by_blas(cx: Specializer, a: Array, b: Array, shape: Sequence[Value], dtype: DType) -> Any:
    function = _matmul if len(shape) > 2 else np.matmul  # One matrix is always in C order, and a keyword takes time.
    return call_numpy(cx, "numpy.matmul", function, [a, b], [Expected(dtype, shape)])[0]


def _by_kernel(cx: Specializer, a: Array, b: Array, shape: Sequence[Value], dtype: DType) -> Any:
    from burnish.dialects.products import MAX_RANK, Product

    stack, symmetric = shape[:-2], _are_mirrored(cx, a, b) and dtype.kind != "c"
    a = _without_gaps(cx, as_array(cx, a, dtype), shape[-1])
    b = _turned(cx, a) if symmetric else _without_gaps(cx, as_array(cx, b, dtype), shape[-2])
    if dtype.kind == "c":
        a, b = _as_real_matrices(cx, a, b)
    a, b = (nests.broadcast_to(cx, each, (*stack, *each.shape[-2:])) for each in (a, b))
    if len(shape) > MAX_RANK:
        a, b = (shapes.reshaped(cx, each, [cx.product(stack), *each.shape[-2:]]) for each in (a, b))
    narrow = cx.ensures(-cx.affine(b.shape[-1]) + cx.context.target.vector_bytes // b.dtype.itemsize)
    layout = typed_buffer(dtype, nests.c_order(a.rank), buffers.DENSE)
    op = cx.insert(Product(views.as_buffer(cx, a), views.as_buffer(cx, b), symmetric, narrow, type=layout))
    cx.context.fired("block-products", op, "matrices")
    made = views.array_over(cx, cx.make(buffers.Shaped(op.result, (*a.shape[:-1], shape[-1]))), dtype, True)
    return shapes.reshaped(cx, made, shape) if len(shape) > MAX_RANK else made


def _without_gaps(cx: Specializer, matrices: Array, uses: Value) -> Array:
    """A copy, if neither the rows nor the columns are known to be in one piece and each item has many `uses`."""
    steps = [step.constant for step in views.strides(cx, matrices)]
    is_whole = matrices.dtype.itemsize in steps[-2:] or 0 in steps
    return matrices if is_whole or (cx.example(cx.affine(uses)) or 0) < MANY_USES else nests.copy_of(cx, matrices)


def _turned(cx: Specializer, matrices: Array) -> Array:
    return views.transposed(cx, matrices, [*range(matrices.rank - 2), -1, -2])


def _are_mirrored(cx: Specializer, a: Array, b: Array) -> bool:
    return nests.identity_of(a) == nests.identity_of(_turned(cx, b))


def _as_real_matrices(cx: Specializer, a: Array, b: Array) -> tuple[Array, Array]:
    """One real product gives both parts of a complex one: [x, y] @ [[u, v], [-v, u]] is [xu - yv, xv + yu]."""
    real = np.finfo(a.dtype).dtype

    def side_by_side(array: Array, shape: Sequence[Value], steps: Sequence[Value]) -> Array:
        sizes = *shape[:-1], cx.mul(shape[-1], 2), *steps, cx.constant(real.itemsize)
        layout = typed_buffer(real, nests.c_order(len(shape)), buffers.ROWS)
        view = buffers.View(array.buffer, views.byte_offset(cx, array), sizes, type=layout)
        return views.array_over(cx, cx.make(view), real, False)

    def item(indices: nests.Indices) -> Scalar:
        (u, v), is_upper = views.load(cx, b, [*indices[:-2], indices[-1]]).parts, cx.compare("eq", indices[-2], 0)
        return Scalar(b.dtype, (cx.select(is_upper, u, cx.apply(floats.Neg, v)), cx.select(is_upper, v, u)))

    if views.stride(cx, a, a.rank - 1).constant != a.dtype.itemsize:
        a = nests.copy_of(cx, a, order=nests.c_order(a.rank))
    *stack, terms, columns = b.shape
    twice = nests.new_map(cx, (*stack, terms, cx.constant(2), columns), nests.c_order(b.rank + 1), b.dtype, item)
    *stack_steps, _, row_step, _ = views.strides(cx, twice)
    right = side_by_side(twice, (*stack, cx.mul(terms, 2), columns), (*stack_steps, row_step))
    return side_by_side(a, a.shape, views.strides(cx, a)[:-1]), right


def _is_small(cx: Specializer, sides: Sequence[Value], stack: Sequence[Value]) -> bool:
    """Whether plain loops are the quicker for these rows, terms and columns. If so, guards see that it stays so."""
    rows, terms, columns = map(cx.affine, sides)
    if cx.interval(cx.mul(*sides[1:]))[1] <= SMALL_MATRIX:
        return True
    count = math.prod(cx.example(cx.affine(extent)) or 0 for extent in (*stack, sides[0]))
    short = [cx.example(form) or 0 for form in (terms, columns)]
    if count >= MANY_ROWS and 0 < math.prod(short) <= SMALL_MATRIX and all(map(cx.same, sides[1:], short)):
        return True
    if math.prod(cx.interval(side)[1] for side in sides[::2]) <= SMALL_MATRIX and not stack:
        return True
    return count < MANY_ROWS and cx.ensures(*(-form + SMALL_SIDE for form in (rows, terms, columns)))


def _examples(cx: Specializer, extents: Sequence[Value]) -> list[int] | None:
    """Those of the call at hand, if guards can test them."""
    found = [cx.example(cx.affine(extent)) for extent in extents]
    return [each for each in found if each is not None] if cx.speculate and None not in found else None


def _suits_blas(cx: Specializer, sides: Sequence[Value], dtype: DType, symmetric: bool) -> bool:
    """BLAS is right at any size, so a caller whose matrices are large needs no guard."""
    target = cx.context.target
    if not (target.numpy and dtype.kind in "fc" and cx.context.enabled("blas")):
        return False
    if not (target.vector_bytes and cx.context.enabled("block-products")):
        return True
    rows, terms, columns = forms = list(map(cx.affine, sides))
    if dtype.kind == "c":
        return not cx.ensures(rows * COMPLEX_SIDE - terms * SMALL_SIDE, -terms + COMPLEX_SIDE, -columns + COMPLEX_SIDE)
    # NumPy fills in the second half of a symmetric result on one thread.
    least = BLAS_SIDES.get(target.vector_bytes, min(BLAS_SIDES.values())) * (4 if symmetric else 1)
    if any(cx.ensures(-form + least - 1) for form in sorted(forms, key=lambda form: cx.example(form) or 0)):
        return False
    return bool(_examples(cx, sides)) or target.vector_bytes < max(BLAS_SIDES)


def _of_matrices(cx: Specializer, a: Array, b: Array, shape: Sequence[Value], dtype: DType) -> Any:
    is_tall = b.rank == 2 < a.rank and views.is_dense(cx, a, nests.c_order(a.rank))  # One product, not a stack.
    stack, rows = ((), cx.product(shape[:-1])) if is_tall else (shape[:-2], shape[-2])
    sides, in_loops = (rows, a.shape[-1], shape[-1]), partial(_compiled, cx, a, b, shape, dtype)
    if nests.is_single(cx, shape[-1]) or views.is_one(cx, rows) or _is_small(cx, sides, stack):
        return in_loops()
    route = _by_blas if _suits_blas(cx, sides, dtype, _are_mirrored(cx, a, b)) else _by_kernel
    if route is _by_kernel and not cx.context.enabled("block-products"):
        return in_loops()

    def by_call() -> Any:
        if is_tall:
            return shapes.reshaped(cx, route(cx, shapes.reshaped(cx, a, sides[:2]), b, sides[::2], dtype), shape)
        return route(cx, a, b, shape, dtype)

    if _examples(cx, sides):
        return by_call()
    return cx.branch(cx.both(*(cx.compare("le", side, SMALL_SIDE) for side in sides)), in_loops, by_call)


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
    multiply = _of_matrices if min(a.rank, b.rank) > 1 and computed.kind != "b" else _compiled
    result: Abstract = multiply(cx, a, b, shape, computed)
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
