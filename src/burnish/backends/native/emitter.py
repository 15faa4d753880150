"""Turn a lowered module into LLVM text: the kinds of function, and the ops that call them.

Every function but a pure one gives a status (see `layouts`). Main is `i64 main(call, words, cells)`: it reads its
parameters from `words` and leaves its results there. Its cells belong to the caller, who boxes the results before
releasing them. The text holds no address, so it means the same in any process.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from burnish.backends.cores import thread_count
from burnish.backends.native import arithmetic, control, division, foreign, host_math, layouts, masks, memory, polling
from burnish.backends.native.failures import Site
from burnish.backends.native.outlining import Outline, inputs_of, results_of
from burnish.backends.native.pieces import HASTY, Source
from burnish.backends.native.writer import Unit, Writer, aggregate, phi, row, spell
from burnish.declaring import NamedTuple
from burnish.dialects import core, flow, mem, vectors
from burnish.dialects.checks import OVERFLOW
from burnish.dialects.host import HostCall
from burnish.ir import Block, FunctionDefinition, Module, Op, Value
from burnish.passes import PassContext, free_values

__all__ = [
    "MAIN",
    "Emitted",
    "arithmetic",
    "division",
    "emit",
    "foreign",
    "host_math",
    "masks",
]  # Importing these modules registers their rows.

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
        try:
            threads = thread_count()
        except ValueError:  # The pool reports a bad setting, if it is ever needed.
            threads = 1
        return self.source.compile(threads)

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
    _clear_cells(out)
    out.load_words("%words", main.parameters)
    polling.begin(out)
    if any(type(op) is core.Call for op in main.walk()):
        out.depth = _calls_allowed(out)
    if len(main.blocks) == 1 and _outline(out, main.entry, is_main=True):
        out.effort = HASTY
    control.write_blocks(out, main.body)
    control.write_handovers(out)
    _finish(out, ["ptr noalias %call", "ptr noalias %words", "ptr %cells"], releases=False)
    written = 0
    while written < len(unit.callees):
        (name, pure), symbol = list(unit.callees.items())[written]
        unit.function, unit.intervals = module.functions[name], None
        (_write_pure if pure else _write_callee)(unit, unit.function, symbol)
        written += 1
    return Emitted(unit.source(MAIN), unit.imports, unit.sites, unit.host_calls, word_count, _cell_count(out))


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


def _cell_count(out: Writer) -> int:
    return sum(map(len, out.slots.values()))


def _clear_cells(out: Writer) -> None:
    if out.slots:
        size = _cell_count(out) * layouts.WORD
        out.call("llvm.memset.p0.i64", "void", ("ptr", "%cells"), ("i8", 0), ("i64", size), ("i1", "false"))


def _open_frame(out: Writer) -> None:
    if out.slots:
        out.allocas.append(f"%cells = alloca [{_cell_count(out)} x ptr]")
    _clear_cells(out)


def _finish(out: Writer, parameters: Sequence[str], releases: bool = True) -> None:
    if out.exits:
        out.start("exit")
        status = out.let(phi("i64", out.exits, 0))
        memory.release(out, range(_cell_count(out) if releases else 0))
        out.do(f"ret i64 {status}")
    out.finish("i64", parameters)


def _parameters(out: Writer, values: Sequence[Value]) -> list[str]:
    out.bind_fresh(values)
    return [out.typed(value) for value in values]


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
    parameters = _parameters(out, function.parameters)
    out.on_return = lambda values: out.do(f"ret {_pack(out, values)}")
    control.write_blocks(out, function.body)
    out.finish(aggregate(function.result_types), parameters, "willreturn memory(none)")


def _write_callee(unit: Unit, function: FunctionDefinition, symbol: str) -> None:
    out = Writer(unit, symbol, memory.plan_slots(function.blocks), "%depth")
    parameters = ["ptr %call", "ptr noalias %results", "i64 %depth", *_parameters(out, function.parameters)]

    def on_return(values: list[Value]) -> None:
        _store_record(out, "%results", values)
        out.leave(layouts.OK)

    out.on_return = on_return
    _open_frame(out)
    if len(function.blocks) == 1:
        _outline(out, function.entry)
    control.write_blocks(out, function.body)
    _finish(out, parameters)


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


def _inner(out: Writer, kind: str, slots: dict[int, range], outside: Iterable[Value]) -> Writer:
    """A function that this one calls, and that finds the values from outside in this one's `%shared`."""
    out.has_inner = True
    inner = Writer(out.unit, f"{out.symbol}.{out.fresh(kind)}", slots)
    inner.loop, inner.vectorized = out.loop, out.vectorized

    def take(value: Value) -> None:
        if value in inner.names:
            return
        if out[value][0] != "%":
            inner.names[value] = out[value]
        elif isinstance(value.op, vectors.Splat) and value.op.value in out.names:
            take(value.op.value)
            inner.names[value] = arithmetic.splat(inner, value.op)
        else:
            inner.names[value] = _load(inner, "%outer", out.share(value), value)

    for value in outside:
        take(value)
    inner.entered()
    return inner


def _load(out: Writer, record: str, place: int, value: Value) -> str:
    return out.let(f"load {spell(value.type)}, ptr {out.word(record, place // layouts.WORD)}, align 8")


def _outline(out: Writer, body: Block, is_main: bool = False) -> bool:
    """Choose the runs that leave a function, and say whether what stays may be compiled hastily."""
    outline = Outline(body, is_main)
    out.runs, out.on_run = outline.runs, _write_run
    return outline.hasty


def _write_run(out: Writer, run: list[Op]) -> None:
    """It shares the cells of the function that it has left."""
    inner, results = _inner(out, "loops", out.slots, inputs_of(run)), results_of(run)
    inner.depth = "%depth"
    if len(run) == 1 and isinstance(run[0], flow.Loop):
        inner.runs, inner.on_run = Outline(run[0].body, in_loop=True).runs, _write_run
    inner.write(run[0], run[-1].next)
    stored = [value for value in results if inner[value][0] == "%"]
    for value in stored:
        inner.do(
            f"store {inner.typed(value)}, ptr {inner.word('%outer', out.place_for(value) // layouts.WORD)}, align 8"
        )
    may_fail = bool(inner.exits)
    inner.leave(layouts.OK)
    _finish(inner, ["ptr noalias %call", "ptr noalias %outer", "ptr %cells", "i64 %depth"], releases=False)

    cells = "%cells" if out.slots else "null"
    status = out.let(f"call i64 @{inner.symbol}(ptr %call, ptr %shared, ptr {cells}, i64 {out.depth})")
    if may_fail:
        out.propagate(status)
    out.names.update({value: inner[value] for value in results})
    out.names.update({value: _load(out, "%shared", out.places[value], value) for value in stored})
    out.defined(run)


@row(mem.Split, mem.Attempt)
def split(out: Writer, op: mem.Split) -> None:
    """The body becomes a function with a frame of its own."""
    body = _inner(out, "part", memory.plan_slots([op.body]), free_values(op.body))
    body.loop = None
    bounds = _parameters(body, op.body.arguments)
    _open_frame(body)
    _outline(body, op.body)
    body.ops(op.body)
    body.leave(layouts.OK)
    _finish(body, ["ptr noalias %call", "ptr noalias %outer", *bounds])

    job = ("ptr", "%call"), ("ptr", f"@{body.symbol}"), ("ptr", "%shared")
    size, stopped = (("i64", out[op.count]), ("i64", out[op.work]), ("i64", op.grain)), polling.site(out, op)
    status = out.call("split", "i64", *job, *size, ("i64", stopped))
    if isinstance(op, mem.Attempt):
        out.leave_unless(out.let(f"icmp ne i64 {status}, {stopped}"), status)
        out.names[op.result] = out.let(f"icmp eq i64 {status}, {layouts.OK}")
    else:
        out.propagate(status)
    out.unit.context.emitted("threads", op, "thread-pool")
