"""`dataclass` and `NamedTuple` for the modules that a first compile loads.

The standard ones compile source for each class as it is declared, which came to a tenth of a first compile. These
compile one constructor for each shape of class, when it is first called. Type checkers see the standard ones, and the
functions of `dataclasses` work on these classes.
"""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable, Iterable
from functools import cache, partial
from operator import attrgetter
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn

__all__ = ["NamedTuple", "dataclass", "field", "replace"]

_REQUIRED: Any = object()
_MOST_ITEMS = 32
_new_tuple = tuple.__new__
_ITEMS = [f"item{at}" for at in range(_MOST_ITEMS)]
_ITEM_GETTERS = attrgetter(*_ITEMS)(namedtuple("Items", _ITEMS))  # They read any tuple, faster than a property would.


class _Factory:
    def __init__(self, *, default_factory: Callable[[], Any]) -> None:
        self.make = default_factory


class _OnFirstUse:
    """A class attribute that puts `make(cls)` in its place when it is first read."""

    def __init__(self, cls: type, name: str, make: Callable[[Any], Any]) -> None:
        self.cls, self.name, self.make = cls, name, make
        setattr(cls, name, self)

    def __get__(self, instance: object, owner: type) -> Any:
        setattr(self.cls, self.name, made := self.make(self.cls))
        return made.__get__(instance, owner) if hasattr(made, "__get__") else made


@cache
def _template(count: int, body: str) -> Any:
    source = f"def method(_self, {', '.join(_ITEMS[:count])}): {body or 'pass'}"
    return compile(source, "<declaring>", "exec").co_consts[0]


def _method(cls: Any, name: str, body: Iterable[str]) -> Any:
    """One with a parameter for each field. The body knows them as `_ITEMS`, so that classes of one shape share it."""
    code, names = _template(len(cls._defaults), "; ".join(body)), dict(zip(_ITEMS, cls._defaults))
    tables = {table: getattr(code, table) for table in ("co_varnames", "co_names", "co_consts")}
    renamed = {table: tuple(map(names.get, items, items)) for table, items in tables.items()}
    defaults = tuple(default for default in cls._defaults.values() if default is not _REQUIRED)
    return FunctionType(code.replace(**renamed, co_qualname=f"{cls.__qualname__}.{name}"), globals(), name, defaults)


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


def _initializer(cls: Any, frozen: bool) -> Any:
    body = []
    for name, default in zip(_ITEMS, cls._defaults.values()):
        value = f"{name}.make() if type({name}) is _Factory else {name}" if type(default) is _Factory else name
        body.append(f"object.__setattr__(_self, {name!r}, {value})" if frozen else f"_self.{name} = {value}")
    body += ["_self.__post_init__()"] * hasattr(cls, "__post_init__")
    return _method(cls, "__init__", body)


def _standard_fields(cls: Any) -> Any:
    import dataclasses

    return dataclasses.make_dataclass(cls.__name__, cls.__match_args__).__dataclass_fields__  # type: ignore[attr-defined]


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
    assert len(cls._defaults) <= _MOST_ITEMS
    cls.__match_args__ = tuple(cls._defaults)  # type: ignore[misc]
    methods: dict[str, Any] = {"__repr__": _shown} if repr else {}
    methods |= {"__eq__": _equal, "__hash__": _hash if frozen else None} if eq else {}
    methods |= {"__setattr__": _refuse_change, "__delattr__": _refuse_change} if frozen else {}
    for name in methods.keys() - vars(cls).keys():
        setattr(cls, name, methods[name])
    _OnFirstUse(cls, "__init__", partial(_initializer, frozen=frozen))
    _OnFirstUse(cls, "__dataclass_fields__", _standard_fields)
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
    items = "".join(f"{name}, " for name in _ITEMS[: len(cls._fields)])
    return staticmethod(_method(cls, "__new__", [f"return _new_tuple(_self, ({items}))"]))


class _DeclaresTuple(type):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        if not bases:
            return super().__new__(cls, name, bases, namespace)
        made: Any = type(name, (_Tuple,), namespace | {"__slots__": ()})
        made._defaults = _fields_of(made)
        made._fields = made.__match_args__ = tuple(made._defaults)  # type: ignore[misc]
        for at, each in enumerate(made._fields):
            setattr(made, each, _ITEM_GETTERS[at])
        _OnFirstUse(made, "__new__", _constructor)
        return made


if TYPE_CHECKING:
    from dataclasses import dataclass, field, replace
    from typing import NamedTuple
else:
    dataclass, field, replace = _dataclass, _Factory, _replace
    NamedTuple = _DeclaresTuple("NamedTuple", (), {})
