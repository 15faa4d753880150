"""Expressions to untyped IR, evaluated in Python's order."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from burnish.dialects import py
from burnish.dialects.core import Return
from burnish.frontend.emitter import Emitter
from burnish.frontend.scopes import assigned_by
from burnish.frontend.source import FunctionNode
from burnish.ir import Block, Value, i1

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.MatMult: "matmul", ast.LShift: "lshift", ast.RShift: "rshift", ast.BitAnd: "and_",
    ast.BitOr: "or_", ast.BitXor: "xor", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert", ast.Not: "not_",
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Is: "is_",
    ast.IsNot: "is_not",
}  # fmt: skip

Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp


class Expressions(Emitter):
    def nested_function(self, node: FunctionNode) -> Value:
        raise NotImplementedError

    def evaluate(self, node: ast.expr) -> Value:
        translate: Callable[[ast.expr], Value] | None = getattr(self, f"evaluate_{type(node).__name__}", None)
        if translate is None:
            return self.refuse(node, "this kind of expression")
        return translate(node)

    def operate(self, node: ast.expr | ast.stmt, function: str, *arguments: Value) -> Value:
        return self.at(node, py.Operator(function, arguments))

    def test(self, node: ast.expr, if_true: Block, if_false: Block) -> None:
        """Branch on an expression, without making the values that `and`, `or` and `not` would give."""
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            self.test(node.operand, if_false, if_true)
        elif isinstance(node, ast.BoolOp):
            assigned = None
            for operand in node.values[:-1]:
                more = self.new_block()
                self.test(operand, *((more, if_false) if isinstance(node.op, ast.And) else (if_true, more)))
                self.block = more
                assigned = set(self.assigned) if assigned is None else assigned
            self.test(node.values[-1], if_true, if_false)
            self.assigned = assigned or set()
        elif isinstance(node, ast.Constant):
            self.branch(self.constant(int(bool(node.value)), i1), if_true, if_false)
        else:
            condition = self.at(node, py.Truth(self.evaluate(node)))
            self.location = self.locate(node)
            self.branch(condition, if_true, if_false)

    def evaluate_Constant(self, node: ast.Constant) -> Value:
        return self.at(node, py.Literal(node.value))

    def evaluate_Name(self, node: ast.Name) -> Value:
        return self.load(node)

    def evaluate_NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.evaluate(node.value)
        self.store(node.target.id, value)
        return value

    def evaluate_UnaryOp(self, node: ast.UnaryOp) -> Value:
        return self.operate(node, OPERATORS[type(node.op)], self.evaluate(node.operand))

    def evaluate_BinOp(self, node: ast.BinOp) -> Value:
        spine = [node]  # A sum of a thousand terms nests a thousand deep on the left.
        while isinstance(spine[-1].left, ast.BinOp):
            spine.append(spine[-1].left)
        value = self.evaluate(spine[-1].left)
        for step in reversed(spine):
            value = self.operate(step, OPERATORS[type(step.op)], value, self.evaluate(step.right))
        return value

    def evaluate_BoolOp(self, node: ast.BoolOp) -> Value:
        done = self.new_block()
        value = self.evaluate(node.values[0])
        assigned = set(self.assigned)
        for operand in node.values[1:]:
            self._stop_if(node, value, isinstance(node.op, ast.Or), done)
            value = self.evaluate(operand)
        return self._join(done, value, assigned)

    def evaluate_Compare(self, node: ast.Compare) -> Value:
        left, right = self.evaluate(node.left), self.evaluate(_searched(node))
        value = self._compare(node, node.ops[0], left, right)
        if len(node.ops) == 1:
            return value
        done, assigned = self.new_block(), set(self.assigned)
        for comparison, operand in zip(node.ops[1:], node.comparators[1:]):
            self._stop_if(node, value, False, done)
            left, right = right, self.evaluate(operand)
            value = self._compare(node, comparison, left, right)
        return self._join(done, value, assigned)

    def _compare(self, node: ast.Compare, comparison: ast.cmpop, left: Value, right: Value) -> Value:
        if isinstance(comparison, ast.In | ast.NotIn):
            found = self.operate(node, "contains", right, left)
            return found if isinstance(comparison, ast.In) else self.operate(node, "not_", found)
        return self.operate(node, OPERATORS[type(comparison)], left, right)

    def _stop_if(self, node: ast.expr, value: Value, truth: bool, done: Block) -> None:
        stop, more = self.new_block(), self.new_block()
        self.branch(self.at(node, py.Truth(value)), *((stop, more) if truth else (more, stop)))
        self.block = stop
        self.jump(done, value)
        self.block = more

    def _join(self, done: Block, value: Value, assigned: set[str]) -> Value:
        self.jump(done, value)
        self.block, self.assigned = done, assigned
        return done.add_argument(py.obj)

    def evaluate_IfExp(self, node: ast.IfExp) -> Value:
        if_true, if_false, done = self.new_block(), self.new_block(), self.new_block()
        self.test(node.test, if_true, if_false)
        assigned = set(self.assigned)
        self.block = if_true
        self.jump(done, self.evaluate(node.body))
        self.block, self.assigned = if_false, set(assigned)
        return self._join(done, self.evaluate(node.orelse), assigned)

    def evaluate_Attribute(self, node: ast.Attribute) -> Value:
        return self.at(node, py.GetAttribute(self.evaluate(node.value), node.attr))

    def evaluate_Subscript(self, node: ast.Subscript) -> Value:
        return self.operate(node, "getitem", self.evaluate(node.value), self.evaluate(node.slice))

    def evaluate_Slice(self, node: ast.Slice) -> Value:
        parts = [self.evaluate(part) if part else self.literal(None) for part in (node.lower, node.upper, node.step)]
        return self.at(node, py.Display("slice", (), parts))

    def evaluate_Tuple(self, node: ast.Tuple | ast.List | ast.Set) -> Value:
        starred = tuple(index for index, item in enumerate(node.elts) if isinstance(item, ast.Starred))
        return self.at(node, py.Display(type(node).__name__.lower(), starred, self._items(node.elts)))

    evaluate_List = evaluate_Set = evaluate_Tuple

    def evaluate_Dict(self, node: ast.Dict) -> Value:
        items = [
            self.at(node, py.Display("tuple", (), [self.evaluate(key), self.evaluate(value)]))
            if key
            else self.evaluate(value)
            for key, value in zip(node.keys, node.values)
        ]
        starred = tuple(index for index, key in enumerate(node.keys) if key is None)
        return self.at(node, py.Display("dict", starred, items))

    def _items(self, nodes: Sequence[ast.expr]) -> list[Value]:
        """A starred item is made a tuple at once, since a later item may change what it came from."""
        return [
            self.at(item, py.Display("tuple", (0,), [self.evaluate(item.value)]))
            if isinstance(item, ast.Starred)
            else self.evaluate(item)
            for item in nodes
        ]

    def evaluate_Call(self, node: ast.Call) -> Value:
        callee = self.evaluate(node.func)
        names = ["*" if isinstance(item, ast.Starred) else "" for item in node.args]
        arguments = self._items([*node.args, *(keyword.value for keyword in node.keywords)])
        return self.at(node, py.Call(callee, (*names, *(keyword.arg or "**" for keyword in node.keywords)), arguments))

    def evaluate_JoinedStr(self, node: ast.JoinedStr) -> Value:
        template, values = "", []
        for part in node.values:
            if isinstance(part, ast.Constant):
                template += str(part.value).replace("{", "{{").replace("}", "}}")
                continue
            assert isinstance(part, ast.FormattedValue)
            values.append(self.evaluate(part.value))
            specification = ""
            for piece in part.format_spec.values if isinstance(part.format_spec, ast.JoinedStr) else ():
                if isinstance(piece, ast.FormattedValue):
                    values.append(self.evaluate_JoinedStr(ast.copy_location(ast.JoinedStr([piece]), node)))
                specification += str(piece.value) if isinstance(piece, ast.Constant) else "{}"
            conversion = f"!{chr(part.conversion)}" if part.conversion > 0 else ""
            template += f"{{{conversion}:{specification}}}"
        return self.at(node, py.Format(template, values))

    def evaluate_Lambda(self, node: ast.Lambda) -> Value:
        return self.nested_function(node)

    def evaluate_GeneratorExp(self, node: Comprehension) -> Value:
        """A call to a generator function of the first iterable, as in Python itself."""
        item = ast.Tuple([node.key, node.value], ast.Load()) if isinstance(node, ast.DictComp) else node.elt
        body: ast.stmt = ast.Expr(ast.Yield(item))
        for position, clause in reversed(list(enumerate(node.generators))):
            for condition in reversed(clause.ifs):
                body = ast.If(condition, [body], [])
            body = ast.For(clause.target, clause.iter if position else ast.Name(".0", ast.Load()), [body], [])
        declared = [(ast.Nonlocal if name in self.scope.cells else ast.Global)([name]) for name in assigned_by(node)]
        parameters = ast.arguments([], [ast.arg(".0")], None, [], [], None, [])
        function = ast.FunctionDef("<genexpr>", parameters, [*declared, body], [], None)
        generator = self.nested_function(ast.fix_missing_locations(ast.copy_location(function, node)))
        return self.at(node, py.Call(generator, ("",), [self.evaluate(node.generators[0].iter)]))

    def evaluate_ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp) -> Value:
        kind = type(node).__name__.removesuffix("Comp").lower()
        return self.at(node, py.Display(kind, (0,), [self.evaluate_GeneratorExp(node)]))

    evaluate_SetComp = evaluate_DictComp = evaluate_ListComp

    def evaluate_YieldFrom(self, node: ast.YieldFrom) -> Value:
        return self.refuse(node, "the value of `yield from`")

    def evaluate_Yield(self, node: ast.Yield) -> Value:
        if self.sees_exit or self.cleanups:
            return self.refuse(node, "`yield` under `finally`, `as` or a catch-all `except`")
        more, closed = self.new_block(), self.new_block()
        self.branch(self.value(py.Yield(self.evaluate(node.value) if node.value else self.literal(None))), more, closed)
        self.block = closed
        self.insert(Return([self.literal(None)]))
        self.block = more
        return self.literal(None)


def _searched(node: ast.Compare) -> ast.expr:
    """The first right operand. A set of literals that is only searched is as good as a tuple, and that is free."""
    right = node.comparators[0]
    is_searched = len(node.ops) == 1 and isinstance(node.ops[0], ast.In | ast.NotIn)
    if is_searched and isinstance(right, ast.Set) and all(isinstance(item, ast.Constant) for item in right.elts):
        return ast.copy_location(ast.Tuple(right.elts, ast.Load()), right)
    return right
