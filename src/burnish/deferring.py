"""Modules that are imported when first used. Each import adds a quarter of a millisecond to a first compile."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any


class _Deferred:
    """Stands for a module."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


class _Package(ModuleType):
    _homes: dict[str, str]

    def __getattr__(self, name: str) -> Any:
        if name not in self._homes:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return vars(self).setdefault(name, getattr(import_module(f"{self.__name__}.{self._homes[name]}"), name))

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name in self._homes and isinstance(value, ModuleType)):  # A pass keeps the name of its module.
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._homes})


def defer_modules(package: str, *names: str) -> None:
    """Have `from package import name` give something that imports the module when an attribute is read."""
    for name in names:
        vars(sys.modules[package]).setdefault(name, _Deferred(f"{package}.{name}"))


def defer_names(package: str, names: Mapping[str, str]) -> None:
    """Have a package import these names from its modules when they are asked for. Spaces separate a module's names."""
    module = sys.modules[package]
    vars(module)["_homes"] = {name: home for home, own in names.items() for name in own.split()}
    module.__class__ = _Package
