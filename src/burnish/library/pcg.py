"""Draws from PCG64, NumPy's default bit generator, with no call at all. Other generators go by NumPy's C functions.

Nothing here is taken on trust. The layout of the state is checked on a spare generator, and the tables of the ziggurats
are read off NumPy's own answers. A draw that a table does not settle is made again by NumPy, from the same state.
"""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

import numpy as np

from burnish import addresses
from burnish.dialects import casts, host, ints
from burnish.ir import Value, i64, i128
from burnish.library.generator_states import WORD, field
from burnish.library.intrinsics import from_bits, lookup, straight, to_bits
from burnish.specialize import Specializer, handles
from burnish.specialize.numbers import number
from burnish.specialize.registry import intrinsic
from burnish.specialize.values import FLOAT, UINT, Abstract, Scalar, tuple_of

MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
LAYERS = 256


@intrinsic
def unit(cx: Specializer, rng: Abstract, by_numpy: Abstract) -> Abstract:
    """A float64 from 0 up to 1."""
    return _draw(cx, rng, _unit_of, by_numpy)


@intrinsic
def gaussian(cx: Specializer, rng: Abstract, by_numpy: Abstract) -> Abstract:
    return _draw(cx, rng, _gaussian_of, by_numpy)


@intrinsic
def exponential(cx: Specializer, rng: Abstract, by_numpy: Abstract) -> Abstract:
    return _draw(cx, rng, _exponential_of, by_numpy)


@straight
def _unit_of(word: Any) -> Any:
    return True, (word >> 11).astype(np.int64) * 2.0**-53


@straight
def _gaussian_of(word: Any) -> Any:
    """The low byte picks a layer, the next bit is the sign, and 52 more are the place along the layer."""
    widths, limits = _ziggurat("standard_normal", 0, 9, 52)
    layer, place = word & (LAYERS - 1), (word >> 9) & (2**52 - 1)
    size = place.astype(np.int64) * lookup(widths, layer)
    return place < lookup(limits, layer), from_bits(to_bits(size) | (word >> 8 << 63))


@straight
def _exponential_of(word: Any) -> Any:
    widths, limits = _ziggurat("standard_exponential", 3, 11, 53)
    layer, place = (word >> 3) & (LAYERS - 1), word >> 11
    return place < lookup(limits, layer), place.astype(np.int64) * lookup(widths, layer)


def _draw(cx: Specializer, rng: Abstract, of_word: Any, by_numpy: Abstract) -> Abstract:
    """`of_word` gives whether one word settles the draw, and the result if so. Only then does the state move on."""
    if rng.python_type is not np.random.Generator or not _is_laid_out_as_expected():
        return cx.call(by_numpy, ())

    def peek(address: Value, words: int = 0) -> Value:
        return cx.insert(host.Peek(cx.apply(ints.Add, address, cx.constant(words * WORD)), type=i64)).result

    def wide(low: Value, high: Value) -> Value:
        low, high = (cx.cast(casts.ZeroExtend, half, i128) for half in (low, high))
        return cx.apply(ints.Or, low, cx.apply(ints.Shl, high, cx.constant(64, i128)))

    def attempt() -> Abstract:
        state = peek(peek(bitgen))
        product = cx.apply(ints.Mul, wide(peek(state), peek(state, 1)), cx.constant(MULTIPLIER, i128))
        following = cx.apply(ints.Add, product, wide(peek(state, 2), peek(state, 3)))
        halves = following, cx.apply(ints.UnsignedShr, following, cx.constant(64, i128))
        low, high = (cx.cast(casts.Truncate, half, i64) for half in halves)
        settled, result = cx.items(cx.use(of_word, cx.use(_output, Scalar(UINT, (low,)), Scalar(UINT, (high,)))))

        def move_on() -> Abstract:
            cx.insert(host.Poke(state, low))
            cx.insert(host.Poke(cx.apply(ints.Add, state, cx.constant(WORD)), high))
            return cx.lift(True)

        return tuple_of((cx.branch(cx.truth(settled), move_on, lambda: cx.lift(False)), result))

    bitgen = cx.use(field, rng, "bitgen").value
    own_step = handles.fixed(cx, addresses.pcg64_step(), addresses.pcg64_step).value
    is_pcg = cx.compare("eq", peek(bitgen, 1), own_step)
    settled, result = cx.items(cx.branch(is_pcg, attempt, lambda: tuple_of((cx.lift(False), number(cx, 0, FLOAT)))))
    return cx.branch(cx.truth(settled), lambda: result, lambda: cx.call(by_numpy, ()))


@straight
def _output(low: Any, high: Any) -> Any:
    mixed, turn = low ^ high, high >> 58
    return (mixed >> turn) | (mixed << ((0 - turn) & 63))


class _Spare:
    """A generator whose next word can be chosen."""

    def __init__(self) -> None:
        self.rng = np.random.Generator(np.random.PCG64(1))
        self.state: Any = self.rng.bit_generator.state
        self._inverse = pow(MULTIPLIER, -1, 2**128)

    def draw(self, method: str, word: int) -> tuple[float, bool]:
        """The result, and whether it took just this word. A state under 2**64 is its own output."""
        numbers = self.state["state"]
        numbers["state"] = (word - numbers["inc"]) * self._inverse % 2**128
        self.rng.bit_generator.state = self.state
        return getattr(self.rng, method)(), self.rng.bit_generator.state["state"]["state"] == word


@cache
def _is_laid_out_as_expected() -> bool:
    spare = _Spare()
    outer = spare.rng.bit_generator.ctypes.state_address
    held = ctypes.string_at(ctypes.c_void_p.from_address(outer).value or 0, 4 * WORD)
    expected = b"".join(spare.state["state"][name].to_bytes(2 * WORD, "little") for name in ("state", "inc"))
    return held == expected and spare.draw("random", 3 << 11) == (3 * 2.0**-53, True)


@cache
def _ziggurat(method: str, layer_at: int, place_at: int, place_bits: int) -> tuple[tuple[float, ...], tuple[int, ...]]:
    """The width of one place in each layer, and the places up to which the layer is surely under the curve."""
    spare = _Spare()
    widths = [spare.draw(method, 1 << place_at | layer << layer_at)[0] for layer in range(LAYERS)]

    def limit(layer: int) -> int:
        """Just short of where the layer above ends. That is the one before in the table."""
        place = int(min(abs(widths[layer - 1] / (widths[layer] or 1)), 1) * (2**place_bits - 2**20))
        answer = spare.draw(method, place << place_at | layer << layer_at)
        return place if answer == (place * widths[layer], True) else 0

    return tuple(widths), tuple(map(limit, range(LAYERS)))
