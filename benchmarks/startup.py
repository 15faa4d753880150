"""From the start of a process to its first result, with a warm disk cache, beside Numba with `cache=True`.

Run it as `python -m benchmarks.startup [PROGRAM...]`. Each program is written out as a script, with its small inputs in
a file. The tools take turns, and each figure is the best of several runs, up to when the script reports its result.
"""

import argparse
import ast
import os
import pickle
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.programs import PROGRAMS
from benchmarks.tools import adapted_numba, source
from burnish.bench.program import Program, Size

USUAL = ("black_scholes", "kmeans", "smith_waterman")
IMPORTS = """
import time
start = time.perf_counter()
import numpy
middle = time.perf_counter()
import burnish
print((time.perf_counter() - middle) / (middle - start))
"""


def script(program: Program, tool: str, folder: Path) -> Path:
    module = source.standalone(
        adapted_numba.ADAPTED.get(program.name, program.kernel) if tool == "numba" else program.kernel
    )
    functions = [node for node in module.body if isinstance(node, ast.FunctionDef)]
    for function in functions if tool == "numba" else functions[-1:]:
        function.decorator_list = [ast.Name("numba.njit(cache=True)" if tool == "numba" else "burnish.jit")]
    (inputs := folder / f"{program.name}.inputs").write_bytes(pickle.dumps(program.arguments(Size.SMALL)))
    call = f"{program.name}(*pickle.loads(open({str(inputs)!r}, 'rb').read()))"
    path = folder / f"{program.name}_with_{tool}.py"
    path.write_text(f"import pickle\nimport {tool}\n{ast.unparse(module)}\n{call}\nprint('done', flush=True)\n")
    return path


def seconds(path: Path, home: Path, switch: str = "1") -> float:
    """The cache is where it is by default, under a home of its own."""
    variables = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "BURNISH_CACHE": switch}
    for name in ("BURNISH_CACHE_DIR", "PYTHONDONTWRITEBYTECODE"):
        variables.pop(name, None)
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-W", "error::UserWarning", path], env=variables, stdout=subprocess.PIPE
    ) as process:
        if not (process.stdout and process.stdout.readline()):
            sys.exit(f"{path.name} failed")
        return time.perf_counter() - start


def measure(program: Program, rounds: int, folder: Path) -> list[float]:
    ours, numba = (script(program, tool, folder) for tool in ("burnish", "numba"))
    (bare := folder / "bare.py").write_text("import numpy\nprint('done', flush=True)\n")
    seconds(numba, home := folder / "home")
    times = []
    for _ in range(rounds):
        shutil.rmtree(home, ignore_errors=True)
        off, cold, warm = seconds(ours, home, "0"), seconds(ours, home), seconds(ours, home)
        times.append((seconds(bare, home), off, cold, warm, seconds(numba, home)))
    return [min(column) for column in zip(*times)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=USUAL, metavar="PROGRAM")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    shares = [float(subprocess.check_output([sys.executable, "-c", IMPORTS])) for _ in range(2 * options.rounds + 1)]
    print(f"`import burnish` adds {statistics.median(shares):.1%} to `import numpy`\n")
    print(f"{'in ms':20}{'import numpy':>14}{'cache off':>12}{'empty':>8}{'warm':>8}{'Numba warm':>12}{'ratio':>8}")
    for name in options.programs:
        with tempfile.TemporaryDirectory() as folder:
            bare, off, cold, warm, numba = (
                1000 * each for each in measure(PROGRAMS[name], options.rounds, Path(folder))
            )
        print(f"{name:20}{bare:14.0f}{off:12.0f}{cold:8.0f}{warm:8.0f}{numba:12.0f}{numba / warm:8.1f}", flush=True)


if __name__ == "__main__":
    main()
