"""Merge whole-array operations, so that an expression is one pass over its data and has no temporaries."""

from burnish.arrays.fusion import fuse

__all__ = ["fuse"]
