"""Turn an expanded module into C: the kinds of function, and the ops that call them.

A function that can fail gives a status: 0, `MISSED` or the number of a site, whose details it leaves in `details`.
It then takes its parameters, and a pointer for each of its results.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.backends.c import arithmetic, control, memory
from burnish.backends.c.parts import Held, Part, default_holding
from burnish.backends.c.platform import SPLIT
from burnish.backends.c.text import bare, call
from burnish.backends.c.unit import Unit, heading
from burnish.backends.c.writer import Writer, row
from burnish.dialects import core, mem, system
from burnish.ir import FunctionDefinition, Module, Value
from burnish.passes import PassContext, free_values

__all__ = ["arithmetic", "emit", "memory"]  # Importing these modules registers their rows.

DETAILS = "uint64_t *details"


def emit(module: Module, context: PassContext, roots: Sequence[str], infallible: Sequence[str] = ()) -> Unit:
    """Write the `roots` and all that they call. Those that are also `infallible` give no status."""
    unit, written = Unit(module, context), 0
    unit.infallible.update(infallible)
    for name in roots:
        unit.symbol(name)
    while written < len(unit.symbols):
        _write(unit, module.functions[list(unit.symbols)[written]])
        written += 1
    unit.types["details"] = f"enum {{ DETAILS = {detail_count(unit)} }}; /* The most numbers that an error shows. */"
    return unit


def detail_count(unit: Unit) -> int:
    return max([1, *(len(site.details) for site in unit.sites)])


def _write(unit: Unit, function: FunctionDefinition) -> None:
    fallible, nested = function.name not in unit.infallible, function.name in unit.nested
    out = Writer(unit, unit.symbol(function.name), "depth" if nested else "0")
    out.parameters += ["details"] * fallible + ["depth"] * nested
    parameters = [*[DETAILS] * fallible, *["int depth"] * nested, *out.take(function.parameters)]
    types = out.types(function.result_types)
    direct = not fallible and len(types) == 1
    results = [] if direct else [out.fresh("result") for _ in types]

    def on_return(values: Sequence[Value]) -> None:
        for result, expression in zip(results, out.texts(values)):
            out.do(f"*{result} = {bare(expression)};")
        if direct:
            out.do(f"return {bare(out.texts(values)[0])};")
        elif len(function.blocks) > 1:
            out.leaves |= fallible
            out.do("goto leave;" if fallible else "return;")

    out.on_return = on_return
    control.write_blocks(out, function.body)
    out.frame += [f"(void){name};" for name in results if len(function.blocks) > 1]
    parameters += [f"{kind} *{name}" for kind, name in zip(types, results)]
    start = f"static {'int' if fallible else types[0] if direct else 'void'} {out.symbol}"
    out.finish(heading(start, parameters), fallible)


def _result_addresses(out: Writer, op: core.Call) -> list[str]:
    for result in op.results:
        out.declare(result)
    return [f"&{part.text}" for result in op.results for part in out.held[result].parts]


@row(core.PureCall, system.SystemCall)
def plain_call(out: Writer, op: core.Call) -> Held | None:
    symbol, arguments = out.unit.symbol(op.callee), out.texts(op.operands)
    if len(out.types([result.type for result in op.results])) != 1:
        out.do(f"{call(symbol, *arguments, *_result_addresses(out, op))};")
    elif op.result.users:
        shape = default_holding(out.unit, op.result.type)
        return Held(shape.element, [Part(call(symbol, *arguments), shape.lanes)])
    else:
        out.do(f"{call(symbol, *arguments)};")
    return None


@row(system.Defer)
def defer(out: Writer, op: system.Defer) -> None:
    out.deferred.append(f"{call(out.unit.symbol(op.callee), *out.texts(op.operands))};")


@row(core.Call)
def fallible_call(out: Writer, op: core.Call) -> None:
    depth = "1" if out.depth == "0" else f"{out.depth} + 1"
    if out.depth != "0":
        control.raise_if(out, f"{depth} >= {core.MAX_CALL_DEPTH}", op, "RecursionError", core.TOO_DEEP)
    arguments = ["details", depth, *out.texts(op.operands), *_result_addresses(out, op)]
    _propagate(out, call(out.unit.symbol(op.callee), *arguments))


def _propagate(out: Writer, status: str) -> None:
    out.leaves = True
    out.do(f"if (UNLIKELY(status = {status})) goto leave;")


@row(mem.Split, mem.Attempt)
def split(out: Writer, op: mem.Split) -> str | None:
    """The body becomes a function of its own, which finds the values that it needs from outside in a structure."""
    unit = out.unit
    captured = [value for value in free_values(op.body) if value in out.held]
    body = Writer(unit, unit.fresh("range"))
    bounds, fields = body.take(op.body.arguments), body.take(captured)
    for field in fields:
        body.do(f"const {field} = ((const struct {body.symbol} *)shared)->{field.split()[-1]};")
    body.parameters += "details", "shared"
    body.parameters[len(bounds) : len(bounds) + len(fields)] = []
    body.ops(op.body)
    members = "".join(f"    {field};\n" for field in fields or ["char nothing"])
    unit.prototypes.append(f"struct {body.symbol} {{\n{members}}};")
    body.finish(heading(f"static int {body.symbol}", [DETAILS, "const void *shared", *bounds]), fallible=True)

    shared = out.let(f"struct {body.symbol}", f"{{{', '.join(map(bare, out.texts(captured))) or 0}}}", "shared")
    sizes = out.signed(op.count), out.signed(op.work), op.grain
    status = call(unit.define("split", SPLIT), "details", body.symbol, f"&{shared}", *sizes)
    unit.context.emitted("threads", op, "openmp")
    if isinstance(op, mem.Attempt):
        return f"{status} == 0"
    _propagate(out, status)
    return None
