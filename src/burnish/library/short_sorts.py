"""Sorting a few items, where a call into NumPy would take many times as long as the work.

Each item's place is found by counting those that come before it. That is quadratic, but needs no branch.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from burnish.library.blocks import tabulate, unchecked
from burnish.library.intrinsics import select, straight, to_bits
from burnish.library.standalone import in_place_of
from burnish.passes.simplifier import Kind
from burnish.specialize import Specializer
from burnish.specialize.values import FLOAT, NONE, Abstract, Array, Scalar, is_none

# The longest line for which counting is quicker. The statistics have tens of microseconds of Python to save.
LONGEST = {"sort": 32, "argsort": 24, "unique": 96, "median": 192, "percentile": 256, "quantile": 256}
LONGEST_ROW = 6  # Where one call sorts many.


def if_short(
    cx: Specializer,
    name: str,
    arguments: Sequence[Abstract],
    keywords: Mapping[str, Abstract],
    by_numpy: Callable[[], Abstract],
) -> Abstract:
    """The plain forms of these functions. A length that the arguments do not settle is tested only inside a loop."""
    length = _line_length(cx, name, arguments, keywords)
    in_loop = any(scope.kind is Kind.LOOP for scope in cx.scopes)
    if length is None or (name == "sort" and not in_loop):  # One call of that would never repay its compile time.
        return by_numpy()
    is_vector = arguments[0].rank == 1  # type: ignore[attr-defined]
    longest = LONGEST[name] if is_vector or name != "sort" else LONGEST_ROW
    is_short = cx.both(cx.compare("gt", length, 0), cx.compare("le", length, longest))
    compiled = partial(in_place_of, cx, f"numpy.{name}", arguments, keywords)
    if name == "sort" and is_vector:
        compiled = partial(cx.use, sorted_copy, arguments[0])
    elif name == "argsort":
        compiled = partial(_argsort, cx, arguments[0], by_numpy)
    settled = cx.decide(is_short)
    if settled is None and in_loop:
        return cx.branch(is_short, compiled, by_numpy)
    if not settled:
        return by_numpy()
    cx.assume_condition(is_short, True)
    return compiled()


def _line_length(cx: Specializer, name: str, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]) -> Any:
    """How many items are put in order together, or None if this is no plain form."""
    a, *others = arguments or [NONE]
    if not isinstance(a, Array) or not a.rank or a.dtype.kind not in "iuf" or set(keywords) - {"axis"}:
        return None
    if name in ("percentile", "quantile"):  # Versions of NumPy differ in the precision that they use for the rest.
        is_fraction = len(others) == 1 and isinstance(others[0], Scalar) and others[0].dtype == FLOAT
        is_percent = len(others) == 1 and name == "percentile" and others[0].python_type is int
        if not (is_fraction or is_percent) or a.dtype == np.float32:
            return None
    elif others or (name in ("argsort", "unique") and (keywords or a.rank > 1)):
        return None
    if name == "argsort" and a.dtype.itemsize < 4:  # Some would almost surely be equal.
        return None
    axis = keywords.get("axis", cx.lift(-1) if name == "sort" else NONE)
    if is_none(axis):
        return cx.product(a.shape)
    at = axis.known if isinstance(axis, Scalar) and axis.python_type is int else None
    if at is None or not -a.rank <= at < a.rank or (name != "sort" and a.rank > 2):  # NumPy keeps the layout of those.
        return None
    return a.shape[at]


def _argsort(cx: Specializer, a: Abstract, by_numpy: Callable[[], Abstract]) -> Abstract:
    """Where items are equal, their order is NumPy's own affair."""
    order, is_strict = cx.items(cx.use(unchecked, _order_if_distinct, a))
    return cx.branch(cx.truth(is_strict), lambda: order, by_numpy)


def _order_if_distinct(v: Any) -> tuple[Any, Any]:
    items = v.copy()
    places = _places(items, lambda other, item, _: other < item)
    order, total = np.empty(len(v), np.intp), np.intp(0)
    for i in range(len(v)):
        order[places[i]], total = i, total + places[i]
    return order, 2 * total == np.intp(len(v)) * (len(v) - 1)


def sorted_copy(v: Any) -> Any:
    result = v.copy()
    unchecked(sort_by_counting, result)
    return result


def sort_by_counting(v: Any) -> None:
    """In place, with NaN last. Call it unchecked."""
    items = v.copy()
    keys = tabulate(len(v), f"i{v.itemsize}", lambda i: _key(items[i])) if v.dtype.kind == "f" else items
    places = _places(keys, lambda other, key, is_earlier: (other < key) | ((other == key) & is_earlier))
    for i in range(len(v)):
        v[places[i]] = items[i]


def _places(keys: Any, comes_before: Any) -> Any:
    kind = np.int64 if keys.itemsize == 8 else np.int32  # As wide as a key, so as to fill a vector alike.
    places = np.zeros(len(keys), kind)
    for j in range(len(keys)):
        other = keys[j]
        for i in range(len(keys)):
            places[i] += comes_before(other, keys[i], kind(j) < kind(i))
    return places


@straight
def _key(x: Any) -> Any:
    """An integer in the order of the float."""
    bits = to_bits(x).astype(f"i{x.itemsize}")
    greatest = np.iinfo(bits.dtype).max
    return select(x != x, bits.dtype.type(greatest), select(bits < 0, bits ^ greatest, bits))
