"""One compiled signature, and the CPython function that runs it."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from burnish import boundary
from burnish.backends.failures import exception_for, with_frames
from burnish.backends.native import layouts, machine
from burnish.backends.native.failures import OVERFLOWED, Site
from burnish.backends.native.support import core
from burnish.backends.native.support.loader import c_function, immortal
from burnish.backends.native.tables import Tables
from burnish.backends.overflow import Finisher, OnOverflow
from burnish.boundary import OVERFLOW, Form
from burnish.declaring import NamedTuple
from burnish.errors import UnsupportedError

if TYPE_CHECKING:
    from burnish.backends.native.toolchain import Library
    from burnish.ir import Module
    from burnish.passes.manager import PassContext

_METH_FASTCALL_KEYWORDS = 0x80 | 0x2
_new_function = c_function("PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)


class Code(NamedTuple):
    """What the emitter and LLVM have made. It is plain data, and means the same to any process."""

    main: str
    imports: tuple[str, ...]  # The support functions that it calls.
    host_calls: tuple[tuple[str, Form, Form], ...]  # The callee of each, what it takes and what it gives.
    word_count: int
    cell_count: int


def _link(image: bytes, imports: tuple[str, ...], main: str) -> Library:
    return machine.load(image, {name: core.address_of(name) for name in imports}, [main])


class Linked:
    """Machine code for the calls of `function` that match a signature.

    When a Python int overflows, `on_overflow` is told and the call goes on from a point, or starts again in
    `function`. With no `on_overflow`, it raises `UnsupportedError`.
    """

    # A worker is sent the same function with each task, and LLVM keeps 10 kB of each link for good.
    _link = staticmethod(lru_cache(maxsize=256)(_link))

    def __init__(
        self,
        image: bytes,
        code: Code,
        sites: Sequence[Site],
        signature: boundary.Signature,
        function: Callable[..., Any],
        on_overflow: OnOverflow | None = None,
    ) -> None:
        self.image, self.code, self.sites, self.signature = image, code, sites, signature
        self._finisher = Finisher(function, on_overflow) if on_overflow else None
        self._library = self._link(image, code.imports, code.main)
        self._tables = tables = Tables(signature.objects)
        pairs = [pair for pair in signature.apart if pair[0] != pair[1]]
        self._table = layouts.Variant(
            positional=signature.positional,
            keywords=tables.object(tuple(signature.keywords)),
            inputs=tables.inputs(signature.inputs, distinct=[a for a, b in signature.apart if a == b]),
            input_count=len(signature.inputs),
            apart=tables.array(ctypes.c_int64, [number for pair in pairs for number in pair]),
            apart_count=len(pairs),
            word_count=code.word_count,
            cell_count=code.cell_count,
            main=self._library[code.main],
            result=tables.form(signature.result),
            kept=self._kept_form(),
            host_calls=tables.array(layouts.HostCall, [tables.host_call(*each) for each in code.host_calls]),
            on_failure=tables.object(self._on_failure),
            function=tables.object(function),
        )

    def entry(self, previous: Callable[..., Any]) -> Callable[..., Any]:
        """A builtin function that runs the calls that match, and passes the others on to `previous`."""
        table = layouts.Variant.from_buffer_copy(self._table)
        table.previous, table.referents = id(previous), (self, previous)
        entry: Callable[..., Any] = _new_function(_method_definition(), table, None)
        return entry

    def _kept_form(self) -> int | None:
        """A tuple of pairs, each of an input and its copy."""
        tables, saved = self._tables, self.signature.written_before_overflow if self._finisher else []
        pairs = [tables.tuple_node([tables.node(each, count=n) for each in ("input", "copy_of_input")]) for n in saved]
        return tables.tuple_node(pairs) if pairs else None

    def _on_failure(self, status: int, details: int, raised: Any, kept: Any) -> BaseException | tuple[Any, bool]:
        """The exception to raise, or else the function that finishes the call and whether it goes on from a point."""
        error: BaseException = raised
        if status == layouts.RAISED:
            return error
        site = self.sites[status % OVERFLOWED - 1]
        if site.error is not None:
            values = site.read_details(details)
            error = exception_for(site.error, site.message, values, site.location, self.signature.objects)
        if site.error != OVERFLOW or self._finisher is None:
            return with_frames(error, site.location)
        from burnish.resuming.states import Suspended

        if raised is not None and not isinstance(raised, Suspended):  # There was no memory to hand the point over.
            return with_frames(raised, site.location)
        assert isinstance(error, UnsupportedError)
        return self._finisher.successor(error, raised, kept or ()), raised is not None


class Variant(Linked):
    """The same, compiled from a lowered module."""

    _link = staticmethod(_link)  # type: ignore[assignment]

    def __init__(
        self,
        module: Module,
        signature: boundary.Signature,
        context: PassContext,
        function: Callable[..., Any],
        on_overflow: OnOverflow | None = None,
    ) -> None:
        from burnish.backends.native.emitter import MAIN, emit

        emitted = emit(module, context)
        self.assembly = emitted.assembly
        host_calls = tuple((op.callee, op.takes, op.gives) for op in emitted.host_calls)
        imports = tuple(sorted(emitted.imports))
        code = Code(MAIN, imports, host_calls, emitted.word_count, emitted.cell_count)
        super().__init__(emitted.compile(), code, emitted.sites, signature, function, on_overflow)


@cache
def _method_definition() -> int:
    definition = layouts.MethodDefinition(b"compiled", core.functions()["enter"], _METH_FASTCALL_KEYWORDS)
    return ctypes.addressof(immortal(definition))
