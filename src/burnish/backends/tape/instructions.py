"""A function as a flat list of instructions over numbered slots, and when each slot is freed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from burnish.ir import FloatType, FunctionDefinition, IntType, Op, Value, VectorType

FRAME = 0  # The slot of the function's own frame.
_NUMBERS = (IntType, FloatType, VectorType)


class Kind(Enum):
    APPLY = "apply"  # `function` gives the one output, if there is one.
    SPREAD = "spread"  # It gives a sequence of outputs.
    TRANSFER = "transfer"  # It gives the index of a way, and the values for that way's slots.
    CALL = "call"
    RETURN = "return"
    YIELD = "yield"  # The run pauses, and whoever goes on with it fills the output.


class Way(NamedTuple):
    """Where control may go: a label, and the slots that are filled on the way there."""

    label: int
    slots: Sequence[int] = ()


@dataclass(slots=True)
class Instruction:
    kind: Kind
    op: Op
    function: Callable[..., Any] | None
    inputs: Sequence[int]
    outputs: Sequence[int] = ()
    ways: Sequence[Way] = ()
    handler: Way | None = None  # Takes an exception that the instruction raises.
    frees: Sequence[int] = ()  # The slots that are emptied just before it runs.


@dataclass
class Tape:
    function: FunctionDefinition
    instructions: list[Instruction] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)  # The position of each.
    # What each slot holds at the start. A constant takes no instruction.
    initial: list[Any] = field(default_factory=lambda: [None])
    slots: dict[Value, int] = field(default_factory=dict)
    positions: dict[Op, int] = field(default_factory=dict)  # Of each op's first instruction.
    iterators: dict[Op, int] = field(default_factory=dict)  # The slot of each counted loop's iterator.

    def __str__(self) -> str:
        def names(slots: Sequence[int]) -> str:
            return ", ".join(f"s{slot}" for slot in slots)

        lines = [f"{self.function.name}({names([self.slots[each] for each in self.function.parameters])}):"]
        lines += [
            f"      s{slot} = {value.constant}" for value, slot in self.slots.items() if value.constant is not None
        ]
        for position, each in enumerate(self.instructions):
            lines += [f"      free {names(each.frees)}"] * bool(each.frees)
            ways = " | ".join(f"{self.labels[label]}({names(slots)})" for label, slots in each.ways)
            words = [names(each.outputs), "=" * bool(each.outputs), each.op.name, names(each.inputs)]
            lines.append(f"{position:4}  " + " ".join(filter(None, [*words, "->" * bool(ways), ways])))
        return "\n".join(lines)


def plan_frees(tape: Tape) -> None:
    """Empty a slot wherever control arrives with a value in it that will not be used again.

    A slot that holds a number is left alone, since emptying it would cost more than it gives back.
    """
    held = [slot for value, slot in tape.slots.items() if not isinstance(value.type, _NUMBERS)]
    held = [slot for slot in (*held, *tape.iterators.values()) if tape.initial[slot] is None]
    bits = {slot: 1 << number for number, slot in enumerate(held)}

    def mask(slots: Sequence[int]) -> int:
        found = 0
        for slot in slots:
            found |= bits.get(slot, 0)
        return found

    uses = [mask(each.inputs) for each in tape.instructions]
    edges = []  # For each instruction, those that may follow it, with what it has filled by then.
    for position, each in enumerate(tape.instructions):
        if each.kind is Kind.TRANSFER or each.kind is Kind.RETURN:
            edges.append([(tape.labels[label], mask(slots)) for label, slots in each.ways])
        else:
            edges.append([(position + 1, mask(each.outputs))])
        if each.handler:
            edges[-1].append((tape.labels[each.handler.label], mask(each.handler.slots)))
    live, changed = uses.copy(), bool(held)
    while changed:
        changed = False
        for position in reversed(range(len(live))):
            needed = uses[position]
            for following, filled in edges[position]:
                needed |= live[following] & ~filled
            changed |= needed != live[position]
            live[position] = needed
    arriving = [0] * len(live)
    arriving[0] = mask([tape.slots[each] for each in tape.function.parameters])
    for position, own in enumerate(edges):
        for following, filled in own:
            arriving[following] |= live[position] | filled
    for each, there, needed in zip(tape.instructions, arriving, live):
        dead, frees = there & ~needed, []
        while dead:
            frees.append(held[dead.bit_length() - 1])
            dead ^= bits[frees[-1]]
        each.frees = frees
