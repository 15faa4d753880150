"""Products that are left to NumPy where there is one."""

from __future__ import annotations

from typing import Any

import numpy as np


def multi_dot(arrays: Any) -> Any:
    """From left to right."""
    if len(arrays) < 2:
        raise ValueError("Expecting at least two arrays.")
    first, *middle, last = arrays
    for each in middle:
        if np.ndim(each) != 2:
            raise np.linalg.LinAlgError("only the first and the last array may be other than two-dimensional")
        first = first @ each
    return np.dot(first, last)
