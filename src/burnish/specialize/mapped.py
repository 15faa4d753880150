"""The class of the arrays that are made from a `np.memmap`.

A ufunc gives a plain array, and so do most functions. Some keep the class of their first argument, with or without a
file behind the result. Indexing keeps it only for a result that has items of the file. Each array carries the rule that
decides its class when it leaves compiled code.
"""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from burnish.boundary import Form
from burnish.specialize import views
from burnish.specialize.values import (
    ALWAYS,
    IF_FILE,
    IF_SHARED,
    UNKNOWN,
    Abstract,
    Array,
    Constant,
    Mapped,
    Method,
    Record,
    Tracked,
    Union,
)

if TYPE_CHECKING:
    from burnish.specialize.calls import Calls
    from burnish.specialize.results import Results

_KEEP = """T argmax argmin argpartition argsort asanyarray astype byteswap choose conj conjugate copy deepcopy diagonal
empty_like expand_dims flatten full_like imag mT matrix_transpose moveaxis nan_to_num ones_like partition ravel real
repeat reshape roll sort squeeze swapaxes take tile transpose zeros_like"""
_INDEX = "flip fliplr flipud getitem hsplit split array_split dsplit unstack vsplit"
_VIEW_AS_PLAIN = "array asarray ascontiguousarray asfortranarray"
_VARY = """apply_along_axis apply_over_axes around atleast_1d atleast_2d atleast_3d block compress correlate diag diff
dot ediff1d extract flat gradient inner ix_ matrix_power meshgrid multi_dot nanargmax nanargmin nanquantile packbits
piecewise quantile real_if_close require resize rollaxis rot90 round trim_zeros unpackbits view"""
_KINDS = {name: kind for kind in (_KEEP, _INDEX, _VIEW_AS_PLAIN, _VARY) for name in kind.split()}


def name_of(callee: Abstract) -> str | None:
    """That of a function or a method that makes arrays, or "" if its name says nothing. None for any other."""
    if isinstance(callee, Method):
        return callee.name if isinstance(callee.receiver, Array) else None
    function = callee.value if isinstance(callee, Constant) else None
    if isinstance(getattr(function, "__self__", function), np.ufunc) or function is np.copy:
        return ""
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    is_about_arrays = package == "numpy" or function is copy.copy or function is copy.deepcopy
    return getattr(function, "__name__", "") if is_about_arrays or function is operator.getitem else None


def called(
    cx: Calls, name: str, callee: Abstract, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
) -> Abstract:
    receiver = [callee.receiver] if isinstance(callee, Method) else []
    end = len(receiver) + len(arguments)

    def call(values: Sequence[Abstract]) -> Abstract:
        return cx.call_plainly(callee, values[len(receiver) : end], dict(zip(keywords, values[end:])))

    return applied(cx, name, [*receiver, *arguments, *keywords.values()], call, list(keywords))


def applied(
    cx: Results,
    name: str,
    given: Sequence[Abstract],
    action: Callable[[Sequence[Abstract]], Abstract],
    keywords: Sequence[str] = (),
) -> Abstract:
    """`action(given)`, which sees only plain arrays, with the class that NumPy's `name` gives to what it makes."""
    if not any(isinstance(each, Array) and each.mapped for value in given for each in _options(value)):
        return action(given)
    if name == "getitem" and not all(isinstance(each, Array) for each in _options(given[0])):
        return action(given)

    def apply(values: Sequence[Abstract]) -> Abstract:
        marks = {each: each.mapped for each in values if isinstance(each, Array)}
        for each in marks:
            each.mapped = None
        try:
            result = action(values)
        finally:
            for each, mark in marks.items():
                each.mapped = mark
        kind, first = _KINDS.get(name), values[0]
        if kind is _VIEW_AS_PLAIN and isinstance(result, Array) and marks.get(result) and "subok" not in keywords:
            view = views.view_of(cx, result, result.shape, result.moves)
            view.mapped = None
            return view
        if kind is _VARY or "subok" in keywords or (keywords and len(keywords) == len(values) and kind):
            mark = Mapped(0, UNKNOWN) if any(marks.values()) else None
        else:
            mark = first.mapped if isinstance(first, Array) and kind in (_KEEP, _INDEX) else None
        for made in _arrays_in(cx, result) if mark else ():
            if made not in marks and mark:
                made.mapped = mark.indexed() if kind is _INDEX else _kept(cx, mark, first, made)
        return result

    return cx.all_cases(given, apply)


def _kept(cx: Results, mark: Mapped, source: Abstract, made: Array) -> Mapped | None:
    """A copy has none of the file's items, so whether its source had some has to be settled now."""
    if mark.rule != IF_SHARED or not isinstance(source, Array):
        return mark
    root = views.root(cx, source)[0]
    if views.is_new(root):
        return None
    if root is views.root(cx, made)[0]:
        return mark
    has_items = root in cx.examples and cx.ensures(*(cx.affine(extent) - 1 for extent in source.shape))
    return mark._replace(rule=IF_FILE if has_items else UNKNOWN)


def _options(value: Abstract) -> Sequence[Abstract]:
    return value.options if isinstance(value, Union) else (value,)


def _arrays_in(cx: Results, value: Abstract) -> list[Array]:
    content = cx.content(value) if isinstance(value, Tracked) else value
    inner = content.items if isinstance(content, Record) else content.options if isinstance(content, Union) else ()
    return [value] if isinstance(value, Array) else [array for each in inner for array in _arrays_in(cx, each)]


def form_with_class(cx: Results, form: Form, mark: Mapped) -> Form:
    if mark.rule == UNKNOWN:
        cx.refuse("whether this array is a `np.memmap` cannot be told", "pass `np.asarray(...)` of the mapped one")
    return ("tuple", cx.host(partial(_with_class, mark.rule), "view"), form, ("input", mark.input))


def _with_class(rule: str, items: Sequence[Any]) -> Any:
    array, source = items
    is_lost = rule != ALWAYS and source._mmap is None
    if type(array) is np.memmap or is_lost or (rule == IF_SHARED and not np.may_share_memory(array, source)):
        return array
    view = array.view(np.memmap)
    view.__array_finalize__(source)
    return view
