"""Random stencils: short loop nests and array statements that stay in range and nearly, but not quite, depend.

Most of a general program is declined for some plain reason. Here the dependence tests are what decides.
"""

import numpy as np
from fuzz.programs import Parameter, Program, Statement, Writer

MARGIN = 3  # Loops and slices keep this far from the ends, so that a subscript can be moved.


def generate(seed):
    return _Kernel(seed).program()


class _Kernel(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.dims = self.pick(["n", "n", "nm", "nm", "nn", "nm3"])
        self.dtype = self.pick(["f8", "f8", "f4", "i8", "i8", "i4", "u1"])
        self.arrays = self.pick(["a", "ab", "ab", "abc"])
        self.shifty = self.pick([0.1, 0.3, 0.6])
        self.values, self.work = [], {("", self.dims)}

    def program(self):
        layout = self.pick("CCCCFP")
        parameters = tuple(Parameter(name, self.dtype, self.dims, layout) for name in self.arrays)
        start = Statement(f"s = t = np.{np.dtype(self.dtype).name}(1)"), Statement("at = 0")
        if self.chance(0.55):
            body = self.loops({})
        else:
            body = tuple(self.array_statement({}) for _ in range(self.random.randint(1, 4)))
        results = ("s", "t", "at", *(name for name in self.values if self.chance(0.5)))
        return Program(self.seed, parameters, (*start, *body), results, frozenset(self.work))

    def shift(self):
        return self.pick([-3, -2, -1, -1, 1, 1, 2, 3]) if self.chance(self.shifty) else 0

    def subscript(self, axis, counters):
        """`counters` has the name of the loop over each axis, where there is one."""
        dim = self.dims[axis]
        if axis not in counters or self.random.random() < 0.2 * self.shifty:
            return self.pick(
                ["0", "1", "2", "-1", f"{dim} // 2", "k", "k % 2", "(k + 1) % 2", *counters.values()][
                    : 5 + self.seed % 9
                ]
            )
        i, shift = counters[axis], self.shift() * (dim != "3")
        if self.random.random() < 0.3 * self.shifty:
            twin = counters.get(1 - axis, i) if self.dims == "nn" else i
            return self.pick([f"{dim} - 1 - {i}", f"{i} // 2", f"{i} + k", f"({i} + 1) % {dim}", twin, twin])
        return f"{i} + {shift}" if shift else i

    def item(self, counters):
        return (
            f"{self.pick(self.arrays)}[{', '.join(self.subscript(axis, counters) for axis in range(len(self.dims)))}]"
        )

    def combined(self, leaf):
        operators = "++-*" if self.dtype[0] == "f" else "++-^"
        return self.pick([f"{leaf()} + 1", *[f"{leaf()} {self.pick(operators)} {leaf()}"] * 3])

    def loops(self, counters):
        free = [axis for axis in range(len(self.dims)) if axis not in counters]
        axis = self.pick(free + free[:1])
        dim, inner = self.dims[axis], {**counters, axis: "ijl"[axis]}
        ranges = [f"{MARGIN}, {dim} - {MARGIN}"] * 6 + [f"{dim} - {MARGIN} - 1, {MARGIN}, -1"]
        ranges += [f"{MARGIN}, {dim} - {MARGIN}, 2", *[f"{MARGIN}, i"] * (self.dims == "nn" and 0 in counters) * 3]
        self.work.add(("".join(self.dims[each] for each in inner), ""))
        body = [self.statement(inner) for _ in range(self.pick([0, 0, 1] if len(free) > 1 else [1, 1, 2, 3]))]
        if len(free) > 1:
            nested = self.loops(inner) if self.chance(0.7) else [self.array_statement(inner) for _ in "12"]
            at = self.random.randint(0, len(body))
            body[at:at] = nested
        return (Statement(f"for {inner[axis]} in range({'3' if dim == '3' else self.pick(ranges)}):", tuple(body)),)

    def statement(self, counters):
        def leaf():
            return self.pick("st") if self.chance(0.05) else self.item(counters)

        roll, name = self.random.random(), self.pick("st")
        if roll < 0.2:
            arms = [(self.statement(counters),) for _ in range(self.pick([1, 1, 2]))]
            return Statement(f"if {leaf()} {self.pick(['<', '>='])} {self.pick([leaf(), '2'])}:", *arms)
        if roll < 0.27:
            item, where = leaf(), Statement(f"at = {list(counters.values())[-1]}")
            return Statement(f"if {item} {self.pick(['<', '>', '<=', '>='])} s:", (Statement(f"s = {item}"), where))
        if roll < 0.4:
            return Statement(
                self.pick([f"{name} += {leaf()}", f"{name} = {leaf()}", f"{name} = max({name}, {leaf()})"])
            )
        return Statement(f"{self.item(counters)} {self.pick(['=', '=', '+='])} {self.combined(leaf)}")

    def window(self, counters):
        """Every window under the same counters has the same shape."""
        keys = []
        for axis, dim in enumerate(self.dims):
            shift, flip = self.shift(), self.random.random() < 0.1 * self.shifty
            if axis in counters:
                keys.append(self.subscript(axis, counters))
            elif (axis and self.seed % 3) or dim == "3":
                keys.append("::-1" if flip else ":")
            else:
                keys.append(f"{-MARGIN - 1}:{MARGIN - 1}:-1" if flip else f"{MARGIN + shift}:{shift - MARGIN or ''}")
        return f"{self.pick(self.arrays)}[{', '.join(keys)}]"

    def array_statement(self, counters):
        def leaf():
            named = self.values and not counters and self.chance(0.4)
            text, roll = self.pick(self.values) if named else self.window(counters), self.random.random()
            if roll < 0.25:
                axis = self.pick([0, -1, -1, None])
                return f"({text} - ({text}.max(axis={axis}, keepdims=True) + 0))"
            return f"{text}[::-1]" if roll < 0.25 + 0.1 * self.shifty else text

        self.work.add(("".join(self.dims[axis] for axis in counters), self.dims[len(counters) :]))
        value, roll = self.combined(leaf), self.random.random()
        if roll < 0.35 and not counters:
            self.values.append(f"u{len(self.values)}")
            return Statement(f"{self.values[-1]} = {value}")
        if roll < 0.5 and self.values and not counters:
            return Statement(f"{self.pick(self.values)} += {value}")
        return Statement(f"{self.window(counters)} {self.pick(['=', '=', '+='])} {value}")
