"""A whole module in the binary format, with a name section, and in the text format for people."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping
from ctypes import c_float
from dataclasses import dataclass, field
from itertools import groupby

from burnish.backends.wasm.encode import Body, Code
from burnish.backends.wasm.machine import v128
from burnish.backends.wasm.opcodes import OPCODES, signed, unsigned
from burnish.ir import Type, f32, f64, i32, i64

_HEADER = b"\0asm\1\0\0\0"
_TYPE_CODES: dict[Type, int] = {i32: 0x7F, i64: 0x7E, f32: 0x7D, f64: 0x7C, v128: 0x7B}
_CUSTOM, _TYPE, _FUNCTION, _MEMORY, _EXPORT, _CODE, _DATA = 0, 1, 3, 5, 7, 10, 11
_FUNCTION_TYPE, _NO_RESULT = b"\x60", b"\x40"
_MEMORY_COUNTS = {"memory.size": 1, "memory.grow": 1, "memory.fill": 1, "memory.copy": 2}


@dataclass
class Image:
    bodies: list[Body]
    exports: dict[str, str]  # The name of the function behind each. The memory is exported too, as "memory".
    pages: int
    most_pages: int
    data: dict[int, bytes]  # By address.
    custom: dict[str, bytes] = field(default_factory=dict)

    def code_section(self) -> bytes:
        numbers = self._numbers()
        return _vector(_sized(_body(body, numbers)) for body in self.bodies)

    def binary(self) -> bytes:
        numbers = self._numbers()
        signatures = [_FUNCTION_TYPE + _types(body.parameters) + _types(body.results) for body in self.bodies]
        types = list(dict.fromkeys(signatures))
        exports = [_name(name) + b"\0" + unsigned(numbers[body]) for name, body in self.exports.items()]
        names = _vector(unsigned(number) + _name(name) for name, number in numbers.items())
        places = {address: _instruction(("i32.const", i32.wrap(address)), {}) + OPCODES["end"] for address in self.data}
        sections = [
            (_TYPE, _vector(types)),
            (_FUNCTION, _vector(unsigned(types.index(each)) for each in signatures)),
            (_MEMORY, _vector([b"\1" + unsigned(self.pages) + unsigned(self.most_pages)])),
            (_EXPORT, _vector([*exports, _name("memory") + b"\2\0"])),
            (_CODE, self.code_section()),
            (_DATA, _vector(b"\0" + places[address] + _sized(content) for address, content in self.data.items())),
            (_CUSTOM, _name("name") + b"\1" + _sized(names)),
            *((_CUSTOM, _name(name) + content) for name, content in self.custom.items()),
        ]
        return _HEADER + b"".join(bytes([kind]) + _sized(content) for kind, content in sections)

    def text(self) -> str:
        lines = ["(module", f'  (memory (export "memory") {self.pages} {self.most_pages})']
        lines += [
            f'  (export "{_escaped(name.encode())}" (func {_symbol(body)}))' for name, body in self.exports.items()
        ]
        for body in self.bodies:
            lists = {"param": body.parameters, "result": body.results, "local": body.locals}
            heading = "".join(f" ({word} {' '.join(map(str, types))})" for word, types in lists.items() if types)
            lines.append(f"  (func {_symbol(body.name)}{heading}")
            depth = 2
            for code in body.code:
                depth -= code[0] in ("end", "else")
                lines.append("  " * min(depth, 40) + _spelled(code))
                depth += code[0] in ("block", "loop", "if", "else")
            lines.append("  )")
        lines += [f'  (data (i32.const {address}) "{_escaped(content)}")' for address, content in self.data.items()]
        return "\n".join([*lines, ")\n"])

    def _numbers(self) -> dict[str, int]:
        return {body.name: number for number, body in enumerate(self.bodies)}


def _sized(content: bytes) -> bytes:
    return unsigned(len(content)) + content


def _name(name: str) -> bytes:
    return _sized(name.encode())


def _vector(items: Iterable[bytes]) -> bytes:
    listed = list(items)
    return unsigned(len(listed)) + b"".join(listed)


def _types(types: Iterable[Type]) -> bytes:
    return _sized(bytes(_TYPE_CODES[each] for each in types))


def _body(body: Body, functions: Mapping[str, int]) -> bytes:
    runs = _vector(unsigned(len([*run])) + bytes([_TYPE_CODES[kind]]) for kind, run in groupby(body.locals))
    return runs + b"".join([_instruction(code, functions) for code in body.code]) + OPCODES["end"]


def _is_access(name: str) -> bool:
    return ".load" in name or ".store" in name


def _instruction(code: Code, functions: Mapping[str, int]) -> bytes:
    name, *immediates = code
    opcode = OPCODES[name]
    if not immediates:
        return opcode + (_NO_RESULT if name in ("block", "loop", "if") else bytes(_MEMORY_COUNTS.get(name, 0)))
    first = immediates[0]
    if name in ("i32.const", "i64.const"):
        return opcode + signed(first)
    if name in ("f32.const", "f64.const"):
        return opcode + (struct.pack("<d", first) if name == "f64.const" else struct.pack("<f", c_float(first).value))
    if isinstance(first, bytes):
        return opcode + first
    if name == "call":
        return opcode + unsigned(functions[first])
    # An access claims no alignment, and a table counts its labels without the last.
    heading = b"\0" if _is_access(name) else unsigned(len(immediates) - 1) if name == "br_table" else b""
    return opcode + heading + b"".join(map(unsigned, immediates))


def _escaped(content: bytes) -> str:
    return "".join(chr(byte) if bytes([byte]).isalnum() or byte in b"_." else f"\\{byte:02x}" for byte in content)


def _symbol(name: str) -> str:
    return "$" + _escaped(name.encode())


def _spelled(code: Code) -> str:
    name, *immediates = code
    if name == "call":
        immediates = [_symbol(immediates[0])]
    elif name == "v128.const":
        immediates = ["i64x2", *map(hex, struct.unpack("<2Q", immediates[0]))]
    elif name == "i8x16.shuffle":
        immediates = [*immediates[0]]
    elif _is_access(name):
        immediates[:1] = [*[f"offset={immediates[0]}"] * bool(immediates[0]), "align=1"]
    return " ".join(map(str, [name, *immediates]))
