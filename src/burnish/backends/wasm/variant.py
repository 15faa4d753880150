"""One signature, run under wasmtime.

The code works on copies, so a call that misses a guard or overflows has changed nothing, and can simply start again.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from burnish import boundary
from burnish.backends.crossing import Crossing, CrossingVariant, Outcome
from burnish.backends.failures import exception_for, with_frames
from burnish.backends.overflow import Function, OnOverflow
from burnish.backends.standalone import expand
from burnish.backends.standalone.expansion import CLOSE
from burnish.backends.wasm import engine
from burnish.backends.wasm.emitter import emit
from burnish.backends.wasm.layout import MISSED, OK
from burnish.backends.wasm.memory import ALLOCATE, FREE
from burnish.backends.wasm.store import Store
from burnish.dialects import heap, mem
from burnish.dialects.checks import OVERFLOW
from burnish.dialects.core import Return
from burnish.errors import UnsupportedError
from burnish.ir import FunctionDefinition, Module, Value
from burnish.ir.interfaces import Carries, Pure, Terminator
from burnish.passes.manager import PassContext

MAIN = "main"
MAX_IDLE_BYTES = 2**28  # A memory never shrinks, so an instance that has grown past this is dropped.


class Variant(CrossingVariant):
    """The arguments are those of the native backend's `Variant`."""

    def __init__(
        self,
        module: Module,
        signature: boundary.Signature,
        context: PassContext,
        function: Function,
        on_overflow: OnOverflow | None = None,
    ) -> None:
        super().__init__(signature, function, on_overflow)
        main = module.main
        self._written = _written_inputs(main, signature)
        self._handles = [at for at, kind in enumerate(main.result_types) if kind is heap.handle]
        self._frame_size = expand(module, context, outer_frame=True).size
        self._parameters = engine.words_of(each.type for each in main.parameters)
        self._results = engine.words_of(main.result_types)
        helpers = {name: name for name in (CLOSE, ALLOCATE, FREE)}
        self._image, self._sites = emit(module, context, {MAIN: main.name}, helpers)
        self._compiled: Any = None  # A report needs no engine.
        self._idle: list[engine.Instance] = []  # Each call takes one, so that threads never share.

    def entry(self, previous: Function) -> Function:
        engine.require_wasmtime()
        self._compiled = self._compiled or engine.compile_binary(self._image.binary())
        return super().entry(previous)

    def _call(self, args: Sequence[Any], kwargs: Mapping[str, Any], previous: Function) -> Outcome:
        crossing = Crossing(self.signature, store := Store())
        values = crossing.enter(args, kwargs)
        return (previous, None) if values is None else self._run(crossing, store, values, previous)

    def assembly(self) -> str:
        return self._image.text()

    def _run(self, crossing: Crossing, store: Store, values: Sequence[Any], previous: Function) -> Outcome:
        try:
            instance = self._idle.pop()
        except IndexError:
            instance = engine.Instance(self._compiled)
        store.place(instance, self._frame_size)
        instance.write(self._parameters, [store.state, *values])
        status = instance.call(MAIN)
        try:
            return self._outcome(status, crossing, store, previous)
        finally:
            if instance.bytes.size <= MAX_IDLE_BYTES:
                instance.call(CLOSE, store.state)
                instance.call(FREE, store.state)
                self._idle.append(instance)

    def _outcome(self, status: int, crossing: Crossing, store: Store, previous: Function) -> Outcome:
        if status == MISSED:
            return previous, None
        error = None
        if status != OK:
            site = self._sites[status - 1]
            details = store.instance.read(engine.words_of(site.details))
            error = exception_for(site.error, site.message, details, site.location, self.signature.objects)
            if self._finisher and site.error == OVERFLOW and isinstance(error, UnsupportedError):
                return self._finisher.successor(error, None, ()), None
        store.copy_back(None if self._written is None else [crossing.found[at] for at in self._written])
        try:
            if error:
                raise with_frames(error, site.location)
            results = list(store.instance.read(self._results))
            for at in self._handles:
                results[at] = store.handle(results[at])
            return None, crossing.box(self.signature.result, results)
        finally:
            crossing.containers.publish()


def _written_inputs(main: FunctionDefinition, signature: boundary.Signature) -> list[int] | None:
    """The array inputs that the function may store to. None if there may be arrays in containers too."""
    if any(isinstance(expected, boundary.ContainerOf) for _, expected in signature.inputs):
        return None
    arrays = [at for at, (_, expected) in enumerate(signature.inputs) if isinstance(expected, boundary.ArrayOf)]
    pointers = [parameter for parameter in main.parameters if parameter.type is mem.ptr]
    return [at for at, data in zip(arrays, pointers[::2], strict=True) if _may_be_written(data)]


def _may_be_written(address: Value) -> bool:
    """Whether anything but a load, or the caller, gets an address that comes from this one."""
    seen, pending = {address}, [address]
    for value in pending:
        for user in value.users:
            carrier = user.parent_op if isinstance(user, Terminator) else user
            if isinstance(carrier, Carries):
                channels = [each for each in carrier.channels() if any(op.operands[at] is value for op, at in each[0])]
                found = [target for channel in channels for target in channel.targets]
            elif isinstance(user, Pure | mem.Load | Return):
                found = user.results if isinstance(user, Pure) else []
            else:
                return True
            pending += [each for each in found if each.type is mem.ptr and each not in seen]
            seen.update(found)
    return False
