"""The driver of rules, and the pass manager."""

import pytest

from burnish import ir, passes
from burnish.dialects import flow, ints
from burnish.passes import Dominators, Pass, PassContext, PassManager, apply_rules, rule

TEXT = """func @f(%x: i64, %c: i1) -> i64 {
  %r = flow.if %c : i64 {
    %a = int.mul %x, %x
    flow.yield %a
  } {
    %b = int.sub %x, %x
    flow.yield %b
  }
  return %r
}"""


def rewritten(*rules):
    module, context = ir.parse_module(TEXT, locate=True), PassContext()
    apply_rules(module.main, context, "test", rules)
    ir.verify(module)
    return [op.name for op in module.main.walk()], [(each.how, each.location.line) for each in context.trace.fired]


@rule(ints.Mul)
def mul_to_sub(op, build):
    return ints.Sub(*op.operands)


@rule(ints.Sub)
def sub_to_operand(op, build):
    return op.lhs


@rule(flow.If)
def same_arms(op, build):
    first, second = op.if_true.terminator.operands, op.if_false.terminator.operands
    return first if first == second else None


@rule(flow.If)
def first_arm(op, build):
    return build.splice(op.if_true, (), op)


def test_new_ops_and_their_users_are_rewritten_in_turn():
    names, fired = rewritten(mul_to_sub, sub_to_operand, same_arms)
    assert fired == [("mul_to_sub", 3), ("sub_to_operand", 6), ("sub_to_operand", 3), ("same_arms", 2)]
    assert names == ["return"]


def test_ops_that_went_with_a_region_are_not_rewritten():
    assert rewritten(first_arm, mul_to_sub, sub_to_operand) == (
        ["return"],
        [("first_arm", 2), ("mul_to_sub", 3), ("sub_to_operand", 3)],
    )


def test_a_rule_that_declines_leaves_nothing_behind():
    hesitant = rule(ir.Op)(lambda op, build: build.value(ints.Add(*[build.constant(1, ir.i64)] * 2)) and None)
    assert rewritten(hesitant) == rewritten()


def test_wrong_rules_are_named():
    with pytest.raises(ir.InvalidIR, match=r"the rule `<lambda>` gives \[i1\] in place of \[i64\]"):
        rewritten(rule(ints.Mul)(lambda op, build: build.constant(0, ir.i1)))
    with pytest.raises(ir.InvalidIR, match="never settle"):
        rewritten(mul_to_sub, rule(ints.Sub)(lambda op, build: ints.Mul(*op.operands)))
    with pytest.raises(ir.InvalidIR, match="still changes @f"):
        restless = Pass("restless", lambda function, context: context.fired("restless", ir.UNKNOWN, "again"))
        passes.repeat(restless)(ir.parse_function(TEXT))


def test_an_analysis_lasts_until_a_pass_that_does_not_preserve_it_changes_something():
    seen = []
    look = Pass("look", lambda function, context: seen.append(context.analysis(Dominators, function.body)))
    function = ir.parse_function("func @f() {\n%x = const 1 : i64\ncf.br ^b\n^b:\nreturn\n}")
    manager, context = PassManager([look, "sccp", look, "dce", look, "simplify-cfg", look]), PassContext()
    assert manager.run(function, context)
    assert [run.name for run in manager.runs if run.changed] == ["dce", "simplify-cfg"]
    assert seen[0] is seen[1] is seen[2] and len(seen[3].order) == 1
    look(function, context)  # The caller may have edited the function since.
    assert seen[4] is not seen[3]


def test_a_name_cannot_be_taken_from_another_module():
    with pytest.raises(ValueError, match=r"'int\.add' is taken by burnish\.dialects\.ints\.Add"):
        type("Mine", (ir.Op,), {"__module__": __name__}, name="int.add")
