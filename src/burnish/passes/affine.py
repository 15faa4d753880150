"""Sums of SSA values with integer coefficients."""

from __future__ import annotations

from math import gcd

from burnish.ir import Value


class Affine:
    """`constant + sum(coefficient * atom)`, over the mathematical integers. Never changed once made."""

    __slots__ = ("constant", "terms")

    def __init__(self, terms: dict[Value, int], constant: int = 0) -> None:
        self.terms = terms
        self.constant = constant

    def plus(self, other: Affine, scale: int = 1) -> Affine:
        terms = self.terms
        if other.terms:
            terms = terms.copy()
            for atom, coefficient in other.terms.items():
                if total := terms.get(atom, 0) + scale * coefficient:
                    terms[atom] = total
                else:
                    terms.pop(atom, None)
        return Affine(terms, self.constant + scale * other.constant)

    def __add__(self, other: Affine | int) -> Affine:
        return Affine(self.terms, self.constant + other) if isinstance(other, int) else self.plus(other)

    def __sub__(self, other: Affine | int) -> Affine:
        return Affine(self.terms, self.constant - other) if isinstance(other, int) else self.plus(other, -1)

    def __mul__(self, scale: int) -> Affine:
        if scale == 1:
            return self
        terms = {}
        for atom, each in self.terms.items() if scale else ():
            terms[atom] = scale * each
        return Affine(terms, scale * self.constant)

    def __neg__(self) -> Affine:
        return self * -1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Affine) and self.constant == other.constant and self.terms == other.terms

    def __hash__(self) -> int:
        return hash((self.constant, frozenset(self.terms.items())))

    def coefficient(self, atom: Value) -> int:
        return self.terms.get(atom, 0)

    def substitute(self, atom: Value, replacement: Affine) -> Affine:
        coefficient = self.terms.get(atom)
        if not coefficient:
            return self
        rest = self.terms.copy()
        del rest[atom]
        return Affine(rest, self.constant).plus(replacement, coefficient)

    def tightened(self) -> Affine:
        """The form in lowest terms that is non-negative for the same integers."""
        divisor = gcd(*self.terms.values())
        if divisor <= 1:
            return self
        return Affine({atom: scale // divisor for atom, scale in self.terms.items()}, self.constant // divisor)

    def __repr__(self) -> str:
        return " + ".join([*(f"{scale}*{atom}" for atom, scale in self.terms.items()), str(self.constant)])


ZERO = Affine({})
