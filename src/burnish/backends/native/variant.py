"""One compiled signature, and the CPython function that runs it."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from burnish import boundary
from burnish.backends.failures import exception_for, with_frames
from burnish.backends.native import layouts, machine
from burnish.backends.native.emitter import MAIN, emit
from burnish.backends.native.support import core
from burnish.backends.native.support.loader import c_function, immortal
from burnish.backends.native.tables import Tables
from burnish.dialects.checks import OVERFLOW
from burnish.errors import UnsupportedError
from burnish.ir import Module
from burnish.passes.manager import PassContext

_METH_FASTCALL_KEYWORDS = 0x80 | 0x2
_new_function = c_function("PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)


class Variant:
    """Machine code for the calls of `function` that match a signature.

    When a Python int overflows, `on_overflow` is told and the call is run again by `function`. With no `on_overflow`,
    the call raises `UnsupportedError`.
    """

    def __init__(
        self,
        module: Module,
        signature: boundary.Signature,
        context: PassContext,
        function: Callable[..., Any],
        on_overflow: Callable[[UnsupportedError], None] | None = None,
    ) -> None:
        self.signature = signature
        self._on_overflow = on_overflow
        emitted = emit(module, context)
        self._text, self._looping, self._sites = emitted.text, emitted.looping, emitted.sites
        imports = {name: core.address_of(name) for name in emitted.imports}
        self._library = machine.load(machine.compile_optimized(self._text, self._looping), imports, [MAIN])
        self._tables = tables = Tables(signature.objects)
        pairs = [pair for pair in signature.apart if pair[0] != pair[1]]
        self._table = layouts.Variant(
            positional=signature.positional,
            keywords=tables.object(tuple(signature.keywords)),
            inputs=tables.inputs(signature.inputs, distinct=[a for a, b in signature.apart if a == b]),
            input_count=len(signature.inputs),
            apart=tables.array(ctypes.c_int64, [number for pair in pairs for number in pair]),
            apart_count=len(pairs),
            word_count=emitted.word_count,
            cell_count=emitted.cell_count,
            main=self._library[MAIN],
            result=tables.form(signature.result),
            kept=self._kept_form(calls_host=bool(emitted.host_calls) or "split" in imports),
            host_calls=tables.array(layouts.HostCall, [tables.host_call(op) for op in emitted.host_calls]),
            on_failure=tables.object(self._on_failure),
            function=tables.object(function),
        )

    def entry(self, previous: Callable[..., Any]) -> Callable[..., Any]:
        """A builtin function that runs the calls that match, and passes the others on to `previous`."""
        table = layouts.Variant.from_buffer_copy(self._table)
        table.previous, table.referents = id(previous), (self, previous)
        entry: Callable[..., Any] = _new_function(_method_definition(), table, None)
        return entry

    def assembly(self) -> str:
        return machine.assembly(self._text, self._looping)

    def _kept_form(self, calls_host: bool) -> int | None:
        """A tuple: first the pairs of an input and its copy, then the inputs that only need a reference."""
        tables, inputs = self._tables, self.signature.inputs
        saved = self.signature.written_before_overflow if self._on_overflow else []
        # While Python code runs, a global may be rebound. Only arguments are held by the caller.
        held = [
            number
            for number, (source, expected) in enumerate(inputs if calls_host else ())
            if not isinstance(source, boundary.Argument | boundary.Item)
            and not isinstance(expected, boundary.Same | boundary.Missing)
        ]
        if not saved and not held:
            return None
        pairs = [tables.tuple_node([tables.node(each, count=n) for each in ("input", "copy_of_input")]) for n in saved]
        return tables.tuple_node([tables.tuple_node(pairs), *[tables.node("input", count=number) for number in held]])

    def _on_failure(self, status: int, details: int, raised: Any, kept: Any) -> BaseException | None:
        """The exception to raise, or None to run the call again in CPython."""
        error: BaseException = raised
        if status == layouts.RAISED:
            return error
        site = self._sites[status - 1]
        if site.error is not None:
            error = exception_for(
                site.error, site.message, site.read_details(details), site.location, self.signature.objects
            )
        if site.error != OVERFLOW or self._on_overflow is None:
            return with_frames(error, site.location)
        for array, copy in kept[0] if kept else ():
            np.copyto(array, copy)
        assert isinstance(error, UnsupportedError)
        self._on_overflow(error)
        return None


@cache
def _method_definition() -> int:
    definition = layouts.MethodDefinition(b"compiled", core.functions()["enter"], _METH_FASTCALL_KEYWORDS)
    return ctypes.addressof(immortal(definition))
