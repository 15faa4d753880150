"""Reductions of ufuncs, and the functions that are no more than those."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from burnish.ir import Value
from burnish.library import assignment, nests
from burnish.library.attributes import methods
from burnish.library.coercion import as_array, as_axes, as_dtype, as_item, refuse_to_drop_imaginary, supported
from burnish.library.elements import choose
from burnish.library.orders import has_no_strides
from burnish.library.ufuncs import as_mask, own_ufunc, require_shape
from burnish.loops.reducing import LONG_ROW
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast, number
from burnish.specialize.registry import MethodOf, intrinsic, primitive
from burnish.specialize.values import NONE, Abstract, Array, Constant, DType, Scalar, is_none, is_tuple

MANY_ROWS = 64  # From here it pays to cut them into parts, and to share a pass over them with other statements.
FEW_TERMS = 32  # Up to here, a reduction over all pairs of rows is better done with one side transposed.
NO = Constant(False)
ABSENT = ...  # An `initial` that was not given. None is something else: it forbids the use of the identity.

# How `array.reduce` combines items, by ufunc and then by kind of dtype.
_KINDS = {
    "add": {"b": "or", "iufc": "sum"},
    "multiply": {"b": "and", "iuf": "prod"},
    "minimum": {"b": "and", "if": "min", "u": "umin"},
    "maximum": {"b": "or", "if": "max", "u": "umax"},
    "logical_and": {"b": "and"},
    "logical_or": {"b": "or"},
    "logical_xor": {"b": "xor"},
    "bitwise_and": {"biu": "and"},
    "bitwise_or": {"biu": "or"},
    "bitwise_xor": {"biu": "xor"},
    "fmin": {"b": "and", "i": "min", "u": "umin"},
    "fmax": {"b": "or", "i": "max", "u": "umax"},
}
_SKIPPING_NAN = {"fmin": (np.min, np.inf), "fmax": (np.max, -np.inf)}


def accumulator_for(
    cx: Specializer, ufunc: np.ufunc, array: Array, dtype: Abstract, out: Array | None, several: bool = False
) -> DType:
    """NumPy picks it, and says whether the ufunc can be reduced at all, or over `several` axes."""
    wanted = None if is_none(dtype) else as_dtype(cx, dtype)
    refuse_to_drop_imaginary(cx, array.dtype, wanted or array.dtype)
    try:
        found = ufunc.reduce(np.ones((1, 1), array.dtype), None if several else 0, wanted).dtype
        if out and wanted is None:
            found = ufunc.resolve_dtypes((out.dtype, array.dtype, None), reduction=True, casting="unsafe")[0]
    except (TypeError, ValueError, RuntimeError) as error:
        cx.fail_like(error)
    return supported(cx, found)


def as_out(cx: Specializer, out: Abstract) -> Array | None:
    if is_tuple(out) and len(items := cx.items(out)) == 1:
        out = items[0]
    if not (isinstance(out, Array) or is_none(out)):
        cx.refuse(f"{out.describe()} as `out` cannot be compiled")
    return out if isinstance(out, Array) else None


def into(cx: Specializer, result: Abstract, out: Array | None) -> Abstract:
    """The result of a ufunc's method, which is cast to the dtype of `out` whatever that loses."""
    if out is None:
        return result
    if not isinstance(result, Array | Scalar):
        return cx.cases(result, lambda option: into(cx, option, out))
    assignment.require_writeable(cx, out, "output array")
    require_shape(cx, out.shape, result.shape if isinstance(result, Array) else ())
    refuse_to_drop_imaginary(cx, result.dtype, out.dtype)
    assignment.store_new(cx, out, result)
    return out


def reduction(
    cx: Specializer,
    kind: str,
    box: Sequence[Value],
    kept: int,
    order: nests.Order,
    dtype: DType,
    item: Callable[[nests.Indices], Scalar],
    result_order: nests.Order | None = None,
) -> Array | Scalar:
    """`nests.new_reduction`, with guards on the extents by which later passes choose how to run it."""
    rows = next((axis for axis in order if not views.is_one(cx, box[axis])), 0)
    if order and order[-1] < kept <= rows:
        if not cx.ensures(cx.affine(box[rows]) - MANY_ROWS):
            cx.ensures(-cx.affine(box[rows]) + MANY_ROWS - 1)
        cx.ensures(cx.affine(box[order[-1]]) - LONG_ROW)
    if sum(not views.is_one(cx, extent) for extent in box[:kept]) > 1 and order[-1] == kept == len(box) - 1:
        cx.ensures(-cx.affine(box[-1]) + FEW_TERMS)
    return nests.new_reduction(cx, kind, box, kept, order, dtype, item, result_order)


def _kind(ufunc: np.ufunc, dtype: DType) -> str | None:
    return next((kind for kinds, kind in _KINDS.get(ufunc.__name__, {}).items() if dtype.kind in kinds), None)


def _reduce_over(
    cx: Specializer, kind: str, array: Array, axes: tuple[int, ...], dtype: DType, keep: bool
) -> Array | Scalar:
    key = "reduced", kind, nests.identity_of(array), axes, dtype, keep
    if earlier := nests.noted(cx, key):  # As the mean is, for `x.mean(1)` and `x.std(1)`.
        return nests.copy_of(cx, earlier) if isinstance(earlier, Array) else earlier
    result = _reduce_afresh(cx, kind, array, axes, dtype, keep)
    nests.note(cx, key, result)
    return result


def _reduce_afresh(
    cx: Specializer, kind: str, array: Array, axes: tuple[int, ...], dtype: DType, keep: bool
) -> Array | Scalar:
    for extent in array.shape if axes and kind == "sum" and dtype.kind in "fc" else ():
        if len(axes) < array.rank and not nests.is_single(cx, extent):
            cx.ensures(cx.affine(extent) - 2)  # An axis of one item changes which sums NumPy makes pairwise.
    one = cx.constant(1)
    whole = len(axes) == array.rank
    kept = [] if whole else [axis for axis in range(array.rank) if keep or axis not in axes]
    box = [one if axis in axes else array.shape[axis] for axis in kept] + [array.shape[axis] for axis in axes]
    place = {axis: at for at, axis in enumerate([*kept, *axes])}
    memory = views.memory_order(cx, array)
    stubs = [at for at, axis in enumerate(kept) if axis in axes]

    def item(indices: nests.Indices) -> Scalar:
        return views.load(cx, array, [indices[place[axis]] for axis in range(array.rank)])

    order = (*stubs, *(place[axis] for axis in memory))
    result_order = tuple(kept.index(axis) for axis in memory if axis in kept)
    long = [at for at in result_order if not views.is_one(cx, box[at])]
    if long != sorted(long) and has_no_strides(cx, array):
        result_order = nests.c_order(len(kept))
    result = reduction(cx, kind, box, len(kept), order, dtype, item, result_order)
    if isinstance(result, Scalar) and keep and array.rank:
        return nests.new_map(cx, [one] * array.rank, nests.c_order(array.rank), dtype, lambda _: result)
    return result


def _fold(ufunc: np.ufunc, a: Any, axis: int, dtype: Any, start: Any, mask: Any) -> Any:
    """A reduction that has no op of its own, strictly in order. With a `mask` there is a `start`."""
    rows = np.moveaxis(a, axis, 0)
    if start is None:
        total, rows = rows[0].astype(dtype), rows[1:]
    else:
        total = np.full_like(rows.any(0), start, dtype)[()]
    for at in range(len(rows)):
        new = ufunc(total, rows[at].astype(dtype, copy=False))
        total = new if mask is None else np.where(np.moveaxis(mask, axis, 0)[at], new, total)[()]
    return total


def _fold_each(ufunc: np.ufunc, a: Any, axes: tuple[int, ...], dtype: Any, start: Any) -> Any:
    """For a ufunc that may take its items in any order. `axes` fall, and `start` changes nothing."""
    if not axes:
        return a.astype(dtype)[()] if start is None else ufunc(start, a.astype(dtype))
    total = _fold(ufunc, a, axes[0], dtype, start, None)
    return _fold_each(ufunc, total, axes[1:], dtype, start) if axes[1:] else total


def _skipping_nan(plain: Any, a: Any, axes: tuple[int, ...], dtype: Any, worst: float) -> Any:
    found = plain(np.where(a != a, worst, a.astype(dtype, copy=False)), axes, initial=worst)
    if np.any(found == worst):  # Only then can there be a run of nothing but NaN.
        return np.where(np.any(a == a, axes), found, np.nan)[()]
    return found


def _with_stubs(total: Any, axes: tuple[int, ...]) -> Any:
    return np.expand_dims(total, axes)


@intrinsic
def selects_all(cx: Specializer, where: Abstract) -> Abstract:
    return cx.lift(as_mask(cx, where) is None)


@intrinsic
def stored(cx: Specializer, result: Abstract, out: Abstract) -> Abstract:
    """`into`, for the library's Python."""
    return into(cx, result, as_out(cx, out))


def _masked(cx: Specializer, array: Array, mask: Array, neutral: Scalar) -> Array:
    def kept(item: Scalar, test: Scalar) -> Scalar:
        return choose(cx, test.value, cast(cx, item, neutral.dtype), neutral)

    return nests.elementwise(cx, [array, mask], neutral.dtype, kept, array.shape)


def _reduce(
    cx: Specializer,
    ufunc: np.ufunc,
    a: Abstract,
    axis: Abstract = NONE,
    dtype: Abstract = NONE,
    out: Abstract = NONE,
    keepdims: Abstract = NO,
    initial: Abstract | None = None,
    where: Abstract | None = None,
) -> Abstract:
    array, name, target, mask = as_array(cx, a), ufunc.__name__, as_out(cx, out), as_mask(cx, where)
    if not array.rank and isinstance(axis, Scalar) and cx.static(axis, "an axis") in (0, -1):
        axis = NONE
    for option in (axis, keepdims):
        if option.python_type in (list, np.bool_) or (isinstance(option, Scalar) and option.dtype.kind in "fc"):
            cx.fail(TypeError, f"'{option.python_type.__name__}' object cannot be interpreted as an integer")
    axes, keep = as_axes(cx, axis, array.rank), bool(cx.static(keepdims, "`keepdims`"))
    total = accumulator_for(cx, ufunc, array, dtype, target, len(axes) > 1)
    if target and not (np.can_cast(total, target.dtype) or total.kind == target.dtype.kind in "fc"):
        # NumPy would cut the running total down each time that it fills a buffer.
        cx.refuse(f"a reduction in {total} into an `out` of {target.dtype} cannot be compiled", "give it a `dtype`")

    if isinstance(initial, Constant) and initial.value is ABSENT:
        initial = None
    has_identity = ufunc.identity is not None and not (initial is not None and is_none(initial))
    identity = number(cx, np.array(ufunc.identity).astype(total)[()]) if has_identity else None
    start = None if initial is None or is_none(initial) else as_item(cx, initial, total)
    neutral = identity or start  # Without an identity, a ufunc that may be reordered is a minimum or a maximum.
    if mask and not neutral:
        cx.fail(ValueError, f"reduction operation '{name}' does not have an identity, so `where` needs `initial`")
    for extent in () if neutral else (array.shape[each] for each in axes):
        cx.expect("ge", extent, 1, ValueError, f"zero-size array to reduction operation {name} which has no identity")

    kind, skips_nan = _kind(ufunc, total), name in _SKIPPING_NAN and total.kind == "f"
    if not (kind or skips_nan) and len(axes) < 2:
        mask = mask and nests.broadcast_to(cx, mask, array.shape, checked=True)
        if axes:
            result = cx.use(_fold, ufunc, array, axes[0], total, start or identity, mask)
        elif mask:
            cx.refuse(f"`numpy.{name}.reduce` over no axis and with `where` cannot be compiled")
        else:
            result = cx.use(_fold_each, ufunc, array, (), total, start or identity)
    else:
        array = _masked(cx, array, mask, neutral) if mask and neutral else array
        if kind:
            result, keep = _reduce_over(cx, kind, array, axes, total, keep), False
        elif skips_nan:
            result = cx.use(_skipping_nan, _SKIPPING_NAN[name][0], array, axes, total, _SKIPPING_NAN[name][1])
        else:
            result = cx.use(_fold_each, ufunc, array, tuple(sorted(axes, reverse=True)), total, neutral)
        result = cx.use(ufunc, start, result) if start else result
    return into(cx, cx.use(_with_stubs, result, axes) if keep and array.rank else result, target)


def _reducer(ufunc: np.ufunc | None, parameters: str) -> Callable[..., Abstract]:
    """The reductions differ in which parameters they take, and in what order. With no ufunc, that comes first."""
    names = parameters.split()

    def called(cx: Specializer, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
        given = dict(zip(names, arguments))
        named = given | {"a" if key == "array" and not ufunc else key: value for key, value in keywords.items()}
        if len(named) < len(arguments) + len(keywords) or not {"a"} <= set(named) <= set(names):
            cx.refuse("a reduction with these arguments cannot be compiled")
        if ufunc in (np.logical_or, np.logical_and):
            named["dtype"] = Constant(bool)
        if ufunc:
            return _reduce(cx, ufunc, **named)
        return _reduce(cx, own_ufunc(cx, named.pop("ufunc")), **{"axis": cx.lift(0)} | named)

    return called


_WITH_DTYPE, _WITHOUT_DTYPE = "a axis dtype out keepdims initial where", "a axis out keepdims initial where"

primitive(MethodOf(np.ufunc, "reduce"))(_reducer(None, f"ufunc {_WITH_DTYPE}"))
primitive(np.sum, *methods("sum"))(_reducer(np.add, _WITH_DTYPE))
primitive(np.prod, *methods("prod"))(_reducer(np.multiply, _WITH_DTYPE))
primitive(np.min, np.amin, *methods("min"))(_reducer(np.minimum, _WITHOUT_DTYPE))
primitive(np.max, np.amax, *methods("max"))(_reducer(np.maximum, _WITHOUT_DTYPE))
primitive(np.any, *methods("any"))(_reducer(np.logical_or, "a axis out keepdims where"))
primitive(np.all, *methods("all"))(_reducer(np.logical_and, "a axis out keepdims where"))
