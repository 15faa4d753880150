"""Where the least and the greatest items are. Each is the first of its kind, and a NaN beats every number."""

from typing import Any

import numpy as np

from burnish.library.attributes import methods
from burnish.library.blocks import axis_index, either, known, on_axis, tabulate, unchecked
from burnish.library.reductions import stored
from burnish.library.scans import stretch
from burnish.specialize import Specializer, views
from burnish.specialize.registry import implements, intrinsic
from burnish.specialize.values import NONE, Abstract, Array

BLOCK_BYTES = 4096  # Long enough to pay for a vector loop, and short enough to search a second time.
SHORT_BYTES = 128  # Less than this would not fill the vectors.
FEW_LINES = 4  # Too few to search side by side.
LONG_ROW = 192


@intrinsic
def runs_along(cx: Specializer, a: Array, axis: Abstract) -> Abstract:
    """Whether neighbours on this axis are the closest in memory."""
    return cx.lift(views.memory_order(cx, a)[-1] == cx.static(axis, "an axis"))


@intrinsic
def _guard_length(cx: Specializer, rows: Array) -> Abstract:
    """Vectors run along rows that are known to be long, and across others."""
    spare = cx.affine(rows.shape[-1]) - LONG_ROW
    if not cx.ensures(spare):
        cx.ensures(-spare - 1)
    return NONE


def _wins(item: Any, best: Any, beats: Any) -> Any:
    return beats(item, best) | ((item != item) & (best == best))


def _one_by_one(a: Any, count: int, beats: Any) -> int:
    """NaN is looked for apart, so that each step waits only for one comparison."""
    best, at, any_nan = a[0], 0, a[0] != a[0]
    for position in range(1, count):
        item = a[position]
        wins = beats(item, best)
        best, at, any_nan = either(wins, item, best), either(wins, position, at), any_nan | (item != item)
    if any_nan:
        at = 0
        while a[at] == a[at]:
            at += 1
    return at


def _among_complex(a: Any, beats: Any) -> int:
    """A full comparison is slow, and the real part alone rules out nearly every item."""
    best, at = a[0], 0
    for position in range(len(a)):
        item = a[position]
        if not beats(best.real, item.real) & (item.imag == item.imag):
            if item != item:
                return position
            if beats(item, best):
                best, at = item, position
    return at


def _first_of(block: Any, best: Any) -> int:
    kind = np.int16 if block.itemsize <= 2 else np.int32  # About as wide as an item, so as to fill a vector alike.
    positions = np.arange(len(block)).astype(kind)
    return int(np.where((block == best) | (block != block), positions, kind(BLOCK_BYTES)).min())


def _first_truth(a: Any, wanted: bool) -> int:
    """The search for a boolean ends where it is found."""
    for start in range(0, len(a), 256):
        block = stretch(a, 0, start, min(start + 256, len(a)))
        if np.any(block == wanted):
            while a[start] != wanted:
                start += 1
            return start
    return 0


def _in_vector(a: Any, extreme: Any, beats: Any) -> int:
    """One vectorized pass finds the block that holds the answer."""
    if a.dtype.kind == "b":
        return _first_truth(a, extreme is np.max)
    if a.dtype.kind == "c":
        return _among_complex(a, beats)
    if a.nbytes < SHORT_BYTES:
        return _one_by_one(a, min(len(a), SHORT_BYTES // a.itemsize - 1), beats)
    best, at, size = a[0], 0, BLOCK_BYTES // a.itemsize
    for start in range(0, len(a), size):
        candidate = extreme(stretch(a, 0, start, min(start + size, len(a))))
        wins = _wins(candidate, best, beats)
        best, at = either(wins, candidate, best), either(wins, start, at)
    return at + _first_of(stretch(a, 0, at, min(at + size, len(a))), best)


def _by_rows(rows: Any, extreme: Any, beats: Any) -> Any:
    _guard_length(rows)

    def search(*at: int) -> int:
        """A row may be a single block, so one pass is better, unless positions are much wider than the items."""
        row = rows[at]
        return _one_by_one(row, len(row), beats) if 4 <= row.itemsize <= 8 else _in_vector(row, extreme, beats)

    return tabulate(rows.shape[:-1], np.intp, search)


def _along(a: Any, axis: int, extreme: Any) -> Any:
    count = a.shape[axis]
    positions = on_axis(np.arange(count), axis, a.ndim)
    found = np.where((a == extreme(a, axis, None, True)) | (a != a), positions, count).min(axis)
    return np.ascontiguousarray(found)


def _locator(extreme: Any, beats: Any) -> Any:
    def locate(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
        a = np.asarray(a)
        if out is not None and not (out.dtype.kind in "biu" and out.dtype != np.uint64):
            raise TypeError("Cannot cast the output to int64 according to the rule 'safe'")
        at = None if axis is None else axis_index(axis, max(a.ndim, 1))
        whole = at is None or a.ndim < 2
        if (a.size if whole else a.shape[at]) == 0:
            raise ValueError("attempt to get the position of an extreme of an empty sequence")
        if at is not None and a.ndim > 1:
            by_lines = runs_along(a, at) or a.size <= FEW_LINES * a.shape[at]
            found = _by_rows(np.moveaxis(a, at, -1), extreme, beats) if by_lines else _along(a, at, extreme)
            return stored(np.expand_dims(found, at) if known(keepdims) else found, out)
        found = np.intp(unchecked(_in_vector, a if a.ndim == 1 else a.ravel(), extreme, beats))
        return stored(np.full((1,) * a.ndim, found) if known(keepdims) and a.ndim else found, out)

    return locate


implements(np.argmin, *methods("argmin"))(_locator(np.min, np.less))
implements(np.argmax, *methods("argmax"))(_locator(np.max, np.greater))


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    return np.subtract(np.max(a, axis, out, keepdims), np.min(a, axis, None, keepdims), out)
