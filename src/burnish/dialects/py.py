"""Python before types are known. Each op means what the construct of that name means, and may do anything."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from burnish.dialects import flow
from burnish.ir import Op, Type, Value, attribute, i1, operand, operands, region, successor
from burnish.ir.interfaces import ANYTHING, Effect, HasEffects


class ObjectType(Type, name="object"):
    __slots__ = ()


obj = ObjectType()


class Expression(Op):
    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return obj


class Statement(Op):
    result_count = 0


class Literal(HasEffects, Expression, name="py.literal"):
    value = attribute(object)

    def key(self) -> tuple[Any, ...]:
        return (Literal, repr(self.value))  # By text, since 1 == 1.0 == True.


class Unbound(HasEffects, Expression, name="py.unbound"):
    """What a local variable holds before it is assigned, and after `del`."""


class Bound(Expression, name="py.bound"):
    """The value of a local variable. It raises UnboundLocalError if there is none."""

    value = operand(obj)
    variable = attribute(str)


class Global(Expression, name="py.global"):
    variable = attribute(str)


class LoadCell(Expression, name="py.cell.load"):
    """A variable that is shared with a nested or an enclosing function."""

    variable = attribute(str)


class StoreCell(Statement, name="py.cell.store"):
    variable = attribute(str)
    value = operand(obj)


class StoreGlobal(Statement, name="py.global.store"):
    variable = attribute(str)
    value = operand(obj)


class Import(Expression, name="py.import"):
    module = attribute(str)


class Operator(Expression, name="py.operator"):
    """A function of the `operator` module, such as `add`, `iadd`, `is_` or `setitem`."""

    function = attribute(str)
    arguments = operands(obj)


class Truth(Op, name="py.truth"):
    value = operand(obj)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i1


class GetAttribute(Expression, name="py.getattr"):
    value = operand(obj)
    attribute_name = attribute(str)


class SetAttribute(Statement, name="py.setattr"):
    target = operand(obj)
    attribute_name = attribute(str)
    value = operand(obj)


class Display(Expression, name="py.display"):
    """A `tuple`, `list`, `set`, `dict` or `slice` of the items. Those at the `starred` positions are spread out.

    A dict's items are pairs.
    """

    kind = attribute(str)
    starred = attribute(tuple)
    items = operands(obj)


class Format(Expression, name="py.format"):
    """An f-string, as a `str.format` template and its values."""

    template = attribute(str)
    values = operands(obj)


class Unpack(Op, name="py.unpack"):
    """The items of a sequence, one to each result. The result at `star`, unless that is -1, takes the spare ones."""

    value = operand(obj)
    star = attribute(int)
    result_count = None


class Call(Expression, name="py.call"):
    """`names` has "" for each positional argument, "*" or "**" for one to spread out, and otherwise the keyword."""

    callee = operand(obj)
    names = attribute(tuple)
    arguments = operands(obj)


class Construct(Expression, name="py.construct"):
    """A step of a statement that no function of Python's takes. The library has it under this name in brackets."""

    step = attribute(str)
    arguments = operands(obj)


class MakeFunction(Expression, name="py.function"):
    """The nested function with this index, given the values of the parameters that have defaults."""

    position = attribute(int)
    defaults = operands(obj)


class Yield(Truth, name="py.yield"):
    """Hands an item to whoever iterates, and says whether they want another."""


class Raise(Statement, name="py.raise"):
    exception = operand(obj)


class Attempt(Op, name="py.attempt"):
    """Runs one op of a `try` body. It gives whether that raised, the exception if so, and then the op's results."""

    body = region()
    result_count = None


class Catches(Op, name="py.catches"):
    """Whether an `except` clause with these classes takes the exception."""

    exception = operand(obj)
    classes = operand(obj)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i1


class Iterable(Expression, name="py.iterable"):
    """For a loop inside `try`. It raises what starting the loop would, and gives the same items.

    An exception between two items ends them, and is kept for the step that follows the loop to raise.
    """

    value = operand(obj)


class Enter(Expression, name="py.enter"):
    """Starts a `with` block whose manager does nothing that compiled code can tell."""

    manager = operand(obj)


class Refused(Expression, name="py.refused"):
    """A construct that cannot be compiled. That matters only if specialization reaches it."""

    what = attribute(str)


class Item(Expression, name="py.item"):
    """The next item of the loop whose header this is."""


class For(flow.Loop, name="py.for"):
    """A `for` statement as a region. The body's first argument is the item."""

    iterable = operand(obj)
    starts = operands()
    always_ends = False

    def effects(self) -> Sequence[Effect]:
        return ANYTHING


class Next(flow.Iterates, Op, name="py.next"):
    """Ends the header of a `for` statement: on to the body with `item`, or out when there is none."""

    iterable = operand(obj)
    item = operand(obj)
    body = successor()
    exhausted = successor()
    loop = For

    def effects(self) -> Sequence[Effect]:
        return ANYTHING
