"""Python's operators, sent on by the types of their operands."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from enum import Enum, IntEnum
from functools import partial
from typing import Any

import numpy as np

from burnish.dialects import buffers, heap
from burnish.library import indexing, object_operators, python_numbers, sequences, ufuncs
from burnish.library.coercion import is_big_int
from burnish.specialize import Specializer
from burnish.specialize.control import put_on_heap
from burnish.specialize.numbers import cast
from burnish.specialize.registry import primitive
from burnish.specialize.values import (
    FLOAT,
    NONE,
    Abstract,
    Array,
    Closure,
    Constant,
    Container,
    Instance,
    Record,
    Scalar,
    Tracked,
    is_none,
    is_object,
    python_bool,
    same_constant,
    tuple_of,
)

UFUNCS: dict[str, np.ufunc] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "floordiv": np.floor_divide,
    "mod": np.remainder, "pow": np.power, "lshift": np.left_shift, "rshift": np.right_shift, "and_": np.bitwise_and,
    "or_": np.bitwise_or, "xor": np.bitwise_xor, "neg": np.negative, "pos": np.positive, "invert": np.invert,
    "abs": np.absolute, "eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal, "gt": np.greater,
    "ge": np.greater_equal,
}  # fmt: skip

SHARED_INTS = range(-5, 257)  # CPython keeps one object for each.


def _is_python_number(value: Abstract) -> bool:
    return (isinstance(value, Scalar) and value.python) or is_big_int(value)


def _is_wide(value: Abstract) -> bool:
    return type(value) is Record and value.python_type is int


def arithmetic(cx: Specializer, function: str, *operands: Abstract) -> Abstract:
    first, last = operands[0], operands[-1]
    if _is_object(first) or _is_object(last):
        return _overloaded(cx, function, operands)
    if _is_wide(first) or _is_wide(last):
        from burnish.library import wide_ints

        if len(operands) == 2 and (found := wide_ints.operate(cx, function, first, last)):
            return found
        return arithmetic(cx, function, *(wide_ints.narrowed(cx, operand) for operand in operands))
    if isinstance(first, Scalar) and first.python_type is complex and last.python_type is np.float64:
        assert isinstance(last, Scalar)  # A float64 is a Python float, so the complex number on the left takes it.
        operands = first, cast(cx, last, FLOAT, python=True)
    known = [_known(each) for each in operands] if isinstance(first, Constant) or isinstance(last, Constant) else []
    if any(isinstance(each, Enum) for each in known) and all(isinstance(each, Enum | int | float) for each in known):
        return python_numbers.fold(cx, function, known) or NONE
    if any(map(_is_int_enum, operands)) and not all(isinstance(each, Constant) for each in operands):
        return _with_int_enum(cx, function, operands)
    if all(map(_is_python_number, operands)):
        return _on_python_numbers(cx, function, list(operands))
    has_array = any(isinstance(operand, Array) for operand in operands)
    if _is_numpy_with_sequence(function, operands):
        return cx.result_of(UFUNCS[function], *operands)
    if has_array or all(isinstance(operand, Scalar) or is_big_int(operand) for operand in operands):
        if function == "pow" and isinstance(first, Array) and last.python_type is int and _known(last) == 2:
            function, operands = "square", (first,)
        result: Abstract = ufuncs.apply(cx, UFUNCS.get(function, np.square), operands, scalar_math=not has_array)
        return result
    return object_operators.operate(cx, function, *operands)


def _is_object(value: Abstract) -> bool:
    return type(value) is Instance or (type(value) is Record and is_object(value))


def _overloaded(cx: Specializer, function: str, operands: Sequence[Abstract]) -> Abstract:
    """An operator that a class defines, where it is plain which operand's method Python calls."""
    name, (first, *others) = function.rstrip("_"), operands
    found = None
    if _is_object(first):
        if not any(
            x.python_type is not first.python_type and issubclass(x.python_type, first.python_type) for x in others
        ):
            found = cx.special(first, f"__{name}__", *others)
    elif _is_python_number(first) and function not in python_numbers.RELATIONS:
        found = cx.special(others[0], f"__r{name}__", first)
    if found is None or any(getattr(each, "value", None) is NotImplemented for each in cx.options(found)):
        cx.refuse(f"`{function}` of {' and '.join(each.describe() for each in operands)} cannot be compiled")
    return found


def _is_int_enum(value: Abstract) -> bool:
    return isinstance(value, Constant) and isinstance(value.value, IntEnum)


def _with_int_enum(cx: Specializer, function: str, operands: Sequence[Abstract]) -> Abstract:
    """To NumPy, a subclass of `int` is not weak."""
    weak = all(_is_int_enum(each) or _is_python_number(each) for each in operands)
    plain = [cx.lift((int if weak else np.int64)(_known(each))) if _is_int_enum(each) else each for each in operands]
    return arithmetic(cx, function, *plain)


def _is_numpy_with_sequence(function: str, operands: Sequence[Abstract]) -> bool:
    """Whether NumPy takes the operator, and makes an array of a list or a tuple. An integer just repeats one."""
    numpy = next((each for each in operands if isinstance(each, Array | Scalar) and not _is_python_number(each)), None)
    if numpy is None or not any(issubclass(each.python_type, list | tuple) for each in operands):
        return False
    if isinstance(numpy, Scalar):
        return function != "mul"
    return any(isinstance(each, Container) for each in operands)


def _known(value: Abstract) -> Any:
    return value.known if isinstance(value, Scalar) else value.value if isinstance(value, Constant) else None


def _on_python_numbers(cx: Specializer, function: str, operands: list[Abstract]) -> Abstract:
    known = [_known(operand) for operand in operands]
    if all(value is not None for value in known) and (folded := python_numbers.fold(cx, function, known)):
        return folded
    if any(map(is_big_int, operands)):
        if function in python_numbers.RELATIONS or not any(each.python_type is float for each in operands):
            from burnish.library import wide_ints

            found = wide_ints.operate(cx, function, *operands) if len(operands) == 2 else None
            return found or python_numbers.with_big_constant(cx, function, *operands)
        operands = [cx.lift(float(value)) if is_big_int(each) else each for each, value in zip(operands, known)]
    return python_numbers.operate(
        cx, function, UFUNCS[function], *(each for each in operands if isinstance(each, Scalar))
    )


def _plain(function: str) -> Callable[..., Abstract]:
    def apply(cx: Specializer, *operands: Abstract) -> Abstract:
        if len(operands) != UFUNCS[function].nin:
            cx.fail(TypeError, f"{function}() takes exactly {UFUNCS[function].nin} arguments ({len(operands)} given)")
        return arithmetic(cx, function, *operands)

    vars(apply)["operator"] = function  # Tells `wide_ints` what it is.
    return apply


def _in_place(function: str) -> Callable[..., Abstract]:
    def update(cx: Specializer, target: Abstract, value: Abstract) -> Abstract:
        if isinstance(target, Array):
            value = arithmetic(cx, "pos", value) if _is_wide(value) else value  # As an ordinary int.
            if cx.holds_container(value):
                return cx.result_of(UFUNCS[function], target, value, out=target)
            result: Abstract = ufuncs.apply(cx, UFUNCS[function], [target, value], target)
            return result
        is_mutable = isinstance(target, Tracked | Container) or _is_object(target)
        if target.python_type is list and not _is_python_number(value):  # NumPy takes the operator, and gives an array.
            is_mutable &= not (isinstance(value, Array) or (isinstance(value, Scalar) and function != "mul"))
        if is_mutable and (found := cx.special(target, f"__i{function.rstrip('_')}__", value)):
            return found
        return arithmetic(cx, function, target, value)

    vars(update)["operator"] = function  # Tells `wide_ints` what it is.
    return update


for _function in UFUNCS:
    primitive(getattr(operator, _function))(_plain(_function))
    if _updating := getattr(operator, "i" + _function.rstrip("_"), None):
        primitive(_updating)(_in_place(_function))
primitive(abs)(_plain("abs"))


@primitive(operator.not_, takes_unions=True)
def not_(cx: Specializer, value: Abstract) -> Abstract:
    return python_bool(cx.negate(cx.truth(value)))


@primitive(operator.is_)
def is_(cx: Specializer, a: Abstract, b: Abstract) -> Abstract:
    if a.python_type is not b.python_type:
        return cx.lift(False)
    if isinstance(a, Scalar) and a.dtype.kind == "b":
        return python_bool(cx.truth(arithmetic(cx, "eq", a, b)))
    if a.python_type is int and any(_known(each) in SHARED_INTS for each in (a, b) if _known(each) is not None):
        return arithmetic(cx, "eq", a, b)
    if isinstance(a, Closure) and isinstance(b, Closure):
        if a.routine is b.routine:
            cx.refuse("whether two functions from one definition are the same object cannot be compiled")
        return cx.lift(False)
    if a is b and isinstance(a, Scalar) and a.python:
        return cx.lift(True)
    if isinstance(a, Constant) and isinstance(b, Constant) and type(a.value) not in (str, bytes, int):
        return cx.lift(same_constant(a.value, b.value))
    if isinstance(a, Container) and isinstance(b, Container):
        return python_bool(cx.make(heap.Same(a.handle, b.handle)))
    if a is not b and not any(isinstance(each, Tracked) and not each.cell.original for each in (a, b)):
        put_on_heap(each.cell for each in (a, b) if isinstance(each, Tracked))  # Two from outside may be one.
    if isinstance(a, Tracked) or isinstance(b, Tracked) or (a is b and not isinstance(a, Scalar)):
        return cx.lift(a is b)
    if isinstance(a, Array) and isinstance(b, Array):
        if cx.is_unique(a) or cx.is_unique(b) or (a.dtype, a.rank) != (b.dtype, b.rank):
            return cx.lift(False)
        shared = cx.make(buffers.SameOwner(a.buffer, b.buffer))
        if not (a.whole.constant or b.whole.constant):
            cx.only_if(cx.either(a.whole, b.whole, cx.negate(shared)), "whether two views are one object is not known")
        return python_bool(cx.both(a.whole, b.whole, shared))
    cx.refuse(f"whether two of {a.describe()} are the same object cannot be compiled", "compare with `==`")


@primitive(operator.is_not)
def is_not(cx: Specializer, a: Abstract, b: Abstract) -> Abstract:
    return not_(cx, is_(cx, a, b))


def _with_arrays(cx: Specializer, value: Abstract, if_empty: type, dtype: Abstract = NONE) -> Abstract:
    if not (cx.findings.families and cx.holds_container(value)):
        return value
    from burnish.library.containers.arrays import with_arrays

    if isinstance(value, Container) and value.kind is tuple and if_empty is np.intp:
        return tuple_of(cx.items(value))  # One index for each axis.
    return with_arrays(cx, value, dtype, if_empty)


@primitive(operator.getitem)
def get_item(cx: Specializer, container: Abstract, key: Abstract) -> Abstract:
    if _is_int_enum(key):
        key = cx.result_of(operator.index, key) if container.python_type is not dict else key
    if isinstance(container, Array):
        return cx.cases(_with_arrays(cx, key, np.intp), partial(indexing.get_item, cx, container))
    if isinstance(container, Constant) and (container.value is np.mgrid or container.value is np.ogrid):
        return cx.result_of(type(container.value), key)
    if is_none(container) or _is_python_number(container):
        cx.fail(TypeError, f"'{container.python_type.__name__}' object is not subscriptable")
    return sequences.get_item(cx, container, key)


@primitive(operator.setitem, takes_unions=True)
def set_item(cx: Specializer, container: Abstract, key: Abstract, value: Abstract) -> Abstract:
    def store(found: Sequence[Abstract]) -> Abstract:
        if isinstance(found[0], Array):
            array, given = found[0], _with_arrays(cx, value, np.float64, Constant(found[0].dtype))
            return cx.cases(_with_arrays(cx, found[1], np.intp), lambda key: indexing.set_item(cx, array, key, given))
        return sequences.set_item(cx, found[0], found[1], value)

    return cx.all_cases([container, key], store)
