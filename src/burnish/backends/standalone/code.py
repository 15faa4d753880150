"""A short way to write lowered IR by hand, in which a Python int stands for an `i64` constant."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

from burnish.dialects import checks, core, flow, ints, mem, system
from burnish.dialects.mem import ptr
from burnish.ir import Block, Builder, FunctionDefinition, Module, Op, Type, Value, i1, i64

WORD = 8
ZONE = -1  # Of the support's own records. The zones of buffers are not negative.

Number = Value | int
Arm = Callable[[], Sequence[Value] | None]


class Routine:
    """A support function. It is added to a module by the first call to it."""

    def __init__(self, body: Callable[..., Value | None], types: Sequence[Type]) -> None:
        self.name, self.body, self.types = body.__name__, body, types

    def within(self, module: Module, alignment: int) -> FunctionDefinition:
        if self.name not in module.functions:
            function = FunctionDefinition(self.name, self.types)
            for parameter, name in zip(function.parameters, list(inspect.signature(self.body).parameters)[1:]):
                parameter.name = name
            code = Code(module, alignment, function.entry)
            result = self.body(code, *function.parameters)
            function.result_types = [result.type] if result else []
            code.insert(core.Return([result] if result else []))
            module.add(function)
        return module.functions[self.name]


def routine(*types: Type) -> Callable[[Callable[..., Value | None]], Routine]:
    return lambda body: Routine(body, types)


class Code(Builder):
    def __init__(self, module: Module, alignment: int, block: Block, before: Op | None = None) -> None:
        super().__init__(block, before)
        self.module = module
        self.alignment = alignment  # Of the data of a block.

    def of(self, number: Number, type: Type = i64) -> Value:
        return number if isinstance(number, Value) else self.constant(int(number), type)

    def null(self) -> Value:
        return self.constant(0, ptr)

    def apply(self, kind: type[Op], *operands: Number) -> Value:
        return self.value(kind(*map(self.of, operands)))

    def add(self, a: Number, b: Number) -> Value:
        return self.apply(ints.Add, a, b)

    def sub(self, a: Number, b: Number) -> Value:
        return self.apply(ints.Sub, a, b)

    def mul(self, a: Number, b: Number) -> Value:
        return self.apply(ints.Mul, a, b)

    def compare(self, a: Number, predicate: str, b: Number, unsigned: bool = False) -> Value:
        return self.value((ints.UnsignedCompare if unsigned else ints.Compare)(predicate, self.of(a), self.of(b)))

    def both(self, *conditions: Value) -> Value:
        return reduce(lambda a, b: self.apply(ints.And, a, b), conditions) if conditions else self.of(1, i1)

    def either(self, *conditions: Value) -> Value:
        return reduce(lambda a, b: self.apply(ints.Or, a, b), conditions) if conditions else self.of(0, i1)

    def negate(self, condition: Value) -> Value:
        return self.apply(ints.Xor, condition, self.of(1, i1))

    def select(self, condition: Value, if_true: Number, if_false: Number) -> Value:
        return self.apply(core.Select, condition, if_true, if_false)

    def same(self, a: Value, b: Value) -> Value:
        return self.apply(mem.Same, a, b)

    def exists(self, pointer: Value) -> Value:
        return self.negate(self.same(pointer, self.null()))

    def check(self, ok: Value, error: str, message: str, *details: Value) -> None:
        self.insert(checks.Check(ok, details, error, message))

    def offset(self, address: Value, index: Number, scale: int = WORD) -> Value:
        return address if index == 0 else self.value(mem.Offset(address, self.of(index), scale))

    def load(self, address: Value, word: Number, type: Type = i64) -> Value:
        return self.value(mem.Load(self.offset(address, word), ZONE, type=type))

    def store(self, address: Value, word: Number, value: Number) -> None:
        self.insert(mem.Store(self.offset(address, word), self.of(value), ZONE))

    def increase(self, address: Value, word: Number, amount: Number) -> Value:
        total = self.add(self.load(address, word), amount)
        self.store(address, word, total)
        return total

    def zeroed_words(self, count: int) -> Value:
        """Words in the frame."""
        address = self.value(mem.Stack(count * WORD))
        self.insert(system.Clear(address, self.of(count * WORD)))
        return address

    def listed(self, values: Sequence[Value]) -> Value:
        """Words in the frame that hold these values."""
        address = self.value(mem.Stack(len(values) * WORD)) if values else self.null()
        for word, value in enumerate(values):
            self.store(address, word, value)
        return address

    def call(self, callee: Routine, *arguments: Number, kind: type[Op] = system.SystemCall) -> Any:
        """The result, or None if there is none."""
        function = callee.within(self.module, self.alignment)
        operands = [self.of(argument, type) for argument, type in zip(arguments, callee.types, strict=True)]
        return next(iter(self.insert(kind(function.name, operands, types=function.result_types)).results), None)

    @contextmanager
    def inside(self, block: Block) -> Iterator[list[Value]]:
        outer = self.block, self.before
        self.at_end(block)
        yield block.arguments
        self.block, self.before = outer

    def choose(self, condition: Value, if_true: Arm, if_false: Arm) -> list[Value]:
        arms = Block(), Block()
        for block, arm in zip(arms, (if_true, if_false)):
            with self.inside(block):
                values = self.insert(flow.Yield(arm() or ())).operands
        return self._structure(flow.If.create([condition], [value.type for value in values]), *arms)

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        arms = Block(), Block()
        with self.inside(arms[0]):
            yield
        for block in arms:
            block.insert(flow.Yield(()))
        self._structure(flow.If.create([condition], ()), *arms)

    def count(
        self, stop: Number, initial: Sequence[Value], body: Callable[..., Sequence[Value] | None], step: int = 1
    ) -> list[Value]:
        """`body` takes an index and the carried values, and gives those for the next index."""
        types, bounds = [value.type for value in initial], (self.of(0), self.of(stop))
        with self.inside(block := Block([i64, *types])) as arguments:
            following = body(*arguments) or ()
            self.insert(flow.Continue(self.of(1, i1), following))
        return self._structure(flow.For.create((*bounds, *initial), types, (step, False)), block)

    def advance(self, state: Value, goes_on: Callable[[Value], Value], step: Callable[[Value], Value]) -> Value:
        """`while goes_on(state): state = step(state)`."""
        with self.inside(block := Block([state.type])) as (current,):
            more = goes_on(current)
            self.insert(flow.Continue(more, self.choose(more, lambda: [step(current)], lambda: [current])))
        return self._structure(flow.While.create([state], [state.type]), block)[0]

    def _structure(self, op: Op, *blocks: Block) -> list[Value]:
        for region, block in zip(op.regions, blocks):
            region.append(block)
        return list(self.insert(op).results)
