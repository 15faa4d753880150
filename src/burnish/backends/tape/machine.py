"""Running tapes. Each instruction becomes a closure that takes the slots and gives the next position."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from burnish.backends.failures import with_frames
from burnish.backends.tape.assembler import Meanings, assemble, constant_of, fold_on
from burnish.backends.tape.instructions import FRAME, Instruction, Kind, Tape
from burnish.dialects.core import TOO_DEEP, PureCall
from burnish.dialects.vectors import AnyLane
from burnish.ir import FunctionDefinition, Module, Op, VectorType
from burnish.ir.evaluation import UNDEFINED, Evaluates, Fault, Frame, Raised, Stop
from burnish.ir.interfaces import Calls, Folds, Pure

Slots = list[Any]
Step = Callable[[Slots], int]  # A negative position is `~` that of an instruction which the machine itself serves.
Watch = Callable[[Op, Sequence[Any]], object]


class Activation:
    """One run of a tape. `position` is that of the instruction which runs next, or at which it has stopped."""

    __slots__ = ("position", "slots", "steps", "tape")

    def __init__(self, tape: Tape, steps: Sequence[Step], frame: Frame) -> None:
        self.tape, self.steps, self.position = tape, steps, 0
        self.slots = tape.initial.copy()
        self.slots[FRAME] = frame
        for allocation in tape.function.allocations:
            self.slots[tape.slots[allocation]] = [UNDEFINED]

    @property
    def instruction(self) -> Instruction:
        return self.tape.instructions[self.position]

    def inputs(self) -> list[Any]:
        return [self.slots[slot] for slot in self.instruction.inputs]

    def take(self, arguments: Sequence[Any]) -> None:
        for parameter, value in zip(self.tape.function.parameters, arguments, strict=True):
            self.slots[self.tape.slots[parameter]] = value

    def finish(self, results: Sequence[Any]) -> None:
        """Go past the current instruction, as if it had given these."""
        for slot, value in zip(self.instruction.outputs, results):
            self.slots[slot] = value
        self.position += 1

    def catch(self, error: BaseException) -> bool:
        """Go to the current instruction's handler, if it has one."""
        handler = self.instruction.handler
        if handler:
            self.slots[handler.slots[0]], self.position = error, self.tape.labels[handler.label]
        return bool(handler)


class Machine:
    """Runs the functions of a module, which must not change meanwhile. `watch` sees each op with its operands."""

    def __init__(self, module: Module, watch: Watch | None = None, meanings: Meanings | None = None) -> None:
        self.module, self.watch, self.meanings = module, watch, meanings
        self._linked: dict[FunctionDefinition, tuple[Tape, list[Step]]] = {}

    def tape(self, function: FunctionDefinition) -> Tape:
        if function not in self._linked:
            tape = assemble(function, self.meanings)
            self._linked[function] = tape, [_link(tape, at, self.watch) for at in range(len(tape.instructions))]
        return self._linked[function][0]

    def activate(self, function: FunctionDefinition, frame: Frame) -> Activation:
        return Activation(self.tape(function), self._linked[function][1], frame)

    def call(self, arguments: Sequence[Any], frame: Frame) -> list[Any]:
        """The results of the main function."""
        main = self.activate(self.module.main, frame)
        main.take(arguments)
        return self.proceed(main)

    def proceed(self, activation: Activation, waiting: Sequence[Activation] = ()) -> list[Any]:
        """Run until it yields or the outermost caller returns, and give the operands of that op.

        `waiting` has its callers, each at the instruction that takes the results. Calls take no room on Python's stack.
        """
        callers = list(waiting)
        while True:
            try:
                _run_steps(activation)
                op, values = activation.instruction.op, activation.inputs()
                if isinstance(op, PureCall) and any(value is UNDEFINED for value in values):
                    activation.finish([UNDEFINED] * len(op.results))  # As for the pure op that the call stands for.
                elif isinstance(op, Calls):
                    if len(callers) + 1 >= sys.getrecursionlimit():
                        raise Raised("RecursionError", TOO_DEEP)
                    frame = Frame(activation.slots[FRAME].host)
                    callee = self.activate(self.module.functions[op.callee_name()], frame)
                    callee.take(values)
                    callers.append(activation)
                    activation = callee
                elif callers:
                    activation = callers.pop()
                    activation.finish(values)
                else:
                    return values
            except BaseException as error:
                if isinstance(error, Exception) and _passes_on_undefined(activation):
                    continue
                _place(error, activation)
                while not activation.catch(error):
                    if not callers:
                        raise
                    _place(error, activation := callers.pop())


def _run_steps(activation: Activation) -> None:
    steps, slots, position = activation.steps, activation.slots, activation.position
    try:
        while position >= 0:
            position = steps[position](slots)
        position = ~position
    finally:
        activation.position = position


def _place(error: BaseException, activation: Activation) -> None:
    """Say where an error comes from."""
    instruction = activation.instruction
    if isinstance(error, Stop):
        error.op = error.op or instruction.op
    elif not instruction.op.regions or instruction.kind is Kind.APPLY:
        inner = error.__traceback__
        while inner and inner.tb_frame.f_globals.get("__name__", "").startswith("burnish."):
            inner = inner.tb_next
        with_frames(error.with_traceback(inner), instruction.op.location)


def _passes_on_undefined(activation: Activation) -> bool:
    """After an instruction has failed: if a pure op has met an undefined value, give it what results it can have."""
    instruction, values = activation.instruction, activation.inputs()
    op = instruction.op
    lanes = [lane for value in values for lane in (value if type(value) is tuple else (value,))]
    if instruction.kind not in (Kind.APPLY, Kind.SPREAD) or not any(lane is UNDEFINED for lane in lanes):
        return False
    if not isinstance(op, Pure):
        if instruction.inputs[0] == FRAME:
            return False  # It may take undefined values, and so the error is its own.
        fault = Fault("depends on an undefined value")
        fault.op = op
        raise fault from None
    if isinstance(op, AnyLane):  # A math function asks this of lanes whose results will not be used.
        activation.finish([max((lane for lane in lanes if lane is not UNDEFINED), default=0)])
    elif isinstance(op.result.type, VectorType) and (not isinstance(op, Evaluates) or op.lanewise):
        activation.finish([tuple(_on_scalars(op, lane) for lane in zip(*values))])
    elif len(lanes) == len(values) and len(op.results) == 1 and not isinstance(op.result.type, VectorType):
        activation.finish([_on_scalars(op, values)])
    else:
        activation.finish([constant_of(UNDEFINED, result.type) for result in op.results])
    return True


def _on_scalars(op: Op, values: Sequence[Any]) -> Any:
    """Folding knows where an operand makes no difference, as in `x & 0`."""
    if isinstance(op, Evaluates) and not any(value is UNDEFINED for value in values):
        return op.evaluator()(*values)
    if isinstance(op, Evaluates) and values[0] is not UNDEFINED:
        try:
            return op.evaluator()(*values)
        except (Fault, TypeError):
            pass
    folded = fold_on(op, values) if isinstance(op, Folds) else None
    return UNDEFINED if folded is None else folded


def _link(tape: Tape, position: int, watch: Watch | None) -> Step:
    instruction = tape.instructions[position]
    step, frees = _step(tape, position), instruction.frees
    if not (frees or watch):
        return step
    gather = _gatherer(instruction.inputs)

    def first(slots: Slots) -> int:
        for slot in frees:
            slots[slot] = None
        if watch:
            watch(instruction.op, gather(slots))
        return step(slots)

    return first


def _gatherer(inputs: Sequence[int]) -> Callable[[Slots], Sequence[Any]]:
    if len(inputs) > 1:
        return itemgetter(*inputs)
    return itemgetter(slice(inputs[0], inputs[0] + 1) if inputs else slice(0))


def _step(tape: Tape, position: int) -> Step:
    instruction, following = tape.instructions[position], position + 1
    function, inputs, outputs = instruction.function, instruction.inputs, instruction.outputs
    if function is None:
        return lambda _: ~position
    if instruction.kind is Kind.APPLY and outputs and len(inputs) == 2:
        (a, b), (result,) = inputs, outputs

        def binary(slots: Slots) -> int:
            slots[result] = function(slots[a], slots[b])
            return following

        return binary
    gather = _gatherer(inputs)
    if instruction.kind is Kind.APPLY:
        output = outputs[0] if outputs else None

        def apply(slots: Slots) -> int:
            value = function(*gather(slots))
            if output:
                slots[output] = value
            return following

        return apply
    if instruction.kind is Kind.SPREAD:

        def spread(slots: Slots) -> int:
            for slot, value in zip(outputs, function(*gather(slots)), strict=True):
                slots[slot] = value
            return following

        return spread
    ways = [(tape.labels[label], filled) for label, filled in instruction.ways]

    def transfer(slots: Slots) -> int:
        way, values = function(*gather(slots))
        target, filled = ways[way]
        for slot, value in zip(filled, values):
            slots[slot] = value
        return target  # type: ignore[no-any-return]

    return transfer
