"""Joining the cases of a function into the one IR function that is exported.

It checks the layouts of its arguments, runs the first case whose guards hold, and hands its arrays to the caller.
"""

from __future__ import annotations

import copy
import inspect
import reprlib
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from itertools import count, islice
from types import FunctionType
from typing import Any

import numpy as np

from burnish import boundary
from burnish.backends.standalone import Entry, Item, slots
from burnish.backends.standalone.expansion import builder
from burnish.dialects import checks, core, heap, mem
from burnish.errors import UnsupportedError
from burnish.export import results
from burnish.export.cases import Case
from burnish.export.frozen import Freezer
from burnish.export.images import Image
from burnish.export.parameters import Array, Found, Path, are_apart, check_layout, item_for, survey, types_of
from burnish.ir import FunctionDefinition, Op, Value
from burnish.passes import PassContext
from burnish.specialize.routines import place_of

UNFORESEEN = "a type here depends on a value, and the export has only the one of its examples"


def make_entry(
    name: str, function: FunctionType, cases: Sequence[Case], context: PassContext, objects: dict[str, Any]
) -> Entry:
    """It adds its functions to the context's module, and the classes of its errors to `objects`."""
    joiner = _Joiner(name, function, cases, context)
    for number, case in enumerate(cases):
        _adopt(case, f"{joiner.function.name}.{number}", context, objects)
    return joiner.entry(name, inspect.getdoc(function) or "")


def _adopt(case: Case, prefix: str, context: PassContext, objects: dict[str, Any]) -> None:
    """Move a case's callees and exception classes to the export, under names that are theirs alone."""
    ops = [op for function in case.module for op in function.walk()]
    shared = {op.callee for op in ops if isinstance(op, core.PureCall)}  # The library's, which have unique names.
    for op in ops:
        if type(op) is core.Call:
            op.attrs = (f"{prefix}.{op.callee}", *op.attrs[1:])
        elif isinstance(op, checks.Check) and op.error in case.signature.objects:
            objects[f"{prefix}.{op.error}"] = case.signature.objects[op.error]
            op.attrs = (f"{prefix}.{op.error}", *op.attrs[1:])
    for function in list(case.module)[1:]:
        function.name = function.name if function.name in shared else f"{prefix}.{function.name}"
        context.module.add(function)


class _Joiner:
    def __init__(self, name: str, function: FunctionType, cases: Sequence[Case], context: PassContext) -> None:
        self.python = function
        self.cases, self.surveys = cases, [survey(function, case) for case in cases]
        self.function = FunctionDefinition(f"export.{name}")
        context.module.add(self.function)
        self.code = builder(context.module, context, self.function.entry)
        self.code.location = place_of(function)
        self.freezer = Freezer(self.code)
        self.ops = [op for case in cases for each in case.module for op in each.walk()]
        self.items: dict[Path, Item] = {}
        self.numbers: dict[Path, list[Value]] = {}
        self.arrays: dict[Path, tuple[Item, Array]] = {}
        self.fixed: dict[str, str] = {}

    def entry(self, name: str, doc: str) -> Entry:
        self._take_parameters()
        images = [Image(self.freezer, case, found) for case, found in zip(self.cases, self.surveys)]
        given = [[self._values(each) for each in found] for found in self.surveys]
        shape, items = self._shape(), list[Item]()
        structure = results.list_results(shape, "result", items)
        values = iter(self._run(list(zip(self.cases, self.surveys, given, images)), shape))
        returned = [value for item in items for value in self._handed_over(item, values)]
        self.function.result_types = [value.type for value in returned]
        self.code.insert(core.Return(returned))
        return Entry(name, doc, self.function, list(self.items.values()), items, structure, self.fixed)

    def _take_parameters(self) -> None:
        passed = [(each.path, each) for found in self.surveys for each in found if each.path]
        for path, found in sorted(passed, key=lambda pair: pair[0][0]):
            if isinstance(found.expected, boundary.ContainerOf):
                what = f"`{found.name}` is a {type(found.value).__name__}"
                reason = f"an exported function takes numbers and arrays, and {what} that may change or have any length"
                raise UnsupportedError(reason, self.code.location, "pass an array, or a tuple of numbers and arrays")
            if item := item_for(found):
                self.items[path] = item._replace(written=item.written or self.items.get(path, item).written)
            elif isinstance(found.expected, boundary.Same | boundary.Equal):
                self.fixed[found.name] = getattr(found.value, "__qualname__", None) or reprlib.repr(found.value)
        for path, item in self.items.items():
            values = [self.function.entry.add_argument(kind) for kind in types_of(item)]
            if item.rank is None:
                self.numbers[path] = values
                names = [item.name] if len(values) == 1 else [f"{item.name}_real", f"{item.name}_imag"]
            else:
                array = Array(values[0], self._owner(item, values), values[1 : 1 + item.rank], values[1 + item.rank :])
                self.arrays[path] = item, array
                check_layout(self.code, item, array)
                axes = [f"{item.name}_{what}{axis}" for what in ("shape", "stride") for axis in range(item.rank)]
                names = [item.name, *axes]
            for value, name in zip(values, names):
                value.name = name

    def _owner(self, item: Item, values: Sequence[Value]) -> Value:
        """A block that stands for the caller. Arguments that are the same array have one."""
        code = self.code
        if not any(isinstance(op, heap.Own | heap.Share) for op in self.ops):
            own = code.offset(code.null(), len(self.arrays) + 1)  # Only ever compared.
        else:
            own = code.listed([code.of(2), code.of(0)])
        for other, array in self.arrays.values():
            if (other.dtype, other.rank) == (item.dtype, item.rank):
                equal = (code.compare(a, "eq", b) for a, b in zip(values[1:], [*array.shape, *array.strides]))
                own = code.select(code.both(code.same(values[0], array.data), *equal), array.owner, own)
        return own

    def _values(self, found: Found) -> list[Value]:
        if found.path is None:
            return self.freezer.values(found)
        return self.arrays[found.path][1].values() if found.path in self.arrays else self.numbers.get(found.path, [])

    def _outcome(self, case: Case, ending: Op) -> results.Outcome:
        return results.read_outcome(case.signature.result, ending.operands, case.signature.objects)

    def _shape(self) -> results.Shape:
        """One that serves every case, or else the one of the examples."""
        outcomes = [self._outcome(case, case.module.main.entry.terminator) for case in self.cases]
        with suppress(results.NoPlainType):
            return reduce(results.common, map(results.shape_of, outcomes))
        with suppress(results.NoPlainType):
            return results.shape_of(outcomes[0])
        try:
            return results.shape_like(outcomes[-1], self._example_result())
        except results.NoPlainType as error:
            reason = f"an exported function returns numbers, arrays and tuples of them, but this may return {error}"
            raise UnsupportedError(
                reason, self.code.location, "return one type; `np.array` makes one of a list"
            ) from None

    def _example_result(self) -> Any:
        """None if the call fails. A function that compiles for export can change nothing but its arguments."""
        signature, arguments = self.cases[0].signature, self.cases[0].arguments
        with suppress(Exception), np.errstate(all="ignore"):
            given = copy.deepcopy(arguments)
            return self.python(
                *given[: signature.positional], **dict(zip(signature.keywords, given[signature.positional :]))
            )
        return None

    def _run(
        self, cases: list[tuple[Case, list[Found], list[list[Value]], Image]], shape: results.Shape
    ) -> list[Value]:
        """The values that the first of these cases to hold gives. Each comes with the values of its inputs."""
        code, (case, found, given, image), is_last = self.code, cases[0], len(cases) == 1
        handles = image.thaw()
        values = [value for at, each in enumerate(given) for value in ([handles[at]] if at in handles else each)]
        for parameter, value in zip(case.module.main.parameters, values, strict=True):
            parameter.replace_uses(value)
        *ops, ending = case.module.main.entry
        pairs = [[self.arrays.get(found[at].path or ()) for at in pair] for pair in case.signature.apart]
        conditions = [are_apart(code, a, b) for a, b in pairs if a and b]
        if is_last and conditions:
            code.check(code.both(*conditions), "TypeError", "the arrays must not overlap")
        prologue = max((at + 1 for at, op in enumerate(ops) if isinstance(op, checks.Guard)), default=0)
        for op in ops[:prologue]:
            op.detach()
            if not isinstance(op, checks.Guard):
                code.insert(op)
                continue
            if is_last:
                code.insert(checks.Check(op.ok, (), "TypeError", UNFORESEEN, location=op.location))
            conditions.append(op.ok)
            op.remove_operand(0)

        def body() -> list[Value]:
            for op in ops[prologue:]:
                op.detach()
                code.insert(op)
            outcome = self._outcome(case, ending)
            ending.erase()
            return self._filler().fill(shape, outcome)

        return body() if is_last else code.choose(code.both(*conditions), body, lambda: self._run(cases[1:], shape))

    def _filler(self) -> results.Filler:
        has_null = any(op.is_constant and op.result.type in (mem.ptr, heap.handle) for op in self.ops)
        spare = max((op.slot + 1 for op in self.ops if isinstance(op, mem.Acquire | heap.Share)), default=0)
        return results.Filler(self.code, count(spare), has_null or self.freezer.has_arrays)

    def _handed_over(self, item: Item, values: Any) -> list[Value]:
        code = self.code
        if item.rank is None:
            return list(islice(values, len(types_of(item))))
        array = Array.take(values, item.rank)
        is_borrowed = code.either(*(code.same(array.owner, given.owner) for _, given in self.arrays.values()))
        owner = code.select(is_borrowed, code.null(), array.owner)
        code.call(slots.retain, owner)
        return array._replace(owner=owner).values()
