"""Which calls a variant accepts, and the objects that it gives back."""

import collections
import ctypes
import gc
import itertools
import sys
import types
import weakref

import numpy as np
import pytest
from native.building import FLOAT, INT, MISS, NONE, VECTOR, Kernel, number_form

from burnish.backends.native import layouts
from burnish.backends.native.layouts import FUNCTION_FIELDS
from burnish.boundary import (
    ArrayOf,
    Attribute,
    Cell,
    Entry,
    Equal,
    Item,
    Missing,
    Same,
    TupleOf,
    may_meet_itself,
    spans_meet,
)
from burnish.dialects import mem
from burnish.ir import f64

NUMBERS = [True, False, -(2**63), 1.5, 2 - 3j, np.True_, np.False_, np.int8(-3), np.uint16(9), np.int32(-7)]
NUMBERS += [np.uint64(2**64 - 1), np.float32(0.1), np.float64(0.1), np.complex64(1 + 2j), np.complex128(3 - 4j)]
Pair = collections.namedtuple("Pair", "left right")


def test_layouts_are_those_of_this_process():
    array, items = np.zeros((2, 3)).T, (object(), object())
    seen = layouts.Array.from_address(id(array))
    assert (seen.type, seen.data, seen.rank) == (id(np.ndarray), array.ctypes.data, 2)
    assert (seen.base, seen.dtype, seen.flags) == (id(array.base), id(array.dtype), array.flags.num)
    assert seen.mem_handler is None
    assert layouts.Array.from_address(id(array.base)).mem_handler
    assert ctypes.sizeof(layouts.Array) == np.ndarray.__basicsize__
    assert layouts.Tuple.from_address(id(items)).items == id(items[0])
    assert layouts.Object.from_address(id(seen)).content == ctypes.addressof(seen)

    def function(a=1, *, b=2): ...

    for name, offset in FUNCTION_FIELDS.items():
        assert ctypes.c_void_p.from_address(id(function) + offset).value == id(getattr(function, name))


def test_numbers_make_the_round_trip_and_match_only_their_type():
    build = Kernel(*NUMBERS)
    function = build.returns(("tuple", "tuple", *map(number_form, NUMBERS)), build.function.parameters).compile()
    assert repr(function(*NUMBERS)) == repr(tuple(NUMBERS))
    for position, other in itertools.product(range(len(NUMBERS)), [*NUMBERS, None, 2**63]):
        accepted = function(*NUMBERS[:position], other, *NUMBERS[position + 1 :]) is not MISS
        assert accepted == (type(other) is type(NUMBERS[position]) and repr(other) != repr(2**63))


def test_argument_count_and_keywords():
    build = Kernel(0, 0)
    build.signature.positional, build.signature.keywords = 1, ("second",)
    function = build.returns(INT, build.inputs[1:]).compile()
    assert function(1, second=2) == function(1, **{"".join(["sec", "ond"]): 2}) == 2
    assert function(1, 2) is function(1) is function(1, other=2) is function(1, second=2, third=3) is MISS


def sample_arrays():
    base = np.zeros((4, 6))
    frozen = base.copy()
    frozen.flags.writeable = False
    tricks = np.lib.stride_tricks
    views = [base.T, base[:, :3], base[:, :3].T, base[:, ::2], base[::-1], base[:, ::-1], base[:1], base[:, :1]]
    odd = [base[:0], np.broadcast_to(base[0], (4, 6)), tricks.as_strided(base, (3, 3), (0, 8)), base[0], base[:, 0]]
    other = [base.astype(np.float32), base.astype(">f8"), base.view(np.dtype("f8", metadata={"a": 1})), np.zeros(())]
    return [base, frozen, *views, *odd, *other, tricks.as_strided(base, (3, 3), (16, 8)), base[2:], base[1, ::-1]]


@pytest.mark.parametrize("distinct", [False, True])
def test_arrays_match_as_described(distinct):
    arrays = sample_arrays()
    for expected, example in {ArrayOf.describe(array): array for array in arrays}.items():
        build = Kernel(example)
        build.signature.apart = [(0, 0)] * distinct
        function = build.returns(("tuple", "tuple", *[INT] * 2 * example.ndim), build.inputs[0][2:]).compile()
        for array in arrays:
            matches = ArrayOf.describe(array) == expected and not (distinct and may_meet_itself(array))
            assert function(array) == ((*array.shape, *array.strides) if matches else MISS)
        assert function(example.view(np.recarray)) is function(example.tolist()) is MISS


def test_apart():
    base = np.zeros(12)
    views = [base[start:stop:step] for start, stop, step in [(0, 5, 2), (4, 9, 2), (5, 12, 3), (11, 8, -1), (4, 0, -1)]]
    for arrays in (views, [base[:4], base[4:], base[3:5], base[2:2], base]):
        build = Kernel(arrays[0], arrays[0])
        build.signature.apart = [(0, 1)]
        function = build.returns().compile()
        for a, b in itertools.product(arrays, repeat=2):
            assert (function(a, b) is MISS) == spans_meet(a, b)


def test_every_source_is_live():
    namespace, cell, holder = {"scale": 2.0}, types.CellType("mode"), types.SimpleNamespace(pair=(1, 5))

    def callee(a=1): ...

    build = Kernel()
    scale = build.take(Entry(namespace, "scale"), 2.0)
    build.expect(Attribute(holder, "pair"), TupleOf(tuple, 2))
    second = build.take(Item(1, 1), 5)
    build.expect(Entry(namespace, "len"), Missing())
    build.expect(Attribute(holder, "absent"), Missing())
    build.expect(Cell(cell), Equal("mode"))
    build.expect(Attribute(callee, "__defaults__"), Same(callee.__defaults__))
    build.expect(Attribute(callee, "__kwdefaults__"), Same(None))
    function = build.returns(("tuple", "tuple", FLOAT, INT, ("input", 1)), [scale, second]).compile()
    namespace["scale"], holder.pair, cell.cell_contents = 3.0, (None, 6), "".join(["mo", "de"])
    assert function() == (3.0, 6, (None, 6))
    changes = [(holder, "pair", (1, 2, 3)), (holder, "absent", 1), (cell, "cell_contents", "other")]
    for change in [*changes, (callee, "__defaults__", None), (callee, "__kwdefaults__", {})]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(*change, raising=False)
            assert function() is MISS
        assert function() is not MISS
    del namespace["scale"]
    assert function() is MISS


def test_sequences_and_choices():
    build = Kernel(0, 0.0)
    build.signature.objects["pair"] = Pair
    choice, x = build.inputs
    form = ("choice", NONE, ("tuple", "list", FLOAT), ("tuple", "pair", FLOAT, ("tuple", "tuple")), VECTOR)
    unused = [build.undefined(value.type) for value in [*build.new_vector(choice), build.truth(True)]]
    function = build.returns(form, [choice, x, x, *unused]).compile()
    assert repr([function(n, 1.5) for n in range(3)]) == "[None, [1.5], Pair(left=1.5, right=())]"


def tail(build, vector):
    data, owner, _, stride = vector
    return [build(mem.Offset, data, build.int(1), 8), owner, build.int(2), stride, build.truth(False)]


def test_a_new_array_is_an_ordinary_one():
    build = Kernel(0)
    function = build.returns(VECTOR, [*build.new_vector(build.inputs[0]), build.truth(True)]).compile()
    assert function(0).shape == (0,)
    array = function(3)
    assert (array.base, array.flags.owndata, array.flags.writeable, array.ctypes.data % 64) == (None, True, True, 0)
    array[:] = 1, 2, 3
    array.resize(1_000_000, refcheck=False)
    assert array[:4].tolist() == [1, 2, 3, 0]
    array.resize(2, refcheck=False)
    assert array.tolist() == [1, 2]


def test_views_and_repeats_of_a_new_array():
    build = Kernel()
    first, second = (build.new_vector(build.int(3), slot) for slot in range(2))
    whole = [*first, build.truth(True)]
    form = ("tuple", "tuple", VECTOR, VECTOR, VECTOR, ("again", 0), ("array", "float64", 1, False))
    function = build.returns(form, [*tail(build, first), *whole, *whole, *tail(build, second)]).compile()
    view, array, same, view_again, lone = function()
    assert view.base is array is same
    assert view_again is view
    assert (lone.base.shape, lone.base.flags.owndata, lone.flags.writeable) == ((3,), True, False)


def test_arguments_come_back_as_themselves_and_keep_their_counts():
    array = np.arange(3.0)
    build = Kernel(array)
    values = [*build.inputs[0], build.truth(True), *tail(build, build.inputs[0])]
    function = build.returns(("tuple", "tuple", VECTOR, VECTOR), values).compile()
    before = sys.getrefcount(array), sys.getrefcount(array.dtype)
    same, view = function(array)
    assert same is view.base is array
    assert view.tolist() == [1, 2]
    del same, view
    assert (sys.getrefcount(array), sys.getrefcount(array.dtype)) == before


def test_an_array_with_no_owner_is_copied():
    build = Kernel()
    values = [build(mem.Table, f64, (1.0, 2.0)), build.constant(0, mem.ptr)]
    array = build.returns(VECTOR, [*values, build.int(2), build.int(8), build.truth(True)]).compile()()
    assert (array.tolist(), array.flags.owndata) == ([1, 2], True)


def test_errstate_raise_runs_in_cpython():
    function = Kernel().returns().compile()
    for _ in range(2):
        with np.errstate(over="raise"):
            assert function() == "cpython"
        with np.errstate(all="ignore"):
            assert function() is None
        assert function() is None


def test_a_variant_lives_as_long_as_its_entry():
    variant = Kernel().returns().variant()
    entry, reference = variant.entry(print), weakref.ref(variant)
    del variant
    gc.collect()
    assert entry() is None
    del entry
    gc.collect()
    assert reference() is None
