"""Merge whole-array operations, so that an expression is one pass over its data and has no temporaries."""

from burnish.arrays.fusion import fuse
from burnish.arrays.tiling import tile

__all__ = ["fuse", "tile"]
