"""Compile every benchmark program, for `burnish explain` to report on. CI holds them to optimizations.json.

python scripts/run.py ratchet    check that no optimization is lost
python scripts/run.py baseline   accept what fires now
"""

import burnish
from benchmarks.programs import PROGRAMS
from burnish.bench.program import Size

if __name__ == "__main__":
    for program in PROGRAMS.values():
        burnish.jit(program.kernel)(*program.arguments(Size.LARGE))
