"""Operators on what are not all numbers or arrays: tuples, lists, strings, ranges, None and other containers."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from burnish.library import python_numbers, sequence_formulas
from burnish.library.sequences import MAX_WRITTEN_OUT, contents, holds_items, is_container, is_plain, same_kind
from burnish.specialize import Specializer
from burnish.specialize.joins import GROWING_TEXT
from burnish.specialize.values import (
    NONE,
    Abstract,
    Constant,
    Container,
    List,
    Scalar,
    is_tuple,
    tuple_of,
)


def operate(cx: Specializer, function: str, *operands: Abstract) -> Abstract:
    a, b = operands[0], operands[-1]
    may_grow = function == "add" and a.python_type is str and GROWING_TEXT in cx.findings.on_heap
    if all(map(is_plain, operands)) and not may_grow:
        return python_numbers.fold(cx, function, [cx.static(each, "an operand") for each in operands]) or NONE
    if holds_items(a) and holds_items(b) and isinstance(a, List) == isinstance(b, List):
        if function == "add":
            return same_kind(cx, a, contents(cx, a) + contents(cx, b))
        if function in ("eq", "ne", "lt", "le", "gt", "ge"):
            rows = [tuple_of(contents(cx, each)) for each in (a, b)]
            if isinstance(a, List) and function in ("eq", "ne") and len(rows[0].items) != len(rows[1].items):
                return cx.lift(function == "ne")
            return cx.result_of(sequence_formulas.compare, getattr(operator, function), *rows)
    if function == "mul" and (isinstance(a, Scalar) or isinstance(b, Scalar)):
        items, count = (b, a) if isinstance(a, Scalar) else (a, b)
        if (repeated := _repeated(cx, items, count)) is not None:
            return repeated
    formats = a.python_type in (str, bytes) and function == "mod"
    if not formats and any(map(is_container, operands)) and (found := _on_containers(cx, function, operands)):
        return found
    kinds = {each.python_type for each in operands}
    if kinds == {str} and function in python_numbers.RELATIONS:
        from burnish.library import strings

        return strings.compare(cx, function, a, b)
    if kinds == {range} and function in ("eq", "ne"):
        equal = cx.result_of(sequence_formulas.ranges_equal, a, b)
        return equal if function == "eq" else cx.operate("not_", equal)
    if (a.python_type is str and function == "mod") or (function, kinds) in (("add", {str}), ("mul", {str, int})):
        from burnish.library import messages

        return messages.combine(cx, function, a, b)
    builtin = all(isinstance(x, Scalar) or holds_items(x) or is_plain(x) or x.python_type is str for x in operands)
    if builtin and _are_unlike(function, kinds):
        if function in ("eq", "ne") and any(isinstance(each, Scalar) and not each.python for each in operands):
            examples = [each.value if isinstance(each, Constant) else each.python_type() for each in operands]
            return python_numbers.fold(cx, function, examples) or NONE  # NumPy's bool, for some.
        if function in ("eq", "ne"):
            return cx.lift(function == "ne")
        cx.fail(TypeError, f"unsupported operand type(s): {' and '.join(each.describe() for each in operands)}")
    cx.refuse(f"`{function}` of {' and '.join(each.describe() for each in operands)} cannot be compiled")


def _are_unlike(function: str, kinds: set[Any]) -> bool:
    """Whether builtin operands of these types are never equal, and take no other operator."""
    if any(issubclass(kind, str | bytes) and kind not in (str, bytes) for kind in kinds):
        return False
    if function in ("eq", "ne"):
        apart = any(kind in (str, bytes, type(None)) or kind.__eq__ is object.__eq__ for kind in kinds)
        return len(kinds) > 1 and apart
    with_number = str in kinds and len(kinds) > 1 and kinds <= {str, int, float, bool} and function != "mul"
    return type(None) in kinds or with_number


def _repeated(cx: Specializer, items: Abstract, count: Abstract) -> Abstract | None:
    """A list's count is fixed by a guard only once something has needed its items, as a shape does."""
    site, could_pin = cx.site("repeated"), False
    if holds_items(items) and count.python_type is int:
        times = cx.as_index(count)
        could_pin = (example := cx.examples.get(times)) is not None and example <= MAX_WRITTEN_OUT
        known = cx.pinned(times) if could_pin and (is_tuple(items) or site in cx.findings.tracked) else None
        known = times.constant if known is None else known
        if known is not None and known <= MAX_WRITTEN_OUT:
            return same_kind(cx, items, contents(cx, items) * known)
    made = cx.special(items, "__mul__", count) if is_container(items) else None
    if could_pin and isinstance(made, Container):
        made.family.root.by_choice.add(site)
    return made


def _on_containers(cx: Specializer, function: str, operands: Sequence[Abstract]) -> Abstract | None:
    """An operator on a container and a number, a string, None or another container."""
    a, b = operands[0], operands[-1]
    if not all(is_container(each) or is_plain(each) or isinstance(each, Scalar) for each in operands):
        return None
    if function in python_numbers.RELATIONS and cx.owner_of(a) is cx.owner_of(b) and cx.owner_of(a) in (list, tuple):
        return cx.result_of(sequence_formulas.compare_any_length, getattr(operator, function), a, b)
    name = "__eq__" if function == "ne" else f"__{function.rstrip('_')}__"
    if is_container(a) and len(operands) == 2 and (found := cx.special(a, name, b)):
        return cx.operate("not_", found) if function == "ne" else found
    if function in ("eq", "ne"):
        return cx.lift(function == "ne")
    cx.fail(TypeError, f"unsupported operand type(s): {' and '.join(each.describe() for each in operands)}")
