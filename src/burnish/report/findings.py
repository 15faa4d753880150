"""What a report learns from the stages of a program, beyond what the passes recorded as they went."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from burnish.arrays.accounts import account_for_temporaries
from burnish.dialects import flow, mem
from burnish.dialects.core import PureCall
from burnish.ir import Location, VectorType
from burnish.loops.accounts import account_for_checks, account_for_loops
from burnish.report.memory import MemoryUse, measure_memory
from burnish.report.sizes import Sizes
from burnish.trace import BackendOptimizationTrace
from burnish.trace.quotes import frames

if TYPE_CHECKING:
    from burnish.pipeline import Program


@dataclass
class Findings:
    memory: MemoryUse | None = None
    lanes: dict[Location, int] = field(default_factory=dict)  # The items that each vector loop takes at a time.
    idle_threads: set[Location] = field(default_factory=set)  # Threaded loops that the example gives too little work.


def examine(program: Program) -> Findings:
    """This also completes the program's trace, and puts it in the order of the source."""
    context, stages = program.context, program.stages
    assert context is not None
    findings = Findings()
    if "optimized" in stages:
        library = {op.callee for function in stages["loops"] for op in function.walk() if isinstance(op, PureCall)}
        for function in stages["loops"]:
            if function.name not in library:
                account_for_loops(function, replace(context, module=stages["loops"]))
        account_for_checks(stages["loops"], context.trace)
        findings.memory = measure_memory(program, context)
        left = [(each.lifetime.node_id, each.lifetime.location) for each in findings.memory.arrays if each.is_temporary]
        account_for_temporaries(stages["specialized"].main, left, context)
        _examine_loops(program, findings)
    _put_in_order(context.trace)
    return findings


def _examine_loops(program: Program, findings: Findings) -> None:
    main = program.stages["optimized"].main
    sizes, busy = Sizes(main, program.examples), set[Location]()
    for op in main.walk():
        if isinstance(op, flow.For) and op.step > 1:
            values = (value for inner in op.body.walk() for value in (*inner.results, *inner.operands))
            if any(isinstance(value.type, VectorType) and value.type.lanes == op.step for value in values):
                findings.lanes.setdefault(op.location, op.step)
        elif isinstance(op, mem.Split):
            from burnish.backends.native.support.core import SHARED_FROM  # Only now, since it loads LLVM.

            work = sizes.of(op.work)
            (findings.idle_threads if work is not None and work < SHARED_FROM else busy).add(op.location)
    findings.idle_threads -= busy


def _put_in_order(trace: BackendOptimizationTrace) -> None:
    """Passes visit some things in an order that varies from run to run, and one place many times."""

    def order(location: Location) -> list[tuple[Any, ...]]:
        return [place[:5] for place in frames(location)][::-1]

    trace.fired[:] = sorted(set(trace.fired), key=lambda each: (order(each.location), each.opt, each.how))
    trace.declines.sort(key=lambda each: (order(each.location), each.opt, each.code))
