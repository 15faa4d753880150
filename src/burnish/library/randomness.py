"""`np.random`, `Generator` and `RandomState`, with the same stream as outside compiled code.

A draw of one number works on the generator's own state, with no call into Python. NumPy makes the others.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np

from burnish.ir import Block, Value
from burnish.library import generator_draws, legacy_draws
from burnish.library.coercion import as_array, as_shape, is_sequence
from burnish.library.generator_states import Unreachable, is_free
from burnish.library.host_calls import delegate, parameter_names
from burnish.passes.simplifier import Kind
from burnish.specialize import Specializer, handles
from burnish.specialize.control import Diverges
from burnish.specialize.numbers import cast
from burnish.specialize.registry import MethodOf, primitive
from burnish.specialize.values import FLOAT, INT, NONE, Abstract, Array, Scalar, is_none, is_tuple, tuple_of

DISTRIBUTIONS = """random uniform normal standard_normal exponential standard_exponential gamma standard_gamma beta
binomial negative_binomial poisson geometric lognormal laplace logistic gumbel rayleigh weibull pareto power chisquare
standard_t standard_cauchy triangular vonmises wald choice permutation multinomial dirichlet multivariate_normal f zipf
hypergeometric logseries noncentral_chisquare noncentral_f shuffle"""
LEGACY = "seed rand randn randint random_sample"

Keywords = Mapping[str, Abstract]


def _draw(
    cx: Specializer, generator: Abstract, name: str, arguments: Sequence[Abstract], keywords: Keywords
) -> Abstract:
    result = _in_place(cx, generator, name, arguments, keywords) or _by_numpy(cx, generator, name, arguments, keywords)
    handles.keep_alive(cx, generator)
    return result


def _in_place(
    cx: Specializer, generator: Abstract, name: str, arguments: Sequence[Abstract], keywords: Keywords
) -> Abstract | None:
    """The draw, if it is of one number and there is a formula for it."""
    formula = getattr(generator_draws if generator.python_type is np.random.Generator else legacy_draws, name, None)
    if formula is None or not cx.context.target.numpy:
        return None
    signature = inspect.signature(formula)
    keywords = {key: value for key, value in keywords.items() if not (key == "size" and is_none(value))}
    try:
        given = signature.bind(generator, *arguments, **keywords).arguments
    except TypeError:
        return None
    parameters = {
        key: _parameter(cx, given.get(key) or cx.lift(each.default), each.annotation)
        for key, each in list(signature.parameters.items())[1:]
    }
    if None in parameters.values():
        return None
    kind = get_args(get_args(signature.return_annotation)[1])[1]
    if isinstance(items := parameters.get("a"), Array):
        kind = items.dtype.type

    def draw() -> Abstract:
        valid, quick = cx.items(cx.result_of(formula, generator, **parameters))
        ready = cx.both(cx.truth(valid), cx.truth(is_free(cx, generator)))
        method = partial(_call_method, name, tuple(parameters))
        values = [generator, *(value or NONE for value in parameters.values())]
        slow = partial(handles.ask, cx, f"numpy.random.{name}", method, values, int if kind is Any else kind)
        return cx.branch(ready, lambda: cx.call(quick, ()), slow)

    return draw() if _is_reachable(cx, (formula, generator.python_type), draw) else None


def _call_method(name: str, keywords: Sequence[str], generator: Any, *values: Any) -> Any:
    return getattr(generator, name)(**dict(zip(keywords, values)))


def _parameter(cx: Specializer, value: Abstract, annotation: Any) -> Abstract | None:
    """The value as a formula takes it, or None if that takes nothing of the kind."""
    is_choice = annotation is generator_draws.Items
    if is_choice and (is_sequence(value) or isinstance(value, Array)):
        items = as_array(cx, value)
        return items if items.rank == 1 and items.dtype.kind != "c" else None
    if is_none(value):
        return value if type(None) in get_args(annotation) else None
    if not isinstance(value, Scalar):
        return None
    if annotation is bool:
        return value if value.python_type is bool else None
    if annotation is generator_draws.Real:
        return cast(cx, value, FLOAT) if value.dtype.kind in "iuf" else None
    return cast(cx, value, INT, python=True) if value.dtype.kind in "iu" and value.dtype != np.uint64 else None


_reachable: dict[object, bool] = {}


def _is_reachable(cx: Specializer, key: object, draw: Callable[[], Abstract]) -> bool:
    """Whether all that a draw needs of NumPy's insides is there. The first time, that is found by trying."""
    if key not in _reachable:
        undo = cx.checkpoint()
        try:
            with cx.inside(Block(), Kind.BRANCH):
                draw()
        except Unreachable:
            _reachable[key] = False
        except Diverges:
            pass
        undo()
    return _reachable.get(key, True)


def _size(cx: Specializer, method: Any, arguments: Sequence[Abstract], keywords: Keywords) -> Sequence[Value] | None:
    """The shape that a draw asks for. Knowing it lets the loops that use the result go without broadcasting."""
    named = dict(zip(parameter_names(method, len(arguments)), arguments)) | dict(keywords)
    size = tuple_of(arguments) if method.__name__ in ("rand", "randn") else named.get("size", NONE)
    return as_shape(cx, size) if is_tuple(size) or isinstance(size, Scalar) else None


def _at_address(name: str, find: Callable[[int], Any], model: Any) -> Callable[..., Any]:
    """A method, as a function that first takes the address of its generator. `shuffle` works on a copy."""

    def function(address: int, /, *arguments: Any, **keywords: Any) -> Any:
        method = getattr(find(address), name)
        if name != "shuffle":
            return method(*arguments, **keywords)
        method(array := arguments[0].copy(), *arguments[1:], **keywords)
        return array

    first = inspect.Parameter("address", inspect.Parameter.POSITIONAL_ONLY)
    vars(function)["__signature__"] = inspect.Signature([first, *inspect.signature(model).parameters.values()])
    return function


def _by_numpy(
    cx: Specializer, generator: Abstract, name: str, arguments: Sequence[Abstract], keywords: Keywords
) -> Abstract:
    spare = generator.python_type(np.random.MT19937(0))
    model = getattr(spare, name)
    function, rehearsal = (_at_address(name, find, model) for find in (handles.object_at, lambda _: spare))
    given = [Scalar(INT, (handles.address_of(generator),), True), *arguments]
    run = partial(delegate, cx, f"numpy.random.{name}", function, given, keywords, rehearsal=rehearsal)
    if "out" in keywords:
        cx.refuse("a draw with `out` cannot be compiled", "assign the result with `out[...] =`")
    if name != "shuffle":
        return run(shape=_size(cx, model, arguments, keywords))
    target = arguments[0] if arguments else None
    if not (isinstance(target, Array) and target.writeable):
        cx.refuse("`shuffle` is compiled only for a writeable array")
    return cx.operate("setitem", target, cx.lift(...), run(shape=target.shape))


def _method(name: str) -> Callable[..., Abstract]:
    def by_numpy(cx: Specializer, generator: Abstract, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
        if not handles.is_handle(generator):
            cx.refuse("this generator cannot be compiled", "pass it as an argument")
        return _draw(cx, generator, name, arguments, keywords)

    return by_numpy


def _global_draw(name: str) -> Callable[..., Abstract]:
    def by_numpy(cx: Specializer, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
        return _draw(cx, handles.fixed(cx, _GLOBAL), name, arguments, keywords)

    return by_numpy


@primitive(np.random.seed)
def seed(cx: Specializer, seed: Abstract = NONE) -> Abstract:
    return handles.ask(cx, "numpy.random.seed", np.random.seed, [seed], None)


def _maker(function: Any, kind: type) -> Callable[..., Abstract]:
    def make(cx: Specializer, seed: Abstract = NONE) -> Abstract:
        if function is np.random.default_rng and seed.python_type is kind:
            return seed
        return handles.make(cx, kind, function, [seed])

    return make


_GLOBAL = np.random.random.__self__  # type: ignore[attr-defined]

for _name in f"{DISTRIBUTIONS} {LEGACY}".split():
    primitive(MethodOf(np.random.RandomState, _name))(_method(_name))
    if _name != "seed":
        primitive(getattr(np.random, _name))(_global_draw(_name))
for _name in f"{DISTRIBUTIONS} integers permuted".split():
    primitive(MethodOf(np.random.Generator, _name))(_method(_name))
for _name in ["Generator", "RandomState", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"]:
    primitive(getattr(np.random, _name))(_maker(getattr(np.random, _name), getattr(np.random, _name)))
primitive(np.random.default_rng)(_maker(np.random.default_rng, np.random.Generator))
