"""How a compiled function travels to another process: as its Python function, which is compiled or found there.

Only cloudpickle can write a closure, or a function of a script that the other side does not run. It sends code
objects, and the front end reads source, so the text of their files goes with them.
"""

from __future__ import annotations

import gc
import io
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from burnish import sources
from burnish.cache.survey import named
from burnish.runtime.dispatcher import Dispatcher
from burnish.runtime.options import Options

MAX_SPARE_COPY = 1 << 20  # In bytes. A larger function that has a name goes by that alone, as a plain one does.


def reduce(compiled: Dispatcher, caller: FrameType) -> str | tuple[Any, ...]:
    """`caller` is the frame that has asked, which tells whether the pickler can write any function."""
    pickler = str(caller.f_globals.get("__name__"))
    is_cloudpickle = "cloudpickle" in pickler
    by_value = caller.f_globals.get("_PICKLE_BY_VALUE_MODULES", ()) if is_cloudpickle else ()
    name = getattr(compiled, "__qualname__", "")
    has_name = named(compiled.__module__, name) is compiled
    if has_name and _is_importable(compiled, by_value):
        return name
    if is_cloudpickle:
        state = compiled.py_func, compiled.options, vars(compiled), [*_texts(compiled.py_func, by_value)]
        return _blank, (), state, None, None, _fill  # In two steps, since a function may refer to itself.
    import cloudpickle  # type: ignore[import-untyped]

    if not has_name:
        return cloudpickle.loads, (cloudpickle.dumps(compiled),)
    with suppress(Exception):  # Its globals may not pickle, and those who run the same script have no need of them.
        cloudpickle.dump(compiled, copy := _Limited())
        return _own_or_copy, (compiled.__module__, name, _outline(compiled), copy.getvalue())
    return name


class _Limited(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_SPARE_COPY:
            raise OverflowError
        return super().write(data)


def _outline(compiled: Dispatcher) -> object:
    """Enough to tell it from another script's function of the same name."""
    code = getattr(compiled.py_func, "__code__", None)
    return compiled.options, code and (code.co_filename, code.co_firstlineno, code.co_code)


def _own_or_copy(module: str, name: str, outline: object, copy: bytes) -> Any:
    """A process that runs the same script has its own, which sees that process's globals."""
    import pickle

    own = named(module, name)
    return own if isinstance(own, Dispatcher) and _outline(own) == outline else pickle.loads(copy)


def _blank() -> Dispatcher:
    return Dispatcher.__new__(Dispatcher, _blank, Options())


def _fill(compiled: Dispatcher, state: tuple[Any, ...]) -> None:
    function, options, attributes, texts = state
    compiled.start(function, options)
    vars(compiled).update(attributes)
    compiled.texts = [sources.carry(code.co_filename, lines) for code, lines in texts]


def _is_importable(value: Any, by_value: Any) -> bool:
    module = str(value.__module__)
    is_sent = module in ("__main__", "__mp_main__") or any(f"{module}.".startswith(f"{each}.") for each in by_value)
    return not is_sent and named(module, value.__qualname__) is value


def _texts(function: Any, by_value: Any) -> Iterator[tuple[CodeType, list[str]]]:
    """The files of the functions that are sent with this one. A code object names each, as it may be renamed."""
    found, seen, files = [function], {id(function)}, set()
    for value in found:
        parts: list[Any] = []
        if isinstance(value, ModuleType | Dispatcher):
            continue
        if isinstance(value, FunctionType | type) and _is_importable(value, by_value):
            continue
        if isinstance(value, FunctionType):
            for lines in sources.candidates(value) if value.__code__.co_filename not in files else ():
                yield value.__code__, lines
            files.add(value.__code__.co_filename)
            parts += value.__defaults__, value.__kwdefaults__, *(value.__closure__ or ())
            parts += (
                value.__globals__.get(name) for code in sources.nested_code(value.__code__) for name in code.co_names
            )
        else:
            parts += gc.get_referents(value)
        for part in parts:
            if gc.is_tracked(part) and id(part) not in seen:
                seen.add(id(part))
                found.append(part)
