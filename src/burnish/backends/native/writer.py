"""Writing the LLVM text of one function. The rows that say what each op becomes are written against this."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from burnish.backends.native import layouts
from burnish.backends.native.failures import OVERFLOWED, Site
from burnish.backends.native.pieces import HASTY, PLAIN, Piece, Source
from burnish.declaring import dataclass, field
from burnish.dialects.checks import OVERFLOW, Point
from burnish.dialects.core import MAX_CALL_DEPTH
from burnish.dialects.floats import rounded
from burnish.dialects.flow import Loop
from burnish.dialects.heap import handle
from burnish.dialects.host import HostCall
from burnish.dialects.mem import Split, ptr
from burnish.ir import Block, FloatType, FunctionDefinition, IntType, InvalidIR, Module, Op, Type, Value, VectorType, i1
from burnish.passes.manager import PassContext

if TYPE_CHECKING:
    from burnish.passes.intervals import Intervals

# A row writes an op's instructions. It gives the text of the op's one result, or else binds the results itself.
Row = Callable[["Writer", Any], str | None]
SomeRow = TypeVar("SomeRow", bound=Row)
ROWS: dict[type[Op], Row] = {}
_RARE_ROWS = {"heap": "heap", "host": "foreign", "host_math": "host_math", "masked": "masks"}  # By dialect.

Edge = tuple[str, Sequence[str]]  # The label that control comes from, and the values that it brings.

CALL = ("ptr", "%call")  # The first argument of most support functions.
LIKELY = "!prof !0"
WITHOUT_EFFECT = "nounwind willreturn memory(none)"
LONG = 4000  # Past this many lines, LLVM's loop passes and its register allocator take far more than linear time.
LOOP_SIZE = 15  # What a loop costs LLVM beyond its instructions, in lines.
_FIXED_METADATA = (
    '!{!"branch_weights", i32 2000, i32 1}',
    '!{!"zones"}',
    '!{!"llvm.loop.align", i32 64}',
    "distinct !{!3, !2}",
)
_SYMBOL = re.compile(r"@([\w.]+)")


def row(*kinds: type[Op]) -> Callable[[SomeRow], SomeRow]:
    def register(emit: SomeRow) -> SomeRow:
        ROWS.update(dict.fromkeys(kinds, emit))
        return emit

    return register


def find_row(kind: type[Op]) -> Row | None:
    """The rows that few programs need are imported when one does."""
    if name := _RARE_ROWS.get(kind.__module__.rpartition(".")[2]):
        import_module(f"{__package__}.{name}")
    return ROWS.get(kind)


@cache
def spell(kind: Type) -> str:
    if isinstance(kind, VectorType):
        return f"<{kind.lanes} x {spell(kind.element)}>"
    if isinstance(kind, FloatType):
        return "double" if kind.bits == 64 else "float"
    if isinstance(kind, IntType) or kind is ptr:
        return repr(kind)
    if kind is handle:
        return "ptr"
    raise InvalidIR(f"the native backend has no type for {kind}")


def literal(number: Any, kind: Type) -> str:
    if isinstance(kind, VectorType):
        return f"splat ({spell(kind.element)} {literal(number, kind.element)})"
    if isinstance(kind, FloatType):
        return f"0x{struct.pack('>d', rounded(number, kind)).hex()}"
    return "null" if kind is ptr or kind is handle else str(int(number))


def aggregate(kinds: Sequence[Type]) -> str:
    return f"{{{', '.join(map(spell, kinds))}}}"


@dataclass(eq=False, repr=False)
class Unit:
    """What the functions of one program share."""

    module: Module
    context: PassContext
    function: FunctionDefinition  # The one being written.
    intervals: Intervals | None = None  # Its own, if they have been needed.
    pieces: list[Piece] = field(default_factory=list)
    declarations: dict[str, str] = field(default_factory=dict)
    imports: set[str] = field(default_factory=set)  # The support functions that it calls.
    sites: list[Site] = field(default_factory=list)
    host_calls: list[HostCall] = field(default_factory=list)
    callees: dict[tuple[str, bool], str] = field(default_factory=dict)  # Symbols, by name and purity.
    last_vector_loop: Op | None = None
    paces: dict[Op, Any] = field(default_factory=dict)  # See `pacing`.
    draws: bool = False  # Whether it works on the state of a random generator.
    _zones: dict[int, str] = field(default_factory=dict)
    _tables: dict[str, str] = field(default_factory=dict)

    def zone(self, zone: int) -> str:
        """A TBAA tag."""
        return self._zones.setdefault(zone, f"!{len(_FIXED_METADATA) + 2 * len(self._zones) + 1}")

    def aligned_loop(self) -> str:
        return "!3"

    def table(self, content: str) -> str:
        if content not in self._tables:
            name = self._tables[content] = f"table{len(self._tables)}"
            self.declarations[name] = f"@{name} = private unnamed_addr constant {content}, align 64"
        return f"@{self._tables[content]}"

    def source(self, entry: str) -> Source:
        nodes = list(_FIXED_METADATA)
        for zone in range(len(self._zones)):  # Zones are sibling types, so no two alias.
            nodes += f'!{{!"zone {zone}", !1, i64 0}}', f"!{{!{len(nodes)}, !{len(nodes)}, i64 0}}"
        metadata = "\n".join(f"!{number} = {content}" for number, content in enumerate(nodes))
        return Source(self.pieces, self.declarations, metadata, entry)


class Writer:
    """One function. Unless it is pure it has `%call`, a `layouts.Call`, and leaves through `leave` with a status."""

    def __init__(self, unit: Unit, symbol: str, slots: dict[int, range], depth: str = str(MAX_CALL_DEPTH)) -> None:
        self.unit = unit
        self.symbol = symbol
        self.slots = slots  # The cells of each slot, which start at `%cells`.
        self.depth = depth  # How much deeper calls may nest.
        self.effort = PLAIN
        self.is_pure = False
        self.loop_count = 0
        self.names: dict[Value, str] = {}
        self.allocas: list[str] = []
        self.lines: list[str] = []
        self.label = "start"
        self.cold: list[str] = []
        self.exits: list[Edge] = []
        self.labels: dict[Block, str] = {}
        self.edges: dict[Block, list[Edge]] = {}
        self.on_return: Callable[[list[Value]], None] = lambda values: None
        self.runs: dict[Op, list[Op]] = {}  # Those that become functions of their own, each under its first op.
        self.on_run: Callable[[Writer, list[Op]], None] = lambda out, run: None
        self.loop: Loop | None = None  # The innermost one around what is being written.
        self.outermost_loop = -1  # The line before which the outermost one starts.
        self.deciders: dict[Block, Value] = {}  # See `exits`.
        self.reciprocals: dict[Value, str] = {}
        self.vectorized: set[Op | None] = set()  # The loops already recorded as having vector instructions.
        self.guards = ""  # Whether those so far have passed, until that is tested.
        self.point: Point | None = None  # The latest one that is sure to have run.
        self.handovers: dict[Point, tuple[str, list[Edge]]] = {}  # The block in which each is handed over.
        self.places: dict[Value, int] = {}  # Where values are in `%shared`, which the inner functions read.
        self.has_inner = False
        self._shared_bytes = 0
        self._ends: dict[Op | Block | None, int] = {}  # The line before which each op's or block's values are defined.
        self._late: dict[int, list[str]] = {}  # What is to go before a line.
        self._innermost: dict[Op, bool] = {}
        self._count = 0

    def fresh(self, prefix: str = "%v") -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def __getitem__(self, value: Value) -> str:
        return self.names[value]

    def typed(self, value: Value) -> str:
        return f"{spell(value.type)} {self.names[value]}"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def let(self, instruction: str) -> str:
        self._count += 1
        self.lines.append(f"%v{self._count} = {instruction}")
        return f"%v{self._count}"

    def alloca(self, kind: str, alignment: int = 8) -> str:
        name = self.fresh()
        self.allocas.append(f"{name} = alloca {kind}, align {alignment}")
        return name

    def ops(self, block: Block) -> None:
        """Write all of a block but its terminator."""
        self._ends[block] = len(self.lines)
        self.write(block.first, block.last)

    def write(self, op: Op | None, stop: Op | None) -> None:
        """Write the ops of a block from one until another."""
        point, lines, ends = self.point, self.lines, self._ends
        while op is not None and op is not stop:
            if op in self.runs:
                self.on_run(self, self.runs[op])
                op = self.runs[op][-1]
            else:
                self.op(op)
                ends[op] = len(lines)
            op = op.next
        self.point = point

    def defined(self, ops: Sequence[Op]) -> None:
        self._ends.update(dict.fromkeys(ops, len(self.lines)))

    def entered(self) -> None:
        """The values from outside the function are defined by now."""
        self._ends[None] = len(self.lines)

    def place_for(self, value: Value) -> int:
        kind = value.type
        size = getattr(kind.scalar, "bits", 64) * (kind.lanes if isinstance(kind, VectorType) else 1)
        self.places[value] = self._shared_bytes
        self._shared_bytes += -(-size // 64) * layouts.WORD
        return self.places[value]

    @contextmanager
    def where_defined(self, value: Value) -> Iterator[None]:
        """Meanwhile, instructions go just after the definition of a value. They may not branch."""
        end = self._ends.get(value.op or value.block)
        lines, self.lines = self.lines, self._late.setdefault(self._ends[None] if end is None else end, [])
        yield
        self.lines = lines

    def is_fixed(self, value: Value) -> bool:
        """Whether it is defined outside all of the loops of this function that are being written."""
        return self._ends.get(value.op or value.block, 0) <= self.outermost_loop

    def share(self, value: Value) -> int:
        """Its place in `%shared`. It is stored just once, where it is defined, and then needs no register."""
        if value not in self.places:
            with self.where_defined(value):
                address = self.word("%shared", self.place_for(value) // layouts.WORD)
                self.do(f"store {self.typed(value)}, ptr {address}, align 8")
        return self.places[value]

    def op(self, op: Op) -> None:
        emit = ROWS.get(type(op)) or find_row(type(op))
        if emit is None:
            raise InvalidIR("the native backend cannot emit this", op)
        before = len(self.lines)
        text = emit(self, op)
        if text is not None:
            self.names[op.results[0]] = text
        if self.loop not in self.vectorized and len(self.lines) > before and _computes_vectors(op):
            self.vectorized.add(self.loop)
            self.unit.context.emitted("simd", self.loop or op, "vector-loop" if self.loop else "vector-code")

    def start(self, label: str) -> None:
        self.label = label
        self.lines.append(f"{label}:")

    def reserve(self) -> int:
        """A line to fill in later."""
        self.lines.append("")
        return len(self.lines) - 1

    def bind_fresh(self, values: Sequence[Value]) -> None:
        self.names.update({value: self.fresh() for value in values})

    def phis(self, values: Sequence[Value], edges: Sequence[Edge]) -> str:
        """The instructions that define `values` from what each edge brings."""
        return "\n".join(
            f"{self[value]} = {phi(spell(value.type), edges, index)}" for index, value in enumerate(values)
        )

    def edge(self, values: Sequence[Value]) -> Edge:
        return self.label, [self.names[value] for value in values]

    def either(self, kind: Type, likely: str, usual: Callable[[], str], rare: Callable[[], str]) -> str:
        """The value that one of two pieces of code computes."""
        first, second, join = self.fresh("b"), self.fresh("b"), self.fresh("b")
        self.do(f"br i1 {likely}, label %{first}, label %{second}, {LIKELY}")
        edges = []
        for label, compute in ((first, usual), (second, rare)):
            self.start(label)
            value = compute()
            edges.append((self.label, [value]))
            self.do(f"br label %{join}")
        self.start(join)
        return self.let(phi(spell(kind), edges, 0))

    def call(self, name: str, result: str, *arguments: tuple[str, object], attributes: str = "nounwind") -> str:
        """Call a function from outside the module. Each argument is a type and a value."""
        if name not in self.unit.declarations:
            parameters = ", ".join(kind for kind, _ in arguments)
            self.unit.declarations[name] = f"declare {result} @{name}({parameters}) {attributes}"
            if not name.startswith("llvm."):
                self.unit.imports.add(name)
        instruction = f"call {result} @{name}({', '.join(f'{kind} {value}' for kind, value in arguments)})"
        if result != "void":
            return self.let(instruction)
        self.do(instruction)
        return ""

    def intrinsic(self, name: str, kind: Type, *values: str, flag: bool = False) -> str:
        """Call an intrinsic whose operands and result have one type. `flag` adds a last operand that is false."""
        suffix = f"v{kind.lanes}{kind.element}" if isinstance(kind, VectorType) else repr(kind)
        arguments = [(spell(kind), value) for value in values] + [("i1", "false")] * flag
        return self.call(f"llvm.{name}.{suffix}", spell(kind), *arguments)

    def opaque(self, word: str) -> str:
        """The same `i64`, about which LLVM knows nothing. It costs no instruction."""
        return self.let(f'call i64 asm "", "=r,0"(i64 {word}) {WITHOUT_EFFECT}')

    def widened(self, word: str, extension: str = "zext") -> str:
        """An `i128`. LLVM would widen a division in the word's making too, and call a helper that may be missing."""
        return self.let(f"{extension} i64 {self.opaque(word)} to i128")

    def keep_branch(self) -> None:
        """Stop LLVM from merging this block into the one before it. It costs no instruction."""
        self.do('call void asm sideeffect "", ""() nounwind willreturn memory(inaccessiblemem: readwrite)')

    def branch_on(self, condition: str, choices: Sequence[tuple[Type, str, str]]) -> list[str]:
        """One of each pair, by a branch that stays one."""
        first, second, join = self.label, self.fresh("b"), self.fresh("b")
        self.do(f"br i1 {condition}, label %{join}, label %{second}")
        self.start(second)
        self.keep_branch()
        self.do(f"br label %{join}")
        self.start(join)
        return [self.let(f"phi {spell(kind)} [{a}, %{first}], [{b}, %{second}]") for kind, a, b in choices]

    def is_innermost(self, loop: Op) -> bool:
        if loop not in self._innermost:
            inner = (isinstance(op, Loop | Split) for op in loop.regions[0].walk())
            self._innermost[loop] = not any(inner)
        return self._innermost[loop]

    def word(self, base: str, index: int) -> str:
        return self.let(f"getelementptr i64, ptr {base}, i64 {index}") if index else base

    def store_words(self, base: str, values: Sequence[Value], first: int = 0) -> None:
        """Put each scalar at the start of a word of its own, an `i1` as a byte."""
        for index, value in enumerate(values, first):
            stored = f"i8 {self.let(f'zext i1 {self[value]} to i8')}" if value.type is i1 else self.typed(value)
            self.do(f"store {stored}, ptr {self.word(base, index)}")

    def load_words(self, base: str, values: Sequence[Value]) -> None:
        for index, value in enumerate(values):
            if value.users:
                loaded = self.let(
                    f"load {'i8' if value.type is i1 else spell(value.type)}, ptr {self.word(base, index)}"
                )
                self.names[value] = self.let(f"icmp ne i8 {loaded}, 0") if value.type is i1 else loaded

    def leave(self, status: object) -> None:
        self.exits.append((self.label, [str(status)]))
        self.do("br label %exit")

    def leave_unless(self, ok: str, status: object, details: Sequence[Value] = (), overflows: bool = False) -> None:
        """If the status may be that of an overflow, the way out is through the latest point."""
        passed, failed = self.fresh("b"), self.fresh("b")
        # Without that mark, `a or b` becomes two branches, of which the first may be anyone's guess.
        self.do(f"br i1 {ok}, label %{passed}, label %{failed}, {LIKELY}, !unpredictable !{{}}")
        hot, self.lines = self.lines, self.cold
        self.start(failed)
        self.store_words("%call", details, layouts.Call.details.offset // layouts.WORD)
        if overflows and self.point:
            label, edges = self.handovers.setdefault(self.point, (self.fresh("b"), []))
            edges.append((self.label, [str(status)]))
            self.do(f"br label %{label}")
        else:
            self.leave(status)
        self.lines = hot
        self.start(passed)

    def raise_unless(
        self, ok: str, op: Op, error: str | None, message: str = "", details: Sequence[Value] = ()
    ) -> None:
        if len(details) > layouts.MAX_DETAILS:
            raise InvalidIR("has too many details", op)
        kinds = "".join("d" if isinstance(value.type, FloatType) else "q" for value in details)
        self.unit.sites.append(Site(op.location, error, message, kinds))
        self.leave_unless(ok, len(self.unit.sites) + OVERFLOWED * (error == OVERFLOW), details, error == OVERFLOW)

    def propagate(self, status: str) -> None:
        self.leave_unless(self.let(f"icmp eq i64 {status}, {layouts.OK}"), status, overflows=True)

    def finish(self, result: str, parameters: Sequence[str], attributes: str = "") -> None:
        lines = self.lines
        for before, late in self._late.items():
            lines[before] = "\n".join([*late, lines[before]])
        if self.has_inner:
            self.allocas.append(f"%shared = alloca [{self._shared_bytes} x i8], align 8")
        body = "\n".join([*self.allocas, *lines, *self.cold])
        heading = f"{result} @{self.symbol}({', '.join(parameters)}) {attributes} nounwind"
        self.unit.declarations[self.symbol] = f"declare {heading}"
        uses, size = tuple(dict.fromkeys(_SYMBOL.findall(body))), body.count("\n") + LOOP_SIZE * (self.loop_count + 1)
        if size > LONG:  # If it has inner functions, they do the work, and it only moves their values.
            self.effort = HASTY if self.has_inner else PLAIN
        self.unit.pieces.append(Piece(self.symbol, f"{heading} {{\nstart:\n{body}\n}}", uses, self.effort, size))


def phi(kind: str, edges: Sequence[Edge], index: int) -> str:
    return f"phi {kind} {', '.join(f'[{values[index]}, %{label}]' for label, values in edges)}"


def _computes_vectors(op: Op) -> bool:
    values = op.results or op.operands
    return not op.regions and bool(values) and type(values[-1].type) is VectorType
