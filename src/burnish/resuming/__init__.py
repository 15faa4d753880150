"""Finishing a call in which a Python int has overflowed, with exactly CPython's answer.

Typed code has relied on every int fitting 64 bits, so it cannot go on. What can is the *untyped* function, which the
tape runs on real Python objects. A `check.point` op holds what is live at one place of that function. A failed check
goes back to the latest point, and no effect lies in between, so nothing is done twice. The function's entry is a point
that costs nothing: from there CPython takes the whole call.

`points` makes a point wherever one may be wanted, and `placement` keeps those that are. Where some state cannot be
handed over, the call is rewound instead: the entry copies the arrays that may be written, and puts them back.
"""
