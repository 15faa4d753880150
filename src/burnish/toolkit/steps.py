"""The compiler's own steps as passes on any IR. Each first checks that the IR is what the pipeline would give it."""

from __future__ import annotations

from collections.abc import Callable

from burnish.dialects import cf, ints
from burnish.ir import Block, Builder, FunctionDefinition, InvalidIR, Module, verify
from burnish.passes import PASSES, Pass, PassContext, merge_blocks, remove_unreachable
from burnish.passes.structure import structured
from burnish.pipeline import STAGES, Pipeline, Step
from burnish.trace import KEYWORDS

TYPED_STAGES = list(STAGES)[list(STAGES).index("specialized") :]

# The steps that take the ops of one stage to those of the next.
_LOWERINGS = {
    "lower-nests": "Turn array operations into counted loops.",
    "schedule": "Give loops to vector lanes and threads, and put in the math functions.",
    "lower-buffers": "Plan memory, and turn buffers into addresses.",
}
_ADVICE = {
    "cf": "structure",
    "local": "mem2reg",
    "array": "lower-nests",
    "loop": "schedule",
}


def all_passes() -> dict[str, Pass]:
    """Every pass by name: the generic ones, the user's, each step of the pipeline, and each of its stages."""
    found = {name: each for name, each in PASSES.items() if _is_generic(each)}
    found["structure"] = Pass("structure", structure, "Turn branches between blocks into nested regions.")
    for stage, steps in Pipeline(PassContext()).passes.items():
        given = TYPED_STAGES[max(TYPED_STAGES.index(stage) - 1, 0)]
        description = f"Run all the steps that lead to the stage `{stage}`."
        found[f"to-{stage}"] = _pipeline_pass(f"to-{stage}", description, given, stage, lambda step: True)
        for position, step in enumerate(steps):
            if step.name not in found and (step.name in PASSES or step.name in _LOWERINGS or step.name in KEYWORDS):
                is_lowered = any(earlier.name in _LOWERINGS for earlier in steps[:position])
                description = _LOWERINGS.get(step.name, "")
                accepts = stage if is_lowered else given
                found[step.name] = _pipeline_pass(step.name, description, accepts, stage, _is_named(step.name))
    return {
        name: each._replace(description=KEYWORDS[name].description) if name in KEYWORDS else each
        for name, each in sorted(found.items())
    }


def _is_generic(each: Pass) -> bool:
    module = getattr(each.body, "__module__", "")
    return module.startswith("burnish.passes.") or not module.startswith("burnish.")


def _is_named(name: str) -> Callable[[Step], bool]:
    return lambda step: step.name == name


def _pipeline_pass(name: str, description: str, accepts: str, stage: str, chosen: Callable[[Step], bool]) -> Pass:
    """It runs on the whole module when it is called on the main function, since it may add others."""

    def body(function: FunctionDefinition, context: PassContext) -> None:
        if not context.module.functions:
            context.module.add(function)
        if function is not context.module.main:
            return
        require_stage(context.module, accepts, f"`{name}`")
        before, changes = context.module.clone(), context.changes
        pipeline = Pipeline(context)
        steps = pipeline.passes[stage]
        if not all(map(chosen, steps)):
            pipeline.passes[stage] = (next(filter(chosen, steps))._replace(after=()),)
        pipeline.make(stage)
        if context.changes == changes and not _are_equiv(before, context.module):
            context.changes += 1  # Lowering is no optimization, so it is not in the trace.

    return Pass(name, body, description)


def _are_equiv(a: Module, b: Module) -> bool:
    return a.functions.keys() == b.functions.keys() and all(map(FunctionDefinition.is_equiv, a, b))


def require_stage(module: Module, stage: str, who: str) -> None:
    """Raise `InvalidIR` unless the module is valid, and is such as the pipeline has at this stage."""
    verify(module)
    try:
        verify(module, STAGES[stage])
    except InvalidIR as error:
        assert error.op is not None
        first = _ADVICE.get(error.op.name.partition(".")[0])
        advice = f"; run `{first}` first" if first else ""
        raise InvalidIR(f"{who} takes only the ops of the stage `{stage}`{advice}", error.op) from None
    for function in module:
        if function.allocations or len(function.blocks) > 1:
            first = "dce" if function.allocations else "structure"
            reason = f"{who} takes a function of one block with no allocations; run `{first}` first"
            raise InvalidIR(reason, function.entry.terminator)


def structure(function: FunctionDefinition, context: PassContext) -> None:
    if len(function.blocks) == 1:
        return
    context.changes += 1
    remove_unreachable(function)
    merge_blocks(function)  # Structuring would recurse along a chain of jumps.
    for block in list(function.blocks):
        if isinstance(block.last, cf.SwitchOp):
            _expand_switch(block.last, block, function)
    old, function.body = function.body, structured(function).body
    for op in old.walk() if old is not function.body else ():  # They still use the allocations.
        op.erase()


def _expand_switch(switch: cf.SwitchOp, block: Block, function: FunctionDefinition) -> None:
    """Make it a binary search, which nests only as deep as the logarithm of the number of cases."""
    value, (default, *edges) = switch.value, switch.edges()
    switch.erase()
    pending = [(block, sorted(zip(switch.cases, edges), key=lambda case: case[0]))]
    while pending:
        block, cases = pending.pop()
        build = Builder(block, None, switch.location)
        if not cases:
            build.insert(cf.BranchOp(*default))
            continue
        middle = len(cases) // 2
        number = build.constant(cases[middle][0], value.type)
        if len(cases) == 1:
            build.insert(cf.CondBranchOp(build.value(ints.Compare("eq", value, number)), *cases[0][1], *default))
        else:
            below, above = function.body.append(Block()), function.body.append(Block())
            build.insert(cf.CondBranchOp(build.value(ints.Compare("lt", value, number)), below, (), above, ()))
            pending += [(below, cases[:middle]), (above, cases[middle:])]
