"""Distinct items, and sets of numbers as sorted vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

from burnish.library.blocks import axis_index, flat, known, unsupported

_EMPTY = np.zeros(0)
All, Counts, Inverse = (type(function(_EMPTY)) for function in (np.unique_all, np.unique_counts, np.unique_inverse))


def _starts(ordered: Any, equal_nan: Any) -> Any:
    """Whether each item, or each row, differs from the one before."""
    starts, differs = np.ones(len(ordered), np.bool_), ordered[1:] != ordered[:-1]
    if ordered.ndim > 1:
        starts[1:] = differs.any(axis=1)
    elif ordered.dtype.kind in "fc":
        starts[1:] = differs & ~(np.isnan(ordered[1:]) & np.isnan(ordered[:-1]) & bool(equal_nan))
    else:
        starts[1:] = differs
    return starts


def unique(
    ar: Any,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    *,
    equal_nan: Any = True,
    sorted: Any = True,
) -> Any:
    ar = np.asarray(ar)
    return_index, return_inverse, return_counts = known(return_index), known(return_inverse), known(return_counts)
    if axis is not None and axis_index(axis, ar.ndim) >= 0 and ar.ndim > 1:
        moved = np.moveaxis(ar, axis, 0)
        rows = moved.copy().reshape(len(moved), -1) if moved.size else np.zeros((len(moved), 1), ar.dtype)
        order = np.lexsort(rows.T[::-1])
        starts = _starts(rows[order], equal_nan)
        values = np.moveaxis(moved[order[starts]], 0, axis)
    elif return_index or return_inverse:
        order = np.argsort(flat(ar), kind="stable")
        ordered = flat(ar)[order]
        starts = _starts(ordered, equal_nan)
        values = ordered[starts]
    else:
        ordered = np.sort(flat(ar))
        starts = _starts(ordered, equal_nan)
        values = ordered[starts]
    found: tuple[Any, ...] = (values, order[starts]) if return_index else (values,)
    if return_inverse:
        inverse = np.empty(len(starts), np.int64)
        inverse[order] = np.cumsum(starts) - 1
        found = (*found, inverse.reshape(ar.shape) if axis is None else inverse)
    if return_counts:
        found = (*found, np.diff(np.append(np.flatnonzero(starts), len(starts))))
    return found if len(found) > 1 else values


def unique_all(x: Any) -> Any:
    return All(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: Any) -> Any:
    return Counts(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Any) -> Any:
    return Inverse(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: Any) -> Any:
    return unique(x, equal_nan=False)


def isin(element: Any, test_elements: Any, assume_unique: Any = False, invert: Any = False, *, kind: Any = None) -> Any:
    if isinstance(test_elements, (set, frozenset, dict)) or (kind is not None and known(kind) != "sort"):
        unsupported("this form of `np.isin`")
    element, tests = np.asarray(element), np.sort(flat(test_elements))
    found = np.zeros(element.shape, np.bool_)
    if len(tests):
        items = element
        if element.dtype.kind + tests.dtype.kind in ("iu", "ui"):  # No type holds both, so only exact matches count.
            items = element.astype(tests.dtype)
        found[...] = tests[np.minimum(np.searchsorted(tests, items), len(tests) - 1)] == element
    found ^= bool(invert)
    return found


def intersect1d(ar1: Any, ar2: Any, assume_unique: Any = False, return_indices: Any = False) -> Any:
    if not known(return_indices):
        both = np.sort(np.concatenate((_distinct(ar1, assume_unique), _distinct(ar2, assume_unique))))
        return both[:-1][both[1:] == both[:-1]]
    (first, first_places), (second, second_places) = _placed(ar1, assume_unique), _placed(ar2, assume_unique)
    both = np.concatenate((first, second))
    order = np.argsort(both, kind="stable")
    twice = both[order[1:]] == both[order[:-1]]
    return both[order[:-1][twice]], first_places[order[:-1][twice]], second_places[order[1:][twice] - len(first)]


def _distinct(a: Any, assume_unique: Any) -> Any:
    return flat(a) if known(assume_unique) else unique(a)


def _placed(a: Any, assume_unique: Any) -> Any:
    return (flat(a), np.arange(np.size(a))) if known(assume_unique) else unique(a, True)


def union1d(ar1: Any, ar2: Any) -> Any:
    return unique(np.concatenate((flat(ar1), flat(ar2))))


def setdiff1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Any:
    first = _distinct(ar1, assume_unique)
    return first[isin(first, ar2, invert=True)]


def setxor1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Any:
    both = np.sort(np.concatenate((_distinct(ar1, assume_unique), _distinct(ar2, assume_unique))))
    alone = _starts(both, False)
    alone[:-1] &= alone[1:]
    return both[alone]
