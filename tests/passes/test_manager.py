"""What passes report and keep, beyond the IR that they leave, and that a new dialect gets them through interfaces."""

from burnish import passes
from burnish.dialects import ints  # noqa: F401
from burnish.ir import Op, i64, operand, parse_function, parse_module, successor
from burnish.ir.interfaces import Folds, FoldsBranch, Pure


class Double(Pure, Folds, Op, name="toy.double"):
    value = operand(i64)

    def fold(self, constants):
        return None if constants[0] is None else 2 * constants[0]


class IfZero(FoldsBranch, Op, name="toy.if_zero"):
    value = operand(i64)
    zero = successor()
    other = successor()

    def possible_successors(self, constants):
        return (0, 1) if constants[0] is None else (int(constants[0] != 0),)


TOY = """
func @f(%x: i64) -> i64 {
  alloc %v: ref<i64>
  %one = const 1 : i64
  local.store %v, %one
  %two = toy.double %one : i64
  toy.if_zero %two, ^zero, ^out
^zero:
  local.store %v, %x
  cf.br ^out
^out:
  %r = local.load %v
  %s = toy.double %r : i64
  return %s
}
"""
CLEAN = passes.repeat(passes.chain(passes.mem2reg, passes.sccp, passes.simplify_cfg, passes.gvn, passes.dce))


def test_a_new_dialect_is_optimized_through_its_interfaces():
    function = parse_function(TOY)
    assert CLEAN(function)
    assert function.is_equiv(parse_function("func @f(%x: i64) -> i64 {\n%r = const 2 : i64\nreturn %r\n}"))
    assert not CLEAN(function)


def test_a_disabled_simplification_does_not_run():
    function, context = parse_function(TOY), passes.PassContext(disabled=frozenset(["simplify-cfg-merge"]))
    CLEAN(function, context)
    assert len(function.blocks) == 2
    assert context.trace.optimizer == {"mem2reg", "sccp", "simplify-cfg-reach", "gvn", "dce"}


def test_new_arguments_are_named_after_their_allocation():
    function = parse_function(TOY)
    passes.mem2reg(function)
    assert [argument.name for argument in function.blocks[-1].arguments] == ["v"]


def test_inlining_keeps_the_chain_of_calls_and_says_why_it_declined():
    text = """func @f(%x: i64) {
      call "g", %x
      call "f", %x
      return
    }
    func @g(%x: i64) {
      call "h", %x
      return
    }
    func @h(%x: i64) {
      %y = int.add %x, %x
      return
    }"""
    context = passes.PassContext(module=parse_module(text, locate=True))
    passes.inline(context.module.main, context)
    place = context.module.main.entry.first.location
    assert (place.line, place.caller.line, place.caller.caller.line, place.caller.caller.caller) == (11, 7, 2, None)
    assert [(each.code, each.location.line) for each in context.trace.declines] == [("recursive", 3)]
