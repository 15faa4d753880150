"""Objects that come from outside: arguments, globals, closure cells and defaults."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from enum import Enum
from functools import cache
from types import CodeType, ModuleType, SimpleNamespace, UnionType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from burnish import boundary
from burnish.boundary import HEAP_TYPE, LARGE_ARRAY, SHORT_AXIS, Input, Signature
from burnish.dialects.checks import INT64
from burnish.ir import FunctionDefinition, Location, Value
from burnish.matching import MISSING
from burnish.passes.manager import PassContext
from burnish.passes.simplifier import Index
from burnish.specialize import handles, views
from burnish.specialize.families import Site
from burnish.specialize.numbers import number
from burnish.specialize.results import Results
from burnish.specialize.values import (
    PYTHON_DTYPES,
    UNBOUND,
    Abstract,
    Array,
    Constant,
    Container,
    DType,
    Instance,
    Mapped,
    Record,
    Scalar,
    is_supported,
    typed_buffer,
)

if TYPE_CHECKING:
    from burnish.frontend import Routine

MAX_SPECULATIVE_VARIANTS = 8  # For one list of argument types. Later ones assume nothing optional about sizes.
MAX_TUPLE_LENGTH = 256

# Their attributes are taken to stay as they are. Those of any other module are looked at on each call.
STABLE_MODULES = ("numpy.", "math.", "cmath.", "operator.", "burnish.library.")

_HARMLESS_METHODS = {
    "__annotate_func__",
    "__class_getitem__",
    "__getnewargs__",
    "__new__",
    "__replace__",
    "__repr__",
    "__str__",
}


_PROTOCOLS = ("__array__", "__array_ufunc__", "__bool__", "__getattr__", "__index__")


def is_plain_class(kind: type) -> bool:
    """Whether its instances are no more than their fields and methods."""
    if kind is object or any(not base.__flags__ & HEAP_TYPE for base in kind.__mro__[:-1]):
        return kind is SimpleNamespace
    inherited = all(getattr(kind, name) is getattr(object, name) for name in ("__new__", "__getattribute__"))
    return inherited and not any(name in vars(base) for base in kind.__mro__ for name in _PROTOCOLS)


def is_plain_tuple(value: Any) -> bool:
    return type(value) is tuple or (isinstance(value, tuple) and is_plain_namedtuple(type(value)))


@cache
def is_plain_namedtuple(kind: type) -> bool:
    """Whether it is a namedtuple whose operators are still those of a tuple."""
    own = {
        name for base in kind.__mro__[: kind.__mro__.index(tuple)] for name in vars(base) if callable(vars(base)[name])
    }
    special = {name for name in own if name.startswith("__") and name.endswith("__")}
    return hasattr(kind, "_fields") and special <= _HARMLESS_METHODS


def is_compiled_function(value: Any) -> bool:
    """Whether it is what a decorator of burnish or of Numba has made of `value.py_func`."""
    return type(value).__module__.partition(".")[0] in ("burnish", "numba") and hasattr(value, "py_func")


def is_number(value: Any) -> bool:
    if type(value) in PYTHON_DTYPES:
        return type(value) is not int or INT64[0] <= value <= INT64[1]
    return isinstance(value, np.generic) and type(value) is value.dtype.type and is_supported(value.dtype)


class Inputs(Results):
    def __init__(self, function: FunctionDefinition, context: PassContext, earlier: Sequence[Signature] = ()) -> None:
        super().__init__(function, context)
        self.earlier = earlier
        self.array_inputs: dict[Value, int] = {}  # The index of the input behind each buffer parameter.
        self.imports: dict[int, Container] = {}  # By the index of the input.
        self.tracked_inputs: list[tuple[Site, Any]] = []  # With the example of each.
        self.passed_routines: dict[CodeType, Routine] = {}  # Of the functions that `callables` has taken apart.
        self._is_taking_arguments = False
        self._asks_for_classes = False  # Whether the user's code could tell a `np.memmap` from a plain array.
        self._found: dict[tuple[Any, ...], Abstract] = {}

    def lift(self, value: Any) -> Abstract:
        """An object that is fixed for this compilation."""
        if is_number(value):
            return number(self, value)
        if is_plain_tuple(value):
            return Record(type(value), tuple(self.lift(item) for item in value))
        if value is np.memmap:
            self._keep_mapped_unseen(value)
        if isinstance(value, slice | range):
            return Record(type(value), tuple(self.lift(part) for part in (value.start, value.stop, value.step)))
        return Constant(value)

    def take_arguments(self, arguments: Sequence[Any], places: Sequence[Location]) -> list[Abstract]:
        values, self._is_taking_arguments = [], True
        for position, value in enumerate(arguments):
            self.location = places[position]
            values.append(self.observe(boundary.Argument(position), value))
        self._is_taking_arguments = False
        mine = expected_types(self.signature.inputs)
        variants = sum(expected_types(other.inputs)[: len(mine)] == mine for other in self.earlier)
        self.speculate = variants < MAX_SPECULATIVE_VARIANTS and self.context.enabled("guard-sizes")
        self.signature.is_widened |= variants >= MAX_SPECULATIVE_VARIANTS
        for value, example in zip(values, arguments):
            if isinstance(value, Array) and self.speculate and example.ndim > 1 and example.size >= LARGE_ARRAY:
                for extent in value.shape:
                    if self.examples[extent] <= SHORT_AXIS:
                        self.decide(extent)
                value.shape = tuple(map(self.current, value.shape))
            if isinstance(value, Array) and value.layout.packing == boundary.STRIDED and example.size >= LARGE_ARRAY:
                self._fix_short_stride(value)
        return values

    def _fix_short_stride(self, array: Array) -> None:
        """Items a few apart are one component of points or of pixels, and can be read in whole vectors."""
        stride, size = self.stride(array.buffer, array.layout.order[-1]), array.dtype.itemsize
        if self.context.target.vector_bytes and self.examples[stride] in range(2 * size, SHORT_AXIS * size + 1, size):
            self.decide(stride)

    def look_up(self, namespace: dict[str, Any], name: str) -> Abstract:
        """A global or a module's attribute, or `UNBOUND`."""
        if f"{(module := namespace.get('__name__'))}.".startswith(STABLE_MODULES):
            if not str(module).startswith("burnish."):
                self.signature.settled[str(module), name] = namespace.get(name, MISSING)
            return self.lift(namespace[name]) if name in namespace else UNBOUND
        return self.outside(boundary.Entry(namespace, name), namespace.get(name, UNBOUND))

    def look_up_global(self, namespace: dict[str, Any], name: str) -> Abstract:
        found = self.look_up(namespace, name)
        if found is not UNBOUND:
            return found
        builtin = getattr(builtins, name, None)
        # The compiler itself relies on the standard builtins. What a program adds or mocks is live.
        if name != "print" and getattr(builtin, "__module__", None) == "builtins" and callable(builtin):
            self.signature.settled["builtins", name] = builtin
            if not str(namespace.get("__name__")).startswith("burnish."):
                self._keep_mapped_unseen(builtin)
            return Constant(builtin)
        return self.look_up(vars(builtins), name)

    def is_same_source(self, a: boundary.Source, b: boundary.Source) -> bool:
        return type(a) is type(b) and _key(a) == _key(b)

    def expect_same(self, source: boundary.Source, value: Any) -> None:
        self.signature.inputs.append(Input(source, boundary.Same(value)))

    def outside(self, source: boundary.Source, value: Any) -> Abstract:
        """What a source other than an argument holds. A global number is a constant, until it is seen to change."""
        key = _key(source)
        if key not in self._found:
            changed = any(
                self.is_same_source(other.source, source)
                and not (isinstance(other.expected, boundary.Same) and other.expected.value is value)
                for signature in self.earlier
                for other in signature.inputs
            )
            if value is UNBOUND:
                self.signature.inputs.append(Input(source, boundary.Missing()))
                self._found[key] = UNBOUND
            elif not is_immutable(value) or isinstance(source, boundary.Field):
                self._found[key] = self.observe(source, value)
            elif not changed:
                self.expect_same(source, value)
                self._found[key] = self.lift(value)
            else:
                self.signature.is_widened |= is_number(value) or is_plain_tuple(value)
                self._found[key] = self.observe(source, value)
        return self._found[key]

    def observe(self, source: boundary.Source, value: Any) -> Abstract:
        """Add an input that expects the type of `value`, and give what the function sees."""
        inputs = self.signature.inputs
        if type(value) is np.ndarray or (type(value) is np.memmap and self.context.target.numpy):
            return self._observe_array(source, value)
        if handles.is_generator(value):
            return handles.observe(self, source, value)
        if is_number(value) and (type(value) is not bool or not self.context.enabled("guard-flags")):
            example = number(self, value)
            parameters = [self.function.entry.add_argument(part.type) for part in example.parts]
            scalar = Scalar(example.dtype, tuple(parameters), example.python)
            inputs.append(Input(source, boundary.Number(type(value), self.export(scalar, [], []))))
            if scalar.dtype.kind in "iub" or type(value) is float:
                self.examples[scalar.value] = example.value.constant
            if scalar.dtype == np.int64:
                self.guard_small(scalar.value)
            return scalar
        if is_plain_tuple(value) and len(value) <= MAX_TUPLE_LENGTH:
            index = len(inputs)
            inputs.append(Input(source, boundary.TupleOf(type(value), len(value))))
            items = tuple(self.observe(boundary.Item(index, at), item) for at, item in enumerate(value))
            return Record(type(value), items)
        if type(value) is slice:
            index = len(inputs)
            inputs.append(Input(source, boundary.InstanceOf(slice)))
            parts = [(boundary.Field(index, name), getattr(value, name)) for name in ("start", "stop", "step")]
            return Record(slice, tuple(self.observe(*part) for part in parts))
        if type(value) in (list, dict, set, frozenset, tuple):
            from burnish.specialize import outside

            return outside.observe(self, source, value)
        if self._is_taking_arguments and self.earlier and callable(value):
            from burnish.specialize import callables

            if taken := callables.observe(self, source, value):
                return taken
        is_passed = isinstance(source, boundary.Argument | boundary.Item | boundary.Value | boundary.Field)
        if is_passed and is_plain_class(type(value)) and not callable(value):
            inputs.append(Input(source, boundary.InstanceOf(type(value))))
            return Instance(value, len(inputs) - 1)
        if type(value) in (str, bytes, int, range) or isinstance(value, np.dtype):
            inputs.append(Input(source, boundary.Equal(value)))
        elif is_immutable(value) or not is_passed:
            self.expect_same(source, value)
        else:
            what = f"the attribute `{source.name}`" if isinstance(source, boundary.Field) else "an argument"
            self.refuse(f"{what} of type {type(value).__name__} cannot be compiled", _advice(value))
        return self.lift(value)

    def _observe_array(self, source: boundary.Source, value: np.ndarray[Any, Any]) -> Abstract:
        if value.dtype.names:
            from burnish.specialize import structures

            return structures.observe(self, source, value)
        if not is_supported(value.dtype):
            self.refuse(f"an array of dtype {value.dtype} cannot be compiled", "convert it with `astype`")
        expected = boundary.ArrayOf.describe(value)
        return self.array_input(source, value, expected, value.dtype, expected.packing)

    def array_input(
        self,
        source: boundary.Source,
        value: np.ndarray[Any, Any],
        expected: boundary.ArrayOf,
        dtype: DType,
        packing: str,
    ) -> Array:
        """Add an input whose buffer has items of this dtype."""
        buffer = self.function.entry.add_argument(typed_buffer(dtype, expected.order, packing))
        self.array_inputs[buffer] = len(self.signature.inputs)
        self.signature.inputs.append(Input(source, expected))
        if expected.is_mapped:
            self.takes_mapped = True
            self._keep_mapped_unseen()
        self.examples[buffer] = value
        array = views.array_over(self, buffer, dtype, True, expected.writeable)
        array.born, array.mapped = None, Mapped(self.array_inputs[buffer]) if expected.is_mapped else None
        for extent in array.shape:
            self.guard_small(extent)
        return array

    def _keep_mapped_unseen(self, named: Any = None) -> None:
        if named is np.memmap or named is type or named is hasattr or named is getattr or named is repr:
            self._asks_for_classes = True
        if self.takes_mapped and self._asks_for_classes:
            reason = "asking for an object's class or attributes cannot be compiled beside a `np.memmap`"
            self.refuse(reason, "pass `np.asarray(...)` of it")

    def fail(self, error: type[BaseException], message: str, *details: Index) -> NoReturn:
        if error is AttributeError:  # What a plain array lacks, such as `flush`.
            self._keep_mapped_unseen(getattr)
        super().fail(error, message, *details)


def _key(source: boundary.Source) -> tuple[Any, ...]:
    """Its holder counts by identity, since that may not hash."""
    return (type(source), source[0] if type(source[0]) is int else id(source[0]), *source[1:])


def _advice(value: Any) -> str | None:
    if isinstance(value, np.generic):
        return "convert it to a wider NumPy type"
    return "pass `np.asarray(...)` of it" if hasattr(value, "__array__") else None


def is_immutable(value: Any) -> bool:
    """Whether knowing the object's identity is enough to compile with it."""
    if is_plain_tuple(value):
        return all(map(is_immutable, value))
    return (
        value is None
        or value is Ellipsis
        or is_number(value)
        or type(value) in (str, bytes, int, range)
        or isinstance(value, ModuleType | np.dtype | np.finfo | np.iinfo | Enum | UnionType)
        or callable(value)
    )


def expected_types(inputs: Sequence[Input]) -> list[Any]:
    """What the arguments were expected to be, leaving out objects that may not compare."""
    return [id(each.expected.value) if isinstance(each.expected, boundary.Same) else each.expected for each in inputs]
