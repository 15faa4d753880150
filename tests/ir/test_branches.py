"""The branch interfaces, on each of the three branches."""

import pytest

from burnish.dialects.cf import BranchOp, CondBranchOp, SwitchOp
from burnish.ir import Block, InvalidIR, Rewriter, Value, f64, i1, i64


def make(kind):
    """A branch in a block. Its successors take two, then no, then one operand."""
    blocks = [Block([i64, i64]), Block(), Block([i64])]
    edges = [(block, [Value(i64) for _ in block.arguments]) for block in blocks]
    if kind is BranchOp:
        op = BranchOp(*edges[0])
    elif kind is CondBranchOp:
        op = CondBranchOp(Value(i1), *edges[0], *edges[1])
    else:
        op = SwitchOp(Value(i64), (5, 7), *edges[0], edges[1:])
    Block().insert(op)
    return op, edges[: len(op.successors)]


@pytest.fixture(params=[BranchOp, CondBranchOp, SwitchOp])
def branch(request):
    return make(request.param)


def test_reading(branch):
    op, edges = branch
    assert op.edges() == edges
    for index, (_, values) in enumerate(edges):
        assert op.successor_operands(index) == values == [op.operands[i] for i in op.successor_operand_range(index)]
    op.verify_successor_operand_layout()


def test_editing_one_successor_leaves_the_others(branch):
    op, edges = branch
    for index, (_, values) in enumerate(edges):
        added, replacement = Value(i64), Value(i64)
        position = op.add_successor_operand(index, added)
        assert position == len(values)
        assert added.users == {op: 1}
        assert op.edges() == [(b, [*v, added] if i == index else v) for i, (b, v) in enumerate(edges)]
        with pytest.raises(InvalidIR, match=f"successor {index} takes"):
            op.verify_successor_operand_layout()
        op.set_successor_operand(index, position, replacement)
        assert op.remove_successor_operand(index, position) is replacement
        assert op.edges() == edges
        assert not added.users
        assert not replacement.users


def test_redirecting(branch):
    op, edges = branch
    block, value = Block([f64]), Value(f64)
    op.redirect(0, block, [value])
    assert op.edges() == [(block, [value]), *edges[1:]]
    op.set_edges(edges)
    assert op.edges() == edges
    assert not value.users


def test_bad_indices(branch):
    op, edges = branch
    value = Value(i64)
    for successor in (-1, len(edges)):
        for method, rest in [
            (op.successor_operand_range, ()),
            (op.successor_operands, ()),
            (op.add_successor_operand, (value,)),
            (op.remove_successor_operand, (0,)),
            (op.set_successor_operand, (0, value)),
        ]:
            with pytest.raises(IndexError, match="has no successor"):
                method(successor, *rest)
    for index in (-1, 2):
        with pytest.raises(IndexError, match="forwards no operand"):
            op.remove_successor_operand(0, index)
        with pytest.raises(IndexError, match="forwards no operand"):
            op.set_successor_operand(0, index, value)
    assert op.edges() == edges


def test_a_wrong_type_breaks_the_layout(branch):
    op, _ = branch
    op.set_successor_operand(0, 1, Value(f64))
    with pytest.raises(InvalidIR, match=r"takes \[i64, i64\] but is given \[i64, f64\]"):
        op.verify_successor_operand_layout()


@pytest.mark.parametrize(
    "kind, constant, possible",
    [
        (BranchOp, None, [0]), (CondBranchOp, None, [0, 1]), (CondBranchOp, 1, [0]), (CondBranchOp, 0, [1]),
        (SwitchOp, None, [0, 1, 2]), (SwitchOp, 5, [1]), (SwitchOp, 7, [2]), (SwitchOp, 0, [0]),
    ],
)  # fmt: skip
def test_folding(kind, constant, possible):
    op, edges = make(kind)
    block, rewriter = op.parent, Rewriter(op)
    constants = [constant] + [None] * (len(op.operands) - 1)
    assert op.check_fold(constants) == [edges[index][0] for index in possible]
    assert op.fold_in_place(constants, rewriter) == rewriter.changed == (constant is not None)
    (left,) = block
    assert left.edges() == [edges[index] for index in possible]
    assert left is op if constant is None else type(left) is BranchOp
