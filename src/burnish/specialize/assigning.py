"""Globals and closure cells that compiled code assigns to.

Each is a variable for the whole call, which reads see. CPython is told of every assignment at once, so an error
leaves it as it would be. The first assignment that is met starts specialization again, as reads may precede it.
"""

from __future__ import annotations

import operator
from functools import partial
from typing import TYPE_CHECKING

from burnish import boundary
from burnish.specialize import handles, texts
from burnish.specialize.families import Restart
from burnish.specialize.values import UNBOUND, Abstract

if TYPE_CHECKING:
    from burnish.specialize.interpreter import Interpreter

Place = boundary.Entry | boundary.Cell


def content_of(place: Place) -> object:
    if isinstance(place, boundary.Entry):
        return place.namespace.get(place.key, UNBOUND)
    try:
        return place.cell.cell_contents
    except ValueError:
        return UNBOUND


def make_variables(cx: Interpreter) -> None:
    for number, place in enumerate(cx.findings.assigned_outside):
        content = content_of(place)
        start = cx.outside(place, content) if content is UNBOUND else cx.observe(place, content)
        cx.set_variable(cell := cx.new_variable(f"outside {number}"), start)
        cx.assigned_outside = [*cx.assigned_outside, (place, cell)]


def assign(cx: Interpreter, place: Place, name: str, value: Abstract) -> None:
    if value is UNBOUND or not texts.is_settled(value):
        what = "deleting" if value is UNBOUND else f"assigning {value.describe()} to"
        cx.refuse(f"{what} `{name}`, which outlives the call, cannot be compiled", "return the value instead")
    cell = next((cell for own, cell in cx.assigned_outside if cx.is_same_source(own, place)), None)
    if cell is None:
        cx.findings.assigned_outside.append(place)
        raise Restart
    cx.set_variable(cell, value)
    if isinstance(place, boundary.Entry):
        store = partial(operator.setitem, place.namespace, place.key)
    else:
        store = partial(setattr, place.cell, "cell_contents")
    handles.ask(cx, f"assign {name}", store, [value], None)
