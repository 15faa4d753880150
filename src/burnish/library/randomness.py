"""`np.random`, `Generator` and `RandomState`, with the same stream as outside compiled code.

A draw of one number, or of a few, works on the generator's own state with no call into Python. NumPy makes the others.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np

from burnish.dialects import buffers
from burnish.ir import Value, i1
from burnish.library import generator_draws, legacy_draws, nests
from burnish.library.advanced_indexing import in_order
from burnish.library.blocks import unchecked
from burnish.library.coercion import as_array, as_shape, is_sequence
from burnish.library.generator_states import Unreachable, is_free
from burnish.library.host_calls import delegate, parameter_names
from burnish.specialize import Specializer, handles, views
from burnish.specialize.numbers import cast
from burnish.specialize.registry import MethodOf, primitive
from burnish.specialize.values import FLOAT, INT, NONE, Abstract, Array, Scalar, is_none, is_tuple, tuple_of

DISTRIBUTIONS = """random uniform normal standard_normal exponential standard_exponential gamma standard_gamma beta
binomial negative_binomial poisson geometric lognormal laplace logistic gumbel rayleigh weibull pareto power chisquare
standard_t standard_cauchy triangular vonmises wald choice permutation multinomial dirichlet multivariate_normal f zipf
hypergeometric logseries noncentral_chisquare noncentral_f shuffle"""
LEGACY = "seed rand randn randint random_sample"

FEW = 256  # For more numbers than this, the cost of calling NumPy is lost in that of drawing them.
# For these a `Generator` is slower at any size.
QUICKER = ("standard_normal", "normal", "lognormal", "standard_exponential", "exponential")

Keywords = Mapping[str, Abstract]


def _draw(
    cx: Specializer, generator: Abstract, name: str, arguments: Sequence[Abstract], keywords: Keywords
) -> Abstract:
    quick = _shuffled if name in ("shuffle", "permutation") else _in_place
    result = cx.context.target.numpy and quick(cx, generator, name, arguments, keywords)
    result = result or _by_numpy(cx, generator, name, arguments, keywords)
    handles.keep_alive(cx, generator)
    return result


def _in_place(
    cx: Specializer, generator: Abstract, name: str, arguments: Sequence[Abstract], keywords: Keywords
) -> Abstract | None:
    """The draw, if there is a formula for it and that pays."""
    is_modern = generator.python_type is np.random.Generator
    formula = getattr(generator_draws if is_modern else legacy_draws, name, None)
    if formula is None:
        return None
    size, arguments, keywords = _without_size(getattr(generator.python_type, name), arguments, keywords)
    signature = inspect.signature(formula)
    try:
        given = signature.bind(generator, *arguments, **keywords).arguments
    except TypeError:
        return None
    parameters: dict[str, Any] = {
        key: _parameter(cx, given.get(key) or cx.lift(each.default), each.annotation)
        for key, each in list(signature.parameters.items())[1:]
    }
    if None in parameters.values() or not (is_none(size) or _is_shape(cx, size)):
        return None
    kind = get_args(get_args(signature.return_annotation)[1])[1]
    kind = items.dtype.type if isinstance(items := parameters.get("a"), Array) else int if kind is Any else kind
    label, names, values = f"numpy.random.{name}", tuple(parameters), [generator, *parameters.values()]

    def one(valid: Value, quick: Abstract) -> Any:
        slow = partial(handles.ask, cx, label, partial(_call_method, name, names), values, kind)
        return cx.branch(cx.both(valid, cx.truth(is_free(cx, generator))), lambda: cx.call(quick, ()), slow)

    def draw() -> Abstract:
        if is_none(size):
            result: Abstract = one(cx.truth(valid), quick)
            return result
        dtype = np.dtype("l" if kind is int and not is_modern else kind)

        def filled() -> Abstract:
            """The lock is looked at for each number, since another thread may get its turn between two."""
            result = nests.allocate(cx, shape, nests.c_order(len(shape)), dtype)
            item = partial(one, cx.constant(1, i1), quick)
            in_order(cx, shape, lambda indices: views.store(cx, result, indices, cast(cx, item(), dtype)))
            return result

        def by_numpy() -> Abstract:
            form, types = cx.receive(dtype, len(shape))
            method = partial(_call_method, name, (*names, "size"))
            made = handles.call(cx, label, method, [*values, size], form, types).result
            return views.array_over(cx, cx.make(buffers.Shaped(made, shape)), dtype, True)

        return cx.branch(cx.both(cx.truth(valid), pays), filled, by_numpy)

    if not is_none(size):
        shape = as_shape(cx, size)
        nests.check_size(cx, shape, FLOAT)
        pays = cx.constant(1, i1) if is_modern and name in QUICKER else _are_few(cx, cx.product(shape))
        if pays.constant == 0:
            return None
    valid, quick = cx.items(cx.result_of(formula, generator, **parameters))
    return _if_reachable(cx, draw)


def _without_size(
    method: Any, arguments: Sequence[Abstract], keywords: Keywords
) -> tuple[Abstract, Sequence[Abstract], Keywords]:
    """The `size` of a call, and its other arguments."""
    if method.__name__ in ("rand", "randn"):
        return tuple_of(arguments) if arguments else NONE, (), keywords
    names = parameter_names(method, 1 + len(arguments))[1:]
    if "size" in names and all(names) and keywords.keys().isdisjoint(names):
        at = names.index("size")
        arguments, keywords = arguments[:at], dict(zip(names[at:], arguments[at:])) | dict(keywords)
    return keywords.get("size", NONE), arguments, {key: value for key, value in keywords.items() if key != "size"}


def _is_shape(cx: Specializer, size: Abstract) -> bool:
    extents = cx.items(size) if is_tuple(size) else [size]
    return bool(extents) and all(isinstance(each, Scalar) and each.dtype.kind == "i" for each in extents)


def _are_few(cx: Specializer, count: Value) -> Value:
    return cx.decided(cx.compare("le", count, FEW))


def _call_method(name: str, keywords: Sequence[str], generator: Any, *values: Any) -> Any:
    method = getattr(generator, {"rand": "random_sample", "randn": "standard_normal"}.get(name, name))
    return method(**dict(zip(keywords, values)))


def _shuffled(
    cx: Specializer, generator: Abstract, name: str, arguments: Sequence[Abstract], keywords: Keywords
) -> Abstract | None:
    """A short vector is shuffled in place."""
    given = arguments[0] if len(arguments) == 1 and not keywords else None
    if name == "permutation" and isinstance(given, Scalar) and given.dtype == INT:
        count = given.value
    elif isinstance(given, Array) and given.rank == 1 and (name == "permutation" or given.writeable is True):
        count = given.shape[0]
    else:
        return None
    few = _are_few(cx, count)

    def in_place() -> Abstract:
        items = given if name == "shuffle" else cx.use(np.copy if isinstance(given, Array) else np.arange, given)
        cx.use(unchecked, generator_draws.shuffle_in_place, generator, items)
        return NONE if name == "shuffle" else items

    def draw() -> Abstract:
        ready = cx.both(few, cx.truth(is_free(cx, generator)))
        return cx.branch(ready, in_place, partial(_by_numpy, cx, generator, name, arguments, keywords))

    return None if few.constant == 0 else _if_reachable(cx, draw)


def _parameter(cx: Specializer, value: Abstract, annotation: Any) -> Abstract | None:
    """The value as a formula takes it, or None if that takes nothing of the kind."""
    is_choice = annotation is generator_draws.Items
    if is_choice and (is_sequence(value) or isinstance(value, Array)):
        items = as_array(cx, value)
        return items if items.rank == 1 and items.dtype.kind != "c" else None
    if annotation is generator_draws.Weights:
        weights = as_array(cx, value) if is_sequence(value) else value
        is_vector = isinstance(weights, Array) and weights.rank == 1 and weights.dtype == FLOAT
        return weights if is_vector or is_none(weights) else None
    if is_none(value):
        return value if type(None) in get_args(annotation) else None
    if not isinstance(value, Scalar):
        return None
    if annotation is bool:
        return value if value.python_type is bool else None
    if annotation is generator_draws.Real:
        return cast(cx, value, FLOAT) if value.dtype.kind in "iuf" else None
    return cast(cx, value, INT, python=True) if value.dtype.kind in "iu" and value.dtype != np.uint64 else None


def _if_reachable(cx: Specializer, draw: Callable[[], Abstract]) -> Abstract | None:
    """The draw, unless something that it needs of NumPy's insides is not there."""
    undo = cx.checkpoint()
    try:
        return draw()
    except Unreachable:
        undo()
        return None


def _by_numpy(
    cx: Specializer, generator: Abstract, name: str, arguments: Sequence[Abstract], keywords: Keywords
) -> Abstract:
    spare = generator.python_type(np.random.MT19937(0))
    model, method = getattr(spare, name), getattr(generator.python_type, name)
    if "out" in keywords:
        cx.refuse("a draw with `out` cannot be compiled", "assign the result with `out[...] =`")
    size = _without_size(method, arguments, keywords)[0]
    # Knowing the shape lets the loops that use the result go without broadcasting.
    shape = as_shape(cx, size) if is_tuple(size) or isinstance(size, Scalar) else None
    method = partial(_shuffled_copy, method) if name == "shuffle" else method

    def rehearsal(_: None, /, *arguments: Any, **keywords: Any) -> Any:
        return method(spare, *arguments, **keywords)

    # The `mode` of a triangle is a number like the others, and no option.
    own = [
        each.replace(name=each.name.replace("mode", "peak")) for each in inspect.signature(model).parameters.values()
    ]
    first = inspect.Parameter("generator", inspect.Parameter.POSITIONAL_ONLY)
    vars(rehearsal)["__signature__"] = inspect.Signature([first, *own])
    run = partial(delegate, cx, f"numpy.random.{name}", method, [generator, *arguments], keywords, rehearsal=rehearsal)
    if name != "shuffle":
        return run(shape=shape)
    target = arguments[0] if arguments else None
    if not (isinstance(target, Array) and target.writeable):
        cx.refuse("`shuffle` is compiled only for a writeable array")
    return cx.operate("setitem", target, cx.lift(...), run(shape=target.shape))


def _shuffled_copy(shuffle: Any, generator: Any, array: Any, *arguments: Any, **keywords: Any) -> Any:
    shuffle(generator, array := array.copy(), *arguments, **keywords)
    return array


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
