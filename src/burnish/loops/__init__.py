"""Array operations and the user's counted loops become one loop form, which is then vectorized and split up."""

from burnish.loops.contraction import contract
from burnish.loops.nests import lower_nests
from burnish.loops.peeling import peel
from burnish.loops.promises import use_promises
from burnish.loops.promotion import promote
from burnish.loops.schedule import schedule

__all__ = ["contract", "lower_nests", "peel", "promote", "schedule", "use_promises"]
