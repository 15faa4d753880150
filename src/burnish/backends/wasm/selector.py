"""Instruction selection: from a flat, legal function to one in the `wasm` dialect. Each op has a row in a table.

A value becomes *parts*. A pointer or an integer of up to 32 bits is an `i32`, extended by its sign unless it is an
`i1`. An `i128` is its low and its high word. A vector is as many `v128` as it fills, from the low lanes up, and the
lanes of a mask are all zeros or all ones, in the width of what made it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar

from burnish.backends.standalone import Sites
from burnish.backends.wasm.layout import Layout
from burnish.backends.wasm.legalize import is_packed
from burnish.backends.wasm.machine import Compute, Instruction, v128
from burnish.backends.wasm.opcodes import TESTS
from burnish.dialects import mem
from burnish.dialects.core import Const
from burnish.ir import (
    Block,
    Builder,
    FloatType,
    FunctionDefinition,
    IntType,
    InvalidIR,
    Op,
    Type,
    Value,
    VectorType,
    f32,
    f64,
    i1,
    i32,
    i64,
    i128,
)

Parts = Sequence[Value]
Operand = Value | float
Row = Callable[["Selector", Any], Value | Parts | None]
SomeRow = TypeVar("SomeRow", bound=Row)

SCALAR_ROWS: dict[type[Op], Row] = {}
WIDE_ROWS: dict[type[Op], Row] = {}  # These come first for an op on an `i128`,
VECTOR_ROWS: dict[type[Op], Row] = {}  # and these for one on a packed vector.

_SCALARS: dict[str, Type] = {"i32": i32, "i64": i64, "f32": f32, "f64": f64}
_LANES = {"i8x16": i32, "i16x8": i32, "i32x4": i32, "i64x2": i64, "f32x4": f32, "f64x2": f64}


def row(*kinds: type[Op], table: dict[type[Op], Row] = SCALAR_ROWS) -> Callable[[SomeRow], SomeRow]:
    def register(select: SomeRow) -> SomeRow:
        table.update(dict.fromkeys(kinds, select))
        return select

    return register


class Convention(Enum):
    ENTRY = "entry"  # It finds its arguments in the words, leaves its results there, and gives a status.
    CALLEE = "callee"  # The same, but it takes the depth of the call and its arguments as parameters.
    PLAIN = "plain"  # It cannot fail and does not recurse, so it takes and gives just its values.


@dataclass
class Unit:
    """What the functions of one module share."""

    layout: Layout
    max_depth: int
    sites: Sites = field(default_factory=Sites)
    wanted: dict[tuple[str, Convention], str] = field(default_factory=dict)

    def symbol(self, name: str, convention: Convention) -> str:
        """The name in the module of a function, which is then emitted too."""
        if (name, convention) not in self.wanted:
            symbol = name
            while symbol in self.wanted.values():
                symbol += "_"
            self.wanted[name, convention] = symbol
        return self.wanted[name, convention]


def default_width(kind: VectorType) -> int:
    """Of a lane. A mask has this one unless a comparison made it."""
    if kind.element is not i1:
        return int(kind.scalar.bits)
    return next((bits for bits in (64, 32, 16) if bits * kind.lanes <= 128), 8)


def part_types(kind: Type, width: int = 0) -> list[Type]:
    if isinstance(kind, VectorType):
        if is_packed(kind):
            return [v128] * -(-(width or default_width(kind)) * kind.lanes // 128)
        return part_types(kind.element) * kind.lanes
    if kind is mem.ptr or (isinstance(kind, IntType) and kind.bits <= 32):
        return [i32]
    if kind not in (i64, i128, f32, f64):
        raise InvalidIR(f"WebAssembly has no values of the type {kind}")
    return [i64, i64] if kind is i128 else [kind]


def made_by(value: Value, *mnemonics: str) -> Instruction | None:
    op = value.op
    return op if isinstance(op, Instruction) and op.mnemonic in mnemonics else None


class Selector(Builder):
    def __init__(self, unit: Unit, source: FunctionDefinition, convention: Convention) -> None:
        self.unit, self.source, self.convention = unit, source, convention
        self.function = FunctionDefinition(unit.symbol(source.name, convention))
        super().__init__(self.function.entry)
        self.parts: dict[Value, Parts] = {}
        self.blocks: dict[Block, Block] = {}
        self.widths: dict[Value, int] = {}  # Of the lanes of masks.
        self.frame: dict[Op, int] = {}  # Where each `mem.stack` lies, in the outermost call.
        self.frame_size = 0
        self.depth = self.number(0)
        self.exit: Block | None = None  # It takes the status, and makes the deferred calls.
        self.failures: dict[tuple[Any, ...], Block] = {}
        self._vectors: dict[bytes, Value] = {}

    def select(self, op: Op) -> None:
        self.location = op.location
        types = [value.type for value in (*op.operands, *op.results)]
        table = VECTOR_ROWS if any(map(is_packed, types)) else WIDE_ROWS if i128 in types else SCALAR_ROWS
        found = table.get(type(op)) or SCALAR_ROWS.get(type(op))
        if found is None:
            raise InvalidIR("has no form in WebAssembly", op)
        if (parts := found(self, op)) is not None:
            self.parts[op.result] = [parts] if isinstance(parts, Value) else parts

    def __getitem__(self, value: Value) -> Value:
        """Its only part."""
        return self.parts[value][0]

    def spread(self, values: Iterable[Value]) -> list[Value]:
        return [part for value in values for part in self.parts[value]]

    def width(self, value: Value) -> int:
        kind = value.type
        return self.widths.get(value) or default_width(kind) if is_packed(kind) and isinstance(kind, VectorType) else 0

    def types_of(self, values: Iterable[Value]) -> list[Type]:
        return [kind for value in values for kind in part_types(value.type, self.width(value))]

    def bind(self, values: Iterable[Value], parts: Iterable[Value]) -> None:
        rest = iter(parts)
        for value in values:
            self.parts[value] = [next(rest) for _ in self.types_of([value])]

    def number(self, number: float, kind: Type = i32) -> Value:
        held = float(number) if isinstance(kind, FloatType) else kind.scalar.wrap(number)
        return self.value(Const.create((), (kind,), (held,)))

    def vector(self, content: bytes) -> Value:
        """A constant. It is too long to write at each use, so it stands at the start."""
        content, entry = content.ljust(16, b"\0"), self.function.entry
        if content not in self._vectors:
            entry.insert(op := Compute("v128.const", (content,), (), types=[v128]), entry.first)
            self._vectors[content] = op.result
        return self._vectors[content]

    def __call__(self, mnemonic: str, *operands: Operand, lane: int | None = None, kind: Any = Compute) -> Value:
        """An instruction with one result. A number among the operands has the type that the mnemonic starts with."""
        prefix, _, name = mnemonic.partition(".")
        values = [
            each if isinstance(each, Value) else self.number(each, _SCALARS.get(prefix, i32)) for each in operands
        ]
        if prefix in _SCALARS:
            result = i32 if name in TESTS else _SCALARS[prefix]
        elif name.startswith("extract_lane"):
            result = _LANES[prefix]
        else:
            result = values[0].type if mnemonic == "select" else i32 if name in ("any_true", "bitmask") else v128
        return self.do(kind, mnemonic, () if lane is None else (lane,), values, [result])[0]

    def do(
        self, kind: type[Op], mnemonic: str, immediates: tuple[Any, ...], values: Parts, types: Sequence[Type] = ()
    ) -> list[Value]:
        return self.insert(kind.create(values, types, (mnemonic, immediates))).results

    def new_block(self, types: Iterable[Type] = (), name: str | None = None) -> Block:
        return self.function.body.append(Block(types, name))

    def low(self, word: Value) -> Value:
        """The low half of an `i64`."""
        if word.constant is not None:
            return self.number(word.constant)
        extension = made_by(word, "i64.extend_i32_s", "i64.extend_i32_u")
        return extension.operands[0] if extension else self("i32.wrap_i64", word)
