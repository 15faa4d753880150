"""`dataclass` and `NamedTuple` for the modules that a first compile loads.

The standard ones compile source for each class as it is declared, which came to a tenth of a first compile. These
compile nothing. Type checkers see the standard ones, and the functions of `dataclasses` work on these classes.
"""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NoReturn

__all__ = ["NamedTuple", "dataclass", "field", "replace"]

_REQUIRED: Any = object()
_MOST_ITEMS = 16
_new_tuple = tuple.__new__
_ITEMS = [f"item{at}" for at in range(_MOST_ITEMS)]
_ITEM_GETTERS = attrgetter(*_ITEMS)(namedtuple("Items", _ITEMS))  # They read any tuple, faster than a property would.


class _Factory:
    def __init__(self, *, default_factory: Callable[[], Any]) -> None:
        self.make = default_factory


class _StandardFields:
    """What `dataclasses` knows its own classes by. It is made only if asked for."""

    def __get__(self, instance: object, owner: Any) -> Any:
        from dataclasses import make_dataclass

        owner.__dataclass_fields__ = vars(make_dataclass(owner.__name__, owner.__match_args__))["__dataclass_fields__"]
        return owner.__dataclass_fields__


def _binder(name: str, defaults: Mapping[str, Any]) -> Callable[[tuple[Any, ...], dict[str, Any]], tuple[Any, ...]]:
    """A function from the arguments of a constructor to the value of each field."""
    fields = list(defaults.items())

    def bind(values: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        for field, default in fields[len(values) :]:
            if (value := keywords.pop(field, default)) is _REQUIRED:
                raise TypeError(f"{name}() needs a value for {field!r}")
            values += (value.make() if type(value) is _Factory else value,)
        if keywords or len(values) > len(fields):
            raise TypeError(f"{name}() takes one value for each of {', '.join(defaults)}")
        return values

    return bind


def _fields_of(cls: type) -> dict[str, Any]:
    """The default of each field that a class declares itself."""
    names = [name for name, kind in cls.__annotations__.items() if "ClassVar" not in str(kind)]
    return {name: vars(cls).get(name, _REQUIRED) for name in names}


def _values(self: Any) -> tuple[Any, ...]:
    return tuple([getattr(self, name) for name in self.__match_args__])


def _shown(self: Any) -> str:
    fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.__match_args__)
    return f"{type(self).__name__}({fields})"


def _equal(self: Any, other: Any) -> Any:
    return _values(self) == _values(other) if type(other) is type(self) else NotImplemented


def _hash(self: Any) -> int:
    return hash(_values(self))


def _refuse_change(self: Any, name: str, *_: Any) -> NoReturn:
    from dataclasses import FrozenInstanceError

    raise FrozenInstanceError(f"cannot assign to field {name!r}")


def _initializer(cls: Any, frozen: bool) -> Callable[..., None]:
    names, bind = tuple(cls._defaults), _binder(cls.__name__, cls._defaults)
    assign: Any = object.__setattr__ if frozen else setattr
    finish = getattr(cls, "__post_init__", None)

    def initialize(self: Any, /, *values: Any, **keywords: Any) -> None:
        for name, value in zip(names, bind(values, keywords) if keywords or len(values) != len(names) else values):
            assign(self, name, value)
        if finish:
            finish(self)

    return initialize


def _dataclass(
    cls: Any = None, /, *, eq: bool = True, repr: bool = True, slots: bool = False, frozen: bool = False
) -> Any:
    if cls is None:
        return partial(_dataclass, eq=eq, repr=repr, slots=slots, frozen=frozen)
    own, inherited = _fields_of(cls), getattr(cls, "_defaults", {})
    if slots:
        kept = {name: each for name, each in vars(cls).items() if name not in (*own, "__dict__", "__weakref__")}
        cls = type(cls.__name__, cls.__bases__, kept | {"__slots__": [name for name in own if name not in inherited]})
    cls._defaults = inherited | own
    cls.__match_args__ = tuple(cls._defaults)  # type: ignore[misc]
    methods: dict[str, Any] = {"__repr__": _shown} if repr else {}
    methods |= {"__eq__": _equal, "__hash__": _hash if frozen else None} if eq else {}
    methods |= {"__setattr__": _refuse_change, "__delattr__": _refuse_change} if frozen else {}
    for name in methods.keys() - vars(cls).keys():
        setattr(cls, name, methods[name])
    cls.__dataclass_fields__ = _StandardFields()
    if "__init__" not in vars(cls):  # One that is written out takes a fifth of the time.
        cls.__init__ = _initializer(cls, frozen)
    return cls


def _replace(original: Any, /, **changes: Any) -> Any:
    return type(original)(**dict(zip(original.__match_args__, _values(original))) | changes)


class _Tuple(tuple[Any, ...]):
    __slots__ = ()
    _fields: tuple[str, ...]
    __repr__ = _shown

    @classmethod
    def _make(cls, items: Iterable[Any]) -> Any:
        return cls(*items)

    def _replace(self, /, **changes: Any) -> Any:
        items = [*map(changes.pop, self._fields, self)]
        return type(self)(*items, **changes)

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self))

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)


def _constructor(cls: Any) -> Any:
    count, bind = len(cls._fields), _binder(cls.__name__, cls._defaults)

    def construct(kind: Any, /, *items: Any, **keywords: Any) -> Any:
        return _new_tuple(kind, bind(items, keywords) if keywords or len(items) != count else items)

    return staticmethod(construct)


class _DeclaresTuple(type):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        if not bases:
            return super().__new__(cls, name, bases, namespace)
        made: Any = type(name, (_Tuple,), namespace | {"__slots__": ()})
        made._defaults = _fields_of(made)
        made._fields = made.__match_args__ = tuple(made._defaults)  # type: ignore[misc]
        for at, each in enumerate(made._fields):
            setattr(made, each, _ITEM_GETTERS[at])
        made.__new__ = _constructor(made)
        return made


if TYPE_CHECKING:
    from dataclasses import dataclass, field, replace
    from typing import NamedTuple
else:
    dataclass, field, replace = _dataclass, _Factory, _replace
    NamedTuple = _DeclaresTuple("NamedTuple", (), {})
