"""Text to IR. Malformed text raises `ParseError`, and so does IR that fails to verify, unless that is turned off.

It knows the standard dialects, and any other that has been imported. A value may be used before the line that defines
it, since blocks come in any order, but an op that does so must have its result type written.
"""

from __future__ import annotations

from typing import Any

from burnish.ir.core import Block, InvalidIR, Op, Region, Value
from burnish.ir.function import FunctionDefinition, Module
from burnish.ir.location import UNKNOWN
from burnish.ir.registry import OPS
from burnish.ir.text.literals import LiteralParser
from burnish.ir.text.printer import FORMAT_NAME, FORMAT_VERSION
from burnish.ir.text.tokens import END, NEWLINE
from burnish.ir.types import Type, i1
from burnish.ir.verify import verify

_AFTER_FIELDS = frozenset([NEWLINE, END, ":", "{", "}", "at"])

Edge = tuple[Block, list[Value]]


def parse_module(text: str, file: str = "<ir>", verified: bool = True, locate: bool = False) -> Module:
    """`file` names the text in errors. With `locate`, an op with no location gets its own place in the text."""
    parser = _Parser(text, file)
    try:
        module = parser.module()
        if verified:
            verify(module)
    except InvalidIR as error:
        parser.fail(str(error), parser.starts.get(error.op or error.place, 0))
    except RecursionError:
        parser.fail("this is nested too deeply")
    if locate:
        places = parser.places(set(parser.starts.values()))
        for op, start in parser.starts.items():
            if isinstance(op, Op) and op.location is UNKNOWN:
                op.location = places[start]
    return module


def parse_function(text: str, file: str = "<ir>", verified: bool = True) -> FunctionDefinition:
    """The first function of the text."""
    return parse_module(text, file, verified).main


class _Parser(LiteralParser):
    def __init__(self, text: str, file: str) -> None:
        super().__init__(text, file)
        self.starts: dict[Op | Block | Value | None, int] = {}  # What the verifier may find fault with.
        self.values: dict[str, Value] = {}
        self.labels: dict[str, Block] = {}
        self.awaited: dict[Value | Block, int] = {}  # Used but not yet defined, with the position of the first use.
        self.arrived: dict[Value, Value] = {}  # What each stand-in for a value that was awaited turned out to be.

    def module(self) -> Module:
        self.skip_newlines()
        if self.accept(FORMAT_NAME):
            self.version()
            self.skip_newlines()
        module = Module()
        while not module.functions or self.token != END:
            self.expect("func")
            start = self.position
            function = self.function()
            if function.name in module.functions:
                self.fail("this function is defined twice", start)
            module.add(function)
            self.skip_newlines()
        return module

    def version(self) -> None:
        token = self.token
        if not (token.isascii() and token.isdigit() and len(token) < 10 and int(token)):
            self.unexpected(f"a format version, such as {FORMAT_VERSION}")
        if int(token) > FORMAT_VERSION:
            self.fail(f"format version {token} needs a newer burnish: this one reads up to version {FORMAT_VERSION}")
        self.take()

    def function(self) -> FunctionDefinition:
        if not self.token.startswith("@") or self.token == "@":
            self.unexpected("a function's name, such as `@f`")
        name = self.token[1:]
        function = FunctionDefinition(self.string(name) if name[0] == '"' else name)
        self.starts[function.entry] = self.position
        self.take()
        self.values = {}
        self.arguments(function.entry)
        if self.accept("->"):
            function.result_types = self.types()
        self.expect("{")
        self.skip_newlines()
        while self.accept("alloc"):
            start = self.position
            function.allocations.append(self.declaration(None))
            self.starts[function.allocations[-1]] = start
            self.skip_newlines()
        self.region(function.body)
        for position in self.awaited.values():
            self.fail(f"`{self.tokens[position]}` is not defined", position)
        for user in {user: None for stand_in in self.arrived for user in stand_in.users}:
            for index, value in enumerate(user.operands):
                if value in self.arrived:
                    user.set_operand(index, self.arrived[value])
        self.arrived.clear()
        return function

    def name(self, token: str) -> str | None:
        """The name that a value or block is spelled with, less what the printer adds to tell it from others."""
        if token[1:2] == '"':
            return self.string(token[1 : token.rindex('"') + 1])  # type: ignore[no-any-return]
        name = token[1:].partition(".")[0]
        return None if not name or name.isdigit() else name

    def value_token(self) -> str:
        if self.token[:1] != "%" or self.token == "%":
            self.unexpected("a value, such as `%x`")
        return self.take()

    def use(self) -> Value:
        value = self.values.get(self.token)
        if value is None:
            value = self.values[self.token] = Value(i1)
            self.awaited[value] = self.position
            self.value_token()
        else:
            self.take()
        return value

    def define(self, position: int, value: Value) -> None:
        token = self.tokens[position]
        earlier = self.values.get(token)
        if earlier is not None:
            if self.awaited.pop(earlier, None) is None:
                self.fail(f"`{token}` is defined twice", position)
            self.arrived[earlier] = value
        self.values[token] = value

    def declaration(self, block: Block | None) -> Value:
        position, name = self.position, self.name(self.token) if self.token[:1] == "%" else None
        self.value_token()
        self.expect(":")
        value = Value(self.type(), None, block, name)
        self.define(position, value)
        return value

    def arguments(self, block: Block) -> None:
        self.expect("(")
        while not self.accept(")"):
            if block.arguments and not self.accept(","):
                self.unexpected("`,` or `)`")
            block.arguments.append(self.declaration(block))

    def region(self, region: Region) -> None:
        """What follows an opening brace, through the closing one. A function's region has its entry already."""
        outer, self.labels = self.labels, {}
        self.descend()
        self.skip_newlines()
        is_first = True
        while not self.accept("}"):
            if self.token[:1] == "^":
                self.label(region, is_first)
            else:
                block = region.blocks[-1] if region.blocks else region.append(Block())
                block.insert(self.op())
            if self.token != "}":
                self.expect(NEWLINE)
                self.skip_newlines()
            is_first = False
        for block in self.labels.values():
            if block in self.awaited:
                self.fail(f"this region has no block `{self.tokens[self.awaited[block]]}`", self.awaited[block])
        self.labels = outer
        self.nesting -= 1

    def label(self, region: Region, is_first: bool) -> None:
        is_function_entry = is_first and bool(region.blocks)
        block = self.labels.get(self.token)
        if block is None:
            block = self.labels[self.token] = region.entry if is_function_entry else Block()
        elif self.awaited.pop(block, None) is None:
            self.fail(f"`{self.token}` is defined twice")
        block.name = self.name(self.token)
        self.starts[block] = self.position
        self.take()
        if not is_function_entry:
            region.append(block)
            if self.token == "(":
                self.arguments(block)
        self.expect(":")

    def edge(self) -> Edge:
        block = self.labels.get(self.token)
        if block is None:
            block = self.labels[self.token] = Block()
            self.awaited[block] = self.position
        self.take()
        values: list[Value] = []
        if self.accept("("):
            while not self.accept(")"):
                if values and not self.accept(","):
                    self.unexpected("`,` or `)`")
                values.append(self.use())
        return block, values

    def op(self) -> Op:
        results: list[tuple[int, str | None]] = []
        if self.token[:1] == "%":
            while not results or self.accept(","):
                results.append((self.position, self.name(self.token) if self.token[:1] == "%" else None))
                self.value_token()
            self.expect("=")
        start = self.position
        kind = OPS.get(self.token) or self.look_further("op", OPS, "an op or `}`")
        self.take()
        operands, attrs, edges = self.fields(kind, start)
        if kind.result_count not in (None, len(results)):
            self.fail(f"{kind.name} gives {kind.result_count} result{'s' * (kind.result_count != 1)}", start)
        types = self.types() if self.accept(":") else self.inferred(kind, operands, attrs, start) if results else []
        if len(types) != len(results):
            self.fail("there must be one type for each result", start)
        location = self.location() if self.accept("at") else UNKNOWN
        op = kind.create(operands, types, attrs, location)
        if edges:
            op.successors, op.forwarded = [block for block, _ in edges], [len(values) for _, values in edges]
        self.starts[op] = start
        for region in op.regions:
            self.expect("{")
            self.region(region)
        for (position, name), result in zip(results, op.results):
            result.name = name
            self.define(position, result)
        return op

    def fields(self, kind: type[Op], start: int) -> tuple[list[Value], tuple[Any, ...], list[Edge]]:
        operands: list[Value] = []
        edges: list[Edge] = []
        attrs: dict[str, Any] = {}
        more = self.token not in _AFTER_FIELDS
        while more:
            sigil = self.token[:1]
            if sigil == "%":
                operands.append(self.use())
            elif sigil == "^":
                edges.append(self.edge())
            else:
                self.named_attribute(kind, attrs)
            more = self.accept(",")
        if self.token not in _AFTER_FIELDS:
            self.unexpected("`,` or the end of the line")
        for _, values in edges:
            operands += values
        declared = kind.schema.attributes
        if len(attrs) != len(declared):
            self.fail(f"{kind.name} needs `{next(field.name for field in declared if field.name not in attrs)}`", start)
        return operands, tuple([attrs[field.name] for field in declared]) if attrs else (), edges

    def named_attribute(self, kind: type[Op], attrs: dict[str, Any]) -> None:
        """One with no name is the first that has not been given yet."""
        start = self.position
        missing = [field.name for field in kind.schema.attributes if field.name not in attrs]
        name = None
        if self.tokens[start + 1] == "=":
            name = self.take()
            if name not in missing:
                self.fail(f"`{name}` is given twice" if name in attrs else f"{kind.name} has no `{name}`", start)
            self.take()
        value = self.attribute()
        if not missing:
            self.fail(f"{kind.name} takes no {'more ' * bool(attrs)}attributes", start)
        attrs[name or missing[0]] = value

    def inferred(self, kind: type[Op], operands: list[Value], attrs: tuple[Any, ...], start: int) -> list[Type]:
        for operand in operands if self.awaited else ():
            if operand in self.awaited:
                position = self.awaited[operand]
                self.fail(f"`{self.tokens[position]}` is not defined yet, so the result type must be written", position)
        try:
            return [kind.infer_type(operands, attrs)]
        except Exception:  # It says no with a TypeError, and on malformed operands may fail in any way.
            self.fail("the result type does not follow from the operands: write `: type` after them", start)
