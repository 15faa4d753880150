"""The standard `random` module and `time`'s clocks.

The Mersenne Twister is read in place, and CPython is called only to make its next 624 words.
"""

from __future__ import annotations

import math
import random
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from burnish import addresses
from burnish.dialects.checks import TOO_WIDE
from burnish.library.generator_states import HEADER, WORD, Unreachable, c_call, call_found, field, fields, peek, poke
from burnish.specialize import Specializer, handles, views
from burnish.specialize.registry import MethodOf, intrinsic, primitive
from burnish.specialize.values import INT, NONE, Abstract, Constant, Scalar, python_int

WORDS = 624
TYPE_OFFSET = HEADER - WORD  # An object's header ends with its type.
LEFT_TO_CPYTHON = "lognormvariate betavariate gammavariate vonmisesvariate paretovariate weibullvariate"
RATIO_BOUND = 4 * math.exp(-0.5) / math.sqrt(2.0)  # Of the ratio of uniforms (Kinderman and Monahan, 1977).


def _call_method(name: str, keywords: tuple[str, ...], generator: Any, *values: Any) -> Any:
    split = len(values) - len(keywords)
    return getattr(generator, name)(*values[:split], **dict(zip(keywords, values[split:])))


@intrinsic
def ask(cx: Specializer, rng: Abstract, name: Constant, kind: Constant, /, *given: Abstract, **named: Abstract) -> Any:
    """Have CPython run a method, which gives a number of this type or None."""
    method = partial(_call_method, name.value, tuple(named))
    return handles.ask(cx, f"random.{name.value}", method, [rng, *given, *named.values()], kind.value)


def _word(rng: Any) -> Any:
    index = peek(field(rng, "index"), np.int32)
    if index >= WORDS:
        return np.uint32(np.int64(ask(rng, "getrandbits", int, 32)))
    poke(field(rng, "index"), index + 1)
    word = peek(field(rng, "words") + 4 * index, np.uint32)
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


def _bits(rng: Any, count: Any) -> int:
    """From 1 to 63 of them. The first word is the lowest."""
    low = np.int64(_word(rng))
    return int(low >> (32 - count) if count <= 32 else low | (np.int64(_word(rng)) >> (64 - count) << 32))


def _below(rng: Any, limit: int) -> int:
    while (drawn := _bits(rng, np.int64(limit.bit_length()))) >= limit:
        pass
    return drawn


def random_(rng: Any, /) -> float:
    high, low = _word(rng) >> 5, _word(rng) >> 6
    return float((high * 67108864.0 + low) * 2.0**-53)


def getrandbits(rng: Any, k: int, /) -> int:
    if k < 0:
        raise ValueError("number of bits must be non-negative")
    _require_few_bits(k)
    return _bits(rng, np.int64(k)) if k else 0


@intrinsic
def _require_few_bits(cx: Specializer, count: Abstract) -> Abstract:
    few = cx.compare("lt", cx.as_index(count), 64)
    if few.constant == 0:
        cx.refuse("a random int of 64 bits or more cannot be compiled", "draw 63 bits")
    cx.only_if(few, TOO_WIDE)
    return NONE


def uniform(rng: Any, a: Any, b: Any) -> Any:
    return a + (b - a) * random_(rng)


def expovariate(rng: Any, lambd: Any) -> Any:
    return -float(c_call("log", np.float64, 1.0 - random_(rng))) / lambd


def normalvariate(rng: Any, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    while True:
        top, bottom = random_(rng) - 0.5, np.float64(1.0 - random_(rng))
        z = RATIO_BOUND * top / bottom
        if z * z / 4.0 <= -c_call("log", np.float64, bottom):
            return mu + float(z) * sigma


def gauss(rng: Any, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    """Two are made at a time. The spare one is a Python attribute, so CPython's C API has to fetch it."""
    name, none = _address_of("gauss_next"), _address_of(None)
    spare = _api("PyObject_GetAttr", np.int64, _itself(rng), name)
    if spare == none:
        angle, log = random_(rng) * math.tau, c_call("log", np.float64, 1.0 - random_(rng))
        radius = np.sqrt(-2.0 * log)
        z = float(c_call("cos", np.float64, angle) * radius)
        following = _api("PyFloat_FromDouble", np.int64, c_call("sin", np.float64, angle) * radius)
        _api("PyObject_SetAttr", np.int32, _itself(rng), name, following)
        _api("Py_DecRef", np.int32, following)
    elif spare != 0 and peek(spare + TYPE_OFFSET, np.int64) == _address_of(float):
        z = float(_api("PyFloat_AsDouble", np.float64, spare))
        _api("PyObject_SetAttr", np.int32, _itself(rng), name, none)
    else:
        _api("PyErr_Clear", np.int32)
        z = ask(rng, "gauss", float, 0.0, 1.0)
    _api("Py_DecRef", np.int32, spare)
    return mu + z * sigma


@intrinsic
def _itself(cx: Specializer, rng: Abstract) -> Abstract:
    return python_int(handles.address_of(rng))


@intrinsic
def _address_of(cx: Specializer, value: Constant) -> Any:
    find = partial(addresses.of_constant, value.value)
    return handles.fixed(cx, find(), find)


@intrinsic
def _api(cx: Specializer, name: Constant, kind: Constant, *arguments: Scalar) -> Abstract:
    """The result of a function that has none means nothing."""
    return call_found(cx, partial(addresses.python_function, name.value), kind.value, arguments)


def randrange(rng: Any, start: Any, stop: Any = None, step: Any = None) -> Any:
    choices = range(_whole(start)) if stop is None else range(_whole(start), _whole(stop), _whole(step, 1))
    if len(choices) == 0 or (stop is None and step is not None):
        return ask(rng, "randrange", int, start, stop, *(() if step is None else (step,)))
    return choices.start + choices.step * _below(rng, len(choices))


def randint(rng: Any, a: Any, b: Any) -> Any:
    return randrange(rng, a, b + 1)


@intrinsic
def _whole(cx: Specializer, value: Abstract, default: Abstract = NONE) -> Abstract:
    """What becomes of any other bound depends on the version of Python."""
    if value.python_type is type(None):
        return default
    if not issubclass(value.python_type, int | np.integer):
        cx.refuse(f"{value.describe()} as a bound of a random int cannot be compiled", "convert it with `int`")
    return value


def choice(rng: Any, seq: Any) -> Any:
    if len(seq) == 0:
        raise IndexError("Cannot choose from an empty sequence")
    return seq[_below(rng, len(seq))]


def shuffle(rng: Any, x: Any) -> None:
    for i in range(len(x) - 1, 0, -1):
        j = _below(rng, i + 1)
        x[i], x[j] = x[j], x[i]


@intrinsic
def _positions(cx: Specializer, rng: Abstract, name: Constant, /, *given: Abstract) -> Abstract:
    """Where the items lie that CPython picks from a sequence of some length. That does not depend on what they are."""
    form, types = cx.receive(INT, 1)
    call = handles.call(cx, f"random.{name.value}", partial(_pick, name.value), [rng, *given], form, types)
    return views.array_over(cx, call.result, INT, True)


def _pick(name: str, rng: Any, length: int, k: int, *weights: Any) -> Any:
    named = dict(zip(("weights", "cum_weights"), weights))
    return np.array(getattr(rng, name)(range(length), k=k, **named), INT)


def sample(rng: Any, population: Any, k: int) -> list[Any]:
    if not isinstance(population, (list, tuple, range, str)):
        raise TypeError("Population must be a sequence.  For dicts or sets, use sorted(d).")
    return [population[at] for at in _positions(rng, "sample", len(population), k)]


def choices(rng: Any, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1) -> list[Any]:
    return [population[at] for at in _positions(rng, "choices", len(population), k, weights, cum_weights)]


def seed(rng: Any, a: Any = None) -> None:
    ask(rng, "seed", None, a)


def _register(name: str, formula: Callable[..., Any] | None) -> None:
    def method(cx: Specializer, rng: Abstract, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
        try:
            fields(random.Random)
            run = partial(cx.result_of, formula) if formula else partial(real, cx)
            result: Abstract = run(rng, *arguments, **keywords)
        except Unreachable:
            cx.refuse(f"`random.{name}` cannot be compiled with this build of Python")
        handles.keep_alive(cx, rng)
        return result

    def real(cx: Specializer, rng: Abstract, /, *arguments: Abstract, **keywords: Abstract) -> Any:
        kinds = {each.python_type for each in (*arguments, *keywords.values())}
        if not kinds <= {int, float}:  # The type of the result would follow theirs.
            cx.refuse(f"`random.{name}` can be compiled only for Python numbers", "convert them with `float`")
        return ask(cx, rng, Constant(name), Constant(float), *arguments, **keywords)

    def function(cx: Specializer, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
        return method(cx, handles.fixed(cx, bound.__self__), *arguments, **keywords)

    bound = getattr(random, name)
    primitive(MethodOf(random.Random, name))(method)
    primitive(bound)(function)


for _formula in (
    random_,
    getrandbits,
    uniform,
    expovariate,
    normalvariate,
    gauss,
    randrange,
    randint,
    choice,
    shuffle,
    sample,
    choices,
    seed,
):
    _register(_formula.__name__.rstrip("_"), _formula)
for _name in LEFT_TO_CPYTHON.split():
    _register(_name, None)


@primitive(random.Random)
def make(cx: Specializer, x: Abstract = NONE) -> Abstract:
    return handles.make(cx, random.Random, random.Random, [x])


def _clock(function: Callable[[], Any]) -> Callable[..., Abstract]:
    def read(cx: Specializer) -> Abstract:
        name = f"time.{function.__name__}"
        cx.harmless_calls.add(cx.host(function, name))
        return handles.ask(cx, name, function, [], type(function()))

    return read


for _name in ("time", "perf_counter", "monotonic", "process_time"):
    for _function in (getattr(time, _name), getattr(time, f"{_name}_ns")):
        primitive(_function)(_clock(_function))
