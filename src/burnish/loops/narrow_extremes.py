"""Find the plain maximum in `best = 0` followed by `best = max(best, pixels[i])`.

Until an item wins, `best` is a Python int, which is compared in 64 bits. A tag says which kind it is, so the loop holds
two comparisons and chooses by the tag. If the narrow slot holds the Python int whenever the tag says so, they agree.
"""

from __future__ import annotations

from burnish.dialects import casts, flow, ints
from burnish.dialects.core import Select
from burnish.ir import Value
from burnish.loops.reductions import origin_of


def compare_narrowly(loop: flow.For) -> None:
    for choice in [op for op in loop.body.walk() if isinstance(op, Select)]:
        is_python, wide, narrow = (operand.op for operand in choice.operands)
        if not (type(is_python) is ints.Compare and type(wide) is ints.Compare and isinstance(narrow, ints.Compare)):
            continue
        side = int(wide.lhs.constant is not None)
        widened, number = wide.operands[side].op, wide.operands[1 - side].constant
        if (
            (is_python.predicate, wide.predicate) == ("eq", narrow.predicate)
            and type(widened) is (casts.ZeroExtend if narrow.unsigned else casts.SignExtend)
            and widened.operands[0] is narrow.operands[side]
            and None not in (number, is_python.rhs.constant)
            and _holds(is_python.lhs, is_python.rhs.constant, narrow.operands[1 - side], number, narrow.unsigned)
        ):
            choice.replace_with([narrow.result])
            if not is_python.result.users:
                is_python.erase()


def _holds(tag: Value, python_tag: int, slot: Value, number: int, unsigned: bool) -> bool:
    """Whether the slot has this number on every path on which the tag has that value."""
    pairs = [(tag, slot)]
    for tag, slot in pairs:
        if tag.constant is not None:
            held = slot.type.scalar.unsigned(slot.constant) if unsigned and slot.constant else slot.constant
            if tag.constant == python_tag and held != number:
                return False
            continue
        if any(value.block and not isinstance(value.block.parent_op, flow.Loop) for value in (tag, slot)):
            return False
        (source, tags), (other, slots) = origin_of(tag), origin_of(slot)
        if isinstance(source, Select) and isinstance(other, Select) and source.condition is other.condition:
            tags, slots = source.operands[1:], other.operands[1:]
        elif source is not other or not tags or tag.block is not slot.block:
            return False
        pairs += [pair for pair in zip(tags, slots) if pair not in pairs]
    return True
