"""Exports as C programs use them: with no warning, no undefined behaviour and no leak, under both compilers."""

import importlib.util

import numpy as np
import pytest
from c import compilers

import burnish
from benchmarks.programs import PROGRAMS
from burnish.bench.program import Size


def blur(a, out):
    out[1:-1] = (a[:-2] + a[2:]) / 2
    wave = np.exp(-out) * np.sin(a * 1e9)
    return np.sort(out)[::-1], a[::2], (wave * wave).sum() < len(a), (a * 1e300).astype(np.int32).size


def gather(a, where):
    out = np.empty(len(where))
    for i in range(len(where)):
        out[i] = a[where[i]]
    return out


READING = gather.__code__.co_firstlineno + 3


def paths(n, seen):
    if n < 2:
        return 1
    if n not in seen:
        seen[n] = paths(n - 1, seen) + paths(n - 2, seen)
    return seen[n]


def churn(n, stairs):
    """Enough garbage for several collections, with arrays among it."""
    kept = []
    for i in range(n):
        row = [np.full(100, i), np.zeros(3, np.int64)]
        if i % 1000 == 0:
            kept.append(row)
    return kept[-1][0], len({row[0][0] % 3 for row in kept}), paths(stairs, {})


MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
#include "k.h"

int main(void) {
    enum { N = 100003 };
    char *bytes = malloc(8 * N + 1);
    double *a = malloc(8 * N);
    int64_t *where = malloc(8 * N), n = N, size, kinds, ways;
    for (int i = 0; i < N; i++) a[i] = i, where[i] = -1 - i;
    for (int i = 0; i < 8 * N + 1; i++) bytes[i] = 0;
    burnish_array in = burnish_wrap(a, BURNISH_FLOAT64, 1, &n), odd = burnish_wrap(bytes + 1, BURNISH_FLOAT64, 1, &n);
    burnish_array places = burnish_wrap(where, BURNISH_INT64, 1, &n), first, second;
    burnish_error error;
    bool small;

    if (k_blur(&in, &odd, &first, &second, &small, &size, &error)) return 1;
    printf("%g %d %d %d %d\n", *(double *)first.data, (int)first.strides[0], second.data == a, small, (int)size);
    burnish_free(&first), burnish_free(&first), burnish_free(&second);

    if (k_gather(&in, &places, &first, NULL)) return 2;
    printf("%g\n", ((double *)first.data)[3]);
    burnish_free(&first);
    where[70000] = 2 * N, where[5000] = N;
    int status = k_gather(&in, &places, &first, &error);
    printf("%d %s:%d %s\n", status == BURNISH_INDEX_ERROR, error.file, error.line, error.message);
    printf("%d %d\n", k_gather(NULL, &places, NULL, NULL), k_blur(&in, &in, NULL, NULL, NULL, NULL, NULL));

    if (k_churn(5500, 80, &first, &kinds, &ways, &error)) return 3;
    printf("%d %d %lld\n", (int)((int64_t *)first.data)[99], (int)kinds, (long long)ways);
    burnish_free(&first);
    printf("%d\n", k_churn(2000, 200, &first, &kinds, &ways, &error) == BURNISH_OVERFLOW_ERROR);
    free(bytes), free(a), free(where);
    return 0;
}
"""


@pytest.mark.parametrize(("compiler", "cpu", "flags"), [("gcc", "avx2", ["-fopenmp"]), ("clang", "baseline", [])])
def test_clean_under_the_sanitizers(tmp_path, compiler, cpu, flags):
    command, a = compilers.need(compiler, *compilers.SANITIZERS, *flags), np.arange(99.0)
    burnish.export([(blur, a, a.copy()), (gather, a, np.arange(9)), (churn, 9, 9)], to=tmp_path / "k.c", cpu=cpu)
    assert compilers.run([*command, "-std=c11", "-pedantic"], tmp_path, MAIN).splitlines() == [
        "100001 -8 1 1 100003",
        "99999",
        f"1 test_programs.py:{READING} index 100003 is out of bounds for axis 0 with size 100003",
        "1 0",
        f"5000 3 {paths(80, {})}",
        "1",
    ]


AWKWARD = r'''
def double(int, register, errno, error, λ, NULL, _Bool, size_t):
    """A comment's end */ exit(1); /* and a trigraph ??/
    with a joined line \\"""
    if int < 0:  # */ exit(2); \
        raise ValueError('"); exit(3); %s %n ??/ \\ \n \x01 é' + 'ü' * 200)
    return int + register + errno + error + λ + NULL + _Bool + size_t

def free(drop):
    return drop + 1
'''


def test_names_and_text_stay_what_they_are(tmp_path):
    path = tmp_path / 'a "*?" é.py'
    path.write_text(AWKWARD, encoding="utf-8")
    module = importlib.util.module_from_spec(spec := importlib.util.spec_from_file_location("awkward", path))
    spec.loader.exec_module(module)
    burnish.export([(module.double, *range(8)), (module.free, np.ones(2))], to=tmp_path / "2 é*.c")
    burnish.export({"free": (module.free, 1j)}, to=tmp_path / "burnish.c")
    main = r"""
        #include <errno.h>
        #include <stdio.h>
        #include "2 é*.h"
        #include "burnish.h"
        int main(void) {
            int64_t sum;
            burnish_error error;
            burnish_complex128 z = {1, 2};
            if (x2_e_double(1, 2, 3, 4, 5, 6, 7, 8, &sum, &error) || burnish_free_(z, &z, &error)) return 1;
            if (x2_e_double(-1, 2, 3, 4, 5, 6, 7, 8, &sum, &error) != BURNISH_VALUE_ERROR) return 2;
            printf("%d %g %s %s", (int)sum, z.real, error.file, error.message);
        }"""
    printed = compilers.run([*compilers.need("gcc"), "-std=c11"], tmp_path, main)
    assert printed == f'36 2 {path.name} "); exit(3); %s %n ??/ \\ \n \ufffd é' + "ü" * 111


def test_lines_lead_back_to_python_and_only_needed_support_is_written(tmp_path):
    burnish.export(gather, np.ones(3), np.arange(3), to=tmp_path / "k.c")
    lines = [line.strip() for line in (tmp_path / "k.c").read_text().splitlines()]
    failing = [at for at, line in enumerate(lines) if line.endswith("/* IndexError */")]
    assert {lines[at - 1].split()[1] for at in failing} == {str(READING)}
    assert all(line == f'#line {at + 2} "k.c"' for at, line in enumerate(lines) if line.endswith(' "k.c"'))
    burnish.export(lambda a: a[0], np.ones(3), to=tmp_path / "small.c")
    texts = [(tmp_path / name).read_text() for name in ("k.c", "small.c")]
    assert [("malloc" in text, "sweep" in text) for text in texts] == [(True, False), (False, False)]


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_benchmark_program_has_a_form_in_c(name, tmp_path):
    """They bring out most of what the loop passes make for this CPU."""
    program = PROGRAMS[name]
    burnish.export(program.kernel, *program.arguments(Size.SMALL), to=tmp_path / "k.c")
    assert f"{program.kernel.__name__}(" in (tmp_path / "k.h").read_text(encoding="utf-8")
