"""For each optimization, a program where it fires and one where it must not, checked against the code that came out."""

import re
from importlib import import_module
from pathlib import Path
from platform import machine

import numpy as np
import pytest
from differential import check
from optimizer.evidence import Example, allocations, explain, loops, ops
from optimizer.test_threads import keeps_first_item, solves_rows

import burnish
from burnish.backends.native import host_target
from burnish.dialects import arrays, buffers, cf, checks, floats, flow, mem
from burnish.dialects.core import Call, LocalLoad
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


def switched_off(x):
    if False:
        x[0] = 0


def returns_in_both_arms(x):
    if x[0] > 0:
        return 1
    else:
        return 2


def constant_factor(x):
    return x[0] * (2.0 * 3.5)


def sums_two(x, y):
    return x + y


def fills(x):
    for i in range(len(x)):
        x[i] = 1


def scans_in_a_loop(x):
    for i in range(9):
        x[i] = np.cumsum(x)[-1]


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


def packed_instructions(report):
    packed = r"\bv?(add|mul)pd\b" if machine().lower() in ("x86_64", "amd64") else r"\bf(add|mul)(\.2d|\s+v\d+\.2d)"
    return len(re.findall(packed, report.assembly))


def multiplications(report):
    return len(ops(report, "specialized", floats.Mul))


def sums_rows(grid):
    total = 0.0
    for i in range(len(grid)):
        item = 1.0
        for j in range(grid.shape[1]):
            item = item * 0.5 + grid[i, j]
        total += item
    return total


def scales_twice(a, b):
    return a * 2.5, b * 2.5


def squares(a):
    b = a * a
    c = b * b
    return c * c


def matches(pattern):
    """In the first function of a WebAssembly module, which is the user's."""
    return lambda report: len(re.findall(pattern, report.assembly.split("\n  (func ")[1]))


WASM = {"backend": "wasm"}
EXAMPLES = {
    "mem2reg": Example(
        (first, X), (constant,), lambda report: len(ops(report, "read", LocalLoad)) > len(ops(report, "ssa", LocalLoad))
    ),
    "simplify-cfg-const-prop": Example((constant_branch, X), (empty_arm, X), fewer(count("ssa", cf.CondBranchOp))),
    "simplify-cfg-empty": Example((empty_arm, X), (fills, X), fewer(blocks)),
    "simplify-cfg-merge": Example((for_else, X), (fills, X), fewer(blocks)),
    "simplify-cfg-reach": Example((switched_off, X), (returns_in_both_arms, X), fewer(blocks)),
    "inline": Example(
        (calls_helper, X),
        (doubled, X),
        lambda report: not ops(report, "specialized", Call) and "py.call" in report.ir("ssa"),
    ),
    "fold": Example(
        (constant_factor, X), (doubled, X), lambda report: report.ir("ssa").count('"mul"') > multiplications(report)
    ),
    "guard-sizes": Example((sums_two, X, X + 1), (doubled, X), fewer(count("loops", checks.Check))),
    "sccp": Example((never_changes, X), (running_total, X), fewer(count("optimized", buffers.Store))),
    "gvn": Example((loads_twice, X), (running_total, X), fewer(count("loops", buffers.Load))),
    "dce": Example((unused, X), (chained, X), fewer(count("lowered", floats.Sqrt | floats.Mul))),
    "licm": Example((invariant, X, 2.0), (running_total, X), fewer(in_loops("optimized", floats.Mul))),
    "ranges": Example((counts_matches, X), (gathers, X, PICKS), fewer(count("loops", checks.CheckedAdd))),
    "hoist-checks": Example((fills, X), (first, X), fewer(in_loops("optimized", checks.WrapIndex))),
    "fuse": Example((chained, X), (doubled, X), fewer(loops)),
    "tile": Example((normalized, GRID), (normalized_by_columns, GRID), in_loops("fused", arrays.Nest)),
    "peel": Example((periodic, X, X), (running_total, X), loops),
    "promote": Example((running_total, X), (two_back, X), fewer(loads_in_loops)),
    "privatize": Example((solves_rows, GRID), (keeps_first_item, GRID), in_loops("loops", buffers.Alloc)),
    "distribute": Example((sums_rows, GRID), (running_total, X), count("optimized", mem.Split)),
    "contract": Example((chained, X), (doubled, X), count("lowered", floats.FusedMulAdd), {"fastmath": True}),
    "collapse": Example((doubled, GRID), (shifted_rows, GRID), fewer(loops)),
    "unroll": Example((three_items, X), (doubled, X), fewer(loops)),
    "vectorize": Example((doubled, X), (running_total, X), vector_values),
    "parallelize": Example((doubled, X), (running_total, X), count("optimized", mem.Split)),
    "reuse-buffers": Example((two_scans, X), (doubled, X), fewer(slots)),
    "simd": Example((doubled, X), (running_total, X), packed_instructions),
    "threads": Example((doubled, X), (running_total, X), lambda report: report.assembly.count("split")),
    "treeify": Example((chained, X), (constant,), matches(r"\.(mul|add)\n *(?! |local\.[st])"), WASM),
    "remat": Example((scales_twice, 1.0, 2.0), (constant,), matches(r"(?s)const 2\.5\b.*const 2\.5\b"), WASM),
    "localify": Example(
        (squares, 1.5), (constant,), matches(r"(?s)local\.[set]{3} (\d+)\n.*local\.[set]{3} \1\n"), WASM
    ),
}
for path in sorted(Path(__file__).parent.glob("keywords_of_*.py")):
    EXAMPLES |= import_module(f"optimizer.{path.stem}").EXAMPLES

needs_fma = pytest.mark.skipif(not host_target().fma, reason="this processor has no fused multiply-add")
each_keyword = pytest.mark.parametrize(
    "keyword", [pytest.param(name, marks=[needs_fma] * (name == "contract")) for name in KEYWORDS]
)


def compiled(call, keyword, **options):
    """The report of a call whose answer is right."""
    function, *arguments = call
    options |= EXAMPLES[keyword].options
    check(function, tuple(arguments), exact="fastmath" not in options, **options)
    return explain(function, *arguments, **options)


def test_every_keyword_has_its_examples():
    assert EXAMPLES.keys() == KEYWORDS.keys()


@each_keyword
def test_it_fires_and_only_then_changes_the_output(keyword):
    call, gain = EXAMPLES[keyword].fires, EXAMPLES[keyword].gain
    report = compiled(call, keyword)
    assert keyword in getattr(report.trace, KEYWORDS[keyword].stage)
    assert not report.trace.optimizer & report.trace.lowering
    if KEYWORDS[keyword].required:
        assert gain(report)
    else:
        without = compiled(call, keyword, disable=[keyword])
        assert keyword not in without.trace.all_fired()
        assert gain(without) < gain(report)


@each_keyword
def test_it_does_not_fire_and_the_output_agrees(keyword):
    call, gain = EXAMPLES[keyword].stays, EXAMPLES[keyword].gain
    report = compiled(call, keyword)
    assert keyword not in report.trace.all_fired()
    if KEYWORDS[keyword].required or KEYWORDS[keyword].stage != OPTIMIZER:
        assert not gain(report)
    else:
        assert gain(report) == gain(compiled(call, keyword, disable=[keyword]))


@pytest.mark.parametrize(
    ("call", "fired"),
    [
        ((returns_in_both_arms, X), {"guard-sizes"}),
        ((doubled, X), {"vectorize", "parallelize"}),
        ((chained, X), {"fuse", "vectorize", "parallelize"}),
        ((fills, X), {"hoist-checks", "vectorize", "parallelize"}),
        ((running_total, X), {"hoist-checks", "promote"}),
    ],
)
def test_tidying_the_compilers_own_scaffolding_is_not_reported(call, fired):
    assert explain(*call).trace.optimizer == {"mem2reg", *fired}


def test_contraction_needs_fastmath():
    report = explain(chained, X)
    assert "contract" not in report.trace.optimizer
    assert not ops(report, "lowered", floats.FusedMulAdd)


def test_a_block_is_reused_across_iterations_only_if_that_is_reported():
    assert "reuse-buffers" in explain(scans_in_a_loop, X).trace.optimizer
    assert [allocations(scans_in_a_loop, X.copy(), disable=off) for off in ([], ["reuse-buffers"])] == [1, 9]


def test_only_a_backend_records_a_lowering():
    package = Path(burnish.__file__).parent
    for path in package.rglob("*.py"):
        for method, keyword in re.findall(r'\.(fired|emitted)\(\s*"([^"]+)"', path.read_text(encoding="utf-8")):
            assert (method == "fired") == (KEYWORDS[keyword].stage == OPTIMIZER), (path, keyword)
            assert method == "fired" or path.is_relative_to(package / "backends"), (path, keyword)
