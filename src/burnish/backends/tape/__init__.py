"""The backend that needs no compiler: it runs IR of any stage with the ops' own evaluators. See docs/testing.md."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from burnish.backends.tape.assembler import assemble, constant_of
from burnish.backends.tape.host import Host, is_lowered
from burnish.backends.tape.machine import Machine, Watch
from burnish.backends.tape.variant import Variant
from burnish.boundary import Signature
from burnish.dialects.buffers import BufferType
from burnish.dialects.storage import Buffer, code_of
from burnish.ir import Module, Type, VectorType, i1
from burnish.ir.evaluation import UNDEFINED, Fault, Frame, Missed, Raised, Stop
from burnish.target import Target

__all__ = ["UNDEFINED", "Fault", "Missed", "Raised", "Stop", "Variant", "assemble", "run", "target", "warming_up"]

warming_up = nullcontext


def target() -> Target:
    return Target(numpy=True, resumes=True)


def run(
    module: Module, arguments: Sequence[Any], objects: Mapping[str, Any] | None = None, watch: Watch | None = None
) -> list[Any]:
    """The results of a module's first function.

    A number is given as a number, a vector as a tuple and a buffer as an array, which the function may change. Where
    buffers are lowered, an array fills all the parameters of one. `objects` has what host calls name. It raises `Stop`
    if the run ends without results, and `TypeError` for arguments that do not fit.
    """
    host = Host(Signature(0, (), objects=dict(objects or {})), is_lowered(module))
    types = [each.type for each in module.main.parameters]
    values: list[Any] = []
    for argument in arguments:
        kind = types[len(values)] if len(values) < len(types) else None
        values += _spelled(argument, kind, host) if kind else [argument]
    if len(values) != len(types):
        raise TypeError(f"@{module.main.name} takes {len(types)} values, but is given {len(values)}")
    results = Machine(module, watch).call(values, Frame(host))
    return [_shown(value, kind) for value, kind in zip(results, module.main.result_types)]


def _dtype(kind: BufferType) -> np.dtype[Any]:
    code = "?" if kind.element is i1 else code_of(kind.element)
    return np.dtype(code.upper() if kind.parts == 2 else code)


def _spelled(argument: Any, kind: Type, host: Host) -> Sequence[Any]:
    if isinstance(kind, BufferType):
        array = argument if isinstance(argument, np.ndarray) else np.array(argument, _dtype(kind))
        if array.ndim != kind.rank or array.itemsize != kind.item_size:
            raise TypeError(f"a {array.ndim}-d array of {array.dtype} is no {kind}")
        return host.store.spell(array)
    if isinstance(argument, np.ndarray):
        return host.store.spell(argument)
    if isinstance(kind, VectorType) and isinstance(argument, tuple | list):
        if len(argument) != kind.lanes:
            raise TypeError(f"{argument} is no {kind}")
        return [tuple(constant_of(lane, kind.element) for lane in argument)]
    try:
        return [constant_of(argument, kind)]
    except (TypeError, ValueError, OverflowError):
        raise TypeError(f"{argument!r} is no {kind}") from None


def _shown(value: Any, kind: Type) -> Any:
    return value.as_array(_dtype(kind)) if isinstance(value, Buffer) and isinstance(kind, BufferType) else value
