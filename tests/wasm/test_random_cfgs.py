"""The WebAssembly for random control-flow graphs does what the tape does. BURNISH_TEST_PROGRAMS sets how many."""

import os

from fuzz.cfgs import outcomes, random_cfg
from wasm.running import Loaded

from burnish.backends import tape
from burnish.backends.wasm import scalars
from burnish.dialects import ints

SEEDS = range(int(os.environ.get("BURNISH_TEST_PROGRAMS", "30")))
DISABLED = [(), (), (), (), ("treeify",), ("remat",), ("localify",)]


def agrees(seed):
    module = random_cfg(seed)
    loaded = Loaded(module, disabled=DISABLED[seed % len(DISABLED)])
    return outcomes(loaded, seed) == outcomes(lambda *arguments: tape.run(module, arguments), seed)


def test_random_graphs():
    assert [seed for seed in SEEDS if not agrees(seed)] == []


def test_a_planted_miscompile_is_caught(monkeypatch):
    monkeypatch.setattr(scalars, "WRAPPING", scalars.WRAPPING | {ints.Add: "sub"})
    assert not all(map(agrees, range(20)))
