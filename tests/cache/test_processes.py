"""The cache between real processes. `BURNISH_TEST_LONG=1` has 200 kills and 16 racers, in place of a few."""

import os
import shutil
import textwrap
from pathlib import Path

import pytest

import burnish

IS_LONG = os.environ.get("BURNISH_TEST_LONG") == "1"

ORDINARY = """
    import collections, dataclasses, math, random, sys, warnings

    SCALE, TABLE, calls = 2.5, np.arange(4.0), 0.0
    Point = collections.namedtuple("Point", "x y")

    class TooBig(ValueError): pass

    @dataclasses.dataclass
    class Body:
        mass: float

        def weight(self):
            return self.mass * SCALE

    def helper(a):
        return a * SCALE + TABLE[1]

    def arrays(a):
        square = np.outer(a, a) + np.eye(len(a))
        solved = np.linalg.solve(square, helper(a))
        return np.round(np.sort(solved @ square, kind="stable"), 6).tolist(), np.round(np.fft.rfft(a)[0], 6)

    def containers(a):
        counts = {}
        for x in a:
            key = "big" if x > 1 else "small"
            counts[key] = counts.get(key, 0) + 1
        return counts, [Point(float(x), 1) for x in a], sum(k in {1, 2, 5} for k in range(len(a)))

    def objects(a):
        global calls
        calls += 1
        print(f"{Body(a[1]).weight():.2f} for {a.shape}")
        return Body(math.fabs(a[2]))

    def draws(a):
        np.random.seed(1), random.seed(1)
        return np.random.default_rng(1).normal() + np.random.binomial(9, 0.5) + random.random()

    def errors(a):
        if a.sum() > 1:
            raise TooBig(f"{len(a)} items")

    def powers(a, base):
        total = 1
        for i in range(len(a)):
            a[i] += 1
            print(i)
            total *= base
            if total < 0:
                return total, []
        return total, a.tolist()

    def outcome(function, *arguments):
        try:
            return function(np.arange(4.0), *arguments)
        except TooBig as error:
            return repr(error)

    decorate = burnish.jit if sys.argv[1:] else lambda function: function
    functions = [*map(decorate, (arrays, containers, objects, draws, errors)), powers := decorate(powers)]
    print([*map(outcome, functions[:-1]), outcome(powers, 3)], calls)
    steps = ("frontend", "specialize", "library", "passes", "arrays", "loops", "memory", "pipeline", "dialects")
    loaded = [step for step in steps if f"burnish.{step}" in sys.modules]
    with open(__file__, "w"), warnings.catch_warnings(action="ignore"):  # Its source is gone when the int overflows.
        print(outcome(powers, 2**30))
    if sys.argv[1:]:
        print(sum(each.cache_hits for each in functions), loaded, [each.target for each in powers.fallbacks])
"""


def test_a_hit_needs_no_optimizer(run):
    wanted = run(ORDINARY)
    cold, warm = (run(ORDINARY, "compiled", PYTHONHASHSEED=seed).rpartition("\n") for seed in "12")
    assert cold[0] == warm[0] == wanted
    assert cold[2].startswith("0 ['frontend'") and warm[2] == "6 [] ['tape']"


def test_the_hashes_of_characters_go_with_the_seed(run):
    source = """
        def letters(n):
            return list({"abcdefghij"[i] for i in range(n)})
        compiled = burnish.jit(letters, strict=True)
        print(compiled(9) == letters(9), compiled.cache_hits)
    """
    assert [run(source, PYTHONHASHSEED=seed) for seed in "121"] == ["True 0", "True 0", "True 1"]


def test_an_edited_checkout(run, tmp_path):
    """The first edit is made while a process runs, which must then not store its code under the new files' stamp."""
    shutil.copytree(Path(burnish.__file__).parent, copy := tmp_path / "checkout" / "burnish")
    source = """
        import sys
        for path in sys.argv[1:]:
            with open(path, "a") as file:
                file.write("\\n")
        compiled = burnish.jit(lambda x: x + 1, strict=True)
        print(compiled(1), compiled.cache_hits)
    """
    edits = [[], [], [copy / "loops" / "schedule.py"], [], []]
    assert [run(source, *each, PYTHONPATH=str(copy.parent))[2:] for each in edits] == ["0", "1", "0", "0", "1"]


def test_a_notebook_names_its_cells_anew(run):
    pytest.importorskip("IPython")
    source = """
        import sys
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        cells = ["import burnish", "def g(x): return 2 * x", "@burnish.njit\\ndef f(x): return g(x) + 1"]
        for cell in [*sys.argv[1:], *cells, "print(f(3), f.cache_hits)"]:
            shell.run_cell(cell, store_history=True).raise_error()
    """
    home = os.environ["BURNISH_CACHE_DIR"] + "-ipython"
    assert [run(source, *cells, IPYTHONDIR=home) for cells in ([], ["pass"])] == ["7 0", "7 1"]


FORKS = """
    import os, random, signal, sys, time
    from burnish.cache.store import Store

    def kernel(a):
        return int((a * a).sum())

    def check():
        compiled = burnish.jit(kernel, strict=True)
        assert compiled(np.arange(10)) == 285
        return compiled.cache_hits

    def fork(action):
        if child := os.fork():
            return child
        try:
            action()
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)
"""


def test_kills_during_writes(run, folder):
    """The writer does nothing but replace the entry, and its file takes a few bytes at a time."""
    source = """
        import io
        from burnish.cache import store as module

        class Slow(io.FileIO):
            def write(self, data):
                for start in range(0, len(data), 16):
                    super().write(data[start : start + 16])

        def rewrite():
            module.open = Slow
            os.write(started, b".")
            while True:
                store.write(name, content)

        check()
        store, (waiting, started), drafts = Store.configured(), os.pipe(), 0
        (name,) = [name for letter in "0123456789abcdef" for name in store.names(letter) if "-" in name]
        content = store.read(name)
        random.seed(0)
        for _ in range(int(sys.argv[1])):
            if random.random() < 0.1:
                store.clear()
            child = fork(rewrite)
            os.read(waiting, 1)
            time.sleep(random.uniform(0, 0.002))
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
            drafts += any(path.endswith("draft") for path, _ in store.files())
            assert name not in store.names(name) or store.read(name)
            assert os.waitpid(fork(check), 0)[1] == 0
            check()
            for path, _ in store.files():
                if path.endswith("draft"):
                    os.unlink(path)
        print(check(), drafts)
    """
    hit, drafts = run(textwrap.dedent(FORKS) + textwrap.dedent(source), "200" if IS_LONG else "20").split()
    print(f"{drafts} of the kills came in the middle of a file")
    assert hit == "1"


def test_processes_race_on_one_entry(run, folder):
    source = """
        def race():
            os.read(waiting, 1)
            for _ in range(4):
                check()

        burnish.jit(kernel, cache=False)(np.arange(3))  # The racers need not each import the compiler.
        count, (waiting, go) = int(sys.argv[1]), os.pipe()
        for _ in range(int(sys.argv[2])):
            Store.configured().clear()
            children = [fork(race) for _ in range(count)]
            os.write(go, b"." * count)
            assert not any(os.waitpid(child, 0)[1] for child in children)
        print(check())
    """
    assert run(textwrap.dedent(FORKS) + textwrap.dedent(source), *(("16", "10") if IS_LONG else ("4", "1"))) == "1"
    assert len([*folder.glob("*/*-*")]) == 1
