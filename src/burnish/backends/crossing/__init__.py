"""The boundary (`burnish.boundary`) in plain Python, for every backend that is entered from Python code.

A backend makes a `Crossing` for each call, and supplies only a `Store`: how it holds arrays and heap objects. Numbers
are as in `burnish.ir.evaluation`.
"""

from burnish.backends.crossing.calls import Crossing
from burnish.backends.crossing.values import Array, Store

__all__ = ["Array", "Crossing", "Store"]
