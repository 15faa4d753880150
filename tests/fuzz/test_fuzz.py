"""A short run of the fuzzer, and proof that it can fail. For a long run: `python tests/fuzz --count 20000`."""

import os

import pytest
from fuzz import harness
from fuzz.harness import blame, describe, shrink, trial_for, verdicts

from burnish.arrays import fusion
from burnish.loops import lanes, threads

SEEDS, KERNEL_SEEDS = range(20), range(2, 400, 4)

# The children are forked so that they inherit a planted bug, and the pool's threads hold no lock at that moment.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def trials(seeds):
    return list(map(trial_for, seeds))


def test_random_programs_agree_with_cpython():
    batch = trials(SEEDS)
    found = list(verdicts(batch))
    failures = [describe(trial, verdict) for trial, verdict in zip(batch, found) if verdict.failed]
    assert not failures, "\n".join(failures)
    assert sum(verdict.kind == "match" for verdict in found) >= 0.8 * len(batch)
    assert {"fuse", "vectorize", "parallelize", "hoist-checks"} <= set().union(*(verdict.fired for verdict in found))


def test_a_seed_always_gives_the_same_trial():
    assert trials([7]) == trials([7]) != trials([8])


@pytest.mark.parametrize(
    ("owner", "safeguard", "keyword"),
    [
        (lanes, "memory_dependence", "vectorize"),
        (threads, "memory_dependence", "parallelize"),
        (fusion._Fuser, "_hazard", "fuse"),
    ],
)
def test_a_planted_miscompile_is_caught_shrunk_and_blamed(monkeypatch, owner, safeguard, keyword):
    monkeypatch.setattr(owner, safeguard, lambda *_, **__: None)
    batch = [trial._replace(calls=trial.calls[:1]) for trial in trials(KERNEL_SEEDS)]
    trial, verdict = next(pair for pair in zip(batch, verdicts(batch)) if pair[1].kind == "wrong")
    small, _ = shrink(trial, verdict)
    assert len(small.program.source) <= len(trial.program.source)
    assert keyword in blame(small)


def test_a_crash_costs_one_program(monkeypatch):
    def judge(trial):
        return os._exit(3) if trial.program.seed == 1 else harness.Verdict("match")

    monkeypatch.setattr(harness, "judge", judge)
    assert [verdict.kind for verdict in verdicts(trials(range(3)))] == ["match", "crash", "match"]
