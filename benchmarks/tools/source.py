"""Cut a kernel and its helpers out as a module of their own, for a peer to decorate, mark and compile."""

import ast
import inspect
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

from burnish.bench.program import Kernel, Program


def standalone(kernel: Kernel) -> ast.Module:
    """The imports, constants and helpers that `kernel` uses, then `kernel` itself, all without annotations."""
    statements: dict[str, ast.stmt] = {}

    def define(name: str, value: Any) -> None:
        if isinstance(value, FunctionType):
            definition = _definition(value)
            for node in ast.walk(definition):
                if isinstance(node, ast.Name) and node.id in value.__globals__ and node.id not in statements:
                    define(node.id, value.__globals__[node.id])
            statements[name] = definition
        elif isinstance(value, ModuleType):
            statements[name] = ast.parse(f"import {value.__name__} as {name}").body[0]
        else:
            statements[name] = ast.parse(f"{name} = {value!r}").body[0]

    define(kernel.__name__, kernel)
    return ast.Module(sorted(statements.values(), key=lambda node: isinstance(node, ast.FunctionDef)), [])


def _definition(function: FunctionType) -> ast.FunctionDef:
    (definition,) = ast.parse(inspect.getsource(function)).body
    assert isinstance(definition, ast.FunctionDef)
    definition.returns = None
    for parameter in definition.args.args:
        parameter.annotation = None
    definition.body = [_without_annotation(statement) for statement in definition.body]
    return definition


def _without_annotation(statement: ast.stmt) -> ast.stmt:
    if isinstance(statement, ast.AnnAssign) and statement.value:
        return ast.copy_location(ast.Assign([statement.target], statement.value), statement)
    return statement


def parallel_loops(module: ast.Module, program: Program) -> Iterator[ast.For]:
    """The loops of the kernel that the program names as parallel."""
    for node in ast.walk(module.body[-1]):
        if isinstance(node, ast.For) and ast.unparse(node.target) in program.parallel:
            yield node


def execute(module: ast.Module, **names: Any) -> dict[str, Any]:
    """Run the module with `names` in scope, and return its globals."""
    scope = {"__name__": __name__, **names}
    exec(compile(ast.unparse(module), "<benchmark>", "exec"), scope)
    return scope
