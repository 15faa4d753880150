"""The ops that burnish itself uses. Importing a dialect's module registers them."""

from burnish.dialects import cf, core

__all__ = ["cf", "core"]
