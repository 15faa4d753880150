"""One C file: the types, helpers, tables and functions that have been asked for, each after those that it uses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from textwrap import dedent, wrap
from typing import Any

from burnish.backends.c import text
from burnish.backends.standalone import Sites
from burnish.dialects.core import Call
from burnish.ir import FloatType, Module, Type, i1, i8
from burnish.passes import PassContext

OWN_LINES = "#line here"  # Stands for the directive that goes back to the numbering of the C file.

HEADERS = ("float", "stdbool", "stddef", "stdint", "stdlib", "string")
PRELUDE = """
#if !defined(__GNUC__) && !defined(__clang__)
#error "This file needs GCC or Clang."
#elif defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || FLT_EVAL_METHOD == 1 || FLT_EVAL_METHOD == 2
#error "This file needs IEEE 754 arithmetic: no -ffast-math, and on 32-bit x86 -msse2 -mfpmath=sse."
#endif

/* Each operation rounds once, as in NumPy. The warnings are about paths and values that the checks rule out. */
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wtautological-compare"
#else
#pragma GCC optimize("fp-contract=off")
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#pragma GCC diagnostic ignored "-Wnonnull"
#endif
#pragma GCC diagnostic ignored "-Wpsabi" /* Only static functions pass vectors. */

#define INLINE static inline __attribute__((always_inline, unused))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LEAVE(value) do { status = (value); goto leave; } while (0)
#ifdef __has_builtin
#define HAS(builtin) __has_builtin(builtin)
#else
#define HAS(builtin) 0
#endif
"""
WIDE = "__extension__ typedef unsigned __int128 uint128;\n__extension__ typedef __int128 int128;"


class Unit:
    def __init__(self, module: Module, context: PassContext) -> None:
        self.module, self.context = module, context
        self.vector_bytes = max(context.target.vector_bytes, 16)
        self.sites = Sites()
        self.types: dict[str, str] = {}
        self.helpers: dict[str, str] = {}
        self.prototypes: list[str] = []
        self.functions: list[str] = []
        self.symbols: dict[str, str] = {}  # Of the module's functions that are needed, written or not.
        self._tables: dict[tuple[Any, ...], str] = {}
        self._serial = count(1)
        calls = (op for function in module for op in function.walk() if isinstance(op, Call))
        self.infallible = {op.callee for op in calls if type(op) is not Call}
        self.nested = {op.callee for function in module for op in function.walk() if type(op) is Call}

    def fresh(self, name: str) -> str:
        """For the whole file. Helpers and locals have other endings."""
        return f"{text.identifier(name).lower()}_n{next(self._serial)}"

    def symbol(self, function: str) -> str:
        if function not in self.symbols:
            self.symbols[function] = self.fresh(function)
        return self.symbols[function]

    def type(self, element: Type, lanes: int = 0, signed: bool = False) -> str:
        """0 lanes stand for a scalar."""
        if getattr(element, "bits", 0) == 128:
            self.types.setdefault("wide", WIDE)
        scalar = text.scalar_type(element, signed)
        if not lanes:
            return scalar
        name = self.tag(element, lanes, signed)
        self.types.setdefault(
            name, f"typedef {scalar} {name} __attribute__((vector_size({lanes} * sizeof({scalar}))));"
        )
        return name

    def tag(self, element: Type, lanes: int = 0, signed: bool = False) -> str:
        """What the names of helpers end with."""
        letter = "f" if isinstance(element, FloatType) else "i" if signed else "u"
        return f"{f'{letter}{element.scalar.bits}' if hasattr(element, 'bits') else 'ptr'}{f'x{lanes}' * bool(lanes)}"

    def define(self, name: str, definition: str | Callable[[], str]) -> str:
        if name not in self.helpers:
            self.helpers[name] = dedent(definition() if callable(definition) else definition).strip()
        return name

    def helper(self, result: str, name: str, parameters: str, body: Callable[[], str | Sequence[str]]) -> str:
        """An inline function. Its body is an expression, or else lines."""

        def definition() -> str:
            lines, heading = body(), f"INLINE {result} {name}({parameters})"
            if isinstance(lines, str):
                return f"{heading} {{ return {text.bare(lines)}; }}"
            return "\n".join([f"{heading} {{", *(line if line[0] == "#" else f"    {line}" for line in lines), "}"])

        return self.define(name, definition)

    def table(self, element: Type, numbers: Sequence[Any], name: str) -> str:
        element = i8 if element is i1 else element
        key = element, repr(numbers)
        if key not in self._tables:
            symbol = self._tables[key] = self.fresh(name)
            items = [text.bare(text.literal(number, element)) for number in numbers or [0]]
            per_line = max(110 // (max(map(len, items)) + 2), 1)
            rows = "".join(f"    {', '.join(items[at : at + per_line])},\n" for at in range(0, len(items), per_line))
            self.helpers[symbol] = f"static const {self.type(element)} {symbol}[{len(items)}] = {{\n{rows}}};"
        return self._tables[key]

    def source(self, name: str, opening: str, ending: str) -> str:
        """`name` is the file's own."""
        includes = "\n".join(f"#include <{header}.h>" for header in HEADERS)
        helpers = "".join(f"\n{each}\n\n" if "\n" in each else f"{each}\n" for each in self.helpers.values())
        parts = [opening, includes, PRELUDE, "\n".join(self.types.values()), helpers.replace("\n\n\n", "\n\n")]
        parts += ["\n".join(self.prototypes), *self.functions, ending]
        lines = "\n\n".join(part.strip("\n") for part in parts if part).split("\n")
        own = (f"#line {at + 2} {text.string(name)}" if line == OWN_LINES else line for at, line in enumerate(lines))
        return "\n".join(own) + "\n"


def heading(start: str, parameters: Sequence[str]) -> str:
    """`start(parameters)`, broken into lines where it is long."""
    joined = " ".join(f"{each.replace(' ', '~')}," for each in parameters)[:-1] or "void"
    if len(start) + len(joined) < 114:
        return f"{start}({joined})".replace("~", " ")
    return "\n    ".join([f"{start}(", *wrap(f"{joined})", 112, break_long_words=False)]).replace("~", " ")
