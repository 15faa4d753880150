"""`np.random`. NumPy makes every draw, so the stream is the same as outside compiled code."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from burnish.ir import Value
from burnish.library.coercion import as_shape
from burnish.library.host_calls import delegate, parameter_names
from burnish.specialize import Specializer
from burnish.specialize.registry import MethodOf, primitive
from burnish.specialize.values import NONE, Abstract, Array, Constant, Scalar, is_tuple, tuple_of

DISTRIBUTIONS = """random uniform normal standard_normal exponential standard_exponential gamma standard_gamma beta
binomial negative_binomial poisson geometric lognormal laplace logistic gumbel rayleigh weibull pareto power chisquare
standard_t standard_cauchy triangular vonmises wald choice permutation multinomial dirichlet multivariate_normal"""


def _size(
    cx: Specializer, method: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
) -> Sequence[Value] | None:
    """The shape that a draw asks for. Knowing it lets the loops that use the result go without broadcasting."""
    named = dict(zip(parameter_names(method, len(arguments)), arguments)) | dict(keywords)
    size = tuple_of(arguments) if method.__name__ in ("rand", "randn") else named.get("size", NONE)
    return as_shape(cx, size) if is_tuple(size) or isinstance(size, Scalar) else None


def _shuffled(shuffle: Callable[[Any], None], array: Any) -> Any:
    array = array.copy()
    shuffle(array)
    return array


def _draw(
    cx: Specializer, method: Any, spare: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
) -> Abstract:
    """`spare` is a generator of the same class, whose state does not matter."""
    name, rehearsal = f"numpy.random.{method.__name__}", getattr(spare, method.__name__)
    if method.__name__ != "shuffle":
        shape = _size(cx, method, arguments, keywords)
        return delegate(cx, name, method, arguments, keywords, shape=shape, rehearsal=rehearsal)
    target = arguments[0] if len(arguments) == 1 and not keywords else None
    if not (isinstance(target, Array) and target.writeable):
        cx.refuse("`shuffle` is compiled only for one writeable array")
    shuffled = partial(_shuffled, method), partial(_shuffled, rehearsal)
    result = delegate(cx, name, shuffled[0], arguments, {}, shape=target.shape, rehearsal=shuffled[1])
    return cx.operate("setitem", target, cx.lift(...), result)


def _global_draw(name: str) -> Callable[..., Abstract]:
    def by_numpy(cx: Specializer, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
        return _draw(cx, getattr(np.random, name), np.random.RandomState(0), arguments, keywords)

    return by_numpy


def _generator_draw(name: str) -> Callable[..., Abstract]:
    def by_numpy(cx: Specializer, generator: Abstract, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
        if not isinstance(generator, Constant):
            cx.refuse("a generator that is not known at compile time cannot be compiled")
        return _draw(cx, getattr(generator.value, name), np.random.default_rng(0), arguments, keywords)

    return by_numpy


for _name in f"{DISTRIBUTIONS} shuffle seed rand randn randint random_sample".split():
    primitive(getattr(np.random, _name))(_global_draw(_name))
for _name in f"{DISTRIBUTIONS} shuffle integers".split():
    primitive(MethodOf(np.random.Generator, _name))(_generator_draw(_name))
