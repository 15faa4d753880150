"""Python's object protocols on abstract values: truth, attributes, iteration, unpacking and raising."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum
from functools import partial
from inspect import getattr_static
from types import FunctionType
from typing import Any

import numpy as np

from burnish.boundary import Form, Header
from burnish.dialects import host
from burnish.dialects.checks import TOO_WIDE
from burnish.errors import UnsupportedError
from burnish.ir import Type, Value, i1
from burnish.specialize import attributes, exceptions, families, resuming, storage
from burnish.specialize.inputs import Inputs, is_immutable
from burnish.specialize.limits import MAX_STEPS, too_many_steps
from burnish.specialize.numbers import cast, is_nonzero
from burnish.specialize.registry import Implementation, MethodOf, registered
from burnish.specialize.values import (
    FINISHED,
    INT,
    NONE,
    SPENT,
    Abstract,
    Array,
    Cell,
    Constant,
    Consumer,
    Container,
    Contents,
    Deferred,
    Dict,
    Instance,
    Iterator,
    List,
    Method,
    Record,
    Scalar,
    StandIn,
    Tracked,
    Union,
    is_object,
    is_tuple,
    keyed,
    python_bool,
    python_int,
    tuple_of,
)

MAX_COLLECTED = 256  # The most items that a comprehension or a starred expression may give.
MAX_PINNED = 32  # The longest array whose length is fixed by a guard, where its items must be known.

Repeat = Callable[[tuple[Value, Value], Callable[[Value], Value]], None]


class UnknownLength(UnsupportedError):
    """The items of something cannot be listed at compile time."""


class Protocols(Inputs):
    collecting = False  # Whether a generator is being run to make a tuple or a list.
    holds_signals = False  # Whether a `try` has been met that has to see what a signal handler raises.
    is_strict = True  # Whether a refusal is an error, where otherwise CPython would run the function.
    copies = 1  # How many times the loops that are being written out will repeat the op at hand.
    find: Callable[[Hashable], Implementation | None]
    harmless_calls: set[str]  # Host functions that are taken not to raise, and that a second run makes up for.
    # The loops that count on a list's length, with their states, and what may be resized while each one runs.
    list_loops: list[tuple[families.Site, families.Family, Cell]]
    resized_under: set[tuple[families.Site, families.Family, families.Family | None]]

    def call(self, callee: Abstract, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract] = {}) -> Abstract:
        raise NotImplementedError

    def invoke(
        self, target: Implementation, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
    ) -> Abstract:
        raise NotImplementedError

    def site(self, *tags: Hashable) -> families.Site:
        """Where the op that is being specialized stands, in the inlined calls that lead to it."""
        raise NotImplementedError

    def result_of(self, function: Any, /, *arguments: Any, **keywords: Any) -> Abstract:
        """Call a real function, on abstract values or on objects that are lifted to them."""

        def lifted(value: Any) -> Abstract:
            return value if isinstance(value, Abstract) else self.lift(value)

        return self.call(Constant(function), [*map(lifted, arguments)], {k: lifted(v) for k, v in keywords.items()})

    use: Callable[..., Any] = result_of  # For a caller that knows what kind of value comes back.

    def operate(self, function: str, *operands: Abstract) -> Abstract:
        target = self.find(getattr(operator, function))
        if target is None:
            self.refuse(f"`{function}` cannot be compiled")
        return self.invoke_as(function, target, operands)

    def invoke_as(self, name: str, target: Implementation, operands: Sequence[Abstract]) -> Abstract:
        """Invoke an operator or an attribute's getter, on whose name the class of a new array depends."""
        if not self.takes_mapped or name == "setitem":
            return self.invoke(target, operands, {})
        from burnish.specialize import mapped

        return mapped.applied(self, name, operands, lambda values: self.invoke(target, values, {}))

    def options(self, value: Abstract) -> Sequence[Abstract]:
        return value.options if isinstance(value, Union) else (value,)

    def static(self, value: Abstract, what: str) -> Any:
        """The object itself, which has to be known at compile time. `what` names it for the error."""
        if isinstance(value, Constant):
            if not is_immutable(value.value):
                self.refuse(f"{what} cannot be a {value.describe()} from outside, which may change", "use a tuple")
            return from_numba(value.value)
        if isinstance(value, List) or (isinstance(value, Container) and value.family.root.by_choice):
            return [self.static(item, what) for item in self.items(value)]
        if isinstance(value, Record) and (is_tuple(value) or value.kind in (range, slice)):
            items = [self.static(item, what) for item in value.items]
            return tuple(items) if is_tuple(value) else value.kind(*items)
        if isinstance(value, Scalar):
            if value.dtype.kind in "iub" and (pinned := self.pinned(value.value)) is not None:
                value = Scalar(value.dtype, (self.constant(pinned, value.value.type),), value.python)
            if value.known is not None:
                return value.known
        self.refuse(f"{what} must be known at compile time", "make it a constant or an argument")

    def truth(self, value: Abstract) -> Value:
        if isinstance(value, Scalar):
            return is_nonzero(self, value)
        result = self.use(bool, value)
        assert isinstance(result, Scalar)
        return result.value

    def as_index(self, value: Abstract, error: type[Exception] = TypeError, message: str = "") -> Value:
        """`operator.index(value)`."""

        def convert(option: Abstract) -> Abstract:
            if isinstance(option, Array) and option.rank == 0 and option.dtype.kind in "iu":
                option = self.operate("getitem", option, tuple_of(()))
            if isinstance(option, Constant) and isinstance(option.value, Enum) and isinstance(option.value, int):
                option = self.lift(int(option.value))
            if isinstance(option, Constant) and type(option.value) is int:
                self.refuse("an int here needs more than 64 bits")
            if not (isinstance(option, Scalar | Array) or is_tuple(option) or option.python_type in (str, type(None))):
                self.refuse(f"using {option.describe()} as an integer cannot be compiled")
            if not (isinstance(option, Scalar) and (option.dtype.kind in "iu" or option.python_type is bool)):
                self.fail(error, message or f"'{option.describe()}' object cannot be interpreted as an integer")
            if option.dtype == np.uint64:
                self.only_if(self.compare("ge", option.value, 0), TOO_WIDE)
            return cast(self, option, INT, python=True)

        result = self.cases(value, convert)
        assert isinstance(result, Scalar)
        return result.value

    def owner_of(self, value: Abstract) -> Any:
        """The key under which the library lists an object's methods."""
        if isinstance(value, Scalar):
            return "number"
        if isinstance(value, Record) and issubclass(value.kind, StandIn) and value.kind.owner:
            return value.kind.owner
        kind = value.python_type
        return tuple if is_tuple(value) else BaseException if issubclass(kind, BaseException) else kind

    def attribute(self, value: Abstract, name: str) -> Abstract:
        return attributes.look_up(self, value, name)

    def attribute_of_any(self, value: Abstract, name: str) -> Abstract:
        """The same for what may be a union. Bound methods cannot be joined, so the call chooses between them."""
        if not (isinstance(value, Union) and any(_has_method(option, name) for option in value.options)):
            return self.cases(value, partial(self.attribute, name=name))

        def check(option: Abstract) -> Abstract:
            if not isinstance(self.attribute(option, name), Method | Constant):
                self.refuse(f"`{name}` cannot be compiled where it may be a method or a value")
            return NONE

        self.cases(value, check)
        return Method(self.scopes[-1].block, value, name)

    def _find_method(self, receiver: Abstract, name: str) -> Implementation | None:
        """A container that is not on the heap has some methods of its own."""
        return registered(MethodOf(type(receiver), name)) or self.find(MethodOf(self.owner_of(receiver), name))

    def method(self, method: Method) -> Implementation:
        found = self._find_method(method.receiver, method.name)
        return found or self.refuse(f"the method `{method.name}` of {method.receiver.describe()} cannot be compiled")

    def special(self, receiver: Abstract, name: str, *arguments: Abstract) -> Abstract | None:
        """The result of a special method, or None if the library has none for this type."""
        if isinstance(receiver, Instance) or is_object(receiver):
            own = getattr_static(receiver.python_type, name, None)
            result = self.call(self.attribute(receiver, name), arguments) if isinstance(own, FunctionType) else None
            if result is None or name != "__len__":
                return result
            self.expect("ge", length := self.as_index(result), 0, ValueError, "__len__() should return >= 0")
            return python_int(length)
        has_it = hasattr(receiver.python_type, name) or (name == "__iter__" and receiver.python_type is np.void)
        found = has_it and self._find_method(receiver, name)
        return self.invoke(found, [receiver, *arguments], {}) if found else None

    def throw(self, exception: Abstract) -> Abstract:
        exceptions.throw(self, exception)

    def call_host(
        self, function: Callable[..., object], arguments: Sequence[Abstract], pure: bool = True
    ) -> host.HostCall:
        """Have CPython call a function that gives nothing. A `pure` one may raise, but does nothing else."""
        if not self.context.target.numpy:
            self.refuse("this needs Python at run time")
        operands: list[Value] = []
        takes, gives = self.export(tuple_of(arguments), operands, []), self.export(NONE, [], [])
        kind = host.HostCompute if pure else host.HostCall
        self.insert(call := kind(operands, self.host(function, function.__name__), takes, gives, 0, 0))
        return call

    def call_host_first(self, function: Callable[[], object], gives: Form, types: Sequence[Type] = ()) -> host.HostCall:
        """Have CPython call a function as the call starts, to prepare for others."""
        name, takes = self.host(function, function.__name__), self.export(tuple_of(()), [], [])
        call = host.HostCall((), name, takes, gives, 0, 0, types=types, location=self.location)
        self.scopes[1].block.insert(call, self.scopes[1].block.first)
        self.harmless_calls.add(name)
        return call

    def defer(self, kind: type, function: Callable[..., Any], arguments: Sequence[Abstract]) -> Deferred:
        """An object that only CPython can make."""
        parts = list(arguments)
        for part in parts:
            if isinstance(part, Record | Union):
                parts += part.items if isinstance(part, Record) else part.options
        may_change = any(
            isinstance(part, Array | Tracked | Container | Instance)
            or (isinstance(part, Constant) and not is_immutable(part.value))
            or (isinstance(part, Deferred) and part.epoch is not None)
            for part in parts
        )
        return Deferred(self.scopes[-1].block, function, tuple(arguments), kind, self.epoch if may_change else None)

    # Containers.

    def new_list(self, items: Sequence[Abstract]) -> Abstract:
        site = self.site(list)
        if site in self.findings.on_heap:
            return storage.filled(self, site, items)
        self.state[cell := Contents(site)] = tuple_of(items)
        return List(cell)

    def new_dict(self, entries: Mapping[Any, Abstract] = {}) -> Abstract:
        site = self.site(dict)
        if site not in self.findings.on_heap:
            self.state[cell := Contents(site)] = keyed(tuple(entries), entries.values())
            return Dict(cell)
        made = storage.new_at(self, dict, site)
        for key, value in entries.items():
            self.special(made, "__setitem__", self.lift(key), value)
        return made

    def change(self, container: Tracked, content: Record) -> None:
        in_loop = any(self.state.get(cell, FINISHED) is not FINISHED for cell in container.iterators)
        if container.cell.original or in_loop:
            raise families.NeedsHeap([container.cell.site])
        self.state[container.cell] = content
        self.epoch += 1

    def resizes(self, family: families.Family | None) -> None:
        """Note that the length of a list may change here. With no family, that of any list which changes at all."""
        running = (each for each in self.list_loops if self.state.get(each[2], FINISHED) is not FINISHED)
        self.resized_under.update((site, own, family) for site, own, _ in running)

    def holds_container(self, value: Abstract) -> bool:
        """Whether it is on the heap, or is a sequence or a union with something in it that is."""
        content = self.content(value) if isinstance(value, List) else value
        inner = content.items if isinstance(content, Record) else content.options if isinstance(content, Union) else ()
        return isinstance(value, Container) or any(map(self.holds_container, inner))

    def track_instead(self, container: Container) -> None:
        """Start again with a container tracked, if it is on the heap only by choice."""
        findings = self.findings
        if sites := container.family.root.by_choice - findings.tracked - findings.on_heap:
            findings.tracked |= sites
            raise families.Restart

    # Iteration.

    def iterator(self, iterable: Abstract) -> Iterator:
        """`iter(iterable)`, which is then spent."""
        made = iterable if isinstance(iterable, Iterator) else self.use(iter, iterable)
        if not isinstance(made, Iterator):
            self.refuse("iterating over objects of several types cannot be compiled here")
        if self.state.setdefault(made.fresh, NONE) is not NONE:
            return resuming.rest_of(self, made)
        self.state[made.fresh] = SPENT
        return made

    def indexed(self, length: Value, item: Callable[[Value], Abstract], fixed: bool = False) -> Iterator:
        """An iterator over a sequence. A `fixed` one has a constant length, and is always written out."""
        made = Iterator(self.scopes[-1].block, None, self.constant(0), length, item, fixed)
        self.state[made.fresh] = NONE
        return made

    def generator(self, drive: Callable[[Consumer], object]) -> Iterator:
        made = Iterator(self.scopes[-1].block, drive)
        self.state[made.fresh] = NONE
        return made

    def iterate(self, iterable: Abstract, consume: Consumer, repeat: Repeat | None = None, unroll: int = 1) -> None:
        """Feed each item to `consume`. Up to `unroll` items of a sequence of constant length need no loop."""
        iterator = self.iterator(iterable)
        self.drive(iterator, consume, repeat, unroll)
        finished = [iterator]
        for each in finished:
            self.state[each.fresh] = FINISHED
            finished += each.sources

    def drive(self, iterator: Iterator, consume: Consumer, repeat: Repeat | None = None, unroll: int = 1) -> None:
        if iterator.drive:
            iterator.drive(consume)
            return
        start, stop, item = iterator.start, iterator.stop, iterator.item
        assert start and stop and item
        count = self.difference(stop, start)
        if count.terms or (count.constant > unroll and not iterator.fixed):
            (repeat or self.loop)((start, stop), lambda index: consume(item(index)))
            return
        if count.constant > 1 and repeat and not iterator.fixed and not self.collecting:
            self.note("unroll", "short-constant-count")

        def step(offset: int) -> Abstract:
            return python_bool(consume(item(self.add(start, offset))))

        go_on, copies = self.constant(1, i1), self.copies
        self.copies *= max(count.constant, 1)
        try:
            for offset in range(count.constant):
                before = self.findings.steps
                go_on = self.truth(self.branch(go_on, partial(step, offset), partial(self.lift, False)))
                # The margin is for passes that cost less than this one.
                if offset and go_on.constant != 0 and (self.findings.steps - before) * self.copies > 4 * MAX_STEPS:
                    too_many_steps(self.location)
        finally:
            self.copies = copies

    def note(self, keyword: str, how: str) -> None:
        self.context.fired(keyword, self.location, how)

    def items(self, iterable: Abstract, limit: int = MAX_COLLECTED) -> Sequence[Abstract]:
        """All the items. Their number has to be known."""
        if isinstance(iterable, Container):
            self.track_instead(iterable)
        if isinstance(iterable, Array) and iterable.rank and self.examples.get(iterable.shape[0], limit) <= MAX_PINNED:
            self.pinned(iterable.shape[0])
        content = self.content(iterable) if isinstance(iterable, List) else iterable
        if isinstance(content, Record) and is_tuple(content):
            return content.items
        found: list[Abstract] = []
        depth = len(self.scopes)

        def collect(item: Abstract) -> Value:
            if len(self.scopes) != depth or len(found) >= limit:
                raise UnknownLength("the number of items here must be a small constant", self.location)
            found.append(item)
            return self.constant(1, i1)

        outer, self.collecting = self.collecting, True
        try:
            self.iterate(iterable, collect, None, MAX_COLLECTED)
        finally:
            self.collecting = outer
        return found

    def unpack(self, value: Abstract, count: int, star: int) -> Sequence[Abstract]:
        if isinstance(value, Array) and value.rank and star < 0:
            self.expect(
                "eq", value.shape[0], count, ValueError, f"expected {count} values to unpack, got {{}}", value.shape[0]
            )
            return [self.operate("getitem", value, python_int(self.constant(index))) for index in range(count)]
        if star < 0 and (isinstance(value, Iterator) or value.python_type is range):
            from burnish.specialize.displays import are_few

            if not are_few(self, [value]):  # type: ignore[arg-type]
                return resuming.unpack(self, self.use(iter, value), count)
        if not is_tuple(value) and value.python_type is not list and (star >= 0 or isinstance(value, Container)):
            value = self.use(list, value)
        if isinstance(value, Container):
            return self._unpack_stored(value, count, star)
        items = list(self.items(value))
        if len(items) < count - (star >= 0):
            self.fail(ValueError, f"not enough values to unpack (expected {count}, got {len(items)})")
        if star >= 0:
            spare = slice(star, star + len(items) - count + 1)
            items[spare] = [self.new_list(items[spare])]
        elif len(items) > count:
            self.fail(ValueError, f"too many values to unpack (expected {count})")
        return items

    def _unpack_stored(self, items: Container, count: int, star: int) -> Sequence[Abstract]:
        length, named = storage.field(self, items, Header.LENGTH), count - (star >= 0)
        message = f"expected {'at least ' * (star >= 0)}{named} values to unpack, got {{}}"
        self.expect("eq" if star < 0 else "ge", length, named, ValueError, message, length)
        spare = slice(star, star + 1 - count or None)
        return [
            self.operate("getitem", items, self.lift(spare))
            if at == star
            else storage.load(self, items, self.add(length, at - count) if 0 <= star < at else at)
            for at in range(count)
        ]


def _has_method(value: Abstract, name: str) -> bool:
    if isinstance(value, Constant) and not isinstance(value.value, str | Enum):
        return False
    member = getattr(value.python_type, name, None)
    return callable(member) and not isinstance(member, type)


def from_numba(value: Any) -> Any:
    """What one of Numba's own objects stands for. Any other is left as it is."""
    if "numba" not in sys.modules:
        return value
    from burnish.numba_objects import equivalent

    return equivalent(value)
