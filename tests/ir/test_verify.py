"""What the verifier rejects."""

import re

import pytest

from burnish.dialects import core, flow, ints, vectors  # noqa: F401
from burnish.ir import InvalidIR, Value, i64, parse_module, verify


def module_of(body):
    text = f"func @f(%c: i1, %x: i64, %y: f64) -> i64 {{\n{body.replace('; ', chr(10))}\n}}"
    return parse_module(text, verified=False)


@pytest.mark.parametrize(
    "body, message",
    [
        ("%r = int.add %x, %x", "must end with a terminator"),
        ("return %x; return %x", "does not end its block"),
        ("%r = int.add %x : i64; return %r", "takes 2 operands, but has 1"),
        ("%r = int.add %x, %x, %x; return %r", "takes 2 operands, but has 3"),
        ("%r = int.add %x, %y; return %r", "`rhs` must be IntType, but is f64"),
        ("%r = int.add %x, %c; return %r", "needs one type"),
        ("%r = int.add %x, %x : i32; return %x", "gives i64, but its result is i32"),
        ("%r = int.cmp 3, %x, %x; return %x", "`predicate` must be str"),
        ('%r = int.cmp "less", %x, %x; return %x', "the predicate must be one of"),
        ("return %y", "f returns [i64], not [f64]"),
        ("return", "f returns [i64], not []"),
        ("cf.br ^a; ^a(%z: i64):; return %z", "successor 0 takes [i64] but is given []"),
        ("cf.cond_br %x, ^a, ^a; ^a:; return %x", "`condition` must be i1"),
        ("cf.cond_br %c, ^a; ^a:; return %x", "takes 2 successors, but has 1"),
        ("cf.switch %x, (1, 1), ^a, ^a, ^a; ^a:; return %x", "needs distinct cases"),
        ("return ^a; ^a:; return %x", "is not a branch"),
        ("^entry:; cf.br ^entry", "not its entry"),
        ("%r = int.add %r, %x : i64; return %r", "no definition that dominates"),
        ("cf.cond_br %c, ^a, ^b; ^a:; %r = int.add %x, %x; cf.br ^b; ^b:; return %r", "no definition that dominates"),
        ("return %r; ^lost:; %r = int.add %x, %x; return %r", "no definition that dominates"),
        ("flow.while {; %r = int.add %x, %x; flow.continue %c; }; return %r", "no definition that dominates"),
        ("%r = flow.while %x : i64 {; ^(%k: i64):; flow.continue %c, %r; }; return %r", "no definition that dominates"),
        ("%r = flow.while %x : i64 {; ^(%k: i64):; flow.continue %c, %y; }; return %r", "must keep one type"),
        ("%r = flow.if %c : i64 {; flow.yield %x; } {; flow.yield; }; return %r", "yields one value for each result"),
        ("flow.while {; }; return %x", "a region needs a block"),
        ("flow.while {; flow.continue %c; ^b:; flow.continue %c; }; return %x", "each region must be one block"),
        ('%r = call "g", %x : i64; return %r', "there is no function 'g'"),
        ('%r = call "f", %x : i64; return %r', "f is [i1, i64, f64] -> [i64], not [i64] -> [i64]"),
        ("alloc %v: i64; return %x", "must be a ref"),
    ],
)
def test_rejected(body, message):
    with pytest.raises(InvalidIR, match=re.escape(message)):
        verify(module_of(body))


@pytest.mark.parametrize(
    "body",
    [
        "%v = vector.splat %x : vector<i64, 4>; %w = int.add %v, %v; return %x",
        "cf.br ^a; ^b:; return %r; ^a:; %r = int.add %x, %x; cf.br ^b",
        "cf.br ^a; ^lost:; return %r; ^a:; %r = int.add %x, %x; return %r",
        "cf.unreachable",
    ],
)
def test_accepted(body):
    verify(module_of(body))


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda op: op.operands[0].users.clear(), "use list"),
        (lambda op: ints.Add(op.result, op.result), "use list"),
        (lambda op: op.set_operand(0, Value(i64)), "no definition"),
        (lambda op: setattr(op, "parent", None), "not linked properly"),
        (lambda op: op.add_result(i64), "gives 1 result, but has 2"),
        (lambda op: op.parent.insert(core.Const([1], type=i64), op), "cannot be an attribute"),
    ],
)
def test_damage_that_text_cannot_express(damage, message):
    module = module_of("%r = int.add %x, %x; return %r")
    damage(module.main.entry.first)
    with pytest.raises(InvalidIR, match=message):
        verify(module)


def test_legal_ops():
    module = module_of("%r = index.add %x, %x; return %r")
    for legal in [{"index", "return"}, {"index.", core.Return}, {"index.add", "return"}, {ints.Add, "return"}]:
        verify(module, legal)
    for legal in [{"int", "return"}, {"in", "return"}, {ints.Sub, "return"}]:
        with pytest.raises(InvalidIR, match=r"index\.add: is not legal"):
            verify(module, legal)
