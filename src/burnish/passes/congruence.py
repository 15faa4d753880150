"""Find merges that always hold the same value as another, such as two counters that a loop steps alike.

Method: suppose that two are equal, and follow their definitions back in step. A pair that comes up again is equal by
induction. Limit: the search is bounded, which keeps it linear, so a very long chain of definitions is given up on.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from burnish.ir import Op, Value
from burnish.ir.fields import same_attribute
from burnish.ir.interfaces import Checks, Pure, own_effects
from burnish.passes.merges import Merges, used_values

MAX_RIVALS = 8  # How many similar merges each one is compared with.
MAX_PAIRS = 256  # How many pairs one comparison may look at.


def redundant_merges(siblings: Sequence[Value], merges: Merges) -> Iterator[tuple[Value, Value]]:
    """Each used argument of a block, or result of an op, that can be replaced, and the value to replace it by."""
    rivals: dict[tuple[Any, ...], list[Value]] = {}
    for merge in siblings:
        uses = merges.uses(merge) if merge.users else None
        if uses is None:
            continue
        sources = used_values(uses)
        others = set(sources) - {merge}
        if len(others) == 1 and (len(uses) > 1 or uses[0][0].successors):  # Else it may be out of scope.
            yield merge, others.pop()
            continue
        defined = [each for each in others if not (each.op and each.op.is_undefined)]
        if len(defined) == 1 and (owner := merge.op) and not owner.defines(defined[0]):  # What a `break` hands on.
            yield merge, defined[0]
            continue
        similar = rivals.setdefault((merge.type, *[(type(source.op), source.constant) for source in sources]), [])
        for rival in similar[-MAX_RIVALS:]:
            if _congruent(rival, merge, merges):
                yield merge, rival
                break
        else:
            similar.append(merge)


def _congruent(first: Value, second: Value, merges: Merges) -> bool:
    seen, pending = {(first, second)}, [(first, second)]
    while pending:
        a, b = pending.pop()
        if a.op and b.op and a.op is not b.op:
            inputs = _paired_operands(a.op, b.op) if a.type is b.type and a.index == b.index else None
        else:
            inputs = merges.paired_sources(a, b)
        if inputs is None or len(seen) > MAX_PAIRS:
            return False
        for pair in inputs:
            if pair[0] is not pair[1] and pair not in seen:
                seen.add(pair)
                pending.append(pair)
    return True


def _paired_operands(a: Op, b: Op) -> list[tuple[Value, Value]] | None:
    """The operands that must be equal for two ops to give equal results, or None if that would not be enough."""
    if type(a) is not type(b) or a.regions or len(a.operands) != len(b.operands):
        return None
    if not same_attribute(a.attrs, b.attrs) or (not isinstance(a, Checks) and own_effects(a)):
        return None
    ours, theirs = a.operands, b.operands
    if isinstance(a, Pure) and a.commutative and (_alike(ours[0], theirs[1]) or _alike(ours[1], theirs[0])):
        theirs = theirs[::-1]
    return list(zip(ours, theirs))


def _alike(a: Value, b: Value) -> bool:
    return a is b or (a.constant is not None and a.constant == b.constant)
