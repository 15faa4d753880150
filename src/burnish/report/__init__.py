"""Showing what the compiler does with a function."""

from burnish.report.explanation import Report, explain

__all__ = ["Report", "explain"]
