"""Running a list of passes over a module: by name, timed, and verified on the way."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from time import perf_counter

from burnish.declaring import NamedTuple
from burnish.ir import FunctionDefinition, Module, verify
from burnish.passes.manager import PASSES, Pass, PassContext, chain, repeat

__all__ = ["PASSES", "PassManager", "PassRun", "find_pass", "parse_passes"]

_MAX_NESTING = 16

for _module in ("algebra", "dce", "gvn", "inline", "licm", "mem2reg", "ranges", "sccp", "simplify_cfg"):
    import_module(f"burnish.passes.{_module}")  # That registers its passes.


class PassRun(NamedTuple):
    """What one pass did to all of a module's functions."""

    name: str
    changed: bool
    seconds: float


def find_pass(name: str, known: Mapping[str, Pass] = PASSES) -> Pass:
    """The registered pass of this name, or a ValueError that gives the nearest."""
    if name not in known:
        from difflib import get_close_matches

        nearest = get_close_matches(name[:100], known, n=1, cutoff=0)[0]
        raise ValueError(f"there is no pass `{name}`; the nearest is `{nearest}`")
    return known[name]


def parse_passes(text: str, known: Mapping[str, Pass] = PASSES) -> list[Pass]:
    """The passes of a list such as `mem2reg,repeat(sccp,gvn,dce)`."""
    levels: list[list[Pass]] = [[]]
    for word in re.findall(r"repeat\s*\(|[()]|[^\s,()]+", text):
        if word.endswith("("):
            levels.append([])
            if word == "(" or len(levels) > _MAX_NESTING:
                raise ValueError(f"brackets in a list of passes go after `repeat`, at most {_MAX_NESTING} deep")
        elif word != ")":
            levels[-1].append(find_pass(word, known))
        elif len(levels) > 1:
            inner = levels.pop()
            levels[-1].append(repeat(chain(*inner)))
        else:
            raise ValueError("the list of passes has a `)` with no `repeat(` before it")
    if len(levels) > 1:
        raise ValueError("the list of passes has a `repeat(` that is not closed")
    return levels[0]


class PassManager:
    """Runs each pass on every function before the next. They share the context's analyses while nothing changes.

    Names are looked up in `known`.
    `runs` lists the passes that the latest `run` finished, so after an error the one at fault is `passes[len(runs)]`.
    """

    def __init__(
        self,
        passes: str | Iterable[Pass | str],
        verify_each: bool = False,
        after_each: Callable[[PassRun, Module], object] | None = None,
        known: Mapping[str, Pass] = PASSES,
    ) -> None:
        self.passes = [
            each
            for item in ([passes] if isinstance(passes, str) else passes)
            for each in (parse_passes(item, known) if isinstance(item, str) else [item])
        ]
        self.verify_each = verify_each
        self.after_each = after_each
        self.runs: list[PassRun] = []

    def run(self, subject: Module | FunctionDefinition, context: PassContext | None = None) -> bool:
        """Say whether anything changed."""
        module = subject if isinstance(subject, Module) else Module([subject])
        context = context or PassContext()
        context.module = module
        self.runs = []
        with context.sharing_analyses():
            for each in self.passes:
                try:
                    start = perf_counter()
                    changes = [each(function, context) for function in module]
                    run = PassRun(each.name, any(changes), perf_counter() - start)
                    if self.verify_each:
                        verify(subject)
                except Exception as error:
                    error.add_note(f"in the pass `{each.name}`")
                    raise
                self.runs.append(run)
                if self.after_each:
                    self.after_each(run, module)
        return any(run.changed for run in self.runs)
