"""The way to LLVM: compiling text for this CPU, and loading the machine code into the process."""

from __future__ import annotations

import itertools
import os
import struct
import sys
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from typing import Any

import llvmlite

from burnish.backends.cores import start_elsewhere
from burnish.backends.native.direct import RELEASES, Direct
from burnish.backends.native.toolchain import Job, Library, Processor, Toolchain
from burnish.target import Target

verifying = False  # Whether LLVM checks the text that it is given. The tests turn this on.

TIDYING = ("sroa", "simplify_cfg", "jump_threading")

_SIZE = struct.Struct("<Q")
# NumPy knows these before LLVM has been loaded.
_FEATURES = {name for name, has in import_module("numpy._core._multiarray_umath").__cpu_features__.items() if has}
_GLIBC_CACHE_SIZES = {"first_cache": 188, "second_cache": 191}  # Python has no names for these.
_SAMPLE = """
define void @sample(ptr %data, i64 %count) {
start:
  br label %again
again:
  %at = phi i64 [0, %start], [%next, %again]
  %address = getelementptr double, ptr %data, i64 %at
  %old = load <4 x double>, ptr %address
  %new = fmul <4 x double> %old, %old
  store <4 x double> %new, ptr %address
  %next = add i64 %at, 4
  %more = icmp slt i64 %next, %count
  br i1 %more, label %again, label %end
end:
  ret void
}
"""

_library_numbers = itertools.count()
_loading = threading.Lock()
_pretended: list[tuple[Processor, Collection[str]]] = []


@cache
def _load_toolchain() -> Toolchain:
    if llvmlite.__version__.startswith(RELEASES):
        return Direct()
    from burnish.backends.native.wrapped import Wrapped

    return Wrapped()


def toolchain() -> Toolchain:
    with _loading:
        return _load_toolchain()


def processor() -> Processor:
    return _pretended[-1][0] if _pretended else toolchain().host


def _features() -> Collection[str]:
    return _pretended[-1][1] if _pretended else _FEATURES


def is_x86() -> bool:
    return "SSE2" in _features()


@cache
def _sizes() -> dict[str, Any]:
    """The hints of a `Target` that this system gives at no cost."""
    sizes = {"cores": os.cpu_count() or 1}
    if sys.platform == "linux":
        for name, number in _GLIBC_CACHE_SIZES.items():
            with suppress(OSError, ValueError):
                sizes[name] = os.sysconf(number)
    return {name: size for name, size in sizes.items() if size > 0}


def host_target() -> Target:
    """What this CPU offers."""
    features = _features()
    x86, masks = is_x86(), "AVX512BW" in features and "AVX512VL" in features
    return Target(
        # The first CPUs with AVX-512, which lack VBMI2, slow their clocks to use it.
        vector_bytes=64 if "AVX512VBMI2" in features else 32 if "AVX2" in features else 16,
        fma="FMA3" in features or not x86,
        threads=True,
        numpy=True,
        resumes=True,
        vector_registers=32 if masks or not x86 else 16,
        masks=masks,
        masked_loads="AVX2" in features,
        **_sizes(),
    )


@contextmanager
def pretending(other: Processor, features: Collection[str]) -> Iterator[None]:
    """Meanwhile, make code for another CPU. Its `features` have NumPy's names."""
    _pretended.append((other, features))
    try:
        yield
    finally:
        _pretended.pop()


def identity() -> str:
    """Code that one process has made can be loaded by any other that gives the same."""
    return " ".join((llvmlite.__version__, *processor(), repr(host_target())))


def warm_up() -> None:
    """Load LLVM, and have it build the tables and fault in the pages that the first two modules will need."""
    toolchain().warm_up(job(_SAMPLE, 2, {"sample": (TIDYING, 1)}), threads=min(_sizes()["cores"], 2))


def job(text: str, level: int, passes: Mapping[str, Sequence[tuple[str, ...] | int]]) -> Job:
    return Job(text, processor(), level, passes, verifying)


def compile_jobs(jobs: Sequence[Job], threads: int = 1) -> bytes:
    """The code of several modules, for `load`. They are started in order."""
    llvm, waiting = toolchain(), iter(list(enumerate(jobs)))
    objects, errors = [b""] * len(jobs), list[Exception]()

    def work() -> None:
        try:
            for number, each in waiting:
                objects[number] = llvm.compile(each)
        except Exception as error:
            errors.append(error)

    helpers: list[threading.Thread] = []
    try:
        for _ in range(min(threads, len(jobs)) - 1 if llvm.concurrent else 0):
            helper = threading.Thread(target=work, name="burnish compiler")
            if not start_elsewhere(helper):
                break
            helpers.append(helper)
        work()
    finally:
        list(waiting)  # After Ctrl-C, no more are started.
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[0]
    return b"".join(_SIZE.pack(len(each)) + each for each in objects)


def compile_optimized(text: str, looping: Collection[str]) -> bytes:
    """`looping` names the functions that get LLVM's loop passes."""
    return compile_jobs([job(text, 2, dict.fromkeys(looping, (TIDYING, 1)))])


def compile_quickly(text: str) -> bytes:
    """The code just as it is written."""
    return compile_jobs([job(text, 0, {})])


def object_files(code: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(code):
        end = start + _SIZE.size + _SIZE.unpack_from(code, start)[0]
        yield code[start + _SIZE.size : end]
        start = end


def load(code: bytes, imports: Mapping[str, int], exports: Iterable[str]) -> Library:
    """Link code, or raise RuntimeError if it needs a symbol that neither `imports` nor the process has.

    LLVM names the missing symbols on standard error.
    """
    return toolchain().link(f"burnish{next(_library_numbers)}", list(object_files(code)), imports, list(exports))
