"""How Python objects become a compiled function's parameters, and how its results become objects again.

A *form* describes an object in terms of IR values, which it takes in order. It is a nested tuple, so IR text holds it:

    ("object", name)            the host object of that name; takes nothing
    ("input", index)            the very object that `inputs[index]` found; takes nothing
    ("address",)                the object at the address that an i64 gives
    ("python", kind)            a "bool" (i1), "int" (i64), "float" (f64) or "complex" (two f64)
    ("numpy", dtype)            a NumPy scalar, with `dtype` as in `np.dtype(dtype)`; a complex one takes two values
    ("array", dtype, rank, writeable)
                                takes a buffer and then, on the way out of compiled code, an i1. That is true if this
                                is its owner's own array (an argument, or a new array) and false if it is a view
    ("tuple", name, *forms)     an instance of the host object `name`, which is `tuple`, `list` or a namedtuple class
    ("choice", *forms)          takes an i64 that picks a form, and then the values of every form
    ("hoped", form)             as what a host call gives: if it is anything else, or if the call has used up the reads
                                that `BorrowedOf` allows, the call is one for another variant. A choice never fits
    ("again", index)            the same object as the array form with this index, counting array forms from the start
    ("container", what, sharing, stride, pointers, *forms)
                                takes a handle. `what` is "list", "tuple", "dict", "set" or "frozenset", or else the
                                names of an object's fields, which are the parts of its one item. `forms` are those of
                                the parts of an item, over its words. `sharing` is None for a copy. Otherwise the
                                container is one with a Python object, and it is the number of the container's family
                                and whether that object has to be brought up to date
    ("at", word, form)          within an item: `form`, whose values start at this word
    ("packed", form, order, packing)
                                within an item: takes the handle of a packed buffer, which has this array form

A container is a heap object with the fields of `Header`. Its items are another. In a dict or a set, the words after
an item's handles are `MARKS`. A dict's mark is the complement of its key's hash, or 0 once the item is deleted, and
its items are in order. A set's table is CPython's, and its marks are the hash and then `EMPTY`, `PRESENT` or `DELETED`.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Mapping
from enum import IntEnum
from types import CellType
from typing import TYPE_CHECKING, Any, dataclass_transform

import numpy as np

from burnish.declaring import NamedTuple, dataclass, field

if TYPE_CHECKING:
    from burnish.ir import Location

Form = tuple[Any, ...]

# The dialects take these from here, since code that comes from the cache runs without them.
DENSE, ROWS, STRIDED = "dense", "rows", "strided"
# The `error` of a check that fails where Python would go on with a number that compiled code cannot hold.
OVERFLOW = "int-overflow"
MAX_DETAILS = 128  # The numbers in the message of a check. Enough for two shapes of NumPy's highest rank.
HEAP_TYPE = 1 << 9  # CPython's flag for a class that is made at run time, as every one written in Python is.

# What a suspended call hands over for a variable with no value, and for one from a path that was not taken.
NO_VALUE, UNREACHED = object(), object()

SHORT_AXIS, LARGE_ARRAY = 4, 64  # A short axis of a large array is a vector's components, and unlikely to change.


# How often a call may read a borrowed container before a copy would have cost less.
FREE_READS = 4
ITEMS_PER_READ: dict[type, int] = {list: 32, tuple: 32, dict: 4, set: 4, frozenset: 4}


class Header(IntEnum):
    """The words of a container. A list has only those before `FILL`."""

    ITEMS = 0  # A handle, which is null while the capacity is 0.
    INDEX = 1  # A handle, of a dict's hash table.
    LENGTH = 2
    CAPACITY = 3
    FILL = 4  # The items that are in use or deleted.
    EXTRA = 5  # A dict's index has one slot more than this, unless it is 0 and the index stale. A set's next to pop.


MARKS: dict[type, int] = {dict: 1, set: 2, frozenset: 2}
EMPTY, PRESENT, DELETED = range(3)


class Argument(NamedTuple):
    """Counted as in a vectorcall: the positional arguments, then the values of the keyword ones."""

    position: int


class Entry(NamedTuple):
    """An item of a dict, such as a module's globals. It may be missing."""

    namespace: dict[str, Any]
    key: str


class Supplied(dict[str, Any]):
    """A namespace of the compiler's own, through which one object gets into compiled code as an input.

    An object that means nothing to another process, such as an address, comes with the function that gives it.
    """

    def __init__(self, value: Any, make: Callable[[], Any] | None = None) -> None:
        super().__init__(value=value)
        self.make = make

    @property
    def entry(self) -> Entry:
        return Entry(self, "value")


class Cell(NamedTuple):
    """The content of a closure cell. It may be missing."""

    cell: CellType


class Attribute(NamedTuple):
    """An attribute of a fixed object, which holds a reference to it: a function's code or defaults, say."""

    owner: Any
    name: str


class Item(NamedTuple):
    """An item of the tuple or the list that an earlier input found."""

    input: int
    position: int


class Value(NamedTuple):
    """A value of the dict that an earlier input found. It may be missing."""

    input: int
    key: str | int


class Field(NamedTuple):
    """An attribute of the object that an earlier input found, which holds a reference to it. It may be missing."""

    input: int
    name: str


Source = Argument | Entry | Cell | Attribute | Item | Value | Field


@dataclass_transform(frozen_default=True)
class _Expected:
    """Compares like a frozen dataclass. Making a dozen of those would add 5 ms to the first compile."""

    def __init_subclass__(cls) -> None:
        cls.__match_args__ = tuple(cls.__annotations__)  # type: ignore[misc,attr-defined]

    def __init__(self, *values: Any) -> None:
        vars(self).update(zip(self.__match_args__, values))  # type: ignore[attr-defined]

    def _values(self) -> list[Any]:
        return [getattr(self, name) for name in self.__match_args__]  # type: ignore[attr-defined]

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash((type(self), *self._values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._values()))})"


class Missing(_Expected):
    """The source has nothing."""


class Same(_Expected):
    """This very object."""

    value: Any


class Equal(_Expected):
    """An object of exactly this one's type that compares equal to it."""

    value: Any


class Number(_Expected):
    """A number of exactly this Python or NumPy type, which fills the parameters of its form. An int fits 64 bits."""

    type: type
    form: Form


class Address(_Expected):
    """Any object of exactly this type. Its address fills one `i64` parameter."""

    type: type


class TupleOf(_Expected):
    """A tuple of exactly this class and length. Later inputs look at its items."""

    type: type
    length: int


class ListOf(_Expected):
    """A list of this length, which is not also part of a `ContainerOf`. Later inputs look at its items."""

    length: int


class DictOf(_Expected):
    """A dict with these keys in this order, which is not also part of a `ContainerOf`."""

    keys: tuple[str | int, ...]


class InstanceOf(_Expected):
    """An object of exactly this class."""

    type: type


class ContainerOf(_Expected):
    """An object of exactly this class that fits a container form. Its copy on the heap fills one parameter.

    An object that is met twice has one copy, and must be of the same family both times.
    """

    type: type
    form: Form


class BorrowedOf(_Expected):
    """A container of exactly this class, which host calls use in place. They hope for items or values of this form."""

    type: type
    form: Form


class ArrayOf(_Expected):
    """An exact `ndarray` or `memmap` in native byte order of which `describe` says this. It fills one buffer parameter.

    Where strides tie, any order that sorts them matches.
    """

    dtype: np.dtype[Any]
    order: tuple[int, ...]
    packing: str  # As in `burnish.dialects.buffers.BufferType`.
    writeable: bool
    broadcast: bool = False  # Whether an axis of more than one item has stride 0. If so, `order` is C's.
    is_mapped: bool = False

    @property
    def type(self) -> builtins.type:
        return np.memmap if self.is_mapped else np.ndarray

    @staticmethod
    def describe(array: np.ndarray[Any, Any]) -> ArrayOf:
        flags, axes = array.flags, tuple(range(array.ndim))
        is_mapped = type(array) is np.memmap
        if flags.c_contiguous or flags.f_contiguous:
            order = axes if flags.c_contiguous else axes[::-1]
            return ArrayOf(array.dtype, order, DENSE, flags.writeable, False, is_mapped)
        strides = array.strides
        broadcast = any(stride == 0 and extent > 1 for stride, extent in zip(strides, array.shape))
        order = axes if broadcast else tuple(sorted(axes, key=lambda axis: -abs(strides[axis])))
        packing = ROWS if strides[order[-1]] == array.itemsize else STRIDED
        return ArrayOf(array.dtype, order, packing, flags.writeable, broadcast, is_mapped)


Expectation = (
    Missing | Same | Equal | Number | Address | TupleOf | ListOf | DictOf | InstanceOf | ContainerOf | BorrowedOf
    | ArrayOf
)  # fmt: skip


class Input(NamedTuple):
    source: Source
    expected: Expectation


@dataclass
class Signature:
    """All that compiled code assumes about a call, apart from the `guard` ops at its start."""

    positional: int
    keywords: tuple[str, ...]
    inputs: list[Input] = field(default_factory=list)  # Those that fill parameters do so in this order.
    result: Form = ()
    objects: dict[str, Any] = field(default_factory=dict)  # The host objects, by the names that forms and ops use.
    # Pairs of array inputs whose spans of memory do not meet. An input paired with itself has no two items that meet.
    apart: list[tuple[int, int]] = field(default_factory=list)
    resumes: bool = False  # Whether a call in which a Python int overflows may go on from a `check.point`.
    # If it has to start again instead, the array inputs that may have been written by then.
    written_before_overflow: list[int] = field(default_factory=list)
    # Where the function does what cannot be taken back, such as drawing a random number, before one may overflow.
    unrepeatable: Location | None = None
    # The rest is taken to hold for as long as the process lasts, and so matters only to the cache.
    settled: dict[tuple[str, str], Any] = field(default_factory=dict)  # By a module's name and an attribute's.
    is_salted: bool = False  # Whether the hashes of some strings are compiled in.
    is_widened: bool = False  # Whether it assumes less than it might, because of the function's earlier variants.
    is_portable: bool = True  # False if the user's own code has had a hand in compiling it.

    @property
    def borrows(self) -> bool:
        """If so, even the call that it was compiled for may turn out to be one for another variant."""
        return any(isinstance(each.expected, BorrowedOf) for each in self.inputs)


@dataclass(frozen=True)
class HostFunction:
    """A function with the two kinds of wrapping that native code does itself, with no Python frame."""

    function: Callable[..., Any]
    names: tuple[str, ...] = ()  # The keywords under which the last arguments are passed.
    then: Callable[[Any], Any] | None = None  # What is applied to the result.

    def __call__(self, *values: Any) -> Any:
        split = len(values) - len(self.names)
        result = self.function(*values[:split], **dict(zip(self.names, values[split:])))
        return self.then(result) if self.then else result


def host_object(objects: Mapping[str, Any], name: str) -> Any:
    return objects[name] if name in objects else getattr(builtins, name)


def number_type(form: Form) -> Any:
    return getattr(builtins, form[1]) if form[0] == "python" else np.dtype(form[1]).type


def spans_meet(a: np.ndarray[Any, Any], b: np.ndarray[Any, Any]) -> bool:
    """The test that `Signature.apart` makes of two arrays. An empty array meets nothing."""
    return bool(np.may_share_memory(a, b))


def may_meet_itself(array: np.ndarray[Any, Any]) -> bool:
    """The test that `Signature.apart` makes of one array: each stride must clear all that the narrower ones span."""
    if array.flags.c_contiguous or array.flags.f_contiguous:
        return False
    span = array.itemsize
    for axis in reversed(ArrayOf.describe(array).order):
        stride, extent = abs(array.strides[axis]), array.shape[axis]
        if extent > 1 and stride < span:
            return True
        span += stride * (extent - 1)
    return False
