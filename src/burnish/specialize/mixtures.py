"""`np.array([s, t])`, where each may be the int that it started as or a float: the call is compiled for each dtype."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from burnish.specialize.joins import MIXED_ITEMS
from burnish.specialize.values import Abstract, DType, List, Scalar, Union, is_tuple

if TYPE_CHECKING:
    from burnish.specialize.calls import Calls


def by_dtype(cx: Calls, arguments: Sequence[Abstract], call: Callable[[], Abstract]) -> Abstract:
    """One item of the widest type settles a list, so the branches grow only in step with the items.

    On each branch, the types that have been told apart are remembered for `as_array`.
    """
    item = next(filter(None, (_unsettled(cx, each) for each in arguments if _is_sequence(each))), None)
    if item is None:
        return call()

    def with_option(union: Union, option: Abstract) -> Abstract:
        cx.remember((MIXED_ITEMS, union), option)
        return by_dtype(cx, arguments, call)

    return cx.cases(item, partial(with_option, item))


def _is_sequence(value: Abstract) -> bool:
    return isinstance(value, List) or is_tuple(value)


def _unsettled(cx: Calls, sequence: Abstract) -> Union | None:
    """An item on whose type the dtype of the whole depends."""
    items = [sequence]
    for item in items:
        items += cx.items(item) if _is_sequence(item) else ()
    known = [cx.recall((MIXED_ITEMS, item)) or item for item in items]
    numbers = [(each, dtypes) for each in known if (dtypes := _dtypes(cx, each))]
    sure = [dtype for _, dtypes in numbers if len(dtypes) == 1 for dtype in dtypes]
    for each, dtypes in numbers:
        if isinstance(each, Union) and not (sure and np.result_type(*sure, *dtypes) == np.result_type(*sure)):
            return each
    return None


def _dtypes(cx: Calls, value: Abstract) -> set[DType]:
    return {option.dtype for option in cx.options(value) if isinstance(option, Scalar)}
