"""Every pass, in random order on random programs, must keep the IR valid and its behaviour the same."""

import os
import random

import numpy as np
import pytest
from passes.programs import BUFFER, EXTENT, NUMBERS, Observe, random_module

from burnish import passes
from burnish.backends import tape
from burnish.dialects import core
from burnish.ir import parse_module, print_module, verify

SEEDS = range(int(os.environ.get("BURNISH_TEST_PROGRAMS", "90")))
GENERIC = [each for each in map(vars(passes).get, passes.__all__) if isinstance(each, passes.Pass)]


def behaviour(module, seed, overlap, watch=None):
    rng = random.Random(seed)
    outcomes = []
    watch = watch or (lambda op, inputs: isinstance(op, Observe) and outcomes.append(list(inputs)))
    for _ in range(4):
        first = np.array([rng.randrange(-3, 9) for _ in range(EXTENT)])
        second = first if overlap and rng.random() < 0.5 else first.copy()
        numbers = [rng.choice(NUMBERS) if rng.random() < 0.3 else rng.randrange(-2, 9) for _ in range(2)]
        try:
            outcomes.append(tape.run(module, [*numbers, first, second], watch=watch))
        except tape.Raised as raised:
            outcomes.append(raised.args[:2])
        outcomes += first.tolist(), second.tolist()
    return outcomes


def miscompiles(seed, candidates):
    """What went wrong on one program, or None."""
    rng, module, overlap = random.Random(seed), random_module(seed), seed % 2
    context = passes.PassContext(module=module, overlapping=None if overlap else set())
    expected = behaviour(module, seed, overlap)
    for each in rng.choices(candidates, k=16):
        before = module.main.clone()
        changed = each(module.main, context)
        verify(module)
        if changed == module.main.is_identical(before):
            return f"{each.name} was wrong to say changed={changed}"
        if changed and behaviour(module, seed, overlap) != expected:
            return f"{each.name} changed the behaviour"
    return None


@pytest.mark.parametrize("start", range(3))
def test_passes_keep_behaviour(start):
    assert {seed: problem for seed in SEEDS[start::3] if (problem := miscompiles(seed, GENERIC))} == {}


def test_a_planted_miscompile_is_caught(monkeypatch):
    monkeypatch.setattr(passes.Aliases, "may_alias", lambda self, a, b: a is b)
    assert any(miscompiles(seed, [passes.gvn]) for seed in range(100))


def test_all_passes_together_reach_a_fixed_point():
    for seed in SEEDS[:40]:
        module = random_module(seed)
        context, everything = passes.PassContext(module=module), passes.chain(*GENERIC)
        assert not all(everything(module.main, context) for _ in range(20)), seed


def test_values_said_to_be_apart_never_share_memory():
    apart = 0
    for seed in SEEDS:
        module = random_module(seed)
        aliases, rng = passes.Aliases(module.main, set()), random.Random(seed)
        probes = set()
        for op in module.main.walk():
            in_scope = buffers_in_scope(op)
            if op.next is None and len(in_scope) > 1:
                for a, b in (rng.sample(in_scope[:6], 2) for _ in range(6)):
                    if not aliases.may_alias(a, b):
                        condition = core.Const(1, type=core.i1)
                        probes.add(probe := core.Select(condition.result, a, b))
                        op.parent.insert(condition, op)
                        op.parent.insert(probe, op)
        apart += len(probes)

        def watch(op, inputs, probes=probes, seed=seed):
            assert op not in probes or inputs[1].memory is not inputs[2].memory, seed

        behaviour(module, seed, False, watch)
    assert apart > len(SEEDS)


def buffers_in_scope(op):
    """Some of them, the nearest first."""
    values = []
    while op is not None:
        earlier = op
        while earlier := earlier.prev:
            values += earlier.results
        values += op.parent.arguments
        op = op.parent_op
    return [value for value in values if value.type is BUFFER]


def test_random_programs_round_trip():
    for seed in SEEDS[:50]:
        module = random_module(seed)
        text = print_module(module)
        copy = parse_module(text)
        assert print_module(copy) == text
        assert all(a.is_identical(b) for a, b in zip(module, copy, strict=True))
