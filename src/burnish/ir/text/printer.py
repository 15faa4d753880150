"""IR to text that parses back to an identical function. It also prints IR that would not verify.

A value or block with no name gets a number, and a repeated name gets a suffix such as `.1`. The parser drops both.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache
from math import copysign
from typing import Any

from burnish.ir.core import Block, Op, Region, Value
from burnish.ir.fields import operand, operands
from burnish.ir.function import FunctionDefinition, Module
from burnish.ir.location import UNKNOWN, Location
from burnish.ir.types import FloatType, IntType, Type

FORMAT_NAME, FORMAT_VERSION = "burnish-ir", 1

_is_plain = re.compile(r"[A-Za-z_][A-Za-z0-9_]*").fullmatch
_is_plain_function = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*").fullmatch


Locations = bool | Callable[[Location], bool]  # Whether to print each op's, or a test of which.


def print_module(module: Module, locations: Locations = False) -> str:
    return _print(module, locations)


def print_function(function: FunctionDefinition, locations: Locations = False) -> str:
    """The text of a module that holds only this function."""
    return _print([function], locations)


def _print(functions: Iterable[FunctionDefinition], locations: Locations) -> str:
    parts = [
        f"{FORMAT_NAME} {FORMAT_VERSION}",
        *(FunctionPrinter(locations).function(function) for function in functions),
    ]
    return "\n\n".join(parts) + "\n"


@cache
def print_type(kind: Type) -> str:
    if type(kind) in (IntType, FloatType):
        return repr(kind)
    return f"{kind.name}<{', '.join(map(print_attribute, kind.parameters))}>" if kind.parameters else kind.name


def _print_type_of(value: Value) -> str:
    return print_type(value.type)


def print_attribute(value: Any) -> str:
    if type(value) is int:
        return str(value)
    if isinstance(value, float):
        return "-nan" if value != value and copysign(1, value) < 0 else repr(float(value))
    if isinstance(value, str):
        return _quoted(repr(str(value)))
    if isinstance(value, Type):
        return print_type(value)
    if isinstance(value, tuple):
        return f"({', '.join(map(print_attribute, value))}{',' * (len(value) == 1)})"
    if isinstance(value, complex):
        return f"complex({print_attribute(value.real)}, {print_attribute(value.imag)})"
    if isinstance(value, bytes):
        return "b" + _quoted(repr(value)[1:])
    return "..." if value is ... else repr(value)


def _quoted(literal: str) -> str:
    """One of Python's string literals, always in double quotes."""
    return literal if literal[0] == '"' else '"' + literal[1:-1].replace('"', '\\"') + '"'


def _location(location: Location) -> str:
    places = []
    place: Location | None = location
    while place:
        places.append(print_attribute(place[:5]))
        place = place.caller
    return " at " + " from ".join(places)


class _Names(dict[Any, str]):
    """Spells each value, or each block, differently from the others."""

    __slots__ = ("counts", "sigil", "unnamed")

    def __init__(self, sigil: str) -> None:
        self.sigil = sigil
        self.unnamed = 0
        self.counts: dict[str, int] = {}

    def __missing__(self, thing: Value | Block) -> str:
        name = thing.name
        if name is None:
            text = self[thing] = f"{self.sigil}{self.unnamed}"
            self.unnamed += 1
            return text
        count = self.counts[name] = self.counts.get(name, -1) + 1
        text = f"{self.sigil}{name if _is_plain(name) else print_attribute(name)}{f'.{count}' if count else ''}"
        self[thing] = text
        return text


@cache
def _attribute_position(kind: type[Op]) -> int | None:
    """How many operands go before an op's only attribute. None stands for all of them."""
    fields = kind.schema.fields
    before = fields[: fields.index(kind.schema.attributes[0])]
    if any(isinstance(field, operands) for field in before):
        return None
    return sum(isinstance(field, operand) for field in before)


class FunctionPrinter:
    """Prints one function, or its parts in the order of the text."""

    def __init__(self, locations: Locations = False) -> None:
        self.locations = locations
        self.values = _Names("%")
        self.spell = self.values.__getitem__
        self.labels = _Names("^")
        self.defined: set[Value] = set()
        self.lines: list[str] = []

    def function(self, function: FunctionDefinition) -> str:
        self.lines.append(f"{self.heading(function)} {{")
        self.lines.extend(f"  alloc {self.declare([allocation])}" for allocation in function.allocations)
        self.region(function.body, "")
        return "\n".join([*self.lines, "}"])

    def heading(self, function: FunctionDefinition) -> str:
        name = function.name if _is_plain_function(function.name) else print_attribute(function.name)
        results = f" -> {', '.join(map(print_type, function.result_types))}" if function.result_types else ""
        return f"func @{name}({self.declare(function.parameters)}){results}"

    def declare(self, values: list[Value]) -> str:
        self.defined.update(values)
        return ", ".join([f"{self.values[value]}: {print_type(value.type)}" for value in values])

    def label(self, block: Block, region: Region) -> str:
        """The line that opens a block, or nothing if it needs none."""
        is_entry = block is region.blocks[0]
        arguments = f"({self.declare(block.arguments)})" if block.arguments and (region.parent or not is_entry) else ""
        if not is_entry or block.name is not None:
            return f"{self.labels[block]}{arguments}:"
        return f"^{arguments}:" if arguments or block.first is None else ""

    def region(self, region: Region, indent: str) -> None:
        lines, inner = self.lines, indent + "  "
        for block in region.blocks:
            if label := self.label(block, region):
                lines.append(indent + label)
            op = block.first
            while op is not None:
                line = self.op(op)
                for nested in op.regions:
                    lines.append(f"{inner}{line} {{")
                    self.region(nested, inner)
                    line = "}"
                lines.append(inner + line)
                self.defined.update(op.results)
                op = op.next

    def op(self, op: Op) -> str:
        """All that comes before its regions."""
        values, results = self.values, op.results
        items = [*map(self.spell, op.operands)]
        if op.attrs or op.successors:
            items = self.fields(op, items)
        line = f"{op.name} {', '.join(items)}" if items else op.name
        if len(results) == 1:
            if op.infers and self.infers_type(op):
                line = f"{values[results[0]]} = {line}"
            else:
                line = f"{values[results[0]]} = {line} : {print_type(results[0].type)}"
        elif results:
            line = f"{', '.join(map(self.spell, results))} = {line} : {', '.join(map(_print_type_of, results))}"
        if self.locations and op.location != UNKNOWN and (self.locations is True or self.locations(op.location)):
            line += _location(op.location)
        return line

    def fields(self, op: Op, items: list[str]) -> list[str]:
        """Operands, attributes, then successors. A lone attribute has no name, and stands where it was declared."""
        edges: list[str] = []
        if op.successors:
            for block, count in zip(reversed(op.successors), reversed(op.forwarded)):
                edges.append(self.labels[block] + (f"({', '.join(items[-count:])})" if count else ""))
                del items[len(items) - count :]
        attributes = op.schema.attributes
        if len(attributes) == len(op.attrs) == 1:
            position = _attribute_position(type(op))
            items.insert(len(items) if position is None else position, print_attribute(op.attrs[0]))
        elif attributes:
            items += [f"{field.name}={print_attribute(value)}" for field, value in zip(attributes, op.attrs)]
        return items + edges[::-1] if edges else items

    def infers_type(self, op: Op) -> bool:
        """Whether the parser, which has seen only the text so far, can work out the result's type."""
        if not self.defined.issuperset(op.operands):
            return False
        try:
            return op.infer_type(op.operands, op.attrs) is op.results[0].type
        except Exception:  # It says no with a TypeError, and on malformed operands may fail in any way.
            return False
