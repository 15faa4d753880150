"""Making one of burnish's own functions without running its module.

Compiled code calls small helpers that stand beside the part of the compiler that uses them, and importing that part
would bring in all the rest. So such a helper is made from its module's bytecode, with just the globals that it reads.
"""

from __future__ import annotations

from functools import cache
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any

from burnish.cache.store import digest_of
from burnish.cache.survey import Indescribable
from burnish.sources import nested_code


def is_in_compiler(module: str) -> bool:
    return module.startswith(("burnish.library.", "burnish.specialize."))


def mark(code: CodeType) -> str:
    """What tells it from the rest of its module, a lambda on the same line included."""
    return f"{code.co_qualname} {code.co_firstlineno} {digest_of(code.co_linetable)[:8]}"


@cache
def _module_code(module: str, file: str) -> CodeType:
    code = SourceFileLoader(module, file).get_code(module)
    assert code
    return code


def code_of(module: str, file: str, wanted: str) -> CodeType:
    name = wanted.partition(" ")[0]
    return next(
        each for each in nested_code(_module_code(module, file)) if each.co_qualname == name and mark(each) == wanted
    )


def globals_used(function: FunctionType) -> dict[str, Any]:
    """It raises Indescribable if a copy of them would not do."""
    used = {
        name: function.__globals__[name] for name in _global_names(function.__code__) if name in function.__globals__
    }
    if any(type(value) in (list, dict) for value in used.values()):
        raise Indescribable("a global that may change")
    return used


@cache
def _global_names(code: CodeType) -> list[str]:
    import dis

    steps = [
        step for each in nested_code(code) for step in dis.get_instructions(each) if step.opname.endswith("_GLOBAL")
    ]
    if any(step.opname != "LOAD_GLOBAL" for step in steps):
        raise Indescribable("a global that is assigned")
    return sorted({step.argval for step in steps})
