"""Where the least and the greatest items are. Each is the first of its kind, and a NaN beats every number."""

from typing import Any

import numpy as np

from burnish.library.attributes import methods
from burnish.library.blocks import axis_index, delivered, known, on_axis, unchecked, unsupported
from burnish.specialize.registry import implements

BLOCK = 512  # Long enough to pay for a vector loop, and short enough to search a second time.


def _in_vector(a: Any, extreme: Any, beats: Any) -> Any:
    """One vectorized pass finds the block that holds the answer."""
    best, at = a[0], 0
    for start in range(0, len(a), BLOCK):
        candidate = extreme(a[start : start + BLOCK])
        if beats(candidate, best) | ((candidate != candidate) & (best == best)):
            best, at = candidate, start
    while (a[at] != best) & (a[at] == a[at]):
        at += 1
    return np.intp(at)


def _along(a: Any, axis: int, extreme: Any) -> Any:
    count = a.shape[axis]
    positions = on_axis(np.arange(count), axis, a.ndim)
    found = np.where((a == extreme(a, axis, None, True)) | (a != a), positions, count).min(axis)
    return np.ascontiguousarray(found)


def _locator(extreme: Any, beats: Any) -> Any:
    def locate(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
        a = np.asarray(a)
        if a.dtype.kind == "c":
            unsupported("looking for the extreme of complex numbers")
        at = None if axis is None else axis_index(axis, max(a.ndim, 1))
        whole = at is None or a.ndim < 2
        if (a.size if whole else a.shape[at]) == 0:
            raise ValueError("attempt to get the position of an extreme of an empty sequence")
        if at is not None and a.ndim > 1:
            found = _along(a, at, extreme)
            return delivered(np.expand_dims(found, at) if known(keepdims) else found, out)
        found = unchecked(_in_vector, a if a.ndim == 1 else a.ravel(), extreme, beats)
        return delivered(np.full((1,) * a.ndim, found) if known(keepdims) and a.ndim else found, out)

    return locate


implements(np.argmin, *methods("argmin"))(_locator(np.min, np.less))
implements(np.argmax, *methods("argmax"))(_locator(np.max, np.greater))


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    return delivered(np.subtract(np.max(a, axis, None, keepdims), np.min(a, axis, None, keepdims)), out)
