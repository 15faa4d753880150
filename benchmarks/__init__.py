"""Run the benchmark programs under burnish and its peers. README.md in this folder gives the method."""

import os

os.environ.setdefault("BURNISH_CACHE", "0")  # Compile times are measured with no disk cache.
