"""What the specializer knows of a Python object: its type, and the IR values that hold the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from burnish.boundary import NO_VALUE, UNREACHED
from burnish.declaring import NamedTuple, dataclass, field, replace
from burnish.dialects.buffers import BufferType, buffer_type
from burnish.ir import Block, FloatType, IntType, Type, Value, i1

if TYPE_CHECKING:
    from burnish.frontend import Routine
    from burnish.specialize.families import Family, Site

DType = np.dtype[Any]

BOOL, INT, FLOAT, COMPLEX = map(np.dtype, (bool, np.int64, np.float64, np.complex128))
UINT = np.dtype(np.uint64)
PYTHON_DTYPES: dict[type, DType] = {bool: BOOL, int: INT, float: FLOAT, complex: COMPLEX}
PYTHON_TYPES = {dtype: kind for kind, dtype in PYTHON_DTYPES.items()}

_ELEMENTS: dict[DType, Type] = {
    BOOL: i1,
    **{np.dtype(f"{kind}{size}"): IntType(8 * size) for kind in "iu" for size in (1, 2, 4, 8)},
    **{np.dtype(name): FloatType(bits) for name, bits in (("f4", 32), ("f8", 64), ("c8", 32), ("c16", 64))},
}


def is_supported(dtype: DType) -> bool:
    return dtype in _ELEMENTS


def element_type(dtype: DType) -> Type:
    """The IR type of a number, or of each half of a complex one."""
    return _ELEMENTS[dtype]


def part_count(dtype: DType) -> int:
    return 2 if dtype.kind == "c" else 1


def real_dtype(dtype: DType) -> DType:
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def typed_buffer(dtype: DType, order: tuple[int, ...], packing: str) -> BufferType:
    return BufferType(element_type(dtype), part_count(dtype), order, packing)


class Abstract:
    __slots__ = ()

    @property
    def python_type(self) -> type:
        raise NotImplementedError

    def describe(self) -> str:
        return self.python_type.__name__


@dataclass(slots=True, eq=False, repr=False)
class Constant(Abstract):
    """An object that is known at compile time. A number is one only if it is an int too wide for 64 bits."""

    value: Any

    def __init__(self, value: Any) -> None:
        self.value = value

    @property
    def python_type(self) -> type:
        return type(self.value)


class Exit(str):
    """Names one of the places that a pending jump may go to. It is no object of the user's."""

    __slots__ = ()


NONE = Constant(None)
UNBOUND = Constant(NO_VALUE)
SPENT, FINISHED = Constant("spent"), Constant("finished")  # The states of an iterator, after None.
POISON = Constant(UNREACHED)  # What arrives along a path that cannot be taken.
QUIET_ERRSTATE = object()  # Stands for an `np.errstate` under which nothing raises.


def same_constant(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, str | bytes | int | np.dtype) and bool(a == b))


def is_none(value: Abstract) -> bool:
    return isinstance(value, Constant) and value.value is None


@dataclass(slots=True, eq=False, repr=False)
class Scalar(Abstract):
    """A number. Python's own (`python`) are weak in promotion, and raise where NumPy's give inf or wrap."""

    dtype: DType
    parts: tuple[Value, ...]
    python: bool = False
    casts: dict[Type, Value] | None = None  # The same number in other types, where a join has already made it.

    def __init__(
        self, dtype: DType, parts: tuple[Value, ...], python: bool = False, casts: dict[Type, Value] | None = None
    ) -> None:
        self.dtype, self.parts, self.python, self.casts = dtype, parts, python, casts

    @property
    def value(self) -> Value:
        return self.parts[0]

    @property
    def python_type(self) -> type:
        return PYTHON_TYPES[self.dtype] if self.python else self.dtype.type

    @property
    def known(self) -> Any:
        """The number itself if it is a constant, else None."""
        numbers = [part.constant for part in self.parts]
        if None in numbers:
            return None
        if self.dtype.kind == "c":
            return self.python_type(complex(*numbers))
        return self.python_type(self.value.type.scalar.unsigned(numbers[0]) if self.dtype.kind == "u" else numbers[0])

    def describe(self) -> str:
        return self.python_type.__name__ if self.python else self.dtype.name


def python_int(value: Value) -> Scalar:
    return Scalar(INT, (value,), True)


def python_bool(value: Value) -> Scalar:
    return Scalar(BOOL, (value,), True)


Moves = tuple[tuple[int, Value], ...]  # How one step along an axis moves the buffer's subscripts: (axis, amount).


ALWAYS, IF_FILE, IF_SHARED, UNKNOWN = "always", "if the input has a file", "if it has items of the file", "unknown"


class Mapped(NamedTuple):
    """An array comes from this input, a `np.memmap`. `rule` says when it is one too: see `mapped`."""

    input: int
    rule: str = ALWAYS

    def indexed(self) -> Mapped:
        return self if self.rule == UNKNOWN else Mapped(self.input, IF_SHARED)


@dataclass(slots=True, eq=False, repr=False)
class Array(Abstract):
    """A view of a buffer, as an affine map from its indices to the buffer's subscripts. One instance is one object."""

    buffer: Value
    dtype: DType
    shape: tuple[Value, ...]
    origin: tuple[Value, ...]  # The subscripts of the first item.
    moves: tuple[Moves, ...]
    whole: Value  # Whether this is the array that owns the memory, as opposed to a view of it.
    writeable: bool = True
    born: Block | None = None  # Where it was made, for as long as no other instance may be the same object.
    mapped: Mapped | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def python_type(self) -> type:
        return np.ndarray

    @property
    def layout(self) -> BufferType:
        return buffer_type(self.buffer)

    def describe(self) -> str:
        return f"a {self.rank}-d {self.dtype.name} array"


@dataclass(slots=True, eq=False, repr=False)
class Record(Abstract):
    """An immutable object made of others: a tuple, a namedtuple, a slice, a range or an exception that was caught."""

    kind: type
    items: tuple[Abstract, ...]

    def __init__(self, kind: type, items: tuple[Abstract, ...]) -> None:
        self.kind, self.items = kind, items

    @property
    def python_type(self) -> type:
        return getattr(self.kind, "stands_for", self.kind)

    def with_item(self, position: int, item: Abstract) -> Record:
        return replace(self, items=(*self.items[:position], item, *self.items[position + 1 :]))


class StandIn:
    """The kind of a record that stands for an object of another type."""

    stands_for: ClassVar[type]
    owner: ClassVar[type | None] = None  # Under which its methods are listed, if it cannot use that type's.


class MadeHere(StandIn):
    """The kind of the record of an instance that compiled code has made."""


def is_object(value: Abstract) -> bool:
    return isinstance(value, Record) and issubclass(value.kind, MadeHere)


class Keys(StandIn):
    """The kind of the record of a tracked dict's values."""

    stands_for = dict
    keys: ClassVar[tuple[Any, ...]]


def keyed(keys: tuple[Any, ...], values: Iterable[Abstract]) -> Record:
    return Record(_kind_of_keys(keys, repr(keys)), tuple(values))


@lru_cache(maxsize=1024)
def _kind_of_keys(keys: tuple[Any, ...], spelling: str) -> type:
    """The spelling tells 1 from 1.0."""
    return type("Keys", (Keys,), {"keys": keys})


class ParallelRange(Record):
    """What `prange` gives. Past a join it is a plain range."""

    __slots__ = ()


def is_tuple(value: Abstract) -> bool:
    return isinstance(value, Record) and issubclass(value.kind, tuple)


def tuple_of(items: Any) -> Record:
    return Record(tuple, tuple(items))


@dataclass(slots=True, eq=False, repr=False)
class Union(Abstract):
    """One of several things of different types. `tag` is the position of the one that it is."""

    tag: Value
    options: tuple[Abstract, ...]

    def describe(self) -> str:
        return " or ".join(option.describe() for option in self.options)


class Cell:
    """A place whose content the specializer tracks through branches and loops."""

    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Contents(Cell):
    """The cell of a container or of a shared variable, which goes on the heap if it cannot be tracked."""

    site: Site
    original: Record | None = None  # For a container from outside, which is tracked only if it never changes.
    input: int = -1


@dataclass(slots=True, eq=False, repr=False)
class Tracked(Abstract):
    """A container whose length is known wherever it is used. Its cell holds a record of its items."""

    cell: Contents
    iterators: list[Cell] = field(default_factory=list)  # The states of those that have been made over it.


class List(Tracked):
    __slots__ = ()

    @property
    def python_type(self) -> type:
        return list


class Dict(Tracked):
    __slots__ = ()

    @property
    def python_type(self) -> type:
        return dict


@dataclass(slots=True, eq=False, repr=False)
class Container(Abstract):
    """A list, a dict, a set or a tuple of any length, on the heap."""

    kind: type
    handle: Value
    family: Family

    @property
    def python_type(self) -> type:
        return self.kind


@dataclass(slots=True, eq=False, repr=False)
class Boxed(Abstract):
    """What the cell of a variable holds once that is the one item of a list on the heap."""

    box: Container


@dataclass(slots=True, eq=False, repr=False)
class Instance(Abstract):
    """A plain object from outside. Each field becomes an input when it is first read."""

    example: Any
    input: int
    fields: Container | None = None  # Those that are assigned to.

    @property
    def python_type(self) -> type:
        return type(self.example)


@dataclass(slots=True, eq=False, repr=False)
class Local(Abstract):
    """An object that exists only at compile time, and so cannot outlive the block in which it was made."""

    born: Block


@dataclass(slots=True, eq=False, repr=False)
class Closure(Local):
    """A function that compiled code has defined."""

    routine: Routine
    home: Any  # The real function whose globals it sees.
    cells: dict[str, Cell]
    defaults: dict[str, Abstract]

    @property
    def python_type(self) -> type:
        return type(is_none)


@dataclass(slots=True, eq=False, repr=False)
class Method(Local):
    """A bound method."""

    receiver: Abstract
    name: str
    function: Any = None  # Of a method that is written in Python.

    @property
    def python_type(self) -> type:
        return type("".join)

    def describe(self) -> str:
        return "method"


Consumer = Callable[[Abstract], Value]  # Handles one item, and says whether to go on.


@dataclass(slots=True, eq=False, repr=False)
class Iterator(Local):
    """A generator, which `drive` feeds to a consumer, or else `item(index)` for each index from `start` to `stop`."""

    drive: Callable[[Consumer], object] | None
    start: Value | None = None
    stop: Value | None = None
    item: Callable[[Value], Abstract] | None = None
    fixed: bool = False  # Whether its items differ in type, so that a loop over it has to be written out.
    fresh: Cell = field(default_factory=Cell)  # Holds None until the iterator is used, and `FINISHED` after its loop.
    sources: tuple[Iterator, ...] = ()  # Those that it takes its items from, which finish with it.

    @property
    def python_type(self) -> type:
        return type(iter(()))

    def describe(self) -> str:
        return "generator" if self.drive else "iterator"


@dataclass(slots=True, eq=False, repr=False)
class Text(Local):
    """A string, as a `str.format` template and numbers that are known only at run time."""

    template: str
    details: tuple[Value, ...]

    @property
    def python_type(self) -> type:
        return str


@dataclass(slots=True, eq=False, repr=False)
class Deferred(Local):
    """A string or an exception that CPython makes, as `function(*arguments)`, once it is needed."""

    function: Callable[..., Any]
    arguments: tuple[Abstract, ...]
    kind: type
    epoch: int | None  # When it was asked for, if its arguments can change.

    @property
    def python_type(self) -> type:
        return self.kind


@dataclass(slots=True, eq=False, repr=False)
class Error(Local):
    """An exception that has been made but not yet raised, and that compiled code can raise by itself."""

    kind: type[BaseException]
    message: Text

    @property
    def python_type(self) -> type:
        return self.kind
