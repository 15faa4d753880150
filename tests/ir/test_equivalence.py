"""Cloning, and the two ways to compare functions."""

import pytest

from burnish.dialects import flow, ints  # noqa: F401
from burnish.ir import parse_function, verify

HEAD = """
func @f(%c: i1, %x: i64, %y: i64) -> i64 {
  alloc %u: ref<i64>
  alloc %v: ref<i64>
  local.store %u, %x
  local.store %v, %y
  cf.cond_br %c, ^first(%x), ^first(%y)
"""
LAST = """^last:
  %old = local.load %u
  return %r
"""
FIRST = """^first(%a: i64):
  %zero = const 0.0 : f64
  %nan = const nan : f64
  %r = flow.while %a : i64 {
  ^(%k: i64):
    %next = int.sub %k, %x
    flow.continue %c, %next
  }
  cf.br ^last
"""
TEXT = HEAD + LAST + FIRST + "}"


def test_a_clone_is_identical_and_shares_nothing():
    function = parse_function(TEXT)
    copy = function.clone()
    verify(copy)
    assert copy.is_identical(function)
    assert copy.is_equiv(function)
    for op in copy.walk():
        op.erase()
    verify(function)
    assert function.is_identical(parse_function(TEXT))


def test_locations_do_not_count():
    assert parse_function(TEXT).is_identical(
        parse_function(TEXT.replace("0.0 : f64", '0.0 : f64 at ("a", 1, 1, 0, "")'))
    )


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("%next", "%other"),
        TEXT.replace("^last", "^end"),
        TEXT.replace("%u", "%w"),
        TEXT.replace("alloc %u: ref<i64>\n  alloc %v", "alloc %v: ref<i64>\n  alloc %u"),
        HEAD + FIRST + LAST + "}",
    ],
)
def test_naming_and_listing_matter_only_to_the_exact_comparison(text):
    a, b = parse_function(TEXT), parse_function(text)
    assert (a.is_equiv(b), b.is_equiv(a), a.is_identical(b)) == (True, True, False)


@pytest.mark.parametrize(
    "old, new",
    [
        ("@f", "@g"),
        ("%k, %x", "%x, %k"),
        ("int.sub", "int.add"),
        ("0.0", "-0.0"),
        ("0.0", "0"),
        ("nan : f64", "nan : f32"),
        ("^first(%x), ^first(%y)", "^first(%y), ^first(%x)"),
        ("local.load %u", "local.load %v"),
        ("local.store %v", "local.store %u"),
        ("  alloc %v", "  alloc %w: ref<i1>\n  alloc %v"),
        ("  %old = local.load %u\n", ""),
        ("^last:", "^lost:\n  return %x\n^last:"),
    ],
)
def test_differences(old, new):
    a, b = parse_function(TEXT), parse_function(TEXT.replace(old, new), verified=False)
    assert (a.is_equiv(b), b.is_equiv(a), a.is_identical(b)) == (False, False, False)
