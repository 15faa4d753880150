"""Building lowered IR by hand, and turning it into something to call."""

from contextlib import contextmanager

import numpy as np

from burnish import boundary
from burnish.backends.native import Variant, host_target, target
from burnish.backends.native.emitter import emit
from burnish.dialects import core, flow, ints, mem
from burnish.ir import Block, Builder, FloatType, FunctionDefinition, IntType, Module, f64, i1, i64
from burnish.passes.manager import PassContext
from burnish.pipeline import compile_call

INT, FLOAT, NONE = ("python", "int"), ("python", "float"), ("object", "None")
VECTOR = ("array", "float64", 1, True)
MISS = object()


def source_of(function, *arguments):
    context = PassContext(target=target())
    return emit(compile_call(function, arguments, (), context).module, context).source


def number_form(value):
    return ("numpy", value.dtype.name) if isinstance(value, np.generic) else ("python", type(value).__name__)


def number_types(value):
    dtype = np.dtype(type(value))
    if dtype.kind == "c":
        return [FloatType(dtype.itemsize * 4)] * 2
    return [i1 if dtype.kind == "b" else (FloatType if dtype.kind == "f" else IntType)(dtype.itemsize * 8)]


class Kernel(Builder):
    """A main function with one input for each example. `inputs` has the parameters that each one fills."""

    def __init__(self, *examples, name="main"):
        self.function = FunctionDefinition(name)
        self.module = Module([self.function])
        self.signature = boundary.Signature(len(examples), (), result=NONE)
        self.context = PassContext(target=host_target())
        super().__init__(self.function.entry)
        self.inputs = [self.take(boundary.Argument(position), each) for position, each in enumerate(examples)]

    def take(self, source, example):
        if isinstance(example, np.ndarray):
            expected, types = boundary.ArrayOf.describe(example), [mem.ptr] * 2 + [i64] * 2 * example.ndim
        else:
            expected, types = boundary.Number(type(example), number_form(example)), number_types(example)
        self.expect(source, expected)
        values = [self.function.entry.add_argument(kind) for kind in types]
        return values[0] if len(values) == 1 else values

    def expect(self, source, expected):
        self.signature.inputs.append(boundary.Input(source, expected))

    def __call__(self, kind, *fields, **types):
        """Insert an op, and give its one result or else all of them."""
        results = self.insert(kind(*fields, **types)).results
        return results[0] if len(results) == 1 else results

    def int(self, number):
        return self.constant(number, i64)

    def truth(self, truth):
        return self.constant(int(truth), i1)

    def load(self, data, index, kind=f64):
        return self(mem.Load, self(mem.Offset, data, index, kind.scalar.bits // 8), 0, type=kind)

    def store(self, data, index, value):
        self(mem.Store, self(mem.Offset, data, index, value.type.scalar.bits // 8), value, 0)

    def new_vector(self, length, slot=0, zeroed=True, keep=()):
        """The data, owner, extent and stride of a new float64 array."""
        owner = self(mem.Acquire, self(ints.Mul, length, self.int(8)), keep, slot, zeroed)
        return [self(mem.Data, owner), owner, length, self.int(8)]

    @contextmanager
    def inside(self, op, types=(), region=0):
        outer, self.block = self.block, op.regions[region].append(Block(types))
        yield self.block.arguments
        self.block = outer

    def loop(self, start, stop, initial, body, step=1):
        """`body(index, *carried)` gives the next carried values."""
        types = [value.type for value in initial]
        op = self.insert(flow.For(start, stop, initial, step, False, types=types))
        with self.inside(op, [i64, *types]) as arguments:
            following = body(*arguments) or ()
            self(flow.Continue, self.truth(True), following)
        return op.results

    def split(self, count, work, body, grain=1):
        with self.inside(self.insert(mem.Split(count, work, grain)), [i64, i64]) as bounds:
            body(*bounds)
            self(flow.Yield, ())

    def returns(self, form=NONE, values=()):
        self.signature.result = form
        self.function.result_types = [value.type for value in values]
        self(core.Return, values)
        return self

    def variant(self, function=lambda *args, **kwargs: "cpython", on_overflow=None):
        return Variant(self.module, self.signature, self.context, function, on_overflow)

    def compile(self, **options):
        """A function that gives `MISS` for a call that does not match."""
        return self.variant(**options).entry(lambda *args, **kwargs: MISS)
