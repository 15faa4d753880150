"""Cutting an array into views."""

from typing import Any

import numpy as np

from burnish.library.blocks import along, axis_index, known
from burnish.specialize.registry import implements


@implements(np.array_split)
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    if type(ary) in (bool, int, float, complex):
        raise TypeError("a number has no len()")
    a = np.asarray(ary)
    if not -a.ndim <= known(axis) < a.ndim:
        raise IndexError("tuple index out of range")
    at = axis_index(axis, a.ndim)
    if isinstance(indices_or_sections, np.ndarray) and indices_or_sections.ndim:
        cuts = [0] + indices_or_sections.tolist() + [a.shape[at]]  # noqa: RUF005 (The length is not known.)
    elif np.ndim(indices_or_sections):
        cuts = [0, *indices_or_sections, a.shape[at]]
    else:
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError("number sections must be larger than 0.")
        size, longer = divmod(a.shape[at], count)
        cuts = [part * size + min(part, longer) for part in range(count + 1)]
    return [a[along(at, slice(cuts[part], cuts[part + 1]))] for part in range(len(cuts) - 1)]


@implements(np.split)
def split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    if not np.ndim(indices_or_sections) and ary.shape[axis] % indices_or_sections:
        raise ValueError("array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


def _splitter(axis: int, least_rank: int) -> Any:
    def split_along(ary: Any, indices_or_sections: Any) -> Any:
        if np.ndim(ary) < least_rank:
            raise ValueError(f"this split only works on arrays of {least_rank} or more dimensions")
        return split(ary, indices_or_sections, min(axis, np.ndim(ary) - 1))

    return split_along


implements(np.vsplit)(_splitter(0, 2))
implements(np.hsplit)(_splitter(1, 1))
implements(np.dsplit)(_splitter(2, 3))


def unstack(x: Any, /, *, axis: Any = 0) -> Any:
    if not x.ndim:
        raise ValueError("Input array must be at least 1-d.")
    parts = np.moveaxis(x, axis, 0)
    return tuple([parts[at] for at in range(known(len(parts)))])


if hasattr(np, "unstack"):  # Since NumPy 2.1.
    implements(np.unstack)(unstack)
