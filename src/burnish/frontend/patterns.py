"""The patterns of a `match` statement, as tests that branch."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from burnish.dialects import py
from burnish.frontend.expressions import Expressions
from burnish.ir import Block, Value

Captures = dict[str, Value]


class Patterns(Expressions):
    def match(self, pattern: ast.pattern, subject: Value, otherwise: Block) -> Captures:
        """Go on if the pattern fits, with the names that it binds."""
        match pattern:
            case ast.MatchValue(value):
                self._require(pattern, self.at(pattern, py.Operator("eq", (subject, self.evaluate(value)))), otherwise)
            case ast.MatchSingleton(value):
                self._require(pattern, self.at(pattern, py.Operator("is_", (subject, self.literal(value)))), otherwise)
            case ast.MatchAs(inner, name):
                found = self.match(inner, subject, otherwise) if inner else {}
                return found | {name: subject} if name else found
            case ast.MatchStar(name):
                return {name: subject} if name else {}
            case ast.MatchOr(alternatives):
                return self._match_any(alternatives, subject, otherwise)
            case ast.MatchSequence(items):
                star = next((at for at, item in enumerate(items) if isinstance(item, ast.MatchStar)), -1)
                shape = self.literal(len(items) - (star >= 0)), self.literal(star >= 0)
                fitting = self._narrowed(pattern, self.construct(pattern, "match sequence", subject, *shape), otherwise)
                parts = self.may_raise(pattern, py.Unpack(fitting, star, types=[py.obj] * len(items)))
                return self._match_all(items, parts, otherwise)
            case ast.MatchClass(kind, positional, names, named):
                keys = self.literal((*range(len(positional)), *names))
                attempt = self.construct(pattern, "match class", subject, self.evaluate(kind), keys)
                unpack = py.Unpack(
                    self._narrowed(pattern, attempt, otherwise), -1, types=[py.obj] * len(positional + named)
                )
                return self._match_all(positional + named, self.may_raise(pattern, unpack), otherwise)
            case _:
                self.refuse(pattern, "a mapping pattern")
        return {}

    def _require(self, pattern: ast.pattern, condition: Value, otherwise: Block) -> None:
        self.branch(self.at(pattern, py.Truth(condition)), onward := self.new_block(), otherwise)
        self.block = onward

    def _narrowed(self, pattern: ast.pattern, attempt: Value, otherwise: Block) -> Value:
        """The second of a pair whose first says whether there is one."""
        fits, found = self.may_raise(pattern, py.Unpack(attempt, -1, types=[py.obj] * 2))
        self._require(pattern, fits, otherwise)
        return found

    def _match_all(self, patterns: Sequence[ast.pattern], parts: Sequence[Value], otherwise: Block) -> Captures:
        found: Captures = {}
        for pattern, part in zip(patterns, parts):
            found |= self.match(pattern, part, otherwise)
        return found

    def _match_any(self, patterns: Sequence[ast.pattern], subject: Value, otherwise: Block) -> Captures:
        done, found = self.new_block(), {}
        for pattern in patterns:
            onward = otherwise if pattern is patterns[-1] else self.new_block()
            found = self.match(pattern, subject, onward)
            self.jump(done, *(found[name] for name in sorted(found)))
            self.block = onward
        self.block = done
        return {name: done.add_argument(py.obj) for name in sorted(found)}
