"""Compiled functions travel between processes, with what the other side needs to compile them."""

import copy
import functools
import gc
import pickle
import subprocess
import sys
import weakref
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

import burnish

SENT = """
    import collections, dataclasses, threading
    SCALE, Pair = 3, collections.namedtuple("Pair", "low high")

    def helper(x):
        return x * SCALE

    @dataclasses.dataclass
    class Shift:
        by: int = 0

        def apply(self, x):
            return x + self.by

    SHIFT = Shift(1)

    @burnish.njit
    def scaled(x):
        return Pair(helper(Shift().apply(x)), SHIFT.apply(x)).low

    @burnish.njit
    def is_even(n):
        return n == 0 or is_odd(n - 1)

    @burnish.njit
    def is_odd(n):
        return n != 0 and is_even(n - 1)

    def adder(k):
        return burnish.jit(lambda x: x + k, strict=True, fastmath=True)

    @burnish.vectorize(["float32(float32)"])
    def halved(x):
        return helper(x) / 2

    functions = [scaled, is_even, adder(5), halved, burnish.njit(helper)]
"""
ANSWERS = "[12, True, 9, np.float32(6.0), 12]"


@pytest.mark.parametrize("module", ["pickle", "cloudpickle"])
def test_from_a_script_that_the_receiver_does_not_have(module, run, tmp_path):
    sent = tmp_path / "sent"
    run(f"{SENT}\n    import {module}\n    open({str(sent)!r}, 'wb').write({module}.dumps(functions))", name="sender")
    (tmp_path / "sender.py").unlink()
    receiver = f"""
        import pickle
        def scaled(x): raise AssertionError
        for _ in range(2):
            functions = pickle.loads(open({str(sent)!r}, "rb").read())
            print([each(4) for each in functions], sum(each.cache_hits for each in functions))
        print(functions[2].options.fastmath, functions[3].__name__)
    """
    assert run(receiver).splitlines() == [f"{ANSWERS} 0", f"{ANSWERS} 5", "True halved"]


def test_from_a_notebook_and_from_the_command_line(load, monkeypatch):
    sender = """if True:
        import burnish, cloudpickle, linecache, sys
        cell = "def helper(x):\\n    return x * 3\\n"
        linecache.cache["<cell 1>"] = len(cell), None, cell.splitlines(True), "<cell 1>"
        exec(compile(cell, "<cell 1>", "exec"))
        sys.stdout.buffer.write(cloudpickle.dumps(burnish.njit(lambda x: helper(x) + 1)))
    """
    received = pickle.loads(subprocess.run([sys.executable, "-c", sender], capture_output=True, check=True).stdout)
    assert received(2) == 7
    texts = [*map(weakref.ref, received.texts)]
    del received
    gc.collect()
    assert len(texts) >= 2 and not any(each() for each in texts)


def test_from_standard_input(tmp_path):
    sender = "import burnish, pickle, sys\nsys.stdout.buffer.write(pickle.dumps(burnish.njit(lambda x: x + 1)))"
    (script := tmp_path / "script").write_text(sender)
    with script.open() as given:
        assert pickle.loads(subprocess.check_output([sys.executable], stdin=given))(2) == 3


def test_one_that_can_be_imported_goes_by_name(load):
    module = load(SENT)
    for compiled in (module.scaled, module.halved):
        assert pickle.loads(pickle.dumps(compiled)) is pickle.loads(cloudpickle.dumps(compiled)) is compiled
    for compiled in module.functions:
        assert copy.copy(compiled) is copy.deepcopy(compiled) is compiled


def test_a_module_that_is_registered_to_go_by_value(load):
    cloudpickle.register_pickle_by_value(module := load(SENT))
    try:
        sent = cloudpickle.dumps(module.scaled)
    finally:
        cloudpickle.unregister_pickle_by_value(module)
    Path(module.helper.__code__.co_filename).unlink()
    module.SCALE = 0
    assert pickle.loads(sent)(4) == 12


def test_calls_do_not_change_the_pickle():
    compiled = burnish.njit(lambda x: x + 1)
    before = cloudpickle.dumps(compiled)
    assert compiled(1) == 2 and cloudpickle.dumps(compiled) == before


def test_under_another_decorator():
    compiled = burnish.njit(lambda x: x + 1)
    wrapper = functools.wraps(compiled)(lambda x: compiled(x) * 2)
    assert wrapper(1) == pickle.loads(cloudpickle.dumps(wrapper))(1) == 4


def test_pools_of_multiprocessing(run):
    """A worker's own globals count, as for a plain function, and what cannot be pickled need not be."""
    source = f"""{SENT}
    import multiprocessing
    LOCK = threading.Lock()

    @burnish.njit
    def unsendable(x):
        return LOCK if x is None else x

    def prepare():
        global SCALE
        SCALE = 10

    if __name__ == "__main__":
        @burnish.njit
        def guarded(x):
            return -x

        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1, prepare) as pool:
                print([pool.apply(each, [4]) for each in (scaled, adder(5), unsendable, guarded)])
    """
    assert run(source).splitlines() == ["[40, 9, 4, -4]"] * 2


def test_joblib(run):
    """It maps large arguments into the workers' memory."""
    pytest.importorskip("joblib")
    source = """
        from joblib import Parallel, delayed

        def make(offset):
            @burnish.njit
            def row_sum(table, row):
                return table[row].sum() + offset
            return row_sum

        table = np.arange(400_000).reshape(4, -1)
        for backend in ("loky", "threading"):
            sums = Parallel(2, backend=backend)(delayed(make(1))(table, row) for row in range(4))
            print(np.array_equal(sums, table.sum(axis=1) + 1))
        print(Parallel(2)([delayed(lambda: make(2)(np.ones((1, 3)), 0))()]) == [5])
    """
    assert run(source).split() == ["True"] * 3


def test_the_dask_example(folder):
    pytest.importorskip("distributed")
    example = Path(__file__).parents[2] / "examples" / "dask_stencil.py"
    done = subprocess.run([sys.executable, example], capture_output=True, text=True, timeout=300)
    assert done.stdout == "16 chunks, equal to NumPy's answer: True\n", done.stderr
    assert [*folder.glob("*/*-*")]


def test_dask_tells_functions_apart():
    base = pytest.importorskip("dask.base")

    def make(k, **options):
        return burnish.jit(lambda x: x + k, strict=True, **options)

    before = base.tokenize(compiled := make(1))
    compiled(np.zeros(2))
    assert base.tokenize(compiled) == before == base.tokenize(make(1))
    assert len({before, base.tokenize(make(2)), base.tokenize(make(1, fastmath=True))}) == 3
