"""How C holds a value. A vector is cut into parts that fit a register, since GCC works on wider ones lane by lane.

A vector of `i1` is held as integers of some width whose bits are all the same, as comparisons give it.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from burnish.backends.c.text import bare, call
from burnish.backends.c.unit import Unit
from burnish.ir import FloatType, IntType, Type, VectorType, i1


class Part(NamedTuple):
    text: str
    lanes: int  # A power of two, or 0 for a scalar.


class Held(NamedTuple):
    element: Type
    parts: list[Part]

    @property
    def lanes(self) -> int:
        return sum(part.lanes for part in self.parts)


def bits_of(element: Type) -> int:
    return getattr(element, "bits", 64)


def holding(unit: Unit, element: Type, lanes: int, widest: int = 0) -> Held:
    """Empty parts for a vector, with room for lanes of the `widest` bits."""
    size, parts = unit.vector_bytes * 8 // max(bits_of(element), widest), []
    while lanes:
        parts += [Part("", size)] * (lanes // size)
        lanes, size = lanes % size, size // 2
    return Held(element, parts)


def default_holding(unit: Unit, kind: Type) -> Held:
    if not isinstance(kind, VectorType):
        return Held(kind, [Part("", 0)])
    filling = IntType(min(max(unit.vector_bytes * 8 >> (kind.lanes - 1).bit_length(), 8), 64))
    return holding(unit, filling if kind.element is i1 else kind.element, kind.lanes)


def splat(unit: Unit, scalar: str, shape: Held) -> Held:
    def part(lanes: int) -> str:
        kind, parameter = unit.type(shape.element, lanes), f"{unit.type(shape.element)} x"
        return call(unit.helper(kind, f"splat_{kind}", parameter, lambda: packed(kind, ["x"] * lanes)), scalar)

    return Held(shape.element, [Part(part(lanes) if lanes else scalar, lanes) for _, lanes in shape.parts])


def packed(kind: str, scalars: Sequence[str]) -> str:
    return f"({kind}){{{', '.join(map(bare, scalars))}}}"


def locate(held: Held, lane: int) -> tuple[int, int]:
    """The part that has a lane, and the position there."""
    for number, part in enumerate(held.parts):
        if lane < part.lanes:
            return number, lane
        lane -= part.lanes
    raise IndexError(lane)


def picked(unit: Unit, held: Held, lanes: Sequence[int]) -> Part:
    """One part of these lanes."""
    places = [locate(held, lane) for lane in lanes]
    sources = [*dict.fromkeys(number for number, _ in places)]
    first, second = held.parts[sources[0]], held.parts[sources[-1]]
    if len(sources) == 1 and [at for _, at in places] == [*range(first.lanes)]:
        return first
    if len(sources) > 2 or first.lanes != second.lanes:
        half = len(lanes) // 2
        first, second = picked(unit, held, lanes[:half]), picked(unit, held, lanes[half:])
        order = [*range(len(lanes))]
    else:
        order = [at + first.lanes * sources.index(number) for number, at in places]
    kind, source = unit.type(held.element, len(lanes)), unit.type(held.element, first.lanes)
    names = "ab"[: 1 + (max(order) >= first.lanes)]

    def body() -> list[str]:
        one_by_one = packed(kind, [f"{names[at // first.lanes]}[{at % first.lanes}]" for at in order])
        shuffle = call("__builtin_shufflevector", "a", names[-1], *order)
        return ["#if HAS(__builtin_shufflevector)", f"return {shuffle};", "#else", f"return {one_by_one};", "#endif"]

    is_run = order == [*range(order[0], order[0] + len(order))]
    which = f"lanes{order[0]}to{order[-1]}" if is_run else f"shuffle{len(order)}x{zlib.crc32(repr(order).encode()):08x}"
    helper = unit.helper(kind, f"{which}_{source}", ", ".join(f"{source} {name}" for name in names), body)
    return Part(call(helper, *(first.text, second.text)[: len(names)]), len(lanes))


def gathered(unit: Unit, held: Held, lanes: Sequence[int], shape: Held) -> Held:
    parts, start = [], 0
    for _, size in shape.parts:
        parts.append(picked(unit, held, lanes[start : start + size]))
        start += size
    return Held(held.element, parts)


def regrouped(unit: Unit, held: Held, like: Held) -> Held:
    """The same value in other parts. Only a mask can have another element."""
    if not held.lanes:
        return held
    held = converted(unit, held, like.element, signed=True)
    if [part.lanes for part in held.parts] == [part.lanes for part in like.parts]:
        return held
    return gathered(unit, held, range(held.lanes), like)


def converted(unit: Unit, held: Held, element: Type, signed: bool) -> Held:
    """A narrow integer becomes a float by way of a wider one, as the processor does it."""
    have, want = bits_of(held.element), bits_of(element)
    if held.element is element:
        return held
    if isinstance(held.element, IntType) and isinstance(element, FloatType) and have < 32:
        held, signed = converted(unit, held, IntType(32), signed), True
    parts = gathered(unit, held, range(held.lanes), holding(unit, held.element, held.lanes, want)).parts
    return Held(element, [Part(call(_converter(unit, held.element, element, n, signed), x), n) for x, n in parts])


def _converter(unit: Unit, source: Type, target: Type, lanes: int, signed: bool) -> str:
    given, kind, read = unit.type(source, lanes), unit.type(target, lanes), unit.type(source, lanes, signed)

    def body() -> str | list[str]:
        have, want, expression = bits_of(source), bits_of(target), f"({read})x"
        if isinstance(source, IntType) and isinstance(target, IntType):
            steps = [bits for bits in (16, 32, 64) if min(have, want) < bits < max(have, want)]
            for bits in steps if have < want else reversed(steps):  # GCC takes a longer step lane by lane.
                expression = f"__builtin_convertvector({expression}, {unit.type(IntType(bits), lanes, signed)})"
        expression = f"__builtin_convertvector({expression}, {kind})"
        if not (instruction := _instruction(source, target, lanes, signed)):
            return expression
        features, statement = instruction
        condition = f"#if {''.join(f'defined(__{each}__) && ' for each in features.split())}__GNUC__ >= 12"
        return [condition, f"{kind} y;", statement, "return y;", "#else", f"return {expression};", "#endif"]

    return unit.helper(kind, f"{kind}_from_{read}", f"{given} x", body)


def _instruction(source: Type, target: Type, lanes: int, signed: bool) -> tuple[str, str] | None:
    """The x86 features and the one instruction for a conversion that GCC would make of several. Clang finds it."""
    have, want = bits_of(source), bits_of(target)
    sizes, letters = (have * lanes // 8, want * lanes // 8), {8: "b", 16: "w", 32: "d", 64: "q"}
    if min(sizes) < 4 or max(sizes) < 16 or have == want or max(have, want) > 64:
        return None
    feature = "AVX512BW" if max(sizes) == 64 else "AVX2"
    if isinstance(source, IntType) and isinstance(target, IntType):
        name = f"vpmov{('sx' if signed else 'zx') * (have < want)}{letters[have]}{letters[want]}"
        feature = "AVX512BW" if have > want else feature
    elif (have, want) == (32, 64) and isinstance(target, FloatType) and (signed or isinstance(source, FloatType)):
        name = "vcvtps2pd" if isinstance(source, FloatType) else "vcvtdq2pd"
    elif (have, want) == (64, 32) and isinstance(source, FloatType):
        name = "vcvtpd2ps"
    else:
        return None
    given, made = ("v" if size == 64 else "x" for size in sizes)
    features = f"x86_64 {feature}{' AVX512VL' * (feature == 'AVX512BW' and max(sizes) < 64)}"
    return features, f'__asm__("{name} {{%1, %0|%0, %1}}" : "={made}"(y) : "{given}"(x));'
