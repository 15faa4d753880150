"""Run untyped functions on abstract values, and so build one typed function with every call inlined."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from types import FunctionType
from typing import Any

from burnish import boundary
from burnish.dialects import flow, ints, py
from burnish.dialects.core import Const, Undefined
from burnish.frontend import Routine, is_library
from burnish.ir import Block, Location, Op, Value, i1
from burnish.specialize import assigning, attributes, guessing, joins, layers, narrowing, resuming, storage
from burnish.specialize.calls import Calls, keywords_in
from burnish.specialize.control import Diverges, Guess
from burnish.specialize.families import Site
from burnish.specialize.limits import MAX_STEPS, check_items, too_many_steps
from burnish.specialize.protocols import MAX_COLLECTED
from burnish.specialize.unrolling import most_unrolled
from burnish.specialize.values import (
    NONE,
    POISON,
    QUIET_ERRSTATE,
    UNBOUND,
    Abstract,
    Array,
    Boxed,
    Cell,
    Closure,
    Constant,
    Consumer,
    Contents,
    DType,
    Exit,
    Iterator,
    ParallelRange,
    Record,
    Scalar,
    Tracked,
    Union,
    python_bool,
    tuple_of,
)
from burnish.trace import Reason

RESTARTS_BEFORE_GUESSING = 2  # Of which containers need the heap. Each would otherwise cost a restart of its own.


class Frame:
    def __init__(
        self,
        routine: Routine,
        home: FunctionType,
        cells: dict[str, Cell],
        caller: Location | None,
        consumer: Consumer | None,
        outer: Frame,
        block: Block,
    ) -> None:
        self.routine = routine
        self.outer = outer
        self.block = block  # In which the call was made.
        self.closures: dict[Op, Closure] = {}
        self.place = routine.location  # Of the op that is being run.
        self.home = home  # The real function whose globals and closure this code sees.
        self.cells = cells
        self.caller = caller
        self.consumer = consumer  # For a generator.
        self.in_library = is_library(home)
        self.values: dict[Value, Abstract] = {}
        self.widened: dict[Value, joins.Moulds] = {}  # Saves an inner loop from finding them again.
        self.narrowed: list[tuple[Value, Union]] = []  # The unions that a test has ruled some types out of for now.

    def forget_narrowing(self, kept: int) -> None:
        while len(self.narrowed) > kept:
            name, self.values[name] = self.narrowed.pop()


NO_FRAME = object.__new__(Frame)


class Interpreter(Calls):
    frame: Frame
    assigned_outside: Sequence[tuple[assigning.Place, Cell]] = ()
    is_helper = False  # Whether this is not the user's function, but library code that it calls.
    reach: Callable[[Op], None] | None = None  # It is told of each op of the current frame that is about to run.

    def run(
        self,
        routine: Routine,
        home: FunctionType,
        cells: dict[str, Cell],
        arguments: Sequence[Abstract],
        consumer: Consumer | None = None,
    ) -> Abstract:
        outer, location = self.frame, self.location
        if outer is NO_FRAME and not (self.stack or self.is_helper) and self.findings.assigned_outside:
            assigning.make_variables(self)
        own = {name: self.new_variable(name) for name in routine.scope.own_cells}
        caller = None if outer is NO_FRAME and not self.is_helper else location
        self.frame = Frame(routine, home, cells | own, caller, consumer, outer, self.scopes[-1].block)
        self.stack.append(routine)
        for parameter, value in () if self.frame.in_library else zip(routine.function.parameters, arguments):
            if type(value) is Iterator:
                resuming.note_uses(self, parameter, value)
        try:
            result = self.run_block(routine.function.entry, arguments)[0]
            if result is POISON:
                raise Diverges
            return result
        finally:
            self.stack.pop()
            self.frame, self.location = outer, location

    def run_block(self, block: Block, arguments: Sequence[Abstract]) -> list[Abstract]:
        frame = self.frame
        values = frame.values
        values.update(zip(block.arguments, arguments))
        hidden = frame.in_library and frame.caller is not None  # An error in the library is placed at its caller.
        last = block.terminator
        narrowed, findings, caller, reach = len(frame.narrowed), self.findings, frame.caller, self.reach
        value_of, op = values.__getitem__, block.first
        try:
            while op is not None:
                place = op.location
                if not hidden:
                    self.location = Location(*place[:5], caller) if caller else place
                if op is last:
                    break
                frame.place = place
                findings.steps += 1
                if findings.steps > MAX_STEPS:
                    too_many_steps(self.location)
                if reach:
                    reach(op)
                result = _HANDLERS[type(op)](self, op, *map(value_of, op.operands))
                if op.result_count == 1:
                    values[op.results[0]] = result
                    if type(result) is Record and not hidden:
                        check_items(result, self.location)
                elif op.results:
                    values.update(zip(op.results, result))
                op = op.next
            return [*map(value_of, last.operands)]
        finally:
            if len(frame.narrowed) > narrowed:
                frame.forget_narrowing(narrowed)

    def site(self, *tags: Hashable) -> Site:
        return self._site_in(self.frame, tags)

    def users_site(self, *tags: Hashable) -> Site:
        frame = self.frame
        while frame is not NO_FRAME and frame.in_library:
            frame = frame.outer
        return self._site_in(frame, tags)

    def _site_in(self, frame: Frame, tags: Sequence[Hashable]) -> Site:
        places = []
        while frame is not NO_FRAME:
            places.append(frame.place)
            frame = frame.outer
        return (*tags, *places)

    def note(self, keyword: str, how: str) -> None:
        if not self.frame.in_library and self.context.enabled(keyword):
            super().note(keyword, how)

    def decline(self, keyword: str, code: str, reason: str | Reason) -> None:
        if not self.frame.in_library and self.context.enabled(keyword):
            self.context.declined(keyword, self.location, code, reason)

    # Variables.

    def new_variable(self, name: str) -> Cell:
        """One that nested functions can see."""
        cell = Contents(self.site(name))
        on_heap = cell.site in self.findings.on_heap
        self.state[cell] = Boxed(storage.filled(self, cell.site, [UNBOUND])) if on_heap else UNBOUND
        return cell

    def variable(self, cell: Cell) -> Abstract:
        value = self.state[cell]
        return storage.load(self, value.box, 0) if isinstance(value, Boxed) else value

    def bound(self, value: Abstract, error: type[Exception], message: str) -> Abstract:
        if value is UNBOUND or (isinstance(value, Union) and UNBOUND in value.options):
            return self.cases(value, lambda option: self.fail(error, message) if option is UNBOUND else option)
        return value

    def on_bound(self, op: py.Bound | py.LoadCell, value: Abstract) -> Abstract:
        message = f"cannot access local variable '{op.variable}' where it is not associated with a value"
        return self.bound(value, UnboundLocalError, message)

    def on_global(self, op: py.Global) -> Abstract:
        value = self.look_up_global(self.frame.home.__globals__, op.variable)
        return self.bound(value, NameError, f"name '{op.variable}' is not defined")

    def on_load_cell(self, op: py.LoadCell) -> Abstract:
        name, frame = op.variable, self.frame
        if name in frame.routine.scope.own_cells:
            return self.on_bound(op, self.variable(frame.cells[name]))
        if name in frame.cells:
            value = self.variable(frame.cells[name])
        else:
            place = self._outer_cell(name)
            content = assigning.content_of(place)
            value = self.lift(content) if frame.in_library else self.outside(place, content)
        return self.bound(value, NameError, f"cannot access free variable '{name}' before it has a value")

    def _outer_cell(self, name: str) -> boundary.Cell:
        home = self.frame.home
        return boundary.Cell((home.__closure__ or ())[home.__code__.co_freevars.index(name)])

    def outside(self, source: boundary.Source, value: Any) -> Abstract:
        for place, cell in self.assigned_outside:
            if self.is_same_source(place, source):
                return self.variable(cell)
        return super().outside(source, value)

    def on_store_global(self, op: py.StoreGlobal, value: Abstract) -> None:
        assigning.assign(self, boundary.Entry(self.frame.home.__globals__, op.variable), op.variable, value)

    def on_store_cell(self, op: py.StoreCell, value: Abstract) -> None:
        if op.variable in self.frame.cells:
            self.set_variable(self.frame.cells[op.variable], value)
        else:
            assigning.assign(self, self._outer_cell(op.variable), op.variable, value)

    def set_variable(self, cell: Cell, value: Abstract) -> None:
        if isinstance(held := self.state[cell], Boxed):
            storage.store(self, held.box, 0, value)
        else:
            self.state[cell] = value

    def on_import(self, op: py.Import) -> Abstract:
        if op.module not in sys.modules and op.module.partition(".")[0] not in ("numpy", "math", "cmath"):
            self.refuse(f"importing `{op.module}` for the first time cannot be compiled", "import it at the top")
        return Constant(sys.modules.get(op.module) or importlib.import_module(op.module))

    # Expressions.

    def on_operator(self, op: py.Operator, *operands: Abstract) -> Abstract:
        result = self.operate(op.function, *operands)
        if len(operands) == 2 and _is_known(result) and all(map(_is_known, operands)):
            self.note("fold", "constant-operands")
        return result

    def on_get_attribute(self, op: py.GetAttribute, value: Abstract) -> Abstract:
        return self.attribute_of_any(value, op.attribute_name)

    def on_set_attribute(self, op: py.SetAttribute, target: Abstract, value: Abstract) -> None:
        self.cases(target, lambda option: attributes.assign(self, option, op.attribute_name, value))

    def on_display(self, op: py.Display, *items: Abstract) -> Abstract:
        findings = self.findings
        is_late = findings.restarts >= RESTARTS_BEFORE_GUESSING and findings.may_guess and not self.frame.in_library
        if is_late and op.kind in ("list", "dict") and guessing.grows_in_loop(op):
            findings.on_heap.add(self.site(list if op.kind == "list" else dict))
            findings.has_guessed = True
        if op.kind in ("dict", "set") or (op.starred and (op.kind == "list" or not self.frame.in_library)):
            from burnish.specialize import displays

            return displays.make(self, op, items)
        if op.starred:
            groups = [self.items(item) if index in op.starred else [item] for index, item in enumerate(items)]
            items = tuple(item for group in groups for item in group)
        return self.new_list(items) if op.kind == "list" else Record(tuple if op.kind == "tuple" else slice, items)

    def on_format(self, op: py.Format, *values: Abstract) -> Abstract:
        return self.call(Constant(str.format), [Constant(op.template), *values])

    def on_unpack(self, op: py.Unpack, value: Abstract) -> Sequence[Abstract]:
        unpacked = self.cases(value, lambda option: tuple_of(self.unpack(option, len(op.results), op.star)))
        assert isinstance(unpacked, Record)
        return unpacked.items

    def on_call(self, op: py.Call, callee: Abstract, *values: Abstract) -> Abstract:
        result = self._spread_call(op, callee, values[0]) if op.names == ("*",) else NONE
        result = self._listed_call(op, callee, values) if result is NONE else result
        if type(result) is Iterator and not self.frame.in_library:
            resuming.note_uses(self, op.result, result)
        return result

    def _spread_call(self, op: py.Call, callee: Abstract, items: Abstract) -> Abstract:
        """`callee(*items)` for any number of them, or `NONE` if they are to be listed."""
        if self.frame.in_library or isinstance(items, Record | Tracked) or not isinstance(callee, Constant):
            return NONE
        is_unpacked = all(type(user) is py.Unpack for user in op.result.users)
        return self.call(Constant("<spread>"), [callee, items, self.lift(is_unpacked)])

    def _listed_call(self, op: py.Call, callee: Abstract, values: Sequence[Abstract]) -> Abstract:
        arguments: list[Abstract] = []
        keywords: dict[str, Abstract] = {}
        for name, value in zip(op.names, values):
            if name in ("", "*"):
                arguments += self.items(value) if name else [value]
                continue
            for keyword, item in (keywords_in(self, value) if name == "**" else {name: value}).items():
                if keyword in keywords:
                    self.fail(TypeError, f"got multiple values for keyword argument '{keyword}'")
                keywords[keyword] = item
        return self.call(callee, arguments, keywords)

    def on_make_function(self, op: py.MakeFunction, *defaults: Abstract) -> Abstract:
        routine = self.frame.routine.nested[op.position]
        spec = routine.arguments
        positional = [*spec.posonlyargs, *spec.args]
        named = positional[len(positional) - len(spec.defaults) :]
        named += [argument for argument, default in zip(spec.kwonlyargs, spec.kw_defaults) if default]
        given = {argument.arg: default for argument, default in zip(named, defaults)}
        if given:
            return Closure(self.scopes[-1].block, routine, self.frame.home, self.frame.cells, given)
        if op not in self.frame.closures:  # It holds nothing of this branch or loop, and so may leave it.
            self.frame.closures[op] = Closure(self.frame.block, routine, self.frame.home, self.frame.cells, given)
        return self.frame.closures[op]

    def on_yield(self, op: py.Yield, value: Abstract) -> Abstract:
        assert self.frame.consumer is not None
        suspended, location = self.stack.pop(), self.location
        try:
            return python_bool(self.frame.consumer(value))
        finally:
            self.stack.append(suspended)
            self.location = location

    def on_raise(self, op: py.Raise, exception: Abstract) -> None:
        self.cases(exception, self.throw)

    def on_attempt(self, op: py.Attempt) -> Sequence[Abstract]:
        from burnish.specialize.catching import attempt

        failed, exception, results = attempt(self, lambda: tuple_of(self.run_block(op.body, ())))
        given = results.items if isinstance(results, Record) else [POISON] * (len(op.results) - 2)
        return [python_bool(failed), exception, *given]

    def on_catches(self, op: py.Catches, exception: Abstract, classes: Abstract) -> Abstract:
        from burnish.specialize.catching import catches

        return catches(self, exception, classes)

    def on_iterable(self, op: py.Iterable, value: Abstract) -> Abstract:
        from burnish.specialize.catching import harmless_iterable

        return self.cases(value, partial(harmless_iterable, self))

    def on_enter(self, op: py.Enter, manager: Abstract) -> Abstract:
        if not (isinstance(manager, Constant) and manager.value is QUIET_ERRSTATE):
            self.refuse("`with` can be compiled only for `np.errstate`")
        return NONE

    def on_refused(self, op: py.Refused) -> None:
        self.refuse(f"{op.what} cannot be compiled")

    # Control flow. Its selectors are kept as unions of labels, so a way out that is dead is known to be.

    def on_constant(self, op: Const) -> Abstract:
        return self.lift(bool(op.value)) if op.result.type is i1 else Constant(Exit(op.value))

    def on_compare(self, op: ints.Compare, selector: Abstract, label: Abstract) -> Abstract:
        assert isinstance(label, Constant)
        if selector is POISON:
            raise Diverges
        labels = [option.value for option in self.options(selector) if isinstance(option, Constant)]
        if isinstance(selector, Union) and label.value in labels:
            return python_bool(self.compare("eq", selector.tag, labels.index(label.value)))
        return self.lift(label.value in labels)

    def on_if(self, op: flow.If, condition: Abstract) -> Sequence[Abstract]:
        assert isinstance(condition, Scalar)
        written = type(op.condition_value.op) is py.Truth and not self.frame.in_library
        if written and condition.value.constant is not None:
            self.note("fold", "known-condition")
        frame, left, narrows = self.frame, [], written or type(op.condition_value.op) is py.Catches
        unions = narrowing.tested_unions(op.condition_value, frame.values) if narrows else {}

        def narrow(truth: bool) -> None:
            for name, union in unions.items():
                frame.narrowed.append((name, union))
                frame.values[name] = narrowing.narrowed(self, union, condition.value, truth)

        def arm(block: Block, truth: bool) -> Abstract:
            before = len(frame.narrowed)
            try:
                narrow(truth)
                results = tuple_of(self.run_block(block, ()))
            finally:
                frame.forget_narrowing(before)
            left.append(truth)
            return results

        arms = partial(arm, op.if_true, True), partial(arm, op.if_false, False)
        results = self.branch(condition.value, *arms, may_pin=written)
        if len(set(left)) == 1 and condition.value.constant is None:  # The other way raises.
            narrow(left[0])
        if not isinstance(results, Record):
            raise Diverges
        return results.items

    def on_loop(self, op: flow.Loop, *operands: Abstract) -> Sequence[Abstract]:
        frame, count = self.frame, len(op.results)
        cells = [self.new_cell(value) for value in operands[len(operands) - count :]]
        unread = [cell for cell, argument in zip(cells, op.carried) if not argument.users]

        def body(*item: Abstract) -> Value:
            outer, self.frame = self.frame, frame  # A generator's frame may be the current one.
            try:
                go_on, *following = self.run_block(op.body, [*item, *(self.state[cell] for cell in cells)])
            finally:
                self.frame = outer
            self.state.update(zip(cells, following))
            assert isinstance(go_on, Scalar)
            return go_on.value

        def repeat(bounds: tuple[Value, Value] | None, step: Callable[[Value], Value]) -> None:
            carried = {
                cell: frame.widened.get(argument, ())
                for cell, argument, following in zip(cells, op.carried, op.following)
                if not (type(self.state[cell]) is Array and _is_update_of(following, argument))
            }
            independent = bool(bounds) and type(operands[0]) is ParallelRange
            unknown = {cell: at for at, cell in enumerate(cells) if carried.get(cell) == () and cell not in unread}
            if self.holds_signals and not frame.in_library:
                step = partial(self._step_with_signals, op, independent, step)
            self.loop(bounds, step, carried, unread, independent, self._guesses(frame, op, unknown))
            frame.widened |= {
                name: carried[cell]
                for cell, name in zip(cells, op.carried)
                if cell in carried and joins.is_plain(carried[cell])
            }

        def iterate(iterable: Abstract) -> Abstract:
            if not (frame.consumer or self.collecting) and layers.in_one_loop(self, iterable, body, repeat):
                return NONE
            limit = most_unrolled(op) if self.context.enabled("unroll") and type(iterable) is not ParallelRange else 1
            self.iterate(iterable, body, repeat, MAX_COLLECTED if frame.consumer and self.collecting else limit)
            return NONE

        if isinstance(op, py.For):
            self.cases(operands[0], iterate)
        else:
            repeat(None, lambda _: body())
        return [self.state.pop(cell) for cell in cells]

    def _step_with_signals(
        self, loop: flow.Loop, independent: bool, step: Callable[[Value], Value], index: Value
    ) -> Value:
        from burnish.specialize import interrupts

        interrupts.begin_iteration(self, loop, independent)
        return step(index)

    def _guesses(self, frame: Frame, loop: flow.Loop, positions: dict[Cell, int]) -> dict[Cell, Guess]:
        def holds(position: int, dtype: DType) -> bool:
            if not (held := guessing.took_dtype(loop, position, dtype, frame.values)):
                frame.widened.clear()  # The inner loops have seen the wrong type.
            return held

        guesses = {}
        for cell, position in positions.items() if self.findings.may_guess and not frame.in_library else ():
            if (dtype := guessing.accumulated_dtype(loop, position, frame.values)) is not None:
                guesses[cell] = Guess((joins.ScalarMould(dtype, False),), partial(holds, position, dtype))
                self.findings.has_guessed = True
        return guesses


_UPDATES = ("iadd", "isub", "imul", "itruediv", "ifloordiv", "imod", "ipow", "iand", "ior", "ixor")


def _is_update_of(value: Value, first: Value) -> bool:
    """Whether only `+=` and its kin lead from one to the other. An array then stays the same object."""
    while value is not first:
        op = value.op
        if isinstance(op, flow.If):
            return all(_is_update_of(arm.entry.terminator.operands[value.index], first) for arm in op.regions)
        if isinstance(op, flow.Loop) and _is_update_of(op.following[value.index], op.carried[value.index]):
            value = op.initial[value.index]
        elif isinstance(op, py.Operator) and op.function in _UPDATES:
            value = op.operands[0]
        else:
            return False
    return True


def _is_known(value: Abstract) -> bool:
    return type(value) is Scalar and value.value.constant is not None


_HANDLERS: dict[type[Op], Callable[..., Any]] = {
    py.Literal: lambda self, op: self.lift(op.value),
    py.Unbound: lambda self, op: UNBOUND,
    py.Truth: lambda self, op, value: python_bool(self.truth(value)),
    py.Bound: Interpreter.on_bound,
    py.Global: Interpreter.on_global,
    py.LoadCell: Interpreter.on_load_cell,
    py.StoreCell: Interpreter.on_store_cell,
    py.StoreGlobal: Interpreter.on_store_global,
    py.Import: Interpreter.on_import,
    py.Operator: Interpreter.on_operator,
    py.GetAttribute: Interpreter.on_get_attribute,
    py.SetAttribute: Interpreter.on_set_attribute,
    py.Display: Interpreter.on_display,
    py.Format: Interpreter.on_format,
    py.Unpack: Interpreter.on_unpack,
    py.Call: Interpreter.on_call,
    py.Construct: lambda self, op, *arguments: self.call(Constant(f"<{op.step}>"), arguments),
    py.MakeFunction: Interpreter.on_make_function,
    py.Yield: Interpreter.on_yield,
    py.Raise: Interpreter.on_raise,
    py.Attempt: Interpreter.on_attempt,
    py.Catches: Interpreter.on_catches,
    py.Iterable: Interpreter.on_iterable,
    py.Enter: Interpreter.on_enter,
    py.Refused: Interpreter.on_refused,
    py.For: Interpreter.on_loop,
    flow.While: Interpreter.on_loop,
    flow.If: Interpreter.on_if,
    Const: Interpreter.on_constant,
    Undefined: lambda self, op: POISON,
    ints.Compare: Interpreter.on_compare,
}
