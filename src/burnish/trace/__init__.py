"""What the compiler did, what it chose not to do, and what it left to another executor."""

from burnish.trace.keywords import KEYWORDS, check_keywords
from burnish.trace.reasons import Decline, Obstacle, Reason
from burnish.trace.records import BackendOptimizationTrace, Fallback, Fired

__all__ = [
    "KEYWORDS",
    "BackendOptimizationTrace",
    "Decline",
    "Fallback",
    "Fired",
    "Obstacle",
    "Reason",
    "check_keywords",
]
