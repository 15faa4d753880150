"""The instructions that the emitter uses, by their names in the text format (WebAssembly 2.0, section 5.4)."""

from __future__ import annotations

SIMD_PREFIX, OTHER_PREFIX = 0xFD, 0xFC

_INT_TESTS = "eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u"
_FLOAT_TESTS = "eq ne lt gt le ge"
_INT_ARITHMETIC = "clz ctz popcnt add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u rotl rotr"
_FLOAT_ARITHMETIC = "abs neg ceil floor trunc nearest sqrt add sub mul div min max copysign"
_EXTREMES = "min_s min_u max_s max_u"


def _of(kind: str, names: str) -> str:
    return " ".join(name if name == "-" else f"{kind}.{name}" for name in names.split())


def _extensions(kind: str, source: str) -> str:
    return " ".join(f"{kind}.extend_{half}_{source}_{sign}" for sign in "su" for half in ("low", "high"))


def _saturating(kind: str) -> str:
    return " ".join(f"{kind}.trunc_sat_{source}_{sign}" for source in ("f32", "f64") for sign in "su")


# Each run gives the code of its first instruction, and those that follow it. A dash skips a code.
_PLAIN = {
    0x00: "unreachable - block loop if else",
    0x0B: "end br br_if br_table return call",
    0x1A: "drop select",
    0x20: "local.get local.set local.tee",
    0x28: "i32.load i64.load f32.load f64.load i32.load8_s i32.load8_u i32.load16_s i32.load16_u",
    0x30: _of("i64", "load8_s load8_u load16_s load16_u load32_s load32_u"),
    0x36: "i32.store i64.store f32.store f64.store i32.store8 i32.store16 i64.store8 i64.store16 i64.store32",
    0x3F: "memory.size memory.grow i32.const i64.const f32.const f64.const",
    0x45: _of("i32", f"eqz {_INT_TESTS}"),
    0x50: _of("i64", f"eqz {_INT_TESTS}"),
    0x5B: _of("f32", _FLOAT_TESTS),
    0x61: _of("f64", _FLOAT_TESTS),
    0x67: _of("i32", _INT_ARITHMETIC),
    0x79: _of("i64", _INT_ARITHMETIC),
    0x8B: _of("f32", _FLOAT_ARITHMETIC),
    0x99: _of("f64", _FLOAT_ARITHMETIC),
    0xA7: "i32.wrap_i64 - - - - i64.extend_i32_s i64.extend_i32_u",
    0xB2: _of("f32", "convert_i32_s convert_i32_u convert_i64_s convert_i64_u demote_f64"),
    0xB7: _of("f64", "convert_i32_s convert_i32_u convert_i64_s convert_i64_u promote_f32"),
    0xBC: "i32.reinterpret_f32 i64.reinterpret_f64 f32.reinterpret_i32 f64.reinterpret_i64",
    0xC0: "i32.extend8_s i32.extend16_s",
}
_OTHER = {0: _saturating("i32"), 4: _saturating("i64"), 10: "memory.copy memory.fill"}
_SIMD = {
    0: _of("v128", "load - - - - - - load8_splat load16_splat load32_splat load64_splat store const"),
    13: "i8x16.shuffle - i8x16.splat i16x8.splat i32x4.splat i64x2.splat f32x4.splat f64x2.splat",
    21: _of("i8x16", "extract_lane_s extract_lane_u replace_lane"),
    24: _of("i16x8", "extract_lane_s extract_lane_u replace_lane"),
    27: " ".join(_of(shape, "extract_lane replace_lane") for shape in ("i32x4", "i64x2", "f32x4", "f64x2")),
    35: " ".join(_of(shape, _INT_TESTS) for shape in ("i8x16", "i16x8", "i32x4")),
    65: " ".join(_of(shape, _FLOAT_TESTS) for shape in ("f32x4", "f64x2")),
    77: _of("v128", "not and andnot or xor bitselect any_true load8_lane load16_lane load32_lane load64_lane"),
    88: _of("v128", "store8_lane store16_lane store32_lane store64_lane load32_zero load64_zero"),
    94: "f32x4.demote_f64x2_zero f64x2.promote_low_f32x4 " + _of("i8x16", "abs neg popcnt - bitmask narrow_i16x8_s"),
    103: _of("f32x4", "ceil floor trunc nearest"),
    107: _of("i8x16", "shl shr_s shr_u add - - sub"),
    116: f"f64x2.ceil f64x2.floor {_of('i8x16', _EXTREMES)} f64x2.trunc",
    129: _of("i16x8", "neg - - bitmask"),
    135: f"{_extensions('i16x8', 'i8x16')} {_of('i16x8', 'shl shr_s shr_u add - - sub - -')} f64x2.nearest",
    149: _of("i16x8", f"mul {_EXTREMES}"),
    161: _of("i32x4", "neg - - bitmask"),
    167: f"{_extensions('i32x4', 'i16x8')} {_of('i32x4', f'shl shr_s shr_u add - - sub - - - mul {_EXTREMES}')}",
    193: _of("i64x2", "neg - - bitmask"),
    199: f"{_extensions('i64x2', 'i32x4')} {_of('i64x2', 'shl shr_s shr_u add - - sub - - - mul')}",
    214: _of("i64x2", "eq ne lt_s gt_s le_s ge_s"),
    224: " ".join(_of(shape, "abs neg - sqrt add sub mul div min max pmin pmax") for shape in ("f32x4", "f64x2")),
    248: "i32x4.trunc_sat_f32x4_s i32x4.trunc_sat_f32x4_u f32x4.convert_i32x4_s f32x4.convert_i32x4_u",
    252: "i32x4.trunc_sat_f64x2_s_zero i32x4.trunc_sat_f64x2_u_zero",
    254: "f64x2.convert_low_i32x4_s f64x2.convert_low_i32x4_u",
}


def unsigned(number: int) -> bytes:
    """In LEB128."""
    written = bytearray()
    while number >= 0x80:
        written.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*written, number])


def signed(number: int) -> bytes:
    written = bytearray()
    while not -0x40 <= number < 0x40:
        written.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*written, number & 0x7F])


OPCODES = {
    name: bytes([code]) if prefix is None else bytes([prefix]) + unsigned(code)
    for prefix, runs in ((None, _PLAIN), (OTHER_PREFIX, _OTHER), (SIMD_PREFIX, _SIMD))
    for first, names in runs.items()
    for code, name in enumerate(names.split(), first)
    if name != "-"
}
TESTS = frozenset(f"eqz {_INT_TESTS} {_FLOAT_TESTS} any_true bitmask".split())  # Of scalars, these give an i32.
