"""Choosing items: by a condition, by bounds, by index."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from burnish.library import advanced_indexing, assignment, indexing, nests, ufuncs
from burnish.library.attributes import methods
from burnish.library.blocks import along, axis_index, delivered, flat, known, on_axis, tabulate, unchecked, unsupported
from burnish.library.coercion import (
    as_array,
    as_item,
    as_operand,
    refuse_to_drop_imaginary,
    require_cast,
    supported,
    weak_example,
)
from burnish.library.elements import choose
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast, is_nonzero
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import NONE, Abstract, Array, Constant, Scalar, Union, tuple_of

COUNTS_IN_PYTHON_INTS = not hasattr(np.count_nonzero(0), "dtype")  # Before NumPy 2.3.


def _checks_python_ints(choose_one: Callable[[], object]) -> bool:
    """Earlier versions of NumPy wrap a Python int that does not fit the other choices' dtype."""
    try:
        choose_one()
    except OverflowError:
        return True
    return False


WHERE_CHECKS_INTS = _checks_python_ints(lambda: np.where(True, np.uint8(0), -1))
CHOOSE_CHECKS_INTS = _checks_python_ints(lambda: np.choose(0, [np.uint8(0), -1]))


@primitive(np.where)
def where(cx: Specializer, condition: Abstract, x: Abstract | None = None, y: Abstract | None = None, /) -> Abstract:
    if x is None:
        return nonzero(cx, condition)
    if y is None:
        cx.fail(ValueError, "either both or neither of x and y should be given")
    operands = [as_operand(cx, each) for each in (condition, x, y)]
    dtype = supported(cx, np.result_type(*map(weak_example, operands[1:])))
    if WHERE_CHECKS_INTS:
        operands[1:] = [as_item(cx, each, dtype) if each.python_type is int else each for each in operands[1:]]

    def pick(test: Scalar, a: Scalar, b: Scalar) -> Scalar:
        return choose(cx, is_nonzero(cx, test), cast(cx, a, dtype), cast(cx, b, dtype))

    return nests.elementwise(cx, operands, dtype, pick)


@primitive(np.nonzero, MethodOf(np.ndarray, "nonzero"))
def nonzero(cx: Specializer, a: Abstract) -> Abstract:
    mask = as_array(cx, a)
    if not mask.rank:
        cx.fail(ValueError, "Calling nonzero on 0d arrays is not allowed.")
    return tuple_of(nests.copy_of(cx, row) for row in advanced_indexing.nonzero(cx, mask))


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> Any:
    return np.nonzero(np.ravel(a))[0]


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    count = np.asarray(a).astype(bool).sum(axis=axis, keepdims=keepdims)
    return int(count) if COUNTS_IN_PYTHON_INTS and axis is None and not keepdims else count


@implements(np.clip)
def clip(a: Any, a_min: Any = ..., a_max: Any = ..., out: Any = None, *, min: Any = None, max: Any = None) -> Any:
    if a_min is ... and a_max is ...:
        return clip_method(a, min, max, out)
    if a_min is ... or a_max is ... or min is not None or max is not None:
        unsupported("`np.clip` with one of `a_min` and `a_max`, or with `min` or `max` as well")
    return clip_method(a, a_min, a_max, out)


@implements(*methods("clip"))
def clip_method(a: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    a, low, high = np.asarray(a), min, max
    if a.dtype.kind in "iu":  # A Python int that the dtype cannot reach is no bound at all.
        if type(low) is int and low < np.iinfo(a.dtype).min:
            low = np.iinfo(a.dtype).min
        if a.dtype != np.uint64 and type(high) is int and high > np.iinfo(a.dtype).max:
            high = np.iinfo(a.dtype).max
    if low is None:
        return np.positive(a, out) if high is None else np.minimum(a, high, out)
    if high is None:
        return np.maximum(a, low, out)
    return np.minimum(np.maximum(a, low, dtype=np.result_type(a, low, high)), high, out)


@primitive(MethodOf(np.ufunc, "at"))
def at(cx: Specializer, ufunc: Constant, a: Abstract, indices: Abstract, b: Abstract | None = None, /) -> Abstract:
    function, keys = ufuncs.own_ufunc(cx, ufunc), indexing.keys_of(cx, indices)
    if not (isinstance(a, Array) and a.writeable) or any(isinstance(key, Union) for key in keys):
        cx.refuse(f"`numpy.{function.__name__}.at` is compiled only for a writeable array")
    assignment.require_writeable(cx, a)
    if not any(isinstance(key, Array) for key in keys):  # The view becomes the one row that an index array picks.
        view = indexing.basic_view(cx, a, keys)[0]
        a, keys = indexing.basic_view(cx, view, [NONE])[0], [as_array(cx, cx.lift(0))]
    if (function.nin, function.nout) != (1 + bool(b), 1) or function.signature:
        cx.refuse(f"`numpy.{function.__name__}.at` with these arguments cannot be compiled")

    def combine(old: Scalar, item: Scalar) -> Scalar:
        new: Scalar = ufuncs.apply(cx, function, [old, item][: function.nin])
        refuse_to_drop_imaginary(cx, new.dtype, old.dtype)
        return new

    return advanced_indexing.scatter(cx, a, keys, as_array(cx, b or cx.lift(0)), combine)


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    return np.stack(np.nonzero(a)).T if np.ndim(a) else np.empty((int(bool(a)), 0), np.intp)


def in_mode(indices: Any, count: int, mode: Any) -> Any:
    """Indices as `mode="wrap"` or `mode="clip"` brings them into range. Under "raise" they stay as they are."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError("clipmode must be one of 'clip', 'raise', or 'wrap'")
    return indices if mode == "raise" else indices % count if mode == "wrap" else np.clip(indices, 0, count - 1)


@implements(np.take, MethodOf(np.ndarray, "take"))
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    a, at = _with_axis(a, axis)
    if isinstance(indices, np.ndarray) and indices.dtype.kind not in "biu":
        raise TypeError("the indices cannot be cast to integers")
    positions = in_mode(np.asarray(indices, np.intp), a.shape[at], mode)
    return delivered(_taken(a, at, np.asarray(positions), None if known(mode) == "raise" else positions.size > 0), out)


def _with_axis(a: Any, axis: Any) -> tuple[Any, int]:
    a = flat(a) if axis is None else np.atleast_1d(a)
    return a, 0 if axis is None else axis_index(axis, a.ndim)


def _taken(a: Any, axis: int, positions: Any, needed: Any) -> Any:
    """If the positions are known to be in range of an axis of `needed` items, they are not checked one by one."""
    if 0 in a.shape[:axis]:  # NumPy then looks at no index.
        return _nothing_taken(a, axis, positions)
    key = along(axis, positions)
    if needed is not None and a.shape[axis] < needed:
        raise IndexError("an index is out of bounds")
    taken = a[key] if needed is None else unchecked(operator.getitem, a, key)
    return np.ascontiguousarray(taken) if taken.ndim else taken


def _nothing_taken(a: Any, axis: int, positions: Any) -> Any:
    return np.empty((*a.shape[:axis], *positions.shape, *a.shape[axis + 1 :]), a.dtype)


def along_axis(a: Any, indices: Any, axis: Any) -> Any:
    """The index that takes `indices` along one axis, and goes through the others in step."""
    if not (isinstance(a, np.ndarray) and isinstance(indices, np.ndarray)):
        unsupported("indexing along an axis of anything but an array, or by anything but an array")
    at = axis_index(axis, a.ndim)
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if a.ndim != indices.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    return tuple([indices if k == at else on_axis(np.arange(a.shape[k]), k, a.ndim) for k in range(a.ndim)])


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    a = flat(arr) if axis is None else arr
    return a[along_axis(a, indices, 0 if axis is None else axis)]


@implements(np.compress)
def compress(condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
    if np.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    positions = np.nonzero(condition)[0]
    return delivered(_taken(*_with_axis(a, axis), positions, positions[-1] + 1 if len(positions) else np.intp(0)), out)


@implements(MethodOf(np.ndarray, "compress"))
def compress_method(a: Any, condition: Any, axis: Any = None, out: Any = None) -> Any:
    return compress(condition, a, axis, out)


@implements(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    return compress(np.ravel(condition), arr)


@implements(np.choose, MethodOf(np.ndarray, "choose"))
def choose_(a: Any, choices: Any, out: Any = None, mode: Any = "raise") -> Any:
    if not np.can_cast(np.asarray(a).dtype, np.intp):
        raise TypeError("the indices cannot be cast safely to integers")
    if not len(choices):
        raise ValueError("0-length sequence.")
    picks = in_mode(np.asarray(a, np.intp), len(choices), mode)
    if isinstance(choices, np.ndarray):
        dtype, shapes = choices.dtype, [choices.shape[1:]]
    else:
        choices = [each if np.isscalar(each) else np.asarray(each) for each in choices]
        dtype, shapes = np.result_type(*choices), [np.shape(each) for each in choices]
        choices = [dtype.type(each) if CHOOSE_CHECKS_INTS and type(each) is int else each for each in choices]
    picks = np.broadcast_to(picks, np.broadcast_shapes(picks.shape, *shapes))
    if np.any((picks < 0) | (picks >= len(choices))):
        raise ValueError("invalid entry in choice array")
    if isinstance(choices, np.ndarray):
        table = np.broadcast_to(np.moveaxis(choices, 0, -1), (*picks.shape, len(choices)))
        result = tabulate(picks.shape, dtype, lambda *i: table[(*i, picks[i])])
    else:
        result = np.asarray(choices[0]).astype(dtype)
        for number, choice in enumerate(choices):
            result = np.where(picks == number, np.asarray(choice).astype(dtype), result)
    return delivered(result.copy() if result.ndim else result[()], out)


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("there must be as many choices as conditions, and at least one")
    choices = [each if type(each) in (int, float, complex) else np.asarray(each) for each in (*choicelist, default)]
    kind = np.result_type(*choices)
    result = np.asarray(choices[-1]).astype(kind)
    for condition, choice in zip(tuple(condlist)[::-1], choices[-2::-1]):
        if np.asarray(condition).dtype != np.bool_:
            raise TypeError("invalid entry in condlist: should be boolean ndarray")
        result = np.where(condition, np.asarray(choice).astype(kind, casting="same_kind"), result)
    return result.copy()


@primitive(np.copyto)
def copyto(
    cx: Specializer, dst: Abstract, src: Abstract, casting: Abstract | None = None, where: Abstract | None = None
) -> Abstract:
    source, mask = as_operand(cx, src), as_array(cx, where or cx.lift(True))
    if not isinstance(dst, Array) or mask.dtype.kind != "b":
        cx.refuse("`np.copyto` is compiled only into an array, and with a boolean mask")
    assignment.require_writeable(cx, dst)
    weak = isinstance(source, Scalar) and source.python
    own = np.result_type(weak_example(source), dst.dtype) if weak else source.dtype
    require_cast(cx, own, dst.dtype, casting)
    if nests.identity_of(source) == nests.identity_of(dst):  # NumPy then does not even look at the mask.
        return NONE
    weak = weak and own == dst.dtype
    value = assignment.snapshot(cx, source if weak else as_array(cx, source), dst.dtype, dst.rank)
    if where:
        value = nests.elementwise(
            cx, [mask, value, dst], dst.dtype, lambda m, a, b: choose(cx, m.value, a, b), dst.shape
        )
    assignment.assign(cx, dst, value)
    return NONE
