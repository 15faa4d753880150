"""What an export hands to a backend, which answers with files."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from burnish.dialects.buffers import ROWS, STRIDED

if TYPE_CHECKING:
    from burnish.ir import FunctionDefinition, Module
    from burnish.passes.manager import PassContext
    from burnish.target import Target


class Item(NamedTuple):
    """A parameter or a result.

    A number is one IR value, or two if it is complex, and a bool is an `i1`. An array parameter is its data pointer,
    its extents and its strides in bytes. An array result has its owner after the data pointer. That is null for a view
    of an argument, and otherwise has to be given once to the module's function `drop`.
    """

    name: str  # As in Python, so it may be a keyword of the target's language, or not be ASCII.
    dtype: np.dtype[Any]
    rank: int | None = None  # None for a number.
    written: bool = False  # Whether the function may store to this array parameter.
    order: tuple[int, ...] = ()  # The layout that an array parameter must have, as in `BufferType`.
    packing: str = STRIDED

    @property
    def layout(self) -> str:
        """What an array parameter must be, in words."""
        if self.packing == STRIDED:
            return "of any strides"
        if self.packing == ROWS:
            return f"contiguous along axis {self.order[-1]}"
        return "C-contiguous" if list(self.order) == sorted(self.order) else "Fortran-contiguous"


class Entry(NamedTuple):
    """One exported function. It has no guards, and tests the layouts of its arguments itself.

    `structure` says how the results nest:

        None                        Python's None
        index                       that one of `results`
        ("tuple", names, *items)    `names` are those of a namedtuple's fields or a dict's keys, or else None
        ("optional", index, item)   None unless that result, a bool, is true. The results in `item` are then zero
    """

    name: str
    doc: str
    function: FunctionDefinition
    parameters: list[Item]
    results: list[Item]
    structure: Any
    fixed: dict[str, str]  # The arguments that were compiled in, such as strings, each with its `repr`.


class Bundle(NamedTuple):
    module: Module  # The entries' functions and all that they call, after `expand`.
    entries: list[Entry]
    context: PassContext
    objects: Mapping[str, Any]  # The exception classes that checks name, other than the builtin ones.

    @property
    def gives_arrays(self) -> bool:
        return any(item.rank is not None for entry in self.entries for item in entry.results)


class Exporter(Protocol):
    """A backend that can export is a module with these names too."""

    def export_target(self, cpu: str | None) -> Target:
        """It raises ValueError for a `cpu` that it does not know."""

    def export_files(self, bundle: Bundle, name: str) -> dict[str, bytes]:
        """The content of the file `name` and of those that go beside it, by their names."""
