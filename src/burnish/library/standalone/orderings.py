"""Putting a vector in order, with NaN last. The inner loops have no branch that depends on the data.

Numbers are sorted and selected by quicksort, which turns to heapsort if its pivots keep failing (Musser, 1997). What
has to be stable is merged.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from burnish.library.blocks import either, unchecked
from burnish.library.short_sorts import sort_by_counting
from burnish.specialize import Specializer
from burnish.specialize.registry import intrinsic
from burnish.specialize.values import Abstract

SHORT = 12  # A run of no more items than this is sorted by insertion.
STACK = 64  # The shorter side is sorted first, so no more runs than this can wait.


@intrinsic
def _has_numpy(cx: Specializer) -> Abstract:
    return cx.lift(cx.context.target.numpy)


def before(a: Any, b: Any) -> Any:
    """NumPy's order. Complex numbers go by where they have a NaN, and then by their parts."""
    if a.dtype.kind == "c":
        a_nans, b_nans = (2 * (x.real != x.real) + (x.imag != x.imag) for x in (a, b))
        by_parts = before(a.real, b.real) | (~before(b.real, a.real) & before(a.imag, b.imag))
        return (a_nans < b_nans) | ((a_nans == b_nans) & by_parts)
    return (a < b) | ((b != b) & (a == a)) if a.dtype.kind == "f" else a < b


def _step(index: Any, by: Any = 1) -> Any:
    """A position is within an array, so adding to it needs no test for overflow."""
    return np.int64(index) + np.int64(by)


def _to_front(v: Any, low: Any, high: Any, belongs: Any) -> Any:
    """Move the items that belong to the front of a run, and give where the others start."""
    end = np.int64(low)
    for i in range(low, high):
        item = v[i]
        v[i] = v[end]
        v[end] = item
        end = _step(end, belongs(item))
    return end


def _insertion_sort(v: Any, low: Any, high: Any) -> None:
    for i in range(_step(low), high):
        item = v[i]
        for back in range(i - low):
            j = _step(i, -back)
            other = v[j - 1]
            v[j] = either(item < other, other, item)
            item = either(item < other, item, other)
        v[low] = item


def _heap_sort(v: Any, low: Any, high: Any) -> None:
    size = high - low
    for turn in range(size + size // 2 - 1):
        root, end = max(size // 2 - 1 - turn, np.int64(0)), min(size, size + size // 2 - 1 - turn)
        if end < size:
            v[low], v[low + end] = v[low + end], v[low]
        while 2 * root + 1 < end:
            child = 2 * root + 1
            if child + 1 < end and v[low + child] < v[low + child + 1]:
                child += 1
            if not v[low + root] < v[low + child]:
                break
            v[low + root], v[low + child] = v[low + child], v[low + root]
            root = child


def _middle(v: Any, i: Any, j: Any, k: Any) -> Any:
    """Which of three positions has the median."""
    return either((v[i] < v[j]) == (v[j] < v[k]), j, either((v[i] < v[j]) == (v[i] < v[k]), k, i))


def _arrange(v: Any, first: Any, last: Any) -> None:
    count = np.int64(len(v))
    if v.dtype.kind == "f":
        count = _to_front(v, 0, count, lambda item: item == item)
    waiting = np.empty((STACK, 3), np.int64)
    waiting[0, 0], waiting[0, 1], waiting[0, 2] = 0, count, 2 * len(v).bit_length()
    depth = np.int64(1)
    while depth:
        depth -= 1
        low, high, tries = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2]
        while high - low > SHORT and tries and low <= last and high > first:
            tries -= 1
            quarter = (high - low) >> 2
            at = _middle(v, low + quarter, low + 2 * quarter, high - quarter)
            pivot = v[at]
            v[at], v[high - 1] = v[high - 1], pivot
            if low and not v[low - 1] < pivot:  # It is the least in the run, so all its equals are done with.
                low = _to_front(v, low, high, lambda item: item <= pivot)  # noqa: B023
                continue
            at = _to_front(v, low, high - 1, lambda item: item < pivot)  # noqa: B023
            v[high - 1], v[at] = v[at], pivot
            if at - low < high - at:
                waiting[depth, 0], waiting[depth, 1], high = at + 1, high, at
            else:
                waiting[depth, 0], waiting[depth, 1], low = low, at, at + 1
            waiting[depth, 2] = tries
            depth += 1
        if low <= last and high > first:
            if high - low > SHORT:
                _heap_sort(v, low, high)
            else:
                _insertion_sort(v, low, high)


def arrange(v: Any, first: Any, last: Any) -> None:
    """Put in place the items that belong from `first` to `last`, with none greater before and none less after."""
    if v.dtype.kind == "c":
        merge_sort(v, None)
    elif _has_numpy():  # It takes all but the short vectors.
        unchecked(sort_by_counting, v)
    else:
        unchecked(_arrange, v, first, last)


def _merge_sort(keys: Any, along: Any) -> None:
    count = np.int64(len(keys))
    both = np.empty(2 * len(keys), keys.dtype)  # Each pass goes from one half to the other.
    both[: len(keys)] = keys
    carried = np.empty(0 if along is None else 2 * len(keys), np.int64)
    if along is not None:
        carried[: len(keys)] = along
    width, source = np.int64(1), np.int64(0)
    while width < count:
        start, target = np.int64(0), count - source
        while start < count:
            left, middle = source + start, source + min(start + width, count)
            right, end = middle, source + min(start + 2 * width, count)
            for to in range(target + start, target + end - source):
                second = before(both[min(right, end - 1)], both[min(left, middle - 1)])
                second = (second & (right < end)) | (left >= middle)
                taken = either(second, right, left)
                both[to] = both[taken]
                if along is not None:
                    carried[to] = carried[taken]
                left, right = _step(left, ~second), _step(right, second)
            start += 2 * width
        width, source = 2 * width, target
    for i in range(len(keys)):
        keys[i] = both[source + i]
        if along is not None:
            along[i] = carried[source + i]


def merge_sort(keys: Any, along: Any) -> None:
    """Sort stably, and move the integers of `along`, unless that is None, in the same way."""
    unchecked(_merge_sort, keys, along)
