"""Putting names, numbers and other people's text into C, where none of it may become code."""

from __future__ import annotations

import math
import re
import unicodedata
from typing import Any

import numpy as np

from burnish.ir import FloatType, IntType, Type, i1

# Those of C and C++, with the lower-case macros of their standard headers and of GCC.
RESERVED = frozenset(
    """alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class co_await co_return
    co_yield compl complex concept const const_cast consteval constexpr constinit continue decltype default delete do
    double dynamic_cast else enum errno explicit export extern false float for friend goto i386 if imaginary inline int
    linux long math_errhandling mutable namespace new noexcept noreturn not not_eq nullptr offsetof operator or or_eq
    private protected public register reinterpret_cast requires restrict return short signed sizeof static
    static_assert static_cast stderr stdin stdout struct switch template this thread_local throw true try typedef typeid
    typename typeof typeof_unqual union unix unsigned using virtual void volatile while xor xor_eq""".split()  # noqa: SIM905
)
IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
_CALLED = re.compile(r"\w*\(")


def identifier(name: str) -> str:
    """ASCII letters, digits and single underscores, starting with a letter."""
    letters = (each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    spelled = "".join(each if each.isascii() or not each.isalnum() else f"_{_letter_name(each)}_" for each in letters)
    joined = "_".join(re.findall(r"[A-Za-z0-9]+", spelled))
    return joined if joined[:1].isalpha() else f"x{joined}"


def _letter_name(letter: str) -> str:
    name = unicodedata.name(letter, "")
    return name.split()[-1].lower() if name.startswith("GREEK") else f"u{ord(letter):x}"


def string(text: str) -> str:
    """A literal of UTF-8. A question mark is escaped, or two could start a trigraph."""

    def escaped(byte: int) -> str:
        return f"\\{chr(byte)}" if byte in b'"\\?' else chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"

    return f'"{"".join(map(escaped, text.encode(errors="replace")))}"'


def remark(text: str) -> str:
    """One line that can stand inside a comment."""
    line = "".join(each if each.isprintable() else " " for each in text).rstrip().rstrip("\\ ")
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", line)


def scalar_type(kind: Type, signed: bool = False) -> str:
    """Integers are unsigned, so that they wrap. So are addresses, which need not be in bounds."""
    if isinstance(kind, FloatType):
        return "float" if kind.bits == 32 else "double"
    if isinstance(kind, IntType):
        return "bool" if kind is i1 else f"{'' if signed else 'u'}int{kind.bits}{'_t' * (kind.bits < 128)}"
    return "uintptr_t"


def literal(number: Any, kind: Type) -> str:
    """An expression that needs no brackets round it."""
    if kind is i1:
        return "true" if number else "false"
    if isinstance(kind, FloatType):
        suffix, size = "f" * (kind.bits == 32), abs(float(number))
        with np.errstate(over="ignore"):
            size = float(np.float32(size)) if suffix else size
        if math.isfinite(size):
            text = f"{np.float32(size)!s}f" if suffix else repr(size)
        else:
            text = f'__builtin_nan{suffix}("")' if math.isnan(size) else f"__builtin_inf{suffix}()"
        return f"(-{text})" if math.copysign(1, number) < 0 else text
    if not isinstance(kind, IntType):
        return f"((uintptr_t){int(number)})"
    if kind.bits == 128:
        high, low = divmod(kind.unsigned(number), 2**64)
        return f"((uint128){high:#x}ull << 64 | {low:#x}ull)" if high else f"((uint128){low}ull)"
    suffix = "ull" if kind.bits == 64 else "u"
    if kind.bits >= 32 and -(2**20) < number < 0:
        return f"(-{-number}{suffix})"
    number = kind.unsigned(number)
    return f"{number}{suffix}" if number < 2**31 else f"{number:#x}{suffix}"


def _closes_at_end(text: str) -> bool:
    depth = 0
    for at in range(text.index("("), len(text)):
        depth += (text[at] == "(") - (text[at] == ")")
        if not depth:
            return at == len(text) - 1
    return False


def bracketed(text: str) -> str:
    """An expression that can be the operand of any other."""
    is_one = re.fullmatch(r"[\w.]+(\[\d+\])?", text) or (_CALLED.match(text) and _closes_at_end(text))
    return text if is_one else f"({text})"


def bare(text: str) -> str:
    return text[1:-1] if text.startswith("(") and _closes_at_end(text) else text


def call(function: str, *arguments: object) -> str:
    return f"{function}({', '.join(bare(str(each)) for each in arguments)})"
