"""The boundary (`burnish.boundary`) in plain Python, for every backend that is entered from Python code.

A backend's `CrossingVariant` makes a `Crossing` for each call, and supplies only a `Store`: how it holds arrays and
heap objects. Numbers are as in `burnish.ir.evaluation`.
"""

from burnish.backends.crossing.calls import Crossing
from burnish.backends.crossing.values import Array, Store
from burnish.backends.crossing.variant import CrossingVariant, Outcome

__all__ = ["Array", "Crossing", "CrossingVariant", "Outcome", "Store"]
