"""Instances that compiled code makes."""

from dataclasses import dataclass, field, replace

import numpy as np
from cases import case_of


class Welford:
    kind = "running"

    def __init__(self, start=0):
        self.n, self.mean = start, 0.0

    def add(self, x):
        self.n += 1
        self.mean += (x - self.mean) / self.n
        return self

    @property
    def double(self):
        return 2 * self.mean


@case_of(np.arange(3.0), np.zeros(0))
def accumulator_object(a):
    w = Welford()
    same = w
    for v in a:
        w.add(v)
    return same.n, w.double, w.kind, isinstance(w, Welford), w is same


@dataclass
class Particle:
    x: float
    v: float = 1.0
    path: list = field(default_factory=list)

    def __post_init__(self):
        self.x = abs(self.x)


@case_of(3, 0)
def dataclass_returned(n):
    p = Particle(-2.0)
    for _ in range(n):
        p.x += p.v
        p.path.append(p.x)
    return p


@case_of(3, 0)
def objects_made_in_a_loop(n):
    best = Particle(0.5)
    for i in range(n):
        p = Particle(i, v=2.0)
        if p.x > best.x:
            best = p
        p.v = 3.0
    return best.x, best.v


@case_of(3)
def list_of_objects(n):
    ps = [Particle(float(i)) for i in range(n)]
    for p in ps:
        p.x += 1
    return sum(p.x for p in ps)


@dataclass(frozen=True, slots=True)
class Dual:
    a: float
    b: float = 0.0

    def __mul__(self, o):
        if not isinstance(o, Dual):
            o = Dual(o)
        return Dual(self.a * o.a, self.a * o.b + self.b * o.a)

    __rmul__ = __mul__

    def __neg__(self):
        return Dual(-self.a, -self.b)

    def __lt__(self, o):
        return self.a < o.a

    def __getitem__(self, i):
        return self.b if i else self.a


@case_of((2.0, 3), (2.0, 0))
def dual_numbers(x, n):
    y = d = Dual(x, 1.0)
    for _ in range(n):
        y *= d
    return -(2 * y), y[1], d < y, f"{y}"


@case_of(0, 1, 2)
def object_errors(n):
    if n == 0:
        Dual(1.0).a = 2
    if n == 1:
        return Welford().nothing
    return Particle()


@case_of(3)
def strings_in_list(n):
    out = []
    for i in range(n):
        out.append("x" if i == 1 else str(i))
    return out, "1" in out, out[0] == "0", sorted(out)


@case_of(3)
def exceptions_in_list(n):
    errors = []
    for i in range(n):
        try:
            1 / (i - 1)
        except ZeroDivisionError as e:
            errors.append(e)
    return len(errors), str(errors[0])


class Stalled(RuntimeError):
    def __init__(self, last, *, steps=0):
        super().__init__(f"stalled at {last}")
        self.last, self.steps = last, steps


@case_of(2, 50, 7)
def fields_of_an_exception(n):
    try:
        if n < 10:
            raise Stalled(n / 2, steps=n)
    except Stalled as error:
        if n > 5:
            raise
        return error.last, error.steps, str(error), error.args


class Shifted(Welford):
    def __init__(self, shift):
        super().__init__()
        self.shift = shift

    def add(self, x):
        return super().add(x - self.shift)


@case_of(np.arange(3.0))
def methods_of_a_base_class(a):
    total = Shifted(1)
    for x in a:
        total.add(x)
    return total.mean, total.n


class Scale:
    def __init__(self, weight):
        self.weight, self.seen = weight, None

    def __call__(self, x):
        self.seen = x
        return x * self.weight

    def __len__(self):
        return len(self.weight) - 1


@case_of(np.arange(3.0), np.ones(1), np.zeros(0))
def callable_with_a_length(a):
    layer = Scale(a)
    for step in range(len(a) + 2):
        if step:
            layer.weight = layer.weight - layer.seen
        a = layer(a)
    return a, len(layer), bool(layer)


@dataclass(frozen=True)
class Settings:
    step: float = 0.1
    count: int = 2


@case_of((Settings(), 3))
def replaced_fields(settings, count):
    return replace(settings, count=count), replace(replace(settings), step=settings.step / 2).step
