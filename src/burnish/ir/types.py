"""Interned types: two types are equal exactly when they are the same object."""

from __future__ import annotations

from typing import Any, ClassVar, Self, cast

from burnish.ir.registry import TYPES, register

MAX_LANES = 1024

_interned: dict[tuple[Any, ...], Any] = {}


class Type:
    """A subclass lists its parameters in `__slots__`, and is written `name<parameter, ...>` in IR text."""

    __slots__: tuple[str, ...] = ()
    name: ClassVar[str]

    def __init_subclass__(cls, name: str) -> None:
        cls.name = name
        register(TYPES, name, cls)

    def __new__(cls, *parameters: Any) -> Self:
        key = (cls, *parameters)
        instance: Self | None = _interned.get(key)
        if instance is None:
            instance = super().__new__(cls)
            for slot, parameter in zip(cls.__slots__, parameters, strict=True):
                setattr(instance, slot, parameter)
            instance = cast("Self", _interned.setdefault(key, instance))
        return instance

    @classmethod
    def check(cls, *parameters: Any) -> None:
        """Raise ValueError unless these make a type. The parser asks before it interns one."""

    def holds(self, constant: Any) -> bool:
        """Whether a constant op of this type may have this value."""
        return True

    @property
    def parameters(self) -> tuple[Any, ...]:
        return tuple(getattr(self, slot) for slot in self.__slots__)

    @property
    def scalar(self) -> Any:
        """The type of one lane. Any type but a vector is its own."""
        return self

    def with_scalar(self, scalar: Type) -> Type:
        """`scalar`, in as many lanes as this type has."""
        return scalar

    def __repr__(self) -> str:
        return f"{self.name}<{', '.join(map(str, self.parameters))}>" if self.__slots__ else self.name


class IntType(Type, name="int"):
    """An integer with no sign of its own: ops say how they read it. Constants are held signed, but `i1` as 0 or 1."""

    __slots__ = ("bits",)
    bits: int

    def wrap(self, number: int) -> int:
        if self.bits == 1:
            return number & 1
        half = 1 << (self.bits - 1)
        return ((number + half) & (2 * half - 1)) - half

    def holds(self, constant: Any) -> bool:
        return isinstance(constant, int) and self.wrap(constant) == constant

    def unsigned(self, number: int) -> int:
        return number & ((1 << self.bits) - 1)

    def __repr__(self) -> str:
        return f"i{self.bits}"


class FloatType(Type, name="float"):
    __slots__ = ("bits",)
    bits: int

    def holds(self, constant: Any) -> bool:
        return isinstance(constant, float)

    def __repr__(self) -> str:
        return f"f{self.bits}"


class VectorType(Type, name="vector"):
    __slots__ = ("element", "lanes")
    element: Type
    lanes: int

    @classmethod
    def check(cls, *parameters: Any) -> None:
        element, lanes = parameters
        if not isinstance(element, Type) or isinstance(element, VectorType):
            raise ValueError("the element of a vector is a scalar type")
        if type(lanes) is not int or not 1 <= lanes <= MAX_LANES:
            raise ValueError(f"a vector has from 1 to {MAX_LANES} lanes")

    def holds(self, constant: Any) -> bool:
        return self.element.holds(constant)

    @property
    def scalar(self) -> Any:
        return self.element

    def with_scalar(self, scalar: Type) -> Type:
        return VectorType(scalar, self.lanes)


class RefType(Type, name="ref"):
    """The type of a function's named allocation: a place that holds one value."""

    __slots__ = ("content",)
    content: Type

    @classmethod
    def check(cls, *parameters: Any) -> None:
        if not isinstance(parameters[0], Type):
            raise ValueError("the content of a ref is a type")


i1, i8, i16, i32, i64, i128 = (IntType(bits) for bits in (1, 8, 16, 32, 64, 128))
f32, f64 = FloatType(32), FloatType(64)
