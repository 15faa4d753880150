"""Which names a function binds, and which of those its nested functions can see."""

from __future__ import annotations

import ast
from collections import Counter

from burnish.frontend.source import FunctionNode

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_NESTED = Definition | ast.Lambda | Comprehension
_REBINDING = {ast.Try, ast.Match, ast.FunctionDef, ast.alias, ast.NamedExpr, ast.Delete}


class Scope:
    def __init__(self, node: FunctionNode, enclosing: frozenset[str]) -> None:
        """`enclosing` holds the variables of the functions around this one."""
        self.parameters = [argument.arg for argument in parameters_of(node.args)]
        self.enclosing = enclosing
        self.is_generator = False
        self.called: set[str] = set()
        self.deleted: set[str] = set()  # Names that may lose their value again.
        bound = dict.fromkeys(self.parameters)
        mentioned_inside: set[str] = set()
        stores = list(self.parameters)
        declared_global: set[str] = set()
        declared_nonlocal: set[str] = set()
        work: list[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else list(node.body)
        for child in work:
            if isinstance(child, ast.Name):
                if not isinstance(child.ctx, ast.Load):
                    bound[child.id] = None
                    stores.append(child.id)
                    if isinstance(child.ctx, ast.Del):
                        self.deleted.add(child.id)
                continue
            if isinstance(child, _NESTED):
                mentioned_inside.update(_mentioned_in(child))
                if isinstance(child, Comprehension):
                    work.append(child.generators[0].iter)
                    bound |= dict.fromkeys(assigned_by(child))
                if isinstance(child, Definition):
                    bound[child.name] = None
                continue
            if isinstance(child, ast.Call) and isinstance(child.func, ast.Name):
                self.called.add(child.func.id)
            elif isinstance(child, ast.alias):
                bound[child.asname or child.name.partition(".")[0]] = None
            elif isinstance(child, ast.Global):
                declared_global.update(child.names)
            elif isinstance(child, ast.Nonlocal):
                declared_nonlocal.update(child.names)
            elif isinstance(child, ast.Yield | ast.YieldFrom):
                self.is_generator = True
            elif isinstance(name := getattr(child, "name", None), str):  # A handler's or a pattern's name.
                bound[name] = None
                if isinstance(child, ast.ExceptHandler):
                    self.deleted.add(name)
            work.extend(ast.iter_child_nodes(child))
        own = [name for name in bound if name not in declared_global and name not in declared_nonlocal]
        self.own_cells = [name for name in own if name in mentioned_inside]
        self.locals = [name for name in own if name not in mentioned_inside]
        # Other ways to bind a name, and a `finally` that is written out twice, are not counted.
        is_plain = len(bound) == len(set(stores)) and not any(map(_REBINDING.__contains__, map(type, work)))
        self.assigned_once = [name for name, count in Counter(stores if is_plain else ()).items() if count == 1]
        self.cells = (enclosing - declared_global).difference(self.locals).union(self.own_cells)


def _mentioned_in(node: ast.AST) -> set[str]:
    """At least the names that a nested function takes from outside. A comprehension's first iterable is not in it."""
    if not isinstance(node, Comprehension):
        return _names_in([node])
    first = node.generators[0]
    inside = _names_in([*(part for part in ast.iter_child_nodes(node) if part is not first), first.target, *first.ifs])
    return inside - _names_in([clause.target for clause in node.generators], ast.Store)


def _names_in(nodes: list[ast.AST], use: type = ast.expr_context) -> set[str]:
    found = (each for node in nodes for each in ast.walk(node))
    return {each.id for each in found if isinstance(each, ast.Name) and isinstance(each.ctx, use)}


def assigned_by(comprehension: ast.expr) -> list[str]:
    """The targets of its `:=`, which belong to the function around it."""
    work: list[ast.AST] = [comprehension]
    for node in work:
        work += () if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node)
    return [node.target.id for node in work if isinstance(node, ast.NamedExpr)]


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    """Positional, then keyword-only, then `*args`, then `**kwargs`."""
    starred = [argument for argument in (arguments.vararg, arguments.kwarg) if argument]
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]
