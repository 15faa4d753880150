"""Jump threading: send an edge straight past a branch whose outcome is known on that edge.

Structured IR spells `break`, `continue` and `return` as selector values that later branches test. This turns them
back into jumps. The edge gets a copy of the block, and `mem2reg` joins the values that then have two definitions.
Loop headers are never copied, so a reducible CFG stays so.
"""

from __future__ import annotations

from typing import Any, cast

from burnish.dialects.cf import BranchOp, CondBranchOp
from burnish.dialects.core import LocalLoad, LocalStore
from burnish.ir import Block, Builder, FunctionDefinition, Op, Value, clone_op
from burnish.ir.interfaces import Branches, Folds, Pure
from burnish.passes import Dominators, dce, mem2reg, remove_unreachable, simplify_cfg

MAX_ROUNDS = 4
MAX_COPIED = 8  # Ops in a block.
MAX_LOOKBACK = 16  # Dominators whose branches are asked.
MAX_DEPTH = 4  # Of an expression that is worked out.

Edges = dict[Block, list[tuple[Op, int]]]


def take_shortcuts(function: FunctionDefinition) -> None:
    simplify_cfg(function)
    for _ in range(MAX_ROUNDS):
        if not _thread(function):
            return
        remove_unreachable(function)
        mem2reg(function)
        dce(function)
        simplify_cfg(function)


def _thread(function: FunctionDefinition) -> bool:
    dominators, edges = Dominators(function.body), function.body.predecessors()
    position = {block: index for index, block in enumerate(dominators.order)}
    found = []
    for block in dominators.order:
        test = block.terminator
        if not isinstance(test, CondBranchOp) or len(edges[block]) < 2 or not _is_small(block):
            continue
        if all(position[cast(Block, branch.parent)] < position[block] for branch, _ in edges[block]):
            for branch, index in edges[block]:
                facts = _facts(branch, index, dominators, edges)
                if (outcome := _known(test.condition, facts, MAX_DEPTH)) is not None:
                    found.append((block, branch, index, 0 if outcome else 1))
    for block in dict.fromkeys(block for block, *_ in found):
        _demote(block, function)
    for block, branch, index, way in found:
        copy = _copy(block, way, function)
        branch.successors = [copy if at == index else old for at, old in enumerate(branch.successors)]
    return bool(found)


def _is_small(block: Block) -> bool:
    ops = [op for op in block if op.operands and op is not block.last]
    return len(ops) <= MAX_COPIED and all(isinstance(op, Pure) or op is block.last for op in block)


def _facts(branch: Op, index: int, dominators: Dominators, edges: Edges) -> dict[Value, Any]:
    """The conditions that hold on an edge, and the constants that it gives to its target's arguments."""
    facts: dict[Value, Any] = {}
    block, ways_in = branch.parent, [(branch, index)]
    for _ in range(MAX_LOOKBACK):
        if len(ways_in) == 1 and isinstance(test := ways_in[0][0], CondBranchOp):
            facts.setdefault(test.condition, 1 - ways_in[0][1])
        if block is None:
            break
        ways_in, block = edges[block], dominators.immediate.get(block)
    given = [_known(value, facts, MAX_DEPTH) for value in cast(Branches, branch).successor_operands(index)]
    return facts | dict(zip(branch.successors[index].arguments, given))


def _known(value: Value, facts: dict[Value, Any], depth: int) -> Any:
    op = value.op
    if value in facts or not (depth and isinstance(op, Folds) and isinstance(op, Pure)):
        return facts.get(value, value.constant)
    result = op.fold([_known(operand, facts, depth - 1) for operand in op.operands])
    return _known(result, facts, depth - 1) if isinstance(result, Value) else result


def _demote(block: Block, function: FunctionDefinition) -> None:
    """Pass through allocations the values that other blocks take from this one."""
    for value in [*block.arguments, *(result for op in block for result in op.results)]:
        if outside := [user for user in value.users if user.parent is not block]:
            place = function.allocate(f"threaded{len(function.allocations)}", value.type)
            Builder(block, block.terminator).insert(LocalStore(place, value))
            for user in outside:
                loaded = Builder(cast(Block, user.parent), user).value(LocalLoad(place))
                for position in [at for at, operand in enumerate(user.operands) if operand is value]:
                    user.set_operand(position, loaded)


def _copy(block: Block, way: int, function: FunctionDefinition) -> Block:
    copy = function.body.append(Block(argument.type for argument in block.arguments))
    mapping, test = dict(zip(block.arguments, copy.arguments)), cast(Branches, block.last)
    for op in block:
        if op is not test:
            copy.insert(clone_op(op, mapping))
    target, values = test.edges()[way]
    copy.insert(BranchOp(target, [mapping.get(value, value) for value in values], location=test.location))
    return copy
