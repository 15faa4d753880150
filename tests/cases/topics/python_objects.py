"""Functions as values, enums, ranges and values of several types."""

# ruff: noqa: B007, B023, E721, E731, E741, SIM108, UP042

import enum
import functools
import operator
from collections import namedtuple
from typing import NamedTuple

import numpy as np
from cases import case_of


def grid(*shape):
    return np.arange(1.0, np.prod(shape) + 1.0).reshape(shape)


@case_of((3, 4.0), (np.float32(1), 2), (None, 1), ("a", 1))
def isinstance_dispatch(a, b):
    return (
        isinstance(a, (int, float)),
        isinstance(a, np.floating),
        type(a) is type(b),
        type(a) == int,
        callable(a),
        hasattr(a, "dtype"),
        type(a).__name__,
    )


@case_of(grid(4), grid(0))
def reduce_partial(a):
    double = functools.partial(operator.mul, 2)
    return functools.reduce(lambda x, y: x * y + 1, map(double, a))


def scaled(x, k, off=0):
    return x * k + off


HALVE = functools.partial(scaled, k=0.5)


@case_of(grid(3), 2)
def global_partial(x):
    return HALVE(x), HALVE(x, off=1), operator.itemgetter(1)((x, 2)), operator.attrgetter("real")(x)


class Color(enum.Enum):
    RED = 1
    BLUE = 2


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 5


@case_of((Level.LOW, grid(6)), (Level.HIGH, grid(6)))
def int_enum(l, a):
    return l + 1, a[l], l > 2, a * l, int(l), l == 1, bool(l)


@case_of(1, 2, 3)
def enum_lookup(n):
    return Color(n), sum(c.value for c in Color), Color["RED"]


@case_of((np.array([1.0]), 2.0), (np.array([-1.0]), 2.0))
def lambda_chosen_at_run_time(a, x):
    if a[0] > 0:
        f = lambda v: v * x
    else:
        f = lambda v: v - x
    return f(3.0)


Vec = namedtuple("Vec", "x y", defaults=[0.0])


@case_of(1.5)
def namedtuple_ops(x):
    v = Vec(x)
    w = Vec._make((1, 2))
    return v + w, v._replace(y=2), v._fields, len(v), v == (x, 0.0), v < w


class Scale:
    def __init__(self, k):
        self.k = k

    def __call__(self, x):
        return self.k * x

    def apply(self, x):
        return self.k + x


TRIPLE = Scale(3)


APPLY = TRIPLE.apply


@case_of(2.0)
def callable_object(x):
    return TRIPLE(x), APPLY(x), TRIPLE.apply(x)


@case_of((3, 10, 2), (10, 3, -3), (0, 0, 1))
def range_as_value(a, b, c):
    r = range(a, b, c)
    return len(r), 5 in r, r[::-1], r.start, bool(r), sum(reversed(r)), r == range(0), r[-1]


@case_of(3, 0)
def method_after_type_change(n):
    x = 1
    for _ in range(n):
        x = x * np.ones(2)
    y = 2
    for _ in range(n):
        y = y * 1j
    return y.conjugate(), y.real, np.sum(x), x.sum()


@case_of((3, 4), (0, 0))
def operator_module(a, b):
    return (
        operator.add(a, b),
        operator.neg(a),
        operator.truth(a),
        operator.index(a),
        operator.contains((1, 3), a),
        operator.concat((a,), (b,)),
        operator.inv(a),
    )


@case_of(4, 0, 1)
def type_cycles(n):
    x = None
    for i in range(n):
        x = 1 if x is None else 2.5 if isinstance(x, int) else (x, x) if isinstance(x, float) else None
    return x


def logged(f):
    @functools.wraps(f)
    def inner(*a, **k):
        return f(*a, **k) + 1

    return inner


@logged
@logged
def twice_wrapped(x, y=2):
    return x * y


@case_of(3)
def decorated_helper(n):
    @logged
    def local(v):
        return -v

    return twice_wrapped(n, y=4)


def varargs(first, *rest):
    return first if not rest else first + varargs(*rest)


@case_of(1)
def varargs_recursion(n):
    return varargs(n, 2.5, 3)


@case_of(grid(4))
def key_functions(a):
    return max(range(len(a)), key=a.__getitem__), min(a, key=lambda v: abs(v - 2.2)), sorted(a, key=operator.neg)[0]


class Config:
    SCALE = 2.0

    class Inner:
        K = 3

    @classmethod
    def scaled(cls, x):
        return cls.SCALE * x


@case_of(1.0)
def class_namespace(x):
    return Config.scaled(x) + Config.Inner.K


class Box(NamedTuple):
    lo: float
    hi: float = 1.0

    @property
    def width(self):
        return self.hi - self.lo

    def grown(self, k):
        return Box(self.lo - k, hi=self.hi + k)


@case_of(3, 0)
def namedtuple_methods(n):
    b = Box(0)
    for i in range(n):
        b = b.grown(0.5)
    return b, b.width, b._asdict()["lo"]


@case_of(3, 0)
def early_raise_then_use(n):
    x = np.ones(n) if n else None
    assert x is not None
    return np.stack((x, x)), x @ x


@case_of(3, 0)
def closure_carried(n):
    f = abs
    for i in range(n):
        f = lambda v: v + i
    return f(1)


class Mode(str, enum.Enum):
    A = "a"
    B = "b"


class Perm(enum.IntFlag):
    R = 1
    W = 2


@case_of((Mode.A, Perm.R), (Mode.B, Perm.R | Perm.W))
def enum_mixins(m, p):
    return m == "a", m is Mode.B, m in (Mode.A,), bool(p & Perm.W), p == 1, m != 3
