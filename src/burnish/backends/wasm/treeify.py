"""Choose the values that go straight onto the operand stack, and so need no local.

A value with one use is computed under its user. One with effects must stay in its block, and may pass no op that it
conflicts with. One without may also sink to a later block of the same loop, but never into another loop.
Method: each block is read backwards, and each tree from its last operand to its first, which is the reverse of the
order in which they will run. It is linear, and nothing recurses.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from burnish.ir import Block, FunctionDefinition, Op, Region, Value
from burnish.ir.interfaces import EffectKind, Pure, all_effects
from burnish.passes import Dominators, LoopForest

Slot = tuple[Op, int]  # A user, and the index of one of its operands.


@dataclass
class Trees:
    owner: dict[Value, Slot] = field(default_factory=dict)  # Where each value is placed.
    owned: dict[Slot, Value] = field(default_factory=dict)  # The inverse.
    remat: set[Value] = field(default_factory=set)  # Made again at each use.

    @staticmethod
    def compute(function: FunctionDefinition, *, nest: bool = True, remake: bool = True) -> Trees:
        """`nest` and `remake` say whether anything may go in `owner` and in `remat`."""
        trees, ops = Trees(), function.walk()
        trees.remat.update(op.result for op in ops if remake and (op.is_constant or op.is_undefined))
        for region in [function.body, *(region for op in ops for region in op.regions)] if nest else ():
            trees._plant(region)
        return trees

    def roots(self, block: Block) -> list[Op]:
        """The ops that run where they stand."""
        return [op for op in block if not op.results or not (op.result in self.owner or op.result in self.remat)]

    def leaves(self, root: Op) -> Iterator[Value]:
        """The values that a tree takes from locals."""
        pending = list(root.operands)
        while pending:
            value = pending.pop()
            if value.op and value in self.owner:
                pending += value.op.operands
            elif value not in self.remat:
                yield value

    def _plant(self, region: Region) -> None:
        dominators = Dominators(region)
        loops = LoopForest(dominators).innermost
        for block in reversed(dominators.order):
            order = _Order(block)
            for root in reversed(block):
                if root.results and root.result in self.owner:
                    continue
                order.place(root)
                pending = _slots(root)
                while pending:
                    user, index = slot = pending.pop()
                    value = user.operands[index]
                    op = value.op
                    if op is None or value in self.remat or not _is_used_once(op):
                        continue
                    home = op.parent
                    assert home
                    if home is block:
                        movable = order.can_delay(op)
                    else:
                        movable = isinstance(op, Pure) and home.parent is region and loops.get(home) is loops.get(block)
                    if movable:
                        order.place(op)
                        self.owner[value], self.owned[slot] = slot, value
                        pending += _slots(op)


def _is_used_once(op: Op) -> bool:
    users = op.results[0].users
    return len(op.results) == len(users) == 1 and not op.regions and sum(users.values()) == 1


def _slots(op: Op) -> list[Slot]:
    """What a branch with several ways forwards is needed on one of them only, so it cannot wait on the stack."""
    forwarded = sum(op.forwarded) if len(op.successors) > 1 else 0
    return [(op, index) for index in range(len(op.operands) - forwarded)]


class _Order:
    """The ops of a block that have effects and no place yet. All come before the place that is being filled."""

    def __init__(self, block: Block) -> None:
        self.position: dict[Op, int] = {}
        self.readers: list[Op] = []
        self.writers: list[Op] = []  # Raising counts as writing.
        self.is_writer: dict[Op, bool] = {}
        for position, op in enumerate(block):
            if not isinstance(op, Pure) and (effects := all_effects(op)):
                self.position[op] = position
                self.is_writer[op] = any(effect.kind is not EffectKind.READ for effect in effects)
                (self.writers if self.is_writer[op] else self.readers).append(op)

    def place(self, op: Op) -> None:
        self.position.pop(op, None)

    def can_delay(self, op: Op) -> bool:
        if op not in self.position:
            return True
        conflicts = (self.writers, self.readers) if self.is_writer[op] else (self.writers,)
        return all(self._last(ops) <= self.position[op] for ops in conflicts)

    def _last(self, ops: list[Op]) -> int:
        while ops and ops[-1] not in self.position:
            ops.pop()
        return self.position[ops[-1]] if ops else -1
