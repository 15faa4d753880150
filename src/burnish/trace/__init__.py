"""What the compiler did, what it chose not to do, and what it left to another executor."""

from burnish.trace.keywords import KEYWORDS, check_keywords
from burnish.trace.records import BackendOptimizationTrace, Decline, Fallback, Fired

__all__ = ["KEYWORDS", "BackendOptimizationTrace", "Decline", "Fallback", "Fired", "check_keywords"]
