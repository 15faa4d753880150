"""Property tests of the library against NumPy, over dtypes, ranks, layouts, empty arrays and special values.

    test_name = properties(lambda a, k: np.roll(a, k), lambda a, m: a[m], dtypes=REALS)

The first letter of each parameter says what it is:

    a, b, c   arrays of one shape                 k   a small Python int
    m         a mask of that shape                n   a small Python int that is not negative
    i         indices for its first axis          x   a Python float
    r         a vector as long as its last axis   s   a NumPy scalar
    v, w      vectors of another length           g   a random generator
    q         a positive definite matrix of that size

Each new dtype, rank or layout costs a compilation, so a plain run has few examples. `BURNISH_TEST_ROUNDS=20` makes
twenty times as many.
"""

import inspect
import os
import random
import zlib
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from differential import check, observe
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st

ROUNDS = int(os.environ.get("BURNISH_TEST_ROUNDS", "1"))

FLOATS, COMPLEXES, SIGNED, UNSIGNED = "dfd", "DF", "lihb", "BHIL"
INTS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTS + "df"
REALS = NUMBERS + "?d"
ALL = REALS + COMPLEXES
LAYOUTS = ("C", "C", "F", "strided", "reversed", "permuted", "broadcast", "unaligned")
SPECIAL = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 2.0)
EXTENTS = (5, 3, 8, 2, 19, 1, 37, 70, 5, 0)  # Around the widths of vectors.

PROPERTIES = []  # Every function that `properties` has been given.


def values(rng, dtype, shape, special=False):
    """Random items, nearly all different. With `special`, a fifth are NaN, infinite, zero or at an integer's limits."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "c":
        made = np.empty(shape, dtype)
        made.real, made.imag = (values(rng, float, shape, special) for _ in range(2))
        return made
    if dtype.kind == "f":
        plain, odd = rng.normal(0, 3, shape), np.array(SPECIAL)
    else:
        limits = np.iinfo(dtype)
        plain = rng.integers(max(limits.min, -9), 10, shape, dtype)
        odd = np.array([limits.min, limits.max, 0, 1, limits.max // 2], dtype)
    return np.where(rng.random(shape) < 0.2 * special, rng.choice(odd, shape), plain).astype(dtype)


def laid_out(array, layout):
    """The same items in new memory, laid out as one of `LAYOUTS` says. A broadcast repeats the first row."""
    if layout == "unaligned":
        moved = np.ndarray(array.shape, array.dtype, np.zeros(array.nbytes + 1, np.uint8), 1)
        moved[...] = array
        return moved
    if not array.ndim or layout in "CF":
        return array.copy("F" if layout == "F" else "C")
    if layout == "broadcast":
        return np.broadcast_to(array[:1].copy(), array.shape)
    if layout == "permuted":
        return np.moveaxis(np.moveaxis(array, -1, 0).copy(), 0, -1)
    if layout == "reversed":
        return np.flip(np.flip(array).copy())
    return np.repeat(array, 2, axis=-1)[..., ::2]


class Recipe(NamedTuple):
    """How to make an array. Both sides of a comparison need their own, and a failure has to print briefly."""

    dtype: str
    shape: tuple[int, ...]
    layout: str
    seed: int
    special: bool

    def __call__(self):
        return laid_out(values(np.random.default_rng(self.seed), self.dtype, self.shape, self.special), self.layout)


def _scalar(recipe):
    return recipe()[()]


def _indices(recipe, extent):
    made = np.random.default_rng(recipe.seed).integers(-extent, max(extent, 1), recipe.shape)
    return laid_out(made, recipe.layout)


def _definite(recipe):
    noise = recipe._replace(special=False)()
    size = len(noise)
    made = (noise @ noise.conj().T + 40 * size * np.eye(size)).astype(recipe.dtype)
    return laid_out(made, "C" if recipe.layout == "broadcast" else recipe.layout)


@st.composite
def _sized(draw, names, kinds, rank, special, extents):
    """Arguments of given dtypes and layouts, or functions that make them."""
    shape = tuple(draw(st.sampled_from(extents if axis >= rank - 2 else (2, 3, 1))) for axis in range(rank))
    length, entropy = draw(st.sampled_from(extents)), draw(st.integers(0, 255))
    special = special and draw(st.sampled_from((True, False, True)))

    def argument(position, letter, dtype, layout):
        recipe = Recipe(dtype, shape, layout, 16 * entropy + position, special)
        vector = recipe._replace(shape=(length,))
        if letter in "kn":
            return draw(st.sampled_from((2, 1, 3, 0, 5, 4, -1, -2, -3)[: 6 if letter == "n" else None]))
        if letter == "x":
            return draw(st.sampled_from((1.7, -0.3, 4.25, -2.6, *SPECIAL[: None if special else 0])))
        return {
            **dict.fromkeys("abc", recipe),
            **dict.fromkeys("vw", vector),
            "m": recipe._replace(dtype="?"),
            "r": recipe._replace(shape=shape[-1:]),
            "i": partial(_indices, vector, shape[0] if shape else 0),
            "q": partial(_definite, recipe._replace(shape=(length, length))),
            "s": partial(_scalar, recipe._replace(shape=())),
            "g": partial(np.random.default_rng, entropy),
        }[letter]

    return [argument(position, name[0], *kind) for position, (name, kind) in enumerate(zip(names, kinds))]


@st.composite
def calls(draw, names, dtypes=ALL, ranks=(1, 2, 3), layouts=LAYOUTS, special=True, empty=True):
    """Two calls with the same types and other sizes, so that the second tries the guards that the first has left."""
    first, rank = draw(st.sampled_from(dtypes)), draw(st.sampled_from(ranks))
    dtype = st.one_of(st.just(first), st.just(first), st.sampled_from(dtypes))
    kinds = [(draw(dtype), draw(st.sampled_from(layouts))) for _ in names]
    extents = EXTENTS[: None if empty else -1]
    return [draw(_sized(names, kinds, rank, special, extents[turn:] + extents[:turn])) for turn in (0, 4)]


def _made(arguments):
    return tuple(each() if callable(each) else each for each in arguments)


def agrees(function, dtypes=ALL, ranks=(1, 2, 3), *, exact=True, special=True, empty=True, examples=2, label=None):
    """Require that a function compiles and does what NumPy does, on arguments chosen by the names of its parameters."""
    names = [name for name, each in inspect.signature(function).parameters.items() if each.default is each.empty]
    entropy = zlib.crc32((label or " ".join(function.__code__.co_names)).encode())
    # Hypothesis starts from the first of each choice, which would otherwise be the same for every function.
    shuffled = [random.Random(entropy).sample(list(each), len(each)) for each in (dtypes, ranks, LAYOUTS)]
    values = []

    def compare(count, needs_value):
        @seed(entropy)
        @settings(
            max_examples=count,
            database=None,
            deadline=None,
            phases=(Phase.generate,),  # Shrinking would compile hundreds of times, and the examples are small already.
            suppress_health_check=list(HealthCheck),
        )
        @given(calls(names, *shuffled, special, empty))
        def run(cases):
            values.extend(arguments for arguments in cases if not observe(function, _made(arguments)).error)
            assume(values or not needs_value)
            check(function, *(partial(_made, arguments) for arguments in cases), exact=exact)

        run()

    compare(examples * ROUNDS, needs_value=False)
    if not values:  # NumPy has raised for every example, which shows nothing of what the function computes.
        compare(1, needs_value=True)


def properties(*functions, **options):
    """A test that each function `agrees`. One that is made in a loop is told apart by what its closure holds."""
    PROPERTIES.extend(functions)

    def name_of(function):
        held = [getattr(cell.cell_contents, "__name__", "") for cell in function.__closure__ or ()]
        return "-".join(filter(None, held)) or f"line{function.__code__.co_firstlineno}"

    @pytest.mark.parametrize("function", functions, ids=name_of)
    def test(function):
        agrees(function, label=name_of(function) if function.__closure__ else None, **options)

    return test
