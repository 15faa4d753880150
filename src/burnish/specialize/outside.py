"""Lists, dicts, sets and plain objects that come from outside.

A small container of unlike things, such as a dict of settings or a list of layers, is tracked: each of its items is
an input of its own. One that gets few uses is borrowed (see `borrowing`). Any other is copied to the heap when the call
starts, and back when it ends if it may have changed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from burnish import boundary
from burnish.boundary import Input, Source
from burnish.dialects import heap
from burnish.specialize import borrowing, joins, storage
from burnish.specialize.families import MAX_TRACKED, Family, NeedsHeap, Site
from burnish.specialize.inputs import is_immutable, is_number, is_plain_tuple
from burnish.specialize.joins import ArrayMould, ContainerMould, Fixed, Mould, Moulds, RecordMould, ScalarMould
from burnish.specialize.numbers import number
from burnish.specialize.values import (
    PYTHON_DTYPES,
    Abstract,
    Constant,
    Container,
    Contents,
    Dict,
    Instance,
    List,
    is_supported,
    keyed,
    tuple_of,
    typed_buffer,
)

if TYPE_CHECKING:
    from burnish.specialize.inputs import Inputs

MAX_TRACKED_ALIKE = 8  # Arrays of one type, of which a loop would be written out once for each.
MAX_TRACKED_SHAPES = 3  # After variants for this many lengths or sets of keys, one that takes any is made.
MAX_DEPTH = 16


def site_of(cx: Inputs, source: Source) -> Site:
    if isinstance(source, boundary.Item | boundary.Value | boundary.Field):
        return (site_of(cx, cx.signature.inputs[source.input].source), source[1])
    return tuple(source) if isinstance(source, boundary.Argument) else (id(source[0]), *source[1:])


def observe(cx: Inputs, source: Source, value: Collection[Any]) -> Abstract:
    site, kind, findings = site_of(cx, source), type(value), cx.findings
    can_track = site not in findings.on_heap and len(value) <= MAX_TRACKED
    can_track = can_track and (kind is list or (kind is dict and all(type(key) in (str, int) for key in value)))
    if can_track and (site in findings.tracked or (_is_mixed(value) and not _keeps_changing(cx, source))):
        return _tracked(cx, source, site, value)
    family = findings.family(site, 1 + (kind is dict))
    _survey(cx, family, [value], 0)
    family.root.by_choice.update([site] if can_track else ())
    if borrowed := borrowing.attempt(cx, source, site, value, family):
        cx.imports[borrowed.input] = borrowed
    return borrowed or _imported(cx, source, kind, family)


def _is_mixed(value: Any, depth: int = 0) -> bool:
    """Whether it holds things that are better known one by one."""
    if type(value) is dict and all(type(key) is str for key in value):
        return bool(value)
    if type(value) not in (list, dict) and not is_plain_tuple(value):
        return not is_number(value) and type(value) not in (set, frozenset)
    items = list(value.values() if type(value) is dict else value[:MAX_TRACKED])[:MAX_TRACKED]
    if len(items) > MAX_TRACKED_ALIKE and all(type(item) is np.ndarray for item in items):
        return len({(item.dtype, item.ndim) for item in items}) > 1
    return depth < 3 and any(_is_mixed(item, depth + 1) for item in items[:MAX_TRACKED_ALIKE])


def _keeps_changing(cx: Inputs, source: Source) -> bool:
    shapes = {
        each.expected
        for signature in cx.earlier
        for each in signature.inputs
        if isinstance(each.expected, boundary.ListOf | boundary.DictOf) and cx.is_same_source(each.source, source)
    }
    return len(shapes) >= MAX_TRACKED_SHAPES


def _tracked(cx: Inputs, source: Source, site: Site, value: Any) -> Abstract:
    index = len(cx.signature.inputs)
    cx.tracked_inputs.append((site, value))
    if type(value) is list:
        cx.signature.inputs.append(Input(source, boundary.ListOf(len(value))))
        items = [cx.observe(boundary.Item(index, at), item) for at, item in enumerate(value)]
        return List(Contents(site, tuple_of(items), index))
    cx.signature.inputs.append(Input(source, boundary.DictOf(tuple(value))))
    items = [cx.observe(boundary.Value(index, key), item) for key, item in value.items()]
    return Dict(Contents(site, keyed(tuple(value), items), index))


def _imported(cx: Inputs, source: Source, kind: type, family: Family) -> Container:
    made = Container(kind, cx.function.entry.add_argument(heap.handle), family)
    cx.imports[len(cx.signature.inputs)] = made
    cx.signature.inputs.append(Input(source, boundary.ContainerOf(kind, ())))  # `finish` gives the form.
    return made


def fields_of(cx: Inputs, instance: Instance) -> Container:
    """The fields that are assigned to, in any instance of this class, as the one item of a container."""
    if instance.fields is None:
        kind, example = instance.python_type, instance.example
        names = cx.findings.assigned[kind]
        family = cx.findings.family((kind, names), len(names))
        for part, name in enumerate(names):
            if not hasattr(example, name):
                cx.refuse(f"giving an object the new attribute `{name}` cannot be compiled", "set it in `__init__`")
            joins.widen(cx, family, part, _moulds(cx, [getattr(example, name)], 0))
        instance.fields = _imported(cx, cx.signature.inputs[instance.input].source, kind, family)
    return instance.fields


def finish(cx: Inputs) -> None:
    """Complete the inputs, now that the layouts are settled."""
    surveyed, inputs = cx.findings.surveyed, cx.signature.inputs
    for index, container in cx.imports.items():
        if type(container) is Container:
            form = storage.form_of(cx, container.kind, container.family, cx.sharing)
            inputs[index] = inputs[index]._replace(expected=boundary.ContainerOf(container.kind, form))
    if twice := [site for site, value in cx.tracked_inputs if id(value) in surveyed]:
        raise NeedsHeap(twice)
    if borrowed := [each for each in cx.imports.values() if isinstance(each, borrowing.Borrowed)]:
        borrowing.finish(cx, borrowed)


def _survey(cx: Inputs, family: Family, containers: list[Any], depth: int) -> None:
    """Make a family fit these containers of one type, which are from the example."""
    if depth > MAX_DEPTH:
        cx.refuse(f"containers that nest more than {MAX_DEPTH} deep cannot be compiled")
    surveyed = cx.findings.surveyed
    unseen = [each for each in containers if id(each) not in surveyed]
    for other in {surveyed.setdefault(id(each), family) for each in containers}:
        joins.unite(cx, family, other)
    parts: list[Iterable[Iterable[Any]]] = [unseen, map(dict.values, unseen)]
    for part, groups in enumerate(parts[: len(family.root.parts)]):
        joins.widen(cx, family, part, _moulds(cx, list(chain.from_iterable(groups)), depth))


def _moulds(cx: Inputs, values: list[Any], depth: int) -> Moulds:
    found: Moulds = ()
    kinds = dict.fromkeys(map(type, values))
    for kind in kinds:
        alike = values if len(kinds) == 1 else [value for value in values if type(value) is kind]
        for mould in _moulds_of_type(cx, alike, depth):
            found = joins.join(cx, found, (mould,))
    return found


def _moulds_of_type(cx: Inputs, values: list[Any], depth: int) -> Iterable[Mould]:
    first = values[0]
    kind = type(first)
    if kind is int and not (is_number(min(values)) and is_number(max(values))):
        cx.refuse("an int in this container needs more than 64 bits")
    if is_number(first):
        yield ScalarMould(number(cx, first).dtype, kind in PYTHON_DTYPES)
    elif kind is np.ndarray:
        for each in dict.fromkeys(map(boundary.ArrayOf.describe, values)):
            if not is_supported(each.dtype) or each.broadcast:
                cx.refuse(f"a container of {'broadcast' if each.broadcast else each.dtype} arrays cannot be compiled")
            layout = typed_buffer(each.dtype, each.order, each.packing)
            yield from storage.storable(cx, (ArrayMould(each.dtype, layout, each.writeable, (None,) * layout.rank),))
    elif kind in (list, dict, set, frozenset):
        inner = cx.findings.family((id(first),), 1 + (kind is dict))
        _survey(cx, inner, values, depth + 1)
        yield ContainerMould(kind, inner)
    elif is_plain_tuple(first):
        for length in dict.fromkeys(map(len, values)):
            columns = zip(*(value for value in values if len(value) == length))
            yield RecordMould(kind, tuple(_moulds(cx, list(column), depth + 1) for column in columns))
    elif is_immutable(first) and kind is not range:
        yield from (Fixed(Constant(value)) for value in dict.fromkeys(values))
    else:
        cx.refuse(f"a container that holds a {kind.__name__} cannot be compiled")
