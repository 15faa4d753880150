"""Values, ops, blocks and regions.

An op sits in an intrusive list, and a value knows its users, so every edit takes constant time.
Nothing here checks what it is given: that is the verifier's job.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any, ClassVar, Self

from burnish.ir.fields import Schema
from burnish.ir.location import UNKNOWN, Location
from burnish.ir.registry import OPS, register
from burnish.ir.types import Type

_WIDE = 32  # From this many operands, an op keeps an index of them.
_new = object.__new__
type_of = attrgetter("type")


class Value:
    """The result of an op, the argument of a block, or an allocation (which has neither `op` nor `block`)."""

    __slots__ = ("block", "constant", "name", "op", "type", "users")

    def __init__(self, type: Type, op: Op | None = None, block: Block | None = None, name: str | None = None) -> None:
        self.type = type
        self.op = op
        self.block = block
        self.name = name
        self.constant: Any = None  # Set on the result of a constant op.
        self.users: dict[Op, int] = {}  # How many operands of each op are this value.

    @property
    def defining_block(self) -> Block | None:
        return self.op.parent if self.op else self.block

    @property
    def index(self) -> int:
        """The position among the op's results or the block's arguments."""
        if self.op:
            return self.op.results.index(self)
        assert self.block
        return self.block.arguments.index(self)

    def replace_uses(self, new: Value) -> None:
        if new is self:
            return
        users = new.users
        for user, count in self.users.items():
            operands = user.operands
            if len(operands) > _WIDE:
                user._substitute(self, new, count)
            else:
                operands[operands.index(self)] = new
                for _ in range(count - 1) if count > 1 else ():
                    operands[operands.index(self)] = new
            users[user] = users.get(user, 0) + count
        self.users = {}

    def __repr__(self) -> str:
        origin = self.op.name if self.op else "argument"
        return f"<{self.name or origin}{'' if self.constant is None else f' {self.constant}'}: {self.type}>"


class _SchemaOnFirstUse:
    """A compile uses few of the ops that it imports."""

    def __get__(self, op: object, declared: type[Op]) -> Schema:
        declared.schema = schema = Schema(declared)
        return schema


_SCHEMA_ON_FIRST_USE = _SchemaOnFirstUse()


# Neither this nor `Op` has a metaclass, with which `isinstance` would take three times as long.
class Interface:
    """A mixin through which generic passes question an op. See `burnish.ir.interfaces`."""

    __slots__ = ()


class Op:
    """One operation. Subclass it with `name="dialect.op"` and fields from `burnish.ir.fields` to declare a kind.

    `Kind(...)` takes the fields in their order of declaration, and `type=` or `types=` unless `infer_type` knows.
    A successor takes two arguments: the block, then the operands forwarded to it. Regions are made empty.
    """

    __slots__ = ("__dict__", "attrs", "location", "next", "operands", "parent", "prev", "regions", "results")

    __hash__: ClassVar[Any]  # By identity. Said so that mypy takes a class of ops to be hashable.
    name: ClassVar[str]
    schema: ClassVar[Schema]
    infers: ClassVar[bool]  # Whether it has one result, and an `infer_type` of its own.
    result_count: ClassVar[int | None] = 1  # None stands for any number.
    is_constant: ClassVar[bool] = False  # If so, the first attribute is the value of the one result.
    is_undefined: ClassVar[bool] = False  # If so, the one result may be taken to be any value.
    makes_memory: ClassVar[bool] = False  # If so, whatever memory the results reach is new, despite unknown effects.

    operands: list[Value]  # The op's own, then those forwarded to each successor in turn. Edit through the methods.
    results: list[Value]
    attrs: tuple[Any, ...]  # In declaration order. Each is None, a bool, number, str, bytes, Type or tuple of those.
    regions: Sequence[Region]
    successors: Sequence[Block] = ()
    forwarded: Sequence[int] = ()  # How many operands go to each successor.
    location: Location
    parent: Block | None
    prev: Op | None
    next: Op | None
    _positions: dict[Value, list[int]]  # Where each operand was last seen. Most ops never have it.

    def __init_subclass__(cls, name: str | None = None) -> None:
        cls.schema = _SCHEMA_ON_FIRST_USE  # type: ignore[assignment]
        cls.infers = cls.result_count == 1 and cls.infer_type.__func__ is not vars(Op)["infer_type"].__func__  # type: ignore[attr-defined]
        if name:
            cls.name = name
            register(OPS, name, cls)

    def __init__(
        self, *fields: Any, type: Type | None = None, types: Sequence[Type] = (), location: Location = UNKNOWN
    ) -> None:
        schema = self.schema
        if len(fields) == schema.flat_length:
            operands, attrs = [*fields[: schema.operand_count]], fields[schema.operand_count :]
        else:
            operands, attrs, edges = schema.split(fields)
            if edges:
                self.successors, self.forwarded = [block for block, _ in edges], [len(values) for _, values in edges]
        if self.result_count == 1 and not types:
            types = (type or self.infer_type(operands, attrs),)
        self.create(operands, types, attrs, location, self)

    @classmethod
    def create(
        cls,
        operands: Iterable[Value],
        types: Iterable[Type],
        attrs: tuple[Any, ...] = (),
        location: Location = UNKNOWN,
        _blank: Self | None = None,
    ) -> Self:
        """Build from raw parts, with empty regions and no successors."""
        op = _blank or _new(cls)
        op.operands = operands = [*operands]
        for operand in operands:
            users = operand.users
            users[op] = users[op] + 1 if op in users else 1
        op.results = results = []
        for type in types:  # A comprehension, or a call to `Value`, would each cost a frame.
            result = _new(Value)
            result.type, result.op, result.users = type, op, {}
            result.block = result.name = None
            result.constant = attrs[0] if attrs and cls.is_constant else None
            results.append(result)
        op.attrs = attrs
        op.location = location
        op.parent = op.prev = op.next = None
        op.regions = [*map(Region, repeat(op, len(cls.schema.regions)))] if cls.schema.regions else ()
        return op

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        """The type of the one result, where operands and attributes settle it."""
        raise TypeError(f"{cls.name} needs its result type")

    def verify(self) -> None:
        """Raise `InvalidIR` if something is wrong that the declared fields cannot express."""

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def parent_op(self) -> Op | None:
        block = self.parent
        return block.parent.parent if block and block.parent else None

    def key(self) -> tuple[Any, ...]:
        """Equal for two ops without regions that compute the same thing from the same state."""
        results = self.results
        if len(results) == 1:
            return (type(self), self.attrs, *self.operands, results[0].type)
        return (type(self), self.attrs, *self.operands, *map(type_of, results))

    def set_operand(self, index: int, value: Value) -> None:
        self._release(self.operands[index])
        self.operands[index] = value
        value.users[self] = value.users.get(self, 0) + 1

    def insert_operand(self, index: int, value: Value) -> None:
        self.operands.insert(index, value)
        value.users[self] = value.users.get(self, 0) + 1

    def remove_operand(self, index: int) -> Value:
        value = self.operands.pop(index)
        self._release(value)
        return value

    def _substitute(self, old: Value, new: Value, count: int) -> None:
        """Without a search, so that replacing every operand in turn is linear. Other edits may outdate the index."""
        operands = self.operands
        found = self._positions.pop(old, []) if hasattr(self, "_positions") else []
        if len(set(found)) != count or any(at >= len(operands) or operands[at] is not old for at in found):
            self._positions = {}
            for at, operand in enumerate(operands):
                self._positions.setdefault(operand, []).append(at)
            found = self._positions.pop(old)
        for at in found:
            operands[at] = new
        self._positions.setdefault(new, []).extend(found)

    def _release(self, value: Value) -> None:
        if value.users[self] == 1:
            del value.users[self]
        else:
            value.users[self] -= 1

    def add_result(self, type: Type) -> Value:
        self.results.append(Value(type, self))
        return self.results[-1]

    def detach(self) -> None:
        """Take the op out of its block. It keeps its operands, ready to be inserted elsewhere."""
        block = self.parent
        if block is None:
            return
        if self.prev:
            self.prev.next = self.next
        else:
            block.first = self.next
        if self.next:
            self.next.prev = self.prev
        else:
            block.last = self.prev
        self.parent = self.prev = self.next = None

    def erase(self) -> None:
        """Remove the op and all that is inside it. Its results must have no user that stays."""
        if self.parent is not None:
            self.detach()
        for op in self.walk() if self.regions else (self,):
            for operand in op.operands:
                operand.users.pop(op, None)
            op.operands = []

    def replace_with(self, values: Iterable[Value]) -> None:
        for result, value in zip(self.results, values, strict=True):
            result.replace_uses(value)
        self.erase()

    def walk(self) -> list[Op]:
        """This op and every op inside it, parents first."""
        found: list[Op] = [self]
        for region in self.regions:
            for block in region.blocks:
                block.collect(found)
        return found

    def is_inside(self, other: Op) -> bool:
        """Whether this is `other`, or sits at any depth in one of its regions."""
        return self is other or other._holds(self.parent)

    def defines(self, value: Value) -> bool:
        """Whether `value` is made at any depth in one of this op's regions."""
        return self._holds(value.op.parent if value.op else value.block)

    def _holds(self, block: Block | None) -> bool:
        while block and (region := block.parent) and (owner := region.parent):
            if owner is self:
                return True
            block = owner.parent
        return False

    def __repr__(self) -> str:
        return f"<{self.name} at {self.location}>"


class Block:
    """Arguments, then a list of ops that ends with a terminator."""

    __slots__ = ("arguments", "first", "last", "name", "parent")

    def __init__(self, types: Iterable[Type] = (), name: str | None = None) -> None:
        self.arguments = [Value(type, None, self) for type in types]
        self.name = name
        self.first: Op | None = None
        self.last: Op | None = None
        self.parent: Region | None = None

    def __iter__(self) -> Iterator[Op]:
        """The ops in order. The current one may be erased or moved meanwhile."""
        op = self.first
        while op is not None:
            following = op.next
            yield op
            op = following

    def __reversed__(self) -> Iterator[Op]:
        op = self.last
        while op is not None:
            preceding = op.prev
            yield op
            op = preceding

    @property
    def terminator(self) -> Op:
        assert self.last is not None
        return self.last

    @property
    def successors(self) -> Sequence[Block]:
        return self.last.successors if self.last else ()

    @property
    def parent_op(self) -> Op | None:
        return self.parent.parent if self.parent else None

    def add_argument(self, type: Type, name: str | None = None) -> Value:
        self.arguments.append(Value(type, None, self, name))
        return self.arguments[-1]

    def insert(self, op: Op, before: Op | None = None) -> None:
        """Put a detached op before `before`, or at the end."""
        previous = before.prev if before else self.last
        op.parent, op.prev, op.next = self, previous, before
        if previous:
            previous.next = op
        else:
            self.first = op
        if before:
            before.prev = op
        else:
            self.last = op

    def collect(self, found: list[Op]) -> list[Op]:
        """Append every op in this block, at any depth and parents first. It recurses on nesting only."""
        op = self.first
        while op is not None:
            found.append(op)
            if op.regions:
                for region in op.regions:
                    for block in region.blocks:
                        block.collect(found)
            op = op.next
        return found

    def walk(self) -> list[Op]:
        return self.collect([])


class Region:
    """The blocks that an op or a function owns. The first is the entry."""

    __slots__ = ("blocks", "parent")

    def __init__(self, parent: Op | None = None) -> None:
        self.blocks: list[Block] = []
        self.parent = parent

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def append(self, block: Block) -> Block:
        block.parent = self
        self.blocks.append(block)
        return block

    def predecessors(self) -> dict[Block, list[tuple[Op, int]]]:
        """For each block, the edges into it: a terminator and the index of its successor."""
        edges: dict[Block, list[tuple[Op, int]]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for index, successor in enumerate(block.successors):
                edges[successor].append((block.terminator, index))
        return edges

    def walk(self) -> list[Op]:
        found: list[Op] = []
        for block in self.blocks:
            block.collect(found)
        return found

    def dismantle(self) -> None:
        """Break up a function's old body, which is then freed with no need of the garbage collector."""
        for op in self.walk():
            if op.parent is not None:
                op.parent.first = op.parent.last = None
            del op.operands, op.results, op.regions, op.prev, op.next, op.parent


class InvalidIR(Exception):
    """The IR breaks a rule. `op` is where, when that is known, or else the `place` is."""

    def __init__(self, message: str, op: Op | None = None, place: Block | Value | None = None) -> None:
        super().__init__(f"{op.name}: {message}" if op else message)
        self.op = op
        self.place = place
