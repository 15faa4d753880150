"""One C function as it is written: its statements, and the expression that stands for each value."""

from __future__ import annotations

import linecache
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple, TypeVar

from burnish.backends.c import text
from burnish.backends.c.parts import Held, Part, default_holding, regrouped, splat
from burnish.backends.c.text import bare, bracketed
from burnish.backends.c.unit import OWN_LINES, Unit
from burnish.dialects import flow, mem
from burnish.ir import UNKNOWN, Block, InvalidIR, Location, Op, Type, Value, VectorType, i1
from burnish.ir.interfaces import Pure

MAX_INLINED = 70  # Characters. A longer expression gets a variable.
MARGIN = " " * 108  # Each statement needs its own `#line`. Those that only repeat stand out of the reader's way.
MISSED = -1  # The status for a failed guard. Those of sites are positive.

Row = TypeVar("Row", bound=Callable[..., Any])
ROWS: dict[type[Op], Callable[[Writer, Any], str | Held | None]] = {}
_ASSIGNED = re.compile(r"\b\w+ = ")


def row(*kinds: type[Op]) -> Callable[[Row], Row]:
    """Say how these ops are written. A row gives the expression of the op's one result, or else binds its results."""

    def register(function: Row) -> Row:
        ROWS.update(dict.fromkeys(kinds, function))
        return function

    return register


class Line(NamedTuple):
    depth: int
    text: str
    location: Location
    declares: str | None


class Writer:
    def __init__(self, unit: Unit, symbol: str, depth: str = "0") -> None:
        self.unit, self.symbol = unit, symbol
        self.depth = depth  # Of calls.
        self.held: dict[Value, Held] = {}
        self.labels: dict[Block, str] = {}
        self.frame: list[str] = []  # Declarations that go first.
        self.deferred: list[str] = []
        self.parameters: list[str] = []
        self.leaves = False
        self.loop: Op | None = None
        self.on_return: Callable[[Sequence[Value]], None] = lambda values: None
        self.location = UNKNOWN
        self._lines: list[Line] = []
        self._indent = 1
        self._serial = count(1)
        self._unread: dict[Value, None] = {}  # Expressions that read memory and wait for their one user.
        self._vectorized: set[Op | None] = set()

    def fresh(self, name: str | None = None, letter: str = "v") -> str:
        """Only loop counters have the letter `k`. Those with a step of 1 are the only signed variables."""
        return f"{text.identifier(name).lower()}_{next(self._serial)}" if name else f"{letter}{next(self._serial)}"

    def do(self, statement: str, declares: str | None = None) -> None:
        self._lines.append(Line(self._indent, statement, self.location, declares))

    @contextmanager
    def braces(self, opening: str, closing: str = "}") -> Iterator[None]:
        self.do(opening)
        self._indent += 1
        yield
        self._indent -= 1
        if closing:
            self.do(closing)

    def let(self, type: str, expression: str, name: str | None = None, const: bool = True) -> str:
        variable = self.fresh(name)
        self.do(f"{'const ' * const}{type} {variable} = {bare(expression)};", variable)
        return variable

    def __getitem__(self, value: Value) -> str:
        """A scalar."""
        return self.get(value).parts[0].text

    def get(self, value: Value, like: Held | None = None) -> Held:
        """How a value is held, or else the value in the parts and the width of `like`."""
        if value.op and (value.op.is_constant or value.op.is_undefined):
            shape, number = like or default_holding(self.unit, value.type), value.constant or 0
            number = value.constant if isinstance(value.constant, float) else number
            is_mask = isinstance(value.type, VectorType) and value.type.scalar is i1
            self.unit.type(shape.element)
            return splat(self.unit, text.literal(-number if is_mask else number, shape.element), shape)
        return regrouped(self.unit, self.held[value], like) if like else self.held[value]

    def signed(self, value: Value) -> str:
        if value.constant is not None and abs(value.constant) < 2**63:
            return bracketed(str(int(value.constant)))
        if index := re.fullmatch(r"\(\(uint64_t\)(k\d+)\)", self[value]):
            return index[1]
        return f"({self.unit.type(value.type, signed=True)}){self[value]}"

    def texts(self, values: Sequence[Value]) -> list[str]:
        """As functions pass them."""
        return [part.text for value in values for part in self.get(value, default_holding(self.unit, value.type)).parts]

    def types(self, types: Sequence[Type]) -> list[str]:
        shapes = [default_holding(self.unit, kind) for kind in types]
        return [self.unit.type(shape.element, part.lanes) for shape in shapes for part in shape.parts]

    def _variables(self, value: Value, shape: Held, declare: Callable[[str, Part], str]) -> None:
        parts = [Part(declare(self.unit.type(shape.element, part.lanes), part), part.lanes) for part in shape.parts]
        self.held[value] = Held(shape.element, parts)

    def take(self, values: Sequence[Value]) -> list[str]:
        """Make values the function's parameters, and give their declarations."""
        declarations = []

        def declare(type: str, name: str | None) -> str:
            self.parameters.append(self.fresh(name))
            declarations.append(f"{type} {self.parameters[-1]}")
            return self.parameters[-1]

        for value in values:
            self._variables(value, default_holding(self.unit, value.type), lambda t, _, v=value: declare(t, v.name))  # type: ignore[misc]
        return declarations

    def declare(self, value: Value, shape: Held | None = None, initial: Value | None = None) -> None:
        """Give a value variables that can be assigned to."""
        shape = shape or default_holding(self.unit, value.type)
        zeros = shape._replace(parts=[Part("{0}" if part.lanes else "0", part.lanes) for part in shape.parts])
        start = self.get(initial, shape) if initial else zeros
        self._variables(value, start, lambda type, part: self.let(type, part.text, value.name, const=False))

    def settle(self, value: Value, held: Held) -> None:
        """Work a value out here."""
        self._variables(value, held, lambda type, part: self.let(type, part.text, value.name))

    def assign(self, targets: Sequence[Value], sources: Sequence[Value]) -> None:
        """All at once, since a source may read a target."""
        moves = []
        for target, source in zip(targets, sources, strict=True):
            to = self.held[target]
            pairs = zip(to.parts, self.get(source, to).parts)
            moves += [(a.text, b.text, self.unit.type(to.element, a.lanes)) for a, b in pairs if a.text != b.text]
        written: set[str] = set()
        for at, (variable, expression, type) in enumerate(moves):
            if written.intersection(text.IDENTIFIER.findall(expression)):
                moves[at] = variable, self.let(type, expression), type
            written.add(variable)
        for variable, expression, _ in moves:
            self.do(f"{variable} = {bare(expression)};")

    def leave_if(self, condition: str, status: object, *statements: str, why: str = "") -> None:
        self.leaves, leave = True, f"LEAVE({status});"
        action = f"{{ {' '.join([*statements, leave])} }}" if statements else leave
        test = "" if condition == "true" else f"if ({text.call('UNLIKELY', condition)}) "
        self.do(f"{test}{action}{f' /* {text.remark(why)} */' * bool(why)}")

    def ops(self, block: Block) -> None:
        """Write all but the terminator."""
        for op in block:
            if op is not block.last:
                self.op(op)
        self.location = block.terminator.location if block.terminator.location.line else self.location
        self._read_before(block.terminator)

    def _read_before(self, op: Op) -> None:
        for value in self._unread:
            if op.regions or op not in value.users or op is op.parent.last:  # type: ignore[union-attr]
                self.settle(value, self.held[value])
        self._unread.clear()

    def op(self, op: Op) -> None:
        if op.is_constant or op.is_undefined:
            return
        if type(op) not in ROWS:
            raise InvalidIR("has no form in C", op)
        self.location = op.location if op.location.line else self.location
        is_plain = isinstance(op, Pure | mem.Load)
        if not is_plain:
            self._read_before(op)
        reads = isinstance(op, mem.Load) or any(value in self._unread for value in op.operands)
        for value in op.operands:
            self._unread.pop(value, None)
        found = ROWS[type(op)](self, op)
        if found is not None:
            held = Held(op.result.type, [Part(found, 0)]) if isinstance(found, str) else found
            if is_plain and _can_wait(op, held):
                self.held[op.result] = held._replace(parts=[Part(bracketed(a), n) for a, n in held.parts])
                self._unread.update({op.result: None} if reads else {})
            else:
                self.settle(op.result, held)
        values = op.results or op.operands
        if self.loop not in self._vectorized and not op.regions and values and type(values[-1].type) is VectorType:
            self._vectorized.add(self.loop)
            self.unit.context.emitted("simd", self.loop or op, "vector-loop" if self.loop else "vector-code")

    def finish(self, heading: str, fallible: bool) -> None:
        self.location = UNKNOWN
        if self.leaves:
            self._lines.append(Line(0, "leave:", UNKNOWN, None))
        for statement in reversed(self.deferred):
            self.do(statement)
        if fallible:
            self.do("return status;")
        body = "\n".join(line.text for line in self._lines)
        reads = Counter(text.IDENTIFIER.findall(_ASSIGNED.sub("", re.sub(r"/\*.*", "", body))))
        unused = " ".join(f"(void){name};" for name in self.parameters if not reads[name])
        top = [*["int status = 0;"] * fallible, *self.frame, *[unused] * bool(unused)]
        lines = [f"{heading} {{", *(f"    {line}" for line in top), *self._numbered(reads), "}"]
        self.unit.prototypes.append(f"{heading};")
        self.unit.functions.append("\n".join(lines))

    def _numbered(self, reads: Counter[str]) -> Iterator[str]:
        """The statements, each under the line of Python that it comes from."""
        shown: tuple[str, int] | None = None
        for depth, statement, location, declares in self._lines:
            indent, place = "    " * min(depth, 20), (location.file, location.line)
            if location.line and statement[0] != "}":
                if place != shown and (source := linecache.getline(*place).strip()):
                    yield f"{indent}/* {text.remark(source[:100])} */"
                is_new_file = not shown or shown[0] != location.file
                file = f" {text.string(os.path.basename(location.file))}" * is_new_file
                yield f"{MARGIN * (place == shown)}#line {location.line}{file}"
                shown = place
            yield f"{indent}{statement}{f' (void){declares};' * bool(declares and not reads[declares])}"
        if shown:
            yield OWN_LINES


def _can_wait(op: Op, held: Held) -> bool:
    """Whether an expression can be written where it is used: once, and on the same line of Python."""
    if sum(op.result.users.values()) != 1 or op.result.name or max(len(part.text) for part in held.parts) > MAX_INLINED:
        return False
    (user,) = op.result.users
    return user.parent is op.parent and not isinstance(user, flow.Loop) and user.location.line in (op.location.line, 0)
