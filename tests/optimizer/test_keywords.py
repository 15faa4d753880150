"""For each optimization, a program where it fires and one where it must not, checked against the code that came out."""

import re
from collections.abc import Callable
from platform import machine
from typing import NamedTuple

import numpy as np
import pytest
from differential import check
from optimizer.evidence import explain, line_of, loops, ops

from burnish.backends.native import host_target
from burnish.dialects import arrays, buffers, cf, checks, floats, flow, host, mem
from burnish.dialects.core import Call
from burnish.ir import VectorType, parse_module
from burnish.trace.keywords import KEYWORDS, OPTIMIZER

X = np.linspace(0.5, 2, 300)
GRID = np.arange(160.0 * 160).reshape(160, 160) % 7
PICKS = np.arange(300)[::-1].copy()


def constant():
    return 1


def doubled(x):
    return x * 2


def first(x):
    return x[0]


def calls_helper(x):
    return doubled(x)


def constant_branch(x):
    while True:
        x[0] += 1
        if x[0] > 9:
            return x


def empty_arm(x):
    if x[0] > 0:
        x[1] = 0
    else:
        pass


def for_else(x):
    for i in range(len(x)):
        x[i] = 1
    else:
        x[0] = 2
    x[1] = 3


def never_changes(x):
    scale = 1
    for i in range(len(x)):
        if scale != 1:
            scale = 2
            x[i] = 0


def running_total(x):
    for i in range(1, len(x)):
        x[i] += x[i - 1]


def two_back(x):
    for i in range(2, len(x)):
        x[i] += x[i - 2]


def loads_twice(x):
    for i in range(len(x)):
        x[i] = x[i] * x[i]


def unused(x):
    np.sqrt(x)
    return x


def invariant(x, z):
    for i in range(1, len(x)):
        x[i] = x[i - 1] + z * 3.5


def counts_matches(x):
    count = 0
    for i in range(len(x)):
        if x[i] > 1:
            count += 1
    return count


def copies_some(x, y, n):
    for i in range(n):
        x[i] = y[i]


def gathers(x, picks):
    for i in range(len(picks)):
        x[i] = x[picks[i]]


def chained(x):
    return x * 2 + 1


def normalized(a):
    return a / a.sum(axis=1, keepdims=True)


def normalized_by_columns(a):
    return a / a.sum(axis=1)


def periodic(x, y):
    for i in range(len(x)):
        y[i] = x[(i + 1) % len(x)]


def shifted_rows(a):
    return a[:, 1:] * 2


def three_items(x):
    return x[:3] * 2


def two_scans(x):
    a = np.cumsum(x)
    b = np.cumsum(x + a[-1])
    return np.cumsum(x + b[-1])[-1]


def product(a):
    return a @ a


def matvec(a):
    return a @ a[0]


def count(stage, kind):
    return lambda report: len(ops(report, stage, kind))


def fewer(measure):
    return lambda report: -measure(report)


def blocks(report):
    return len(parse_module(report.ir("ssa")).main.blocks)


def vector_values(report):
    return sum(isinstance(result.type, VectorType) for op in ops(report, "optimized") for result in op.results)


def in_loops(stage, kind):
    return lambda report: sum(op.parent_op is not None for op in ops(report, stage, kind))


def loads_in_loops(report):
    return sum(isinstance(op.parent_op, flow.Loop) for op in ops(report, "loops", buffers.Load))


def slots(report):
    return len({op.slot for op in ops(report, "lowered", mem.Acquire)})


class Example(NamedTuple):
    fires: tuple  # A function and its arguments.
    stays: tuple
    gain: Callable  # Of a report. It is larger where the optimization has been done.


EXAMPLES = {
    "mem2reg": Example((first, X), (constant,), lambda report: "py.load" not in report.ir("ssa")),
    "simplify-cfg-const-prop": Example((constant_branch, X), (empty_arm, X), fewer(count("ssa", cf.CondBranchOp))),
    "simplify-cfg-empty": Example((empty_arm, X), (first, X), fewer(blocks)),
    "simplify-cfg-merge": Example((for_else, X), (first, X), fewer(blocks)),
    "simplify-cfg-reach": Example((constant_branch, X), (empty_arm, X), fewer(blocks)),
    "inline": Example((calls_helper, X), (doubled, X), lambda report: not ops(report, "specialized", Call)),
    "sccp": Example((never_changes, X), (running_total, X), fewer(count("optimized", buffers.Store))),
    "gvn": Example((loads_twice, X), (first, X), fewer(count("loops", buffers.Load))),
    "dce": Example((unused, X), (constant,), fewer(count("specialized", arrays.Map))),
    "licm": Example((invariant, X, 2.0), (running_total, X), fewer(in_loops("optimized", floats.Mul))),
    "ranges": Example((counts_matches, X), (gathers, X, PICKS), fewer(count("loops", checks.CheckedAdd))),
    "hoist-checks": Example((copies_some, X, X, 9), (first, X), fewer(in_loops("loops", checks.WrapIndex))),
    "fuse": Example((chained, X), (doubled, X), fewer(loops)),
    "tile": Example((normalized, GRID), (normalized_by_columns, GRID), in_loops("fused", arrays.Nest)),
    "peel": Example((periodic, X, X), (running_total, X), loops),
    "promote": Example((running_total, X), (two_back, X), fewer(loads_in_loops)),
    "collapse": Example((doubled, GRID), (shifted_rows, GRID), fewer(loops)),
    "unroll": Example((three_items, X), (doubled, X), fewer(loops)),
    "vectorize": Example((doubled, X), (running_total, X), vector_values),
    "parallelize": Example((doubled, X), (running_total, X), count("optimized", mem.Split)),
    "reuse-buffers": Example((two_scans, X), (doubled, X), fewer(slots)),
    "simd": Example((doubled, X), (running_total, X), vector_values),
    "threads": Example((doubled, X), (running_total, X), count("lowered", mem.Split)),
    "blas": Example((product, GRID), (matvec, GRID), count("lowered", host.HostCall)),
}
OPTIONAL = [name for name in EXAMPLES if KEYWORDS[name].stage == OPTIMIZER and not KEYWORDS[name].required]


def test_every_keyword_has_an_example():
    assert {*EXAMPLES, "contract", "fold", "guard-sizes"} == KEYWORDS.keys()


@pytest.mark.skipif(not host_target().fma, reason="this processor has no fused multiply-add")
@pytest.mark.parametrize(
    ("options", "fires"),
    [({"fastmath": True}, True), ({}, False), ({"fastmath": True, "disable": ["contract"]}, False)],
)
def test_contraction_needs_fastmath(options, fires):
    check(chained, (X,), exact=not fires, **options)
    report = explain(chained, X, **options)
    assert ("contract" in report.trace.optimizer) == bool(ops(report, "optimized", floats.FusedMulAdd)) == fires


@pytest.mark.parametrize("keyword", EXAMPLES)
def test_it_fires(keyword):
    function, *arguments = EXAMPLES[keyword].fires
    check(function, tuple(arguments))
    report = explain(function, *arguments)
    assert keyword in getattr(report.trace, KEYWORDS[keyword].stage)
    assert not report.trace.optimizer & report.trace.lowering
    assert keyword in OPTIONAL or EXAMPLES[keyword].gain(report)


@pytest.mark.parametrize("keyword", EXAMPLES)
def test_it_does_not_fire(keyword):
    function, *arguments = EXAMPLES[keyword].stays
    check(function, tuple(arguments))
    report, gain = explain(function, *arguments), EXAMPLES[keyword].gain
    assert keyword not in report.trace.all_fired()
    if keyword in OPTIONAL:
        assert gain(report) == gain(explain(function, *arguments, disable=[keyword]))
    elif KEYWORDS[keyword].stage != OPTIMIZER:
        assert not gain(report)


@pytest.mark.parametrize("keyword", OPTIONAL)
def test_it_can_be_disabled(keyword):
    (function, *arguments), _, gain = EXAMPLES[keyword]
    check(function, tuple(arguments), disable=[keyword])
    report = explain(function, *arguments, disable=[keyword])
    assert keyword not in report.trace.all_fired()
    assert gain(report) < gain(explain(function, *arguments))


@pytest.mark.parametrize("keyword", ["simd", "threads", "blas"])
def test_a_lowering_can_be_disabled(keyword):
    assert keyword not in explain(*EXAMPLES[keyword].fires, disable=[keyword]).trace.all_fired()


def test_the_machine_code_holds_vector_instructions():
    packed = re.compile(r"\bv?mulpd\b" if machine().lower() in ("x86_64", "amd64") else r"\bfmul(\.2d|\s+v\d+\.2d)")
    assert packed.search(explain(loads_twice, X).assembly)
    assert not packed.search(explain(loads_twice, X, disable=["vectorize"]).assembly)


def reverses(x):
    x[:] = x[::-1] * 2


def overwrites_input(x):
    t = x * 2
    x[0] = 5
    return t + 1


def costly_twice(x):
    t = np.exp(x)
    return t[1:] + t[:-1] + t[::-1][1:]


def costly_under_broadcast(x):
    t = np.sqrt(x)
    return t[:, None] * x


def read_in_loop(x):
    t = x * 2
    for i in range(len(x)):
        x[i] = t[-1 - i]


def searches(x):
    for i in range(len(x)):
        if x[i] > 1:
            break
        x[i] = 0


def decays(x):
    level = x[0]
    for i in range(len(x)):
        level = level * 0.5 + x[i]
    return level


def scatters_checked(x, y, picks):
    for i in range(len(picks)):
        x[i] = y[picks[i]]


def inverts(a):
    return np.linalg.inv(a)


@pytest.mark.parametrize(
    ("call", "opt", "code", "line", "words"),
    [
        ((reverses, X), "fuse", "overlap", 1, "overwrites items of `x`"),
        ((overwrites_input, X), "fuse", "input-overwritten", 1, "may overwrite an input of `t`"),
        ((costly_twice, X), "fuse", "result-used-twice", 1, "`t` is read in 3 places"),
        ((costly_under_broadcast, X), "fuse", "broadcast", 1, "broadcast"),
        ((read_in_loop, X), "fuse", "used-in-loop", 1, "read inside `for i in range(len(x))`"),
        ((two_back, X), "vectorize", "dependence", 1, "2 iterations earlier"),
        ((two_back, X), "parallelize", "dependence", 1, "2 iterations earlier"),
        ((copies_some, X[1:], X[:-1], 9), "vectorize", "may-overlap", 1, "share memory"),
        ((searches, X), "vectorize", "early-exit", 1, "end early"),
        ((decays, X), "vectorize", "carried-value", 2, "`level` depends on the previous"),
        ((scatters_checked, X, X + 1, PICKS), "parallelize", "may-raise", 1, "may raise"),
        ((gathers, X, PICKS), "hoist-checks", "index-unknown", 2, "checked each time"),
        ((inverts, np.eye(9)), "numpy-call", "linalg.inv", 1, "run by NumPy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_decline_says_where_and_why(call, opt, code, line, words):
    trace = explain(*call).trace
    found = [each for each in trace.declines if (each.opt, each.code) == (opt, code)]
    assert found, trace.declines
    assert (line_of(call[0], found[0].location), found[0].backend) == (line, "native")
    assert words in found[0].reason
    assert not trace.fallbacks
