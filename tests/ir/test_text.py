"""The text form: round trips, and errors."""

import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from burnish import ir
from burnish.dialects import buffers, cf, core, mem
from burnish.ir import Block, Builder, FunctionDefinition, Location, ParseError, parse_function, parse_module
from burnish.ir.registry import OPS, TYPES, load_standard_dialects

load_standard_dialects()

SAMPLE = """\
burnish-ir 1

func @f(%c: i1, %a: buffer<f64, 1, (0,), "dense">) -> i64, f64 {
  alloc %v: ref<vector<f32, 4>>
  %n = buf.extent %a, 0
  %0 = const -0.0 : f64 at ("a.py", 3, 5, 9, "g") from ("b.py", 1, 2, 0, "f")
  cf.switch %n, (1,), ^first(%n), ^first(%n)
^last:
  %"a b" = int.add %k, %k : i64
  return %"a b", %s
^first(%k: i64):
  %s = flow.for %k, %n, %0, step=1, independent=False : f64 {
  ^(%i: i64, %1: f64):
    %less = int.cmp "lt", %i, %k
    flow.if %less {
      buf.store %a, %1, %i, part=0, along=0, step=1
      flow.yield
    } {
      flow.yield
    }
    flow.continue %c, %1
  }
  cf.br ^last
}
"""


def assert_round_trips(function):
    text = ir.print_function(function, locations=True)
    copy = parse_function(text, verified=False)
    assert copy.is_identical(function), text
    assert [op.location for op in copy.walk()] == [op.location for op in function.walk()]
    assert ir.print_function(copy, locations=True) == text


def test_sample():
    assert ir.print_module(parse_module(SAMPLE), locations=True) == SAMPLE
    assert " at " not in ir.print_module(parse_module(SAMPLE))


def test_the_version_line_comments_and_attribute_names_are_optional():
    text = SAMPLE.removeprefix("burnish-ir 1").replace("step=1, independent=False", "1, False")
    text = text.replace("%a, 0", "axis=0, %a").replace("\n", '  // A "remark".\r\n')
    assert parse_function(text).is_identical(parse_function(SAMPLE))


@pytest.mark.parametrize("name", sorted(name for name, kind in OPS.items() if kind.__module__.startswith("burnish")))
def test_every_op_round_trips(name):
    kind = OPS[name]
    function = FunctionDefinition("f", [ir.i64] * (len(kind.schema.operands) + 1))
    attrs = tuple((index, "x") for index, _ in enumerate(kind.schema.attributes))
    op = kind.create(function.parameters, [ir.i64] * (2 if kind.result_count is None else kind.result_count), attrs)
    op.successors = [function.body.append(Block()) for _ in kind.schema.successors]
    op.forwarded = [int(index == 0) for index, _ in enumerate(op.successors)]
    for region in op.regions:
        region.append(Block([ir.f32])).insert(core.Return([]))
    function.entry.insert(op)
    assert_round_trips(function)


@pytest.mark.parametrize("name", sorted(set(TYPES) - {"int", "float"}))
def test_every_type_round_trips(name, monkeypatch):
    monkeypatch.setattr(TYPES[name], "check", lambda *parameters: None)
    kind = TYPES[name](*[(ir.i8, slot) for slot in TYPES[name].__slots__])
    assert_round_trips(FunctionDefinition("f", [kind], [kind]))


types = st.recursive(
    st.sampled_from([ir.i1, ir.i128, ir.f32, mem.ptr, buffers.BufferType(ir.f64, 2, (1, 0), "rows")]),
    lambda inner: st.builds(ir.RefType, inner) | st.builds(ir.VectorType, st.just(ir.f32), st.integers(2, 8)),
    max_leaves=3,
)
texts = st.text() | st.text("\"'\\/\n%.1x\u00e9\ud800")
attributes = st.recursive(
    st.sampled_from([None, True, False, ..., -0.0, float("nan"), -float("nan"), float("-inf"), 1e100, 1e-7])
    | st.integers() | st.floats() | st.complex_numbers() | texts | st.binary() | types,
    lambda inner: st.lists(inner, max_size=3).map(tuple),
    max_leaves=6,
)  # fmt: skip
names = st.sampled_from([None, "x", "x.1", "0", "", "at"]) | texts
locations = st.recursive(
    st.none(), lambda caller: st.builds(Location, texts, *[st.integers(0, 99)] * 3, texts, caller), max_leaves=3
)


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(texts, st.lists(st.tuples(attributes, types, names, names, locations), max_size=4), names)
def test_any_attribute_name_and_location_round_trips(function_name, constants, entry_name):
    function = FunctionDefinition(function_name)
    function.entry.name = entry_name
    for value, kind, name, label, location in constants:
        build = Builder(function.blocks[-1], None, location or ir.UNKNOWN)
        result = build.constant(value, kind)
        result.name = name
        block = function.body.append(Block(name=label))
        block.add_argument(kind, name)
        function.allocate(name, kind)
        build.insert(cf.BranchOp(block, [result]))
    function.blocks[-1].insert(core.Return([]))
    assert_round_trips(function)


def test_an_error_shows_the_line_and_a_caret():
    with pytest.raises(ParseError) as caught:
        parse_module("func @f(%x: i64) {\n  %y = int.dd %x, %x\n}", "f.ir")
    assert str(caught.value).split("\n") == [
        "f.ir:2:8: error: there is no op `int.dd`; the nearest is `int.add`",
        "    2 |   %y = int.dd %x, %x",
        "      |        ^^^^^^",
    ]


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("burnish-ir 1", "burnish-ir $2", "format version 2 needs a newer burnish"),
        ("burnish-ir 1", "burnish-ir $1.0", "expected a format version"),
        ("vector<f32, 4>", "$vector<f32, 4.0>", "a vector has from 1 to"),
        ("vector<f32, 4>", "$vector<3, 4>", "is a scalar type"),
        ("%v: ref<vector<f32, 4>>", "$%v: i64", "must be a ref"),
        ("^last:", "$^empty:\n^last:", "must end with a terminator"),
        ("const -0.0", "$const 0", "0 is not a value of f64; write 0.0"),
        ("const -0.0 : f64", "const -0.0 : f64\n%q = $const 255 : i8", "the same bits are written -1"),
        ("int.add", "$mine.twice", "no dialect `mine` is loaded"),
        ("-0.0", "$0x" + "f" * 4000, "at most 3500 digits"),
        ("func @f", "func $f", "expected a function's name"),
        ("%c: i1", "%c $i1", "expected `:`"),
        ("%c: i1", "%c: $bufer", "there is no type `bufer`; the nearest is `buffer`"),
        ("vector<f32, 4>", "$vector<f32>", "the type is written `vector<element, lanes>`"),
        ("%n = buf", "$%c = buf", "`%c` is defined twice"),
        ("%n = buf", "%n, %m = $buf", "gives 1 result"),
        ("buf.extent %a, 0", "$buf.extent %a", "needs `axis`"),
        ("%a, 0", "%a, 0, $1", "takes no more attributes"),
        ("%a, 0", "%a, $axes=0", "has no `axes`"),
        ("%a, 0", "%a, $1x", "is not a number"),
        ("%a, 0", "%a $0", "expected `,` or the end of the line"),
        ("%a, 0", "$%b, 0", "`%b` is not defined"),
        ("%c, %1", "%c, $%missing", "`%missing` is not defined"),
        ("const -0.0 : f64", "$const -0.0", "write `: type`"),
        ("const -0.0 : f64", "$const -0.0 : f64, f64", "one type for each result"),
        ("-0.0", "$complex(1)", "takes two floats"),
        ('"lt"', '$"l\\q"', "bad escape"),
        ('"lt"', '$"lt', "not closed"),
        ('("a.py", 3, 5, 9, "g")', '$("a.py", 3)', "a location is written"),
        ("(1,)", "(1 $2)", "expected `,` or `)`"),
        ("cf.br ^last", "cf.br $^end", "has no block `^end`"),
        ("^first(%k", "$^last(%k", "`^last` is defined twice"),
        ("^last\n}\n", "^last\n$", "found the end of the text"),
        ("flow.continue %c", "$flow.continue %i", "`go_on` must be i1, but is i64"),
    ],
)
def test_errors(old, new, message):
    """`$` marks where the caret must be."""
    before, _, after = SAMPLE.replace(old, new).partition("$")
    with pytest.raises(ParseError, match=re.escape(message)) as caught:
        parse_module(before + after)
    place = caught.value.location
    assert (place.line, place.column) == (before.count("\n") + 1, len(before) - before.rfind("\n"))


@pytest.mark.parametrize("text", ["", "// Nothing.", "func @f() {\n%x = const " + "(" * 5000, SAMPLE + SAMPLE[13:]])
def test_other_bad_text(text):
    with pytest.raises(ParseError):
        parse_module(text)
