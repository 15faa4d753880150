"""`np.pad`."""

from typing import Any

import numpy as np

from burnish.library.blocks import along, left_to_numpy, replaced, tabulate, unsupported
from burnish.library.wrapping import padded_by_subscript
from burnish.specialize.registry import implements


def _pairs(given: Any, rank: int) -> Any:
    """What is given for the start and for the end of each axis."""
    if not np.ndim(given):
        return ((np.asarray(given)[()],) * 2,) * rank
    table = np.broadcast_to(given, (rank, 2))
    return tuple([(table[axis, 0], table[axis, 1]) for axis in range(rank)])


def _folded(position: Any, count: Any, mode: str) -> Any:
    """For a position outside an axis, the one inside that it copies."""
    if mode == "edge":
        return np.minimum(np.maximum(position, 0), count - 1)
    if mode == "wrap":
        return position % count
    period = np.maximum(2 * count - 2, 1) if mode == "reflect" else 2 * count
    phase = position % period
    return np.minimum(phase, period - phase - (mode == "symmetric"))


def _border(inner: Any, axis: int, start: int, width: int, mode: str) -> Any:
    count = np.intp(inner.shape[axis])

    def item(*i: int) -> Any:
        return inner[replaced(i, axis, _folded(np.intp(start + i[axis]), count, mode))]

    return tabulate(replaced(inner.shape, axis, width), inner.dtype, item, inner)


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    a = np.asarray(array)
    if not isinstance(mode, str) or not a.ndim:
        unsupported("padding a number, or by a function")
    known_options = mode == "constant" and "constant_values" in options
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric") or len(options) > known_options:
        return left_to_numpy(np.pad, a, pad_width, mode, **options)
    mapped = padded_by_subscript(a, pad_width, mode, options.get("constant_values", 0))
    if mapped is not None:
        return mapped
    if np.asarray(pad_width).dtype.kind != "i":
        raise TypeError("`pad_width` must be of integral type.")
    widths = [(int(before), int(after)) for before, after in _pairs(pad_width, a.ndim)]
    if any(before < 0 or after < 0 for before, after in widths):
        raise ValueError("index can't contain negative values")
    shape = [before + count + after for count, (before, after) in zip(a.shape, widths)]
    result = np.empty(shape, a.dtype, "F" if np.isfortran(a) else "C")
    middle = tuple([slice(width[0], width[0] + count) for count, width in zip(a.shape, widths)])
    result[middle] = a
    values = _pairs(options.get("constant_values", 0), a.ndim)
    if np.iscomplexobj(values[0][0]) and a.dtype.kind != "c":
        unsupported("padding real numbers with complex ones")
    for axis, (before, after) in enumerate(widths):
        count = a.shape[axis]
        if mode != "constant" and not count and before + after:
            raise ValueError("can't extend an empty axis using modes other than 'constant' or 'empty'")
        band = result[(*(slice(None),) * (axis + 1), *middle[axis + 1 :])]
        for side, (start, width) in enumerate(((-before, before), (count, after))):
            band[along(axis, slice(before + start, before + start + width))] = (
                values[axis][side]
                if mode == "constant"
                else _border(band[along(axis, middle[axis])], axis, start, width, mode)
            )
    return result
