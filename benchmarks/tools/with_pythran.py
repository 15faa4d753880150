"""Pythran with vectors and OpenMP. A build takes many seconds, so it is kept along with the time that it took."""

import ast
import importlib
import importlib.metadata
import importlib.util
import json
import platform
import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks import cache
from benchmarks.tools import Build, CannotRun, source
from burnish.bench.program import Program, Size

MODULE = "pythran_kernel"
BLAS = "scipy-openblas" if importlib.util.find_spec("scipy_openblas64") else "none"
FLAGS = ("-O3", "-march=native", "-DUSE_XSIMD", "-fopenmp", "--config", f"compiler.blas={BLAS}")


def build(program: Program) -> Build:
    text = _source(program)
    versions = importlib.metadata.version("pythran"), np.__version__, sys.version, platform.node()
    folder = cache.folder("pythran", text, *FLAGS, *versions)
    record = folder / "build.json"
    if not record.exists():
        record.write_text(json.dumps(_compile(text, folder)))
    outcome = json.loads(record.read_text())
    if "error" in outcome:
        raise CannotRun(outcome["error"])
    sys.path.insert(0, str(folder))
    return Build(getattr(importlib.import_module(MODULE), program.name), lazy=False, seconds=outcome["seconds"])


def _compile(text: str, folder: Path) -> dict[str, Any]:
    (folder / f"{MODULE}.py").write_text(text)
    start = perf_counter()
    command = [sys.executable, "-m", "pythran.run", f"{MODULE}.py", *FLAGS]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode == 0:
        return {"seconds": perf_counter() - start}
    (folder / "build.log").write_text(done.stdout)
    causes = [line.partition("error: ")[2] for line in done.stdout.splitlines() if "error: " in line]
    return {"error": f"does not build: {causes[0] if causes else 'see ' + str(folder / 'build.log')}"}


def _source(program: Program) -> str:
    module = source.standalone(program.kernel)
    loops = list(source.parallel_loops(module, program))
    for parent in list(ast.walk(module)):
        for loop in loops:
            if isinstance(parent, ast.FunctionDef | ast.For | ast.While) and loop in parent.body:
                # Pythran reads a bare string as a directive, and unlike a comment it survives `ast.unparse`.
                parent.body.insert(parent.body.index(loop), ast.Expr(ast.Constant(_directive(loop))))
    signature = ", ".join(_type_name(value) for value in program.arguments(Size.SMALL))
    return f"#pythran export {program.name}({signature})\n{ast.unparse(module)}\n"


def _directive(loop: ast.For) -> str:
    """A variable that the loop adds to but never sets is a reduction."""
    added = {node.target for node in ast.walk(loop) if isinstance(node, ast.AugAssign)}
    stores = [node for node in ast.walk(loop) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    sums = {node.id for node in stores} - {node.id for node in stores if node not in added}
    return "omp parallel for" + "".join(f" reduction(+:{name})" for name in sorted(sums))


def _type_name(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}[{','.join(':' * value.ndim)}]"
    if hasattr(value, "_fields"):
        raise CannotRun("it takes no namedtuples")
    return type(value).__name__
