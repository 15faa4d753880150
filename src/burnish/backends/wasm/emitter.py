"""From a module that `standalone.expand` has rewritten to an `Image`: the stages in order, for each function that the
exported ones reach. So a module holds only the support code that it uses.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from burnish.backends.standalone import Sites
from burnish.backends.wasm.binary import Image
from burnish.backends.wasm.control import select_function, word_count
from burnish.backends.wasm.encode import Body, encode
from burnish.backends.wasm.flatten import flatten
from burnish.backends.wasm.interleave import interleave
from burnish.backends.wasm.layout import MOST_PAGES, Layout
from burnish.backends.wasm.legalize import legalize
from burnish.backends.wasm.localify import Locals
from burnish.backends.wasm.machine import Instruction, v128
from burnish.backends.wasm.memory import ALLOCATE
from burnish.backends.wasm.reducible import make_reducible
from burnish.backends.wasm.selector import Convention, Unit
from burnish.backends.wasm.shortcuts import take_shortcuts
from burnish.backends.wasm.structure import Structure
from burnish.backends.wasm.treeify import Trees
from burnish.dialects import checks, system
from burnish.dialects.core import MAX_CALL_DEPTH
from burnish.errors import UnsupportedError
from burnish.ir import UNKNOWN, FunctionDefinition, Module, Value, parse_module
from burnish.passes import PassContext, cse, dce, gvn, inline, simplify_cfg

MAX_LOCALS = 50_000  # What engines allow.
MIN_WORDS = 2  # The details of an index that is out of bounds.


class Emitted(NamedTuple):
    image: Image
    sites: Sites


def emit(
    module: Module,
    context: PassContext,
    entries: Mapping[str, str],
    helpers: Mapping[str, str],
    max_depth: int = MAX_CALL_DEPTH,
) -> Emitted:
    """`entries` and `helpers` give the function for each exported name. A helper is one that cannot fail."""
    unit = Unit(Layout(_most_words(module)), max_depth)
    exports = {name: unit.symbol(function, Convention.ENTRY) for name, function in entries.items()}
    exports |= {name: unit.symbol(function, Convention.PLAIN) for name, function in helpers.items()}
    bodies: list[Body] = []
    inlined = _called_once(module, exported=helpers.values())
    prepared: dict[str, FunctionDefinition] = {}
    while len(bodies) < len(unit.wanted):
        name, convention = list(unit.wanted)[len(bodies)]
        if name not in prepared:
            prepared[name] = _prepare(module.functions.get(name) or _support().functions[name].clone(), inlined)
        function = select_function(unit, prepared[name], convention)
        bodies.append(_assemble(function, context, is_traced=convention is not Convention.PLAIN))
    data = unit.layout.data(with_heap=(ALLOCATE, Convention.PLAIN) in unit.wanted)
    return Emitted(Image(bodies, exports, unit.layout.pages(), MOST_PAGES, data), unit.sites)


@cache
def _support() -> Module:
    return parse_module(files(__package__).joinpath("support.ir").read_text(encoding="utf-8"))


def _most_words(module: Module) -> int:
    lists = [types for each in module for types in ([value.type for value in each.parameters], each.result_types)]
    checked = (op for each in module for op in each.walk() if isinstance(op, checks.Check))
    return max(MIN_WORDS, *map(word_count, lists), *(word_count(each.type for each in op.details) for op in checked))


def _called_once(module: Module, exported: Iterable[str]) -> Module:
    """The support functions that are shorter in their one caller, whose constants they then see."""
    calls = [op for function in module for op in function.walk() if isinstance(op, system.SystemCall)]
    counts = Counter([*exported, *(op.callee for op in calls)])
    inlined = Module(
        module.functions[op.callee] for op in calls if type(op) is system.SystemCall and counts[op.callee] == 1
    )
    for function in inlined:
        flatten(function)
    return inlined


def _prepare(function: FunctionDefinition, inlined: Module) -> FunctionDefinition:
    flatten(function)
    if inline(function, PassContext(module=inlined)):
        gvn(function)
    legalize(function)
    flatten(function)
    take_shortcuts(function)
    interleave(function)
    return function


def _assemble(function: FunctionDefinition, context: PassContext, is_traced: bool) -> Body:
    """`is_traced` is false for the library's and the support's functions, which are not the user's."""
    for tidy in (simplify_cfg, cse, dce, simplify_cfg):
        tidy(function)
    make_reducible(function)
    structure = Structure(function)
    trees = Trees.compute(function, nest=context.enabled("treeify"), remake=context.enabled("remat"))
    locals = Locals.compute(function, trees, share=context.enabled("localify"))
    if len(locals.types) > MAX_LOCALS:
        raise UnsupportedError("this needs more locals than WebAssembly allows", function.entry.terminator.location)
    if is_traced:
        _record(function, structure, trees, locals, context)
    return encode(function, structure, trees, locals)


def _record(
    function: FunctionDefinition, structure: Structure, trees: Trees, locals: Locals, context: PassContext
) -> None:
    """What was done to the user's code. Entering and leaving a function, which every one does alike, does not count."""
    ops = [op for op in function.walk() if op.location is not UNKNOWN]
    computed = [op for op in ops if isinstance(op, Instruction) and op.results]
    first_in_local: dict[int, Value] = {}
    for value, index in locals.index.items():
        first_in_local.setdefault(index, value)
    nested = (op for op in computed if op.result in trees.owner)
    remade = (op for op in computed if any(value in trees.remat for value in op.operands))
    sharing = (op for op in computed if first_in_local.get(locals.index.get(op.result, -1), op.result) is not op.result)
    if op := next(nested, None):
        context.emitted("treeify", op, "operand-stack")
    if op := next(remade, None):
        context.emitted("remat", op, "constant-at-each-use")
    if op := next(sharing, None):
        context.emitted("localify", op, "shared-local")
    vector_ops = [op for op in computed if op.result.type is v128]
    loops = dict.fromkeys(structure.loops.innermost.get(op.parent) for op in vector_ops if op.parent)
    for header in filter(None, loops):
        context.emitted("simd", structure.loops.latches[header][-1].terminator, "vector-loop")
    if list(loops) == [None]:
        context.emitted("simd", vector_ops[0], "vector-code")
