"""Floor division and its remainder, mostly without a divide instruction.

Method: multiplying by a reciprocal, after Granlund and Montgomery (1994) for a constant, and after Barrett (1986) for a
divisor that a loop does not change.
"""

from __future__ import annotations

from functools import partial

from burnish.backends.native.arithmetic import Integers, no_lane, signedness
from burnish.backends.native.writer import WITHOUT_EFFECT, Writer, literal, spell
from burnish.dialects import casts, checks, ints
from burnish.dialects.checks import INT64
from burnish.ir import Value, VectorType, f32, f64, i16, i32, i64, i128
from burnish.ir.interfaces import Interval

_SUMS = (ints.Add, ints.Sub, checks.CheckedAdd, checks.CheckedSub, ints.ExactAdd, ints.ExactSub)
_PRODUCTS = (ints.Mul, ints.ExactMul, checks.CheckedMul, casts.Truncate)


class _Divider(Integers):
    def sign(self, a: str) -> str:
        """-1 if negative, else 0."""
        return self("ashr", a, self.bits - 1)

    def divide(self, a: str, b: str, remainder: bool) -> str:
        """Unsigned, by a divisor that is not 0."""
        if self.kind is not i128:
            return self("urem" if remainder else "udiv", a, b)
        quotient = self.out.call("divide_wide", "i128", ("i128", a), ("i128", b), attributes=WITHOUT_EFFECT)
        return self("sub", a, self("mul", quotient, b)) if remainder else quotient

    def floor_by_positive(self, a: str, b: str, remainder: bool) -> str:
        """For a negative `a`, `a // b` is `~(~a // b)` and `a % b` is `b + ~(~a % b)`."""
        sign = self.sign(a)
        flipped = self("xor", self.divide(self("xor", a, sign), b, remainder), sign)
        return self("add", flipped, self("and", b, sign)) if remainder else flipped

    def floor_by_any(self, a: str, b: str, remainder: bool) -> str:
        """Divide the magnitudes, then round away from zero if the signs differ."""
        a_size, b_size = self.intrinsic("abs", a, flag=True), self.intrinsic("abs", b, flag=True)
        divisor = self.intrinsic("umax", b_size, 1)
        quotient = self.divide(a_size, divisor, False)
        rest = self("sub", a_size, self("mul", quotient, divisor))
        differ = self.sign(self("xor", a, b))
        rounding = self.select(self("icmp eq", rest, 0), 0, differ)
        if remainder:
            size = self.select(self("icmp eq", rounding, 0), rest, self("sub", b_size, rest))
            return self.select(self("icmp slt", b, 0), self("sub", 0, size), size)
        signed = self("sub", self("xor", quotient, differ), differ)
        return self.select(self("icmp eq", b, 0), 0, self("add", signed, rounding))

    def divide_bytes(self, a: str, b: str) -> str:
        """Unsigned, as `(a + 1) * (65535 // b) >> 16`, in two products that each fit 16 bits."""
        half = _Divider(self.out, self.kind.with_scalar(i16))
        x, y = (self.out.let(f"zext {spell(self.kind)} {each} to {spell(half.kind)}") for each in (a, b))
        factor, following = half.floor_in_floats(literal(-1, half.kind), y, False, True), half("add", x, 1)
        high, low = (half("mul", following, part) for part in (half("lshr", factor, 8), half("and", factor, 255)))
        quotient = half("lshr", half("add", high, half("lshr", low, 8)), 8)
        return self.out.let(f"trunc {spell(half.kind)} {quotient} to {spell(self.kind)}")

    def floor_in_floats(self, a: str, b: str, remainder: bool, unsigned: bool) -> str:
        """Vectors have no integer division. Half an item from a multiple of `b`, rounding cannot change the floor.

        The one division is of `b` alone, so it can leave a loop. A 64-bit operand must be under 2**50, and is
        converted by way of its bits, which takes no recent instruction.
        """
        out, real = self.out, self.kind.with_scalar(f32 if self.bits <= 16 else f64)
        whole, by_zero = real.with_scalar(i32 if self.bits <= 16 else i64), self("icmp eq", b, 0)
        wide, rounder = Integers(out, whole), 1.5 * 2.0 ** (23 if self.bits <= 16 else 52)
        rounder_bits = out.let(f"bitcast {spell(real)} {literal(rounder, real)} to {spell(whole)}")

        def as_float(x: str) -> str:
            if whole is not self.kind:
                return out.let(f"{'uitofp' if unsigned else 'sitofp'} {spell(self.kind)} {x} to {spell(real)}")
            shifted = out.let(f"bitcast {spell(whole)} {wide('add', x, rounder_bits)} to {spell(real)}")
            return out.let(f"fsub {spell(real)} {shifted}, {literal(rounder, real)}")

        x, y = as_float(a), as_float(b)
        inverse = out.let(f"fdiv {spell(real)} {literal(1, real)}, {y}")
        nudged = out.let(f"fadd {spell(real)} {x}, {out.intrinsic('copysign', real, literal(0.5, real), y)}")
        found = out.intrinsic("floor", real, out.let(f"fmul {spell(real)} {nudged}, {inverse}"))
        if remainder:
            found = out.let(f"fsub {spell(real)} {x}, {out.let(f'fmul {spell(real)} {found}, {y}')}")
        shifted = out.let(f"fadd {spell(real)} {found}, {literal(rounder, real)}")
        result = wide("sub", out.let(f"bitcast {spell(real)} {shifted} to {spell(whole)}"), rounder_bits)
        if whole is not self.kind:
            result = out.let(f"trunc {spell(whole)} {result} to {spell(self.kind)}")
        return self.select(by_zero, 0, result)


class _Words(_Divider):
    """Divides one `i64` by another, in a loop."""

    def __init__(self, out: Writer, op: ints.Division) -> None:
        super().__init__(out, i64)
        self.op = op
        self.dividends, self.divisors = _bounds(out, op)

    def _high_product(self, a: str, b: str | int) -> str:
        wide = Integers(self.out, i128)
        x, y = (self.out.widened(each) if isinstance(each, str) else each for each in (a, b))
        return self.out.let(f"trunc i128 {wide('lshr', wide('mul', x, y), 64)} to i64")

    def divide(self, a: str, b: str, remainder: bool) -> str:
        """The dividend is the op's own or its complement, whichever is not negative."""
        most, known = max(self.dividends[1], ~self.dividends[0]), self.op.rhs.constant
        if known is not None:
            bits, places = most.bit_length(), known.bit_length()
            if 2 * bits < 64 and bits + places < 64:
                quotient = self("lshr", self("mul", a, -(-(1 << bits + places) // known)), bits + places)
            else:
                quotient = self("lshr", self._high_product(a, -(-(1 << 63 + places) // known)), places - 1)
            return self("sub", a, self("mul", quotient, b)) if remainder else quotient
        if not self.out.is_fixed(self.op.rhs):
            return super().divide(a, b, remainder)
        guess = self._high_product(a, self._reciprocal())  # It is right, or too low by 1.
        rest = self("sub", a, self("mul", guess, b))
        if remainder:
            return self.intrinsic("umin", rest, self("sub", rest, b))
        return self("add", guess, self.out.let(f"zext i1 {self('icmp uge', rest, b)} to i64"))

    def _reciprocal(self) -> str:
        divisor, known = self.op.rhs, self.out.reciprocals
        if divisor not in known:
            with self.out.where_defined(divisor):
                known[divisor] = self("udiv", -1, self.intrinsic("smax", self.out[divisor], 1))
        return known[divisor]

    def _by_positive(self, a: str, b: str, remainder: bool) -> str:
        return (self.divide if self.dividends[0] >= 0 else self.floor_by_positive)(a, b, remainder)

    def _by_any(self, a: str, b: str, remainder: bool) -> str:
        if self.op.rhs.constant is not None:
            return self._by_positive(a, b, remainder)
        # Bounds say nothing of a value that is undefined, so the test of the divisor stays.
        general = partial(_Divider(self.out, i64).floor_by_any, a, b, remainder)
        return self.out.either(i64, self("icmp sgt", b, 0), partial(self._by_positive, a, b, remainder), general)

    def result(self) -> str:
        out, op = self.out, self.op
        a, b, (low, high), source = out[op.lhs], out[op.rhs], self.dividends, op.lhs.op
        if not isinstance(op, ints.Mod):
            return self._by_any(a, b, False)

        def wrapped_once() -> str:
            return self.intrinsic("umin", a, self("sub", a, b))

        least = self.divisors[0]
        if least > 0 and low >= 0 and high < 2 * least:
            return wrapped_once()
        if least > 0 and low >= -least and high < least:
            return self.intrinsic("umin", a, self("add", a, b))
        divided = partial(self._by_any, a, b, True)
        if op.rhs.constant is not None or _is_product(op.lhs):
            return divided()
        limit = self.intrinsic("smax", b, 0)
        if isinstance(source, _SUMS) and all(each.constant is None for each in source.operands):
            twice = self.intrinsic("smax", self("shl", limit, 1), 0)
            return out.either(i64, self("icmp ult", a, twice), wrapped_once, divided)
        # An index that wraps round seldom does.
        return out.either(i64, self("icmp ult", a, limit), lambda: a, divided)


def _is_product(value: Value) -> bool:
    """Whether it is made as hashes and random numbers are, so that it will seldom be small."""
    terms = value.op.operands if isinstance(value.op, _SUMS) else [value]
    return any(isinstance(term.op, _PRODUCTS) for term in terms)


def _bounds(out: Writer, op: ints.Division) -> tuple[Interval, Interval]:
    """Finding them takes a pass over the function, which only the division of an innermost loop repays."""
    if out.unit.intervals is None:
        if not out.loop or not out.is_innermost(out.loop):
            return INT64, INT64
        from burnish.passes.intervals import Intervals

        out.unit.intervals = Intervals(out.unit.function)
    return out.unit.intervals.divisions.get(op, (INT64, INT64))


def divide(out: Writer, op: ints.Division, known: int | None) -> str:
    """`known` is the divisor as the op reads it, if that is a constant."""
    kind, remainder, unsigned = op.result.type, isinstance(op, ints.Mod), signedness(op) == "u"
    do, a, b = _Divider(out, kind), out[op.lhs], out[op.rhs]
    by_constant = known is not None and known > 0
    if kind is i64 and out.loop and not unsigned and (by_constant or known is None):
        return _Words(out, op).result()

    def in_integers() -> str:
        if by_constant:
            return do.divide(a, b, remainder) if unsigned else do.floor_by_positive(a, b, remainder)
        if unsigned:
            return do.select(do("icmp eq", b, 0), 0, do.divide(a, do.intrinsic("umax", b, 1), remainder))
        return do.floor_by_any(a, b, remainder)

    if isinstance(kind, VectorType) and do.bits == 64:
        reach = 2**49  # Nearly all integers in arrays are this small.
        both = do("or", *(each if unsigned else do("add", each, reach) for each in (a, b)))
        small = no_lane(out, do("icmp uge", both, 2 * reach), kind.lanes)
        return out.either(kind, small, partial(do.floor_in_floats, a, b, remainder, unsigned), in_integers)
    if isinstance(kind, VectorType) and do.bits == 8 and unsigned and not (by_constant or remainder):
        return do.divide_bytes(a, b)
    if isinstance(kind, VectorType) and 8 <= do.bits <= 32 and not by_constant:
        return do.floor_in_floats(a, b, remainder, unsigned)
    if by_constant or unsigned or isinstance(kind, VectorType):
        return in_integers()
    positive, general = (partial(way, a, b, remainder) for way in (do.floor_by_positive, do.floor_by_any))
    return out.either(kind, do("icmp sgt", b, 0), positive, general)
