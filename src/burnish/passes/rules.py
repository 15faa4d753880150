"""Rewrite rules, and the driver that applies them until none fires.

Method: a worklist. After a rule fires, only its new ops and the users of what it replaced are looked at again.
Ops that a rule leaves unused are for `dce` to remove.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from burnish.declaring import NamedTuple
from burnish.ir import FunctionDefinition, InvalidIR, Op, Rewriter, Value
from burnish.ir.builder import SomeOp
from burnish.passes.manager import Pass, PassContext, function_pass

MAX_FIRINGS_PER_OP = 1000  # On average. Rules that fire more often than this undo each other.

# The values to use for the op's results, or an op that gives them, or None to leave it be.
Replacement = Value | Sequence[Value] | Op | None
RuleBody = Callable[[Any, Rewriter], Replacement]


class Rule(NamedTuple):
    name: str
    roots: tuple[type[Any], ...]
    body: RuleBody


def rule(*roots: type[Any]) -> Callable[[RuleBody], Rule]:
    """Make a rule of a function, for the ops of these classes or with these interfaces.

    It is given the op and a rewriter that inserts before it. It may also edit the op in place, and return that.
    """
    if not roots or not all(isinstance(root, type) for root in roots):
        raise TypeError("a rule names the op classes that it rewrites, as in `@rule(Add)`")
    return lambda body: Rule(body.__name__, roots, body)


def rule_pass(name: str, rules: Sequence[Rule], description: str = "") -> Pass:
    """Register a pass that applies these rules. Where several match an op, the first that fires wins."""
    description = description or f"Apply the rules {', '.join(each.name for each in rules)}."
    return function_pass(name, description)(lambda function, context: apply_rules(function, context, name, rules))


def apply_rules(function: FunctionDefinition, context: PassContext, keyword: str, rules: Sequence[Rule]) -> None:
    """Each firing goes in the trace under `keyword`, with the rule's name as `how`."""
    by_kind: dict[type[Op], list[Rule]] = {}
    driver = _Driver(function)
    budget = MAX_FIRINGS_PER_OP * len(driver.waiting)
    while driver.queue:
        op = driver.queue.popleft()
        if op not in driver.waiting:
            continue
        driver.waiting.remove(op)
        kind = type(op)
        if kind not in by_kind:
            by_kind[kind] = [each for each in rules if issubclass(kind, each.roots)]
        for each in by_kind[kind] if op.parent else ():
            if driver.attempt(each, op):
                context.fired(keyword, op, each.name)
                budget -= 1
                if budget < 0:
                    raise InvalidIR(f"the rules of `{keyword}` never settle; the last to fire was `{each.name}`", op)
                break


class _Driver(Rewriter):
    """A rewriter that keeps the worklist true."""

    def __init__(self, function: FunctionDefinition) -> None:
        super().__init__(function.entry.terminator)
        self.queue = deque(function.walk())
        self.waiting = set(self.queue)
        self.built: list[Op] = []

    def insert(self, op: SomeOp) -> SomeOp:
        self.built.append(op)
        return super().insert(op)

    def erase(self, op: Op) -> None:
        self.waiting.difference_update(op.walk() if op.regions else (op,))
        super().erase(op)

    def attempt(self, rule: Rule, op: Op) -> bool:
        self.move_before(op)
        replacement = rule.body(op, self)
        if replacement is None or (op.results and replacement is op.results[0]):
            while self.built:
                self.erase(self.built.pop())
            return False
        affected = [user for result in op.results for user in result.users]
        affected += [user.parent_op for user in affected if user.next is None and user.parent_op]  # They hand it on.
        if replacement is op:
            affected.append(op)
        else:
            self.substitute(rule, op, replacement)
        for each in (*(inner for new in self.built for inner in new.walk()), *affected):
            if each not in self.waiting:
                self.waiting.add(each)
                self.queue.append(each)
        self.built.clear()
        return True

    def substitute(self, rule: Rule, op: Op, replacement: Value | Sequence[Value] | Op) -> None:
        if isinstance(replacement, Op):
            values: Sequence[Value] = (replacement if replacement.parent else self.insert(replacement)).results
        else:
            values = [replacement] if isinstance(replacement, Value) else replacement
        given, wanted = [value.type for value in values], [result.type for result in op.results]
        if given != wanted:
            raise InvalidIR(f"the rule `{rule.name}` gives {given} in place of {wanted}", op)
        for result, value in zip(op.results, values):
            if value.name is None and value.op in self.built:
                value.name = result.name
        self.replace(op, values)
