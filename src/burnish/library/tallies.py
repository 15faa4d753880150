"""Distinct items, membership and stable order, for integers whose range is narrow enough to have a table.

NumPy sorts for most of these. Each function here takes a call that has NumPy do the work, for any other range.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from burnish.library.blocks import flat, known, tabulate, unchecked
from burnish.library.coercion import as_array, is_sequence
from burnish.specialize import Specializer
from burnish.specialize.values import NONE, Abstract, Array, Constant, Scalar

SPARSEST = 4  # Entries of a table for each item.
SMALL_TABLE = 1024  # One of this size costs less than a call into NumPy.
FEW_TESTS = 16  # So many are compared one by one.
_UNIQUE_FLAGS = ("return_index", "return_inverse", "return_counts")


def if_narrow(
    cx: Specializer,
    name: str,
    arguments: Sequence[Abstract],
    keywords: Mapping[str, Abstract],
    by_numpy: Callable[[], Abstract],
) -> Abstract:
    a, *others = arguments or [NONE]
    if name == "isin" and len(others) == 1 and set(keywords) <= {"invert"}:
        return _isin(cx, a, others[0], cx.lift(bool(cx.static(keywords.get("invert", NONE), "`invert`"))), by_numpy)
    if others or not _holds_integers(a):
        return by_numpy()
    if name == "unique" and set(keywords) <= set(_UNIQUE_FLAGS):
        flags = [bool(cx.static(keywords.get(flag, NONE), f"`{flag}`")) for flag in _UNIQUE_FLAGS]
        return _by_table(cx, a, a, lambda *table: cx.use(unchecked, _unique, a, *table, *flags), by_numpy)
    if name == "argsort" and isinstance(a, Array) and a.rank == 1 and _is_stable(keywords):
        return _by_table(cx, a, a, lambda *table: cx.use(unchecked, _stable_order, a, *table), by_numpy)
    return by_numpy()


def _holds_integers(a: Abstract) -> bool:
    return isinstance(a, Array) and a.rank > 0 and a.dtype.kind in "iu" and a.dtype != np.uint64


def _is_stable(keywords: Mapping[str, Abstract]) -> bool:
    kind, stable = keywords.get("kind"), keywords.get("stable")
    by_kind = isinstance(kind, Constant) and kind.value in ("stable", "mergesort")
    return len(keywords) == 1 and (by_kind or (isinstance(stable, Scalar) and stable.known is True))


def _by_table(
    cx: Specializer, keys: Abstract, work: Abstract, compiled: Callable[..., Abstract], by_numpy: Callable[[], Abstract]
) -> Abstract:
    """`compiled` takes the least key and the size of a table. That may grow with the keys and the work."""
    low, size = cx.items(cx.use(_span, keys, work))
    return cx.branch(cx.truth(size), lambda: compiled(low, size), by_numpy)


def _span(keys: Any, work: Any) -> tuple[Any, int]:
    """The size is 0 if there are no keys, or they lie too far apart."""
    if not keys.size:
        return np.int64(0), 0
    low = np.int64(keys.min())
    gap = np.uint64(np.int64(keys.max()) - low)
    return low, int(gap) + 1 if gap // SPARSEST < max(keys.size, work.size, SMALL_TABLE // SPARSEST) else 0


def _counts(items: Any, low: Any, size: int) -> Any:
    counts = np.zeros(size, np.intp)
    for i in range(len(items)):
        counts[items[i] - low] += 1
    return counts


def _unique(a: Any, low: Any, size: int, with_index: bool, with_inverse: bool, with_counts: bool) -> Any:
    items = flat(a)
    table, count = _counts(items, low, size), np.intp(0)
    present = np.empty(min(size, len(items)) + 1, np.intp)
    for key in range(size):
        present[count] = key
        count += table[key] != 0
    keys = present[:count]
    values = tabulate(len(keys), a.dtype, lambda i: keys[i] + low)
    counts = (tabulate(len(keys), np.intp, lambda i: table[keys[i]]),) if known(with_counts) else ()
    found: tuple[Any, ...] = ()
    if known(with_index):
        for i in range(len(items) - 1, -1, -1):
            table[items[i] - low] = i
        found = (tabulate(len(keys), np.intp, lambda i: table[keys[i]]),)
    if known(with_inverse):
        for i in range(len(keys)):
            table[keys[i]] = i
        found = (*found, tabulate(a.shape, np.intp, lambda *i: table[a[i] - low]))
    return (values, *found, *counts) if len(found) + len(counts) else values


def _stable_order(a: Any, low: Any, size: int) -> Any:
    starts, order, before = _counts(a, low, size), np.empty(len(a), np.intp), np.intp(0)
    for key in range(size):
        starts[key], before = before, before + starts[key]
    for i in range(len(a)):
        place = starts[a[i] - low]
        order[place], starts[a[i] - low] = i, place + 1
    return order


def _isin(
    cx: Specializer, a: Abstract, tests: Abstract, invert: Abstract, by_numpy: Callable[[], Abstract]
) -> Abstract:
    if is_sequence(tests) and tests.python_type is not range and all(type(each) is Scalar for each in cx.items(tests)):
        tests = as_array(cx, tests)
    if not (isinstance(a, Array) and isinstance(tests, Array) and a.rank and tests.rank):
        return by_numpy()
    is_plain = all(each.dtype.kind in "iuf" and each.dtype != np.uint64 for each in (a, tests))
    count = cx.product(tests.shape)
    if is_plain and cx.decide(cx.compare("le", count, FEW_TESTS)) and (few := cx.pinned(count)) is not None:
        return cx.result_of(_among_few, a, tests, few, invert)
    if not (_holds_integers(a) and _holds_integers(tests)):
        return by_numpy()
    return _by_table(cx, tests, a, lambda *table: cx.use(unchecked, _in_table, a, tests, *table, invert), by_numpy)


def _among_few(a: Any, tests: Any, count: int, invert: bool) -> Any:
    items = flat(tests)
    wanted = tuple([items[at] for at in range(count)])

    def is_among(*i: int) -> Any:
        found = np.False_
        for each in wanted:
            found |= a[i] == each
        return found != invert

    return tabulate(a.shape, np.bool_, is_among)


def _in_table(a: Any, tests: Any, low: Any, size: int, invert: bool) -> Any:
    """The entry after the last stands for all that is out of range."""
    table, wanted = np.zeros(size + 1, np.bool_), flat(tests)
    for i in range(len(wanted)):
        table[wanted[i] - low] = True
    return tabulate(a.shape, np.bool_, lambda *i: table[np.minimum(np.uint64(a[i] - low), np.uint64(size))] != invert)
