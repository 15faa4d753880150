"""The tables by which containers are copied to the heap and back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from burnish import boundary
from burnish.backends.native import layouts
from burnish.boundary import DENSE, ROWS, STRIDED, Form, Header, host_object

if TYPE_CHECKING:
    from burnish.backends.native.tables import Tables

KINDS = {kind.__name__: kind for kind in (list, tuple, dict, set, frozenset)}


def _sharing(form: Form) -> int:
    _, what, sharing, *_ = form
    if sharing is None:
        return layouts.COPIED
    return layouts.CHANGED if sharing[1] and what not in ("tuple", "frozenset") else layouts.SHARED


def _style(what: str | tuple[str, ...]) -> str:
    return "fields" if isinstance(what, tuple) else what.removeprefix("frozen")


def _is_number(part: Form) -> bool:
    return bool(part[0] == "at" and part[2][0] in ("python", "numpy"))


def container_node(tables: Tables, form: Form, word: int, read: Callable[[Form], int]) -> int:
    """The `layouts.Form` of a container or a packed array. `read` makes those of its parts."""
    if form[0] == "packed":
        return tables.node("packed", [read(form[1])], word=word, size=3 + 2 * form[1][2])
    _, what, _, stride, pointers, *parts = form
    fields = {"object": tables.object(KINDS.get(what, what)), "write": tables.function(f"write_{_style(what)}")}
    if what == "list" and stride == 1 and _sharing(form) == layouts.CHANGED and _is_number(parts[0]):
        fields |= {"write": tables.function("write_numbers"), "item": _rows(tables, parts, False)}
    children = [*map(read, parts)]
    return tables.node("container", children, word=word, size=stride, pointers=pointers, flags=_sharing(form), **fields)


def describe_container(tables: Tables, row: Any, kind: type, form: Form) -> None:
    _, what, (family, _), stride, pointers, *parts = form
    row.type, row.family, row.size, row.pointers = tables.object(kind), family, stride, pointers
    row.count = len(Header) if kind in boundary.MARKS else Header.FILL
    row.read = tables.function(f"read_{_style(what).replace('tuple', 'list')}")
    if isinstance(what, tuple):
        row.key = tables.object(what)
    if _sharing(form) == layouts.CHANGED:
        row.expected = tables.form(form)
    row.children = _rows(tables, parts, distinct=not isinstance(what, tuple))


def _rows(tables: Tables, forms: Sequence[Form], distinct: bool) -> int:
    return tables.array(layouts.Input, [_row(tables, form, distinct) for form in forms])


def _row(tables: Tables, form: Form, distinct: bool, word: int = 0) -> Any:
    """The `layouts.Input` that fills the words of a form within an item. `distinct` is as for `match_container`."""
    row, matcher = layouts.Input(word=word), "choice"  # With no children, that matches nothing.
    match form:
        case ("at", word, inner):
            return _row(tables, inner, distinct, word)
        case ("choice", *options):
            row.word, row.position, row.count, row.children = 0, word, len(options), _rows(tables, options, distinct)
        case ("tuple", name, *items) if isinstance(kind := host_object(tables.objects, name), type):
            row.type, row.count, row.children = tables.object(kind), len(items), _rows(tables, items, False)
            matcher = "record"
        case ("container", what, *_):
            describe_container(tables, row, KINDS[what], form)
            row.distinct, matcher = distinct, "container"
        case ("packed", (_, dtype, rank, writeable), order, packing):
            is_contiguous = order in (tuple(range(rank)), tuple(reversed(range(rank))))
            packings = [DENSE] * is_contiguous + [ROWS, STRIDED] * (packing != DENSE)
            fitting = [tables.expecting(boundary.ArrayOf(np.dtype(dtype), order, each, writeable)) for each in packings]
            row.size, row.count, row.children = 3 + 2 * rank, len(fitting), tables.array(layouts.Input, fitting)
            matcher = "packed"
        case ("object", name):
            value = host_object(tables.objects, name)
            return tables.expecting((boundary.Equal if type(value) in (str, bytes, int) else boundary.Same)(value))
        case ("python" | "numpy", _):
            return tables.expecting(boundary.Number(boundary.number_type(form), form), word)
    row.match = tables.function(f"match_{matcher}")
    return row
