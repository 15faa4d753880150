"""The C for random control-flow graphs does what the tape does. BURNISH_TEST_PROGRAMS sets how many."""

import os

import pytest
from c import compilers
from fuzz.cfgs import is_irreducible, outcomes, random_cfg

from burnish.backends import c, tape
from burnish.backends.c import arithmetic
from burnish.backends.c.loading import Library
from burnish.dialects import ints
from burnish.ir.evaluation import Raised
from burnish.passes import PassContext

SEEDS = range(int(os.environ.get("BURNISH_TEST_PROGRAMS", "12")))


def agrees(seed):
    module = random_cfg(seed)
    library = Library(module, PassContext(target=c.CPUS["baseline"]))

    def run(*arguments):
        status, values = library.run(library.open(), arguments)
        if status:
            raise Raised(library.sites[status - 1].error, "", values)
        return values

    return outcomes(run, seed) == outcomes(lambda *arguments: tape.run(module, arguments), seed)


@pytest.mark.parametrize(("compiler", "start"), [("gcc", 0), ("clang", 1)])
def test_random_graphs(monkeypatch, compiler, start):
    compilers.use(monkeypatch, compiler, "-O1")
    assert is_irreducible(random_cfg(3 * start).main)
    assert [seed for seed in SEEDS[start::2] if not agrees(seed)] == []


def test_a_planted_miscompile_is_caught(monkeypatch):
    compilers.use(monkeypatch)
    monkeypatch.setitem(arithmetic.OPERATORS, ints.Add, "-")
    assert not all(map(agrees, range(20)))
