"""Checking that IR is well formed. The first broken rule raises `InvalidIR`.

The structure of a whole function is checked before any op is asked about itself, so `Op.verify` may rely on it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from burnish.ir.core import Block, InvalidIR, Op, Region, Value
from burnish.ir.dominance import Dominators
from burnish.ir.fields import Constraint, operands, same_attribute, successors
from burnish.ir.function import FunctionDefinition, Module
from burnish.ir.interfaces import Branches, Calls, Carries, Terminator, is_return
from burnish.ir.types import IntType, RefType, Type

# Op classes (with their subclasses), op names such as "buf.load", and dialects such as "int".
Legal = Collection[str | type[Any]]

_SIMPLE = frozenset([type(None), type(...), bool, int, float, complex, str, bytes])


def verify(subject: FunctionDefinition | Module, legal: Legal | None = None) -> None:
    """Raise `InvalidIR` unless all is well. With `legal`, every op must be one of those.

    Calls are checked against their callees only when a module is given.
    """
    module = subject if isinstance(subject, Module) else None
    for function in subject if isinstance(subject, Module) else [subject]:
        _Verifier(function, module, legal).run()


def _is_legal(kind: type[Op], legal: Legal) -> bool:
    return any(
        f"{kind.name}.".startswith(f"{entry.rstrip('.')}.") if isinstance(entry, str) else issubclass(kind, entry)
        for entry in legal
    )


def _is_attribute(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_attribute, value))
    return type(value) in _SIMPLE or isinstance(value, Type)


def _meets(kind: Type, constraint: Constraint) -> bool:
    if isinstance(constraint, type):
        return isinstance(kind, constraint) or isinstance(kind.scalar, constraint)
    return constraint is None or kind is constraint or kind.scalar is constraint


def _types(values: Iterable[Value]) -> list[Type]:
    return [value.type for value in values]


def _hint(value: Value) -> str:
    if type(value.constant) is not int:
        return ""
    if isinstance(value.type.scalar, IntType):
        return f"; the same bits are written {value.type.scalar.wrap(value.constant)}"
    return f"; write {value.constant}.0"


def _check_count(op: Op, what: str, count: int, fields: Sequence[Any]) -> None:
    variadic = bool(fields) and isinstance(fields[-1], (operands, successors))
    wanted = len(fields) - variadic
    if count < wanted or (count > wanted and not variadic):
        raise InvalidIR(f"takes {'at least ' * variadic}{wanted} {what}{'s' * (wanted != 1)}, but has {count}", op)


def _check_fields(op: Op) -> None:
    schema = op.schema
    own = len(op.operands) - sum(op.forwarded)
    _check_count(op, "successor", len(op.successors), schema.successors)
    _check_count(op, "operand", own, schema.operands)
    _check_count(op, "attribute", len(op.attrs), schema.attributes)
    _check_count(op, "region", len(op.regions), schema.regions)
    if op.result_count is not None and len(op.results) != op.result_count:
        raise InvalidIR(f"gives {op.result_count} result{'s' * (op.result_count != 1)}, but has {len(op.results)}", op)
    last = len(schema.operands) - 1
    for index in range(own):
        field, kind = schema.operands[min(index, last)], op.operands[index].type
        if not _meets(kind, field.constraint):
            wanted = getattr(field.constraint, "__name__", field.constraint)
            raise InvalidIR(f"`{field.name}` must be {wanted}, but is {kind}", op)
    for field, value in zip(schema.attributes, op.attrs):
        if not isinstance(value, field.kind):
            raise InvalidIR(f"`{field.name}` must be {field.kind.__name__}, but is {value!r}", op)
        if not _is_attribute(value):
            raise InvalidIR(f"`{field.name}` holds {value!r}, which cannot be an attribute", op)


def _check_inferred_type(op: Op) -> None:
    try:
        inferred = op.infer_type(op.operands, op.attrs)
    except TypeError:
        return
    if inferred is not op.result.type:
        raise InvalidIR(f"gives {inferred}, but its result is {op.result.type}", op)


def _check_channels(op: Carries) -> None:
    if any(len(region.blocks) != 1 for region in op.regions):
        raise InvalidIR("each region must be one block", op)
    for index, (sources, targets) in enumerate(op.channels()):
        types = _types([*(source.operands[position] for source, position in sources), *targets])
        if any(kind is not types[0] for kind in types):
            raise InvalidIR(f"result {index} must keep one type on its way, but has {types}", op)


class _Verifier:
    def __init__(self, function: FunctionDefinition, module: Module | None, legal: Legal | None) -> None:
        self.function = function
        self.module = module
        self.legal = legal
        self.ops: list[Op] = []
        self.values: list[Value] = []
        self.visible: set[Value] = set()
        self.shapes: set[tuple[Any, ...]] = set()  # Of the ops whose fields have been found right.

    def run(self) -> None:
        for allocation in self.function.allocations:
            if not isinstance(allocation.type, RefType) or allocation.op or allocation.block:
                raise InvalidIR(
                    f"the allocation {allocation} must be a ref that no op or block defines", None, allocation
                )
            self.define(allocation)
        self.region(self.function.body, None)
        self.use_lists()
        if self.legal is not None:
            for kind, op in {type(op): op for op in self.ops}.items():
                if not _is_legal(kind, self.legal):
                    raise InvalidIR("is not legal at this step", op)
        for op in self.ops:
            try:
                self.meaning(op)
            except (LookupError, AttributeError, AssertionError, TypeError, ValueError, ArithmeticError) as error:
                raise InvalidIR(f"is malformed ({type(error).__name__}: {error})", op) from error
        for block in self.function.blocks:
            self.leaving(block.terminator)

    def define(self, value: Value) -> None:
        if value in self.visible:
            raise InvalidIR(f"{value} is defined twice", value.op)
        self.visible.add(value)
        self.values.append(value)

    def region(self, region: Region, owner: Op | None) -> None:
        if region.parent is not owner or not region.blocks:
            raise InvalidIR("a region needs a block, and must know its owner", owner)
        self.outline(region)
        start = len(self.values)
        if len(region.blocks) == 1:
            self.block(region.entry)
        else:
            self.graph(region)
        self.visible.difference_update(self.values[start:])

    def outline(self, region: Region) -> None:
        members = set(region.blocks)
        for block in region.blocks:
            if block.parent is not region or len(members) != len(region.blocks):
                raise InvalidIR("a block must be listed once, by the region that is its parent", region.parent)
            if not isinstance(block.last, Terminator):
                raise InvalidIR("a block must end with a terminator", block.last or region.parent, block)
            for successor in block.last.successors:
                if successor not in members or successor is region.entry:
                    raise InvalidIR("a successor must be a block of the same region, and not its entry", block.last)

    def graph(self, region: Region) -> None:
        """Visit the blocks so that exactly the definitions that dominate each are visible in it."""
        dominators = Dominators(region)
        first = len(self.values)
        path: list[tuple[Block, int, int]] = []
        for block in dominators.preorder():
            while path and path[-1][0] is not dominators.immediate[block]:
                _, start, stop = path.pop()
                self.visible.difference_update(self.values[start:stop])
            start = len(self.values)
            self.block(block)
            path.append((block, start, len(self.values)))
        unreached = [block for block in region.blocks if block not in dominators.children]
        if unreached:  # Every other block of the region dominates these.
            self.visible.update(value for value in self.values[first:] if value.defining_block in dominators.children)
            self.visible.update(value for block in unreached for value in _defined_in(block))
            for block in unreached:
                self.visible.difference_update(_defined_in(block))
                self.block(block)

    def block(self, block: Block) -> None:
        for argument in block.arguments:
            if argument.block is not block or argument.op:
                raise InvalidIR(f"{argument} does not know the block whose argument it is", block.first)
            self.define(argument)
        previous, op = None, block.first
        while op is not None:
            if op.parent is not block or op.prev is not previous or (op.next is None) != (op is block.last):
                raise InvalidIR("is not linked properly into its block", op)
            if op.next is not None and isinstance(op, Terminator):
                raise InvalidIR("is a terminator, but does not end its block", op)
            self.op(op)
            previous, op = op, op.next

    def op(self, op: Op) -> None:
        self.ops.append(op)
        if not self.visible.issuperset(op.operands):
            index, value = next(pair for pair in enumerate(op.operands) if pair[1] not in self.visible)
            raise InvalidIR(f"operand {index}, {value}, has no definition that dominates this use", op)
        if op.successors or op.forwarded:
            if not isinstance(op, Branches):
                raise InvalidIR("has successors, but is not a branch", op)
            op.verify_successor_operand_layout()
        self.fields(op)
        for region in op.regions:
            self.region(region, op)
        for result in op.results:
            if result.op is not op or not isinstance(result.type, Type):
                raise InvalidIR("a result needs a type, and must know its op", op)
            self.define(result)

    def fields(self, op: Op) -> None:
        if op.regions or op.successors or (op.attrs and not _SIMPLE.issuperset(map(type, op.attrs))):
            return _check_fields(op)
        shape = (type(op), len(op.results), *[value.type for value in op.operands], *map(type, op.attrs))
        if shape not in self.shapes:
            _check_fields(op)
            self.shapes.add(shape)

    def use_lists(self) -> None:
        expected: dict[Value, dict[Op, int]] = {value: {} for value in self.values}
        for op in self.ops:
            for value in op.operands:
                users = expected[value]
                users[op] = users.get(op, 0) + 1
        for value, users in expected.items():
            if value.users != users:
                wrong = next(op for op in (*users, *value.users) if users.get(op) != value.users.get(op))
                raise InvalidIR(f"the use list of {value} is wrong about this op", wrong)

    def meaning(self, op: Op) -> None:
        op.verify()
        if op.is_constant:
            if not same_attribute(op.result.constant, op.attrs[0]):
                raise InvalidIR("its result does not hold its value", op)
            if not op.result.type.holds(op.attrs[0]):
                raise InvalidIR(f"{op.attrs[0]!r} is not a value of {op.result.type}{_hint(op.result)}", op)
        elif op.infers:
            _check_inferred_type(op)
        if op.regions and isinstance(op, Carries):
            _check_channels(op)
        elif self.module and isinstance(op, Calls):
            callee = self.module.functions.get(op.callee_name())
            if callee is None:
                raise InvalidIR(f"there is no function {op.callee_name()!r}", op)
            wanted, given = (_types(callee.parameters), callee.result_types), (_types(op.operands), _types(op.results))
            if given != wanted:
                raise InvalidIR(f"{callee.name} is {wanted[0]} -> {wanted[1]}, not {given[0]} -> {given[1]}", op)

    def leaving(self, op: Op) -> None:
        if is_return(op) and _types(op.operands) != self.function.result_types:
            raise InvalidIR(f"{self.function.name} returns {self.function.result_types}, not {_types(op.operands)}", op)


def _defined_in(block: Block) -> list[Value]:
    return [*block.arguments, *(result for op in block for result in op.results)]
