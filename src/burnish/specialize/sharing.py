"""Library helpers that are compiled once and called, because they run too seldom to gain from being inlined.

A call is made at once, under a name of its own. The bodies are built last, when the containers' layouts have settled,
so an attempt that starts again pays nothing for them, and families with one layout share them.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from types import FunctionType
from typing import TYPE_CHECKING, Any

from burnish.dialects import heap
from burnish.dialects.core import Call, Return
from burnish.ir import i64
from burnish.specialize.control import Diverges
from burnish.specialize.values import NONE, Abstract, Container, python_int

if TYPE_CHECKING:
    from burnish.specialize.specializer import Specializer


def call(cx: Specializer, function: FunctionType, arguments: Sequence[Abstract]) -> Abstract:
    """The function takes containers on the heap and ints. It gives nothing, and can fail only for lack of memory."""
    name = f"{function.__name__.strip('_')}.shared{len(cx.shared_calls)}"
    cx.shared_calls[name] = function, arguments
    cx.harmless_calls.add(name)
    cx.insert(Call(name, [each.handle if isinstance(each, Container) else cx.as_index(each) for each in arguments]))
    return NONE


def define_all(cx: Specializer) -> None:
    """Add to the module the functions that its calls need."""
    defined: list[tuple[Any, str]] = []  # Layouts compare, but do not hash.
    callers = [cx.scopes[-1].block, *(function.entry for function in cx.context.module)]
    for caller in callers:
        for op in caller.walk():
            if type(op) is Call and op.callee in cx.shared_calls:
                function, arguments = cx.shared_calls[op.callee]
                containers = [each for each in arguments if isinstance(each, Container)]
                key = function, [(each.kind, each.family.root.parts) for each in containers]
                name = next((name for other, name in defined if other == key), op.callee)
                if name not in cx.context.module.functions:
                    defined.append((key, name))
                    callers.append(_define(cx, op).function.entry)
                op.attrs = (name,)


def _define(cx: Specializer, call: Call) -> Specializer:
    function, arguments = cx.shared_calls[call.callee]
    build = cx.helper(call.callee)
    build.location, entry = call.location, build.function.entry
    parameters = [
        Container(each.kind, entry.add_argument(heap.handle), each.family)
        if isinstance(each, Container)
        else python_int(entry.add_argument(i64))
        for each in arguments
    ]
    with suppress(Diverges):
        build.call_function(function, parameters, {})
    cx.context.module.add(build.finish(Return(())))
    return build
