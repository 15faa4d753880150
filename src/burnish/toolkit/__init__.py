"""What joins `burnish.ir` and `burnish.passes` to the rest of the compiler. `docs/toolkit.md` is the tutorial."""

from burnish.toolkit.calling import compile_module
from burnish.toolkit.extending import builds, implements
from burnish.toolkit.steps import all_passes

__all__ = ["all_passes", "builds", "compile_module", "implements"]
