"""How the time and the memory of a compile grow with the length of the function.

    python -m benchmarks.growth [--lines SHORT LONG] [--shape NAME ...]

Each figure comes from a process of its own, which has already compiled a short function of the same shape, so that
start-up is left out. Time is CPU time, with LLVM's. It exits with 1 if the target is missed.
"""

import argparse
import importlib
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import process_time

import numpy as np

import burnish
from benchmarks.long_functions import SHAPES
from benchmarks.memory import PeakMemory

GROWTH = 2.0  # The most that a line of the long function may cost, over one of the short.
WARM_UP_LINES = 12
NOISE_BYTES = 4 << 20  # A short function may fit in what the warm-up has left free.


def first_call(shape, lines, folder):
    name = f"{shape.__name__}_{lines}"
    Path(folder, f"{name}.py").write_text(shape(lines))
    importlib.invalidate_caches()
    compiled = burnish.jit(importlib.import_module(name).f, strict=True)
    arguments = np.ones(2 * lines + 16), np.ones(2 * lines + 16), 1.5, 8
    with (memory := PeakMemory()):
        start = process_time()
        compiled(*arguments)
        seconds = process_time() - start
    return seconds, memory.bytes or 0


def cost(shape, lines):
    """Seconds and bytes."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BURNISH_CACHE_DIR"] = folder
        sys.path.insert(0, folder)
        first_call(shape, WARM_UP_LINES, folder)
        return first_call(shape, lines, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--lines", nargs=2, type=int, default=[200, 2000], metavar=("SHORT", "LONG"))
    parser.add_argument("--shape", nargs="+", choices=[shape.__name__ for shape in SHAPES])
    options = parser.parse_args()
    (short, long), worst = options.lines, 0.0
    print(f"{'Lines':18}{short:>16}{long:>16}   Cost of a line, long over short")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for shape in SHAPES:
            if options.shape and shape.__name__ not in options.shape:
                continue
            few, many = (pool.submit(cost, shape, lines).result() for lines in options.lines)
            time, memory = many[0] / few[0] * short / long, many[1] / max(few[1], NOISE_BYTES) * short / long
            worst = max(worst, time, memory)
            cells = "".join(f"{seconds:7.2f} s{size / 2**20:4.0f} MB" for seconds, size in (few, many))
            print(f"{shape.__name__:18}{cells}   time {time:.2f}, memory {memory:.2f}", flush=True)
    print(f"\nThe greatest ratio is {worst:.2f}; the target is at most {GROWTH:g}.")
    sys.exit(0 if worst <= GROWTH else 1)


if __name__ == "__main__":
    main()
