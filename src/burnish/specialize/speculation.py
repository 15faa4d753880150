"""Use the call at hand as an example: what is true of its sizes may be assumed, if a guard tests it on entry.

This is how checks leave loops. `a[i]` under `for i in range(n)` needs `n <= len(a)`, which depends on the arguments
alone. If the example meets it, it becomes a guard and the loop has no check. A call that fails the guard gets another
compilation, with the check where it was. So no loop is ever compiled twice over for a case that may never come.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from burnish.dialects import buffers, checks, floats, ints
from burnish.dialects.checks import INT64
from burnish.ir import Builder, FloatType, FunctionDefinition, Op, Value, i1
from burnish.ir.interfaces import Folds, Pure
from burnish.passes.affine import ZERO, Affine
from burnish.passes.manager import PassContext
from burnish.passes.simplifier import Index, Kind, Scope, Simplifier
from burnish.specialize.families import Findings

SMALL = 2**31  # The product of two such numbers leaves room to spare.


class Speculator(Simplifier):
    def __init__(self, function: FunctionDefinition, context: PassContext, speculate: bool) -> None:
        super().__init__(function, context)
        self.speculate = speculate
        self.findings = Findings()
        self.examples: dict[Value, Any] = {}  # Of the parameters, and of the integers that follow from them.
        self.bypassed: list[Op] = []  # Worked out again in other bits. One that nothing uses needs no check.
        self._lower_bounds: dict[Value, tuple[Op, int]] = {}  # The guard on each value, and the least that it allows.
        self._wanted: list[Affine] | None = None  # The guards that the proof under way relies on.

    def finish(self, terminator: Op) -> FunctionDefinition:
        while unused := [op for op in dict.fromkeys(self.bypassed) if op.operands and not op.result.users]:
            for op in unused:
                op.erase()
        return super().finish(terminator)

    def in_prologue(self, op: Op) -> None:
        if op.is_constant:
            self.examples[op.results[0]] = op.attrs[0]
            return
        examples = [*map(self.examples.get, op.operands)]
        if any(example is None for example in examples):
            return
        if isinstance(op, buffers.Extent | buffers.Stride):
            array: Any = examples[0]
            self.examples[op.result] = (array.shape if isinstance(op, buffers.Extent) else array.strides)[op.axis]
        elif isinstance(op, Folds):
            folded = op.fold(examples)
            self.examples[op.result] = self.examples.get(folded) if isinstance(folded, Value) else folded

    def shared(self, value: Value) -> None:
        if self.context.enabled("gvn") and type(value.type) is FloatType:  # Integers are shared in any case.
            self.context.fired("gvn", self.location, "computed-once")

    def _place(self, op: Pure) -> Scope:
        scope = super()._place(op)
        # Integers are left out of the trace: most of those that move are the compiler's own index arithmetic.
        if scope is not self.scopes[-1] and op.operands and type(op.results[0].type) is FloatType:
            left = self.scopes[self._depths[scope.block] + 1]
            if left.kind is Kind.LOOP:
                self.context.fired("licm", self.location, "invariant")
        return scope

    def example(self, form: Affine) -> int | None:
        total = form.constant
        for atom, scale in form.terms.items():
            example = self.examples.get(atom)
            if example is None:
                return None
            total += scale * example
        return total

    def ensures(self, *forms: Affine) -> bool:
        """Whether every form is non-negative, by proof or else by guards that the example passes."""
        open_goals = [form for form in forms if not self.proves(form)]
        if not (open_goals and self.speculate):
            return not open_goals
        outer, self._wanted = self._wanted, []
        proved = all(self.proves(form) for form in open_goals)
        wanted, self._wanted = self._wanted, outer
        for form in wanted if proved else ():
            self._guard_form("ge", form)
        return proved

    def _settles(self, form: Affine) -> bool:
        if self._wanted is None or (example := self.example(form)) is None or example < 0 or not self._fits(form):
            return False
        self._wanted.append(form)
        return True

    def decides(self, predicate: str, gap: Affine) -> bool | None:
        outer, self._wanted = self._wanted, None
        truth = super().decides(predicate, gap)
        self._wanted = outer
        return truth

    def _fits(self, form: Affine) -> bool:
        """Whether a guard can compute the form's terms without wrapping."""
        low, high = self.bounds(form - form.constant)
        return INT64[0] <= min(low, -form.constant) and max(high, -form.constant) <= INT64[1]

    def _guard_form(self, predicate: str, form: Affine) -> None:
        # Not through `compare`, which would lean on facts that hold only in the current scope.
        operands = self.index(form - form.constant), self.constant(-form.constant)
        ok = self.make(ints.Compare.create(operands, (i1,), (predicate,)))
        if self.recall((checks.Guard, ok)) is None:
            self.remember((checks.Guard, ok), ok, self.scopes[0])
            self.guard(ok)
            self.context.fired("guard-sizes", self.location, "bound")
            if predicate == "ge" and ok.constant is None:
                self._keep_stronger_bound(*operands)

    def _keep_stronger_bound(self, value: Value, least: Value) -> None:
        """The guard just made takes the place of a weaker one, since what stands between them may rely on that."""
        prologue = self.scopes[0].block
        new, old = prologue.terminator, self._lower_bounds.get(value)
        if old is None:
            self._lower_bounds[value] = new, least.constant
        elif least.constant > old[1]:
            build = Builder(prologue, old[0], new.location)
            test = ints.Compare("ge", value, build.constant(least.constant, value.type))
            old[0].set_operand(0, build.value(test))
            self._lower_bounds[value] = old[0], least.constant
            new.erase()

    def guard_small(self, value: Value) -> None:
        """Assume that an input is small, if its example is, so that arithmetic on it needs no overflow checks."""
        if self.context.enabled("guard-small") and -SMALL <= self.examples[value] < SMALL:
            if self.interval(value)[0] < -SMALL:
                self.guard(self.make(ints.Compare("ge", value, self.constant(-SMALL))))
            self.guard(self.make(ints.Compare("ge", self.constant(SMALL - 1), value)))

    def same(self, a: Index, b: Index) -> bool:
        """Whether two integers are equal, by proof or by a guard."""
        gap = self.difference(a, b)
        if not gap.terms:
            return gap.constant == 0
        if self.speculate and self.example(gap) == 0 and self._fits(gap):
            self._guard_form("eq", gap)
            return True
        return self.example(gap) in (None, 0) and self.ensures(gap, -gap)

    def pinned(self, value: Value) -> int | None:
        """An integer's value, fixed by a guard if need be. None if it does not follow from the arguments."""
        value = self.current(value)
        if value.constant is not None:
            return value.constant  # type: ignore[no-any-return]
        example: int | None = self.examples.get(value) if self.context.enabled("guard-values") else None
        if example is not None:
            self.guard(self.make(ints.Compare("eq", value, self.constant(example, value.type))))
        return example

    def decide(self, condition: Value) -> bool | None:
        """The truth of a condition, fixed by a guard if that is allowed and it follows from the arguments."""
        truth = self.pinned(condition) if self.speculate else condition.constant
        if truth is not None and condition.constant is None:
            self.context.fired("guard-sizes", self.location, "value")
        return None if truth is None else bool(truth)

    def decided(self, condition: Value) -> Value:
        """The condition, as a constant if `decide` settles it."""
        truth = self.decide(condition)
        return condition if truth is None else self.constant(truth, i1)

    def guards_against_failure(self, ok: Value) -> bool:
        """Make a guard of a loop's test on the arguments, as in `dt / dx`. The loop can then be reordered."""
        if not (self.speculate and any(scope.kind is Kind.LOOP for scope in self.scopes)):
            return False
        if self.recall((checks.Guard, ok)) is None and self._work_out(ok, {}) == 1:
            self.guard(ok)
            self.remember((checks.Guard, ok), ok, self.scopes[0])
            self.context.fired("guard-sizes", self.location, "value")
        return self.recall((checks.Guard, ok)) is not None

    def _work_out(self, value: Value, found: dict[Value, Any], depth: int = 0) -> Any:
        """Its example, or None. `found` has those that are worked out so far."""
        if value in self.examples or value in found:
            return found.get(value, self.examples.get(value))
        op = value.op
        if not (isinstance(op, Pure) and isinstance(op, Folds)) or isinstance(op, floats.Elementary) or depth > 16:
            return None
        examples = []
        for operand in op.operands:
            examples.append(self._work_out(operand, found, depth + 1))
            if type(examples[-1]) not in (int, float, bool):
                return None
        folded = op.fold(examples)
        found[value] = examples[op.operands.index(folded)] if isinstance(folded, Value) else folded
        return found[value]

    def least(self, a: Index, b: Index) -> Value:
        """The minimum, which is expected to be `a`."""
        gap = self.difference(b, a)
        return self.index(a) if not self.proves(-gap - 1) and self.ensures(gap) else self.minimum(a, b)

    def greatest(self, a: Index, b: Index) -> Value:
        """The maximum, which is expected to be `a`."""
        gap = self.difference(a, b)
        return self.index(a) if not self.proves(-gap - 1) and self.ensures(gap) else self.maximum(a, b)

    def within(self, form: Affine, low: int, high: int) -> bool:
        return self.ensures(form - low, -form + high)

    def exact_product(self, a: Value, b: Value) -> Value | None:
        """`a * b`, if it cannot overflow."""
        x, y = self.affine(a), self.affine(b)
        if not (x.terms and y.terms):
            return self.mul(a, b) if self.within(y * x.constant if y.terms else x * y.constant, *INT64) else None
        (small, _), (_, large) = sorted((max(map(abs, self.bounds(form))), index) for index, form in enumerate((x, y)))
        if small > 2 * SMALL:
            if not self.within((y, x)[large], -SMALL, SMALL):
                return None
            small = SMALL
        limit = (2**63 - 2**61) // max(small, 1)
        if not self.within((x, y)[large], -limit, limit):
            return None
        product = self.mul(a, b)
        if self.interval(product) == INT64:
            self.assume(self.affine(product) + limit * small)
            self.assume(ZERO + limit * small - self.affine(product))
        return product

    def _product_facts(self, product: Affine, a: Affine, b: Affine, lower: bool) -> Iterator[Affine]:
        if self.example(a) is not None:
            a, b = b, a
        budget, varying = self._budget, self.example(a) is None and self.example(b) is not None
        limit = self.extreme(a, lambda atom: atom not in self.examples, lower) if varying else None
        self._budget = budget
        if limit is not None:
            # `(m - 1) * n` stays `m * n - n`, so that it cancels against the other terms of a flat index.
            bound = b * limit.constant
            for atom, scale in limit.terms.items():
                if self.bounds(Affine({atom: 1}))[1] > 2 * SMALL or self.bounds(b)[1] > SMALL:
                    break
                bound = bound.plus(self.affine(self.mul(atom, self.index(b))), scale)
            else:
                yield product - bound if lower else bound - product
        yield product
