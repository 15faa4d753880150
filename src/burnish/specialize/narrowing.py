"""What a test such as `x is None` or `isinstance(x, int)` says of a value that has several types."""

from __future__ import annotations

from collections.abc import Mapping

from burnish.dialects import casts, ints, py
from burnish.dialects.core import Select
from burnish.ir import Value, i64
from burnish.ir.interfaces import Folds
from burnish.specialize.control import Control
from burnish.specialize.values import Abstract, Union

MAX_DEPTH = 12


def tested_unions(condition: Value, values: Mapping[Value, Abstract]) -> dict[Value, Union]:
    """The unions that an untyped condition is made from."""
    found, work = {}, [condition]
    for name in work:
        if isinstance(value := values.get(name), Union):
            found[name] = value
        if isinstance(name.op, py.Truth | py.Operator | py.Call | py.Bound | py.Catches) and len(work) < MAX_DEPTH:
            work += name.op.operands
    return found


def narrowed(cx: Control, union: Union, condition: Value, truth: bool) -> Abstract:
    """The union, without the alternatives for which a typed condition cannot come out this way."""
    positions = range(len(union.options))
    kept = [at for at in positions if _outcome_for(cx, condition, union, at) in (None, truth)]
    if len(kept) == 1:
        return union.options[kept[0]]
    if len(kept) in (0, len(positions)):
        return union
    tag = union.tag  # Renumbered without a `select`, through which later tests would be made on the old tag.
    for dropped in (at for at in range(kept[-1]) if at not in kept):
        tag = cx.apply(ints.Sub, tag, cx.cast(casts.ZeroExtend, cx.compare("gt", union.tag, dropped), i64))
    return Union(tag, tuple(union.options[at] for at in kept))


def _outcome_for(cx: Control, condition: Value, union: Union, position: int) -> int | None:
    """A tag that is a choice between constants does not appear in a condition, but what chooses it does."""
    choice = union.tag.op
    if isinstance(choice, Select) and choice.if_true.constant is not None and choice.if_false.constant is not None:
        chosen, test = int(choice.if_true.constant == position), choice.condition
        return 1 - chosen if cx.negate(test) is condition else _outcome(condition, {test: chosen}, MAX_DEPTH)
    return _outcome(condition, {union.tag: position}, MAX_DEPTH)


def _outcome(value: Value, given: dict[Value, int | None], depth: int) -> int | None:
    """The constant that a value is, if the `given` ones settle it. What is worked out on the way is added to those."""
    if value in given or value.constant is not None:
        return given.get(value, value.constant)
    op = value.op
    if not depth or not isinstance(op, Folds):
        return None
    known = [_outcome(operand, given, depth - 1) for operand in op.operands]
    folded = op.fold(known)
    if isinstance(folded, Value):
        folded = known[op.operands.index(folded)] if folded in op.operands else None
    given[value] = folded
    return folded  # type: ignore[no-any-return]
