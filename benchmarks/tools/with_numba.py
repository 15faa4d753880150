"""Numba, as its users apply it: `njit` on the kernel and every helper, and `prange` on the loops that allow it."""

import ast

import numba

from benchmarks.tools import Build, adapted_numba, adapted_numba_parallel, source
from burnish.bench.program import Program, Style


def build_serial(program: Program) -> Build:
    return _build(program, parallel=False)


def build_parallel(program: Program) -> Build:
    return _build(program, parallel=True)


def _build(program: Program, *, parallel: bool) -> Build:
    adapted = adapted_numba_parallel.ADAPTED if parallel else adapted_numba.ADAPTED
    module = source.standalone(adapted.get(program.name, program.kernel))
    if parallel:
        for loop in source.parallel_loops(module, program):
            assert isinstance(loop.iter, ast.Call)
            loop.iter.func = ast.Name("prange")
    scope = source.execute(module, prange=numba.prange)
    for name in (node.name for node in module.body if isinstance(node, ast.FunctionDef)):
        # The helpers of a loop program work on scalars, inside the parallel loop.
        threaded = parallel and (name == program.name or program.style is Style.ARRAY)
        scope[name] = numba.njit(scope[name], parallel=threaded)
    return Build(scope[program.name], adapted=program.name in adapted)
