"""Nothing recurses on the size of a program, or takes quadratic time on it."""

import inspect
import sys

import pytest

from benchmarks.ir_shapes import SHAPES
from burnish import passes
from burnish.dialects import buffers, checks, flow  # noqa: F401
from burnish.ir import parse_module, print_module, verify

PASSES = [
    passes.simplify,
    passes.inline,
    passes.mem2reg,
    passes.licm,
    passes.ranges,
    passes.gvn,
    passes.sccp,
    passes.dce,
]


def steps(action, *arguments):
    """The lines of Python that an action runs. Unlike time, that does not depend on the machine's load."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        action(*arguments)
    finally:
        sys.settrace(previous)
    return count


@pytest.fixture
def shallow_stack():
    limit = sys.getrecursionlimit()
    yield lambda: sys.setrecursionlimit(len(inspect.stack(0)) + 60)
    sys.setrecursionlimit(limit)


@pytest.mark.parametrize("shape", SHAPES)
def test_no_recursion(shape, shallow_stack):
    shallow_stack()
    module = parse_module(shape(600))
    assert module.main.is_equiv(parse_module(print_module(module)).main)
    passes.Liveness(module.main.body)
    for each in [*PASSES, passes.skip_empty_blocks, passes.simplify_cfg]:
        copy = module.clone()
        if each(copy.main, passes.PassContext(module=copy)):
            verify(copy)


@pytest.mark.parametrize("shape", SHAPES)
def test_linear_cost(shape):
    small, large = parse_module(shape(192)), parse_module(shape(768))
    assert steps(verify, large) < 5.5 * steps(verify, small)
    for each in [*PASSES, passes.simplify_cfg]:
        copies = small.clone(), large.clone()
        less, more = (steps(each, copy.main, passes.PassContext(module=copy)) for copy in copies)
        assert more < 5.5 * less, each.name


def test_a_long_chain_of_calls(shallow_stack):
    callers = [f'func @f{i}(%x: i64) -> i64 {{\n%r = call "f{i + 1}", %x : i64\nreturn %r\n}}' for i in range(200)]
    last = "func @f200(%x: i64) -> i64 {\n%r = int.add %x, %x\nreturn %r\n}"
    module = parse_module("\n".join([*callers, last]), locate=True)
    shallow_stack()
    passes.inline(module.main, passes.PassContext(module=module))
    assert [op.name for op in module.main.walk()] == ["int.add", "return"]
