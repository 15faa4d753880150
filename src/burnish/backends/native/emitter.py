"""Turn a lowered module into LLVM text: the kinds of function, and the ops that call them.

Every function but a pure one gives a status (see `layouts`). Main is `i64 main(call, words, cells)`: it reads its
parameters from `words` and leaves its results there. Its cells belong to the caller, who boxes the results before
releasing them. The text holds no address, so it means the same in any process.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.backends.cores import compiling_threads
from burnish.backends.native import control, layouts, memory, polling
from burnish.backends.native.failures import Site
from burnish.backends.native.frames import bind_parameters, clear_cells, count_cells, finish, open_frame
from burnish.backends.native.inner_functions import outline
from burnish.backends.native.pieces import HASTY, Source
from burnish.backends.native.writer import Unit, Writer, aggregate, row, spell
from burnish.declaring import NamedTuple
from burnish.dialects import core
from burnish.dialects.checks import OVERFLOW
from burnish.dialects.host import HostCall
from burnish.ir import FunctionDefinition, Module, Value
from burnish.passes import PassContext

MAIN = "burnish_main"


class Emitted(NamedTuple):
    source: Source
    imports: set[str]  # The support functions that it calls.
    sites: list[Site]
    host_calls: list[HostCall]
    word_count: int
    cell_count: int

    def compile(self) -> bytes:
        """The code, for `machine.load`."""
        return self.source.compile(compiling_threads())

    def assembly(self) -> str:
        return self.source.assembly()


def emit(module: Module, context: PassContext) -> Emitted:
    unit, main = Unit(module, context, module.main), module.main
    out = Writer(unit, MAIN, memory.plan_slots(main.blocks))
    word_count = len(main.parameters)

    def on_return(values: list[Value]) -> None:
        nonlocal word_count
        word_count = max(word_count, len(values))
        out.store_words("%words", values)
        out.leave(layouts.OK)

    out.on_return = on_return
    clear_cells(out)
    out.load_words("%words", main.parameters)
    polling.begin(out)
    if any(type(op) is core.Call for op in main.walk()):
        out.depth = _calls_allowed(out)
    if len(main.blocks) == 1 and outline(out, main.entry, is_main=True):
        out.effort = HASTY
    control.write_blocks(out, main.body)
    control.write_handovers(out)
    finish(out, ["ptr noalias %call", "ptr noalias %words", "ptr %cells"], releases=False)
    written = 0
    while written < len(unit.callees):
        (name, pure), symbol = list(unit.callees.items())[written]
        unit.function, unit.intervals = module.functions[name], None
        (_write_pure if pure else _write_callee)(unit, unit.function, symbol)
        written += 1
    return Emitted(unit.source(MAIN), unit.imports, unit.sites, unit.host_calls, word_count, count_cells(out))


def _calls_allowed(out: Writer) -> str:
    """How deep calls may nest. Code serves the recursion limits that the stack has room for, or those past that."""
    compiled_for = out.unit.context.target.recursion_limit
    if compiled_for is None:
        return str(core.MAX_CALL_DEPTH)
    out.unit.declarations["Py_GetRecursionLimit"] = "declare i32 @Py_GetRecursionLimit() nounwind"
    limit = out.let(f"sext i32 {out.let('call i32 @Py_GetRecursionLimit()')} to i64")
    has_room = compiled_for <= core.MAX_CALL_DEPTH
    out.leave_unless(out.let(f"icmp {'sle' if has_room else 'sgt'} i64 {limit}, {core.MAX_CALL_DEPTH}"), layouts.MISSED)
    return limit if has_room else str(core.MAX_CALL_DEPTH)


def _pack(out: Writer, values: Sequence[Value]) -> str:
    """One structure of these values, with its type."""
    kind, packed = aggregate([value.type for value in values]), "poison"
    for index, value in enumerate(values):
        packed = out.let(f"insertvalue {kind} {packed}, {out.typed(value)}, {index}")
    return f"{kind} {packed}"


def _unpack(out: Writer, packed: str, values: Sequence[Value]) -> None:
    kind = aggregate([value.type for value in values])
    for index, value in enumerate(values):
        out.names[value] = out.let(f"extractvalue {kind} {packed}, {index}")


def _fields(out: Writer, record: str, values: Sequence[Value]) -> list[tuple[Value, str]]:
    """Each value, with its address in a structure that holds them all."""
    kind = aggregate([value.type for value in values])
    addresses = [out.let(f"getelementptr {kind}, ptr {record}, i32 0, i32 {index}") for index in range(len(values))]
    return list(zip(values, addresses))


def _store_record(out: Writer, record: str, values: Sequence[Value]) -> None:
    for value, address in _fields(out, record, values):
        out.do(f"store {out.typed(value)}, ptr {address}, align 1")


def _load_record(out: Writer, record: str, values: Sequence[Value]) -> None:
    for value, address in _fields(out, record, values):
        out.names[value] = out.let(f"load {spell(value.type)}, ptr {address}, align 1")


def _write_pure(unit: Unit, function: FunctionDefinition, symbol: str) -> None:
    out = Writer(unit, symbol, {})
    out.is_pure = True
    parameters = bind_parameters(out, function.parameters)
    out.on_return = lambda values: out.do(f"ret {_pack(out, values)}")
    control.write_blocks(out, function.body)
    out.finish(aggregate(function.result_types), parameters, "willreturn memory(none)")


def _write_callee(unit: Unit, function: FunctionDefinition, symbol: str) -> None:
    out = Writer(unit, symbol, memory.plan_slots(function.blocks), "%depth")
    parameters = ["ptr %call", "ptr noalias %results", "i64 %depth", *bind_parameters(out, function.parameters)]

    def on_return(values: list[Value]) -> None:
        _store_record(out, "%results", values)
        out.leave(layouts.OK)

    out.on_return = on_return
    open_frame(out)
    if len(function.blocks) == 1:
        outline(out, function.entry)
    control.write_blocks(out, function.body)
    finish(out, parameters)


def _symbol(unit: Unit, op: core.Call) -> str:
    return unit.callees.setdefault((op.callee, isinstance(op, core.PureCall)), f"function{len(unit.callees)}")


@row(core.PureCall)
def pure_call(out: Writer, op: core.PureCall) -> None:
    kind = aggregate([result.type for result in op.results])
    packed = out.let(f"call {kind} @{_symbol(out.unit, op)}({', '.join(map(out.typed, op.operands))})")
    _unpack(out, packed, op.results)


@row(core.Call)
def call(out: Writer, op: core.Call) -> None:
    polling.before_call(out, op)
    depth = out.let(f"sub i64 {out.depth}, 1")
    shallow = out.let(f"icmp sgt i64 {depth}, 0")
    if (out.unit.context.target.recursion_limit or 0) > core.MAX_CALL_DEPTH:
        out.raise_unless(shallow, op, OVERFLOW, f"calls nest more than {core.MAX_CALL_DEPTH:,} deep")
    else:
        out.raise_unless(shallow, op, "RecursionError", core.TOO_DEEP)
    results = out.alloca(aggregate([result.type for result in op.results]))
    arguments = ", ".join(["ptr %call", f"ptr {results}", f"i64 {depth}", *map(out.typed, op.operands)])
    out.propagate(out.let(f"call i64 @{_symbol(out.unit, op)}({arguments})"))
    _load_record(out, results, op.results)
