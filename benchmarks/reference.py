"""The plain function's answer, which is kept on disk because CPython takes seconds on the large loop programs."""

import inspect
import os
import pickle
import sys
from pathlib import Path

import numpy as np

from benchmarks import cache
from burnish.bench.check import Answer
from burnish.bench.program import Program, Size


def expected(program: Program, size: Size) -> Answer:
    path = _path(program, size)
    if not path.exists():
        arguments = program.arguments(size)
        remember(program, size, Answer(program.kernel(*arguments), arguments))
    return pickle.loads(path.read_bytes())


def remember(program: Program, size: Size, answer: Answer) -> None:
    path = _path(program, size)
    # An interrupted run must not leave half an answer behind.
    partial = path.with_suffix(f".{os.getpid()}")
    partial.write_bytes(pickle.dumps(answer))
    partial.replace(path)


def _path(program: Program, size: Size) -> Path:
    sources = inspect.getsource(sys.modules[program.kernel.__module__]), inspect.getsource(Program)
    return cache.folder("answers", *sources, np.__version__, sys.version) / f"{size}.pickle"
