"""Functions made from parts of another: the body of a split, and the runs that `outlining` chooses."""

from __future__ import annotations

from collections.abc import Iterable

from burnish.backends.native import arithmetic, layouts, memory, polling
from burnish.backends.native.frames import bind_parameters, finish, open_frame
from burnish.backends.native.outlining import Outline, gives_addresses, inputs_of, results_of
from burnish.backends.native.writer import CALL, Writer, row, spell
from burnish.dialects import flow, mem, vectors
from burnish.ir import Block, Op, Value
from burnish.passes import free_values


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


def outline(out: Writer, body: Block, is_main: bool = False) -> bool:
    """Choose the runs that leave a function, and say whether what stays may be compiled hastily."""
    chosen = Outline(body, is_main)
    out.runs, out.on_run = chosen.runs, _write_run
    return chosen.hasty


def _is_in_split(op: Op | None, top: Op) -> bool:
    while op is not None and op is not top and not isinstance(op, mem.Split):
        op = op.parent_op
    return isinstance(op, mem.Split)


def _write_run(out: Writer, run: list[Op]) -> None:
    """It shares the cells of the function that it has left."""
    stacks = [op for each in run for op in each.walk() if type(op) is mem.Stack and not _is_in_split(op, each)]
    if stacks and gives_addresses(run):
        out.names.update({op.result: memory.stack(out, op) for op in stacks})
        out.defined(stacks)
    lent = [op.result for op in stacks if op.result in out.names]
    inner, results = _inner(out, "loops", out.slots, [*inputs_of(run), *lent]), results_of(run)
    inner.depth = "%depth"
    if len(run) == 1 and isinstance(run[0], flow.Loop):
        inner.runs, inner.on_run = Outline(run[0].body, in_loop=True).runs, _write_run
    inner.write(run[0], run[-1].next)
    results = [value for value in results if value not in lent]
    stored = [value for value in results if inner[value][0] == "%"]
    for value in stored:
        inner.do(
            f"store {inner.typed(value)}, ptr {inner.word('%outer', out.place_for(value) // layouts.WORD)}, align 8"
        )
    may_fail = bool(inner.exits)
    inner.leave(layouts.OK)
    finish(inner, ["ptr noalias %call", "ptr noalias %outer", "ptr %cells", "i64 %depth"], releases=False)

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
    bounds = bind_parameters(body, op.body.arguments)
    open_frame(body)
    outline(body, op.body)
    body.ops(op.body)
    body.leave(layouts.OK)
    finish(body, ["ptr noalias %call", "ptr noalias %outer", *bounds])

    job = CALL, ("ptr", f"@{body.symbol}"), ("ptr", "%shared")
    size, stopped = (("i64", out[op.count]), ("i64", out[op.work]), ("i64", op.grain)), polling.site(out, op)
    status = out.call("split", "i64", *job, *size, ("i64", stopped))
    if isinstance(op, mem.Attempt):
        out.leave_unless(out.let(f"icmp ne i64 {status}, {stopped}"), status)
        out.names[op.result] = out.let(f"icmp eq i64 {status}, {layouts.OK}")
    else:
        out.propagate(status)
    out.unit.context.emitted("threads", op, "thread-pool")
