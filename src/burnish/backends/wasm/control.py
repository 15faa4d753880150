"""Rows for branches, checks and calls, and the selection of a whole function."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from burnish.backends.wasm import memory, scalars, wide
from burnish.backends.wasm.layout import MISSED, OK, WORD, WORDS
from burnish.backends.wasm.machine import FAILURE, BranchIf, BranchTable, Do, Partial, Read, Write, v128
from burnish.backends.wasm.selector import Convention, Parts, Selector, Unit, made_by, part_types, row
from burnish.backends.wasm.simd import in_width, mask_widths
from burnish.dialects import cf, checks, core, mem, system
from burnish.errors import UnsupportedError
from burnish.ir import Block, FunctionDefinition, InvalidIR, Op, Type, Value, i32, i64
from burnish.ir.interfaces import Branches
from burnish.passes import reverse_postorder

__all__ = ["memory", "scalars", "select_function", "wide", "word_count"]  # Importing a module registers its rows.

MAX_PARAMETERS = 1000  # What engines allow.
MAX_TABLE_GAPS = 16

Edge = tuple[Block, Parts]


def select_function(unit: Unit, source: FunctionDefinition, convention: Convention) -> FunctionDefinition:
    out = Selector(unit, source, convention)
    function, order = out.function, reverse_postorder(source.body)
    out.widths = mask_widths(source)
    _plan_frame(out)
    types = out.types_of(source.parameters)
    if convention is Convention.ENTRY:
        out.bind(source.parameters, _load_words(out, types))
    elif len(types) < MAX_PARAMETERS:
        out.bind(source.parameters, [function.entry.add_argument(kind) for kind in types])
    else:
        raise UnsupportedError("this takes more values than a WebAssembly function can", order[0].terminator.location)
    if convention is Convention.CALLEE:
        out.depth = function.entry.add_argument(i32)
    plain_results = [part for kind in source.result_types for part in part_types(kind)]
    function.result_types = plain_results if convention is Convention.PLAIN else [i32]
    for block in order[1:]:
        out.blocks[block] = out.new_block(out.types_of(block.arguments))
        out.bind(block.arguments, out.blocks[block].arguments)
    for block in order:
        out.at_end(out.blocks.get(block, function.entry))
        for op in block:
            out.select(op)
    return function


def _plan_frame(out: Selector) -> None:
    sizes = {op: op.size + -op.size % 16 for op in out.source.walk() if isinstance(op, mem.Stack)}
    out.frame_size = sum(sizes.values())
    address = out.unit.layout.reserve(
        out.frame_size * (out.unit.max_depth if out.convention is Convention.CALLEE else 1)
    )
    for op, size in sizes.items():
        out.frame[op], address = address, address + size


def word_count(types: Iterable[Type]) -> int:
    """Of the words that values of these types take."""
    return sum(2 if part is v128 else 1 for kind in types for part in part_types(kind))


def _places(types: Iterable[Type]) -> Iterable[int]:
    address = WORDS
    for kind in types:
        yield address
        address += 2 * WORD if kind is v128 else WORD


def _load_words(out: Selector, types: Sequence[Type]) -> Parts:
    places = zip(types, _places(types))
    return [out.do(Read, f"{kind}.load", (0,), [out.number(address)], [kind])[0] for kind, address in places]


def _store_words(out: Selector, parts: Parts) -> None:
    for part, address in zip(parts, _places(part.type for part in parts)):
        out.do(Write, f"{part.type}.store", (0,), [out.number(address), part])


def _passed(out: Selector, values: Sequence[Value]) -> list[Value]:
    """The parts of values that go to another function, where masks have their default width."""
    return [part for value in values for part in in_width(out, value, out.width(Value(value.type)))]


def _edge(out: Selector, op: Branches, way: int) -> Edge:
    target, values = op.edges()[way]
    pairs = zip(target.arguments, values)
    return out.blocks[target], [part for argument, value in pairs for part in in_width(out, value, out.width(argument))]


def _branch(out: Selector, condition: Value, if_true: Edge, if_false: Edge) -> None:
    while test := made_by(condition, "i32.eqz", "i32.ne"):
        if test.mnemonic == "i32.eqz":
            if_true, if_false = if_false, if_true
        elif test.operands[1].constant != 0:
            break
        condition = test.operands[0]
    out.insert(BranchIf(condition, *if_true, *if_false))


@row(cf.BranchOp)
def jump(out: Selector, op: cf.BranchOp) -> None:
    out.insert(cf.BranchOp(*_edge(out, op, 0)))


@row(cf.CondBranchOp)
def branch(out: Selector, op: cf.CondBranchOp) -> None:
    _branch(out, out[op.condition], _edge(out, op, 0), _edge(out, op, 1))


@row(cf.SwitchOp)
def switch(out: Selector, op: cf.SwitchOp) -> None:
    """A table if the cases lie close together, and else one test for each."""
    default, *edges = (_edge(out, op, way) for way in range(len(op.successors)))
    targets, (low, *high) = dict(zip(op.cases, edges)), out.parts[op.value]
    first, kind = min(targets, default=0), low.type
    if not high and len(targets) > 2 and (span := max(targets) - first + 1) <= len(targets) + MAX_TABLE_GAPS:
        index = out(f"{kind}.sub", low, first)
        if kind is i64:
            index = out("select", out.low(index), span, out("i64.lt_u", index, span))
        out.insert(BranchTable(index, [*(targets.get(first + at, default) for at in range(span)), default]))
        return
    for case, edge in targets.items():
        equal, onward = out(f"{kind}.eq", low, case), out.new_block()
        _branch(out, out("i32.and", equal, out("i64.eq", high[0], case >> 64)) if high else equal, edge, (onward, ()))
        out.at_end(onward)
    out.insert(cf.BranchOp(*default))


@row(cf.Unreachable)
def unreachable(out: Selector, op: cf.Unreachable) -> None:
    out.insert(cf.Unreachable())


def _leave(out: Selector, status: Value) -> None:
    out.insert(cf.BranchOp(out.exit, [status]) if out.exit else core.Return([status]))


@row(core.Return)
def return_(out: Selector, op: core.Return) -> None:
    if out.convention is Convention.PLAIN:
        out.insert(core.Return(_passed(out, op.operands)))
    else:
        _store_words(out, _passed(out, op.operands))
        _leave(out, out.number(OK))


def _leave_unless(out: Selector, op: Op, ok: Value, status: Value | int, details: Sequence[Value] = ()) -> None:
    if out.convention is Convention.PLAIN:
        raise InvalidIR("may fail, in a function that is called as one that cannot", op)
    here, onward, key = out.block, out.new_block(), (status, out.exit, *details)
    if key not in out.failures:
        out.at_end(out.failures.setdefault(key, out.new_block(name=FAILURE)))
        _store_words(out, out.spread(details))
        _leave(out, status if isinstance(status, Value) else out.number(status))
        out.at_end(here)
    _branch(out, ok, (onward, ()), (out.failures[key], ()))
    out.at_end(onward)


@row(checks.Check)
def check(out: Selector, op: checks.Check) -> None:
    _leave_unless(out, op, out[op.ok], out.unit.sites.number(op, op.error, op.message, op.details), op.details)


@row(checks.Guard)
def guard(out: Selector, op: checks.Guard) -> None:
    _leave_unless(out, op, out[op.ok], MISSED)


@row(core.PureCall, system.SystemCall)
def plain_call(out: Selector, op: core.Call) -> None:
    kind, callee = Partial if isinstance(op, core.PureCall) else Do, out.unit.symbol(op.callee, Convention.PLAIN)
    out.bind(op.results, out.do(kind, "call", (callee,), _passed(out, op.operands), out.types_of(op.results)))


@row(system.Defer)
def defer(out: Selector, op: system.Defer) -> None:
    here, block = out.block, out.new_block([i32])
    out.at_end(block)
    plain_call(out, op)
    _leave(out, block.arguments[0])
    out.exit = block
    out.at_end(here)


@row(core.Call)
def call(out: Selector, op: core.Call) -> None:
    depth, too_deep = out("i32.add", out.depth, 1), out.unit.sites.number(op, "RecursionError", core.TOO_DEEP)
    _leave_unless(out, op, out("i32.lt_u", depth, out.unit.max_depth), too_deep)
    callee = out.unit.symbol(op.callee, Convention.CALLEE)
    (status,) = out.do(Do, "call", (callee,), [*_passed(out, op.operands), depth], [i32])
    _leave_unless(out, op, out("i32.eqz", status), status)
    out.bind(op.results, _load_words(out, out.types_of(op.results)))
