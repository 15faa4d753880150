"""Code for other CPUs and systems. That for older x86-64 is run, and the rest is compiled to object files.

For a longer run: `BURNISH_TEST_PLATFORMS=all pytest tests/native/test_platforms.py`.
"""

import math
import os
import re

import numpy as np
import pytest
from differential import check
from native.building import source_of

import burnish
from burnish.backends.native import machine
from burnish.backends.native.support import containers, core, loader, pool
from burnish.backends.native.toolchain import Processor
from burnish.bench.check import Answer, difference
from burnish.bench.program import Size
from burnish.examples import EXAMPLES

EVERYTHING = os.environ.get("BURNISH_TEST_PLATFORMS") == "all"
AVX2 = {"SSE2", "AVX2", "FMA3"}
AVX512 = {*AVX2, "AVX512BW", "AVX512VL", "AVX512VBMI2"}
OLDER = {"x86-64": {"SSE2"}, "x86-64-v3": AVX2}
FOREIGN = {
    "avx512": (Processor("x86_64-unknown-linux-gnu", "icelake-server"), AVX512),
    "linux-arm": (Processor("aarch64-unknown-linux-gnu", "generic"), set()),
    "macos-arm": (Processor("arm64-apple-darwin23.0.0", "apple-m1"), set()),
    "macos-x86": (Processor("x86_64-apple-darwin21.0.0", "x86-64-v3"), AVX2),
    "windows": (Processor("x86_64-pc-windows-msvc", "x86-64"), {"SSE2"}),
}
# What LLVM may call of its own accord, and every system's C library has.
IN_THE_C_LIBRARY = re.compile(r"mem(set|cpy|move)|bzero|(floor|ceil|trunc|rint|fma)f?|__chkstk")


def integers(a, b, small, modulus):
    total, wide = 1, 0.0
    for i in range(len(a)):
        total = (total * int(a[i]) + i) % modulus
        wide += (int(a[i]) * 2**40 * int(b[i])) % 1_000_003 + max(a[i], b[i]) // 7
    return total, wide, a // b, a % b, small // small[::-1], np.minimum(a, b).astype(np.uint64) >> 3, (a > b).sum()


def roundings(x, singles):
    picked = np.where(x > 0, np.floor(x), np.ceil(x)) + np.rint(x) * np.trunc(x)
    return picked, x * x + x, np.sqrt(np.abs(singles)) - singles, x.astype(np.int32), x.argmax(), x[x > 1], round(x[0])


def functions(x, singles):
    scalar = math.exp(x[0]) + math.log(abs(x[1]))
    return scalar, np.exp(x), np.sin(x * 1e5), np.tanh(singles), np.abs(x) ** 1.7, singles @ singles


def counting(n):
    counts = {}
    for i in range(n):
        counts[i * i % 17] = counts.get(i * i % 17, 0) + 1
    return sorted(counts.values())


def cases():
    rng = np.random.default_rng(0)
    a, b = rng.integers(-(2**22), 2**22, (2, 101)) | 1
    reals = rng.normal(0, 9, 101), rng.normal(0, 3, 101).astype(np.float32)
    small = rng.integers(1, 256, 101, dtype=np.uint8)
    return {integers: (a, b, small, 2**61 - 1), roundings: reals, functions: reals, counting: (50,)}


@pytest.fixture(params=OLDER)
def older_cpu(request):
    host = machine.host_target()
    if not machine.is_x86() or (request.param != "x86-64" and not (host.fma and host.vector_bytes >= 32)):
        pytest.skip("this CPU cannot run that code")
    with machine.pretending(Processor(machine.processor().triple, request.param), OLDER[request.param]):
        yield request.param


def test_kernels_on_an_older_cpu(older_cpu):
    for function, arguments in cases().items():
        check(function, arguments, exact=function is not functions)
    assembly = burnish.explain(functions, *cases()[functions]).assembly
    assert "%zmm" not in assembly
    assert ("%ymm" in assembly) == ("vfmadd" in assembly) == (older_cpu != "x86-64")


@pytest.mark.skipif(not EVERYTHING, reason="it belongs to the longer run")
def test_examples_on_an_older_cpu(older_cpu):
    for program in EXAMPLES:
        answers = [
            Answer(function(*(arguments := program.arguments(Size.SMALL))), arguments)
            for function in (program.kernel, burnish.jit(program.kernel, strict=True))
        ]
        assert not difference(*answers), program.name


def assert_compiles(job):
    """To an object file that needs only what the text declares and what the C library has."""
    assert machine.toolchain().compile(job)
    assembly = machine.toolchain().compile(job._replace(for_people=True)).decode()
    prefix = "_" if "apple" in job.processor.triple else ""
    called = re.findall(rf"^\s+(?:callq?\s+|bl\s+|movabsq\s+\$){prefix}([A-Za-z_][\w.]*)", assembly, re.MULTILINE)
    named = set(re.findall(r"@([\w.]+)", job.text))
    assert not [name for name in called if name not in named and not IN_THE_C_LIBRARY.fullmatch(name)]


@pytest.mark.parametrize("platform", FOREIGN)
def test_kernels_compile_for(platform):
    with machine.pretending(*FOREIGN[platform]):
        for function, arguments in list(cases().items())[: None if EVERYTHING else 1]:
            for job in source_of(function, *arguments).jobs(2):
                assert_compiles(job)


@pytest.mark.parametrize("platform", FOREIGN)
def test_the_support_code_compiles_for(platform):
    system = {"macos": "darwin", "windows": "win32"}.get(platform.partition("-")[0], "linux")
    with machine.pretending(*FOREIGN[platform]):
        for unit in (core.UNIT, core.WIDE_DIVISION, pool.UNIT, containers.UNIT):
            assert_compiles(machine.job(loader.text_of(unit, machine.is_x86(), system), 2 * unit.optimize, {}))


def test_a_helper_that_llvm_calls_is_noticed():
    text = "define i128 @f(i128 %a, i128 %b) {\n%q = udiv i128 %a, %b\nret i128 %q\n}"
    for platform in FOREIGN.values():
        with machine.pretending(*platform), pytest.raises(AssertionError):
            assert_compiles(machine.job(text, 2, {}))
