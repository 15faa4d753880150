"""Dominators, loops, liveness and aliases."""

import pytest
from passes.programs import random_module

from burnish.dialects import buffers, flow, host  # noqa: F401
from burnish.ir import parse_function
from burnish.passes import Aliases, Dominators, Liveness, natural_loops, reverse_postorder

NEST = """
func @f(%c: i1, %x: i64) -> i64 {
^entry:
  cf.br ^outer(%x)
^lost:
  cf.br ^inner
^done:
  return %i
^outer(%i: i64):
  cf.cond_br %c, ^inner, ^done
^inner:
  %j = flow.if %c : i64 {
    %k = int.add %i, %x
    flow.yield %k
  } {
    flow.yield %i
  }
  cf.cond_br %c, ^inner, ^latch
^latch:
  cf.br ^outer(%j)
}
"""


def names(things):
    return [thing.name for thing in things]


def values_of(function):
    blocks = [*function.blocks, *(region.entry for op in function.walk() for region in op.regions)]
    results = [result for op in function.walk() for result in op.results]
    return {value.name: value for value in (*results, *(each for block in blocks for each in block.arguments))}


def test_order_and_tree():
    function = parse_function(NEST)
    dominators = Dominators(function.body)
    assert names(reverse_postorder(function.body)) == ["entry", "outer", "inner", "latch", "done"]
    assert names(dominators.immediate.values()) == ["entry", "outer", "inner", "outer"]
    assert names(dominators.children[function.blocks[3]]) == ["inner", "done"]


def test_dominators_agree_with_their_definition():
    for seed in range(100):
        body = random_module(seed).main.body
        dominators = Dominators(body)
        for removed in body.blocks:
            reached, pending = set(), [body.entry]
            while pending:
                if (block := pending.pop()) is not removed and block not in reached:
                    reached.add(block)
                    pending += block.successors
            assert {block for block in body.blocks if not dominators.dominates(removed, block)} == reached


def test_loops():
    loops = natural_loops(parse_function(NEST).body)
    found = [(header.name, sorted(names(body))) for header, body in loops.items()]
    assert found == [("outer", ["inner", "latch", "outer"]), ("inner", ["inner"])]


def test_a_cycle_with_two_ways_in_is_no_loop():
    text = "func @f(%c: i1) {\ncf.cond_br %c, ^a, ^b\n^a:\ncf.br ^b\n^b:\ncf.br ^a\n}"
    assert natural_loops(parse_function(text).body) == {}


def test_liveness():
    liveness = Liveness(parse_function(NEST).body)
    live_in, live_out = (
        {block.name: "".join(sorted(names(values))) for block, values in side.items()}
        for side in (liveness.live_in, liveness.live_out)
    )
    assert live_in == {"entry": "", "outer": "cx", "inner": "cix", "latch": "cjx", "done": "i"}
    assert live_out == {"entry": "cx", "outer": "cix", "inner": "cijx", "latch": "cx", "done": ""}


MEMORY = """
func @f(%a: B, %b: B, %other: B, %c: i1, %n: i64) {
  %new = buf.alloc %n, False : B
  %view = buf.view %new, %n, %n, %n : B
  %either = select %c, %view, %a
  %u_end, %v_end, %w_end, %last = flow.while %a, %new, %b, %b : B, B, B, B {
  ^(%u: B, %v: B, %w: B, %previous: B):
    %fresh = buf.alloc %n, False : B
    %p, %q = flow.if %c : B, B {
      flow.yield %v, %u
    } {
      flow.yield %u, %v
    }
    flow.continue %c, %p, %q, %u, %fresh
  }
  %hosted = host.call callee="h", takes=(), gives=(), slot=0, keep=0 : B
  %unknown = call "g" : B
  %later = buf.alloc %n, False : B
  cf.br ^head(%a, %new)
^head(%s: B, %t: B):
  cf.br ^head(%t, %s)
}
""".replace("B", 'buffer<f64, 1, (0,), "dense">')


@pytest.mark.parametrize(
    "pair, expected",
    [
        ("a a", True), ("a b", False), ("b other", True), ("new a", False), ("view new", True), ("either a", True),
        ("either b", False), ("u v", False), ("p q", False), ("u_end v_end", False), ("s t", False), ("u a", True),
        ("u new", True), ("u b", False), ("p u", True), ("w v", True), ("w other", True), ("fresh previous", False),
        ("fresh u", False), ("last u_end", False), ("hosted a", False), ("hosted last", False), ("unknown a", True),
        ("unknown hosted", True), ("later unknown", False), ("s u_end", True),
    ],
)  # fmt: skip
def test_may_alias(pair, expected):
    function = parse_function(MEMORY, verified=False)
    a, b = map(values_of(function).get, pair.split())
    assert Aliases(function, {(1, 2)}).may_alias(a, b) is expected
    assert Aliases(function, {(1, 2)}).may_alias(b, a) is expected


def test_a_swap_does_not_part_parameters_that_may_overlap():
    function = parse_function(MEMORY.replace("flow.while %a, %new", "flow.while %a, %b"), verified=False)
    values = values_of(function)
    assert Aliases(function, None).may_alias(values["u"], values["v"])
    assert not Aliases(function, set()).may_alias(values["u"], values["v"])


def test_roots():
    function = parse_function(MEMORY, verified=False)
    values, aliases = values_of(function), Aliases(function)
    roots = {name: sorted(names(aliases.roots(values[name]))) for name in ("either", "w", "last", "t", "unknown")}
    assert roots == {
        "either": ["a", "new"], "w": ["a", "b", "new"], "last": ["b", "fresh"], "t": ["a", "new"],
        "unknown": ["unknown"],
    }  # fmt: skip
