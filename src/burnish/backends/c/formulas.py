"""The inline functions for arithmetic that C's operators lack, or leave undefined for some operands."""

from __future__ import annotations

from typing import NamedTuple

from burnish.backends.c import text
from burnish.backends.c.parts import bits_of
from burnish.backends.c.unit import Unit
from burnish.ir import FloatType, IntType, Type

# Each is over `a`, `b` and `c` of the type T, which is S when signed. A tuple is the lines of a body.
INTEGER: dict[str, str | tuple[str, ...]] = {
    "min": "({S})a < ({S})b ? a : b",
    "max": "({S})a > ({S})b ? a : b",
    "umin": "a < b ? a : b",
    "umax": "a > b ? a : b",
    "shl": "b < {bits} ? ({T})(a * 1u << b) : 0",
    "ushr": "b < {bits} ? ({T})(a >> b) : 0",
    "shr": "({T})(({S})a >> (b < {bits} ? b : {bits} - 1))",
    "udiv": "b ? ({T})(a / b) : 0",
    "umod": "b ? ({T})(a % b) : 0",
    "floordiv": (
        "const {T} sign = ({T})(({S})a >> ({bits} - 1));",
        "if (({S})b > 0) return ({T})(({T})(a ^ sign) / b) ^ sign; /* For a negative a, a // b is ~(~a // b). */",
        "if (({S})b >= -1) return ({T})(a * 1u * b);",
        "return ({T})(({S})a / ({S})b - (({S})a % ({S})b > 0));",
    ),
    "mod": (
        "const {T} sign = ({T})(({S})a >> ({bits} - 1));",
        "if (!__builtin_constant_p(b) && !UNLIKELY(a >= (({S})b > 0 ? b : 0))) return a; /* Division is slow. */",
        "if (({S})b > 0) return ({T})((({T})(a ^ sign) % b ^ sign) + (b & sign));",
        "if (({S})b >= -1) return 0;",
        "const {S} rest = ({S})(({S})a % ({S})b);",
        "return ({T})(rest > 0 ? rest + ({S})b : rest);",
    ),
    "popcount": "({T})__builtin_popcountll(a)",
    "bit_length": "a ? ({T})(64 - __builtin_clzll(a)) : 0",
}
WIDE = {
    "popcount": "({T})(__builtin_popcountll((uint64_t)a) + __builtin_popcountll((uint64_t)(a >> 64)))",
    "bit_length": "a >> 64 ? 128 - __builtin_clzll((uint64_t)(a >> 64)) : a ? 64 - __builtin_clzll((uint64_t)a) : 0",
}
# Over whole vectors, where U is the unsigned vector of the same size. The others go lane by lane.
VECTOR = {
    "select": "({T})(((({U})b ^ ({U})c) & a) ^ ({U})c)",
    "min": "{select}(({U})(({S})a < ({S})b), a, b)",
    "max": "{select}(({U})(({S})a > ({S})b), a, b)",
    "lesser": "{select}(({U})(a < b), a, b)",
    "greater": "{select}(({U})(a > b), a, b)",
    "umin": "{select}(({U})(a < b), a, b)",
    "umax": "{select}(({U})(a > b), a, b)",
    "shl": "(a << (b & ({bits} - 1))) & ({U})(b < {bits})",
    "ushr": "(a >> (b & ({bits} - 1))) & ({U})(b < {bits})",
    "shr": "({T})(({S})a >> ({S})((b | ({U})(b >= {bits})) & ({bits} - 1)))",
    "fabs": "({T})(({U})a & {magnitude})",
    "copysign": "({T})((({U})a & {magnitude}) | (({U})b & {sign}))",
}
_ARITY = {"popcount": 1, "bit_length": 1, "fabs": 1, "sqrt": 1, "fma": 3, "select": 3}
_EXTREMES = {"lesser": "min", "greater": "max"}  # Those of x86 give `b` for a NaN and for a tie, as these do.
_ROUNDINGS = {"rint": 8, "floor": 9, "ceil": 10, "trunc": 11}  # As x86 numbers them.


class Builtin(NamedTuple):
    """An instruction that a compiler would not find in a loop over lanes."""

    feature: str
    name: str
    arguments: str


def _builtins(name: str, bits: int, size: int) -> list[Builtin]:
    kind = "pd" if bits == 64 else "ps"
    wide = "256" * (size == 32)
    if name in _EXTREMES and size == 64:
        return [Builtin("AVX512F", f"{_EXTREMES[name]}{kind}512_mask", "a, b, a, -1, 4")]
    if name in _EXTREMES and size >= 16:
        return [Builtin("AVX" if wide else "SSE2", f"{_EXTREMES[name]}{kind}{wide}", "a, b")]
    if size == 64 and name in _ROUNDINGS:
        return [Builtin("AVX512F", f"rndscale{kind}_mask", f"a, {_ROUNDINGS[name]}, a, -1, 4")]
    if size == 64 and name == "sqrt":
        masked = Builtin("AVX512F", f"sqrt{kind}512_mask", "a, a, -1, 4")
        return [masked, Builtin("AVX512F", f"sqrt{kind}512", "a, 4")]
    if size == 64 and name == "fma":
        return [Builtin("AVX512F", f"vfmadd{kind}512_mask", "a, b, c, -1, 4")]
    if size in (16, 32) and name in _ROUNDINGS:
        return [Builtin("AVX" if wide else "SSE4_1", f"round{kind}{wide}", f"a, {_ROUNDINGS[name]}")]
    if size in (16, 32) and name == "sqrt":
        return [Builtin("AVX" if wide else "SSE2", f"sqrt{kind}{wide}", "a")]
    return [Builtin("FMA", f"vfmadd{kind}{wide}", "a, b, c")] if size in (16, 32) and name == "fma" else []


def _by_builtin(choices: list[Builtin], otherwise: list[str], template: str = "return {};") -> list[str]:
    lines = []
    for at, (feature, name, arguments) in enumerate(choices):
        lines.append(f"#{'el' * bool(at)}if defined(__{feature}__) && HAS(__builtin_ia32_{name})")
        lines.append(template.format(f"__builtin_ia32_{name}({arguments})"))
    return [*lines, "#else", *otherwise, "#endif"] if lines else otherwise


def formula(unit: Unit, name: str, element: Type, lanes: int = 0) -> str:
    """The function that computes this on one scalar or part. The first operand of "select" is a mask."""
    bits, is_float = bits_of(element), isinstance(element, FloatType)
    if is_float and not lanes:
        return f"__builtin_{name}{'f' * (bits == 32)}"
    kind, operands = unit.type(element, lanes), "abc"[: 1 if name in _ROUNDINGS else _ARITY.get(name, 2)]
    unsigned = unit.type(IntType(bits), lanes)

    def body() -> str | list[str]:
        words = {"T": kind, "S": unit.type(element, lanes, True), "U": unsigned, "bits": bits}
        if not lanes:
            found = WIDE.get(name, INTEGER[name]) if bits == 128 else INTEGER[name]
            return found.format(**words) if isinstance(found, str) else [line.format(**words) for line in found]
        if name in VECTOR:
            select = "{select}" in VECTOR[name] and formula(unit, "select", element, lanes)
            sign, magnitude = (text.literal(2 ** (bits - 1) - less, IntType(bits)) for less in (0, 1))
            expression = VECTOR[name].format(select=select, sign=sign, magnitude=magnitude, **words)
            choices = _builtins(name, bits, bits * lanes // 8)
            return _by_builtin(choices, [f"return {expression};"]) if choices else expression
        each = text.call(formula(unit, name, element), *(f"{operand}[i]" for operand in operands))
        loop = [f"for (int i = 0; i < {lanes}; i++) a[i] = {each};", "return a;"]
        return _by_builtin(_builtins(name, bits, bits * lanes // 8), loop)

    parameters = ", ".join(f"{unsigned if (name, each) == ('select', 'a') else kind} {each}" for each in operands)
    return unit.helper(kind, f"{name}_{unit.tag(element, lanes)}", parameters, body)


def any_lane(unit: Unit, element: Type, lanes: int) -> str:
    kind, size = unit.type(element, lanes), bits_of(element) * lanes // 8

    def body() -> list[str]:
        word = IntType(min(size * 8, 64))
        words = unit.type(word, size * 8 // word.bits)
        merged = [f"return ({' | '.join(f'(({words})a)[{at}]' for at in range(size * 8 // word.bits))}) != 0;"]
        scalar, choice = {
            16: ("char", Builtin("SSE2", "pmovmskb128", "(lanes)a")),
            32: ("char", Builtin("AVX2", "pmovmskb256", "(lanes)a")),
            64: ("int", Builtin("AVX512F", "cmpd512_mask", "(lanes)a, (lanes){0}, 4, -1")),
        }.get(size, ("", None))
        typedef = f"typedef {scalar} lanes __attribute__((vector_size({size})));"
        return _by_builtin([choice] if choice else [], merged, f"{typedef} return {{}} != 0;")

    return unit.helper("bool", f"any_{kind}", f"{kind} a", body)


def truncation(unit: Unit, source: Type, target: Type, lanes: int, signed: bool) -> str:
    """From a float to an integer. One out of range or NaN gives some integer, where C's cast is undefined."""
    given, kind, rounded = unit.type(source, lanes), unit.type(target, lanes), unit.type(target, lanes, signed)
    top = 2.0 ** (bits_of(target) - signed)
    low = f"a >= {text.literal(-top, source)}" if signed else f"a > {text.literal(-1.0, source)}"
    high = f"a < {text.literal(top, source)}"

    def body() -> str:
        if signed and not lanes:
            size = text.call(formula(unit, "fabs", source), "a")
            least = text.literal(2 ** (bits_of(target) - 1), target)
            return f"UNLIKELY(!({size} < {text.literal(top, source)})) ? {least} : ({kind})({rounded})a"
        if not lanes:
            return f"{low} && {high} ? ({kind})({rounded})a : 0"
        bits = unit.type(IntType(bits_of(source)), lanes)
        return f"({kind})__builtin_convertvector(({given})(({bits})a & ({bits})(({low}) & ({high}))), {rounded})"

    return unit.helper(kind, f"{unit.tag(target, lanes, signed)}_from_{unit.tag(source, lanes)}", f"{given} a", body)


def bitcast(unit: Unit, source: Type, target: Type) -> str:
    kind, lines = unit.type(target), ["memcpy(&bits, &a, sizeof bits);", "return bits;"]
    name = f"{unit.tag(source)}_as_{unit.tag(target)}"
    return unit.helper(kind, name, f"{unit.type(source)} a", lambda: [f"{kind} bits;", *lines])
