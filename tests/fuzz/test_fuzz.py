"""A short run of the fuzzer, and proof that it can fail. For a long run: `python tests/fuzz --count 20000 --jobs 2`."""

import os
import shutil
import time

import pytest
from fuzz import harness, workers
from fuzz.harness import trial_for
from fuzz.shrinking import blame, describe, shrink
from fuzz.workers import verdicts

from burnish.arrays import fusion
from burnish.backends import BACKENDS
from burnish.loops import lanes, threads

SEEDS = range(30)
STEP = len(harness.GENERATORS)

# The children are forked so that they inherit a planted bug, and the pool's threads hold no lock at that moment.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def test_random_programs_agree_with_cpython():
    found = list(verdicts(map(trial_for, SEEDS)))
    failures = [describe(trial, verdict) for trial, verdict in found if verdict.failed]
    assert not failures, "\n".join(failures)
    assert sum(verdict.kind == "match" for _, verdict in found) >= 0.8 * len(SEEDS)
    fired = set().union(*(verdict.fired for _, verdict in found))
    assert {"fuse", "vectorize", "parallelize", "hoist-checks", "finished by tape"} <= fired


@pytest.mark.parametrize("backend", sorted(BACKENDS.keys() - {"native", "tape"}))
def test_the_other_backends_agree_too(backend):
    if backend == "wasm":
        pytest.importorskip("wasmtime")
    elif not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    found = list(verdicts(trial_for(seed, backend) for seed in range(100, 110)))
    assert not [describe(trial, verdict) for trial, verdict in found if verdict.failed]
    assert sum(verdict.kind == "match" for _, verdict in found) >= 6


def test_a_seed_always_gives_the_same_trial():
    assert trial_for(7) == trial_for(7) != trial_for(8)


def first_wrong(generate):
    seeds = range(harness.GENERATORS.index(generate), 150 * STEP, STEP)
    short = (trial for trial in map(trial_for, seeds) if len(trial.program.source) < 400)  # Those shrink quickly.
    trials = (trial._replace(calls=trial.calls[:1], disable=()) for trial in short)
    return next(pair for pair in verdicts(trials) if pair[1].kind == "wrong")


@pytest.mark.parametrize(
    ("owner", "safeguard", "culprit", "keyword"),
    [
        (lanes, "memory_dependence", "schedule", "vectorize"),
        (threads, "memory_dependence", "schedule", "parallelize"),
        (fusion._Fuser, "_hazards", "fuse", "fuse"),
    ],
)
def test_a_planted_miscompile_is_caught_shrunk_and_blamed(monkeypatch, owner, safeguard, culprit, keyword):
    monkeypatch.setattr(owner, safeguard, lambda *_, **__: ())
    trial, verdict = first_wrong(harness.kernels.generate)
    small, verdict = shrink(trial, verdict)
    assert len(small.program.source) <= len(trial.program.source)
    assert verdict.culprit == culprit
    assert keyword in blame(small)


def test_a_crash_or_a_hang_costs_one_program(monkeypatch):
    def judge(trial):
        seed = trial.program.seed
        return os._exit(3) if seed == 1 else time.sleep(60) if seed == 3 else harness.Verdict("match")

    monkeypatch.setattr(harness, "judge", judge)
    monkeypatch.setattr(workers, "SECONDS_PER_PROGRAM", 3)
    found = {trial.program.seed: verdict.detail for trial, verdict in verdicts(map(trial_for, range(6)), jobs=2)}
    assert found == {0: "", 1: "exit code 3", 2: "", 3: "no answer in time", 4: "", 5: ""}
